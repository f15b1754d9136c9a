"""The checker for rational profiles of normal-form games. It uses the standard library and nothing else."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple


class Standing(NamedTuple):
    """How one player fares at a profile."""

    payoff: Fraction
    gap: Fraction
    best_action: int


def standings(
    tables: Sequence[Sequence[Fraction]], shape: Sequence[int], profile: Sequence[Sequence[Fraction]]
) -> list[Standing]:
    """`tables[k]` lists player k's payoffs with the last player's action changing fastest."""
    if len(profile) != len(shape):
        raise ValueError("the profile needs one strategy for each player")
    strides = [math.prod(shape[k + 1 :]) for k in range(len(shape))]
    # Each strategy as integer weights over one denominator: long sums of Fractions spend their time on gcds.
    chances = [[probability.as_integer_ratio() for probability in row] for row in profile]
    totals = [math.lcm(*{bottom for _, bottom in row}) for row in chances]
    weights = [
        {action: top * (total // bottom) for action, (top, bottom) in enumerate(row) if top}
        for row, total in zip(chances, totals, strict=True)
    ]
    for row, count, weight, total in zip(profile, shape, weights, totals, strict=True):
        if len(row) != count or sum(weight.values()) != total or min(weight.values()) < 0:
            raise ValueError("a strategy is not a probability distribution over the player's actions")

    result = []
    for k, table in enumerate(tables):
        others = [(0, 1)]
        for j in range(len(shape)):
            if j != k:
                others = [(at + a * strides[j], w * v) for at, w in others for a, v in weights[j].items()]
        starts = range(0, shape[k] * strides[k], strides[k])
        terms = [(w, *table[start + at].as_integer_ratio()) for start in starts for at, w in others]
        common = math.lcm(*{bottom for _, _, bottom in terms})
        products = [w * (top * (common // bottom)) for w, top, bottom in terms]
        values = [sum(products[first : first + len(others)]) for first in range(0, len(products), len(others))]
        own = sum(values[action] * weight for action, weight in weights[k].items())
        best = max(values)
        denominator = common * math.prod(totals)
        gain = best * totals[k] - own
        result.append(Standing(Fraction(own, denominator), Fraction(gain, denominator), values.index(best)))
    return result
