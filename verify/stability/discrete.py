"""From the flow to the update with a constant step, whose Jacobian is I + hA."""

import math
from dataclasses import dataclass

import sympy

from nashcheck.verify.stability.local import RestPoint
from nashcheck.verify.stability.system import System


@dataclass(frozen=True)
class Update:
    """The update near a rest point where the flow is stable, from enclosed eigenvalues rounded to floats."""

    stepped: tuple[complex, ...]  # An error along these is multiplied by 1 + hλ at each step,
    exponential: tuple[float, ...]  # and along these by exp(hλ): softmax takes an unplayed action down that way.

    @property
    def largest_step(self) -> float:
        return min((-2 * value.real / abs(value) ** 2 for value in self.stepped), default=math.inf)

    def log_rate(self, step: float) -> float:
        """The logarithm of the factor by which the slowest error changes at each step."""
        squares = (step * (2 * value.real + step * abs(value) ** 2) for value in self.stepped)
        logs = [math.log1p(square) / 2 if square > -1 else -math.inf for square in squares]
        return max([*logs, *(step * rate for rate in self.exponential)], default=-math.inf)

    def steps_per_digit(self, step: float) -> float:
        """How many steps shrink the error tenfold; infinite if it does not shrink."""
        rate = self.log_rate(step)
        return -math.log(10) / rate if rate < 0 else math.inf


def update_near(system: System, point: RestPoint) -> Update | None:
    if point.verdict != "stable" or point.face_eigenvalues is None or not (point.abscissa or 0) < 0:
        return None
    # The common level of scores or of memory never reaches the policy, but it can still overflow.
    levels = [
        rate
        for own in system.populations
        for rate in (own.forgetting, own.decay if own.has_memory else sympy.S.Zero)
        if rate
    ]
    if any(rate.free_symbols for rate in levels):
        return None
    stepped = [*point.face_eigenvalues, *map(complex, levels)]
    invasions = [float(rate) for rate in point.invasion_rates]
    if system.flow.choice.intrinsic:
        stepped += invasions
    return Update(tuple(stepped), tuple(invasions) if system.flow.choice.tempered else ())
