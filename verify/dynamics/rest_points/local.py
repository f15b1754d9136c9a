"""The verdict at one rest point, from the linearisation there."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import ROUND_FLOOR, Context
from typing import Literal, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
import scipy
import sympy
from flint import arb, arb_mat, arb_poly, fmpq_mpoly, fmpz_poly

from nashcheck.core.arrays import Exact, Floats
from nashcheck.core.budget import Budget, BudgetSpentError
from nashcheck.core.errors import UndecidedError
from nashcheck.core.process_state import precision
from nashcheck.core.programs.symbols import symbols_in
from nashcheck.games.layout import Nested
from nashcheck.verify.algebra.assumptions import Assumptions, Positivity, Spaces
from nashcheck.verify.algebra.evaluation import BITS, exactly, in_balls
from nashcheck.verify.algebra.hurwitz import (
    S,
    bits,
    characteristic,
    characteristic_factors,
    in_s,
    stability_conditions,
    variable_beside,
)
from nashcheck.verify.algebra.polynomials import Product, Ring, coefficients
from nashcheck.verify.algebra.rigorous import midpoint
from nashcheck.verify.algebra.roots import RootCount, ball_verdict, count_roots, eigenvalues
from nashcheck.verify.algebra.wording import factored, formula
from nashcheck.verify.certificates.claim import BaseClaim
from nashcheck.verify.dynamics.flows.discrete import (
    Multipliers,
    cayley,
    memory_rates,
    overflowing,
    solved_for_step,
    update_near,
)
from nashcheck.verify.dynamics.flows.rounding import ON_LAST_DIGITS, hangs_on_error
from nashcheck.verify.dynamics.flows.system import Linearisation, LocalSystem, Number, Strategies, Supports
from nashcheck.verify.dynamics.rest_points.spectrum import Spectrum, spectrum

Verdict: TypeAlias = Literal["stable", "neutral", "unstable", "undecided", "conditional"]
Kind: TypeAlias = Literal["sink", "source", "saddle"]
PAST_THE_BUDGET = "it is past the limit on work, which stability lifts if it is given a time limit"
# Enough to take 18 digits to all those of the arithmetic.
_NEWTON_STEPS = 4
_SHOWN_DIGITS, _SHOWN_RADIUS = 15, 1e-14
# A bound on the step that comes from floats is rounded down to these digits, once balls confirm it within this share.
_STEP_DIGITS, _STEP_ERROR = 6, sympy.Rational(1, 10**7)
# With more coordinates than this, the exact condition on the step has thousands of digits, and takes minutes.
_MOST_FOR_EXACT_STEP = 12
# sympy tries to factor a number under a root, and one that is longer than this says little.
_MOST_ROOT_BITS = 200
_MOST_EXPANDED_TERMS = 4
# An unstable point's kind, by its verdict when time runs backward.
_BY_REVERSAL: dict[str, Kind] = {"stable": "source", "unstable": "saddle"}
_KINKS = (sympy.Abs, sympy.sign, sympy.Heaviside, sympy.Max, sympy.Min, sympy.Piecewise, sympy.floor)
_REASONS = {
    "stable": "every eigenvalue has a negative real part",
    "unstable": "an eigenvalue has a positive real part",
    "undecided": "an eigenvalue may lie on the imaginary axis, so the linearisation does not decide",
}
_REASONS_WITH_STEP = {
    "stable": "every multiplier lies inside the unit circle",
    "unstable": "a multiplier lies outside the unit circle",
    "undecided": "a multiplier may lie on the unit circle, so the linearisation does not decide",
}
_BY_CONDITION: dict[sympy.Basic, Verdict] = {sympy.true: "stable", sympy.false: "undecided"}
# The points of one system ask about the same polynomials.
_SPACES = WeakKeyDictionary[LocalSystem, Spaces]()


@dataclass(frozen=True, kw_only=True)
class RestPoint:
    """A rest point, and what is proved about the flow near it. `profile` has a strategy for each player.

    The `basis` of the verdict is `proved` if a checker accepted it, and otherwise it is `derived` by exact mathematics.

    `condition` says exactly when every eigenvalue has a negative real part, which makes the point asymptotically
    stable. `polynomial` is the characteristic polynomial in s, up to a constant. With a `radius`, the point is only
    known to lie that close to `profile`, and the polynomial's coefficients are rounded. `jacobian` acts within the
    face of the played actions. Under a projection, an invasion rate is a constant drift and not a true eigenvalue.
    `update` is what constant steps do nearby, where the eigenvalues are numbers that prove the flow stable.

    Where the analysis has a step, `verdict`, `condition` and `kind` are those of the update. The polynomial, the
    Jacobian and the eigenvalues λ remain the flow's; a constant step h gives the multipliers 1 + hλ. If the
    condition says just that the step is below some number, that is `step_bound`. At an enclosed or a very large point,
    the condition has that number rounded down.

    In a game with parameters, all of this holds where the equilibrium `exists`, within the game's domain. `conserved`
    is constant around a centre; x1_2 in it is the first population's probability of its second action. Where a theorem
    stands in for the eigenvalues, the condition is `only_sufficient`. A point that may rest without being Nash has
    `nash_where`, and `is_nash` is None if that depends on the parameters. `spectrum` has exact eigenvalues.
    """

    profile: Nested[sympy.Expr] | None = None
    verdict: Verdict = "undecided"
    reason: str = ""  # Empty while the point waits for its analysis.
    basis: Literal["proved", "derived"] = "derived"
    is_nash: bool | None = None
    polynomial: sympy.Expr | None = None
    condition: sympy.Basic | None = None
    invasion_rates: tuple[sympy.Expr | float, ...] = ()
    exists: sympy.Basic | None = None
    nash_where: sympy.Basic | None = None
    conserved: sympy.Expr | None = None
    only_sufficient: bool = False
    spectrum: Spectrum | None = None
    never_attracts: bool = False  # It is not asymptotically stable, though its verdict is undecided.
    roots: RootCount | None = None
    radius: float | None = None
    step_bound: float | None = None
    claim: BaseClaim | None = field(default=None, repr=False, compare=False)  # What the checker accepted.
    eigenvalues: tuple[complex, ...] | None = field(default=None, repr=False)
    update: Multipliers | None = field(default=None, repr=False)
    jacobian: sympy.Matrix | None = field(default=None, repr=False, compare=False)
    # How many eigenvalues are 0, if all the others have negative real parts.
    zero_roots: int | None = field(default=None, repr=False)
    unstable_kind: Kind | None = field(default=None, repr=False)
    variable: sympy.Symbol = field(default=S, repr=False)  # That of the polynomial, if a parameter is called s.
    # Some of its formulas, written in the probabilities at the point, which is often far shorter.
    in_shares: Mapping[sympy.Expr, sympy.Expr] = field(default_factory=dict, repr=False, compare=False)
    on_last_digits: bool = field(default=False, repr=False)  # Whether that is why it is undecided.

    @property
    def kind(self) -> Kind | None:
        """At a source every eigenvalue has a positive real part; a saddle has both signs. None if not decided."""
        return "sink" if self.verdict == "stable" else self.unstable_kind

    @property
    def has_rounded_condition(self) -> bool:
        return bool(self.step_bound and self.condition is not None and self.condition.has(sympy.Float))

    def in_continuum(self, dimension: int) -> "RestPoint":
        """Given that it lies within a polytope of rest points of that dimension."""
        # Then the continuum is the whole centre manifold, so the flow on that stands still.
        if self.verdict == "undecided" and dimension and self.zero_roots == dimension:
            return replace(self, verdict="neutral", reason="it lies within a continuum of rest points that attracts")
        return self

    def in_doubt(self) -> "RestPoint":
        """Given that the last digits of the payoffs could reverse its verdict."""
        unknown = replace(self, condition=None, update=None, zero_roots=None, unstable_kind=None, only_sufficient=False)
        unknown = replace(unknown, step_bound=None)
        return replace(unknown, verdict="undecided", reason=f"the deciding sign {ON_LAST_DIGITS}", on_last_digits=True)

    @property
    def abscissa(self) -> float | None:
        """The largest real part of an eigenvalue."""
        return None if self.eigenvalues is None else max((v.real for v in self.eigenvalues), default=-math.inf)

    def distance(self, flat: Floats) -> float:
        """The largest difference in a probability, to a flat profile."""
        rows = list(self.profile.values()) if isinstance(self.profile, dict) else self.profile
        return float(abs(np.array(sympy.flatten(rows), dtype=float) - flat).max())


def supports_of(strategies: Strategies) -> list[list[int]]:
    return [[a for a, p in enumerate(x) if p != 0] for x in strategies]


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


def _dimension(system: LocalSystem, supports: Supports) -> int:
    pairs = zip(system.populations, supports, strict=True)
    return sum((len(support) - 1) * (1 + own.has_memory) for own, support in pairs)


def cost_of_point(system: LocalSystem, supports: Supports) -> int:
    """The work of a Jacobian in numbers, and of its spectrum."""
    payoffs = sum(table.size for table in system.action_values.tables)
    return (
        5000
        + 10 * payoffs
        + 4 * _dimension(system, supports) ** 3
        + 2 * sum(own.count**3 for own in system.populations)
    )


def _exact_point(system: LocalSystem, strategies: Strategies, budget: Budget, exists: sympy.Basic | None) -> RestPoint:
    point, supports = RestPoint(profile=system.profile(strategies), exists=exists), supports_of(strategies)
    given = assumed(system, exists, budget)
    budget.tick(cost_of_point(system, supports))
    _require_smoothness(system, strategies, supports)
    linear = _linearised(system, strategies, supports)
    entries = sympy.Tuple(*linear.matrix.flat, *linear.other_rates, *overflowing(system), system.step or 0)
    if entries.has(sympy.zoo, sympy.nan, sympy.oo):
        raise UndecidedError("the flow has no Jacobian here")
    symbols = symbols_in(entries)
    is_rational = all(entry.is_Rational or entry == system.step for entry in entries)
    if not symbols and all(entry.is_Rational for entry in entries):
        return _despite_ties(system, _despite_rounding(system, _numeric(system, point, linear, given), linear), given)
    rounds_step = system.only_step_is_free and not (is_rational and len(linear.matrix) <= _MOST_FOR_EXACT_STEP)
    if (rounds_step or not symbols) and not symbols_in(p for x in strategies for p in x):
        with precision(BITS):
            found = ball_point(system, point, [np.array([in_balls(p, {}) for p in x]) for x in strategies], supports)
        # Balls cannot tell a centre, which exact algebra can.
        if found.verdict != "undecided" or not is_rational:
            return _despite_ties(system, found, given) if rounds_step else found
    has_roots = entries.has(sympy.CRootOf) or any(not p.exp.is_Integer for p in entries.atoms(sympy.Pow))
    if has_roots or entries.atoms(sympy.Function, sympy.NumberSymbol):
        raise UndecidedError("the Jacobian is not rational in the free parameters; set them")
    budget.tick(len(linear.matrix) ** 4 * len(symbols) ** 2)
    point = _symbolic(system, point, linear, given.ring([*given.symbols, *symbols]), given)
    return _despite_ties(system, _despite_rounding(system, point, linear), given)


def assumed(system: LocalSystem, exists: sympy.Basic | None, budget: Budget) -> Assumptions:
    symbols = [variable_beside(system.free_symbols), *system.free_symbols]
    condition = system.domain if exists is None else system.domain & exists
    return Assumptions(condition, budget, symbols, _SPACES.setdefault(system, {}))


def _linearised(system: LocalSystem, strategies: Strategies, supports: Supports) -> Linearisation:
    """Logarithms and exponentials often cancel at a rest point, which leaves a ratio of polynomials in the symbols."""
    # sympy asks whether a formula is finite each time that it is multiplied by 0, so long ones come in at the end.
    names = {p: sympy.Dummy(positive=True) for x in strategies for p in x if p.free_symbols}
    meanings = {name: p for p, name in names.items()}
    linear = system.linearise([np.array([names.get(p, p) for p in x]) for x in strategies], supports)

    def simple(entry: sympy.Expr) -> sympy.Expr:
        entry = entry.xreplace(meanings)
        return sympy.cancel(entry.expand()) if entry.atoms(sympy.log, sympy.exp) else entry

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


def _despite_rounding(system: LocalSystem, point: RestPoint, linear: Linearisation) -> RestPoint:
    """Free parameters take unremarkable values, at which an eigenvalue is on the border only if it always is."""
    if point.verdict == "undecided" or not system.rounding_error:
        return point
    sample = {symbol: sympy.Float(1 + 1 / (index + math.pi)) for index, symbol in enumerate(system.free_symbols)}

    def value(number: Number) -> float:
        return float(number.xreplace(sample) if isinstance(number, sympy.Expr) else number)

    matrix = scipy.linalg.block_diag(
        np.vectorize(value, [float])(linear.matrix), np.diag(list(map(value, linear.other_rates)))
    )
    steps = np.full(len(matrix), value(system.step or 0))
    steps[len(linear.matrix) :][: len(linear.invasion_rates)] = 0
    temperature = min(value(own.values["temperature"]) for own in system.populations) if system.flow.tempered else 1
    return point.in_doubt() if hangs_on_error(matrix, steps, system.rounding_error / temperature) else point


def _require_kept_faces(system: LocalSystem, supports: Supports) -> None:
    for own, support in zip(system.populations, supports, strict=True):
        if len(support) < own.count and not own.keeps_faces and not own.flow.choice.projected:
            raise UndecidedError("the point is on the boundary, and the flow does not keep to the faces")


def _require_smoothness(system: LocalSystem, strategies: Strategies, supports: Supports) -> None:
    _require_kept_faces(system, supports)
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


def _reasons(system: LocalSystem) -> dict[str, str]:
    return _REASONS_WITH_STEP if system.step else _REASONS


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
        reason=_reasons(system)[verdict].replace("may lie", "lies"),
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


def _multiplier_factors(system: LocalSystem, linear: Linearisation, ring: Ring) -> tuple[list[fmpq_mpoly], bool]:
    """The factors after the Cayley transform, and whether a multiplier is always -1, which none of them shows."""
    stepped = characteristic_factors(linear.matrix, [*memory_rates(linear), *overflowing(system)], ring)
    top, bottom = ring.fraction(sympy.Add(system.step))
    mapped = [cayley(coefficients(factor, 0)[::-1], ring.context.gen(0), top, bottom) for factor, _ in stepped]
    factors = [factor for factor in mapped if factor.degrees()[0]]
    invasions = characteristic_factors(np.empty((0, 0), object), linear.invasion_rates, ring)
    return factors + [factor for factor, _ in invasions], len(factors) < len(mapped)


def _symbolic(
    system: LocalSystem, point: RestPoint, linear: Linearisation, ring: Ring, given: Assumptions
) -> RestPoint:
    budget, s, why = given.budget, ring.symbols[0], _reasons(system)
    within = characteristic_factors(linear.matrix, [], ring)
    factors = within + characteristic_factors(np.empty((0, 0), object), linear.other_rates, ring)
    zeros = sum(power for factor, power in factors if factor == ring.context.gen(0))
    judged, flips = _multiplier_factors(system, linear, ring) if system.step else ([f for f, _ in factors], False)
    conditions = [
        c for factor in judged if not coefficients(factor, 0)[0].is_zero() for c in stability_conditions(factor, budget)
    ]
    region = _positivity(conditions, ring, given)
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
        unstable_kind=_BY_REVERSAL.get(backward),
        invasion_rates=tuple(factored(sympy.Add(rate), ring) for rate in linear.invasion_rates),
        spectrum=_spectrum(system, within, linear, ring, given),
        jacobian=sympy.Matrix(linear.matrix),
        zero_roots=zeros if region.condition is sympy.true and not flips else None,
    )


def _positivity(conditions: Sequence[Product], ring: Ring, given: Assumptions) -> Positivity:
    """Its work goes into rewriting each term in sympy, and into factoring, which is quadratic past a million bits."""
    factors = [factor for condition in conditions for factor in condition]
    sizes = [len(factor) * bits(factor) for factor in factors]
    given.budget.tick(500 * sum(map(len, factors)) + sum(4 * size * (1 + size // 10**6) for size in sizes))
    return given.positivity(conditions, ring)


def _reversed_verdict(factors: Sequence[fmpq_mpoly], ring: Ring, given: Assumptions) -> Verdict:
    """For all parameters, with s turned into -s."""
    s, *parameters = ring.context.gens()
    mirrored = (factor.compose(-s, *parameters) for factor in factors)
    region = _positivity([c for factor in mirrored for c in stability_conditions(factor, given.budget)], ring, given)
    if region.always_broken:
        return "unstable"
    return "stable" if region.condition is sympy.true else "undecided"


def enclosed_point(system: LocalSystem, balls: Strategies, supports: Supports, is_nash: bool | None) -> RestPoint:
    """Shows and decides a rest point that is known to lie within very small balls."""
    shown = [np.array([sympy.Float(sympy.Rational(midpoint(p)), _SHOWN_DIGITS) for p in x]) for x in balls]
    for x, support in zip(shown, supports, strict=True):
        x[[a for a in range(len(x)) if a not in support]] = sympy.S.Zero
        x[support] = x[support] if len(support) > 1 else sympy.S.One
    point = RestPoint(profile=system.profile(shown), is_nash=is_nash, radius=_SHOWN_RADIUS)
    try:
        if system.flow_symbols:
            raise UndecidedError("the point is only enclosed, so every parameter must be set")
        return ball_point(system, point, balls, supports)
    except UndecidedError as error:
        return replace(point, reason=str(error))


def narrowed(system: LocalSystem, balls: Strategies, supports: Supports) -> Strategies:
    """Far smaller balls around an equilibrium that lies within these, where interval Newton steps give them.

    With F the differences between the played actions' payoffs, any zero in a box Y lies in m - F'(Y)⁻¹ F(m), for each m
    in Y. Every step doubles the digits. A long characteristic polynomial loses too many to be decided without them.
    """
    pairs = list(enumerate(supports))
    ends = np.cumsum([len(support) - 1 for support in supports])

    def strategies(y: Exact) -> Strategies:
        rows = [np.full(len(x), arb(0)) for x in balls]
        for row, support, part in zip(rows, supports, np.split(y, ends), strict=False):
            row[support] = [*part, arb(1) - sum(part)]
        return rows

    y = np.array([p for k, support in pairs for p in balls[k][support[:-1]]])
    for _ in range(_NEWTON_STEPS if len(y) else 0):
        middle = np.array([p.mid() for p in y])
        u = system.payoffs(strategies(middle), in_balls)
        differences = [[u[k][a] - u[k][support[-1]]] for k, support in pairs for a in support[:-1]]
        rows = system.difference_slopes(strategies(y), supports, in_balls)
        try:
            stepped = middle - np.array(arb_mat(rows).solve(arb_mat(differences)).entries())
        except ZeroDivisionError:
            break
        if not all(old.contains(new) for old, new in zip(y, stepped, strict=True)):
            break
        y = stepped
    return strategies(y)


def _ball_verdict(factors: Iterable[arb_poly]) -> Verdict:
    """Roots that are known already stay out of Routh's table, which loses digits with every row."""
    verdicts = {ball_verdict(factor * (1 / factor[factor.degree()])) for factor in factors}
    return "unstable" if "unstable" in verdicts else "undecided" if "undecided" in verdicts else "stable"


def _ball_factors(roots: Iterable[arb]) -> list[arb_poly]:
    return [arb_poly([-root, 1]) for root in roots]


def _ball_multipliers(system: LocalSystem, face: arb_poly, linear: Linearisation) -> list[arb_poly]:
    """The factors after the Cayley transform. A multiplier of exactly -1 is moved to 1, which is as undecided."""
    w, step = arb_poly([0, 1]), arb_poly([in_balls(system.step, {})])
    levels = [in_balls(rate, {}) for rate in overflowing(system)]
    factors = _ball_factors(linear.invasion_rates)
    for factor in (face, *_ball_factors([*memory_rates(linear), *levels])):
        mapped = cayley(factor.coeffs()[::-1], w, step, arb_poly([1]))
        factors += [mapped] if mapped.degree() == factor.degree() else [mapped, w]
    return factors


def _for_every_step(system: LocalSystem, point: RestPoint, balls: Strategies, supports: Supports) -> RestPoint:
    """|1 + hλ| is convex in h, and 1 at h = 0. So the stable steps lie below a bound, which two verdicts enclose."""
    point = ball_point(system.with_step(None), point, balls, supports)
    if point.verdict == "unstable":
        return replace(point, reason=f"at every step, {_REASONS_WITH_STEP['unstable']}", unstable_kind=None)
    if point.verdict != "stable":
        return point
    bound = point.update and point.update.largest_step
    if bound == math.inf:
        return replace(point, reason=f"at every step, {_REASONS_WITH_STEP['stable']}", update=None)
    if bound and bound > 0:
        low, high = (sympy.Rational(bound) * (1 + side * _STEP_ERROR) for side in (-1, 1))
        verdicts = [ball_point(system.with_step(step), point, balls, supports).verdict for step in (low, high)]
        if verdicts == ["stable", "unstable"]:
            reason = f"{_REASONS_WITH_STEP['stable']} under the condition, whose bound is rounded down"
            condition = system.step < sympy.Float(str(Context(_STEP_DIGITS, ROUND_FLOOR).divide(low.p, low.q)))
            return replace(
                point, verdict="conditional", reason=reason, condition=condition, step_bound=bound, update=None
            )
    reason = "the flow is stable, but the largest stable step could not be enclosed; set the step"
    return replace(point, verdict="undecided", reason=reason, condition=None, update=None)


def ball_point(system: LocalSystem, point: RestPoint, balls: Strategies, supports: Supports) -> RestPoint:
    """Decides a rest point that is known to lie within the balls."""
    if system.only_step_is_free:
        return _for_every_step(system, point, balls, supports)
    _require_kept_faces(system, supports)
    linear = system.linearise(balls, supports, in_balls)
    if not all(entry.is_finite() for entry in (*linear.matrix.flat, *linear.other_rates)):
        raise UndecidedError("the flow may have no Jacobian here")
    face = arb_mat(linear.matrix.tolist()).charpoly() if len(linear.matrix) else arb_poly([1])
    factors, s = [face, *_ball_factors(linear.other_rates)], variable_beside(system.free_symbols)
    judged = _ball_multipliers(system, face, linear) if system.step else factors
    whole = math.prod(factors[1:], start=face)
    verdict, invasions = _ball_verdict(judged), tuple(map(float, linear.invasion_rates))
    backward = _ball_verdict(factor(arb_poly([0, -1])) for factor in judged) if verdict == "unstable" else ""
    flow_is_stable = (_ball_verdict(factors) if system.step else verdict) == "stable"
    within = tuple(map(complex, np.linalg.eigvals(linear.matrix.astype(float))))
    polynomial = sum(sympy.Float(float(c), 12) * s**i for i, c in enumerate(whole.coeffs()[:-1]) if c > 0 or c < 0)
    point = replace(
        point,
        verdict=verdict,
        reason=f"{_reasons(system)[verdict]} (in ball arithmetic)",
        polynomial=polynomial + s ** whole.degree(),
        variable=s,
        condition=None if verdict == "undecided" else sympy.And(verdict == "stable"),
        unstable_kind=_BY_REVERSAL.get(backward),
        invasion_rates=invasions,
        eigenvalues=(*within, *(complex(float(rate)) for rate in linear.other_rates)),
        update=update_near(system, within, invasions) if flow_is_stable else None,
    )
    return _despite_rounding(system, point, linear)
