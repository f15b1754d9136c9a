"""One policy or many, from arrays, profiles, functions of the state or a logged run."""

import math
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from nashcheck.core import limits
from nashcheck.core.arrays import Exact, Floats, Indices, is_list, untensored
from nashcheck.core.errors import InputError, quoted, unknown
from nashcheck.core.files import PathLike, naming, refuse_large_archive
from nashcheck.core.numbers import distribution, exact_at, nearest_float
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.profile import is_uniform, load_profile, profile_data, typed_json
from nashcheck.games.formats.trajectory import load_trajectory, order_of

# A sum that is off by less is single precision's rounding. `distribution` rules on all others.
_ROUNDING = 9e-7
# Checkpoints, states, players and actions.
_MOST_AXES = 4


class _MisfitError(InputError):
    """The policies seem to be those of another game."""


@dataclass(frozen=True, eq=False)
class Checkpoints:
    """`policies` has a flat profile for each of `steps`, in a column. `given` has the same before any rounding."""

    steps: Indices
    policies: Floats
    given: Exact
    notes: tuple[str, ...]


def load_checkpoints(game: AnyGame, source: object) -> Checkpoints:
    if not game.layout.points:  # Nobody moves, so each profile is empty.
        profiles = [load_profile(game, each) for each in (source if is_list(source) and len(source) else [source])]
        empty = np.zeros((0, len(profiles)))
        return Checkpoints(np.arange(len(profiles)), empty, empty, ())
    try:
        return _read(game, source)
    except _MisfitError as misfit:
        if (simpler := game.without_horizon()) is None:
            raise InputError(str(misfit)) from None
        found, slots = load_checkpoints(simpler[0], source), simpler[1]
        policies, given = (
            np.vstack([each, np.ones(len(found.steps))])[slots] for each in (found.policies, found.given)
        )
        return replace(found, policies=policies, given=given)


def _read(game: AnyGame, source: object) -> Checkpoints:
    source = typed_json(source)
    if not isinstance(source, str | os.PathLike) or is_uniform(source):
        return _from_python(game, source)
    if Path(source).suffix.lower() == ".json":
        with naming(source):
            data = profile_data(game, source)
        try:
            return _from_python(game, data)
        except InputError as error:
            raise type(error)(f"{os.fspath(source)}: {error}") from None
    try:
        run = load_trajectory(game, source)
    except InputError as error:
        if (arrays := _arrays_in(game, source)) is not None:
            with suppress(_MisfitError if game.layout.is_shared else InputError):
                return _from_python(game, arrays)
        raise _MisfitError(str(error)) from None
    return Checkpoints(run.steps, run.policies, run.policies, run.notes)


def _arrays_in(game: AnyGame, path: PathLike) -> object:
    """An archive of one policy has no axis of steps, and so is no log."""
    with suppress(Exception):  # The reader of logs has said what is wrong with a damaged one.
        refuse_large_archive(path)
        with np.load(path, allow_pickle=False) as file:
            if len(file.files) == 1:
                return file[file.files[0]]
            unnamed = {f"arr_{k}": player for k, player in enumerate(game.players)}
            return {unnamed.get(name, name): file[name] for name in file.files}
    return None


def _table(value: Any, depth: int = 0) -> Exact:
    """Nested lists and arrays as one array, with NaN where some are shorter. Exact numbers are kept as they are."""
    value = untensored(value)
    if isinstance(value, np.ndarray) and value.dtype.kind in "fiub":
        return value.astype(float, copy=False)
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if not is_list(value):
        return np.array(value, dtype=float) if isinstance(value, float) else np.fromiter([value], object).reshape(())
    if not len(value) or depth == _MOST_AXES:
        raise InputError("the policies hold an empty list, or too many levels of lists. Give rows of probabilities.")
    kinds = set(map(type, value))
    if kinds <= {float, int, str}:
        return np.array(value, dtype=float if kinds == {float} else object)
    parts = [_table(part, depth + 1) for part in value]
    if len({part.ndim for part in parts}) > 1:
        raise InputError("the policies mix lists of different depths. Give each in the same way.")
    shape = tuple(map(max, zip(*(part.shape for part in parts), strict=True)))
    table = np.full((len(parts), *shape), np.nan, dtype=np.result_type(*{part.dtype for part in parts}))
    for index, part in enumerate(parts):
        table[index, ...][tuple(slice(length) for length in part.shape)] = part[()]
    return table


class _Reader:
    """Arrays have a last axis of actions. `grids` has the decision point at each place of the other axes, or -1."""

    def __init__(self, game: AnyGame) -> None:
        self.game, self.layout, self.choices = game, game.layout, game.choices()
        points = self.layout.points
        every = np.arange(len(points))
        by_place, by_player = self.layout.points_by_place(), self.layout.points_by_player(len(game.players))
        self.grids = {"players": every}
        if not self.layout.is_shared:
            self.grids = {"states": every, "players × states": _grid(by_player)}
        elif self.layout.places:
            self.grids = {"states × players": _grid(by_place), "players × states": _grid(by_player)}
            single_axis = "players" if len(by_place) == 1 else "states" if len(by_player) == 1 else "decision points"
            self.grids[single_axis] = every
        self.sizes = np.array(self.layout.sizes)
        # Whatever is given where no choice matters is ignored, as a network's output for a terminal state is.
        self.matters = np.array([point.place is None or point.place in self.choices for point in points])
        self.matters &= self.sizes > 1

    def by_state(self, profile: Mapping[Any, Any]) -> Exact:
        places, rows = self.layout.places, []
        names = {key: place for place, key in self.choices.items()}
        profile = {names.get(key, key) if key not in places else key: value for key, value in profile.items()}
        for stranger in (name for name in profile if name not in places):
            raise _MisfitError(str(unknown("state", stranger, places)))
        for place, points in places.items():
            if place in self.choices and place not in profile:
                raise InputError(
                    f"the state {quoted(place)} is missing. Give every state in which someone has a choice."
                )
            row = _table(profile[place]) if place in self.choices else np.ones((len(points), 1))
            row = row[None] if row.ndim == 1 == len(points) else row
            if row.shape[:-1] != (len(points),):
                raise InputError(
                    f"in the state {quoted(place)}, give a row of probabilities for each of {len(points)} players."
                )
            rows.append(row)
        return _table(rows)

    def called(self, function: Callable[[Any], Any]) -> Exact:
        """States × players × actions, or states × actions if the function is one player's."""
        if not self.layout.places:
            raise InputError("this game has no states to give a function. Give the probabilities themselves.")
        answers = {place: _table(function(key)) for place, key in self.choices.items()}
        if answers and all(answer.ndim == 1 for answer in answers.values()):
            return _table([answers.get(place, [1.0]) for place in self.layout.places])
        return self.by_state(answers)

    def resolved(self, source: Any, depth: int = 0) -> tuple[Any, set[str]]:
        """Numbers alone, and the axes that the way of giving them fixes. No axes are named if it fixes none."""
        if is_uniform(source):
            source = self.game.uniform()
        if isinstance(source, Mapping) and set(source) == set(self.game.players) != set(self.layout.places):
            parts = [self.resolved(source[player], depth + 1)[0] for player in self.game.players]
            return parts, {f"players{many}" + " × states" * bool(self.layout.places) for many in ("", " × checkpoints")}
        if isinstance(source, Mapping) and not self.layout.is_shared:
            return [source.get(place, [1.0]) for place in self.layout.places], {"states"}
        if isinstance(source, Mapping) and self.layout.places:
            return self.by_state(source), {"states × players"}
        if callable(source):
            table = self.called(source)
            return table, {"states × players" if table.ndim == 3 else "states"}
        if isinstance(source, list | tuple) and source and depth < 2:
            parts, fixed = zip(*(self.resolved(part, depth + 1) for part in source), strict=True)
            inner = set().union(*fixed)
            outers = ("checkpoints", "players") if self.layout.is_shared else ("checkpoints",)
            return list(parts), {f"{outer} × {axes}" for axes in inner for outer in outers}
        return source, set()

    def readings(self, table: Exact) -> Iterator[tuple[str, Exact]]:
        """Each set of axes that fits, with the table as checkpoints × slots."""
        for axes, grid in self.grids.items():
            arrangements = {axes: table[None], f"checkpoints × {axes}": table}
            if axes.startswith("players") and table.ndim > 2:
                arrangements[axes.replace("players", "players × checkpoints")] = table.swapaxes(0, 1)
            for name, arranged in arrangements.items():
                if arranged.shape[1:-1] == grid.shape and arranged.ndim == grid.ndim + 2:
                    rows = arranged[:, grid >= 0][:, np.argsort(grid[grid >= 0])]
                    if self.sizes[self.matters].max(initial=1) <= rows.shape[2] <= self.sizes.max():
                        yield name, self._slots(rows)
        if table.ndim in (1, 2) and table.shape[-1] == self.layout.starts[-1]:
            yield "checkpoints × " * (table.ndim - 1) + "all decision points", table.reshape(-1, table.shape[-1])

    def _slots(self, rows: Exact) -> Exact:
        columns = np.arange(self.sizes.max())
        return np.asarray(rows[:, :, np.minimum(columns, rows.shape[2] - 1)][:, columns < self.sizes[:, None]])

    def checked(self, given: Exact, note: str) -> Checkpoints:
        given, starts, ignored = given.copy(), self.layout.starts, ~self.matters.repeat(self.sizes)
        given[:, ignored] = (1 / self.sizes).repeat(self.sizes)[ignored]
        table = _floats(given)
        with np.errstate(all="ignore"):
            totals = np.add.reduceat(table, starts[:-1], axis=1)
        sound = (abs(totals - 1) < _ROUNDING) & (np.minimum.reduceat(table, starts[:-1], axis=1) >= 0)
        slots = list(pairwise(starts))
        for index, at in np.argwhere(~sound).tolist():
            point, row = self.layout.points[at], given[index, slice(*slots[at])].tolist()
            place = f"checkpoint {index}, " * (len(given) > 1) + self.game.players[point.player]
            place += f" in the {self.layout.noun} {quoted(point.place)}" * (point.place is not None)
            if np.isnan(table[index, slice(*slots[at])]).any():
                raise InputError(
                    f"{place}: a probability is missing or is NaN. Give one for each of {len(row)} actions."
                )
            distribution(f"{place}, over {len(row)} actions", row)
        policies = table / totals.repeat(self.sizes, axis=1)
        return Checkpoints(np.arange(len(given)), np.ascontiguousarray(policies.T), given.T, (note,) * bool(note))


def _grid(groups: list[Indices]) -> Indices:
    grid = np.full((len(groups), max(map(len, groups))), -1)
    for row, group in zip(grid, groups, strict=True):
        row[: len(group)] = group
    return grid


def _floats(given: Exact) -> Floats:
    """Only 0 becomes 0, since the least chance can decide whether play ends."""

    def read(value: object) -> float:
        if isinstance(value, float):
            return value
        with suppress(ValueError):
            if isinstance(value, str) and math.isfinite(number := float(value)) and number:
                return number
        exact = exact_at("a probability", value, limits.ANSWER_DIGITS)
        return nearest_float(exact) or math.ulp(0) * ((exact > 0) - (exact < 0))

    return np.fromiter(map(read, given.flat), float).reshape(given.shape) if given.dtype == object else given


def _from_python(game: AnyGame, source: Any) -> Checkpoints:
    reader = _Reader(game)
    numbers, fixed = reader.resolved(game.spelt_out(untensored(source)))
    table = _table(numbers)
    found = {axes: slots for axes, slots in reader.readings(table) if axes in fixed or not fixed} if table.size else {}
    if isinstance(source, list | tuple) and not fixed:
        # A list of arrays has one for each player or checkpoint, and a list of lists is a profile or a list of them.
        arrays = all(isinstance(untensored(part), np.ndarray) for part in source)
        unusual = "states" if arrays and game.layout.is_shared else "players × checkpoints"
        found = {axes: slots for axes, slots in found.items() if not axes.startswith(unusual)} or found
    if not found and fixed == {"states"} and game.layout.is_shared:
        raise InputError("the function gives one player's row. Return one for each, or give a function for each.")
    if not found:
        raise _MisfitError(_misfit(game, table, source))
    (axes, slots), *others = ((name.replace("state", game.layout.noun), own) for name, own in found.items())
    # NaN differs from itself, and a policy that holds one is refused in any reading.
    if rivals := [name for name, own in others if own.shape != slots.shape or ((own != slots) & (own == own)).any()]:
        raise InputError(
            f"the policies, of shape {table.shape}, may be {axes} × actions, or {rivals[0]} × actions. Give a dict "
            f"with an array for each player: {', '.join(game.players)}."
        )
    note = f"The policies were read as {axes} × actions{order_of(game.layout)}."
    by_name = fixed and (game.layout.is_shared or not any(each.startswith("players") for each in fixed))
    return reader.checked(slots, "" if by_name or axes == "players" else note)


def _misfit(game: AnyGame, table: Exact, source: object) -> str:
    layout = game.layout
    places = f"{len(layout.places)} {layout.noun}s" if layout.is_shared else f"their {layout.noun}s"
    shape = ", ".join([places] * bool(layout.places) + [f"{max(layout.sizes)} actions"])
    given = f"the policies, of shape {table.shape}, do" if table.ndim else f"{quoted(source)} does"
    return (
        f"{given} not fit the game. Give profiles as check takes them, or for each of {len(game.players)} players an "
        f"array of ({shape}), with checkpoints as a first axis if there are several."
    )
