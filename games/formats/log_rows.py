"""A logged run in a spreadsheet, with a row for each probability. Its cells name things exactly as the game does."""

import re
from collections.abc import Callable

import numpy as np

from nashcheck.core.arrays import Floats, refuse_oversize
from nashcheck.core.errors import InputError, quoted, unknown
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.log_names import clock, slot_name
from nashcheck.games.formats.sheets import cell_name

_HEADINGS = {
    "place": "(info|information)?(set|state)",
    "player": "player|agent",
    "action": "action|move",
    "probability": "p|prob|probability",
}


def read_log_rows(
    game: AnyGame, rows: dict[int, dict[int, str]], number: Callable[[int, int], float]
) -> tuple[Floats, Floats | None, str] | None:
    """As `read_log_sheet`, or None if no row heads columns of actions and of probabilities. `number` reads a cell."""
    headers = ((r, _columns(row)) for r, row in zip(rows, list(rows.values())[:20], strict=False))
    top, columns = next(((r, found) for r, found in headers if {"action", "probability"} <= found.keys()), (None, {}))
    if top is None:
        return None
    layout, step = game.layout, clock(rows[top])
    wanted = {"place": layout.noun} if layout.places else {}
    wanted |= {"player": "player"} if layout.is_shared else {}
    for missing in (word for role, word in wanted.items() if role not in columns):
        raise InputError(f"row {top + 1} heads no column of the {missing}. Add one named {missing!r}.")
    columns_used = [columns[role] for role in (*wanted, "action")]
    known: dict[tuple[str, ...], int] = {}
    for (player, actions, place), start in zip(layout.points, layout.starts, strict=False):
        parts = {"place": place or "", "player": game.players[player]}
        for slot, action in enumerate(actions, start):
            key = (*(parts[role].strip() for role in wanted), action.strip())
            if known.setdefault(key, slot) != slot:
                raise InputError(
                    f"only spaces tell {quoted(slot_name(game, slot))} from another. Save the run as .json."
                )

    table: dict[float, Floats] = {}
    for r, row in rows.items():
        if r <= top or row == rows[top] or not row.keys() & {columns["action"], columns["probability"]}:
            continue
        key = tuple(row.get(c, "") for c in columns_used)
        if key not in known:
            raise _stranger(key, known, [*wanted.values(), "action"], [cell_name((r, c)) for c in columns_used])
        if (time := 0 if step is None else number(r, step)) not in table:
            refuse_oversize((len(table) + 1) * layout.starts[-1])
            table[time] = np.full(layout.starts[-1], np.nan)
        if not np.isnan(table[time][known[key]]):
            raise InputError(f"row {r + 1} gives {quoted(':'.join(key))} again. Give one run, with a column of steps.")
        # NaN marks what has no row.
        table[time][known[key]] = np.nan_to_num(number(r, columns["probability"]), nan=np.inf)
    times = sorted(table)
    policies = np.array([table[time] for time in times]).reshape(len(times), layout.starts[-1])
    forced = np.repeat(layout.sizes, layout.sizes) == 1
    unlisted = np.logical_and.reduceat(np.isnan(policies) & ~forced, layout.starts[:-1], axis=1)
    for index, at in np.argwhere(unlisted)[:1]:
        raise InputError(f"step {times[index]:g} lacks {quoted(slot_name(game, layout.starts[at]))}. Add a row for it.")
    return np.where(np.isnan(policies), forced, policies), np.array(times), "The log has a row for each probability."


def _columns(row: dict[int, str]) -> dict[str, int]:
    bare = {c: re.sub(r"[\W_]", "", text.casefold()) for c, text in row.items()}
    return {role: c for role, pattern in _HEADINGS.items() for c in bare if re.fullmatch(pattern, bare[c])}


def _stranger(
    key: tuple[str, ...], known: dict[tuple[str, ...], int], nouns: list[str], cells: list[str]
) -> InputError:
    options = (dict.fromkeys(other[i] for other in known if other[:i] == key[:i]) for i in range(len(key)))
    i, names = next((i, names) for i, names in enumerate(options) if key[i] not in names)
    return InputError(f"{cells[i]}: {unknown(nouns[i], key[i], names)}")
