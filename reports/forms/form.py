"""What a form of game must supply to be shown."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Generic

from nashcheck.core.words import number
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.json.text import JsonObject
from nashcheck.games.forms import part_of
from nashcheck.games.layout import Probabilities
from nashcheck.reports.document import Block, Section, Table, plot
from nashcheck.verify.equilibria.backend import G
from nashcheck.verify.equilibria.check import Check, Temptation
from nashcheck.verify.equilibria.solution import Solution

if TYPE_CHECKING:
    from nashcheck.verify.runs.runs import Run

_TRAJECTORIES = (
    "The worst run (orange) and up to three others. On a simplex, a line follows the opening of a run from its start "
    "(○) and faint dots sample the rest, up to its end (●); equilibria are stars. Over time, they are dashed lines."
)


class FormView(ABC, Generic[G]):
    def __init__(self, game: G) -> None:
        self.game = game

    @abstractmethod
    def description(self) -> str:
        """A few words, such as `2 players, 3×3 actions`."""

    @abstractmethod
    def rules(self) -> Block:
        """The game itself."""

    @abstractmethod
    def equilibria(self, solution: Solution) -> list[Block]: ...

    @abstractmethod
    def gaps(self, check: Check) -> list[Section]: ...

    def gaps_json(self, check: Check) -> JsonObject:
        """The keys that the form adds to those of every check."""
        return {}

    def picture(self) -> list[Block]:
        """The game alone, drawn."""
        return []

    def drawing(self, profile: Probabilities, whose: str, deviations: Sequence[Temptation] = ()) -> list[Block]:
        """A profile on a picture of the game."""
        return []

    def ending(self, worst: "Run") -> list[Block]:
        """Where the worst run ends, if that is short enough for the terminal."""
        return []

    def runs(self, runs: Sequence["Run"], worst: "Run", solution: Solution, one_population: bool) -> list[Block]:
        """Figures of runs, beside the one of NashConv that every form gets. The median run is the first."""
        if self.game.layout.states:
            return []
        curves = [*[run.curves for run in runs if run is not worst][:3], worst.curves]
        return [plot("trajectories.trajectories", _TRAJECTORIES, self.game, curves, solution, one_population)]

    def deviation_table(self, deviations: Sequence[Temptation], caption: str, most: int | None = None) -> list[Block]:
        """Nothing if there are none. Only an export has more than the `most`."""
        rows = [[str(at.place), self.game.players[at.player], action, number(gain)] for at, action, gain in deviations]
        header = [self.game.layout.noun, "player", "action", "gain"]
        shown = rows[:most]
        return [Table(header, shown, caption, name="temptations", rest=rows[len(shown) :])] if rows else []


def form_view(game: AnyGame) -> FormView[AnyGame]:
    view: FormView[AnyGame] = part_of(game, "view")(game)
    return view
