"""Policies in a spreadsheet.

It has a row for each step, unless its header says that the rows name decision points. Then it has a column for each
action, or a row for each probability.
"""

import copy
import os
import re
from bisect import bisect
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache, partial
from itertools import islice, pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from nashcheck.core.arrays import Exact, refuse_oversize
from nashcheck.core.errors import InputError, quoted, unknown
from nashcheck.core.files import PathLike, refuse_large
from nashcheck.core.numbers import exact_at, nearest_float
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.policies import names
from nashcheck.games.formats.policies.checkpoints import MisfitError, PolicyTable, as_floats, choice_matters
from nashcheck.games.formats.policies.names import action_named, clock, match_players, match_slots, slot_name
from nashcheck.games.formats.policies.objects import NameResolver
from nashcheck.games.formats.policies.runs import (
    by_run,
    names_a_run,
    noting_settings,
    numbered_runs,
    refuse_unnamed_runs,
    rows_by_run,
    stacked,
)
from nashcheck.games.formats.tables.sheets import Sheet, cell_name, is_workbook, read_sheet, text_sheet

# The cells that are not empty, by column.
Row: TypeAlias = dict[int, str]
NUMBER = re.compile(r"[+\-−]?(?:[0-9]*[.,]?[0-9]+\.?(?:e[+-]?[0-9]+|/[0-9]+)?|nan|inf)\s*%?", re.IGNORECASE)
# The lines that are read cell by cell, to find the header and the columns.
_OPENING_LINES = 100
_HEADINGS = {
    "state": "(info|information)?(set|state)(name|key|string)?",
    "player": "player|agent|seat",
    "action": "action|move",
    "probability": "p|prob|probability",
}
_ROWS_ABOVE_HEADER = _MOST_OTHER_COLUMNS = 20
# What pandas and R write for an action that a decision point lacks.
_ABSENT = ("", "nan", "na", "-")


def is_number(text: str) -> bool:
    return bool(NUMBER.fullmatch(text))


class PolicyCells:
    def __init__(self, sheet: Sheet) -> None:
        self.rows, self.decimal_commas = sheet.rows(), sheet.may_have_decimal_commas

    def renamed(self, header: int, names: dict[str, str]) -> "PolicyCells":
        """From that row down, the columns that it heads with these names, under their new ones."""
        cells, kept = copy.copy(self), {c: names[text] for c, text in self.rows[header].items() if text in names}
        below = {r: {c: row[c] for c in kept if c in row} for r, row in self.rows.items() if r > header}
        cells.rows = {header: kept} | {r: row for r, row in below.items() if row}
        return cells

    def _text(self, r: int, c: int) -> str:
        return self.rows[r].get(c, "").replace(",", "." if self.decimal_commas else ",")

    def exact(self, r: int, c: int) -> Fraction:
        text = self._text(r, c)
        return exact_at(cell_name((r, c)), text.removesuffix("%")) / (100 if text.endswith("%") else 1)

    def rounded(self, r: int, c: int) -> float:
        try:
            return float(self._text(r, c))
        except ValueError:
            return nearest_float(self.exact(r, c))


def read_spreadsheet(game: AnyGame, path: PathLike) -> PolicyTable:
    rows = _opening(game, path)
    if rows and (table := _tidy_table(path, rows)):
        return table
    return _read_cells(game, read_sheet(path, is_number))


def read_frame(game: AnyGame, frame: Any) -> PolicyTable:
    """A DataFrame of pandas, as it would be saved."""
    if len(frame) and frame.iloc[-1].isna().all():  # Saved, it would be an empty line.
        raise InputError("the last row has only NaN. If the run did not diverge, remove the empty rows.")
    is_counted = list(frame.index) == list(range(len(frame))) and not frame.index.name
    return _read_cells(game, text_sheet(f"sep=,\n{frame.to_csv(index=not is_counted)}", is_number))


def _read_cells(game: AnyGame, sheet: Sheet) -> PolicyTable:
    cells = PolicyCells(sheet)
    if header := point_header(game, cells.rows):
        return read_by_point(game, cells, header)
    for r, row in islice(cells.rows.items(), _ROWS_ABOVE_HEADER):
        if len(row) > game.layout.starts[-1] and (runs := numbered_runs(game, row.values())):
            return stacked({run: cells.renamed(r, own) for run, own in runs.items()}, partial(_read_steps, game))
    return _read_steps(game, cells)


def _read_steps(game: AnyGame, cells: PolicyCells) -> PolicyTable:
    rows = _StepRows(game, cells)
    return rows.table(rows.numbers(rows.read), [[cells.rows[r].get(c, "") for r in rows.body] for c in rows.labels])


class _StepRows:
    """`body` lists the rows of numbers. `read` has the columns of the slots, and then any column of steps.

    `labels` has the name of each other column that could tell runs apart. At `breaks` the header comes again.
    """

    def __init__(self, game: AnyGame, cells: PolicyCells) -> None:
        self.cells, rows, width = cells, cells.rows, sum(size for size in game.layout.sizes if size > 1)
        filled = {r: [c for c, text in row.items() if NUMBER.fullmatch(text)] for r, row in rows.items()}
        numeric = [r for r, row in rows.items() if 2 * len(filled[r]) > max(len(row), width)]
        if not numeric:
            label = game.layout.noun if game.layout.states else "player"
            raise MisfitError(
                f"no row has the game's {width} probabilities. Write a row for each step, or a row for each {label} "
                f"under a header of {label!r} and the actions' names."
            )
        above = [row for r, row in rows.items() if r < numeric[0]]
        if len(numeric) > 1 and all(len(row) < width for row in above) and _is_header(rows[numeric[0]], width):
            above.append(rows[numeric.pop(0)])
        # A step without probabilities, which is how pandas writes NaN, is no remark.
        heading = max((r for r, row in rows.items() if len(row) >= width and r < numeric[0]), default=numeric[0] - 1)
        counted = sorted([*numeric, *(r for r, row in rows.items() if r > heading and min(row) in filled[r])])
        self.body = [r for r, row in rows.items() if r >= counted[0] and (r <= counted[-1] or len(row) > 1)]
        above = above[: len(above) - self.body.index(numeric[0])]
        repeats = {r for r in self.body if rows[r] in above}
        self.body, numeric = ([r for r in each if r not in repeats] for each in (self.body, numeric))
        self.breaks = sorted({bisect(self.body, r) for r in repeats})
        if cells.decimal_commas and any("," in rows[r][c] for r in numeric for c in filled[r]):
            for position, text in (((r, c), rows[r][c]) for r in numeric for c in filled[r]):
                if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
                    raise InputError(f"{cell_name(position)}: {text} stands among decimal commas. Remove its point.")
        columns = sorted({c for r in numeric for c in filled[r]})
        header = _header(game, above, columns, sorted({c for r in numeric for c in rows[r]}), width)
        if numbered_runs(game, header.values()):
            raise InputError("the header numbers several runs. Give each run a column for every action, in one row.")
        self.slots, self.step, self.note = _columns(game, {c: header[c] for c in columns}, self)
        self.read = [c for c in (*self.slots, self.step) if c is not None]
        self.has_steps = self.step is not None and names.clock({self.step: header[self.step]}) is not None
        unread = {c: header[c] or f"column {c + 1}" for c in sorted(header.keys() - self.read)}
        self.labels = {c: name for c, name in unread.items() if names_a_run(name) or not self.has_steps}
        if self.step is None and len(self.body) > 1:
            self.note += " No column of plain numbers gives the steps, so the rows are counted from 0."
        self.unread = list(unread.values())

    def numbers(self, columns: Sequence[int]) -> Exact:
        """A single policy is kept exact."""
        number = self.cells.exact if len(self.body) == 1 else self.cells.rounded
        return np.array([[number(r, c) for c in columns] for r in self.body])

    def table(self, numbers: Exact, labels: Sequence[object]) -> PolicyTable:
        """`labels` has each of those columns, as texts or as numbers."""
        given, times = (numbers, None) if self.step is None else (numbers[:, :-1], as_floats(numbers[:, -1]))
        if None in self.slots:
            named, given = given, np.ones((len(numbers), len(self.slots)), dtype=numbers.dtype)
            given[:, [c is not None for c in self.slots]] = named
        columns = dict(zip(self.labels.values(), labels, strict=True))
        table = by_run(PolicyTable(given, times), columns, has_steps=self.has_steps, breaks=self.breaks)
        unread = [name for name in self.unread if not (table.runs and names_a_run(name))]
        return table._replace(notes=(self.note + f" Not read: {', '.join(unread)}." * bool(unread), *table.notes))


def _opening(game: AnyGame, path: PathLike) -> _StepRows | None:
    """The first lines of a longer text file, if they have a row for each step."""
    refuse_large(os.path.getsize(path))
    if is_workbook(path):
        return None
    with suppress(InputError), open(path, encoding="utf-8-sig") as file:
        cells = PolicyCells(text_sheet("".join(islice(file, _OPENING_LINES)), is_number))
        if file.readline() and not point_header(game, cells.rows) and len((rows := _StepRows(game, cells)).body) > 1:
            return rows
    return None


def _tidy_table(path: PathLike, rows: _StepRows) -> PolicyTable | None:
    """The columns that are read and the labels, in one call, if they are plain and start as the opening does."""
    first, columns = rows.numbers(rows.read), [*rows.read, *rows.labels]
    seen: dict[str, int] = {}
    texts = {
        c: lambda text: seen.setdefault(text, len(seen))
        for c, name in rows.labels.items()
        if names_a_run(name) or not all(is_number(rows.cells.rows[r].get(c, "")) for r in rows.body)
    }
    load = partial(np.loadtxt, usecols=columns, converters=texts, comments=None, quotechar='"', ndmin=2)
    for delimiter in (",", ";", "\t", "|", None):
        with open(path, encoding="utf-8-sig") as file, suppress(ValueError):
            lines = (line for line in islice(file, rows.body[0], None) if line.strip(",;|\t \n"))
            body = load(lines if delimiter == "," else (line.replace(",", ".") for line in lines), delimiter=delimiter)
            if np.array_equal(body[: len(first), : len(rows.read)], first, equal_nan=True):
                break
    else:
        return None
    spelt, labels = np.array(list(seen), dtype=object), zip(rows.labels, body.T[len(rows.read) :], strict=True)
    return rows.table(body[:, : len(rows.read)], [spelt[own.astype(int)] if c in texts else own for c, own in labels])


def _is_header(numbers: Row, width: int) -> bool:
    """Such as `step, 0, 1, 0, 1`, or the `0, 1, 2, 3` that pandas writes for an array."""
    last = list(numbers.values())[-width:]
    return all(map(str.isdecimal, last)) and (names.clock(numbers) is not None or not set(last) <= {"0", "1"})


def _header(game: AnyGame, above: list[Row], numeric: list[int], columns: list[int], width: int) -> Row:
    """The last full row above the numbers, under any rows that name the player or state of columns to their right."""
    last = next((row for row in reversed(above) if len(row) >= width), {})
    for text in () if last else (" ".join(row.values()) for row in above):
        # A header with another separator than the numbers, or with a name missing, must not pass for a title.
        if len(pieces := re.split("[,;|\t]", text)) == len(numeric):
            last = dict(zip(numeric, pieces, strict=True))
        elif names.actions_named(game, text) >= max(width - 1, 3):
            raise InputError(f"the header {quoted(text)} does not line up with the columns. Give each column one name.")
    groups = {name.casefold() for name in (*game.players, *game.layout.states)}
    upper = [row for row in above if row is not last and sum(text.casefold() in groups for text in row.values()) > 1]
    if last.get(0) == "#" and max(last) > columns[-1]:  # NumPy's mark for a comment, set apart by a space.
        last = {c - 1: text for c, text in last.items() if c}
    spanning = {c: [row[max(left for left in row if left <= c)] for row in upper if min(row) <= c] for c in columns}
    return {c: " ".join([*spanning[c], last.get(c, "")]).strip() for c in columns}


def _columns(game: AnyGame, header: Row, rows: _StepRows) -> tuple[names.Match, int | None, str]:
    """The column of each slot and of the step, and a sentence that says so."""
    columns, width = list(header), game.layout.starts[-1]
    match = names.match_slots(game, list(header.values())) if any(header.values()) else None
    named = [None if position is None else columns[position] for position in match or ()]
    spare = {c: header[c] for c in sorted(header.keys() - set(named)) if not names_a_run(header[c])}
    step = names.clock(spare)
    while (other := names.clock(spare)) is not None:
        del spare[other]
    if columns[0] in spare and (match or len(spare) > width):
        counts = rows.numbers(columns[:1])[:, 0]
        if (np.diff(counts) > 0).all() and counts[-1] > 1:
            del spare[columns[0]]
            step = columns[0] if step is None else step
    slots, actions = named or list(spare), {action for point in game.layout.points for action in point.actions}
    examples = ", ".join(names.slot_name(game, slot) for slot in range(min(width, 6))) + ", …" * (width > 6)
    if len(slots) != width:
        raise MisfitError(
            f"found {len(slots)} columns of numbers, but the game has {width} actions in all. "
            f"Give a column for each, and name them {examples}."
        )
    doubts = [name for name in spare.values() if names.mentions(name, actions if match else {*actions, *game.players})]
    if not match and any(spare.values()) and not names.only_counts(game, list(spare.values())):
        doubts += list(spare.values())
    if doubts:
        raise MisfitError(
            f"the header does not match the game, as in {quoted(', '.join(doubts))}. Name the columns {examples}, "
            "in any order, or remove the header if they stand in that order."
        )
    shown = [
        f"{header[c] or f'column {c + 1}'} as {names.slot_name(game, slot)}"
        for slot, c in enumerate(slots[:6])
        if c is not None
    ]
    note = f"The log's columns were read by {'name' if match else 'position'}: {', '.join(shown)}{', …' * (width > 6)}."
    return tuple(slots), step, note


class PointHeader(NamedTuple):
    """The column of each role in `_HEADINGS`, and the actions that head columns: by name, or by number from 0."""

    row: int
    roles: dict[str, int]
    actions: dict[int, str | int]


def point_header(game: AnyGame, rows: dict[int, Row]) -> PointHeader | None:
    """None if the sheet is not of this kind."""
    layout, known = game.layout, tuple({action: None for point in game.layout.points for action in point.actions})
    label, labels = ("state", layout.states) if layout.states else ("player", game.players)
    for (r, row), (_, below) in pairwise(islice(rows.items(), _ROWS_ABOVE_HEADER + 2)):
        if len(row) > len(known) + _MOST_OTHER_COLUMNS:
            continue
        bare = {c: re.sub(r"[\W_]", "", text.casefold()) for c, text in row.items()}
        roles = {role: c for role, pattern in _HEADINGS.items() for c in bare if re.fullmatch(pattern, bare[c])}
        is_long = {"action", "probability"} <= roles.keys()
        actions = {} if is_long else _action_columns(row, known, layout.starts[-1])
        unexplained = below.keys() - actions.keys() - {clock(row), *roles.values()}
        if actions and label not in roles and unexplained and below[min(unexplained)] in labels:
            roles[label] = min(unexplained)
        if is_long or (actions and label in roles):
            is_labelled = below.get(roles.get(label, -1)) in labels
            if is_labelled or len(row) < layout.starts[-1] or not match_slots(game, list(row.values())):
                return PointHeader(r, roles, actions)
    return None


def _action_columns(row: Row, known: tuple[str, ...], slots: int) -> dict[int, str | int]:
    named: dict[int, str | int] = {c: text for c, text in row.items() if action_named(known, text)}
    counted = ((c, re.fullmatch(r"(?:a|action|p|prob)?[\W_]*(\d{1,9})", text.casefold())) for c, text in row.items())
    numbered: dict[int, str | int] = {c: int(match[1]) for c, match in counted if match}
    # As many numbers as the game has slots head a row for each step.
    if len(named) < len(numbered) < slots and set(numbered.values()) == set(range(len(numbered))):
        named = numbered
    return named if len(set(named.values())) == len(named) > 1 else {}


def read_by_point(game: AnyGame, cells: PolicyCells, header: PointHeader) -> PolicyTable:
    rows, (top, roles, actions) = cells.rows, header
    values = set(actions) or {roles["probability"]}
    others = {c: text for c, text in rows[top].items() if c not in {*values, *roles.values()}}
    # A row that names a step and a decision point is no remark, even if NaN has left it without probabilities.
    named = {clock(others), *(roles.get(role) for role in _labels(game))}
    body = [
        r
        for r, row in rows.items()
        if r > top and row != rows[top] and (row.keys() & {*values, roles.get("action")} or named <= row.keys())
    ]
    labels = {name: [rows[r].get(c, "") for r in body] for c, name in others.items() if names_a_run(name)}
    read = partial(_run_by_point, game, cells, header, values, clock(others))
    if runs := rows_by_run(labels):
        return noting_settings(stacked(runs, lambda own: read([body[i] for i in own])), labels)
    return read(body)


def _run_by_point(
    game: AnyGame, cells: PolicyCells, header: PointHeader, values: set[int], step: int | None, body: list[int]
) -> PolicyTable:
    """From the rows in `body`. `values` are the columns of probabilities."""
    layout, rows, (top, roles, actions) = game.layout, cells.rows, header
    # For each step and decision point, the cell of each action's probability.
    found: dict[float, dict[int, dict[str | int, tuple[int, int]]]] = {}
    for r, at in zip(body, _points(game, rows, header, body), strict=True):
        own = found.setdefault(0 if step is None else cells.rounded(r, step), {}).setdefault(at, {})
        for c in values:
            first, _ = own.setdefault(actions[c] if actions else rows[r].get(roles["action"], ""), (r, c))
            if first != r:
                raise InputError(
                    f"rows {first + 1} and {r + 1} both give the same probability, so this may hold several runs. "
                    "Add a column 'step', or 'run', that tells them apart."
                )
    times = sorted(found)
    # One row of each step, in time order. Rows of a single run come in that order, or in its reverse.
    sample = [min(cell for own in found[time].values() for cell in own.values())[0] for time in times]
    unread = {c: rows[top].get(c, f"column {c + 1}") for r in sample for c in rows[r]}
    read = {step, *values, roles.get("action"), *(roles[role] for role in _labels(game))}
    unread = {c: name for c, name in unread.items() if c not in read and not names_a_run(name)}
    for c, name in () if sorted(sample) in (sample, sample[::-1]) else unread.items():
        refuse_unnamed_runs(name, [rows[r].get(c, "") for r in sample])

    refuse_oversize(len(times) * layout.starts[-1])
    table = np.full((len(times), layout.starts[-1]), np.nan, dtype=object if len(times) == 1 else float)
    number, resolver, spelt = cells.exact if len(times) == 1 else cells.rounded, NameResolver(game), cache(action_named)
    needed = set(np.flatnonzero(choice_matters(game)).tolist())
    for slots, time in zip(table, times, strict=True):
        for at in sorted(needed - found[time].keys()):
            whose = "the table" if step is None else f"step {time:g}"
            raise InputError(f"{whose} lacks {quoted(slot_name(game, layout.starts[at]))}. Add a row for it.")
        for at, own in found[time].items():
            point, pairs = layout.points[at], []
            for action, (r, c) in own.items():
                # Beside the point's own actions, a row has blanks or zeros for those of other points.
                if not actions or (rows[r].get(c, "").casefold() not in _ABSENT and number(r, c)):
                    if isinstance(action, int) and not resolver.spiel_states and action < len(point.actions):
                        action = point.actions[action]
                    pairs.append((spelt(point.actions, str(action)) or str(action), number(r, c)))
            try:
                slots[slice(*layout.starts[at : at + 2])] = resolver.strategy(point, pairs or {})
            except InputError as error:
                raise InputError(f"row {r + 1}: {error}") from None
    note = f"The table has a row for each {'strategy' if actions else 'probability'}."
    return PolicyTable(table, np.array(times), (note + f" Not read: {', '.join(unread.values())}." * bool(unread),))


def _labels(game: AnyGame) -> dict[str, str]:
    """The roles of the columns that tell a decision point, each with its noun."""
    labels = {"state": game.layout.noun} if game.layout.states else {}
    return labels | ({"player": "player"} if game.layout.is_shared and len(game.players) > 1 else {})


def _points(game: AnyGame, rows: dict[int, Row], header: PointHeader, body: list[int]) -> list[int]:
    """The decision point of each row. States are named exactly as the game does."""
    layout, roles, labels = game.layout, header.roles, _labels(game)
    for role, noun in labels.items():
        if role not in roles:
            raise InputError(f"row {header.row + 1} heads no column of the {noun}. Add one named {noun!r}.")
    states = {
        state.strip(): group for state, group in zip(layout.states or [""], layout.points_by_state(), strict=True)
    }
    if len(states) < len(layout.states):
        raise InputError(f"only spaces tell two {layout.noun}s apart. Save the policies as .json.")
    state_column, player_column = (roles[role] if role in labels else -1 for role in ("state", "player"))
    written = list(dict.fromkeys(rows[r].get(player_column, "") for r in body))
    match = match_players(game, written) if "player" in labels else (0,)
    seats = {written[i or 0]: k for k, i in enumerate(match)} if match and body else {}
    seats = seats or {name: k for k, name in enumerate(game.players)}
    found = []
    for r in body:
        state, player = rows[r].get(state_column, ""), rows[r].get(player_column, "")
        if state not in states:
            raise MisfitError(f"{cell_name((r, state_column))}: {unknown(layout.noun, state, states)}")
        if player not in seats:
            raise InputError(f"{cell_name((r, player_column))}: {unknown('player', player, game.players)}")
        found.append(int(states[state][seats[player]]))
    return found
