"""What a learner costs to run."""

import time
import tracemalloc
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass

from nashcheck.core.results import Result
from nashcheck.games.loading import GameLike, load_for_learner
from nashcheck.learners.finding import LearnerLike, find_learner
from nashcheck.learners.interface import Options


@dataclass(frozen=True)
class Cost(Result):
    """A measurement, as `cost` returns it. It always `holds`.

    Attributes
    ----------
    seconds_per_step : float
        CPU time, without what does not grow with the run.
    memory : int
        The most bytes that a run of one step allocates, without the game itself.

    Examples
    --------
    >>> Cost(seconds_per_step=5e-8, memory=4096).reason
    'A step takes 5e-08 s, and a run allocates 4,096 bytes.'
    """

    seconds_per_step: float
    memory: int
    holds = True

    @property
    def reason(self) -> str:
        return f"A step takes {self.seconds_per_step:.3g} s, and a run allocates {self.memory:,} bytes."


def cost(
    game: GameLike, learner: LearnerLike, *, settings: Mapping[str, object] | None = None, steps: int | None = None
) -> Cost:
    """Measures the time and memory that a learner takes.

    Parameters
    ----------
    game, learner, settings
        As for `simulate`.
    steps : int, optional
        The time is that of the second half of a run twice as long, at the best of three tries. The default is
        200,000, or fewer where the learner's default runs are shorter.

    Returns
    -------
    Cost

    Examples
    --------
    >>> cost("rps", "p-rl", steps=1000).memory > 0
    True
    """
    found = find_learner(learner)
    game, settings = load_for_learner(game, settings, found.parameter_names)
    experiment = found.prepare(game, Options(settings))
    steps = min(200_000, experiment.default_steps[-1]) if steps is None else steps

    def seconds(length: int) -> float:
        start = time.thread_time()
        deque(experiment.play(0, length), maxlen=0)
        return time.thread_time() - start

    short, long = (min(seconds(length) for _ in range(3)) for length in (steps, 2 * steps))
    tracemalloc.start()
    try:
        seconds(1)
        return Cost(max(long - short, 0) / steps, tracemalloc.get_traced_memory()[1])
    finally:
        tracemalloc.stop()
