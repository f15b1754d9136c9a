"""Seeded random trees, and their payoffs, gaps and subgames by brute force."""

import random
from fractions import Fraction as F
from itertools import product

from nashcheck import Chance, Decision, TreeGame
from nashcheck.games.trees.nodes import End, InformationSet


def random_tree(seed, players, depth=4, opposed=False, payoffs=(0, 1, 2), stop=0.25):
    """Each sees their own moves and some of the others', so recall is perfect. Chance may have probability 0."""
    draw = random.Random(seed)
    movers, seen = draw.choice([players, players, max(1, players - 1)]), draw.choice([0.2, 0.6])

    def grow(left, known):
        if not left or (left < depth - 1 and draw.random() < stop):
            own = [draw.choice(payoffs) for _ in range(players)]
            return [own[0], 3 - own[0]] if opposed else own
        mover, public = draw.randrange(-(draw.random() < 0.5), movers), draw.random() < seen
        after = [
            grow(left - 1, [f"{told} {mover}{a}" if public or k == mover else told for k, told in enumerate(known)])
            for a in "ab"
        ]
        if mover >= 0:
            return Decision(mover, dict(zip("ab", after, strict=True)), known[mover])
        chance = draw.choice([F(0), F(1, 2), F(1, 3)])
        return Chance({"a": (chance, after[0]), "b": (1 - chance, after[1])})

    return TreeGame(grow(depth, [str(k) for k in range(players)]))


def varied_tree(seed):
    """Its payoffs fit in 64 bits, or have a short common denominator, or have none."""
    kinds = [(-2, 0, 1, 2), (10**30, 10**30 + 1, F(-1, 3), 2**0.5), [F(7**k, 10**40 + k) for k in range(45, 50)]]
    return random_tree(seed, 1 + seed % 4, 5, payoffs=kinds[seed % 3])


def below(game, index):
    return [index, *(i for child, parent in enumerate(game.parents) if parent == index for i in below(game, child))]


def worth(game, profile, k, index):
    node = game.nodes[index]
    if isinstance(node, End):
        return node.payoffs[k]
    chances = profile[node.name] if isinstance(node, InformationSet) else node.probabilities
    children = (child for child, parent in enumerate(game.parents) if parent == index)
    return sum(p * worth(game, profile, k, child) for p, child in zip(chances, children, strict=True) if p)


def sets_at(game, indices):
    return {game.nodes[i] for i in indices if isinstance(game.nodes[i], InformationSet)}


def oracle_gaps(game, profile, root=0):
    """By trying every pure strategy."""
    gaps = []
    for k in range(len(game.players)):
        own = [each.name for each in sets_at(game, below(game, root)) if each.player == k]
        plans = (dict(zip(own, choice, strict=True)) for choice in product([(1, 0), (0, 1)], repeat=len(own)))
        gaps.append(max(worth(game, profile | plan, k, root) for plan in plans) - worth(game, profile, k, root))
    return tuple(gaps)


def subgame_roots(game):
    everything = set(range(len(game.nodes)))
    return {i for i in everything if not sets_at(game, below(game, i)) & sets_at(game, everything - {*below(game, i)})}


def oracle_perfect(game, profile):
    return not any(any(oracle_gaps(game, profile, root)) for root in subgame_roots(game))
