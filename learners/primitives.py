"""Compiled pieces that the simulators share. Each works in place on the entries from `low` up to `high`."""

import math

from nashcheck.games.arrays import Floats
from nashcheck.games.compiled import inlined


@inlined
def softmax(z: Floats, temperature: float, x: Floats, low: int, high: int) -> None:
    top = z[low]
    for i in range(low + 1, high):
        top = max(top, z[i])
    total = 0.0
    for i in range(low, high):
        x[i] = math.exp((z[i] - top) / temperature)
        total += x[i]
    for i in range(low, high):
        x[i] /= total


@inlined
def project(x: Floats, low: int, high: int) -> None:
    """The nearest point of the simplex: the level to subtract rises until the entries above it stop changing."""
    top = x[low]
    for i in range(low + 1, high):
        top = max(top, x[i])
    level, kept = -1.0, high - low + 1
    while True:
        total, count = 0.0, 0
        for i in range(low, high):
            if x[i] - top > level:
                total += x[i] - top
                count += 1
        if count >= kept or count == 0:
            break
        level, kept = (total - 1) / count, count
    for i in range(low, high):
        x[i] = max(x[i] - top - level, 0.0)


@inlined
def sample(x: Floats, low: int, high: int, draw: float) -> int:
    """The index that a uniform `draw` picks. Rounding never picks an entry of probability 0."""
    chosen = low
    for i in range(low, high):
        if x[i] > 0:
            chosen = i
            draw -= x[i]
            if draw < 0:
                break
    return chosen
