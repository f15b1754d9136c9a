from fractions import Fraction

import pyspiel
import pytest

import nashcheck
from nashcheck import InputError, StochasticGame
from nashcheck.core import limits


def gamble(wealth, play):
    return [(0.5, wealth + play[0], [int(wealth + play[0] == 4)]), (0.5, wealth - play[0], [0])]


def stakes(wealth):
    return [range(1, min(wealth, 4 - wealth) + 1)]


def test_a_fair_gambler_wins_in_proportion_to_wealth():
    game = StochasticGame.explore({1: "1/2", 2: "1/2"}, gamble, stakes)
    assert sorted(game.keys) == [0, 1, 2, 3, 4]
    assert nashcheck.check(game, "uniform").payoffs == (Fraction(3, 8),)


def test_states_of_one_name_stay_apart():
    game = StochasticGame.explore(1, gamble, stakes, name=lambda _: "same")
    assert len({state.name for state in game.states}) == 5


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (lambda s, play: 3, "returned 3"),
        (lambda s, play: ([s], [0]), "cannot be looked up"),
        (lambda s, play: (s, [0, 0]), "1 rewards"),
        (lambda s, play: [(0.4, s, [0])], "sum to 0.4"),
        (lambda s, play: [(2, s, [0]), (-1, s, [0])], "from 0 to 1"),
        (lambda s, play: (s, ["much"]), "not a finite number"),
    ],
)
def test_a_faulty_step_function_is_named(step, words):
    with pytest.raises(InputError, match=words):
        StochasticGame.explore(0, step, [["go"]])


def test_an_endless_supply_of_states_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "STATES", 500)
    with pytest.raises(InputError, match="limit of 500 states"):
        StochasticGame.explore(0, lambda s, play: (s + 1, [0]), [["go"]])


def test_the_benchmarks_have_their_published_sizes_and_rules():
    soccer = nashcheck.load("soccer")
    assert (len(soccer.states), soccer.is_constant_sum) == (760, True)
    shot = next(state for state in soccer.states if state.name == "a2* e4")
    assert shot.expected_rewards[shot.actions[0].index("left") * 5] == (1, -1)
    barrier = nashcheck.load("hu-wellman-2").states[0]
    assert [outcome.probability for outcome in barrier.outcomes[0]] == [Fraction(1, 4)] * 4
    assert barrier.expected_rewards[-1] == (-1, -1)


def test_grim_trigger_is_an_equilibrium_from_the_start():
    game = nashcheck.load("iterated-prisoners-dilemma")
    grim = {state.name: [[1, 0] if state.name in ("start", "CC") else [0, 1]] * 2 for state in game.states}
    result = nashcheck.check(game, grim)
    assert (result.payoffs, result.is_nash) == ((75, 75), True)


@pytest.mark.parametrize(
    "name",
    [
        "goofspiel(num_cards=3)",
        "goofspiel(num_cards=3,players=3,returns_type=total_points,points_order=descending)",
        "oshi_zumo(coins=3,size=1,horizon=3)",
        "repeated_game(stage_game=matrix_pd(),num_repetitions=3)",
    ],
)
def test_gaps_agree_with_openspiel(name):
    theirs = pyspiel.load_game_as_turn_based(name)
    if name.startswith("goofspiel"):
        expected = pyspiel.nash_conv(theirs, pyspiel.UniformRandomPolicy(theirs))
        assert float(nashcheck.check(f"openspiel:{name}", "uniform").start_nash_conv) == pytest.approx(expected)
    payoffs = pyspiel.expected_returns(theirs.new_initial_state(), pyspiel.UniformPolicy(), -1, False)
    assert list(map(float, nashcheck.check(f"openspiel:{name}", "uniform").payoffs)) == pytest.approx(payoffs)


def test_a_game_in_which_every_average_is_zero_needs_a_criterion():
    game = nashcheck.load("openspiel:oshi_zumo(coins=2,size=1)")
    with pytest.raises(InputError, match="every policy has average reward 0"):
        nashcheck.check(game, "uniform")
    assert not nashcheck.check(nashcheck.load(game, discount="9/10"), "uniform").is_nash


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("goofspiel", "past the limit"),
        ("coop_box_pushing", "hides its state"),
        ("goofspeil", "goofspiel"),
        ("oshi_zumo(x=1)", "cannot load"),
    ],
)
def test_an_openspiel_game_is_refused_with_the_cause(name, words):
    with pytest.raises(InputError, match=words):
        nashcheck.load(f"openspiel:{name}")
