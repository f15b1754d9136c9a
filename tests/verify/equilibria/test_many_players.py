import json
from fractions import Fraction as F
from unittest import mock

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

import nashcheck
from nashcheck import Game, check, correlated_equilibrium, correlated_gaps, load, recheck, solve, verify
from nashcheck.verify.equilibria import linear_program
from support import CASES, gambit_files, profiles_of

THREE = {case["name"]: case for case in json.loads((CASES / "three-player.json").read_text())}


def random_game(seed, shape, top=10**6):
    return Game(np.random.default_rng(seed).integers(0, top, (len(shape), *shape)))


def rounded(solution):
    return {tuple(round(float(p), 9) for row in e.profile for p in row) for e in solution.equilibria}


@pytest.mark.parametrize("name", ["unique-irrational", "nine-equilibria", "double-root"])
def test_cases_are_solved_exactly(name, tmp_path):
    solution = solve(Game(THREE[name]["payoffs"]), certificate=tmp_path / "proof.json")
    found = nashcheck.to_json(solution)["equilibria"]
    assert (solution.complete, {e["kind"] for e in found}) == (True, {"exact"})
    assert sorted(e["profile"] for e in found) == sorted(THREE[name]["equilibria"])
    assert recheck(tmp_path / "proof.json").valid
    assert "exact" in nashcheck.to_markdown(solution)


def test_a_continuum_is_described_and_never_called_complete():
    solution = solve(Game(THREE["curved-continuum"]["payoffs"]))
    assert not solution.complete
    assert ((0, 1),) * 3 in profiles_of(solution)
    assert {c.support for c in solution.continua} == {((0, 1),) * 3, ((0,), (1,), (0, 1)), ((1,), (0,), (0, 1))}
    assert "continuum" in nashcheck.to_markdown(solution)


@pytest.mark.parametrize(
    "change",
    [{"root": 5}, {"polynomial": ["-2", "0", "1"]}, {"polynomial": ["-1", "0", "1"]}, {"payoffs": [["1"]] * 3}, None],
)
def test_a_corrupted_algebraic_certificate_is_rejected(change, tmp_path):
    solve(Game(THREE["unique-irrational"]["payoffs"]), certificate=tmp_path / "proof.json")
    data = json.loads((tmp_path / "proof.json").read_text())
    claim = data["equilibria"][0]
    claim.update(change or {"root": 1 - claim["root"]})
    (tmp_path / "proof.json").write_text(json.dumps(data))
    assert not recheck(tmp_path / "proof.json").valid


@pytest.mark.slow
@pytest.mark.parametrize(("path", "expected"), gambit_files(lambda case: case["players"] > 2))
def test_gambit_files(path, expected, tmp_path):
    solution = solve(path, certificate=tmp_path / "proof.json")
    pure = [[row.index(1) for row in e.profile] for e in solution.equilibria if all(1 in row for row in e.profile)]
    assert sorted(pure) == expected["pure_equilibria"]
    has_continuum = path.stem in ("nau2004_sec5", "nau2004_sec6", "perfect3")
    assert (solution.complete, bool(solution.continua)) == (not has_continuum, has_continuum)
    # A lost or doubled equilibrium would make the count even.
    assert has_continuum or len(solution.equilibria) % 2 == 1
    assert recheck(tmp_path / "proof.json").valid


@pytest.mark.slow
@settings(max_examples=16)
@given(st.integers(0, 10**6), st.sampled_from([(2, 2, 2), (3, 3, 3), (2, 2, 2, 2), (2, 3, 4)]))
def test_generic_games_are_complete_with_an_odd_count(seed, shape):
    game = random_game(seed, shape)
    solution = solve(game)
    assert (solution.complete, len(solution.equilibria) % 2) == (True, 1)
    assert rounded(solve(game, one=True)) <= rounded(solution)


@settings(max_examples=25)
@given(st.integers(0, 10**6))
def test_a_dummy_third_player_changes_nothing(seed):
    game = random_game(seed, (3, 3), top=5)
    reference, solution = solve(game), solve(Game(np.concatenate([game.payoffs, [game.payoffs[0]]])[..., None]))
    isolated = {reference.equilibria[c[0]].profile for c in reference.components if len(c) == 1}
    assert isolated <= {profile[:2] for profile in profiles_of(solution)}
    assert not solution.complete or len(isolated) == len(reference.equilibria) == len(solution.equilibria)


@pytest.mark.parametrize("shape", [(12, 12, 12), (2,) * 8])
def test_one_equilibrium_of_a_large_game(shape):
    payoffs = np.random.default_rng(1).integers(0, 1000, (len(shape), *shape))
    game = Game([*payoffs[:-1], -payoffs[:-1].sum(axis=0)])
    (found,) = solve(game, one=True).equilibria
    assert max(check(game, found.profile).gaps) <= found.gap <= F(1, 10**20)


def test_one_player():
    solution = solve(Game([[1, 3, 3]]))
    assert (profiles_of(solution), solution.components) == ({((0, 1, 0),), ((0, 0, 1),)}, ((0, 1),))


def test_stability_at_an_irrational_equilibrium():
    point = nashcheck.stability(Game(THREE["unique-irrational"]["payoffs"]), "replicator").points[0]
    assert (point.verdict, point.profile[1][0]) == ("unstable", (sympy.sqrt(601) - 13) / 24)


def test_correlated_gaps_worked_by_hand():
    diagonal = np.eye(3) / 3
    assert correlated_gaps("rps", diagonal, coarse=True) == (0, 0)
    assert correlated_gaps("rps", diagonal) == (1, 1)
    assert correlated_equilibrium("chicken").joint.tolist() == [[F(1, 2), F(1, 4)], [F(1, 4), 0]]


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.sampled_from([(3, 3), (2, 4), (2, 2, 2)]), st.sampled_from([3, 100]))
def test_correlated_equilibria_are_nested_and_both_methods_agree(seed, shape, top):
    game = random_game(seed, shape, top)
    fine, coarse = correlated_equilibrium(game), correlated_equilibrium(game, coarse=True)
    assert not any(correlated_gaps(game, fine.joint))
    assert float(sum(solve(game, one=True).equilibria[0].payoffs)) - 1e-12 <= sum(fine.payoffs) <= sum(coarse.payoffs)
    with mock.patch.object(linear_program, "_ROUNDS", 0):
        assert sum(correlated_equilibrium(game).payoffs) == sum(fine.payoffs)
        assert sum(correlated_equilibrium(game, coarse=True).payoffs) == sum(coarse.payoffs)


@pytest.mark.slow
def test_a_no_regret_learner_is_judged_by_its_joint_play():
    options = {"seeds": 2, "steps": 10**5}
    assert verify("shapley", "regret-matching", **options).verdict != "converges"
    assert verify("shapley", "regret-matching", target="coarse", **options).verdict == "converges"
    biased = verify("anti-coordination", "q-learning", target="correlated", **options)
    assert biased.verdict == "does-not-converge"
    joint = np.outer(*biased.worst.profile)
    assert biased.worst.joint_gap == pytest.approx(sum(correlated_gaps("anti-coordination", joint)), rel=0.01)
    assert "joint play" in nashcheck.to_html(biased)


@pytest.mark.parametrize("temperature", [1000, 1, 0.1, 1e-4])
def test_logit_equilibria(temperature):
    a, b = load("modified-rps").payoffs.astype(float)
    x, y = nashcheck.logit_equilibrium(Game([a, 5 * b]), temperature).profile
    assert [*x, *y] == pytest.approx([*softmax(a @ y / temperature), *softmax(5 * b.T @ x / temperature)], abs=1e-7)


def test_symmetric_equilibria():
    assert [e.profile[0] for e in nashcheck.symmetric_equilibria("anti-coordination").equilibria] == [
        (F(6, 11), F(3, 11), F(2, 11))
    ]
    assert nashcheck.symmetric_equilibria(Game.symmetric(np.zeros((2, 2)))).components == ((0, 1),)
    (volunteers,) = nashcheck.symmetric_equilibria(Game.symmetric([[[1, 1], [1, 1]], [[2, 2], [2, 0]]])).equilibria
    assert volunteers.profile[2][1] == sympy.sqrt(2) / 2


def test_correlated_and_logit_equilibria_are_results(tmp_path):
    nashcheck.save(load("chicken"), tmp_path / "game.json")
    for game in ("chicken", tmp_path / "game.json"):
        for result in (correlated_equilibrium(game), nashcheck.logit_equilibrium(game, 1)):
            assert (result.holds, result.game.title, result.reason[-1]) == (True, "Chicken", ".")
            with pytest.raises(AttributeError):
                result.game = None
        assert nashcheck.best_response_lp(game, "[[1, 0], [1/2, 1/2]]", 0) == pytest.approx(4)
    with pytest.raises(nashcheck.InputError, match="player is 2"):
        nashcheck.best_response_lp("chicken", [[1, 0], [1, 0]], 2)
