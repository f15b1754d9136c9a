"""The choice of method for a profile within an epsilon, and what is made of the checker's bounds."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import cast

import numpy as np

from nashcheck.core.arrays import Floats, frozen
from nashcheck.core.budget import Budget
from nashcheck.core.numbers import bound_above, nearest_float
from nashcheck.games.layout import Policy
from nashcheck.games.stochastic.flat_policy import FlatPolicy, others_chances, roles_of
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.games.stochastic.table import row_error
from nashcheck.verify.certificates.equilibrium import Equilibrium
from nashcheck.verify.certificates.float_bound import EPSILON, rounding_share
from nashcheck.verify.certificates.float_policy import FloatPolicyClaim, PolicyBounds, prove_bounds
from nashcheck.verify.equilibria.solution import Findings
from nashcheck.verify.equilibria.stochastic.within.brackets import Aim, Bracket, bracket
from nashcheck.verify.equilibria.stochastic.within.contest import Contest
from nashcheck.verify.equilibria.stochastic.within.policy_iteration import PolicyIteration, UnsettledError

# Where no epsilon is given, it is the power of ten below this share of the payoffs' scale. If rounding bars that, it
# is the one above what is proved, up to the second share of the payoffs themselves.
_DEFAULT_SHARE, _LOOSEST_SHARE = 1e-6, 1e-3
# Each attempt aims this much closer than the one before.
_ATTEMPTS, _CLOSER = 4, 20
# Where interests are not opposed: starts of value iteration, and then turns of best responses for each player.
_STARTS, _TURNS = 2, 10
# Value iteration pads every state's strategies to the widest, in several arrays.
_MOST_PADDED = 20_000_000
# Where loops are free, strategy iteration takes a round for each improvement, and most games need only a few.
_MOST_ROUNDS = 200
# Rewards count as opposed if their sum varies by less than this share of them. The checker does not rely on it.
_OPPOSED = 4 * EPSILON

_ROUNDED = "Rounding limits what floats prove in this game. Give a larger epsilon."
_OUT_OF_RANGE = "Its rewards, or its horizon, are past the range of floats."
_UNSETTLED = (
    "The search in floats stopped improving, as it can where play mixes slowly. Give a discount further from 1."
)
_GAINS_DIFFER = (
    "Under average reward, floats prove a bound only if play mixes, so that payoffs are the same from every state. "
    "Give a discount."
)
_CYCLED = "Where interests are not opposed, the search in floats need not converge, and it did not."

# A policy with its lower potentials, and upper ones if those differ.
_Candidate = tuple[Floats, Floats, Floats | None]


class PolicyApproximator:
    """Gives the findings each record, and ends with the first that is proved to have a NashConv within epsilon."""

    def __init__(self, game: StochasticGame, epsilon: Fraction | None, findings: Findings, budget: Budget) -> None:
        self.game, self.findings, self.budget = game, findings, budget
        table, criterion = game.table, game.criterion
        self._rewards, self._players = table.rewards.T, range(len(game.players))
        ended = table.is_terminal if criterion.totals else None
        self._contest = Contest(table.shapes, self._rewards[0], table.transitions, float(criterion.gamma), ended)
        self._horizon, self._least = nearest_float(criterion.horizon), math.inf
        self._is_free, self.epsilon = epsilon is None, epsilon or Fraction(0)
        self._record: tuple[_Candidate, PolicyBounds] | None = None
        self._has_cycled = False

    def run(self) -> None:
        if not (np.isfinite(self._rewards).all() and self._horizon < 1 / EPSILON):
            self.findings.shortfall = _OUT_OF_RANGE
            return
        with np.errstate(all="ignore"):
            self._spread = max(map(np.ptp, self._rewards)) * self._horizon
            if self._is_free:
                self._pick(self._spread)
            try:
                self._search()
            except UnsettledError:
                self.findings.shortfall = _UNSETTLED

    def _search(self) -> None:
        for candidate in self._candidates():
            with suppress(ValueError):
                self._consider(candidate, prove_bounds(self.game, *candidate, self.budget))
            if self.findings.equilibria:
                return
        is_close = self._least <= _DEFAULT_SHARE * self._spread
        if self._has_cycled and not is_close:
            self.findings.shortfall = _CYCLED
        elif self.game.criterion.averages and not is_close:
            self.findings.shortfall = _GAINS_DIFFER
        elif self._is_free and self._record and self._least <= _LOOSEST_SHARE * _size(self._record[1]):
            self._pick(10 * self._least / _DEFAULT_SHARE)
            self._consider(*self._record)
        else:
            self.findings.shortfall = _ROUNDED

    def _pick(self, scale: float) -> None:
        exponent = math.floor(math.log10(_DEFAULT_SHARE * scale) + 1e-9) if 1e-200 < scale < math.inf else -6
        self.findings.epsilon = self.epsilon = max(self.epsilon, Fraction(10) ** exponent)

    def _consider(self, candidate: _Candidate, bounds: PolicyBounds) -> None:
        if self._is_free and self.game.criterion.totals:  # Only now is the size of the totals known.
            self._pick(_size(bounds))
        if bounds.nash_conv <= self.epsilon:
            self.findings.keep(self._equilibrium(candidate, bounds), 0)
        elif bounds.nash_conv < self._least:
            self._least, self._record = nearest_float(bounds.nash_conv), (candidate, bounds)
            self.findings.come_closer([candidate[0].copy(), np.array(bounds.gaps, dtype=float)])

    def _equilibrium(self, candidate: _Candidate, bounds: PolicyBounds) -> Equilibrium:
        game, nash_conv = self.game, min(bounds.to_claim, self.epsilon)
        policy, lower, upper = candidate
        claim = FloatPolicyClaim(nash_conv, frozen(policy), frozen(lower), None if upper is None else frozen(upper))
        values = frozen(bounds.payoffs.low / 2 + bounds.payoffs.high / 2)
        payoffs = tuple(Fraction(repr(payoff)) for payoff in (values @ game.start_chances).tolist())
        # The payoffs must be within the gap of the true ones, whatever the mean over the start has lost.
        error = max(bounds.gaps) / 2 + Fraction(2 * row_error(len(game.start)) * float(abs(values).max()))
        gap = max(min(bound_above(max(bounds.gaps)), nash_conv), bound_above(error))
        profile = cast(Policy, FlatPolicy(game, claim.policy))
        return Equilibrium(profile, payoffs, "approximate", gap, nash_conv=nash_conv, values=values.T, claim=claim)

    def _aims(self) -> Iterator[Aim]:
        """For each player's bounds. They go on only while each brings a new record."""
        width = min(nearest_float(self.epsilon), 1e300) / len(self._players) / 2
        rounding = 2 * rounding_share(self.game) + self.game.table.chance_error
        for _ in range(_ATTEMPTS):
            before = self._least
            yield Aim(width, self._horizon, rounding, self.game.criterion.free_loops)
            if self._least > before / 2:
                return
            width /= _CLOSER
            if self._record is None:  # The residuals did not keep their signs, which wider margins help.
                rounding *= _CLOSER

    def _candidates(self) -> Iterator[_Candidate]:
        self.findings.method = "policy iteration in floats"
        if len(self._players) == 1:
            guess = None
            for aim in self._aims():
                policy, guess, upper = bracket(self._contest, aim, self.budget, guess)
                yield policy, guess[None], upper[None] if self.game.criterion.totals else None
        elif self.game.criterion.free_loops:
            yield from (self._bracketed(self._strategy_iteration(aim), aim) for aim in self._aims())
        elif self._are_opposed():
            yield from self._opposed()
        else:
            yield from self._general_sum(next(self._aims()))

    def _are_opposed(self) -> bool:
        if len(self._players) != 2:
            return False
        sums = self._rewards[0] + self._rewards[1]
        spread = abs(sums).max() if self.game.criterion.totals else np.ptp(sums)
        return bool(not spread or spread <= _OPPOSED * abs(self._rewards).max())

    def _opposed(self) -> Iterator[_Candidate]:
        iteration = PolicyIteration(self._contest, self.budget)
        for aim in self._aims():
            iteration.run(aim.width / (16 * self._contest.depth if self.game.criterion.totals else aim.horizon))
            values = iteration.values * [[1], [-1]]
            if self.game.criterion.totals:
                yield self._bracketed(iteration.policy, aim, list(values))
            else:
                yield iteration.policy, values, None

    def _facing(self, policy: Floats, k: int) -> Contest:
        roles = roles_of(self.game)
        return self._contest.paying(self._rewards[k]).mixed(roles[k], others_chances(roles, policy, k))

    def _response(self, policy: Floats, k: int, aim: Aim) -> Bracket:
        """Puts player k's best response into the policy."""
        found = bracket(self._facing(policy, k), aim, self.budget)
        policy[roles_of(self.game)[k].slots] = found.policy
        return found

    def _bracketed(self, policy: Floats, aim: Aim, guesses: Sequence[Floats] | None = None) -> _Candidate:
        """Any policy, with its own values and those of best responses."""
        lower, upper, aim = [], [], aim._replace(width=aim.width / 2)
        for k, role in enumerate(roles_of(self.game)):
            process = self._facing(policy, k)
            upper.append(bracket(process, aim, self.budget, guesses[k] if guesses else None).upper)
            lower.append(bracket(process.following(policy[role.slots]), aim, self.budget, upper[k]).lower)
        return policy.copy(), np.array(lower), np.array(upper)

    def _uniform(self) -> Floats:
        sizes = self._contest.shapes.ravel()
        return np.asarray(1 / sizes).repeat(sizes)

    def _strategy_iteration(self, aim: Aim) -> Floats:
        """For two who take turns. The one who is paid changes an action only for a gain, so never into a loop."""
        leader, policy = int(self._rewards[0].sum() < 0), self._uniform()
        role = roles_of(self.game)[leader]
        self._response(policy, leader, aim)
        for _ in range(_MOST_ROUNDS):
            _, lower, upper = self._response(policy, 1 - leader, aim._replace(width=aim.width / _CLOSER**2))
            process = self._facing(policy, leader)
            scores = process.rewards - process.transitions @ (lower / 2 + upper / 2)
            best = np.lexsort((-scores, np.arange(len(lower)).repeat(role.sizes)))[role.starts]
            held = np.flatnonzero(policy[role.slots])
            if not (gains := scores[best] > scores[held] + 2 * (upper - lower).max()).any():
                break
            policy[role.slots[held[gains]]], policy[role.slots[best[gains]]] = 0, 1
        return policy

    def _general_sum(self, aim: Aim) -> Iterator[_Candidate]:
        """Neither method need converge."""
        policy, shapes = self._uniform(), self._contest.shapes
        self._has_cycled = True
        if len(self._players) == 2 and shapes.size * shapes.max() <= _MOST_PADDED:
            from nashcheck.verify.equilibria.stochastic.value_iteration import settled_policies

            self.findings.method = "value iteration in floats"
            for policy in settled_policies(self.game, aim.width / _CLOSER, _STARTS, self.budget):
                yield self._bracketed(policy, aim)
        self.findings.method = "best responses in turn"
        for _ in range(_TURNS):
            before = policy.copy()
            for k in self._players:
                self._response(policy, k, aim)
            yield self._bracketed(policy, aim)
            if np.array_equal(policy, before):
                self._has_cycled = False
                return


def _size(bounds: PolicyBounds) -> float:
    """Some payoff is proved to be this far from 0."""
    return float(abs(np.clip(0, *bounds.payoffs)).max())
