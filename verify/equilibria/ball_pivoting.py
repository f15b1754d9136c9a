"""Vertex enumeration in compiled floating point, with a rigorous radius on every entry.

A basis is a bit mask over the variables of a `Tableau`. Its dictionary is computed afresh from the matrix, so errors do not
pile up along a walk. A basis at which any sign is in doubt is handed back to be done exactly.
"""

from nashcheck.games.arrays import Floats, Indices
from nashcheck.games.compiled import compiled, inlined

# Four times the unit roundoff, which leaves room for the rounding of the radii themselves; and a floor for underflow.
_ROUNDING = 2.0**-51
_GROWTH = 1 + 2.0**-48
_TINY = 1e-150
DOUBTFUL, CANDIDATE = 1, 2


@inlined
def _load(matrix: Floats, rows: Indices, height: int, columns: Indices, width: int, mid: Floats, rad: Floats) -> None:
    for i in range(height):
        for j in range(width):
            mid[i, j] = matrix[rows[i], columns[j]]
            rad[i, j] = mid[i, j] * _ROUNDING + _TINY
        mid[i, width], rad[i, width] = 1.0, 0.0


@compiled
def _eliminate(mid: Floats, rad: Floats, rows: Indices, height: int, width: int, count: int, spare: Floats) -> bool:
    """Pivots on the first `count` columns, within the first `count` rows, which it reorders. False if one may be 0."""
    row, reach, error = spare[0], spare[1], spare[2]
    for c in range(count):
        r = c
        for i in range(c + 1, count):
            if abs(mid[i, c]) > abs(mid[r, c]):
                r = i
        pivot, doubt = mid[r, c], rad[r, c]
        if not abs(pivot) > max(2 * doubt, 1e-12):
            return False
        rows[r], rows[c] = rows[c], rows[r]
        mid[r, c], rad[r, c] = 1.0, 0.0
        inverse, least = 1 / pivot, _GROWTH / (abs(pivot) - doubt)
        for j in range(width + 1):
            row[j] = mid[r, j] * inverse
            error[j] = (rad[r, j] + abs(row[j]) * doubt) * least * _GROWTH + abs(row[j]) * 2 * _ROUNDING + _TINY
            reach[j] = abs(row[j]) + error[j]
            mid[r, j], rad[r, j] = mid[c, j], rad[c, j]
        for i in range(height):
            if i != c:
                own, radii = mid[i], rad[i]
                factor, size, spread = own[c], abs(own[c]), radii[c]
                own[c], radii[c] = 0.0, 0.0
                for j in range(width + 1):
                    own[j] -= factor * row[j]
                    radii[j] = (radii[j] + size * error[j] + spread * reach[j]) * _GROWTH + abs(own[j]) * _ROUNDING
        for j in range(width + 1):
            mid[c, j], rad[c, j] = row[j], error[j]
    return True


@inlined
def _split(mask: int, length: int, order: Indices) -> int:
    """Lists the set bits and then the others, and returns how many are set."""
    front, back = 0, length - 1
    for i in range(length):
        if mask >> i & 1:
            order[front] = i
            front += 1
        else:
            order[back] = i
            back -= 1
    return front


@compiled
def remember(table: Indices, basis: int) -> bool:
    """Adds to an open hash table, whose length is a power of two. False if the basis was there."""
    slot = (basis * 0x2545F4914F6CDD1D >> 24) & (len(table) - 1)
    while table[slot] != 0:
        if table[slot] == basis:
            return False
        slot = (slot + 1) & (len(table) - 1)
    table[slot] = basis
    return True


@compiled
def rehash(table: Indices, bases: Indices) -> None:
    for basis in bases:
        remember(table, basis)


@inlined
def _is_infeasible(mid: Floats, rad: Floats, height: int, width: int) -> bool:
    found = False
    for i in range(height):
        found = found or mid[i, width] + rad[i, width] < 0
    return found


@compiled
def explore(
    theirs: Floats, mine: Floats, queue: Indices, table: Indices, start: int, stop: int, end: int, marks: Indices,
    orders: Indices, mid: Floats, rad: Floats, spare: Floats,
) -> int:  # fmt: skip
    """Visits `queue[start:stop]`, adds unseen neighbours from `end` on, and returns the new end.

    `marks` says of each basis whether it is DOUBTFUL, or a CANDIDATE that may be part of an equilibrium, or neither.
    """
    n, m = theirs.shape
    actions, responses, leaving = orders[0], orders[1], orders[2]
    for position in range(start, stop):
        basis = queue[position]
        count = _split(basis, m, actions)
        _split(~basis >> m, n, responses)
        _load(theirs, responses, n, actions, m, mid, rad)
        sure = _eliminate(mid, rad, responses, n, m, count, spare)
        # The row that leaves has the largest entry over its right-hand side; its interval must lie above all others.
        best_low, best_high, second_high = spare[0], spare[1], spare[2]
        for j in range(m):
            best_low[j], best_high[j], second_high[j] = 0.0, 0.0, 0.0
        for i in range(n):
            sure = sure and mid[i, m] > 2 * rad[i, m]
            most, least = _GROWTH / (mid[i, m] - rad[i, m]), 1 / (mid[i, m] + rad[i, m]) / _GROWTH
            for j in range(m):
                high, low = (mid[i, j] + rad[i, j]) * most, (mid[i, j] - rad[i, j]) * least
                wins = high > best_high[j]
                second_high[j] = best_high[j] if wins else max(second_high[j], high)
                best_low[j] = low if wins else best_low[j]
                leaving[j] = i if wins else leaving[j]
                best_high[j] = high if wins else best_high[j]
        for j in range(m):
            sure = sure and best_low[j] > second_high[j]
        if not sure:
            marks[position - start] = DOUBTFUL
            continue
        for j in range(m):
            i = leaving[j]
            entering = m + responses[j] if j < count else actions[j]
            neighbour = basis ^ (1 << entering) ^ (1 << (actions[i] if i < count else m + responses[i]))
            if remember(table, neighbour):
                queue[end] = neighbour
                end += 1

        # The partner must have no negative probability, and then no better response.
        _load(mine, actions, count, responses, count, mid, rad)
        ruled_out = _eliminate(mid, rad, actions, count, count, count, spare) and _is_infeasible(mid, rad, count, count)
        if not ruled_out:
            _load(mine, actions, m, responses, count, mid, rad)
            ruled_out = _eliminate(mid, rad, actions, m, count, count, spare) and _is_infeasible(mid, rad, m, count)
        marks[position - start] = 0 if ruled_out else CANDIDATE
    return end
