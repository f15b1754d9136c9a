"""The bound in floats on a tree's gaps, against exact arithmetic; and `solve` past the limit on nodes."""

import json
from dataclasses import replace
from fractions import Fraction as F

import numpy as np
import pytest

from nashcheck import (
    Chance,
    Decision,
    InputError,
    TreeGame,
    check,
    exploitability,
    export,
    load,
    recheck,
    solve,
    to_json,
)
from nashcheck.core import limits
from nashcheck.games.formats.npz.archive import read_archive, write_archive
from nashcheck.games.trees.floats import FloatBehaviour, nine_decimals
from nashcheck.verify.certificates.arrays.tree_bound import FloatBehaviourClaim, estimate_payoffs, prove_gaps
from support import ROOT
from trees import random_tree, varied_tree


@pytest.fixture
def large(monkeypatch):
    """Kuhn poker, as if it were past the limit."""
    monkeypatch.setattr(limits, "EXACT_NODES", 20)
    return load("kuhn-poker")


@pytest.mark.parametrize("seed", range(36))
def test_the_bounds_hold_and_are_tight(seed):
    game, random = varied_tree(seed), np.random.default_rng(seed)
    policy = nine_decimals(game.layout, random.random(game.layout.starts[-1]) ** 20)
    profile = FloatBehaviour.of(game.layout, policy)
    exact, size = check(game, dict(profile)), max(map(abs, game.entries().payoffs))
    assert {sum(strategy) for strategy in profile.values()} == {1}
    for gap, bound in zip(exact.gaps, prove_gaps(game, policy), strict=True):
        assert gap <= bound <= gap + size / 10**12
    for payoff, (estimate, error) in zip(exact.payoffs, estimate_payoffs(game, policy), strict=True):
        assert abs(payoff - estimate) <= error <= size / 10**12


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    "payoffs",
    [
        *((2**bits - 1, 2**bits - 2, 1 - 2**bits, 3 - 2**bits) for bits in (52, 55, 58, 62)),
        (10**290, -(10**290), F(1, 10**290), 1),
        (0, F(1, 10**322), F(-7, 10**325)),
    ],
)
def test_the_bounds_hold_at_the_edges_of_integers_and_floats(seed, payoffs):
    game, random = random_tree(seed, 1 + seed % 4, 5, payoffs=payoffs), np.random.default_rng(seed)
    policy = game.layout.behaviour(random.random(game.layout.starts[-1]) ** (400 * (seed % 2) + 1))
    policy *= 1 + random.uniform(-9e-10, 9e-10, len(policy))
    rows = {name: list(map(F, row)) for name, row in game.layout.listed(policy).items()}
    exact = check(game, {name: [p / sum(row) for p in row] for name, row in rows.items()})
    for gap, bound in zip(exact.gaps, prove_gaps(game, policy), strict=True):
        assert gap <= bound
    for payoff, (estimate, error) in zip(exact.payoffs, estimate_payoffs(game, policy), strict=True):
        assert abs(payoff - estimate) <= error


def test_a_gap_is_bounded_where_the_reach_underflows():
    node = Decision(0, {"less": [0, 0], "more": [10**299, 0]})
    for _ in range(3):
        node = Decision(1, {"on": node, "off": [0, 0]})
    game = TreeGame(Chance({"deal": (1, node)}))
    assert prove_gaps(game, np.array([1, 0, *[1e-110, 1] * 3]))[0] >= F(1, 10**31)


@pytest.mark.parametrize("size", [3, 7, 60_000])
def test_rounding_moves_no_probability_of_a_wide_set_by_a_whole_decimal(size):
    layout = TreeGame(Decision(0, {action: [0] for action in range(size + 1)})).layout
    weights = np.rint(nine_decimals(layout, np.append(1e-30, np.ones(size))) * 10**9)
    assert (weights[0], weights.sum()) == (0, 10**9)
    assert set(weights[1:]) == {10**9 // size, 10**9 // size + 1}


@pytest.mark.parametrize("size", [17 * 10**307, 10**400], ids=["range", "payoff"])
@pytest.mark.parametrize("work", [solve, lambda game: exploitability(game, "uniform")])
def test_a_large_tree_with_payoffs_beyond_floats_is_refused_for_that(size, work, monkeypatch):
    monkeypatch.setattr(limits, "EXACT_NODES", 2)
    with pytest.raises(InputError, match="Rescale"):
        work(TreeGame(Decision(0, {"lose": [-size], "win": [size]})))


def test_a_gap_that_floats_lose_is_not_proved_away():
    game = TreeGame(Decision(0, {"none": [0], "less": [10**20], "more": [10**20 + 1]}))
    assert prove_gaps(game, np.array([0, 1.0, 0]))[0] >= 1


def test_a_ruinous_action_does_not_loosen_the_bound():
    game = TreeGame(Decision(0, {"bad": [0], "good": [1], "ruin": [-(10**20)]}))
    assert prove_gaps(game, np.array([0, 1.0, 0]))[0] < 1e-13


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"nash_conv": F(9, 10)}, "proved only that NashConv is at most 0.917"),
        ({"policy": np.full(23, 0.5)}, "a float64 for each action"),
        ({"policy": np.full(24, 0.4)}, "do not sum to 1"),
        ({"policy": np.tile([2.0, -1], 12)}, "from 0 to 1"),
        ({"policy": np.full(24, np.nan)}, "from 0 to 1"),
    ],
)
def test_a_false_claim_is_rejected(change, words):
    claim = FloatBehaviourClaim(F(92, 100), np.full(24, 0.5))
    assert claim.passes(load("kuhn-poker"))
    assert not claim.passes(load("rps"))
    with pytest.raises(ValueError, match=words):
        replace(claim, **change).check(load("kuhn-poker"))


def test_solve_picks_an_epsilon_past_the_limit(large, monkeypatch):
    solution = solve(large)
    (found,) = solution.equilibria
    assert (solution.holds, solution.epsilon, found.claim.tag) == (True, F(1, 1000), "float-behaviour")
    assert "within 0.001" in solution.reason
    assert "was picked" in solution.reason
    with pytest.raises(InputError, match="--starts needs a stochastic game"):
        solve(large, starts=2, epsilon=0.1)
    monkeypatch.undo()
    exact = check(large, found.profile)
    assert exact.nash_conv <= found.nash_conv <= solution.epsilon
    assert abs(exact.payoffs[0] - found.payoffs[0]) < 1e-12


def test_the_certificate_of_a_large_tree_is_an_archive(large, tmp_path):
    with pytest.raises(InputError, match=r"ends in \.npz"):
        solve(large, epsilon=0.01, certificate=tmp_path / "proof.json")
    solution = solve(large, epsilon=0.01, certificate=tmp_path / "proof.npz")
    again = recheck(tmp_path / "proof.npz")
    assert (again.valid, again.game, again.confirmed) == (True, large, (solution.equilibria[0].claim,))


@pytest.mark.parametrize(
    ("name", "edit"), [("claims[0].policy", lambda old: np.full_like(old, 0.5)), ("payoffs", np.fliplr)]
)
def test_an_edited_archive_is_rejected(name, edit, large, tmp_path):
    solve(large, epsilon=0.01, certificate=(path := tmp_path / "proof.npz"))
    header, arrays = read_archive(path)
    write_archive(path, header, arrays | {name: edit(arrays[name])})
    (problem,) = recheck(path).problems
    assert "proved only that NashConv is at most" in problem


def test_the_stored_certificate_opens():
    found = recheck(ROOT / "tests/stored/format-3/float-behaviour-certificate.npz")
    assert (found.valid, found.confirmed[0].tag) == (True, "float-behaviour")


@pytest.mark.slow
def test_a_long_profile_is_exported_and_not_printed(large, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "STATES", 5)
    solution = solve(large, epsilon=0.01)
    assert "bet" not in json.dumps(to_json(solution)["equilibria"])
    export(solution, tmp_path)
    assert exploitability(large, tmp_path / "policy.npz").nash_conv[0] == pytest.approx(solution.nash_conv, rel=0.01)


def test_an_epsilon_that_floats_cannot_prove_gives_the_best_profile_seen(large, monkeypatch):
    monkeypatch.setattr("nashcheck.verify.equilibria.trees.approximation._MOST_ITERATIONS", 100)
    solution = solve(large, epsilon="1e-30")
    assert (solution.holds, solution.equilibria, solution.closest.is_bounded) == (False, (), True)
    monkeypatch.undo()
    assert check(large, solution.closest.profile).nash_conv <= sum(solution.closest.gaps) < 0.01


def test_a_certificate_in_json_restates_a_proof_in_floats_for_the_rational_checkers(tmp_path, monkeypatch):
    monkeypatch.setattr("nashcheck.verify.equilibria.trees.approximation._QUICK_IN_FRACTIONS", 20)
    monkeypatch.setattr("nashcheck.verify.equilibria.trees.backend._EXACT_BUDGET", 1)
    (found,) = solve("kuhn-poker", epsilon=0.01, certificate=tmp_path / "proof.json").equilibria
    (claim,) = recheck(tmp_path / "proof.json").confirmed
    assert (found.claim.tag, claim.tag) == ("float-behaviour", "approximate")
    assert (claim.profile, claim.nash_conv) == (found.profile, found.nash_conv)
