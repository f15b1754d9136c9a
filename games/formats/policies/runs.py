"""Telling apart the runs in one log. Read as one, the last would hide the others."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np

from nashcheck.core import limits
from nashcheck.core.errors import InputError, quoted
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.policies.checkpoints import PolicyTable

T = TypeVar("T")

_RUN = "seed|run|trial|rep|replica|replicate|repeat|repetition|restart"
_JOB = "exp|experiment|sim|simulation|job|worker"
_SETTING = "alg|algo|algorithm|learner|method|variant|config|condition|group"
_NAME_OF_SETTING = re.compile(rf"[# ]*({_SETTING})", re.IGNORECASE)
_POOLED = "The runs differ in {}, so they are no repeats of one experiment. They are pooled: give each kind by itself."
_NAME_OF_RUN = re.compile(rf".*seed.*|({_RUN}|{_JOB}|{_SETTING})s?[\W_]*(id|idx|index|no|nr|num|number|name|label)?\W*")
_NUMBERED_RUN = re.compile(rf"(?<![a-z])(?:{_RUN})[\W_]*(\d+)", re.IGNORECASE)
# What stands beside the policies, by its name: a text or a number for each row.
Columns = Mapping[str, Any]


def names_a_run(name: str) -> bool:
    return bool(_NAME_OF_RUN.fullmatch(name.casefold().strip("# ")))


def rows_by_run(columns: Columns) -> dict[str, list[int]]:
    """By the columns that are named like `seed` and vary, if any do. A blank continues the run above it."""
    labels = []
    for name in filter(names_a_run, columns):
        texts, latest = [], ""
        for value in columns[name]:
            latest = (
                f"{value:.17g}" if isinstance(value, float) else unicodedata.normalize("NFKC", str(value).strip())
            ) or latest
            texts.append(latest)
        labels += [texts] * (len(set(texts)) > 1)
    rows: dict[str, list[int]] = {}
    for row, label in enumerate(zip(*labels, strict=False)):
        rows.setdefault(", ".join(label), []).append(row)
    if len(rows) > limits.RUNS:
        raise InputError(f"the log seems to hold {len(rows):,} runs, past the limit of {limits.RUNS:,}. Give fewer.")
    return rows


def by_run(table: PolicyTable, columns: Columns, *, has_steps: bool, breaks: Sequence[int] = ()) -> PolicyTable:
    """Runs go by a column such as `seed`, or else begin where the steps start again, or without steps at `breaks`."""
    given, times = table.given, table.times
    if len(given) < 2 or (times is not None and len(times) != len(given)):
        return table
    rows: Mapping[str, Any] = rows_by_run(columns)
    if rows and any(len(columns[name]) != len(given) for name in filter(names_a_run, columns)):
        raise InputError(
            f"there are several runs, but not each of the {len(given):,} policies names its own. Add that."
        )
    if times is not None:
        breaks = (np.flatnonzero((times[1:] == times[0]) & (times[1:] < times[:-1])) + 1).tolist()
    rows = rows or {str(index): own for index, own in enumerate(np.split(np.arange(len(given)), breaks)) if len(own)}
    for name, values in () if has_steps else columns.items():
        for own in [values] if len(values) != len(given) else map(np.asarray(values).__getitem__, rows.values()):
            refuse_unnamed_runs(name, own)
    if len(rows) == 1:
        return table
    runs = stacked(rows, lambda own: PolicyTable(given[own], None if times is None else times[own], table.notes))
    return noting_settings(runs, columns)


def noting_settings(table: PolicyTable, columns: Columns) -> PolicyTable:
    """A median over the runs of several algorithms speaks of none of them."""
    settings = (name for name in columns if _NAME_OF_SETTING.match(name) and rows_by_run({name: columns[name]}))
    return table._replace(notes=(*table.notes, *(_POOLED.format(quoted(name)) for name in settings)))


def stacked(sources: Mapping[str, T], read: Callable[[T], PolicyTable]) -> PolicyTable:
    """One table from the source of each run, by its name."""
    tables = {}
    for name, source in sources.items():
        try:
            tables[name] = read(source)
        except InputError as error:
            raise type(error)(f"run {name}: {error}") from None
    runs = [
        (f"{name}, {inner}" if inner else name, length)
        for name, table in tables.items()
        for inner, length in table.runs or [("", len(table.given))]
    ]
    times = [each.times if each.times is not None else each.counted_rows() for each in tables.values()]
    notes = dict.fromkeys(note for each in tables.values() for note in each.notes)
    given = np.concatenate([each.given for each in tables.values()])
    return PolicyTable(given, np.concatenate(times), tuple(notes), tuple(runs))


@lru_cache(1024)
def _code(text: str) -> float:
    """A number for itself, NaN for a blank, and for any other text a whole number that equal texts share."""
    try:
        return float(text.replace(",", ".").strip() or math.nan)
    except ValueError:
        return float(hash(text.strip()))


def refuse_unnamed_runs(name: str, column: Any) -> None:
    """For a run without steps. A label, or a counter that starts again, is told from a measurement by its repeats."""
    is_numeric = isinstance(column, np.ndarray) and column.dtype.kind == "f"
    codes = column if is_numeric else np.fromiter(map(_code, map(str, column)), float)
    values, counts = np.unique(codes[np.isfinite(codes)], return_counts=True)
    if len(values) > 1 and (counts.min() > 1 or (counts.max() > 1 and (values % 1 == 0).all())):
        raise InputError(
            f"{quoted(name)} is no probability and no step, and its values repeat, so it may tell several runs apart. "
            "If so, add a 'run' that names each. If this is one run, add a 'step' that increases."
        )


def numbered_runs(game: AnyGame, names: Iterable[str]) -> dict[str, dict[str, str]]:
    """If names such as `seed0_row` and `seed1_row` number runs: for each, its names and the shared ones, unnumbered."""
    found = {name: match[1] if (match := _NUMBERED_RUN.search(name)) else None for name in names}
    runs = [run for run in dict.fromkeys(found.values()) if run]
    own = (name for _, actions, place in game.layout.points for name in (*actions, place or ""))
    if len(runs) < 2 or re.search(rf"(?<![a-z])({_RUN})(?![a-z])", " ".join((*game.players, *own)).casefold()):
        return {}
    bare = {name: _NUMBERED_RUN.sub("", name).strip(" _-:/.") for name in found}
    return {run: {name: bare[name] for name in found if found[name] in (run, None)} for run in runs}
