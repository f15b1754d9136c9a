"""Try: nashcheck verify big-match --discount 0.5 --learner examples/minimax_q.py:MinimaxQ --seeds 4"""

import numpy as np
from scipy.optimize import linprog


def maximin(table):
    """The row player's safest strategy and its value: with positive entries, the least Σw such that wᵀA ≥ 1."""
    low, span = table.min(), np.ptp(table) or 1
    positive = 1 + (table - low) / span
    w = linprog(np.ones(len(table)), -positive.T, -np.ones(table.shape[1])).x.clip(0)
    return w / w.sum(), low + span * (1 / w.sum() - 1)


class MinimaxQ:
    """Minimax-Q for two players, which explores uniformly."""

    claim = "zero-sum-stochastic"

    def __init__(self, start, player, game, discount=0.9):
        self.player, self.discount = player, discount
        widths = [state.shape[1 - player] for state in game.states]
        # The random start breaks ties.
        self.q = [np.outer(x, np.full(width, 1e-3)) for x, width in zip(start, widths, strict=True)]
        self.plays = [np.zeros(table.shape) for table in self.q]
        self.strategies, self.values = list(start), np.zeros(len(start))
        self.due = np.ones(len(start))

    def policy(self, state):
        return self.strategies[state]

    def behaviour(self, state):
        return np.full(len(self.q[state]), 1 / len(self.q[state]))

    def observe(self, state, action, reward, next_state, joint_action, done):
        q, plays, cell = self.q[state], self.plays[state], (action, joint_action[1 - self.player])
        target = reward if done else reward + self.discount * self.values[next_state]
        plays[cell] += 1
        q[cell] += (target - q[cell]) / (1 + plays[cell]) ** 0.7
        # A linear program takes a millisecond, so a state is solved again only when its visits have grown by a tenth.
        if plays.sum() >= self.due[state]:
            self.strategies[state], self.values[state] = maximin(q)
            self.due[state] = 1.1 * plays.sum()
