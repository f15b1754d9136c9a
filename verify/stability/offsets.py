"""A flow in offsets from a rest point, for the searches that propose claims about it."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
import sympy

from nashcheck.core.arrays import Exact, Floats
from nashcheck.games.base import AnyGame
from nashcheck.verify.certificates.claim import Claim
from nashcheck.verify.stability.flows import UndecidedError
from nashcheck.verify.stability.local import RestPoint
from nashcheck.verify.stability.system import LocalSystem, Strategies, System, exactly

# Of a number that only proposes a proof, and of the place of a point that is not rational.
_SEARCH_DIGITS, _PLACE_DIGITS = 9, 30
# The step of a derivative in the imaginary direction, which has no cancellation.
_COMPLEX_STEP = 1e-40


def fraction(number: Any) -> Fraction:
    """Of a rational from sympy or flint."""
    return Fraction(int(number.numerator), int(number.denominator))


def rounded(matrix: Floats) -> tuple[tuple[Fraction, ...], ...]:
    """To `_SEARCH_DIGITS` places below the largest entry's first digit."""
    unit = Fraction(10) ** (int(np.floor(np.log10(abs(matrix).max()))) - _SEARCH_DIGITS)
    return tuple(tuple(round(Fraction(entry) / unit) * unit for entry in row) for row in matrix.tolist())


def has_only_rationals(expression: sympy.Basic) -> bool:
    return all(part.is_Rational for part in expression.atoms(sympy.Expr) if part.is_number)


def passes(claim: Claim, game: AnyGame) -> bool:
    try:
        claim.check(game)
    except ValueError:
        return False
    return True


def strategies_of(system: LocalSystem, point: RestPoint) -> Strategies:
    if point.profile is None:
        raise UndecidedError("the point is not located")
    return system.strategies(point.profile)


def _near(number: sympy.Expr) -> sympy.Rational:
    return number if number.is_Rational else sympy.Rational(str(number.evalf(_PLACE_DIGITS)))


class Offsets:
    """The coordinates `y` are those of `certificates.flows.field`. Every parameter is a number.

    `written` has the fields of a claim that say what the flow is, and `head` adds those that say where.
    """

    def __init__(self, system: System, point: RestPoint, written: Mapping[str, Any]) -> None:
        self.system, self.point = system, point
        self.centre = [np.array(list(map(_near, x))) for x in strategies_of(system, point)]
        self.free: list[tuple[int, int]] = []
        for k, x in enumerate(self.centre):
            x[x.argmax()] += 1 - x.sum()
            self.free += [(k, a) for a in range(len(x)) if a != x.argmax()]
        pairs = zip(system.populations, system.known(self.centre, exactly), strict=True)
        self.memory = [[_near(known[r]) for r in own.r] if own.has_memory else [] for own, known in pairs]
        self.y = sympy.symbols(f"y:{len(self.free) + sum(map(len, self.memory))}", cls=sympy.Dummy)
        self.head = {**written, "centre": _rows(self.centre), "memory": _rows(self.memory)}
        # The policies, end to end, are the centre plus `spread` times the first of y.
        starts = np.cumsum([0, *map(len, self.centre)])
        self.spread = np.zeros((starts[-1], len(self.free)), int)
        for column, (k, a) in enumerate(self.free):
            self.spread[[starts[k] + a, starts[k] + self.centre[k].argmax()], column] = 1, -1
        flat = np.concatenate(self.centre) + self.spread @ np.array(self.y[: len(self.free)])
        self.policies: list[Exact] = np.split(flat, starts[1:-1])

    @cached_property
    def rates(self) -> list[sympy.Expr]:
        offsets, policy_rates, memory_rates = iter(self.y[len(self.free) :]), [], []
        payoffs = self.system.payoffs(self.policies)
        for own, x, u, rest in zip(self.system.populations, self.policies, payoffs, self.memory, strict=True):
            known = dict(zip([*own.x, *own.u, *own.r], [*x, *u, *(r + next(offsets) for r in rest)], strict=False))
            policy_rates.append(own.policy_rate().xreplace(known))
            memory_rates += list(own.g.xreplace(known))[: len(rest)]
        return [policy_rates[k][a] for k, a in self.free] + memory_rates

    @cached_property
    def is_polynomial(self) -> bool:
        """With rational coefficients."""
        return all(rate.is_polynomial(*self.y) for rate in self.rates) and has_only_rationals(sympy.Tuple(*self.rates))

    @cached_property
    def jacobian(self) -> Floats | None:
        """At the centre, if it has one there that fits in floats."""
        field = sympy.lambdify(self.y, self.rates, "numpy", cse=True)
        try:
            with np.errstate(all="ignore"):
                steps = 1j * _COMPLEX_STEP * np.eye(len(self.y))
                matrix = np.array([field(*step) for step in steps], dtype=complex).imag.T / _COMPLEX_STEP
        except (ArithmeticError, TypeError):
            return None
        return matrix if np.isfinite(matrix).all() else None


def _rows(rows: Iterable[Iterable[sympy.Rational]]) -> tuple[tuple[Fraction, ...], ...]:
    return tuple(tuple(map(fraction, row)) for row in rows)
