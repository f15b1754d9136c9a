"""Trees of three or more players, and approximate equilibria."""

import json
from dataclasses import replace
from fractions import Fraction as F

import numpy as np
import pytest

import nashcheck as nc
from claim_oracles import approximate
from nashcheck import Game, InputError, TreeGame
from nashcheck.core.budget import Budget
from nashcheck.reports.registry import document_of
from nashcheck.verify.equilibria.trees import approximation, backend, search
from nashcheck.verify.equilibria.trees.path_limit import path_equilibrium
from support import PUBLIC, needs_public_data
from trees import oracle_gaps, random_tree


def simultaneous(tables):
    return TreeGame.bayesian(
        [["only"]] * len(tables), [[1]] * len(tables), [range(2)] * len(tables), {("only",) * len(tables): Game(tables)}
    )


def volunteers():
    """Its symmetric equilibrium, to which the path leads, is irrational."""
    tables = np.zeros((3, 2, 2, 2), int)
    for k, *cell in np.ndindex(tables.shape):
        tables[k, *cell] = 1 if cell[k] else 2 * any(cell)
    return simultaneous(tables)


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 24))])
def test_the_path_ends_at_an_equilibrium_of_random_trees_with_ties_and_chance(seed):
    game = random_tree(seed, 3 + seed % 2, stop=0.1)
    assert max(oracle_gaps(game, path_equilibrium(game, Budget()))) < F(1, 10**40)


def test_an_irrational_limit_is_refined_far_past_floats():
    profile = path_equilibrium(game := volunteers(), Budget())
    assert all(0 < abs(stays**2 - F(1, 2)) < F(1, 10**50) for stays, _ in profile.values())
    assert max(oracle_gaps(game, profile)) < F(1, 10**50)


@pytest.mark.slow
def test_three_player_kuhn_poker_gets_an_exact_equilibrium_of_the_known_family(tmp_path):
    pytest.importorskip("pyspiel")
    solution = nc.solve("openspiel:kuhn_poker(players=3)", certificate=tmp_path / "proof.json")
    (found,) = solution.equilibria
    # Szafron, Gibson and Sturtevant (2013): the second player always gets -1/48.
    assert (found.kind, found.payoffs[1], solution.method) == ("exact", F(-1, 48), "the agent logit path")
    assert nc.recheck(tmp_path / "proof.json").valid


@pytest.mark.parametrize("game", ["chicken", "centipede", "big-match"])
def test_an_exact_equilibrium_meets_any_epsilon(game):
    solution = nc.solve(game, epsilon="1e-9", **({"horizon": 2} if game == "big-match" else {}))
    assert (solution.holds, solution.nash_conv, [found.kind for found in solution.equilibria]) == (True, 0, ["exact"])


def test_a_rounded_equilibrium_does_not_meet_an_epsilon_below_its_gap():
    solution = nc.solve(nc.random_unichain(4, (4, 4), zero_sum=True), epsilon=F(1, 10**500))
    assert solution.nash_conv > solution.epsilon
    assert not solution.holds
    assert "which is not within" in solution.reason


@pytest.mark.parametrize("epsilon", [0, -1, "small"])
def test_epsilon_is_a_positive_number(epsilon):
    with pytest.raises(InputError, match="epsilon"):
        nc.solve("chicken", epsilon=epsilon)


@pytest.mark.slow
def test_an_approximate_equilibrium_says_so_and_has_a_certificate(monkeypatch, tmp_path):
    monkeypatch.setattr(backend, "_EXACT_BUDGET", 0)
    solution = nc.solve("kuhn-poker", epsilon="1/1000", certificate=tmp_path / "proof.json")
    (found,) = solution.equilibria
    assert (solution.holds, solution.value, found.kind) == (True, None, "approximate")
    assert 0 < found.gap <= found.nash_conv <= F(1, 1000)
    assert "1 approximate equilibrium" in str(document_of(solution))
    approximate(solution.game, found.claim)
    assert "confirms 1 approximate equilibrium: NashConv is at most" in nc.recheck(tmp_path / "proof.json").reason
    assert not replace(found.claim, nash_conv=found.nash_conv * F(98, 100)).passes(solution.game)


@pytest.mark.slow
def test_without_epsilon_a_failed_search_gives_its_gap_and_names_the_option(monkeypatch):
    monkeypatch.setattr(search, "find_one", lambda *_: None)
    monkeypatch.setattr(backend, "_SHORT_BUDGET", 300_000)
    solution = nc.solve("kuhn-poker", one=True)
    assert (solution.holds, solution.equilibria) == (False, ())
    assert solution.closest.gaps == oracle_gaps(solution.game, solution.closest.profile)
    assert "Its NashConv is" in solution.reason
    assert "--epsilon" in solution.notes[-1]


@pytest.mark.slow
def test_the_path_takes_over_where_cfr_stalls(monkeypatch):
    monkeypatch.setattr(backend, "_EXACT_BUDGET", 0)
    monkeypatch.setattr(approximation, "_MOST_ITERATIONS", 16)
    solution = nc.solve("kuhn-poker", epsilon="1e-6")
    assert (solution.holds, solution.method) == (True, "the agent logit path")
    approximate(solution.game, solution.equilibria[0].claim)


@needs_public_data
@pytest.mark.slow
def test_the_path_alone_solves_gambits_trees_of_three_or_more_players():
    cases = json.loads((PUBLIC / "gambit-efg" / "expected.json").read_text())
    games = [nc.load(PUBLIC / "gambit-efg" / name) for name, case in cases.items() if case.get("perfect_recall")]
    gaps = [nc.check(game, path_equilibrium(game, Budget())).nash_conv for game in games if len(game.players) > 2]
    assert max(gaps) < F(1, 10**40)
