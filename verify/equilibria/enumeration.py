"""Every extreme equilibrium of a two-player game.

Extreme equilibria are the completely labelled pairs of vertices of the two best-response polytopes. The polytope of the
player with fewer actions is enumerated, and for each of its vertices the complementary face of the other (Avis,
Rosenberg, Savani and von Stengel, 2010).
"""

import math
from collections.abc import Iterator

import numpy as np

from nashcheck.verify.equilibria.bimatrix import Bimatrix, Pair, float_matrix
from nashcheck.verify.equilibria.tableau import Tableau
from nashcheck.verify.watch import Watch

# With fewer possible bases than this, exact pivots finish before compiled code has loaded.
_WORTH_COMPILING = 4_000_000
_MASK_BITS = 62
_BATCH = 8192


def extreme_equilibria(game: Bimatrix, watch: Watch) -> Iterator[Pair]:
    """The same equilibrium may come more than once."""
    m, n = len(game.mine), len(game.theirs)
    if m > n:
        yield from ((x, y) for y, x in extreme_equilibria(game.swapped(), watch))
        return
    compile_it = m + n <= _MASK_BITS and math.comb(m + n, m) > _WORTH_COMPILING
    faces = _Faces(game, watch)
    for point in (screened_vertices if compile_it else all_vertices)(game, watch):
        yield from ((point[:m], y) for y in faces.partners(point))


def all_vertices(game: Bimatrix, watch: Watch) -> Iterator[list[int]]:
    for point in Tableau(game.theirs, watch).vertices(range(len(game.mine))):
        watch.work += 1
        yield point


def screened_vertices(game: Bimatrix, watch: Watch) -> Iterator[list[int]]:
    """The vertices that floating point cannot prove to be part of no equilibrium."""
    from nashcheck.verify.equilibria import ball_pivoting

    m, n = len(game.mine), len(game.theirs)
    theirs, mine, exact = float_matrix(game.theirs), float_matrix(game.mine), Tableau(game.theirs, watch)
    queue, table = np.array([((1 << n) - 1) << m]), np.zeros(0, dtype=np.int64)
    marks, orders, (mid, rad), spare = np.zeros(_BATCH, int), np.zeros((3, n), int), np.zeros((2, n, n + 1)), np.zeros((3, n + 1))
    done, end, doubts = 0, 1, 0
    while done < end:
        stop = min(end, done + _BATCH)
        if (needed := end + m * (stop - done)) > len(table) // 2:
            table = np.zeros(2 << needed.bit_length(), dtype=np.int64)
            queue = np.resize(queue, len(table) // 2)
            ball_pivoting.rehash(table, queue[:end])
        end = ball_pivoting.explore(theirs, mine, queue, table, done, stop, end, marks, orders, mid, rad, spare)
        for index in np.flatnonzero(marks[: stop - done]):
            basis = int(queue[done + index])
            exact.move_to(basis)
            yield exact.point()
            if marks[index] == ball_pivoting.DOUBTFUL:
                doubts += 1
                for c, entering in enumerate(exact.nonbasic):
                    queue[end] = basis ^ (1 << entering) ^ (1 << exact.basic[exact.leaving(c)])
                    end += ball_pivoting.remember(table, queue[end])
        watch.work += stop - done
        watch.tick()
        done = stop
        # Where ties are everywhere, walking from vertex to vertex in exact arithmetic is the faster way.
        if doubts > 300 and 2 * doubts > done:
            yield from all_vertices(game, watch)
            return


class _Faces:
    """Finds the partners of vertices, remembering what rules out others."""

    def __init__(self, game: Bimatrix, watch: Watch) -> None:
        self.game, self.watch = game, watch
        # For each two actions, the columns in which the second pays at least as much, and those in which it pays more.
        self.better = [
            [(_mask(b >= a for a, b in zip(row, other, strict=True)), _mask(b > a for a, b in zip(row, other, strict=True))) for other in game.mine]
            for row in game.mine
        ]

    def partners(self, point: list[int]) -> Iterator[list[int]]:
        m = len(self.game.mine)
        rows, allowed = [i for i in range(m) if point[i]], _mask(not slack for slack in point[m:])
        # An action that is weakly dominated on the allowed columns is a best response only where it ties.
        before = -1
        while allowed != before:
            before = allowed
            for i in rows:
                for weakly, strictly in self.better[i]:
                    if not allowed & ~weakly:
                        allowed &= ~strictly
        if rows and allowed:
            yield from self.game.face(rows, [j for j in range(len(point) - m) if allowed >> j & 1], self.watch)


def _mask(flags: Iterator[bool]) -> int:
    return sum(1 << position for position, flag in enumerate(flags) if flag)


def optimal_pairs(game: Bimatrix, known: Pair, watch: Watch) -> Iterator[Pair]:
    """The extreme equilibria of a constant-sum game, whose equilibria are interchangeable, from any one of them."""
    ys = []
    xs = game.swapped().partners(known[1], watch)
    first = next(xs)
    for y in game.partners(known[0], watch):
        ys.append(y)
        yield first, y
    yield from ((x, y) for x in xs for y in ys)
