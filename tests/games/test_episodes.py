import json
import math
from fractions import Fraction
from pathlib import Path

import pytest

import nashcheck
from nashcheck import InputError, StochasticGame

EPISODES = Path(__file__).parents[1] / "cases" / "episodes"


def loop(reward):
    """One player either stays, for this reward, or leaves, for -1."""
    return [[[reward, -1]], [[0]]], [[[1, 0], [0, 1]], [[0, 1]]]


def test_a_game_that_always_ends_is_judged_by_total_reward():
    result = nashcheck.check(EPISODES / "goofspiel-three.json", EPISODES / "goofspiel-three-lowest-card.json")
    assert result.start_gaps == (Fraction(13, 6), Fraction(13, 6))
    assert "total reward" in result.game.notes[0]


def test_average_reward_can_be_insisted_on_and_survives_saving(tmp_path):
    game = nashcheck.load(EPISODES / "goofspiel-three.json", discount="average")
    nashcheck.save(game, tmp_path / "game.json")
    assert nashcheck.check(tmp_path / "game.json", EPISODES / "goofspiel-three-lowest-card.json").is_nash


def test_the_gap_from_the_start_stands_beside_the_worst_state():
    result = nashcheck.check(EPISODES / "two-walkers.json", EPISODES / "two-walkers-shortest-paths.json")
    assert (result.start_nash_conv, result.nash_conv, result.is_nash) == (0, 400, False)


def test_a_random_walk_on_the_grid_takes_22_steps_where_3_do():
    result = nashcheck.check(EPISODES / "gridworld-total.json", "uniform")
    assert (result.payoffs, result.start_gaps) == ((-22,), (19,))


def test_never_ending_costs_without_bound():
    result = nashcheck.check(StochasticGame.from_arrays(*loop(-1)), {"s0": [[1, 0]]})
    assert (result.payoffs, result.gaps) == ((-math.inf,), (math.inf,))


def test_total_reward_is_refused_where_never_ending_pays():
    assert StochasticGame.from_arrays(*loop(0)).criterion.free_loops
    assert StochasticGame.from_arrays(*loop(1)).discount is None
    with pytest.raises(InputError, match=r"for ever within \{s0\}"):
        StochasticGame.from_arrays(*loop(1), discount=1)


@pytest.mark.parametrize(("back", "defined"), [(-3, True), (-2, False)])
def test_a_cycle_counts_by_its_sum(back, defined):
    rewards = [[[2, 0]], [[back]], [[0]]]
    transitions = [[[0, 1, 0], [0, 0, 1]], [[1, 0, 0]], [[0, 0, 1]]]
    assert StochasticGame.from_arrays(rewards, transitions).criterion.totals == defined


def test_payoffs_are_means_over_the_start_distribution(tmp_path):
    game = StochasticGame.from_arrays(*loop(-2), start=["1/4", "3/4"])
    nashcheck.save(game, tmp_path / "game.json")
    assert nashcheck.load(tmp_path / "game.json") == game
    assert nashcheck.check(game, "uniform").payoffs == (Fraction(-3, 4),)


@pytest.mark.parametrize(("discount", "weight"), [(None, 3), ("1/2", Fraction(7, 4))])
def test_a_horizon_repeats_a_matrix_game(discount, weight):
    once = nashcheck.check("prisoners-dilemma", "uniform")
    game = nashcheck.load("prisoners-dilemma", horizon=3, discount=discount)
    assert nashcheck.check(game, [[0.5, 0.5], [0.5, 0.5]]).gaps == tuple(weight * gap for gap in once.gaps)


def test_a_file_may_name_terminal_states_a_start_and_a_horizon(tmp_path):
    outcomes = [{"play": ["work"], "next": "on", "rewards": [1]}, {"play": ["cash"], "next": "off", "rewards": [2]}]
    states = {"off": {"terminal": True}, "on": {"actions": [["work", "cash"]], "outcomes": outcomes}}
    (tmp_path / "game.json").write_text(json.dumps({"format": 2, "start": "on", "horizon": 3, "states": states}))
    result = nashcheck.check(tmp_path / "game.json", {"on": [[1, 0]]})
    assert result.start_gaps == (1,)
    assert [result.deviations[0][f"on@{t}"] for t in range(3)] == ["work", "work", "cash"]


def test_a_new_discount_keeps_what_is_known_of_the_states(monkeypatch):
    game = StochasticGame.from_arrays(*loop(-1))
    assert game.criterion.totals
    monkeypatch.setattr("nashcheck.games.stochastic.game.total_reward_obstacle", None)
    halved = game.with_discount("1/2")
    assert (halved.criterion.gamma, halved.notes) == (Fraction(1, 2), ())
    assert halved.with_discount(None).criterion.totals


def test_a_horizon_that_makes_too_many_states_is_named(monkeypatch):
    game = StochasticGame.from_arrays(*loop(-2))
    monkeypatch.setattr("nashcheck.core.limits.STATES", 10)
    assert len(nashcheck.load(game, horizon=9).states) == 10
    with pytest.raises(InputError, match=r"by step 11 they are past the limit of 10 states\. Give a shorter horizon"):
        nashcheck.load(game, horizon=20)
