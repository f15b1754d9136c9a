"""What is proved about a run takes the place of what was seen."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from nashcheck.learners.interface import Experiment
from nashcheck.verify.certificates.learning.no_limit import NoLimitClaim
from nashcheck.verify.dynamics.limits.averages import limit_in_average
from nashcheck.verify.dynamics.limits.prover import Limit, LimitProver
from nashcheck.verify.dynamics.limits.sampled import sampled_prover
from nashcheck.verify.equilibria.solution import Solution
from nashcheck.verify.runs.runs import Run
from nashcheck.verify.runs.verdicts import HOLDING, Criteria


class ProvedLimits:
    def __init__(self, experiment: Experiment, solution: Solution, criteria: Criteria) -> None:
        self.experiment = experiment
        self.prover, self.solution, self.criteria = LimitProver(experiment, solution), solution, criteria
        self._sampled = sampled_prover(experiment, solution) if criteria.target == "nash" else None

    @property
    def exclusions(self) -> Mapping[NoLimitClaim, str]:
        """The claims that a sampled run cannot come to rest at some equilibrium, each with its sentence."""
        return self._sampled.exclusions if self._sampled else {}

    @cached_property
    def obstacle(self) -> str | None:
        """A sentence, if it is proved that the rule's mean dynamics have no Nash rest point."""
        return self.prover.without_nash_rest_point() if self.criteria.target == "nash" else None

    @cached_property
    def _theorem(self) -> Limit | None:
        """`converges-in-average` would hide that the last iterate may converge, as it can at a pure equilibrium.

        That is no loss for a learner that offers its average.
        """
        target, solution = self.criteria.target, self.solution
        profiles = map(solution.game.layout.strategies, solution.profiles)
        all_mixed = solution.complete and not any(all(1 in x for x in profile) for profile in profiles)
        applies = self.criteria.judges_joint_play or all_mixed or self.experiment.offers_average
        return limit_in_average(self.experiment, target) if applies else None

    def settle(self, run: Run, steps: int) -> Run:
        criteria, state = self.criteria, run.evidence.state
        if state is None:
            return run
        limit = (self._sampled or self.prover).limit(state, steps) if criteria.target == "nash" else None
        if limit is None and (criteria.judges_joint_play or run.verdict not in HOLDING):
            limit = self._theorem
        # Under a tolerance or an epsilon that the user set, staying within it is all that was asked.
        if criteria.accepts_bias and run.verdict in HOLDING and not (limit and limit.verdict == "converges"):
            return run
        if limit:
            return run.proved(limit.verdict, limit.reason, limit.claim)
        if run.verdict == "converges" and self.obstacle:
            return replace(run, verdict="near", reason="stays nearer to a Nash equilibrium than floats can tell")
        # Its noise may still shrink, but not its bias.
        if run.verdict == "inconclusive" and run.logit_temperatures and self.obstacle:
            return replace(run, verdict="does-not-converge", reason="levels off away from a Nash equilibrium")
        return run
