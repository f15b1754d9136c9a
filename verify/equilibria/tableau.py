"""Exact pivoting on the polytope {x >= 0 : Mx <= 1}, for a matrix M of positive integers."""

import math
from collections.abc import Iterator, Sequence
from copy import copy

from nashcheck.core.budget import Budget, BudgetSpentError


class Tableau:
    """A fraction-free dictionary: `det * basic[i] + sum(rows[i][j] * nonbasic[j]) = rows[i][-1]`.

    Variables below `dimension` are coordinates and the rest are slacks. Ties are broken lexicographically, so the bases
    met are the vertices of a perturbed simple polytope: no path cycles, and every true vertex is among them.
    `bounds` of at least 0 may take the place of the 1s, and M may have any integers that keep the polytope bounded.
    """

    def __init__(self, matrix: Sequence[Sequence[int]], budget: Budget, bounds: Sequence[int] = ()) -> None:
        self.dimension = len(matrix[0])
        self.rows = [[*row, bound] for row, bound in zip(matrix, bounds or [1] * len(matrix), strict=True)]
        self.nonbasic = list(range(self.dimension))
        self.basic = list(range(self.dimension, self.dimension + len(matrix)))
        self.det = 1
        self._budget, self._entries = budget, len(matrix) * (self.dimension + 1)

    def without(self, coordinates: int) -> "Tableau":
        """A copy that holds at 0 for good those of this mask's coordinates that are not basic."""
        other = copy(self)
        kept = [j for j, v in enumerate(self.nonbasic) if v >= self.dimension or not coordinates >> v & 1]
        other.basic, other.nonbasic = self.basic.copy(), [self.nonbasic[j] for j in kept]
        kept.append(-1)
        other.rows, other._entries = [[row[j] for j in kept] for row in self.rows], len(self.rows) * len(kept)
        self._budget.tick(5 + other._entries // 20)
        return other

    def pivot(self, r: int, c: int) -> None:
        """Swaps `basic[r]` with `nonbasic[c]`. Doing it again undoes it."""
        self._budget.tick(self._entries * (1 + self.det.bit_length() // 150) ** 2 // 5 + 5)
        rows, det, source = self.rows, self.det, self.rows[r]
        pivot = source[c]
        for i, row in enumerate(rows):
            if i != r:
                factor = row[c]
                rows[i] = [(entry * pivot - factor * other) // det for entry, other in zip(row, source, strict=True)]
                rows[i][c] = -factor
        source[c], self.det = det, pivot
        self.basic[r], self.nonbasic[c] = self.nonbasic[c], self.basic[r]

    def leaving(self, c: int) -> int:
        """The row whose variable reaches zero first as `nonbasic[c]` grows."""
        rows, best, slacks = self.rows, -1, None
        for i, row in enumerate(rows):
            if row[c] > 0:
                order = -1 if best < 0 else row[-1] * rows[best][c] - rows[best][-1] * row[c]
                if order == 0:
                    slacks = slacks or sorted((v, j) for j, v in enumerate(self.nonbasic) if v >= self.dimension)
                    order = self._tie_order(i, best, c, slacks)
                if order < 0:
                    best = i
        return best

    def _tie_order(self, i: int, other: int, c: int, slacks: list[tuple[int, int]]) -> int:
        """By the first slack in whose coefficients the rows differ. `slacks` has the nonbasic ones, with columns."""
        first, second = self.rows[i], self.rows[other]
        mine = self.basic[i] if self.basic[i] >= self.dimension else math.inf
        theirs = self.basic[other] if self.basic[other] >= self.dimension else math.inf
        for variable, j in slacks:
            if variable > mine or variable > theirs:
                break
            if order := first[j] * second[c] - second[j] * first[c]:
                return order
        return 1 if mine < theirs else -1

    def point(self) -> list[int]:
        """The coordinates and then the slacks, times `det`."""
        values = [0] * (self.dimension + len(self.basic))
        for variable, row in zip(self.basic, self.rows, strict=True):
            values[variable] = row[-1]
        return values

    def minimise(self, prices: dict[int, int], columns: Sequence[int] | None = None) -> list[int]:
        """Pivots to a minimum of the priced sum of variables, in `columns` or in all, and returns the reduced costs."""
        while True:
            rows = [(prices[v], row) for v, row in zip(self.basic, self.rows, strict=True) if v in prices]
            costs = [
                self.det * prices.get(variable, 0) - sum(price * row[j] for price, row in rows)
                for j, variable in enumerate(self.nonbasic)
            ]
            c = min(range(len(costs)) if columns is None else columns, key=costs.__getitem__, default=None)
            if c is None or costs[c] >= 0:
                return costs
            self.pivot(self.leaving(c), c)

    def enter_face(self, zero: list[int]) -> list[int] | None:
        """Moves to the face on which the variables `zero` vanish, and returns the columns that stay within it."""
        costs = self.minimise(dict.fromkeys(zero, 1))
        point = self.point()
        return None if any(point[v] for v in zero) else [j for j, cost in enumerate(costs) if cost == 0]

    def vertices(self, columns: Sequence[int], *, all_or_none: bool = False) -> Iterator[list[int]]:
        """The `point` of each vertex that pivots in `columns` reach, once each."""
        return filter(None, self.bases(columns, all_or_none=all_or_none))

    def bases(self, columns: Sequence[int], *, all_or_none: bool = False) -> Iterator[list[int] | None]:
        """For each basis that pivots in `columns` reach, its `point`, or None if that has come before.

        With `all_or_none`, the budget is spent as soon as it cannot cover a pivot to and from each basis in sight.
        """
        basis = sum(1 << variable for variable in self.basic)
        visited, in_sight, supports = {basis}, {basis}, set()
        # For each basis on the path: its pivots that are not yet tried, and the pivot that leads back from it.
        path: list[tuple[Iterator[tuple[int, int, int]], tuple[int, int] | None]] = []
        back, budget = None, self._budget
        while True:
            support = sum(1 << v for v, row in zip(self.basic, self.rows, strict=True) if row[-1])
            if support == basis or support not in supports:
                if support != basis:
                    supports.add(support)
                yield self.point()
            else:
                yield None
            pivots = zip(map(self.leaving, columns), columns, strict=True)
            moves = [(r, c, basis ^ (1 << self.basic[r]) ^ (1 << self.nonbasic[c])) for r, c in pivots]
            path.append((iter(moves), back))
            if all_or_none and budget.work_limit < math.inf:
                in_sight.update(move[2] for move in moves)
                if budget.spent + 2 * (len(in_sight) - len(visited)) * (self._entries // 5) > budget.work_limit:
                    raise BudgetSpentError
            while not (move := next((move for move in path[-1][0] if move[2] not in visited), None)):
                if not (back := path.pop()[1]):
                    return
                self.pivot(*back)
            back, basis = move[:2], move[2]
            visited.add(basis)
            self.pivot(*back)
