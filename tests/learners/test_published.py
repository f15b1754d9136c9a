"""Algorithms against OpenSpiel's, or against plain loops over the nodes of a tree."""

from collections import defaultdict

import numpy as np
import pytest

from nashcheck import (
    Chance,
    Decision,
    Dynamic,
    InputError,
    TreeGame,
    load,
    logit_equilibrium,
    simulate,
    verify,
)
from nashcheck.games.trees.nodes import End, InformationSet
from nashcheck.learners.finding import find_learner
from nashcheck.learners.interface import Options
from nashcheck.learners.simulation.conditional_values import ConditionalEvaluator
from nashcheck.learners.simulation.playouts import SampledTree

KUHN = load("kuhn-poker")


class Discounted:
    alternating, averaging = True, 2

    def __init__(self, start, alpha=1.5, beta=0.0):
        self.regrets, self.alpha, self.beta = 0 * start, alpha, beta

    def policy(self):
        positive = np.maximum(self.regrets, 0)
        return positive / positive.sum() if positive.sum() > 0 else np.ones(len(positive)) / len(positive)

    def update(self, payoffs, step):
        regrets = self.regrets + payoffs - self.policy() @ payoffs
        weights = np.where(regrets > 0, (step + 1) ** self.alpha, (step + 1) ** self.beta)
        self.regrets = regrets * weights / (weights + 1)


class Magnetic:
    def __init__(self, start, temperature=0.5, eta=0.3):
        self.logits, self.temperature, self.eta = np.log(start), temperature, eta

    def policy(self):
        weights = np.exp(self.logits - self.logits.max())
        return weights / weights.sum()

    def update(self, q_values):
        self.logits = (self.logits + self.eta * q_values) / (1 + self.temperature * self.eta)


def walked(game, policies):
    """For each set: its counterfactual values, its reach, and its player's own chance of reaching it."""
    nodes, ranks = iter(game.nodes), {at: i for i, at in enumerate(game.information_sets)}
    values, reach, own = defaultdict(int), defaultdict(int), {}

    def worth(chances):
        if isinstance(at := next(nodes), End):
            return np.array(at.payoffs, float)
        mover, x = (at.player, policies[ranks[at]]) if isinstance(at, InformationSet) else (-1, at.probabilities)
        below = np.array([worth([c * p if k == mover % len(chances) else c for k, c in enumerate(chances)]) for p in x])
        if mover >= 0:
            others = float(np.prod(np.delete(chances, mover)))
            values[ranks[at]] += others * below[:, mover]
            reach[ranks[at]] += others
            own[ranks[at]] = chances[mover]
        return np.array(x, float) @ below

    worth([1.0] * (len(game.players) + 1))
    return ([each[i] for i in range(len(ranks))] for each in (values, reach, own))


def uniform(game):
    return [np.full(size, 1 / size) for size in game.layout.sizes]


def three_players():
    random = np.random.default_rng(0)

    def third():
        return Decision(2, {c: random.integers(-9, 9, 3).tolist() for c in "xy"}, "third")

    def first(card):
        return Decision(0, {a: Decision(1, {b: third() for b in "lmr"}, f"second {a}") for a in "ab"}, f"first {card}")

    return TreeGame(Chance({"low": ("1/3", first(0)), "high": ("2/3", first(1))}))


@pytest.mark.parametrize("game", [KUHN, three_players()])
def test_a_class_is_given_q_values_reaches_and_the_step(game):
    seen = []

    class Curious(Magnetic):
        def update(self, step, own_reach, payoffs, reach, q_values):
            seen.append((step, own_reach, payoffs, reach, q_values))

    values, reach, own = walked(game, simulate(game, Curious, steps=2).final)
    for step in range(2):
        for i, given in enumerate(seen[step * len(values) :][: len(values)]):
            expected = step, own[i], values[i], reach[i], values[i] / reach[i]
            assert np.hstack(given) == pytest.approx(np.hstack(expected), abs=1e-13)


@pytest.mark.parametrize(
    ("left", "right", "belief"), [(0, 0, 1 / 3), (1e-200, 3e-200, 1 / 19), (1e-100, 3e-100, 1 / 19), (0, 1e-200, 0)]
)
def test_q_values_where_the_reach_is_zero_or_underflows(left, right, belief):
    def twice(name, paid):
        last = Decision(1, {"take": [0, paid], "leave": [0, 0]}, "last")
        return Decision(0, {"on": Decision(0, {"on": last, "off": [0, 0]}, f"{name} again"), "off": [0, 0]}, name)

    game = TreeGame(Chance({"low": ("1/3", twice("left", 1)), "high": ("2/3", twice("right", 0))}))
    chances = {"left": left, "left again": left, "right": right, "right again": right, "last": 0.5}
    x = np.concatenate([[chances[at.name], 1 - chances[at.name]] for at in game.information_sets])
    assert game.layout.profile(ConditionalEvaluator(game)(x))["last"] == pytest.approx((belief, 0), abs=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "steps"), [("kuhn_poker", 50), ("leduc_poker", 3)])
def test_discounted_cfr_is_openspiels(name, steps):
    pyspiel = pytest.importorskip("pyspiel")
    from open_spiel.python.algorithms.discounted_cfr import DCFRSolver

    game, peer = load(f"openspiel:{name}"), DCFRSolver(pyspiel.load_game(name), alpha=1.5, beta=-0.5, gamma=2)
    for _ in range(steps):
        peer.evaluate_and_update_policy()
    run = simulate(game, "discounted-cfr", settings={"beta": -0.5, "spread": 0}, steps=steps)
    for rows, policy in ((run.final, peer.current_policy()), (run.average, peer.average_policy())):
        legal = [policy.legal_actions_mask[policy.state_lookup[at.name]] > 0 for at in game.information_sets]
        expected = [policy.policy_for_key(at.name)[own] for at, own in zip(game.information_sets, legal, strict=True)]
        assert np.concatenate(rows) == pytest.approx(np.concatenate(expected), abs=1e-11)


@pytest.mark.slow
def test_outcome_sampling_is_openspiels_on_the_same_draws(monkeypatch):
    pyspiel = pytest.importorskip("pyspiel")
    from open_spiel.python.algorithms.outcome_sampling_mccfr import OutcomeSamplingSolver

    game, steps, left = load("openspiel:kuhn_poker"), 500, []
    random = np.random.default_rng(0)
    Options().start_logits(random, game.layout.sizes)
    plays = iter(random.random((2 * steps, SampledTree.of(game).depth)).tolist())

    class Drawn:
        """Each play takes the next row of draws."""

        def __init__(self):
            self.game = pyspiel.load_game("kuhn_poker")

        def __getattr__(self, name):
            return getattr(self.game, name)

        def new_initial_state(self):
            left[:] = next(plays)
            return self.game.new_initial_state()

    peer = OutcomeSamplingSolver(Drawn())
    tables = peer.average_policy()._infostates
    tables |= {at.name: [np.zeros(2), np.zeros(2)] for at in game.information_sets}  # It would start them at 1e-6.
    monkeypatch.setattr(np.random, "choice", lambda _, p: int(np.cumsum(p).searchsorted(left.pop(0), side="right")))
    for _ in range(steps):
        peer.iteration()
    run = simulate(game, "outcome-sampling-cfr", settings={"spread": 0}, steps=steps)
    for found, column in ((run.final, 0), (run.average, 1)):
        expected = np.concatenate([np.maximum(tables[at.name][column], 0) for at in game.information_sets])
        assert np.concatenate(found) == pytest.approx(game.layout.behaviour(expected), abs=1e-11)


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"alternating": 0, "averaging": 1, "exploration": "0.3+0.5/n"}])
def test_outcome_sampling_solves_kuhn_poker_on_average(settings):
    result = verify(KUHN, "outcome-sampling-cfr", settings=settings, seeds=2, steps=400_000)
    assert result.verdict == "near-in-average"
    assert max(run.average_nash_conv for run in result.runs) < 0.02
    assert np.allclose(
        simulate("rps", "outcome-sampling-cfr", settings=settings, steps=10**5).average, 1 / 3, atol=0.03
    )


@pytest.mark.slow
def test_predictive_cfr_plus_is_a_plain_loop():
    x, regrets, total = uniform(KUHN), [0 * each for each in uniform(KUHN)], [0 * each for each in uniform(KUHN)]
    for t in range(1, 41):
        for player in range(2):
            values, _, own = walked(KUHN, x)
            for i in (i for i, at in enumerate(KUHN.information_sets) if at.player == player):
                total[i] += t**2 * own[i] * x[i]
                latest = values[i] - values[i] @ x[i]
                regrets[i] = np.maximum(regrets[i] + latest, 0)
                weights = np.maximum(regrets[i] + latest, 0)
                x[i] = weights / weights.sum() if weights.sum() > 0 else uniform(KUHN)[i]
    run = simulate(KUHN, "predictive-cfr-plus", settings={"spread": 0}, steps=40)
    assert np.allclose(run.final, x, rtol=0, atol=1e-11)
    assert np.allclose(run.average, [each / each.sum() for each in total], rtol=0, atol=1e-11)


def mirror_descent(alpha, eta, pull, steps):
    """With the magnet moved toward each new policy by `pull`, in logarithms."""
    x, magnets = uniform(KUHN), uniform(KUHN)
    for t in range(1, steps + 1):
        values, reach, _ = walked(KUHN, x)
        for i, product in enumerate([alpha(t) * eta(t)] * len(x)):
            weights = (x[i] * magnets[i] ** product * np.exp(eta(t) * values[i] / reach[i])) ** (1 / (1 + product))
            x[i] = weights / weights.sum()
            magnets[i] = magnets[i] ** (1 - pull) * x[i] ** pull
    return x


@pytest.mark.slow
def test_magnetic_mirror_descent_on_q_values_is_the_papers():
    def final(learner, steps=40, **settings):
        return simulate(KUHN, learner, settings=settings, start=KUHN.uniform(), steps=steps).final

    annealed = mirror_descent(lambda t: 5 / t**0.5, lambda t: 1 / t**0.5, 0, 40)
    found = final("magnetic-mirror-descent", values="q", magnet=0, temperature="5/sqrt(n)", step="5/(n+5)")
    assert np.allclose(found, annealed, rtol=0, atol=1e-13)
    assert np.allclose(final(Magnetic, temperature="5/sqrt(n)", eta="1/sqrt(n)"), annealed, rtol=0, atol=1e-13)
    alpha, eta, pull = 1, 0.1, 0.05
    step = (1 - pull) * alpha * eta / (1 + alpha * eta)
    found = final("magnetic-mirror-descent", values="q", magnet=pull / step, temperature=(1 - pull) * alpha, step=step)
    assert np.allclose(found, mirror_descent(lambda _: alpha, lambda _: eta, pull, 40), rtol=0, atol=1e-13)


@pytest.mark.slow
def test_discounted_cfr_as_a_class_is_compiled_and_is_the_rule():
    result = verify(KUHN, Discounted, seeds=1, steps=1000)
    assert (result.experiment.transcribed, result.verdict, result.basis) == (True, "near-in-average", "observed")
    ours, theirs = (simulate(KUHN, each, start=KUHN.uniform(), steps=700) for each in (Discounted, "discounted-cfr"))
    assert np.allclose(ours.average, theirs.average, rtol=0, atol=1e-6)
    assert result.runs[0].average_nash_conv < 1e-3


def impure(rule):
    calls = []
    return lambda s, p: calls.append(0) or rule(s, p)


@pytest.mark.slow
@pytest.mark.parametrize("wrap", [lambda rule: rule, impure])
def test_a_rule_that_divides_by_the_reach_has_q_values(wrap):
    dividing = Dynamic("dividing", wrap(lambda s, p: (s.u / s.reach - s.z, 0)))
    settings = {"temperature": "0.5+1/n", "step": 0.1}
    expected = simulate(KUHN, "q-learning", settings=settings | {"values": "q"}, steps=50).final
    assert np.allclose(simulate(KUHN, dividing, settings=settings, steps=50).final, expected, rtol=0, atol=1e-12)


@pytest.mark.slow
def test_a_function_may_name_the_reach():
    def dividing(x, u, reach):
        return x * (u - x @ u) / reach

    expected = simulate(KUHN, "replicator", settings={"step": 0.01, "values": "q"}, steps=50).final
    assert np.allclose(simulate(KUHN, dividing, settings={"step": 0.01}, steps=50).final, expected, rtol=0, atol=1e-12)
    with pytest.raises(InputError, match="the reach"):
        simulate(KUHN, dividing, flow=True, time=1)


class Dividing(Magnetic):
    def update(self, payoffs, reach):
        super().update(payoffs / reach)


class Counterfactual(Magnetic):
    def update(self, payoffs):
        super().update(payoffs)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("learner", "settings", "is_agent"),
    [
        ("magnetic-mirror-descent", {"values": "q", "magnet": 0}, True),
        ("magnetic-mirror-descent", {"magnet": 0}, False),
        (Magnetic, {}, True),
        (Dividing, {}, True),
        (Counterfactual, {}, False),
    ],
)
def test_the_logit_target_is_that_of_the_learners_values(learner, settings, is_agent):
    result = verify(KUHN, learner, settings=settings | {"temperature": 0.5}, target="logit", seeds=1, steps=4000)
    assert result.verdict == "converges"
    assert ("agent quantal response equilibrium" if is_agent else "counterfactual values") in result.headline
    agent = KUHN.layout.flat(logit_equilibrium(KUHN, 0.5).profile)
    assert np.allclose(KUHN.layout.flat(result.runs[0].profile), agent, rtol=0, atol=1e-8) == is_agent


def test_a_released_class_keeps_its_step_size():
    class Sized(Magnetic):
        def update(self, payoffs, step=0.25):
            assert step == 0.25

    assert len(list(find_learner(Sized).prepare(KUHN, Options(for_proofs=False)).play(0, 3)))
