"""A sweep's results."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field

from nashcheck.core.results import Result
from nashcheck.core.words import tally
from nashcheck.games.formats.json_text import Schema

# Format 2 adds each cell's `sources`.
FORMATS = (1, 2)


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
    """`cells` pairs the learner, game and parameters of each finished cell with its result."""

    title: str
    folder: Path
    cells: list[tuple[dict[str, str], CellResult]] = field(repr=False)

    @property
    def errors(self) -> int:
        return sum(result.verdict == "error" for _, result in self.cells)

    @property
    def holds(self) -> bool:
        return not self.errors

    @property
    def reason(self) -> str:
        verdicts = tally(Counter(result.verdict for _, result in self.cells).most_common())
        return f"{verdicts}. Every run is a row of {self.folder / 'results.csv'}."

    @property
    def rows(self) -> list[dict[str, Any]]:
        """A tidy table, with a row for each run and one for each cell that failed."""
        return [
            {**labels, "cell_verdict": result.verdict, "steps": result.steps, **run}
            for labels, result in self.cells
            for run in result.runs or [{"reason": result.reason}]
        ]
