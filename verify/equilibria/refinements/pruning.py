"""Moves of a tree that no sequential equilibrium plays, whatever the beliefs."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import product

from nashcheck.core.budget import Budget
from nashcheck.games.layout import Behaviour, Profile, Strategy, pure
from nashcheck.games.trees.game import TreeGame
from nashcheck.games.trees.nodes import End, InformationSet, Lottery, Node
from nashcheck.verify.equilibria.refinements.beliefs import situations_cost
from nashcheck.verify.equilibria.refinements.polytopes import Box, dot, simplex


def without_dominated_moves(game: TreeGame, box: Box, budget: Budget) -> Box:
    """An action goes if, at each node of its set, the most that it can pay in the box is below another's least."""
    budget.tick(2 * situations_cost(game))
    parts = {each.name: own for each, own in zip(game.information_sets, box, strict=True)}
    first = {node: index for index, node in reversed(list(enumerate(game.nodes))) if not isinstance(node, End)}
    # For each subtree, the least and the most that each player gets. For each set, its player's, by node and action.
    below, spans = list[list[tuple[Fraction, Fraction]]](), dict[str, list[list[tuple[Fraction, Fraction]]]]()
    for index, node in reversed(list(enumerate(game.nodes))):
        if isinstance(node, End):
            below.append([(paid, paid) for paid in node.payoffs])
            continue
        after = [below.pop() for _ in node.actions]
        if isinstance(node, Lottery):
            corners: Sequence[Strategy] = [node.probabilities]
        else:
            (seen := spans.setdefault(node.name, [])).append([own[node.player] for own in after])
            budget.tick(len(after) ** 2 * (1 + len(parts[node.name])))
            if index == first[node]:
                pairs = product(range(len(after)), repeat=2)
                worse = {a for a, b in pairs if all(own[a][1] < own[b][0] for own in seen)}
                parts[node.name] = tuple(x for x in parts[node.name] if not any(x[a] for a in worse))
            if not (corners := parts[node.name]):
                break
        ends = (zip(*own, strict=True) for own in zip(*after, strict=True))
        below.append([(min(dot(x, low) for x in corners), max(dot(x, high) for x in corners)) for low, high in ends])
    return tuple(parts.values())


def pruned(game: TreeGame, budget: Budget) -> TreeGame:
    """Without dominated moves. Each sequential equilibrium is a Nash equilibrium of it, among far fewer others."""
    box = without_dominated_moves(game, tuple(map(simplex, game.layout.sizes)), budget)
    left = {at.name: [x.index(1) for x in own] for at, own in zip(game.information_sets, box, strict=True)}
    kept = dict[int, Node]()
    for index, (node, parent, move) in enumerate(zip(game.nodes, game.parents, game.moves, strict=True)):
        if index and parent not in kept:
            continue
        if index and isinstance(above := game.nodes[parent], InformationSet) and move not in left[above.name]:
            continue
        if isinstance(node, InformationSet):
            node = node._replace(actions=tuple(node.actions[a] for a in left[node.name]))
        kept[index] = node
    return TreeGame.from_nodes(kept.values(), players=game.players)


def restored(game: TreeGame, smaller: TreeGame, profile: Profile) -> Behaviour:
    """A profile of the pruned tree, for the whole one. It takes the first action at the sets that were cut off."""
    whole = {at.name: pure(0, len(at.actions)) for at in game.information_sets}
    actions = {at.name: at.actions for at in game.information_sets}
    for at, strategy in zip(smaller.information_sets, profile, strict=True):
        chances = dict(zip(at.actions, strategy, strict=True))
        whole[at.name] = tuple(chances.get(action, Fraction(0)) for action in actions[at.name])
    return whole
