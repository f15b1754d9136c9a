import json
from fractions import Fraction as F
from itertools import islice

import numpy as np
import pytest
import textbook

from nashcheck import Game, InputError, check, recheck, solve, to_html, to_json
from nashcheck.core.budget import Budget, BudgetSpentError
from nashcheck.verify.equilibria.tableau import Tableau
from nashcheck.verify.equilibria.two_players import search

CUBE = (np.eye(8, dtype=int) * 20 + 1).tolist()


@pytest.mark.parametrize("seed", range(12))
def test_the_sets_agree_with_the_list_of_their_vertices(monkeypatch, seed):
    random = np.random.default_rng(seed)
    matrix = random.integers(0, 3, random.integers(3, 7, 2)) if seed else textbook.blotto(6, 5)
    game = Game([matrix * F(1, 3), 2 - matrix * F(1, 3)])
    listed = solve(game)
    monkeypatch.setattr(search, "LISTING_BUDGET", -(10**6))
    solution = solve(game)
    assert (solution.holds, solution.value, len(solution.equilibria)) == (True, listed.value, 1)
    assert solution.complete == (len(listed.equilibria) == 1) != bool(solution.optimal_sets)
    for k, own in enumerate(solution.optimal_sets):
        corners = np.array([profile[k] for profile in listed.profiles])
        assert own.playable == tuple(np.flatnonzero(corners.sum(axis=0)))
        assert own.dimension == np.linalg.matrix_rank((corners - corners[0]).astype(float))
        assert {min(own.inequalities @ x) for x in corners} == {own.guarantee}


@pytest.mark.slow
def test_blotto_ends_with_its_inequalities(tmp_path):
    game = Game.zero_sum(textbook.blotto(9, 9))
    solution = solve(game, certificate=tmp_path / "proof.json")
    assert (solution.holds, solution.complete, solution.stopped, solution.value) == (True, False, None, 0)
    assert check(game, solution.equilibria[0].profile).holds
    data = json.loads(json.dumps(to_json(solution)))
    assert [len(own["playable"]) for own in data["optimal_sets"]] == [37, 37]
    assert data["optimal_sets"][1]["inequalities"] == game.payoffs[1].astype(str).tolist()
    assert "all equilibria, by inequalities" in to_html(solution)
    proof = recheck(tmp_path / "proof.json")
    assert (proof.valid, proof.complete, solution.completeness_certified) == (True, False, False)


def test_the_inequalities_need_no_further_work(monkeypatch):
    monkeypatch.setattr(search, "LISTING_BUDGET", -(10**6))
    monkeypatch.setattr(search, "_INTERIOR_BUDGET", 0)
    solution = solve(Game.zero_sum(textbook.blotto(5, 5)), symmetric=True)
    assert (solution.holds, solution.complete) == (True, False)
    assert [(own.guarantee, own.playable, own.dimension) for own in solution.optimal_sets] == [(0, None, None)] * 2


def test_a_walk_is_given_up_early_only_if_its_budget_cannot_cover_it():
    def walked(limit):
        budget = Budget(work_limit=limit)
        try:
            return len(list(Tableau(CUBE, budget).vertices(range(8), all_or_none=True))), budget.spent
        except BudgetSpentError:
            return None, budget.spent

    corners, work = walked(10**9)
    assert walked(work) == (corners, work)
    assert corners == 2**8
    assert walked(work // 4)[1] < work // 8


def test_a_walk_that_needs_only_some_vertices_is_not_given_up():
    def first_few(budget):
        return list(islice(Tableau(CUBE, budget).vertices(range(8)), 10))

    assert first_few(free := Budget()) == first_few(Budget(work_limit=free.spent))


@pytest.mark.parametrize("symmetric", [False, True])
def test_an_exhaustive_search_has_no_limit_on_work(monkeypatch, symmetric):
    game = Game.zero_sum(textbook.blotto(5, 5))
    listed = solve(game, symmetric=symmetric)
    monkeypatch.setattr(search, "LISTING_BUDGET", -(10**6))
    solution = solve(game, symmetric=symmetric, exhaustive=True)
    assert (solution.complete, solution.optimal_sets, solution.profiles) == (True, (), listed.profiles)
    assert "--exhaustive" in solution.arguments


@pytest.mark.parametrize(("game", "options"), [("rps", {"one": True}), ("rps", {"leader": 0}), ("kuhn-poker", {})])
def test_exhaustive_is_refused_where_it_would_change_nothing(game, options):
    with pytest.raises(InputError, match="--exhaustive"):
        solve(game, exhaustive=True, **options)
