"""Gaps and payoffs of many policies of a stochastic game."""

import math
from fractions import Fraction
from itertools import pairwise, product

import numpy as np

from nashcheck.core.arrays import Exact, Floats, Indices, to_floats
from nashcheck.games.stochastic import StochasticGame
from nashcheck.games.stochastic_arrays import StochasticArrays
from nashcheck.games.unichain import ChainStructure
from nashcheck.verify.backends.meter import Beliefs, Meter, in_floats, stakes
from nashcheck.verify.certificates.decision_process import (
    Move,
    Response,
    best_response,
    evaluate,
    moves_against,
    rational,
)

_BATCH_NUMBERS = 2**21
# A linear solve loses a digit for each digit of the horizon.
_LONGEST_HORIZON = 1e6
# The range of the rewards over their usual differences, at which those still keep six digits.
_WIDEST_REWARDS = 1e10
# Action values that differ by less than this share of their size are tied.
_TIE = 1e-13
# A share of the stakes that is far above rounding, and far below any tolerance.
_TRACE = 1e-7
# Exact values are slow, so only one in so many profiles of a sample gets them.
_EXACT_THINNING = 8


def _densest(rewards: Exact) -> tuple[Fraction, Fraction]:
    """Where rewards lie closest together, and how close: the least spacing but for freaks and the dust of floats."""
    distinct = sorted(set(rewards))
    spacings = sorted((high - low, low) for low, high in pairwise(distinct) if (high - low) * 10**14 > abs(low))
    grain, centre = spacings[len(spacings) // 50] if spacings else (distinct[-1] - distinct[0], distinct[0])
    return centre, grain or Fraction(1)


class StochasticMeter(Meter):
    """Where each policy has one set of values, policy iteration runs in floats on many at once.

    In other games floats could not tell a small chance of leaving a state from none, or a gap from the rounding of an
    extreme reward, so the exact checker is used. `_rewards` are measured from where they lie densest, for accuracy.
    """

    def __init__(self, game: StochasticGame, structure: ChainStructure | None) -> None:
        super().__init__(game.layout)
        self.arrays = arrays = StochasticArrays(game)
        self._transitions = arrays.transitions()
        self._horizon, self._averages = float(game.criterion.horizon), game.criterion.averages
        ranges = in_floats([unit * game.criterion.horizon for unit in arrays.units]) / self._horizon
        centres, grains = zip(*map(_densest, arrays.exact_rewards.T), strict=True)
        self._rewards = to_floats(arrays.exact_rewards - np.array(centres))
        self._centres, self._grains = np.array(centres, dtype=float), np.array(grains, dtype=float)
        self._in_floats = structure.holds if structure else self._horizon < _LONGEST_HORIZON
        self._in_floats &= bool((ranges < _WIDEST_REWARDS * self._grains).all())

    def _evaluate(self, rewards: Floats, moves: Floats) -> tuple[Floats, Floats]:
        """Payoffs by starting state, and potentials that are 0 at the first, for a batch of chains."""
        system = np.eye(moves.shape[1]) - self.arrays.gamma * moves
        system[:, :, 0] = 1
        potentials = np.asarray(np.linalg.solve(system, rewards[..., None])[..., 0], dtype=float)
        gains = potentials[:, :1].copy()
        potentials[:, 0] = 0
        return gains * self._horizon + potentials * (not self._averages), potentials

    def _best(self, rewards: Floats, moves: Floats, starts: Indices) -> tuple[Floats, Indices]:
        """Payoffs and actions by policy iteration, in a batch of processes whose actions for s run from `starts[s]`."""
        batch, counts = np.arange(len(rewards))[:, None], np.diff(starts)
        options = starts[:-1, None] + np.minimum(np.arange(counts.max()), counts[:, None] - 1)
        chosen = starts[:-1] + rewards[:, options].argmax(axis=2)
        for _ in range(1000):
            earned = rewards[batch, chosen]
            payoffs, potentials = self._evaluate(earned, moves[batch, chosen])
            scores = rewards + self.arrays.gamma * (moves @ potentials[..., None])[..., 0]
            greedy = starts[:-1] + scores[:, options].argmax(axis=2)
            size = (abs(potentials) + abs(earned)).max(axis=1, keepdims=True)
            better = scores[batch, greedy] > scores[batch, chosen] + _TIE / 10 * size
            if not better.any():
                break
            chosen = np.where(better, greedy, chosen)
        return payoffs, chosen

    def _process(self, policies: Floats, k: int) -> tuple[Floats, Floats, Floats, Indices]:
        """Player k's own probabilities, and the rewards and transitions of k's actions, for a batch of policies."""
        from scipy.sparse import csr_array

        arrays = self.arrays
        weights = policies.T[:, np.delete(arrays.joint_slots, k, axis=1)].prod(axis=2)
        own = arrays.slot_player == k
        batch, joints = weights.shape
        rows = np.arange(batch)[:, None] * own.sum() + (np.cumsum(own) - 1)[arrays.joint_slots[:, k]]
        gather = csr_array((weights.ravel(), (rows.ravel(), np.tile(np.arange(joints), batch))))
        rewards = (gather @ self._rewards[:, k]).reshape(batch, -1)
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
                earned = self._own(own, rewards, moves, starts)[0]
                gaps[k, part] = np.maximum((self._best(rewards, moves, starts)[0] - earned).max(axis=1), 0)
                payoffs[k, part] = earned[:, 0] + self._centres[k] * self._horizon
        return gaps, payoffs

    def gaps(self, policies: Floats) -> Floats:
        return self.measure(policies)[0]

    def action_values(self, policies: Floats) -> Floats:
        """Q-values: the reward of an action, and the potential that follows it under the policy itself."""
        arrays, values = self.arrays, np.zeros(policies.shape)
        for k in range(arrays.players):
            slots = arrays.slot_player == k
            if not self._in_floats:
                exact = (response.action_values for response in self._exact(policies, k))
                values[slots] = np.array([[q - max(row) for row in rows for q in row] for rows in exact]).T
                continue
            for part in self._batches(policies):
                own, rewards, moves, starts = self._process(policies[:, part], k)
                onward = (moves @ self._own(own, rewards, moves, starts)[1][..., None])[..., 0]
                values[slots, part] = (rewards + arrays.gamma * onward).T
        return values

    def _stakes_by_state(self, centre: Floats, k: int) -> Floats:
        """In the stage games of the policy's own values. They are infinite where the player has nothing at stake."""
        arrays, strategies = self.arrays, self.layout.split(centre)
        if self._in_floats:
            potentials = self._own(*self._process(centre[:, None], k))[1][0]
        else:
            potentials = np.array(self._exact(centre[:, None], k)[0].potentials)
        here = arrays.joint_state.repeat(np.diff(arrays.outcome_starts))
        rises = arrays.chances * (potentials[arrays.next_states] - potentials[here]).astype(float)
        returns = self._rewards[:, k] + arrays.gamma * np.add.reduceat(rises, arrays.outcome_starts[:-1])
        tie = _TIE * (self._grains[k] + (abs(potentials).max() if self._in_floats else 0))
        tables, players = np.split(returns, arrays.joint_starts[1:-1]), arrays.players
        found = (
            stakes(table.reshape(state.shape), strategies[s * players : (s + 1) * players], k, tie)
            for s, (state, table) in enumerate(zip(arrays.game.states, tables, strict=True))
        )
        return np.array([each or np.inf for each in found])

    def _along_best(self, centre: Floats, k: int, rates: Floats) -> Floats:
        """For each row of numbers by state, its mean along a best response, from the start where that is largest."""
        if self._in_floats:
            _, rewards, moves, starts = self._process(centre[:, None], k)
            chain = moves[:, self._best(rewards, moves, starts)[1][0]].repeat(len(rates), axis=0)
            return np.asarray(self._evaluate(rates, chain)[0].max(axis=1) / self._horizon)
        game = self.arrays.game
        process = moves_against(game, game.profile(self.layout.listed(centre)), k)
        chances = [
            moves[a].chances for moves, a in zip(process, self._exact(centre[:, None], k)[0].actions, strict=True)
        ]
        chains = (list(map(Move, (rational(Fraction(rate)) for rate in row), chances)) for row in rates)
        return np.array([float(max(evaluate(each, game.criterion)[0])) for each in chains]) / self._horizon

    def scales(self, centre: Floats, sample: Floats) -> Floats:
        """The states' stakes σ, pooled by where the gap arises.

        With g(s) the gain from one deviation in s, a gap is at most V[g], what a best response earns from rewards g.
        The scale is V[g] over the root mean square of g / σ along that response. So a state has no say unless the
        response visits it and gains there, and a bad mistake is not lost among many states that are played well.
        """
        arrays, scales = self.arrays, self._grains.copy()
        sample = sample if self._in_floats else sample[:, ::-_EXACT_THINNING]
        values, starts = self.action_values(sample), arrays.starts[:-1]
        gains = (np.maximum.reduceat(values, starts) - np.add.reduceat(sample * values, starts)).mean(axis=1)
        for k in range(arrays.players):
            by_state = self._stakes_by_state(centre, k)
            if np.isfinite(least := by_state.min()):
                own = np.maximum(gains[k :: arrays.players], 0) * np.isfinite(by_state)
                # A trace of gain everywhere, at the least stakes, keeps the ratio from being one of two roundings.
                mean, square = self._along_best(
                    centre, k, np.array([own / least + _TRACE, (own / by_state + _TRACE) ** 2])
                )
                scales[k] = least * max(mean, _TRACE) / math.sqrt(max(square, _TRACE**2))
        return np.asarray(scales * self._horizon)

    def beliefs(self, policies: Floats, estimates: Floats) -> Beliefs:
        """The TD error is Δ = Σ π Ω with the learner's own ρ and v."""
        arrays, td_error = self.arrays, np.zeros(policies.shape[1])
        for k, part in product(range(arrays.players), self._batches(policies)):
            own, rewards, moves, starts = self._process(policies[:, part], k)
            rho, v = estimates[part, k, :1], estimates[part, k, 1:]
            earned = rewards + self._centres[k] + arrays.gamma * (moves @ v[..., None])[..., 0]
            td_error[part] += (own * (rho + v.repeat(np.diff(starts), axis=1) - earned)).sum(axis=1)
        believed = estimates[:, :, 0] * self._horizon + estimates[:, :, 1] * (not self._averages)
        return Beliefs(td_error, believed.T, self.measure(policies)[1])
