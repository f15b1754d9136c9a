"""Finds rational weights for which some combinations of polynomials are all nonnegative, as the checker tests it.

Each combination is a list of matrices that must be semidefinite. At any solution most are singular, so rounding
would spoil them. So the program maximises their least eigenvalue; if that is 0, the kernels that it shows become exact
equations, and it starts again on that face of the cone. See Borwein and Wolkowicz (1981), "Regularizing the abstract
convex program". Clarabel is called without cvxpy, which takes longer to load than these programs take to solve.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias

import clarabel
import numpy as np
from flint import fmpq, fmpq_mat
from scipy import linalg, sparse

from nashcheck.core.arrays import Floats, Indices
from nashcheck.core.budget import Budget
from nashcheck.verify.certificates.chain_values import fraction
from nashcheck.verify.certificates.plain.laurent import Laurent, Monomial, forms_by_monomial

# The coefficient of each weight in an entry of a matrix, or in an equation.
Row: TypeAlias = dict[int, Fraction]

# The diagonal entries have a mean of 1. A smaller margin is within the solver's own error.
_LEAST_MARGIN = 1e-8
# Entries and eigenvalues below the first of these that finds any are taken to be 0. The rest wait for the next round.
_ZEROS = (1e-7, 1e-6, 1e-5)
# A kernel that is not along the axes is taken to have ratios as simple as this.
_KERNEL_DENOMINATOR = 24
_MOST_WEIGHTS = 1200


class _Block(NamedTuple):
    """A matrix of the `condition`. It is 1 by 1, with the name "", for a polynomial in the parameters alone."""

    condition: str
    monomial: Monomial
    entries: dict[tuple[str, str], Row]
    names: list[str]

    def entry(self, a: str, b: str) -> Row:
        return self.entries.get((min(a, b), max(a, b)), {})

    @property
    def triangle(self) -> list[tuple[str, str]]:
        """In Clarabel's order."""
        return [(a, b) for j, b in enumerate(self.names) for a in self.names[: j + 1]]


def nonnegative_weights(
    columns: Sequence[Mapping[str, Laurent]],
    budget: Budget,
    *,
    strict: Collection[str],
    vanishing: Collection[str] = (),
    largest_step: Fraction | None = None,
) -> Iterator[list[Fraction]]:
    """Candidates, the shortest first. A column has what its weight adds to each condition.

    The `strict` conditions must not be 0, and the `vanishing` ones must. The last weight that is not 0 is 1 or -1.
    """
    if len(columns) > _MOST_WEIGHTS:
        return
    blocks, equations = _blocks(columns, vanishing, largest_step, budget)
    scales, units = _scales(blocks, equations, len(columns))
    while True:
        budget.tick(2000 + 50 * len(columns))
        free = list(exact := _solutions(equations, len(columns)))
        basis = np.zeros((len(columns), len(free)))
        for i, (j, solution) in enumerate(exact.items()):
            basis[list(solution), i] = np.array(list(solution.values()), float) * units[j]
        matrix, places = _stacked(blocks, scales, len(columns))
        # A sum that cancels exactly leaves only rounding in floats.
        stack = sparse.csr_array(matrix)
        matrix, size = stack @ basis, abs(stack) @ abs(basis)
        matrix[abs(matrix) <= 1e-13 * size] = 0
        if _drop_axes(blocks, equations, [~matrix[at.diagonal()].any(axis=1) for at in places]):
            continue
        if not set(strict) <= {block.condition for block in blocks}:
            return
        budget.tick(2000 + matrix.size * len(free) // 100)
        point, margin = _widest(matrix, places)
        if margin > _LEAST_MARGIN:
            break
        values = [(matrix @ point)[at] for at in places]
        if not (margin > -_ZEROS[0] and _reduce(blocks, equations, values, scales)):
            return
    if free[-1] == len(columns) - 1 and point[-1]:
        point = point / abs(point[-1] * units[-1])
    for digits in range(14):
        grid = Fraction(10) ** (int(np.log10(abs(point).max()) // 1) - digits)
        rounded = [round(value / grid) * grid for value in point]
        entries = matrix @ np.array(rounded, float)
        if all(np.linalg.eigvalsh(entries[at])[0] > 0 for at in places):
            weights = [Fraction(0)] * len(columns)
            for value, (j, solution) in zip(rounded, exact.items(), strict=True):
                for index, coefficient in solution.items():
                    weights[index] += coefficient * value * Fraction(10) ** round(np.log10(units[j]))
            last = abs(next(filter(None, reversed(weights))))
            yield [weight / last for weight in weights]


def _blocks(
    columns: Sequence[Mapping[str, Laurent]], vanishing: Collection[str], largest_step: Fraction | None, budget: Budget
) -> tuple[list[_Block], list[Row]]:
    degrees = defaultdict[str, int](int)
    for condition, polynomial in (item for column in columns for item in column.items()):
        degrees[condition] = max([degrees[condition], *(dict(each).get("step", 0) for each in polynomial.terms)])
    rows = defaultdict[tuple[str, Monomial, tuple[str, ...]], Row](dict)
    for index, column in enumerate(columns):
        for condition, polynomial in column.items():
            budget.tick(50 * len(polynomial.terms))
            for monomial, form in forms_by_monomial(polynomial, largest_step, degrees[condition]).items():
                for unknowns, coefficient in form.items():
                    if coefficient:
                        rows[condition, monomial, unknowns][index] = coefficient
    matrices, equations = defaultdict[tuple[str, Monomial], dict[tuple[str, str], Row]](dict), []
    for (condition, monomial, unknowns), row in rows.items():
        if len(unknowns) == 1 or condition in vanishing:
            equations.append(row)
        else:
            a, b = unknowns or ("", "")
            matrices[condition, monomial][a, b] = row if a == b else {k: c / 2 for k, c in row.items()}
    blocks = [_Block(*key, own, sorted({name for pair in own for name in pair})) for key, own in matrices.items()]
    return blocks, equations


def _scales(
    blocks: Sequence[_Block], equations: Sequence[Row], count: int
) -> tuple[dict[tuple[str, Monomial, str], float], Floats]:
    """For each row of each matrix, and as powers of 10 for each weight: factors that bring all coefficients near 1.

    So the units of the payoffs and of time do not matter. See Curtis and Reid (1972).
    """
    axes = [(block.condition, block.monomial, name) for block in blocks for name in block.names]
    place, size = {axis: count + i for i, axis in enumerate(axes)}, count + len(axes)
    rows = [
        ([place[block.condition, block.monomial, name] for name in pair], row)
        for block in blocks
        for pair, row in block.entries.items()
    ]
    # An equation has a factor of its own. It alone may tie a weight, such as that of D, to the others.
    rows += [([i, i], row) for i, row in enumerate(equations, size)]
    incidences = [(index, *own) for own, row in rows for index in row]
    logarithms = [-np.log10(abs(float(coefficient))) for _, row in rows for coefficient in row.values()]
    ones, starts = np.ones(3 * len(incidences)), np.arange(0, 3 * len(incidences) + 1, 3)
    system = sparse.csr_array((ones, np.ravel(incidences), starts), shape=(len(incidences), size + len(equations)))
    found = sparse.linalg.lsqr(system, np.array(logarithms))[0]
    return dict(zip(axes, 10 ** found[count:size], strict=True)), 10 ** np.round(found[:count])


def _solutions(equations: Sequence[Row], count: int) -> dict[int, Row]:
    """A basis of them, each under the weight that is 1 in it and 0 in the others. The last are the first to be free."""
    rows, zeros = [{j: c for j, c in row.items() if c} for row in equations], set[int]()
    # Most equations only say that one weight is 0.
    while alone := {j for row in rows if len(row) == 1 for j in row}:
        rows = [{j: c for j, c in row.items() if j not in alone} for row in rows if len(row) > 1]
        zeros |= alone
    tied = sorted({j for row in rows for j in row})
    matrix, places = fmpq_mat(len(rows), len(tied)), {j: i for i, j in enumerate(tied)}
    for i, row in enumerate(rows):
        for j, coefficient in row.items():
            matrix[i, places[j]] = fmpq(coefficient.numerator, coefficient.denominator)
    basis, (reduced, rank) = {j: {j: Fraction(1)} for j in range(count) if j not in zeros}, matrix.rref()
    for entries in reduced.tolist()[:rank]:
        (pivot, _), *others = ((j, c) for j, c in zip(tied, entries, strict=True) if c)
        del basis[pivot]
        for j, entry in others:
            basis[j][pivot] = -fraction(entry)
    return basis


def _stacked(
    blocks: Sequence[_Block], scales: Mapping[tuple[str, Monomial, str], float], count: int
) -> tuple[Floats, list[Indices]]:
    """A row for each entry of each triangle, and where each matrix has its entries among those."""
    matrix, places, first = np.zeros((sum(len(block.triangle) for block in blocks), count)), [], 0
    for block in blocks:
        sides = range(len(block.names))
        places.append(np.array([[first + math.comb(max(i, j) + 1, 2) + min(i, j) for j in sides] for i in sides]))
        for a, b in block.triangle:
            scale = scales[block.condition, block.monomial, a] * scales[block.condition, block.monomial, b]
            row = block.entry(a, b)
            matrix[first, list(row)] = [float(coefficient) * scale for coefficient in row.values()]
            first += 1
    return matrix, places


def _widest(matrix: Floats, places: Sequence[Indices]) -> tuple[Floats, float]:
    """The point that maximises the least eigenvalue of all the matrices, and that margin."""
    is_diagonal = np.zeros(len(matrix))
    is_diagonal[np.concatenate([at.diagonal() for at in places])] = 1
    cones = [clarabel.PSDTriangleConeT(len(at)) if len(at) > 1 else clarabel.NonnegativeConeT(1) for at in places]
    entries = np.column_stack([-matrix * np.where(is_diagonal, 1, np.sqrt(2))[:, None], is_diagonal])
    constraints = sparse.csc_matrix(np.vstack([np.append(is_diagonal @ matrix, 0), entries]))
    settings, size = clarabel.DefaultSettings(), matrix.shape[1] + 1
    settings.verbose, settings.max_threads = False, 1
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = _LEAST_MARGIN / 100
    bounds, cost = np.append(is_diagonal.sum(), np.zeros(len(matrix))), np.append(np.zeros(size - 1), -1)
    problem = sparse.csc_matrix((size, size)), cost, constraints, bounds, [clarabel.ZeroConeT(1), *cones]
    # An inaccurate solution is still only a candidate.
    *point, margin = np.nan_to_num(clarabel.DefaultSolver(*problem, settings).solve().x)
    return np.array(point), margin


def _drop_axes(blocks: list[_Block], equations: list[Row], zeros: Sequence[Iterable[object]]) -> bool:
    """Whether there are any `zeros` on the diagonals. Their rows must then be 0, and leave the matrices."""
    for block, own in zip(blocks, zeros, strict=True):
        for name in [name for name, is_zero in zip(block.names, own, strict=True) if is_zero]:
            equations += filter(None, (block.entry(name, other) for other in block.names))
            block.names.remove(name)
    blocks[:] = [block for block in blocks if block.names]
    return any(map(any, zeros))


def _reduce(
    blocks: list[_Block],
    equations: list[Row],
    values: Sequence[Floats],
    scales: Mapping[tuple[str, Monomial, str], float],
) -> bool:
    """Whether the `values` of the matrices show a smaller face, to which the program is then held."""
    for zero in _ZEROS:
        if _drop_axes(blocks, equations, [value.diagonal() < zero for value in values]):
            return True
        before = len(equations)
        for block, value in zip(blocks, values, strict=True):
            eigenvalues, vectors = np.linalg.eigh(value)
            kernel = vectors[:, eigenvalues < zero].T * [scales[(*block[:2], name)] for name in block.names]
            if len(kernel):
                equations += _hold_to_kernel(block, kernel)
        if len(equations) > before:
            blocks[:] = [block for block in blocks if block.names]
            return True
    return False


def _hold_to_kernel(block: _Block, kernel: Floats) -> list[Row]:
    """The equations that put these rows in the matrix's kernel. For each, one row and column then leave the matrix."""
    pivots, names, equations = linalg.qr(kernel, pivoting=True)[2][: len(kernel)], list(block.names), list[Row]()
    for vector in np.linalg.solve(kernel[:, pivots], kernel):
        ratios = [Fraction(entry).limit_denominator(_KERNEL_DENOMINATOR) for entry in vector]
        for a in names:
            equations.append(row := defaultdict[int, Fraction](Fraction))
            for ratio, b in zip(ratios, names, strict=True):
                for index, coefficient in block.entry(a, b).items():
                    row[index] += ratio * coefficient
    block.names[:] = [name for i, name in enumerate(names) if i not in pivots]
    return equations
