"""Theorems for every game of a class: they are found, runs obey them, and false ones are rejected."""

from dataclasses import replace
from fractions import Fraction as F
from functools import cache

import class_oracles
import numpy as np
import pytest
import sympy
from scipy.special import softmax

import nashcheck as nc
from nashcheck import Game, stability
from nashcheck.core.budget import Budget
from nashcheck.core.errors import UndecidedError
from nashcheck.learners.finding import find_learner
from nashcheck.learners.linear_learners import linear_learner
from nashcheck.learners.rules.linear import LinearRule, linear_rule
from nashcheck.verify.certificates.certificate import write_certificate
from nashcheck.verify.certificates.plain.laurent import Laurent, forms_by_monomial, is_nonnegative, is_semidefinite
from nashcheck.verify.dynamics.dissipation.game_class import GameClass
from nashcheck.verify.dynamics.dissipation.membership import memberships
from nashcheck.verify.dynamics.dissipation.theorem import largest_step, theorem_for
from support import ROOT

ANCHOR, WARM = {"alpha": 1, "beta": 1}, {"temperature": 1}
# The learner, its settings, the class, and the largest step.
STEPS = {
    "optimism": ("optimistic-weights", WARM, "monotone", "0.99"),
    "anchor": ("heavy-anchor-projected", ANCHOR, "monotone", "0.71"),
    "q-learning": ("q-learning", WARM, "monotone", "1.33"),
    "higher order": ("h-exp-d-rl", ANCHOR | WARM | {"gamma": 1}, "monotone", "0.84"),
    "extragradient": ("extragradient", {}, "monotone", "0.99"),
    "moving magnet": ("magnetic-mirror-descent", WARM | {"magnet": "1/2"}, "monotone", "1.05"),
    "fixed magnet": ("magnetic-mirror-descent", WARM | {"magnet": 0}, "monotone", "1.33"),
    "gradient": ("gradient-play", {}, "strongly-monotone:1/10", "0.199"),
    "weights": ("multiplicative-weights", WARM, "strongly-monotone:1/10", "0.39"),
    "ascent": ("gradient-play", {}, "potential", "1.99"),
}
PENNIES = np.array([[1, -1], [-1, 1]])
ONE = {"1": F(1)}


def rule_of(name, settings):
    return linear_learner(find_learner(name), settings, F(1)).rule


@cache
def widest(case):
    name, settings, games, _ = STEPS[case]
    return largest_step(rule_of(name, settings), GameClass.parse(games), Budget())


@cache
def at_step(case, step):
    name, settings, games, _ = STEPS[case]
    return theorem_for(rule_of(name, settings), GameClass.parse(games), F(step), Budget(), quick=True).claim


def game_of_class(games, smallest, random):
    """For one population, with the Lipschitz constant 1, this least singular value, and an interior equilibrium."""
    basis = np.linalg.qr(np.column_stack([np.ones(5), random.normal(size=(5, 4))]))[0][:, 1:]
    turning = np.kron(np.diag([1, smallest]), [[0, 1], [-1, 0]])
    if games == "potential":
        slope = np.diag([-1, 1, smallest, -smallest])
    else:
        modulus = 0.1 * games.startswith("strongly")
        slope = turning * np.sqrt(1 - modulus**2) - modulus * np.eye(4)
    table, equilibrium = basis @ slope @ basis.T * (1 - 1e-9), random.dirichlet(np.full(5, 8))
    return table - np.outer(table @ equilibrium, np.ones(5))


@pytest.mark.slow
@pytest.mark.parametrize("case", STEPS)
def test_runs_converge_at_the_largest_step_and_below_it(case):
    (name, settings, games, step), theorem, random = STEPS[case], widest(case), np.random.default_rng(7)
    assert (theorem.step, theorem.covers_smaller_steps) == (F(step), True)
    for claim in theorem.claims:
        class_oracles.theorem(None, claim, games=12)
    for smallest, share in ((1, 1), (0.1, 1), (0.5, F(1, 3))):
        table, given = game_of_class(games, smallest, random), settings | {"step": F(step) * share}
        x = nc.simulate(Game.symmetric(table), name, settings=given, one_population=True, steps=400_000).final[0]
        if theorem.target == "logit":
            assert x == pytest.approx(softmax(table @ x / float(theorem.temperature)), abs=1e-6)
        else:
            assert max(table @ x) - x @ table @ x < 1e-6


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "games", "conclusion", "function"),
    [
        ("heavy-anchor", "monotone", "converges", "temperature KL(x*, x) + beta/(2*alpha) |r - r*|^2"),
        ("heavy-anchor-projected", "zero-sum", "converges", "1/2 |x - x*|^2 + beta/(2*alpha) |r - r*|^2"),
        ("h-exp-d-rl", "monotone", "attracts", "temperature KL(x*, x) + beta*gamma/(2*alpha) |r - r*|^2"),
        ("magnetic-mirror-descent", "monotone", "converges", "temperature KL(x*, x) + 1/magnet temperature KL(x*, y)"),
        ("heavy-anchor", "potential", "approaches", "- P(x) + beta/2 |r - x|^2"),
        ("q-learning", "potential", "approaches", "- P(x) - temperature KL(x*, x) + <z, x>"),
    ],
)
def test_a_flow_is_proved_for_all_its_parameters(name, games, conclusion, function):
    flow = find_learner(name).flow
    theorem = theorem_for(linear_rule(flow, flow.values({})), GameClass.parse(games), None, Budget(), quick=True)
    assert (theorem.conclusion, theorem.function, theorem.claim.lipschitz) == (conclusion, function, None)
    class_oracles.theorem(None, theorem.claim, games=12)


@pytest.mark.slow
def test_the_rate_of_gradient_play_is_that_of_its_worst_game():
    theorem = theorem_for(rule_of("gradient-play", {}), GameClass.parse("strongly-monotone:1/2"), F(1, 2), Budget())
    # The eigenvalue -1/2 + i √3/2 multiplies the square of the distance by 3/4.
    assert F(3, 4) <= 1 - theorem.rate * theorem.step < F(76, 100)


@pytest.mark.slow
def test_a_tiny_step_is_covered_by_an_interval():
    theorem = theorem_for(rule_of("heavy-anchor-projected", ANCHOR), GameClass("monotone"), F(1, 10**7), Budget())
    assert theorem.covers_smaller_steps


@pytest.mark.parametrize(
    ("choice", "rates", "step"),
    [
        ("softmax", [[0, 0, 1]], F(1, 10)),
        ("softmax", [[0, 0, 1]], None),
        ("projection", [[0, 0, -1]], None),
        ("projection", [[0, -1, 0]], None),
        ("projection", [[0, -1, 1]], None),
        ("softmax", [[0, 1, -1, 1], [0, -1, 1, 0]], F(1, 10)),
        ("projection", [[0, 1, -1, 1], [0, -1, 1, 0]], F(77, 100)),
    ],
)
def test_a_rule_that_fails_in_some_monotone_game_has_no_theorem(choice, rates, step):
    rule = LinearRule(choice, sympy.S.One, (sympy.ImmutableMatrix(rates),))
    with pytest.raises(UndecidedError):
        theorem_for(rule, GameClass("monotone"), step, Budget(), quick=True)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"step": F(6, 5)}, "not a sum of squares"),
        ({"lipschitz": F(2)}, "not a sum of squares"),
        ({"lipschitz": None}, "not known to hold"),
        ({"temperature": {"1": F(1, 2)}}, "not a sum of squares"),
        ({"mu": F(1, 100)}, "not a sum of squares"),
        ({"smaller": True}, "not a sum of squares"),
        ({"interior": False}, "needs an interior"),
        ({"conclusion": "attracts"}, "not known to hold"),
        ({"games": "potential"}, "conclusion of their own"),
        ({"rest": (({}, ONE, {}),)}, "not at rest"),
        ({"function": {}, "floor": {}, "fall": {}}, "not shown to be positive"),
        ({"function": {"x[0]^4": F(1)}}, "not a quadratic form"),
        ({"function": {"D[1]": F(1)}}, "not in its window"),
        ({"history": 9}, "too large"),
    ],
)
def test_a_changed_certificate_is_rejected(change, complaint):
    with pytest.raises(ValueError, match=complaint):
        replace(at_step("optimism", "0.99"), **change).check()


def test_a_conserved_function_proves_no_convergence():
    conserved = stability("matching-pennies", "p-rl").theorem.claim
    game = nc.load("matching-pennies")
    assert conserved.passes(game)
    for residual in ({}, {"residual move 0": ONE}):
        assert not replace(conserved, conclusion="converges", fall=conserved.fall | residual).passes(game)


def test_a_rule_that_ignores_the_payoffs_is_not_proved_by_standing_still():
    claim = replace(at_step("extragradient", "1/2"), phases=((({}, {}, {}),),), rest=(), function={"x[0]^2": F(1)})
    with pytest.raises(ValueError, match="may rest where there is no equilibrium"):
        replace(claim, floor={"distance z": ONE}, fall={}).check()


def test_semidefinite_matrices_are_told_from_others():
    random = np.random.default_rng(0)
    for _ in range(200):
        root = random.integers(-2, 3, (4, random.integers(1, 5)))
        matrix = root @ root.T - np.diag(random.random(4) < 0.1)
        rows = [[F(int(entry), 3) for entry in row] for row in matrix]
        assert is_semidefinite(rows) == (np.linalg.eigvalsh(matrix)[0] > -1e-9)


@pytest.mark.parametrize(("largest", "expected"), [(F(1), True), (F(101, 100), False), (None, False)])
def test_a_form_is_nonnegative_only_on_its_interval(largest, expected):
    form = Laurent.parsed({"step^-1 x[0]^2": F(1), "x[0] u[0]": F(2), "u[0]^2": F(1)})
    assert all(map(is_nonnegative, forms_by_monomial(form, largest, 8).values())) == expected


def test_a_game_s_classes_and_constants():
    def classes(game, **options):
        return [(each.games.kind, each.games.lipschitz, each.weights) for each in memberships(game, **options)]

    assert classes(Game([PENNIES, -PENNIES])) == [("zero-sum", 2, (1, 1))]
    assert classes(Game([PENNIES, -4 * PENNIES]))[0] == ("zero-sum", 4, (4, 1))
    assert classes(Game([PENNIES, PENNIES]))[-1] == ("potential", 2, (1, 1))
    assert next(memberships(nc.load("shapley"), one_population=True)).games.mu == F(-1, 2)
    assert classes(Game.zero_sum(PENNIES.astype(object) * 10**400)) == [("zero-sum", 2 * 10**400, (1, 1))]
    # Each of three players wins at pennies what the next one loses.
    ring = [PENNIES[:, :, None], PENNIES[None, :, :], PENNIES[:, None, :]]
    assert classes(Game([ring[k] - ring[k - 1] for k in range(3)]))[0][0] == "zero-sum"
    # That is lost if the first is paid for one profile alone, though most slopes stay as they are.
    tables = np.array([ring[k] - ring[k - 1] for k in range(3)])
    tables[0, 1, 1, 1] += 1
    assert [kind for kind, *_ in classes(Game(tables))] == ["hypomonotone"]


@pytest.mark.parametrize(
    "change",
    [{"weights": (F(1), F(1))}, {"units": (F(1, 2), F(1, 2))}, {"equilibrium": None}, {"one_population": True}],
)
def test_a_game_outside_the_class_is_rejected(change):
    result = nc.recheck(ROOT / "tests/stored/format-3/member-certificate.json")
    assert not replace(result.confirmed[0], **change).passes(result.game)


def test_only_a_theorem_needs_no_game(tmp_path):
    write_certificate(None, [at_step("optimism", "0.99")], path := tmp_path / "proof.json")
    assert "1 theorem: in every monotone game with Lipschitz constant at most 1 and an" in nc.recheck(path).reason
    write_certificate(None, nc.recheck(ROOT / "tests/stored/format-3/member-certificate.json").confirmed, path)
    with pytest.raises(nc.InputError, match="'game' is missing"):
        nc.recheck(path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "learner", "settings"),
    [
        (Game.zero_sum(sympy.Matrix(6, 6, lambda i, j: [3, -1, 0, 2, -4, 7][i - j]).tolist()), "heavy-anchor", {}),
        (Game([PENNIES, -2 * PENNIES]), "optimistic-weights", WARM | {"step": "1/4"}),
        (Game([PENNIES, -2 * PENNIES]), "q-learning", {}),
        ("rps", "magnetic-mirror-descent", {}),
    ],
)
def test_stability_certifies_every_start(game, learner, settings, tmp_path):
    result = stability(game, learner, settings=settings, certificate=tmp_path / "proof.json")
    assert (result.global_result.verdict, result.global_result.basis) == ("converges", "proved")
    assert [point.verdict for point in result.points] == ["stable"]
    checked = nc.recheck(tmp_path / "proof.json")
    assert (checked.valid, "this game is one of them" in checked.reason) == (True, True)
    class_oracles.member(checked.game, checked.confirmed[-1])


@pytest.mark.slow
def test_a_game_with_parameters_must_be_in_the_class_for_all_of_them():
    a = sympy.Symbol("a", positive=True)
    for table, verdict in (([[0, a], [1, 0]], "converges"), ([[0, a - 2], [1, 0]], "undecided")):
        assert stability(sympy.Matrix(table), "heavy-anchor", one_population=True).global_result.verdict == verdict


@pytest.mark.slow
def test_players_with_unequal_parameters_keep_the_flow_s_theorem():
    result = nc.verify(Game([PENNIES, -3 * PENNIES]), "heavy-anchor", settings={"beta": 1}, seeds=1, steps=1000)
    found = result.prediction.stability.global_result
    assert (found.verdict, found.basis) == ("converges", "derived")


@pytest.mark.slow
def test_rates_may_be_any_positive_functions_of_the_parameters():
    def anchored(s, p):
        return sympy.sqrt(p.a) * s.u - (p.a + p.b) * (s.x - s.r), (s.x - s.r) / (1 + p.a)

    found = stability("rps", nc.Dynamic("anchored", anchored, anchored=True)).global_result
    assert (found.verdict, found.basis) == ("converges", "proved")
