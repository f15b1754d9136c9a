"""The back end of stochastic games."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.errors import InputError
from nashcheck.core.watch import Progress, Watch
from nashcheck.games.layout import AnyProfile
from nashcheck.games.loading import chain_structure
from nashcheck.games.stochastic import StochasticGame
from nashcheck.games.unichain import ChainStructure
from nashcheck.verify.backends.backend import Backend, Standing
from nashcheck.verify.backends.check import Check, temptations
from nashcheck.verify.backends.stochastic_meter import StochasticMeter
from nashcheck.verify.certificates.decision_process import best_response
from nashcheck.verify.solvers.solution import Findings, Solution

# As a share of the payoff ranges, a gap this small is the meter's rounding.
_ROUNDING = 1e-14


class StochasticBackend(Backend[StochasticGame]):
    # One equilibrium of a few hundred states takes this much, and the learners are set beside it.
    survey_budget = 20_000_000

    @cached_property
    def structure(self) -> ChainStructure | None:
        """None under a criterion that does not need the unichain assumption."""
        return chain_structure(self.game) if self.game.criterion.averages else None

    def search(self, findings: Findings, watch: Watch, *, one: bool, starts: int) -> None:
        from nashcheck.verify.solvers.stochastic.methods import find

        find(self.game, self.structure, findings, watch, starts=1 if one else starts)

    def arranged(self, solution: Solution) -> Solution:
        from nashcheck.verify.solvers.stochastic.methods import has_value

        found = solution.equilibria
        return replace(solution, value=found[0].payoffs[0]) if found and has_value(self.game) else solution

    def survey(self, progress: Progress | None) -> Solution:
        try:
            return super().survey(progress)
        except InputError as refusal:
            reason = str(refusal)
            return Solution(self.game, notes=(reason[0].upper() + reason[1:],))

    def check(self, profile: object) -> Check:
        game, policy = self.game, self.game.profile(profile)
        responses = [best_response(game, policy, k) for k in range(len(game.players))]
        values = [response.action_values[s] for s in range(len(game.states)) for response in responses]
        return Check(
            game,
            policy,
            payoffs=tuple(game.from_start(response.payoffs) for response in responses),
            gaps=tuple(max(response.gaps) for response in responses),
            start_gaps=tuple(game.from_start(response.gaps) for response in responses),
            deviations=tuple(
                {state.name: state.actions[k][a] for state, a in zip(game.states, response.actions, strict=True)}
                for k, response in enumerate(responses)
            ),
            temptations=temptations(game.layout, game.layout.strategies(policy), values),
        )

    @cached_property
    def meter(self) -> StochasticMeter:
        return StochasticMeter(self.game, self.structure)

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

    def standings(self, solution: Solution, learned: Mapping[str, Floats]) -> dict[str, Standing]:
        known = self.yardsticks(solution.equilibria[0].profile if solution.equilibria else None)
        policies = {name: self.game.layout.flat(profile) for name, profile in known.items()} | dict(learned)
        *gaps, payoffs = self.meter.measure(np.column_stack(list(policies.values())))
        noise = _ROUNDING * np.array(self.meter.arrays.units, dtype=float)[:, None] * float(self.game.criterion.horizon)
        sums = (np.where(each < noise, 0, each).sum(axis=0).tolist() for each in gaps)
        return dict(zip(policies, map(Standing, map(tuple, payoffs.T.tolist()), *sums), strict=True))
