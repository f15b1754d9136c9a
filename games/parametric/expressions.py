"""Formulas in a game's parameters, read from text by walking its syntax tree. Nothing is evaluated."""

import ast
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import sympy
from flint import fmpz_mpoly, fmpz_mpoly_ctx

from nashcheck.core import limits
from nashcheck.core.errors import InputError, quoted
from nashcheck.core.numbers import BITS_PER_ALLOWED_DIGIT, exact

NAME = re.compile(r"[^\W\d]\w*")
_ATOM = re.compile(rf"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|{NAME.pattern}")
_SPELLINGS = str.maketrans({"^": "**", "−": "-", "–": "-", "×": "*", "·": "*"})
_GRAMMAR = "Use numbers, names, + - * /, whole powers and brackets, as in 2*(V - C)/C^2."


class ParsedFormula(NamedTuple):
    """`divisors` is all that was divided by, even where it cancels."""

    value: sympy.Expr
    divisors: tuple[sympy.Expr, ...]


class _Part(NamedTuple):
    """A subexpression as written, and multiplied out as `top / bottom`, which shows its true size."""

    value: sympy.Expr
    top: fmpz_mpoly
    bottom: fmpz_mpoly


def divisors_of(formula: sympy.Expr) -> tuple[sympy.Expr, ...]:
    return tuple(power.base for power in formula.atoms(sympy.Pow) if power.exp.is_negative)


def names_in(text: str) -> Iterator[str]:
    return (atom for atom in _ATOM.findall(text) if NAME.fullmatch(atom))


def parse_formula(text: str, symbol: Callable[[str], sympy.Symbol]) -> ParsedFormula:
    """`symbol` says what each name stands for.

    >>> parse_formula("(lambda - E)^2 / 2", sympy.Symbol).value
    (-E + lambda)**2/2
    """
    try:
        tree, atoms = syntax_tree(text)
        walk = _SyntaxWalk(text, atoms, symbol)
        return ParsedFormula(walk.part(tree).value, tuple(walk.divisors))
    except (SyntaxError, RecursionError, MemoryError):
        raise InputError(f"{quoted(text)} is not an expression. {_GRAMMAR}") from None


def syntax_tree(text: str) -> tuple[ast.expr, list[str]]:
    """The tree, in which a0, a1, ... stand for the numbers and names that follow it. Raises SyntaxError."""
    if len(text) > limits.FORMULA_LENGTH:
        raise InputError(f"the expression is past the limit of {limits.FORMULA_LENGTH} characters. Shorten it.")
    atoms = list(dict.fromkeys(_ATOM.findall(text)))
    # Python sees only the stand-ins, so its keywords and floats play no part.
    skeleton = _ATOM.sub(lambda atom: f" a{atoms.index(atom[0])} ", _with_products(text)).translate(_SPELLINGS)
    if not re.fullmatch(r"[a0-9\s+\-*/(),@]+", skeleton) or "@" in text:
        raise SyntaxError
    tree = ast.parse(" ".join(skeleton.split()), mode="eval").body
    for node in ast.walk(tree):
        match node:
            case ast.BinOp(ast.BinOp(op=ast.Div()) as left, ast.MatMult()) if left.col_offset == node.col_offset:
                raise InputError(f"{quoted(text)} can be read in two ways. Write 1/(2*k) or (1/2)*k.")
    return tree, atoms


def _with_products(text: str) -> str:
    """Writes out the sign in `2k`, `2(a + b)` and `(1 - p)V`, as @. After a name, a bracket may be a function's."""

    def signed(factor: re.Match[str]) -> str:
        is_product = not NAME.fullmatch(factor[0]) and re.match(rf"{NAME.pattern}|\(", text[factor.end() :])
        return factor[0] + "@" * bool(is_product)

    return re.sub(rf"{_ATOM.pattern}|\)", signed, text)


class _SyntaxWalk:
    def __init__(self, text: str, atoms: list[str], symbol: Callable[[str], sympy.Symbol]) -> None:
        self.text, self.atoms, self.symbol = text, atoms, symbol
        self.ring = fmpz_mpoly_ctx.get(("a", max(len(self.atoms), 1)), "lex")
        self.divisors: list[sympy.Expr] = []

    def part(self, node: ast.expr) -> _Part:
        match node:
            case ast.Name(name):
                index = int(name[1:])
                if NAME.fullmatch(atom := self.atoms[index]):
                    return _Part(self.symbol(atom), self.ring.gen(index), self.ring.constant(1))
                number = exact(atom)
                return _Part(sympy.Rational(number), *map(self.ring.constant, number.as_integer_ratio()))
            case ast.UnaryOp(ast.UAdd(), operand):
                return self.part(operand)
            case ast.UnaryOp(ast.USub(), operand):
                return _negative(self.part(operand))
            case ast.BinOp(left, ast.Add(), right):
                return self._sum(self.part(left), self.part(right))
            case ast.BinOp(left, ast.Sub(), right):
                return self._sum(self.part(left), _negative(self.part(right)))
            case ast.BinOp(left, ast.Mult() | ast.MatMult(), right):
                return self._product(self.part(left), self.part(right))
            case ast.BinOp(left, ast.Div(), right):
                return self._product(self.part(left), self._inverse(self.part(right)))
            case ast.BinOp(left, ast.Pow(), right):
                return self._power(self.part(left), self.part(right).value)
        raise SyntaxError

    def _sum(self, a: _Part, b: _Part) -> _Part:
        return self._checked(a.value + b.value, a.top * b.bottom + b.top * a.bottom, a.bottom * b.bottom)

    def _product(self, a: _Part, b: _Part) -> _Part:
        return self._checked(a.value * b.value, a.top * b.top, a.bottom * b.bottom)

    def _inverse(self, a: _Part) -> _Part:
        if a.top.is_zero():
            raise InputError(f"{quoted(self.text)} divides by zero. Correct it.")
        self.divisors.append(a.value)
        return _Part(1 / a.value, a.bottom, a.top)

    def _power(self, base: _Part, exponent: sympy.Expr) -> _Part:
        if not exponent.is_Integer or abs(exponent) > limits.FORMULA_DEGREE:
            most = limits.FORMULA_DEGREE
            raise InputError(f"{quoted(self.text)}: a power must be a whole number from -{most} to {most}.")
        base = self._inverse(base) if exponent < 0 else base
        result = _Part(sympy.S.One, self.ring.constant(1), self.ring.constant(1))
        for _ in range(abs(exponent)):
            result = self._product(result, base)
        return result._replace(value=base.value ** abs(exponent))

    def _checked(self, value: sympy.Expr, top: fmpz_mpoly, bottom: fmpz_mpoly) -> _Part:
        for side in (top, bottom):
            bits = max((int(c).bit_length() for c in side.coeffs()), default=0)
            is_large = side.total_degree() > limits.FORMULA_DEGREE or len(side) > limits.FORMULA_TERMS
            if is_large or bits > BITS_PER_ALLOWED_DIGIT * limits.DIGITS:
                raise InputError(
                    f"{quoted(self.text)}, multiplied out, is past the limit of degree {limits.FORMULA_DEGREE}, "
                    f"{limits.FORMULA_TERMS} terms or {limits.DIGITS:,} digits. Give part of it a name of its own."
                )
        return _Part(value, top, bottom)


def _negative(a: _Part) -> _Part:
    return _Part(-a.value, -a.top, a.bottom)
