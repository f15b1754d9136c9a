"""The compiled loop of outcome-sampling CFR.

In a player's own play, that player mixes `exploration` of uniform play into the policy x, and so plays by b. Take a set
of theirs at which the action a was drawn. Let c be the product of x / b over their own moves before it, and d that
over their own moves after it. With u their payoff and B the product of b up to and including a, the sampled
counterfactual value of a is v = u d / B, and that of any other action is 0. Each regret grows by its action's value
less x(a) v. The average gains c x over the chance that chance and the others led to the set, which is the player's plan
on average.
"""

from nashcheck.core.arrays import Floats, Indices
from nashcheck.core.compiled import compiled, nested
from nashcheck.learners.simulation.playouts import SampledTree
from nashcheck.learners.simulation.primitives import positive_part, sample, span


@nested
def _play(
    tree: SampledTree, player: int, exploration: float, weight: float, draws: Floats, x: Floats, regrets: Floats,
    total: Floats, behaviour: Floats, path: Indices,
) -> None:  # fmt: skip
    """`path` gets the point and the slot of each of the player's moves, and then a point of -1."""
    node, moves, share, drawn = 0, 0, weight, 1.0
    for draw in draws:
        point, first = tree.points[node], tree.child_starts[node]
        if first == tree.child_starts[node + 1]:
            break
        if point < 0:
            edge = sample(tree.chances, first, tree.child_starts[node + 1], draw)
            node, share = tree.children[edge], share / tree.chances[edge]
            continue
        low, high, is_own = tree.starts[point], tree.starts[point + 1], tree.owners[point] == player
        for i in span(low, high):
            behaviour[i] = x[i] + is_own * exploration * (1 / (high - low) - x[i])
            total[i] += is_own * share * x[i]
        slot = sample(behaviour, low, high, draw)
        node, share = tree.children[first + slot - low], share / behaviour[slot]
        if is_own:
            path[moves, 0], path[moves, 1] = point, slot
            moves, share, drawn = moves + 1, share * x[slot], drawn * behaviour[slot]
    path[moves, 0] = -1
    # d / B is the product of x over the later moves, divided by that of b over all of them.
    value = tree.payoffs[node, player] / drawn
    for move in range(moves - 1, -1, -1):
        point, slot = path[move, 0], path[move, 1]
        for i in span(tree.starts[point], tree.starts[point + 1]):
            regrets[i] += value * ((i == slot) - x[slot])
        value *= x[slot]


@nested
def _match(starts: Indices, path: Indices, regrets: Floats, x: Floats) -> None:
    for point in path[:, 0]:
        if point < 0:
            break
        positive_part(regrets, x, starts[point], starts[point + 1])


@compiled
def iterate(
    tree: SampledTree, alternates: bool, exploration: Floats, weights: Floats, draws: Floats, x: Floats,
    regrets: Floats, total: Floats, behaviour: Floats, paths: Indices,
) -> None:  # fmt: skip
    """A step samples one play for each player. Policies follow the regrets after each if it `alternates`, or all."""
    for step in range(len(draws)):
        for k in range(len(paths)):
            _play(tree, k, exploration[step], weights[step], draws[step, k], x, regrets, total, behaviour, paths[k])
            if alternates:
                _match(tree.starts, paths[k], regrets, x)
        for k in range(0 if alternates else len(paths)):
            _match(tree.starts, paths[k], regrets, x)
