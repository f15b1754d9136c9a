"""A two-player game as positive integer matrices, and the strategies that complete one strategy to an equilibrium."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from operator import mul
from typing import TypeAlias

import numpy as np
from flint import fmpz_mat

from nashcheck.core.arrays import Floats
from nashcheck.core.budget import Budget
from nashcheck.games.layout import Strategy
from nashcheck.games.normal.game import Game
from nashcheck.verify.certificates.chain_values import whole_solution
from nashcheck.verify.equilibria.tableau import Tableau

Matrix: TypeAlias = list[list[int]]
# A mixed strategy up to a positive factor.
Weights: TypeAlias = list[int]
Pair: TypeAlias = tuple[Weights, Weights]
_ZERO = Fraction(0)


@dataclass(frozen=True)
class Bimatrix:
    """`mine[i][j]` is the first player's payoff and `theirs[j][i]` the second's: own actions index the rows."""

    mine: Matrix
    theirs: Matrix

    @classmethod
    def of(cls, game: Game) -> "Bimatrix":
        first, second = game.positive_integers
        return cls(first.tolist(), second.T.tolist())

    def swapped(self) -> "Bimatrix":
        return Bimatrix(self.theirs, self.mine)

    def restricted(self, rows: Sequence[int], columns: Sequence[int]) -> "Bimatrix":
        return Bimatrix(submatrix(self.mine, rows, columns), submatrix(self.theirs, columns, rows))

    def equalised(self, rows: Sequence[int], columns: Sequence[int]) -> Pair | None:
        """The strategies, if any, on `rows` and on as many `columns`, each of which makes the other's actions tie."""
        x, y = equalising(self.theirs, columns, rows), equalising(self.mine, rows, columns)
        if not (x and y and min(x + y) >= 0):
            return None
        return spread(x, rows, len(self.mine)), spread(y, columns, len(self.theirs))

    def partners(self, x: Weights, budget: Budget, *, all_or_none: bool = False) -> Iterator[Weights]:
        """The vertices of the set of all y for which (x, y) is an equilibrium."""
        payoffs = [sum(map(mul, row, x)) for row in self.theirs]
        best = max(payoffs)
        rows, columns = [i for i, w in enumerate(x) if w], [j for j, u in enumerate(payoffs) if u == best]
        return self.face(rows, columns, budget, all_or_none=all_or_none)

    def face(
        self, rows: list[int], columns: list[int], budget: Budget, *, all_or_none: bool = False
    ) -> Iterator[Weights]:
        """The extreme strategies on `columns` to which all of `rows` are best responses. See `Tableau.bases`."""
        length = len(self.theirs)
        budget.tick(20 + len(self.mine) * len(columns))
        if len(rows) == len(columns) and (solution := equalising(self.mine, rows, columns)) is not None:
            if min(solution) >= 0:
                y = spread(solution, columns, length)
                payoffs = [sum(map(mul, row, y)) for row in self.mine]
                if payoffs[rows[0]] == max(payoffs):
                    yield y
            return
        tableau = Tableau([[row[j] for j in columns] for row in self.mine], budget)
        free = tableau.enter_face([len(columns) + i for i in rows])
        if free is not None:
            for point in tableau.vertices(free, all_or_none=all_or_none):
                yield spread(point[: len(columns)], columns, length)


def float_matrix(matrix: Matrix) -> Floats:
    """The matrix over its largest entry, whatever the size of its integers, with at most one rounding in each entry."""
    top = max(map(max, matrix))
    return np.asarray(np.array(matrix, dtype=float if top < 2**53 else object) / top, dtype=float)


def submatrix(matrix: Matrix, rows: Sequence[int], columns: Sequence[int]) -> Matrix:
    return [[matrix[i][j] for j in columns] for i in rows]


def equalising(matrix: Matrix, rows: Sequence[int], columns: Sequence[int]) -> Weights | None:
    """The weights on `columns` that pay the same on as many `rows`, or None if that system is singular."""
    if len(rows) == 1:
        return [1]
    try:
        tops, _ = whole_solution(fmpz_mat(submatrix(matrix, rows, columns)), fmpz_mat(len(rows), 1, [1] * len(rows)))
    except ZeroDivisionError:
        return None
    return [int(entry) for entry in tops.entries()]


def spread(weights: Sequence[int], positions: Sequence[int], length: int) -> Weights:
    full = [0] * length
    for position, weight in zip(positions, weights, strict=True):
        full[position] = weight
    return full


class _HashedStrategy(tuple[Fraction, ...]):
    """Remembers its hash. A strategy is a key many times over, and hashing its fractions costs more than finding it."""

    known_hash: int

    def __hash__(self) -> int:
        return self.known_hash


def strategy(weights: Weights) -> Strategy:
    return _strategy(tuple(weights))


# In a game with ties, one strategy is in many equilibria.
@lru_cache(maxsize=128)
def _strategy(weights: tuple[int, ...]) -> Strategy:
    total, prime = sum(weights), sys.hash_info.modulus
    found = _HashedStrategy([Fraction(weight, total) if weight else _ZERO for weight in weights])
    # Python defines the hash of p/q as that of the integer p q⁻¹ modulo its prime, so one inverse serves them all.
    inverse = pow(total, -1, prime) if total % prime else 0
    found.known_hash = hash(tuple([weight * inverse % prime for weight in weights] if inverse else found))
    return found
