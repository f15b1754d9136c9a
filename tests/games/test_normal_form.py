import dataclasses
from fractions import Fraction as F

import numpy as np
import pytest

from nashcheck import Game, InputError, load, save
from nashcheck.core.numbers import decimal_text, distribution, exact, exact_text
from nashcheck.games.catalogue.table import GAMES


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (0.1, F(1, 10)),
        (1 / 3, F(1, 3)),
        (-22 / 7, F(-22, 7)),
        (1 / 9973, F(1, 9973)),
        (0.1 + 0.2, F("0.30000000000000004")),
        (1e23, 10**23),
        (np.float32(0.1), F(1, 10)),
        (np.float32(1 / 3), F(1, 3)),
        (np.int8(-3), -3),
        ("0.3333333333333333", F(3333333333333333, 10**16)),
        ("−1/3", F(-1, 3)),
        (" 1.5e2 ", 150),
    ],
)
def test_numbers_are_read_exactly(value, expected):
    assert exact(value) == expected


@pytest.mark.parametrize("value", ["1e999999999", "1" * 10**6, "1e-5000", "1/0", "nan", np.inf, None, True, "1_0", 1j])
def test_bad_numbers_are_refused(value):
    with pytest.raises(InputError):
        exact(value)


def test_numbers_of_any_length_are_written():
    huge = F(10**5000 + 1, 3)
    assert exact(exact_text(huge), 6000) == huge
    assert decimal_text(huge) == "3.33333e+4999"


def test_only_rounding_is_normalised():
    assert distribution("p", [0.333] * 3) == (F(1, 3),) * 3
    assert sum(distribution("p", np.float32([0.1234567, 0.8765432]))) == 1
    for row in ([0.5, 0.4], [0.5, 0.49], ["1/3", "1/3", "1/4"], [1.5, -0.5], [0, 0]):
        with pytest.raises(InputError):
            distribution("p", row)


def test_games_are_immutable_and_do_not_share_the_callers_array():
    matrix = np.array([[1, 2], [3, 4]], dtype=np.uint8)
    game = Game.zero_sum(matrix)
    matrix[0, 0] = 9
    assert game.payoffs[:, 0, 0].tolist() == [1, -1]
    with pytest.raises(ValueError, match="read-only"):
        game.payoffs[0, 0, 0] = 5
    with pytest.raises(dataclasses.FrozenInstanceError):
        game.title = "other"


def test_symmetric_games_give_each_player_the_matrix():
    assert load("prisoners-dilemma").payoffs[1].tolist() == [[3, 5], [0, 1]]
    volunteers = Game.symmetric([[[1, 1], [1, 1]], [[2, 2], [2, 0]]])
    assert volunteers.payoffs[:, 1, 0, 1].tolist() == [2, 1, 2]
    with pytest.raises(InputError, match="order of the opponents"):
        Game.symmetric(np.arange(8).reshape(2, 2, 2))


@pytest.mark.parametrize(
    ("payoffs", "message"),
    [
        ([[[1, 2], [3]], [[1, 2], [3, 4]]], r"payoffs\[0\]\[1\] has 1 entries"),
        ([[[1, 2], [3, 4]], [[1, None], [3, 4]]], r"payoffs\[1\]\[0\]\[1\]: the number is missing"),
        ([[[1, np.nan]], [[1, 2]]], r"payoffs\[0\]\[0\]\[1\]: nan"),
        ([[1, -1], [-1, 1]], "one array for each player"),
        ([[[]], [[]]], "empty"),
    ],
)
def test_bad_payoffs_name_the_place(payoffs, message):
    with pytest.raises(InputError, match=message):
        Game(payoffs)


@pytest.mark.parametrize("name", [pytest.param(name, marks=[pytest.mark.slow] * (name == "calvano")) for name in GAMES])
def test_catalogue_games_survive_json(name, tmp_path):
    save(load(name), tmp_path / "game.json")
    assert load(tmp_path / "game.json") == load(name)


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'shapley'"):
        load("shaply")
