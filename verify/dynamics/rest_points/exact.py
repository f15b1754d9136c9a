"""The verdict at a rest point with exact coordinates, in numbers or in symbols, from the linearisation there."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import sympy
from flint import fmpq_mpoly, fmpz_poly

from nashcheck.core.budget import Budget, BudgetSpentError
from nashcheck.core.errors import UndecidedError
from nashcheck.core.process_state import precision
from nashcheck.core.programs.symbols import symbols_in
from nashcheck.verify.algebra.assumptions import Assumptions, Positivity
from nashcheck.verify.algebra.evaluation import BITS, exactly, in_balls
from nashcheck.verify.algebra.hurwitz import (
    bits,
    characteristic,
    characteristic_factors,
    in_s,
    stability_conditions,
    variable_beside,
)
from nashcheck.verify.algebra.polynomials import Product, Ring, coefficients, generators, is_ratio
from nashcheck.verify.algebra.roots import RootCount, count_roots, eigenvalues
from nashcheck.verify.algebra.wording import factored, formula
from nashcheck.verify.dynamics.flows.discrete import (
    cayley,
    memory_rates,
    overflowing,
    solved_for_step,
    update_near,
)
from nashcheck.verify.dynamics.flows.system import Linearisation, LocalSystem, Strategies, Supports
from nashcheck.verify.dynamics.rest_points.enclosed import ball_point
from nashcheck.verify.dynamics.rest_points.local import (
    BY_REVERSAL,
    PAST_THE_BUDGET,
    RestPoint,
    Verdict,
    assumed,
    cost_of_point,
    despite_rounding,
    reasons_for,
    require_kept_faces,
    supports_of,
)
from nashcheck.verify.dynamics.rest_points.spectrum import Spectrum, spectrum

# With more coordinates than this, the exact condition on the step has thousands of digits, and takes minutes.
_MOST_FOR_EXACT_STEP = 12
# sympy tries to factor a number under a root, and one that is longer than this says little.
_MOST_ROOT_BITS = 200
_MOST_EXPANDED_TERMS = 4
_KINKS = (sympy.Abs, sympy.sign, sympy.Heaviside, sympy.Max, sympy.Min, sympy.Piecewise, sympy.floor)
_BY_CONDITION: dict[sympy.Basic, Verdict] = {sympy.true: "stable", sympy.false: "undecided"}


def exact_point(
    system: LocalSystem, strategies: Strategies, budget: Budget, exists: sympy.Basic | None = None
) -> RestPoint:
    """For a rest point with exact coordinates. Those that hold symbols must be positive where it `exists`.

    A point that needs more work than is left is undecided, which leaves the rest for others.
    """
    try:
        return _exact_point(system, strategies, budget.part(budget.work_limit - budget.spent), exists)
    except BudgetSpentError:
        advice = "; set more of the parameters" * bool(system.free_symbols)
        raise UndecidedError(f"{PAST_THE_BUDGET}{advice}") from None


def _exact_point(system: LocalSystem, strategies: Strategies, budget: Budget, exists: sympy.Basic | None) -> RestPoint:
    point, supports = RestPoint(profile=system.profile(strategies), exists=exists), supports_of(strategies)
    given = assumed(system, exists, budget)
    budget.tick(cost_of_point(system, supports))
    _require_smoothness(system, strategies, supports)
    linear = _linearised(system, strategies, supports)
    entries = sympy.Tuple(*linear.matrix.flat, *linear.other_rates, *overflowing(system), system.step or 0)
    parts = sympy.Tuple(*frozenset().union(*map(generators, entries)))
    if parts.has(sympy.zoo, sympy.nan, sympy.oo):
        raise UndecidedError("the flow has no Jacobian here")
    symbols = symbols_in(parts)
    is_rational = all(entry.is_Rational or entry == system.step for entry in entries)
    if not symbols and all(entry.is_Rational for entry in entries):
        return _despite_ties(system, despite_rounding(system, _numeric(system, point, linear, given), linear), given)
    rounds_step = system.only_step_is_free and not (is_rational and len(linear.matrix) <= _MOST_FOR_EXACT_STEP)
    if (rounds_step or not symbols) and not symbols_in(p for x in strategies for p in x):
        with precision(BITS):
            found = ball_point(system, point, [np.array([in_balls(p, {}) for p in x]) for x in strategies], supports)
        # Balls cannot tell a centre, which exact algebra can.
        if found.verdict != "undecided" or not is_rational:
            return _despite_ties(system, found, given) if rounds_step else found
    has_roots = parts.has(sympy.CRootOf) or any(not p.exp.is_Integer for p in parts.atoms(sympy.Pow))
    if has_roots or parts.atoms(sympy.Function, sympy.NumberSymbol):
        raise UndecidedError("the Jacobian is not rational in the free parameters; set them")
    budget.tick(len(linear.matrix) ** 4 * len(symbols) ** 2)
    point = _symbolic(system, point, linear, given.ring([*given.symbols, *symbols]), given)
    return _despite_ties(system, despite_rounding(system, point, linear), given)


def _linearised(system: LocalSystem, strategies: Strategies, supports: Supports) -> Linearisation:
    """Logarithms and exponentials often cancel at a rest point, which leaves a ratio of polynomials in the symbols."""
    # sympy asks whether a formula is finite each time that it is multiplied by 0, so long ones come in at the end.
    names = {p: sympy.Dummy(positive=True) for x in strategies for p in x if p.free_symbols}
    meanings = {name: p for p, name in names.items()}
    linear = system.linearise([np.array([names.get(p, p) for p in x]) for x in strategies], supports)

    def simple(entry: sympy.Expr) -> sympy.Expr:
        entry = entry.xreplace(meanings)
        return sympy.cancel(entry.expand()) if not is_ratio(entry) and entry.has(sympy.log, sympy.exp) else entry

    if not symbols_in([*linear.matrix.flat, *linear.other_rates]):
        return linear
    rates = list(map(simple, linear.other_rates))
    return Linearisation(np.frompyfunc(simple, 1, 1)(linear.matrix), rates[: len(linear.invasion_rates)], rates)


def _despite_ties(system: LocalSystem, point: RestPoint, given: Assumptions) -> RestPoint:
    """A projection does not hold down an action that ties, so an orbit that would escape within the face may leave it.

    With one tie and a real direction of escape, the action falls behind on one side of the point, and that is enough.
    """
    if point.verdict != "unstable" or not system.flow.choice.projected:
        return point
    ties = sum(not given.excludes(sympy.Eq(rate, 0)) for rate in point.invasion_rates)
    real_escape = not system.step and any(value.real > 0 and not value.imag for value in point.eigenvalues or ())
    if ties <= real_escape:
        return point
    reason = "it is unstable within its face, but an unplayed action ties and may enter"
    return replace(point, verdict="undecided", reason=reason, unstable_kind=None)


def _require_smoothness(system: LocalSystem, strategies: Strategies, supports: Supports) -> None:
    require_kept_faces(system, supports)
    if not any(own.f.has(*_KINKS) or own.g.has(*_KINKS) for own in system.populations):
        return
    for own, known in zip(system.populations, system.known(strategies, exactly), strict=True):
        for kink in own.f.atoms(*_KINKS) | own.g.atoms(*_KINKS):
            sides = [*kink.args, sympy.S.Zero][:2] if len(kink.args) < 3 else []
            simple = sides and kink.func in (sympy.Abs, sympy.sign, sympy.Max, sympy.Min)
            if not (simple and sympy.Add((sides[0] - sides[1]).xreplace(known)).is_nonzero):
                raise UndecidedError(f"the flow has no Jacobian here, because of {kink.func.__name__}")


def _in_powers(factor: fmpq_mpoly, ring: Ring) -> sympy.Expr:
    """Of the ring's first symbol, with each long coefficient in factors."""
    row = (
        formula(ring, c, ring.one) if len(c) > _MOST_EXPANDED_TERMS else ring.expression(c)
        for c in coefficients(factor, 0)
    )
    return sympy.Add(*(c * ring.symbols[0] ** power for power, c in enumerate(row)))


def _with_roots(polynomial: fmpz_poly, roots: Iterable[sympy.Rational]) -> fmpz_poly:
    return math.prod((fmpz_poly([-root.p, root.q]) for root in roots), start=polynomial)


def _count_multipliers(system: LocalSystem, face: fmpz_poly, linear: Linearisation) -> RootCount:
    """Those inside the unit circle, on it and outside it."""
    stepped, step = _with_roots(face, [*memory_rates(linear), *overflowing(system)]), sympy.Rational(system.step)
    mapped = cayley(stepped.coeffs()[::-1], fmpz_poly([0, 1]), fmpz_poly([step.p]), fmpz_poly([step.q]))
    roots = count_roots(_with_roots(mapped, linear.invasion_rates))
    return roots._replace(on_axis=roots.on_axis + stepped.degree() - mapped.degree())


def _spectrum(
    system: LocalSystem, within: Sequence[tuple[fmpq_mpoly, int]], linear: Linearisation, ring: Ring, given: Assumptions
) -> Spectrum | None:
    """Under a projection, an unplayed action has no eigenvalue."""
    if system.flow.choice.projected and linear.invasion_rates:
        return None
    return spectrum(within, linear.other_rates, ring, given)


def _numeric(system: LocalSystem, point: RestPoint, linear: Linearisation, given: Assumptions) -> RestPoint:
    face = characteristic(sympy.Matrix(linear.matrix))
    whole, s = _with_roots(face, linear.other_rates), variable_beside(system.free_symbols)
    of_flow, zeros = count_roots(whole), next(i for i, c in enumerate(whole.coeffs()) if c)
    roots = _count_multipliers(system, face, linear) if system.step else of_flow
    verdict: Verdict = "unstable" if roots.right else "undecided" if roots.on_axis else "stable"
    invasions, ring = list(map(complex, linear.invasion_rates)), Ring([s])
    within = [(ring.polynomial(in_s(factor).as_expr(s)), power) for factor, power in face.factor()[1]]
    return replace(
        point,
        spectrum=_spectrum(system, within, linear, ring, given) if face.height_bits() <= _MOST_ROOT_BITS else None,
        verdict=verdict,
        reason=reasons_for(system)[verdict].replace("may lie", "lies"),
        polynomial=sympy.Mul(*(in_s(factor).as_expr(s) ** power for factor, power in whole.factor()[1])),
        condition=sympy.And(verdict == "stable"),
        invasion_rates=tuple(linear.invasion_rates),
        variable=s,
        roots=of_flow,
        unstable_kind=None if not roots.right else "saddle" if roots.left else None if roots.on_axis else "source",
        eigenvalues=eigenvalues(whole, of_flow.on_axis),
        update=update_near(system, eigenvalues(face), invasions) if of_flow.left == whole.degree() else None,
        jacobian=sympy.Matrix(linear.matrix),
        zero_roots=zeros if not roots.right and roots.on_axis == zeros else None,
    )


def _multiplier_factors(
    system: LocalSystem, linear: Linearisation, ring: Ring, budget: Budget
) -> tuple[list[fmpq_mpoly], bool]:
    """The factors after the Cayley transform, and whether a multiplier is always -1, which none of them shows."""
    stepped = characteristic_factors(linear.matrix, [*memory_rates(linear), *overflowing(system)], ring, budget)
    top, bottom = ring.fraction(sympy.Add(system.step))
    mapped = [cayley(coefficients(factor, 0)[::-1], ring.context.gen(0), top, bottom) for factor, _ in stepped]
    factors = [factor for factor in mapped if factor.degrees()[0]]
    invasions = characteristic_factors(np.empty((0, 0), object), linear.invasion_rates, ring, budget)
    return factors + [factor for factor, _ in invasions], len(factors) < len(mapped)


def _symbolic(
    system: LocalSystem, point: RestPoint, linear: Linearisation, ring: Ring, given: Assumptions
) -> RestPoint:
    budget, s, why = given.budget, ring.symbols[0], reasons_for(system)
    within = characteristic_factors(linear.matrix, [], ring, budget)
    factors = within + characteristic_factors(np.empty((0, 0), object), linear.other_rates, ring, budget)
    zeros = sum(power for factor, power in factors if factor == ring.context.gen(0))
    judged, flips = (
        _multiplier_factors(system, linear, ring, budget) if system.step else ([f for f, _ in factors], False)
    )
    region = _stable_region([factor for factor in judged if not coefficients(factor, 0)[0].is_zero()], ring, given)
    condition = sympy.false if zeros or flips else region.condition
    verdict: Verdict = "unstable" if region.always_broken else _BY_CONDITION.get(condition, "conditional")
    backward, step_bound = "", None
    if isinstance(system.step, sympy.Symbol) and condition.free_symbols == {system.step}:
        condition, step_bound = solved_for_step(condition, system.step)
    if verdict == "unstable":
        with suppress(BudgetSpentError):
            backward = "" if flips else _reversed_verdict(judged, ring, given)
    always = "for all parameters" if point.exists in (None, sympy.true) else "wherever it exists"
    reasons = {
        "unstable": f"{always}, {why['unstable']}",
        "stable": f"{always}, {why['stable']}",
        "undecided": f"there are no parameters for which {why['stable']}, and that does not decide",
        "conditional": f"{why['stable']} exactly under the condition",
    }
    return replace(
        point,
        verdict=verdict,
        reason=reasons[verdict],
        polynomial=sympy.Mul(*(_in_powers(factor, ring) ** power for factor, power in factors)),
        variable=s,
        condition=condition,
        step_bound=step_bound,
        unstable_kind=BY_REVERSAL.get(backward),
        invasion_rates=tuple(factored(sympy.Add(rate), ring) for rate in linear.invasion_rates),
        spectrum=_spectrum(system, within, linear, ring, given),
        jacobian=sympy.Matrix(linear.matrix),
        zero_roots=zeros if region.condition is sympy.true and not flips else None,
    )


def _stable_region(factors: Sequence[fmpq_mpoly], ring: Ring, given: Assumptions) -> Positivity:
    """If Routh's table is too much work, a factor may still change sign from 0 to ∞, and so have a positive root."""
    try:
        return _positivity([c for factor in factors for c in stability_conditions(factor, given.budget)], ring, given)
    except BudgetSpentError:
        rows = (coefficients(factor, 0) for factor in factors)
        if (region := _positivity([[row[0], row[-1]] for row in rows], ring, given)).always_broken:
            return region
        raise


def _positivity(conditions: Sequence[Product], ring: Ring, given: Assumptions) -> Positivity:
    """Its work goes into rewriting each term in sympy, and into factoring, which is quadratic past a million bits."""
    factors = [factor for condition in conditions for factor in condition]
    sizes = [len(factor) * bits(factor) for factor in factors]
    given.budget.tick(500 * sum(map(len, factors)) + sum(4 * size * (1 + size // 10**6) for size in sizes))
    return given.positivity(conditions, ring)


def _reversed_verdict(factors: Sequence[fmpq_mpoly], ring: Ring, given: Assumptions) -> Verdict:
    """For all parameters, with s turned into -s."""
    s, *parameters = ring.context.gens()
    mirrored = [factor.compose(-s, *parameters) for factor in factors]
    region = _stable_region(mirrored, ring, given)
    if region.always_broken:
        return "unstable"
    return "stable" if region.condition is sympy.true else "undecided"
