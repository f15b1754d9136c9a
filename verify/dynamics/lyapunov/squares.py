"""Finds a combination of polynomials that is a sum of squares with given multipliers, exactly.

    Σ θ_i p_i + Σ_j g_j b_jᵀ G_j b_j = 0

is linear in θ and the Gram matrices G_j, which must be semidefinite. `nonnegative_weights` finds those in rationals.

See Peyrl and Parrilo (2008), "Computing sum of squares decompositions with rational coefficients".
"""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
import sympy
from sympy.polys.rings import PolyElement, PolyRing

from nashcheck.core.budget import Budget
from nashcheck.verify.certificates.chain_values import fraction
from nashcheck.verify.certificates.flows.claim import Polynomial, Squares
from nashcheck.verify.certificates.plain.laurent import Laurent

_MOST_UNKNOWNS = 450


class Block(NamedTuple):
    """The `multiplier` is the product of the `factors`, which are places in a claim's list."""

    factors: tuple[int, ...]
    multiplier: PolyElement
    basis: list[PolyElement]


class Square(NamedTuple):
    weight: Fraction
    factors: tuple[int, ...]
    root: PolyElement


def monomials(ring: PolyRing, low: int, high: int) -> list[PolyElement]:
    choices = (c for degree in range(low, high + 1) for c in combinations_with_replacement(ring.gens, degree))
    return [math.prod(factors, start=ring.one) for factors in choices]


def written(polynomial: PolyElement) -> Polynomial:
    return {" ".join(map(str, powers)): fraction(c) for powers, c in polynomial.terms() if c}


def written_squares(squares: Sequence[Square], divisor: Fraction = Fraction(1)) -> Squares:
    return tuple((weight / divisor, factors, written(root)) for weight, factors, root in squares)


def combination(
    terms: Sequence[PolyElement], positive: int, blocks: Sequence[Block], budget: Budget
) -> tuple[list[Fraction], list[Square]] | None:
    """θ, of which the first so many are `positive`, and the squares that make up -Σ θ_i p_i."""
    from nashcheck.verify.dynamics.dissipation.semidefinite import nonnegative_weights  # It loads the solver.

    if sum(math.comb(len(block.basis) + 1, 2) for block in blocks) > _MOST_UNKNOWNS:
        return None
    pairs = [list(combinations_with_replacement(range(len(block.basis)), 2)) for block in blocks]
    columns = [
        {
            "identity": _coefficients(block.multiplier * block.basis[i] * block.basis[j]),
            f"gram {k}": Laurent.of(f"b[{i}]") * Laurent.of(f"b[{j}]"),
        }
        for k, block in enumerate(blocks)
        for i, j in pairs[k]
    ]
    signs = [f"weight {i}" for i in range(len(terms))]
    for i, term in enumerate(terms):
        columns.append({"identity": _coefficients(term), signs[i]: Laurent.of(int(i < positive))})
    for weights in map(iter, nonnegative_weights(columns, budget, strict=signs[:positive], vanishing=["identity"])):
        parts = [
            _squares(block, dict(zip(own, weights, strict=False))) for block, own in zip(blocks, pairs, strict=True)
        ]
        if min((found := list(weights))[:positive]) > 0 and None not in parts:
            return found, [square for part in parts for square in part or ()]
    return None


def _coefficients(polynomial: PolyElement) -> Laurent:
    """Each monomial becomes a name of its own."""
    return Laurent((((powers, 1),), c) for powers, c in written(polynomial).items())


def _squares(block: Block, form: Mapping[tuple[int, int], Fraction]) -> list[Square] | None:
    """Completes the squares one by one, given the coefficient of each b_i b_j. None unless the form is semidefinite."""
    gram, squares = np.zeros((len(block.basis),) * 2, object), []
    for (i, j), coefficient in form.items():
        gram[i, j] = gram[j, i] = coefficient if i == j else coefficient / 2
    for i in range(len(gram)):
        if not gram[i].any():
            continue
        if (pivot := Fraction(gram[i, i])) <= 0:
            return None
        row = gram[i] / pivot
        root = sum(b * sympy.QQ(c.numerator, c.denominator) for c, b in zip(row, block.basis, strict=True))
        squares.append(Square(pivot, block.factors, root))
        gram = gram - np.outer(row, row) * pivot
    return squares
