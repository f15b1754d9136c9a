"""The stability of a rule's flow on a stochastic game."""

from fractions import Fraction

import numpy as np
import pytest
import sympy
from flint import arb

import nashcheck
from nashcheck import StochasticGame, random_unichain
from nashcheck.core.errors import UndecidedError
from nashcheck.core.process_state import precision
from nashcheck.learners.catalogue import LEARNERS
from nashcheck.learners.simulation.evaluator import evaluator_of
from nashcheck.verify.algebra.evaluation import BITS, exactly, in_balls
from nashcheck.verify.dynamics.flows.system import LocalSystem, sympy_tables
from nashcheck.verify.dynamics.rest_points.enclosed import narrowed
from nashcheck.verify.dynamics.rest_points.local import supports_of
from nashcheck.verify.dynamics.rest_points.transcendental import Imbalance

ANCHOR = {"alpha": "1/5", "beta": 30, "temperature": 30}


def system_of(game):
    flow = LEARNERS["p-rl"].flow
    return LocalSystem(game, flow, [flow.values({"temperature": 1})] * len(game.players))


def ending_game():
    random = np.random.default_rng(0)
    moves = random.integers(1, 5, (3, 2, 2, 3)).astype(object) * Fraction(1)
    rewards = random.integers(-9, 9, (3, 2, 2, 2))
    return StochasticGame.from_arrays(rewards, moves / moves.sum(axis=3, keepdims=True), terminal=["s2"])


@pytest.mark.parametrize("number", [exactly, in_balls])
@pytest.mark.parametrize(
    "game", [random_unichain(3, (2, 3)), random_unichain(2, (2, 1, 3), discount="4/5"), ending_game()]
)
def test_values_and_their_slopes_are_the_simulator_s(game, number):
    system, layout, random = system_of(game), game.layout, np.random.default_rng(1)
    odds = [random.integers(1, 9, own.count) for own in system.populations]
    rational = [np.array([sympy.Rational(int(n), int(row.sum())) for n in row]) for row in odds]
    strategies = [np.array([number(p, {}) for p in x]) for x in rational]
    x, values = layout.flat(system.profile(rational)), evaluator_of(game)(game)
    free = np.repeat(layout.sizes, layout.sizes) > 1
    assert np.concatenate(system.payoffs(strategies, number)).astype(float) == pytest.approx(values(x)[free])
    directions = [row - row.mean() for row in (random.normal(size=len(row)) for row in odds)]
    change = np.zeros(len(x))
    change[free] = 1e-6 * np.concatenate(directions)
    slopes = system.payoff_slopes(strategies, number)
    found = np.concatenate([sum(block.astype(float) @ directions[j] for j, block in row.items()) for row in slopes])
    assert found == pytest.approx((values(x + change) - values(x - change))[free] / 2e-6, abs=1e-5)


@pytest.mark.parametrize(
    ("learner", "seed", "discount"), [("heavy-anchor", 0, None), ("heavy-anchor", 3, "9/10"), ("p-rl", 3, "9/10")]
)
def test_runs_leave_or_approach_an_enclosed_equilibrium_as_its_eigenvalues_say(learner, seed, discount):
    game = random_unichain(4, (3, 3), seed=seed, discount=discount)
    settings = {name: ANCHOR[name] for name in LEARNERS[learner].flow.unset}
    (point,) = nashcheck.stability(game, learner, settings=settings).points
    assert point.radius
    assert point.verdict == ("stable" if point.abscissa < 0 else "unstable")
    centre, random = game.layout.flat(point.profile), np.random.default_rng(0)
    size = 1e-4 if point.abscissa < 0 else 1e-11
    start = [row / row.sum() for row in game.layout.split(centre + size * random.uniform(size=len(centre)))]
    step = min(0.02, abs(point.abscissa) / 2)
    run = nashcheck.simulate(
        game,
        learner,
        settings=settings | {"step": step},
        start=game.layout.listed(np.concatenate(start)),
        steps=int(16 / abs(point.abscissa) / step),
    )
    errors = abs(np.hstack(run.policies) - centre).max(axis=1)
    early, late = errors[450:550].max(), errors[900:].max()
    assert np.log(late / early) / (16 * 0.45) == pytest.approx(np.sign(point.abscissa), abs=0.2)


def test_balls_do_not_decide_eigenvalues_on_the_axis():
    (point,) = nashcheck.stability(random_unichain(4), "p-rl", settings={"temperature": 30}).points
    assert (point.verdict, point.abscissa) == ("undecided", pytest.approx(0, abs=1e-12))


def test_narrowed_balls_hold_the_equilibrium_to_far_more_digits():
    game = random_unichain(4)
    (found,), system = nashcheck.solve(game).equilibria, system_of(game)
    strategies = list(map(sympy_tables, system.strategies(found.profile)))
    supports = supports_of(strategies)
    with precision(BITS):
        balls = [np.array([in_balls(p, {}) + arb(0, 1e-18 * bool(p)) for p in x]) for x in strategies]
        small = narrowed(system, balls, supports)
        assert all(
            old.contains(new) and new.rad() < 1e-100
            for old, new in zip(np.hstack(balls), np.hstack(small), strict=True)
        )
        y = np.array([p for x, support in zip(small, supports, strict=True) for p in x[support[:-1]]])
        assert all(difference.contains(0) for difference in Imbalance(system, supports).rates(in_balls, y))


def test_one_state_has_the_condition_of_its_matrix_game():
    game = nashcheck.load("shapley")
    (point,) = nashcheck.stability(StochasticGame.repeated(game), "heavy-anchor").points
    assert point.condition == nashcheck.stability(game, "heavy-anchor").points[0].condition


def test_a_rational_equilibrium_is_decided_exactly_and_nothing_global_is_claimed():
    # Matching pennies, in which a match is paid one step later.
    go = np.eye(2, dtype=int)
    rewards = [np.zeros((2, 2, 2), int), [[[1]], [[-1]]]]
    game = StochasticGame.from_arrays(rewards, [go[go], [[go[0]]]], discount="1/2")
    result = nashcheck.stability(game, "heavy-anchor")
    assert (result.points[0].verdict, result.points[0].radius) == ("stable", None)
    assert (result.theorem, result.classification, result.points_complete) == (None, None, False)
    # A match gains γ (v1 - v0) = 2/5, with v0 = 2/5 and v1 = 6/5. So the frequency is 2 · 2/5 · 1/4 at temperature 1.
    plain = nashcheck.stability(game, "p-rl", settings={"temperature": 1}).points[0]
    assert (plain.verdict, str(plain.polynomial)) == ("undecided", "25*s**2 + 1")


@pytest.mark.slow
def test_tune_proves_and_confirms():
    result = nashcheck.tune(random_unichain(2, (2, 2), zero_sum=True), "heavy-anchor")
    assert (result.point.verdict, result.confirmed) == ("stable", True)
    assert isinstance(result.point.profile, dict)


@pytest.mark.parametrize(
    ("game", "learner", "cause"),
    [
        (random_unichain(31, (2, 2)), "p-rl", "up to 30 states"),
        (random_unichain(2, (1, 1)), "p-rl", "nobody has a choice"),
        ("grid", "q-learning", "comes to rest elsewhere"),
        (random_unichain(4), "heavy-anchor", "every parameter must be set"),
    ],
)
def test_what_is_not_analysed_is_undecided_with_the_cause(game, learner, cause):
    result = nashcheck.stability(game, learner)
    assert (result.holds, result.points[0].verdict) == (False, "undecided")
    assert cause in result.reason


def test_several_closed_classes_have_no_jacobian():
    stay = np.eye(2, dtype=int)
    game = StochasticGame.from_arrays([[[1, 0]], [[1, 0]]], [stay, stay[::-1]])
    with pytest.raises(UndecidedError, match="closed classes"):
        system_of(game).payoffs([np.array([sympy.S.One, sympy.S.Zero])] * 2)
