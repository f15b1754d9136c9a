"""One equilibrium of a two-player game, by the Lemke-Howson method."""

from collections.abc import Iterator

import numpy as np

from nashcheck.games.arrays import Floats, Indices
from nashcheck.verify.equilibria.bimatrix import Bimatrix, Matrix, Pair, equalising, spread
from nashcheck.verify.equilibria.tableau import Tableau
from nashcheck.verify.watch import Watch

_ATTEMPTS = 130
_FAILURES = 30


def float_matrix(matrix: Matrix) -> Floats:
    """The matrix scaled into [0, 1], whatever the size of its integers."""
    integers = np.array(matrix, dtype=object)
    return np.asarray(integers / integers.max(), dtype=float)


def float_candidates(game: Bimatrix, watch: Watch) -> Iterator[Pair]:
    """Exact solutions on the bases where floating-point paths end. Rounding can make one wrong.

    Path lengths have a heavy tail, so random labels are tried with a growing cap on the pivots.
    """
    m, n = len(game.mine), len(game.theirs)
    matrices = [float_matrix(game.theirs) + 1, float_matrix(game.mine) + 1]
    random = np.random.default_rng(0)
    failures = 0
    for attempt in range(_ATTEMPTS):
        # A random right-hand side stands in for the lexicographic rule.
        tables = [np.c_[matrix, 1 + 1e-9 * random.random(len(matrix))] for matrix in matrices]
        basis = _follow(tables, int(random.integers(m + n)), int(20 * 1.1**attempt), watch)
        if basis is None:
            continue
        rows = [int(i) for i in basis if i < m]
        columns = sorted(set(range(n)) - {int(label) - m for label in basis})
        if rows:
            x, y = equalising(game.theirs, columns, rows), equalising(game.mine, rows, columns)
            if x and y and min(x + y) >= 0:
                yield spread(x, rows, m), spread(y, columns, n)
        failures += 1
        if failures == _FAILURES:
            return


def _follow(tables: list[Floats], missing: int, cap: int, watch: Watch) -> Indices | None:
    """The labels that are basic in the first polytope at the end of the path."""
    n, m = len(tables[0]), len(tables[1])
    basic, nonbasic = [np.arange(m, m + n), np.arange(m)], [np.arange(m), np.arange(m, m + n)]
    side, entering = int(missing >= m), missing
    for _ in range(cap):
        watch.tick()
        watch.work += 1
        table, c = tables[side], int(np.argmax(nonbasic[side] == entering))
        column = table[:, c].copy()
        r = int(np.argmin(np.where(column > 1e-11, table[:, -1] / np.maximum(column, 1e-11), np.inf)))
        if not column[r] > 1e-11:
            return basic[0]
        table[:, c] = 0
        table[r, c] = 1
        row = table[r] / column[r]
        table -= np.outer(column, row)
        table[r] = row
        leaving = int(basic[side][r])
        basic[side][r], nonbasic[side][c] = entering, leaving
        if leaving == missing:
            return basic[0]
        side, entering = 1 - side, leaving
    return None


def exact_path(game: Bimatrix, watch: Watch) -> Pair:
    """The end of one path in exact arithmetic: slow, but right in every game."""
    m, n = len(game.mine), len(game.theirs)
    tableaus = [Tableau(game.theirs, watch), Tableau(game.mine, watch)]
    side, label = 0, 0
    while True:
        watch.work += 1
        tableau, shift = tableaus[side], side * m
        c = tableau.nonbasic.index((label - shift) % (m + n))
        tableau.pivot(tableau.leaving(c), c)
        side, label = 1 - side, (tableau.nonbasic[c] + shift) % (m + n)
        if label == 0:
            return tableaus[0].point()[:m], tableaus[1].point()[:n]
