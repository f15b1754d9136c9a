"""The best distribution that meets linear conditions, exactly: maximise c·x over x ≥ 0, Σx ≤ 1 and R x ≥ 0.

With slacks s, the constraints are A x + s = (1, 0, …, 0), where A is a row of ones above −R. A basis names as many
cells as tight rows, and gives x and the dual prices y by two exact solves. HiGHS proposes it. Where rounding has left
an entry of x, s, y or the reduced costs Aᵀy − c negative, HiGHS is given the same program about that point, magnified
until the fault has size 1. That is the iterative refinement of Gleixner, Steffy and Wolter (2016).
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from flint import fmpz_mat

from nashcheck.core.arrays import Exact, Floats, Indices
from nashcheck.core.budget import Budget
from nashcheck.verify.certificates.chain_values import whole_solution
from nashcheck.verify.equilibria.highs import TIGHT, basis_of, solution_of
from nashcheck.verify.equilibria.tableau import Tableau

if TYPE_CHECKING:
    import highspy

# A round gains about seven digits, and random games need up to three.
_ROUNDS = 30
# Rounds do the work of a tight tolerance, and the rows are scaled already. With either, HiGHS can wander for minutes.
_OPTIONS = dict.fromkeys(TIGHT, 1e-7) | {"simplex_scale_strategy": 0}
# What is so many times the fault has no part in mending it, and larger numbers would only cost HiGHS its digits.
_FAR = 10**12
# An estimate is rounded to multiples of one over this, which is finer than HiGHS's tolerances.
_GRAIN = 2**36


class SparseMatrix(NamedTuple):
    """Python integers, each with its row and its column. The rows ascend."""

    height: int
    rows: Indices
    columns: Indices
    entries: Exact


class Optimum(NamedTuple):
    """`weights` is x up to a factor. `prices` over `unit` solve the dual: no cell of c + Rᵀy is above the maximum.

    If no distribution meets the conditions, x and the maximum are 0, so the prices prove that.
    """

    weights: list[int]
    prices: list[int]
    unit: int


def optima(worth: Exact, conditions: SparseMatrix, budget: Budget) -> Iterator[Optimum]:
    """For positive integers c. First by refinement, if that ends, and last by exact pivots alone."""
    if refined := _Refinement(worth, conditions).optimum(budget):
        yield refined
    yield _exact_simplex(worth, conditions, budget)


def estimate(worth: Exact, conditions: SparseMatrix, budget: Budget) -> Optimum | None:
    """What HiGHS takes for the optimum, rounded. Nothing is negative, and nothing more is promised."""
    return _Refinement(worth, conditions).estimate(budget)


class _Refinement:
    def __init__(self, worth: Exact, conditions: SparseMatrix) -> None:
        self.worth, self.width, self.height = worth, len(worth), conditions.height + 1
        self.rows = np.concatenate([np.zeros(self.width, np.int64), conditions.rows + 1])
        self.columns = np.concatenate([np.arange(self.width), conditions.columns])
        self.entries = np.concatenate([np.ones(self.width, object), -conditions.entries])
        # HiGHS sees each row over a power of two near its largest entry.
        largest = np.ones(self.height, object)
        np.maximum.at(largest, self.rows, abs(self.entries))
        self.scales = np.array([1 << size.bit_length() - 1 for size in largest], object)
        self.floats = (self.entries / self.scales[self.rows]).astype(float)

    def estimate(self, budget: Budget) -> Optimum | None:
        n, best, top = self.width, self.worth.max(), self.scales.max()
        starts, bounds = np.searchsorted(self.rows, range(self.height)).astype(np.int32), np.eye(1, self.height)[0]

        def build(highs: "highspy.Highs") -> None:
            highs.addVars(n, np.zeros(n), np.full(n, np.inf))
            highs.changeColsCost(n, np.arange(n, dtype=np.int32), (-self.worth / best).astype(float))
            columns = self.columns.astype(np.int32)
            highs.addRows(self.height, bounds - np.inf, bounds, len(columns), starts, columns, self.floats)

        if (found := solution_of(build, time_limit=max(budget.remaining, 0.01), presolve="off", **_OPTIONS)) is None:
            return None
        x, y = ([max(round(value * _GRAIN), 0) for value in own.tolist()] for own in (found[0], -found[1]))
        return Optimum(x, (np.array(y, object) * best * (top // self.scales))[1:].tolist(), _GRAIN * top)

    def optimum(self, budget: Budget) -> Optimum | None:
        # The best cell alone solves the dual, so the dual simplex method can start at once.
        cells, tight = np.array([self.worth.argmax()]), np.zeros(1, np.int64)
        for _ in range(_ROUNDS):
            budget.tick(len(self.entries) + len(cells) ** 3 // 100)
            try:
                (x, slacks, total), (y, reduced, unit) = self._primal(cells, tight), self._dual(cells, tight)
            except ZeroDivisionError:
                return None
            top = self.scales.max()
            values = np.concatenate([x * top, slacks * (top // self.scales)])
            costs = np.concatenate([reduced, y * self.scales])
            if min(values) >= 0 and min(costs) >= 0:
                return Optimum(x.tolist(), y[1:].tolist(), unit)
            room, charges = _magnified(values, total * top), _magnified(costs, unit * self.worth.max())
            if (basis := self._next_basis(cells, tight, room, charges, budget)) is None:
                return None
            cells, tight = basis
        return None

    def _square(self, cells: Indices, tight: Indices) -> Exact:
        inside = np.isin(self.rows, tight) & np.isin(self.columns, cells)
        at = np.searchsorted(tight, self.rows[inside]), np.searchsorted(cells, self.columns[inside])
        square = np.zeros((len(tight), len(cells)), object)
        square[at] = self.entries[inside]
        return square

    def _primal(self, cells: Indices, tight: Indices) -> tuple[Exact, Exact, int]:
        """The numerators of x and s, and their denominator."""
        x, slacks = np.zeros(self.width, object), np.zeros(self.height, object)
        x[cells], total = _solved(self._square(cells, tight), (tight == 0).astype(int))
        used, slacks[0] = np.isin(self.columns, cells), total
        np.subtract.at(slacks, self.rows[used], self.entries[used] * x[self.columns[used]])
        return x, slacks, total

    def _dual(self, cells: Indices, tight: Indices) -> tuple[Exact, Exact, int]:
        """The numerators of y and Aᵀy − c, and their denominator."""
        y = np.zeros(self.height, object)
        y[tight], unit = _solved(self._square(cells, tight).T, self.worth[cells])
        used, reduced = np.isin(self.rows, tight), -self.worth * unit
        np.add.at(reduced, self.columns[used], self.entries[used] * y[self.rows[used]])
        return y, reduced, unit

    def _next_basis(
        self, cells: Indices, tight: Indices, room: Floats, charges: Floats, budget: Budget
    ) -> tuple[Indices, Indices] | None:
        """Minimises charges·Δ over the changes Δ ≥ −room of (x, s) that keep the constraints."""
        from highspy import HighsBasis, HighsBasisStatus

        slacks, zeros = np.arange(self.height, dtype=np.int32), np.zeros(self.height)
        starts = np.searchsorted(self.rows, slacks).astype(np.int32)
        is_basic = np.concatenate([np.isin(np.arange(self.width), cells), ~np.isin(slacks, tight)])
        start, statuses = HighsBasis(), (HighsBasisStatus.kLower, HighsBasisStatus.kBasic)
        start.col_status, start.row_status = [statuses[each] for each in is_basic.tolist()], [statuses[0]] * self.height

        def build(highs: "highspy.Highs") -> None:
            n, none = self.width, np.full(len(room), np.inf)
            highs.addVars(n, -room[:n], none[:n])
            highs.changeColsCost(n, np.arange(n, dtype=np.int32), charges[:n])
            highs.addRows(
                self.height, zeros, zeros, len(self.floats), starts, self.columns.astype(np.int32), self.floats
            )
            highs.addCols(self.height, charges[n:], -room[n:], none[n:], self.height, slacks, slacks, zeros + 1)
            highs.setBasis(start)

        if (found := basis_of(build, time_limit=max(budget.remaining, 0.01), **_OPTIONS)) is None:
            return None
        basic, rows = found
        return basic[basic < self.width], np.setdiff1d(rows, basic - self.width)


def _solved(square: Exact, right: Exact) -> tuple[Exact, int]:
    size = len(right)
    matrix = fmpz_mat(size, size, square.ravel().tolist())
    numerators, denominator = whole_solution(matrix, fmpz_mat(size, 1, right.tolist()))
    return np.array(list(map(int, numerators.entries())), object), int(denominator)


def _magnified(numerators: Exact, denominator: int) -> Floats:
    """Over the size of the most negative, or as they are if none is negative."""
    fault = max(0, -min(numerators)) or denominator
    return (np.minimum(numerators, _FAR * fault) / fault).astype(float)


def _exact_simplex(worth: Exact, conditions: SparseMatrix, budget: Budget) -> Optimum:
    # Where the first row, a multiple of the total, is tight, each other row says that its condition holds.
    n, rows = len(worth), np.zeros((conditions.height + 1, len(worth)), object)
    rows[conditions.rows + 1, conditions.columns] = conditions.entries
    tableau = Tableau((abs(rows).max() + 1 - rows).tolist(), budget)
    goal = dict(enumerate(-worth))
    if (face := tableau.enter_face([n])) is None:
        # The prices of coming nearest to it have Rᵀy < 0 in whole numbers, so a multiple of them outweighs c.
        prices = dict(zip(tableau.nonbasic, tableau.minimise({n: 1}), strict=True))
        return Optimum([0] * n, [prices.get(n + row, 0) * worth.max() for row in range(1, len(rows))], 1)
    costs = tableau.minimise(goal, face)
    # With so high a price on leaving that face no reduced cost is negative, and those of the slacks solve the dual.
    prices = dict(zip(tableau.nonbasic, tableau.minimise(goal | {n: max(0, -min(costs))}), strict=True))
    return Optimum(tableau.point()[:n], [prices.get(n + row, 0) for row in range(1, len(rows))], tableau.det)
