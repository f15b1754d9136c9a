"""The checker for correlated play. It uses the standard library and nothing else."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias

Rational: TypeAlias = Fraction | int


class Deviation(NamedTuple):
    """`player` plays `action` when `told` to play another. With None it does so always, which is a coarse deviation."""

    player: int
    told: int | None
    action: int


def deviation_gains(
    tables: Sequence[Sequence[Rational]], shape: Sequence[int], joint: Sequence[Fraction], coarse: bool
) -> list[Fraction]:
    """What each player gains by disobeying a device that draws from `joint`, with the last action changing fastest.

    A coarse deviation is chosen before the recommendation is seen; any other may depend on it.
    """
    # In whole weights, since sums of long fractions spend their time on common divisors.
    total = math.lcm(*{chance.denominator for chance in joint})
    weights = {index: chance.numerator * (total // chance.denominator) for index, chance in enumerate(joint) if chance}
    if len(joint) != math.prod(shape) or sum(weights.values()) != total or min(weights.values()) < 0:
        raise ValueError("the joint play is not a probability distribution over the cells")
    gains = []
    for k, (table, count) in enumerate(zip(tables, shape, strict=True)):
        stride = math.prod(shape[k + 1 :])
        swaps: list[list[Rational]] = [[0] * count for _ in range(count)]
        for index, weight in weights.items():
            told = index // stride % count
            for other in range(count):
                swaps[told][other] += weight * (table[index + (other - told) * stride] - table[index])
        best = max(0, *map(sum, zip(*swaps, strict=True))) if coarse else sum(map(max, swaps))
        gains.append(Fraction(best) / total)
    return gains


def worth_bound(
    tables: Sequence[Sequence[Rational]],
    shape: Sequence[int],
    worth: Sequence[Rational],
    prices: Mapping[Deviation, Rational],
    coarse: bool,
) -> Rational:
    """A bound on the expected `worth` of every (coarse) correlated equilibrium, by weak duality.

    In an equilibrium no deviation d has a positive expected gain. So for any prices ≥ 0,
    E[worth] ≤ E[worth − Σ price(d) gain(d)], which is at most the largest value of that in any cell.
    """
    if any(price < 0 or (coarse and deviation.told is not None) for deviation, price in prices.items()):
        raise ValueError("a price is negative, or is for a deviation that is not coarse")
    charged = list(worth)
    for (k, told, action), price in prices.items():
        stride = math.prod(shape[k + 1 :])
        # The cells in which player k has their first action.
        firsts = [block + rest for block in range(0, len(worth), stride * shape[k]) for rest in range(stride)]
        for own in range(shape[k]) if told is None else [told]:
            for first in firsts:
                obeying, deviating = first + own * stride, first + action * stride
                charged[obeying] -= price * (tables[k][deviating] - tables[k][obeying])
    return max(charged)
