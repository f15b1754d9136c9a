"""A game's decision points as arrays, so that reading a policy takes no step of Python for each."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nashcheck.core.arrays import Indices
from nashcheck.games.base import AnyGame
from nashcheck.games.kept import once_per_game


class Slots(NamedTuple):
    """`sizes` and `matters` have an entry for each decision point, and a last one for -1, which stands for none.

    Where no choice `matters` anything may be given, such as a network's output for a terminal state. `by_player` has a
    row of points for each player, padded with -1. `starts` are as in `Layout`, and `states` is their number.
    """

    sizes: Indices
    starts: Indices
    matters: NDArray[np.bool_]
    by_player: Indices
    states: int
    widest: int

    @property
    def points(self) -> int:
        return len(self.sizes) - 1


@once_per_game
def slots_of(game: AnyGame) -> Slots:
    layout, choices = game.layout, game.choices()
    matters = [len(own) > 1 and (place is None or place in choices) for _, own, place in layout.points]
    groups = layout.points_by_player(len(game.players))
    by_player = np.full((len(groups), max(map(len, groups))), -1)
    for row, group in zip(by_player, groups, strict=True):
        row[: len(group)] = group
    sizes, starts = np.array([*layout.sizes, 0]), np.array(layout.starts)
    return Slots(sizes, starts, np.array([*matters, False]), by_player, len(layout.states), int(sizes.max()))
