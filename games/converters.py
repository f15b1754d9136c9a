"""Matrix games from and to other libraries. Each is imported only when it is needed.

Nashpy, QuantEcon and OpenSpiel hold floats, so payoffs are rounded on the way to them; Gambit keeps them exact.
"""

from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np

from nashcheck.core.arrays import Floats, to_floats
from nashcheck.core.errors import InputError
from nashcheck.games.loading import GameLike, load_matrix_game
from nashcheck.games.normal_form import Game


def _floats(game: GameLike, library: str) -> Floats:
    return to_floats(load_matrix_game(game, library).payoffs)


def from_nashpy(game: Any) -> Game:
    return Game(list(game.payoff_matrices))


def to_nashpy(game: GameLike) -> Any:
    import nashpy

    payoffs = _floats(game, "Nashpy")
    if len(payoffs) != 2:
        raise InputError("Nashpy holds games with two players only.")
    return nashpy.Game(*payoffs)


def from_quantecon(game: Any) -> Game:
    """Each QuantEcon player's own array starts with their own action, so the profile array is what is read."""
    return Game(np.moveaxis(game.payoff_profile_array, -1, 0))


def to_quantecon(game: GameLike) -> Any:
    from quantecon.game_theory import NormalFormGame

    return NormalFormGame(np.moveaxis(_floats(game, "QuantEcon"), 0, -1))


def from_openspiel(game: Any) -> Game:
    """From any OpenSpiel game in which everyone moves once, at the same time."""
    state, players = game.new_initial_state(), range(game.num_players())
    if not state.is_simultaneous_node():
        raise InputError(
            "this OpenSpiel game is not a one-shot game. Convert it with pyspiel.extensive_to_matrix_game."
        )
    legal, returns = [state.legal_actions(k) for k in players], []
    for actions in product(*legal):
        end = state.clone()
        end.apply_actions(list(actions))
        if not end.is_terminal():
            raise InputError(
                "this OpenSpiel game goes on after one move. Convert it with pyspiel.extensive_to_matrix_game."
            )
        returns.append(end.returns())
    names = [[state.action_to_string(k, action) for action in legal[k]] for k in players]
    return Game(
        np.transpose(returns).reshape(len(legal), *map(len, legal)), actions=names, title=game.get_type().long_name
    )


def to_openspiel(game: GameLike) -> Any:
    import pyspiel

    game = load_matrix_game(game, "OpenSpiel")
    payoffs, names = to_floats(game.payoffs), list(map(list, game.actions))
    if len(payoffs) == 2:
        return pyspiel.create_matrix_game("nashcheck", game.title, *names, *payoffs.tolist())
    return pyspiel.create_tensor_game("nashcheck", game.title, names, payoffs.reshape(len(payoffs), -1).tolist())


def from_gambit(game: Any) -> Game:
    payoffs = [np.vectorize(lambda p: Fraction(str(p)), otypes=[object])(table) for table in game.to_arrays()]
    actions = [[strategy.label for strategy in player.strategies] for player in game.players]
    return Game(payoffs, players=[player.label for player in game.players], actions=actions, title=game.title)


def to_gambit(game: GameLike) -> Any:
    import io

    import pygambit

    from nashcheck.games.formats.nfg import nfg_text

    return pygambit.read_nfg(io.StringIO(nfg_text(load_matrix_game(game, "Gambit"))))


def to_pettingzoo(game: GameLike, *, horizon: int = 100) -> Any:
    """A `ParallelEnv` for a stochastic game, or for a matrix game played repeatedly."""
    from nashcheck.games.parallel_env import GameEnv

    return GameEnv(game, horizon)
