"""Policies from whatever the user has: a file, JSON typed on the command line, or Python's objects."""

import copy
import os
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import Any, cast

import numpy as np

from nashcheck.core.arrays import Floats, is_list, untensored
from nashcheck.core.errors import InputError
from nashcheck.core.files import PathLike, naming, read_text
from nashcheck.core.numbers import exact_at, nearest_float
from nashcheck.games.base import AnyGame, Model, P_co
from nashcheck.games.formats.json.text import parse_json
from nashcheck.games.formats.policies.archives import read_archive
from nashcheck.games.formats.policies.arrays import as_array, read_axes
from nashcheck.games.formats.policies.checkpoints import Checkpoints, MisfitError, PolicyTable, checked
from nashcheck.games.formats.policies.lines import LikeLines, like_lines, records
from nashcheck.games.formats.policies.names import clock
from nashcheck.games.formats.policies.objects import NameResolver, is_uniform
from nashcheck.games.formats.policies.runs import by_run, names_a_run, numbered_runs, rows_by_run, stacked
from nashcheck.games.formats.policies.slots import slots_of
from nashcheck.games.formats.policies.spreadsheets import read_frame, read_spreadsheet
from nashcheck.games.formats.policies.tidy import tidy_row
from nashcheck.games.formats.tables.sheets import SHEET_SUFFIXES
from nashcheck.games.layout import AnyProfile
from nashcheck.games.normal.counts import SymmetricGame
from nashcheck.games.stochastic.named_strategies import named_policy, strategy_names

# A record has its policy under one of these keys, as what `--json` prints does.
_POLICY_KEYS = ("profile", "policy")


def load_checkpoints(game: AnyGame, source: object, *, is_run: bool = False, by_seed: bool = False) -> Checkpoints:
    """One policy or many. In a run, a first axis that can be one of steps is. `by_seed`, it is one of runs."""
    if isinstance(source, str) and source.lstrip()[:1] in ("[", "{"):
        source = parse_json(source, bare_fractions=True)
    if isinstance(source, Iterator):
        source = map(_snapshot, source)
    if names := strategy_names(source, game.players):
        policy, note = named_policy(game, names)
        found = load_checkpoints(game, policy)
        return replace(found, notes=(note, *found.notes))
    row_noun = "entry" if is_run else "checkpoint"
    if not isinstance(source, str | os.PathLike) or is_uniform(source):
        return _checkpoints(game, _reader(game, source, is_run, by_seed), row_noun)
    with naming(source):
        suffix = Path(source).suffix.lower()
        if suffix == ".npz":
            return _checkpoints(game, partial(read_archive, path=source, by_seed=by_seed), row_noun)
        if suffix in SHEET_SUFFIXES and not _is_json_text(source):
            read = partial(read_spreadsheet, path=source)
            return _checkpoints(game, lambda own: read(own).as_seeds() if by_seed else read(own), row_noun)
        if suffix != ".jsonl":
            return _checkpoints(game, _reader(game, _json_file(source), is_run, by_seed), row_noun)
        if not (text := read_text(source)) or text.isspace():
            raise InputError("the log is empty. Give a policy on each line.")
        with suppress(InputError):  # Line by line, the fault is found again and named.
            if not by_seed and (lines := like_lines(text)):
                return _checkpoints(game, partial(_from_lines, lines, is_run), row_noun)
        return _checkpoints(game, _reader(game, records(text), is_run, by_seed), row_noun)


def load_trajectory(game: AnyGame, source: object) -> Checkpoints:
    if not game.layout.points:
        raise InputError("nobody moves in this game, so there is no run to judge. Add a decision.")
    return load_checkpoints(game, source, is_run=True)


def load_policy(game: AnyGame, source: object) -> Checkpoints:
    found = load_checkpoints(game, source)
    if len(found.steps) > 1:
        raise InputError(
            f"this holds {len(found.steps):,} checkpoints, where one policy is needed. Give the one that you mean, or "
            "use exploitability, which measures them all."
        )
    return found


def written_policies(game: AnyGame, data: object) -> PolicyTable:
    """The entries as they were given, in the layout's order. They are not checked to be probabilities."""
    return _from_records(*_unwrapped(game, data), False, game)


def load_profile(game: Model[P_co], source: object) -> P_co:
    game.refuse_large()
    return cast(P_co, load_policy(game, source).profile(0))


def load_profiles(game: AnyGame, source: object) -> list[AnyProfile]:
    """From a list, each of whose entries is one policy, or from anything else that holds one or more."""
    game.refuse_large()
    if not isinstance(source, list | tuple):
        found = load_checkpoints(game, source)
        return list(map(found.profile, range(len(found.steps))))
    if not source:
        raise InputError("the list of profiles is empty. Give at least one.")
    profiles = []
    for index, entry in enumerate(source):
        given = game.uniform() if is_uniform(entry) and not game.layout.is_shared else entry
        with naming(f"profile {index}") if len(source) > 1 else nullcontext():
            profiles.append(given if _is_exact_profile(game, given) else load_profile(game, given))
    return profiles


def _is_exact_profile(game: AnyGame, source: object) -> bool:
    """Whether it is a tree's profile just as the library returns one. PSRO reads the same ones in every round."""
    layout = game.layout
    if layout.is_shared or not isinstance(source, dict) or source.keys() != layout.states.keys():
        return False
    for row, size in zip(layout.strategies(source), layout.sizes, strict=True):
        if type(row) is not tuple or len(row) != size or set(map(type, row)) != {Fraction}:
            return False
        if not _is_distribution(tuple(map(Fraction.as_integer_ratio, row))):
            return False
    return True


@lru_cache(1024)
def _is_distribution(ratios: tuple[tuple[int, int], ...]) -> bool:
    return min(ratios)[0] >= 0 and sum(Fraction(*ratio) for ratio in ratios) == 1


def _checkpoints(game: AnyGame, read: Callable[[AnyGame], PolicyTable], row_noun: str) -> Checkpoints:
    """Under a horizon, policies of the game without it are played at every step."""
    try:
        table = read(game)
    except MisfitError as misfit:
        if (simpler := game.without_horizon()) is None:
            raise InputError(str(misfit)) from None
        found, slots = _checkpoints(simpler[0], read, row_noun), simpler[1]
        tables = (found.policies.T, found.given, found.numbers)
        policies, given, numbers = (np.insert(each, each.shape[1], 1, 1)[:, slots] for each in tables)
        return replace(found, game=game, policies=policies.T, given=given, numbers=numbers)
    return checked(game, table, row_noun)


def _snapshot(entry: Any) -> object:
    """A training loop may yield the same arrays each time, and go on changing them."""
    if isinstance(entry, dict):
        return {key: _snapshot(value) for key, value in entry.items()}
    if type(entry) in (list, tuple):
        return type(entry)(map(_snapshot, entry))
    if hasattr(entry, "detach"):
        return untensored(entry).copy()
    # The second is OpenSpiel's table.
    return copy.copy(entry) if hasattr(entry, "__array__") or hasattr(entry, "action_probability_array") else entry


def _is_json_text(path: PathLike) -> bool:
    """A profile may have been saved as .txt, which otherwise holds a table."""
    with open(path, "rb") as file:
        return str(path).lower().endswith(".txt") and b"".join(file.read(200).split()).startswith((b"[[", b"{"))


def _json_file(path: PathLike) -> object:
    return parse_json(text := read_text(path), bare_fractions="/" in text)


def _from_lines(lines: LikeLines, is_run: bool, game: AnyGame) -> PolicyTable:
    """A few copies of the marked record are read as any log is, which shows the column of each slot."""
    slots = slots_of(game)
    # An axis of one of these lengths could count something else than the lines.
    lengths = {len(game.players), slots.states, slots.points, slots.by_player.shape[1]}
    copies = min({2, 3, 4, 5, 6} - lengths)
    policies, beside = _unwrapped(game, iter([lines.record] * copies))
    has_steps = clock(dict(enumerate(beside))) is not None
    marks = _from_python(game, policies, is_run or has_steps)
    labels = filter(names_a_run, beside) if has_steps else beside
    if lines.rows in lengths or len(marks.given) != copies or any(isinstance(beside[name][0], dict) for name in labels):
        raise InputError("the columns do not tell the checkpoints and their runs.")
    table = marks._replace(given=np.column_stack(list(map(lines.column, marks.given[0]))))
    return _with_steps(table, {name: lines.column(own[0]).tolist() for name, own in beside.items()})


def _unwrapped(game: AnyGame, data: object) -> tuple[object, dict[str, list[object]]]:
    """The policies, and the lists that stand beside them, from one record or from a record for each checkpoint."""
    keys = [key for key in _POLICY_KEYS if key not in game.layout.states and key not in game.players]
    if isinstance(data, dict) and (key := next(filter(data.__contains__, keys), None)):
        return data[key], {str(name): list(own) for name, own in data.items() if name != key and is_list(own)}
    if not isinstance(data, Iterator) and not (isinstance(data, list) and dict in set(map(type, data))):
        return data, {}
    policies, beside = [], dict[str, list[object]]()
    for entry in data:
        key = next(filter(entry.__contains__, keys), None) if isinstance(entry, dict) else None
        policies.append(entry[key] if key else entry)
        for name in (name for name in entry if name != key) if key else ():
            beside.setdefault(str(name), []).append(entry[name])
    return policies, beside


def _reader(game: AnyGame, data: object, is_run: bool, by_seed: bool) -> Callable[[AnyGame], PolicyTable]:
    """A dict may have its runs in a list under `seeds`, or each under a name such as `seed0`."""
    if isinstance(data, dict) and data.keys().isdisjoint(chain(_POLICY_KEYS, game.players, game.layout.states)):
        if runs := numbered_runs(game, (name for name in data if isinstance(name, str))):
            parts = {run: {bare or "policy": data[name] for name, bare in own.items()} for run, own in runs.items()}
            readers = {run: _reader(game, part, is_run, False) for run, part in parts.items()}
            return lambda own: stacked(readers, lambda read: read(own))
        if key := next(filter(data.__contains__, ("seeds", "runs")), None):
            data, by_seed = data[key], True
    return partial(_from_runs, *_unwrapped(game, data), is_run, by_seed)


def _from_runs(policies: Any, beside: dict[str, list[Any]], is_run: bool, by_seed: bool, game: AnyGame) -> PolicyTable:
    """Each entry is one policy, or if that does not fit and the entries are runs, a run's checkpoints."""
    try:
        table = _from_records(policies, beside, is_run, game)
        return table.as_seeds() if by_seed else table
    except InputError:
        policies, labels = untensored(policies), list(rows_by_run(beside))
        if by_seed and isinstance(policies, dict) and policies.keys() == set(game.players):
            with suppress(TypeError, ValueError):  # Each player's array has the seeds on its first axis.
                seeds = zip(*map(untensored, policies.values()), strict=True)
                policies = [dict(zip(policies, own, strict=True)) for own in seeds]
        if not is_list(policies) or not len(policies) or not (by_seed or len(labels) == len(policies)):
            raise

    def read(index: int) -> PolicyTable:
        """A run has its own lists beside it, or all share one list of steps."""
        own = {name: column for name, column in beside.items() if clock({0: name}) is not None}
        lists = (name for name, column in beside.items() if len(column) == len(policies) and is_list(column[index]))
        run, inner = _unwrapped(game, policies[index])
        return _from_records(run, own | {name: list(beside[name][index]) for name in lists} | inner, True, game)

    names = labels if len(labels) == len(policies) else map(str, range(len(policies)))
    return stacked({name: index for index, name in enumerate(names)}, read)


def _from_records(policies: object, beside: dict[str, list[object]], is_run: bool, game: AnyGame) -> PolicyTable:
    has_steps = clock(dict(enumerate(beside))) is not None
    return _with_steps(_from_python(game, policies, is_run or has_steps), beside)


def _with_steps(table: PolicyTable, beside: dict[str, list[object]]) -> PolicyTable:
    if not beside and len(table.given) == 1:
        return table
    position = clock(dict(enumerate(beside)))
    step = None if position is None else list(beside)[position]
    if step is not None and not len(table.given) == 1 < len(beside[step]):
        table = table._replace(times=_times(step, beside[step]))
    # With steps, only a column that is named for it tells runs apart.
    beside = {name: values for name, values in beside.items() if step is None or names_a_run(name)}
    # Lists, such as payoffs, label nothing.
    columns = {name: [str(value) for value in values if not is_list(value)] for name, values in beside.items()}
    return table if table.runs else by_run(table, columns, has_steps=step is not None)


def _times(name: str, steps: list[Any]) -> Floats:
    """Whole numbers, as most are, need no exact reading."""
    kinds = set(map(type, steps))
    with suppress(ValueError, OverflowError):
        if kinds == {int} or (kinds == {str} and "".join(steps).isdecimal()):
            return np.fromiter(map(int, steps), float)
    return np.array([nearest_float(exact_at(name, time)) for time in steps])


def _from_python(game: AnyGame, source: Any, is_run: bool) -> PolicyTable:
    if not slots_of(game).points:  # Nobody moves, so each profile is empty.
        profiles = source if is_list(source) and len(source) else [source]
        return PolicyTable(np.zeros((len([is_uniform(each) or game.profile(each) for each in profiles]), 0)))
    if hasattr(source, "columns") and any(isinstance(name, str) for name in (*source.columns, *source.index[:1])):
        return read_frame(game, source)
    if (row := tidy_row(game, source)) is not None:
        return PolicyTable(row[None])
    numbers, axes = NameResolver(game, is_run=is_run).resolved(source)
    if axes == {"states"} and game.layout.is_shared and len(game.players) > 1:
        raise InputError("this gives one player's row in a state. Give a row for each player, or a policy for each.")
    array = as_array(numbers)
    if isinstance(game, SymmetricGame) and array.shape[:-1] in ((), (1,)) and array.ndim:
        array = np.tile(array, (len(game.players), 1))
    unusual = ("players × checkpoints",) * is_run
    if isinstance(source, list | tuple) and not axes:
        # A list of arrays has one for each player or checkpoint, and a list of lists is a profile or a list of them.
        arrays = all(isinstance(untensored(part), np.ndarray) for part in source)
        unusual += ("states",) * game.layout.is_shared if arrays else ("players × checkpoints",)
    return read_axes(game, array, axes, unusual, is_log=is_run)
