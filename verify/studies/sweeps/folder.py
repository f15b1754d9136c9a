"""The folder that holds a sweep's results.

`cells/` has a file for each cell, named by its key, so sweeps that share a folder cannot mistake each other's cells.
`sweep.json` and `results.csv` describe the last of them, and `earlier/` keeps the tables that those replaced.
"""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from nashcheck.core.destinations import FileKind, check_destination, check_folder
from nashcheck.core.errors import InputError
from nashcheck.core.files import PathLike, inert, naming, read_text, write_text
from nashcheck.games.formats.json_text import S, Schema, validated
from nashcheck.verify.studies.sweeps.code import is_unchanged
from nashcheck.verify.studies.sweeps.plan import Cell, digest
from nashcheck.verify.studies.sweeps.results import FORMATS, CellResult, Sweep

_OWN_FILES = {
    "sweep.json": FileKind("sweep's index", r'\{"format":\d+,"title":'),
    "results.csv": FileKind("sweep's table", r"learner,game,.*cell_verdict,"),
}


class _Index(Schema):
    formats = FORMATS
    format: int
    title: str
    cells: list[tuple[str, dict[str, str]]]


def prepare_folder(folder: Path, inputs: Sequence[PathLike | None], force: bool) -> None:
    cells = folder / "cells"
    with naming(folder):
        if folder.exists() and not folder.is_dir():
            raise InputError("this is a file. Name a folder for the sweep.")
        if not force and folder.is_dir() and any(folder.iterdir()) and not _holds_only_cells(cells):
            raise InputError(
                "this folder holds other files. Choose a new one, or use it with --force (in Python, force=True)."
            )
        cells.mkdir(parents=True, exist_ok=True)
    check_folder(cells)
    for name, kind in _OWN_FILES.items():
        check_destination(folder / name, kind, inputs, force=force)


def _holds_only_cells(cells: Path) -> bool:
    """Hidden files, such as drafts, do not count."""
    return cells.is_dir() and all(re.match(r"\.|[0-9a-f]{24}", file.name) for file in cells.iterdir())


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    lock = FileLock(folder / ".lock")
    with naming(folder):
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _cell_path(folder: Path, key: str) -> Path:
    return folder / "cells" / f"{Path(key).name}.json"


def _load_cell(folder: Path, key: str) -> CellResult | None:
    path = _cell_path(folder, key)
    return _read(CellResult, path) if path.exists() else None


def _read(schema: type[S], path: Path) -> S:
    with naming(path):
        try:
            return validated(schema, json.loads(read_text(path)))
        except (json.JSONDecodeError, RecursionError):
            raise InputError("this file is damaged. Delete it, and run the sweep again.") from None


def save_cell(folder: Path, key: str, result: CellResult) -> None:
    with _locked(folder):
        # Another sweep may have had better luck with the same cell.
        if result.verdict == "error" and (saved := _load_cell(folder, key)) and saved.verdict != "error":
            return
        write_text(_cell_path(folder, key), result.model_dump_json())


def resume(folder: Path, title: str, cells: Sequence[Cell]) -> dict[str, CellResult]:
    """Makes the folder describe these cells, and returns the saved results that still stand."""
    with _locked(folder):
        saved = {cell.key: (cell, result) for cell in cells if (result := _load_cell(folder, cell.key))}
        # A key covers what a learner imports as it loads. What it imports later is known only from its result.
        stale = {key for key, (cell, result) in saved.items() if not is_unchanged(cell.learner, result.sources)}
        _save_index(folder, title, cells, stale)
        for key in stale:
            with naming(folder):
                _cell_path(folder, key).replace(_cell_path(folder, f"{key}-{digest(saved[key][1].sources)}"))
    return {key: result for key, (_, result) in saved.items() if key not in stale and result.verdict != "error"}


def save_summary(sweep: Sweep, cells: Sequence[Cell]) -> None:
    with _locked(sweep.folder):
        _save_index(sweep.folder, sweep.title, cells, set())
        write_text(sweep.folder / "results.csv", _table(sweep))


def _save_index(folder: Path, title: str, cells: Sequence[Cell], stale: set[str]) -> None:
    """First keeps the table of the index that it replaces, if that has a result which would drop out of sight."""
    path = folder / "sweep.json"
    if path.exists() and _OWN_FILES[path.name].describes(path):
        dropped = {key for key, _ in _read(_Index, path).cells} - ({cell.key for cell in cells} - stale)
        if any(_cell_path(folder, key).exists() for key in dropped):
            with naming(folder):
                (folder / "earlier").mkdir(exist_ok=True)
            table = _table(read_sweep(folder))
            write_text(folder / "earlier" / f"results-{digest(table)[:8]}.csv", table)
    index = _Index(format=FORMATS[-1], title=title, cells=[(cell.key, cell.labels) for cell in cells])
    write_text(path, index.model_dump_json())


def read_sweep(folder: PathLike) -> Sweep:
    """The results in a sweep's folder, finished or not.

    Parameters
    ----------
    folder
        One that `sweep` wrote. If several did, the results are those of the last to start or end.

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
    cells = ((labels, _load_cell(Path(folder), key)) for key, labels in index.cells)
    return Sweep(index.title, Path(folder), [(labels, result) for labels, result in cells if result])


def _table(sweep: Sweep) -> str:
    rows, text = sweep.rows, io.StringIO()
    columns = dict.fromkeys(
        [*(key for labels, _ in sweep.cells for key in labels), *(key for row in rows for key in row)]
    )
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: inert(v) if isinstance(v, str) else v for key, v in row.items()} for row in rows)
    return text.getvalue()
