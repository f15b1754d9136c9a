"""A game's decision points as arrays, so that reading a policy takes no step of Python for each."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nashcheck.core.arrays import Indices
from nashcheck.games.base import AnyGame
from nashcheck.games.kept import once_per_game
from nashcheck.games.stochastic.game import StochasticGame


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
    if isinstance(game, StochasticGame):  # It may be too large to list its points.
        shapes = game.table.shapes
        sizes, matters = shapes.ravel(), ((shapes > 1) & ~game.table.is_terminal[:, None]).ravel()
        by_player, states = np.arange(shapes.size).reshape(shapes.shape).T, len(shapes)
    else:
        layout, choices = game.layout, game.choices()
        matters = np.array([len(own) > 1 and (at is None or at in choices) for _, own, at in layout.points], dtype=bool)
        sizes, states = np.array(layout.sizes, dtype=np.int64), len(layout.states)
        groups = layout.points_by_player(len(game.players))
        by_player = np.full((len(groups), max(map(len, groups))), -1)
        for row, group in zip(by_player, groups, strict=True):
            row[: len(group)] = group
    starts, widest = np.append(0, sizes.cumsum()), int(sizes.max(initial=0))
    return Slots(np.append(sizes, 0), starts, np.append(matters, False), by_player, states, widest)
