"""The action values of a tree: counterfactual values.

An action's is the sum, over the ends that follow it, of the player's payoff times the chance of that end if the player
heads for the action and plays the profile from then on. So a set that chance or the others avoid has values of 0.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from nashcheck.core.arrays import Floats, Indices
from nashcheck.core.compiled import compiled
from nashcheck.games.tree import TreeGame
from nashcheck.games.tree_arrays import arrays_of
from nashcheck.learners.action_values import ActionValues
from nashcheck.learners.primitives import fill_plans, fills, span


class Sequences(NamedTuple):
    """The fields of `Terms` and of `TreeArrays`, and room for each sequence's plan."""

    own: Indices
    others: Indices
    amounts: Floats
    starts: Indices
    before: Indices
    plans: Floats


@fills(Sequences)
@compiled
def _fill(tree: Sequences, x: Floats, u: Floats) -> bool:
    fill_plans(tree.starts, tree.before, x, tree.plans)
    for i in span(0, len(u)):
        u[i] = 0.0
    for term in span(0, len(tree.own)):
        amount = tree.amounts[term]
        for other in span(0, tree.others.shape[1]):
            amount *= tree.plans[np.uint64(tree.others[term, other])]
        u[np.uint64(tree.own[term])] += amount
    for point in range(len(tree.before) - 1, -1, -1):
        if tree.before[point] < len(u):
            worth = 0.0
            for i in span(tree.starts[point], tree.starts[point + 1]):
                worth += x[i] * u[i]
            u[np.uint64(tree.before[point])] += worth
    return True


class TreeValues(ActionValues[TreeGame]):
    fill = staticmethod(_fill)

    def __init__(self, game: TreeGame, units: Sequence[Fraction] | None = None, *, relative: bool = False) -> None:
        super().__init__(game, units, relative=relative)
        self.arrays = arrays = arrays_of(game)
        self.terms = arrays.terms(arrays.advantages if relative else arrays.payoffs, self.units)
        # The rule and the average take most of it, as there are about as many slots as terms.
        self.cost = 1 + self.terms.own.size * arrays.players + 15 * self.slots

    @classmethod
    def ranges(cls, game: TreeGame) -> Sequence[Fraction]:
        return arrays_of(game).ranges

    def workspace(self) -> Sequences:
        return Sequences(*self.terms, self.arrays.starts, self.arrays.before, np.ones(self.slots + 1))
