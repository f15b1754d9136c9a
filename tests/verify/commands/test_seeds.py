"""Many seeds, the start of each, and the path of play."""

import json
import math
from fractions import Fraction

import numpy as np
import pytest

import nashcheck
from nashcheck import InputError, StochasticGame, check, exploitability, load, random_unichain
from nashcheck.verify.commands.exploitability import Median

DILEMMA = load("iterated-prisoners-dilemma")
ROCK, EVEN = [[1, 0, 0]] * 2, [[1 / 3] * 3] * 2
# Each player's action in the states start, CC, CD, DC and DD.
TIT_FOR_TAT, NICE, NASTY = [[0, 0, 1, 0, 1], [0, 0, 0, 1, 1]], [[0] * 5] * 2, [[1] * 5] * 2


@pytest.mark.parametrize("discount", ["4/5", "average"])
def test_gaps_by_state_are_those_of_the_game_that_starts_there(discount):
    game = random_unichain(3, (2, 3), seed=2, discount=discount)
    result = exploitability(game, ["uniform"] * 3, start=["s2", 0, np.int64(1)])
    for index, s in enumerate((2, 0, 1)):
        exact = list(map(float, check(game.amended(start=((s, Fraction(1)),)), "uniform").start_gaps))
        assert result.start_gaps[index] == pytest.approx(exact, abs=result.error)
        assert result.state_gaps[0, s] == pytest.approx(exact, abs=result.error)


def test_the_path_counts_a_late_mistake_in_full_and_none_off_it():
    # State 0 leads to 1, where the better action pays 1. State 2, where it pays 5, is never reached.
    moves = np.eye(3)[[[1, 1], [1, 1], [2, 2]]]
    game = StochasticGame.from_arrays([[[0, 0]], [[0, 1]], [[0, 5]]], moves, discount="1/2")
    result = exploitability(game, {name: [[1, 0]] for name in game.layout.states})
    assert (*result.start_nash_conv, *result.path_nash_conv, *result.nash_conv) == pytest.approx((1, 2, 10))
    assert result.on_path.tolist() == [[True, True, False]]


def test_the_exact_check_gives_the_path_too():
    moves = np.eye(3)[[[1, 1], [1, 1], [2, 2]]]
    game = StochasticGame.from_arrays([[[0, 0]], [[0, 1]], [[1, 6]]], moves, discount="average")
    result = exploitability(game, [{name: [[1, 0]] for name in game.layout.states}] * 2, start=["s0", "s2"])
    assert (result.path_nash_conv, result.start_nash_conv, result.nash_conv) == ((1, 5), (1, 5), (5, 5))


def test_seeds_are_summed_up_and_never_by_the_last():
    greedy = np.array([TIT_FOR_TAT, NICE, TIT_FOR_TAT, NASTY])
    result = exploitability(DILEMMA, greedy, start=["CC", "CC", "CD", "CC"], axis="seeds")
    assert [gap == 0 for gap in result.path_nash_conv] == [True, False, False, True]
    assert (result.equilibrium_share, result.reason.startswith("2 of 4 seeds")) == (0.5, True)
    assert result.medians["path_nash_conv"][1:] == (0, pytest.approx(100), 7 / 8)
    assert nashcheck.to_json(result)["runs"][2]["path"] == ["CD", "DC"]
    unsaid = exploitability(DILEMMA, greedy)
    assert (unsaid.axis, unsaid.medians, "ranges from 0 to 100" in unsaid.reason) == (None, {}, True)


@pytest.mark.parametrize("size", [1, 5, 6, 20, 101])
def test_the_interval_is_the_shortest_with_its_level(size):
    def level(left_out):
        return sum(math.comb(size, below) for below in range(left_out + 1, size - left_out)) / 2**size

    found = Median.of(range(size))
    assert (found.low + found.high, found.level) == (size - 1, pytest.approx(level(found.low)))
    assert (found.level >= 0.95, level(found.low + 1) < 0.95) == (size > 5, True)


@pytest.mark.parametrize(
    ("game", "options", "message"),
    [
        ("rps", {"start": 0}, "a start needs a stochastic game"),
        ("rps", {"axis": "seed"}, "seeds"),
        (DILEMMA, {"start": "CX"}, "CX"),
        (DILEMMA, {"start": -1}, "-1"),
        (DILEMMA, {"start": ["CC", "DD"]}, "2 states for 1"),
    ],
)
def test_a_bad_start_or_axis_is_named(game, options, message):
    with pytest.raises(InputError, match=message):
        exploitability(game, "uniform", **options)


def test_one_player_s_pure_rows_do_not_pass_for_action_indices():
    with pytest.raises(InputError, match="do not fit"):
        exploitability(DILEMMA, np.eye(2, dtype=int)[TIT_FOR_TAT[0]])


def test_seeds_may_each_have_checkpoints(tmp_path):
    runs = [[EVEN, EVEN, ROCK, ROCK], [ROCK, ROCK, EVEN, EVEN]]
    records = [{"seed": seed, "step": [1, 2, 4, 8], "profile": run} for seed, run in enumerate(runs)]
    (tmp_path / "runs.jsonl").write_text("\n".join(map(json.dumps, records)))
    np.savez(tmp_path / "a.npz", policy=runs, seed=[0, 1], step=[1, 2, 4, 8])
    np.savez(tmp_path / "b.npz", seeds=runs)
    named = [{"seeds": runs}, {"seed_0": runs[0], "seed_1": runs[1]}, *tmp_path.iterdir()]
    found = [exploitability("rps", each) for each in named] + [exploitability("rps", np.array(runs), axis="seeds")]
    for result in found:
        assert (result.runs, result.finals(result.nash_conv)) == (
            {"0": range(4), "1": range(4, 8)},
            pytest.approx([2, 0]),
        )


@pytest.mark.slow
def test_verify_judges_each_run_of_a_log(tmp_path):
    log = [{"seed": 7, "profile": ROCK}] * 300 + [{"seed": 3, "profile": EVEN}] * 500
    result = nashcheck.verify("rps", trajectory=log)
    assert [(run.seed, run.verdict in ("converges", "near")) for run in result.runs] == [(7, False), (3, True)]
    assert not result.holds
    nashcheck.report(result, tmp_path / "verify.html")
    nashcheck.report(exploitability("rps", log), tmp_path / "gaps.html")
    assert "The worst seed, 7" in (tmp_path / "gaps.html").read_text()


@pytest.mark.slow
def test_calvano_s_game_is_the_paper_s():
    game = load("calvano")
    prices = np.array(game.states[0].actions[0], dtype=float)
    bertrand, monopoly = prices[0] + np.ptp(prices) * np.array([1, 11]) / 12
    for price, firms in ((bertrand, 1), (monopoly, 2)):
        demand = 1 / (2 + math.exp(4 * (price - 2)))
        assert price == pytest.approx(1 + 0.25 / (1 - firms * demand), abs=2e-3)
    (outcome,) = game.states[7].outcomes[15 * 3 + 9]
    appeal = np.exp(4 * (2 - prices[[3, 9]]))
    assert list(map(float, outcome.rewards)) == pytest.approx(
        (prices[[3, 9]] - 1) * appeal / (1 + appeal.sum()), abs=1e-3
    )
    assert (len(game.states), game.discount, game.states[outcome.next].name) == (225, Fraction(19, 20), "1.544,1.776")
    # Grim trigger holds up a high price, and a constant high price does not.
    grim = np.where(np.arange(225) == 15 * 12 + 12, 12, 1)
    result = exploitability(game, np.array([[grim] * 2, np.full((2, 225), 12)]), start=15 * 12 + 12, axis="seeds")
    assert [gap == 0 for gap in result.path_nash_conv] == [True, False]


def test_runs_of_several_algorithms_are_said_to_be_pooled(tmp_path):
    rows = [f"{name},{seed},0,1,0,0,1,0,0" for name in ("ppo", "dqn") for seed in (0, 1)]
    header = "algorithm,seed,step," + ",".join(
        f"{k}_{a}" for k in ("row", "column") for a in ("rock", "paper", "scissors")
    )
    for kept, is_pooled in ((rows, True), (rows[:2], False)):
        (tmp_path / "log.csv").write_text("\n".join([header, *kept]))
        assert ("differ in 'algorithm'" in str(exploitability("rps", tmp_path / "log.csv").notes)) == is_pooled


def test_a_generator_may_yield_arrays_that_it_goes_on_changing():
    def train():
        policy = {"row": np.array([0, 0.5, 0.5]), "column": np.full(3, 1 / 3)}
        for step, row in enumerate(([1, 0, 0], [0.5, 0.5, 0], [1 / 3] * 3)):
            policy["row"][:] = row
            yield {"step": np.int64(10 * step), "policy": policy}

    assert exploitability("rps", train()).nash_conv == pytest.approx([1, 0.5, 0])


def test_a_dict_by_player_may_have_seeds_and_checkpoints():
    rows = np.array([[[1, 0, 0], [0.5, 0.5, 0]], [[0.75, 0.25, 0], [1 / 3] * 3]])
    result = exploitability("rps", {"row": rows, "column": np.full((2, 2, 3), 1 / 3)}, axis="seeds")
    assert (len(result.runs), result.nash_conv) == (2, pytest.approx([1, 0.5, 0.75, 0]))
