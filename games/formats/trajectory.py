"""Logged runs, from JSON, a spreadsheet, an .npz archive or Python."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np

from nashcheck.core.arrays import Floats, Indices, is_list
from nashcheck.core.errors import InputError, quoted, unknown
from nashcheck.core.files import PathLike, naming, read_text, refuse_large_archive
from nashcheck.core.numbers import exact_at, nearest_float
from nashcheck.games.base import AnyGame
from nashcheck.games.formats import log_names
from nashcheck.games.formats.json_text import parse_json
from nashcheck.games.formats.log_sheet import read_log_sheet
from nashcheck.games.formats.sheets import SHEET_SUFFIXES
from nashcheck.games.layout import Layout

# No array in an archive has this name.
_FORCED = "\0"
# It stands for any number that is far from a probability, or is none, so that the test of the sums refuses it.
_WILD = 9
# A log counts as rounded if all its numbers have from two to this many decimal places, but for the dust of floats.
_MOST_PLACES, _DUST = 6, 1e-12
# A sum may be off by what that rounding explains: at least by single precision's error, and at most by two hundredths.
_LEAST_SLACK, _MOST_SLACK = 1e-5, 0.02
# A projection in floats can leave a probability this far below 0.
_BELOW_ZERO = 1e-9


@dataclass(frozen=True, eq=False)
class LoggedRun:
    """`policies` has a column for each of `steps`, and `notes` say how the log was read.

    `resolution` is how far rounding in the log can move a strategy.
    """

    steps: Indices
    policies: Floats
    resolution: float
    notes: tuple[str, ...]


def load_trajectory(game: AnyGame, source: object) -> LoggedRun:
    if not game.layout.points:
        raise InputError("nobody moves in this game, so there is no run to judge. Add a decision.")
    if isinstance(source, np.ndarray) and source.dtype.kind in "fiub":
        return _checked(game, *_from_arrays(game, {"arr_0": source}))
    if not isinstance(source, str | os.PathLike):
        return _checked(game, _from_profiles(game, source))
    with naming(source):
        suffix = Path(source).suffix.lower()
        if suffix == ".json":
            return _checked(game, _from_profiles(game, parse_json(read_text(source))))
        if suffix == ".jsonl":
            return _checked(game, *_from_lines(game, read_text(source)))
        if suffix == ".npz":
            return _checked(game, *_from_arrays(game, _archive(source)))
        if suffix in SHEET_SUFFIXES:
            return _checked(game, *read_log_sheet(source, game))
        raise InputError("this kind of file is not read. Save the run as .json, .jsonl, .csv or .npz.")


def order_of(layout: Layout) -> str:
    """For a note on numbers that came without names. Other programs list a tree's information sets in other orders."""
    if layout.is_shared:
        return ""
    first = ", ".join(map(quoted, list(layout.places)[:4])) + ", …" * (len(layout.places) > 4)
    return f", with the {layout.noun}s in this game's order ({first})"


def _from_lines(game: AnyGame, text: str) -> tuple[Floats, Floats | None]:
    """Each line is a profile, or an object with a `profile` or a `policy`, and perhaps a step."""
    profiles, times = [], []
    for number, line in enumerate(text.split("\n"), start=1):
        if not line.strip():
            continue
        try:
            entry = parse_json(line)
        except InputError as error:
            raise InputError(f"line {number}, {str(error).removeprefix('line 1, ')}") from None
        keys = [key for key in entry if key not in game.layout.places] if isinstance(entry, dict) else []
        key = next((key for key in ("profile", "policy") if key in keys), None)
        profiles.append(entry[key] if key else entry)
        if key and (step := log_names.clock(dict(enumerate(keys)))) is not None:
            times.append(nearest_float(exact_at(f"line {number}", entry[keys[step]])))
    return _from_profiles(game, profiles), np.array(times) if times else None


def _from_profiles(game: AnyGame, profiles: object) -> Floats:
    if not is_list(profiles):
        raise InputError("a trajectory is a list of profiles in time order.")
    table = np.empty((len(profiles), game.layout.starts[-1]))
    for index, profile in enumerate(cast(Sequence[object], game.spelt_out(list(profiles)))):
        try:
            strategies = _strategies(game.layout, profile)
        except InputError as error:
            raise InputError(f"entry {index} is not a profile of this game: {error}") from None
        try:
            table[index] = [float(p) for row in strategies for p in row]
        except (TypeError, ValueError, OverflowError):
            table[index] = [nearest_float(exact_at(f"entry {index}", p)) for row in strategies for p in row]
    return table


def _strategies(layout: Layout, profile: object) -> Sequence[Any]:
    def sized(place: str, rows: Any, sizes: list[int]) -> Any:
        if not is_list(rows) or [len(row) if is_list(row) else 0 for row in rows] != sizes:
            raise InputError(f"{place} needs lists of lengths {sizes[:12]}.")
        return rows

    if not (layout.places and isinstance(profile, Mapping)):
        return list(sized("it", profile, list(layout.sizes)))
    if not layout.is_shared:  # `spelt_out` has matched the names.
        return [profile.get(place, [1]) for place in layout.places]
    if strangers := [place for place in profile if place not in layout.places]:
        raise unknown("state", strangers[0], layout.places)
    strategies = []
    for place, points in layout.places.items():
        sizes = [len(point.actions) for point in points]
        if place not in profile and max(sizes) > 1:
            raise InputError(f"the state {quoted(place)} is missing. Give every state in which someone has a choice.")
        strategies += list(sized(quoted(place), profile.get(place, [[1]] * len(points)), sizes))
    return strategies


def _archive(path: PathLike) -> dict[str, Floats]:
    try:
        refuse_large_archive(path)
        with np.load(path, allow_pickle=False) as file:
            return {name: file[name].astype(float, casting="same_kind", copy=False) for name in file.files}
    except (InputError, OSError):
        raise
    except Exception:  # Damage can show in the zip, in its compression or in an array's header, each with its own type.
        raise InputError("this is damaged, or is not an archive of numeric arrays. Save it with numpy.savez.") from None


def _from_arrays(game: AnyGame, arrays: dict[str, Floats]) -> tuple[Floats, Floats | None, str]:
    """Scalars and other arrays with one number for a step hold no strategies; one of them may be the steps."""
    series = [name for name, array in arrays.items() if array.ndim]
    step = log_names.clock({i: name for i, name in enumerate(series) if arrays[name].size == len(arrays[name])})
    names = [name for i, name in enumerate(series) if arrays[name].ndim > 1 and i != step]
    fits = []
    for how, parts in _readings(game, names):
        # A place without a choice needs no array.
        arrays[_FORCED] = np.ones((max(len(arrays[name]) for name, _ in parts if name != _FORCED), 1))
        blocks = [_block(game.layout, arrays[name], points) for name, points in parts]
        if len({len(arrays[name]) for name, _ in parts}) == 1 and all(block is not None for block in blocks):
            points = np.concatenate([np.ravel(points) for _, points in parts])
            owners = points.repeat(np.take(game.layout.sizes, points))
            fits.append((how, np.hstack([b for b in blocks if b is not None])[:, owners.argsort(kind="stable")]))
    if not fits:
        by_place = f", or one for each {game.layout.noun}, under its name" * bool(game.layout.places)
        shapes = ", ".join(f"{name} {arrays[name].shape}" for name in series[:8])
        raise InputError(
            f"the arrays ({shapes}) do not fit the game. Give arrays with a row for each step: one for all, or one for "
            f"each player, in order or named {', '.join(game.players)}{by_place}. The actions number "
            f"{game.layout.sizes[:12]}."
        )
    (how, table), *others = fits
    if rivals := [other for other, rival in others if not np.array_equal(table, rival, equal_nan=True)]:
        raise InputError(f"the log may hold {how}, or {rivals[0]}. Save one array for each player.")
    return table, None if step is None else arrays[series[step]].ravel(), f"The log was read as {how}."


def _readings(game: AnyGame, names: list[str]) -> Iterator[tuple[str, list[tuple[str, Indices]]]]:
    """Each way to share out the decision points: in words, and as the points along each array's middle axes."""
    layout, every = game.layout, np.arange(len(game.layout.points))
    players, places = layout.points_by_player(len(game.players)), layout.points_by_place()
    kinds = {"player": players, "state and player": list(every[:, None]), layout.noun: places}
    given, order = [name for name in names if not re.fullmatch(r"arr_\d+", name)], order_of(layout)
    matchers = {layout.noun: log_names.match_places}
    if layout.is_shared:
        matchers = {"player": log_names.match_players, "state and player": log_names.match_points} | matchers
    elif not (layout.places.keys() - set(game.players)) & set(given) and sum(map(str.isdecimal, given)) <= len(players):
        # Otherwise a name such as 0 stands for a place, and not for a player.
        matchers["player"] = log_names.match_players
    for kind, matcher in matchers.items():
        if (match := matcher(game, given)) and set(match) != {None}:
            chosen = [_FORCED if position is None else given[position] for position in match]
            shown = ", ".join([name for name in chosen if name != _FORCED][:8])
            how = f"one array for each {kind}, by name ({shown}){order * (kind == 'player')}"
            yield how, list(zip(chosen, kinds[kind], strict=True))
            return
    if len(names) == 1:
        yield "one array for all" + (order or ", state by state" * bool(layout.places)), [(names[0], every)]
        if layout.is_shared and len(every) == len(places) * len(players):
            yield "one array of steps × states × players × actions", [(names[0], np.array(places))]
            yield "one array of steps × players × states × actions", [(names[0], np.array(players))]
    elif not any(log_names.mentions(name, (*game.players, *layout.places)) for name in given):
        # Names that are not the game's own may be another program's, for the same places in another order.
        unnamed = ["state and player"] if layout.is_shared else [layout.noun] * (not given)
        for kind in (kind for kind in ("player", *unnamed) if len(kinds[kind]) == len(names)):
            yield (
                f"one array for each {kind}, in order ({', '.join(names[:8])}){order}",
                list(zip(names, kinds[kind], strict=True)),
            )


def _block(layout: Layout, array: Floats, points: Indices) -> Floats | None:
    """The slots of `points`, from an array that is flat or has a last axis of actions, padded where there are fewer."""
    sizes = np.take(layout.sizes, points)
    if array.shape[1:] == (sizes.sum(),) and points.ndim == 1:
        return array
    if array.shape[1:-1] == points.shape and array.shape[-1] >= sizes.max(initial=0):
        return array[:, np.arange(array.shape[-1]) < sizes[..., None]]
    return None


def _checked(game: AnyGame, table: Floats, times: Floats | None = None, *notes: str) -> LoggedRun:
    sizes = game.layout.sizes
    table = np.nan_to_num(table.astype(float, copy=False), nan=_WILD, posinf=_WILD, neginf=_WILD).clip(-_WILD, _WILD)
    if not len(table):
        raise InputError("the log has no steps. Give a profile for each.")
    if times is not None and (len(times) != len(table) or not np.isfinite(times).all() or (np.diff(times) <= 0).any()):
        raise InputError("the steps do not increase, or are not one for each row. Give one run, in time order.")
    places = next((d for d in range(_MOST_PLACES + 1) if abs(table.round(d) - table).max() < _DUST), 0)
    resolution = max(sizes) * 10.0**-places if places > 1 else 0.0
    totals = np.add.reduceat(table, game.layout.starts[:-1], axis=1)
    allowed = min(max(resolution / 2, _LEAST_SLACK), _MOST_SLACK) + _DUST
    wrong = (abs(totals - 1) > allowed).any(axis=1) | (table < -_BELOW_ZERO).any(axis=1)
    if wrong.any():
        problem = f"entry {wrong.argmax()} (from 0) has a strategy that is not a list of probabilities with sum 1."
        raise InputError(" ".join([problem, *notes]))
    if times is not None and not ((times % 1 == 0).all() and times[0] >= 0 and times[-1] < 2**53):
        times, notes = None, (*notes, "The log's times are not step numbers, so its rows are counted from 0.")
    steps = np.arange(len(table)) if times is None else times.astype(np.int64)
    return LoggedRun(steps, (np.maximum(table, 0) / totals.repeat(sizes, axis=1)).T, resolution, notes)
