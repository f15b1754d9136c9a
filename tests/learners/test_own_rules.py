"""Rules that users write: as functions of x and u, as sympy expressions, or for a Dynamic."""

import math
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
import sympy
from flint import arb

import nashcheck
from nashcheck import Dynamic, Game, InputError, load, simulate, stability, verify
from nashcheck.learners.finding import find_learner
from nashcheck.learners.rules.scores import Signal
from nashcheck.learners.simulation import updates

X, U, MEAN, RATE = sympy.symbols("x u mean lambda")
XS, US = (sympy.Matrix(sympy.symbols(f"{letter}:3")) for letter in "xu")
START = [[0.5, 0.3, 0.2], [0.1, 0.2, 0.7]]


def replicator(x, u):
    return x * (u - x @ u)


def logit(x, u, noise):
    weights = np.array([sympy.exp(payoff / noise) for payoff in u])
    return weights / weights.sum() - x


def brown(x, u):
    excess = np.array([sympy.Max(payoff - x @ u, 0) for payoff in u])
    return excess - x * excess.sum()


def entropic(x, u, spread=-0.25):
    return replicator(x, u + spread * np.array([sympy.log(p) for p in x]))


def branching(x, u, power=2):
    return replicator(x, u * u if power == 2 else u)


def final(game, learner, steps=50, **settings):
    return np.concatenate(simulate(game, learner, settings=settings, steps=steps).final)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("function", "settings"),
    [(logit, {"noise": 2}), (brown, {}), (entropic, {"spread": -0.5}), (branching, {}), (branching, {"power": 1})],
)
def test_a_function_takes_eulers_steps_on_the_games_own_payoffs(function, settings):
    a, b = 3 + np.random.default_rng(0).integers(0, 5, (2, 3, 2))
    x, y = np.array(START[0]), np.array([0.25, 0.75])
    run = simulate(Game([a, b]), function, settings={"step": 0.01, **settings}, start=[x, y], steps=5)
    for _ in range(5):
        x, y = (p + 0.01 * function(p, u, **settings).astype(float) for p, u in ((x, a @ y), (y, x @ b)))
    assert np.concatenate(run.final) == pytest.approx(np.r_[x, y], abs=1e-13)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("learner", "settings"),
    [
        (replicator, {}),
        (RATE * X * (U - MEAN), {"lambda": 1}),
        ([x * (u - MEAN) for x, u in zip(XS, US, strict=True)], {}),
        (XS.multiply_elementwise(US) - XS * MEAN, {}),
    ],
)
def test_every_way_to_write_the_replicator_is_the_built_in_one(learner, settings):
    expected = final("modified-rps", "replicator", step=0.05)
    assert final("modified-rps", learner, step=0.05, **settings) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("size", [Fraction(1, 1000), 1000])
def test_the_default_step_follows_the_flows_own_clock(size):
    game = Game(load("modified-rps").payoffs * size)
    assert final(game, replicator, 200) == pytest.approx(final("modified-rps", replicator, 200), abs=1e-10)
    assert final(game, logit, 200, noise=size) == pytest.approx(final("modified-rps", logit, 200, noise=1), abs=1e-10)


@pytest.mark.slow
def test_logit_weights_do_not_overflow():
    game = Game(load("prisoners-dilemma").payoffs * 1000)
    assert final(game, logit, 2000, noise=1) == pytest.approx([0, 1, 0, 1], abs=1e-12)


def test_a_parameter_without_a_default_is_never_given_one():
    learner = Dynamic("a", lambda s, p: (s.u - p.alpha * s.z, 0))
    assert str(stability("shapley", learner).points[0].condition) == "alpha*temperature > 1/6"
    with pytest.raises(InputError, match="alpha of a has no default"):
        simulate("shapley", learner)
    assert final("shapley", learner, alpha=1) == pytest.approx(final("shapley", "q-learning"))


@pytest.mark.parametrize("leak", [1, 0.5, "1/2", -0.5])
def test_a_declared_default_is_in_the_games_units(leak):
    learner = Dynamic("leaky", leaky, defaults={"leak": leak})
    game = Game(load("shapley").payoffs * 10)
    assert np.array_equal(final(game, learner), final(game, learner, leak=leak, temperature=5))
    condition = stability("shapley", learner).points[0].condition
    assert str(condition) == ("False" if leak == -0.5 else "leak*temperature > 1/6")


def leaky(s, p):
    return s.u - p.leak * s.z, 0


@pytest.mark.parametrize("tanh", [sympy.tanh, math.tanh])
def test_a_rule_sees_the_games_own_payoffs(tanh):
    game, learner = Game([[5, 7]]), Dynamic("squashed", lambda s, p: (tanh(s.u / p.beta), 0), defaults={"beta": 4})
    (x,) = simulate(game, learner, settings={"temperature": 3, "step": 1}, start=[[0.5, 0.5]], steps=1).final
    assert math.log(x[1] / x[0]) == pytest.approx((math.tanh(7 / 4) - math.tanh(5 / 4)) / 3)


def test_a_choice_by_name():
    learner = Dynamic("ascent", lambda s, p: (s.u, 0), choice="projection")
    assert final("modified-rps", learner) == pytest.approx(final("modified-rps", "gradient-play"))
    with pytest.raises(InputError, match="Did you mean 'projection'"):
        Dynamic("ascent", leaky, choice="projected")


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (lambda x, u: x * u, "leave the simplex"),
        (Dynamic("a", lambda s, p: (s.u, 0), choice="proportional"), "leave the simplex"),
        (lambda x, u: np.exp(u), "leave the simplex"),
        (leaky, "goes in a Dynamic"),
        (Dynamic("a", lambda s, p: s.u), "two rates"),
        (Dynamic("a", lambda s, p: (sympy.I * s.u, 0)), "cannot be run"),
        (Dynamic("a", lambda s, p: (s.u if s.x > 0.1 else p.rare, 0)), "cannot be run"),
        ([X, U], "no default"),
        (3, "not a learner"),
    ],
)
def test_bad_rules_are_refused(learner, message):
    with pytest.raises(InputError, match=message):
        simulate("rps", learner, steps=2)


def test_a_function_that_no_program_has_runs_as_written():
    (note,) = simulate("rps", Dynamic("a", lambda s, p: (sympy.zeta(s.u + 3), 0)), steps=2).notes
    assert "zeta is not among the operations of a program" in note


def test_parameters_and_games_share_one_compilation():
    final("rps", logit, noise=1)
    compilations = updates._compiled.cache_info().misses
    for noise in (0.3, 2, "1/7"):
        final("shapley", logit, noise=noise)
    assert updates._compiled.cache_info().misses == compilations


def test_a_rule_follows_the_variables_that_it_reads():
    gain = 1
    learner = Dynamic("gained", lambda s, p: (gain * s.u, 0))
    assert final("rps", learner) == pytest.approx(final("rps", "p-rl"))
    gain = 2
    assert final("rps", learner) == pytest.approx(final("rps", "p-rl", step=0.04))


@pytest.mark.slow
def test_every_study_takes_a_function(tmp_path):
    (tmp_path / "own.py").write_text("def grow(x, u, rate=1):\n    return rate * x * (u - x @ u)\n")
    (tmp_path / "plan.toml").write_text(
        'games = ["stag-hunt"]\nlearners = ["own.py:grow"]\nseeds = 1\nsteps = 5000\n[parameters]\nrate = [1, 2]\n'
    )
    named = f"{tmp_path / 'own.py'}:grow"
    result = verify("stag-hunt", named, seeds=1, steps=5000)
    assert (result.verdict, result.prediction.disagrees) == ("converges", False)
    assert nashcheck.compare("stag-hunt", [named, X * (U - MEAN)], seeds=1, steps=5000).verdict == "converges"
    assert nashcheck.falsify(named, "potential", properties=["relabelling"], examples=3).verdict == "passed"
    assert nashcheck.cost("stag-hunt", named, settings={"rate": 2}, steps=100).holds
    nashcheck.sweep(tmp_path / "plan.toml", out=tmp_path / "out", workers=1)
    assert len(list((tmp_path / "out" / "cells").iterdir())) == 2


@pytest.mark.parametrize("learner", ["replicator", replicator])
def test_a_rule_runs_on_balls(learner):
    x, u = (np.array([arb(1) / 4, arb(3) / 4]) * k for k in (1, 4))
    rates, _ = find_learner(learner).flow.rates(Signal(x, 0 * x, x, u, 1, x @ u, 0), {})
    assert [rate.contains(arb(k) / 8) for rate, k in zip(rates, (-3, 3), strict=True)] == [True, True]


@pytest.mark.slow
def test_built_in_rules_run_without_sympy():
    script = "import nashcheck, sys; nashcheck.simulate('rps', 'replicator', steps=2); sys.exit('sympy' in sys.modules)"
    assert subprocess.run([sys.executable, "-P", "-c", script], check=False).returncode == 0


def anchored(s, p):
    return p.speed * (s.u - p.pull * (s.x - s.r)), p.fade * (s.x - s.r)


@pytest.mark.slow
def test_tuning_and_global_results_need_no_particular_names():
    learner = Dynamic("anchored", anchored, anchored=True)
    result = nashcheck.tune("shapley", learner)
    assert [float(result.parameters[name]) for name in result.tuned] == pytest.approx([0.72971, 0.08769], rel=0.005)
    assert (result.tuned, result.holds) == (("pull", "fade"), True)
    theorem = stability("rps", learner).theorem
    assert (theorem.conclusion, r"\frac{pull speed}{2 fade}" in theorem.identity.function) == ("converges", True)
    assert stability("rps", learner, settings={"speed": -1}).theorem is None


@pytest.mark.slow
def test_a_function_is_tuned():
    result = nashcheck.tune("shapley", logit)
    assert (Fraction(result.parameters["noise"]) > Fraction(1, 6), result.holds) == (True, True)


def test_a_dynamic_from_a_file_is_named_so_that_a_command_finds_it(tmp_path):
    (tmp_path / "own.py").write_text("import nashcheck\nrule = nashcheck.Dynamic('plain', lambda s, p: (s.u, 0))\n")
    named = f"{tmp_path / 'own.py'}:rule"
    assert f"--learner {named} " in nashcheck.to_json(nashcheck.prove(named, "zero-sum", flow=True))["replay"]
