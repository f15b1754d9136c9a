"""The back end of stochastic games."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.budget import Budget, Progress
from nashcheck.core.errors import InputError
from nashcheck.games.layout import AnyProfile, Policy
from nashcheck.games.loading import chain_structure
from nashcheck.games.stochastic.flat_policy import FlatPolicy
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.games.stochastic.named_strategies import known_strategies
from nashcheck.games.stochastic.unichain import ChainStructure
from nashcheck.verify.certificates.decision_process import Response, best_responses
from nashcheck.verify.certificates.equilibrium import Equilibrium
from nashcheck.verify.equilibria.backend import Backend, FloatStanding
from nashcheck.verify.equilibria.check import Check, Temptation, endless_first, ranked
from nashcheck.verify.equilibria.gap_function import GapBounds
from nashcheck.verify.equilibria.solution import Approximation, Findings, Solution
from nashcheck.verify.equilibria.stochastic.gaps.function import StochasticGaps
from nashcheck.verify.equilibria.stochastic.gaps.responses import GapSearch

# As a share of the payoff ranges, a gap this small is the rounding of floats.
_ROUNDING = 1e-14
# Up to this many states, exact policy iteration is quicker than setting up floats.
_FEW_STATES = 20
# A game in fractions with so few outcomes is first solved exactly, if that takes less than loading compiled code.
_FEW_OUTCOMES, _EXACT_BUDGET = 200, 500_000
_SCOPE = "It is of the stationary equilibria that hold from every state."
_PICKED = "That epsilon was picked because the game has over {0}; --epsilon sets another."
_FLOATS_ONLY = "Past {0} there is no exact search."
# Where floats fall short, the exact search may too. It gets about half a minute, and more for each outcome.
_FALLBACK_BUDGET, _FALLBACK_EACH = 30_000_000, 100
_CUT_SHORT = "The exact search reached its limit on work; without --epsilon it has none."


class StochasticBackend(Backend[StochasticGame]):
    # One equilibrium of a few hundred states takes this much, and the learners are set beside it.
    survey_budget = 20_000_000

    @cached_property
    def structure(self) -> ChainStructure | None:
        """None under a criterion that does not need the unichain assumption."""
        return chain_structure(self.game) if self.game.criterion.averages else None

    def search(self, findings: Findings, budget: Budget, *, one: bool, starts: int) -> None:
        if self.game.is_large and starts > 1:
            raise InputError("--starts needs the exact search, and the game is too large for that. Leave it out.")
        if self.game.is_large:
            return self.search_within(findings, budget, None)
        from nashcheck.verify.equilibria.stochastic.methods import find

        find(self.game, self.structure, findings, budget, starts=1 if one else starts)

    def search_within(self, findings: Findings, budget: Budget, epsilon: Fraction | None) -> None:
        if not self.game.is_from_arrays and len(self.game.table.chances) <= _FEW_OUTCOMES:
            with suppress(InputError), budget.limited(_EXACT_BUDGET) as part:
                self.search(findings, part, one=True, starts=1)
            if findings.equilibria:
                return
            findings.notes.clear()
        from nashcheck.verify.equilibria.stochastic.within.search import PolicyApproximator

        PolicyApproximator(self.game, epsilon, findings, budget).run()
        if findings.equilibria or self.game.is_large:
            return
        try:
            with budget.limited(_FALLBACK_BUDGET + _FALLBACK_EACH * len(self.game.table.chances)) as part:
                self.search(findings, part, one=True, starts=1)
                return
            findings.notes.append(_CUT_SHORT)
        except InputError as refusal:
            if not findings.closest:
                raise
            findings.notes.append(f"The exact search gave up: {refusal}")

    def with_closest(self, solution: Solution, closest: Sequence[Floats]) -> Solution:
        if not closest:
            return solution
        policy, gaps = FlatPolicy(self.game, closest[0]), tuple(map(Fraction, closest[1].tolist()))
        return replace(solution, closest=Approximation(policy, gaps, is_bounded=True))

    def _solution(self, findings: Findings, equilibria: Collection[Equilibrium]) -> Solution:
        scope = [_PICKED] * bool(findings.epsilon and (equilibria or findings.closest))
        if findings.shortfall and not equilibria:
            scope += [_FLOATS_ONLY] * self.game.is_large + [findings.shortfall]
        return replace(super()._solution(findings, equilibria), scope=" ".join(scope).format(self.game.passed_limit))

    def condensed(self) -> "StochasticBackend":
        return _ListingBackend(self.game)

    def pure(self) -> "StochasticBackend":
        return _PureStationaryBackend(self.game)

    def arranged(self, solution: Solution) -> Solution:
        game, found = self.game, solution.equilibria
        if not found or len(game.players) != 2:
            return solution
        from nashcheck.verify.equilibria.stochastic.methods import has_value

        is_valued = game.is_constant_sum if solution.is_approximate else has_value(game)
        return replace(solution, value=found[0].payoffs[0]) if is_valued else solution

    def survey(self, progress: Progress | None) -> Solution:
        try:
            return super().survey(progress)
        except InputError as refusal:
            reason = str(refusal)
            return Solution(self.game, notes=(reason[0].upper() + reason[1:],))

    def responses(self, policy: Policy, players: Sequence[int], budget: Budget | None = None) -> list[Response]:
        """Exact best responses. In a larger game floats find where to start."""

        def guesses() -> list[list[int]] | None:
            return self.search_in_floats.responses(self.game.layout.flat(policy)) if is_large else None

        is_large = len(self.game.states) > _FEW_STATES
        return best_responses(self.game, policy, players, guesses, budget)

    def check(self, profile: object, progress: Progress | None = None) -> Check:
        game, policy, budget = self.game, self.game.profile(profile), Budget(progress=progress)
        responses = self.responses(policy, range(len(game.players)), budget)
        gaps, start_gaps, payoffs = zip(*(response.figures() for response in responses), strict=True)
        found, endless = list[Temptation](), set()
        budget.status = lambda: "where a deviation pays"
        regrets = [each.regrets([row[k] for row in policy.values()], budget) for k, each in enumerate(responses)]
        for s, points in enumerate(game.layout.states.values()):
            for point, response, own in zip(points, responses, regrets, strict=True):
                found.append(Temptation(point, point.actions[own[s][0]], own[s][1]))
                endless.update([point] * response.is_endless(s))
        return Check(
            game,
            policy,
            payoffs=payoffs,
            gaps=gaps,
            start_gaps=start_gaps,
            deviations=tuple(
                {state.name: state.actions[k][a] for state, a in zip(game.states, response.actions, strict=True)}
                for k, response in enumerate(responses)
            ),
            temptations=endless_first(ranked(found), endless),
        )

    @cached_property
    def search_in_floats(self) -> GapSearch:
        return GapSearch(self.game)

    def enclosures(self, policies: Floats) -> Iterator[GapBounds]:
        return self.search_in_floats.enclosures(policies)

    @cached_property
    def gap_function(self) -> StochasticGaps:
        return StochasticGaps(self.game, self.structure)

    def yardsticks(self, equilibrium: AnyProfile | None) -> dict[str, AnyProfile]:
        """An equilibrium; the first player alone switching from it to uniform play or a baseline; and uniform play."""
        game, layout, count = self.game, self.game.layout, len(self.game.players)
        found = {} if equilibrium is None else {"equilibrium": equilibrium}
        switches = {"uniform": layout.strategies(game.uniform())[::count], **game.baselines}
        for name, own in switches.items() if equilibrium else ():
            strategies = layout.strategies(found["equilibrium"])
            strategies[::count] = own
            found[f"{name} {game.players[0]}, against the equilibrium"] = layout.nest(strategies)
        return found | {"everyone uniform": game.uniform()}

    def standings(self, solution: Solution, learned: Mapping[str, Floats]) -> dict[str, FloatStanding]:
        known = self.yardsticks(solution.equilibria[0].profile if solution.equilibria else None)
        policies = {name: self.game.layout.flat(profile) for name, profile in known.items()} | dict(learned)
        *gaps, payoffs = self.gap_function.measure(np.column_stack(list(policies.values())))
        noise = (
            _ROUNDING
            * np.array(self.gap_function.arrays.units, dtype=float)[:, None]
            * float(self.game.criterion.horizon)
        )
        sums = (np.where(each < noise, 0, each).sum(axis=0).tolist() for each in gaps)
        payoffs = np.where(abs(payoffs) < noise, 0, payoffs)
        return dict(zip(policies, map(FloatStanding, map(tuple, payoffs.T.tolist()), *sums), strict=True))


class _ListingBackend(StochasticBackend):
    """It goes on to seek all equilibria of a small game, which a study of learners need not wait for."""

    def search(self, findings: Findings, budget: Budget, *, one: bool, starts: int) -> None:
        from nashcheck.verify.equilibria.stochastic.support_enumeration import find_all, is_small

        super().search(findings, budget, one=one, starts=starts)
        if not (one or self.game.is_large) and is_small(self.game):
            find_all(self.game, findings, budget)

    def arranged(self, solution: Solution) -> Solution:
        return super().arranged(replace(solution, scope=_SCOPE) if solution.complete else solution)


class _PureStationaryBackend(StochasticBackend):
    def search(self, findings: Findings, budget: Budget, *, one: bool, starts: int) -> None:
        from nashcheck.verify.equilibria.stochastic.pure_policies import find_pure

        find_pure(self.game, findings, budget)

    def _solution(self, findings: Findings, equilibria: Collection[Equilibrium]) -> Solution:
        whole = findings.pure_count is not None
        scope = "Only stationary ones that hold from every state count." * whole
        return replace(super()._solution(findings, equilibria), pure_complete=whole, scope=scope)

    def arranged(self, solution: Solution) -> Solution:
        """Profiles of known strategies come first, and then those that pay most in all."""
        known, players = known_strategies(self.game), len(self.game.players)
        names = [[own.get(rows[k::players], "") for k, own in enumerate(known)] for rows in solution.profiles]
        pairs = zip(names, solution.equilibria, strict=True)
        ordered = sorted(pairs, key=lambda pair: (not all(pair[0]), -sum(pair[1].payoffs)))
        notes = (
            f"Equilibrium {index} is {' against '.join(own if len(set(own)) > 1 else own[:1])}."
            for index, (own, _) in enumerate(ordered, start=1)
            if all(own)
        )
        found = tuple(each for _, each in ordered)
        return super().arranged(replace(solution, equilibria=found, notes=(*solution.notes, *notes)))
