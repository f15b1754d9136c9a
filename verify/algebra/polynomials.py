"""Polynomials in some symbols, and the sets of values that their signs describe."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, reduce
from itertools import compress
from typing import TypeAlias

import sympy
from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from nashcheck.core.errors import InputError

Signs: TypeAlias = frozenset[int]
NEGATIVE, ZERO, POSITIVE = (frozenset({sign}) for sign in (-1, 0, 1))
NONZERO, NONNEGATIVE, NONPOSITIVE = NEGATIVE | POSITIVE, ZERO | POSITIVE, NEGATIVE | ZERO
ANY = NONZERO | ZERO
# The points at which each of some irreducible polynomials, given by its number in a `Ring`, has one of these signs.
Cell: TypeAlias = dict[int, Signs]
# A union of cells.
Region: TypeAlias = list[Cell]
RELATIONS = {POSITIVE: ">", NONNEGATIVE: ">=", NEGATIVE: "<", NONPOSITIVE: "<=", ZERO: "==", NONZERO: "!="}
SIGNS = {relation: signs for signs, relation in RELATIONS.items()}
Matrix: TypeAlias = Sequence[Sequence[fmpq_mpoly]]
# Factors that are kept apart, because multiplying them out and factoring again is most of the work with many symbols.
Product: TypeAlias = Sequence[fmpq_mpoly]


def sign(number: fmpq) -> int:
    return int(number > 0) - int(number < 0)


def coefficients(polynomial: fmpq_mpoly, variable: int) -> list[fmpq_mpoly]:
    """Of the powers of one variable, from the constant up."""
    row, x = [], polynomial.context().gen(variable)
    while not polynomial.is_zero():
        polynomial, rest = divmod(polynomial, x)
        row.append(rest)
    return row


@lru_cache(maxsize=10_000)  # The formulas of one game share most of their parts.
def generators(expression: sympy.Expr) -> frozenset[sympy.Expr]:
    """The symbols, and the parts such as √2, in which it is a ratio of polynomials with rational coefficients."""
    if expression.is_Add or expression.is_Mul or (expression.is_Pow and expression.exp.is_Integer):
        return frozenset().union(*map(generators, expression.args))
    return frozenset(() if expression.is_Rational else [expression])


def is_ratio(expression: sympy.Expr) -> bool:
    """Whether it is a ratio of polynomials with rational coefficients."""
    return all(part.is_Symbol for part in generators(expression))


def over_one_denominator(fractions: Sequence[tuple[fmpq_mpoly, fmpq_mpoly]]) -> tuple[list[fmpq_mpoly], fmpq_mpoly]:
    """The numerators, and the least common denominator."""
    common = reduce(lambda a, b: a * (b / a.gcd(b)), (bottom for _, bottom in fractions))
    return [top * (common / bottom) for top, bottom in fractions], common


class Ring:
    """Numbers each irreducible polynomial that it meets, scaled to a positive leading coefficient."""

    def __init__(self, symbols: Sequence[sympy.Symbol]) -> None:
        self.symbols = tuple(symbols) or (sympy.Dummy(),)  # sympy has no polynomials without a variable.
        self.context = fmpq_mpoly_ctx.get(("p", len(self.symbols)), "lex")
        self.zero, self.one = self.context.constant(0), self.context.constant(1)
        self.irreducibles: list[fmpq_mpoly] = []
        # Of each irreducible, the indices of the symbols in it.
        self.variables: list[frozenset[int]] = []
        self._numbers: dict[str, int] = {}
        self._factors: dict[str, dict[int, int]] = {}
        self._expressions: dict[str, sympy.Expr] = {}
        self._fractions = {
            symbol: (gen, self.one) for symbol, gen in zip(self.symbols, self.context.gens(), strict=True)
        }

    def polynomial(self, expression: sympy.Expr) -> fmpq_mpoly:
        top, bottom = self.fraction(expression)
        return top / bottom

    def fraction(self, expression: sympy.Expr) -> tuple[fmpq_mpoly, fmpq_mpoly]:
        """Its numerator and denominator, in lowest terms."""
        if expression not in self._fractions:
            top, bottom = self._unreduced(expression)
            common = top.gcd(bottom)
            self._fractions[expression] = top / common, bottom / common
        return self._fractions[expression]

    def _unreduced(self, expression: sympy.Expr) -> tuple[fmpq_mpoly, fmpq_mpoly]:
        if expression.is_Rational:
            return self.context.constant(fmpq(expression.p, expression.q)), self.one
        if expression.is_Add:
            terms, bottom = over_one_denominator(list(map(self.fraction, expression.args)))
            return sum(terms, self.zero), bottom
        if expression.is_Mul:
            tops, bottoms = zip(*map(self.fraction, expression.args), strict=True)
            return math.prod(tops, start=self.one), math.prod(bottoms, start=self.one)
        if expression.is_Pow and expression.exp.is_Integer:
            (top, bottom), power = self.fraction(expression.base), int(expression.exp)
            if power >= 0 or not top.is_zero():
                return (top**power, bottom**power) if power >= 0 else (bottom**-power, top**-power)
        raise InputError(f"{expression} is not a ratio of rational polynomials. Give that part a symbol.")

    def product(self, expression: sympy.Expr) -> Product:
        """Polynomials whose product has its sign, wherever it has a value."""
        if expression.is_Pow and expression.exp.is_Integer:
            return [*self.product(expression.base)] * (2 - expression.exp % 2)
        if expression.is_Mul:
            return [factor for part in expression.args for factor in self.product(part)]
        return self.fraction(expression)

    def expression(self, polynomial: fmpq_mpoly) -> sympy.Expr:
        def term(powers: Sequence[int], c: fmpq) -> sympy.Expr:
            used = (x ** int(k) if k > 1 else x for x, k in compress(zip(self.symbols, powers, strict=True), powers))
            return sympy.Mul(sympy.Rational(int(c.p), int(c.q)), *used)

        if (key := str(polynomial)) not in self._expressions:
            self._expressions[key] = sympy.Add(*(term(powers, c) for powers, c in polynomial.terms()))
        return self._expressions[key]

    def factors(self, polynomial: fmpq_mpoly) -> dict[int, int]:
        """The power of each irreducible in it. What is left is a constant with the sign of its leading coefficient."""
        if (key := str(polynomial)) not in self._factors:
            if 1 in (degrees := polynomial.degrees()):
                # a·x + b is irreducible once gcd(a, b) is taken out, which in many variables is far quicker to find.
                common = polynomial.gcd(polynomial.derivative(degrees.index(1)))
                self._factors[key] = self.factors(common) | {self._number(polynomial / common): 1}
            else:
                found = [] if polynomial.is_constant() else polynomial.factor()[1]
                self._factors[key] = {self._number(factor): int(power) for factor, power in found}
        return self._factors[key]

    def _number(self, factor: fmpq_mpoly) -> int:
        factor = factor / factor.leading_coefficient()
        factor *= math.lcm(*(int(c.q) for c in factor.coeffs()))
        if (key := str(factor)) not in self._numbers:
            self._numbers[key] = len(self.irreducibles)
            self.irreducibles.append(factor)
            self.variables.append(frozenset(v for v, degree in enumerate(factor.degrees()) if degree > 0))
        return self._numbers[key]

    def determinant(self, matrix: Matrix, before_pivot: Callable[[Matrix], None] = lambda _: None) -> fmpq_mpoly:
        """By Bareiss's elimination (1968), in which every division is exact. `before_pivot` sees what is left."""
        rows, previous, flips = list(map(list, matrix)), self.one, 0
        while rows:
            if (found := next((i for i, row in enumerate(rows) if not row[0].is_zero()), None)) is None:
                return self.zero
            before_pivot(rows)
            pivot, *top = rows.pop(found)
            rows = [[(pivot * a - row[0] * b) / previous for a, b in zip(row[1:], top, strict=True)] for row in rows]
            previous, flips = pivot, flips + found
        return -previous if flips % 2 else previous

    def split(self, cell: Cell, product: Product, signs: Signs) -> Iterator[Cell]:
        """Disjoint cells that make up the part of `cell` where the product has one of `signs`. Some may be empty."""
        if any(polynomial.is_zero() for polynomial in product):
            return iter([cell] * (0 in signs))
        powers: dict[int, int] = {}
        for polynomial in product:
            signs = frozenset(s * sign(polynomial.leading_coefficient()) for s in signs)
            for factor, power in self.factors(polynomial).items():
                powers[factor] = powers.get(factor, 0) + power
        # Factors whose sign is known go first, so that the last one can take several signs in one cell.
        return _split(cell, sorted(powers.items(), key=lambda pair: len(cell.get(pair[0], ANY))), signs)


def _split(cell: Cell, powers: Sequence[tuple[int, int]], wanted: Signs) -> Iterator[Cell]:
    if not powers:
        yield from [cell] * (1 in wanted)
        return
    (factor, power), *rest = powers
    allowed = cell.get(factor, ANY)
    if not rest:
        if kept := frozenset(s for s in allowed if s**power in wanted):
            yield cell | {factor: kept}
        return
    if 0 in allowed & wanted:
        yield cell | {factor: ZERO}
    sign_matters = power % 2 and (1 in wanted) != (-1 in wanted)
    for signs in (NEGATIVE, POSITIVE) if sign_matters else (NONZERO,):
        if kept := allowed & signs:
            yield from _split(cell | {factor: kept}, rest, frozenset(min(kept) ** power * s for s in wanted))


def meet(first: Cell, second: Cell) -> Cell | None:
    """None if they ask different signs of one polynomial."""
    both = first | {factor: signs & first.get(factor, ANY) for factor, signs in second.items()}
    return both if all(both.values()) else None
