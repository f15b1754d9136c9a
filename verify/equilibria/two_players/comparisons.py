"""Weak dominance on a set of the opponent's actions, and the faces that it simplifies. Sets are masks of bits."""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

import numpy as np

from nashcheck.core.budget import Budget
from nashcheck.verify.equilibria.tableau import Tableau
from nashcheck.verify.equilibria.two_players.bimatrix import Bimatrix, Matrix, Weights, spread, submatrix

# Entry [i][k] has the columns in which action k pays less than action i, and those in which it pays more.
Comparisons: TypeAlias = list[list[tuple[int, int]]]
# A face with no more columns than this, or than equations, seldom has many bases.
_FEW_COLUMNS = 3


def comparisons(matrix: Matrix, budget: Budget) -> Comparisons:
    payoffs = np.array(matrix, dtype=np.int64 if max(map(max, matrix)) < 2**63 else object)
    more = []
    for row in payoffs:
        budget.tick(10 + payoffs.size // 30)
        bits = np.packbits(payoffs > row, axis=1, bitorder="little")
        data, size = bits.tobytes(), bits.shape[1]
        more.append([int.from_bytes(data[at : at + size], "little") for at in range(0, len(data), size)])
    less = zip(*more, strict=True)
    return [list(zip(below, above, strict=True)) for below, above in zip(less, more, strict=True)]


def narrowed(better: Comparisons, rows: Iterable[int], allowed: int) -> int:
    """Those of the `allowed` columns that the opponent may play if all of `rows` are best responses.

    An action that is weakly dominated on the allowed columns is a best response only if no column is played in which
    it pays less. Dropping those columns may leave it dominated by another.
    """
    rivals = [rival for i in rows for rival in better[i]]
    before = -1
    while allowed and allowed != before:
        before = allowed
        for less, more in rivals:
            if not allowed & less:
                allowed &= ~more
        # Actions are often in order, and a chain of dominance may run either way.
        rivals.reverse()
    return allowed


def face_steps(
    game: Bimatrix, better: Comparisons, rows: list[int], allowed: int, budget: Budget
) -> Iterator[Weights | None]:
    """`Bimatrix.face` on the `allowed` columns, with None between the steps of a long walk."""
    allowed = narrowed(better, rows, allowed)
    if not allowed:
        return
    columns = list(members(allowed))
    if len(columns) <= max(len(rows), _FEW_COLUMNS):
        yield from game.face(rows, columns, budget)
        return
    # A weakly dominated action adds no constraint, but where it ties it multiplies the bases of a vertex.
    budget.tick(len(better) ** 2 // 10)
    kept = set(range(len(better)))
    for i, rivals in enumerate(better):
        if i not in rows and any(k != i and not allowed & rivals[k][0] for k in kept):
            kept.remove(i)
    tableau = Tableau(submatrix(game.mine, [*rows, *sorted(kept.difference(rows))], columns), budget)
    free = tableau.enter_face([len(columns) + i for i in range(len(rows))])
    for point in () if free is None else tableau.bases(free):
        yield point and spread(point[: len(columns)], columns, len(game.theirs))


def mask_of(positions: Iterable[int]) -> int:
    return sum(1 << position for position in positions)


def members(mask: int) -> Iterator[int]:
    while mask:
        yield (mask & -mask).bit_length() - 1
        mask &= mask - 1
