"""The checker for correlated play. It uses the standard library and nothing else."""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import product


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
