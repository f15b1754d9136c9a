"""The Q-values of a tree: what an action earns, given that play has come to its information set.

Let w(h) be the chance that chance and the other players lead to the node h, and v(ha) the player's payoff from there
on after the action a. Over the nodes of a set,

    reach = Σ w(h),    Q(a) = Σ w(h) v(ha) / reach,

so the counterfactual value is reach × Q. Where the reach is 0 or too small for floats, the nodes are weighed in
logarithms, and as if no move had a chance below `_TREMBLE`. So those that take the fewest mistakes share the belief.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from nashcheck.core.arrays import Floats, Indices
from nashcheck.core.compiled import compiled, nested
from nashcheck.games.trees.game import TreeGame
from nashcheck.games.trees.nodes import End, InformationSet, Lottery
from nashcheck.learners.simulation.evaluator import Evaluator
from nashcheck.learners.simulation.primitives import fill_plans, fills, span

# Near the least float that has all its digits. Beside a reach above the second, what has underflowed is nothing.
_TREMBLE, _LEAST_REACH = 1e-300, 1e-250


class Nodes(NamedTuple):
    """An evaluation also fills `q`, `reach` and the chance `own_reach` of the player's own moves, for each slot.

    The move to node i has the chance `chances[moves[i]]`, which begin with the profile. `payoffs` and `values` have a
    row for each node. The *members* of set j run from `members[j]` to the next, each with chance's part in w and the
    other players' sequences. `children` has the cell of `values` for each slot and each member of its set.
    """

    conditional: bool
    parents: Indices
    moves: Indices
    payoffs: Floats
    starts: Indices
    before: Indices
    members: Indices
    priors: Floats
    log_priors: Floats
    others: Indices
    children: Indices
    chances: Floats
    values: Floats
    weights: Floats
    plans: Floats
    q: Floats
    reach: Floats
    own_reach: Floats


@nested
def _trembling_weights(tree: Nodes, x: Floats, first: int, last: int) -> float:
    """Weighs a range of members in proportion to w, and returns the sum."""
    top, total = -math.inf, 0.0
    for member in span(first, last):
        log = tree.log_priors[member]
        for other in span(0, len(tree.others)):
            slot = np.int64(tree.others[other, member])
            while slot < len(x):
                log, slot = log + math.log(max(x[slot], _TREMBLE)), tree.before[slot]
        tree.weights[member], top = log, max(top, log)
    for member in span(first, last):
        tree.weights[member] = math.exp(tree.weights[member] - top)
        total += tree.weights[member]
    return total


@fills(Nodes)
@compiled
def _fill(tree: Nodes, x: Floats, u: Floats) -> bool:
    fill_plans(tree.before, x, tree.plans)
    values, weights, players = tree.values, tree.weights, np.uint64(len(tree.others) + 1)
    for i in span(0, len(x)):
        tree.chances[i] = x[i]
    for i in span(0, len(values)):
        values[i] = tree.payoffs[i]
    for back in span(1, len(tree.parents)):
        node = np.uint64(len(tree.parents)) - back
        for k in range(players):
            values[tree.parents[node] * players + k] += tree.chances[tree.moves[node]] * values[node * players + k]
    child = np.uint64(0)
    for point in span(1, len(tree.starts)):
        first, last, reach = tree.members[point - np.uint64(1)], tree.members[point], 0.0
        for member in span(first, last):
            weight = tree.priors[member]
            for other in span(0, len(tree.others)):
                weight *= tree.plans[tree.others[other, member]]
            weights[member], reach = weight, reach + weight
        total = reach if reach > _LEAST_REACH else _trembling_weights(tree, x, first, last)
        for i in span(tree.starts[point - np.uint64(1)], tree.starts[point]):
            q = 0.0
            for member in span(first, last):
                q, child = q + weights[member] * values[tree.children[child]], child + np.uint64(1)
            tree.q[i], tree.reach[i], tree.own_reach[i] = q / total, reach, tree.plans[tree.before[i]]
            u[i] = tree.q[i] if tree.conditional else tree.q[i] * reach
    return True


class ConditionalEvaluator(Evaluator[TreeGame]):
    """Its values are the Q-values if `conditional`, and else the counterfactual ones, at some more work than usual."""

    fill = staticmethod(_fill)

    def __init__(
        self, game: TreeGame, units: Sequence[Fraction] | None = None, *, relative: bool = False,
        conditional: bool = True,
    ) -> None:  # fmt: skip
        super().__init__(game, units, relative=relative)
        nodes, form, layout, players = game.nodes, game.sequence_form, game.layout, len(game.players)
        payoffs = np.zeros((len(nodes), players))
        for k, (unit, paid) in enumerate(zip(self.units, _payoffs(game), strict=True)):
            offset = min(paid.values(), key=abs) * relative
            payoffs[list(paid), k] = [float((payoff - offset) / unit) for payoff in paid.values()]

        firsts = dict(zip(game.information_sets, layout.starts, strict=False))
        self._chances, moves, children = [0.0] * self.slots, [0], defaultdict[int, list[int]](list)
        for index, (parent, move) in enumerate(zip(game.parents[1:], game.moves[1:], strict=True), 1):
            if isinstance(at := nodes[parent], Lottery):
                moves.append(len(self._chances))
                self._chances.append(float(at.probabilities[move]))
            elif isinstance(at, InformationSet):
                moves.append(firsts[at] + move)
                children[moves[-1]].append(index * players + at.player)
        sets = [[divmod(cell, players) for cell in children[first]] for first in firsts.values()]
        members = [(game.parents[child], k) for own in sets for child, k in own]
        priors = [form.chances[node] for node, _ in members]
        logs = [math.log(p.numerator) - math.log(p.denominator) if p else math.log(_TREMBLE) for p in priors]
        others = [form.sequences[node][:k] + form.sequences[node][k + 1 :] for node, k in members]
        cells = [cell for slot in range(self.slots) for cell in children[slot]]
        self._constants = (
            conditional, _unsigned([0, *game.parents[1:]]), _unsigned(moves), payoffs.ravel(), np.array(layout.starts),
            layout.slots_before, np.cumsum([0, *map(len, sets)]), np.array(priors, float), np.array(logs),
            _unsigned(np.array(others, np.int64).T % (self.slots + 1)), _unsigned(cells),
        )  # fmt: skip
        self._sizes = payoffs.size, len(members), self.slots + 1, self.slots, self.slots, self.slots
        self.cost = 3 * payoffs.size + 20 * self.slots

    @classmethod
    def ranges(cls, game: TreeGame) -> Sequence[Fraction]:
        return [max(paid.values()) - min(paid.values()) or Fraction(1) for paid in _payoffs(game)]

    def workspace(self) -> Nodes:
        return Nodes._make([*self._constants, np.array(self._chances), *map(np.ones, self._sizes)])


def _payoffs(game: TreeGame) -> list[dict[int, Fraction]]:
    """Each player's, by the index of the end."""
    game.sequence_form.refuse_large("Q-values and reaches")
    ends = {index: node.payoffs for index, node in enumerate(game.nodes) if isinstance(node, End)}
    return [{index: paid[k] for index, paid in ends.items()} for k in range(len(game.players))]


def _unsigned(indices: object) -> Indices:
    """They spare each access the test for a negative index."""
    return np.ascontiguousarray(indices, np.uint32)
