"""The extreme equilibria of a small game, from all bases of both polytopes at once, in a few operations on arrays.

Let M be one player's payoffs, and D(I, J) the determinant of M[I, J] with a column of ones, where |I| = |J| + 1.
By Cramer's rule, the strategy on J that makes as many rows I tie has, up to a common factor,

    the weight (-1)^c D(I, J - j) on the c-th column j of J,  and the regret -(-1)^r D(I + i, J) for another row i,

where i is the r-th of I + i. It is a vertex just if these have one sign and are not all 0, and every vertex arises so.
Laplace's expansion gives all D of one size from those of the size before.
"""

import math
from functools import cache
from itertools import chain, combinations, product
from typing import NamedTuple

import numpy as np

from nashcheck.core.arrays import Indices
from nashcheck.core.budget import Budget
from nashcheck.verify.equilibria.two_players.bimatrix import Bimatrix, Pair

# Up to 6x6. Past that, a single game is solved sooner than its `_Expansion` is made.
_MOST_BASES, _MOST_ACTIONS = 1000, 16


class _Expansion(NamedTuple):
    """Each of the `levels` has the entries and the minors whose products make the next minors, and their signs.

    `signs * minors[values]` has a row for each action, the first player's first, and a column for each basis. The
    bases of the second player's strategies come first, and as many of the first player's follow.
    """

    levels: list[tuple[Indices, Indices, Indices, slice]]
    values: Indices
    signs: Indices
    bits: Indices


def is_small(m: int, n: int) -> bool:
    return m + n <= _MOST_ACTIONS and math.comb(m + n, m) <= _MOST_BASES


@cache
def _expansion(m: int, n: int) -> _Expansion:
    """Rows and columns are named by their actions, which are numbered together. Each minor has its place in `at`."""
    sides = (range(m), range(m, m + n)), (range(m, m + n), range(m))
    cell = {pair: index for index, pair in enumerate([*product(*sides[0]), *product(*sides[1])])}
    at: dict[tuple[tuple[int, ...], tuple[int, ...]], int] = {((i,), ()): 0 for i in range(m + n)}
    levels, count = [], 1
    for k in range(1, min(m, n) + 1):
        if keys := [key for own, other in sides for key in product(combinations(own, k + 1), combinations(other, k))]:
            entries = [[cell[rows[r], columns[0]] for rows, columns in keys] for r in range(k + 1)]
            lower = [[at[rows[:r] + rows[r + 1 :], columns[1:]] for rows, columns in keys] for r in range(k + 1)]
            levels.append(
                (np.array(entries), np.array(lower), (-1) ** np.arange(k + 1), slice(count, count + len(keys)))
            )
            at |= {key: index for index, key in enumerate(keys, count)}
            count += len(keys)
    bases = []
    for (own, other), k in product(sides, range(1, min(m, n) + 1)):
        for rows, columns in product(combinations(own, k), combinations(other, k)):
            terms = [(0, 0)] * (m + n)
            for c, j in enumerate(columns):
                terms[j] = at[rows, columns[:c] + columns[c + 1 :]], (-1) ** c
            for i in set(own).difference(rows):
                more = tuple(sorted((*rows, i)))
                terms[i] = at[more, columns], -((-1) ** more.index(i))
            bases.append(terms)
    values, signs = np.array(bases).T.copy()
    return _Expansion(levels, values, signs, 1 << np.arange(m + n))


def by_minors(game: Bimatrix, budget: Budget) -> list[Pair] | None:
    """Each comes once. None if the payoffs are too long for 64 bits, and floats cannot decide a sign that matters."""
    m, n = len(game.mine), len(game.theirs)
    plan, payoffs = _expansion(m, n), [list(chain(*own)) for own in (game.mine, game.theirs)]
    budget.tick(50 + plan.values.size // 100)
    tops, k = list(map(max, payoffs)), len(plan.levels)
    # A minor is a sum of at most (k + 1)! products of k entries, and in floats each has under (k + 2)² roundings.
    terms = math.factorial(k + 1)
    error = 0 if terms * max(tops) ** max(k, 1) < 2**63 else terms * (k + 2) ** 2 * 2.0**-52
    entries = np.array(
        [entry / top for own, top in zip(payoffs, tops, strict=True) for entry in own] if error else payoffs
    )
    minors = np.ones(plan.levels[-1][-1].stop if k else 1, entries.dtype)
    for factors, lower, signs, place in plan.levels:
        minors[place] = signs @ (entries.take(factors) * minors.take(lower))
    values = plan.signs * minors.take(plan.values)
    one_sign = np.logical_or if error else np.logical_xor
    (bases,) = one_sign(values.min(axis=0) >= -error, values.max(axis=0) <= error).nonzero()
    values = abs(values.take(bases, axis=1))
    # The actions whose weight or regret is surely positive. They tell the vertices apart, unless a sign is in doubt.
    masks, half = plan.bits @ (values > error), int(bases.searchsorted(plan.values.shape[1] // 2))
    xs, ys = (masks[half:, None] & masks[:half] == 0).nonzero()
    listed = masks.tolist()
    matched = {(listed[half + x], listed[y]): (half + x, y) for x, y in zip(xs.tolist(), ys.tolist(), strict=True)}
    if not error:
        return [(values[:m, x].tolist(), values[m:, y].tolist()) for x, y in matched.values()]
    if any((x.bit_count(), y.bit_count()) != (n, m) for x, y in matched):
        return None
    supports = (([i for i in range(m) if x >> i & 1], [j for j in range(n) if y >> m + j & 1]) for x, y in matched)
    pairs = [game.equalised(rows, columns) for rows, columns in supports]
    return [pair for pair in pairs if pair] if all(pairs) else None
