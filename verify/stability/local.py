"""The verdict at one rest point, from the linearisation there."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
import sympy
from flint import arb_mat, arb_poly, ctx, fmpq, fmpq_mat, fmpq_poly

from nashcheck.verify.stability.balls import BITS, in_balls
from nashcheck.verify.stability.flows import UndecidedError
from nashcheck.verify.stability.hurwitz import Ring, S, characteristic_factors, stability_conditions
from nashcheck.verify.stability.regions import positive_region
from nashcheck.verify.stability.roots import RootCount, ball_verdict, count_roots, eigenvalues
from nashcheck.verify.stability.system import Linearisation, Strategies, System, exactly

Verdict: TypeAlias = Literal["stable", "neutral", "unstable", "undecided", "conditional"]
_KINKS = (sympy.Abs, sympy.sign, sympy.Heaviside, sympy.Max, sympy.Min, sympy.Piecewise, sympy.floor, sympy.ceiling)
_REASONS = {
    "stable": "every eigenvalue has a negative real part",
    "unstable": "an eigenvalue has a positive real part",
    "undecided": "an eigenvalue may lie on the imaginary axis, so the linearisation does not decide",
}


@dataclass(frozen=True)
class RestPoint:
    """A rest point, and what is proved about the flow near it. `profile` has a strategy for each player.

    `condition` says exactly when every eigenvalue has a negative real part, which makes the point asymptotically
    stable. `polynomial` is the characteristic polynomial in s, up to a constant. With a `radius`, the point is only
    known to lie that close to `profile`, and the polynomial's coefficients are rounded. `face_eigenvalues` are those
    within the face of the played actions. Under a projection, an invasion rate is a constant drift and not a true
    eigenvalue.
    """

    profile: Any
    verdict: Verdict
    reason: str
    is_nash: bool | None
    polynomial: Any = None
    condition: Any = None
    invasion_rates: tuple[Any, ...] = ()
    roots: RootCount | None = None
    radius: float | None = None
    eigenvalues: tuple[complex, ...] | None = field(default=None, repr=False)
    face_eigenvalues: tuple[complex, ...] | None = field(default=None, repr=False)
    jacobian: Any = field(default=None, repr=False, compare=False)
    # Whether all eigenvalues have negative real parts but `zero_roots` of them, which are 0.
    only_zeros_are_marginal: bool = field(default=False, repr=False)
    zero_roots: int = field(default=0, repr=False)

    @property
    def abscissa(self) -> float | None:
        """The largest real part of an eigenvalue."""
        return (
            max((value.real for value in self.eigenvalues), default=-math.inf) if self.eigenvalues is not None else None
        )


def supports_of(strategies: Strategies) -> list[list[int]]:
    return [[a for a, p in enumerate(x) if p != 0] for x in strategies]


def exact_point(system: System, strategies: Strategies, is_nash: bool | None, exists: Sequence[Any] = ()) -> RestPoint:
    """For a rest point with exact coordinates. It exists where the expressions in `exists` are positive."""
    profile, supports = tuple(map(tuple, system.everyone(strategies))), supports_of(strategies)
    _require_smoothness(system, strategies, supports)
    linear = system.linearise(strategies, supports)
    entries = [*linear.matrix.flat, *linear.invasion_rates, *linear.memory_rates]
    if any(entry.has(sympy.zoo, sympy.nan, sympy.oo) for entry in entries):
        raise UndecidedError("the flow has no Jacobian here")
    if not exists and all(entry.is_Rational for entry in entries):
        return _numeric(profile, linear, is_nash)
    symbols = sorted(set().union(*(entry.free_symbols for entry in (*entries, *exists))), key=str)
    if not symbols:
        with ctx.workprec(BITS):
            balls = [np.array([in_balls(p, {}) for p in x]) for x in strategies]
            return ball_point(system, balls, supports, profile, is_nash, None)
    if any(
        entry.atoms(sympy.Function, sympy.NumberSymbol) or any(not p.exp.is_Integer for p in entry.atoms(sympy.Pow))
        for entry in entries
    ):
        raise UndecidedError("the Jacobian is not rational in the free parameters; set them")
    return _symbolic(profile, linear, is_nash, Ring([S, *symbols]), exists)


def _require_smoothness(system: System, strategies: Strategies, supports: list[list[int]]) -> None:
    for own, support, known in zip(system.populations, supports, system.known(strategies, exactly), strict=True):
        if len(support) < own.count and not own.keeps_faces and not own.flow.choice.projected:
            raise UndecidedError("the point is on the boundary, and the flow does not keep to the faces")
        for kink in own.f.atoms(*_KINKS) | own.g.atoms(*_KINKS):
            sides = [*kink.args, sympy.S.Zero][:2] if len(kink.args) < 3 else []
            simple = sides and kink.func in (sympy.Abs, sympy.sign, sympy.Max, sympy.Min)
            if not (simple and sympy.Add((sides[0] - sides[1]).xreplace(known)).is_nonzero):
                raise UndecidedError(f"the flow has no Jacobian here, because of {kink.func.__name__}")


def _polynomial(factors: Sequence[tuple[Any, int]]) -> Any:
    return sympy.Mul(*(sympy.collect(factor, S) ** power for factor, power in factors))


def _numeric(profile: Any, linear: Linearisation, is_nash: bool | None) -> RestPoint:
    size = len(linear.matrix)
    face = fmpq_mat(size, size, [fmpq(e.p, e.q) for e in linear.matrix.flat]).charpoly() if size else fmpq_poly([1])
    others = (fmpq_poly([-fmpq(rate.p, rate.q), 1]) for rate in (*linear.invasion_rates, *linear.memory_rates))
    whole = math.prod(others, start=face).numer()
    roots, zeros = count_roots(whole), next(i for i, c in enumerate(whole.coeffs()) if c)
    verdict: Verdict = "unstable" if roots.right else "undecided" if roots.on_axis else "stable"
    reason = _REASONS[verdict].replace("may lie", "lies")
    factors = [(sympy.Poly([int(c) for c in f.coeffs()[::-1]], S).as_expr(), power) for f, power in whole.factor()[1]]
    return RestPoint(
        profile, verdict, reason, is_nash, _polynomial(factors), sympy.And(verdict == "stable"),
        tuple(linear.invasion_rates), roots, None, tuple(eigenvalues(whole)), tuple(eigenvalues(face.numer())),
        sympy.Matrix(linear.matrix), not roots.right and roots.on_axis == zeros, zeros,
    )  # fmt: skip


def _symbolic(
    profile: Any, linear: Linearisation, is_nash: bool | None, ring: Ring, exists: Sequence[Any]
) -> RestPoint:
    factors = characteristic_factors(linear.matrix, [*linear.invasion_rates, *linear.memory_rates], ring)
    zeros = sum(power for factor, power in factors if factor == ring.of(S))
    conditions = [c for factor, _ in factors if factor != ring.of(S) for c in stability_conditions(factor)]
    existence = [ring.of(sympy.Mul(*sympy.fraction(sympy.cancel(expression)))) for expression in exists]
    if positive_region(existence, ring).condition is sympy.false:
        raise UndecidedError("these probabilities are never all positive, so there is no fully mixed equilibrium")
    region = positive_region(conditions + existence, ring)
    condition = sympy.false if zeros else region.condition
    verdict: Verdict
    if region.always_broken:
        verdict, reason = (
            "unstable",
            f"{'wherever it exists' if exists else 'for all parameters'}, {_REASONS['unstable']}",
        )
    elif condition is sympy.true:
        verdict, reason = "stable", f"for all parameters, {_REASONS['stable']}"
    elif condition is sympy.false:
        verdict, reason = (
            "undecided",
            "no parameters give every eigenvalue a negative real part, and that does not decide",
        )
    else:
        verdict, reason = (
            "conditional",
            f"{'it exists and ' * bool(exists)}{_REASONS['stable']} exactly under the condition",
        )
    return RestPoint(
        profile, verdict, reason, is_nash, _polynomial([(ring.expression(f), power) for f, power in factors]),
        condition, tuple(map(sympy.factor, linear.invasion_rates)), jacobian=sympy.Matrix(linear.matrix),
        only_zeros_are_marginal=region.condition is sympy.true, zero_roots=zeros,
    )  # fmt: skip


def ball_point(
    system: System,
    balls: Strategies,
    supports: list[list[int]],
    profile: Any,
    is_nash: bool | None,
    radius: float | None,
) -> RestPoint:
    """For a rest point that is known to lie within the balls."""
    linear = system.linearise(balls, supports, in_balls)
    others = [*linear.invasion_rates, *linear.memory_rates]
    face = arb_mat(linear.matrix.tolist()).charpoly() if len(linear.matrix) else arb_poly([1])
    whole = math.prod((arb_poly([-rate, 1]) for rate in others), start=face)
    verdict: Any = ball_verdict(whole)
    within = tuple(map(complex, np.linalg.eigvals(linear.matrix.astype(float))))
    polynomial = sum(sympy.Float(float(c), 12) * S**i for i, c in enumerate(whole.coeffs()[:-1]) if c > 0 or c < 0)
    return RestPoint(
        profile, verdict, f"{_REASONS[verdict]} (in ball arithmetic)", is_nash, polynomial + S ** whole.degree(),
        None if verdict == "undecided" else sympy.And(verdict == "stable"), tuple(map(float, linear.invasion_rates)),
        None, radius, (*within, *(complex(float(rate)) for rate in others)), within,
    )  # fmt: skip
