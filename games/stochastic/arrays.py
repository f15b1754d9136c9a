"""A stochastic game as flat arrays of floats, for simulation and for numerical search."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache
from itertools import chain
from operator import truediv
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nashcheck.core.arrays import Exact, Floats, Indices, to_floats
from nashcheck.games.stochastic.game import StochasticGame


class StochasticArrays:
    """A policy is one vector of *slots*: the actions of each player in each state, state by state.

    Block `s * players + k` of it runs from `starts[block]` to `starts[block + 1]`. Joint actions are numbered through
    all states, and so are their outcomes. `rewards` are expected ones, as (reward - `lows`) / `units`, within [0, 1].
    With `keep_zero` the lows are 0, as total reward needs: there a shift would change the game.
    """

    def __init__(self, game: StochasticGame, *, common_unit: bool = False, keep_zero: bool = False) -> None:
        self.game = game
        self.states, self.players = len(game.states), len(game.players)
        self.gamma = float(game.criterion.gamma)
        self.sizes = np.array(game.layout.sizes)
        self.starts = np.r_[0, np.cumsum(self.sizes)]
        self.slot_block = np.arange(len(self.sizes)).repeat(self.sizes)
        self.slot_state, self.slot_player = np.divmod(self.slot_block, self.players)

        self.joint_starts = np.r_[0, np.cumsum([len(state.outcomes) for state in game.states])]
        indices = cache(lambda shape: np.indices(shape).reshape(self.players, -1))
        cells = np.hstack([indices(state.shape) for state in game.states]).T
        self.joint_state = np.arange(self.states).repeat(np.diff(self.joint_starts))
        self.joint_slots = cells + self.starts[:-1].reshape(self.states, self.players)[self.joint_state]

        lists = [outcomes for state in game.states for outcomes in state.outcomes]
        self.outcomes = [outcome for outcomes in lists for outcome in outcomes]
        self.outcome_starts = np.r_[0, np.cumsum(list(map(len, lists)))]
        self.next_states = np.array([outcome.next for outcome in self.outcomes])
        self.chances = np.array([truediv(*outcome.probability.as_integer_ratio()) for outcome in self.outcomes])

        self.lows = [Fraction(0) if keep_zero else low for low, _ in game.reward_bounds]
        self.units = [high - low or Fraction(1) for low, high in game.reward_bounds]
        if common_unit:
            self.units = [max(self.units)] * self.players
        self.exact_rewards = _table([r for state in game.states for r in state.expected_rewards])
        self.rewards = self.rescaled(self.exact_rewards, truediv, float)

    @property
    def outcome_states(self) -> Indices:
        """The state from which each outcome leads."""
        return self.joint_state.repeat(np.diff(self.outcome_starts))

    @property
    def is_terminal(self) -> NDArray[np.bool_]:
        """Where loops are free, play also ends in any state after which nobody is paid."""
        ends = self.game.idle_states if self.game.criterion.free_loops else self.game.terminals
        return np.isin(np.arange(self.states), list(ends))

    def rescaled(self, rewards: Exact, divide: Callable[[int, int], object], dtype: type) -> Exact:
        """(reward - low) / unit, as `divide` makes it of a numerator and a denominator."""
        return _rescaled(rewards, self.lows, self.units, divide, dtype)

    def transitions(self) -> Any:
        """A sparse matrix from joint actions to next states."""
        from scipy.sparse import csr_array

        shape = (len(self.joint_state), self.states)
        return csr_array((self.chances, self.next_states, self.outcome_starts), shape=shape, copy=True)

    def outcome_rewards(self, lows: Sequence[Fraction], units: Sequence[Fraction]) -> Floats:
        return _rescaled(_table([outcome.rewards for outcome in self.outcomes]), lows, units, truediv, float)

    def raw_outcome_rewards(self) -> Floats:
        """In the game's own units."""
        return to_floats(_table([outcome.rewards for outcome in self.outcomes]))

    def block_sums(self, slots: Floats) -> Floats:
        return np.add.reduceat(slots, self.starts[:-1])

    def softmax(self, logits: Floats) -> Floats:
        return np.exp(self.log_softmax(logits))

    def log_softmax(self, logits: Floats) -> Floats:
        shifted = logits - np.maximum.reduceat(logits, self.starts[:-1])[self.slot_block]
        return np.asarray(shifted - np.log(self.block_sums(np.exp(shifted)))[self.slot_block])


def _table(rows: Sequence[Sequence[Fraction]]) -> Exact:
    return np.fromiter(chain.from_iterable(rows), dtype=object).reshape(len(rows), -1)


def _rescaled(
    rewards: Exact,
    lows: Sequence[Fraction],
    units: Sequence[Fraction],
    divide: Callable[[int, int], object],
    dtype: type,
) -> Exact:
    columns = []
    for column, low, unit in zip(rewards.T.tolist(), lows, units, strict=True):
        (a, b), (c, d) = low.as_integer_ratio(), unit.as_integer_ratio()
        columns.append([divide((p * b - a * q) * d, q * b * c) for p, q in map(Fraction.as_integer_ratio, column)])
    return np.ascontiguousarray(np.array(columns, dtype=dtype).T)
