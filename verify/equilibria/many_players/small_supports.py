"""Equilibria in which two players mix two actions each, and the others play one.

Most large games have one, and it is rational. Against a mixture of two columns, the best rows form the upper envelope
of some lines. Only the two rows that meet at a corner of it can be mixed, so the search walks along the envelopes of
many pairs of columns at once, and never tries pairs of rows.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations

import numpy as np

from nashcheck.core.arrays import Floats, Indices
from nashcheck.core.budget import Budget
from nashcheck.games.normal.game import Game
from nashcheck.verify.equilibria.solution import Findings

# Payoffs run from 0 to 1, and a smaller gain may be rounding. The checker decides.
_ROUNDING = 1e-12
_BATCH_NUMBERS = 2**16


def search_small_supports(game: Game, tables: Sequence[Floats], findings: Findings, budget: Budget) -> Iterator[None]:
    """Yields wherever it can pause. `tables` are the payoffs in floats."""
    mixers = [k for k, count in enumerate(game.shape) if count > 1]
    for pair in combinations(mixers, 2):
        others = [k for k in range(len(tables)) if k not in pair]
        moved = [tables[k].transpose(*others, *pair) for k in (*pair, *others)]
        columns = np.array(np.triu_indices(game.shape[pair[1]], 1))
        batches = np.array_split(columns, 1 + columns.shape[1] * game.shape[pair[0]] // _BATCH_NUMBERS, axis=1)
        for fixed in np.ndindex(moved[0].shape[:-2]):
            for batch in batches:
                for rows, own in _equilibria(moved, fixed, batch, budget):
                    budget.tick(100 + 10 * sum(game.shape))
                    _offer(game, dict(zip(others, fixed, strict=True)), pair, rows, own, findings)
                    yield
                budget.work += 1
                yield


def _corners(matrix: Floats, columns: Indices, budget: Budget) -> Iterator[tuple[Indices, Indices, Floats]]:
    """Two rows, two columns, and the weight on the second column at which both rows are best: many of each."""
    heights = matrix.T[columns[0]]
    slopes = matrix.T[columns[1]] - heights
    best = heights.argmax(axis=1)
    while len(best):
        budget.tick(200 + heights.size // 100)
        each = np.arange(len(best))
        below, steeper = heights[each, best, None] - heights, slopes - slopes[each, best, None]
        meeting = np.divide(below, steeper, out=np.full_like(below, np.inf), where=steeper > 0)
        following = meeting.argmin(axis=1)
        weights = meeting[each, following]
        inside = weights <= 1
        rows, columns = np.array([best, following])[:, inside], columns[:, inside]
        yield rows, columns, weights[inside]
        heights, slopes, best = heights[inside], slopes[inside], rows[1]


def _equilibria(
    tables: Sequence[Floats], fixed: tuple[int, ...], pairs: Indices, budget: Budget
) -> Iterator[tuple[list[int], list[int]]]:
    """The rows and the columns of each. The mixers' tables come first, and their axes last."""
    theirs = tables[1][fixed]
    for rows, columns, q in _corners(tables[0][fixed], pairs, budget):
        lead = theirs[rows, columns[0]] - theirs[rows, columns[1]]
        mixable = np.flatnonzero((lead[0] * lead[1] <= 0) & (lead[0] != lead[1]))
        p = lead[0, mixable] / (lead[0, mixable] - lead[1, mixable])
        values = (1 - p[:, None]) * theirs[rows[0, mixable]] + p[:, None] * theirs[rows[1, mixable]]
        content = values[np.arange(len(p)), columns[0, mixable]] >= values.max(axis=1) - _ROUNDING
        for index, weight in zip(mixable[content], p[content], strict=True):
            budget.tick(30 * len(fixed))
            chances = np.outer([1 - weight, weight], [1 - q[index], q[index]])
            for k, table in enumerate(tables[2:]):
                options = np.moveaxis(table, k, -3)[fixed[:k] + fixed[k + 1 :]]
                earned = (options[:, rows[:, index, None], columns[:, index]] * chances).sum(axis=(1, 2))
                if earned[fixed[k]] < earned.max() - _ROUNDING:
                    break
            else:
                yield rows[:, index].tolist(), columns[:, index].tolist()


def _offer(
    game: Game, fixed: dict[int, int], pair: tuple[int, int], rows: list[int], columns: list[int], findings: Findings
) -> None:
    """Each mixer makes the other indifferent, in exact arithmetic."""
    used = fixed | dict(zip(pair, np.ix_(rows, columns), strict=True))
    mine, theirs = (game.payoffs_at((k, *(used[j] for j in range(len(game.shape))))) for k in pair)
    played = {k: {action: Fraction(1)} for k, action in fixed.items()}
    for k, actions, lead in ((pair[0], rows, theirs[:, 0] - theirs[:, 1]), (pair[1], columns, mine[0] - mine[1])):
        if lead[0] == lead[1]:
            return
        second = lead[0] / (lead[0] - lead[1])
        played[k] = {actions[0]: 1 - second, actions[1]: second}
    zero = Fraction(0)
    findings.offer(game, tuple(tuple(played[k].get(a, zero) for a in range(n)) for k, n in enumerate(game.shape)))
