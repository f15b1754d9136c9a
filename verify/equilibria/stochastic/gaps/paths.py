"""Gaps from a start that is given with each policy, and on the path of play from there."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.sparse import csr_array

from nashcheck.core.arrays import Exact, Floats, is_list, untensored
from nashcheck.core.errors import InputError, unknown
from nashcheck.games.stochastic.arrays import StochasticArrays
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.verify.equilibria.stochastic.chains import Mask, reaching


def _start_states(game: StochasticGame, start: object, runs: Sequence[int]) -> list[int] | None:
    """For each policy, from one state or a list with one for each policy or run. `runs` are their lengths."""
    if start is None:
        return None
    names = {state.name: s for s, state in enumerate(game.states)}
    # A name comes before an explored game's own object, and that before an index.
    known: dict[object, int] = {key: s for s in range(len(names)) for key in (s, str(s))}
    known |= {key: s for s, key in enumerate(game.keys or ())}
    known.update(names)

    def index(state: object) -> int:
        try:
            return known[state]
        except (KeyError, TypeError):
            raise unknown("state in start", state, names) from None

    given = untensored(start) if not isinstance(start, np.generic) else start
    if not is_list(given) or (isinstance(given, tuple) and given in (game.keys or ())):
        return [index(given)] * sum(runs)
    if len(given) not in (len(runs), sum(runs)):
        raise InputError(f"start has {len(given):,} states for {sum(runs):,} policies. Give one for each, or just one.")
    states = list(map(index, given))
    return np.repeat(states, runs).tolist() if len(states) == len(runs) else states


class PathsOfPlay:
    """A policy's path has the states that it reaches from its start with any chance above 0."""

    def __init__(self, arrays: StochasticArrays, policies: Floats, start: object, runs: Sequence[int]) -> None:
        self.arrays, self.policies, self.starts = arrays, policies, _start_states(arrays.game, start, runs)
        self._reached = lru_cache(1024)(self._search)
        # By policy and state. `with_path` fills it in.
        self.on_path = np.zeros((policies.shape[1], arrays.states), dtype=bool)

    def _search(self, support: bytes, start: int | None) -> Mask:
        arrays, first = self.arrays, np.zeros(self.arrays.states, dtype=bool)
        first[[s for s, _ in arrays.game.start] if start is None else start] = True
        played = (
            np.frombuffer(support, dtype=bool)[arrays.joint_slots].all(axis=1).repeat(np.diff(arrays.outcome_starts))
        )
        backwards = arrays.next_states[played], arrays.outcome_states[played]
        return reaching(csr_array((np.ones(played.sum()), backwards), shape=(arrays.states,) * 2), first)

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
