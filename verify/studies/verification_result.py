"""What `verify` returns."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from scipy.special import betaincinv

from nashcheck.core.results import Displayable
from nashcheck.games.base import AnyGame
from nashcheck.learners.dynamic import DynamicExperiment
from nashcheck.learners.interface import Experiment
from nashcheck.verify.convergence.judge import Criteria, Verdict
from nashcheck.verify.convergence.runs import Run
from nashcheck.verify.convergence.summary import WORST_FIRST
from nashcheck.verify.solvers.solution import Solution

if TYPE_CHECKING:
    from nashcheck.verify.studies.prediction import Prediction

_MOST_PAYOFFS_TO_PROVE = 200


@dataclass(frozen=True)
class Verification(Displayable):
    """What was observed in seeded runs. It is evidence about the learner, never a proof."""

    verdict: Verdict
    reason: str
    runs: tuple[Run, ...] = field(repr=False)
    steps: int
    criteria: Criteria
    ranges: tuple[float, ...]
    solution: Solution = field(repr=False)
    experiment: Experiment = field(repr=False)

    @property
    def game(self) -> AnyGame:
        return self.solution.game

    @property
    def shares(self) -> dict[Verdict, float]:
        """The share of the runs with each verdict that occurred."""
        counts = Counter(run.verdict for run in self.runs)
        return {verdict: counts[verdict] / len(self.runs) for verdict in reversed(WORST_FIRST) if counts[verdict]}

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% Clopper-Pearson interval for the chance that a run from a random start converges."""
        good = sum(run.verdict == "converges" for run in self.runs)
        bad = len(self.runs) - good
        return (
            float(betaincinv(good, bad + 1, 0.025)) if good else 0.0,
            float(betaincinv(good + 1, bad, 0.975)) if bad else 1.0,
        )

    @property
    def starts_at_equilibrium(self) -> bool:
        """Such runs pass without having learned anything."""
        return all(run.curves.nash_conv.max() <= 1e-9 * min(self.ranges) for run in self.runs)

    @cached_property
    def prediction(self) -> "Prediction | None":
        """The proved stability of the learner's flow at these parameters, where it has one. Computed on first use."""
        experiment = self.experiment
        if not isinstance(experiment, DynamicExperiment) or experiment.game.payoffs.size > _MOST_PAYOFFS_TO_PROVE:
            return None
        from nashcheck.verify.studies.prediction import predict

        return predict(
            experiment, self.solution, runs=self.runs, steps=self.steps, criteria=self.criteria, verdict=self.verdict
        )

    @property
    def typical(self) -> Run:
        """The run with the median NashConv."""
        return sorted(self.runs, key=lambda run: run.nash_conv)[len(self.runs) // 2]

    @property
    def worst(self) -> Run:
        return min(self.runs, key=lambda run: (WORST_FIRST.index(run.verdict), not run.diverged_at, -run.tail_peak))
