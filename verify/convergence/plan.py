"""What is to be run and judged, and the running of it."""

import os
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass

from nashcheck.core.numbers import whole_number
from nashcheck.core.watch import Progress, Watch
from nashcheck.learners.interface import Experiment, Stretch
from nashcheck.learners.simulation import MOST_STEPS
from nashcheck.verify.backends.meter import Meter
from nashcheck.verify.convergence.distance import EquilibriumSet
from nashcheck.verify.convergence.joint_play import refuse_unless_tabled
from nashcheck.verify.convergence.judge import Criteria
from nashcheck.verify.convergence.record import Record
from nashcheck.verify.convergence.runs import Run, judged_run

MOST_SEEDS = 10_000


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

    @classmethod
    def of(
        cls,
        experiment: Experiment,
        steps: int | None = None,
        seeds: int | Sequence[int] = 20,
        tolerance: float | None = None,
        target: str = "nash",
    ) -> "Plan":
        if experiment.is_replay:
            steps, seeds = None, 1
        lengths = experiment.default_steps if steps is None else (whole_number("steps", steps, 1, MOST_STEPS),)
        criteria = Criteria.of(experiment.feedback == "bandit", tolerance, target, experiment.resolution)
        if target != "nash":
            refuse_unless_tabled(experiment.game)
        return cls(experiment, lengths, seed_list(seeds), criteria)

    def runs(self, steps: int, meter: Meter, target: EquilibriumSet | None, progress: Progress | None) -> list[Run]:
        watch, stopped, seeds = Watch(progress=progress), threading.Event(), self.seeds
        reached = dict.fromkeys(seeds, 0)
        watch.status = lambda: f"{len(seeds)} runs of {steps:,} steps: {sum(reached.values()) / len(seeds) / steps:.0%}"

        def stretches(seed: int) -> Iterator[Stretch]:
            for stretch in self.experiment.play(seed, steps):
                if stopped.is_set():
                    raise CancelledError
                reached[seed] = int(stretch.steps[-1])
                watch.tick()
                yield stretch

        def run(seed: int) -> Run:
            record = Record(meter, steps, stretches(seed), joint_play=self.criteria.target != "nash")
            return judged_run(seed, record, self.criteria, target, self.experiment)

        # The first run goes alone, as it may have to compile.
        first = run(seeds[0])
        if not self.experiment.thread_safe:
            return [first, *map(run, seeds[1:])]
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
            try:
                return [first, *pool.map(run, seeds[1:])]
            finally:
                stopped.set()
