"""Correlated and coarse correlated equilibria: a linear program, finished exactly."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from flint import fmpz_mat

from nashcheck.core.arrays import Exact, exact_array, frozen, to_integers
from nashcheck.core.errors import InputError
from nashcheck.core.numbers import distribution
from nashcheck.core.results import Result
from nashcheck.core.watch import Watch
from nashcheck.games.layout import Strategy
from nashcheck.games.loading import GameLike, load_matrix_game
from nashcheck.games.normal_form import Game
from nashcheck.verify.certificates.correlated import deviation_gains
from nashcheck.verify.solvers.two_players.bimatrix import Weights, spread, strategy
from nashcheck.verify.solvers.two_players.tableau import Tableau

_MOST_COEFFICIENTS = 20_000_000


@dataclass(frozen=True, eq=False)
class CorrelatedEquilibrium(Result):
    """`joint[a1]...[aN]` is the exact probability of that cell. Only one that the checker accepts is ever returned."""

    game: Game
    joint: Exact
    payoffs: tuple[Fraction, ...]
    coarse: bool
    holds = True

    @property
    def reason(self) -> str:
        deviation = "a fixed action in place of its recommendations" if self.coarse else "disobeying a recommendation"
        return f"No player gains by {deviation}. This is checked exactly."


def _by_cell(game: Game, name: str, numbers: object) -> Exact:
    array = exact_array(name, numbers)
    if array.shape != game.shape:
        raise InputError(f"{name} has shape {array.shape}. Give it the shape of the game, {game.shape}.")
    return array


def _gains(game: Game, joint: Strategy, coarse: bool) -> tuple[Fraction, ...]:
    return tuple(deviation_gains([table.ravel().tolist() for table in game.payoffs], game.shape, joint, coarse))


def correlated_gaps(game: GameLike, joint: object, *, coarse: bool = False) -> tuple[Fraction, ...]:
    """Each player's exact gain from deviating, when a device draws a cell and tells each player their part of it.

    Parameters
    ----------
    game : Game, str or path
        A matrix game, its file or its name.
    joint : array_like
        The probability of each cell, in the game's shape.
    coarse : bool
        Whether a player must choose a deviation before seeing the recommendation.

    Returns
    -------
    tuple of Fraction
        A gain for each player. All are 0 just when `joint` is a (coarse) correlated equilibrium.

    Examples
    --------
    >>> correlated_gaps("chicken", [[1, 0], [0, 0]])
    (Fraction(1, 1), Fraction(1, 1))
    """
    game = load_matrix_game(game, "correlated play")
    return _gains(game, distribution("joint", _by_cell(game, "joint", joint).ravel().tolist()), coarse)


def correlated_equilibrium(game: GameLike, *, coarse: bool = False, objective: object = None) -> CorrelatedEquilibrium:
    """The correlated equilibrium with the greatest expected `objective`.

    That it is an equilibrium is exact. That it is the greatest rests on the linear program's tolerance.

    Parameters
    ----------
    game : Game, str or path
        A matrix game, its file or its name.
    coarse : bool
        Whether to search the larger set of coarse correlated equilibria.
    objective : array_like, optional
        What each cell is worth, in the game's shape. By default, the sum of the payoffs.

    Returns
    -------
    CorrelatedEquilibrium
        Its `joint` holds the probability of each cell, and `payoffs` what each player expects, all as Fractions.

    Examples
    --------
    >>> correlated_equilibrium("chicken").payoffs
    (Fraction(21, 4), Fraction(21, 4))
    """
    game = load_matrix_game(game, "a correlated equilibrium")
    worth = game.payoffs.sum(axis=0) if objective is None else _by_cell(game, "objective", objective)
    if worth.size * sum(count ** (2 - coarse) for count in game.shape) > _MOST_COEFFICIENTS:
        raise InputError(f"the linear program is past the limit of {_MOST_COEFFICIENTS:,} coefficients.")
    for weights in _candidates(_incentives(game, coarse), to_integers(worth - worth.min()).ravel()):
        joint = strategy(weights)
        if not any(_gains(game, joint, coarse)):
            chances = frozen(np.array(joint, dtype=object).reshape(game.shape))
            payoffs = tuple((table * chances).sum() for table in game.payoffs)
            return CorrelatedEquilibrium(game, joint=chances, payoffs=payoffs, coarse=coarse)
    raise RuntimeError("the checker rejected the result of an exact method; please report this game")


def _incentives(game: Game, coarse: bool) -> Exact:
    """A row for each deviation, with what obeying is worth in each cell."""
    rows = []
    for k, table in enumerate(game.positive_integers):
        told = np.indices(game.shape)[k]
        for other in range(game.shape[k]):
            margin = table - np.take(table, [other], axis=k)
            actions = [action for action in range(game.shape[k]) if action != other]
            rows += [margin] if coarse else [margin * (told == action) for action in actions]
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
        tight = abs(floats @ joint.value) < tolerance
        kernel, nullity = fmpz_mat(incentives[np.ix_(tight, cells)].tolist()).nullspace()
        if nullity == 1:
            yield spread([abs(int(kernel[i, 0])) for i in range(len(cells))], cells.tolist(), len(worth))

    # Where the first row, a multiple of the total, is tight, each other row says that obeying is worth at least 0.
    tableau = Tableau((abs(incentives).max() + 1 - incentives).tolist(), Watch())
    tableau.minimise(dict(enumerate(-worth)), tableau.enter_face([len(worth)]))
    yield tableau.point()[: len(worth)]
