"""Lemke-Howson pivots in compiled floating point, for Nash-R's stage games and for the solver's first guess."""

from nashcheck.core.arrays import Floats, Indices
from nashcheck.core.compiled import compiled

ENDED, FAILED = -1, -2


@compiled
def follow(
    first: Floats, second: Floats, labels: Indices, missing: int, entering: int, pivots: int, row: Floats
) -> int:
    """Takes an even number of `pivots`, and returns the label to enter next, ENDED or FAILED.

    The tables are dictionaries of the two polytopes, with the right-hand side last; the path starts in `first`.
    `labels[side]` lists the labels of a table's columns and then those of its rows.
    """
    for pivot in range(pivots):
        table, own = (second, labels[1]) if pivot % 2 else (first, labels[0])
        height, width = table.shape
        c = 0
        while own[c] != entering:
            c += 1
        r, least = -1, 0.0
        for i in range(height):
            if table[i, c] > 1e-11 and (r < 0 or table[i, width - 1] < least * table[i, c]):
                r, least = i, table[i, width - 1] / table[i, c]
        if r < 0:
            return FAILED
        inverse = 1 / table[r, c]
        table[r, c] = 1.0
        for j in range(width):
            row[j] = table[r, j] * inverse
        for i in range(height):
            target = table[i]
            factor, target[c] = target[c], 0.0
            for j in range(width):
                target[j] -= factor * row[j]
        for j in range(width):
            table[r, j] = row[j]
        entering = own[width - 1 + r]
        own[width - 1 + r], own[c] = own[c], entering
        if entering == missing:
            return ENDED
    return entering
