"""The states of a game that keeps the arrays it was given."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import repeat
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nashcheck.core import limits
from nashcheck.core.arrays import Exact, Indices, frozen
from nashcheck.core.errors import InputError
from nashcheck.games.names import action_names
from nashcheck.games.stochastic.lazy import LazyTuple, StateNames, are_identical
from nashcheck.games.stochastic.meanings import (
    are_decimals,
    chance_weights,
    checked_chances,
    exact_reward,
    nearest_rewards,
)
from nashcheck.games.stochastic.states import Outcome, State, checked_row, row_place
from nashcheck.games.stochastic.table import FloatTable, Mask, Positions

# Each player's actions in one state.
ActionNames: TypeAlias = tuple[tuple[str, ...], ...]


@dataclass(frozen=True, eq=False)
class GivenArrays:
    """As in a `FloatTable`, but the rewards and chances are the user's own floats, which hold the exact meaning.

    `menus` has each state's index into a list of `ActionNames`, or -1 if its actions are numbered.
    """

    shapes: Indices
    menus: Positions
    rewards: NDArray[Any]
    outcome_starts: Positions
    next_states: Positions
    chances: NDArray[Any]

    def ending(self, ends: Mask, menu: int) -> "GivenArrays":
        """With a single joint action in each of the `ends`, which stays there and pays nothing."""
        counts = self.shapes.prod(axis=1)
        kept, lengths = ~ends.repeat(counts), np.diff(self.outcome_starts)
        stays, kept_outcomes = np.flatnonzero(ends), kept.repeat(lengths)
        rows = np.cumsum(np.where(ends, 0, counts))[stays]
        starts = np.r_[0, np.cumsum(lengths[kept])]
        return replace(
            self,
            shapes=np.where(ends[:, None], 1, self.shapes),
            menus=np.where(ends, menu, self.menus),
            rewards=np.insert(self.rewards[kept], rows, 0, axis=0),
            outcome_starts=np.r_[0, np.cumsum(np.insert(lengths[kept], rows, 1))].astype(np.int32),
            next_states=np.insert(self.next_states[kept_outcomes], starts[rows], stays),
            chances=np.insert(self.chances[kept_outcomes], starts[rows], 1),
        )


class ArrayStates(LazyTuple[State]):
    """Exact states, each made when it is first needed. The rewards must be finite, and the chances are checked here."""

    def __init__(self, given: GivenArrays, names: StateNames, menus: Sequence[ActionNames]) -> None:
        self.given, self.names, self.menus = given, names, tuple(menus)
        self._joint_starts = np.concatenate([[0], np.cumsum(given.shapes.prod(axis=1))])
        self._made: dict[int, State] = {}
        self._rows: dict[bytes, tuple[Fraction, ...]] = {}
        self._rewards: dict[float, Fraction] = {}
        for array in vars(given).values():
            frozen(array)
        chances = checked_chances(given.chances, given.outcome_starts, self._check_row)
        rewards = nearest_rewards(given.rewards)
        if are_identical(rewards, given.rewards):
            rewards = given.rewards
        pays = np.logical_or.reduce([column != 0 for column in rewards.T])
        self.table = FloatTable(given.shapes, rewards, pays, given.outcome_starts, given.next_states, chances)

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[State]:
        self.refuse_large()
        return iter(self._all)

    @property
    def passed_limit(self) -> str | None:
        """The limit on exact work that the game is past, in words."""
        if len(self) > limits.STATES:
            return f"{limits.STATES:,} states"
        return f"{limits.EXACT_OUTCOMES:,} outcomes" if len(self.given.chances) > limits.EXACT_OUTCOMES else None

    def refuse_large(self) -> None:
        if self.passed_limit:
            raise InputError(
                f"this needs every state in exact fractions, and the game is past the limit of {self.passed_limit} "
                "for that. `solve` and `exploitability` prove bounds from its arrays, and `save` writes it as .npz. "
                "For anything else, use a smaller game."
            )

    @cached_property
    def _all(self) -> tuple[State, ...]:
        return self[:]

    def _item(self, s: int) -> State:
        if state := self._made.get(s):
            return state
        joints = range(*self._joint_starts[s : s + 2])
        state = State(self.names[s], self.actions(s), tuple(map(self._outcomes, joints, self.exact_chances(joints))))
        if len(self._made) < limits.STATES:
            self._made[s] = state
        return state

    def actions(self, s: int) -> ActionNames:
        menu = self.given.menus[s]
        return self.menus[menu] if menu >= 0 else _numbered(tuple(self.given.shapes[s].tolist()))

    @cached_property
    def exact_reward_table(self) -> Exact:
        """By joint action and player."""
        self.refuse_large()
        distinct, positions = np.unique(self.given.rewards.ravel(), return_inverse=True)
        numbers = np.fromiter(map(exact_reward, distinct), dtype=object, count=len(distinct))
        return frozen(numbers[positions].reshape(self.given.rewards.shape))

    def exact_rewards(self, joint: int) -> tuple[Fraction, ...]:
        known, row = self._rewards, self.given.rewards[joint]
        return tuple(known[r] if r in known else known.setdefault(r, exact_reward(r)) for r in row)

    def _row(self, joint: int) -> NDArray[Any]:
        return self.given.chances[self.given.outcome_starts[joint] : self.given.outcome_starts[joint + 1]]

    def _check_row(self, joint: int) -> None:
        s = int(np.searchsorted(self._joint_starts, joint, side="right")) - 1
        cell = np.unravel_index(joint - self._joint_starts[s], self.given.shapes[s])
        checked_row(row_place(s, cell, self.names[s]), self._row(joint))

    def weights(self, joints: Iterable[int]) -> list[list[int]]:
        """For each joint action, integers in proportion to the exact chances of its outcomes."""
        return chance_weights(list(map(self._row, joints)))

    def exact_chances(self, joints: Iterable[int]) -> list[tuple[Fraction, ...]]:
        """Equal rows, which are common, share their fractions."""
        keys = {joint: self._row(joint).tobytes() for joint in joints}
        fresh = {key: joint for joint, key in keys.items() if key not in self._rows}
        for key, weights in zip(fresh, self.weights(fresh.values()), strict=True):
            self._rows[key] = tuple(map(Fraction, weights, repeat(sum(weights))))
        return [self._rows[key] for key in keys.values()]

    def _outcomes(self, joint: int, chances: tuple[Fraction, ...]) -> tuple[Outcome, ...]:
        targets = self.given.next_states[self.given.outcome_starts[joint] : self.given.outcome_starts[joint + 1]]
        return tuple(map(Outcome, targets.tolist(), chances, repeat(self.exact_rewards(joint))))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ArrayStates):
            return super().__eq__(other)
        mine, theirs = self.table, other.table
        parts = ("shapes", "rewards", "outcome_starts", "next_states")
        if not all(np.array_equal(getattr(mine, part), getattr(theirs, part)) for part in parts):
            return False
        arrays = map(are_identical, vars(self.given).values(), vars(other.given).values())
        if (self.names.given, self.menus) == (other.names.given, other.menus) and all(arrays):
            return True
        return bool(abs(mine.chances - theirs.chances).max() <= 2 * mine.chance_error) and super().__eq__(other)

    __hash__ = LazyTuple.__hash__

    def reward_bounds(self) -> tuple[tuple[Fraction, Fraction], ...]:
        """The floats are in the order of their meanings."""
        ends = ((int(column.argmin()), int(column.argmax())) for column in self.table.rewards.T)
        return tuple((self.exact_rewards(low)[k], self.exact_rewards(high)[k]) for k, (low, high) in enumerate(ends))

    def is_constant_sum(self) -> bool:
        rewards = self.table.rewards
        if self._is_zero_sum() or (rewards == rewards[0]).all():
            return True
        # Sums that differ mostly show at the extremes of the floats' sums.
        sums, first = (rewards / limits.PLAYERS).sum(axis=1), sum(self.exact_rewards(0))
        if any(sum(self.exact_rewards(int(joint))) != first for joint in (sums.argmin(), sums.argmax())):
            return False
        for places in (8, 4, 0):
            if are_decimals(rewards, places).all():
                return not np.ptp(np.rint(rewards * 10**places).sum(axis=1))
        distinct = np.unique(np.ascontiguousarray(rewards).view(f"V{rewards[0].nbytes}"), return_index=True)[1]
        return all(sum(map(exact_reward, self.given.rewards[joint])) == first for joint in distinct)

    def _is_zero_sum(self) -> bool:
        """Of two players. Opposite floats, and only those, mean opposite numbers."""
        rewards = self.table.rewards
        return rewards.shape[1] == 2 and np.array_equal(rewards[:, 0], -rewards[:, 1])

    def is_turn_based_zero_sum(self) -> bool:
        """Of two players. A state needs no exact look if one player's actions all have the same floats."""
        table, given = self.table, self.given
        doubtful = table.shapes.min(axis=1) > 1
        if not self._is_zero_sum() or self[int(doubtful.argmax())].mover is None:
            return False
        if doubtful.any():
            starts, lengths = table.outcome_starts[:-1], np.diff(table.outcome_starts)
            joints, first = np.arange(len(starts)), table.joint_starts[table.joint_state]
            column = (joints - first) % table.shapes[table.joint_state, 1]
            for twin in (joints - column, first + column):
                beside = (starts[twin] - starts).repeat(lengths) + np.arange(len(given.chances), dtype=np.int32)
                others = [own.take(beside, mode="clip") != own for own in (given.next_states, given.chances)]
                differs = np.logical_or.reduceat(others[0] | others[1], starts) | (lengths[twin] != lengths)
                doubtful &= table.by_state(differs | (table.rewards[twin, 0] != table.rewards[:, 0]))
        return all(self[s].mover is not None for s in np.flatnonzero(doubtful).tolist())


@lru_cache
def _numbered(shape: tuple[int, ...]) -> ActionNames:
    return action_names("", None, shape)
