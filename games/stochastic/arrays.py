"""A stochastic game as flat arrays of floats, for simulation and for numerical search."""

import copy
import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import chain
from operator import truediv
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nashcheck.core.arrays import Exact, Floats, Indices, to_floats
from nashcheck.games.kept import once_per_game
from nashcheck.games.stochastic.array_states import ArrayStates
from nashcheck.games.stochastic.flat_policy import roles_of
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.games.stochastic.states import Outcome


class StochasticArrays:
    """A policy is one vector of *slots*: the actions of each player in each state, state by state.

    Block `s * players + k` of it runs from `starts[block]` to `starts[block + 1]`. Joint actions are numbered through
    all states, and so are their outcomes. `rewards` are expected ones, as (reward - `lows`) / `units`, within [0, 1].
    Get them by `arrays_of`, and change none.
    """

    def __init__(self, game: StochasticGame) -> None:
        self.game, table = game, game.table
        self.states, self.players = table.shapes.shape
        self.gamma = float(game.criterion.gamma)
        self.sizes = table.shapes.flatten()
        self.starts = np.r_[0, np.cumsum(self.sizes)]
        self.slot_block = np.arange(len(self.sizes)).repeat(self.sizes)
        self.slot_state, self.slot_player = np.divmod(self.slot_block, self.players)

        # Compiled code takes 64-bit indices, and arrays that can be written.
        self.joint_starts, self.joint_state = table.joint_starts.copy(), table.joint_state.astype(np.int64)
        self.outcome_starts = table.outcome_starts.astype(np.int64)
        self.next_states, self.chances = table.next_states.astype(np.int64), table.chances.copy()
        self.joint_slots = np.stack([role.slots[role.played] for role in roles_of(game)], axis=1, dtype=np.int64)

        self.lows = [low for low, _ in game.reward_bounds]
        self.units = [high - low or Fraction(1) for low, high in game.reward_bounds]

    def scaled(self, *, common_unit: bool = False, keep_zero: bool = False) -> "StochasticArrays":
        """With `keep_zero` the lows are 0, as total reward needs: there a shift would change the game."""
        if not (common_unit or keep_zero):
            return self
        arrays = copy.copy(self)
        vars(arrays).pop("rewards", None)
        arrays.lows = [Fraction(0)] * self.players if keep_zero else self.lows
        arrays.units = [max(self.units)] * self.players if common_unit else self.units
        return arrays

    @cached_property
    def outcomes(self) -> list[Outcome]:
        return [outcome for state in self.game.states for row in state.outcomes for outcome in row]

    @cached_property
    def exact_rewards(self) -> Exact:
        if isinstance(states := self.game.states, ArrayStates):
            return states.exact_reward_table
        return _table([rewards for state in states for rewards in state.expected_rewards])

    @cached_property
    def rewards(self) -> Floats:
        if self.game.is_large:  # Halves, so that no difference overflows.
            lows, units = (np.array([float(number / 2) for number in each]) for each in (self.lows, self.units))
            return np.asarray((self.game.table.rewards / 2 - lows) / np.maximum(units, math.ulp(0)))
        return self.rescaled(self.exact_rewards, truediv, float)

    @property
    def outcome_states(self) -> Indices:
        """The state from which each outcome leads."""
        return self.joint_state.repeat(np.diff(self.outcome_starts))

    @property
    def is_terminal(self) -> NDArray[np.bool_]:
        return self.game.has_ended.copy()

    def rescaled(self, rewards: Exact, divide: Callable[[int, int], object], dtype: type) -> Exact:
        """(reward - low) / unit, as `divide` makes it of a numerator and a denominator."""
        return _rescaled(rewards, self.lows, self.units, divide, dtype)

    def transitions(self) -> Any:
        """A sparse matrix from joint actions to next states."""
        from scipy.sparse import csr_array

        shape = (len(self.joint_state), self.states)
        return csr_array((self.chances, self.next_states, self.outcome_starts), shape=shape, copy=True)

    def outcome_rewards(self, lows: Sequence[Fraction], units: Sequence[Fraction]) -> Floats:
        return self._by_outcome(lambda rewards: _rescaled(rewards, lows, units, truediv, float))

    def raw_outcome_rewards(self) -> Floats:
        """In the game's own units."""
        return self._by_outcome(to_floats)

    def _by_outcome(self, convert: Callable[[Exact], Floats]) -> Floats:
        if self.game.is_from_arrays:
            return convert(self.exact_rewards).repeat(np.diff(self.outcome_starts), axis=0)
        return convert(_table([outcome.rewards for outcome in self.outcomes]))

    def block_sums(self, slots: Floats) -> Floats:
        return np.add.reduceat(slots, self.starts[:-1])

    def softmax(self, logits: Floats) -> Floats:
        return np.exp(self.log_softmax(logits))

    def log_softmax(self, logits: Floats) -> Floats:
        shifted = logits - np.maximum.reduceat(logits, self.starts[:-1])[self.slot_block]
        return np.asarray(shifted - np.log(self.block_sums(np.exp(shifted)))[self.slot_block])


@once_per_game
def arrays_of(game: StochasticGame) -> StochasticArrays:
    return StochasticArrays(game)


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
