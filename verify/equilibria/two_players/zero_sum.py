"""Optimal strategies of a constant-sum game: a linear program, finished exactly on the basis that it finds."""

from collections.abc import Iterator
from itertools import tee, zip_longest

import numpy as np
from flint import fmpz_mat

from nashcheck.core.arrays import Exact
from nashcheck.core.budget import Budget
from nashcheck.games.normal.game import Game
from nashcheck.verify.equilibria.highs import packing_basis
from nashcheck.verify.equilibria.linear_program import SparseMatrix, optima
from nashcheck.verify.equilibria.tableau import Tableau
from nashcheck.verify.equilibria.two_players.bimatrix import Bimatrix, Matrix, Pair, float_matrix

# Up to this many cells, exact pivots finish before HiGHS has loaded.
_MOST_EXACT_CELLS = 150


def zero_sum_candidates(game: Game, budget: Budget) -> Iterator[Pair]:
    """First from floats, which rounding can mislead, and last from the exact simplex method."""
    integers = whole_table(game)
    matrix: Matrix = (integers - integers.min() + 1).tolist()
    if integers.size > _MOST_EXACT_CELLS:
        budget.tick()
        if basis := packing_basis(float_matrix(matrix) + 1, budget.remaining):
            columns, rows = (own.tolist() for own in basis)
            transposed = [list(column) for column in zip(*matrix, strict=True)]
            # To make the columns tie, it does not matter that they minimise these payoffs.
            if pair := Bimatrix(matrix, transposed).equalised(rows, columns):
                yield pair
    yield _exact_simplex(matrix, budget)


def whole_table(game: Game) -> Exact:
    """A positive multiple of the first player's payoffs, in Python's integers."""
    return np.array(game.whole_payoffs[0].numerators, object).reshape(game.shape)


def _exact_simplex(matrix: Matrix, budget: Budget) -> Pair:
    """Maximises the sum of y over {y >= 0 : My <= 1}; the reduced costs of the slacks are then x."""
    tableau = Tableau(matrix, budget)
    n = tableau.dimension
    costs = tableau.minimise(dict.fromkeys(range(n), -1))
    prices = dict(zip(tableau.nonbasic, costs, strict=True))
    return [prices.get(n + i, 0) for i in range(len(matrix))], tableau.point()[:n]


def spanning_pairs(game: Bimatrix, known: Pair, budget: Budget) -> Iterator[Pair]:
    """Each extreme optimal strategy, beside the other player's first. Any two optimal ones make an equilibrium.

    The players alternate, so a search that is cut short has some of each.
    """
    ys = game.partners(known[0], budget, all_or_none=True)
    # In a symmetric game both have the same optimal strategies.
    xs, ys = tee(ys) if game.mine == game.theirs else (game.swapped().partners(known[1], budget, all_or_none=True), ys)
    first_x, first_y = next(xs), next(ys)
    yield first_x, first_y
    for x, y in zip_longest(xs, ys):
        if x:
            yield x, first_y
        if y:
            yield first_x, y


def strictly_complementary(table: Exact, known: Pair, budget: Budget) -> Pair:
    """Optimal strategies that play every best response to each other (Goldman and Tucker, 1956), from a `known` pair.

    So they play every action that any optimal strategy does. With S the whole `table` less its value, they have
    xS ≥ 0 and Sy ≤ 0, and they maximise the least, over all actions, of the weight plus the regret.
    """
    (m, n), (x, y) = table.shape, (np.array(own, object) for own in known)
    surplus = table * (x.sum() * y.sum()) - x @ table @ y
    surplus //= np.gcd.reduce(surplus.ravel()) or 1
    weights, regrets = np.concatenate([x, y]), np.concatenate([-surplus @ y, x @ surplus])
    if (weights + regrets).all():
        return known
    # An action with a regret is never played, and one that is played never has a regret.
    playable, size = np.flatnonzero(regrets == 0), abs(surplus).max() or 1
    slopes = np.block([[np.zeros((m, m), object), -surplus], [surplus.T, np.zeros((n, n), object)]])[:, playable]
    sums = slopes[playable] + size * np.eye(len(playable), dtype=object)
    rows = np.block([[slopes, np.zeros((m + n, 1), object)], [sums, np.full((len(playable), 1), -size, object)]])
    i, j = rows.nonzero()
    conditions, found = SparseMatrix(len(rows), i, j, rows[i, j]), np.zeros(m + n, object)
    found[playable] = next(optima(np.array([1] * len(playable) + [2], object), conditions, budget)).weights[:-1]
    # The known pair keeps the regrets that the program did not ask for.
    x, y = (own * other.sum() + other * own.sum() for own, other in ((found[:m], x), (found[m:], y)))
    return x.tolist(), y.tolist()


def dimensions(table: Exact, pair: Pair, budget: Budget) -> list[int]:
    """Of the two optimal sets, from a `strictly_complementary` equilibrium.

    Near it, a set is just the strategies on its support that make the opponent's support tie.
    """
    x, y = (np.array(own, object) for own in pair)
    rows, columns = table @ y, x @ table
    if ((rows == rows.max()) != (x > 0)).any() or ((columns == columns.min()) != (y > 0)).any():
        raise RuntimeError("an exact method left out a best response; please report this game")
    core = table[np.ix_(x > 0, y > 0)]
    budget.tick(core.size * min(core.shape) // 100)
    return [len(own) - fmpz_mat([*(own - own[:, :1]).T.tolist(), [1] * len(own)]).rank() for own in (core, core.T)]
