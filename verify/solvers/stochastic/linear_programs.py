"""Linear programs for the cases that have one. They work in floats, as cross-checks on the exact answers."""

from fractions import Fraction

import cvxpy
import numpy as np
from scipy.sparse import csr_array

from nashcheck.core.arrays import Floats
from nashcheck.core.errors import InputError
from nashcheck.core.numbers import whole_number
from nashcheck.games.formats.profile import load_profile
from nashcheck.games.loading import GameLike, load, load_stochastic_game
from nashcheck.games.stochastic import State
from nashcheck.games.stochastic_arrays import StochasticArrays


def best_response_lp(game: GameLike, profile: object, player: int) -> float:
    """The most that a player can get from the first state against the others' policies, in any game.

    Parameters
    ----------
    game : Game, StochasticGame, str or path
        The game, its file or its name.
    profile : list, dict, str or path
        Everyone's strategies, in any form that `check` takes. The player's own is ignored.
    player : int
        The player who responds, from 0.

    Returns
    -------
    float
        The best response's payoff. It is not certified; `check` is exact.

    Examples
    --------
    >>> round(best_response_lp("chicken", [[1, 0], [1, 0]], 0), 6)
    7.0
    """
    game = load(game)
    player = whole_number("player", player, 0, len(game.players) - 1)
    arrays = StochasticArrays(load_stochastic_game(game))
    chances = game.layout.flat(load_profile(game, profile))[arrays.joint_slots]
    weights = np.delete(chances, player, axis=1).prod(axis=1)
    gather = _gather(arrays, player, weights)
    return _least_bound(arrays, player, gather @ arrays.rewards[:, player], gather @ arrays.transitions())


def single_controller_lp(game: GameLike) -> float:
    """The first player's value from the first state of a zero-sum game whose transitions only one player affects.

    Parameters
    ----------
    game : StochasticGame, Game, str or path
        A two-player constant-sum game, its file or its name. The same player must control every state.

    Returns
    -------
    float
        The value. It is not certified; `solve` proves its own.

    Examples
    --------
    >>> import nashcheck
    >>> round(single_controller_lp(nashcheck.Game.zero_sum([[3, 0], [0, 1]])), 6)
    0.75
    """
    arrays = StochasticArrays(load_stochastic_game(game))
    if arrays.players != 2 or not arrays.game.is_constant_sum:
        raise InputError("this linear program needs a zero-sum game with two players.")
    controller = next((k for k in (0, 1) if all(_controls(state, k) for state in arrays.game.states)), None)
    if controller is None:
        raise InputError("both players affect the transitions, so the game has no linear program. Use solve.")
    other = 1 - controller
    policy = cvxpy.Variable(len(arrays.slot_block), nonneg=True)
    sums = csr_array((np.ones(policy.size), (arrays.slot_block, np.arange(policy.size))))
    rewards = _gather(arrays, controller, arrays.rewards[:, controller]) @ policy[arrays.joint_slots[:, other]]
    evenly = 1 / arrays.sizes[arrays.joint_state * 2 + other]
    moves = _gather(arrays, controller, evenly) @ arrays.transitions()
    value = _least_bound(arrays, controller, rewards, moves, sums @ policy == 1)
    total = float(sum(arrays.exact_rewards[0]) * arrays.game.criterion.horizon)
    return value if controller == 0 else total - value


def _controls(state: State, player: int) -> bool:
    seen: dict[int, dict[int, Fraction]] = {}
    for cell, outcomes in zip(np.ndindex(state.shape), state.outcomes, strict=True):
        moves = {o.next: sum((p.probability for p in outcomes if p.next == o.next), Fraction(0)) for o in outcomes}
        if seen.setdefault(cell[player], moves) != moves:
            return False
    return True


def _gather(arrays: StochasticArrays, player: int, weights: Floats) -> csr_array:
    """Sums weighted joint actions into the player's own actions."""
    places = (arrays.joint_slots[:, player], np.arange(len(weights)))
    matrix = csr_array((weights, places), shape=(arrays.starts[-1], len(weights)))
    return matrix[np.flatnonzero(arrays.slot_player == player)]


def _least_bound(
    arrays: StochasticArrays,
    player: int,
    rewards: Floats | cvxpy.Expression,
    moves: csr_array,
    *constraints: cvxpy.Constraint,
) -> float:
    """The least function of the state that no action of the player can improve on."""
    states = arrays.slot_state[arrays.slot_player == player]
    bound, bias = cvxpy.Variable(arrays.states), cvxpy.Variable(arrays.states)
    if arrays.game.criterion.averages:
        constraints += (bound[states] >= moves @ bound, (bound + bias)[states] >= rewards + moves @ bias)
    else:
        constraints += (bound[states] >= rewards + arrays.gamma * (moves @ bound),)
    cvxpy.Problem(cvxpy.Minimize(cvxpy.sum(bound)), list(constraints)).solve(solver=cvxpy.HIGHS)
    return float(Fraction(bound.value[0]) * arrays.units[player] + arrays.lows[player] * arrays.game.criterion.horizon)
