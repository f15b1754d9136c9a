"""Every extreme equilibrium of a two-player game.

Extreme equilibria are the completely labelled pairs of vertices of the two best-response polytopes. Small games, and
games full of ties, are solved by walking over one polytope's vertices in exact arithmetic and finding the complementary
face of the other for each (Avis, Rosenberg, Savani and von Stengel, 2010). Larger ones go through `label_search`.
"""

import math
from collections.abc import Generator, Iterator
from itertools import product
from operator import le, lt

import numpy as np

from nashcheck.core.watch import Watch
from nashcheck.verify.solvers.two_players.bimatrix import Bimatrix, Pair, float_matrix
from nashcheck.verify.solvers.two_players.tableau import Tableau

# With fewer possible bases than this, exact pivots finish before compiled code has loaded.
_WORTH_COMPILING = 4_000_000
_MOST_COMPILED_ACTIONS = 120
# Leaves that bring nothing new, beyond which ties or rounding have defeated the compiled search.
_MOST_WASTED_LEAVES = 3000
# The work of one call of the compiled search, which returns after its share of nodes, or sooner at a leaf.
_COST_OF_NODES, _COST_TO_A_LEAF = 10_000, 300


def extreme_equilibria(game: Bimatrix, watch: Watch) -> Iterator[Pair]:
    """The same equilibrium may come more than once."""
    m, n = len(game.mine), len(game.theirs)
    if m > n:
        yield from ((x, y) for y, x in extreme_equilibria(game.swapped(), watch))
        return
    compile_it = 5 < m <= n <= _MOST_COMPILED_ACTIONS and math.comb(m + n, m) > _WORTH_COMPILING
    if not (compile_it and (yield from by_labels(game, watch))):
        yield from by_vertices(game, watch)


def by_vertices(game: Bimatrix, watch: Watch) -> Iterator[Pair]:
    m, faces = len(game.mine), _Faces(game, watch)
    for point in Tableau(game.theirs, watch).vertices(range(m)):
        watch.tick(m * m)
        watch.work += 1
        yield from ((point[:m], y) for y in faces.partners(point))


def by_labels(game: Bimatrix, watch: Watch) -> Generator[Pair, None, bool]:
    """Returns whether it got to the end."""
    from nashcheck.verify.solvers.two_players.label_search import search

    m, n = len(game.mine), len(game.theirs)
    labels, size = m + n, max(m, n)
    matrices, tables = np.zeros((2, size, size)), np.zeros((2, labels + 1, size, size // 8 * 8 + 8))
    matrices[0, :n, :m], matrices[1, :m, :n] = float_matrix(game.theirs) + 1, float_matrix(game.mine) + 1
    tables[:, 0, :, :size], tables[:, 0, :, -1] = matrices, 1
    names, scores = np.tile(np.arange(labels), (2, labels + 1, 1)), np.ones((2, labels + 1, labels))
    zero, path, row = np.zeros((2, labels), np.int64), np.zeros((labels + 1, 4), np.int64), np.zeros(tables.shape[-1])
    depth, wasted, nodes, seen = 0, 0, 10**7 // size**2, set()
    while (depth := search(matrices, m, n, tables, names, scores, zero, path, depth, nodes, row)) >= 0:
        watch.tick(_COST_OF_NODES if depth < labels else _COST_TO_A_LEAF)
        watch.work += 1
        if depth < labels:
            continue
        rows, columns = np.flatnonzero(zero[0, :m] == 0).tolist(), np.flatnonzero(zero[1, :n] == 0).tolist()
        wasted += 1
        xs = list(game.swapped().face(columns, rows, watch)) if rows and columns else []
        for x, y in product(xs, game.face(rows, columns, watch) if xs else ()):
            key = (*(w // math.gcd(*x) for w in x), *(w // math.gcd(*y) for w in y))
            if key not in seen:
                seen.add(key)
                wasted -= 20
                yield x, y
        if wasted > _MOST_WASTED_LEAVES:
            return False
    return True


class _Faces:
    """Finds the partners of vertices, remembering what rules out others."""

    def __init__(self, game: Bimatrix, watch: Watch) -> None:
        self.game, self.watch = game, watch
        # For each two actions, the columns in which the second pays at least as much, and those in which it pays more.
        self.better = [
            [(_mask(map(le, row, other)), _mask(map(lt, row, other))) for other in game.mine] for row in game.mine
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
