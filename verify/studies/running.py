"""A plan run against a game's ground truth, and what that returns."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from scipy.special import betaincinv

from nashcheck.core.results import Result
from nashcheck.core.watch import Progress
from nashcheck.core.words import numbers
from nashcheck.games.base import AnyGame
from nashcheck.learners.interface import Experiment
from nashcheck.verify.backends.backend import Standing
from nashcheck.verify.backends.meter import Gap
from nashcheck.verify.backends.table import backend_of
from nashcheck.verify.certificates.claim import Claim
from nashcheck.verify.convergence.distance import EquilibriumSet
from nashcheck.verify.convergence.logit import LogitMeter
from nashcheck.verify.convergence.plan import Plan
from nashcheck.verify.convergence.runs import Run
from nashcheck.verify.convergence.summary import explanation, hardly_visited, overall, pooled, worst_run
from nashcheck.verify.convergence.verdicts import ROUNDING, WORST_FIRST, Basis, Criteria, Verdict
from nashcheck.verify.solvers.solution import Solution
from nashcheck.verify.studies.grounds import Grounds

if TYPE_CHECKING:  # It loads sympy.
    from nashcheck.verify.studies.prediction import Prediction

# A longer list would take more time than the runs to measure distances from.
_MOST_EQUILIBRIA = 2000
_MOST_PAYOFFS_TO_PROVE = 200


@dataclass(frozen=True)
class Verification(Result):
    """The verdict on seeded runs. It holds if that is `converges` or `near`.

    `basis` is `proved` if each run that has the verdict has a checked claim, and else `observed`. `bound` is the peak,
    over all runs' second halves and in the game's units, of the gap that the verdict is about. `prediction` is what is
    proved about the learner's flow, where it has one. `standings` sets the median run beside the usual yardsticks of a
    stochastic game.
    """

    verdict: Verdict
    reason: str
    runs: tuple[Run, ...] = field(repr=False)
    steps: int
    criteria: Criteria
    solution: Solution = field(repr=False)
    experiment: Experiment = field(repr=False)
    prediction: "Prediction | None" = field(default=None, repr=False)
    standings: Mapping[str, Standing] = field(default_factory=dict, repr=False)

    @property
    def holds(self) -> bool:
        return self.verdict in ("converges", "near")

    @property
    def basis(self) -> Basis:
        return "proved" if all(r.basis == "proved" for r in self.runs if r.verdict == self.verdict) else "observed"

    @property
    def bound(self) -> float:
        return max(run.judged(self.verdict).bound for run in self.runs)

    @property
    def gap(self) -> Gap:
        """Whether the verdict uses the gap from the `worst` state or from the `start`."""
        return self.criteria.gap

    @property
    def claims(self) -> list[Claim]:
        return list(dict.fromkeys(run.evidence.claim for run in self.runs if run.evidence.claim))

    @property
    def game(self) -> AnyGame:
        return self.solution.game

    @property
    def shares(self) -> dict[Verdict, float]:
        """The share of the runs with each verdict that occurred."""
        counts = Counter(run.verdict for run in self.runs)
        return {verdict: counts[verdict] / len(self.runs) for verdict in reversed(WORST_FIRST) if counts[verdict]}

    @property
    def hardly_visited(self) -> dict[str, int]:
        """The states that sampled play neglected in some run, each with its fewest visits, from the least visited."""
        return hardly_visited(self.runs)

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% Clopper-Pearson interval for the chance that a run from a random start converges, or is near."""
        good = sum(run.verdict in ("converges", "near") for run in self.runs)
        bad = len(self.runs) - good
        return (
            float(betaincinv(good, bad + 1, 0.025)) if good else 0.0,
            float(betaincinv(good + 1, bad, 0.975)) if bad else 1.0,
        )

    @property
    def starts_at_equilibrium(self) -> bool:
        """Such runs pass without having learned anything."""
        return all(run.curves.nash_conv.max() <= ROUNDING * min(run.scales) for run in self.runs)

    @property
    def typical(self) -> Run:
        """The median run: the middle one by the last NashConv that the verdict uses, or the higher of two."""
        return sorted(self.runs, key=lambda run: run.last_gap(self.criteria.gap))[len(self.runs) // 2]

    @property
    def median_first(self) -> list[Run]:
        typical = self.typical
        return [typical, *(run for run in self.runs if run is not typical)]

    @property
    def worst(self) -> Run:
        return worst_run(self.runs)


class Bench:
    """A game with its ground truth, which is found once for all the plans that are run on it, unless it is given."""

    def __init__(self, game: AnyGame, progress: Progress | None = None, solution: Solution | None = None) -> None:
        self.backend, self.progress = backend_of(game), progress
        self._given = solution

    @cached_property
    def solution(self) -> Solution:
        solution = self._given or self.backend.survey(self.progress)
        if solution.stopped == "interrupt":
            raise KeyboardInterrupt
        return solution

    @cached_property
    def target(self) -> EquilibriumSet | None:
        # Where there are places, the listed equilibria do not span the set: play off the path is free within bounds.
        if self.backend.game.layout.places:
            return None
        known = self.solution.complete and len(self.solution.equilibria) <= _MOST_EQUILIBRIA
        return EquilibriumSet(self.solution) if known else None

    def observe(self, plan: Plan, *, prove: bool = True) -> Verification:
        """The runs and their verdict. The survey waits for the runs if it can, so a faulty learner fails at once."""
        experiment, criteria, meter = plan.experiment, plan.criteria, self.backend.meter
        gauge, grounds = plan.gauge(meter), None
        longer: int | None = plan.lengths[0]
        while longer:
            steps = longer
            seen = plan.runs(steps, meter, gauge, self.target, self.progress)
            grounds = grounds or (Grounds(experiment, self.solution, criteria) if prove else None)
            runs = pooled([grounds.settle(run, steps) for run in seen] if grounds else seen, criteria)
            verdict = overall(runs, criteria)
            longer = plan.next_length(steps, verdict, runs)
        sentences = [explanation(verdict, runs, experiment, steps, criteria)]
        if isinstance(gauge, LogitMeter):
            whose = "the learner's own" if experiment.temperatures else "fitted to the first run"
            sentences.append(f"The temperature, {numbers(dict.fromkeys(gauge.temperatures))}, is {whose}.")
        elif grounds and grounds.obstacle and not any(run.basis == "proved" for run in runs):
            sentences.append(grounds.obstacle)
        return Verification(
            verdict=verdict,
            reason=" ".join(sentences),
            runs=runs,
            steps=steps,
            criteria=criteria,
            solution=self.solution,
            experiment=experiment,
        )

    def verify(self, plan: Plan) -> Verification:
        """`observe`, with all else that the report of `verify` shows."""
        result, experiment, layout = self.observe(plan), plan.experiment, self.backend.game.layout
        typical = result.typical
        learned = {f"{experiment.learner.name}, median run (seed {typical.seed})": layout.flat(typical.profile)}
        prediction = None
        if experiment.learner.flow and len(layout.sizes) * math.prod(layout.sizes) <= _MOST_PAYOFFS_TO_PROVE:
            from nashcheck.verify.studies.prediction import predict

            prediction = predict(
                experiment, self.solution, runs=result.runs, steps=result.steps, criteria=plan.criteria
            )
        return replace(result, prediction=prediction, standings=self.backend.standings(self.solution, learned))
