import numpy as np
import pytest

from nashcheck import Game, check, load, solve, verify
from nashcheck.learners.interface import Stretch
from nashcheck.verify.backends.matrix import MatrixMeter
from nashcheck.verify.convergence.distance import EquilibriumSet
from nashcheck.verify.convergence.judge import Context, Criteria, judge
from nashcheck.verify.convergence.record import Record
from support import PUBLIC, needs_public_data

TIME = np.arange(20_001)


def verdict_of(p, q):
    """The verdict on a made-up run of matching pennies with these offsets from (1/2, 1/2)."""
    meter = MatrixMeter(load("matching-pennies"))
    record = Record(meter, TIME[-1], [Stretch(TIME, 0.5 + np.array([p, -p, q, -q]))])
    context = Context(meter.gaps(record.averages).sum(axis=0), 0, 0, had_time=True, at_own_logit_point=False)
    return judge(record, Criteria.of(False, None), context).verdict


@pytest.mark.parametrize(
    ("radius", "centre", "verdict"),
    [
        (0.3 * np.exp(-TIME / 300), 0, "converges"),
        (0.3 / (TIME + 1), 0, "converges"),
        (0.3 * np.exp(-TIME / 300), 0.1, "converges-elsewhere"),
        (0.3 * np.exp(-TIME / 300), 1e-4, "converges-elsewhere"),
        (0.3 * np.exp(-TIME / 1500), 2e-4, "inconclusive"),
        (0.3 * np.exp(-TIME / 10**6), 0, "inconclusive"),
        (1e-12 * np.exp(TIME / 2000), 0, "inconclusive"),
        (0.3 + 0 * TIME, 0, "converges-in-average"),
        (0.3 + 0 * TIME, 0.1, "does-not-converge"),
    ],
)
def test_spirals(radius, centre, verdict):
    assert verdict_of(centre + radius * np.cos(TIME / 20), radius * np.sin(TIME / 20)) == verdict


def test_one_bad_step_in_the_tail_is_seen():
    assert verdict_of(0.3 * (TIME == 17_001), 0 * TIME) != "converges"


def test_a_cycle_that_ends_on_the_equilibrium_does_not_converge():
    assert verdict_of(0.3 * np.sin(TIME * np.pi / 100), 0 * TIME) == "converges-in-average"


def test_a_slow_drift_is_not_called_settled():
    assert verdict_of(0.3 - 1e-9 * TIME, 0 * TIME) == "inconclusive"


def test_a_huge_irrelevant_payoff_does_not_hide_a_gap():
    game = Game([[[1, -1], [-1, 1], [-(10**9), -(10**9)]], [[-1, 1], [1, -1], [0, 0]]])
    assert verify(game, "q-learning", steps=10**4, seeds=3, settings={"temperature": 1}).verdict == "converges"
    assert verify(game, "p-rl", steps=10**4, seeds=3, settings={"temperature": 1}).verdict != "converges"


def test_a_logit_equilibrium_is_named_with_its_bias():
    result = verify("modified-rps", "q-learning", settings={"temperature": 1}, seeds=3)
    assert "logit equilibrium (temperature 1)" in result.reason
    assert result.worst.nash_conv == pytest.approx(float(check("modified-rps", result.worst.profile).nash_conv))
    printed = verify("modified-rps", "heavy-anchor-printed", settings={"temperature": 1}, seeds=3)
    assert (printed.verdict, printed.worst.logit_temperatures) == ("converges-elsewhere", None)


def test_inconclusive_says_what_to_change():
    assert "Run it for longer" in verify("rps", "heavy-anchor", steps=2000, seeds=2).reason
    assert "add up to only 12.1" in verify("rps", "heavy-anchor", settings={"step": "1/(k+1)"}, seeds=2).reason
    assert verify("prisoners-dilemma", "p-rl", steps=5, seeds=2).verdict == "inconclusive"


def test_the_interval_and_the_worst_run():
    result = verify("rps", "heavy-anchor", steps=10**5)
    assert result.interval == pytest.approx((0.025 ** (1 / 20), 1))
    assert result.worst.tail_peak == max(run.tail_peak for run in result.runs)


def test_distance_is_to_the_set_and_not_its_corners():
    target = EquilibriumSet(solve("anti-coordination"))
    assert target.distance([np.array([1, 0, 0]), np.array([0, 0.4, 0.6])]) < 1e-12
    assert target.distance([np.array([1, 0, 0]), np.array([0.1, 0.45, 0.45])]) == pytest.approx(0.015**0.5)


@pytest.mark.parametrize("shape", [(2, 30, 30), (3, 2, 3, 4)])
def test_games_without_a_full_solution_get_a_verdict(shape):
    common = np.random.default_rng(0).integers(0, 100, shape[1:])
    result = verify(Game([common] * shape[0]), "p-rl", seeds=2)
    assert result.verdict == "converges"


@pytest.mark.parametrize(("learner", "verdict"), [("heavy-anchor", "converges"), ("q-learning", "converges-elsewhere")])
def test_bandit_feedback(learner, verdict):
    assert verify("biased-pennies", learner, feedback="bandit", seeds=5).verdict == verdict


def test_noise_that_never_shrinks_is_not_convergence():
    result = verify("rps", "q-learning", feedback="bandit", settings={"step": 2e-5}, steps=2 * 10**6, seeds=4)
    assert result.verdict == "inconclusive"


@needs_public_data
def test_oneill():
    assert verify(PUBLIC / "gambit" / "oneill.nfg", "heavy-anchor").verdict == "converges"


def test_a_slow_spiral_with_beats_is_not_called_a_cycle():
    random = np.random.default_rng(170)
    game = Game.zero_sum(random.integers(-9, 10, random.integers(2, 6, 2)))
    assert verify(game, "optimistic-weights", steps=3000, seeds=4).verdict == "inconclusive"
