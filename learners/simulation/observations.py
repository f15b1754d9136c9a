"""What a learner's class is shown of a game, in NumPy: what each action earns and leads to against the others."""

from itertools import pairwise

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.games.stochastic.arrays import StochasticArrays


def expected_payoffs(table: Floats, opponents: list[Floats]) -> Floats:
    """`table` is a player's payoffs with the own action on the first axis."""
    for x in reversed(opponents):
        table = table.reshape(-1, len(x)).dot(x)
    return table


class StateModels:
    """One step of a stochastic game, at each decision point, against the policy that it was last made to `face`."""

    def __init__(self, arrays: StochasticArrays) -> None:
        self._arrays = arrays
        # A row for each outcome, and a column for each player.
        self._slots = arrays.joint_slots.repeat(np.diff(arrays.outcome_starts), axis=0)
        self._rewards = arrays.raw_outcome_rewards()
        actions = self._slots - arrays.starts[arrays.slot_block[self._slots]]
        self._cells = actions * arrays.states + arrays.next_states[:, None]
        firsts, self._starts = arrays.outcome_starts[arrays.joint_starts].tolist(), arrays.starts.tolist()
        self._outcomes = [(slice(*bounds), k) for bounds in pairwise(firsts) for k in range(arrays.players)]

    def face(self, policy: Floats) -> None:
        arrays, played = self._arrays, policy[self._slots]
        others = [np.delete(played, k, axis=1).prod(axis=1) for k in range(arrays.players)]
        self._weights = arrays.chances[:, None] * np.column_stack(others)
        self._expected = np.bincount(self._slots.ravel(), (self._weights * self._rewards).ravel())

    def rewards(self, point: int) -> Floats:
        """Each action's expected reward."""
        return self._expected[self._starts[point] : self._starts[point + 1]].astype(float)

    def moves(self, point: int) -> Floats:
        """Each action's chances of the next states."""
        outcomes, size = self._outcomes[point], self._starts[point + 1] - self._starts[point]
        chances = np.bincount(self._cells[outcomes], self._weights[outcomes], minlength=size * self._arrays.states)
        return chances.reshape(size, -1).astype(float, copy=False)
