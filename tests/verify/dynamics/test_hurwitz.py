"""Characteristic polynomials in symbols."""

import numpy as np
import pytest
import sympy

from nashcheck.core.budget import Budget
from nashcheck.verify.algebra.hurwitz import characteristic_factors
from nashcheck.verify.algebra.polynomials import Ring

s, a, b = sympy.symbols("s a b")
ENTRIES = np.array([*map(sympy.Integer, (0, 0, 1, -1, 2)), a, -b, a * b, 1 / a, a - b])


@pytest.mark.parametrize("decay_alike", [False, True])
def test_the_factors_multiply_to_the_characteristic_polynomial(decay_alike):
    draws, at = np.random.default_rng(0), {a: sympy.Rational(17, 5), b: sympy.Rational(-13, 7)}
    for half in (1, 2, 3) * 3:
        matrix, ring = draws.choice(ENTRIES, (2 * half, 2 * half)), Ring([s, a, b])
        if decay_alike:
            matrix[half:, half:] = np.eye(half, dtype=int) * draws.choice(ENTRIES)
        factors = characteristic_factors(matrix, [], ring, Budget())
        found = sympy.Poly(sympy.Mul(*(ring.expression(f) ** power for f, power in factors)).xreplace(at), s)
        assert found.monic().all_coeffs() == sympy.Matrix(matrix).xreplace(at).charpoly().all_coeffs()
