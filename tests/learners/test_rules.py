import tracemalloc
from fractions import Fraction as F

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from nashcheck import Game, InputError, load, simulate, verify
from nashcheck.learners.catalogue import LEARNERS
from nashcheck.learners.dynamic import Dynamic
from nashcheck.learners.interface import Options
from nashcheck.learners.rules import scores as rules
from nashcheck.learners.rules.choices import project
from nashcheck.learners.rules.schedules import schedule
from oracles import STANDARD_DYNAMICS, plain_run

DYNAMICS = [name for name, learner in LEARNERS.items() if isinstance(learner, Dynamic)]


def test_rules_worked_by_hand():
    signal = rules.Signal(z=2, r=F(1, 4), x=F(1, 2), u=3, weight=1, mean=0, known=0)
    parameters = rules.Parameters(alpha=8, beta=4)
    assert rules.p_rl(signal, parameters) == (3, 0)
    assert rules.q_learning(signal, parameters) == (1, 0)
    assert rules.heavy_anchor(signal, parameters) == (2, 2)
    assert rules.heavy_anchor_printed(signal, parameters) == (-4, 2)


@pytest.mark.parametrize(
    ("name", "values", "rates"),
    [
        ("logit", {"temperature": 1 / np.log(2)}, [-9 / 22, -3 / 44, 21 / 44]),
        ("bnn", {}, [-1, -1 / 2, 3 / 2]),
        ("smith", {}, [-2, 0, 2]),
        ("best-response", {}, [-1 / 2, -1 / 4, 3 / 4]),
        ("replicator-mutator", {"mutation": 12}, [-5 / 2, 1, 3 / 2]),
    ],
)
def test_standard_dynamics_worked_by_hand(name, values, rates):
    x, u = np.array([1 / 2, 1 / 4, 1 / 4]), np.array([0.0, 1, 3])
    assert STANDARD_DYNAMICS[name](x, u, rules.Parameters(**values)) == pytest.approx(rates)
    x, u = x.astype(object), u.astype(object)
    found = LEARNERS[name].flow.rates(rules.Signal(x, 0 * x, x, u, 1, 1, 0), values)[0]
    assert found.astype(float) == pytest.approx(rates)


@pytest.mark.slow
@pytest.mark.parametrize("name", STANDARD_DYNAMICS)
def test_standard_dynamics_agree_with_plain_loops_in_any_units(name):
    game = Game(np.random.default_rng(0).integers(-9, 9, (2, 3, 3)))
    plain = plain_run(LEARNERS[name].prepare(game, Options()), 0, 200)
    for payoffs in (game.payoffs, game.payoffs * 10**100 + 10**130, game.payoffs / 10**100):
        assert np.allclose(simulate(Game(payoffs), name, steps=200).final, plain, rtol=0, atol=1e-10)


def test_the_logit_dynamic_needs_a_positive_temperature():
    with pytest.raises(InputError, match="positive"):
        simulate("rps", "logit", settings={"temperature": 0})


@pytest.mark.parametrize("name", DYNAMICS)
@settings(max_examples=12)
@given(shape=st.lists(st.integers(1, 4), min_size=1, max_size=3), seed=st.integers(0, 999), data=st.data())
def test_compiled_and_plain_learners_agree(name, shape, seed, data):
    learner, random = LEARNERS[name], np.random.default_rng(seed)
    feedback, one_population = data.draw(st.sampled_from(learner.feedbacks)), data.draw(st.booleans())
    game = Game.symmetric(random.random((3, 3))) if one_population else Game(random.random((len(shape), *shape)))
    step = {"step": "0.2/(k+10)"}
    run = simulate(game, name, settings=step, steps=60, seed=seed, feedback=feedback, one_population=one_population)
    plain = plain_run(learner.prepare(game, Options(step, feedback, one_population)), seed, 60)
    for compiled, expected in zip(run.final, plain, strict=False):
        assert compiled == pytest.approx(expected, abs=1e-10)


def test_extragradient_is_korpelevichs_method():
    a, b = np.random.default_rng(0).integers(-9, 9, (2, 3, 4))
    run, h = simulate(Game([a, b]), "extragradient", settings={"step": 0.05}, steps=50), 0.05
    x, y = (policies[0] for policies in run.policies)
    for _ in range(25):
        trial_x, trial_y = project(x + h * a @ y), project(y + h * x @ b)
        x, y = project(x + h * a @ trial_y), project(y + h * trial_x @ b)
    assert np.concatenate(run.final) == pytest.approx(np.r_[x, y], abs=1e-12)


def _counting(s, p):
    return s.u / (s.n + 1), 0


def _counting_with_sympy(s, p):
    return s.u * sympy.Max(1 / (s.n + 1), 0), 0


def _counting_impurely(s, p, calls=[]):  # noqa: B006
    calls.append(s.n)
    return s.u / (s.n + 1), 0


@pytest.mark.slow
@pytest.mark.parametrize("rule", [_counting, _counting_with_sympy, _counting_impurely])
def test_a_rule_is_given_the_number_of_the_step_however_it_is_run(rule):
    own = simulate("rps", Dynamic("own", rule, step="1"), steps=200).final
    assert np.allclose(own, simulate("rps", "p-rl", settings={"step": "1/(k+1)"}, steps=200).final, atol=1e-12)


def test_seeds_reproduce_and_starts_are_random():
    first, again, other = (simulate("rps", "q-learning", steps=500, seed=s, feedback="bandit") for s in (1, 1, 2))
    assert np.array_equal(first.policies, again.policies)
    assert not np.allclose(first.policies[0][0], other.policies[0][0])
    assert not np.allclose(first.policies[0][0], first.policies[1][0])


@pytest.mark.parametrize("name", ["p-rl", "q-learning", "heavy-anchor"])
@pytest.mark.parametrize("feedback", ["expected", "bandit"])
def test_defaults_ignore_each_players_scale_and_offset(name, feedback):
    a, b = load("modified-rps").payoffs + 2
    games = Game([a, b]), Game([a * 10**200 + 10**230, b / 10**200])
    first, second = (simulate(game, name, steps=300, feedback=feedback).final for game in games)
    assert np.allclose(first, second, atol=1e-12)


def test_a_set_parameter_is_in_the_games_units():
    game = Game(load("anti-coordination").payoffs * 1000)
    x = simulate(game, "q-learning", settings={"temperature": 1000}, one_population=True).final[0]
    assert x == pytest.approx([0.4072, 0.3216, 0.2712], abs=5e-5)


def test_overflow_is_divergence_and_never_nan():
    run = simulate("anti-coordination", "heavy-anchor-printed", settings={"alpha": 5, "beta": 2.5, "temperature": 1})
    assert run.diverged_at == run.steps[-1] + 1
    assert np.isfinite(run.policies).all()


@pytest.mark.slow
def test_memory_does_not_grow_with_the_steps():
    peaks = []
    for steps in (1000, 200_000, 3_000_000):
        tracemalloc.start()
        verify("rps", "heavy-anchor", steps=steps, seeds=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


@pytest.mark.parametrize(
    ("text", "first", "fourth"),
    [
        ("1/(k+1)", 1, 1 / 4),
        ("0.02", 0.02, 0.02),
        ("1/50", 0.02, 0.02),
        ("3 * (k + 1)**-0.5", 3, 1.5),
        ("1/sqrt(n)", 1, 0.5),
        ("n^(-1/2)", 1, 0.5),
        ("2/(k+1)^2", 2, 1 / 8),
    ],
)
def test_schedules(text, first, fourth):
    found = schedule("step", text)
    assert found.sizes(0, 4)[[0, 3]] == pytest.approx([first, fourth])
    assert schedule("step", str(found)) == found


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": {"alhpa": 1}}, "Did you mean 'alpha'"),
        ({"settings": {"temperature": 0}}, "positive"),
        ({"settings": {"step": "1/k"}}, "counts from 0"),
        ({"settings": {"step": "exit()"}}, "not a schedule"),
        ({"settings": {"step": "k+"}}, "not a schedule"),
        ({"settings": {"beta": "1e900"}}, "range of floats"),
        ({"feedback": "bandits"}, "Did you mean 'bandit'"),
        ({"one_population": True}, "symmetric"),
        ({"steps": 0}, "whole number"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        simulate("matching-pennies", "heavy-anchor", **options)
