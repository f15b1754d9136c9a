"""The action values of a tree: counterfactual values (Zinkevich, Johanson, Bowling and Piccione, 2007).

An action's is the sum, over the ends that follow it, of the player's payoff times the chance of that end if the player
heads for the action and plays the profile from then on. So a set that chance or the others avoid has values of 0.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from nashcheck.core.arrays import Floats, Indices
from nashcheck.core.compiled import compiled
from nashcheck.games.trees.arrays import arrays_of
from nashcheck.games.trees.game import TreeGame
from nashcheck.games.trees.nodes import Codes
from nashcheck.learners.simulation.evaluator import Evaluator
from nashcheck.learners.simulation.primitives import fill_plans, fills, span


class Sequences(NamedTuple):
    """`Terms` by slot, up to each slot's end, with a row for each opponent; `Layout.slots_before`; room for plans."""

    ends: Indices
    others: Codes
    amounts: Floats
    before: Indices
    plans: Floats


@fills(Sequences)
@compiled
def _fill(tree: Sequences, x: Floats, u: Floats) -> bool:
    fill_plans(tree.before, x, tree.plans)
    ends, plans, amounts, others = tree.ends, tree.plans, tree.amounts, tree.others
    first = 0
    for i in span(0, len(u)):
        total = 0.0
        if len(others) == 1:  # The usual case, at twice the speed.
            for term in span(first, ends[i]):
                total += amounts[term] * plans[np.uint64(others[0, term])]
        else:
            for term in span(first, ends[i]):
                amount = amounts[term]
                for other in span(0, len(others)):
                    amount *= plans[np.uint64(others[other, term])]
                total += amount
        u[i], first = total, ends[i]
    for back in span(0, len(u)):
        slot = np.uint64(len(u) - 1) - back
        if tree.before[slot] < len(u):
            u[np.uint64(tree.before[slot])] += x[slot] * u[slot]
    return True


class TreeEvaluator(Evaluator[TreeGame]):
    fill = staticmethod(_fill)

    def __init__(self, game: TreeGame, units: Sequence[Fraction] | None = None, *, relative: bool = False) -> None:
        super().__init__(game, units, relative=relative)
        arrays = arrays_of(game)
        own, others, amounts = arrays.terms(arrays.advantages if relative else arrays.payoffs, self.units)
        self._terms = np.bincount(own, minlength=self.slots).cumsum(), np.ascontiguousarray(others.T), amounts
        # With the step of a rule, which is no small part where there are about as many slots as terms.
        self.cost = 1 + len(own) * arrays.players + 15 * self.slots

    @classmethod
    def ranges(cls, game: TreeGame) -> Sequence[Fraction]:
        return arrays_of(game).ranges

    def workspace(self) -> Sequences:
        return Sequences(*self._terms, self.game.layout.slots_before, np.ones(self.slots + 1))
