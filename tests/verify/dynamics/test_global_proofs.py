"""Lyapunov functions and basins that are found, and the claims about flows."""

import json
from dataclasses import replace
from fractions import Fraction as F

import numpy as np
import pytest
import sympy
from scipy.integrate import solve_ivp

from nashcheck import Game, InputError, ParametricGame, recheck, stability, to_json
from support import ROOT

ZEEMAN = [[0, 6, -4], [-3, 0, 5], [-1, 3, 0]]
STORED = ROOT / "tests" / "stored" / "format-2"


def replicator(payoffs, **options):
    game = payoffs if isinstance(payoffs, sympy.Matrix) else Game.symmetric(payoffs)
    return stability(game, "replicator", one_population=True, **options)


def hypercycle(*rates):
    return [[rate * (j == (i - 1) % len(rates)) for j in range(len(rates))] for i, rate in enumerate(rates)]


def hands(win, loss):
    return [[0, -loss, win], [win, 0, -loss], [-loss, win, 0]]


def stored(name):
    result = recheck(STORED / f"{name}-certificate.json")
    assert result.valid
    return result.game, result.confirmed[0]


@pytest.mark.parametrize("rates", [(1, 1, 1, 1), (1, 2, 3, 5)])
def test_four_species_need_lasalle(rates):
    result = replicator(hypercycle(*rates))
    assert (result.global_result.verdict, result.points[0].verdict) == ("converges", "stable")
    assert result.claims[0].depth == 2
    assert result.points[0].abscissa == 0


@pytest.mark.parametrize(
    ("payoffs", "verdict"),
    [
        (hands(2, 1), "converges"),
        (hands(1, 1), "conserved"),
        (hands(1, 2), "undecided"),
        ([[0, -3, 1], [2, 0, -1], [-1, 4, 0]], "converges"),
        ([[3, 1, 4], [2, 0, 5], [1, 0, 0]], "converges"),
        (hypercycle(1, 1, 1, 1, 1), "undecided"),
    ],
)
def test_global_verdicts(payoffs, verdict):
    assert to_json(replicator(payoffs))["global"]["verdict"] == verdict


def test_symbols_give_a_condition():
    win, loss = sympy.symbols("w l", positive=True)
    found = replicator(sympy.Matrix(hands(win, loss))).global_result
    assert (found.verdict, found.condition) == ("converges", win > loss)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("bounds", "expected"),
    [([2, 3], ("converges", "True")), ([0, 3], ("converges", "w > 1")), (["1/4", "1/2"], ("undecided", "None"))],
)
def test_a_global_condition_is_taken_within_the_domain(bounds, expected):
    table = np.array(hands("w", 1), dtype=object)
    game = ParametricGame([table, table.T], {"w": bounds})
    found = stability(game, "replicator", one_population=True).global_result
    assert (found.verdict, str(found.condition)) == expected


def test_a_claim_says_that_it_is_about_one_population(tmp_path):
    replicator([[0, 1], [1, 0]], certificate=tmp_path / "proof.json")
    assert "in a single population, every start" in recheck(tmp_path / "proof.json").reason


def test_zeemans_basins_attract_their_own_edges():
    found, payoffs = replicator(ZEEMAN).global_result, np.array(ZEEMAN)
    assert (found.verdict, len(found.basins)) == ("undecided", 2)
    for basin in found.basins:
        centre = np.array(basin.centre)
        for target in np.random.default_rng(0).dirichlet([1, 1, 1], 6):
            start = centre + (target - centre) / max(1, basin.level([target])) ** 0.5
            assert start.min() > 0
            assert np.linalg.norm(start - centre) >= min(basin.radius, np.linalg.norm(target - centre))
            orbit = solve_ivp(lambda _, x: x * (payoffs @ x - x @ payoffs @ x / x.sum()), (0, 60), start, rtol=1e-7)
            assert abs(orbit.y[:, -1] - centre).max() < 1e-4


@pytest.mark.slow
def test_the_tuned_anchor_has_a_basin(tmp_path):
    settings = {"temperature": 1, "alpha": "0.0877", "beta": "0.73"}
    found = stability("shapley", "heavy-anchor", settings=settings, certificate=tmp_path / "proof.json").global_result
    assert found.verdict == "undecided"
    assert found.basins[0].radius > 1e-4
    checked = recheck(tmp_path / "proof.json")
    assert checked.valid
    assert [claim.tag for claim in checked.confirmed] == ["basin", "stable"]
    assert "1 property of a flow: every start in the stated ellipsoid" in checked.reason


def test_a_certificate_names_what_it_leaves_out(tmp_path):
    result = stability("matching-pennies", "replicator", certificate=tmp_path / "proof.json")
    assert "There is no certificate for the verdict on rest point 1." in result.notes
    tags = [claim.tag for claim in recheck(tmp_path / "proof.json").confirmed]
    assert tags == ["lyapunov", *["unstable"] * 4, "member"]
    assert not stability("shapley", "heavy-anchor", certificate=tmp_path / "none.json").claims
    assert not (tmp_path / "none.json").exists()


def test_a_certificate_replaces_no_other_file(tmp_path):
    (path := tmp_path / "notes.json").write_text("mine")
    with pytest.raises(InputError, match="force"):
        replicator(ZEEMAN, certificate=path)
    assert path.read_text() == "mine"


def scaled(rows, factor):
    return tuple(tuple(entry * factor for entry in row) for row in rows)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("stable", lambda c: {"form": scaled(c.form, -1)}),
        ("stable", lambda c: {"temperature": F(1, 100)}),
        ("stable", lambda c: {"radius": F(0)}),
        ("stable", lambda c: {"centre": c.centre[:1]}),
        ("unstable", lambda c: {"shift": F(-100), "form": ((F(1), F(0)), (F(0), F(1)))}),
        ("unstable", lambda c: {"direction": (F(0), F(0))}),
        ("unstable", lambda c: {"centre": ((F(1, 3),) * 3,)}),
        ("basin", lambda c: {"axes": scaled(c.axes, 2)}),
        ("basin", lambda c: {"axes": scaled(c.axes, 8), "squares": None}),
        ("basin", lambda c: {"radius": 2 * c.radius}),
        ("basin", lambda c: {"squares": c.squares[1:]}),
        ("enclosed-basin", lambda c: {"axes": scaled(c.axes, 100)}),
        ("enclosed-basin", lambda c: {"centre": ((F(1, 3),) * 3,) * 2}),
        ("lyapunov", lambda c: {"depth": 1}),
        ("lyapunov", lambda c: {"verdict": "conserved"}),
        ("lyapunov", lambda c: {"squares": ()}),
        ("lyapunov", lambda c: {"weights": (F(1), *c.weights[1:])}),
        ("lyapunov", lambda c: {"polynomial": {"2 0 0": F(1)}}),
    ],
)
def test_corrupted_claims_fail(name, change):
    game, claim = stored(name)
    with pytest.raises(ValueError, match=r"\w+ \w+"):
        replace(claim, **change(claim)).check(game)


@pytest.mark.parametrize("name", ["stable", "unstable", "basin", "enclosed-basin", "lyapunov"])
def test_claims_fail_when_the_game_is_reversed(name, tmp_path):
    data = json.loads((STORED / f"{name}-certificate.json").read_text())
    data["game"]["payoffs"] = (-np.array(data["game"]["payoffs"], dtype=int)).tolist()
    (tmp_path / "proof.json").write_text(json.dumps(data))
    assert not recheck(tmp_path / "proof.json").confirmed


def test_a_conserved_function_proves_no_convergence(tmp_path):
    claim = replicator(hands(1, 1), certificate=tmp_path / "proof.json").claims[0]
    with pytest.raises(ValueError, match="constant on an orbit"):
        replace(claim, verdict="converges").check(Game.symmetric(hands(1, 1)))


def test_a_rule_that_reads_the_level_of_its_scores_has_no_flow_of_policies():
    game, claim = stored("stable")
    rule = tuple(line for a in range(3) for line in (f"dz{a} = u{a} * z{a}", f"dr{a} = 0"))
    with pytest.raises(ValueError, match="common level"):
        replace(claim, rules=(rule, rule)).chart(game)
