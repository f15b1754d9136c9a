"""The slack Ω of the Sobel/Filar program and its derivatives, in floats."""

import math
from itertools import permutations
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse import csr_array

from nashcheck.core.arrays import Exact, Floats
from nashcheck.games.base import AnyGame
from nashcheck.games.loading import load_stochastic_game
from nashcheck.games.stochastic.arrays import arrays_of

V = TypeVar("V", Floats, Exact)


class Slack(NamedTuple):
    """`by_policy[s]` is the derivative of state s's Ω by its own slots; no other state's slots matter.

    `weights[j, k]` is the chance that k's opponents play their part of joint action j.
    """

    omega: Floats
    by_policy: Floats
    weights: Floats


class Guess(NamedTuple):
    """A point near a zero of the program. It is as near as a logit equilibrium with λ = `precision`; inf at a zero."""

    policy: Floats
    values: Floats
    precision: float


class SlackEquations:
    """Ω(s, a) = ρ + h(s) - reward - γ E[h(next)] for each slot, with rewards scaled to [0, 1].

    A discounted value is h(s) + ρ / (1 - γ). As h is `pinned` to 0 at the first state, the vector of values, indexed by
    block, holds each player's ρ in that state's entry. Under total reward there is no ρ, the rewards keep their zero,
    and h is pinned in the terminal states. A matrix game counts as one state, and the layout of `game` turns slots
    into its own kind of profile.
    """

    def __init__(self, game: AnyGame, *, common_unit: bool = False) -> None:
        self.game, played = game, load_stochastic_game(game, "a logit equilibrium")
        self.has_gain = not played.criterion.totals
        self.arrays = arrays = arrays_of(played).scaled(common_unit=common_unit, keep_zero=not self.has_gain)
        self.slots, self.blocks = len(arrays.slot_block), len(arrays.sizes)
        self.pinned = np.arange(arrays.states) == 0 if self.has_gain else arrays.is_terminal
        self.onward = arrays.transitions()
        self.onward.data *= arrays.gamma * ~self.pinned[arrays.next_states]
        # Where each slot stands among those of its state.
        self.position = np.arange(self.slots) - arrays.starts[arrays.slot_state * arrays.players]
        self.width = int(self.position.max()) + 1
        # The work of one Newton step: a pass over the joint actions, a block for each state, and a dense system.
        passes, dense = arrays.rewards.size * arrays.players // 30, arrays.states * self.width**3 + self.blocks**3
        self.cost = 1000 + passes + self.blocks**2 // 50 + dense // 40_000

    def padded(self, slots: Floats) -> Floats:
        """A row for each state."""
        rows = np.zeros((self.arrays.states, self.width))
        rows[self.arrays.slot_state, self.position] = slots
        return rows

    def levels(self, values: V) -> V:
        """ρ + h(s), from values with a row for each state."""
        return np.concatenate([values[:1], values[1:] + values[:1]]) if self.has_gain else values

    def from_levels(self, levels: Floats) -> Floats:
        return np.concatenate([levels[:1], levels[1:] - levels[:1]]) if self.has_gain else levels

    def returns(self, values: Floats) -> Floats:
        """The stage games: for each joint action and player, the reward and what follows it."""
        return np.asarray(self.arrays.rewards + self.onward @ values.reshape(-1, self.arrays.players))

    def _terms(self, policy: Floats, values: Floats) -> tuple[Floats, Floats, Floats]:
        arrays = self.arrays
        chances = policy[arrays.joint_slots]
        return chances, self.returns(values), np.column_stack([_others(chances, k) for k in range(arrays.players)])

    def _shortfall(self, values: Floats, weighted_returns: Floats) -> Floats:
        arrays = self.arrays
        here = self.levels(values.reshape(-1, arrays.players)).ravel()[arrays.slot_block]
        return np.asarray(here - np.bincount(arrays.joint_slots.ravel(), weighted_returns.ravel(), self.slots))

    def omega(self, policy: Floats, values: Floats) -> Floats:
        _, returns, weights = self._terms(policy, values)
        return self._shortfall(values, weights * returns)

    def slack(self, policy: Floats, values: Floats) -> Slack:
        arrays, width = self.arrays, self.width
        chances, returns, weights = self._terms(policy, values)
        positions = self.position[arrays.joint_slots]
        by_policy = np.zeros(arrays.states * width * width)
        for k, j in permutations(range(arrays.players), 2):
            cells = (arrays.joint_state * width + positions[:, k]) * width + positions[:, j]
            by_policy -= np.bincount(cells, returns[:, k] * _others(chances, k, j), len(by_policy))
        return Slack(self._shortfall(values, weights * returns), by_policy.reshape(-1, width, width), weights)

    def along_values(self, slack: Slack, change: Floats) -> Floats:
        """How Ω, which is linear in the values, moves with a change in them."""
        return self._shortfall(change, slack.weights * (self.onward @ change.reshape(-1, self.arrays.players)))

    def by_values(self, slack: Slack, mixtures: Floats) -> Floats:
        """The derivatives by the values of sums of Ω. Row (s, i) is for the weights `mixtures[s, i]` on s's slots."""
        arrays = self.arrays
        states, players, count = arrays.states, arrays.players, mixtures.shape[1]
        result = np.empty((states, count, states, players))
        for k in range(players):
            shares = mixtures[arrays.joint_state, :, self.position[arrays.joint_slots[:, k]]] * slack.weights[:, [k]]
            own = (mixtures * self.padded(1.0 * (arrays.slot_player == k))[:, None]).sum(axis=2)
            for i in range(count):
                gather = csr_array((-shares[:, i], np.arange(len(shares)), arrays.joint_starts))
                result[:, i, :, k] = (gather @ self.onward).toarray()
            result[range(states), :, range(states), k] += own
            result[1:, :, 0, k] += own[1:] * self.has_gain
        return result.reshape(states * count, self.blocks)

    def dense_jacobian(self, slack: Slack) -> Floats:
        """Of every Ω and then every block's sum, by the policy and then the values."""
        arrays = self.arrays
        real = np.flatnonzero(self.padded(np.ones(self.slots)))
        every = np.broadcast_to(np.eye(self.width), slack.by_policy.shape)
        top = np.hstack([block_diag(*slack.by_policy)[np.ix_(real, real)], self.by_values(slack, every)[real]])
        sums = np.zeros((self.blocks, top.shape[1]))
        sums[arrays.slot_block, np.arange(self.slots)] = 1
        return np.vstack([top, sums])

    def membership(self) -> Floats:
        """Entry (s, k, position) is 1 where that slot of state s is player k's."""
        return np.stack([self.padded(1.0 * (self.arrays.slot_player == k)) for k in range(self.arrays.players)], axis=1)

    def values_of(self, policy: Floats) -> Floats:
        """The policy's own values, at which Δ is 0."""
        slack = self.slack(policy, np.zeros(self.blocks))
        matrix = self.by_values(slack, self.membership() * self.padded(policy)[:, None])
        return np.asarray(np.linalg.solve(matrix, -self.arrays.block_sums(policy * slack.omega)))


def _others(chances: Floats, *left_out: int) -> Floats:
    columns = (column for k, column in enumerate(chances.T) if k not in left_out)
    return math.prod(columns, start=np.ones(len(chances)))
