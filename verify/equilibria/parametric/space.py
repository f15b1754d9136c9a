"""The values that a game's parameters may take, and conditions on them as a paper would write them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import NamedTuple

import sympy
from flint import fmpq_mpoly

from nashcheck.core.budget import Budget
from nashcheck.core.programs.symbols import SYMBOLS, symbols_in
from nashcheck.games.base import AnyGame
from nashcheck.games.parametric.family import GameFamily
from nashcheck.verify.algebra.polynomials import (
    ANY,
    NONPOSITIVE,
    NONZERO,
    POSITIVE,
    SIGNS,
    ZERO,
    Cell,
    Product,
    Region,
    Signs,
    coefficients,
)
from nashcheck.verify.algebra.ratios import Ratio, Ratios
from nashcheck.verify.algebra.regions import Space
from nashcheck.verify.algebra.wording import condition, formula

# Each product can double the cells of a region. Past this many, inequalities are listed and not merged.
_MOST_CELLS = 64
# The work for showing that a region has a point. Only a note depends on it.
_WITNESS_BUDGET = 500_000


class Inequality(NamedTuple):
    product: Product
    signs: Signs = NONPOSITIVE


class ParameterSpace(Space):
    """`allowed` is the game's domain, and `domain` what its cells have in common."""

    def __init__(self, game: GameFamily[AnyGame], budget: Budget) -> None:
        bounds = {symbol: (low, high) for symbol, low, high in game.parameters.values()}
        super().__init__(list(bounds), budget, bounds, game.nonzero, quick=True)
        assumed = (Inequality(self.ring.fraction(r.lhs - r.rhs), SIGNS[r.rel_op]) for r in game.conditions)
        self.allowed = self.satisfying([self.domain], assumed)
        common = {f: frozenset().union(*(cell.get(f, ANY) for cell in self.allowed)) for f in chain(*self.allowed)}
        self.domain = {factor: signs for factor, signs in common.items() if signs != ANY}
        self.ratios = Ratios(self)
        _, chances, discounts = (symbols_in(map(SYMBOLS.constant, set(own))) for own in game.formulas.entries())
        self._subjects = [*discounts, *chances]
        self._formulas: dict[str, sympy.Expr] = {}

    def satisfying(self, region: Region, inequalities: Iterable[Inequality]) -> Region:
        for inequality in inequalities:
            region = self.where(region, *inequality)
        return region

    def narrowed(self, region: Region, inequality: Inequality) -> Region:
        """At least the part of the region in which it holds."""
        part = self.where(region, *inequality)
        return part if len(part) <= _MOST_CELLS else region

    def is_inhabited(self, region: Region) -> bool:
        """Whether it is proved to have a point. Trial points miss an equation, so a linear one is solved first."""

        def cases(cell: Cell) -> Iterable[Cell]:
            equations = ((f, v) for f, signs in cell.items() if signs == ZERO for v in sorted(self.ring.variables[f]))
            linear = next(((f, v) for f, v in equations if self.ring.irreducibles[f].degrees()[v] == 1), None)
            return [cell] if linear is None else chain(*map(cases, self._substituted(cell, *linear, self.budget)))

        with self.attempt(_WITNESS_BUDGET):
            solved = (case for cell in region for case in cases(cell))
            return any(self.has_point(cell, self.budget) for cell in chain(region, solved))
        return False

    @contextmanager
    def attempt(self, work_limit: int) -> Iterator[None]:
        """For work that is given up if it takes more than this."""
        whole = self.budget
        try:
            with whole.limited(work_limit) as self.budget:
                yield
        finally:
            self.budget = whole

    def formula(self, ratio: Ratio) -> sympy.Expr:
        """A denominator in the discount and the chances is written so that it is positive, as 1 - δ is."""
        if (key := repr(ratio)) not in self._formulas:
            ring, top, bottom = self.ring, ratio.top, sympy.S.One
            for factor, power in ring.factors(ratio.bottom).items():
                polynomial = ring.irreducibles[factor]
                if {ring.symbols[v] for v in ring.variables[factor]} <= set(self._subjects):
                    polynomial = polynomial if self.where(self.allowed, [polynomial], POSITIVE) else -polynomial
                    top, bottom = top * polynomial**power, bottom * ring.expression(polynomial) ** power
            self._formulas[key] = formula(ring, top, ratio.bottom) / bottom
        return self._formulas[key]

    def in_words(self, region: Region, given: Region | None = None) -> sympy.Basic:
        """A condition that, where `given` holds or else in the domain, is true just in the region."""
        given = self.allowed if given is None else given
        elsewhere = self.difference([self.domain], given) if region else []
        cells = [cell for cell in self.shortened(region + elsewhere) if self.intersection([cell], given)]
        whole = condition(self.ring, cells, self.domain)
        return whole.xreplace({relation: self._solved(relation) for relation in whole.atoms(sympy.Rel)})

    def all_of(self, inequalities: Sequence[Inequality]) -> tuple[sympy.Basic, bool]:
        """Where they all hold, and whether it is settled if that is anywhere."""

        def listed() -> sympy.Basic:
            return sympy.And(*(self.in_words(self.where(self.allowed, *each)) for each in inequalities))

        region = self.allowed
        for inequality in inequalities:
            if len(region := self.where(region, *inequality)) > _MOST_CELLS:
                return listed(), False
        is_settled = not region or self.is_inhabited(region)
        if not self.difference(self.allowed, region):
            return sympy.true, True
        merged = self.in_words(region)
        return min([merged, listed()] if isinstance(merged, sympy.Or) else [merged], key=_length), is_settled

    def _solved(self, relation: sympy.Rel) -> sympy.Basic:
        """For the discount or else a chance, if it is linear in one, as in δ ≥ (T - R)/(T - P)."""
        polynomial = self.ring.polynomial(relation.lhs - relation.rhs)
        degrees = dict(zip(self.ring.symbols, polynomial.degrees(), strict=True))
        subject = next((symbol for symbol in self._subjects if degrees[symbol] == 1), None)
        if subject is None:
            return relation
        rest, slope = coefficients(polynomial, self.ring.symbols.index(subject))
        side = self._side(slope)
        scale, bound = (formula(self.ring, part * (side or 1), self.ring.one) for part in (slope, -rest))
        kind = (relation.reversed if side < 0 else relation).func
        return kind(subject, bound / scale, evaluate=False) if side else kind(subject * scale, bound, evaluate=False)

    def _side(self, polynomial: fmpq_mpoly) -> int:
        """Its sign if that is proved to be 1 or -1 throughout the domain, and else 0."""
        return next((s for s in NONZERO if not self.where(self.allowed, [polynomial], ANY - {s})), 0)


def _length(condition: sympy.Basic) -> int:
    return len(str(condition))
