"""sympy expressions in ball arithmetic."""

import math
from collections.abc import Sequence
from fractions import Fraction

import sympy
from flint import arb, arb_mat, fmpq

from nashcheck.verify.stability.flows import UndecidedError

BITS = 400
_FUNCTIONS = {sympy.exp: "exp", sympy.log: "log", sympy.tanh: "tanh", sympy.sin: "sin", sympy.cos: "cos"}


def has_balls(expression: sympy.Basic) -> bool:
    """Whether `in_balls` knows every function in it."""
    return all(call.func in _FUNCTIONS for call in expression.atoms(sympy.Function, sympy.Max, sympy.Min))


def in_balls(expression: sympy.Expr, known: dict[sympy.Symbol, arb]) -> arb:
    if expression in known:
        return known[expression]
    if expression.is_Rational:
        return arb(fmpq(expression.p, expression.q))
    if expression is sympy.E:
        return arb(1).exp()
    if isinstance(expression, sympy.CRootOf):
        centre = expression.eval_rational(dx=sympy.Rational(1, 2**300))
        return in_balls(centre, {}) + arb(0, 2.0**-299)
    parts = [in_balls(part, known) for part in expression.args]
    if expression.is_Add:
        return sum(parts)
    if expression.is_Mul:
        return math.prod(parts)
    if expression.is_Pow:
        return parts[0] ** (int(expression.exp) if expression.exp.is_Integer else parts[1])
    if expression.func in _FUNCTIONS:
        return getattr(parts[0], _FUNCTIONS[expression.func])()
    raise UndecidedError(f"{expression.func.__name__} cannot be evaluated in ball arithmetic")


def midpoint(ball: arb) -> Fraction:
    mantissa, exponent = ball.mid().man_exp()
    return int(mantissa) * Fraction(2) ** int(exponent)


def holds_one_zero(residual: arb_mat, jacobian: arb_mat, widths: Sequence[arb]) -> bool:
    """Krawczyk's test, from F at a centre, and F' throughout the box of the centre plus `widths`, which are about 0.

    For any matrix C, the box holds exactly one zero if (I - C F') widths - C F lies well inside the widths.
    """
    try:
        inverse = jacobian.mid().inv().mid()
    except ZeroDivisionError:
        return False
    identity = arb_mat(len(widths), len(widths)) + 1
    image = (identity - inverse * jacobian) * arb_mat([[width] for width in widths]) - inverse * residual
    return all(abs(entry) < width.rad() / 2 for entry, width in zip(image.entries(), widths, strict=True))
