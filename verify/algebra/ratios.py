"""Ratios of a ring's polynomials as a kind of number, in which a game's action values are formulas."""

from typing import TypeAlias

import numpy as np
from flint import fmpq_mpoly

from nashcheck.core.programs.arithmetic import Arithmetic, Constant, Scalar, Vector
from nashcheck.core.programs.symbols import SYMBOLS
from nashcheck.verify.algebra.regions import Space

Operand: TypeAlias = "Ratio | int"


class Ratio:
    """`top / bottom` in lowest terms, with a monic `bottom`. Its work is charged to the space's budget."""

    def __init__(self, space: Space, top: fmpq_mpoly, bottom: fmpq_mpoly) -> None:
        if not bottom.is_one():
            space.budget.tick(10 + 3 * (len(top) + len(bottom)))
            common = top.gcd(bottom) * bottom.leading_coefficient()
            top, bottom = top / common, bottom / common
        self.space, self.top, self.bottom = space, top, bottom

    def __bool__(self) -> bool:
        return not self.top.is_zero()

    def __repr__(self) -> str:
        return f"({self.top})/({self.bottom})"

    @property
    def terms(self) -> int:
        return len(self.top) + len(self.bottom)

    def _lifted(self, other: Operand) -> "Ratio":
        one = self.space.ring.one
        other = other if isinstance(other, Ratio) else Ratio(self.space, one * other, one)
        self.space.budget.tick(5 + self.terms * other.terms // 20)
        return other

    def __add__(self, other: Operand) -> "Ratio":
        if not other:
            return self
        other = self._lifted(other)
        if self.bottom == other.bottom:
            return Ratio(self.space, self.top + other.top, self.bottom)
        return Ratio(self.space, self.top * other.bottom + other.top * self.bottom, self.bottom * other.bottom)

    def __sub__(self, other: Operand) -> "Ratio":
        return self + other * -1

    def __mul__(self, other: Operand) -> "Ratio":
        if not self:
            return self
        other = self._lifted(other)
        return Ratio(self.space, self.top * other.top, self.bottom * other.bottom) if other else other

    def __truediv__(self, other: "Ratio") -> "Ratio":
        return self * Ratio(self.space, other.bottom, other.top)

    __radd__ = __add__


class Ratios(Arithmetic):
    """`determinant` is 0 just where the system that was solved last is singular."""

    def __init__(self, space: Space) -> None:
        self.space, self.determinant = space, space.ring.one
        self.zero, self.one = (Ratio(space, top, space.ring.one) for top in (space.ring.zero, space.ring.one))

    def constant(self, value: Constant) -> Ratio:
        return Ratio(self.space, *self.space.ring.fraction(SYMBOLS.constant(value)))

    def pure(self, action: int, actions: int) -> Vector:
        return self.vector(self.one if a == action else self.zero for a in range(actions))

    def apply(self, operation: str, *operands: Scalar) -> Scalar:
        raise ValueError("action values need only sums, products and linear systems")

    def solve(self, matrix: Vector, columns: Vector) -> Vector:
        """By Gauss-Jordan elimination, on the shortest pivot of each column."""
        rows, product = np.hstack([matrix, columns]), self.one
        rows = np.frompyfunc(lambda entry: entry if isinstance(entry, Ratio) else self.zero + entry, 1, 1)(rows)
        for column in range(len(rows)):
            candidates = [i for i in range(column, len(rows)) if rows[i, column]]
            if not candidates:
                raise ValueError("the linear system is singular")
            chosen = min(candidates, key=lambda i: rows[i, column].terms)
            rows[[column, chosen]] = rows[[chosen, column]]
            product *= rows[column, column]
            rows[column] /= rows[column, column]
            used = np.flatnonzero(rows[column])
            for i in np.flatnonzero(rows[:, column]):
                if i != column:
                    rows[i, used] -= rows[column, used] * rows[i, column]
        self.determinant = product.top
        return np.asarray(rows[:, len(rows) :])
