"""A report's content, apart from how it is shown. Every string is plain text, which each renderer escapes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Literal, TypeAlias, cast

if TYPE_CHECKING:
    import matplotlib.figure

Tone: TypeAlias = Literal["good", "bad", "open"]
# The keys of `tables` and `figures`, and the names of exported files. Users rely on them.
TableName: TypeAlias = Literal[
    "game", "equilibria", "borders", "continua", "product", "closest", "dominance", "gaps", "best_responses",
    "temptations", "profile", "nash_conv", "measures", "hardly_visited", "standings", "runs", "learners", "rest_points",
    "eigenvalues", "formulas", "bifurcations", "branches", "orbits", "exponents", "properties", "verdicts", "cells",
    "claims", "games", "parameters", "trajectories", "table", "shares", "fixation", "ranking", "families", "beliefs",
    "trembles", "medians", "state_gaps", "findings", "optimal_sets",
]  # fmt: skip
FigureName: TypeAlias = Literal[
    "nash_conv", "trajectories", "td_error", "payoffs", "state_graph", "tree", "regions", "region", "spectrum",
    "portrait", "orbits", "bifurcations", "chart", "gallery", "ranking", "shares",
]  # fmt: skip


_TONES: dict[Tone, str] = {
    "good": "converges near stable conditional passed proved observed",
    "bad": "near-in-average converges-in-average converges-elsewhere does-not-converge unstable failed refuted error",
}
# More lines than these push what follows them off the screen.
_MOST_OPEN_LINES = 16
# Any other figure is named as its function is.
_FIGURE_NAMES = {"compared_nash_conv": "nash_conv", "curves": "nash_conv", "diagram": "bifurcations"}


def tone(verdict: str) -> Tone:
    return next((found for found, words in _TONES.items() if verdict in words.split()), "open")


@dataclass(frozen=True)
class Table:
    """With `verdicts`, a cell that holds one is coloured by its tone.

    A number or formula in it is a `core.words.Cell`. `rest` has the rows that only exports show, and is read once.
    A `sample` takes its place in the terminal. A cell may have several lines.
    `prose` is a column of sentences, which the table leaves out when it goes into a paper on its own.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    verdicts: bool = False
    name: TableName = "table"
    rest: Iterable[Sequence[str]] = ()
    sample: "Table | None" = None
    prose: int | None = None
    is_answer: bool = False

    @cached_property
    def every_row(self) -> list[Sequence[str]]:
        return [*self.rows, *self.rest]

    @property
    def is_long(self) -> bool:
        """A long one is folded on a screen, and goes to an appendix on paper, unless it is the answer."""
        return len(self.rows) > _MOST_OPEN_LINES and not (self.verdicts or self.is_answer)

    @property
    def label(self) -> str:
        """What stands for the table while it is folded."""
        headings = [" ".join(heading.split()) for heading in self.header if heading]
        columns = "; ".join(headings[:6]) + "; …" * (len(headings) > 6)
        return f"A table of {len(self.rows):,} rows: {self.caption or columns}"


@dataclass(frozen=True)
class Figure:
    draw: Callable[[], "matplotlib.figure.Figure"]
    caption: str
    name: FigureName


@dataclass(frozen=True)
class Code:
    text: str

    @property
    def is_long(self) -> bool:
        return self.text.count("\n") >= _MOST_OPEN_LINES

    @property
    def label(self) -> str:
        return f"A listing of {len(self.text.splitlines()):,} lines"


@dataclass(frozen=True)
class Formula:
    """`text` is for the terminal, and may be empty."""

    latex: str
    text: str


Block: TypeAlias = str | Table | Figure | Code | Formula


@dataclass(frozen=True)
class Section:
    """`content` may be a function, for blocks that take work and that the terminal does not show.

    `inputs` are words that the user gave and that may hold paths, which a report then shortens wherever they occur.
    """

    title: str
    content: Sequence[Block] | Callable[[], Sequence[Block]]
    in_terminal: bool = True
    inputs: Sequence[str] = ()

    @cached_property
    def blocks(self) -> Sequence[Block]:
        return self.content() if callable(self.content) else self.content


@dataclass(frozen=True)
class Document:
    """The `finding` and the `summary` that explains it come first in every form."""

    title: str
    finding: str
    tone: Tone
    summary: str
    sections: Sequence[Section]
    notes: Sequence[str] = ()


def plot(name: str, caption: str, *arguments: object) -> Figure:
    """A figure that is drawn only when a page needs it. `name` is a function in `plots`, as in `curves.nash_conv`."""
    module, function = name.split(".")
    key = cast(FigureName, _FIGURE_NAMES.get(function, function))
    return Figure(
        lambda: getattr(import_module(f"nashcheck.reports.plots.{module}"), function)(*arguments), caption, key
    )
