"""Linear programs for the cases that have one. They propose policies, whose worth is then found exactly."""

from fractions import Fraction

import cvxpy
import numpy as np
from scipy.sparse import csr_array

from nashcheck.core.arrays import Floats
from nashcheck.core.errors import InputError
from nashcheck.core.numbers import Extended, decimal_text, whole_number
from nashcheck.games.formats.policies.reading import load_profile
from nashcheck.games.layout import Strategy
from nashcheck.games.loading import GameLike, load, load_stochastic_game
from nashcheck.games.stochastic.arrays import StochasticArrays, arrays_of
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.games.stochastic.states import State
from nashcheck.verify.certificates.decision_process import moves_against, optimise
from nashcheck.verify.equilibria.highs import TIGHT, solved
from nashcheck.verify.equilibria.two_players.bimatrix import strategy

# How close the exact bounds on a value must be, as a share of it. A share of the rewards' range would let one huge
# penalty excuse any error.
_ACCURACY = Fraction(1, 10**8)
# Probabilities are rounded to multiples of 1/_GRID. A trace of rounding error would join classes of states.
_GRID = 2**44


def best_response_lp(game: GameLike, profile: object, player: int) -> float:
    """The most that a player can get from the start against the others' policies, in any game.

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
        The best response's exact payoff, rounded. Exact policy iteration confirms or corrects the program's policy.
        Under total reward it is minus infinity if the others can keep play from ending.

    Examples
    --------
    >>> round(best_response_lp("chicken", [[1, 0], [1, 0]], 0), 6)
    7.0
    """
    game = load(game).in_numbers()
    player = whole_number("player", player, 0, len(game.players) - 1)
    arrays = _arrays(game)
    exact = load_profile(game, profile)
    weights = np.delete(game.layout.flat(exact)[arrays.joint_slots], player, axis=1).prod(axis=1)
    gather = _gather(arrays, player, weights)
    strategies = list(map(tuple, game.layout.strategies(exact)))
    if own := _optimal_policy(arrays, player, gather @ arrays.rewards[:, player], gather @ arrays.transitions()):
        strategies[player :: arrays.players] = own
    return float(_best_payoff(arrays.game, strategies, player))


def single_controller_lp(game: GameLike) -> float:
    """The first player's value from the start of a zero-sum game whose transitions only one player affects.

    Parameters
    ----------
    game : StochasticGame, Game, str or path
        A two-player constant-sum game, its file or its name. The same player must control every state.

    Returns
    -------
    float
        The value, proved to within 1e-8 of its size, or of the smallest reward that is not 0 if that is larger.

    Raises
    ------
    InputError
        If the exact best responses to the program's two policies do not prove that.

    Examples
    --------
    >>> import nashcheck
    >>> round(single_controller_lp(nashcheck.Game.zero_sum([[3, 0], [0, 1]])), 6)
    0.75
    """
    arrays = _arrays(game)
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
    own = _optimal_policy(arrays, controller, rewards, moves, sums @ policy == 1)
    if own is None:
        raise InputError("the linear program could not be solved in floats. Use solve.")
    strategies = _strategies(arrays.game.layout.split(policy.value))
    strategies[controller::2] = own
    total = sum(arrays.exact_rewards[0]) * arrays.game.criterion.horizon
    # Both are finite, as a zero-sum game has total rewards only if play always ends.
    high, theirs = (Fraction(_best_payoff(arrays.game, strategies, k)) for k in (0, 1))
    low = total - theirs
    smallest = min((abs(reward) for reward in arrays.exact_rewards[:, 0] if reward), default=Fraction(0))
    if high - low > _ACCURACY * max(abs(low + high) / 2, smallest):
        raise InputError(
            f"in floats, the linear program only places the value between about {decimal_text(low, 10)} and "
            f"{decimal_text(high, 10)}. Use solve."
        )
    return float((low + high) / 2)


def _arrays(game: GameLike) -> StochasticArrays:
    played = load_stochastic_game(game, "the linear program")
    return arrays_of(played).scaled(keep_zero=played.criterion.totals)


def _best_payoff(game: StochasticGame, strategies: list[Strategy], player: int) -> Extended:
    """Exact, from the start. The player's own strategies are only where policy iteration starts."""
    process = moves_against(game, game.profile(game.layout.nest(strategies)), player)
    start = [row.index(max(row)) for row in strategies[player :: len(game.players)]]
    return game.from_start(optimise(process, game.criterion, start)[0])


def _strategies(weights: list[Floats]) -> list[Strategy]:
    rows = ([max(round(weight * _GRID), 0) for weight in row.tolist()] for row in weights)
    return [strategy(row if any(row) else [1] * len(row)) for row in rows]


def _controls(state: State, player: int) -> bool:
    seen: dict[int, dict[int, Fraction]] = {}
    for cell, outcomes in zip(np.ndindex(state.shape), state.outcomes, strict=True):
        moves = {o.next: sum((p.probability for p in outcomes if p.next == o.next), Fraction(0)) for o in outcomes}
        if seen.setdefault(cell[player], moves) != moves:
            return False
    return True


def _gather(arrays: StochasticArrays, player: int, weights: Floats) -> csr_array:
    """Sums weighted joint actions into the player's own actions."""
    cells = (arrays.joint_slots[:, player], np.arange(len(weights)))
    matrix = csr_array((weights, cells), shape=(arrays.starts[-1], len(weights)))
    return matrix[np.flatnonzero(arrays.slot_player == player)]


def _optimal_policy(
    arrays: StochasticArrays,
    player: int,
    rewards: Floats | cvxpy.Expression,
    moves: csr_array,
    *constraints: cvxpy.Constraint,
) -> list[Strategy] | None:
    """Finds the least function of the state that no action of the player can improve on.

    The dual solution is how often each action is played. For average rewards it has two parts: the play in the long
    run, and the play on the way there, which counts in the states that the long run leaves out (Puterman, section 9.3).
    """
    states = arrays.slot_state[arrays.slot_player == player]
    bound, bias = cvxpy.Variable(arrays.states), cvxpy.Variable(arrays.states)
    if arrays.game.criterion.averages:
        unbeaten = [(bound + bias)[states] >= rewards + moves @ bias, bound[states] >= moves @ bound]
    else:
        unbeaten = [bound[states] >= rewards + arrays.gamma * (moves @ bound)]
    if arrays.game.criterion.totals:
        constraints += (bound[sorted(arrays.game.terminals)] == 0,)
    if not solved(cvxpy.Problem(cvxpy.Minimize(cvxpy.sum(bound)), [*constraints, *unbeaten]), **TIGHT):
        return None
    lasting, passing = np.atleast_1d(unbeaten[0].dual_value), np.atleast_1d(unbeaten[-1].dual_value)
    played = np.where(np.bincount(states, lasting)[states] * _GRID > 1, lasting, passing)
    return _strategies(np.split(played, np.flatnonzero(np.diff(states)) + 1))
