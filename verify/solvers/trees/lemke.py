"""Lemke's algorithm for a sparse linear complementarity problem: w = q + M z ≥ 0, z ≥ 0, and each w_i z_i = 0.

Variable i is z_i, variable n + i is w_i, and variable 2n is t in w - M z - t d = q. From a complementary basis B, take
d = B r for a positive r: then all basic variables are positive for large t, and the path follows t down to 0. With a
random r, no two variables reach 0 together before t does, which is what the lexicographic rule is for.
"""

import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from flint import fmpq

from nashcheck.core.watch import Watch
from nashcheck.verify.solvers.trees.elimination import Sparse, solve_sparse

_ZERO, _ONE = fmpq(0), fmpq(1)
# In floats, a smaller entry may be a rounded 0.
_NEGLIGIBLE = 1e-9
# Paths are seldom longer than a few times the size, so one this long has been led in a circle by rounding.
_FLOAT_PIVOTS_PER_ROW = 50


class Problem(NamedTuple):
    """`columns` are those of -M."""

    columns: Sequence[Sparse]
    q: Sparse

    def column(self, variable: int) -> Sparse:
        n = len(self.columns)
        return self.columns[variable] if variable < n else {variable - n: _ONE}

    def basis(self, basic: set[int]) -> dict[int, Sparse]:
        """The columns of the complementary basis with these of the z."""
        n = len(self.columns)
        return {variable: self.column(variable) for variable in (i if i in basic else n + i for i in range(n))}


def exact_path(problem: Problem, basic: set[int], watch: Watch) -> Sparse | None:
    """A solution, from the basis with these of the z. None if that is singular, or the path is a ray."""
    n, basis = len(problem.columns), problem.basis(basic)
    values = solve_sparse(basis, problem.q, watch)
    if values is None or all(value > 0 for value in values.values()):
        return values
    draw = random.Random(0)
    direction: Sparse | None = {variable: -fmpq(draw.randrange(2**48, 2**49)) for variable in basis}
    assert direction
    column: Sparse = {}
    for variable, rate in direction.items():
        for i, entry in basis[variable].items():
            column[i] = column.get(i, _ZERO) + rate * entry
    entering, column = 2 * n, {i: entry for i, entry in column.items() if entry}
    step, leaving = max((values.get(variable, _ZERO) / rate, variable) for variable, rate in direction.items())
    while True:
        watch.work += 1
        for variable, rate in direction.items():
            values[variable] = values.get(variable, _ZERO) - step * rate
        values[entering], basis[entering] = step, column
        del values[leaving], basis[leaving]
        if not values.get(2 * n):
            return values
        entering = (leaving + n) % (2 * n)
        column = problem.column(entering)
        direction = solve_sparse(basis, column, watch) or {}
        ratios = [(values.get(variable, _ZERO) / rate, variable) for variable, rate in direction.items() if rate > 0]
        if not ratios:
            return None
        step, leaving = min(ratios)


def float_path(problem: Problem, seed: int, watch: Watch) -> set[int] | None:
    """The z that are basic where the path from z = 0 ends in floats, unless rounding leads it astray."""
    from scipy import sparse
    from scipy.sparse.linalg import splu

    n = len(problem.columns)
    entries = [(i, j, to_float(entry)) for j, column in enumerate(problem.columns) for i, entry in column.items()]
    rows, columns, numbers = zip(*entries, strict=True)
    cover, sides = 1 + np.random.default_rng(seed).random(n), np.zeros((n, 2))
    blocks = [sparse.csc_array((numbers, (rows, columns)), (n, n)), sparse.identity(n), -cover[:, None]]
    whole = sparse.hstack([sparse.csc_array(block) for block in blocks], format="csc")
    sides[list(problem.q), 0] = list(map(to_float, problem.q.values()))
    basis, entering, row = np.arange(n, 2 * n), 2 * n, int(np.argmin(sides[:, 0] / cover))
    row_of_t = row
    for _ in range(_FLOAT_PIVOTS_PER_ROW * n):
        watch.tick(300 + n)
        watch.work += 1
        entering, basis[row] = (basis[row] + n) % (2 * n), entering
        own = slice(whole.indptr[entering], whole.indptr[entering + 1])
        sides[:, 1] = 0
        sides[whole.indices[own], 1] = whole.data[own]
        try:
            values, rates = splu(whole[:, basis]).solve(sides).T
        except RuntimeError:
            return None
        ratios = np.divide(values.clip(0), rates, out=np.full(n, np.inf), where=rates > _NEGLIGIBLE)
        if not np.isfinite(ratios[row := int(ratios.argmin())]):
            return None
        if rates[row_of_t] > _NEGLIGIBLE and values[row_of_t] - ratios[row] * rates[row_of_t] < _NEGLIGIBLE:
            basis[row_of_t] = entering
            return set(basis[basis < n].tolist())
    return None


def to_float(number: fmpq) -> float:
    """Payoffs are scaled to about 1. One far beyond that is cut, as only its sign is likely to matter."""
    return float(max(min(number, fmpq(10**7)), fmpq(-(10**7))))
