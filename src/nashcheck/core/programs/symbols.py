"""Programs on sympy's expressions, and sympy's expressions in any kind of number."""

import operator
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from functools import reduce

import numpy as np
import sympy
from sympy.logic.boolalg import Boolean
from sympy.polys.matrices import DomainMatrix
from sympy.polys.matrices.exceptions import DMNonInvertibleMatrixError

from nashcheck.core.errors import InputError, quoted
from nashcheck.core.numbers import exact_at
from nashcheck.core.programs.arithmetic import SMOOTH, Arithmetic, Constant, Scalar, Vector

_FUNCTIONS: dict[str, Callable[..., sympy.Expr]] = {name: getattr(sympy, name) for name in (*SMOOTH, "floor", "sign")}
_FUNCTIONS |= {"abs": sympy.Abs, "max": sympy.Max, "min": sympy.Min}
_NAMES = {function: name for name, function in _FUNCTIONS.items()}


class SymbolicArithmetic(Arithmetic):
    """Where a result does not exist it holds sympy's zoo or nan."""

    def constant(self, value: Constant) -> sympy.Expr:
        return value if isinstance(value, sympy.Expr) else sympy.Rational(int(value.numerator), int(value.denominator))

    def apply(self, operation: str, *operands: Scalar) -> sympy.Expr:
        if operation == "if":
            lead, above, below = operands
            return sympy.Piecewise((above, lead > 0), (below, True))
        return {"/": operator.truediv, "^": operator.pow, **_FUNCTIONS}[operation](*operands)

    def solve(self, matrix: Vector, columns: Vector) -> Vector:
        left, right = (DomainMatrix.from_Matrix(sympy.Matrix(each)).to_field() for each in (matrix, columns))
        try:
            return np.array(DomainMatrix.lu_solve(*left.unify(right)).to_Matrix())
        except DMNonInvertibleMatrixError:
            raise ValueError("the linear system is singular") from None


SYMBOLS = SymbolicArithmetic()


def symbols_in(expressions: Iterable[sympy.Basic]) -> list[sympy.Symbol]:
    return sorted({symbol for expression in expressions for symbol in expression.free_symbols}, key=str)


def without_floats(expression: sympy.Basic) -> sympy.Basic:
    """Each float as the number that it stands for, by the rule of `exact`. One with more digits keeps them all."""

    def rational(number: sympy.Float) -> sympy.Rational:
        is_double = sympy.Rational(number) == sympy.Rational(float(number))
        return sympy.Rational(exact_at("a constant", float(number) if is_double else str(number)))

    return expression.xreplace({number: rational(number) for number in expression.atoms(sympy.Float)})


def checked_formula(given: sympy.Expr) -> sympy.Expr:
    """A user's own expression, with exact numbers for its floats."""
    if given.has(sympy.nan, sympy.zoo, sympy.oo, -sympy.oo, sympy.I):
        raise InputError(f"{quoted(given)} is not a finite real number. Correct it.")
    return without_floats(given)


def evaluate(expression: sympy.Expr, arithmetic: Arithmetic, known: Mapping[sympy.Expr, Scalar]) -> Scalar:
    """By the operations of a program. `known` has a value for each symbol. Raises ValueError at any other function."""

    def value(part: sympy.Expr) -> Scalar:
        if part in known:
            return known[part]
        if part.is_Rational:
            return arithmetic.constant(Fraction(part.p, part.q))
        if part.is_Add or part.is_Mul:
            return reduce(operator.add if part.is_Add else operator.mul, map(value, part.args))
        if part.is_Pow:
            return arithmetic.apply("^", *map(value, part.args))
        if part is sympy.E or part is sympy.pi:
            function, argument = ("exp", 1) if part is sympy.E else ("acos", -1)
            return arithmetic.apply(function, arithmetic.constant(Fraction(argument)))
        if isinstance(part, sympy.Max | sympy.Min):
            return reduce(lambda *pair: arithmetic.apply(_NAMES[part.func], *pair), map(value, part.args))
        if part.func in _NAMES:
            return arithmetic.apply(_NAMES[part.func], value(part.args[0]))
        if isinstance(part, sympy.ceiling):
            return arithmetic.apply("floor", value(-part.args[0])) * -1
        if isinstance(part, sympy.Mod):
            return value(part.rewrite(sympy.floor))
        if isinstance(part, sympy.Heaviside):
            return value(part.rewrite(sympy.Piecewise))
        if isinstance(part, sympy.Piecewise) and part.args[-1].cond is sympy.true:
            result = value(part.args[-1].expr)
            for piece in reversed(part.args[:-1]):
                result = chosen(piece.cond, value(piece.expr), result)
            return result
        if part.is_Symbol:
            raise ValueError(f"the outside symbol {part} is no parameter")
        raise ValueError(f"{part if part.is_Atom else part.func.__name__} is not among the operations of a program")

    def chosen(condition: Boolean, then: Scalar, otherwise: Scalar) -> Scalar:
        if isinstance(condition, sympy.And):
            return reduce(lambda inner, each: chosen(each, inner, otherwise), condition.args, then)
        if isinstance(condition, sympy.Or):
            return reduce(lambda inner, each: chosen(each, then, inner), condition.args, otherwise)
        if isinstance(condition, sympy.Gt | sympy.Lt):
            return arithmetic.apply("if", value(condition.gts - condition.lts), then, otherwise)
        if isinstance(condition, sympy.Ne):
            return arithmetic.apply("if", value(sympy.Abs(condition.lhs - condition.rhs)), then, otherwise)
        if isinstance(condition, sympy.Ge | sympy.Le | sympy.Eq):
            return chosen(~condition, otherwise, then)
        raise ValueError(f"the condition {condition} is not among the operations of a program")

    return value(expression)
