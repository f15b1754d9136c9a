"""Correlated and coarse correlated equilibria: a linear program, finished exactly."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpz_mat

from nashcheck.core.arrays import Exact, exact_array, frozen, to_integers
from nashcheck.core.errors import InputError
from nashcheck.core.numbers import distribution
from nashcheck.core.watch import Watch
from nashcheck.games.loading import GameLike, load_matrix_game
from nashcheck.games.normal_form import Game
from nashcheck.verify.certificates.correlated import deviation_gains
from nashcheck.verify.solvers.two_players.bimatrix import Weights, spread, strategy
from nashcheck.verify.solvers.two_players.tableau import Tableau

_MOST_COEFFICIENTS = 20_000_000


@dataclass(frozen=True, eq=False)
class CorrelatedEquilibrium:
    """`joint[a1]...[aN]` is the exact probability of that cell."""

    joint: Exact
    payoffs: tuple[Fraction, ...]
    coarse: bool


def correlated_gaps(game: GameLike, joint: Any, *, coarse: bool = False) -> tuple[Fraction, ...]:
    """Each player's exact gain from deviating, when cells are played with the chances in `joint`."""
    game, chances = load_matrix_game(game, "correlated play"), exact_array("joint", joint)
    if chances.shape != game.shape:
        raise InputError(f"joint has shape {chances.shape}. Give it the shape of the game, {game.shape}.")
    tables = [table.ravel().tolist() for table in game.payoffs]
    return tuple(deviation_gains(tables, game.shape, distribution("joint", chances.ravel().tolist()), coarse))


def correlated_equilibrium(game: GameLike, *, coarse: bool = False, objective: Any = None) -> CorrelatedEquilibrium:
    """The one with the greatest expected `objective`, an array of the game's shape; by default, the sum of the payoffs.

    That it is an equilibrium is exact. That it is the greatest rests on the linear program's tolerance.

    >>> correlated_equilibrium("chicken").payoffs
    (Fraction(21, 4), Fraction(21, 4))
    """
    game = load_matrix_game(game, "a correlated equilibrium")
    worth = game.payoffs.sum(axis=0) if objective is None else exact_array("objective", objective)
    if worth.shape != game.shape:
        raise InputError(f"objective has shape {worth.shape}. Give it the shape of the game, {game.shape}.")
    if worth.size * sum(count ** (2 - coarse) for count in game.shape) > _MOST_COEFFICIENTS:
        raise InputError(f"the linear program is past the limit of {_MOST_COEFFICIENTS:,} coefficients.")
    tables = [table.ravel().tolist() for table in game.payoffs]
    for weights in _candidates(_incentives(game, coarse), to_integers(worth - worth.min()).ravel()):
        joint = strategy(weights)
        if not any(deviation_gains(tables, game.shape, joint, coarse)):
            chances = frozen(np.array(joint, dtype=object).reshape(game.shape))
            return CorrelatedEquilibrium(chances, tuple((table * chances).sum() for table in game.payoffs), coarse)
    raise RuntimeError("the checker rejected the result of an exact method; please report this game")


def _incentives(game: Game, coarse: bool) -> Exact:
    """A row for each deviation, with what obeying is worth in each cell."""
    rows = []
    for k, table in enumerate(game.positive_integers):
        told = np.indices(game.shape)[k]
        for other in range(game.shape[k]):
            margin = table - np.take(table, [other], axis=k)
            rows += (
                [margin]
                if coarse
                else [margin * (told == action) for action in range(game.shape[k]) if action != other]
            )
    return np.array([0 * game.positive_integers[0], *rows]).astype(object).reshape(len(rows) + 1, -1)


def _candidates(incentives: Exact, worth: Exact) -> Iterator[Weights]:
    import cvxpy

    floats = (incentives / np.maximum(abs(incentives).max(axis=1, keepdims=True), 1)).astype(float)
    joint = cvxpy.Variable(len(worth), nonneg=True)
    goal = cvxpy.Maximize((worth / max(worth.max(), 1)).astype(float) @ joint)
    with suppress(cvxpy.SolverError):
        cvxpy.Problem(goal, [floats @ joint >= 0, cvxpy.sum(joint) == 1]).solve(solver=cvxpy.HIGHS)
    for tolerance in (1e-9, 1e-12, 1e-7) if joint.value is not None else ():
        cells = np.flatnonzero(joint.value > tolerance)
        kernel, nullity = fmpz_mat(
            incentives[np.ix_(abs(floats @ joint.value) < tolerance, cells)].tolist()
        ).nullspace()
        if nullity == 1:
            yield spread([abs(int(kernel[i, 0])) for i in range(len(cells))], cells.tolist(), len(worth))

    # Where the first row, a multiple of the total, is tight, each other row says that obeying is worth at least 0.
    tableau = Tableau((abs(incentives).max() + 1 - incentives).tolist(), Watch())
    tableau.minimise(dict(enumerate(-worth)), tableau.enter_face([len(worth)]))
    yield tableau.point()[: len(worth)]
