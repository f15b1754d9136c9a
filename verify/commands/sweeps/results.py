"""A sweep's results."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field

from nashcheck.core.results import Result
from nashcheck.core.words import count, tally
from nashcheck.games.base import ESTIMATE
from nashcheck.games.formats.json.text import Schema

# Format 2 adds each cell's `sources`, and format 3 the index's `reused` and each run's `trend`.
FORMATS = (1, 2, 3)


class CellResult(Schema):
    """`verdict` is that of `verify`, or `error`. `sources` has the digest of each local file that the learner ran."""

    model_config = ConfigDict(ser_json_inf_nan="constants")  # A gap may be infinite.
    formats = FORMATS
    format: int = FORMATS[-1]
    verdict: str
    reason: str
    steps: int | None = None
    runs: list[dict[str, Any]]
    version: str
    sources: dict[str, str | None] = Field(default_factory=dict)


@dataclass(frozen=True)
class Sweep(Result):
    """`cells` pairs the learner, game and parameters of each finished cell with its result. `unfinished` has the rest.

    `reused` counts the cells that an earlier call had run; it is None in a folder of formats 1 and 2, which do not say.
    """

    title: str
    folder: Path
    cells: list[tuple[dict[str, str], CellResult]] = field(repr=False)
    unfinished: list[dict[str, str]] = field(default_factory=list, repr=False)
    reused: int | None = None
    notes: tuple[str, ...] = field(default=(), repr=False)

    @classmethod
    def of(
        cls,
        title: str,
        folder: Path,
        planned: Sequence[tuple[dict[str, str], CellResult | None]],
        reused: int | None,
        notes: Iterable[str] = (),
    ) -> "Sweep":
        finished = [(labels, result) for labels, result in planned if result]
        return cls(title, folder, finished, [labels for labels, result in planned if not result], reused, tuple(notes))

    @property
    def estimate(self) -> str:
        games = dict.fromkeys(labels["game"] for labels, result in self.cells if ESTIMATE in result.reason)
        return f"{ESTIMATE} in the cells of {', '.join(games)}, and the true game may differ." * bool(games)

    @property
    def errors(self) -> int:
        return sum(result.verdict == "error" for _, result in self.cells)

    @property
    def holds(self) -> bool:
        return not self.errors and not self.unfinished

    @property
    def reason(self) -> str:
        verdicts = tally(Counter(result.verdict for _, result in self.cells).most_common())
        reused = "" if self.reused is None else f" Reused {count(self.reused, 'cell')} from earlier runs."
        if self.unfinished:
            done = f"{len(self.cells):,} of {count(len(self.cells) + len(self.unfinished), 'cell')} finished"
            return f"{done}{f' ({verdicts})' * bool(verdicts)}.{reused} Run the sweep again for the rest."
        return f"{verdicts}.{reused} Every run is a row of {self.folder / 'results.csv'}."

    @property
    def rows(self) -> list[dict[str, Any]]:
        """A tidy table, with a row for each run and one for each cell that failed."""
        return [
            {**labels, "cell_verdict": result.verdict, "steps": result.steps, **run}
            for labels, result in self.cells
            for run in result.runs or [{"reason": result.reason}]
        ]
