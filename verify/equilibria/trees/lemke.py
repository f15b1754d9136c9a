"""Lemke's algorithm (1965) for a sparse linear complementarity problem: w = q + M z ≥ 0, z ≥ 0, each w_i z_i = 0.

Variable i is z_i, variable n + i is w_i, and variable 2n is t in w - M z - t d = q. From a complementary basis B, take
d = B r for a positive r: then all basic variables are positive for large t, and the path follows t down to 0. With a
random r, no two variables reach 0 together before t does, which is what the lexicographic rule is for.
"""

import random
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from flint import fmpq

from nashcheck.core.arrays import Floats
from nashcheck.core.budget import Budget
from nashcheck.verify.equilibria.trees.elimination import Sparse, solve_sparse

if TYPE_CHECKING:
    from scipy import sparse

_ZERO, _ONE = fmpq(0), fmpq(1)
# Payoffs are scaled to about 1. One far beyond that is cut, as only its sign is likely to matter.
_LOWEST, _HIGHEST = fmpq(-(10**7)), fmpq(10**7)
# In floats, a smaller entry may be a rounded 0.
_NEGLIGIBLE = 1e-9
# Paths are seldom longer than a few times the size, so one this long has been led in a circle by rounding.
_FLOAT_PIVOTS_PER_ROW = 50
_PIVOTS_PER_FACTORING = 40


class Problem(NamedTuple):
    """`columns` are those of -M."""

    columns: Sequence[Sparse]
    q: Sparse

    def column(self, variable: int) -> Sparse:
        n = len(self.columns)
        return self.columns[variable] if variable < n else {variable - n: _ONE}

    @classmethod
    def constrained(cls, gains: Sequence[Sparse], rows: Sequence[Mapping[int, int | fmpq]], totals: Sparse) -> Self:
        """Of best replies z with rows·z = totals, where z_j adds gains[j][i] to the worth of z_i.

        After the z come the positive parts of the rows' prices, and then their negative parts.
        """
        columns, q = [*gains, *(Sparse() for _ in range(2 * len(rows)))], Sparse()
        for first, sign in ((len(gains), 1), (len(gains) + len(rows), -1)):
            for price, row in enumerate(rows, first):
                for j, entry in row.items():
                    columns[price][j], columns[j][price] = fmpq(sign * entry), fmpq(-sign * entry)
            q |= {first + i: -sign * total for i, total in totals.items()}
        return cls(columns, q)

    def origin(self) -> Sparse:
        """The basic variables where z = 0."""
        return {len(self.columns) + i: self.q.get(i, _ZERO) for i in range(len(self.columns))}

    def on_basis(self, basic: set[int], budget: Budget) -> Sparse | None:
        """The value of each basic variable, if these are the basic z. None if that basis is singular."""
        n = len(self.columns)
        basis = {v: self.column(v) for v in (i if i in basic else n + i for i in range(n))}
        found = solve_sparse(basis, self.q, budget)
        return None if found is None else dict.fromkeys(basis, _ZERO) | found

    def above(self, floors: Sparse) -> "Problem":
        """With z ≥ floors in place of z ≥ 0. Its variables are the excess."""
        q = dict(self.q)
        for j, floor in floors.items():
            for i, entry in self.columns[j].items():
                q[i] = q.get(i, _ZERO) - floor * entry
        return Problem(self.columns, {i: entry for i, entry in q.items() if entry})

    def in_floats(self) -> "sparse.csc_array":
        from scipy import sparse

        starts, n = np.cumsum([0, *map(len, self.columns)]), len(self.columns)
        numbers = [to_float(entry) for column in self.columns for entry in column.values()]
        return sparse.csc_array((numbers, [i for column in self.columns for i in column], starts), (n, n))

    def q_in_floats(self) -> Floats:
        q = np.zeros(len(self.columns))
        q[list(self.q)] = list(map(to_float, self.q.values()))
        return q


def exact_path(problem: Problem, start: Sparse, budget: Budget) -> Sparse | None:
    """A solution, from the value of each variable of a complementary basis. None if the path is a ray."""
    if min(start.values()) >= 0:
        return start
    n, values, basis = len(problem.columns), dict(start), {variable: problem.column(variable) for variable in start}
    draw = random.Random(0)
    direction = {variable: -fmpq(draw.randrange(2**48, 2**49)) for variable in basis}
    column: Sparse = {}
    for variable, rate in direction.items():
        for i, entry in basis[variable].items():
            column[i] = column.get(i, _ZERO) + rate * entry
    entering, column = 2 * n, {i: entry for i, entry in column.items() if entry}
    step, leaving = max((values[variable] / rate, variable) for variable, rate in direction.items())
    while True:
        budget.work += 1
        for variable, rate in direction.items():
            values[variable] = values[variable] - step * rate
        values[entering], basis[entering] = step, column
        del values[leaving], basis[leaving]
        if not values.get(2 * n):
            return values
        entering = (leaving + n) % (2 * n)
        column = problem.column(entering)
        direction = solve_sparse(basis, column, budget) or {}
        ratios = [(values[variable] / rate, variable) for variable, rate in direction.items() if rate > 0]
        if not ratios:
            return None
        step, leaving = min(ratios)


def float_path(problem: Problem, cover: Floats, budget: Budget) -> set[int] | None:
    """The z that are basic where the path from z = 0 with d = `cover` ends in floats, unless it goes astray."""
    from scipy import sparse
    from scipy.sparse.linalg import splu

    n, q = len(problem.columns), problem.q_in_floats()
    blocks = [problem.in_floats(), sparse.identity(n), -cover[:, None]]
    whole = sparse.hstack([sparse.csc_array(block) for block in blocks], format="csc")
    basis, row_of_t = np.arange(n, 2 * n), int(np.argmin(q / cover))
    basis[row_of_t], entering = 2 * n, row_of_t
    for _ in range(_FLOAT_PIVOTS_PER_ROW * n // _PIVOTS_PER_FACTORING):
        budget.tick(_PIVOTS_PER_FACTORING * (100 + n // 10))
        try:
            factors = splu(whole[:, basis])
        except RuntimeError:
            return None
        values, since = factors.solve(q), list[tuple[int, Floats]]()
        while len(since) < _PIVOTS_PER_FACTORING:
            budget.work += 1
            own, column = slice(whole.indptr[entering], whole.indptr[entering + 1]), np.zeros(n)
            column[whole.indices[own]] = whole.data[own]
            rates = factors.solve(column)
            for row, earlier in since:
                _exchange(rates, row, earlier)
            ratios = np.divide(values.clip(0), rates, out=np.full(n, np.inf), where=rates > _NEGLIGIBLE)
            if not np.isfinite(ratios[row := int(ratios.argmin())]):
                return None
            if rates[row_of_t] > _NEGLIGIBLE and values[row_of_t] - ratios[row] * rates[row_of_t] < _NEGLIGIBLE:
                basis[row_of_t] = entering
                return set(basis[basis < n].tolist())
            _exchange(values, row, rates)
            since.append((row, rates))
            entering, basis[row] = (basis[row] + n) % (2 * n), entering
    return None


def _exchange(weights: Floats, row: int, rates: Floats) -> None:
    """Rewrites a vector for the basis in which the column with these rates has taken that row."""
    if step := weights[row] / rates[row]:
        weights -= step * rates
        weights[row] = step


def to_float(number: fmpq) -> float:
    return float(max(min(number, _HIGHEST), _LOWEST))
