"""One equilibrium of a two-player game, by the method of Lemke and Howson (1964)."""

import math
from collections.abc import Iterator

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.budget import Budget, BudgetSpentError
from nashcheck.verify.equilibria.tableau import Tableau
from nashcheck.verify.equilibria.two_players.bimatrix import Bimatrix, Pair, float_matrix

_ATTEMPTS = 130
_FAILURES = 30
_FIRST_EXACT_BUDGET = 20_000


def float_candidates(game: Bimatrix, budget: Budget) -> Iterator[Pair | None]:
    """Exact solutions on the bases where floating-point paths end, and None wherever it can pause.

    Rounding can make one wrong. Path lengths have a heavy tail, so random labels are tried with a growing cap.
    """
    matrices = [float_matrix(game.theirs) + 1, float_matrix(game.mine) + 1]
    random = np.random.default_rng(0)
    failures = 0
    for attempt in range(_ATTEMPTS):
        basis = _float_path(matrices, random, 20 * 1.1**attempt, budget)
        yield None if basis is None else pair_on_basis(game, basis)
        failures += basis is not None
        if failures == _FAILURES:
            return


def pair_on_basis(game: Bimatrix, basis: list[int]) -> Pair | None:
    """The strategies, if any, where these labels are basic in the first polytope and the rest in the other."""
    m, n = len(game.mine), len(game.theirs)
    rows = [i for i in basis if i < m]
    columns = sorted(set(range(n)) - {label - m for label in basis})
    return game.equalised(rows, columns) if rows else None


def _float_path(matrices: list[Floats], random: np.random.Generator, cap: float, budget: Budget) -> list[int] | None:
    """The labels that are basic in the first polytope where a path ends, or None if it outruns the cap."""
    from nashcheck.core.pivoting import follow

    n, m = matrices[0].shape
    # A random right-hand side stands in for the lexicographic rule.
    tables = [np.column_stack([matrix, 1 + 1e-9 * random.random(len(matrix))]) for matrix in matrices]
    entering = missing = int(random.integers(m + n))
    order = [1, 0] if missing >= m else [0, 1]
    labels = np.array([np.roll(np.arange(m + n), -m * side) for side in order])
    while cap > 0 and entering >= 0:
        pivots = 2 * math.ceil(min(cap, 2e8 / (m * n)) / 2)
        entering = follow(tables[order[0]], tables[order[1]], labels, missing, entering, pivots, np.empty(m + n + 1))
        cap -= pivots
        budget.work += pivots
        budget.tick(pivots * (m * n + 1000) // 3000)
    return labels[order[0], m:].tolist() if entering < 0 else None


def exact_candidates(game: Bimatrix, budget: Budget) -> Iterator[Pair | None]:
    """The `exact_path`, after None for each budget that was too small for it."""
    work_limit = _FIRST_EXACT_BUDGET
    while True:
        try:
            yield exact_path(game, budget.part(work_limit))
            return
        except BudgetSpentError:
            budget.tick()  # The budget that is spent may be that of the whole search.
            work_limit *= 4
            yield None


def exact_path(game: Bimatrix, budget: Budget) -> Pair:
    """The end of one path in exact arithmetic: slow, but right in every game."""
    first, second = _exact_end(game, budget)
    return first.point()[: len(game.mine)], second.point()[: len(game.theirs)]


def exact_basis(game: Bimatrix, budget: Budget) -> tuple[list[int], list[int]]:
    """The rows, and as many columns, on which `equalising` gives that end."""
    rows, columns = ([v for v in tableau.basic if v < tableau.dimension] for tableau in _exact_end(game, budget))
    return rows, columns


def _exact_end(game: Bimatrix, budget: Budget) -> list[Tableau]:
    m, n = len(game.mine), len(game.theirs)
    tableaus = [Tableau(game.theirs, budget), Tableau(game.mine, budget)]
    side, label = 0, 0
    while True:
        budget.work += 1
        tableau, shift = tableaus[side], side * m
        c = tableau.nonbasic.index((label - shift) % (m + n))
        tableau.pivot(tableau.leaving(c), c)
        side, label = 1 - side, (tableau.nonbasic[c] + shift) % (m + n)
        if label == 0:
            return tableaus
