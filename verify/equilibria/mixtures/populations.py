"""Best responses, mixtures and cross-play: the steps of PSRO (Lanctot and others, 2017)."""

from collections.abc import Mapping
from typing import Unpack

from nashcheck.core.arrays import is_list, untensored
from nashcheck.core.errors import InputError
from nashcheck.core.numbers import distribution
from nashcheck.games.layout import AnyProfile, pure
from nashcheck.games.loading import Changes, GameLike, load
from nashcheck.games.names import player_index
from nashcheck.games.normal.counts import SymmetricGame
from nashcheck.games.normal.game import Game
from nashcheck.verify.equilibria.mixtures.base import population_of


def best_response(
    game: GameLike,
    profile: object,
    player: int | str,
    *,
    settings: Mapping[str, object] | None = None,
    **changes: Unpack[Changes],
) -> AnyProfile:
    """The profile with one player's policy replaced by an exact, pure best response to the others.

    Parameters
    ----------
    game, settings, **changes
        As for `exploitability`.
    profile
        One policy, in any form that `exploitability` takes.
    player
        A name, or a number from 0.

    Returns
    -------
    profile
        In fractions. In a stochastic game the response is best from every state.

    Examples
    --------
    >>> [list(map(int, row)) for row in best_response("rps", [[1, 0, 0], [1, 0, 0]], 1)]
    [[1, 0, 0], [0, 1, 0]]
    """
    population = population_of(load(game, settings=settings, **changes), [profile])
    players, layout, (strategies,) = population.game.players, population.game.layout, population.members
    k = player_index(players, player)
    for at, action in zip(layout.points_by_player(len(players))[k], population.best_actions(k), strict=True):
        strategies[at] = pure(action, layout.sizes[at])
    return layout.nest(strategies)


def mix(
    game: GameLike,
    profiles: object,
    weights: object,
    *,
    settings: Mapping[str, object] | None = None,
    **changes: Unpack[Changes],
) -> AnyProfile:
    """The profile that plays as if each player drew one of the profiles before play, and kept to it.

    The players draw independently, even from one list of weights. For a draw that they share, see `correlated_gaps`.

    Parameters
    ----------
    game, settings, **changes
        As for `exploitability`.
    profiles
        A list of policies, each in any form that `exploitability` takes, or an array or a file that holds several.
    weights
        A probability for each profile, or such a list for each player.

    Returns
    -------
    profile
        In fractions. In a tree it reaches each node as often as the mixture does, against any opponents.

    Raises
    ------
    InputError
        In a stochastic game, if what the mixture does in some state depends on how play got there from the start.

    Examples
    --------
    >>> mix("rps", [[[1, 0, 0]] * 2, [[0, 1, 0]] * 2], [0.25, 0.75])[0]
    (Fraction(1, 4), Fraction(3, 4), Fraction(0, 1))
    """
    population, given = population_of(load(game, settings=settings, **changes), profiles), untensored(weights)
    size, players = len(population.members), population.players
    rows = given if is_list(given) and any(map(is_list, given)) else [given] * players
    if len(rows) != players or not all(is_list(row) and len(row) == size for row in rows):
        raise InputError(
            f"weights: give one for each of {size} profiles, or such a list for each of {players} players."
        )
    return population.game.layout.nest(population.mixture([distribution("weights", row) for row in rows]))


def cross_play(
    game: GameLike, profiles: object, *, settings: Mapping[str, object] | None = None, **changes: Unpack[Changes]
) -> Game | SymmetricGame:
    """The matrix game in which a player's action i is to follow that player's policy in profile i.

    Parameters
    ----------
    game, settings, **changes
        As for `exploitability`.
    profiles
        As for `mix`.

    Returns
    -------
    Game
        With exact payoffs, from the start of play; if they may pass 1,000 digits they are rounded, and the game's
        `estimate` says so. A game by counts with too many players for a table gives a `SymmetricGame`, if everyone
        plays alike in each profile.

    Examples
    --------
    >>> cross_play("kuhn-poker", ["uniform", best_response("kuhn-poker", "uniform", 0)]).payoffs[0, :, 0].tolist()
    [Fraction(1, 8), Fraction(1, 2)]
    """
    return population_of(load(game, settings=settings, **changes), profiles).cross_play()
