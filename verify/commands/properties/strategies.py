"""Hypothesis strategies for games by class. Each shrinks toward few actions and small payoffs.

`actions` is a strategy for the number of actions that a player has.
"""

from collections.abc import Callable
from fractions import Fraction

import numpy as np
from hypothesis import assume
from hypothesis import strategies as st

from nashcheck.core.arrays import Indices, to_floats
from nashcheck.core.budget import Budget
from nashcheck.games.base import AnyGame
from nashcheck.games.normal.game import Game
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.verify.equilibria.tableau import Tableau
from nashcheck.verify.equilibria.two_players.bimatrix import Bimatrix

Sizes = st.SearchStrategy[int]
SMALL: Sizes = st.integers(2, 4)
FEW: Sizes = st.integers(1, 3)
_DISCOUNTS = st.sampled_from(["1/2", "9/10"])
# As a share of the payoff range, in the well-conditioned class.
LEAST_SINGULAR_VALUE = 1 / 4


def _integers(draw: st.DrawFn, *shape: int, low: int = -9, high: int = 9, unique: bool = False) -> Indices:
    size = int(np.prod(shape))
    return np.reshape(draw(st.lists(st.integers(low, high), min_size=size, max_size=size, unique=unique)), shape)


def is_nondegenerate(game: Game) -> bool:
    """Whether no mixed strategy has more pure best responses than it has actions in use."""
    bimatrix = Bimatrix.of(game)
    return all(
        point.count(0) == len(matrix[0])
        for matrix in (bimatrix.mine, bimatrix.theirs)
        for point in Tableau(matrix, Budget()).vertices(range(len(matrix[0])))
    )


@st.composite
def generic_games(draw: st.DrawFn, actions: Sizes = SMALL) -> Game:
    """Nondegenerate games with two players, in which no two of a player's payoffs are equal."""
    m, n = draw(actions), draw(actions)
    game = Game([_integers(draw, m, n, low=-4 * m * n, high=4 * m * n, unique=True) for _ in range(2)])
    assume(is_nondegenerate(game))
    return game


@st.composite
def degenerate_games(draw: st.DrawFn, actions: Sizes = SMALL) -> Game:
    """Payoffs from 0 to 2, with a column that has two best responses."""
    payoffs = _integers(draw, 2, max(draw(actions), 2), draw(actions), low=0, high=2)
    payoffs[0, :2, 0] = payoffs[0, :, 0].max()
    return Game(payoffs)


@st.composite
def zero_sum_games(draw: st.DrawFn, actions: Sizes = SMALL) -> Game:
    return Game.zero_sum(_integers(draw, draw(actions), draw(actions)))


@st.composite
def symmetric_games(draw: st.DrawFn, actions: Sizes = SMALL) -> Game:
    return Game.symmetric(_integers(draw, *[draw(actions)] * 2))


def _with_offsets(draw: st.DrawFn, first: Indices, second: Indices) -> Game:
    """Adds to each player's payoffs a term that only the other's action affects."""
    return Game([first + _integers(draw, 1, first.shape[1]), second + _integers(draw, first.shape[0], 1)])


@st.composite
def potential_games(draw: st.DrawFn, actions: Sizes = SMALL) -> Game:
    """Exact potential games, whose potential has no ties."""
    m, n = draw(actions), draw(actions)
    potential = _integers(draw, m, n, low=-m * n, high=m * n, unique=True)
    return _with_offsets(draw, potential, potential)


@st.composite
def monotone_games(draw: st.DrawFn, actions: Sizes = SMALL, *, one_population: bool = False) -> Game:
    """Monotone for two players or, as symmetric games, for one population."""
    if one_population:
        spin, friction = _integers(draw, 2, *[draw(actions)] * 2, low=-3, high=3)
        return Game.symmetric(spin - spin.T - friction @ friction.T)
    matrix = _integers(draw, draw(actions), draw(actions))
    return _with_offsets(draw, matrix, _integers(draw, 1, matrix.shape[1]) - matrix)


def _planted(matrix: Indices, x: Indices, y: Indices) -> Indices:
    """Shifts rows and columns so that all rows earn the same against y, and all columns against x."""
    matrix = matrix * y.sum() - (matrix @ y)[:, None]
    matrix = matrix * x.sum() - x @ matrix
    return np.asarray(matrix // (np.gcd.reduce(matrix, axis=None) or 1))


@st.composite
def interior_games(draw: st.DrawFn, actions: Sizes = SMALL) -> Game:
    """Square general-sum games with a planted equilibrium that plays every action."""
    count = draw(actions)
    x, y = _integers(draw, 2, count, low=1, high=4)
    return Game([_planted(_integers(draw, count, count, low=-3, high=3), x, y) for _ in range(2)])


@st.composite
def well_conditioned_games(draw: st.DrawFn, actions: Sizes = SMALL) -> Game:
    """Square zero-sum games whose one equilibrium is well inside the simplex, and that have no slow direction.

    Each probability is at least a third of the uniform one. On the tangent space, the matrix's least singular value is
    at least a quarter of the larger payoff range. Outside such a class, a sound learner can be too slow to judge.
    """
    count = draw(actions)
    x, y = _integers(draw, 2, count, low=1, high=3)
    backbone = np.eye(count, dtype=int)[draw(st.permutations(range(count)))] * draw(st.sampled_from([1, -1, 3, -3]))
    matrix = _planted(3 * backbone + _integers(draw, count, count, low=-2, high=2), x, y)
    # The value is never 0, at which a learner that mis-weights its payoffs would still be at rest.
    game = Game.zero_sum(matrix + draw(st.sampled_from([1, -1])) * (1 + np.ptp(matrix) // 4))
    centre = np.eye(count) - 1 / count
    singular = np.linalg.svd(centre @ to_floats(game.payoffs[0], max(game.ranges)) @ centre, compute_uv=False)
    assume(singular[count - 2] >= LEAST_SINGULAR_VALUE)
    return game


@st.composite
def unichain_games(draw: st.DrawFn, actions: Sizes = SMALL, states: Sizes = FEW, players: int = 2) -> StochasticGame:
    """Average-reward games in which every joint action can lead to the first state."""
    count, shape = draw(states), [draw(actions) for _ in range(players)]
    weights = _integers(draw, count, *shape, count, low=0, high=3) + np.eye(1, count, dtype=int)[0]
    rewards = _integers(draw, count, players, *shape)
    return StochasticGame.from_arrays(rewards, weights / weights.sum(axis=-1, keepdims=True))


def _moves(draw: st.DrawFn, count: int, *shape: int) -> Indices:
    """For each joint action, weights that add up to 3 on one or two of `count` states."""
    likely, other = np.eye(count, dtype=int)[_integers(draw, 2, *shape, low=0, high=count - 1)]
    return np.asarray(2 * likely + other)


@st.composite
def discounted_games(draw: st.DrawFn, actions: Sizes = SMALL, states: Sizes = FEW, players: int = 2) -> StochasticGame:
    """Games with a discount of 1/2 or 9/10, whose states may be absorbing, transient or out of reach."""
    count, shape = draw(states), [draw(actions) for _ in range(players)]
    rewards = _integers(draw, count, players, *shape)
    return StochasticGame.from_arrays(rewards, _moves(draw, count, count, *shape) / 3, discount=draw(_DISCOUNTS))


@st.composite
def zero_sum_stochastic_games(draw: st.DrawFn, actions: Sizes = SMALL, states: Sizes = FEW) -> StochasticGame:
    """Discounted games in which one player's reward is the other's loss."""
    count, shape = draw(states), [draw(actions), draw(actions)]
    gains = _integers(draw, count, *shape)
    rewards, moves = np.stack([gains, -gains], axis=1), _moves(draw, count, count, *shape) / 3
    return StochasticGame.from_arrays(rewards, moves, discount=draw(_DISCOUNTS))


@st.composite
def episodic_games(draw: st.DrawFn, actions: Sizes = SMALL, states: Sizes = FEW, players: int = 2) -> StochasticGame:
    """Total-reward games that can start in any of `states`, and that each step ends with a chance of at least 1/4."""
    count, shape = draw(states), [draw(actions) for _ in range(players)]
    # The terminal state comes first among the weights, so that a game shrinks toward ending at once.
    weights = _moves(draw, count + 1, count, *shape) + np.eye(1, count + 1, dtype=int)[0]
    moves, rewards = np.roll(weights, -1, axis=-1) / 4, _integers(draw, count, players, *shape)
    names, start = [*(f"s{s}" for s in range(count)), "end"], [*[Fraction(1, count)] * count, 0]
    return StochasticGame.from_arrays(
        [*rewards, rewards[0]], [*moves, moves[0]], discount=1, start=start, states=names, terminal=["end"]
    )


STOCHASTIC_CLASSES: dict[str, Callable[..., st.SearchStrategy[AnyGame]]] = {
    "unichain": unichain_games,
    "discounted": discounted_games,
    "zero-sum-stochastic": zero_sum_stochastic_games,
    "episodic": episodic_games,
}
CLASSES: dict[str, Callable[..., st.SearchStrategy[AnyGame]]] = {
    "generic": generic_games,
    "degenerate": degenerate_games,
    "zero-sum": zero_sum_games,
    "symmetric": symmetric_games,
    "potential": potential_games,
    "monotone": monotone_games,
    "interior": interior_games,
    "well-conditioned": well_conditioned_games,
    **STOCHASTIC_CLASSES,
}
