"""Sampled play in episodes, for classes and for the compiled learners."""

import json
from itertools import pairwise

import numpy as np
import pytest

from nashcheck import InputError, StochasticGame, check, load, random_unichain, simulate, verify
from support import CASES, ROOT, command

Q_LEARNING = f"{ROOT / 'examples' / 'q_learning.py'}:QLearning"
COMPILED = ["minimax-q", "independent-q", "nash-r", "anchored-actor-critic"]


def game_of(rewards, successors, **options):
    """The first player has two actions in each state, and the second, who loses what the first gains, has one."""
    gains = np.array(rewards)[:, None, :, None]
    moves = np.eye(len(rewards))[np.array(successors)][:, :, None]
    return StochasticGame.from_arrays(np.concatenate([gains, -gains], axis=1), moves, **options)


def corridor(**options):
    """Each step costs, so it is best to leave at once from s0, and by way of s0 from s1."""
    return game_of([[-1, -3], [-1, -9], [0, 0]], [[1, 2], [0, 2], [2, 2]], discount="9/10", **options)


def fork():
    """The start is never seen again, and the two other states absorb."""
    return game_of([[3, 0], [1, 0], [0, 4]], [[1, 2], [1, 1], [2, 2]], discount="1/2")


def recorder(seen):
    class Recorder:
        def __init__(self, start):
            self.start = start

        def policy(self, state):
            return self.start[state]

        def observe(self, state, action, reward, next_state, done):
            seen.append((state, next_state, done))

    return Recorder


def test_an_episode_ends_in_a_terminal_state_and_begins_by_the_start_distribution():
    seen = []
    simulate(corridor(start=[0.25, 0.75, 0]), recorder(seen), steps=3000)
    states, reached, done = np.array(seen[::2]).T
    assert (done == (reached == 2)).all()
    assert (states[1:] == reached[:-1])[done[:-1] == 0].all()
    assert np.bincount(states[1:][done[:-1] == 1]) / done[:-1].sum() == pytest.approx([0.25, 0.75], abs=0.04)


def test_a_class_that_is_not_told_of_the_end_sees_one_step_there():
    seen = []

    class Untold(recorder(seen)):
        def observe(self, s, a, r, t):
            seen.append((s, t))

    simulate(corridor(), Untold, steps=300)
    steps = seen[::2]
    assert {after[0] for before, after in pairwise(steps) if before == (2, 2)} == {0}


def test_a_restart_moves_a_class_to_a_state_that_is_not_terminal():
    seen = []
    simulate(corridor(), recorder(seen), steps=1000, settings={"restart": 1})
    assert np.bincount([state for state, _, _ in seen]) / 2000 == pytest.approx([0.5, 0.5], abs=0.06)


@pytest.mark.parametrize("restart", [-1, 1.5, "often", "1e400"])
@pytest.mark.parametrize("learner", ["minimax-q", Q_LEARNING])
def test_a_bad_restart_is_refused(learner, restart):
    with pytest.raises(InputError, match="restart"):
        simulate(fork(), learner, settings={"restart": restart})


@pytest.mark.slow
@pytest.mark.parametrize("learner", [*COMPILED, Q_LEARNING])
@pytest.mark.parametrize("game", [fork(), corridor(), corridor().with_discount("1/2")], ids=["fork", "ends", "hasty"])
def test_defaults_suit_transient_absorbing_and_terminal_states(game, learner):
    result = verify(game, learner, steps=2000 if learner == Q_LEARNING else 10**5, seeds=1)
    assert (result.holds, result.hardly_visited) == (True, {})


@pytest.mark.slow
@pytest.mark.parametrize("learner", COMPILED)
def test_total_reward_is_learned_whatever_the_lengths_of_episodes(learner):
    """Stopping pays 3 and going on 2 + 2. Per step, stopping would look better."""
    game = game_of([[3, 2], [2, 1], [0, 0]], [[2, 1], [2, 2], [2, 2]])
    run = verify(game, learner, steps=10**5, seeds=1).runs[0]
    assert check(game, run.profile).nash_conv < 0.05
    assert run.curves.beliefs.believed[0, -1] == pytest.approx(4, abs=0.1)


def test_rl_arne_refuses_total_reward():
    with pytest.raises(InputError, match="judged by total reward"):
        simulate(CASES / "episodes" / "goofspiel-three.json", "rl-arne")


@pytest.mark.slow
def test_the_baselines_solve_their_own_kinds_of_game():
    assert verify(CASES / "episodes" / "goofspiel-three.json", "minimax-q", steps=2e5, seeds=2).holds
    assert verify(CASES / "episodes" / "gridworld-total.json", "independent-q", steps=2e5, seeds=2).holds
    assert verify(random_unichain(4, [3], seed=1), "independent-q", steps=1e5, seeds=2).holds
    assert not verify("matching-pennies", "independent-q", steps=1e4, seeds=2).holds


def test_minimax_q_plays_for_security_where_nash_r_plays_an_equilibrium():
    final = simulate("battle-of-the-sexes", "minimax-q", steps=10**4).final
    mine, theirs = load("battle-of-the-sexes").payoffs.astype(float)
    assert np.ptp(final[0] @ mine) == pytest.approx(0, abs=0.01)
    assert np.ptp(theirs @ final[1]) == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("learner", ["independent-q", Q_LEARNING])
def test_a_verdict_names_the_states_that_were_hardly_visited(learner):
    result = verify(fork(), learner, settings={"restart": 0}, steps=500, seeds=1)
    assert result.hardly_visited in ({"s1": 0, "s0": 1}, {"s2": 0, "s0": 1})
    assert "(0 visits), s0 (1 visit). A setting such as restart=10" in result.reason


@pytest.mark.slow
def test_the_command_reports_them(tmp_path):
    line = "verify iterated-prisoners-dilemma --learner independent-q --set restart=0 --steps 1e4 --seeds 1 --json"
    result = command(*line.split(), "--report", tmp_path / "r.md")
    assert json.loads(result.stdout)["hardly_visited"]["start"] == 1
    assert "hardly visited state" in (tmp_path / "r.md").read_text()
