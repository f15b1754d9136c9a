import json
from statistics import median

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nashcheck
from nashcheck import Game, InputError, check, load, random_unichain, simulate, verify
from nashcheck.learners.tabular.kernels import solve_stage
from nashcheck.verify.equilibria.backends import backend_of
from oracles import plain_rl_arne
from support import CASES, PUBLIC, command, needs_public_data

FAIR = {"value_step": "n^-0.55", "rho_step": "n^-0.7", "step": "(n+100)^-0.85", "rho": "direct", "spread": 0}
PENNIES = CASES / "stochastic" / "biased-pennies.json"


@pytest.mark.parametrize(("shape", "steps"), [((2, 3), 150), ((2, 2, 2), 150), ((1, 2), 7600)])
def test_rl_arne_agrees_with_a_plain_transcription(shape, steps):
    game = random_unichain(3, shape, seed=steps)
    compiled = simulate(game, "rl-arne", steps=steps, seed=1).final
    assert np.concatenate(compiled) == pytest.approx(np.concatenate(plain_rl_arne(game, 1, steps)), abs=1e-6)


def test_rl_arne_never_moves_in_a_zero_sum_game():
    result = verify(PENNIES, "rl-arne", settings={"spread": 0}, steps=10**5, seeds=3)
    assert result.verdict == "converges-elsewhere"
    assert [run.nash_conv for run in result.runs] == pytest.approx([1] * 3)
    assert abs(result.worst.curves.beliefs.td_error[-1]) < 1e-9


@pytest.mark.slow
def test_rl_arne_cooperates_with_steps_that_meet_its_theorem_and_the_repair_does_not():
    printed, repaired = nashcheck.compare(
        "prisoners", ["rl-arne", "rl-arne-own-td"], settings=FAIR, steps=3e5, seeds=5
    ).results
    assert [run.nash_conv for run in printed.runs] == pytest.approx([4] * 5, abs=0.01)
    assert (printed.verdict, repaired.verdict) == ("does-not-converge", "near")


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["nash-r", "anchored-actor-critic"])
@pytest.mark.parametrize("game", ["prisoners", PENNIES], ids=["prisoners", "biased-pennies"])
def test_small_games_are_solved(learner, game):
    assert verify(game, learner, seeds=4).holds


@pytest.mark.slow
@needs_public_data
def test_the_ransomware_game():
    game = load(PUBLIC / "ransomware" / "game.json")
    printed, anchored = nashcheck.compare(game, ["rl-arne", "anchored-actor-critic"], seeds=5).results
    assert printed.verdict in ("converges-elsewhere", "does-not-converge")
    assert median(run.nash_conv for run in printed.runs) > 5
    assert median(run.nash_conv for run in anchored.runs) <= 0.3


@given(st.integers(1, 5), st.integers(1, 5), st.sampled_from([3, 1000]), st.integers(0, 999))
def test_the_stage_solver(m, n, top, seed):
    payoffs = np.random.default_rng(seed).integers(0, top, (2, m, n)) / top
    strategies, cells = np.zeros(m + n), np.ascontiguousarray(payoffs.reshape(2, -1).T)
    solve_stage(cells, m, n, strategies, np.zeros((3, 6, 6)), np.zeros((2, 12), int))
    assert check(Game(payoffs), [strategies[:m], strategies[m:]]).nash_conv < 1e-7


@pytest.mark.parametrize("learner", ["rl-arne", "nash-r", "anchored-actor-critic"])
@settings(max_examples=8)
@given(states=st.integers(1, 4), shape=st.tuples(st.integers(1, 3), st.integers(1, 3)), seed=st.integers(0, 999))
def test_policies_stay_on_the_simplex_and_seeds_reproduce(learner, states, shape, seed):
    game = random_unichain(states, shape, seed=seed)
    first, again = (simulate(game, learner, steps=9000, seed=seed) for _ in range(2))
    for policy, repeat in zip(first.policies, again.policies, strict=True):
        assert np.array_equal(policy, repeat)
        assert policy.min() >= 0
        assert policy.sum(axis=1) == pytest.approx(1)


@pytest.mark.slow
@settings(max_examples=5)
@given(st.integers(0, 999), st.sampled_from([None, 0.9]))
def test_the_anchored_learner_solves_decision_processes(seed, discount):
    game = random_unichain(4, [3], seed=seed, discount=discount)
    losses = [[[-reward for (reward,) in state.expected_rewards]] for state in game.states]
    moves = backend_of(game).gap_function.arrays.transitions().toarray().reshape(4, 3, 4)
    (worst,) = nashcheck.solve(
        nashcheck.StochasticGame.from_arrays(losses, moves, discount=discount), one=True
    ).equilibria
    result = verify(game, "anchored-actor-critic", steps=3e5, seeds=1)
    assert result.bound < 0.01 * check(game, worst.profile).nash_conv


@pytest.mark.slow
def test_a_multichain_game_gets_a_verdict_from_exact_gaps():
    result = verify("big-match", "nash-r", steps=3000, seeds=1)
    assert result.verdict != "converges"
    assert result.worst.nash_conv == pytest.approx(check("big-match", result.worst.profile).nash_conv)


@pytest.mark.parametrize(
    ("game", "learner", "message"),
    [
        ("jordan", "nash-r", "two players"),
        (load("grid", discount=0.5), "rl-arne", "average"),
    ],
)
def test_a_learner_that_does_not_fit_is_refused(game, learner, message):
    with pytest.raises(InputError, match=message):
        simulate(game, learner)


@pytest.mark.slow
def test_two_learners_in_one_report(tmp_path):
    line = "verify dift-synthetic --learner rl-arne --learner anchored-actor-critic --steps 2e4 --seeds 2 --json"
    result = command(*line.split(), "--report", tmp_path / "r.html")
    assert [each["learner"] for each in json.loads(result.stdout)["learners"]] == ["rl-arne", "anchored-actor-critic"]
    page = (tmp_path / "r.html").read_text()
    for part in ("cut defender", "own total TD error", "Where one deviation pays most", "restarting", "no restarts"):
        assert part in page
