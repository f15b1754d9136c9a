"""Exact work with regions of parameters: emptiness, differences, and a short description.

A question that its share of work does not settle is left open. That can make a description longer, and never wrong.
"""

import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache, reduce
from itertools import filterfalse
from operator import and_, mul, or_
from typing import TypeAlias

import sympy
from flint import fmpq, fmpq_mat, fmpq_mpoly, fmpz_mat

from nashcheck.core.budget import Budget, BudgetSpentError
from nashcheck.verify.algebra.covering import Covering, TooCloseError
from nashcheck.verify.algebra.linear import has_solution
from nashcheck.verify.algebra.polynomials import (
    ANY,
    NEGATIVE,
    NONNEGATIVE,
    NONZERO,
    POSITIVE,
    ZERO,
    Cell,
    Region,
    Ring,
    Signs,
    coefficients,
    meet,
    sign,
)

# The work for one question of emptiness, and for shortening one region: a fraction of a second, and a second or so.
_QUESTION_BUDGET, _SHORTENING_BUDGET = 200_000, 1_500_000
# Most cells that have a point have one of these. Small numbers also fall on borders.
_TRIAL_POINTS = 300
# With more variables than this, a covering seldom ends within its share of work.
_MOST_COVERED = 6
# A polynomial with more terms shares too few of them with the others for pivots to tell its sign.
_MOST_PIVOTED = 16
# The least and the greatest value of a symbol. None if there is none.
Bounds: TypeAlias = tuple[Fraction | None, Fraction | None]


class Space:
    """The real values of some symbols. `domain` is part of every cell.

    It has the signs that the symbols were made with, or their `bounds`, and keeps each of `nonzero` from 0.
    If `quick`, a question in many variables is put only to trial points and to pivots, and may well stay open.
    """

    def __init__(
        self,
        symbols: Sequence[sympy.Symbol],
        budget: Budget,
        bounds: Mapping[sympy.Symbol, Bounds] | None = None,
        nonzero: Iterable[sympy.Expr] = (),
        *,
        quick: bool = False,
    ) -> None:
        self.ring = ring = Ring(symbols)
        self.budget, self.covering, self.quick = budget, Covering(ring), quick
        self.domain: Cell = {}
        ranges = tuple((bounds or {}).get(symbol) or _by_sign(symbol) for symbol in ring.symbols)
        for variable, symbol, ends in zip(ring.context.gens(), ring.symbols, ranges, strict=True):
            for bound, side in zip(ends, (1, -1), strict=True):
                if bound is not None:
                    distance = side * (variable - _number(bound))
                    (self.domain,) = ring.split(self.domain, [distance], NONNEGATIVE)
            if symbol.is_zero is False:
                (self.domain,) = ring.split(self.domain, [variable], NONZERO)
        for factor in nonzero:
            (self.domain,) = ring.split(self.domain, ring.fraction(factor)[:1], NONZERO)
        self._points, self._shared_signs = _trial_points(ranges)
        self._alone = [min(ring.factors(variable)) for variable in ring.context.gens()]
        self._seen: dict[tuple[int, Signs], int] = {}
        self._answers: dict[frozenset[tuple[int, Signs]], bool | None] = {}

    def where(self, region: Region, product: Sequence[fmpq_mpoly], signs: Signs) -> Region:
        """The part of the region in which the product has one of these signs."""
        return self._kept(part for cell in region for part in self.ring.split(cell, product, signs))

    def intersection(self, first: Region, second: Region) -> Region:
        return self._kept(both for a in first for b in second if (both := meet(a, b)) is not None)

    def difference(self, region: Region, removed: Region) -> Region:
        return [part for cell in region for part in self._outside(cell, removed, self.budget)]

    def is_thin(self, region: Region) -> bool:
        """Whether it is proved to have no interior."""
        insides = (meet(cell, dict.fromkeys(cell, NONZERO)) for cell in region)
        return not self._kept(cell for cell in insides if cell is not None)

    def shortened(self, region: Region) -> Region:
        """The same set. Each cell grows while it stays inside, and those that the others cover are dropped."""
        region = [part for cell in region for part in self._without_squares(cell)]
        cells = sorted(region, key=lambda cell: (ZERO in cell.values(), len(cell)))
        budget = self.budget.part(_SHORTENING_BUDGET)
        with suppress(BudgetSpentError):
            done = 0
            while done < len(cells):
                if self._covers(cells[:done], cells[done], budget):
                    del cells[done]
                else:
                    cells[done] = self._grown(cells[done], cells, budget)
                    done += 1
            for index in reversed(range(len(cells))):
                if self._covers(cells[:index] + cells[index + 1 :], cells[index], budget):
                    del cells[index]
        self.budget.tick()
        return cells

    def _without_squares(self, cell: Cell) -> Region:
        """A quadratic that is never negative is 0 just where its gradient is, if anywhere. That is shorter to say."""
        ring, region = self.ring, [cell]
        for factor, signs in cell.items():
            polynomial, alone = ring.irreducibles[factor], ({factor: own} for own in (NEGATIVE, ZERO))
            if polynomial.total_degree() != 2 or factor in self.domain or len(signs - NEGATIVE) != 1:
                continue
            if [self.has_point(own, self.budget) for own in alone] == [False, True]:
                gens = ring.context.gens()
                slopes = [polynomial.derivative(v) for v in range(len(gens))]
                rows = [[part(*[0] * len(gens)) for part in (*map(s.derivative, range(len(gens))), s)] for s in slopes]
                zeros = region = [{f: own for f, own in part.items() if f != factor} for part in region]
                for row in fmpq_mat(rows).rref()[0].tolist():
                    zeros = self.where(zeros, [sum(map(mul, row, (*gens, ring.one)), ring.zero)], ZERO)
                region = zeros if 0 in signs else self.difference(region, zeros)
        return region

    def _grown(self, cell: Cell, region: Region, budget: Budget) -> Cell:
        def length(factor: int) -> tuple[int, int]:
            return self.ring.irreducibles[factor].total_degree(), len(self.ring.irreducibles[factor])

        for factor in sorted(cell, key=length, reverse=True):
            missing = self.domain.get(factor, ANY) - cell[factor]
            pieces = {s: cell | {factor: frozenset({s})} for s in sorted(missing)}
            gained = {s for s, piece in pieces.items() if self._covers(region, piece, budget)}
            if gained != missing:  # `>` is not weakened to `>=` for the sake of no point.
                gained = {s for s in gained if self.has_point(pieces[s], budget)}
            cell = cell | {factor: cell[factor] | gained}
        return {factor: signs for factor, signs in cell.items() if signs != ANY}

    def _covers(self, region: Region, cell: Cell, budget: Budget) -> bool:
        if self._trials_in(cell) & ~reduce(or_, map(self._trials_in, region), 0):
            return False
        return next(self._outside(cell, region, budget), None) is None

    def _outside(self, cell: Cell, region: Region, budget: Budget) -> Iterator[Cell]:
        budget.tick(10 * len(region))
        region = [other for other in region if meet(cell, other) is not None]
        if any(meet(cell, other) == cell for other in region) or self.has_point(cell, budget) is False:
            return
        if not region:
            yield cell
            return
        for factor, signs in region[0].items():
            allowed = cell.get(factor, ANY)
            if allowed - signs:
                yield from self._outside(cell | {factor: allowed - signs}, region[1:], budget)
                cell = cell | {factor: allowed & signs}

    def _kept(self, cells: Iterable[Cell]) -> Region:
        return [cell for cell in cells if self.has_point(cell, self.budget) is not False]

    def has_point(self, cell: Cell, budget: Budget) -> bool | None:
        """None if that was not settled."""
        budget.tick(20 + 2 * len(cell))
        if self._trials_in(cell):
            return True
        if (key := frozenset(cell.items())) not in self._answers:
            try:
                self._answers[key] = self._decide(cell, budget.part(_QUESTION_BUDGET))
            except (BudgetSpentError, TooCloseError, RecursionError):
                budget.tick()
                self._answers[key] = None
        return self._answers[key]

    def _trials_in(self, cell: Cell) -> int:
        """The trial points that lie in it, as bits."""
        for factor, signs in filterfalse(self._seen.__contains__, cell.items()):
            self._seen[factor, signs] = sum(self._trials_by_sign(factor)[s] for s in signs)
        return reduce(and_, map(self._seen.__getitem__, cell.items()), (1 << _TRIAL_POINTS) - 1)

    def _trials_by_sign(self, factor: int) -> dict[int, int]:
        polynomial = self.ring.irreducibles[factor]
        if (key := str(polynomial)) not in self._shared_signs:
            bits = dict.fromkeys(ANY, 0)
            for index, point in enumerate(self._points):
                bits[sign(polynomial(*point))] |= 1 << index
            self._shared_signs[key] = bits
        return self._shared_signs[key]

    def _decide(self, cell: Cell, budget: Budget) -> bool | None:
        budget.tick(100)
        cell = self._without_lone_bounds({factor: signs for factor, signs in cell.items() if signs != ANY})
        if not cell:
            return True
        if (key := frozenset(cell.items())) not in self._answers or (self._answers[key] is None and not self.quick):
            self._answers[key] = self._reduce(cell, budget)
        return self._answers[key]

    def _without_lone_bounds(self, cell: Cell) -> Cell:
        """The sign of a variable that occurs nowhere else in the cell can always be had. A domain has many such."""
        alone = {factor for factor in self._alone if cell.get(factor)}
        used = frozenset().union(*(self.ring.variables[factor] for factor in cell.keys() - alone))
        return {f: signs for f, signs in cell.items() if f not in alone or self.ring.variables[f] & used}

    def _decide_any(self, cells: Iterable[Cell], budget: Budget) -> bool | None:
        answer: bool | None = False
        for cell in cells:
            if found := self._decide(cell, budget):
                return True
            answer = None if found is None else answer
        return answer

    def _reduce(self, cell: Cell, budget: Budget) -> bool | None:
        """Removes equations and weak inequalities, by cases, until pivots or a covering can answer."""
        ring = self.ring
        if all(ring.irreducibles[factor].total_degree() == 1 for factor in cell):
            return has_solution([(ring.irreducibles[factor], signs) for factor, signs in cell.items()], budget)
        for factor, signs in cell.items():
            if (evident := self._evident_signs(factor, cell)) <= signs:
                return self._decide(cell | {factor: ANY}, budget)
            if not evident & signs:
                return False
        if len(parts := self._independent(cell)) > 1:
            answers = [self._decide(part, budget) for part in parts]
            return False if False in answers else None if None in answers else True
        if self.quick and len(frozenset().union(*(ring.variables[factor] for factor in cell))) > _MOST_COVERED:
            return None if self._may_hold_by_terms(cell, budget) else False
        equations = [factor for factor, signs in cell.items() if signs == ZERO]
        degrees = {(f, v): ring.irreducibles[f].degrees()[v] for f in equations for v in sorted(ring.variables[f])}
        if linear := [pair for pair, degree in degrees.items() if degree == 1]:
            factor, variable = min(
                linear, key=lambda pair: ring.irreducibles[pair[0]].derivative(pair[1]).total_degree()
            )
            return self._decide_any(self._substituted(cell, factor, variable, budget), budget)
        for variable in range(len(ring.symbols)):
            sharing = [factor for factor in equations if min(ring.variables[factor]) == variable]
            if len(sharing) > 1:
                low, high, *_ = sorted(sharing, key=lambda factor: degrees[factor, variable])
                return self._decide_any(self._divided(cell, high, low, variable, budget), budget)
        if len(equations) > 1:
            looser = ({f: signs for f, signs in cell.items() if f == kept or signs != ZERO} for kept in equations)
            return False if any(self._decide(part, budget) is False for part in looser) else None
        if (weak := next((f for f, signs in cell.items() if 0 in signs and signs != ZERO), None)) is not None:
            return self._decide_any((cell | {weak: signs} for signs in (cell[weak] - ZERO, ZERO)), budget)
        if (scaled := self._scaled(cell)) is not None:
            return self._decide_any(scaled, budget)

        def weight(variable: int) -> tuple[bool, int]:
            is_last = any(variable == min(ring.variables[factor]) for factor in equations)
            return is_last, -sum(ring.irreducibles[factor].degrees()[variable] for factor in cell)

        order = sorted(frozenset().union(*(ring.variables[factor] for factor in cell)), key=weight)
        if self.covering.finds_point(cell, order, budget):
            return True
        slopes = (ring.irreducibles[factor].derivative(order[-1]) for factor in equations)
        return self._decide_any((part for slope in slopes for part in ring.split(cell, [slope], ZERO)), budget)

    def _may_hold_by_terms(self, cell: Cell, budget: Budget) -> bool:
        """Whether it has a point once each monomial is a variable of its own, with the signs that it can have."""
        ring = self.ring
        short = {factor: signs for factor, signs in cell.items() if len(ring.irreducibles[factor]) <= _MOST_PIVOTED}
        if short != cell:
            return self._decide(short, budget) is not False
        conditions = [(ring.irreducibles[factor], signs) for factor, signs in cell.items()]
        for powers in {row for polynomial, _ in conditions for row in polynomial.monoms() if sum(row) > 1}:
            signs = POSITIVE
            for variable in (v for v, power in enumerate(powers) if power):
                signs = frozenset(
                    a * b ** int(powers[variable]) for a in signs for b in self._own_signs(variable, cell)
                )
            conditions.append((ring.context.term(exp_vec=powers), signs))
        return has_solution([(p, signs) for p, signs in conditions if not signs >= NONZERO], budget)

    def _own_signs(self, variable: int, cell: Cell) -> Signs:
        return cell.get(self._alone[variable], ANY)

    def _evident_signs(self, factor: int, cell: Cell) -> Signs:
        """A sum of terms that are never negative is never negative, and it is positive if one of them is."""
        polynomial = self.ring.irreducibles[factor]
        if len(polynomial) == 1 or any(polynomial.coefficient(i) < 0 for i in range(len(polynomial))):
            return ANY
        own = {variable: self._own_signs(variable, cell) for variable in self.ring.variables[factor]}
        terms = [{s ** int(row[v]) for v, signs in own.items() for s in signs} for row in polynomial.monoms()]
        return ANY if any(-1 in term for term in terms) else POSITIVE if {1} in terms else NONNEGATIVE

    def _scaled(self, cell: Cell) -> Iterator[Cell] | None:
        """If a scaling x_i -> t^w_i x_i only multiplies each polynomial by a power of t, it can take one x_i to ±1.

        That saves a variable where two occur only as a product or a ratio, or where the conditions are homogeneous.
        """
        ring, used = self.ring, sorted(frozenset().union(*(self.ring.variables[factor] for factor in cell)))
        exponents = (ring.irreducibles[factor].monoms() for factor in cell)
        gaps = [row[v] - first[v] for first, *others in exponents for row in others for v in used]
        weights, count = fmpz_mat(len(gaps) // len(used), len(used), gaps).nullspace()
        for row, variable in zip(weights.tolist(), used, strict=True):
            if any(row[:count]) and len(signs := self._own_signs(variable, cell)) == 1:
                return ring.split(cell, [ring.context.gen(variable) - min(signs)], ZERO)
        return None

    def _independent(self, cell: Cell) -> list[Cell]:
        """Parts that share no variable."""
        parts: dict[frozenset[int], Cell] = {}
        for factor, signs in cell.items():
            variables, joined = self.ring.variables[factor], {factor: signs}
            for other in [other for other in parts if other & variables]:
                variables, joined = variables | other, parts.pop(other) | joined
            parts[variables] = joined
        return list(parts.values())

    def _substituted(self, cell: Cell, equation: int, variable: int, budget: Budget) -> Iterator[Cell]:
        """The equation is a v + b = 0. Either v = -b/a, or a = b = 0."""
        ring = self.ring
        b, a = coefficients(ring.irreducibles[equation], variable)
        rest = {factor: signs for factor, signs in cell.items() if factor != equation}
        changed = [factor for factor in rest if variable in ring.variables[factor]]
        cells = list(ring.split({f: signs for f, signs in rest.items() if f not in changed}, [a], NONZERO))
        for factor in changed:
            row = coefficients(ring.irreducibles[factor], variable)
            degree = len(row) - 1
            budget.tick((100 + len(ring.irreducibles[factor]) * (len(a) + len(b)) ** degree) * len(cells))
            cleared = sum((c * (-b) ** k * a ** (degree - k) for k, c in enumerate(row)), ring.zero)
            cells = [part for own in cells for part in ring.split(own, [cleared, *[a] * (degree % 2)], rest[factor])]
        yield from cells
        yield from (part for own in ring.split(rest, [a], ZERO) for part in ring.split(own, [b], ZERO))

    def _divided(self, cell: Cell, high: int, low: int, variable: int, budget: Budget) -> Iterator[Cell]:
        """A step of Euclid's algorithm on two equations. The divisor's leading coefficient is 0, or it is not."""
        ring, v = self.ring, self.ring.context.gen(variable)
        remainder, divisor = ring.irreducibles[high], ring.irreducibles[low]
        lead, degree = coefficients(divisor, variable)[-1], divisor.degrees()[variable]
        while (excess := remainder.degrees()[variable] - degree) >= 0:
            budget.tick(100 + 10 * len(remainder) * len(divisor))
            remainder = lead * remainder - coefficients(remainder, variable)[-1] * v**excess * divisor
        for gone, signs, new in ((high, NONZERO, remainder), (low, ZERO, divisor - lead * v**degree)):
            rest = {factor: own for factor, own in cell.items() if factor != gone}
            yield from (part for own in ring.split(rest, [lead], signs) for part in ring.split(own, [new], ZERO))


def _by_sign(symbol: sympy.Symbol) -> Bounds:
    return Fraction(0) if symbol.is_nonnegative else None, Fraction(0) if symbol.is_nonpositive else None


@lru_cache(maxsize=32)
def _trial_points(ranges: Sequence[Bounds]) -> tuple[list[list[fmpq]], dict[str, dict[int, int]]]:
    """With a store for the signs of polynomials at them, which the spaces of these ranges share."""
    draw = random.Random(0)
    # Among many symbols, one would nearly always be at a bound that the domain excludes.
    least = int(len(ranges) > _MOST_COVERED)
    return [[_trial(low, high, least, draw) for low, high in ranges] for _ in range(_TRIAL_POINTS)], {}


def _trial(low: Fraction | None, high: Fraction | None, least: int, draw: random.Random) -> fmpq:
    step = fmpq(draw.randint(least, 6), draw.choice((1, 1, 2, 3, 7))) * draw.choice((1, 1, 1, 1, 5, fmpq(1, 5)))
    if low is None:
        return step * draw.choice((-1, 1)) if high is None else _number(high) - step
    return _number(low) + (step if high is None else _number(high - low) * fmpq(draw.randint(0, 24), 24))


def _number(value: Fraction) -> fmpq:
    return fmpq(value.numerator, value.denominator)
