import json
import shlex
from dataclasses import replace
from fractions import Fraction as F

import numpy as np
import pytest
import sympy
from failure_oracle import last_distances, no_convergence
from flint import fmpz_poly

import nashcheck as nc
from nashcheck.core.budget import Budget
from nashcheck.learners.catalogue import LEARNERS
from nashcheck.learners.finding import find_learner
from nashcheck.learners.linear_learners import linear_learner
from nashcheck.learners.rules.linear import LinearRule
from nashcheck.papers.heavy_anchor import slow_growth
from nashcheck.verify.certificates.learning.no_convergence import _kinds
from nashcheck.verify.dynamics.dissipation.game_class import GameClass
from nashcheck.verify.dynamics.dissipation.refutation import refute
from support import ROOT, command

ONES = {"alpha": 1, "beta": 1}
slow = pytest.mark.slow


class Hedge:
    def __init__(self, start, eta=0.5):
        self.weights, self.eta = np.array(start), eta

    def policy(self):
        return self.weights / self.weights.sum()

    def update(self, payoffs):
        self.weights = self.weights * np.exp(self.eta * payoffs)


class TwoMemories:
    def __init__(self, start, eta=0.125):
        self.scores, self.last, self.earlier, self.eta = np.log(start), 0 * start, 0 * start, eta

    def policy(self):
        weights = np.exp(self.scores - self.scores.max())
        return weights / weights.sum()

    def update(self, payoffs):
        self.scores = self.scores + self.eta * (2 * payoffs - 0.75 * self.last - 0.25 * self.earlier)
        self.earlier, self.last = self.last, payoffs


class BySize(Hedge):
    def __init__(self, start):
        self.weights, self.eta = np.array(start), 1 / len(start)


class Optimist(Hedge):
    def __init__(self, start, weight=2, rate=0.25):
        self.weights, self.last, self.weight, self.eta = np.array(start), 0 * start, weight, rate

    def update(self, payoffs):
        self.weights = self.weights * np.exp(self.eta * (self.weight * payoffs - self.last))
        self.last = payoffs


class HeldPolicy:
    def __init__(self, start, eta=0.25):
        self.x, self.last, self.eta = np.array(start), 0 * start, eta

    def policy(self):
        return self.x

    def update(self, payoffs):
        weights = self.x * np.exp(self.eta * (2 * payoffs - self.last))
        self.x, self.last = weights / weights.sum(), payoffs


class Exploring(HeldPolicy):
    def update(self, payoffs):
        super().update(payoffs)
        self.x = 0.875 * self.x + 0.125 / len(self.x)


class Projecting(HeldPolicy):
    def update(self, payoffs):
        self.x, self.last = self.onto(self.x + self.eta * (2 * payoffs - self.last)), payoffs

    def onto(self, z):
        return nc.project_on_simplex(z)


class Clipping(Projecting):
    def onto(self, z):
        return np.maximum(z, 0.01) / np.maximum(z, 0.01).sum()


class ProjectingByMask(Projecting):
    def __init__(self, start, eta=0.25):
        self.x, self.last, self.eta = start, None, eta

    def update(self, payoffs):
        self.last = payoffs if self.last is None else self.last
        super().update(payoffs)

    def onto(self, z):
        top, ranks = np.sort(z)[::-1], np.arange(len(z)) + 1
        levels = (np.cumsum(top) - 1) / ranks
        return np.maximum(z - levels[top > levels][-1], 0)


class Floored(Projecting):
    def onto(self, z):
        return np.maximum(nc.project_on_simplex(z), 1e-12)


class UndefinedOnAFace(Projecting):
    def onto(self, z):
        return nc.project_on_simplex(z + np.log(self.x[0]))


class TopFive(Projecting):
    def onto(self, z):
        levels = (np.cumsum(np.sort(z)[::-1]) - 1) / np.arange(1, len(z) + 1)
        return np.maximum(z - levels[:5].max(), 0)


class ContraryIfLarge(Projecting):
    def onto(self, z):
        return nc.project_on_simplex(z if len(z) < 50 else -z)


class HastyIfLarge(HeldPolicy):
    def update(self, payoffs):
        super().update(payoffs * (1 if len(payoffs) < 7 else 10))


class Offended(Projecting):
    def __init__(self, start):
        super().__init__(start)
        self.is_offended = None

    def update(self, payoffs):
        if self.is_offended is None:
            self.is_offended = bool(payoffs[0] < -50)
        super().update(-payoffs if self.is_offended else payoffs)


class Weights:
    def __init__(self, start, eta=0.25):
        self.weights, self.last, self.eta = start, None, eta

    def policy(self):
        return self.weights / self.weights.sum()

    def update(self, payoffs):
        if self.last is None:
            self.weights, self.last = self.kept(payoffs), payoffs
        self.weights, self.last = self.weights * np.exp(self.eta * (2 * payoffs - self.last)), payoffs

    def kept(self, payoffs):
        return self.weights


class PrunedAtFirst(Weights):
    def kept(self, payoffs):
        return np.where(payoffs < payoffs.max() - 50, 0, self.weights)


class FromAVertex(HeldPolicy):
    def __init__(self, start):
        super().__init__(np.eye(len(start))[0])


class Rounding(HeldPolicy):
    def __init__(self, start):
        kept = np.maximum(start - 0.001, 0)
        super().__init__(kept / kept.sum())


class GreedyAtFirst(HeldPolicy):
    def __init__(self, start):
        self.x, self.last, self.eta = start, None, 0.25

    def update(self, payoffs):
        if self.last is None:
            self.x, self.last = np.eye(len(payoffs))[payoffs.argmax()], payoffs
        super().update(payoffs)


class RashNearAVertex(Optimist):
    def __init__(self, start):
        self.weights, self.last, self.weight = np.array(start), 0 * start, 2
        self.eta = 50 if start[0] > 0.999 else 0.25


class RashByChance(Optimist):
    def __init__(self, start, rng):
        self.weights, self.last, self.weight = np.array(start), 0 * start, 2
        self.eta = 50 if rng.random() > 0.999 else 0.25


class ScaledOptimist(Optimist):
    def __init__(self, start, payoffs):
        self.weights, self.last, self.weight, self.eta = np.array(start), 0 * start, 2, 0.5 / np.ptp(payoffs)


class ByRange(Hedge):
    def __init__(self, start, payoffs):
        self.weights, self.eta = np.array(start), 1 / np.ptp(payoffs)


def refutation(name, games="monotone", lipschitz=1, **settings):
    linear = linear_learner(LEARNERS[name], settings, F(lipschitz))
    return refute(linear.rule, GameClass.parse(games, lipschitz), linear.steps.scale, "nash", Budget())


@pytest.mark.parametrize(
    ("name", "games", "lipschitz", "settings", "cause"),
    [
        ("multiplicative-weights", "zero-sum", 1, {"step": 1}, "unstable"),
        ("gradient-play", "zero-sum", 1000, {}, "unstable"),
        ("gradient-play", "potential", 1, {"step": "2.1"}, "unstable"),
        ("gradient-play", "strongly-monotone:1/10", 1, {"step": "0.21"}, "unstable"),
        ("optimistic-weights", "zero-sum", "1/7", {"step": "1.16"}, "unstable"),
        ("optimistic-weights", "hypomonotone:1/4", 1, {"step": "0.1"}, "unstable"),
        ("heavy-anchor-projected", "monotone", 1, ONES | {"step": "0.77"}, "unstable"),
        ("extragradient", "zero-sum", 1, {"step": "1.5"}, "neutral"),
        ("q-learning", "zero-sum", 1, {"step": "1/2"}, "moving"),
    ],
)
def test_a_counterexample_is_in_its_class_and_runs_fail_there(name, games, lipschitz, settings, cause):
    found = refutation(name, games, lipschitz, **settings)
    assert found.claim.cause == cause
    no_convergence(found.game, found.claim)


@pytest.mark.parametrize(
    ("name", "games", "settings"),
    [
        ("gradient-play", "potential", {"step": "1.99"}),
        ("gradient-play", "strongly-monotone:1/10", {"step": "0.19"}),
        ("heavy-anchor-projected", "monotone", ONES | {"step": "0.76"}),
        ("extragradient", "zero-sum", {"step": "0.99"}),
    ],
)
def test_nothing_is_refuted_just_below_the_known_bound(name, games, settings):
    assert refutation(name, games, **settings) is None


@pytest.mark.parametrize("step", ["3", "1/50", "1e-9", "1e-100"])
def test_the_softmax_anchor_fails_at_any_step(step):
    found = refutation("heavy-anchor", "zero-sum", step=step)
    assert found.claim.passes(found.game)
    # A step far below the one for which the game was built is stable there.
    assert not replace(found.claim, step=F(step) / 10**9).passes(found.game)


@slow
def test_the_slow_mode_of_the_anchor_grows_as_the_square_of_the_step():
    assert slow_growth() == sympy.Mul(*sympy.symbols("h j", positive=True)) ** 2


@pytest.mark.parametrize(
    ("payoffs", "change", "problem"),
    [
        ([[-1, 0], [0, -1]], {"step": F(3, 4)}, "cause"),
        ([[-1, 0], [0, -1]], {"lipschitz": F(99, 100)}, "Lipschitz"),
        ([[-1, 0], [0, -1]], {"games": "zero-sum"}, "zero-sum"),
        ([[-1, 0], [0, -3]], {"lipschitz": F(2)}, "no equilibrium"),
        ([[1, 0], [0, 1]], {"mu": F(1), "step": F(3)}, "boundary"),
        # The multipliers are -1/2 and -5, so a rational start can lie along the stable one.
        ([[-1, 0], [0, -1]], {"step": F(1), "phases": (((0, F(-1), F(0), F(6)), (0, F(-3, 2), F(0), F(0))),)}, "cause"),
        ([[-1, 0], [0, -1]], {"phases": (((0, 0, 0, F(1)), (0, F(1), 0, 0)),)}, "memory"),
    ],
)
def test_the_checker_refuses_what_does_not_imply_failure(payoffs, change, problem):
    claim = refutation("heavy-anchor-projected", "potential", **ONES, step="0.77").claim
    with pytest.raises(ValueError, match=problem):
        replace(claim, **{"games": "monotone", "mu": F(0)} | change).check(nc.Game.symmetric(payoffs))


@pytest.mark.parametrize("is_update", [False, True])
def test_the_kinds_of_roots_are_those_that_floats_find(is_update):
    for coefficients in np.random.default_rng(0).integers(-2, 3, (300, 5)).tolist():
        for factor, _ in fmpz_poly(coefficients).factor()[1]:
            roots = np.roots([int(c) for c in reversed(factor.coeffs())])
            signs = np.sign((abs(roots) - 1 if is_update else roots.real).round(9))
            assert _kinds(factor, is_update) == {("neutral", "unstable", "stable")[int(sign)] for sign in signs}


def test_the_oracle_sees_a_false_claim():
    found = refutation("gradient-play", "potential", step=3)
    with pytest.raises(AssertionError):
        no_convergence(found.game, replace(found.claim, step=F(1, 2)))


@slow
@pytest.mark.parametrize("seed", range(6))
def test_random_rules_fail_where_they_are_refuted(seed):
    random, is_softmax = np.random.default_rng(seed), seed % 2
    a, b, c, d, e = (sympy.Rational(int(k), 4) for k in random.integers(1, 9, 5))
    rates = sympy.ImmutableMatrix([[-e * int(seed % 4 == 1), a, -a, b], [0, -c, c, d * int(seed % 3 == 0)]])
    rule = LinearRule("softmax" if is_softmax else "projection", sympy.S.One, (rates,))
    found = refute(rule, GameClass.parse("hypomonotone:1/4", 2), F(int(random.integers(1, 9)), 8), "nash", Budget())
    assert last_distances(found.game, found.claim, 3000, seed) > 1e-3


@slow
def test_the_largest_step_is_beside_the_least_refuted(tmp_path):
    result = nc.prove("heavy-anchor-projected", "monotone", settings=ONES, certificate=tmp_path / "proof.json")
    data = nc.to_json(result)
    assert (data["verdict"], data["counterexample"], data["least_refuted_step"]) == ("proved", None, 0.764)
    assert 0.70 <= data["largest_step"] < 0.764
    assert nc.recheck(tmp_path / "proof.json").valid


@slow
def test_a_regularised_rule_is_proved_only_for_its_own_limit():
    nash, logit = (nc.prove("q-learning", "zero-sum", flow=True, target=target) for target in ("nash", "logit"))
    assert (nash.verdict, nash.holds, nash.theorem.target, logit.verdict) == ("refuted", False, "logit", "proved")
    assert "Nash" not in logit.reason


@slow
@pytest.mark.parametrize(
    ("name", "verdict"), [("heavy-anchor", "proved"), ("p-rl", "refuted"), ("extragradient", "undecided")]
)
def test_flows(name, verdict):
    assert nc.prove(name, "monotone", flow=True).verdict == verdict


@slow
def test_the_projected_anchors_flow_circles_in_a_hypomonotone_game():
    found = nc.prove("heavy-anchor-projected", "hypomonotone:1/2", flow=True, settings=ONES).refutation
    assert found.claim.cause == "neutral"
    no_convergence(found.game, found.claim, steps=10_000)


@slow
def test_the_command_saves_a_game_in_which_its_own_replay_fails(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    line = "prove --learner heavy-anchor-projected --games monotone --lipschitz 4 --set alpha=4 --set step=1/5"
    done = command(*line.split(), "--json", "--certificate", "proof.json")
    data = json.loads(done.stdout)
    assert (done.returncode, data["verdict"], data["one_population"]) == (1, "refuted", True)
    assert json.loads((tmp_path / data["file"]).read_text()) == data["counterexample"]
    assert nc.recheck("proof.json").valid
    replay = command(*shlex.split(data["replay"])[1:], "--json", "--seeds", "2", "--steps", "2000")
    assert replay.returncode == 1
    assert min(run["nash_conv"] for run in json.loads(replay.stdout)["runs"]) > 1


@slow
@pytest.mark.parametrize("step", ["0.02", "1e-6"])
def test_the_replay_shows_a_failure_that_is_too_slow_to_see(step, tmp_path):
    proof = nc.prove("heavy-anchor", "monotone", settings={"step": step})
    assert nc.to_json(proof)["replay"].endswith("--steps 100000")
    options = {"settings": proof.linear.settings, "steps": 100_000, "seeds": 2}
    result = nc.verify(proof.counterexample, "heavy-anchor", certificate=tmp_path / "proof.json", **options)
    assert (result.verdict, result.basis) == ("does-not-converge", "observed")
    assert "proved that from almost every start of the policy and the memory" in result.headline
    assert [claim.tag for claim in nc.recheck(tmp_path / "proof.json").confirmed] == ["no-convergence"]


@pytest.mark.parametrize(
    "rates",
    [
        [[0, 1, 0, 1], [0, 1, 0, 0]],  # The memory would grow, but from 0 it stays there.
        [[0, 1, 0, 1], [0, -20, 0, 0]],  # It would change sign at each step.
        [[0, -20, 20, 1], [0, 0, 0, 1]],  # Its lead over the policy would grow, unless it is anchored there.
    ],
)
def test_a_part_of_the_memory_that_play_never_moves_refutes_nothing(rates):
    rule = LinearRule("projection", sympy.S.One, (sympy.ImmutableMatrix(rates),))
    assert refute(rule, GameClass.parse("strongly-monotone:1/2"), F(1, 10), "nash", Budget()) is None


@slow
@pytest.mark.parametrize("scale", [F(1, 10**9), F(10**9)])
def test_the_largest_step_goes_with_the_scale(scale):
    result = nc.prove("optimistic-weights", "monotone", lipschitz=scale, settings={"temperature": 1})
    assert result.largest_step * scale == F(99, 100)


@slow
def test_classes_are_read_from_their_programs():
    assert nc.prove(Hedge, "zero-sum").verdict == "refuted"
    result = nc.prove(TwoMemories, "zero-sum")
    assert (result.verdict, result.linear.rule.memories, result.step_name) == ("proved", 2, "eta")
    assert 1 / 2 < result.largest_step < result.beyond.claim.step
    assert "2, 3, 4, 5 actions" in nc.to_json(result)["theorem"]["hypotheses"][-1]


@slow
def test_the_step_of_a_class_is_the_parameter_without_which_it_stands_still():
    result = nc.prove(Optimist, "monotone")
    assert (result.step_name, result.largest_step, result.theorem.covers_smaller_steps) == ("rate", F(99, 100), True)
    assert "rate=1.2" in nc.to_json(nc.prove(Optimist, "monotone", settings={"rate": 1.2}))["replay"]


@slow
@pytest.mark.parametrize("learner", [HeldPolicy, Weights, f"{ROOT / 'examples' / 'my_learner.py'}:FixedStep"])
def test_a_rule_is_the_same_however_its_class_is_written(learner):
    found, expected = (linear_learner(find_learner(each), {}, F(1)).rule for each in (learner, Optimist))
    assert found == expected


@slow
def test_a_class_that_projects_is_the_rule_that_projects():
    rule = nc.Dynamic("ogda", lambda s, p: (2 * s.u - s.r, (s.u - s.r) / p.step), choice="projection")
    proof = nc.prove(Projecting, "monotone", settings={"eta": 0.5})
    assert (proof.verdict, proof.theorem.needs_interior) == ("proved", False)
    assert "assumes that past 5 actions" in proof.headline
    assert linear_learner(find_learner(ProjectingByMask), {}, F(1)).rule == proof.rule
    assert replace(proof.rule, sizes=()) == linear_learner(rule, {}, F(1)).rule


@slow
@pytest.mark.parametrize("agent", [FromAVertex, Rounding, GreedyAtFirst, PrunedAtFirst])
def test_a_policy_that_may_reach_0_at_its_start_is_no_softmax(agent):
    assert "would stay 0" in nc.prove(agent, "zero-sum").reason
    assert nc.to_json(nc.verify("matching-pennies", agent, steps=200, seeds=1))["from_every_start"] is None


@slow
@pytest.mark.parametrize(("agent", "limit"), [(RashNearAVertex, None), (RashByChance, None), (ScaledOptimist, "nash")])
def test_nothing_is_said_of_every_start_if_the_start_may_change_the_rule(agent, limit):
    assert nc.prove(agent, "zero-sum").verdict == "undecided"
    assert nc.to_json(nc.verify("matching-pennies", agent, steps=200, seeds=1))["from_every_start"] == limit


@slow
@pytest.mark.parametrize(
    "name", ["p-rl", "q-learning", "heavy-anchor", "h-exp-d-rl", "optimistic-weights", "magnetic-mirror-descent"]
)
def test_a_built_in_rule_passes_the_test_of_covariance_that_it_is_spared(name):
    assert linear_learner(replace(LEARNERS[name]), {}, F(3)) == linear_learner(LEARNERS[name], {}, F(3))


def _anchor(s, p):
    return s.u - p.beta * (s.x - s.r), s.x - s.r


@pytest.mark.parametrize(
    ("learner", "settings", "reason"),
    [
        ("replicator", {}, "moves its probabilities directly"),
        ("p-rl-printed", {}, "not linear"),
        ("iql", {}, "samples"),
        ("cfr-plus", {}, "in turn"),
        ("optimistic-weights", {"step": "1/n"}, "schedule"),
        (nc.Dynamic("false", _anchor, covariant=True), {"beta": 1}, "declared covariant"),
        (ByRange, {}, "given the payoffs"),
        pytest.param(Exploring, {}, "not linear", marks=slow),
        pytest.param(Clipping, {}, "nashcheck.project_on_simplex", marks=slow),
        pytest.param(Floored, {}, "nashcheck.project_on_simplex", marks=slow),
        pytest.param(UndefinedOnAFace, {}, "may be undefined", marks=slow),
        pytest.param(TopFive, {}, "fails in a game with 6 by 7", marks=slow),
        pytest.param(ContraryIfLarge, {}, "with 200 actions", marks=slow),
        pytest.param(HastyIfLarge, {}, "with 7 actions", marks=slow),
        pytest.param(Offended, {}, "sets in its first steps", marks=slow),
        pytest.param(BySize, {}, "number of actions", marks=slow),
    ],
)
def test_any_other_learner_is_undecided_with_the_reason(learner, settings, reason):
    result = nc.prove(learner, "monotone", settings=settings)
    assert (result.verdict, result.claims) == ("undecided", [])
    assert reason in result.reason


@pytest.mark.parametrize(
    ("games", "options", "message"),
    [
        ("monotonic", {}, "Did you mean 'monotone'"),
        ("hypomonotone", {}, "needs its constant"),
        ("monotone:1", {}, "takes no constant"),
        ("strongly-monotone:2", {}, "at most the Lipschitz"),
        ("monotone", {"lipschitz": 0}, "positive"),
        ("monotone", {"flow": True, "settings": {"step": 1}}, "no steps"),
        ("monotone", {"settings": {"stpe": 1}}, "Did you mean 'step'"),
        ("monotone", {"target": "coarse"}, "target"),
    ],
)
def test_bad_input_is_refused(games, options, message):
    with pytest.raises(nc.InputError, match=message):
        nc.prove("p-rl", games, **options)


@slow
@pytest.mark.parametrize(
    ("game", "learner", "settings", "limit"),
    [
        ("rps", "extragradient", {}, "nash"),
        ("rps", "extragradient", {"step": "0.6"}, None),
        ("rps", "extragradient", {"step": "1/n"}, None),
        ("rps", "heavy-anchor", {}, None),
        ("shapley", "extragradient", {}, None),
        (nc.Game([[[2, 0], [0, 1]], [[-20, 0], [0, -10]]]), "optimistic-weights", {}, "nash"),
        (nc.Game.zero_sum([[2, 0], [0, 1]]), "q-learning", {}, "logit"),
    ],
)
def test_verify_says_from_every_start_just_where_a_theorem_applies(game, learner, settings, limit, tmp_path):
    result = nc.verify(game, learner, settings=settings, steps=2000, seeds=2, certificate=tmp_path / "proof.json")
    assert (nc.to_json(result)["from_every_start"], "from every start" in result.reason) == (limit, bool(limit))
    if limit:
        assert (result.holds, result.basis) == (limit == "nash", "proved")
        assert "member" in {claim.tag for claim in nc.recheck(tmp_path / "proof.json").confirmed}


@slow
def test_numbers_beyond_floats_are_no_error():
    assert nc.prove("optimistic-weights", "zero-sum", settings={"step": "1e-200"}).verdict != "refuted"
    assert nc.verify(nc.Game(nc.load("rps").payoffs * 10**200), "extragradient", steps=5000, seeds=1).holds


def test_a_flow_is_proved_for_all_values_of_a_parameter_that_has_no_default():
    leaky = nc.Dynamic("leaky", lambda s, p: (s.u - p.leak * s.z, 0))
    proof = nc.prove(leaky, "monotone", flow=True, target="logit")
    assert (proof.verdict, proof.is_general) == ("proved", True)
    refuted = nc.prove(leaky, "monotone", flow=True)
    assert (refuted.verdict, refuted.linear.settings["leak"]) == ("refuted", 1)
    with pytest.raises(nc.InputError, match="leak of leaky has no default"):
        nc.prove(leaky, "monotone")


def _logit_headline(rule):
    return nc.prove(nc.Dynamic("own", rule), "monotone", flow=True, target="logit").headline


def test_a_product_of_parameters_is_written_as_one():
    assert _logit_headline(lambda s, p: (s.u - p.leak * s.z, 0)).endswith("at temperature leak*temperature.")


def test_the_headline_of_a_flow_names_the_values_that_were_taken():
    # With k above 2 this rule flees from payoff, so no theorem holds for every k.
    assert _logit_headline(lambda s, p: ((2 - p.k) * s.u - s.z, 0)).startswith("With temperature = 1, k = 1, in every")
    assert _logit_headline(lambda s, p: (p.k * s.u - s.z, 0)).startswith("In every")
