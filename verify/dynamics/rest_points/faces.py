"""The rest points of a flow on each face of the simplices, whether they are Nash equilibria or not.

A face is a support for each population. With the memory at rest, a point within it is at rest when

- every rate is 0, if the rule moves the policy itself;
- the played actions' rates are equal and no other is higher, under a projection;
- the same, under a softmax whose scores do not decay. It never reaches a face, so there these are the limits from which
  no unplayed action leads away. One whose scores decay is at rest only inside the simplex.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import combinations, islice, product

import numpy as np
import sympy
from flint import arb, fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from nashcheck.core.arrays import Exact
from nashcheck.core.budget import Budget
from nashcheck.core.errors import UndecidedError
from nashcheck.core.process_state import precision
from nashcheck.verify.algebra.assumptions import Assumptions
from nashcheck.verify.algebra.evaluation import BITS, exactly
from nashcheck.verify.algebra.polynomials import is_ratio
from nashcheck.verify.algebra.positive_solutions import positive_solutions
from nashcheck.verify.algebra.rigorous import RIGOROUS
from nashcheck.verify.algebra.solutions import Root
from nashcheck.verify.algebra.wording import factored, sides
from nashcheck.verify.dynamics.flows.populations import Population
from nashcheck.verify.dynamics.flows.system import Strategies, Supports, System
from nashcheck.verify.dynamics.rest_points.candidates import Candidate
from nashcheck.verify.dynamics.rest_points.enclosed import enclosed_point
from nashcheck.verify.dynamics.rest_points.exact import exact_point
from nashcheck.verify.dynamics.rest_points.local import RestPoint, assumed, supports_of

# In a larger group, just to factor the equations of three actions takes many seconds.
_MOST_PLAYERS = 40


@dataclass
class Face:
    """It is `solved` if `points` has every rest point within it, but for those of a `continuum`."""

    points: list[RestPoint] = field(default_factory=list)
    continuum: bool = False
    solved: bool = True


def faces(system: System, most: int) -> tuple[list[Supports], bool]:
    """Up to `most` faces, the interior and then the smallest first; and whether those are all."""
    counts = [own.count for own in system.populations]
    ranges = [range(own.count if own.score_decay != 0 else 1, own.count + 1) for own in system.populations]
    *smaller, whole = sorted(product(*ranges), key=sum)
    every = (
        list(map(list, supports))
        for sizes in (whole, *smaller)
        for supports in product(*map(combinations, map(range, counts), sizes))
    )
    found: list[Supports] = list(islice(every, most + 1))
    return found[:most], len(found) <= most


def is_at_rest(system: System, strategies: Strategies) -> bool | None:
    """For exact coordinates. None if that depends on a symbol, or the flow has no value there."""
    answers, pairs = [], list(zip(system.populations, supports_of(strategies), strict=True))
    if any(own.score_decay != 0 and len(support) < own.count for own, support in pairs):
        return False
    for (own, support), known in zip(pairs, system.known(strategies, exactly), strict=True):
        rates = [exactly(rate, known) for rate in own.f]
        level = 0 if own.flow.choice.intrinsic else rates[support[0]]
        for action, rate in enumerate(rates):
            lead = rate - level
            with suppress(OverflowError):  # sympy tries e^(10^40) in floats. A sign may be known all the same.
                lead = factored(lead) if is_ratio(lead) else sympy.simplify(lead)
            answer = lead.is_zero if action in support or own.flow.choice.intrinsic else lead.is_nonpositive
            answers.append(None if lead.has(sympy.nan, sympy.zoo) else answer)
    return False if False in answers else None if None in answers else True


def is_nash(system: System, strategies: Strategies) -> bool | None:
    """For exact coordinates. None if that depends on a symbol."""
    pairs = zip(system.payoffs(strategies), supports_of(strategies), strict=True)
    gains = {sympy.expand(other - u[a]).is_positive for u, support in pairs for a in support for other in u}
    return False if True in gains else None if None in gains else True


def nash_condition(gains: Iterable[sympy.Expr], given: Assumptions) -> sympy.Basic:
    """Where no unplayed action gains, without what is `given` already."""
    signs = {gain: given.sign(gain) for gain in gains}
    if 1 in signs.values():
        return sympy.false
    open_sides = (sides(gain) if gain.is_Add else (gain, 0) for gain, sign in signs.items() if sign is None)
    condition = sympy.And(*(sympy.Le(*pair, evaluate=False) for pair in open_sides))
    if any(sign is None and not gain.is_polynomial() for gain, sign in signs.items()):
        return condition  # Those of a mixed point are long, and seldom follow from each other.
    return sympy.false if given.excludes(condition) else given.shortened(condition)


def with_nash_condition(system: System, corner: Candidate, budget: Budget) -> Candidate:
    """A corner that always rests, for all parameters."""
    pairs = zip(system.payoffs(corner.strategies), supports_of(corner.strategies), strict=True)
    gains = (factored(other - u[played]) for u, (played,) in pairs for other in u)
    return replace(corner, exists=sympy.true, nash_where=nash_condition(gains, assumed(system, None, budget)))


def vertex(system: System, actions: Sequence[int]) -> Strategies:
    pairs = zip(system.populations, actions, strict=True)
    return [np.array([sympy.Integer(a == action) for a in range(own.count)]) for own, action in pairs]


class FaceSolver:
    """Solves the equations for rest exactly, where they are ratios of polynomials in the probabilities.

    `as_payoffs` says that they are those of a Nash equilibrium of the face, whatever the parameters.
    """

    def __init__(self, system: System, as_payoffs: bool, budget: Budget) -> None:
        self.system, self.as_payoffs, self.budget = system, as_payoffs, budget
        self.parameters = [] if as_payoffs else system.flow_symbols
        self._rates = {own: self._fractions(own) for own in set(system.populations)}
        self._polynomial = all(self._rates.values()) and all(entry.is_Rational for entry in system.tables.flat)
        self._decided: dict[object, RestPoint] = {}

    def _fractions(self, own: Population) -> list[tuple[fmpq_mpoly, fmpq_mpoly]] | None:
        """Each rate as a numerator and a denominator in x, u and the parameters; per head if faces are kept."""
        rates, symbols = own.u if self.as_payoffs else own.resting_f, [*own.x, *own.u, *self.parameters]
        if own.per_head and not self.as_payoffs:
            rates = [rate / x for rate, x in zip(rates, own.x, strict=True)]
        if not all(rate.free_symbols <= set(symbols) and rate.is_rational_function(*symbols) for rate in rates):
            return None
        ring, fractions = fmpq_mpoly_ctx.get(("v", len(symbols))), []
        for rate in rates:
            parts = [sympy.Poly(part, *symbols) for part in rate.as_numer_denom()]
            if not all(c.is_Rational for part in parts for c in part.coeffs()):
                return None
            top, bottom = (ring.from_dict({m: RIGOROUS.constant(c) for m, c in part.terms()}) for part in parts)
            fractions.append((top / top.gcd(bottom), bottom / top.gcd(bottom)))
        return fractions

    def solve(self, supports: Supports) -> Face:
        count = sum(len(support) - 1 for support in supports)
        if not count:
            strategies = vertex(self.system, [support[0] for support in supports])
            rests = is_at_rest(self.system, strategies)
            return Face([self._exact(strategies)] if rests else [], solved=rests is not None)
        if not self._polynomial or (count > 1 and len(self.system.game.players) > _MOST_PLAYERS):
            return Face(solved=False)
        self.budget.tick(500 * (count + 1) ** 2)
        ring = fmpq_mpoly_ctx.get(("y", count + 1 + len(self.parameters)), "degrevlex")
        unknowns, parameters = iter(ring.gens()), ring.gens()[count + 1 :]
        xs = []
        for own, support in zip(self.system.populations, supports, strict=True):
            free = {action: next(unknowns) for action in support[:-1]}
            free[support[-1]] = ring.constant(1) - sum(free.values())
            xs.append(np.fromiter((free.get(a, ring.constant(0)) for a in range(own.count)), object))
        us, chances = self.system.payoffs(xs, RIGOROUS), [p for x in xs for p in x if not p.is_constant()]
        equations, poles, leads = [], [], []
        for own, support, x, u in zip(self.system.populations, supports, xs, us, strict=True):
            arguments = [*x, *(ring.constant(0) + payoff for payoff in u), *parameters]
            rates = [[part.compose(*arguments, ctx=ring) for part in rate] for rate in self._rates[own] or ()]
            every_rate_is_zero = own.flow.choice.intrinsic and not (own.per_head or self.as_payoffs)
            level, scale = (0, 1) if every_rate_is_zero else rates[support[-1]]
            for action, (top, bottom) in enumerate(rates):
                poles.append(bottom)
                if every_rate_is_zero or action in support:
                    equations.append(top * scale - level * bottom)
                elif not own.flow.choice.intrinsic:
                    leads.append((top * scale - level * bottom) * bottom * scale)
        factors = [
            self._factors(equation, [*chances, *poles], count) for equation in equations if not equation.is_zero()
        ]
        if [] in factors:
            return Face()
        if any(pole.is_zero() for pole in poles) or any(
            any(factor.degrees()[count:]) for row in factors for factor in row
        ):
            return Face(solved=False)
        found = positive_solutions(factors, chances, count, self.budget)
        face = Face(continuum=found.continuum, solved=found.solved)
        for root in found.roots:
            try:
                face.points += self._at_root(root, xs, us, poles, leads)
            except UndecidedError:
                face.solved = False
        return face

    def _factors(self, equation: fmpq_mpoly, nonzero: Sequence[fmpq_mpoly], count: int) -> list[fmpq_mpoly]:
        """Those that may be 0 at a point of the face where the flow has a value."""

        def never_zero(factor: fmpq_mpoly) -> bool:
            used = [s for s, degree in zip(self.parameters, factor.degrees()[count + 1 :], strict=True) if degree]
            one_sign = len({c > 0 for c in factor.coeffs()}) == 1 and all(symbol.is_positive for symbol in used)
            return one_sign or any(not other.is_zero() and (other % factor).is_zero() for other in nonzero)

        return [factor for factor, _ in equation.factor()[1] if not never_zero(factor)]

    def _at_root(
        self, root: Root, xs: Strategies, us: Sequence[Exact], poles: Sequence[fmpq_mpoly], leads: Sequence[fmpq_mpoly]
    ) -> list[RestPoint]:
        """The rest point there, if it is one."""
        values = [list(map(root.value, x)) for x in xs]
        rationals = [[p for p in x if isinstance(p, fmpq)] for x in values]
        if sum(map(len, rationals)) == sum(map(len, values)):
            strategies = [np.array([sympy.Rational(int(p.p), int(p.q)) for p in x]) for x in rationals]
            if (rests := is_at_rest(self.system, strategies)) is None:
                raise UndecidedError("the flow may not be at rest here")
            return [self._exact(strategies, root.dimension)] if rests else []
        if self.system.flow_symbols and not self.as_payoffs:
            raise UndecidedError("the point is irrational, so every parameter must be set")
        if 0 in map(root.sign, poles):
            raise UndecidedError("the flow has no value here")
        if 1 in map(root.sign, leads):
            return []
        supports, zero = supports_of(xs), 0 * xs[0][0]
        gains = (zero + other - u[a] for u, support in zip(us, supports, strict=True) for a in support for other in u)
        with precision(BITS):
            balls = [np.array(list(map(arb, x))) for x in values]
            return [enclosed_point(self.system, balls, supports, is_nash=1 not in map(root.sign, gains))]

    def _exact(self, strategies: Strategies, dimension: int = 0) -> RestPoint:
        if (profile := self.system.profile(strategies)) not in self._decided:
            point = RestPoint(profile=profile)
            try:
                point = exact_point(self.system, strategies, self.budget)
            except UndecidedError as error:
                point = replace(point, reason=str(error))
            self._decided[profile] = replace(point, is_nash=is_nash(self.system, strategies))
        return self._decided[profile].in_continuum(dimension)
