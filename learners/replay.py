"""A run that was logged elsewhere, played back to the judge."""

import os
from collections.abc import Iterator

from nashcheck.core.errors import InputError
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.policies.reading import load_trajectory
from nashcheck.learners.interface import Experiment, Learner, Options, Stretch


class Log(Learner):
    summary, feedbacks, parameter_names = "A logged run.", ("expected", "bandit"), ()

    def __init__(self, source: object) -> None:
        self.source = source
        self.name = os.fspath(source) if isinstance(source, str | os.PathLike) else "a logged run"

    def prepare(self, game: AnyGame, options: Options) -> "Replay":
        return Replay(self, game, options)


class Replay(Experiment):
    is_replay = True

    def __init__(self, log: Log, game: AnyGame, options: Options) -> None:
        super().__init__(log, game, options)
        self.run, self.parameters = load_trajectory(game, log.source), {}
        if len(self.run.runs) > 1:
            raise InputError("the log holds several runs. Give one at a time.")
        self.default_steps, self.resolution = (max(int(self.run.steps[-1]), 1),), self.run.resolution
        self.first_step, self.notes = int(self.run.steps[0]), self.run.notes

    def play(self, seed: int, steps: int) -> Iterator[Stretch]:
        length = max(1, 2**16 // len(self.run.policies))
        for first in range(0, len(self.run.steps), length):
            yield Stretch(self.run.steps[first : first + length], self.run.policies[:, first : first + length])
