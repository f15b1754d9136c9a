"""Turns, weighted averages and schedules: that they are run, compiled or not, and that no proof forgets them."""

import math

import numpy as np
import pytest

from nashcheck import Dynamic, InputError, load, prove, simulate, solve, stability, tune, verify
from nashcheck.learners.classes import team
from nashcheck.learners.finding import find_learner
from nashcheck.learners.interface import Options
from nashcheck.learners.rules.schedules import FormulaSchedule
from nashcheck.verify.dynamics.limits.sampled import sampled_prover

GAME, START = load("modified-rps"), [[0.2, 0.3, 0.5], [0.6, 0.1, 0.3]]


class Leaky:
    def __init__(self, start, rate=0.1, leak=0.5):
        self.scores, self.rate, self.forgetting = np.log(start), rate, leak

    def policy(self):
        weights = np.exp(self.scores - self.scores.max())
        return weights / weights.sum()

    def update(self, payoffs):
        self.scores = self.scores + self.rate * (payoffs - self.forgetting * self.scores)

    def observe(self, action, reward):
        self.scores[action] += self.rate * (reward - self.forgetting * self.scores[action])


class Told(Leaky):
    def update(self, payoffs, q_values, reach, own_reach, step):
        super().update(payoffs + own_reach * q_values / (1 + reach + step % 3))


class Tabular:
    def __init__(self, start, rate=0.1):
        self.scores, self.rate = [np.log(x) for x in start], rate

    def policy(self, state):
        weights = np.exp(self.scores[state])
        return weights / weights.sum()

    def observe(self, state, action, reward):
        self.scores[state][action] += self.rate * (reward - self.scores[state][action])


def leaky(s, p):
    return s.u - p.leak * s.z, 0


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("exp(-4e-6*k)", math.exp(-36e-6)),
        ("2n^-0.5", 2 / 10**0.5),
        ("max(1-k/5, 1/4)", 0.25),
        ("1/t", 1 / 10),
        ("1/log(N+1)", 1 / math.log(11)),
    ],
)
def test_a_formula_at_its_tenth_step(text, value):
    assert FormulaSchedule("rate", text).at(9) == pytest.approx(value, rel=1e-15)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("k.real", "not a schedule"),
        ("__import__('os').k", "not a schedule"),
        ("k*j", "not a schedule"),
        ("exp(k, 2)", "not a schedule"),
        ("k//2", "not a schedule"),
        ("1/2k", "two ways"),
        ("1/k", "counts from 0"),
        ("9^9^9^9*n", "must be positive"),
        ("1-k/5", "at k = 9"),
    ],
)
def test_bad_formulas_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        simulate("rps", "q-learning", settings={"temperature": text}, steps=10)


@pytest.mark.slow
@pytest.mark.parametrize("alternating", [0, 1])
@pytest.mark.parametrize(("learner", "step"), [(Leaky, "rate"), (Dynamic("leaky", leaky), "step")])
def test_turns_weights_and_schedules_are_a_plain_loop(learner, step, alternating):
    a, b = GAME.payoffs.astype(float)
    x, z, total = np.array(START), np.log(START), 0
    for k in range(30):
        total, before = total + (k + 1) ** 2 * x, x.copy()
        for player, table in enumerate((a, b.T)):
            u = table @ (x if alternating else before)[1 - player]
            z[player] += 0.1 * math.exp(-k / 20) * (u - z[player] / (k + 1) ** 0.5)
            x[player] = np.exp(z[player]) / np.exp(z[player]).sum()
    settings = {step: "0.1*exp(-k/20)", "leak": "n^-0.5", "alternating": alternating, "averaging": 2}
    run = simulate(
        GAME, learner, settings=settings | {"temperature": 1} if step == "step" else settings, start=START, steps=30
    )
    assert np.allclose(run.final, x, rtol=0, atol=1e-13)
    assert np.allclose(run.average, total / total.sum(axis=1)[:, None], rtol=0, atol=1e-13)


@pytest.mark.slow
def test_a_function_that_branches_on_a_scheduled_parameter_follows_it():
    def halting(x, u, clock):
        return x * (u - x @ u) if clock < 5 else 0 * x

    def paced(x, u, pace):
        return pace * x * (u - x @ u)

    expected = simulate(GAME, "replicator", settings={"step": 0.01}, start=START, steps=5).final
    for rule, settings in ((halting, {"clock": "k"}), (paced, {"pace": "max(0, min(1, 5-k))"})):
        found = simulate(GAME, rule, settings=settings | {"step": 0.01}, start=START, steps=20).final
        assert np.allclose(found, expected, rtol=0, atol=1e-14)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "learner", "feedback", "alternating"),
    [
        ("modified-rps", Told, "expected", 1),
        ("modified-rps", Leaky, "bandit", 1),
        ("kuhn-poker", Told, "expected", 1),
        ("kuhn-poker", Leaky, "bandit", 1),
        ("iterated-prisoners-dilemma", Told, "expected", 1),
        ("iterated-prisoners-dilemma", Tabular, "bandit", 0),
    ],
)
def test_a_class_stays_compiled_and_runs_as_written(game, learner, feedback, alternating, monkeypatch):
    calls = []
    options = Options({"rate": "0.1*exp(-k/50)", "alternating": alternating, "averaging": 1}, feedback)

    def last(worth):
        monkeypatch.setattr(team, "_WORTH_COMPILING", worth)
        experiment = find_learner(learner).prepare(load(game), options)
        *_, stretch = experiment.play(0, 60)
        assert experiment.transcribed
        return stretch.policies[:, -1], stretch.averages[:, -1]

    follow = team.Team.follow_schedules
    monkeypatch.setattr(team.Team, "follow_schedules", lambda self, step: calls.append(step) or follow(self, step))
    compiled = last(0)
    assert max(calls) < team.COMPARED
    assert np.allclose(compiled, last(math.inf), rtol=0, atol=1e-12)


def test_a_schedule_that_a_class_would_not_follow_is_refused():
    class Derived(Leaky):
        def __init__(self, start, rate=0.1):
            super().__init__(start, rate, 1 / rate)

    with pytest.raises(InputError, match="keep no other number that depends on it"):
        simulate("rps", Derived, settings={"rate": "1/n"}, steps=3)


def test_a_schedule_for_an_attribute_that_nothing_reads_is_refused():
    class Delegating:
        def __init__(self, start, pace=0.1):
            self.pace, self.inner = pace, Leaky(start, pace)

        def policy(self):
            return self.inner.policy()

        def update(self, payoffs):
            self.inner.update(payoffs)

    with pytest.raises(InputError, match="must read it from there"):
        simulate("rps", Delegating, settings={"pace": "1/n"}, steps=3)


def test_names_and_text_with_a_meaning_of_their_own_keep_it():
    class Own(Leaky):
        averaging, alternating = 0.25, "never"

        def __init__(self, start, variant=None):
            super().__init__(start)
            assert variant == "top-k"

        def update(self, payoffs, reach=0.5):
            assert (reach, self.averaging, self.alternating) == (0.5, 0.25, "never")

    experiment = find_learner(Own).prepare(GAME, Options({"variant": "top-k"}, for_proofs=False))
    assert list(experiment.play(0, 3))
    assert (experiment.alternates, experiment.offers_average, experiment.departure) == (False, False, "")


def test_an_averaging_that_means_nothing_is_refused():
    class Misspelt(Leaky):
        averaging = "linear"

    with pytest.raises(InputError, match="averaging"):
        find_learner(Misspelt)


@pytest.mark.slow
def test_outside_a_tree_q_values_are_analysed_as_payoffs():
    class Renamed(Leaky):
        def update(self, q_values):
            super().update(q_values)

    ours, usual = (stability("matching-pennies", each, settings={"leak": 1}).points[0] for each in (Renamed, Leaky))
    assert (ours.verdict, ours.condition) == (usual.verdict, usual.condition)
    assert ours.verdict == "conditional"


def test_those_who_share_a_path_through_states_cannot_take_turns():
    for learner in (Tabular, "minimax-q"):
        with pytest.raises(InputError, match="cannot take turns"):
            simulate("iterated-prisoners-dilemma", learner, settings={"alternating": 1}, steps=3)


class InTurn(Leaky):
    alternating = True


class Fading(Leaky):
    def update(self, payoffs, step=0):
        super().update(payoffs / (1 + step))


class Reaching(Leaky):
    def update(self, payoffs, reach=1.0):
        super().update(payoffs * reach)


def refusal(analysis, learner, settings):
    try:
        found = analysis("matching-pennies", learner, settings=settings)
    except InputError as error:
        return str(error)
    assert not found.holds
    return found.reason


DEPARTURES = [
    ("heavy-anchor", {"alternating": 1}, "in turn"),
    ("heavy-anchor", {"beta": "1+exp(-k)"}, "beta follows"),
    ("heavy-anchor", {"step": "0.02+0*k"}, "step"),
    (Leaky, {"alternating": 1}, "in turn"),
    (Leaky, {"rate": "0.1+0*k"}, "rate follows"),
    (InTurn, {}, "in turn"),
    (Fading, {}, "takes step"),
    (Reaching, {}, "takes reach"),
]


@pytest.mark.slow
@pytest.mark.parametrize(("learner", "settings", "cause"), DEPARTURES)
def test_no_prover_speaks_of_another_update(learner, settings, cause):
    result = verify("matching-pennies", learner, settings=settings, seeds=1, steps=3000)
    assert (result.basis, result.prediction, result.theorem) == ("observed", None, None)
    assert cause in " ".join(result.experiment.notes)
    proof = prove(learner, "zero-sum", settings=settings)
    assert (proof.verdict, cause in proof.reason) == ("undecided", True)
    assert all(cause in refusal(analysis, learner, settings) for analysis in (stability, tune))


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["heavy-anchor", Leaky])
def test_without_them_the_same_learners_are_proved(learner):
    settings = {"averaging": 1}
    assert verify("matching-pennies", learner, settings=settings, seeds=1, steps=3000).basis == "proved"


@pytest.mark.slow
def test_the_regret_bound_is_only_for_counterfactual_values():
    def basis(learner, **settings):
        return verify("kuhn-poker", learner, settings=settings, seeds=1, steps=2000).basis

    def regrets(rule):
        return Dynamic("regrets", rule, choice="positive part", step="1", blank=True, averaging=0)

    assert basis(regrets(lambda s, p: (s.u - s.mean, 0))) == "proved"
    assert basis(regrets(lambda s, p: ((s.u - s.mean) * s.reach, 0))) == "observed"
    assert basis("cfr", values="q") == basis("cfr", step="exp(-k)") == "observed"
    assert basis("discounted-cfr") == basis("predictive-cfr-plus") == "observed"


@pytest.mark.slow
def test_a_sampled_run_in_turns_has_no_proof():
    game = load("prisoners-dilemma")
    at_once, in_turn = (find_learner("p-rl").prepare(game, Options({"alternating": a}, "bandit")) for a in (0, 1))
    assert sampled_prover(at_once, solve(game))
    assert sampled_prover(in_turn, solve(game)) is None
    assert simulate(game, "p-rl", settings={"alternating": 1, "step": 0.1}, feedback="bandit").final[1][1] > 0.99


@pytest.mark.slow
def test_a_run_that_waits_for_its_schedule_is_not_condemned():
    waiting = {"temperature": "min(1, exp(1000-k/100)) + 1e-9"}
    assert verify("prisoners-dilemma", "q-learning", settings=waiting, seeds=1, steps=5000).verdict == "inconclusive"


@pytest.mark.slow
def test_a_learner_that_samples_states_follows_formulas_and_weighs_its_average():
    def run(**settings):
        return simulate("iterated-prisoners-dilemma", "anchored-actor-critic", settings=settings, steps=100)

    power, formula = run(step="1/(k+2)", beta="n^-0.5"), run(step="1/(2+k)", beta="sqrt(1/n)", averaging=3)
    assert np.allclose(power.final, formula.final, rtol=0, atol=1e-12)
    assert not np.allclose(power.final, run(step="1/(k+2)", beta=1).final, rtol=0, atol=1e-6)
    weights = np.arange(1.0, 101) ** 3
    assert np.allclose(formula.average, [weights @ rows[:-1] / weights.sum() for rows in formula.policies])


@pytest.mark.slow
def test_a_tabular_learner_counts_steps_by_t_and_visits_by_n():
    def run(game, **settings):
        return simulate(game, "anchored-actor-critic", settings=settings, steps=40_000)

    # With one state the two agree, also after the values of t have wrapped around.
    by_step, by_visit = (run(GAME, exploration=f"exp(-4e-5*{counter})") for counter in "tn")
    assert np.array_equal(by_step.final, by_visit.final)
    assert (by_step.notes, "count visits" in by_visit.notes[0]) == ((), True)

    # Some state has fewer visits than this, so only by steps does learning stop everywhere.
    def moves_late(counter):
        played = run("iterated-prisoners-dilemma", step=f"0.001*max(0, min(1, 20000-{counter}))")
        return max(np.ptp(rows[played.steps > 20_010], axis=0).max() for rows in played.policies)

    assert moves_late("t") == 0 < moves_late("n")
    with pytest.raises(InputError, match="Use one of the two"):
        run(GAME, step="1/(t+k)")
