"""A user's arrays as the states of a game. Floats and integers stay arrays; anything else becomes exact at once."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import chain, pairwise
from typing import Any, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import NDArray

from nashcheck.core import limits
from nashcheck.core.arrays import Exact, Indices, is_list
from nashcheck.core.errors import InputError
from nashcheck.games.entries import chance_entries, entry_array
from nashcheck.games.names import action_names, names, refuse_repeats
from nashcheck.games.stochastic.array_states import ActionNames, ArrayStates, GivenArrays
from nashcheck.games.stochastic.lazy import ArrayStart, StateNames
from nashcheck.games.stochastic.states import State, checked_outcomes, row_place, terminal_state, unrounded
from nashcheck.games.stochastic.table import Mask, Positions

Actions: TypeAlias = Sequence[Sequence[Iterable[object]]] | None
# An array for each state, or one whose first axis is the states.
ByState: TypeAlias = NDArray[Any] | list[NDArray[Any]]
_FLOATS = (np.float64, np.float32, np.float16)
# Of a dense array of transitions, its zeros included.
_MOST_CELLS = 2**31


def states_from_arrays(
    rewards: Any, transitions: Any, states: Iterable[object] | None, actions: Actions, terminal: Iterable[object]
) -> Sequence[State]:
    if not (is_list(rewards) and len(rewards) and (_is_sparse(transitions) or _is_as_long(transitions, rewards))):
        raise InputError(
            "rewards and transitions must each be a list with one array for each state. transitions may also be one "
            "sparse matrix, with a row for each state and joint action."
        )
    refuse_large_arrays(len(rewards), 0)
    labels = state_names(len(rewards), states)
    if actions is not None and len(actions) != len(labels):
        raise InputError(f"actions has {len(actions)} entries for {len(labels)} states. Give one for each state.")
    ends = np.zeros(len(labels), dtype=bool)
    ends[[labels.position("terminal state", name) for name in terminal]] = True
    paid, moves = _by_state(rewards), None
    if paid is not None:
        shapes, flat = _flat_rewards(paid)
        moves = _sparse_rows(transitions, len(flat), len(labels)) or _dense_rows(transitions, shapes)
    if moves is None:
        return _exact_states(rewards, transitions, labels, actions, ends)
    menus, listed = named_actions(actions, shapes)
    given = GivenArrays(shapes, menus, flat, *moves)
    if ends.any():
        given = given.ending(ends, len(listed))
        listed.append(terminal_state("", 0, shapes.shape[1]).actions)
    return ArrayStates(given, labels, listed)


def read_start(start: object, labels: StateNames) -> Sequence[tuple[int, Fraction]]:
    """From a state's name, or from chances in a list or by name."""
    if is_list(start):
        if len(start) != len(labels):
            raise InputError(f"start has {len(start)} chances for {len(labels)} states. Give one for each state.")
        if (floats := as_floats(start)) is not None and floats.ndim == 1:
            return ArrayStart(floats.copy())
        start = dict(zip(labels, start, strict=True))
    chances = start if isinstance(start, Mapping) else {start: 1}
    states = [labels.position("state in start", name) for name in chances]
    pairs = zip(states, chance_entries("start", list(chances.values())), strict=True)
    return tuple(sorted((s, chance) for s, chance in pairs if chance))


def refuse_large_arrays(states: int, entries: int) -> None:
    if states > limits.ARRAY_STATES or entries > limits.OUTCOMES:
        raise InputError(
            f"the game is past the limit of {limits.ARRAY_STATES:,} states, or of {limits.OUTCOMES:,} outcomes or "
            "rewards. Use a smaller game."
        )


def state_names(count: int, given: Iterable[object] | None) -> StateNames:
    if given is None:
        return StateNames(count)
    refuse_repeats("states", listed := names("states", given, StateNames(count)))
    return StateNames(count, listed)


def checked_actions(s: int, given: Sequence[Iterable[object]] | None, shape: Sequence[int]) -> ActionNames:
    menu = action_names(f"actions[{s}]", given, shape)
    for own in menu:
        refuse_repeats(f"actions[{s}]", own)
    return menu


def as_floats(nested: object) -> NDArray[Any] | None:
    """An array of floats that mean just what the given numbers do, if there is one. It may be the user's own."""
    if not _is_bare_array(nested):
        leaves: list[Any] = [nested]
        for _ in range(limits.PLAYERS + 1):
            if leaves and all(isinstance(leaf, list | tuple) for leaf in leaves):
                leaves = list(chain.from_iterable(leaves))
        kinds = {leaf.dtype.type if _is_bare_array(leaf) else type(leaf) for leaf in leaves}
        if not all(kind in (float, int, np.float64) or issubclass(kind, np.integer) for kind in kinds):
            return None
        try:
            array = np.array(nested, dtype=float)
        except (ValueError, OverflowError):
            return None
        return array if kinds <= {float, np.float64} else _if_whole_numbers_fit(array)
    if nested.dtype.kind in "iu":
        return _if_whole_numbers_fit(np.asarray(nested, dtype=float))
    return np.asarray(nested, dtype=nested.dtype.type) if nested.dtype.type in _FLOATS else None


def _is_bare_array(given: object) -> TypeGuard[NDArray[Any]]:
    """What lies under a mask is not meant, and a conversion would drop the mask."""
    return isinstance(given, np.ndarray) and not np.any(getattr(given, "mask", False))


def _if_whole_numbers_fit(array: NDArray[Any]) -> NDArray[Any] | None:
    return None if max(array.max(initial=0), -array.min(initial=0)) >= 2**53 or np.isnan(array).any() else array


def _is_as_long(transitions: object, rewards: Sequence[object]) -> bool:
    return is_list(transitions) and len(transitions) == len(rewards)


def _is_sparse(matrix: object) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(matrix))


def _by_state(nested: Any) -> ByState | None:
    if isinstance(nested, np.ndarray) and nested.dtype != object:
        if nested.size > _MOST_CELLS:
            raise InputError(f"an array is past the limit of {_MOST_CELLS:,} entries. Give sparse transitions.")
        return as_floats(nested)
    parts = []
    for part in map(as_floats, nested):
        if part is None:
            return None
        parts.append(part)
    return parts if len({part.dtype for part in parts}) == 1 else None


def _flat_rewards(rewards: ByState) -> tuple[Indices, NDArray[Any]]:
    """The numbers of actions, and a copy of the rewards by joint action and player."""
    is_one = isinstance(rewards, np.ndarray)
    blocks = [rewards] if isinstance(rewards, np.ndarray) else [part[None] for part in rewards]
    refuse_large_arrays(0, sum(block.size for block in blocks))
    players = blocks[0].ndim - 2
    for s, block in enumerate(blocks):
        if not (block.size and 0 < players <= limits.PLAYERS and block.ndim - 2 == block.shape[1] == players):
            _exact_rewards(s, rewards[s], players if s else None)
    shapes = np.array([block.shape[2:] for block in blocks]).repeat(len(rewards) if is_one else 1, axis=0)
    columns = [block.reshape(len(block), players, -1).transpose(0, 2, 1) for block in blocks]
    flat = (columns[0].copy() if is_one else np.concatenate(columns, axis=1)).reshape(-1, players)
    if not np.isfinite(flat).all():
        s = int(np.searchsorted(np.cumsum(shapes.prod(axis=1)), np.isfinite(flat).all(axis=1).argmin(), side="right"))
        _exact_rewards(s, rewards[s], players)
    return shapes, np.ascontiguousarray(flat)


def _sparse_rows(matrix: Any, joints: int, states: int) -> tuple[Positions, Positions, NDArray[Any]] | None:
    """The starts of the rows, their next states and their chances, in copies. Repeated entries add up."""
    if not _is_sparse(matrix):
        return None
    if matrix.shape != (joints, states):
        raise InputError(
            f"transitions has shape {matrix.shape}. Give it the shape {(joints, states)}: a row for each state and "
            "joint action, in C order, and a column for each next state."
        )
    refuse_large_arrays(states, matrix.nnz)
    try:
        rows = matrix.tocsr(copy=True)
        rows.check_format()
    except ValueError as error:
        raise InputError(f"transitions is not a valid sparse matrix ({error}). Build it again.") from None
    rows.sum_duplicates()
    rows.eliminate_zeros()
    if (chances := as_floats(rows.data)) is None:
        raise InputError(f"transitions holds numbers of type {rows.dtype}. Give probabilities as floats.")
    return rows.indptr.astype(np.int32, copy=False), rows.indices.astype(np.int32, copy=False), chances


def _dense_rows(transitions: Any, shapes: Indices) -> tuple[Positions, Positions, NDArray[Any]] | None:
    """As `_sparse_rows`."""
    if (moves := _by_state(transitions)) is None:
        return None
    states, is_regular = len(shapes), isinstance(moves, np.ndarray) and (shapes == shapes[0]).all()
    for s, shape in enumerate(shapes[: 1 if is_regular else None].tolist()):
        _check_shape(s, moves[s], (*shape, states))
    rows = moves if isinstance(moves, np.ndarray) else np.concatenate([part.reshape(-1, states) for part in moves])
    cells = rows.reshape(-1, states)
    possible = cells != 0
    refuse_large_arrays(states, count := int(np.count_nonzero(possible)))
    targets = np.broadcast_to(np.arange(states, dtype=np.int32), cells.shape)
    if count == cells.size:
        return np.arange(0, count + 1, states, dtype=np.int32), targets.flatten(), cells.flatten()
    return np.r_[0, possible.sum(axis=1).cumsum()].astype(np.int32), targets[possible], cells[possible]


def _check_shape(s: int, moves: NDArray[Any], expected: tuple[int, ...]) -> None:
    if moves.shape != expected:
        raise InputError(f"transitions[{s}] has shape {moves.shape}. Give it the shape {expected}.")


def named_actions(actions: Actions, shapes: Indices) -> tuple[Positions, list[ActionNames]]:
    """For each state an index into the distinct lists of names, or -1."""
    menus = np.full(len(shapes), -1, dtype=np.int32)
    distinct: dict[ActionNames, int] = {}
    if actions is not None:
        changes = np.r_[True, (shapes[1:] != shapes[:-1]).any(axis=1)]
        for s, has_new_shape in enumerate(changes.tolist()):
            if has_new_shape or actions[s] is not actions[s - 1]:
                index = distinct.setdefault(checked_actions(s, actions[s], shapes[s].tolist()), len(distinct))
            menus[s] = index
    return menus, list(distinct)


def _exact_rewards(s: int, given: Any, players: int | None) -> Exact:
    if isinstance(given, np.ndarray) and not _is_bare_array(given):
        raise InputError(f"rewards[{s}] has masked entries. Fill them, or give each state an array of its own shape.")
    paid = entry_array(f"rewards[{s}]", given).copy()
    count = players or paid.ndim - 1
    if count < 1 or (paid.ndim - 1, len(paid)) != (count, count):
        raise InputError(f"rewards[{s}] has shape {paid.shape}. Give it the shape (players, a1, ..., aK).")
    for at, reward in np.ndenumerate(np.array(given, dtype=object).reshape(paid.shape)):
        if isinstance(reward, float) and isinstance(simple := unrounded(reward), Fraction):
            paid[at] = simple
    return paid


def _exact_states(
    rewards: Any, transitions: Any, labels: StateNames, actions: Actions, ends: Mask
) -> tuple[State, ...]:
    if len(labels) > limits.STATES:
        raise InputError(
            f"past the limit of {limits.STATES:,} states, rewards and transitions must be rectangular in each state, "
            "and hold only floats, or integers under 2^53. Convert them, as with numpy.asarray(x, float)."
        )
    tables: list[Exact] = []
    for s, given in enumerate(rewards):
        tables.append(_exact_rewards(s, given, len(tables[0]) if tables else None))
    sparse = _sparse_rows(transitions, sum(paid[0].size for paid in tables), len(labels))
    spans = iter(pairwise(sparse[0]) if sparse else ())
    built = []
    for s, (label, paid) in enumerate(zip(labels, tables, strict=True)):
        shape, outcomes = paid.shape[1:], []
        if not sparse:
            moves = transitions[s] if isinstance(transitions[s], np.ndarray) else np.array(transitions[s], dtype=object)
            _check_shape(s, moves, (*shape, len(labels)))
        for cell in np.ndindex(shape):
            if sparse:
                span = slice(*next(spans))
                targets, chances = sparse[1][span], sparse[2][span]
            else:
                targets = np.flatnonzero(moves[cell] != 0).astype(np.int32)
                chances = moves[cell][targets]
            listed = [(int(to), p, tuple(paid[:, *cell])) for to, p in zip(targets, chances, strict=True)]
            outcomes.append(() if ends[s] else checked_outcomes(row_place(s, cell, label), listed))
        menu = checked_actions(s, None if actions is None else actions[s], shape)
        built.append(terminal_state(label, s, len(paid)) if ends[s] else State(label, menu, tuple(outcomes)))
    return tuple(built)
