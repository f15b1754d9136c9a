"""A logged run in a spreadsheet, with a row for each step, or else one for each probability."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import islice

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.errors import InputError, quoted
from nashcheck.core.files import PathLike, refuse_large
from nashcheck.core.numbers import exact_at, nearest_float
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.log_names import Match, actions_named, clock, match_slots, mentions, only_counts, slot_name
from nashcheck.games.formats.log_rows import read_log_rows
from nashcheck.games.formats.sheets import Sheet, cell_name, is_workbook, read_sheet, text_sheet

_NUMBER = re.compile(r"[+\-−]?(?:[0-9]*[.,]?[0-9]+\.?(?:e[+-]?[0-9]+|/[0-9]+)?|nan|inf)\s*%?", re.IGNORECASE)
# The lines that are read cell by cell, to find the header and the columns.
_OPENING_LINES = 100


def read_log_sheet(path: PathLike, game: AnyGame) -> tuple[Floats, Floats | None, str]:
    """A column for each slot, the steps if there are any, and a sentence on how the columns were read."""
    try:
        return _by_step(path, game)
    except InputError:
        sheet = read_sheet(path, _is_number)
        rows = sheet.rows()
        if found := read_log_rows(game, rows, partial(_number, rows, sheet.may_have_decimal_commas)):
            return found
        raise


def _is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def _number(rows: dict[int, dict[int, str]], decimal_commas: bool, r: int, c: int) -> float:
    text = rows[r].get(c, "").replace(",", "." if decimal_commas else ",")
    try:
        return float(text)
    except ValueError:
        return nearest_float(exact_at(cell_name((r, c)), text.removesuffix("%")) / (100 if text.endswith("%") else 1))


def _by_step(path: PathLike, game: AnyGame) -> tuple[Floats, Floats | None, str]:
    opening = _opening(path, game)
    table = opening or _Table(read_sheet(path, _is_number), game)
    slots, step, note = _columns(game, table)
    if step is None:
        note += " No column of plain numbers gives the steps, so the rows are counted from 0."
    columns = [c for c in (*slots, step) if c is not None]
    numbers = table.numbers(columns)
    if opening and (whole := _tidy_body(path, table.body[0], columns, numbers)) is not None:
        numbers = whole
    elif opening:
        numbers = _Table(read_sheet(path, _is_number), game).numbers(columns)
    probabilities = np.ones((len(numbers), len(slots)))
    probabilities[:, [c is not None for c in slots]] = numbers if step is None else numbers[:, :-1]
    return probabilities, None if step is None else numbers[:, -1].copy(), note


class _Table:
    """`body` lists the rows of numbers, and `header` has a name, which may be blank, for each column of numbers."""

    def __init__(self, sheet: Sheet, game: AnyGame) -> None:
        self.rows, self.decimal_commas = sheet.rows(), sheet.may_have_decimal_commas
        width = sum(size for size in game.layout.sizes if size > 1)
        filled = {r: [c for c, text in row.items() if _NUMBER.fullmatch(text)] for r, row in self.rows.items()}
        numeric = [r for r, row in self.rows.items() if 2 * len(filled[r]) > max(len(row), width)]
        if not numeric:
            raise InputError(f"no row has the game's {width} probabilities. Write a row for each step.")
        above = [row for r, row in self.rows.items() if r < numeric[0]]
        if len(numeric) > 1 and all(len(row) < width for row in above) and _is_header(self.rows[numeric[0]], width):
            above.append(self.rows[numeric.pop(0)])
        self.body = [r for r, row in self.rows.items() if r >= numeric[0] and (r <= numeric[-1] or len(row) > 1)]
        columns = sorted({c for r in numeric for c in filled[r]})
        texts = {(r, c): self.rows[r][c] for r in numeric for c in filled[r]}
        if self.decimal_commas and any("," in text for text in texts.values()):
            for position, text in texts.items():
                if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
                    raise InputError(f"{cell_name(position)}: {text} stands among decimal commas. Remove its point.")
        self.header = _header(game, above, columns, width)

    def numbers(self, columns: Sequence[int]) -> Floats:
        return np.array([[_number(self.rows, self.decimal_commas, r, c) for c in columns] for r in self.body])


def _opening(path: PathLike, game: AnyGame) -> _Table | None:
    """The first lines of a text file as a table of their own, if they make one."""
    refuse_large(os.path.getsize(path))
    if is_workbook(path):
        return None
    with suppress(InputError, OSError), open(path, encoding="utf-8-sig") as file:
        return _Table(text_sheet("".join(islice(file, _OPENING_LINES)), _is_number), game)
    return None


def _is_header(numbers: dict[int, str], width: int) -> bool:
    """Such as `step, 0, 1, 0, 1`, or the `0, 1, 2, 3` that pandas writes for an array."""
    last = list(numbers.values())[-width:]
    return all(map(str.isdecimal, last)) and (clock(numbers) is not None or not set(last) <= {"0", "1"})


def _header(game: AnyGame, above: list[dict[int, str]], columns: list[int], width: int) -> dict[int, str]:
    """The last full row above the numbers, under any rows that name the player or place of columns to their right."""
    names = next((row for row in reversed(above) if len(row) >= width), {})
    for text in () if names else (" ".join(row.values()) for row in above):
        # A header with another separator than the numbers, or with a name missing, must not pass for a title.
        if len(pieces := re.split("[,;|\t]", text)) == len(columns):
            names = dict(zip(columns, pieces, strict=True))
        elif actions_named(game, text) >= max(width - 1, 3):
            raise InputError(f"the header {quoted(text)} does not line up with the columns. Give each column one name.")
    groups = {name.casefold() for name in (*game.players, *game.layout.places)}
    upper = [row for row in above if row is not names and sum(text.casefold() in groups for text in row.values()) > 1]
    if names.get(0) == "#" and max(names) > columns[-1]:  # NumPy's mark for a comment, set apart by a space.
        names = {c - 1: text for c, text in names.items() if c}
    spanning = {c: [row[max(left for left in row if left <= c)] for row in upper if min(row) <= c] for c in columns}
    return {c: " ".join([*spanning[c], names.get(c, "")]).strip() for c in columns}


def _columns(game: AnyGame, table: _Table) -> tuple[Match, int | None, str]:
    """The column of each slot and of the step, and a sentence that says so."""
    header, columns, width = table.header, list(table.header), game.layout.starts[-1]
    match = match_slots(game, list(header.values())) if any(header.values()) else None
    named = [None if position is None else columns[position] for position in match or ()]
    spare = {c: header[c] for c in sorted(header.keys() - set(named))}
    step = clock(spare)
    while (other := clock(spare)) is not None:
        del spare[other]
    if columns[0] in spare and (match or len(spare) > width):
        counts = table.numbers(columns[:1])[:, 0]
        if (np.diff(counts) > 0).all() and counts[-1] > 1:
            del spare[columns[0]]
            step = columns[0] if step is None else step
    slots, actions = named or list(spare), {action for point in game.layout.points for action in point.actions}
    examples = ", ".join(slot_name(game, slot) for slot in range(min(width, 6))) + ", …" * (width > 6)
    if len(slots) != width:
        raise InputError(
            f"found {len(slots)} columns of numbers, but the game has {width} actions in all. "
            f"Give a column for each, and name them {examples}."
        )
    doubts = [name for name in spare.values() if mentions(name, actions if match else {*actions, *game.players})]
    if not match and any(spare.values()) and not only_counts(game, list(spare.values())):
        doubts += list(spare.values())
    if doubts:
        raise InputError(
            f"the header does not match the game, as in {quoted(', '.join(doubts))}. Name the columns {examples}, "
            "in any order, or remove the header if they stand in that order."
        )
    shown = [
        f"{header[c] or f'column {c + 1}'} as {slot_name(game, slot)}"
        for slot, c in enumerate(slots[:6])
        if c is not None
    ]
    note = f"The log's columns were read by {'name' if match else 'position'}: {', '.join(shown)}{', …' * (width > 6)}."
    ignored = ", ".join(name or f"column {c + 1}" for c, name in spare.items() if match)
    return tuple(slots), step, note + f" Not read: {ignored}." * bool(ignored)


def _tidy_body(path: PathLike, first: int, columns: list[int], opening: Floats) -> Floats | None:
    """All of the body in one call, if it is plain numbers and starts with those of the opening."""
    for delimiter in (",", ";", "\t", "|", None):
        with open(path, encoding="utf-8-sig") as file, suppress(ValueError):
            lines = (line for line in islice(file, first, None) if line.strip(",;|\t \n"))
            pointed = lines if delimiter == "," else (line.replace(",", ".") for line in lines)
            body = np.loadtxt(pointed, delimiter=delimiter, usecols=columns, comments=None, quotechar='"', ndmin=2)
            if np.array_equal(body[: len(opening)], opening, equal_nan=True):
                return body
    return None
