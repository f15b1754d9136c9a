"""Gaps and payoffs of many policies of a stochastic game."""

import math
from fractions import Fraction
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from nashcheck.core.arrays import Exact, Floats, Indices, to_floats
from nashcheck.core.numbers import nearest_float
from nashcheck.games.stochastic.arrays import arrays_of
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.games.stochastic.unichain import ChainStructure
from nashcheck.verify.certificates.chain_values import fraction, rational
from nashcheck.verify.certificates.decision_process import Move, Response, best_responses, evaluate, moves_against
from nashcheck.verify.equilibria.check import Temptation, endless_first
from nashcheck.verify.equilibria.gap_function import GAPS, Beliefs, Gap, GapFunction, in_floats, payoff_scale
from nashcheck.verify.equilibria.stochastic.chains import LONGEST_HORIZON
from nashcheck.verify.equilibria.stochastic.gaps.processes import FloatProcess, Processes, Values

# The range of the rewards over their usual differences, at which those still keep six digits.
_WIDEST_REWARDS = 1e10
# Action values that differ by less than this share of their size are tied.
_TIE = 1e-13
# A share of the payoff scale that is far above rounding, and far below any tolerance.
_TRACE = 1e-7
# Exact values are slow, so only one in so many profiles of a sample gets them.
_EXACT_THINNING = 8
# A gap of more steps' rewards than this counts as infinite.
_ENDLESS = 1e100
# So does a large gap where even a best response takes more steps than this, as floats then miss better responses.
_LONGEST_RESPONSE = 1e9


def _densest(rewards: Exact) -> tuple[Fraction, Fraction]:
    """Where rewards lie closest together, and how close: the least spacing but for freaks and the dust of floats."""
    distinct = sorted(set(rewards))
    spacings = sorted((high - low, low) for low, high in pairwise(distinct) if (high - low) * 10**14 > abs(low))
    grain, centre = spacings[len(spacings) // 50] if spacings else (distinct[-1] - distinct[0], distinct[0])
    return centre, grain or Fraction(1)


def _finite(values: Floats, step: float) -> Floats:
    """With -inf raised to a step below the least of the others."""
    least = float(values.min(where=np.isfinite(values), initial=0))
    return np.maximum(values, 2 * least - step)


class Measures(NamedTuple):
    """In the game's units, with a row for each player and a column for each policy. `payoffs` are from the start."""

    gaps: Floats
    start_gaps: Floats
    payoffs: Floats


class StochasticGaps(GapFunction):
    """Where each policy has one set of values, policy iteration runs in floats on many at once.

    In other games floats could not tell a small chance of leaving a state from none, or a gap from the rounding of an
    extreme reward, so the exact checker is used. `_rewards` are measured from where they lie densest, for accuracy,
    unless they are totalled. A player who could end play, and may never do so, has an infinite gap.
    """

    noise = 1e-13  # A gap is the difference of two linear solves.

    def __init__(self, game: StochasticGame, structure: ChainStructure | None) -> None:
        super().__init__(game.layout)
        self.arrays = arrays = arrays_of(game)
        self._criterion, self._horizon = game.criterion, float(game.criterion.horizon)
        self._ranges = in_floats([unit * game.criterion.horizon for unit in arrays.units]) / self._horizon
        centres, grains = zip(*map(_densest, arrays.exact_rewards.T), strict=True)
        centres = (0,) * arrays.players if game.criterion.totals else centres
        self._rewards = to_floats(arrays.exact_rewards - np.array(centres, dtype=object))
        self._centres, self._grains = np.array(centres, dtype=float), np.array(grains, dtype=float)
        self._processes = Processes(game, self._rewards, arrays.gamma)
        self._optimum: tuple[Values, Indices] | None = None
        self._in_floats = structure.holds if structure else self._horizon < LONGEST_HORIZON
        self._in_floats &= bool((self._ranges < _WIDEST_REWARDS * self._grains).all())
        self._start = [s for s, _ in game.start]
        self._start_chances = np.maximum([float(chance) for _, chance in game.start], np.finfo(float).tiny)

    @property
    def has_two_gaps(self) -> bool:
        return self.arrays.game.has_many_starts

    @property
    def largest_payoffs(self) -> Floats:
        return np.asarray(abs(self._rewards + self._centres).max(axis=0))

    def _pooled(self, by_state: Floats, gap: Gap) -> Floats:
        """For each policy of a batch, the largest over the states, or the mean over the start."""
        rows = by_state.reshape(-1, self.arrays.states)
        return np.asarray(rows.max(axis=1) if gap == "worst" else (rows[:, self._start] * self._start_chances).sum(1))

    def _payoffs(self, values: Values) -> Floats:
        return values.gains if self._criterion.averages else values.gains * self._horizon + values.potentials

    def _best(self, process: FloatProcess, earlier: tuple[Values, Indices] | None = None) -> tuple[Values, Indices]:
        """A lone player faces the same process under every policy, so it is solved once, unless it is in a batch."""
        if self.arrays.players > 1 or len(process.starts) > process.size:
            return process.best_after(earlier)
        self._optimum = self._optimum or process.best()
        return self._optimum

    def _exact(self, policies: Floats, k: int) -> list[Response]:
        game = self.arrays.game
        return [best_responses(game, game.profile(self.layout.listed(policy)), [k])[0] for policy in policies.T]

    def _exact_measures(self, policies: Floats) -> Floats:
        game, found = self.arrays.game, np.zeros((3, self.arrays.players, policies.shape[1]))
        for column, policy in enumerate(policies.T):
            responses = best_responses(game, game.profile(self.layout.listed(policy)), range(self.arrays.players))
            found[..., column] = np.transpose([list(map(nearest_float, each.figures())) for each in responses])
        return found

    def measure(self, policies: Floats) -> Measures:
        if not self._in_floats:
            return Measures(*self._exact_measures(policies))
        found, durations = (np.zeros((count, self.arrays.players, policies.shape[1])) for count in (3, 2))
        responses: dict[int, tuple[Values, Indices]] = {}
        for k, part in product(range(self.arrays.players), self._processes.batches(policies)):
            process = self._processes.facing(policies[:, part], k)
            responses[k] = self._best(process, responses.get(k))
            own, best = self._payoffs(process.own_values()), responses[k][0]
            # Where the others keep play from ending, the player loses nothing by any choice.
            able = np.isfinite(best.durations)
            gaps = np.maximum(np.subtract(self._payoffs(best), own, where=able, out=np.zeros(len(own))), 0)
            for row, gap in enumerate(GAPS):
                found[row, k, part] = self._pooled(gaps, gap)
                durations[row, k, part] = self._pooled(np.where(able, best.durations, 0), gap)
            found[2, k, part] = self._pooled(own, "start") + self._centres[k] * self._horizon
        steps = found[:2] / self._ranges[:, None]
        found[:2][(steps > _ENDLESS) | (durations > _LONGEST_RESPONSE)] = np.inf
        # If even a best response takes very long, a small gap may be the rounding of the totals, or hide in it.
        longest = durations.max(axis=1)
        doubtful = ((longest > LONGEST_HORIZON) & (steps.sum(axis=1) < longest / LONGEST_HORIZON)).any(axis=0)
        found[..., doubtful] = self._exact_measures(policies[:, doubtful])
        return Measures(*found)

    def gaps(self, policies: Floats) -> Floats:
        return self.measure(policies).gaps

    def start_gaps(self, policies: Floats) -> Floats:
        return self.measure(policies).start_gaps

    def both_gaps(self, policies: Floats) -> tuple[Floats, Floats]:
        return self.measure(policies)[:2]

    def _action_values(self, process: FloatProcess) -> Floats:
        potentials = process.own_values().potentials
        values, endless = process.action_values(potentials), np.isinf(potentials)[process.states]
        return (
            np.where(endless, process.action_values(self._best(process)[0].potentials), values)
            if endless.any()
            else values
        )

    def action_values(self, policies: Floats) -> Floats:
        """Q-values: the reward of an action, and the potential that follows it under the policy itself.

        From a state where the policy may never end, a best response follows instead. All values are finite: an action
        that risks never ending comes below all others.
        """
        arrays, values = self.arrays, np.zeros(policies.shape)
        for k in range(arrays.players):
            slots = arrays.slot_player == k
            if not self._in_floats:
                rows = (map(response.advantages, range(arrays.states)) for response in self._exact(policies, k))
                values[slots] = np.array([np.concatenate(list(own)) for own in rows]).T
            for part in self._processes.batches(policies) if self._in_floats else ():
                found = self._action_values(self._processes.facing(policies[:, part], k))
                values[slots, part] = found.reshape(-1, slots.sum()).T
            values[slots] = _finite(values[slots], self._ranges[k])
        return values

    def temptations(self, policy: Floats) -> tuple[Temptation, ...]:
        found = super().temptations(policy)
        if not self._criterion.totals:
            return found
        arrays = self.arrays
        own = [self._processes.facing(policy[:, None], k).own_values().durations for k in range(arrays.players)]
        endless = {
            point for point, steps in zip(self.layout.points, np.array(own).T.flat, strict=True) if steps == np.inf
        }
        return endless_first(found, endless)

    def _scales_by_state(self, centre: Floats, k: int) -> Floats:
        """In the stage games of the policy's own values. They are infinite where the player's choice is idle.

        Under total reward the values are a best response's, as a player could inflate the own ones without bound.
        """
        arrays, strategies = self.arrays, self.layout.split(centre)
        if self._in_floats or self._criterion.totals:
            process = self._processes.facing(centre[:, None], k)
            found = (self._best(process)[0] if self._criterion.totals else process.own_values()).potentials
            potentials = _finite(found, self._ranges[k])
        else:
            found = np.zeros(arrays.states)
            potentials = np.array(list(map(fraction, self._exact(centre[:, None], k)[0].own[1])))
        rises = arrays.chances * (potentials[arrays.next_states] - potentials[arrays.outcome_states]).astype(float)
        returns = self._rewards[:, k] + arrays.gamma * np.add.reduceat(rises, arrays.outcome_starts[:-1])
        sizes = abs(found) if self._criterion.totals else np.full(arrays.states, abs(found).max())
        tables, players = np.split(returns, arrays.joint_starts[1:-1]), arrays.players
        by_state = (
            payoff_scale(table.reshape(state.shape), strategies[s * players : (s + 1) * players], k, tie)
            for s, (state, table, tie) in enumerate(
                zip(arrays.game.states, tables, _TIE * (self._grains[k] + sizes), strict=True)
            )
        )
        return np.array([each or np.inf for each in by_state])

    def _along_best(self, centre: Floats, k: int, rates: Floats, gap: Gap) -> Floats:
        """For each row of numbers by state, what a best response earns if those are its rewards."""
        if self._in_floats or self._criterion.totals:
            process = self._processes.facing(centre[:, None], k)
            chain = process.moves[self._best(process)[1]]
            earned = np.array([self._payoffs(process.values(chain, row)) for row in rates])
            return self._pooled(np.maximum(earned, 0), gap)
        game = self.arrays.game
        moves = moves_against(game, game.profile(self.layout.listed(centre)), k)
        chances = [own[a].chances for own, a in zip(moves, self._exact(centre[:, None], k)[0].actions, strict=True)]
        chains = (list(map(Move, (rational(Fraction(rate)) for rate in row), chances)) for row in rates)
        return self._pooled(
            np.array([[float(fraction(v)) for v in evaluate(each, game.criterion)[0]] for each in chains]), gap
        )

    def scales(self, centre: Floats, sample: Floats) -> Floats:
        return self._scales(centre, sample, "worst")

    def start_scales(self, centre: Floats, sample: Floats) -> Floats:
        return self._scales(centre, sample, "start")

    def _scales(self, centre: Floats, sample: Floats, gap: Gap) -> Floats:
        """The states' payoff scales σ, pooled by where the gap arises.

        With g(s) the gain from one deviation in s, a gap is at most V[g], what a best response earns from rewards g.
        The scale is V[g] over the root mean square of g / σ along that response, √(V[(g/σ)²] / T), where T = V[1]
        counts the steps at which the player's choice matters, and so none in a terminal state; under average reward it
        is 1. So a state has no say unless the response visits it and gains there, and a bad mistake is not lost among
        many states that are played well.

        From the start, a mistake that is seldom reached counts by its chance, and not by the root of that: the scale is
        at least that of one sure mistake, √T V[g] / V[g/σ].
        """
        arrays, scales = self.arrays, self._grains * self._horizon
        sample = sample if self._in_floats else sample[:, ::-_EXACT_THINNING]
        values, starts = self.action_values(sample), arrays.starts[:-1]
        gains = (np.maximum.reduceat(values, starts) - np.add.reduceat(sample * values, starts)).mean(axis=1)
        for k in range(arrays.players):
            by_state = self._scales_by_state(centre, k)
            if np.isinf(least := by_state.min()):
                continue
            counted = np.ones(arrays.states) if self._criterion.averages else np.isfinite(by_state) * 1.0
            own = np.maximum(gains[k :: arrays.players], 0) * np.isfinite(by_state)
            own = np.minimum(own, by_state) if self._criterion.totals else own
            # A trace of gain everywhere, at the least scale, keeps the ratio from being one of two roundings.
            shares = own / by_state + _TRACE
            rates = counted * np.array([own / least + _TRACE, shares, shares**2, counted])
            earned, mistakes, squares, steps = self._along_best(centre, k, rates, gap)
            steps = max(steps, 1)
            earned, squares = max(earned, _TRACE * steps), max(squares, _TRACE**2 * steps)
            # A huge share in a state that the response avoids can round the others' away, and so inflate the scale.
            # But V[g/σ] ≥ V[g] / max σ, and T V[(g/σ)²] ≥ V[g/σ]². A sum of squares that is well below that is lost.
            mistakes = max(mistakes, _TRACE * steps, earned * least / by_state[np.isfinite(by_state)].max())
            spread = math.sqrt(squares) if 2 * steps * squares >= mistakes**2 else mistakes
            spread = min(spread, mistakes) if gap == "start" and not self._criterion.averages else spread
            scales[k] = least * min(earned / spread * math.sqrt(steps), _ENDLESS)
        return np.asarray(scales)

    def beliefs(self, policies: Floats, estimates: Floats) -> Beliefs:
        """The TD error is Δ = Σ π Ω with the learner's own ρ and v."""
        arrays, td_error = self.arrays, np.zeros(policies.shape[1])
        payoffs = np.zeros((arrays.players, policies.shape[1])) if self._in_floats else self.measure(policies).payoffs
        for k, part in product(range(arrays.players), self._processes.batches(policies)):
            process = self._processes.facing(policies[:, part], k)
            rho, v = estimates[part, k, 0].repeat(arrays.states), estimates[part, k, 1:].ravel()
            errors = process.own * ((rho + v)[process.states] - process.action_values(v) - self._centres[k])
            td_error[part] += errors.reshape(len(td_error[part]), -1).sum(axis=1)
            if self._in_floats:
                own = self._pooled(self._payoffs(process.own_values()), "start")
                payoffs[k, part] = own + self._centres[k] * self._horizon
        believed = estimates[:, :, 0] * self._horizon
        if not self._criterion.averages:
            believed = believed + estimates[:, :, 1:][..., self._start] @ self._start_chances
        return Beliefs(td_error, believed.T, payoffs)
