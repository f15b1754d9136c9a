from fractions import Fraction as F

import cvxpy
import highspy
import numpy as np
import pytest

from nashcheck import (
    Game,
    InputError,
    StochasticGame,
    best_response_lp,
    check,
    correlated_equilibrium,
    correlated_gaps,
    single_controller_lp,
    solve,
)
from nashcheck.verify.certificates.correlated import Deviation, worth_bound
from nashcheck.verify.equilibria import linear_program
from support import CASES

FAULTS = CASES / "faults"


def wide(random, shape):
    return random.integers(-9, 10, shape) * 10 ** random.integers(0, 10, shape)


def test_payoffs_of_very_different_sizes_are_solved():
    game = FAULTS / "wide-zero-sum.json"
    assert check(game, solve(game).equilibria[0].profile).gaps == (0, 0)
    game = FAULTS / "wide-correlated.json"
    best = correlated_equilibrium(game)
    assert correlated_gaps(game, best.joint) == (0, 0)
    assert sum(best.payoffs) >= max(sum(equilibrium.payoffs) for equilibrium in solve(game).equilibria)


@pytest.mark.parametrize("penalty", [10**9, 10**15, 10**400], ids=["1e9", "1e15", "1e400"])
@pytest.mark.parametrize("coarse", [False, True])
def test_a_ruinous_action_does_not_hide_the_best_correlated_equilibrium(penalty, coarse):
    game = Game.symmetric([[6, 2, 0], [7, 0, 0], [-penalty] * 3])
    assert sum(correlated_equilibrium(game, coarse=coarse).payoffs) == F(21, 2)


@pytest.mark.parametrize(("payoffs", "total"), [([[[1]], [[2]]], 3), ([[1, 5, 2]], 5), (np.zeros((2, 2, 2)), 0)])
def test_correlated_play_in_trivial_games(payoffs, total):
    assert sum(correlated_equilibrium(Game(payoffs)).payoffs) == total


@pytest.mark.parametrize("top", [3, 1000])
def test_an_ordinary_game_needs_no_exact_simplex(top, monkeypatch):
    monkeypatch.delattr(linear_program, "_exact_simplex")
    for seed in range(10):
        game = Game(np.random.default_rng(seed).integers(0, top, (2, 20, 20)))
        assert correlated_gaps(game, correlated_equilibrium(game).joint) == (0, 0)


@pytest.mark.parametrize("seed", range(4))
def test_refinement_finds_what_lies_beyond_the_digits_of_floats(seed, monkeypatch):
    random = np.random.default_rng(seed)
    game = Game(random.integers(0, 1000, (2, 6, 6)))
    objective = random.integers(0, 2, (6, 6)).astype(object) * 10**40 + random.integers(0, 100, (6, 6))
    with monkeypatch.context() as patch:
        patch.delattr(linear_program, "_exact_simplex")
        refined = correlated_equilibrium(game, objective=objective)
    monkeypatch.setattr(linear_program, "_ROUNDS", 0)
    assert (refined.joint * objective).sum() == (
        correlated_equilibrium(game, objective=objective).joint * objective
    ).sum()


def test_the_dual_bound_of_chicken_worked_by_hand():
    tables, worth = [[6, 2, 7, 0], [6, 7, 2, 0]], [12, 9, 9, 0]
    prices = {Deviation(0, 0, 1): F(3, 4), Deviation(1, 0, 1): F(3, 4)}
    assert worth_bound(tables, (2, 2), worth, prices, coarse=False) == F(21, 2)
    assert worth_bound(tables, (2, 2), worth, {}, coarse=False) == 12
    for wrong, coarse in (({Deviation(0, 0, 1): F(-1)}, False), (prices, True)):
        with pytest.raises(ValueError, match="price"):
            worth_bound(tables, (2, 2), worth, wrong, coarse)


@pytest.mark.parametrize("error", [ValueError, cvxpy.SolverError, None])
def test_a_failure_of_highs_is_never_an_answer(error, monkeypatch):
    def fail(*arguments, **options):
        if error:
            raise error("no solution")

    monkeypatch.setattr(cvxpy.Problem, "solve", fail)
    monkeypatch.setattr(highspy.Highs, "run", fail)
    game = Game.zero_sum(np.diag([3, 1] * 10))
    assert solve(game, one=True).equilibria[0].payoffs[0] == F(3, 40)
    monkeypatch.setattr("nashcheck.verify.equilibria.trees.sequence_program._MOST_EXACT_SEQUENCES", 0)
    assert solve("kuhn-poker", one=True).value == F(-1, 18)
    assert sum(correlated_equilibrium("chicken").payoffs) == F(21, 2)
    assert best_response_lp("chicken", [[1, 0], [1, 0]], 0) == 7
    with pytest.raises(InputError, match="Use solve"):
        single_controller_lp(game)


def test_a_best_response_beside_a_huge_penalty_is_exact():
    rewards, moves = [[[1, 2, -(10**15)]]], [[[1], [1], [1]]]
    for discount, value in ((None, 2), ("9/10", 20)):
        game = StochasticGame.from_arrays(rewards, moves, discount=discount)
        assert best_response_lp(game, game.uniform(), 0) == value


def test_a_value_is_right_or_refused():
    random, refused = np.random.default_rng(0), 0
    for game in [Game.zero_sum(wide(random, (5, 5))) for _ in range(20)]:
        try:
            value = single_controller_lp(game)
        except InputError:
            refused += 1
        else:
            assert value == pytest.approx(solve(game, one=True).equilibria[0].payoffs[0], rel=1e-8, abs=1e-8)
    assert refused < 20
    assert single_controller_lp("rps") == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("seed", range(10))
def test_a_single_controller_game_with_several_recurrent_classes(seed):
    random = np.random.default_rng(seed)
    paid, targets = random.integers(0, 9, (5, 2, 2)), random.integers(0, 5, (5, 2))
    targets[3:] = [[3], [4]]
    arrays = np.stack([paid, -paid], axis=1), np.stack([np.eye(5)[targets]] * 2, axis=2)
    patient = StochasticGame.from_arrays(*arrays, discount="99999/100000")
    value = single_controller_lp(StochasticGame.from_arrays(*arrays))
    assert value == pytest.approx(single_controller_lp(patient) / 100_000, abs=1e-3)
