"""A table with each pairing's wins, draws and losses, as the log of its single matches."""

import re
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from nashcheck.core import limits
from nashcheck.core.arrays import Indices
from nashcheck.core.errors import InputError, quoted
from nashcheck.games.formats.tables.cells import Grid
from nashcheck.games.formats.tables.long import OPPONENT
from nashcheck.games.formats.tables.reading import ARRANGEMENTS, Reading

FREQUENCY = re.compile(r"n|counts?|freq(uency)?|(n |num )?(games|matches)")
_HEADINGS = {
    "wins": r"(n |num )?(wins?|won|w)",
    "draws": r"(n |num )?(draws?|drawn|ties?|tied|d)",
    "losses": r"(n |num )?(loss(es)?|lost|l)",
    "total": rf"{FREQUENCY.pattern}|played|total",
}
_SHARES = ("1", "0.5", "0")


def rival_columns(grid: Grid, among: Sequence[int]) -> list[int]:
    """Those that have words under their heading, and share some."""
    names = {c: set(grid.text[1:, c]) - {""} for c in among if not grid.is_payoff[1:, c].any()}
    return sorted({c for a, b in combinations(names, 2) if names[a] & names[b] for c in (a, b)})


def from_records(grid: Grid, headings: list[str], reading: Reading) -> Grid | None:
    """A row for each match, with the first agent's share. None for another table, or if the layout names columns."""
    if any("=" in word for word in reading.words) or reading.said(ARRANGEMENTS) not in (None, "long"):
        return None
    places = {
        role: c for role, words in _HEADINGS.items() for c, text in enumerate(headings) if re.fullmatch(words, text)
    }
    if "wins" not in places or len(places) < 2:
        return None
    seats = rival_columns(grid, [c for c in range(len(headings)) if c not in places.values()])
    if len(seats) != 2 or not (counted := _counted(grid, places)):
        return None
    if counted["wins"].max() <= 1 and "losses" not in counted:
        if "draws" not in counted:  # Beside single matches, a number may count anything.
            return None
        places.pop("total", None)
        counted["total"] = np.ones_like(counted["wins"])
    wins, draws = counted["wins"], counted.get("draws", 0 * counted["wins"])
    if "losses" not in counted and "total" not in counted:
        raise InputError("there are wins and draws, but no losses. Add a column named losses, or one named games.")
    losses = counted["losses"] if "losses" in counted else counted["total"] - wins - draws
    totals = wins + draws + losses
    # Among single matches, a row of zeros may be a draw.
    for r in np.flatnonzero((losses < 0) | (totals != counted.get("total", 1 if totals.max() == 1 else totals))):
        named = f"its {quoted(grid.text[0, places['total']])}" if "total" in places else "one match"
        raise InputError(f"the wins, draws and losses in {grid.line(int(r) + 1)} do not add up to {named}.")
    if not 0 < totals.sum() <= limits.COUNTED_MATCHES:
        raise InputError(f"a table may count from 1 to {limits.COUNTED_MATCHES:,} matches. Give win rates.")
    seats.sort(key=lambda c: bool(OPPONENT.search(headings[c])))
    used = {*seats, *places.values()}
    reading.leave_out_columns(text or grid.T.line(c) for c, text in enumerate(grid.text[0]) if c not in used)
    reading.notes.append(f"The wins, draws and losses are those of {grid.text[0, seats[0]]}, and make a row each.")
    reading.win_columns.add(int(grid.columns[places["wins"]]))
    log = grid[np.arange(len(grid.rows)).repeat([1, *totals]), [*seats, places["wins"]]]
    shares = np.tile(np.array(_SHARES, object), len(wins)).repeat(np.column_stack([wins, draws, losses]).ravel())
    log.text[1:, 2], log.is_payoff[1:, 2] = shares, True
    return log


def _counted(grid: Grid, places: dict[str, int]) -> dict[str, Indices] | None:
    """None if the columns hold other numbers, such as rates."""
    columns = {role: list(map(_whole, grid.text[1:, c])) for role, c in places.items()}
    others = [(r, c) for role, c in places.items() for r, found in enumerate(columns[role], 1) if found is None]
    if others and places.keys() & {"draws", "losses"} and not any(grid.is_payoff[cell] for cell in others):
        raise InputError(f"{grid.cell(*others[0])} holds no number of matches. Give a whole number.")
    return None if others else {role: np.array(column, dtype=np.int64) for role, column in columns.items()}


def _whole(cell: str) -> int | None:
    """A count, as pandas may write it."""
    found = re.fullmatch(r"([0-9]{1,12})(\.0*)?", cell)
    return int(found[1]) if found else {"true": 1, "false": 0}.get(cell.lower())
