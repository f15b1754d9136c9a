"""A stochastic game in floats, with proved bounds on their distance from the exact game.

Let u = 2^-53. A reward r is the float nearest to the exact expected reward, but never 0 unless that is. So it has the
right sign, and is off by at most u |r| + 2^-1074. Past the range of floats it is infinite, and for a formula NaN.

A row t of n chances and the exact row p have the same entries, and Σ |t - p| ≤ 8 (n + 1) u. If p came as fractions, t
is its rounding, and adding up outcomes that share a state costs n u more. Otherwise p = m / Σ m, where m is the meaning
of the given floats x. A float is the rounding of its meaning, or is within 2u of that rounding (`unrounded`), so
E = Σ |x - m| ≤ (2n + 1) u, up to factors that the slack below covers: Σ m is within 1/50 of 1, and n u < 1e-8. The
computed sum s of x is within (n - 1) u of the true one, so D = |s - Σ m| ≤ 3n u.

- If |s - 1| ≤ 2n u, t may be x. Then Σ |t - p| ≤ E + |Σ m - 1| ≤ E + D + 2n u ≤ (7n + 1) u.
- Else t is x / s, rounded. Then Σ |t - p| ≤ u + (E + D) / s ≤ (5n + 2) u × 50/49.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nashcheck.core.arrays import Floats, Indices, frozen
from nashcheck.games.entries import Slot
from nashcheck.games.stochastic.states import State

Mask: TypeAlias = NDArray[np.bool_]
Positions: TypeAlias = NDArray[np.int32]
_LEAST = math.ulp(0)


def row_error(entries: Any) -> Any:
    """The bound on Σ |t - p| for a row with so many entries, or for an array of such counts."""
    return 4 * (entries + 1) * math.ulp(1)


@dataclass(frozen=True, eq=False)
class FloatTable:
    """Joint actions are numbered through all states, in C order within each, and so are their outcomes.

    `shapes` has the numbers of actions, by state and player, and `rewards` is by joint action and player. A joint
    action `pays` if any of its outcomes does, even if those cancel. All arrays are read-only.
    """

    shapes: Indices
    rewards: Floats
    pays: Mask
    outcome_starts: Positions
    next_states: Positions
    chances: Floats

    def __post_init__(self) -> None:
        for array in vars(self).values():
            frozen(array)

    @classmethod
    def of(cls, states: Sequence[State]) -> Self:
        rows = [row for state in states for row in state.outcomes]
        rewards = [nonzero_float(reward) for state in states for own in state.expected_rewards for reward in own]
        return cls(
            np.array([state.shape for state in states]),
            np.reshape(rewards, (len(rows), -1)),
            np.array([any(any(outcome.rewards) for outcome in row) for row in rows]),
            np.cumsum([0, *map(len, rows)], dtype=np.int32),
            np.array([outcome.next for row in rows for outcome in row], dtype=np.int32),
            np.array([nonzero_float(outcome.probability) for row in rows for outcome in row]),
        )

    @cached_property
    def joint_starts(self) -> Indices:
        """The first joint action of each state, and then their number."""
        return frozen(np.concatenate([[0], np.cumsum(self.shapes.prod(axis=1))]))

    @cached_property
    def joint_state(self) -> Positions:
        return frozen(np.arange(len(self.shapes), dtype=np.int32).repeat(np.diff(self.joint_starts)))

    def by_state(self, moves: Mask) -> Mask:
        """Whether a state has any of these joint actions."""
        return np.logical_or.reduceat(moves, self.joint_starts[:-1])

    @cached_property
    def is_terminal(self) -> Mask:
        """The states that play never leaves, and in which nobody is paid."""
        ends, firsts = ~self.by_state(self.pays), self.outcome_starts[self.joint_starts[:-1]]
        for extreme in (np.minimum, np.maximum) if ends.any() else ():
            ends &= extreme.reduceat(self.next_states, firsts) == np.arange(len(ends))
        return frozen(ends)

    @cached_property
    def sources(self) -> tuple[Indices, Positions]:
        """Where each state's part begins, and the joint actions that can lead to it."""
        pairs = self.next_states.astype(np.int64) << 32
        pairs |= np.arange(len(self.rewards), dtype=np.int32).repeat(np.diff(self.outcome_starts))
        pairs.sort()
        return frozen(np.searchsorted(pairs, np.arange(len(self.shapes) + 1) << 32)), frozen(pairs.astype(np.int32))

    @cached_property
    def transitions(self) -> Any:
        """A CSR array from joint actions to next states, sorted, and with no repeats and no zeros."""
        from scipy.sparse import csr_array

        shape = (len(self.rewards), len(self.shapes))
        matrix = csr_array((self.chances, self.next_states, self.outcome_starts), shape=shape)
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        return matrix

    @cached_property
    def chance_error(self) -> float:
        """A bound on Σ |t - p| for every row t of `transitions`."""
        return float(row_error(int(np.diff(self.outcome_starts).max())))


def nonzero_float(number: Slot) -> float:
    """The nearest float, as the module's text says."""
    try:
        top, bottom = number.numerator, number.denominator
        return float(top / bottom or ((top > 0) - (top < 0)) * _LEAST)
    except OverflowError:
        return math.inf if number > 0 else -math.inf
    except AttributeError:
        return math.nan
