"""Games from a formula."""

from fractions import Fraction as F

import numpy as np
import pytest

from nashcheck import Game, InputError, load

A = [[3, 0], [5, 1]]
DILEMMA = Game.symmetric(A, actions=[0, 1])


@pytest.mark.parametrize(
    ("payoff", "actions"),
    [
        (lambda a, b: A[a][b], range(2)),
        (lambda a, b: A[a][b], np.arange(2)),
        (lambda a, b: A[a][b], [range(2), (0, 1)]),
        (lambda a, b: (A[a][b], A[b][a]), ((0, 1), (0, 1))),
        (lambda a, b, scale=1: np.array([A[a][b], A[b][a]]) * scale, [0, 1]),
        (lambda both: A[both[0]][both[1]], iter([0, 1])),
        ([lambda a, b: A[a][b], lambda a, b: A[b][a]], [0, 1]),
    ],
)
def test_the_ways_to_give_one_game(payoff, actions):
    assert Game.from_function(payoff, actions) == DILEMMA


def test_any_number_of_players():
    game = Game.from_function(lambda a, b, c: (a * b, b / c, a > 0), {"x": [0, 1], "y": [1, 2, 4], "z": [3, 5]})
    assert (game.players, game.shape, list(game.payoffs[:, 1, 2, 0])) == (("x", "y", "z"), (2, 3, 2), [4, F(4, 3), 1])
    game = Game.from_function(lambda own, *others: sum(others) - 2 * own, [0, 1], players=4)
    assert (game.is_symmetric, list(game.payoffs[:, 1, 0, 1, 1])) == (True, [0, 3, 0, 0])
    assert Game.from_function(lambda a, b, c: a * b * c, [1, 2]).shape == (2, 2, 2)
    assert Game.from_function(lambda a: -a, [[1, 2, 3]]).shape == (3,)


def test_tuples_as_actions():
    splits = [(0, 2), (1, 1), (2, 0)]
    assert Game.from_function(lambda a, b: a[0] - b[1], splits).actions[1] == ("(0, 2)", "(1, 1)", "(2, 0)")
    assert Game.from_function(lambda a, b: a[0] - b[1], [splits[:2]] * 2).shape == (2, 2)
    rps = Game.from_function(lambda a, b: (a - b + 1) % 3 - 1, range(3))
    assert np.array_equal(rps.payoffs, load("rps").payoffs)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((lambda a, b: a / b, [0, 1]), r"payoff\(0, 0\) raised ZeroDivisionError"),
        ((lambda a, b: None, [0, 1]), r"payoff\(0, 0\): the number is missing"),
        ((lambda a, b: (a, b, 0), [0, 1]), "Return 2 payoffs"),
        ((lambda a, b: (a, b) if a else 0, [0, 1]), r"payoff\(1, 0\)"),
        ((lambda a, b: a, [[0, 1], [0, 1, 2]]), "actions differ"),
        ((lambda a, b, c: b, [0, 1]), "order of the opponents"),
        ((lambda a, b: a, [[0]] * 3), "each of the 3 players"),
        ((lambda a, b: a, [[0], [1]], 3), "2 lists for 3 players"),
        ((lambda *a: 0, [0, 1], 100), "SymmetricGame"),
        ((lambda a, b: a, range(10**4)), "past the limit"),
        ((lambda a, b: a, 5), "Give a list"),
        ((lambda a, b: a, []), "empty"),
        ((A[0][0], [0, 1]), "Give a function"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(InputError, match=message):
        Game.from_function(*arguments)
