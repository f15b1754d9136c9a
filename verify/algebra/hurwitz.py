"""Characteristic polynomials, and their Liénard-Chipart conditions (Gantmacher, The Theory of Matrices, chapter XV)."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import partial, reduce
from itertools import chain, count

import numpy as np
import sympy
from flint import fmpq, fmpq_mat, fmpq_mpoly, fmpz_poly

from nashcheck.core.arrays import Exact
from nashcheck.core.budget import Budget, BudgetSpentError
from nashcheck.core.errors import UndecidedError
from nashcheck.verify.algebra.polynomials import Matrix, Product, Ring, coefficients, over_one_denominator

S = sympy.Symbol("s")
_MOST_TERMS = 6000
# A determinant that may have more terms than this is not begun, as nothing could interrupt it.
_MOST_EXPANDED = 10**8
_TOO_LONG = "the condition has too many terms to be of use; set more of the parameters"


def characteristic(matrix: sympy.Matrix) -> fmpz_poly:
    """The characteristic polynomial of a rational matrix, times the least positive number that clears its fractions."""
    return fmpq_mat(matrix.rows, matrix.cols, [fmpq(entry.p, entry.q) for entry in matrix]).charpoly().numer()


def in_s(polynomial: fmpz_poly) -> sympy.Poly:
    return sympy.Poly([int(c) for c in polynomial.coeffs()[::-1]], S)


def variable_beside(parameters: Sequence[sympy.Symbol]) -> sympy.Symbol:
    """The variable of a characteristic polynomial: s, unless a parameter has that name."""
    names = chain("sz", (f"s_{index}" for index in count()))
    return sympy.Symbol(next(name for name in names if name not in map(str, parameters)))


def characteristic_factors(
    matrix: Exact, more_roots: Sequence[sympy.Expr], ring: Ring, budget: Budget
) -> list[tuple[fmpq_mpoly, int]]:
    """The irreducible factors, with their powers, that hold the variable, which is the ring's first symbol."""
    s = ring.context.gen(0)
    polynomials = [bottom * s - top for top, bottom in map(ring.fraction, map(sympy.Add, more_roots))]
    if len(matrix):
        rows = []
        for i, entries in enumerate(matrix):
            tops, bottom = over_one_denominator([ring.fraction(sympy.Add(entry)) for entry in entries])
            rows.append([bottom * s * int(i == j) - top for j, top in enumerate(tops)])
        degrees = np.sum([np.max([entry.degrees() for entry in row], axis=0) for row in rows], axis=0)
        if min(math.prod(degrees + 1), math.prod(sum(map(len, row)) for row in rows)) > _MOST_EXPANDED:
            raise UndecidedError(_TOO_LONG)
        total = ring.determinant(_halved(rows), partial(_pay_for_pivot, budget, []))
        polynomials.append(total / reduce(fmpq_mpoly.gcd, coefficients(total, 0)))
    powers = sum((Counter(ring.factors(_small(polynomial))) for polynomial in polynomials), Counter[int]())
    factors = ((ring.irreducibles[factor], power) for factor, power in powers.items() if 0 in ring.variables[factor])
    return sorted(factors, key=lambda item: (item[0].degrees()[0], len(item[0])))


def _halved(rows: Matrix) -> Matrix:
    """With the same determinant. Memories that decay alike give the blocks (A, B; C, pI), and so det(pA - BC)."""
    half, p = len(rows) // 2, rows[-1][-1]
    upper, lower = range(half), range(half, len(rows))
    if len(rows) % 2 or any(rows[i][j] != p * int(i == j) for i in lower for j in lower):
        return rows
    return [[p * rows[i][j] - sum(rows[i][k] * rows[k][j] for k in lower) for j in upper] for i in upper]


def _pay_for_pivot(budget: Budget, sizes: list[tuple[int, int]], rows: Matrix) -> None:
    _pay(budget, sizes, rows[0], [left**2 for left in range(len(rows) - 1, 0, -1)])


def _pay(budget: Budget, sizes: list[tuple[int, int]], row: Sequence[fmpq_mpoly], counts: Sequence[int]) -> None:
    """For the next step of an elimination. It and the later ones make `counts` entries from rows such as this.

    An entry takes products and a quotient, term by term. Entries are minors, whose terms and bits grow at least as they
    last did, which `sizes` remembers. If that alone would pass the limit on work, the rest is not begun.
    """
    sizes.append((max(map(len, row)), bits(row[0])))
    (terms, height), (more, higher) = sizes[-1], np.maximum(np.subtract(sizes[-1], sizes[-2:][0]), 0).tolist()
    costs = [
        count * (terms + k * more) ** 2 * (1 + (height + k * higher) // 200) // 12 for k, count in enumerate(counts)
    ]
    if budget.spent + sum(costs) > budget.work_limit:
        raise BudgetSpentError
    budget.tick(sum(costs[:1]))


def _small(polynomial: fmpq_mpoly) -> fmpq_mpoly:
    if len(polynomial) > _MOST_TERMS:
        raise UndecidedError(_TOO_LONG)
    return polynomial


def bits(polynomial: fmpq_mpoly) -> int:
    return max((int(c.height_bits()) for c in polynomial.coeffs()), default=0)


def stability_conditions(factor: fmpq_mpoly, budget: Budget) -> list[Product]:
    """Products that are all positive exactly when every root has a negative real part.

    One that is negative proves a root with a positive real part. Each is signed as for the monic polynomial.
    """
    row = coefficients(factor, 0)[::-1]
    lead, degree = row[0], len(row) - 1
    conditions: list[Product] = [[coefficient, lead] for coefficient in row[1:]]
    # Routh's table without fractions: its first column holds the Hurwitz minors. Only every other one is needed.
    zero, one = factor * 0, factor**0
    upper, lower, divisors = row[::2], row[1::2], [one, one]
    sizes: list[tuple[int, int]] = []
    for order in range(2, degree):
        if divisors[0].is_zero():
            return [*conditions, [zero]]
        _pay(budget, sizes, lower, [(degree - later) // 2 + 2 for later in range(order, degree)])
        padded = [*lower[1:], zero]
        entries = [(lower[0] * a - upper[0] * b) / divisors[0] for a, b in zip(upper[1:], padded, strict=False)]
        upper, lower, divisors = lower, list(map(_small, entries)), [divisors[1], lower[0]]
        if (degree - order) % 2:
            conditions.append([lower[0], lead ** (order % 2)])
    return conditions
