"""Gaps from a start that is given with each policy, and on the path of play from there."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import cast

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order

from nashcheck.core import limits
from nashcheck.core.arrays import Exact, Floats, is_list, untensored
from nashcheck.core.errors import InputError, unknown
from nashcheck.games.kept import once_per_game
from nashcheck.games.stochastic.flat_policy import roles_of
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.games.stochastic.table import Mask

# The supports whose paths are kept have at most so many slots in all.
_KNOWN_SLOTS = 2**23


def _start_states(game: StochasticGame, start: object, runs: Sequence[int]) -> list[int] | None:
    """For each policy, from one state or a list with one for each policy or run. `runs` are their lengths."""
    if start is None:
        return None
    names, objects = game.state_names, {key: s for s, key in enumerate(game.keys or ())}

    def index(state: object) -> int:
        """A name comes before an explored game's own object, and that before an index."""
        with suppress(TypeError, ValueError, OverflowError):
            if (s := names.find(state)) is not None or (s := objects.get(state)) is not None:
                return s
            if state in (s := int(cast(int, state)), str(s)) and 0 <= s < len(names):
                return s
        raise unknown("state in start", state, names[: limits.STATES])

    given = untensored(start) if not isinstance(start, np.generic) else start
    if not is_list(given) or (isinstance(given, tuple) and given in (game.keys or ())):
        return [index(given)] * sum(runs)
    if len(given) not in (len(runs), sum(runs)):
        raise InputError(f"start has {len(given):,} states for {sum(runs):,} policies. Give one for each, or just one.")
    states = list(map(index, given))
    return np.repeat(states, runs).tolist() if len(states) == len(runs) else states


def _reached(game: StochasticGame, support: Mask, start: int | None) -> Mask:
    table, states = game.table, len(game.states)
    first = game.start_chances > 0 if start is None else np.arange(states) == start
    if first.all():
        return first
    played = np.ones(len(table.joint_state), dtype=bool)
    for role in roles_of(game):
        played &= support[role.slots][role.played]
    moves = table.transitions if played.all() else table.transitions[played]
    # One more state leads to those where play begins.
    ends = moves.indptr[np.append(0, np.add.reduceat(played, table.joint_starts[:-1], dtype=int).cumsum())]
    targets = np.concatenate([moves.indices, np.flatnonzero(first)], dtype=np.int32)
    graph = (np.ones(len(targets)), targets, np.append(ends, len(targets)).astype(np.int32))
    reached = np.zeros(states + 1, dtype=bool)
    reached[breadth_first_order(csr_array(graph, shape=(states + 1,) * 2), states, return_predecessors=False)] = True
    return reached[:-1]


@once_per_game
def _known_paths(game: StochasticGame) -> Callable[[bytes, int | None], Mask]:
    """By the support of a policy, which a learner seldom changes."""
    room = _KNOWN_SLOTS // int(game.table.shapes.sum())
    return lru_cache(min(room, 1024))(lambda support, start: _reached(game, np.frombuffer(support, dtype=bool), start))


class PathsOfPlay:
    """A policy's path has the states that it reaches from its start with any chance above 0."""

    def __init__(self, game: StochasticGame, policies: Floats, start: object, runs: Sequence[int]) -> None:
        self.policies, self.starts, self._reached = policies, _start_states(game, start, runs), _known_paths(game)
        # By policy and state. `with_path` fills it in.
        self.on_path = np.zeros((policies.shape[1], len(game.states)), dtype=bool)

    def with_path(self, gaps: Exact, columns: range) -> Exact:
        """For these policies, from gaps as in `GapBounds`: the worst, from the start, on the path, and by state."""
        worst, start, by_state = gaps[0], gaps[1], gaps[2:]
        part = slice(columns.start, columns.stop)
        if starts := self.starts and self.starts[part]:
            start = by_state[starts, :, np.arange(len(columns))].T
        supports = np.ascontiguousarray(self.policies[:, part].T > 0)
        # The checkpoints of a run mostly have the support of the one before, and so its path.
        is_new = np.append(True, (supports[1:] != supports[:-1]).any(axis=1) | (np.diff(starts or [0, 0]) != 0))
        found = [self._reached(supports[i].tobytes(), starts[i] if starts else None) for i in np.flatnonzero(is_new)]
        self.on_path[part] = np.array(found)[is_new.cumsum() - 1]
        path = np.where(self.on_path[part].T[:, None], by_state, 0).max(axis=0)
        return np.concatenate([[worst, start, path], by_state])
