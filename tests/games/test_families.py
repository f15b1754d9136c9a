"""Games of every form with parameters: at any values, each is the game that those numbers build."""

import json
import random
from fractions import Fraction

import pytest
import sympy

import nashcheck
from nashcheck import (
    Chance,
    Decision,
    Game,
    GameFamily,
    InputError,
    ParametricGame,
    StochasticGame,
    SymmetricGame,
    TreeGame,
    load,
    save,
)
from support import ROOT

STORED = ROOT / "tests" / "stored" / "format-3"
P, R = sympy.symbols("p r", real=True)
HAWK_DOVE = ParametricGame(
    [[["(V - C)/2", "V"], [0, "V/2"]], [["(V - C)/2", 0], ["V", "V/2"]]], {"V": "positive", "C": "positive"}
)


def arrays(p, r):
    return StochasticGame.from_arrays([[[r, 0]], [[2 * r]]], [[[p, 1 - p], [0, 1]], [[1, 0]]], discount=p / 2)


def explored(p, r):
    def step(state, play):
        return [(p / 2, state, [r * play[0]]), (1 - p / 2, None, [1])]

    return StochasticGame.explore({0: p, 1: 1 - p}, step, [[0, 1]])


def tree(p, r):
    return TreeGame(Chance({"high": (p, Decision(0, {"in": [r], "out": [0]}, "seen")), "low": (1 - p, [-r])}))


def bayesian(p, r):
    def payoff(types, play):
        return [r * types[0] * play[0], play[1] - r]

    return TreeGame.bayesian([[1, 2], [1, 2]], [[p, 1 - p], [p * p, 1 - p * p]], [[0, 1]] * 2, payoff)


def counted(p, r):
    return SymmetricGame.from_function(lambda own, others: r * (others[1] + own) / 4 - p * own, [0, 1], 4)


def tabulated(p, r):
    return Game.from_function(lambda own, other: own * (r - own - other) - p * own, range(3))


def zero_sum(p, r):
    return Game.zero_sum([[p, r], [0, 1]])


def under_horizon(p, r):
    return load(arrays(p, r), horizon=3)


def repeated(p, r):
    return load(tabulated(p, r), memory=1, discount=p)


BUILDERS = [arrays, explored, tree, bayesian, counted, tabulated, zero_sum, under_horizon, repeated]


@pytest.mark.parametrize("build", BUILDERS)
def test_a_family_at_values_is_the_game_of_those_numbers(build):
    family, draw = build(P, R), random.Random(0)
    assert isinstance(family, GameFamily)
    assert set(family.parameter_names) == {"p", "r"}
    for _ in range(3):
        p, r = Fraction(draw.randint(1, 9), 10), Fraction(draw.randint(-9, 9), 7)
        assert family.at({"p": p, "r": r}) == build(p, r) == family.at({"r": r}).at({"p": p})
    with pytest.raises(InputError, match="--set r=VALUE"):
        family.in_numbers()


@pytest.mark.parametrize("build", BUILDERS)
def test_a_family_is_saved_with_its_formulas(build, tmp_path):
    family = load(build(P, R), assume="r > p")
    save(family, path := tmp_path / "game.json")
    assert json.loads(path.read_text())["format"] == 3
    assert load(path) == family
    assert "r > p" in load(path).assumptions


@pytest.mark.parametrize(
    ("name", "values", "payoff"),
    [
        ("stochastic-family", {"p": 0, "cost": 12, "g": "1/2"}, 20),
        ("tree-family", {"p": 1, "bet": 2}, Fraction(3, 2)),
        ("counts-family", {"b": 2, "c": 1}, Fraction(5, 4)),
        ("assumed-game", {"V": 2, "C": 6}, Fraction(1, 4)),
    ],
)
def test_a_stored_family_opens_and_takes_values(name, values, payoff):
    assert nashcheck.check(STORED / f"{name}.json", "uniform", settings=values).payoffs[0] == payoff


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "formula"), [("stochastic", "fine: 1 - p"), ("tree", "payoffs bet, -bet"), ("counts", "b - c")]
)
def test_a_report_shows_the_formulas(name, formula, tmp_path):
    nashcheck.report(STORED / f"{name}-family.json", tmp_path / "game.md")
    assert formula in (tmp_path / "game.md").read_text("utf-8").replace("\\", "")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"1 - p"', '"1 - q"', r"node 1, probabilities\[1\]: unknown parameter 'q'"),
        ('"1 - p"', '"1 - 2*p"', "node 1: the probabilities sum to '1 - p'"),
        ('"bet > 1"', '"p > 1"', "no values"),
        ('"format": 3', '"format": 4', "format '4' is not known"),
        (' "parameters": {"p": "real", "bet": "positive"},\n "assume": ["bet > 1"],\n', "", "format '3'"),
    ],
)
def test_a_fault_in_a_file_is_named(old, new, message, tmp_path):
    (tmp_path / "game.json").write_text((STORED / "tree-family.json").read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        load(tmp_path / "game.json")


def test_equal_formulas_make_a_game_symmetric_however_they_are_written():
    assert Game.from_function(lambda own, a, b: own * (P * (a + R) + P * b), range(2)).is_symmetric


@pytest.mark.slow
def test_a_varied_parameter_stays_within_the_assumptions():
    with pytest.raises(InputError, match="the assumption"):
        nashcheck.stability(HAWK_DOVE, "replicator", assume="C^2 > V", settings={"V": 2}, vary="C=1..3")


def test_chances_and_the_discount_bound_the_domain():
    assert arrays(P, R).assumptions == "0 <= p <= 1, any real r"
    assert repeated(P, R).domain == (P >= 0) & (P < 1)
    with pytest.raises(InputError, match="at p=2 the chance 1 - p is negative"):
        tree(P, R).at({"p": 2})
    with pytest.raises(InputError, match="at p=1 the discount is not from 0 to below 1"):
        repeated(P, R).at({"p": 1})
    three = TreeGame(Chance({"a": (P, [1]), "b": (R, [2]), "c": (1 - P - R, [3])}))
    assert three.domain.subs({P: "1/2", R: "1/2"})
    assert not three.domain.subs({P: "1/2", R: "2/3"})


def test_an_outcome_without_a_chance_is_dropped():
    assert arrays(P, R).at({"p": 0, "r": 1}) == arrays(Fraction(0), 1)


def test_chances_must_sum_to_1_identically():
    with pytest.raises(InputError, match=r"sum to 'p \+ r'"):
        TreeGame(Chance({"a": (P, [1]), "b": (R, [2])}))
    with pytest.raises(InputError, match="no values"):
        TreeGame(Chance({"a": (P**2 + 2, [1]), "b": (-1 - P**2, [2])}))


def test_assumptions_narrow_the_domain_and_are_enforced():
    game = load(HAWK_DOVE, assume=["1 < V < C", "C ≤ 10"])
    v, c = (parameter.symbol for parameter in game.parameters.values())
    assert game.domain == (v > 1) & (v < c) & (c <= 10)
    assert game.assumptions == "1 < V, 0 < C <= 10, V < C"
    assert game.source_options == ("--assume", "1 < V", "--assume", "V < C", "--assume", "C <= 10")
    assert load(HAWK_DOVE, assume=c > v).domain == (c > v)
    assert game.at({"V": 2, "C": 3}) == HAWK_DOVE.at({"V": 2, "C": 3})
    with pytest.raises(InputError, match="Choose values with V < C"):
        game.at({"V": 3, "C": 3})
    with pytest.raises(InputError, match="no values"):
        game.at({"V": 10})


@pytest.mark.parametrize(
    ("assume", "message"),
    [
        (["V > C", "C > V"], "no values"),
        ("V < 0", "no values"),
        ("V*C > 4, V < 1, C < 1", "no values"),
        ("V > X", "parameter of the game"),
        ("V", "no inequality"),
        ("V >", "no inequality"),
        ("V = C", "equation"),
        ("V > abs(C)", "not an expression"),
    ],
)
def test_bad_assumptions_are_refused(assume, message):
    with pytest.raises(InputError, match=message):
        load(HAWK_DOVE, assume=assume)


def test_an_assumption_needs_parameters():
    with pytest.raises(InputError, match="has none"):
        load("rps", assume="a > 0")


def test_a_name_makes_the_discount_a_parameter():
    game = load("iterated-prisoners-dilemma", discount="gamma")
    assert game.assumptions == "0 < gamma < 1"
    assert game.at({"gamma": "24/25"}) == load(game, discount="24/25") == load("iterated-prisoners-dilemma")
    with pytest.raises(InputError, match="Add --discount FACTOR"):
        nashcheck.exploitability(game, "uniform")
