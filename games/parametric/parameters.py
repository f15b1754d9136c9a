"""A game's parameters, with their ranges, and formulas and inequalities in them."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from fractions import Fraction
from itertools import islice, product
from typing import NamedTuple

import sympy

from nashcheck.core.arrays import is_list
from nashcheck.core.errors import InputError, quoted, unknown
from nashcheck.core.numbers import NUMBER, exact, exact_at, exact_text
from nashcheck.core.programs.symbols import checked_formula
from nashcheck.core.words import Cell, filled
from nashcheck.games.parametric.expressions import NAME, ParsedFormula, divisors_of, parse_formula

# What fewer corners of the ranges do not settle stays in the domain, which is then longer and still exact.
_MOST_CORNERS = 16
_RELATION = re.compile("(<=|>=|!=|==|[<>=≤≥≠])")
_SPELLINGS = {"≤": "<=", "≥": ">=", "≠": "!=", "=": "=="}


class Parameter(NamedTuple):
    """A bound is None if there is none. It belongs to the range, unless it is 0 and the symbol cannot be."""

    symbol: sympy.Symbol
    low: Fraction | None = None
    high: Fraction | None = None

    @classmethod
    def declared(cls, name: str, kind: object) -> "Parameter":
        """`kind` is "positive", "real" or [low, high]."""
        if not (isinstance(name, str) and NAME.fullmatch(name)):
            raise InputError(f"parameters: {quoted(name)} is not a name. Use a letter, then letters, digits or _.")
        if not is_list(kind) and kind in ("positive", "real"):
            return cls.of(sympy.Symbol(name, **{str(kind): True}))
        if not is_list(kind) or len(kind) != 2:
            raise InputError(f'parameters: {name} is {quoted(kind)}. Give "positive", "real" or [low, high].')
        low, high = (None if bound is None else exact_at(f"parameters: {name}", bound) for bound in kind)
        if low is not None and high is not None and low >= high:
            raise InputError(f"parameters: the bounds of {name} leave no range. Give [low, high] with low below high.")
        symbol = sympy.Symbol(name, positive=True) if low is not None and low > 0 else sympy.Symbol(name, real=True)
        return cls(symbol, low, high)

    @classmethod
    def of(cls, symbol: sympy.Symbol) -> "Parameter":
        """A user's own symbol has the sign that it was made with, and is otherwise any real number."""
        zero = Fraction(0)
        return cls(symbol, zero if symbol.is_nonnegative else None, zero if symbol.is_nonpositive else None)

    def excludes(self, bound: Fraction) -> bool:
        return bound == 0 and self.symbol.is_zero is False

    def allows(self, value: Fraction) -> bool:
        inside = (self.low is None or self.low <= value) and (self.high is None or value <= self.high)
        return inside and not self.excludes(value)

    def from_each_end(self) -> list[sympy.Expr]:
        """Formulas that each cover the whole range: a bound, and any distance from it towards the other."""
        return [
            sympy.Rational(bound) + side * sympy.Dummy(**{"positive" if self.excludes(bound) else "nonnegative": True})
            for bound, side in ((self.low, 1), (self.high, -1))
            if bound is not None
        ] or [self.symbol]

    def __str__(self) -> str:
        return str(self.in_words())

    def in_words(self, open_ends: Collection[Fraction] = ()) -> str:
        text, chain = self.symbol.name, self.symbol
        if self.low is not None:
            relation = sympy.Lt if self.excludes(self.low) or self.low in open_ends else sympy.Le
            text, chain = f"{exact_text(self.low)} {relation.rel_op} {text}", relation(self.low, chain, evaluate=False)
        if self.high is not None:
            relation = sympy.Lt if self.excludes(self.high) or self.high in open_ends else sympy.Le
            text, chain = (
                f"{text} {relation.rel_op} {exact_text(self.high)}",
                relation(chain, self.high, evaluate=False),
            )
        return filled("any real {}", Cell(text, chain)) if chain is self.symbol else Cell(text, chain)


def declared_parameters(kinds: Mapping[str, object] | None) -> dict[str, Parameter]:
    return {
        name: kind if isinstance(kind, Parameter) else Parameter.declared(name, kind)
        for name, kind in (kinds or {}).items()
    }


def at_corners(formula: sympy.Expr, parameters: Iterable[Parameter]) -> Iterator[sympy.Expr]:
    """The formula, written from each corner of the ranges. A sign that sympy sees in any of these holds throughout."""
    own = {p.symbol: p.from_each_end() for p in parameters if formula.has(p.symbol)}
    for ends in islice(product(*own.values()), _MOST_CORNERS):
        yield formula.xreplace(dict(zip(own, ends, strict=True)))


def read_formula(cell: object, known: dict[str, Parameter]) -> ParsedFormula:
    """From a number, text or a sympy expression, whose own symbols are added to `known`."""

    def declared(name: str) -> sympy.Symbol:
        if name not in known:
            raise InputError(f'{unknown("parameter", name, known)} Or declare it under "parameters".')
        return known[name].symbol

    if isinstance(cell, str) and not NUMBER.fullmatch(cell):
        return parse_formula(cell, declared)
    if not isinstance(cell, sympy.Expr):
        return ParsedFormula(sympy.Rational(exact(cell)), ())
    value = checked_formula(cell)
    for symbol in sorted(value.free_symbols, key=str):
        if known.setdefault(symbol.name, Parameter.of(symbol)).symbol != symbol:
            raise InputError(f"two different symbols are named {symbol}. Use one, or write the payoffs as text.")
    return ParsedFormula(value, divisors_of(value))


def discount_formula(text: str, known: Mapping[str, Parameter]) -> sympy.Expr:
    """A new name is a positive parameter. Anything else is a formula in the `known` ones."""
    if NAME.fullmatch(name := text.strip()) and name not in known:
        return sympy.Symbol(name, positive=True)
    try:
        return read_formula(text, dict(known)).value
    except InputError as error:
        raise InputError(f"discount: {error}") from None


def read_assumptions(given: object, known: Mapping[str, Parameter]) -> tuple[list[sympy.Rel], list[sympy.Expr]]:
    """The inequalities in text such as "0 < a < b, c > 1", in sympy's own or in a list, and what they divide by."""

    def symbol(name: str) -> sympy.Symbol:
        if name not in known:
            raise unknown("parameter of the game", name, known)
        return known[name].symbol

    relations, divisors = [], list[sympy.Expr]()
    for item in given if is_list(given) else [given]:
        if item is sympy.true:  # The signs of its symbols had settled it.
            continue
        if item is sympy.false:
            raise InputError("an assumption is false for the signs that its symbols were made with. Correct it.")
        is_sympy = isinstance(item, sympy.Rel | sympy.And)
        texts = map(relation_text, sympy.And.make_args(item)) if is_sympy else re.split(r",|&+|\band\b", str(item))
        for text in map(str.strip, texts):
            parts = [_SPELLINGS.get(part, part) for part in _RELATION.split(text)]
            try:
                if len(parts) < 3 or not all(map(str.strip, parts)):
                    raise InputError("it is no inequality. Write one such as a > b, or 0 < a <= 1.")
                if "==" in parts:
                    raise InputError("it is an equation. Give a value with --set, or use one name for both sides.")
                sides = [parse_formula(part, symbol) for part in parts[::2]]
            except InputError as error:
                raise InputError(f"the assumption {quoted(text)}: {error}") from None
            divisors += (divisor for side in sides for divisor in side.divisors)
            for left, relation, right in zip(sides, parts[1::2], sides[1:], strict=False):
                relations.append(sympy.Rel(left.value, right.value, relation, evaluate=False))
    return relations, divisors


def relation_text(relation: sympy.Rel) -> str:
    return f"{relation.lhs} {relation.rel_op} {relation.rhs}"


def vanishing_factors(divisors: Iterable[sympy.Expr]) -> tuple[sympy.Expr, ...]:
    """Their irreducible factors, less those that the signs of the symbols keep from 0."""
    factors = set()
    for divisor in set(divisors):
        top = sympy.cancel(divisor).as_numer_denom()[0]
        if top == 0:
            raise InputError(f"{divisor} must not be 0, and it always is. Correct it.")
        if top.free_symbols:
            factors |= {factor for factor, _ in sympy.factor_list(top)[1]} if top.is_polynomial() else {top}
    return tuple(sorted((factor for factor in factors if factor.is_zero is not False), key=str))
