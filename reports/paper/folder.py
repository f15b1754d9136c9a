"""A folder that holds the figures and tables of results, perhaps among the user's own files.

A CSV file has no room for a signature, so a hidden list of digests tells which files nashcheck wrote.
"""

import hashlib
import logging
import os
import re
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import get_args

from nashcheck.core.destinations import FileKind, check_destination, check_folder, same_file
from nashcheck.core.errors import InputError
from nashcheck.core.files import PathLike, naming, write_bytes, write_text
from nashcheck.reports.document import FigureName, TableName

FIGURE_FORMATS = ("pdf", "svg", "png")
_LIST = ".nashcheck-files"
_LIST_KIND = FileKind("list of files", r"([0-9a-f]{64}  \S+\n)*\Z")
# No text marks a file as one: only the list does.
_UNLISTED = FileKind("figure or table", "(?!)")
_NAME = re.compile(
    rf"({'|'.join(get_args(FigureName))})(_\d+)?\.({'|'.join(FIGURE_FORMATS)})"
    rf"|({'|'.join(get_args(TableName))})(_\d+)?\.(csv|tex)|policy\.npz|values\.npy",
    re.IGNORECASE,
)
_tell = logging.getLogger(__name__).warning


def _entry(name: str, content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()}  {name}\n"


def _contents(folder: Path) -> dict[Path, str | None]:
    """The files with a name that a figure or table could have. Each has its entry, if it is as nashcheck wrote it."""
    with naming(folder):
        listed = (folder / _LIST).read_text("ascii", "replace") if (folder / _LIST).is_file() else ""
        paths = [path for path in sorted(folder.iterdir()) if _NAME.fullmatch(path.name)] if folder.is_dir() else []
        entries = {path: _entry(path.name, path.read_bytes()) for path in paths if path.is_file()}
    return {path: entries[path] if path in entries and entries[path] in listed else None for path in paths}


def check_exports(
    folder: PathLike, inputs: Iterable[PathLike | None] = (), outputs: Iterable[PathLike] = (), *, force: bool = False
) -> None:
    """Before the work it is not known which figures and tables there will be, so this checks for all of them."""
    folder, inputs = Path(folder), list(inputs)
    with naming(folder):
        nearest = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
        if not nearest.is_dir():
            raise InputError("a file is in the way of this folder. Choose another name.")
        check_folder(nearest)
    for path in map(Path, outputs):
        if same_file(path, folder) or (same_file(path.parent, folder) and _NAME.fullmatch(path.name)):
            raise InputError(f"{path}: the figures and tables would replace this. Give each a name of its own.")
    if folder.is_dir():
        check_destination(folder / _LIST, _LIST_KIND, force=force)
    for path, entry in _contents(folder).items():
        check_destination(path, _UNLISTED, inputs, force=force or entry is not None)


def write_exports(folder: PathLike, files: Mapping[str, bytes], *, alone: bool = False) -> None:
    """Loses nothing of an earlier result. Its files move under `earlier/` if their names are needed, and else stay.

    With `alone` they all move: the folder belongs to a report, which is being replaced.
    """
    folder = Path(folder)
    old = {path.name: entry for path, entry in _contents(folder).items() if entry}
    new = {name: _entry(name, content) for name, content in files.items()}
    if not old and not new:
        return
    with naming(folder):
        folder.mkdir(parents=True, exist_ok=True)
    if moving := [name for name in old if (alone or name in new) and old[name] != new.get(name)]:
        _tell(f"{folder}: an earlier result's {', '.join(moving)} moved to {_set_aside(folder, moving)}.")
    staying = {name: entry for name, entry in old.items() if name not in moving and name not in new}
    # The list comes first, so that after a failure the files that were written are known.
    write_text(folder / _LIST, "".join((staying | new).values()))
    for name, content in files.items():
        write_bytes(folder / name, content)
    if staying:
        _tell(f"{folder}: these are from an earlier result, not from this one: {', '.join(staying)}.")


def _set_aside(folder: Path, names: Iterable[str]) -> Path:
    numbered = (folder / "earlier" / str(number) for number in count(1))
    with naming(folder / "earlier"):
        aside = next(path for path in numbered if not os.path.lexists(path))
        aside.mkdir(parents=True)
        for name in names:
            (folder / name).replace(aside / name)
    return aside
