"""Runs that were logged elsewhere, played back to the judge."""

import copy
import os
import re
from collections.abc import Iterator

from nashcheck.core.errors import quoted
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.policies.checkpoints import Checkpoints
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
    """`run` is the whole log, and `names` has the name of each run in it, by its seed: its own, if they are numbers."""

    is_replay = True

    def __init__(self, log: Log, game: AnyGame, options: Options) -> None:
        super().__init__(log, game, options)
        self._hold(run := load_trajectory(game, log.source))
        self.parameters, self.notes, names = {}, run.notes, list(run.runs)
        are_seeds = all(re.fullmatch(r"0|[1-9][0-9]{0,14}", name) for name in names)
        self.names = dict(zip(map(int, names) if are_seeds else range(len(names)), names, strict=True))
        if len(names) > 1:
            named = "" if are_seeds else f" Seeds from 0 stand for {', '.join(map(quoted, names[:20]))}."
            spans = {(run.steps[rows[0]], run.steps[rows[-1]]) for rows in run.runs.values()}
            own = " over the second half of its own steps" * (len(spans) > 1)
            self.notes += (f"The log holds {len(names):,} runs, and each is judged{own}.{named}",)

    def _hold(self, run: Checkpoints) -> None:
        self.run, self.first_step, self.resolution = run, int(run.steps.min()), run.resolution
        self.default_steps = (max(int(run.steps.max()), 1),)

    def of_seed(self, seed: int) -> "Replay":
        """As if the log held that run alone."""
        single = copy.copy(self)
        single._hold(self.run.only(self.names[seed]))
        return single

    def play(self, seed: int, steps: int) -> Iterator[Stretch]:
        length, rows = max(1, 2**16 // len(self.run.policies)), self.run.runs[self.names[seed]]
        for first in rows[::length]:
            part = slice(first, min(first + length, rows.stop))
            yield Stretch(self.run.steps[part], self.run.policies[:, part])
