"""Whether linear conditions have a common solution, by exact pivots. Unlike a covering, it takes many variables.

By Motzkin's transposition theorem (1936), inequalities a·x + b ≥ 0, some of them strict and one of them 1 > 0, have no
solution just if a combination of them with weights y ≥ 0 vanishes, while the strict ones' weights add up to 1.
"""

from collections import defaultdict
from collections.abc import Sequence

from flint import fmpq, fmpq_mat, fmpq_mpoly

from nashcheck.core.budget import Budget
from nashcheck.verify.algebra.polynomials import NEGATIVE, NONZERO, POSITIVE, Signs


def has_solution(conditions: Sequence[tuple[fmpq_mpoly, Signs]], budget: Budget) -> bool:
    """Whether these polynomials of degree 1 can each have one of its signs."""
    convex = [(polynomial, signs) for polynomial, signs in conditions if signs != NONZERO]
    # Finitely many hyperplanes cover a convex set only if one of them does.
    holes = (polynomial for polynomial, signs in conditions if signs == NONZERO)
    return _is_feasible(convex, budget) and all(
        any(_is_feasible([*convex, (hole, side)], budget) for side in (POSITIVE, NEGATIVE)) for hole in holes
    )


def _is_feasible(conditions: Sequence[tuple[fmpq_mpoly, Signs]], budget: Budget) -> bool:
    if not conditions:
        return True
    sides = [(side * p, 0 not in signs) for p, signs in conditions for side in (1, -1) if -side not in signs]
    sides.append((conditions[0][0] ** 0, True))
    by_monomial = defaultdict[tuple[int, ...], list[fmpq | int]](lambda: [0] * (len(sides) + 1))
    for column, (polynomial, _) in enumerate(sides):
        for powers, coefficient in polynomial.terms():
            by_monomial[powers][column] = coefficient
    rows = list(by_monomial.values())
    rows.append([*(fmpq(int(strict)) for _, strict in sides), fmpq(1)])
    return not _has_weights(fmpq_mat(rows), budget)


def _has_weights(system: fmpq_mat, budget: Budget) -> bool:
    """Whether [A b] has a solution of A y = b with y ≥ 0. Bland's rule of least indices (1977) never cycles."""
    table, rank = system.rref()
    width = system.ncols() - 1
    basic = [next(j for j, entry in enumerate(row) if entry) for row in table.tolist()[:rank]]
    if width in basic:
        return False
    while negative := [i for i in range(rank) if table[i, width] < 0]:
        budget.tick(20 + rank * width // 2)
        row = min(negative, key=basic.__getitem__)
        if (entering := next((j for j in range(width) if table[row, j] < 0), None)) is None:
            return False
        column = fmpq_mat([[table[i, entering] - int(i == row)] for i in range(table.nrows())])
        table -= column * fmpq_mat([[table[row, j] / table[row, entering] for j in range(width + 1)]])
        basic[row] = entering
    return True
