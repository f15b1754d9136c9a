"""A log with one JSON value on each line. Most differ only in their numbers, and are then read by columns."""

import re
from collections.abc import Iterator
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from nashcheck.core.arrays import Exact
from nashcheck.core.errors import InputError
from nashcheck.games.formats.json.text import parse_json

# A shorter log is soon read line by line, and so is a wider one: each group of a pattern slows the later ones.
_LONG, _MOST_COLUMNS = 100, 4_000
_LINE = re.compile(r"^[^\S\n]*+\S.*", re.MULTILINE)
# As in JSON, with the commonest kind first. It is atomic, or a line that differs after n numbers would take 2^n tries.
_NUMBER = r"((?>0\.[0-9]++(?![eE])|-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?+(?:[eE][-+]?[0-9]++)?+|NaN|-?Infinity))"
_TEXT = r'"([^"\\\x00-\x1f]*+)"'
# In a line of valid JSON: a key, which stays as it is, or else a value that may change from line to line.
_TOKEN = re.compile(rf'"(?:[^"\\]|\\.)*+"\s*:|{_TEXT}|"(?:[^"\\]|\\.)*+"|{_NUMBER}')
# Stands for the value in a column. It is a number, so that it is read as that value would be.
_MARK = "0.{:09}5e-7"


def records(text: str) -> Iterator[object]:
    for number, line in enumerate(text.split("\n"), start=1):
        try:
            yield from [parse_json(line)] if line.strip() else []
        except InputError as error:
            raise InputError(f"line {number}, {str(error).removeprefix('line 1, ')}") from None


class LikeLines(NamedTuple):
    """`record` is what every line holds, with a mark in place of each value. `columns` has the values by their mark."""

    record: object
    columns: dict[object, Exact]
    rows: int

    def column(self, entry: object) -> Exact:
        """Of a mark, or of something that is the same in every row."""
        found = self.columns.get(entry) if isinstance(entry, str) else None
        return np.fromiter([entry] * self.rows, object) if found is None else found


def like_lines(text: str) -> LikeLines | None:
    """None unless there are many, and all are the first but for their values. Those are kept as they were written."""
    lines = [line[0] for line in islice(_LINE.finditer(text), _LONG)]
    if len(lines) < _LONG:
        return None
    first, pattern, marked, end, marks = lines[0], [], [], 0, map(_MARK.format, count())
    parse_json(first)
    for token in _TOKEN.finditer(first):
        if token.lastindex:
            pattern += [re.escape(first[end : token.start()]), _TEXT if token.lastindex == 1 else _NUMBER]
            marked += [first[end : token.start()], next(marks)]
            end = token.end()
    if not 2 <= len(pattern) // 2 <= _MOST_COLUMNS:
        return None
    line = re.compile(f"^{''.join(pattern)}{re.escape(first[end:])}$", re.MULTILINE)
    # Each line gives what stands before it, and then its values.
    parts, width = line.split(text), 1 + line.groups
    if "".join(parts[::width]).strip():
        return None
    cells = np.fromiter(parts, object, len(parts) - 1).reshape(-1, width)[:, 1:]
    return LikeLines(
        parse_json("".join([*marked, first[end:]])), dict(zip(marked[1::2], cells.T, strict=True)), len(cells)
    )
