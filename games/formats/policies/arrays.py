"""Policies as arrays: which axis is which, and which decision point each row belongs to."""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any, TypeAlias

import numpy as np

from nashcheck.core.arrays import Exact, Floats, Indices, is_list, untensored
from nashcheck.core.errors import InputError, quoted
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.policies.checkpoints import MisfitError, PolicyTable, as_floats, point_name
from nashcheck.games.formats.policies.slots import Slots, slots_of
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
    if array.shape == (slots_of(game).starts[-1],) and not allowed:  # Nothing else fits a flat profile.
        return PolicyTable(array[None].copy(), notes=(_note("all decision points", layout),))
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
    return PolicyTable(slots, notes=() if is_plain else (_note(axes, layout),))


def _note(axes: str, layout: Layout) -> str:
    return f"The policies were read as {axes} × actions{order_of(layout)}."


def _from_indices(game: AnyGame, array: Exact) -> Floats | None:
    """Pure policies from an action's index in each state, unless the rows could as well be probabilities."""
    states, widest = slots_of(game).states, slots_of(game).widest
    if states < 2 or states not in array.shape or array.ndim >= _MOST_AXES:
        return None
    numbers = as_floats(array)
    is_distribution = array.shape[-1] <= widest and (numbers.sum(axis=-1) == 1).all()
    if is_distribution or not np.isin(numbers, np.arange(widest)).all():
        return None
    return np.asarray(numbers[..., None] == np.arange(widest), dtype=float)


def _readings(game: AnyGame, array: Exact) -> Iterator[tuple[str, Parts]]:
    slots = slots_of(game)
    every, by_player = np.arange(slots.points), slots.by_player
    grids = {"players": every}
    if not game.layout.is_shared:
        grids = {"states": every, "players × states": by_player}
    elif slots.states:
        single_axis = "players" if slots.states == 1 else "states" if len(by_player) == 1 else "decision points"
        grids = {"states × players": by_player.T, "players × states": by_player, single_axis: every}
    for axes, grid in grids.items():
        for prefix, part in (("", array[None]), ("checkpoints × ", array)):
            yield prefix + ("all decision points" if part.ndim == 2 else axes), [(part, grid)]
        if axes.startswith("players") and array.ndim > 2 and len(array) == len(grid):
            yield axes.replace("players", "players × checkpoints"), list(zip(array, grid, strict=True))


def _is_flat(slots: Slots, array: Exact, points: Indices) -> bool:
    return points.ndim < 2 and array.ndim == 2 and array.shape[1] == slots.sizes[points].sum()


def fits(game: AnyGame, parts: Parts, *, is_log: bool) -> bool:
    """Each array is flat, or has a last axis of actions that is padded where there are fewer."""
    slots = slots_of(game)

    def is_padded(array: Exact, points: Indices) -> bool:
        if array.ndim < 2 or array.shape[1:-1] != points.shape or not (is_log or array.shape[-1] <= slots.widest):
            return False
        return bool(slots.sizes[points].max(initial=1, where=slots.matters[points]) <= array.shape[-1])

    is_even = len({array.shape[:1] for array, _ in parts}) == 1
    return is_even and all(_is_flat(slots, *part) or is_padded(*part) for part in parts)


def joined(game: AnyGame, parts: Parts) -> Exact:
    """Checkpoints × slots, from parts that fit. A decision point without a part has NaN."""
    slots, dtype = slots_of(game), np.result_type(*{array.dtype for array, _ in parts})
    table = np.full((len(parts[0][0]), slots.starts[-1]), np.nan, dtype=dtype)
    for array, points in parts:
        at = points.ravel()
        sizes, rows = slots.sizes[at], array.reshape(len(array), math.prod(array.shape[1:]))
        if not _is_flat(slots, array, points):
            width = array.shape[-1]
            sizes = np.minimum(sizes, width)
            if (sizes < width).any():
                used = _ranges(np.arange(len(at)) * width, sizes)
                _refuse_overflow(game, rows.reshape(len(rows), len(at), width), at, used)
                rows = rows.take(used, axis=1)
        is_in_order = rows.shape == table.shape and (at == np.arange(len(at))).all()
        table[:, slice(None) if is_in_order else _ranges(slots.starts[at], sizes)] = rows
    return table


def _ranges(starts: Indices, sizes: Indices) -> Indices:
    """So many numbers from each start, end to end."""
    return np.asarray(np.arange(sizes.sum()) + (starts - sizes.cumsum() + sizes).repeat(sizes))


def _refuse_overflow(game: AnyGame, rows: Exact, at: Indices, used: Indices) -> None:
    """`rows` are by checkpoint, point and action, and only the `used` cells of a checkpoint may be above 0."""
    is_padding = slots_of(game).matters[at].repeat(width := rows.shape[2])
    is_padding[used] = False
    cells = np.flatnonzero(is_padding)
    if (is_over := as_floats(rows.reshape(len(rows), len(is_padding))[:, cells]) > 0).any():
        index, cell = np.argwhere(is_over)[0]
        point = game.layout.points[at[own := cells[cell] // width]]
        total = as_floats(rows[index, own, : len(point.actions)]).sum()
        raise InputError(
            f"{point_name(game, point)}, over {len(point.actions)} actions: the probabilities sum to "
            f"{total:.9g}, and more follow. End a longer row in zeros."
        )


def differ(one: Exact, other: Exact) -> bool:
    """NaN differs from itself, and a policy that holds one is refused in any reading."""
    return one.shape != other.shape or bool(((one != other) & (other == other)).any())


def order_of(layout: Layout) -> str:
    """For a note on numbers that came without names. Other programs list a tree's information sets in other orders."""
    if layout.is_shared:
        return ""
    first = ", ".join(map(quoted, islice(layout.states, 4))) + ", …" * (len(layout.states) > 4)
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
