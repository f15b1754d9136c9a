"""A plan run against a game's ground truth, and what that returns."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from scipy.special import betaincinv

from nashcheck.core.budget import Budget, Progress
from nashcheck.core.results import Result
from nashcheck.core.words import count, numbers
from nashcheck.games.base import AnyGame
from nashcheck.games.normal.game import Game
from nashcheck.learners.interface import Experiment
from nashcheck.verify.certificates.claim import BaseClaim
from nashcheck.verify.commands.proved_limits import ProvedLimits
from nashcheck.verify.equilibria.backend import FloatStanding
from nashcheck.verify.equilibria.backends import backend_of
from nashcheck.verify.equilibria.gap_function import Gap, GapFunction
from nashcheck.verify.equilibria.solution import Solution
from nashcheck.verify.runs.distance import EquilibriumSet
from nashcheck.verify.runs.logit import LogitGaps
from nashcheck.verify.runs.plan import Plan
from nashcheck.verify.runs.reasons import explanation
from nashcheck.verify.runs.runs import Run
from nashcheck.verify.runs.summary import (
    deciding,
    hardly_visited,
    least_chance,
    overall,
    pooled,
    usual_direction,
    worst_run,
)
from nashcheck.verify.runs.tails import Direction
from nashcheck.verify.runs.verdicts import HOLDING, IN_AVERAGE, ROUNDING, WORST_FIRST, Basis, Criteria, Verdict

if TYPE_CHECKING:  # It loads sympy.
    from nashcheck.verify.certificates.learning.no_convergence import NoConvergenceClaim
    from nashcheck.verify.commands.prediction import Prediction
    from nashcheck.verify.dynamics.dissipation.refutation import Goal
    from nashcheck.verify.dynamics.dissipation.theorem import ClassTheorem

# A longer list would take more time than the runs to measure distances from.
_MOST_EQUILIBRIA = 2000
_MOST_PAYOFFS_TO_PROVE = 200
# The exact test of a game's class then takes a small share of the runs' time.
_MOST_ACTIONS_IN_CLASS = 40
# A report lists equilibria, but whoever pressed Ctrl-C will not wait long for them.
_SECONDS_AFTER_INTERRUPT = 1


@dataclass(frozen=True)
class Verification(Result):
    """The verdict on seeded runs. It holds if that is `converges` or `near`.

    `basis` is `proved` if each run that has the verdict has a checked claim, and else `observed`. `bound` is the peak,
    over all runs' second halves and in the game's units, of the gap that the verdict is about. `prediction` is what is
    proved about the learner's flow, where it has one. `standings` sets the median run beside the usual yardsticks of a
    stochastic game. One that was `interrupted` has the runs that had finished, and never holds. Where no
    run has a proved limit, `exclusions` are the checked claims about equilibria at which play does not come to rest.
    `theorem` holds from every start, in a class of games that this one is proved to be in.
    """

    verdict: Verdict
    reason: str
    runs: tuple[Run, ...] = field(repr=False)
    steps: int
    criteria: Criteria
    solution: Solution = field(repr=False)
    experiment: Experiment = field(repr=False)
    prediction: "Prediction | None" = field(default=None, repr=False)
    standings: Mapping[str, FloatStanding] = field(default_factory=dict, repr=False)
    interrupted: bool = False
    exclusions: tuple[BaseClaim, ...] = field(default=(), repr=False)
    theorem: "ClassTheorem | None" = field(default=None, repr=False)

    @property
    def holds(self) -> bool:
        return self.verdict in HOLDING

    @property
    def headline(self) -> str:
        """The first sentence of `reason`, after any `estimate`."""
        start = self.reason.index(self.estimate) + len(self.estimate)
        return self.reason[:start] + self.reason[start:].partition(". ")[0].removesuffix(".") + "."

    @property
    def trend(self) -> Direction:
        """What the gap of the last iterate, or of the joint play, does in most of the runs that have the verdict."""
        return usual_direction(deciding(self.runs, self.verdict))

    @property
    def basis(self) -> Basis:
        return "proved" if {r.basis for r in self.runs if r.verdict == self.verdict} == {"proved"} else "observed"

    @property
    def chance(self) -> float | None:
        """Each run that has a proved verdict bears it out with at least this chance, which is 1 without sampling."""
        return least_chance([run for run in self.runs if run.verdict == self.verdict])

    @property
    def bound(self) -> float:
        return max(run.judged(self.verdict).bound for run in self.runs)

    @property
    def gap(self) -> Gap:
        """Whether the verdict uses the gap from the `worst` state or from the `start`."""
        return self.criteria.gap

    @property
    def claims(self) -> list[BaseClaim]:
        general = self.theorem.claims if self.theorem else ()
        own = (claim for run in self.runs if (claim := run.evidence.claim) and claim not in general)
        return [*dict.fromkeys(own), *self.exclusions, *general]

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
        good = sum(run.verdict in HOLDING for run in self.runs)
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


class Interruption(KeyboardInterrupt):
    """Ctrl-C, with the `result` of the runs that had finished. It still ends a caller's loop, unless it is caught."""

    def __init__(self, result: Result) -> None:
        super().__init__()
        self.result = result


def _cut_short(result: Verification, planned: int) -> Verification:
    """A run that failed stands, but those that passed do not speak for the rest."""
    verdict: Verdict = "inconclusive" if result.verdict in (*HOLDING, *IN_AVERAGE) else result.verdict
    start = f"Interrupted after {len(result.runs)} of {count(planned, 'run')}"
    reason = result.reason.removeprefix(result.estimate).lstrip()
    rest = reason if reason.startswith("NashConv") else reason[0].lower() + reason[1:]
    return replace(result, verdict=verdict, reason=f"{start}: {rest}", interrupted=True)


def _repelled(result: Verification, claim: "NoConvergenceClaim") -> Verification:
    """Runs that have not settled, where the equilibrium is unstable. The claim need not cover their very starts."""
    verdict: Verdict = "does-not-converge"
    runs = tuple(replace(run, verdict=verdict) if run.verdict == "inconclusive" else run for run in result.runs)
    seen = explanation(verdict, runs, result.experiment, result.steps, result.criteria)
    reason = f"No run is seen to converge, and it is proved that {claim.statement}. {seen}"
    return replace(result, verdict=verdict, reason=reason, runs=runs, exclusions=(claim,))


class Bench:
    """A game with its ground truth, which is found once for all the plans that are run on it, unless it is given."""

    def __init__(self, game: AnyGame, progress: Progress | None = None, solution: Solution | None = None) -> None:
        self.backend, self.progress = backend_of(game), progress
        self._solution = solution

    @property
    def solution(self) -> Solution:
        self._solution = self._solution or self.backend.survey(self.progress)
        if self._solution.stopped == "interrupt":
            raise KeyboardInterrupt
        return self._solution

    @cached_property
    def target(self) -> EquilibriumSet | None:
        # Where there are places, the listed equilibria do not span the set: play off the path is free within bounds.
        if self.backend.game.layout.states:
            return None
        known = self.solution.complete and len(self.solution.equilibria) <= _MOST_EQUILIBRIA
        return EquilibriumSet(self.solution) if known else None

    def observe(self, plan: Plan, *, prove: bool = True) -> Verification:
        """The runs and their verdict. The survey waits for the runs if it can, so a faulty learner fails at once.

        If the first run is proved to converge, and rests early, all are tried at a shorter length. That stands only if
        each is then proved to converge too: rest alone would not show that a gap cannot come back.
        """
        gap_function = self.backend.gap_function
        gauge, proofs = plan.gauge(gap_function), None
        by_length: dict[int, dict[int, Run]] = {}

        def run(steps: int, seeds: list[int]) -> list[Run]:
            nonlocal proofs
            finished = by_length.setdefault(steps, {})
            new = [seed for seed in seeds if seed not in finished]
            replace(plan, seeds=seeds).runs(steps, gap_function, gauge, self.target, self.progress, finished)
            proofs = proofs or (ProvedLimits(plan.experiment, self.solution, plan.criteria) if prove else None)
            if proofs:
                finished.update((seed, proofs.settle(finished[seed], steps)) for seed in new)
            return [finished[seed] for seed in seeds]

        longer: int | None = plan.lengths[0]
        try:
            cut = prove and plan.may_be_cut_short and plan.shorter_length(*run(plan.lengths[0], plan.seeds[:1]))
            if cut and all(map(plan.has_arrived, run(cut, plan.seeds))):
                return self._judged(plan, cut, by_length[cut], gauge, self.solution, proofs)
            while longer:
                run(steps := longer, plan.seeds)
                result = self._judged(plan, steps, by_length[steps], gauge, self.solution, proofs)
                longer = plan.next_length(steps, result.verdict, result.runs)
        except KeyboardInterrupt:
            if not (steps := max((length for length, runs in by_length.items() if runs), default=0)):
                raise
            solution = self._solution or self.backend.solve_within(Budget(_SECONDS_AFTER_INTERRUPT))
            result = self._judged(plan, steps, by_length[steps], gauge, solution, None)
            raise Interruption(_cut_short(result, len(plan.seeds))) from None
        return result

    def _judged(
        self, plan: Plan, steps: int, finished: Mapping[int, Run], gauge: GapFunction, solution: Solution,
        proofs: ProvedLimits | None,
    ) -> Verification:  # fmt: skip
        experiment, criteria = plan.experiment, plan.criteria
        runs = pooled([finished[seed] for seed in plan.seeds if seed in finished], criteria)
        verdict = overall(runs, criteria)
        sentences = [explanation(verdict, runs, experiment, steps, criteria)]
        exclusions: tuple[BaseClaim, ...] = ()
        if isinstance(gauge, LogitGaps):
            whose = "the learner's own" if experiment.temperatures else "fitted to the first run"
            sentences.append(f"The temperature, {numbers(dict.fromkeys(gauge.temperatures))}, is {whose}.")
        elif proofs and not any(run.basis == "proved" for run in runs):
            sentences += filter(None, [proofs.obstacle, *proofs.exclusions.values()])
            exclusions = tuple(proofs.exclusions)
        reason = " ".join(sentences)
        return Verification(verdict, reason, runs, steps, criteria, solution, experiment, exclusions=exclusions)

    def verify(self, plan: Plan) -> Verification:
        """`observe`, with all else that the report of `verify` shows."""
        result = self.observe(plan)
        try:
            return self._completed(result, plan)
        except KeyboardInterrupt:
            raise Interruption(_cut_short(result, len(plan.seeds))) from None

    def _from_every_start(self, result: Verification, plan: Plan) -> Verification:
        """A theorem for the game's class also gives its verdict to each run that has no proof of its own."""
        experiment, game, flow = plan.experiment, self.backend.game, plan.experiment.learner.flow
        may_be_linear = flow.choice.tempered or flow.choice.projected if flow else experiment.transcribed
        if not (may_be_linear and isinstance(game, Game) and sum(game.shape) <= _MOST_ACTIONS_IN_CLASS):
            return result
        from nashcheck.verify.commands.every_start import in_words, instability_of_runs, theorem_of_runs

        if not (theorem := theorem_of_runs(experiment, game, self.solution)):
            criteria = plan.criteria
            is_open = result.verdict == "inconclusive" and not any(run.verdict in HOLDING for run in result.runs)
            is_open = is_open and not (criteria.accepts_bias or criteria.judges_joint_play)
            target: Goal = "logit" if criteria.target == "logit" else "nash"
            claim = instability_of_runs(experiment, game, self.solution, target) if is_open else None
            return _repelled(result, claim) if claim else result
        if theorem.target == plan.criteria.target == "nash" and theorem.conclusion != "approaches":
            reason = "converges to a Nash equilibrium"
            runs = [r if r.basis == "proved" else r.proved("converges", reason, theorem.claim) for r in result.runs]
            reason = explanation("converges", runs, experiment, result.steps, plan.criteria)
            result = replace(result, verdict="converges", reason=reason, runs=tuple(runs))
        return replace(result, reason=f"{result.reason} {in_words(theorem)}", theorem=theorem)

    def _completed(self, result: Verification, plan: Plan) -> Verification:
        result = self._from_every_start(result, plan)
        typical, experiment, layout = result.typical, plan.experiment, self.backend.game.layout
        learned = {f"{experiment.learner.name}, median run (seed {typical.seed})": layout.flat(typical.profile)}
        prediction = None
        if experiment.learner.flow and len(layout.sizes) * math.prod(layout.sizes) <= _MOST_PAYOFFS_TO_PROVE:
            from nashcheck.verify.commands.prediction import predict

            prediction = predict(
                experiment, self.solution, runs=result.runs, steps=result.steps, criteria=plan.criteria
            )
        return replace(result, prediction=prediction, standings=self.backend.standings(self.solution, learned))
