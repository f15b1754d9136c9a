"""The action values of a matrix game: expected payoffs."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from nashcheck.core.arrays import Exact, Floats, Indices, to_floats
from nashcheck.core.compiled import compiled, inlined
from nashcheck.games.normal_form import Game
from nashcheck.learners.action_values import ActionValues
from nashcheck.learners.primitives import fills, span


class Tables(NamedTuple):
    """`payoffs[k]` has a row for each own action of population k. Player j's slots run from `lows[j]` to `highs[j]`."""

    payoffs: Floats
    lows: Indices
    highs: Indices
    joint: Floats  # Room for the chances of the opponents' joint actions.


@inlined
def _expected_payoffs(
    k: int, table: Floats, lows: Indices, highs: Indices, x: Floats, u: Floats, joint: Floats
) -> None:
    if len(lows) == 2:
        others, first, last = x, lows[1 - k], highs[1 - k]
    else:
        others, first, last = joint, 0, 1
        joint[0] = 1.0
        for j in range(len(lows)):
            if j != k:
                width = highs[j] - lows[j]
                for cell in range(last - 1, -1, -1):
                    chance = joint[cell]
                    for a in range(width):
                        joint[cell * width + a] = chance * x[lows[j] + a]
                last *= width
    at = np.uint64(0)
    for i in span(lows[k], highs[k]):
        total = 0.0
        for other in span(first, last):
            total += table[at] * others[other]
            at += np.uint64(1)
        u[i] = total


@fills(Tables)
@compiled
def _fill(tables: Tables, x: Floats, u: Floats) -> bool:
    for k in range(len(tables.payoffs)):
        _expected_payoffs(k, tables.payoffs[k], tables.lows, tables.highs, x, u, tables.joint)
    return True


class MatrixValues(ActionValues[Game]):
    fill = staticmethod(_fill)

    def __init__(self, game: Game, units: Sequence[Fraction] | None = None, *, relative: bool = False) -> None:
        super().__init__(game, units, relative=relative)
        self.highs: Indices = np.resize(np.cumsum(game.shape[: len(self.units)]), len(game.players))
        self.lows: Indices = self.highs - game.shape
        self.tables = np.stack([self.flat(k, self.observed(k)) for k in range(len(self.units))])
        self.cost = game.payoffs.size / 4

    def observed(self, k: int) -> Exact:
        return np.asarray((self.game.advantages if self.relative else self.game.payoffs)[k])

    def flat(self, k: int, table: Exact) -> Floats:
        return np.moveaxis(to_floats(table, self.units[k]), k, 0).ravel()

    @classmethod
    def ranges(cls, game: Game) -> Sequence[Fraction]:
        return game.ranges

    def workspace(self) -> Tables:
        return Tables(self.tables, self.lows, self.highs, np.empty(self.tables.shape[1] // min(self.game.shape)))
