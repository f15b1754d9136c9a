"""What a learner costs to run."""

import time
import tracemalloc
from collections import deque
from dataclasses import dataclass

from nashcheck.games.loading import GameLike, load
from nashcheck.learners.finding import LearnerLike, find_learner
from nashcheck.learners.interface import Options


@dataclass(frozen=True)
class Cost:
    """`memory` is in bytes: the most that a run of one step allocates, without the game itself."""

    seconds_per_step: float
    memory: int


def cost(game: GameLike, learner: LearnerLike, *, steps: int = 200_000) -> Cost:
    """Measures it. The time is the best of three, and leaves out what does not grow with the run."""
    experiment = find_learner(learner).prepare(load(game), Options())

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
