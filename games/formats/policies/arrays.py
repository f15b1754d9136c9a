"""Policies as arrays: which axis is which, and which decision point each row belongs to."""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, TypeAlias

import numpy as np

from nashcheck.core.arrays import Exact, Floats, Indices, is_list, untensored
from nashcheck.core.errors import InputError, quoted
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.policies.checkpoints import MisfitError, PolicyTable, as_floats, choice_matters, point_name
from nashcheck.games.layout import Layout

# Arrays with a first axis of checkpoints and a last one of actions. Beside each, the decision points along its other
# axes, or -1 where there is none.
Parts: TypeAlias = Sequence[tuple[Exact, Indices]]
# Checkpoints, states, players and actions.
_MOST_AXES = 4


def as_array(nested: object) -> Exact:
    """Nested lists and arrays as one array, with NaN where some are shorter. Exact numbers are kept as they are."""
    level: list[Any] = [nested]
    shape: list[int] = []
    while True:
        if not set(map(type, level)) <= {list, tuple, float, int, str}:
            level = [item if np.isscalar(item) else untensored(item) for item in level]
            if (stack := _stacked(level)) is not None:
                return stack.reshape((*shape, *stack.shape[1:]))
            level = [item[()] if isinstance(item, np.ndarray) else item for item in level]
        kinds = set(map(type, level))
        lists = {kind for kind in kinds if issubclass(kind, list | tuple | np.ndarray)}
        if not lists or (lists != kinds and not any(len(item) for item in level if is_list(item))):
            numbers = (math.nan if is_list(item) else item for item in level) if lists else level
            return np.fromiter(numbers, float if kinds <= {float, tuple} else object, len(level)).reshape(shape)
        if lists != kinds:
            raise InputError("the policies mix lists of different depths. Give each in the same way.")
        lengths = set(map(len, level))
        shape.append(width := max(lengths))
        if not width or len(shape) > _MOST_AXES:
            raise InputError(
                "the policies hold an empty list, or too many levels of lists. Give rows of probabilities."
            )
        # An empty tuple stands for what is lacking, at any depth.
        rows = level if len(lengths) == 1 else ([*item, *[()] * (width - len(item))] for item in level)
        level = list(chain.from_iterable(rows))


def _stacked(arrays: Sequence[Any]) -> Exact | None:
    """None unless they are numeric arrays of one kind. Single precision stays so, as its 0.1 means 1/10."""
    if not all(isinstance(each, np.ndarray) and each.dtype.kind in "fiub" for each in arrays):
        return None
    kinds = {(each.ndim, each.dtype if each.dtype.kind == "f" else np.dtype(float)) for each in arrays}
    if len(kinds) > 1:
        return None
    shapes, dtype = {each.shape for each in arrays}, kinds.pop()[1]
    if len(shapes) == 1:
        return np.asarray(arrays[0][None] if len(arrays) == 1 else arrays, dtype=dtype)
    stack = np.full((len(arrays), *map(max, zip(*shapes, strict=True))), np.nan, dtype=dtype)
    for row, each in zip(stack, arrays, strict=True):
        row[tuple(map(slice, each.shape))] = each
    return stack


def read_axes(
    game: AnyGame, array: Exact, allowed: Collection[str], unusual: tuple[str, ...], *, is_log: bool
) -> PolicyTable:
    """By the axes that fit, among those `allowed` if any are named. Axes that begin as `unusual` ones do come last."""
    layout = game.layout
    readings = (each for each in _readings(game, array) if each[0] in allowed or not allowed)
    # Only a log's arrays may be padded beyond the most actions. Elsewhere that marks a policy of another game.
    found = {
        axes: parts for axes, parts in readings if fits(game, parts, is_log=is_log and axes.startswith("checkpoints"))
    }
    found = {axes: parts for axes, parts in found.items() if not axes.startswith(unusual)} or found
    if not found and (chosen := _from_indices(game, array)) is not None:
        with suppress(MisfitError):
            table = read_axes(game, chosen, allowed, unusual, is_log=is_log)
            return table._replace(notes=(*table.notes, "The whole numbers were read as actions, counted from 0."))
    if not found:
        raise MisfitError(_misfit(game, array))
    (axes, parts), *others = ((name.replace("state", layout.noun), own) for name, own in found.items())
    slots = joined(game, parts)
    if rivals := [name for name, own in others if differ(slots, joined(game, own))]:
        raise InputError(
            f"the policies, of shape {array.shape}, may be {axes} × actions, or {rivals[0]} × actions. Give a dict "
            f"with an array for each player: {', '.join(game.players)}."
        )
    by_name = allowed and (layout.is_shared or "players" not in axes)
    is_plain = by_name or axes in ("players", "checkpoints × players")
    return PolicyTable(
        slots, notes=(f"The policies were read as {axes} × actions{order_of(layout)}.",) * (not is_plain)
    )


def _from_indices(game: AnyGame, array: Exact) -> Floats | None:
    """Pure policies from an action's index in each state, unless the rows could as well be probabilities."""
    if len(game.layout.states) < 2 or len(game.layout.states) not in array.shape or array.ndim >= _MOST_AXES:
        return None
    widest, numbers = max(game.layout.sizes), as_floats(array)
    is_distribution = array.shape[-1] <= widest and (numbers.sum(axis=-1) == 1).all()
    if is_distribution or not np.isin(numbers, np.arange(widest)).all():
        return None
    return np.asarray(numbers[..., None] == np.arange(widest), dtype=float)


def _readings(game: AnyGame, array: Exact) -> Iterator[tuple[str, Parts]]:
    layout, every = game.layout, np.arange(len(game.layout.points))
    by_player = _grid(layout.points_by_player(len(game.players)))
    grids = {"players": every}
    if not layout.is_shared:
        grids = {"states": every, "players × states": by_player}
    elif layout.states:
        single_axis = "players" if len(layout.states) == 1 else "states" if len(by_player) == 1 else "decision points"
        grids = {"states × players": by_player.T, "players × states": by_player, single_axis: every}
    for axes, grid in grids.items():
        for prefix, part in (("", array[None]), ("checkpoints × ", array)):
            yield prefix + ("all decision points" if part.ndim == 2 else axes), [(part, grid)]
        if axes.startswith("players") and array.ndim > 2 and len(array) == len(grid):
            yield axes.replace("players", "players × checkpoints"), list(zip(array, grid, strict=True))


def _grid(groups: list[Indices]) -> Indices:
    grid = np.full((len(groups), max(map(len, groups))), -1)
    for row, group in zip(grid, groups, strict=True):
        row[: len(group)] = group
    return grid


def _is_flat(layout: Layout, array: Exact, points: Indices) -> bool:
    return points.ndim < 2 and array.shape[1:] == (sum(layout.sizes[at] for at in points.flat if at >= 0),)


def fits(game: AnyGame, parts: Parts, *, is_log: bool) -> bool:
    """Each array is flat, or has a last axis of actions that is padded where there are fewer."""
    needed = np.append(np.where(choice_matters(game), game.layout.sizes, 1), 1)
    widest = math.inf if is_log else max(game.layout.sizes)
    return len({array.shape[:1] for array, _ in parts}) == 1 and all(
        _is_flat(game.layout, array, points)
        or (array.ndim > 1 and array.shape[1:-1] == points.shape and needed[points].max() <= array.shape[-1] <= widest)
        for array, points in parts
    )


def joined(game: AnyGame, parts: Parts) -> Exact:
    """Checkpoints × slots, from parts that fit. A decision point without a part has NaN."""
    layout, matters = game.layout, np.append(choice_matters(game), False)
    sizes, starts = np.append(layout.sizes, 0), np.array(layout.starts)
    dtype = np.result_type(*{array.dtype for array, _ in parts})
    slots = np.full((len(parts[0][0]), starts[-1]), np.nan, dtype=dtype)
    for array, points in parts:
        at, is_flat = points.ravel(), _is_flat(layout, array, points)
        columns = np.arange(sizes[at].max(initial=0) if is_flat else array.shape[-1])
        used = columns < sizes[at, None]
        rows = array if is_flat else array.reshape(len(array), *used.shape)
        slots[:, (starts[at, None] + columns)[used]] = rows if is_flat else rows[:, used]
        padding = ~used & matters[at, None]
        for index, cell in () if is_flat else np.argwhere(as_floats(rows[:, padding]) > 0)[:1]:
            point = layout.points[at[own := np.nonzero(padding)[0][cell]]]
            raise InputError(
                f"{point_name(game, point)}, over {len(point.actions)} actions: the probabilities sum to "
                f"{as_floats(rows[index, own, used[own]]).sum():.9g}, and more follow. End a longer row in zeros."
            )
    return slots


def differ(one: Exact, other: Exact) -> bool:
    """NaN differs from itself, and a policy that holds one is refused in any reading."""
    return one.shape != other.shape or bool(((one != other) & (other == other)).any())


def order_of(layout: Layout) -> str:
    """For a note on numbers that came without names. Other programs list a tree's information sets in other orders."""
    if layout.is_shared:
        return ""
    first = ", ".join(map(quoted, list(layout.states)[:4])) + ", …" * (len(layout.states) > 4)
    return f", with the {layout.noun}s in this game's order ({first})"


def _misfit(game: AnyGame, array: Exact) -> str:
    layout, players = game.layout, f"for each of {len(game.players)} players"
    given = f"the policies, of shape {array.shape}, do" if array.ndim else f"{quoted(array.item())} does"
    if not layout.states:
        sizes = layout.sizes if len(set(layout.sizes)) > 1 else layout.sizes[:1]
        return f"{given} not fit the game. Give a list of {', then '.join(map(str, sizes))} probabilities {players}."
    states = f"{len(layout.states)} {layout.noun}s" if layout.is_shared else f"their {layout.noun}s"
    return (
        f"{given} not fit the game. Give the probabilities by {layout.noun}, in a dict, or {players} an array of "
        f"({states}, {max(layout.sizes)} actions), with checkpoints as a first axis if there are several."
    )
