"""The formulas for a face's indifferent profiles, against the payoffs themselves and the solver in numbers."""

import random
from itertools import combinations, product

import numpy as np
import pytest
import sympy

from nashcheck import ParametricGame, solve
from nashcheck.core.budget import Budget
from nashcheck.verify.algebra.assumptions import Assumptions
from nashcheck.verify.certificates.dynamics.action_values import action_values
from nashcheck.verify.equilibria.parametric.indifference import Indifference

A, B, C = sympy.symbols("a b c", positive=True)


def solver(game, one_population=False):
    return Indifference(action_values(game, one_population), Assumptions(game.domain, Budget()))


def test_hawks_and_doves():
    table = np.array([[(A - C) / 2, A], [0, A / 2]])
    face = solver(ParametricGame([table, table.T]), True).solve([(0, 1)])
    (found,) = face.found
    assert (found.strategies, found.exists.canonical) == (((A / C, 1 - A / C),), (A < C).canonical)
    assert not face.left_out


def test_what_has_no_formula_is_named():
    volunteer = np.array([[[1 - C, 1 - C], [1 - C, 1 - C]], [[1, 1], [1, 0]]])
    game = ParametricGame([volunteer.swapaxes(0, k) for k in range(3)])
    assert solver(game).solve([(0, 1)] * 3).left_out == {"no formula"}
    assert solver(game).solve([(0, 1), (0, 1), (1,)]).found[0].strategies == ((1 - C, C), (1 - C, C), (0, 1))
    assert solver(game).solve([(0, 1), (1,), (1,)]).borders == {C - 1}
    flat = ParametricGame([[[A, 0], [A, 1]], [[0, 0], [0, 1]]])
    assert solver(flat).solve([(0, 1), (0,)]).left_out == {"continuum"}


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(2, 2), (3, 3), (2, 2, 2), (3, 2, 2)])
def test_off_the_borders_they_are_the_equilibria_of_the_game_in_numbers(shape):
    draw, compared = random.Random(1), 0
    for _ in range(2):
        cells = [
            draw.randint(-9, 9) + draw.choice((A, -A, B, -B, C, A * B)) for _ in range(len(shape) * np.prod(shape))
        ]
        game = ParametricGame(np.array(cells).reshape(len(shape), *shape))
        own = [[s for size in range(1, n + 1) for s in combinations(range(n), size)] for n in shape]
        formulas = solver(game)
        faces = {supports: formulas.solve(supports) for supports in product(*own)}
        for _ in range(4):
            at = {symbol: sympy.Rational(draw.randint(1, 900), 101) for symbol in (A, B, C)}
            equilibria = solve(game.at({s.name: value for s, value in at.items()})).equilibria
            for supports, face in faces.items():
                if face.left_out or any(border.xreplace(at) == 0 for border in face.borders):
                    continue
                there = (m for m in face.found if m.exists.xreplace(at) and all(g.xreplace(at) <= 0 for g in m.gains))
                played = (e for e in equilibria if tuple(tuple(np.flatnonzero(x)) for x in e.profile) == supports)
                expected = {sympy.Tuple(*e.profile) for e in played}
                assert {sympy.Tuple(*m.strategies).xreplace(at) for m in there} == expected
                compared += len(expected)
    assert compared >= 8
