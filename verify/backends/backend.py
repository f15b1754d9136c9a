"""What a form of game must supply to be solved, checked and learned in."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

from nashcheck.core.arrays import Floats
from nashcheck.core.watch import Progress, TimeUpError, Watch
from nashcheck.games.base import AnyGame
from nashcheck.verify.backends.check import Check
from nashcheck.verify.backends.meter import Meter
from nashcheck.verify.solvers.solution import Findings, Solution, Stop

G = TypeVar("G", bound=AnyGame)


class Standing(NamedTuple):
    payoffs: tuple[float, ...]
    nash_conv: float


class Backend(ABC, Generic[G]):
    """One game's search, exact check and meter. A command makes one, so what it caches is computed once."""

    # How long `verify` waits for equilibria. Its verdict rests on gaps, so it does not need any.
    survey_seconds = 5

    def __init__(self, game: G) -> None:
        self.game = game

    @abstractmethod
    def search(self, findings: Findings, watch: Watch, *, one: bool, starts: int) -> None:
        """Adds certified equilibria to `findings`, and may be cut short at any `Watch.tick`."""

    @abstractmethod
    def check(self, profile: object) -> Check:
        """Exact payoffs, gaps and best responses at a profile that `game.profile` accepts."""

    @cached_property
    @abstractmethod
    def meter(self) -> Meter:
        """Action values and gaps in floats."""

    def arranged(self, solution: Solution) -> Solution:
        """The solution in its order of display, with whatever more the form knows of it, such as its components."""
        return solution

    def standings(self, solution: Solution, learned: Mapping[str, Floats]) -> dict[str, Standing]:
        """How learned profiles fare beside the form's usual yardsticks, if it has any."""
        return {}

    def survey(self, progress: Progress | None) -> Solution:
        """As many equilibria as a few seconds give."""
        return self.solve(time_limit=self.survey_seconds, progress=progress)

    def solve(
        self, *, one: bool = False, starts: int = 1, time_limit: float | None = None, progress: Progress | None = None
    ) -> Solution:
        watch, findings = Watch(time_limit, progress), Findings()
        watch.status = lambda: (
            f"{findings.method}: {watch.work:,} steps, {len(findings.equilibria):,} equilibria so far"
        )
        stopped: Stop | None = None
        try:
            self.search(findings, watch, one=one, starts=starts)
        except TimeUpError:
            stopped = "time limit"
        except KeyboardInterrupt:
            stopped = "interrupt"
        return self.arranged(
            Solution(
                self.game,
                equilibria=tuple(findings.equilibria.values()),
                complete=findings.complete,
                components=tuple((index,) for index in range(len(findings.equilibria))),
                method=findings.method,
                notes=tuple(findings.notes),
                stopped=stopped,
                arguments=("--one",) * one + ("--starts", str(starts)) * (starts > 1),
                continua=tuple(findings.continua),
            )
        )
