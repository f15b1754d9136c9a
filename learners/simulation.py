"""One run of a learner, without any judgement of it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from nashcheck.core.arrays import Floats, Indices
from nashcheck.core.numbers import whole_number
from nashcheck.games.loading import GameLike, load
from nashcheck.learners.finding import LearnerLike, find_learner
from nashcheck.learners.interface import DivergenceError, Feedback, Options

MOST_STEPS = 10**12


@dataclass(frozen=True)
class Trajectory:
    """`policies[k][j]` is player k's policy after step `steps[j]`. After an overflow, the last finite one ends it.

    In a stochastic game, k runs through the players of the first state, then those of the second, and so on.
    """

    steps: Indices
    policies: tuple[Floats, ...]
    diverged_at: int | None

    @property
    def final(self) -> list[Floats]:
        return [policy[-1] for policy in self.policies]


def simulate(
    game: GameLike,
    learner: LearnerLike,
    *,
    settings: Mapping[str, object] | None = None,
    steps: int = 100_000,
    seed: int = 0,
    feedback: Feedback | None = None,
    one_population: bool = False,
    points: int = 1000,
) -> Trajectory:
    """Runs a learner from the seed's random start, keeping at most about `points` evenly spaced policies.

    >>> simulate("rps", "heavy-anchor").final[0].round(6).tolist()
    [0.333333, 0.333333, 0.333333]
    """
    game = load(game)
    steps = whole_number("steps", steps, 1, MOST_STEPS)
    experiment = find_learner(learner).prepare(game, Options(settings or {}, feedback, one_population))
    stride = -(-steps // whole_number("points", points, 1, MOST_STEPS))
    latest = -1
    kept: dict[int, Floats] = {}
    diverged_at = None
    try:
        for stretch in experiment.play(whole_number("seed", seed, 0, 2**53), steps):
            for column in np.flatnonzero(np.diff(stretch.steps // stride, prepend=latest // stride)):
                kept[int(stretch.steps[column])] = stretch.policies[:, column].copy()
            latest = int(stretch.steps[-1])
    except DivergenceError as error:
        diverged_at = error.step
    kept[latest] = stretch.policies[:, -1]
    policies = np.split(np.array(list(kept.values())), np.cumsum(game.layout.sizes)[:-1], axis=1)
    return Trajectory(np.array(list(kept)), tuple(policies), diverged_at)
