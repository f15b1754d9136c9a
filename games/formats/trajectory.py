"""Logged runs, from JSON, a spreadsheet, an .npz archive or Python."""

import os
import re
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from nashcheck.core.arrays import Floats, Indices, is_list
from nashcheck.core.errors import InputError
from nashcheck.core.files import PathLike, naming, read_text, refuse_large_archive
from nashcheck.core.numbers import exact_at
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.json_text import parse_json
from nashcheck.games.formats.sheets import cell_name, read_sheet
from nashcheck.games.normal_form import Game

_TIME_NAMES = ("step", "steps", "t", "time", "iteration", "iter", "episode", "round", "epoch")
_NUMBER = re.compile(r"[+\-−]?(?:[0-9]*[.,]?[0-9]+\.?(?:e[+-]?[0-9]+|/[0-9]+)?|nan|inf)\s*%?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class LoggedRun:
    """`policies` has a column for each of `steps`. `resolution` is how far rounding in the log can move a strategy."""

    steps: Indices
    policies: Floats
    resolution: float


def load_trajectory(game: AnyGame, source: Any) -> LoggedRun:
    sizes = game.layout.sizes
    if not isinstance(source, str | os.PathLike):
        return _checked(_from_profiles(game, sizes, source), None, sizes)
    with naming(source):
        suffix = Path(source).suffix.lower()
        if suffix == ".json":
            return _checked(_from_profiles(game, sizes, parse_json(read_text(source))), None, sizes)
        if suffix == ".npz":
            return _checked(*_from_archive(source, game), sizes)
        if suffix in (".csv", ".tsv", ".txt", ".xlsx"):
            return _checked(*_from_sheet(source, game, sum(sizes)), sizes)
        raise InputError("this kind of file is not read. Save the run as .json, .csv or .npz.")


def _float(place: str, value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return float(exact_at(place, value))


def _from_profiles(game: AnyGame, sizes: Sequence[int], profiles: Any) -> Floats:
    if not is_list(profiles):
        raise InputError("a trajectory is a list of profiles in time order.")
    rows = []
    for index, profile in enumerate(profiles):
        if game.layout.places and isinstance(profile, Mapping):
            free = [[1]] * len(game.players)
            profile = [row for place in game.layout.places for row in profile.get(place, free)]
        if not is_list(profile) or [len(row) if is_list(row) else 0 for row in profile] != list(sizes):
            raise InputError(f"entry {index} is not a profile of this game. Give lists of lengths {list(sizes)[:12]}.")
        rows.append([_float(f"entry {index}", p) for row in profile for p in row])
    return np.array(rows).reshape(len(rows), sum(sizes))


def _from_archive(path: PathLike, game: AnyGame) -> tuple[Floats, Floats | None]:
    try:
        refuse_large_archive(path)
        with np.load(path, allow_pickle=False) as file:
            arrays = {name: np.asarray(file[name], dtype=float) for name in file.files}
        times = [arrays.pop(name).ravel() for name in list(arrays) if name.lower() in _TIME_NAMES]
        order = game.players if set(game.players) == set(arrays) else arrays
        return np.hstack([arrays[name].reshape(len(arrays[name]), -1) for name in order]), times[0] if times else None
    except InputError:
        raise
    except (zipfile.BadZipFile, ValueError, TypeError, MemoryError):
        raise InputError(
            "expected numeric arrays with a row for each step: one for each player, or one for all."
        ) from None


def _from_sheet(path: PathLike, game: AnyGame, width: int) -> tuple[Floats, Floats | None]:
    sheet = read_sheet(path, lambda text: bool(_NUMBER.fullmatch(text)))
    rows = sheet.rows()
    numeric = [
        r for r, row in rows.items() if 2 * sum(map(bool, map(_NUMBER.fullmatch, row.values()))) > max(len(row), width)
    ]
    if not numeric:
        raise InputError(f"no row has the game's {width} probabilities. Write a row for each step.")
    above = max((r for r in rows if r < numeric[0]), default=None)
    header = (
        {c: text.lower() for c, text in rows[above].items()} if above is not None and len(rows[above]) >= width else {}
    )
    columns = sorted({c for r in numeric for c, text in rows[r].items() if _NUMBER.fullmatch(text)})
    if (
        len(numeric) > 1
        and [rows[numeric[0]].get(c) for c in columns[-width:]] == list(map(str, range(width)))
        and width > 2
    ):
        numeric.pop(0)  # The header that pandas writes for an array.

    def number(r: int, c: int) -> float:
        text = rows[r].get(c, "").replace(",", ".") if sheet.may_have_decimal_commas else rows[r].get(c, "")
        return _float(cell_name((r, c)), text.removesuffix("%")) / (100 if text.endswith("%") else 1)

    body = [r for r in rows if numeric[0] <= r <= numeric[-1] or (r > numeric[-1] and len(rows[r]) > 1)]
    table = np.array([[number(r, c) for c in columns] for r in body])
    clock = [i for i, c in enumerate(columns) if header.get(c) in _TIME_NAMES]
    if len(columns) > width + len(clock) and (np.diff(table[:, 0]) > 0).all() and table[-1, 0] > 1 and 0 not in clock:
        clock.append(0)
    kept = [i for i in range(len(columns)) if i not in clock]
    names = [header.get(columns[i], "") for i in kept]
    return table[:, _in_game_order(game, names, kept)], table[:, clock[0]] if clock else None


def _in_game_order(game: AnyGame, names: list[str], kept: list[int]) -> list[int]:
    """Columns named like `row:rock` may come in any order, and those named like `rock` in any order within a player.

    All others are taken as they stand.
    """
    if not isinstance(game, Game):
        return kept

    def key(text: str) -> str:
        return re.sub(r"[\W_]+", "", text.lower())

    wanted = [
        key(player + action) for player, actions in zip(game.players, game.actions, strict=True) for action in actions
    ]
    found = dict(zip(map(key, names), kept, strict=True))
    ends = np.cumsum(game.shape).tolist()
    own = [
        dict(zip(map(key, names[end - n : end]), kept[end - n : end], strict=True))
        for end, n in zip(ends, game.shape, strict=True)
    ]
    plain = [list(map(key, actions)) for actions in game.actions]
    if len(kept) == ends[-1] and all(sorted(columns) == sorted(row) for columns, row in zip(own, plain, strict=True)):
        return [columns[action] for columns, row in zip(own, plain, strict=True) for action in row]
    return [found[name] for name in wanted] if len(found.keys() & set(wanted)) == len(wanted) else kept


def _checked(table: Floats, times: Floats | None, sizes: Sequence[int]) -> LoggedRun:
    if not len(table) or table.shape[1] != sum(sizes):
        raise InputError(
            f"found {len(table)} steps of {table.shape[1]} numbers, but the game has {sum(sizes)} actions in all. "
            "Give each player's probabilities in order, and nothing else but a step column."
        )
    if times is not None and (
        len(times) != len(table) or not (np.diff(times) > 0).all() or not np.isfinite(times).all()
    ):
        raise InputError("the steps do not increase. Give one run, in time order.")
    places = (
        next((d for d in range(7) if abs(table.round(d) - table).max() < 1e-12), 7) if np.isfinite(table).all() else 7
    )
    resolution = max(sizes) * 10.0**-places if 1 < places < 7 else 0.0
    totals = np.add.reduceat(np.nan_to_num(table, nan=9, posinf=9, neginf=9), np.cumsum([0, *sizes[:-1]]), axis=1)
    wrong = (abs(totals - 1) > min(max(resolution / 2, 1e-5), 0.02) + 1e-12).any(axis=1) | (table < -1e-9).any(axis=1)
    if wrong.any():
        raise InputError(
            f"entry {wrong.argmax()} (from 0) has a strategy that is not a list of probabilities with sum 1."
        )
    whole = times is not None and (times % 1 == 0).all() and times[-1] - times[0] < 1e15
    steps = (times - times[0]).astype(np.int64) if times is not None and whole else np.arange(len(table))
    return LoggedRun(steps, (np.maximum(table, 0) / totals.repeat(sizes, axis=1)).T, resolution)
