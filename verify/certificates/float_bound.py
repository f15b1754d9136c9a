"""Proved bounds on a player's gaps in a stochastic game, from potentials that were found in floats.

For any vector h, let d(s, a) be the reward of action a plus the (discounted) expected h of the next state, minus h(s).
Let d(s) be its mean under the player's own policy, or its largest to bound a best response. Then the payoff from s is

- under average reward, between the least and the greatest d(s);
- under a discount, between h(s) + min d / (1 - γ) and h(s) + max d / (1 - γ);
- under total reward, with h = 0 where play has ended, at least h(s) if d ≥ 0 and at most h(s) if d ≤ 0. Never ending
  has a negative average reward, so d ≥ 0 also shows that play ends. Where h is -inf, a search of the graph, which no
  rounding affects, has shown that it may not.

d is a sum of products. If each term meets at most n roundings, those of the rewards and the policy included, its error
is at most n u / (1 - n u) of the sum of the terms' sizes, where u = 2^-53 (Higham, 2002, lemma 3.1). The chances add
their `chance_error` times the largest |h| that can follow. Every array has a column for each policy.

Where play can loop at no cost, d is exactly 0 in a loop, which no such bound shows. But comparisons do: d ≤ 0 for an
action that never pays more than 0 and never leads to a greater h, and likewise d ≥ 0. Call such an action *level*.
The first T rewards are expected to sum to h(s) - h(state at T) plus the d on the way.

- Above, each action must have d < 0, or be level in a state with h ≥ 0. If infinitely many of the first kind are
  expected, the sum falls without bound. Otherwise the chance that h(state at T) < 0 tends to 0.
- Below, the own action must have d > 0 or be level, and from every state the policy must be able to reach one with
  d > 0 or h ≤ 0. So in a recurrent class the sum grows without bound, or h is constant and at most 0.

The player's own mixture in a state counts as one action, which is level if all those in use are. Without free loops,
a level action is only a second way to show that d ≤ 0.
"""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nashcheck.core.arrays import Floats, Indices
from nashcheck.core.numbers import nearest_float
from nashcheck.games.kept import once_per_game
from nashcheck.games.stochastic.flat_policy import others_chances, roles_of
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.games.stochastic.lazy import ArrayStart
from nashcheck.games.stochastic.table import Mask, row_error

# Twice the unit roundoff, which leaves room for 1 / (1 - n u) and for the rounding of the bounds themselves.
EPSILON = math.ulp(1)
# More than all that underflow can lose, as a share of the largest number, or of 1.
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


@once_per_game
def rounding_share(game: StochasticGame) -> float:
    """n u for d, with room to spare."""
    table, widest = game.table, game.table.shapes.max()
    terms = np.diff(table.outcome_starts).max() + np.diff(table.joint_starts).max() + widest
    return float(EPSILON * (terms + policy_roundings([widest], len(game.players)) + 8))


@once_per_game
def _start(game: StochasticGame) -> tuple[Indices, Floats]:
    states = np.flatnonzero(chances := game.start_chances)
    return states, chances[states, None]


class Residuals:
    """d for player k. `rewards` are by joint action, and each was rounded once. Level actions need their signs."""

    has_exact_signs = True

    def __init__(self, game: StochasticGame, rewards: Floats, policies: Floats, k: int) -> None:
        self.game, self.criterion, self.rewards = game, game.criterion, rewards[:, None]
        self.transitions, self.role = game.table.transitions, roles_of(game)[k]
        self.own, self.weights = policies[self.role.slots], others_chances(roles_of(game), policies, k)
        self._policies, self._player = policies, k
        self.share, sizes = rounding_share(game), abs(self.rewards)
        self.reward_error = self.share * self._mean(sizes) + UNDERFLOW * (1 + sizes.max())

    @cached_property
    def possible(self) -> Mask:
        """Where the `weights` are above 0, had none of them underflowed."""
        return np.asarray(others_chances(roles_of(self.game), self._policies > 0, self._player))

    def _mean(self, by_joint: Floats) -> Floats:
        return np.asarray(self.role.gather @ (self.weights * by_joint))

    def _can(self, by_joint: Mask) -> Mask:
        """By action: whether this holds for some joint action that the others make possible."""
        return np.asarray(self.role.gather @ (self.possible & by_joint) > 0)

    def _over_successors(self, extreme: np.ufunc, h: Floats) -> Floats:
        return np.asarray(extreme.reduceat(h[self.transitions.indices], self.transitions.indptr[:-1]))

    def _returns(self, h: Floats) -> tuple[Floats, float]:
        """By action, its reward and the discounted h that follows. Then the share of the latter that rounding costs."""
        returns = self.transitions @ h
        returns *= float(self.criterion.gamma)
        returns += self.rewards
        return self._mean(returns), self.share

    def by_action(self, potentials: Floats) -> Interval:
        """d(s, a). Under total reward it is -inf where a state with that potential may follow."""
        endless, sizes = potentials == -np.inf, self.role.sizes
        h = np.where(endless, 0, potentials)
        returns, share = self._returns(h)
        here, largest = h.repeat(sizes, axis=0), abs(h).max(axis=0)
        d, share = returns - here, share + self.game.table.chance_error
        d[np.isinf(d)] = np.nan  # An overflow has the sign of one term, however small the chance of that is.
        if not self.criterion.totals:
            error = self.reward_error + (share + self.share) * largest
            return Interval(d - error, d + error)
        # One state's total may dwarf the others'.
        error = share * self._mean(self._over_successors(np.maximum, abs(h))) + self.share * abs(here)
        error += self.reward_error + UNDERFLOW * largest
        ends = Interval(d - error, d + error)
        if endless.any():
            risky = self._can(self._over_successors(np.minimum, potentials) == -np.inf)
            return Interval(*(np.where(risky, -np.inf, end) for end in ends))
        return ends

    def _pooled(self, by_action: Floats, *, best: bool) -> Floats:
        if best:
            return np.maximum.reduceat(by_action, self.role.starts)
        return np.add.reduceat(self.own * np.where(self.own > 0, by_action, 0), self.role.starts)

    def of(self, potentials: Floats, *, best: bool) -> Interval:
        """d(s)."""
        return Interval(*(self._pooled(end, best=best) for end in self.by_action(potentials)))

    def payoffs(self, potentials: Interval, *, best: tuple[bool, bool]) -> Interval:
        """By state, from one vector for each end. Both ends are NaN for a policy of which nothing is proved.

        `best` says of each end whether it bounds a best response, or else the player's own policy.
        """
        first = self.by_action(potentials.low)
        second = first if potentials.high is potentials.low else self.by_action(potentials.high)
        below, above = self._pooled(first.low, best=best[0]), self._pooled(second.high, best=best[1])
        finite = np.isfinite(potentials.low) & np.isfinite(potentials.high)
        if self.criterion.free_loops:
            proved = finite & self._earns(potentials.low, below)
            proved &= self._caps(potentials.high, second.high) if best[1] else self._caps_own(potentials.high, above)
        elif self.criterion.totals:
            ended = self.game.table.is_terminal[:, None]
            endless = (potentials.low == -np.inf) & (potentials.high == -np.inf)
            if best[1] and self.has_exact_signs and ((above > 0) & ~ended).any():
                above = self._pooled(np.where(self._is_level(potentials.high, 1), 0, second.high), best=True)
            signs = (below >= 0) & (above <= 0) & finite
            proved = np.where(ended, (potentials.low == 0) & (potentials.high == 0), endless | signs)
        else:
            horizon = nearest_float(self.criterion.horizon)
            rates = Interval(below.min(axis=0) * horizon, above.max(axis=0) * horizon).rounded_out(2)
            ends = (rate + h * (not self.criterion.averages) for rate, h in zip(rates, potentials, strict=True))
            potentials = Interval(*ends).rounded_out(2)
            proved = finite & np.isfinite(potentials.low) & np.isfinite(potentials.high)
        return Interval(*(np.where(proved.all(axis=0), end, np.nan) for end in potentials))

    def _is_level(self, h: Floats, sign: int) -> Mask:
        """By action: whether it never pays more than 0 and never leads to a greater h, or with -1 never less."""
        rises = self._over_successors(np.maximum, sign * h) > sign * h[self.game.table.joint_state]
        return ~self._can(rises | (sign * self.rewards > 0))

    def _caps(self, h: Floats, d: Floats) -> Mask:
        """By state: the condition above, for every policy."""
        allowed = (d < 0) | (self._is_level(h, 1) & (h >= 0).repeat(self.role.sizes, axis=0))
        return np.logical_and.reduceat(allowed, self.role.starts)

    def _is_own_level(self, h: Floats, sign: int) -> Mask:
        return np.logical_and.reduceat(self._is_level(h, sign) | (self.own == 0), self.role.starts)

    def _caps_own(self, h: Floats, d: Floats) -> Mask:
        return (d < 0) | (self._is_own_level(h, 1) & (h >= 0))

    def _earns(self, h: Floats, d: Floats) -> Mask:
        """By state: the condition below, for the own policy, and so for a best response too."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import dijkstra

        used, table = self.own > 0, self.game.table
        holds, targets = (d > 0) | self._is_own_level(h, -1), (h <= 0) | (d > 0)
        for column, joints in enumerate((self.possible & used[self.role.played]).T):
            moves = self.transitions[joints].tocoo()
            backwards = csr_array(
                (np.ones(moves.nnz), (moves.col, table.joint_state[joints][moves.row])), (len(h),) * 2
            )
            holds[:, column] &= dijkstra(backwards, indices=np.flatnonzero(targets[:, column]), min_only=True) < np.inf
        return holds

    def gaps(self, own: Interval, best: Interval) -> Interval:
        """The `differences`, from potentials as `payoffs` takes them."""
        return self.differences(self.payoffs(own, best=(False, False)), self.payoffs(best, best=(True, True)))

    def differences(self, own: Interval, best: Interval) -> Interval:
        """The gaps between these payoffs, in rows: from the worst state, from the start, and from each state."""
        # Where the others keep play from ending, the player loses nothing by any choice.
        ends = (np.where(best.high == -np.inf, 0, gap) for gap in (best.low - own.high, best.high - own.low))
        low, high = (np.maximum(end, 0) for end in Interval(*ends).rounded_out(2))
        states, chances = _start(self.game)
        # The start's chances are off as a row of the table is.
        slack = row_error(len(states)) * np.where(np.isfinite(high[states]), high[states], 0).max(axis=0)
        means = Interval(
            (np.where(low[states] == np.inf, 1, chances) * low[states]).sum(axis=0),
            (np.maximum(chances, UNDERFLOW) * high[states]).sum(axis=0),
        ).rounded_out(len(states) + 3)
        means = means.widened(slack) if isinstance(self.game.start, ArrayStart) else means
        return Interval(np.vstack([low.max(axis=0), means.low, low]), np.vstack([high.max(axis=0), means.high, high]))
