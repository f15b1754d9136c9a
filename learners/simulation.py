"""One run of a learner, without any judgement of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from nashcheck.games.arrays import Floats, Indices
from nashcheck.games.errors import InputError, quoted
from nashcheck.games.loading import GameLike, load
from nashcheck.learners.catalogue import find_learner
from nashcheck.learners.interface import DivergenceError, Feedback, Learner, Options

MOST_STEPS = 10**12


@dataclass(frozen=True)
class Trajectory:
    """`policies[k][j]` is player k's policy after step `steps[j]`. After an overflow, the last finite one ends it."""

    steps: Indices
    policies: tuple[Floats, ...]
    diverged_at: int | None

    @property
    def final(self) -> list[Floats]:
        return [policy[-1] for policy in self.policies]


def whole_number(name: str, value: object, least: int, most: int) -> int:
    """Also takes 1e6, which is how people write run lengths."""
    if isinstance(value, Integral | float) and least <= float(value) <= most and float(value).is_integer():
        return int(value)
    raise InputError(f"{name} is {quoted(value)}. Give a whole number from {least} to {most:,}.")


def simulate(
    game: GameLike,
    learner: str | Learner,
    *,
    settings: Mapping[str, object] | None = None,
    steps: int = 100_000,
    seed: int = 0,
    feedback: Feedback | None = None,
    one_population: bool = False,
    points: int = 1000,
) -> Trajectory:
    """Runs a learner from the seed's random start, keeping about `points` evenly spaced policies.

    >>> simulate("rps", "heavy-anchor").final[0].round(6).tolist()
    [0.333333, 0.333333, 0.333333]
    """
    game = load(game)
    steps = whole_number("steps", steps, 1, MOST_STEPS)
    experiment = find_learner(learner).prepare(game, Options(settings or {}, feedback, one_population))
    stride = -(-steps // whole_number("points", points, 1, MOST_STEPS))
    kept: dict[int, Floats] = {}
    diverged_at = None
    try:
        for stretch in experiment.play(whole_number("seed", seed, 0, 2**53), steps):
            for column in np.flatnonzero(stretch.steps % stride == 0):
                kept[int(stretch.steps[column])] = stretch.policies[:, column].copy()
    except DivergenceError as error:
        diverged_at = error.step
    kept[int(stretch.steps[-1])] = stretch.policies[:, -1]
    policies = np.split(np.array(list(kept.values())), np.cumsum(game.shape)[:-1], axis=1)
    return Trajectory(np.array(list(kept)), tuple(policies), diverged_at)
