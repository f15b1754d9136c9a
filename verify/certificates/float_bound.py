"""Proved bounds on a player's gaps in a stochastic game, from potentials that were found in floats.

For any vector h, let d(s, a) be the reward of action a plus the (discounted) expected h of the next state, minus h(s).
Let d(s) be its mean under the player's own policy, or its largest to bound a best response. Then the payoff from s is

- under average reward, between the least and the greatest d(s);
- under a discount, between h(s) + min d / (1 - γ) and h(s) + max d / (1 - γ);
- under total reward, with h = 0 where play has ended, at least h(s) if d ≥ 0 and at most h(s) if d ≤ 0. Never ending
  has a negative average reward, so d ≥ 0 also shows that play ends. Where h is -inf, a search of the graph, which no
  rounding affects, has shown that it may not.

d is a sum of products. If each term meets at most n roundings, those of the game's and the policy's numbers included,
its error is at most n u / (1 - n u) of the sum of the terms' sizes, where u = 2^-53 (Higham, 2002, lemma 3.1).
Every array has a column for each policy.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.games.stochastic.arrays import StochasticArrays

# Twice the unit roundoff, which leaves room for 1 / (1 - n u) and for the rounding of the bounds themselves.
EPSILON = math.ulp(1)
# More than all that underflow can lose, as a share of the largest number. Rewards are at most 1 in size.
UNDERFLOW = 1e-290


class Interval(NamedTuple):
    low: Floats
    high: Floats

    def widened(self, by: Floats) -> "Interval":
        """Infinite ends stay as they are."""
        margin = np.where(np.isfinite(by), by, 0)
        return Interval(self.low - margin, self.high + margin)

    def rounded_out(self, roundings: int) -> "Interval":
        low, high = (np.where(np.isfinite(end), abs(end), 0) * roundings * EPSILON for end in self)
        return Interval(self.low - low, self.high + high)


def policy_roundings(sizes: Iterable[int], players: int) -> int:
    """Those in a joint action's chance: each probability was read as a float and divided by a sum."""
    return players * (int(max(sizes)) + 6)


class Residuals:
    """d for player k. `rewards` are by joint action, and each was rounded once."""

    def __init__(self, arrays: StochasticArrays, rewards: Floats, policies: Floats, k: int) -> None:
        from scipy.sparse import csr_array

        self.arrays, self.rewards, self.criterion = arrays, rewards[:, None], arrays.game.criterion
        self.transitions, joints = arrays.transitions(), np.arange(len(rewards))
        self.links = self.transitions.copy()
        self.links.data[:] = 1
        own, others = arrays.slot_player == k, policies[np.delete(arrays.joint_slots, k, axis=1)]
        self.own, self.weights, self.possible = policies[own], others.prod(axis=1), (others > 0).all(axis=1)
        self.gather = csr_array((np.ones(len(joints)), ((np.cumsum(own) - 1)[arrays.joint_slots[:, k]], joints)))
        self.states = arrays.slot_state[own]
        self.starts = np.flatnonzero(np.diff(self.states, prepend=-1))
        terms = np.diff(arrays.outcome_starts).max() + np.diff(arrays.joint_starts).max() + arrays.sizes.max()
        self.share = EPSILON * (terms + policy_roundings(arrays.sizes, arrays.players) + 8)

    def of(self, potentials: Floats, *, best: bool) -> Interval:
        """d(s). It is -inf where a state with that potential may follow."""
        endless = potentials == -np.inf
        h, gamma = np.where(endless, 0, potentials), self.arrays.gamma
        d = self.gather @ (self.weights * (self.rewards + gamma * (self.transitions @ h))) - h[self.states]
        sizes = self.gather @ (self.weights * (abs(self.rewards) + self.transitions @ abs(h))) + abs(h[self.states])
        error = self.share * sizes + UNDERFLOW * (1 + abs(h).max(axis=0))
        risky = np.zeros(d.shape, dtype=bool)
        if endless.any():
            successors = self.links @ endless.astype(float)
            risky = self.gather @ (self.possible * successors) > 0
        if best:
            ends = (np.where(risky, -np.inf, end) for end in (d - error, d + error))
            return Interval(*(np.maximum.reduceat(end, self.starts) for end in ends))
        ends = (np.where(risky & (self.own > 0), -np.inf, self.own * end) for end in (d - error, d + error))
        return Interval(*(np.add.reduceat(end, self.starts) for end in ends))

    def payoffs(self, potentials: Interval, *, best: bool) -> Interval:
        """By state, from one vector for each end. Both ends are NaN for a policy of which nothing is proved."""
        below = self.of(potentials.low, best=best)
        above = below if potentials.high is potentials.low else self.of(potentials.high, best=best)
        if self.criterion.totals:
            ended = np.isin(np.arange(self.arrays.states), list(self.arrays.game.terminals))[:, None]
            endless = (potentials.low == -np.inf) & (potentials.high == -np.inf)
            signs = (below.low >= 0) & (above.high <= 0) & np.isfinite(potentials).all(axis=0)
            proved = np.where(ended, (potentials.low == 0) & (potentials.high == 0), endless | signs).all(axis=0)
            return Interval(*(np.where(proved, end, np.nan) for end in potentials))
        horizon = float(self.criterion.horizon)
        rates = Interval(below.low.min(axis=0) * horizon, above.high.max(axis=0) * horizon).rounded_out(2)
        ends = (rate + h * (not self.criterion.averages) for rate, h in zip(rates, potentials, strict=True))
        proved = np.isfinite(potentials).all(axis=(0, 1))
        return Interval(*(np.where(proved, end, np.nan) for end in ends)).rounded_out(2)

    def gaps(self, own: Interval, best: Interval) -> Interval:
        """In rows: from the worst state, from the start, and from each state. The arguments are as for `payoffs`."""
        own, best = self.payoffs(own, best=False), self.payoffs(best, best=True)
        # Where the others keep play from ending, the player loses nothing by any choice.
        ends = (np.where(best.high == -np.inf, 0, gap) for gap in (best.low - own.high, best.high - own.low))
        low, high = (np.maximum(end, 0) for end in Interval(*ends).rounded_out(2))
        start = self.arrays.game.start
        states, chances = [s for s, _ in start], np.array([[float(chance)] for _, chance in start])
        means = Interval(
            (np.where(low[states] == np.inf, 1, chances) * low[states]).sum(axis=0),
            (np.maximum(chances, UNDERFLOW) * high[states]).sum(axis=0),
        ).rounded_out(len(start) + 3)
        return Interval(np.vstack([low.max(axis=0), means.low, low]), np.vstack([high.max(axis=0), means.high, high]))
