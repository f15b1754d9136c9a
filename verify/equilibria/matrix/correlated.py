"""Correlated (Aumann, 1974) and coarse correlated equilibria (Moulin and Vial, 1978), by a linear program."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import permutations

import numpy as np

from nashcheck.core.arrays import Exact, exact_array, frozen, to_integers
from nashcheck.core.budget import Budget, Progress
from nashcheck.core.errors import InputError
from nashcheck.core.numbers import distribution
from nashcheck.core.results import Result
from nashcheck.games.loading import GameLike, load, load_matrix_game
from nashcheck.games.normal.game import Game
from nashcheck.verify.certificates.correlated import Deviation, deviation_gains, worth_bound
from nashcheck.verify.equilibria.linear_program import SparseMatrix, optima
from nashcheck.verify.equilibria.mixtures.base import GapRange, population_of
from nashcheck.verify.equilibria.two_players.bimatrix import strategy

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


def correlated_gaps(
    game: GameLike,
    joint: object,
    *,
    coarse: bool = False,
    profiles: object = None,
    settings: Mapping[str, object] | None = None,
    progress: Progress | None = None,
) -> tuple[Fraction, ...] | tuple[GapRange, ...]:
    """Each player's exact gain from deviating, when a device draws a cell and tells each player their part of it.

    Parameters
    ----------
    game : Game, str or path
        A matrix game, its file or its name. With `profiles`, a game of any form.
    joint : array_like
        The probability of each cell, in the game's shape. With `profiles`, that of each profile, or of each cell of
        their `cross_play`.
    coarse : bool
        Whether a player must choose a deviation before seeing the recommendation.
    profiles
        Policies, as `mix` takes them. The device draws once, before play. Only the coarse gap is measured.
    settings
        Values for the game's parameters.
    progress
        In a stochastic game, is given a line of status about once a second.

    Returns
    -------
    tuple of Fraction
        A gain for each player. All are 0 just when `joint` is a (coarse) correlated equilibrium.
    tuple of GapRange
        In a stochastic game, where a deviator learns of the draw from the states and the others' actions: proved
        bounds `low` and `high` on each gain from the start. They are equal where it is known.

    Examples
    --------
    >>> correlated_gaps("chicken", [[1, 0], [0, 0]])
    (Fraction(1, 1), Fraction(1, 1))
    >>> correlated_gaps("kuhn-poker", [1], coarse=True, profiles=["uniform"])
    (Fraction(3, 8), Fraction(13, 24))
    """
    loaded = load(game, settings=settings)
    if profiles is not None:
        if not coarse:
            raise InputError("of a draw among profiles, only the coarse gap is measured. Give coarse=True.")
        population = population_of(loaded, profiles, progress)
        return population.coarse_gaps(population.draw(joint))
    game = load_matrix_game(loaded, "without profiles=, correlated play")
    chances = distribution("joint", _by_cell(game, "joint", joint).ravel().tolist())
    return tuple(deviation_gains([table.ravel().tolist() for table in game.payoffs], game.shape, chances, coarse))


def correlated_equilibrium(
    game: GameLike, *, coarse: bool = False, objective: object = None, settings: Mapping[str, object] | None = None
) -> CorrelatedEquilibrium:
    """The correlated equilibrium with the greatest expected `objective`.

    Both are checked exactly: that it is an equilibrium, and by a solution of the dual program that none is greater.

    Parameters
    ----------
    game : Game, str or path
        A matrix game, its file or its name.
    coarse : bool
        Whether to search the larger set of coarse correlated equilibria.
    objective : array_like, optional
        What each cell is worth, in the game's shape. By default, the sum of the payoffs.
    settings
        Values for the game's parameters.

    Returns
    -------
    CorrelatedEquilibrium
        Its `joint` holds the probability of each cell, and `payoffs` what each player expects, all as Fractions.

    Examples
    --------
    >>> correlated_equilibrium("chicken").payoffs
    (Fraction(21, 4), Fraction(21, 4))
    """
    game = load_matrix_game(load(game, settings=settings), "a correlated equilibrium")
    worth = game.payoffs.sum(axis=0) if objective is None else _by_cell(game, "objective", objective)
    if worth.size * sum(game.shape) > _MOST_COEFFICIENTS:
        raise InputError(f"the linear program is past the limit of {_MOST_COEFFICIENTS:,} coefficients.")
    # Neither a positive factor nor an offset changes which equilibrium is the best.
    tables, worth = to_integers(game.payoffs), to_integers(worth).ravel()
    worth += 1 - worth.min()
    deviations, flat = _deviations(game.shape, coarse), tables.reshape(len(tables), -1).tolist()
    for weights, prices, unit in optima(worth, _incentives(tables, coarse), Budget()):
        joint, whole = strategy(weights), np.array(weights, object)
        charges = {deviation: price for deviation, price in zip(deviations, prices, strict=True) if price}
        bound = worth_bound(flat, game.shape, (worth * unit).tolist(), charges, coarse)
        is_best = unit * (worth @ whole) == bound * whole.sum()
        if is_best and not any(deviation_gains(flat, game.shape, joint, coarse)):
            chances = frozen(np.array(joint, dtype=object).reshape(game.shape))
            played = np.flatnonzero(whole)
            payoffs = tuple(table.flat[played] @ whole[played] / whole.sum() for table in game.payoffs)
            return CorrelatedEquilibrium(game, joint=chances, payoffs=payoffs, coarse=coarse)
    raise RuntimeError("the checker rejected the result of an exact method; please report this game")


def _deviations(shape: tuple[int, ...], coarse: bool) -> list[Deviation]:
    if coarse:
        return [Deviation(k, None, action) for k, count in enumerate(shape) for action in range(count)]
    return [Deviation(k, *pair) for k, count in enumerate(shape) for pair in permutations(range(count), 2)]


def _incentives(tables: Exact, coarse: bool) -> SparseMatrix:
    """A row for each of `_deviations`, with what obeying is worth in the cells where it applies."""
    cells, columns, entries = np.arange(tables[0].size).reshape(tables[0].shape), [], []
    for k, table in enumerate(tables):
        own, at = (np.moveaxis(array, k, 0).reshape(array.shape[k], -1) for array in (table, cells))
        for told in [slice(None)] if coarse else range(len(own)):
            actions = [action for action in range(len(own)) if action != told]
            entries += [(own[told] - own[action]).ravel() for action in actions]
            columns += [at[told].ravel()] * len(actions)
    rows = np.repeat(np.arange(len(entries)), list(map(len, entries)))
    return SparseMatrix(
        len(entries), rows, np.concatenate([rows[:0], *columns]), np.concatenate([tables.flat[:0], *entries])
    )
