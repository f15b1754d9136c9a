"""The runs of several seeds: in threads where a learner is compiled, and in processes where a class is slow."""

import hashlib
import math
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from typing import TypeAlias

from nashcheck.core import worker
from nashcheck.core.budget import Budget, Progress
from nashcheck.core.words import count
from nashcheck.learners.interface import Experiment, Stretch
from nashcheck.verify.runs.runs import Run

Judge: TypeAlias = Callable[[int, Iterable[Stretch]], Run]
# From a worker: a seed, with the step that it has reached or with its whole run.
Message: TypeAlias = tuple[int, int | Run]

_MOST_AT_ONCE = 8
# The seconds that processes must save, to be worth starting interpreters and importing a learner's libraries in them.
_WORTH_PROCESSES = 4.0
# A worker first repeats this share of the first run.
_OPENING = 1 / 32


def run_seeds(
    experiment: Experiment,
    steps: int,
    seeds: Sequence[int],
    judge: Judge,
    progress: Progress | None,
    runs: dict[int, Run],
) -> list[Run]:
    """A judged run for each seed. They are the same wherever they were run.

    Each that `runs` lacks is put there as it ends, where an interruption leaves it.
    """
    budget, stopped = Budget(progress=progress), threading.Event()
    reached = {seed: steps * (seed in runs) for seed in seeds}

    is_shown = False

    def status() -> str:
        nonlocal is_shown
        is_shown, measured = True, sum(reached[seed] == steps and seed not in runs for seed in seeds)
        share, done = sum(reached.values()) / len(seeds) / steps, len(runs)
        doing = f"; measuring the gaps of {count(measured, 'run')}" if measured else "; judging" * (done == len(seeds))
        finished = f", {done} finished" * (len(seeds) > 1)
        return f"{count(len(seeds), 'run')} of {steps:,} steps: {share:.0%}{finished}{doing}"

    budget.status = status

    def stretches(seed: int) -> Iterator[Stretch]:
        for stretch in experiment.play(seed, steps):
            if stopped.is_set():
                raise CancelledError
            receive((seed, int(stretch.steps[-1])))
            yield stretch

    def receive(message: Message) -> None:
        seed, content = message
        if isinstance(content, Run):
            runs[seed] = content
        else:
            reached[seed] = content
        # What follows a run's last step has no ticks, and takes seconds in a large game.
        if progress and is_shown and reached[seed] == steps:
            progress(status())
        else:
            budget.tick()

    def run(seed: int) -> Run:
        if seed not in runs:
            receive((seed, judge(seed, stretches(seed))))
        return runs[seed]

    # The first run goes alone, as it may have to compile.
    pilot, others = _Pilot(steps), seeds[1:]
    if seeds[0] not in runs:
        receive((seeds[0], judge(seeds[0], pilot.following(stretches(seeds[0])))))
    first = runs[seeds[0]]
    if experiment.thread_safe:
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_AT_ONCE)) as pool:
            try:
                return [first, *pool.map(run, others)]
            finally:
                stopped.set()
    if pilot.seconds * len(others) > _WORTH_PROCESSES:
        width = min(worker.spare_cores(), len(others), _MOST_AT_ONCE)
        if pilot.seconds * (len(others) - math.ceil(len(others) / width)) > _WORTH_PROCESSES:
            work = partial(_work, experiment, steps, judge, seeds[0], pilot.opening)
            worker.try_together([partial(work, others[i::width]) for i in range(width)], receive)
    return [first, *map(run, others)]


class _Pilot:
    """What the first run shows: a digest of its `opening`, and the `seconds` that a run takes once all is loaded."""

    def __init__(self, steps: int) -> None:
        self.steps, self.opening, self.seconds = steps, b"", 0.0

    def following(self, stretches: Iterable[Stretch]) -> Iterator[Stretch]:
        latest, clock = -1, time.monotonic()
        for stretch in stretches:
            if latest < _OPENING * self.steps:
                self.opening = hashlib.sha256(self.opening + stretch.policies.tobytes()).digest()
            yield stretch
            now = time.monotonic()
            self.seconds += 2 * (now - clock) * (latest >= self.steps / 2)
            latest, clock = int(stretch.steps[-1]), now


def _opening(experiment: Experiment, seed: int, steps: int) -> bytes:
    pilot = _Pilot(steps)
    next((s for s in pilot.following(experiment.play(seed, steps)) if s.steps[-1] >= _OPENING * steps), None)
    return pilot.opening


def _work(
    experiment: Experiment, steps: int, judge: Judge, first_seed: int, opening: bytes, seeds: Sequence[int],
    _budget: Budget, send: Callable[[Message], None],
) -> None:  # fmt: skip
    """A class may depend on what stayed behind in the parent, or on its own earlier runs, as by a global generator.

    So nothing is run here unless the first run's opening comes out the same, twice over.
    """
    if any(_opening(experiment, first_seed, steps) != opening for _ in range(2)):
        return

    def stretches(seed: int) -> Iterator[Stretch]:
        for stretch in experiment.play(seed, steps):
            send((seed, int(stretch.steps[-1])))
            yield stretch

    for seed in seeds:
        send((seed, judge(seed, stretches(seed))))
