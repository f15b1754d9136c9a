"""Optimal strategies of a constant-sum game: a linear program, finished exactly on the basis that it finds."""

from collections.abc import Callable, Iterator

import numpy as np

from nashcheck.core.arrays import Floats, to_integers
from nashcheck.core.watch import Watch
from nashcheck.games.normal_form import Game
from nashcheck.verify.solvers.highs import solved
from nashcheck.verify.solvers.two_players.bimatrix import Matrix, Pair, Weights, equalising, float_matrix, spread
from nashcheck.verify.solvers.two_players.tableau import Tableau


def zero_sum_candidates(game: Game, watch: Watch) -> Iterator[Pair]:
    """First from floats, which rounding can mislead, and last from the exact simplex method."""
    integers = to_integers(game.payoffs[0])
    matrix: Matrix = (integers - integers.min() + 1).tolist()
    floats = float_matrix(matrix)
    if (solution := _linear_program(floats, watch)) is not None:
        transposed = [list(column) for column in zip(*matrix, strict=True)]
        for tolerance in (1e-9, 1e-7, 1e-12):
            x = _finish(transposed, floats.T, solution[0], np.min, tolerance)
            y = _finish(matrix, floats, solution[1], np.max, tolerance)
            if x and y:
                yield x, y
    yield _exact_simplex(matrix, watch)


def _linear_program(matrix: Floats, watch: Watch) -> tuple[Floats, Floats] | None:
    import cvxpy

    y, value = cvxpy.Variable(matrix.shape[1], nonneg=True), cvxpy.Variable()
    concedes = matrix @ y <= value
    problem = cvxpy.Problem(cvxpy.Minimize(value), [concedes, cvxpy.sum(y) == 1])
    watch.tick()
    found = solved(problem, presolve="off", time_limit=max(watch.remaining, 0.01))
    return (np.atleast_1d(concedes.dual_value), y.value) if found else None


def _finish(
    matrix: Matrix, floats: Floats, mix: Floats, extreme: Callable[[Floats], float], tolerance: float
) -> Weights | None:
    from scipy.linalg import qr

    payoffs = floats @ mix
    columns = np.flatnonzero(mix > tolerance)
    tight = np.flatnonzero(abs(payoffs - extreme(payoffs)) < tolerance)
    if len(tight) < len(columns):
        return None
    # In a degenerate game more rows are tight than are needed: keep independent ones.
    order = qr(floats[np.ix_(tight, columns)].T, mode="r", pivoting=True)[1]
    weights = equalising(matrix, tight[order[: len(columns)]].tolist(), columns.tolist())
    return spread(weights, columns.tolist(), len(mix)) if weights and min(weights) >= 0 else None


def _exact_simplex(matrix: Matrix, watch: Watch) -> Pair:
    """Maximises the sum of y over {y >= 0 : My <= 1}; the reduced costs of the slacks are then x."""
    tableau = Tableau(matrix, watch)
    n = tableau.dimension
    costs = tableau.minimise(dict.fromkeys(range(n), -1))
    prices = dict(zip(tableau.nonbasic, costs, strict=True))
    return [prices.get(n + i, 0) for i in range(len(matrix))], tableau.point()[:n]
