"""From the flow to the update with a constant step h, whose Jacobian is I + hA.

An eigenvalue λ of A gives the multiplier 1 + hλ, which lies inside the unit circle exactly when w = 2λ / (2 + hλ) has a
negative real part. So after this Cayley transform, every test for the flow decides the update. An unplayed action is
the exception: it is multiplied by exp(hλ) or max(1 + hλ, 0), so the sign of its rate decides at any step.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

import sympy
from flint import arb, arb_poly, fmpq_mpoly, fmpz_poly

from nashcheck.core.process_state import precision
from nashcheck.core.programs.arithmetic import Scalar
from nashcheck.core.words import significant
from nashcheck.verify.algebra.evaluation import BITS
from nashcheck.verify.algebra.rigorous import midpoint
from nashcheck.verify.dynamics.flows.system import Linearisation, LocalSystem, Number

P = TypeVar("P", fmpz_poly, fmpq_mpoly, arb_poly)


@dataclass(frozen=True)
class Multipliers:
    """The update near a rest point where the flow is stable, from enclosed eigenvalues rounded to floats.

    If the rule `reads_step`, its flow changes with h, so the eigenvalues hold only at the step that was set.
    """

    stepped: tuple[complex, ...]  # An error along these is multiplied by 1 + hλ at each step,
    exponential: tuple[float, ...]  # along these by exp(hλ): softmax takes an unplayed action down that way,
    clipped: tuple[float, ...] = ()  # and along these by max(1 + hλ, 0): a probability that overshoots 0 stays there.
    reads_step: bool = False

    @property
    def largest_step(self) -> float | None:
        """Constant steps are locally stable below this, and unstable above it. None if the rule reads its step."""
        if self.reads_step:
            return None
        return min((-2 * value.real / abs(value) ** 2 for value in self.stepped), default=math.inf)

    def overshoot(self, step: float) -> str:
        """How this step makes the update unstable, if it does."""
        if (largest := self.largest_step) is None:
            return (
                f"at {significant(step, 3)} the update is unstable, unlike its flow" if self.log_rate(step) > 0 else ""
            )
        return (
            f"{significant(step, 3)} is above the largest stable step, {significant(largest, 3)}"
            if step >= largest
            else ""
        )

    def log_rate(self, step: float) -> float:
        """The logarithm of the factor by which the slowest error changes at each step."""
        squares = (step * (2 * value.real + step * abs(value) ** 2) for value in self.stepped)
        logs = [math.log1p(square) / 2 if square > -1 else -math.inf for square in squares]
        logs += [math.log1p(step * rate) for rate in self.clipped if step * rate > -1]
        return max([*logs, *(step * rate for rate in self.exponential)], default=-math.inf)

    def steps_per_digit(self, step: float) -> float:
        """How many steps shrink the error tenfold; infinite if it does not shrink."""
        rate = self.log_rate(step)
        return -math.log(10) / rate if rate < 0 else math.inf


def cayley(falling: Sequence[Scalar], w: P, top: P, bottom: P) -> P:
    """From the coefficients of a polynomial in λ, one in w for the step top / bottom. A multiplier of -1 drops out."""
    total, power = w * 0, w**0
    for coefficient in falling:
        total, power = total * (2 * bottom * w) + power * coefficient, power * (2 * bottom - top * w)
    return total


def solved_for_step(condition: sympy.Basic, step: sympy.Symbol) -> tuple[sympy.Basic, float | None]:
    """For polynomial inequalities in the step alone: the same condition, and its bound if it says just step < bound.

    It is then written so, if the bound is rational or the root of a quadratic.
    """
    parts = sympy.And.make_args(condition)
    if not all(isinstance(part, sympy.StrictLessThan | sympy.StrictGreaterThan) for part in parts):
        return condition, None
    sides = (sympy.Poly(part.gts - part.lts, step).clear_denoms()[1] for part in parts)
    product = math.prod((fmpz_poly(list(map(int, side.all_coeffs()[::-1]))) for side in sides), start=fmpz_poly([1]))
    with precision(BITS):
        factors = (factor for factor, _ in product.factor()[1])
        roots = [(root, factor) for factor in factors for root, _ in factor.complex_roots()]  # type: ignore[misc, has-type]
        real = ((root.real, factor) for root, factor in roots if root.imag.is_zero() and not root.real <= 0)
        borders = sorted(real, key=lambda border: border[0].mid())
        ends = [arb(0), *(root for root, _ in borders)]
        gaps = list(pairwise([*ends, 2 * ends[-1]]))
        if not all(low < high for low, high in gaps):
            return condition, None
        # It fails at each border, and cannot change between two of them.
        samples = (sympy.Rational(midpoint(low.upper()) + midpoint(high.lower())) / 2 for low, high in gaps)
        first, *later = (bool(condition.xreplace({step: sample})) for sample in samples)
    if not first or any(later):
        return condition, None
    bound, factor = borders[0]
    if factor.degree() <= 2:
        exact = sympy.Poly(list(map(int, factor.coeffs()[::-1])), step).real_roots()
        condition = step < min(root for root in exact if root > 0)
    return condition, float(bound)


def overflowing(system: LocalSystem) -> list[sympy.Expr]:
    """The `level_rates` that a constant step may make unstable."""
    rates = system.level_rates if system.step else []
    return [rate for rate in rates if not (rate.is_negative and (2 + system.step * rate).is_positive)]


def memory_rates(linear: Linearisation) -> list[Number]:
    """Those of the unplayed actions' memories, which take steps as the played actions do."""
    return linear.other_rates[len(linear.invasion_rates) :]


def update_near(
    system: LocalSystem, within_face: Sequence[complex], invasions: Sequence[complex]
) -> Multipliers | None:
    """From the eigenvalues at a stable rest point. None if rounding has put one on the axis, or a rate is a symbol."""
    levels = system.level_rates
    if any(rate.free_symbols for rate in levels) or any(value.real >= 0 for value in (*within_face, *invasions)):
        return None
    choice = system.flow.choice
    return Multipliers(
        stepped=(*within_face, *map(complex, levels)),
        exponential=tuple(rate.real for rate in invasions if choice.tempered),
        clipped=tuple(rate.real for rate in invasions if choice.intrinsic),
        reads_step="step" in system.flow.unset,
    )
