"""Optimal policies of a `Contest`, to a tolerance, by modified policy iteration (Puterman and Shin, 1978).

A round solves every stage game once, and then evaluates that policy for a while, which costs far less. The *error* is
the span of T(v) - v, where T is Shapley's operator. A span ignores what all values still lack in common, so it falls as
fast as the chain mixes, whatever the discount. Totals have no such freedom, and their error is the largest change.

With two players a round is a step of Newton's method (Pollatschek and Avi-Itzhak, 1969), which can cycle. If it stalls,
the second player's best response takes the place of the evaluation (Hoffman and Karp, 1966), which cannot.
"""

import math
from contextlib import suppress

import numpy as np
from scipy.sparse import csr_array, eye_array

from nashcheck.core.arrays import Floats
from nashcheck.core.budget import Budget
from nashcheck.games.stochastic.flat_policy import Role, others_chances
from nashcheck.verify.equilibria.stochastic.chains import factorised, iterated
from nashcheck.verify.equilibria.stochastic.within.contest import Contest
from nashcheck.verify.equilibria.stochastic.within.sweeps import (
    SparseMoves,
    StageTableau,
    evaluate,
    follow_policy,
    improve,
    lengthen,
)

# An evaluation ends at this share of its round's error, or after this many sweeps.
_FORCING, _SWEEPS = 0.02, 20
# Values cross the graph in some sweeps for each move of its depth. If they only diffuse, a linear solve is quicker.
_FREE_SWEEPS, _SWEEPS_PER_MOVE = 300, 8
# A linear solve discounts at least this much, so that a policy which never ends, or has several classes, has values.
_LEAST_DISCOUNT = 1e-12
# Rounds without progress on the least error so far: before best responses are used, and before nothing is expected.
_CYCLING, _HOPELESS = 8, 3
# The work without progress before the iteration gives up, and more for each outcome. A change of policy may have to
# spread a few states at a time, and the error falls only when it has arrived everywhere.
_PATIENCE, _PATIENCE_EACH = 10_000_000, 10
# An error of this share of the largest number is rounding, and one of so many times that may be.
_ROUNDING, _NEAR = 8 * math.ulp(1), 16
# Under average reward, shorter steps let periodic chains settle.
_DAMPED = 0.75
# Totals are over-relaxed by this share, where 1 would be unstable even on a grid. It drops by half of that whenever an
# evaluation's changes grow by the second factor.
_RELAXATION, _UNSTABLE = 0.7, 4


class UnsettledError(ValueError):
    """The iteration has made no progress for a long time."""


class PolicyIteration:
    """After `run`, `policy` is optimal in the stage games of the `values`, to within `error`."""

    def __init__(self, contest: Contest, budget: Budget, values: Floats | None = None) -> None:
        self.contest, self.budget, self.error = contest, budget, math.inf
        (self._places, self._moves), self._policy = contest.swept(), contest.first_actions()[contest.tour.slots]
        self._totals, self._sweeps = contest.ended is not None, 0
        rows, entries = len(self._places.shapes), contest.transitions.nnz
        self._now = np.zeros(rows + self._totals)
        self._later = self._now if self._totals else np.zeros(rows)
        if values is not None:
            self.values = values
        elif self._totals:  # Lower the further from an end, so that the first policy heads for one.
            self.values = 4 * min(contest.rewards.mean(), 0) * np.minimum(contest.depths, contest.depth)
        self._step = _DAMPED if contest.gamma == 1 and not self._totals else 1.0
        self._steps, self._relaxation = np.full(rows, self._step), _RELAXATION * self._totals
        m, n = contest.shapes.max(axis=0) if contest.players == 2 else (0, 0)
        self._tableau = StageTableau(np.empty((m + 1, n + 1)), np.empty(m + n, dtype=np.int64), np.empty(n + 1))
        starts, successors = np.zeros(rows + 1, dtype=np.uint32), np.empty(entries, dtype=np.uint32)
        self._chain = SparseMoves(np.empty(rows), starts, successors, np.empty(entries))

    @property
    def values(self) -> Floats:
        """A copy, by state. Unless they are totals, they are known only up to a constant."""
        values = np.zeros(len(self.contest.shapes))
        values[self.contest.tour.states] = self._now[: len(self._places.shapes)]
        return values

    @values.setter
    def values(self, by_state: Floats) -> None:
        self._now[: len(self._places.shapes)] = by_state[self.contest.tour.states]

    @property
    def policy(self) -> Floats:
        """A copy."""
        policy = self.contest.first_actions()
        policy[self.contest.tour.slots] = self._policy
        return policy

    @policy.setter
    def policy(self, flat: Floats) -> None:
        self._policy[:] = flat[self.contest.tour.slots]

    def run(self, tolerance: float, bonus: float = 0.0) -> None:
        """Brings the error within the tolerance, or as near as floats allow. Each step is paid the `bonus` too."""
        contest, least, stalled, best = self.contest, math.inf, 0, self._now
        progress = 0.5 if contest.gamma == 1 else (1 + contest.gamma) / 2
        patience, since = _PATIENCE + _PATIENCE_EACH * contest.transitions.nnz, self.budget.spent
        while True:
            held, last = self._policy.copy() if stalled >= _HOPELESS and self._is_slow() else None, self.error
            self.error, stalled = self._improve(bonus), stalled + 1
            if self.error < least * progress:
                least, stalled, best, since = self.error, 0, self._now.copy(), self.budget.spent
            floor = self._floor(self._later) * (_NEAR if stalled >= _HOPELESS else 1)
            if not self.error > max(tolerance, floor):
                return
            # If a linear solve changes nothing, some play outlasts the least discount, or never mixes.
            if held is not None and self.error > progress * last and np.array_equal(held, self._policy):
                return
            if self.budget.spent > since + patience:
                raise UnsettledError
            goal = max(_FORCING * self.error, tolerance / 2)
            if contest.players == 1 or stalled < _CYCLING:
                self._advance(goal, bonus)
            elif stalled == _CYCLING:
                self._now[:] = best
            else:
                self._respond(goal, bonus)

    def _improve(self, bonus: float) -> float:
        self.budget.tick(20 + self.contest.players**2 * self.contest.transitions.nnz // 200)
        self.budget.work += 1
        game = (self._places, self._moves, self.contest.gamma, bonus)
        return self._size(*improve(*game, self._now, self._later, self._policy, self._tableau))

    def _advance(self, goal: float, bonus: float) -> None:
        """A linear solve is dear, so the policy first gets some sweeps to spread its changes."""
        is_slow = self._is_slow()
        for _ in range(_SWEEPS * is_slow):
            self._now += self._step * (self._later - self._now)
            self._improve(bonus)
        if self._step == 1:
            self._now, self._later = self._later, self._now
        self.evaluate(goal, bonus, _SWEEPS)

    def evaluate(self, tolerance: float, bonus: float = 0.0, sweeps: float = math.inf) -> None:
        """Brings the values towards those of the policy."""
        contest, done, tolerance = self.contest, 0, max(tolerance, self._floor(self._now) / 2)
        follow_policy(self._places, self._moves, bonus, self._policy, self._chain)
        start, first = self._now.copy() if self._relaxation else None, math.inf
        if self._totals:
            lengthen(self._chain, self._relaxation, self._steps)
        while done < sweeps:
            self.budget.tick(5 + int(self._chain.starts[-1]) // 500)
            change = self._size(*evaluate(self._chain, contest.gamma, self._steps, self._now, self._later))
            self._now, self._later = self._later, self._now
            done, self._sweeps = done + 1, self._sweeps + 1
            first = change if done == 1 else first
            if start is not None and not change <= _UNSTABLE * first:
                self._now[:], self._relaxation = start, self._relaxation - _RELAXATION / 2
                self.evaluate(tolerance, bonus, sweeps)
                return
            if not change > tolerance:
                break
            if done >= _SWEEPS and self._is_slow():
                self._relaxation = 0
                with suppress(np.linalg.LinAlgError):
                    self._solve()
                break
        if not self._totals:  # Smaller numbers round less.
            self._now -= self._now.min() / 2 + self._now.max() / 2

    def _size(self, least: float, greatest: float) -> float:
        return max(greatest, -least, 0) if self._totals else greatest - least

    def _floor(self, values: Floats) -> float:
        return float(_ROUNDING * abs(values).max())

    def _is_slow(self) -> bool:
        if (more := self._sweeps - _FREE_SWEEPS) < 0:
            return False
        return more > _SWEEPS_PER_MOVE * min(self.contest.depth, math.sqrt(len(self._now)))

    def _solve(self) -> None:
        """Adds the x with (I - γP) x = residual. Except in totals, x[0] stands for what all have in common."""
        (rewards, starts, successors, chances), gamma = self._chain, self.contest.gamma
        filled, count = int(starts[-1]), len(rewards)
        self.budget.tick(1000 + filled)
        entries = (chances[:filled], successors[:filled].view(np.int32), starts.view(np.int32))
        chain = csr_array(entries, shape=(count, len(self._now)))
        residual = rewards + gamma * (chain @ self._now) - self._now[:count]
        system = eye_array(count, format="csr") - min(gamma, 1 - _LEAST_DISCOUNT) * chain[:, :count]
        if not self._totals:
            system += csr_array((np.ones(count), np.zeros(count, dtype=int), np.arange(count + 1)), system.shape)
        self._now[:count] += (factorised if self.contest.is_narrow else iterated)(system, residual)

    def _respond(self, tolerance: float, bonus: float) -> None:
        contest, roles = self.contest, [Role(self.contest.shapes, k) for k in range(2)]
        process = contest.paying(-contest.rewards).mixed(roles[1], others_chances(roles, self.policy, 1))
        response = self.beside(process, -self.values)
        response.run(tolerance, -bonus)
        self.values, self._sweeps = -response.values, response._sweeps + _SWEEPS

    def beside(self, contest: Contest, values: Floats) -> "PolicyIteration":
        """For a contest with much the same moves, where sweeps will be as slow as they have been here."""
        other = PolicyIteration(contest, self.budget, values)
        other._sweeps, other._relaxation = self._sweeps, self._relaxation
        return other
