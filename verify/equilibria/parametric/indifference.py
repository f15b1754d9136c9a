"""The profiles with given supports at which every played action earns the same, as formulas in the parameters.

These are the replicator's rest points within a face, and those at which no unplayed action earns more are the Nash
equilibria with these supports. Any number of players will do.

The equations are factored, and a factor a·x + b that is linear in a probability x is solved: either x = -b/a, or
a = b = 0. That is a triangular decomposition (Wu, 1978). It takes some polynomials in the parameters alone to be
nonzero. Off the *borders* where one of those vanishes, it finds every solution, or says what it left out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import accumulate, combinations
from typing import Literal, NamedTuple

import numpy as np
import sympy
from flint import fmpq_mpoly

from nashcheck.core.programs.symbols import SYMBOLS
from nashcheck.verify.algebra.assumptions import Assumptions
from nashcheck.verify.algebra.polynomials import Ring, coefficients, generators, over_one_denominator
from nashcheck.verify.algebra.wording import formula
from nashcheck.verify.certificates.dynamics.action_values import ActionValues

# A formula with more terms than this would fill a page.
_MOST_TERMS = 200


@dataclass(frozen=True)
class Mixture:
    """A strategy for each population. Just where it `exists`, the played actions have positive probabilities.

    `gains` are what each unplayed action earns above the played ones, so it is Nash where none is positive.
    `gains_in_shares` are the same in terms of the probabilities: x1_2 is the first population's, of its second action.
    """

    strategies: tuple[tuple[sympy.Expr, ...], ...]
    exists: sympy.Basic
    gains: tuple[sympy.Expr, ...]
    gains_in_shares: tuple[sympy.Expr, ...]


@dataclass
class Mixtures:
    """All those of one face, unless something is `left_out`, or one of the polynomials in `borders` is 0."""

    found: list[Mixture] = field(default_factory=list)
    borders: set[sympy.Expr] = field(default_factory=set)
    left_out: set[Literal["continuum", "no formula"]] = field(default_factory=set)


class _Branch(NamedTuple):
    """Each population's probabilities are in proportion to its `weights`. A gain is a numerator and a denominator."""

    equations: list[fmpq_mpoly]
    nonzero: list[fmpq_mpoly]
    weights: list[list[fmpq_mpoly]]
    gains: list[list[fmpq_mpoly]]


class Indifference:
    """For the populations of `values`, where the parameters meet the assumptions `given`."""

    def __init__(self, values: ActionValues, given: Assumptions) -> None:
        self.given, self._count = given, sum(values.counts)
        xs = [np.array([sympy.Dummy(share(k, a).name) for a in range(n)]) for k, n in enumerate(values.counts)]
        earned, unknowns = [list(map(sympy.Add, u)) for u in values(SYMBOLS, xs)], list(np.concatenate(xs))
        others = set().union(*(generators(payoff) for u in earned for payoff in u)) - set(unknowns)
        self.ring = Ring([*unknowns, *sorted(others, key=sympy.default_sort_key)])
        self._starts = [0, *accumulate(values.counts)]
        self._earned = [over_one_denominator(list(map(self.ring.fraction, u))) for u in earned]
        self._signs: dict[str, int | None] = {}

    def solve(self, supports: Sequence[Sequence[int]]) -> Mixtures:
        """Those that are proved to exist nowhere are dropped."""
        ring, gens, face = self.ring, self.ring.context.gens(), Mixtures()
        self.given.budget.tick(200 * self._count)
        played = [
            [gens[start + a] if a in support else ring.zero for a in range(len(u))]
            for support, start, (u, _) in zip(supports, self._starts, self._earned, strict=False)
        ]
        weights = [
            [ring.one - sum(x) + p if a == support[-1] else p for a, p in enumerate(x)]
            for x, support in zip(played, supports, strict=True)
        ]

        def at(xs: Sequence[Sequence[fmpq_mpoly]], polynomial: fmpq_mpoly) -> fmpq_mpoly:
            return polynomial.compose(*(p for x in xs for p in x), *gens[self._count :])

        equations, gains = [], []
        for support, (u, scale) in zip(supports, self._earned, strict=True):
            if any(self._keeps_sign(at(played, u[a] - u[b])) for a, b in combinations(support, 2)):
                return face
            leads = [at(weights, other - u[support[-1]]) for other in u]
            equations += [leads[a] for a in support[:-1]]
            gains += [[lead, at(weights, scale)] for a, lead in enumerate(leads) if a not in support]
        nonzero = [p for x in weights for p in x if not p.is_zero()]
        for branch in self._solutions(_Branch(equations, nonzero, weights, gains), face):
            self._add(branch, gains, face)
        return face

    def _unknowns(self, polynomial: fmpq_mpoly) -> list[int]:
        return [v for v, degree in enumerate(polynomial.degrees()[: self._count]) if degree > 0]

    def _sign(self, polynomial: fmpq_mpoly) -> int | None:
        if (key := str(polynomial)) not in self._signs:
            self._signs[key] = self.given.sign(self.ring.expression(polynomial))
        return self._signs[key]

    def _keeps_sign(self, polynomial: fmpq_mpoly) -> bool:
        """Whether its coefficients in the probabilities, which are positive, all have one sign, so it is never 0."""
        parts = [c for _, c in self._by_monomial(polynomial)]
        return (first := self._sign(parts[0])) in (1, -1) and all(self._sign(part) == first for part in parts[1:])

    def _varying(self, polynomial: fmpq_mpoly, face: Mixtures) -> list[fmpq_mpoly]:
        """Its factors that hold a probability. The others are taken to be nonzero."""
        factors = [self.ring.irreducibles[number] for number in self.ring.factors(polynomial)]
        face.borders |= {self.ring.expression(f) for f in factors if not (self._unknowns(f) or self._sign(f))}
        return list(filter(self._unknowns, factors))

    def _solutions(self, branch: _Branch, face: Mixtures) -> Iterator[_Branch]:
        """The branches that have no equation left."""
        if any(p.is_zero() for p in branch.nonzero):
            return
        equations = [equation for equation in branch.equations if not equation.is_zero()]
        self.given.budget.tick(500 + 20 * sum(map(len, equations)))
        excluded = [factor for p in branch.nonzero for factor in self._varying(p, face)]
        rows = [[f for f in self._varying(equation, face) if f not in excluded] for equation in equations]
        if not rows:
            yield branch
            return
        # An equation with no factor left has no solution, and one with a single linear factor needs no cases.
        factors, *others = sorted(rows, key=lambda row: (bool(row), sum(self._pivot(f)[0] for f in row), len(row)))
        rest = [reduce(fmpq_mpoly.__mul__, row, self.ring.one) for row in others]
        for index, factor in enumerate(factors):
            variable, nonzero = self._pivot(factor)[1], [*branch.nonzero, *factors[:index]]
            if variable is None or len(factor) > _MOST_TERMS:
                face.left_out.add("no formula")
                continue
            b, a = coefficients(factor, variable)
            yield from self._solutions(
                _Branch(
                    [_substituted([p], variable, -b, a)[0] for p in rest],
                    [a, *(_substituted([p], variable, -b, a)[0] for p in nonzero)],
                    [_primitive(_substituted(row, variable, -b, a)) for row in branch.weights],
                    [_primitive(_substituted(row, variable, -b, a)) for row in branch.gains],
                ),
                face,
            )
            if self._unknowns(a):
                yield from self._solutions(branch._replace(equations=[a, b, *rest], nonzero=nonzero), face)

    def _pivot(self, factor: fmpq_mpoly) -> tuple[int, int | None]:
        """How many probabilities the simplest coefficient of a linear one holds, and which one that is."""
        linear = (v for v in self._unknowns(factor) if factor.degrees()[v] == 1)
        return min(((len(self._unknowns(factor.derivative(v))), v) for v in linear), default=(self._count, None))

    def _add(self, branch: _Branch, gains: Sequence[Sequence[fmpq_mpoly]], face: Mixtures) -> None:
        ring = self.ring
        if any(len(p) > _MOST_TERMS for row in branch.weights for p in row):
            face.left_out.add("no formula")
            return
        signs = []
        for row in (row for row in branch.weights if not any(map(self._unknowns, row))):
            # Weights without a common factor give positive probabilities just where they all have one sign.
            played = [ring.expression(p) for p in row if not p.is_zero()]
            side = self._sign(sum(row, ring.zero)) or played.pop()
            signs += [sympy.Mul(side, p, evaluate=False) for p in played]
        exists = self.given.where_positive(signs)
        exists = sympy.And(*(sign.doit() > 0 for sign in signs)) if exists is None else exists
        if exists is sympy.false:
            return
        if any(self._unknowns(p) for row in branch.weights for p in row):
            face.left_out.add("continuum")
            return
        strategies = tuple(tuple(formula(ring, p, sum(row, ring.zero)) for p in row) for row in branch.weights)
        exact, in_shares = tuple(formula(ring, *gain) for gain in branch.gains), tuple(map(self._in_shares, gains))
        face.found.append(Mixture(strategies, exists, exact, in_shares))

    def _by_monomial(self, polynomial: fmpq_mpoly) -> list[tuple[sympy.Expr, fmpq_mpoly]]:
        """Each product of probabilities in it, with its coefficient."""
        parts = [(sympy.S.One, polynomial)]
        for v in self._unknowns(polynomial):
            x = sympy.Symbol(self.ring.symbols[v].name)
            parts = [(m * x**k, c) for m, part in parts for k, c in enumerate(coefficients(part, v)) if not c.is_zero()]
        return parts

    def _in_shares(self, gain: Sequence[fmpq_mpoly]) -> sympy.Expr:
        return sympy.Add(*(monomial * formula(self.ring, c, gain[1]) for monomial, c in self._by_monomial(gain[0])))


def share(population: int, action: int) -> sympy.Symbol:
    return sympy.Symbol(f"x{population + 1}_{action + 1}")


def _substituted(row: Sequence[fmpq_mpoly], variable: int, top: fmpq_mpoly, bottom: fmpq_mpoly) -> list[fmpq_mpoly]:
    """With top/bottom for the variable, and all multiplied by the one power of `bottom` that clears the fractions."""
    degree = max(p.degrees()[variable] for p in row)
    return [
        sum((c * top**k * bottom ** (degree - k) for k, c in enumerate(coefficients(p, variable))), 0 * p) for p in row
    ]


def _primitive(row: Sequence[fmpq_mpoly]) -> list[fmpq_mpoly]:
    common = reduce(fmpq_mpoly.gcd, row)
    return list(row) if common.is_zero() else [p / common for p in row]
