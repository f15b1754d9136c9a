"""Rest points that have no closed form: found in floats, and enclosed by Krawczyk's test."""

from collections.abc import Callable, Iterator

import numpy as np
import sympy
from flint import arb, arb_mat
from scipy.optimize import root
from scipy.special import softmax

from nashcheck.core.arrays import Floats
from nashcheck.core.process_state import precision
from nashcheck.core.watch import Watch
from nashcheck.learners.payoffs import expected_payoffs
from nashcheck.verify.stability.balls import BITS, has_balls, holds_one_zero, in_balls
from nashcheck.verify.stability.flows import UndecidedError
from nashcheck.verify.stability.local import RestPoint, cost_of_point, enclosed_point
from nashcheck.verify.stability.system import Strategies, Supports, System

_RADIUS = 2.0**-250


def enclosed_points(system: System, starts: int, watch: Watch, supports: Supports | None = None) -> Iterator[RestPoint]:
    """Those that Newton's method finds from uniform play and from random starts. There may be others.

    They lie inside the simplex, or within the face of the `supports`, which the flow must keep to or be projected on.
    """
    if not all(has_balls(own.f) for own in system.populations):
        return
    face = supports or [list(range(own.count)) for own in system.populations]
    counts = list(map(len, face))
    imbalance, random, seen = _float_imbalance(system, face), np.random.default_rng(0), list[Floats]()

    def strategies(logits: Floats) -> list[Floats]:
        xs = [np.zeros(own.count) for own in system.populations]
        for x, support, part in zip(xs, face, np.split(logits, np.cumsum(np.subtract(counts, 1))[:-1]), strict=True):
            x[support] = softmax(np.append(part, 0))
        return xs

    size = sum(counts) - len(counts)
    for attempt in range(starts if size else 0):
        watch.tick(4000 + 1000 * size)
        start = random.normal(size=size) * (attempt % 6)
        with np.errstate(all="ignore"):
            found = root(lambda logits: imbalance(strategies(logits)), start, tol=1e-12)
            flat = np.concatenate([x[support] for x, support in zip(strategies(found.x), face, strict=True)])
        if abs(found.fun).max() < 1e-9 and flat.min() > 1e-60 and all(abs(found.x - old).max() > 1e-5 for old in seen):
            seen.append(found.x)
            watch.tick(10 * cost_of_point(system, face))
            with precision(BITS):
                point = _enclosed(system, strategies(found.x))
            if point:
                yield point


def _float_imbalance(system: System, supports: Supports) -> Callable[[list[Floats]], Floats]:
    tables = system.tables.astype(float)
    rates = [sympy.lambdify([list(own.z), list(own.x), list(own.u)], list(own.resting_f)) for own in system.populations]
    scale = float(abs(tables).max()) or 1

    def imbalance(strategies: list[Floats]) -> Floats:
        differences, everyone = list[Floats](), system.everyone(strategies)
        for k, (own, x) in enumerate(zip(system.populations, strategies, strict=True)):
            u = expected_payoffs(np.moveaxis(tables[k], k, 0).ravel(), everyone[:k] + everyone[k + 1 :])
            f = np.array(rates[k](float(own.temperature) * np.log(x), x, u), dtype=float)
            # Per head, or every point of the face's edge would draw the search.
            f = f[supports[k]] / (x[supports[k]] if own.per_head else 1)
            differences.append(f[:-1] - f[-1])
        return np.concatenate(differences) / scale

    return imbalance


def _enclosed(system: System, guess: list[Floats]) -> RestPoint | None:
    # The likeliest action goes last, since the last probability is found by subtraction.
    orders = [[a for a in np.argsort(x).tolist() if x[a]] for x in guess]

    def strategies(free: list[arb]) -> Strategies:
        result, rest = [], iter(free)
        for own, order in zip(system.populations, orders, strict=True):
            x = np.full(own.count, arb(0))
            x[order[:-1]] = [next(rest) for _ in order[:-1]]
            x[order[-1]] = arb(1) - sum(x[order[:-1]])
            result.append(x)
        return result

    def newton(free: list[arb], over: list[arb]) -> tuple[arb_mat, arb_mat]:
        residual = arb_mat([[entry] for entry in system.imbalance(strategies(free), orders, in_balls)])
        return residual, arb_mat(system.imbalance_jacobian(strategies(over), orders, in_balls).tolist())

    centre = [arb(float(x[a])) for x, order in zip(guess, orders, strict=True) for a in order[:-1]]
    try:
        for _ in range(5):
            residual, jacobian = newton(centre, centre)
            centre = [(c - change).mid() for c, change in zip(centre, jacobian.solve(residual).entries(), strict=True)]
        widths = [arb(0, float(c) * _RADIUS) if c > 0 else arb("nan") for c in centre]
        box = [c + width for c, width in zip(centre, widths, strict=True)]
        residual, jacobian = newton(centre, box)
    except (ZeroDivisionError, UndecidedError):
        return None
    balls, inside = strategies(box), holds_one_zero(residual, jacobian, widths)
    if not (inside and all(x[a] > 0 for x, order in zip(balls, orders, strict=True) for a in order)):
        return None
    for own, order, known in zip(system.populations, orders, system.known(balls, in_balls), strict=True):
        unplayed = [] if own.flow.choice.intrinsic else [a for a in range(own.count) if a not in order]
        if not all(in_balls(own.f[a], known) < in_balls(own.f[order[0]], known) for a in unplayed):
            return None
    payoffs = zip(system.payoffs(balls, in_balls), orders, strict=True)
    beaten = any(other > u[a] for u, order in payoffs for a in order for other in u)
    return enclosed_point(system, balls, orders, is_nash=False if beaten else None)
