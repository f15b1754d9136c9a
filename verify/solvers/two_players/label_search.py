"""A compiled search for the supports on which a two-player game may have equilibria.

Every action is unplayed or a best response. Deciding which, action by action, confines each player's strategy to a face
of its best-response polytope (Audet, Hansen, Jaumard and Savard, 2001). Floating-point pivots look for a point in that
face, but nothing rests on them: a branch is dropped only when a Farkas certificate, checked against the matrix itself
with a bound on rounding, proves the face empty. What survives is solved exactly.

Side s is the polytope {v >= 0 : matrices[s] v <= 1}, with entries from 1 to 2. Its variable j has the label j + s m
modulo m + n; its coordinates come first and then its slacks. A dictionary keeps its right-hand side in the last column.
"""

from nashcheck.core.arrays import Floats, Indices
from nashcheck.core.compiled import compiled, inlined

_NEGLIGIBLE = 1e-10
# Per row, far above the rounding of the matrix and of sums of this length.
_ROUNDING = 2.0**-48
_MOST_PIVOTS = 200


@inlined
def _pivot(table: Floats, names: Indices, height: int, width: int, r: int, c: int, row: Floats) -> None:
    inverse = 1 / table[r, c]
    table[r, c] = 1.0
    for j in range(len(row)):
        row[j] = table[r, j] * inverse
    for i in range(height):
        target = table[i]
        factor, target[c] = target[c], 0.0
        for j in range(len(row)):
            target[j] -= factor * row[j]
    for j in range(len(row)):
        table[r, j] = row[j]
    names[width + r], names[c] = names[c], names[width + r]


@inlined
def _proves_empty(
    matrix: Floats, table: Floats, names: Indices, height: int, width: int, r: int, zero: Indices, sums: Floats
) -> bool:
    """Row r combines the constraints. As variables lie in [0, 1], those still free may be unable to reach its total."""
    for j in range(width):
        sums[j] = 0.0
    total = size = reach = 0.0
    for c in range(width + 1):
        variable, weight = (names[c], table[r, c]) if c < width else (names[width + r], 1.0)
        if variable >= width:
            total, size = total + weight, size + abs(weight)
            reach += 0.0 if zero[variable] else max(weight, 0.0)
            for j in range(width):
                sums[j] += weight * matrix[variable - width, j]
    for j in range(width):
        reach += 0.0 if zero[j] else max(sums[j], 0.0)
    return total - reach > _ROUNDING * size * (height + 2) * (width + 2)


@compiled
def _confine(
    matrix: Floats, table: Floats, names: Indices, height: int, width: int, variable: int, zero: Indices, row: Floats
) -> bool:
    """Drives a variable that is marked `zero` out of the basis. False only if the face is proved empty."""
    r, last = -1, table.shape[1] - 1
    for i in range(height):
        if names[width + i] == variable:
            r = i
    for _ in range(_MOST_PIVOTS if r >= 0 else 0):
        c, steepest = -1, _NEGLIGIBLE
        for j in range(width):
            if table[r, j] > steepest and not zero[names[j]]:
                c, steepest = j, table[r, j]
        if c < 0:
            if _proves_empty(matrix, table, names, height, width, r, zero, row):
                return False
            for j in range(width):
                if -table[r, j] > steepest and not zero[names[j]]:
                    c, steepest = j, -table[r, j]
            if c >= 0:
                _pivot(table, names, height, width, r, c, row)
            break
        leaving, least = r, table[r, last] / steepest - 1e-13
        for i in range(height):
            if table[i, c] > _NEGLIGIBLE and table[i, last] < least * table[i, c]:
                leaving, least = i, table[i, last] / table[i, c]
        _pivot(table, names, height, width, leaving, c, row)
        if leaving == r:
            break
    return True


@inlined
def _firmness(
    table: Floats, names: Indices, height: int, width: int, zero: Indices, scores: Floats, free: Floats
) -> None:
    """How hard each variable is to drive to 0: its value over the pull that free variables have on it."""
    for j in range(width):
        scores[names[j]], free[j] = 1e-9, 0.0 if zero[names[j]] else 1.0
    for i in range(height):
        pull, own = 1e-9, table[i]
        for j in range(width):
            pull += max(own[j], 0.0) * free[j]
        scores[names[width + i]] = 1e-9 + own[len(own) - 1] / pull


@compiled
def search(
    matrices: Floats, m: int, n: int, tables: Floats, names: Indices, scores: Floats, zero: Indices, path: Indices,
    depth: int, nodes: int, row: Floats,
) -> int:  # fmt: skip
    """Goes on from `depth` for up to `nodes` nodes, and returns the depth reached: -1 at the end, m + n at a leaf.

    `path[d]` holds the label decided at depth d, how many of its two sides were tried, and each side's level in
    `tables`, `names` and `scores`. `zero[s]` marks the variables that are held at 0, which at a leaf gives the
    supports.
    """
    labels = m + n
    depth -= depth == labels
    for _ in range(nodes):
        if depth < 0 or depth == labels:
            break
        here = path[depth]
        if here[1] == 0:
            first, second, best = scores[0, here[2]], scores[1, here[3]], -1.0
            here[0] = -1
            for label in range(labels):
                other = label + n if label < m else label - m
                score = first[label] * second[other]
                if not (zero[0, label] or zero[1, other]) and (here[0] < 0 or score > best):
                    here[0], best = label, score
        variables = (here[0], here[0] + n if here[0] < m else here[0] - m)
        zero[0, variables[0]], zero[1, variables[1]] = 0, 0
        side = here[1]
        if side == 2:
            depth -= 1
            continue
        here[1] += 1
        height, width, level = (n, m, here[2] + 1) if side == 0 else (m, n, here[3] + 1)
        table, own, above = tables[side, level], names[side, level], tables[side, level - 1]
        for i in range(height):
            for j in range(len(row)):
                table[i, j] = above[i, j]
        for j in range(labels):
            own[j] = names[side, level - 1, j]
        zero[side, variables[side]] = 1
        if _confine(matrices[side], table, own, height, width, variables[side], zero[side], row):
            _firmness(table, own, height, width, zero[side], scores[side, level], row)
            depth += 1
            path[depth, 1], path[depth, 2], path[depth, 3] = 0, here[2] + 1 - side, here[3] + side
    return depth
