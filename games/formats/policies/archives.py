"""Policies in NumPy's files, whose arrays are shared out by their names or their order."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from nashcheck.core.arrays import Floats, Indices
from nashcheck.core.errors import InputError
from nashcheck.core.files import PathLike
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.npz.archive import read_policy_arrays
from nashcheck.games.formats.policies import names
from nashcheck.games.formats.policies.arrays import as_array, differ, fits, joined, order_of, read_axes
from nashcheck.games.formats.policies.checkpoints import MisfitError, PolicyTable
from nashcheck.games.formats.policies.runs import by_run, names_a_run, numbered_runs, stacked
from nashcheck.games.formats.policies.slots import slots_of


def read_archive(game: AnyGame, path: PathLike, *, by_seed: bool) -> PolicyTable:
    arrays = {name: as_array(array) for name, array in read_policy_arrays(path).items() if array.ndim}
    if runs := numbered_runs(game, arrays):
        parts = {run: {bare or "arr_0": arrays[name] for name, bare in own.items()} for run, own in runs.items()}
        return stacked(parts, partial(_one_table, game))
    # An array that is itself named like `seeds` has them as its first axis.
    by_seed |= any(name.casefold() in ("seeds", "runs") and array.ndim > 1 for name, array in arrays.items())
    seeds = next((array for name, array in arrays.items() if names_a_run(name) and array.ndim == 1), None)
    try:
        table = _one_table(game, arrays)
        return table.as_seeds() if by_seed else table
    except MisfitError:
        lengths = {len(array) for array in arrays.values() if array.ndim > 2}
        if len(lengths) != 1 or not (by_seed if seeds is None else lengths == {len(set(seeds))}):
            raise
    # Seeds come first, and then each one's checkpoints. They may share one row of steps.
    labels, rows = range(lengths.pop()) if seeds is None else seeds, {n: a for n, a in arrays.items() if a.ndim == 1}
    steps = {name: row for name, row in rows.items() if names.clock({0: name}) is not None}
    tables = {name: array for name, array in arrays.items() if array.ndim > 1 and len(array) == len(labels)}
    parts = {f"{run:.17g}": {name: own[i] for name, own in tables.items()} | steps for i, run in enumerate(labels)}
    return stacked(parts, partial(_one_table, game))


def _one_table(game: AnyGame, arrays: dict[str, Floats]) -> PolicyTable:
    """Scalars and other arrays with one number for a step hold no strategies; one of them may be the steps."""
    series = {i: name for i, name in enumerate(arrays) if arrays[name].size == len(arrays[name])}
    step = names.clock(series)
    times = None if step is None else arrays[series[step]].ravel().astype(float)
    arrays = {name: array for i, (name, array) in enumerate(arrays.items()) if i != step}
    # Where there is nothing but rows, they are the strategies of one policy.
    tables = {name: array for name, array in arrays.items() if array.ndim > 1} or arrays
    if len(tables) == 1 and not any(_by_name(game, list(tables))):
        table = read_axes(game, next(iter(tables.values())), (), ("players × checkpoints",), is_log=True)
    else:
        table = _shared_out(game, tables)
    beside = {name: array for name, array in arrays.items() if name not in tables}
    beside = {name: array for name, array in beside.items() if len(array) == len(table.given) or names_a_run(name)}
    return by_run(table._replace(times=times), beside, has_steps=times is not None)


def _shared_out(game: AnyGame, arrays: dict[str, Floats]) -> PolicyTable:
    readings = list(_by_name(game, list(arrays)))[:1] or list(_in_order(game, list(arrays)))
    for has_steps in (True, False):
        found = []
        for how, owners in readings:
            parts = [(arrays[name] if has_steps else arrays[name][None], points) for name, points in owners.items()]
            if fits(game, parts, is_log=has_steps):
                found.append((how, joined(game, parts)))
        for how, slots in found[:1]:
            if rivals := [other for other, rival in found[1:] if differ(slots, rival)]:
                raise InputError(f"the log may hold {how}, or {rivals[0]}. Save one array for each player.")
            return PolicyTable(slots, notes=(f"The log was read as {how}.",))
    by_state = f", or one for each {game.layout.noun}, under its name" * bool(game.layout.states)
    shapes = ", ".join(f"{name} {array.shape}" for name, array in list(arrays.items())[:8])
    raise MisfitError(
        f"the arrays ({shapes}) do not fit the game. Give arrays with a row for each step: one for all, or one for "
        f"each player, in order or named {', '.join(game.players)}{by_state}. The actions number "
        f"{game.layout.sizes[:12]}."
    )


def _groups(game: AnyGame, kind: str) -> Sequence[Indices]:
    """The decision points of each array, if it stands for a thing of this kind."""
    slots = slots_of(game)
    if kind == "player":
        return [points[points >= 0] for points in slots.by_player]
    return list(np.arange(slots.points)[:, None]) if kind == "state and player" else game.layout.points_by_state()


def _own_names(arrays: list[str]) -> list[str]:
    return [name for name in arrays if not re.fullmatch(r"arr_\d+", name)]


def _by_name(game: AnyGame, arrays: list[str]) -> Iterator[tuple[str, dict[str, Indices]]]:
    layout, given = game.layout, _own_names(arrays)
    matchers = {layout.noun: names.match_states}
    if layout.is_shared:
        matchers = {"player": names.match_players, "state and player": names.match_points} | matchers
    elif not (layout.states.keys() - set(game.players)) & set(given) and (
        sum(map(str.isdecimal, given)) <= len(game.players)
    ):
        # Otherwise a name such as 0 stands for a state, and not for a player.
        matchers["player"] = names.match_players
    for kind, matcher in matchers.items() if given else ():
        if (match := matcher(game, given)) and set(match) != {None}:
            owners = {given[i]: points for i, points in zip(match, _groups(game, kind), strict=True) if i is not None}
            order = order_of(layout) * (kind == "player")
            yield f"one array for each {kind}, by name ({', '.join(list(owners)[:8])}){order}", owners
            return


def _in_order(game: AnyGame, arrays: list[str]) -> Iterator[tuple[str, dict[str, Indices]]]:
    layout, given, slots = game.layout, _own_names(arrays), slots_of(game)
    counts = {"player": len(game.players), "state and player": slots.points, layout.noun: max(slots.states, 1)}
    if not any(names.mentions(name, (*game.players, *layout.states)) for name in given):
        # Names that are not the game's own may be another program's, for the same states in another order.
        unnamed = ["state and player"] if layout.is_shared else [layout.noun] * (not given)
        for kind in (kind for kind in ("player", *unnamed) if counts[kind] == len(arrays)):
            how = f"one array for each {kind}, in order ({', '.join(arrays[:8])}){order_of(layout)}"
            yield how, dict(zip(arrays, _groups(game, kind), strict=True))
