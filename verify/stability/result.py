"""What `stability` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from nashcheck.core.results import Displayable
from nashcheck.games.base import AnyGame
from nashcheck.learners.schedules import Schedule
from nashcheck.verify.solvers.solution import Solution
from nashcheck.verify.stability.classification import Classification
from nashcheck.verify.stability.local import RestPoint
from nashcheck.verify.stability.rest_points import NashQuestion
from nashcheck.verify.stability.system import System
from nashcheck.verify.stability.theorems import Theorem


@dataclass
class Stability(Displayable):
    """What is proved about a learner's flow on a game. `game` is None when payoffs are symbols."""

    game: AnyGame | None
    learner: str
    settings: Mapping[str, object]
    one_population: bool
    points: list[RestPoint] = field(default_factory=list)
    rest_points_are_nash: NashQuestion | None = None
    classification: Classification | None = None
    theorem: Theorem | None = None
    step: Schedule | None = None
    notes: list[str] = field(default_factory=list)
    system: System | None = field(default=None, repr=False)
    solution: Solution | None = field(default=None, repr=False)

    @property
    def holds(self) -> bool:
        """Whether some rest point is proved stable, outright or under a condition."""
        return any(point.verdict in ("stable", "conditional") for point in self.points)


def give_up(result: Stability, reason: str) -> None:
    """Marks every point that was still waiting for its analysis."""
    waiting = [index for index, point in enumerate(result.points) if not point.reason]
    for index in waiting:
        result.points[index] = replace(result.points[index], reason=reason)
    if not result.points:
        result.points.append(RestPoint(None, "undecided", reason, None))
    elif not waiting:
        result.notes.append(f"The analysis is unfinished: {reason}.")
