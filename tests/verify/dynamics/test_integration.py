"""Flows against closed forms, conserved quantities and the compiled update."""

import subprocess
import sys

import numpy as np
import pytest

from nashcheck import Game, InputError, load, random_unichain, simulate, stability

# The first action earns 1 more, whatever the others do.
DOMINANT = Game([[[1, 1], [0, 0]], [[1, 0], [1, 0]]])
LOSSES_COUNT_DOUBLE = np.array([[0, -2, 1], [1, 0, -2], [-2, 1, 0]])


def flow(game, learner, time, start, **options):
    return simulate(game, learner, flow=True, time=time, start=start, **options)


def replicator(x, u):
    return x * (u - x @ u)


class Momentum:
    def __init__(self, start, step=0.1, friction=0.5):
        self.scores, self.velocity = np.log(start), np.full(len(start), 0.2) * start
        self.step, self.friction = step, friction

    def policy(self):
        weights = np.exp(self.scores - self.scores.max())
        return weights / weights.sum()

    def update(self, payoffs):
        self.scores = self.scores + self.step * self.velocity
        self.velocity = self.velocity + self.step * (payoffs - self.friction * self.velocity)


@pytest.mark.parametrize(
    ("learner", "settings", "share"),
    [
        ("replicator", {}, lambda t: 1 / (1 + 4 * np.exp(-t))),
        ("p-rl", {"temperature": 2}, lambda t: 1 / (1 + 4 * np.exp(-t / 2))),
        ("smith", {}, lambda t: 1 - 0.8 * np.exp(-t)),
        ("best-response", {}, lambda t: 1 - 0.8 * np.exp(-t)),
        ("bnn", {}, lambda t: 1 - 1 / (1.25 + t)),
        ("gradient-play", {}, lambda t: np.minimum(0.2 + t / 2, 1)),
        ("q-learning", {"temperature": 1}, lambda t: 1 / (1 + np.exp((1 + np.log(4)) * np.exp(-t) - 1))),
    ],
)
def test_closed_forms(learner, settings, share):
    run = flow(DOMINANT, learner, 6, [0.2, 0.2], settings=settings, points=12)
    assert run.steps.tolist() == [j / 2 for j in range(13)]
    assert run.policies[1][:, 0] == pytest.approx(share(run.steps), abs=1e-9)


def test_the_time_average_is_the_integral_and_not_that_of_the_points_kept():
    run = flow(DOMINANT, "replicator", 6, [0.2, 0.2], points=1)
    assert run.average[0][0] == pytest.approx(np.log((np.exp(6) + 4) / 5) / 6, abs=1e-10)


@pytest.mark.parametrize("learner", ["replicator", "p-rl", pytest.param(replicator, marks=pytest.mark.slow)])
@pytest.mark.parametrize(("game", "start"), [("rps", "0.7,0.2,0.1; 0.1,0.3,0.6"), ("matching-pennies", "0.9,0.3")])
def test_a_zero_sum_game_keeps_its_divergence_from_the_equilibrium(game, start, learner):
    run = flow(game, learner, 100, start)
    assert np.ptp(np.log(np.hstack(run.policies)).sum(axis=1)) < 1e-9
    assert np.ptp(run.policies[0][500:, 0]) > 0.5


@pytest.mark.slow
def test_time_is_that_of_the_eigenvalues():
    rate = stability("hawk-dove", "replicator", one_population=True).points[0].abscissa
    run = flow("hawk-dove", "replicator", 2, 0.5 + 1e-5, one_population=True)
    assert np.log((run.final[0][0] - 0.5) / 1e-5) / 2 == pytest.approx(rate, rel=1e-4)


@pytest.mark.parametrize("learner", ["replicator", "p-rl"])
def test_a_face_is_kept_and_a_tiny_share_invades_on_time(learner):
    assert flow(DOMINANT, learner, 2000, [0, 0.5]).final[0].tolist() == [0, 1]
    settings = {"temperature": 1} if learner == "p-rl" else {}
    late = flow(DOMINANT, learner, 200 * np.log(10), [[1e-200, 1], [0.5, 0.5]], settings=settings)
    assert late.final[0] == pytest.approx([0.5, 0.5], abs=1e-8)


def test_a_rule_that_innovates_leaves_a_face():
    assert flow(DOMINANT, "smith", 1, [0, 0]).final[0][0] == pytest.approx(1 - np.exp(-1), abs=1e-10)


@pytest.mark.slow
def test_a_heteroclinic_cycle_goes_on_past_the_range_of_floats():
    run = flow(Game([LOSSES_COUNT_DOUBLE, LOSSES_COUNT_DOUBLE.T]), "replicator", 1e5, "0.5,0.3", one_population=True)
    assert run.holds
    assert 0 < run.policies[0].min() < 1e-300
    assert set(run.policies[0][100:].argmax(axis=1)) == {0, 1, 2}


@pytest.mark.slow
def test_a_stiff_rest_point_takes_long_steps():
    run = flow("rps", "logit", 1e9, "0.5,0.3", settings={"temperature": "1/20"}, one_population=True)
    assert run.holds
    assert run.final[0] == pytest.approx([1 / 3] * 3, abs=1e-10)


@pytest.mark.slow
@pytest.mark.parametrize(("learner", "error"), [("replicator", 1e-12), (replicator, 1e-6)])
def test_an_offset_of_the_payoffs_changes_nothing(learner, error):
    plain, raised = (flow(Game(load("rps").payoffs + k), learner, 20, None) for k in (0, 10**6))
    assert np.hstack(raised.policies) == pytest.approx(np.hstack(plain.policies), abs=error)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "learner"),
    [
        ("modified-rps", "heavy-anchor"),
        ("modified-rps", "magnetic-mirror-descent"),
        ("modified-rps", "heavy-anchor-projected"),
        ("modified-rps", "gradient-play"),
        ("kuhn-poker", "q-learning"),
        (random_unichain(3, (2, 2)), "heavy-anchor"),
        ("rps", Momentum),
    ],
)
def test_the_flow_is_the_limit_of_the_update(game, learner):
    steps = simulate(game, learner, settings={"step": "1/20000"}, steps=40_000, seed=3, points=1)
    run = flow(game, learner, 2, None, seed=3)
    assert np.hstack(run.final) == pytest.approx(np.hstack(steps.final), abs=1e-3)
    assert np.hstack(run.average) == pytest.approx(np.hstack(steps.average), abs=1e-3)
    assert abs(np.hstack(run.final) - np.hstack(run.policies)[0]).max() > 0.05


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "learner", "cause"),
    [
        ("hawk-dove", "best-response", "jumped back and forth"),
        ("prisoners-dilemma", lambda x, u: u - u.sum() / len(u), "made a probability negative"),
    ],
)
def test_an_orbit_that_cannot_go_on_says_why(game, learner, cause):
    run = flow(game, learner, 10, 0.9, one_population=True)
    assert not run.holds
    assert cause in run.reason
    assert 0 < run.steps[-1] < 10
    assert run.policies[0].min() >= 0


@pytest.mark.parametrize(
    ("learner", "options", "message"),
    [
        ("fictitious-play", {}, "no smooth flow"),
        ("optimistic-weights", {}, "reads its step"),
        ("q-learning", {"start": "1,0,0,1,0,0"}, "never 0"),
        ("replicator", {"settings": {"step": 1}}, "no number in the equation"),
        ("replicator", {"steps": 10}, "no steps"),
        ("replicator", {"time": -1}, "positive"),
    ],
)
def test_what_has_no_flow_is_refused(learner, options, message):
    with pytest.raises(InputError, match=message):
        simulate("rps", learner, flow=True, **options)


def test_values_that_jump_have_no_flow():
    with pytest.raises(InputError, match="several closed classes"):
        simulate("big-match", "replicator", flow=True)


@pytest.mark.slow
def test_a_flow_does_not_load_numba():
    script = "import nashcheck, sys\nfor learner in 'replicator', 'logit', lambda x, u: x * (u - x @ u):"
    script += " nashcheck.simulate('rps', learner, flow=True, time=1)\nsys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-P", "-c", script], check=False).returncode == 0
