"""A sweep's results, and the folder that holds them."""

import csv
import io
import json
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nashcheck.core.errors import InputError
from nashcheck.core.files import PathLike, naming, read_text, write_text
from nashcheck.core.numbers import NUMBER
from nashcheck.core.results import Result
from nashcheck.core.words import tally
from nashcheck.games.formats.json_text import FORMAT, Schema, validated


class CellResult(Schema):
    """`verdict` is that of `verify`, or `error`."""

    format: int = FORMAT
    verdict: str
    reason: str
    steps: int | None = None
    runs: list[dict[str, Any]]
    version: str


class _Index(Schema):
    format: int
    title: str
    cells: list[tuple[str, dict[str, str]]]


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


def save_cell(folder: Path, key: str, result: CellResult) -> None:
    write_text(folder / "cells" / f"{key}.json", result.model_dump_json())


def load_cell(folder: Path, key: str) -> CellResult | None:
    path = folder / "cells" / f"{Path(key).name}.json"
    return _read(CellResult, path) if path.exists() else None


def _read(schema: Any, path: Path) -> Any:
    with naming(path):
        try:
            return validated(schema, json.loads(read_text(path)))
        except (json.JSONDecodeError, RecursionError):
            raise InputError("this file is damaged. Delete it, and run the sweep again.") from None


def save_index(folder: Path, title: str, cells: list[tuple[str, dict[str, str]]]) -> None:
    with naming(folder):
        if folder.is_dir() and any(folder.iterdir()) and not (folder / "cells").is_dir():
            raise InputError("this folder holds other files. Choose a new one for the sweep.")
        (folder / "cells").mkdir(parents=True, exist_ok=True)
    write_text(folder / "sweep.json", _Index(format=FORMAT, title=title, cells=cells).model_dump_json())


def read_sweep(folder: PathLike) -> Sweep:
    """The results in a sweep's folder, finished or not.

    Parameters
    ----------
    folder
        One that `sweep` wrote.

    Returns
    -------
    Sweep

    Examples
    --------
    >>> import nashcheck
    >>> _ = Path("small.toml").write_text('games = ["chicken"]\\nlearners = ["p-rl"]\\nseeds = 1')
    >>> read_sweep(nashcheck.sweep("small.toml", workers=1).folder).errors
    0
    """
    index = _read(_Index, Path(folder) / "sweep.json")
    cells = ((labels, load_cell(Path(folder), key)) for key, labels in index.cells)
    return Sweep(index.title, Path(folder), [(labels, result) for labels, result in cells if result])


def save_table(sweep: Sweep) -> None:
    rows, text = sweep.rows, io.StringIO()
    columns = dict.fromkeys(
        [*(key for labels, _ in sweep.cells for key in labels), *(key for row in rows for key in row)]
    )
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: _inert(value) for key, value in row.items()} for row in rows)
    write_text(sweep.folder / "results.csv", text.getvalue())


def _inert(value: object) -> object:
    """Keeps a spreadsheet from running a name as a formula."""
    risky = isinstance(value, str) and value.lstrip()[:1] in tuple("=+-@") and not NUMBER.fullmatch(value)
    return f"'{value}" if risky else value
