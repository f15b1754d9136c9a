"""Quick refusals of OpenSpiel games that have too many histories to list."""

import math
import random
from bisect import bisect
from itertools import accumulate

import numpy as np

from nashcheck.core.errors import InputError
from nashcheck.games.formats.openspiel.play import SpielGame, SpielState, menu, played

# A game within the limit is taken to be past it with a chance under 1 in this many.
_EVIDENCE = 10**8
_ROUNDS, _STATES_PER_LEVEL, _LEVELS = 40, 64, 1_000
# Each of OpenSpiel's states holds its whole history, at 16 bytes a move, and its name often repeats that.
_KEPT_MOVES = 25_000_000


def has_too_many_histories(game: SpielGame, limit: int) -> bool:
    """Whether samples show the tree to be past this limit of nodes.

    No estimate is too large on average. So within the limit, the product of estimate / limit over the rounds is a
    supermartingale, which by Ville's inequality ever reaches E with a chance of at most 1/E.
    """
    draws, evidence = random.Random(0), 1.0
    for _ in range(_ROUNDS):
        evidence *= _estimated_size(game.new_initial_state(), draws, limit * _EVIDENCE / evidence) / limit
        if not 1 < evidence < _EVIDENCE:
            break
    return evidence >= _EVIDENCE


def _estimated_size(root: SpielState, draws: random.Random, enough: float) -> float:
    """Knuth's estimate (1975), from many states on each level: one path alone seldom gets to where most nodes are."""
    level, size, width = [root], 1.0, 1.0
    for _ in range(_LEVELS):
        firsts = [0, *accumulate(map(_branches, level))]
        width *= firsts[-1] / len(level)
        size += width
        if not width or size > enough:
            break
        drawn = draws.sample(range(firsts[-1]), min(_STATES_PER_LEVEL, firsts[-1]))
        parents = [bisect(firsts, child) - 1 for child in drawn]
        level = [_child(level[parent], child - firsts[parent]) for parent, child in zip(parents, drawn, strict=True)]
    return size


def _branches(state: SpielState) -> int:
    if state.is_terminal():
        return 0
    return math.prod(map(len, menu(state))) if state.is_simultaneous_node() else len(state.legal_actions())


def _child(state: SpielState, branch: int) -> SpielState:
    if not state.is_simultaneous_node():
        return state.child(state.legal_actions()[branch])
    actions = menu(state)
    cell = np.unravel_index(branch, list(map(len, actions)))
    return played(state, [own[a].number for own, a in zip(actions, cell, strict=True)])


class HistoryBudget:
    """Bounds the memory of the states that are kept, which a count of them does not do in a deep game."""

    def __init__(self) -> None:
        self.moves = 0

    def keep(self, state: SpielState) -> None:
        self.moves += state.move_number()
        if self.moves > _KEPT_MOVES:
            raise InputError(
                f"the histories of this OpenSpiel game are past the limit of {_KEPT_MOVES:,} moves in all. "
                "Use a shorter game."
            )
