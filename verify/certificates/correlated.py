"""The checker for correlated play. It uses the standard library and nothing else."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import product
from typing import NamedTuple


class Deviation(NamedTuple):
    """`player` plays `action` when `told` to play another. With None it does so always, which is a coarse deviation."""

    player: int
    told: int | None
    action: int


def deviation_gains(
    tables: Sequence[Sequence[Fraction]], shape: Sequence[int], joint: Sequence[Fraction], coarse: bool
) -> list[Fraction]:
    """What each player gains by disobeying a device that draws from `joint`, with the last action changing fastest.

    A coarse deviation is chosen before the recommendation is seen; any other may depend on it.
    """
    if len(joint) != math.prod(shape) or sum(joint) != 1 or min(joint) < 0:
        raise ValueError("the joint play is not a probability distribution over the cells")
    gains = []
    for k, (table, count) in enumerate(zip(tables, shape, strict=True)):
        stride, swaps = math.prod(shape[k + 1 :]), [[Fraction(0)] * count for _ in range(count)]
        for index, cell in enumerate(product(*map(range, shape))):
            for other in range(count) if joint[index] else ():
                swaps[cell[k]][other] += joint[index] * (table[index + (other - cell[k]) * stride] - table[index])
        gains.append(Fraction(max(0, *map(sum, zip(*swaps, strict=True))) if coarse else sum(map(max, swaps))))
    return gains


def worth_bound(
    tables: Sequence[Sequence[Fraction]],
    shape: Sequence[int],
    worth: Sequence[Fraction],
    prices: Mapping[Deviation, Fraction],
    coarse: bool,
) -> Fraction:
    """A bound on the expected `worth` of every (coarse) correlated equilibrium, by weak duality.

    In an equilibrium no deviation d has a positive expected gain. So for any prices ≥ 0,
    E[worth] ≤ E[worth − Σ price(d) gain(d)], which is at most the largest value of that in any cell.
    """
    if any(price < 0 or (coarse and deviation.told is not None) for deviation, price in prices.items()):
        raise ValueError("a price is negative, or is for a deviation that is not coarse")
    charged, cells = list(worth), list(product(*map(range, shape)))
    for (k, told, action), price in prices.items():
        stride = math.prod(shape[k + 1 :])
        for index, cell in enumerate(cells):
            if told in (None, cell[k]):
                charged[index] -= price * (tables[k][index + (action - cell[k]) * stride] - tables[k][index])
    return max(charged)
