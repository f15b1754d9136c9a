"""A run that was logged elsewhere, played back to the judge."""

import os
from collections.abc import Iterator
from typing import Any

from nashcheck.games.base import AnyGame
from nashcheck.games.formats.trajectory import load_trajectory
from nashcheck.learners.interface import Experiment, Learner, Options, Stretch


class Log(Learner):
    summary, claim, feedbacks, parameter_names = "A logged run.", None, ("expected", "bandit"), ()

    def __init__(self, source: Any) -> None:
        self.source = source
        self.name = os.fspath(source) if isinstance(source, str | os.PathLike) else "a logged run"

    def prepare(self, game: AnyGame, options: Options) -> "Replay":
        return Replay(self, game, options)


class Replay(Experiment):
    def __init__(self, log: Log, game: AnyGame, options: Options) -> None:
        self.learner, self.game, self.options, self.parameters = log, game, options, {}
        self.feedback = log.checked_feedback(game, options)
        self.run = load_trajectory(game, log.source)
        self.default_steps = (max(int(self.run.steps[-1]), 1),)

    def play(self, seed: int, steps: int) -> Iterator[Stretch]:
        length = max(1, 2**16 // len(self.run.policies))
        for first in range(0, len(self.run.steps), length):
            yield Stretch(self.run.steps[first : first + length], self.run.policies[:, first : first + length])
