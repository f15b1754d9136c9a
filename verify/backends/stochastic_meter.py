"""Gaps and payoffs of many policies of a stochastic game."""

from fractions import Fraction
from itertools import chain, product

import numpy as np

from nashcheck.core.arrays import Floats, Indices
from nashcheck.games.stochastic import StochasticGame
from nashcheck.games.stochastic_arrays import StochasticArrays
from nashcheck.games.unichain import ChainStructure
from nashcheck.verify.backends.meter import Beliefs, Meter
from nashcheck.verify.certificates.decision_process import (
    Move,
    Response,
    best_response,
    fraction,
    joint_moves,
    optimise,
)

_BATCH_NUMBERS = 2**21
# A linear solve loses a digit for each digit of the horizon.
_LONGEST_HORIZON = 1e6


class StochasticMeter(Meter):
    """A player's range reaches from the least payoff that any policies give them to the greatest.

    Where each policy has one set of values, policy iteration runs in floats on many at once. In other games floats
    could not tell a small chance of leaving a state from none, so the exact checker is used.
    """

    def __init__(self, game: StochasticGame, structure: ChainStructure | None) -> None:
        self.arrays = arrays = StochasticArrays(game)
        self._transitions = arrays.transitions()
        self._horizon, self._averages = float(game.criterion.horizon), game.criterion.averages
        self._in_floats = structure.holds if structure else self._horizon < _LONGEST_HORIZON
        super().__init__(game.layout, [self._range(k) or Fraction(1) for k in range(arrays.players)])

    def _range(self, k: int) -> Fraction:
        arrays = self.arrays
        if self._in_floats:
            moves, starts = self._transitions.toarray()[None], arrays.joint_starts
            ends = (self._best(sign * arrays.rewards[None, :, k], moves, starts).max() for sign in (1, -1))
            return Fraction(round(sum(ends), 12)) * arrays.units[k]
        gains = joint_moves(arrays.game, k)
        losses = [[Move(-move.reward, move.chances) for move in moves] for moves in gains]
        return sum(
            (fraction(max(optimise(p, arrays.game.criterion, [0] * len(p))[0])) for p in (gains, losses)), Fraction(0)
        )

    def _evaluate(self, rewards: Floats, moves: Floats) -> tuple[Floats, Floats]:
        """Payoffs by starting state, and potentials that are 0 at the first, for a batch of chains."""
        system = np.eye(moves.shape[1]) - self.arrays.gamma * moves
        system[:, :, 0] = 1
        potentials = np.asarray(np.linalg.solve(system, rewards[..., None])[..., 0], dtype=float)
        gains = potentials[:, :1].copy()
        potentials[:, 0] = 0
        return gains * self._horizon + potentials * (not self._averages), potentials

    def _best(self, rewards: Floats, moves: Floats, starts: Indices) -> Floats:
        """Policy iteration on a batch of processes, whose actions for state s run from `starts[s]`."""
        batch, counts = np.arange(len(rewards))[:, None], np.diff(starts)
        options = starts[:-1, None] + np.minimum(np.arange(counts.max()), counts[:, None] - 1)
        chosen = starts[:-1] + rewards[:, options].argmax(axis=2)
        for _ in range(1000):
            payoffs, potentials = self._evaluate(rewards[batch, chosen], moves[batch, chosen])
            scores = rewards + self.arrays.gamma * (moves @ potentials[..., None])[..., 0]
            greedy = starts[:-1] + scores[:, options].argmax(axis=2)
            better = scores[batch, greedy] > scores[batch, chosen] + 1e-12 * (1 + abs(potentials).max())
            if not better.any():
                break
            chosen = np.where(better, greedy, chosen)
        return payoffs

    def _process(self, policies: Floats, k: int) -> tuple[Floats, Floats, Floats, Indices]:
        """Player k's own probabilities, and the rewards and transitions of k's actions, for a batch of policies."""
        from scipy.sparse import csr_array

        arrays = self.arrays
        weights = policies.T[:, np.delete(arrays.joint_slots, k, axis=1)].prod(axis=2)
        own = arrays.slot_player == k
        batch, joints = weights.shape
        rows = np.arange(batch)[:, None] * own.sum() + (np.cumsum(own) - 1)[arrays.joint_slots[:, k]]
        gather = csr_array((weights.ravel(), (rows.ravel(), np.tile(np.arange(joints), batch))))
        rewards = (gather @ arrays.rewards[:, k]).reshape(batch, -1)
        moves = (gather @ self._transitions).toarray().reshape(batch, -1, arrays.states)
        return policies.T[:, own], rewards, moves, np.r_[0, np.cumsum(arrays.sizes[k :: arrays.players])]

    def _batches(self, policies: Floats) -> list[slice]:
        size = max(1, _BATCH_NUMBERS // (len(policies) * self.arrays.states))
        return [slice(start, start + size) for start in range(0, policies.shape[1], size)]

    def _own(self, own: Floats, rewards: Floats, moves: Floats, starts: Indices) -> tuple[Floats, Floats]:
        """`_evaluate` for the player's own policy in a `_process`."""
        mixed = (own * rewards, own[..., None] * moves)
        return self._evaluate(*(np.add.reduceat(each, starts[:-1], axis=1) for each in mixed))

    def _exact(self, policies: Floats, k: int) -> list[Response]:
        game = self.arrays.game
        return [best_response(game, game.profile(self.layout.listed(policy)), k) for policy in policies.T]

    def measure(self, policies: Floats) -> tuple[Floats, Floats]:
        """Gaps, and payoffs from the first state, in the game's units, with a row for each player."""
        arrays = self.arrays
        gaps, payoffs = np.zeros((2, arrays.players, policies.shape[1]))
        for k in range(arrays.players):
            if not self._in_floats:
                gaps[k], payoffs[k] = zip(*((max(r.gaps), r.payoffs[0]) for r in self._exact(policies, k)), strict=True)
                continue
            for part in self._batches(policies):
                own, rewards, moves, starts = self._process(policies[:, part], k)
                earned, unit = self._own(own, rewards, moves, starts)[0], float(arrays.units[k])
                gaps[k, part] = unit * np.maximum((self._best(rewards, moves, starts) - earned).max(axis=1), 0)
                payoffs[k, part] = unit * earned[:, 0] + float(arrays.lows[k]) * self._horizon
        return gaps, payoffs

    def gaps(self, policies: Floats) -> Floats:
        return np.asarray(self.measure(policies)[0] / self.ranges[:, None])

    def action_values(self, policies: Floats) -> Floats:
        """Q-values: the reward of an action, and the potential that follows it under the policy itself."""
        arrays, values = self.arrays, np.zeros(policies.shape)
        for k in range(arrays.players):
            slots = arrays.slot_player == k
            if not self._in_floats:
                values[slots] = np.array([list(chain(*r.action_values)) for r in self._exact(policies, k)]).T
                continue
            for part in self._batches(policies):
                own, rewards, moves, starts = self._process(policies[:, part], k)
                onward = (moves @ self._own(own, rewards, moves, starts)[1][..., None])[..., 0]
                values[slots, part] = float(arrays.units[k]) * (rewards + arrays.gamma * onward).T
        return values

    def beliefs(self, policies: Floats, estimates: Floats) -> Beliefs:
        """The TD error is Δ = Σ π Ω with the learner's own ρ and v."""
        arrays, td_error = self.arrays, np.zeros(policies.shape[1])
        for k, part in product(range(arrays.players), self._batches(policies)):
            own, rewards, moves, starts = self._process(policies[:, part], k)
            rho, v = estimates[part, k, :1], estimates[part, k, 1:]
            earned = (
                rewards * float(arrays.units[k]) + float(arrays.lows[k]) + arrays.gamma * (moves @ v[..., None])[..., 0]
            )
            td_error[part] += (own * (rho + v.repeat(np.diff(starts), axis=1) - earned)).sum(axis=1)
        believed = estimates[:, :, 0] * self._horizon + estimates[:, :, 1] * (not self._averages)
        return Beliefs(td_error, believed.T, self.measure(policies)[1])
