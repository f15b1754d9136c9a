"""The real algebra, against oracles of its own."""

import itertools
import random

import numpy as np
import pytest
import sympy
from flint import fmpq_mpoly_ctx
from scipy.optimize import linprog

import nashcheck
from nashcheck.core.budget import Budget
from nashcheck.verify.algebra.assumptions import Assumptions
from nashcheck.verify.algebra.groebner import groebner
from nashcheck.verify.algebra.linear import has_solution
from nashcheck.verify.algebra.polynomials import NONNEGATIVE, NONZERO, POSITIVE, ZERO
from nashcheck.verify.algebra.solutions import real_solutions

a, b = sympy.symbols("a b", positive=True)
t = sympy.Symbol("t", real=True)


def test_linear_conditions_agree_with_a_linear_program():
    draw, gens, answers = np.random.default_rng(0), fmpq_mpoly_ctx.get(("x", 4)).gens(), set()
    for _ in range(60):
        rows, kinds = draw.integers(-2, 3, (7, 5)), draw.choice(3, 7, p=(0.5, 0.35, 0.15))
        forms = [sum(int(c) * x for c, x in zip(row, (*gens, 1), strict=True)) for row in rows]
        found = has_solution(
            [(f, (POSITIVE, NONNEGATIVE, ZERO)[k]) for f, k in zip(forms, kinds, strict=True)], Budget()
        )
        # The largest margin by which the strict inequalities can hold.
        left, equal = np.c_[-rows[:, :4], kinds == 0], kinds == 2
        bounds = [(None, None)] * 4 + [(None, 1)]
        best = linprog([0, 0, 0, 0, -1], left, rows[:, 4], left[equal], rows[equal, 4], bounds)
        assert found == (best.success and best.fun < -1e-9)
        answers.add(found)
    assert answers == {True, False}


def test_a_hyperplane_may_hold_all_that_is_left():
    x, y = fmpq_mpoly_ctx.get(("x", 2)).gens()
    wedge = [(x, NONNEGATIVE), (y, NONNEGATIVE), (x - y, NONZERO)]
    assert [has_solution([*wedge, (size - x - y, NONNEGATIVE)], Budget()) for size in (0, 1)] == [False, True]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(30))
def test_a_shortened_condition_holds_just_where_the_polynomials_are_positive(seed):
    draw = random.Random(seed)

    def factor():
        return sum(draw.randint(-2, 2) * term for term in draw.sample([1, a, b, t, a * b, a**2, t**2, a * t], 3))

    given = Assumptions(draw.choice([sympy.true, a > b, sympy.Eq(a, b), (t >= 1) | (a < 1)]), Budget())
    expressions, ring = [factor() * factor() ** draw.randint(0, 2) for _ in range(3)], given.ring([a, b, t])
    found = given.positivity([ring.product(sympy.Add(each)) for each in expressions], ring)
    for values in itertools.product([sympy.S.Half, 1, 2, 5], [sympy.S.Half, 1, 2], [-2, -1, 0, 1, 3]):
        point = dict(zip((a, b, t), map(sympy.Rational, values), strict=True))
        if given.condition.xreplace(point):
            least = min(sympy.Add(each).xreplace(point) for each in expressions)
            assert bool(found.condition.xreplace(point)) == bool(least > 0)
            assert least < 0 or not found.always_broken


def test_real_solutions_leave_out_complex_ones_and_count_a_double_one_once():
    x, y = unknowns = fmpq_mpoly_ctx.get(("x", 2), "degrevlex").gens()
    basis = groebner([(x**2 - 2) * (x**2 + 1), (y - x**3) ** 2], Budget())
    found = sorted([float(root.value(v)) for v in unknowns] for root in real_solutions(basis, unknowns, Budget()))
    assert np.allclose(found, [[-(2**0.5), -(8**0.5)], [2**0.5, 8**0.5]])


def test_a_float_with_many_digits_keeps_them():
    above_one = sympy.Float("1.000000000000000000000000000001", 40)
    game = nashcheck.load(sympy.Matrix([[above_one * a, 0], [0, 1]]))
    assert game.payoffs[0, 0, 0] == (1 + sympy.Rational(1, 10**30)) * a
    assert nashcheck.step_conditions(sympy.Symbol("n") ** -above_one).sum_diverges is False
