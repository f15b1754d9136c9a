"""Symmetric games by counts of opponents."""

import json
import math
from dataclasses import replace
from fractions import Fraction as F

import numpy as np
import pytest
import sympy

import nashcheck as nc
from nashcheck import InputError, SymmetricGame


def volunteers(players):
    def payoff(action, others):
        return 1 if action == "volunteer" else 2 * (others["volunteer"] > 0)

    return SymmetricGame.from_function(payoff, ["volunteer", "wait"], players)


def drawn(seed, players, actions, top):
    shape = (actions, math.comb(players + actions - 2, actions - 1))
    return SymmetricGame(np.random.default_rng(seed).integers(0, top, shape), players=players)


def strategies(solution):
    return [e.profile[0] for e in solution.equilibria]


@pytest.mark.parametrize("game", [volunteers(10), volunteers(10).expanded(), volunteers(100)])
def test_the_volunteers_dilemma(game, tmp_path):
    solution = nc.solve(game, symmetric=True, certificate=tmp_path / "proof.json")
    wait = sympy.root(sympy.Rational(1, 2), len(game.players) - 1)
    assert (solution.complete, strategies(solution), solution.game) == (True, [(1 - wait, wait)], game)
    assert solution.equilibria[0].payoffs == (1,) * len(game.players)
    assert nc.recheck(tmp_path / "proof.json").valid
    assert "everyone plays" in nc.to_markdown(solution)


def test_roots_of_high_degree_are_enclosed():
    game = SymmetricGame.from_function(lambda a, others: a * (20 * (others[1] == 9) - 1), [0, 1], 30)
    solution = nc.symmetric_equilibria(game)
    assert (solution.complete, [e.kind for e in solution.equilibria]) == (True, ["exact", "enclosed", "enclosed"])
    for found in solution.equilibria[1:]:
        assert max(nc.check(game, found.profile).gaps) <= found.gap <= F(1, 10**40)
        p = found.profile[0][1]
        below, above = (20 * math.comb(29, 9) * q**9 * (1 - q) ** 20 - 1 for q in (p - found.radius, p + found.radius))
        assert below * above < 0


def test_congestion_on_three_roads():
    game = SymmetricGame.from_function(lambda road, others: -road * (others[road] + 1), [1, 2, 3], 40)
    solution = nc.symmetric_equilibria(game)
    ((x, y, z),) = strategies(solution)
    assert solution.complete
    assert 39 * x + 1 == 2 * (39 * y + 1) == 3 * (39 * z + 1)


@pytest.mark.parametrize(("players", "actions", "seeds"), [(3, 2, 6), (4, 2, 1), (3, 3, 1)])
def test_it_agrees_with_the_search_over_all_profiles(players, actions, seeds):
    for seed in range(seeds):
        game = drawn(seed, players, actions, 1000)
        whole, own = nc.solve(game.expanded()), nc.symmetric_equilibria(game)
        profiles = (np.array(e.profile, dtype=float) for e in whole.equilibria)
        expected = sorted((rows[0].tolist() for rows in profiles if np.ptp(rows, axis=0).max() < 1e-12), reverse=True)
        assert (whole.complete, own.complete) == (True, True)
        assert np.array(strategies(own), dtype=float) == pytest.approx(np.array(expected), abs=1e-12)


def test_a_double_root_and_a_continuum():
    touching = nc.symmetric_equilibria(SymmetricGame([[1, -1, 1], [0, 0, 0]], players=3))
    assert (touching.complete, strategies(touching)) == (True, [(1, 0), (F(1, 2), F(1, 2))])
    for actions in (2, 3):
        flat = nc.symmetric_equilibria(SymmetricGame.from_function(lambda a, others: others[0], range(actions), 4))
        assert (flat.complete, len(flat.continua)) == (False, 2**actions - 1 - actions)
        assert "everyone mixes" in nc.to_markdown(flat)


def test_a_support_past_the_budget_is_left_open(monkeypatch):
    monkeypatch.setattr("nashcheck.verify.equilibria.symmetric.counts._SUPPORT_BUDGET", 1000)
    solution = nc.symmetric_equilibria(drawn(0, 6, 3, 1000))
    assert (solution.complete, solution.stopped, "could not be settled" in solution.notes[0]) == (False, None, True)


def test_check_agrees_with_the_table():
    game = drawn(1, 4, 3, 9)
    profile = [["1/2", "1/3", "1/6"], [0, 1, 0], ["1/2", "1/3", "1/6"], ["1/4", 0, "3/4"]]
    assert replace(nc.check(game, profile), game=game.expanded()) == nc.check(game.expanded(), profile)
    assert np.array_equal(game.mirrored().expanded().payoffs, game.expanded().mirrored().payoffs)
    assert SymmetricGame.from_game(game.expanded()) == game
    nobody = nc.check(volunteers(100), "[0, 1]")
    assert (nobody.nash_conv, nobody.deviations[0]) == (100, "volunteer")
    assert "| 100 | wait | 0 | 1 | volunteer |" in nc.to_markdown(nobody)


@pytest.mark.parametrize(
    "change",
    [{"root": 1}, {"payoff": ["2"]}, {"polynomial": [-1, 0, 0, 3]}, {"strategy": [["0", "1"], ["1", "-1"]]},
     {"strategy": [["1"]]}, {"strategy": [["2"], ["-1"]]}, {"polynomial": ["-1/2", 0, 0, 1]}],
)  # fmt: skip
def test_a_corrupted_certificate_is_rejected(change, tmp_path):
    nc.solve(volunteers(4), symmetric=True, certificate=(path := tmp_path / "proof.json"))
    data = json.loads(path.read_text())
    data["equilibria"][0] |= change
    path.write_text(json.dumps(data))
    assert not nc.recheck(path).valid


def test_saving_and_a_time_limit(tmp_path):
    for game in (volunteers(3), SymmetricGame([[1, "1/3"], [0, 2]], players=["a", "b"]), volunteers(50), volunteers(3)):
        nc.save(game, tmp_path / "game.json")
        assert nc.load(tmp_path / "game.json") == game
    assert nc.solve(tmp_path / "game.json", symmetric=True, time_limit=100).complete
    assert nc.symmetric_equilibria(SymmetricGame([[2, -1], [1, 0]], players=2)).equilibria[0].ess is True


@pytest.mark.parametrize(
    "use",
    [nc.solve, nc.classify, nc.correlated_equilibrium, nc.to_nashpy, nc.chain_structure,
     lambda game: nc.logit_equilibrium(game, 1), lambda game: nc.load(game, horizon=2)],
)  # fmt: skip
def test_the_other_commands_refuse_it(use):
    with pytest.raises(InputError, match="given by counts"):
        use(volunteers(5))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: SymmetricGame([[1, 2], [3, 4]], players=3), "in 3 ways"),
        (lambda: volunteers(1), "players is 1"),
        (lambda: volunteers(100).expanded(), "too large"),
        (lambda: SymmetricGame.from_function(lambda a, others: others["b"], ["a"], 3), "action 'b'"),
        (lambda: SymmetricGame.from_function(lambda a, others: 0, range(9), 100), "past the limit"),
        (lambda: nc.check(volunteers(3), [1, 0, 0]), "2 probabilities"),
    ],
)
def test_refusals(build, message):
    with pytest.raises(InputError, match=message):
        build()
