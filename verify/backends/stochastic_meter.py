"""Gaps and payoffs of many policies of a stochastic game."""

from fractions import Fraction
from typing import Any

import numpy as np

from nashcheck.core.arrays import Floats, Indices
from nashcheck.games.stochastic import StochasticGame
from nashcheck.games.stochastic_arrays import StochasticArrays
from nashcheck.games.unichain import chain_structure
from nashcheck.verify.backends.meter import Meter
from nashcheck.verify.certificates.decision_process import Move, best_response, fraction, joint_moves, optimise

_BATCH_NUMBERS = 2**21


class StochasticMeter(Meter):
    """A player's range reaches from the least payoff that any policies give them to the greatest.

    Where each policy has one set of values, policy iteration runs in floats on many at once. In other games floats
    could not tell a small chance of leaving a state from none, so the exact checker is used.
    """

    def __init__(self, game: StochasticGame) -> None:
        self.arrays = arrays = StochasticArrays(game)
        self._transitions = arrays.transitions()
        self._horizon = 1.0 if game.discount is None else float(1 / (1 - game.discount))
        self._in_floats = chain_structure(game).verdict == "unichain" if game.discount is None else self._horizon < 1e6
        super().__init__(arrays.sizes.tolist(), [self._range(k) or Fraction(1) for k in range(arrays.players)])

    def _range(self, k: int) -> Fraction:
        arrays = self.arrays
        if self._in_floats:
            moves, starts = self._transitions.toarray()[None], arrays.joint_starts
            ends = (self._best(sign * arrays.rewards[None, :, k], moves, starts).max() for sign in (1, -1))
            return Fraction(round(sum(ends), 12)) * arrays.units[k]
        gains = joint_moves(arrays.game, k)
        losses = [[Move(-move.reward, move.chances) for move in moves] for moves in gains]
        return sum(
            (fraction(max(optimise(p, arrays.game.discount, [0] * len(p))[0])) for p in (gains, losses)), Fraction(0)
        )

    def _evaluate(self, rewards: Floats, moves: Floats) -> tuple[Floats, Floats]:
        """Payoffs by starting state, and potentials that are 0 at the first, for a batch of chains."""
        system = np.eye(moves.shape[1]) - self.arrays.gamma * moves
        system[:, :, 0] = 1
        potentials = np.asarray(np.linalg.solve(system, rewards[..., None])[..., 0], dtype=float)
        gains = potentials[:, :1].copy()
        potentials[:, 0] = 0
        return gains * self._horizon + potentials * (self.arrays.game.discount is not None), potentials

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

    def measure(self, policies: Floats) -> tuple[Floats, Floats]:
        """Gaps, and payoffs from the first state, in the game's units, with a row for each player."""
        arrays = self.arrays
        gaps, payoffs = np.zeros((2, arrays.players, policies.shape[1]))
        for k in range(arrays.players):
            if not self._in_floats:
                for column, policy in enumerate(policies.T):
                    response = best_response(arrays.game, arrays.game.profile(self.profile(policy)), k)
                    gaps[k, column], payoffs[k, column] = max(response.gaps), response.payoffs[0]
                continue
            for part in self._batches(policies):
                own, rewards, moves, starts = self._process(policies[:, part], k)
                chain = (
                    np.add.reduceat(mixed, starts[:-1], axis=1) for mixed in (own * rewards, own[..., None] * moves)
                )
                earned, unit = self._evaluate(*chain)[0], float(arrays.units[k])
                gaps[k, part] = unit * np.maximum((self._best(rewards, moves, starts) - earned).max(axis=1), 0)
                payoffs[k, part] = unit * earned[:, 0] + float(arrays.lows[k]) * self._horizon
        return gaps, payoffs

    def gaps(self, policies: Floats) -> Floats:
        return np.asarray(self.measure(policies)[0] / self.ranges[:, None])

    def action_excess(self, policies: Floats, estimates: Floats, k: int) -> Floats:
        """-Ω for each of player k's actions, with the ρ and v of `estimates`: a row for each policy."""
        _, rewards, moves, starts = self._process(policies, k)
        rho, v = estimates[:, k, :1], estimates[:, k, 1:]
        paid = rewards * float(self.arrays.units[k]) + float(self.arrays.lows[k])
        return np.asarray(
            paid + self.arrays.gamma * (moves @ v[..., None])[..., 0] - rho - v.repeat(np.diff(starts), axis=1)
        )

    def td_error(self, policies: Floats, estimates: Floats) -> Floats:
        """Δ with the learner's own ρ and v: the total TD error that the RL-ARNE paper plots."""
        total = np.zeros(policies.shape[1])
        for k in range(self.arrays.players):
            for part in self._batches(policies):
                own = policies[self.arrays.slot_player == k, part].T
                total[part] -= (own * self.action_excess(policies[:, part], estimates[part], k)).sum(axis=1)
        return total

    def profile(self, policy: Floats) -> dict[str, Any]:
        return {name: list(map(list, rows)) for name, rows in self.arrays.by_state(policy.tolist()).items()}
