"""Strong Stackelberg equilibria, against brute force."""

import json
from dataclasses import replace
from fractions import Fraction as F

import numpy as np
import pytest

import nashcheck as nc
from claim_oracles import commitment
from nashcheck import Decision, Game, InputError, TreeGame
from nashcheck.core.budget import Budget
from nashcheck.reports.registry import document_of
from nashcheck.verify.equilibria import linear_program
from nashcheck.verify.equilibria.commitment import search

# Conitzer and Sandholm's: the first row is dominant, and yet the leader gains by playing the second half the time.
DOMINATED = Game([[[2, 4], [1, 3]], [[1, 0], [0, 1]]])


def bayesian(tables, prior, leader=0):
    """`tables[t]` has both players' payoffs against the follower's type t."""
    order, actions = (-1 if leader else 1), [range(size) for size in np.shape(tables)[2:]]
    payoffs = {("only", t)[::order]: table for t, table in enumerate(tables)}
    return TreeGame.bayesian([["only"], range(len(tables))][::order], [[1], prior][::order], actions, payoffs)


def random_game(seed):
    random, types = np.random.default_rng(seed), 1 + seed // 2 % 3
    tables = random.integers(0, [2, 3, 20][seed // 6 % 3], (types, 2, *random.integers(1 + (types > 1), 4, 2)))
    return (
        Game(tables[0])
        if types == 1
        else bayesian(tables, [F(t + 1, sum(range(types + 1))) for t in range(types)], seed % 2)
    )


def test_commitment_beats_the_only_nash_equilibrium_and_never_reads_as_one():
    result = nc.solve(DOMINATED, leader="row")
    (found,) = result.equilibria
    assert (found.profile, found.payoffs) == (((F(1, 2), F(1, 2)), (0, 1)), (F(7, 2), F(1, 2)))
    assert (found.kind, found.gap, result.complete) == ("stackelberg", F(1, 2), False)
    assert (result.nash_payoffs, result.nash_complete, result.payoff_if_ties_lost) == ((2, 2), True, F(3, 2))
    assert "breaks ties for the leader. That is 3/2 more than in the leader's best Nash equilibrium." in result.reason
    assert "strong Stackelberg equilibrium" in str(document_of(result))
    assert nc.to_json(result)["nash_payoffs"] == ["2", "2"]


@pytest.mark.parametrize("seed", [*range(6), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(6, 54))])
def test_random_games_with_ties_agree_with_brute_force(seed):
    result = nc.solve(game := random_game(seed), leader=seed % 2)
    commitment(game, result.equilibria[0].claim)
    assert result.nash_payoffs[1] <= result.equilibria[0].payoffs[seed % 2]


@pytest.mark.parametrize("seed", range(8, 14))
def test_exact_pivots_alone_prove_the_same(seed, monkeypatch):
    monkeypatch.setattr(search, "estimate", lambda *_: None)
    monkeypatch.setattr(linear_program, "_ROUNDS", 0)
    commitment(game := random_game(seed), nc.solve(game, leader=seed % 2).equilibria[0].claim)


@pytest.mark.parametrize("rounds", [0, 30])
def test_the_prices_of_an_infeasible_program_prove_it_so(rounds, monkeypatch):
    monkeypatch.setattr(linear_program, "_ROUNDS", rounds)
    worth, rows = np.array([5, 7], object), np.array([[1, -2], [-2, 1]], object)
    conditions = linear_program.SparseMatrix(2, *np.nonzero(rows), rows.ravel())
    found = next(linear_program.optima(worth, conditions, Budget()))
    assert found.weights == [0, 0]
    assert min(found.prices) >= 0 >= max(worth * found.unit + rows.T @ found.prices)


def test_a_response_that_is_worse_by_less_than_floats_see_is_not_taken():
    game = Game([[[9, 1], [9, 0]], [[1 - F(1, 10**30), 1], [2, 2 + F(1, 10**30)]]])
    assert nc.solve(game, leader=0).equilibria[0].payoffs[0] == 1


def test_a_saved_bayesian_game_is_recognised_and_its_certificate_is_valid(tmp_path):
    game = random_game(16)
    nc.save(game, tmp_path / "game.efg")
    result = nc.solve(tmp_path / "game.efg", leader="player 1", certificate=tmp_path / "proof.json")
    commitment(game, result.equilibria[0].claim)
    assert "confirms 1 strong Stackelberg equilibrium" in nc.recheck(tmp_path / "proof.json").reason
    assert json.loads((tmp_path / "proof.json").read_text())["equilibria"] == []


def test_false_claims_are_rejected():
    claim = nc.solve(DOMINATED, leader=0).equilibria[0].claim
    for change in [
        {"profile": ((F(0), F(1)), (F(0), F(1))), "payoffs": (F(3), F(1))},
        {"profile": ((F(1), F(0)), (F(0), F(1))), "payoffs": (F(4), F(0))},
        {"cases": claim.cases[:-1]},
        {"cases": ({"weights": ()},)},
        {"cases": ({"weights": ((F(0), F(1), F(0), F(-9)),)},)},
        {"leader": 1},
    ]:
        assert not replace(claim, **change).passes(DOMINATED)


def test_a_search_that_is_cut_short_gives_only_bounds(monkeypatch):
    monkeypatch.setattr(search, "MOST_COMMITMENT_CASES", 1)
    result = nc.solve(DOMINATED, leader=0)
    assert (result.holds, result.equilibria) == (False, ())
    assert result.reason.endswith("the best commitment pays from 7/2 to 4.")


SEEN = Decision(0, {a: Decision(1, {"l": [1, 0], "r": [0, 1]}, a) for a in "ab"})


@pytest.mark.parametrize(
    ("game", "options", "message"),
    [
        (Game(np.zeros((3, 2, 2, 2), int)), {}, "it has 3 players"),
        ("big-match", {}, "neither a matrix game nor a tree"),
        ("kuhn-poker", {}, "6 information sets"),
        (TreeGame(SEEN), {}, "learns something of the leader's action"),
        (TreeGame(Decision(0, {"out": [0, 2], "in": SEEN.branches["a"]})), {}, "end before both have moved"),
        ("chicken", {"leader": 2}, "a number from 0"),
        ("chicken", {"leader": True}, "a number from 0"),
        ("chicken", {"pure": True}, "Leave out"),
    ],
)
def test_other_games_are_refused(game, options, message):
    with pytest.raises(InputError, match=message):
        nc.solve(game, **{"leader": 0} | options)


@pytest.mark.slow
def test_a_security_game_with_five_types_and_ten_targets_needs_few_of_its_cases():
    draws, covered = np.random.default_rng(0).integers(1, 100, (5, 4, 10)), np.eye(10, dtype=bool)
    tables = [[np.where(covered, a, -b), np.where(covered, -c, d)] for a, b, c, d in draws]
    result = nc.solve(bayesian(tables, ["1/5"] * 5), leader=0)
    assert result.holds
    assert len(result.equilibria[0].claim.cases) < 1000


@pytest.mark.parametrize(("given", "leader"), [("1", 0), ("2", 1), ("Player 2", 1), (0, 0), (1, 1)])
def test_a_typed_number_goes_by_the_players_own_numbers(given, leader):
    game = Game([[[2, 4], [1, 3]], [[1, 0], [0, 1]]], players=["Player 1", "Player 2"])
    assert nc.solve(game, leader=given).leader == leader
