"""Try: nashcheck verify iterated-prisoners-dilemma --learner examples/lola.py:Lola --seeds 2 --steps 300"""

import numpy as np


def softmax(logits):
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


class Lola:
    """Learning with opponent-learning awareness, with exact gradients, for two players with fixed numbers of actions.

    With logits θ and payoffs V, a step follows ∇₁V₁ + lookahead × (∇₁∇₂V₂) ∇₂V₁: the player's own gradient, and what
    the player gains by shaping the opponent's next gradient step. With no lookahead it is plain policy gradient.
    """

    def __init__(self, start, player, game, discount=0.9, step=5.0, lookahead=25.0):
        self.player, self.discount, self.step, self.lookahead = player, discount, step, lookahead
        count, shape = len(game.states), game.states[0].shape
        self.logits, self.opponent = np.log(start), np.zeros((count, shape[1 - player]))
        self.rewards = np.array([state.expected_rewards for state in game.states], dtype=float)
        self.rewards = self.rewards.reshape(count, *shape, 2)
        self.moves, self.opening = np.zeros((count, *shape, count)), np.zeros(count)
        for s, state in enumerate(game.states):
            for cell, outcomes in zip(np.ndindex(shape), state.outcomes, strict=True):
                for outcome in outcomes:
                    self.moves[s, *cell, outcome.next] += outcome.probability
        for s, chance in game.start:
            self.opening[s] = chance

    def policy(self, state):
        return softmax(self.logits[state : state + 1])[0]

    def gradients(self, mine, theirs):
        """By the policy gradient theorem: of both payoffs per step, in my logits and in the opponent's."""
        x, y = (mine, theirs) if self.player == 0 else (theirs, mine)
        inverse = np.linalg.inv(np.eye(len(x)) - self.discount * np.einsum("sa,sb,sabt->st", x, y, self.moves))
        values = inverse @ np.einsum("sa,sb,sabk->sk", x, y, self.rewards)
        advantages = self.rewards + self.discount * self.moves @ values - values[:, None, None]
        visits = (1 - self.discount) * self.opening @ inverse
        terms = np.einsum("s,sa,sb,sabk->ksab", visits, x, y, advantages)
        return terms.sum(axis=3 - self.player), terms.sum(axis=2 + self.player)

    def update(self, state, opponents):
        self.opponent[state] = opponents[0]
        if state < len(self.logits) - 1:
            return  # A sweep shows the states in order, so the opponent's whole policy is known at the last.
        me, mine, h = self.player, softmax(self.logits), 1e-6
        in_mine, in_theirs = self.gradients(mine, self.opponent)
        # The second derivative along ∇₂V₁, by a finite difference.
        nudged = self.opponent * np.exp(h * in_theirs[me])
        shaping = (self.gradients(mine, nudged / nudged.sum(axis=1, keepdims=True))[0] - in_mine)[1 - me] / h
        self.logits += self.step * (in_mine[me] + self.lookahead * shaping)
