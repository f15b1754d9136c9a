import io

import numpy as np
import pytest

import nashcheck
from nashcheck import Game

WIDE = Game(np.arange(12).reshape(2, 2, 3) / 3, actions=[["a", "b"], ["c", "d", "e"]], title="Wide")
THREE = Game(np.arange(72).reshape(3, 2, 3, 4) / 7)


def test_nashpy():
    pytest.importorskip("nashpy")
    converted = nashcheck.to_nashpy(WIDE)
    assert converted[[1, 0], [0, 0, 1]] == pytest.approx([2 / 3, 8 / 3])
    assert np.array_equal(nashcheck.from_nashpy(converted).payoffs, WIDE.payoffs)


@pytest.mark.slow
@pytest.mark.parametrize("game", [WIDE, THREE])
def test_quantecon(game):
    pytest.importorskip("quantecon")
    converted = nashcheck.to_quantecon(game)
    # Its second player's array starts with that player's own action.
    assert np.allclose(converted.players[1].payoff_array, np.moveaxis(game.payoffs[1], 0, -1).astype(float))
    assert np.array_equal(nashcheck.from_quantecon(converted).payoffs, game.payoffs)


@pytest.mark.parametrize("game", [WIDE, THREE])
def test_openspiel(game):
    pyspiel = pytest.importorskip("pyspiel")
    back = nashcheck.from_openspiel(nashcheck.to_openspiel(game))
    assert (back.payoffs.tolist(), back.actions) == (game.payoffs.tolist(), game.actions)
    assert (
        nashcheck.from_openspiel(pyspiel.load_game("matrix_rps")).payoffs.tolist()
        == nashcheck.load("rps").payoffs.tolist()
    )


@pytest.mark.parametrize("game", [WIDE, THREE])
def test_gambit(game):
    pytest.importorskip("pygambit")
    assert nashcheck.from_gambit(nashcheck.to_gambit(game)) == game


def test_a_tree_through_gambit():
    pytest.importorskip("pygambit")
    assert nashcheck.from_gambit(nashcheck.to_gambit("kuhn-poker"), tree=True) == nashcheck.load("kuhn-poker")


def test_a_gambit_cell_without_an_outcome_pays_nothing():
    pygambit = pytest.importorskip("pygambit")
    text = 'NFG 1 R "" { "a" "b" } { 2 1 } "Why" { { "" 1, 1/3 } } 1 0'
    game = nashcheck.from_gambit(pygambit.read_nfg(io.StringIO(text)))
    assert (game, game.comment) == (Game([[[1], [0]], [["1/3"], [0]]], players=["a", "b"]), "Why")


@pytest.mark.parametrize("game", ["jordan", "dift-synthetic", "big-match"])
def test_pettingzoo(game):
    checks = pytest.importorskip("pettingzoo.test")
    checks.parallel_api_test(nashcheck.to_pettingzoo(game, horizon=30), num_cycles=100)
    checks.parallel_seed_test(lambda: nashcheck.to_pettingzoo(game))


@pytest.mark.filterwarnings("ignore:.*(render|Observation|observation)")
@pytest.mark.parametrize("game", ["kuhn-poker", "centipede", pytest.param("leduc-poker", marks=pytest.mark.slow)])
def test_a_tree_passes_pettingzoo_s_tests(game):
    checks = pytest.importorskip("pettingzoo.test")
    checks.api_test(nashcheck.to_pettingzoo(game), num_cycles=100)
    checks.seed_test(lambda: nashcheck.to_pettingzoo(game), num_cycles=20)


@pytest.mark.slow
def test_a_policy_over_observations_earns_what_check_says():
    pytest.importorskip("pettingzoo")
    environment, draw, totals = nashcheck.to_pettingzoo("leduc-poker"), np.random.default_rng(0), []

    def policy(seen):
        weights = seen["action_mask"] * (1 + (seen["observation"] + np.arange(3)) % 4) ** 2
        return weights / weights.sum()

    for seed in range(800):
        environment.reset(seed=seed)
        for agent in environment.agent_iter():
            seen, reward, ended, _, _ = environment.last()
            waiting = (environment.observe(other) for other in environment.agents if other != agent)
            assert all(each["observation"] == 936 and not each["action_mask"].any() for each in waiting)
            totals += [reward] * (ended and agent == "player_0")
            environment.step(None if ended else draw.choice(3, p=policy(seen)))
    exact = nashcheck.check(environment, dict.fromkeys(environment.possible_agents, policy))
    assert np.mean(totals) == pytest.approx(float(exact.payoffs[0]), abs=4 * np.std(totals) / np.sqrt(len(totals)))
    assert nashcheck.exploitability(environment, policy).nash_conv[0] == pytest.approx(float(exact.nash_conv))
    environment.reset()
    with pytest.raises(ValueError, match="action_mask"):
        environment.step(2)


def test_the_environment_pays_the_games_rewards():
    pytest.importorskip("pettingzoo")
    environment = nashcheck.to_pettingzoo("big-match", horizon=2)
    observations, rewards, *_ = environment.step({"player_0": 1, "player_1": 1})
    assert (rewards, observations["player_0"]["observation"]) == ({"player_0": 1, "player_1": -1}, 2)
    assert observations["player_0"]["action_mask"].tolist() == [1, 0]
    with pytest.raises(ValueError, match="action_mask"):
        environment.step({"player_0": 1, "player_1": 0})


def test_an_episode_begins_at_the_start_and_terminates():
    pytest.importorskip("pettingzoo")
    moves = np.eye(3)[[[2], [2], [2]]]
    game = nashcheck.StochasticGame.from_arrays([[[1]], [[2]], [[0]]], moves, start=[0.25, 0.75, 0])
    environment = nashcheck.to_pettingzoo(game, horizon=1)
    firsts = [environment.reset(seed=seed)[0]["player_0"]["observation"] for seed in range(400)]
    assert np.bincount(firsts) / 400 == pytest.approx([0.25, 0.75], abs=0.07)
    _, _, terminated, truncated, _ = environment.step({"player_0": 0})
    assert (terminated, truncated, environment.agents) == ({"player_0": True}, {"player_0": False}, [])


@pytest.mark.parametrize("action", [0.9, -0.5, -1, 3, "1", None, np.nan, [1], np.array([0, 1])])
def test_the_environment_refuses_what_is_no_action(action):
    pytest.importorskip("pettingzoo")
    with pytest.raises(ValueError, match="player_1 has no action"):
        nashcheck.to_pettingzoo("rps").step({"player_0": 0, "player_1": action})


@pytest.mark.parametrize("agents", [["player_0"], ["player_0", "player_1", "player_2"]])
def test_the_environment_needs_one_action_for_each_agent(agents):
    pytest.importorskip("pettingzoo")
    with pytest.raises(ValueError, match="one for each"):
        nashcheck.to_pettingzoo("rps").step(dict.fromkeys(agents, 0))


def test_nothing_is_paid_after_truncation():
    pytest.importorskip("pettingzoo")
    environment, actions = nashcheck.to_pettingzoo("rps", horizon=1), {"player_0": np.int32(1), "player_1": np.array(0)}
    assert environment.step(actions)[1] == {"player_0": 1, "player_1": -1}
    with pytest.raises(ValueError, match="call reset"):
        environment.step(actions)
    assert environment.step({}) == ({},) * 5
    environment.reset()
    assert environment.step(actions)[3] == {"player_0": True, "player_1": True}


@pytest.mark.parametrize("library", ["nashpy", "openspiel"])
@pytest.mark.parametrize("payoff", ["1e400", "-1e-400"])
def test_a_payoff_that_no_float_is_near_is_refused(library, payoff):
    with pytest.raises(nashcheck.InputError, match="range of floats"):
        getattr(nashcheck, f"to_{library}")(Game([[[payoff, 0]], [[0, 1]]]))
