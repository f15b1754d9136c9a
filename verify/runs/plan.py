"""What is to be run and judged, and the running of it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from nashcheck.core.budget import Progress
from nashcheck.core.errors import InputError
from nashcheck.core.numbers import whole_number
from nashcheck.learners.interface import Experiment, Stretch
from nashcheck.learners.replay import Replay
from nashcheck.learners.trajectories import MOST_STEPS
from nashcheck.verify.equilibria.gap_function import Gap, GapFunction, StartGaps
from nashcheck.verify.runs.distance import EquilibriumSet
from nashcheck.verify.runs.joint_play import fitted_to, tally
from nashcheck.verify.runs.logit import logit_gauge
from nashcheck.verify.runs.record import Record
from nashcheck.verify.runs.runs import Run, judged_run
from nashcheck.verify.runs.seeds import run_seeds
from nashcheck.verify.runs.summary import longer_run_helps
from nashcheck.verify.runs.verdicts import ROUNDING, Criteria, Verdict

MOST_SEEDS = 10_000
# A run's cost grows with the decision points. By default the runs cover about this many, within these numbers of runs.
# Of a large game. The record of a run takes about 14 kB for each.
_MOST_SLOTS = 150_000
_POINTS_IN_ALL, _FEWEST_SEEDS, _USUAL_SEEDS = 5000, 3, 20
# To reach rounding, a run may take this many times its longest default, but not past this many steps.
_EXTENSION, _LONGEST_EXTENDED = 5, 200_000

# Runs that are cut short go on for this multiple of the steps that the first took to come to rest, as starts differ.
_MARGIN = 1.5
# Their length is a multiple of the first number. In less than the second, a run takes less time than its judging.
_ROUND_STEPS, _SHORTEST_CUT = 5000, 10_000


def default_seeds(experiment: Experiment) -> int:
    """Fewer where a run is dear: each checkpoint takes a decision process, or each point a call to a class."""
    game = experiment.game
    if game.is_large:
        return _FEWEST_SEEDS
    if experiment.thread_safe and not game.has_many_starts:
        return _USUAL_SEEDS
    return max(_FEWEST_SEEDS, min(_POINTS_IN_ALL // len(game.layout.points), _USUAL_SEEDS))


def seed_list(seeds: int | Sequence[int]) -> list[int]:
    if not isinstance(seeds, Sequence):
        return list(range(whole_number("seeds", seeds, 1, MOST_SEEDS)))
    whole_number("the number of seeds", len(seeds), 1, MOST_SEEDS)
    return list(dict.fromkeys(whole_number("a seed", seed, 0, 2**53) for seed in seeds))


@dataclass(frozen=True)
class Plan:
    """Making one refuses bad options before any long work. `lengths` are the run lengths to try in turn."""

    experiment: Experiment
    lengths: Sequence[int]
    seeds: list[int]
    criteria: Criteria
    fixed: bool  # The length is given, by the user or by a log.

    @classmethod
    def of(
        cls,
        experiment: Experiment,
        steps: int | None = None,
        seeds: int | Sequence[int] | None = None,
        tolerance: float | None = None,
        target: str = "nash",
        gap: Gap = "worst",
        epsilon: float | None = None,
    ) -> "Plan":
        if experiment.game.is_large and (slots := experiment.game.layout.starts[-1]) > _MOST_SLOTS:
            raise InputError(
                f"a profile of this game has {slots:,} probabilities, past the limit of {_MOST_SLOTS:,} for judging a "
                "run. Use simulate, and give its policies to exploitability."
            )
        if isinstance(experiment, Replay):
            steps, seeds = None, list(experiment.names)
        lengths = experiment.default_steps if steps is None else (whole_number("steps", steps, 1, MOST_STEPS),)
        criteria = Criteria.of(experiment.feedback == "bandit", tolerance, target, gap, epsilon)
        criteria = fitted_to(criteria, experiment.game)
        if criteria.judges_joint_play and not criteria.is_bounded:
            # A sample of the steps has a gap of its own, however small that of all play is.
            experiment.options = replace(experiment.options, stride=1)
        listed = seed_list(default_seeds(experiment) if seeds is None else seeds)
        return cls(experiment, lengths, listed, criteria, fixed=steps is not None or experiment.is_replay)

    def gauge(self, gap_function: GapFunction) -> GapFunction:
        """What measures the gap from the target. A logit target without a temperature gets the one that fits a run."""
        experiment = self.experiment
        if self.criteria.target != "logit":
            return (
                StartGaps(gap_function) if self.criteria.gap == "start" and gap_function.has_two_gaps else gap_function
            )
        pilot, steps = self._own(self.seeds[0], self.lengths[0])
        return logit_gauge(
            experiment,
            gap_function,
            lambda: Record(gap_function, steps, pilot.play(self.seeds[0], steps), first=pilot.first_step),
        )

    def _own(self, seed: int, steps: int) -> tuple[Experiment, int]:
        """The experiment and the length of one run. In a log, each has its own."""
        if isinstance(self.experiment, Replay):
            return (single := self.experiment.of_seed(seed)), single.default_steps[0]
        return self.experiment, steps

    def next_length(self, steps: int, verdict: Verdict, runs: Sequence[Run]) -> int | None:
        """For a default run that is open, or that is near and falling fast enough to reach rounding."""
        if self.fixed or not longer_run_helps(self.experiment, steps):
            return None
        is_open = any(run.verdict == "inconclusive" and run.evidence.outcome.more_steps_help for run in runs)
        if verdict == "inconclusive" and is_open and steps < self.lengths[-1]:
            return next(length for length in self.lengths if length > steps)
        wanted = max((run.evidence.steps_to_rounding for run in runs if run.verdict != "converges"), default=math.inf)
        most = max(self.lengths[-1], min(_EXTENSION * self.lengths[-1], _LONGEST_EXTENDED))
        if verdict in ("near", "inconclusive") and max(wanted, 2 * steps) <= most:
            return steps * max(2, math.ceil(1.2 * wanted / steps))  # With a margin, as the pace is an estimate.
        return None

    @property
    def may_be_cut_short(self) -> bool:
        """Only runs without chance, of a length that nobody asked for."""
        is_long = self.lengths[0] >= 2 * _SHORTEST_CUT and self.experiment.thread_safe
        return is_long and len(self.seeds) > 2 and not (self.fixed or self.criteria.noisy)

    def has_arrived(self, run: Run) -> bool:
        """Whether more steps could change neither its verdict nor, but for rounding, where it ends."""
        is_proved = run.basis == "proved" and run.verdict == "converges"
        return is_proved and run.tail.has_vanished and run.tail.is_small(self.criteria)

    def shorter_length(self, first: Run) -> int | None:
        """In which all runs are likely to arrive, if the first did, and that saves half of the steps."""
        if not self.has_arrived(first):
            return None
        moving = first.curves.steps[first.curves.of(self.criteria.gap) > ROUNDING * min(first.scales)]
        steps = max(_SHORTEST_CUT, _ROUND_STEPS * math.ceil(_MARGIN * moving.max(initial=0) / _ROUND_STEPS))
        return steps if 2 * steps * len(self.seeds) <= self.lengths[0] * (len(self.seeds) - 1) else None

    def runs(
        self,
        steps: int,
        gap_function: GapFunction,
        gauge: GapFunction,
        target: EquilibriumSet | None,
        progress: Progress | None,
        finished: dict[int, Run],
    ) -> list[Run]:
        def judge(seed: int, stretches: Iterable[Stretch]) -> Run:
            experiment, last = self._own(seed, steps)
            first = experiment.first_step
            record = Record(gauge, last, stretches, first=first, tally=tally(gauge, self.criteria, (first + last) / 2))
            return judged_run(seed, record, self.criteria, experiment, gap_function, target)

        return run_seeds(self.experiment, steps, self.seeds, judge, progress, finished)
