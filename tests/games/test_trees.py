from fractions import Fraction as F

import numpy as np
import pytest

from nashcheck import Chance, Decision, Game, InputError, StochasticGame, TreeGame, check, load
from nashcheck.core import limits
from nashcheck.core.numbers import chances, exact

GUESS = {"l": [1], "r": [0]}


@pytest.mark.parametrize(
    ("root", "words"),
    [
        (Decision(0, {"a": 3}), r"node 2 \(after 'a'\): found 3"),
        (Decision(0, {}), "as a dict"),
        (Decision(1, GUESS), "no player 1"),
        (Decision("Ann", GUESS), "List the names"),
        (Decision(0, {"a": [1], "b": [1, 2]}), "1 payoffs and another 2"),
        (Decision(0, {1: [1], "1": [2]}), "used twice"),
        (Decision(0, {"a": ["x"]}), "node 2 .* not a finite number"),
        (Chance({"a": [1]}), "a pair"),
        (Chance({"a": (0.5, [1]), "b": (0.4, [1])}), "sum to 0.9"),
        (Chance({"a": (0.5, Decision(0, GUESS, "s")), "b": (0.5, Decision(0, {"l": [1]}, "s"))}), "same actions"),
    ],
)
def test_a_faulty_tree_is_refused_with_the_place(root, words):
    with pytest.raises(InputError, match=words):
        TreeGame(root)


@pytest.mark.parametrize(
    "root",
    [
        Decision(0, {"exit": [0], "on": Decision(0, {"exit": [4], "on": [1]}, "lost")}, "lost"),
        Decision(0, {move: Decision(0, GUESS, "lost") for move in "ab"}),
        Chance({card: (0.5, Decision(0, {"look": Decision(0, GUESS, "lost")}, card)) for card in "ab"}),
    ],
    ids=["absent-minded", "forgets a move", "forgets a card"],
)
def test_imperfect_recall_is_refused_with_the_set(root):
    with pytest.raises(InputError, match=r"perfect recall.*'lost'"):
        TreeGame(root)


def test_endless_rules_meet_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "NODES", 100)
    with pytest.raises(InputError, match="limit of 100 nodes"):
        TreeGame.explore(0, lambda depth: Decision(0, {"on": depth + 1}))


def test_players_may_share_the_name_of_a_set():
    game = TreeGame(Decision("a", {"x": Decision("b", {"y": [0, 0]}, "s")}, "s"), players="ab")
    assert list(game.layout.states) == ["a: s", "b: s"]


@pytest.mark.parametrize("name", ["kuhn-poker", "beer-quiche", "centipede"])
def test_a_mirrored_tree_is_the_same_game(name):
    game = load(name)
    profile = {each.name: dict(zip(each.actions, ["1/5", "4/5"], strict=True)) for each in game.information_sets}
    ours, mirrored = check(game, profile), check(game.mirrored(), profile)
    assert (ours.payoffs, ours.gaps) == (mirrored.payoffs, mirrored.gaps)
    assert game.mirrored().nodes != game.nodes == game.mirrored().mirrored().nodes


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("0.1666666666666667 0.8333333333333334", "1/6 5/6"),
        ("0.1666666666666667 0.8333333333333333", "1/6 5/6"),
        ("0.333333 0.333333 0.333333", "1/3 1/3 1/3"),
        ("0.666666 0.333333 0", "2/3 1/3 0"),
        ("0.167 0.167 0.167 1/2", "1/6 1/6 1/6 1/2"),
        ("0.09999999999999998 0.9", "1/10 9/10"),
        ("0.333333 0.666667", None),
        ("1e-20 0.99999999999999999999", None),
        ("0.1234567890123456 0.8765432109876544", None),
        ("1666666666666667/10000000000000000 8333333333333333/10000000000000000", None),
    ],
)
def test_rounded_chances(given, meant):
    assert chances("", given.split()) == tuple(map(F, (meant or given).split()))


def test_the_builder_unrounds_floats():
    game = TreeGame(Chance({"six": (0.1666666666666667, [6]), "other": (0.8333333333333334, [0])}))
    assert game.nodes[0].probabilities == (F(1, 6), F(5, 6))


TYPES, MOVES = {"Ann": ["w", "s"], "Bob": ["x", "y"]}, [[0, 1], [0, 1, 2]]


def paid(types, play):
    return [play[0] * (3 if types[0] == "s" else -1) + play[1], play[1] * (types == ("s", "x"))]


@pytest.mark.parametrize(
    "prior",
    [
        [[0.25, 0.75], [0.6666666666666667, 0.3333333333333333]],
        [["1/6", "1/12"], ["1/2", "1/4"]],
        {("w", "x"): "1/6", ("w", "y"): "1/12", ("s", "x"): 0.5, ("s", "y"): 0.25},
    ],
)
def test_a_bayesian_game_from_each_kind_of_prior_and_payoffs(prior):
    game = TreeGame.bayesian(TYPES, prior, MOVES, paid)
    result = check(game, "uniform")
    assert list(game.layout.states) == ["Ann: w", "Ann: s", "Bob: x", "Bob: y"]
    assert (result.payoffs, result.gaps) == ((2, F(1, 2)), (F(5, 4), F(1, 2)))
    tables = {(a, b): Game.from_function(lambda *p, t=(a, b): paid(t, (p[0], p[1])), MOVES) for a in "ws" for b in "xy"}
    assert TreeGame.bayesian(TYPES, prior, MOVES, tables) == game
    assert TreeGame.bayesian(TYPES, prior, MOVES, {key: table.payoffs for key, table in tables.items()}) == game


def test_types_that_never_occur_are_left_out_and_actions_may_depend_on_types():
    actions = {"Bob": {"x": [0], "y": [1, 2]}, "Ann": [0, 1]}
    game = TreeGame.bayesian(TYPES, [[0, 0], [0.5, 0.5]], actions, paid)
    assert (game.layout.sizes, game.notes) == ((2, 1, 2), ("Types with probability 0 are left out: Ann: w.",))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"prior": [0.5, 0.5]}, r"shape \(2, 2\)"),
        ({"prior": {("w", "z"): 1}}, "not a tuple with one of each"),
        ({"prior": [[0.5, 0.5], [0.5, 0.4]]}, r"prior\[1\]: .* sum to 0.9"),
        ({"types": [["w", "w"], ["x", "y"]]}, "used twice"),
        ({"actions": [[0, 1]]}, "each of the 2 players"),
        ({"actions": [{"w": [0]}, [0]]}, "'s' is missing"),
        ({"actions": [range(2000)] * 2}, "past the limit"),
        ({"payoff": lambda types, play: 1}, "a payoff for each player"),
        ({"payoff": {}}, r"such as \('w', 'x'\)"),
        ({"payoff": {("w", "x"): [[1, 2, 3], [4, 5, 6]]}}, "a table for each player"),
        (
            {
                "actions": [["a", "b"], ["a", "b"]],
                "payoff": {("w", "x"): Game([[[1, 2], [3, 4]]] * 2, actions=[["a", "b"], ["b", "a"]])},
            },
            "in the order of `actions`",
        ),
    ],
)
def test_a_faulty_bayesian_game_is_refused(change, words):
    with pytest.raises(InputError, match=words):
        TreeGame.bayesian(**{"types": TYPES, "prior": [[0.5] * 2] * 2, "actions": MOVES, "payoff": paid} | change)


def test_a_tree_is_not_repeated():
    with pytest.raises(InputError, match="needs a matrix game, and this is a tree"):
        StochasticGame.repeated(load("centipede"))


def test_numpy_print_options_change_no_number():
    # Cut to 12 digits, these would pass for short decimals, which are meant as they stand.
    odds = [0.1666666666666667, 0.8333333333333333]
    with np.printoptions(legacy="1.13"):
        assert exact(np.float64(0.1234567890123456)) == F("0.1234567890123456")
        assert chances("", list(np.array(odds))) == (F(1, 6), F(5, 6))
