"""Rest points that have no closed form: found in floats, and enclosed by Krawczyk's test (1969)."""

from collections.abc import Iterator

import numpy as np
import scipy
from flint import arb

from nashcheck.core.arrays import Floats
from nashcheck.core.budget import Budget
from nashcheck.core.process_state import precision
from nashcheck.core.programs.arithmetic import Arithmetic, Vector
from nashcheck.core.programs.floats import FLOATS, linearised
from nashcheck.learners.rules.choices import softmax
from nashcheck.verify.algebra.evaluation import BITS, has_balls, in_balls
from nashcheck.verify.certificates.dynamics.field import CoordinateChart, Play
from nashcheck.verify.dynamics.flows.system import LocalSystem, Supports, System
from nashcheck.verify.dynamics.rest_points.enclosed import enclosed_point
from nashcheck.verify.dynamics.rest_points.local import RestPoint, cost_of_point

# The box's share of each probability, and the Newton steps that take a float's digits to more than that.
_RADIUS, _NEWTON_STEPS = 2.0**-250, 5


class Imbalance(CoordinateChart):
    """How far each played action's rate is from that of the last, with the memory at rest. All are 0 at a rest point.

    The coordinates are the played actions' probabilities, less the last.
    """

    rigorous = in_balls

    def __init__(self, system: LocalSystem, supports: Supports) -> None:
        self.field, self.supports = system.resting_field, supports
        self.size = sum(len(support) - 1 for support in supports)

    def at(self, arithmetic: Arithmetic, y: Vector) -> tuple[Vector, Play]:
        policies, given, zero = [], iter(y), y[0] * 0
        for count, support in zip(self.field.values.counts, self.supports, strict=True):
            own = {action: next(given) for action in support[:-1]}
            own[support[-1]] = 1 - sum(own.values(), zero)
            policies.append(arithmetic.vector(own.get(action, zero) for action in range(count)))
        play = self.field.play(arithmetic, policies, [()] * len(policies))
        played = (dz[support] for dz, support in zip(play.dz, self.supports, strict=True))
        return np.concatenate([dz[:-1] - dz[-1:] for dz in played]), play


def enclosed_points(
    system: System, starts: int, budget: Budget, supports: Supports | None = None
) -> Iterator[RestPoint]:
    """Those that Newton's method finds from uniform play and from random starts. There may be others.

    They lie inside the simplex, or within the face of the `supports`, which the flow must keep to or be projected on.
    """
    if not all(has_balls(own.f) for own in system.populations):
        return
    face = supports or [list(range(own.count)) for own in system.populations]
    counts = list(map(len, face))
    random, seen = np.random.default_rng(0), list[Floats]()
    scale, ends = float(abs(system.tables).max()) or 1, np.cumsum(np.subtract(counts, 1)).tolist()

    def strategies(logits: Floats) -> list[Floats]:
        """For one point, or for a column of each."""
        xs = [np.zeros((own.count, *logits.shape[1:]), logits.dtype) for own in system.populations]
        for x, support, low, high in zip(xs, face, [0, *ends], ends, strict=False):
            x[support] = softmax(np.insert(logits[low:high], high - low, 0, axis=0))
        return xs

    def imbalance(logits: Floats) -> Floats:
        play = system.resting_field.play(FLOATS, strategies(logits), [()] * len(face))
        # Per head, or every point of the face's edge would draw the search.
        rows = zip(system.populations, face, play.x, play.dz, strict=True)
        rates = (dz[support] / (x[support] if own.per_head else 1) for own, support, x, dz in rows)
        return np.concatenate([(f[:-1] - f[-1]) / scale for f in rates])

    size = sum(counts) - len(counts)
    for attempt in range(starts if size else 0):
        budget.tick(4000 + 1000 * size)
        start = random.normal(size=size) * (attempt % 6)
        with np.errstate(all="ignore"):
            found = scipy.optimize.root(
                imbalance, start, jac=lambda logits: linearised(imbalance, logits)[1], tol=1e-12
            )
            flat = np.concatenate([x[support] for x, support in zip(strategies(found.x), face, strict=True)])
        if abs(found.fun).max() < 1e-9 and flat.min() > 1e-60 and all(abs(found.x - old).max() > 1e-5 for old in seen):
            seen.append(found.x)
            budget.tick(10 * cost_of_point(system, face))
            with precision(BITS):
                point = _enclosed(system, strategies(found.x))
            if point:
                yield point


def _enclosed(system: System, guess: list[Floats]) -> RestPoint | None:
    # The likeliest action goes last, since the last probability is found by subtraction.
    orders = [[a for a in np.argsort(x).tolist() if x[a]] for x in guess]
    chart = Imbalance(system, orders)
    start = [arb(x[a]) for x, order in zip(guess, orders, strict=True) for a in order[:-1]]
    try:
        centre = chart.refined(start, _NEWTON_STEPS)
        if (found := chart.around_rest_point(centre, [c * _RADIUS for c in centre])) is None:
            return None
        play = chart.at(in_balls, in_balls.vector(found[0]))[1]
    except (ZeroDivisionError, ValueError):
        return None
    if not all(x[a] > 0 for x, order in zip(play.x, orders, strict=True) for a in order):
        return None
    for dz, order in zip(play.dz, () if system.flow.choice.intrinsic else orders, strict=False):
        if not all(rate < dz[order[0]] for action, rate in enumerate(dz) if action not in order):
            return None
    beaten = any(other > u[a] for u, order in zip(play.u, orders, strict=True) for a in order for other in u)
    return enclosed_point(system, play.x, orders, is_nash=False if beaten else None)
