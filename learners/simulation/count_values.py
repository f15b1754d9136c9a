"""The action values of one population in a game by counts: each payoff times the multinomial chance of its counts."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from nashcheck.core import limits
from nashcheck.core.arrays import Floats, Indices, to_floats
from nashcheck.core.compiled import compiled
from nashcheck.core.errors import InputError
from nashcheck.games.normal.counts import SymmetricGame, orderings
from nashcheck.learners.simulation.evaluator import Evaluator
from nashcheck.learners.simulation.primitives import fills, span


class CountTables(NamedTuple):
    """The first three have a row for each way to count the opponents."""

    counts: Indices
    orderings: Floats
    payoffs: Floats
    powers: Floats  # Room for those of each probability.


@fills(CountTables)
@compiled
def _fill(tables: CountTables, x: Floats, u: Floats) -> bool:
    actions, players = tables.powers.shape
    for a in span(0, actions):
        u[a] = 0.0
        for count in range(1, players):
            tables.powers[a, count] = tables.powers[a, count - 1] * x[a]
    for row in span(0, len(tables.counts)):
        chance = tables.orderings[row]
        for a in span(0, actions):
            chance *= tables.powers[a, np.uint64(tables.counts[row, a])]
        for a in span(0, actions):
            u[a] += chance * tables.payoffs[row, a]
    return True


class CountsEvaluator(Evaluator[SymmetricGame]):
    """It has the slots of one player, whose policy everyone shares."""

    fill = staticmethod(_fill)
    softmax_step = "0.02"

    def __init__(self, game: SymmetricGame, units: Sequence[Fraction] | None = None, *, relative: bool = False) -> None:
        if len(game.players) > limits.GROUP:
            raise InputError(f"learners play in groups of up to {limits.GROUP}, not {len(game.players):,}. Use fewer.")
        super().__init__(game, units or [Fraction(1)], relative=relative)
        self.cost = 3 * game.payoffs.size
        payoffs = to_floats(game.advantages if relative else game.payoffs, self.units[0])
        self.tables = np.array(game.counts), np.array(list(map(orderings, game.counts)), float), payoffs.T.copy()

    @classmethod
    def ranges(cls, game: SymmetricGame) -> Sequence[Fraction]:
        return game.ranges

    def workspace(self) -> CountTables:
        return CountTables(*self.tables, powers=np.ones((self.slots, len(self.game.players))))
