"""Matrix games that are repeated with a memory, and the strategies that have names."""

from fractions import Fraction

import pytest

from nashcheck import Game, InputError, ParametricGame, SymmetricGame, check, load, save
from nashcheck.games.formats.policies.reading import load_policy
from nashcheck.games.formats.policies.starts import read_start

DILEMMA = Game.symmetric([[4, 0], [6, 1]], actions="CD")


def played(game, profile, player=0):
    """The player's action in each state."""
    actions, policy = game.layout.points[player].actions, load_policy(game, profile).profile(0)
    return {state: actions[rows[player].index(1)] for state, rows in policy.items()}


def test_the_states_are_the_last_joint_actions():
    game = load(DILEMMA, memory=2, discount="1/2")
    names = [state.name for state in game.states]
    assert (len(names), names[:3]) == (21, ["start", "CC", "CD"])
    (outcome,) = game.states[names.index("CC DC")].outcomes[1]
    assert (names[outcome.next], outcome.rewards) == ("DC CD", (0, 6))


def test_without_a_discount_it_is_a_parameter_unless_play_ends():
    assert load(DILEMMA, memory=1).assumptions == "0 < delta < 1"
    assert load(DILEMMA, memory=1, settings={"delta": 0.5}) == load(DILEMMA, memory=1, discount=0.5)
    assert check(load(DILEMMA, memory=1, horizon=3), "tit for tat").payoffs == (12, 12)
    assert check(load(DILEMMA, memory=1, discount="average"), "tit for tat").payoffs == (4, 4)
    taken = ParametricGame([[["delta", 0]], [[0, 1]]], {"delta": "real"})
    assert load(taken, memory=1).parameter_names == ("delta", "discount")


@pytest.mark.parametrize(("game", "memory"), [("rps", 5), ("rps", 0), ("rps", 10**9), ("centipede", 1), ("grid", 1)])
def test_a_memory_is_refused_past_its_limit_or_without_a_matrix(game, memory):
    with pytest.raises(InputError, match="memory"):
        load(game, memory=memory)


@pytest.mark.parametrize("memory", [1, 2])
def test_grim_trigger_holds_from_a_discount_of_two_fifths(memory):
    verdicts = [check(load(DILEMMA, memory=memory, discount=d), "Grim Trigger").holds for d in ("0.399", "2/5")]
    assert verdicts == [False, True]


def test_each_strategy_by_state(tmp_path):
    save(load(DILEMMA, memory=1), tmp_path / "repeated.json")
    game = load(tmp_path / "repeated.json")
    assert list(played(game, "grim_trigger").values()) == list("CCDDD")
    assert list(played(game, "Win-Stay, Lose-Shift").values()) == list("CCDDC")
    assert list(played(game, "TitForTat").values()) == list("CCDCD")
    for pair in ("grim-trigger, tit-for-tat", ["grim", "tft"], {game.players[1]: "tft", game.players[0]: "grim"}):
        assert list(played(game, pair, 1).values()) == list("CCCDD")
    assert played(load(DILEMMA, memory=2), "grim-trigger")["DC CC"] == "D"


@pytest.mark.parametrize("names", ["grim-trigger,tit-for-tat", ["grim", "tft"]])
def test_a_start_may_be_named(names):
    start = read_start(load(DILEMMA, memory=1, discount="1/2"), names, one_population=False)
    assert start[::2].tolist() == [1, 1, 1, 1, 0, 1, 0, 0, 0, 0]


def donation(**more):
    table = [[0, "b"], ["-c", "b - c"]]
    return ParametricGame([table, list(zip(*table, strict=True))], {"b": "real", "c": "real"}, **more)


@pytest.mark.parametrize(
    ("stage", "roles"),
    [
        (Game.symmetric([[1, 6], [0, 4]], actions=["cut", "hold"]), "hold to cooperate and cut to punish"),
        (Game([[[0, 4], [1, 6]], [[6, 4], [1, 0]]]), "(1, 2) to cooperate and (2, 1) to punish"),
        (Game.from_function(lambda q, other: q * (12 - q - other), [3, 4, 6]), "3 to cooperate and 4 to punish"),
        (SymmetricGame.from_function(lambda a, n: Fraction(a + n[1], 2) - a, [0, 1], 3), "1 to cooperate and 0 to"),
        (donation(assume="b > c > 0"), "2 to cooperate and 1 to punish, judging by the payoffs"),
        (donation(actions=[["Defect", "Cooperate"]] * 2), "Defect to punish, judging by their names"),
    ],
)
def test_the_roles_follow_from_payoffs_or_names(stage, roles):
    assert roles in load_policy(load(stage, memory=1), "grim-trigger").notes[0]


@pytest.mark.parametrize(
    ("game", "profile", "message"),
    [
        (lambda: DILEMMA, "grim-trigger", "--memory 1"),
        (lambda: load("big-match"), "tit-for-tat", "repeated"),
        (lambda: load("rps", memory=1), "tit-for-tat", "not clear"),
        (lambda: load("battle-of-the-sexes", memory=1), "tit-for-tat", "not clear"),
        (lambda: load(donation(), memory=1), "tit-for-tat", "--assume"),
        (lambda: load(Game.symmetric([[4, 0], [6, 1]], actions="DC"), memory=1), "grim", "by its name C cooperates"),
        (lambda: load(DILEMMA, memory=1), "grim,grim,grim", "3 strategies"),
        (lambda: load(DILEMMA, memory=1), "grim,tit-for-two-tats", "tit-for-tat"),
    ],
)
def test_a_name_that_does_not_fit_is_refused(game, profile, message):
    with pytest.raises(InputError, match=message):
        load_policy(game(), profile)
