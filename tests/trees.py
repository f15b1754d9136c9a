"""Seeded random trees."""

import random
from fractions import Fraction as F

from nashcheck import Chance, Decision, TreeGame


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
