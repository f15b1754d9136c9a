"""Games from and to other libraries. Each is imported only when it is needed.

Nashpy, QuantEcon and OpenSpiel hold floats, so payoffs are rounded on the way to them; Gambit keeps them exact.
"""

import math
import re
from collections.abc import Callable, Hashable
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from nashcheck.core import limits
from nashcheck.core.arrays import Floats
from nashcheck.core.errors import InputError
from nashcheck.core.numbers import decimal_text, exact, nearest_float
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.gambit.efg import efg_text, parse_efg
from nashcheck.games.formats.gambit.nfg import nfg_text, parse_nfg
from nashcheck.games.formats.openspiel import reading as openspiel
from nashcheck.games.formats.openspiel.play import SpielGame, SpielState
from nashcheck.games.loading import GameLike, load, load_matrix_game
from nashcheck.games.normal.game import Game
from nashcheck.games.trees.game import TreeGame

_FRACTION_OR_LONG = re.compile(r"[0-9]+/[0-9]+|[0-9]{16,}")


def _rounded(number: Fraction) -> float:
    rounded = nearest_float(number)
    if math.isinf(rounded) or (not rounded and number):
        raise InputError(f"the number {decimal_text(number)} is outside the range of floats. Rescale the game.")
    return rounded


def _floats(game: GameLike, library: str) -> Floats:
    payoffs = load_matrix_game(game, library).payoffs
    return np.fromiter(map(_rounded, payoffs.flat), dtype=float, count=payoffs.size).reshape(payoffs.shape)


def from_nashpy(game: Any) -> Game:
    """A game from Nashpy.

    Parameters
    ----------
    game : nashpy.Game
        Its two payoff matrices are read.

    Returns
    -------
    Game
        Floats are read as `Game` reads them, so 0.1 is 1/10.

    Examples
    --------
    >>> import nashpy
    >>> from_nashpy(nashpy.Game([[1, -1], [-1, 1]])).is_constant_sum
    True
    """
    return Game(list(game.payoff_matrices))


def to_nashpy(game: GameLike) -> Any:
    """A game for Nashpy.

    Parameters
    ----------
    game : Game, str or path
        A two-player matrix game, its file or its name.

    Returns
    -------
    nashpy.Game
        With payoffs rounded to floats.

    Examples
    --------
    >>> to_nashpy("chicken").payoff_matrices[0].tolist()
    [[6.0, 2.0], [7.0, 0.0]]
    """
    import nashpy

    payoffs = _floats(game, "Nashpy")
    if len(payoffs) != 2:
        raise InputError("Nashpy holds games with two players only.")
    return nashpy.Game(*payoffs)


def from_quantecon(game: Any) -> Game:
    """A game from QuantEcon.

    Parameters
    ----------
    game : quantecon.game_theory.NormalFormGame
        Its profile array is read, as each player's own array starts with their own action.

    Returns
    -------
    Game
        Floats are read as `Game` reads them, so 0.1 is 1/10.

    Examples
    --------
    >>> from quantecon.game_theory import NormalFormGame
    >>> from_quantecon(NormalFormGame([[4, 0], [3, 2]])).is_symmetric
    True
    """
    return Game(np.moveaxis(game.payoff_profile_array, -1, 0))


def to_quantecon(game: GameLike) -> Any:
    """A game for QuantEcon.

    Parameters
    ----------
    game : Game, str or path
        A matrix game, its file or its name.

    Returns
    -------
    quantecon.game_theory.NormalFormGame
        With payoffs rounded to floats.

    Examples
    --------
    >>> to_quantecon("rps").nums_actions
    (3, 3)
    """
    from quantecon.game_theory import NormalFormGame

    return NormalFormGame(np.moveaxis(_floats(game, "QuantEcon"), 0, -1))


def from_openspiel(game: SpielGame, *, state_key: Callable[[SpielState], Hashable] | None = None) -> AnyGame:
    """A game from OpenSpiel.

    Parameters
    ----------
    game : pyspiel.Game
        Any game that is small enough, and lists the probabilities of its chance moves.
    state_key : function
        For a stochastic game with too many histories to compare. From a state, it gives all that the future depends
        on, such as `str` if the text leaves nothing out. States with the same key are taken to be equal.

    Returns
    -------
    Game, StochasticGame or TreeGame
        A one-shot game is a matrix game, one with simultaneous moves and perfect information is stochastic, and any
        other is a tree. It has OpenSpiel's title and names of actions, and the last two have its states as `keys`.

    Examples
    --------
    >>> import pyspiel
    >>> from_openspiel(pyspiel.load_game("matrix_rps")).actions[0]
    ('Rock', 'Paper', 'Scissors')
    """
    return openspiel.convert(game, state_key)


def to_openspiel(game: GameLike) -> SpielGame:
    """A game for OpenSpiel.

    Parameters
    ----------
    game : Game, TreeGame, str or path
        A matrix game or a tree, its file or its name.

    Returns
    -------
    pyspiel.Game
        For a matrix game, a MatrixGame if it has two players and else a TensorGame. With payoffs rounded to floats.

    Examples
    --------
    >>> to_openspiel("rps").num_rows()
    3
    """
    import pyspiel

    if isinstance(game := load(game), TreeGame):
        return pyspiel.load_efg_game(_efg_for_openspiel(game))
    game = load_matrix_game(game, "OpenSpiel")
    payoffs, names = _floats(game, "OpenSpiel"), list(map(list, game.actions))
    if len(payoffs) == 2:
        return pyspiel.create_matrix_game("nashcheck", game.title, *names, *payoffs.tolist())
    return pyspiel.create_tensor_game("nashcheck", game.title, names, payoffs.reshape(len(payoffs), -1).tolist())


def _efg_for_openspiel(game: TreeGame) -> str:
    """Its reader knows no escapes, and only fractions of 32-bit integers. It reads a decimal to the nearest float."""
    parts = efg_text(game).replace('\\"', "'").split('"')
    decimal = cache(lambda text: repr(_rounded(exact(text, limits.ANSWER_DIGITS))))
    parts[::2] = [_FRACTION_OR_LONG.sub(lambda found: decimal(found[0]), unquoted) for unquoted in parts[::2]]
    return '"'.join(parts)


def from_gambit(game: Any, *, tree: bool = False) -> Game | TreeGame:
    """A game from Gambit.

    Parameters
    ----------
    game : pygambit.Game
        Its strategic form is read.
    tree : bool
        Reads its tree instead.

    Returns
    -------
    Game or TreeGame
        With exact payoffs, and Gambit's title, comment and labels.

    Examples
    --------
    >>> from_gambit(to_gambit("rps")).shape  # doctest: +SKIP
    (3, 3)
    """
    if tree:
        return parse_efg(game.to_efg())
    # Its `to_arrays` fails on a cell without an outcome, which pays 0.
    return parse_nfg(game.to_nfg())


def to_gambit(game: GameLike) -> Any:
    """A game for Gambit.

    Parameters
    ----------
    game : Game, TreeGame, str or path
        A matrix game or a tree, its file or its name.

    Returns
    -------
    pygambit.Game
        With exact payoffs. A name that Gambit cannot hold is changed, with a warning.

    Examples
    --------
    >>> to_gambit("chicken").title  # doctest: +SKIP
    'Chicken'
    """
    import io

    import pygambit

    if isinstance(game := load(game), TreeGame):
        return pygambit.read_efg(io.StringIO(efg_text(game)))
    return pygambit.read_nfg(io.StringIO(nfg_text(load_matrix_game(game, "Gambit"))))


def to_pettingzoo(game: GameLike, *, horizon: int = 100) -> Any:
    """A game as a PettingZoo environment.

    Parameters
    ----------
    game : StochasticGame, Game, TreeGame, str or path
        The game, its file or its name. A matrix game is played repeatedly.
    horizon : int
        The number of steps after which an episode is truncated, unless it has reached a terminal state. A tree is
        played to its end.

    Returns
    -------
    pettingzoo.ParallelEnv or pettingzoo.AECEnv
        Its agents observe the state's index and a mask of their actions there. A tree gives an `AECEnv`, where the
        index is that of the information set. That can stand for the game in `exploitability`, whose policy is then a
        function from an observation to probabilities.

    Examples
    --------
    >>> to_pettingzoo("rps", horizon=10).possible_agents
    ['player_0', 'player_1']
    """
    from nashcheck.games.interop.parallel_env import GameEnv
    from nashcheck.games.interop.turn_env import TreeEnv

    loaded = load(game).in_numbers()
    return TreeEnv(loaded) if isinstance(loaded, TreeGame) else GameEnv(loaded, horizon)
