"""A class becomes a program only if it is pure, and then the program does what the class does."""

import time
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
import sympy
from scipy.special import softmax

import nashcheck
from nashcheck import Game, LearnerError
from nashcheck.core.programs.floats import FLOATS
from nashcheck.learners.classes import team
from nashcheck.learners.classes.signatures import Call
from nashcheck.learners.finding import find_learner
from nashcheck.learners.interface import Options

DILEMMA = Game([[[3, 0], [5, 1]], [[3, 5], [0, 1]]])
UNEVEN = Game([[[0.3, -0.7, 0.2], [-0.4, 0.9, -0.1]], [[-0.2, 0.6, 0.1], [0.5, -0.8, 0.05]]])


def soft(z):
    weights = np.exp(z - z.max())
    return weights / weights.sum()


class Hedge:
    def __init__(self, start, step=0.05):
        self.scores, self.step = np.log(start), step

    def policy(self):
        return soft(self.scores)

    def update(self, payoffs):
        self.scores += self.step * payoffs


class Counted(Hedge):
    def __init__(self, start, step=0.05):
        super().__init__(start, step)
        self.t = 0

    def update(self, payoffs):
        super().update(payoffs)
        self.t += 1


class Slowing(Counted):
    def update(self, payoffs):
        self.t += 1
        self.scores += payoffs / np.sqrt(4 * self.t + 8)
        self.scores -= self.scores.max()


class Optimist(Hedge):
    def __init__(self, start, step=0.3):
        self.scores, self.step, self.last = np.log(start), step, None

    def update(self, payoffs):
        self.scores += self.step * (payoffs if self.last is None else 2 * payoffs - self.last)
        self.last = payoffs


class Boltzmann:
    def __init__(self, start, rate=0.1, temperature=0.5):
        self.q, self.keep, self.beta = np.zeros(len(start)), 1 - rate, 1 / temperature

    def policy(self):
        return softmax(self.beta * self.q)

    def update(self, payoffs):
        self.q = self.keep * self.q + (1 - self.keep) * payoffs


class Weights:
    def __init__(self, start):
        self.w = np.array(start)

    def policy(self):
        return self.w / self.w.sum()

    def update(self, payoffs):
        self.w *= np.exp(payoffs / 10)
        self.w /= self.w.sum()


class Replicator(Weights):
    def policy(self):
        return self.w

    def update(self, payoffs):
        self.w = self.w + self.w * (payoffs - float(self.w @ payoffs)) / 20


class Matching:
    def __init__(self, start):
        self.regrets = start - 0.3

    def policy(self):
        positive = np.clip(self.regrets, 0, None)
        if positive.sum() <= 0:
            return np.ones(len(positive)) / len(positive)
        return positive / positive.sum()

    def update(self, payoffs):
        self.regrets += payoffs - self.policy() @ payoffs


class Discounted(Matching):
    def __init__(self, start):
        self.regrets, self.t = start - 0.3, 0

    def update(self, payoffs):
        self.t += 1
        super().update(payoffs)
        self.regrets *= np.where(self.regrets > 0, self.t**1.5 / (self.t**1.5 + 1), 0.5)
        self.regrets[self.regrets < -0.4] = -0.4


class Restarting(Counted):
    def update(self, payoffs):
        super().update(payoffs)
        if self.t % 150 == 0 and self.scores[0] > self.scores[1]:
            self.scores = self.scores / 2


class Fictitious:
    def __init__(self, start, payoffs):
        self.table, self.belief = payoffs, np.sqrt([2, 3, 5])[: payoffs.shape[1]]  # So that no actions tie.

    def policy(self):
        x = np.zeros(len(self.table))
        x[np.argmax(self.table @ self.belief)] = 1
        return x

    def update(self, opponents):
        self.belief += opponents[0]


class Projecting(Replicator):
    """Some orders of its scores cannot occur, and would leave it with no index."""

    def update(self, payoffs):
        moved = self.w + payoffs / 20
        ordered = np.sort(moved)[::-1]
        levels = (np.cumsum(ordered) - 1) / np.arange(1, len(moved) + 1)
        self.w = np.maximum(moved - levels[np.nonzero(ordered > levels)[0][-1]], 0)


class Greedy:
    def __init__(self, start):
        self.q, self.plays = start / 100, np.zeros(len(start), int)

    def policy(self):
        best = self.q == self.q.max()
        return best / best.sum()

    def behaviour(self):
        return 0.7 * self.policy() + 0.3 / len(self.q)

    def observe(self, action, reward):
        self.plays[action] += 1
        self.q[action] += (reward - self.q[action]) * max(1 / self.plays[action], 0.05)


class Exp3:
    def __init__(self, start):
        self.z, self.t = np.log(start), 0

    def policy(self):
        self.x = soft(self.z)
        return self.x

    def observe(self, action, reward):
        self.t += 1
        self.z[action] += 0.02 * self.t**-0.5 * reward / self.x[action]


class Magnet:
    def __init__(self, start):
        self.scores, self.magnet = [np.log(x) for x in start], [np.log(x) for x in start]

    def policy(self, state):
        return soft(self.scores[state])

    def update(self, state, payoffs):
        scores, magnet = self.scores[state], self.magnet[state]
        scores += 0.2 * payoffs + 0.3 * (magnet - scores)
        magnet += 0.1 * (scores - magnet)


class Uneven(Magnet):
    """Tells its states apart, so each has programs of its own."""

    def update(self, state, payoffs):
        self.scores[state] += payoffs / (10 + state)


class Tabular:
    def __init__(self, start):
        self.q, self.values = [x / 100 for x in start], np.zeros(len(start))

    def policy(self, state):
        return soft(self.q[state])

    def observe(self, state, action, reward, next_state, done):
        self.q[state][action] += 0.1 * (reward + (0 if done else self.values[next_state] / 2) - self.q[state][action])
        self.values[state] = self.q[state].max()


def played(game, learner, steps, **options):
    experiment = find_learner(learner).prepare(nashcheck.load(game), Options(**options))
    stretches = list(experiment.play(3, steps))
    return experiment, stretches


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "learner", "options"),
    [
        *((UNEVEN, c, {}) for c in (Hedge, Slowing, Optimist, Boltzmann, Weights, Replicator, Discounted, Restarting)),
        *((UNEVEN, c, {}) for c in (Fictitious, Projecting, Greedy, Exp3, Magnet, Tabular)),
        *(("hawk-dove", c, {"one_population": True}) for c in (Hedge, Exp3, Fictitious)),
        *(("big-match", c, {}) for c in (Hedge, Magnet, Uneven, Tabular)),
        *(("kuhn-poker", c, {}) for c in (Hedge, Magnet, Exp3, Tabular)),
    ],
)
def test_the_compiled_run_is_the_run_of_the_class(game, learner, options, monkeypatch):
    calls = []

    def counted(bind):
        return lambda *given: partial(lambda call: calls.append(call()), bind(*given))

    for name in ("with_values", "with_getters"):
        monkeypatch.setattr(Call, name, counted(getattr(Call, name)))
    runs = []
    for least in (0, np.inf):
        monkeypatch.setattr(team, "_WORTH_COMPILING", least)
        calls.clear()
        runs.append((*played(game, learner, 600, **options), len(calls)))
    (experiment, compiled, few), (_, real, many) = runs
    notes = ("Nothing is proved about these runs: it takes opponents.",) if learner is Fictitious else ()
    assert (experiment.transcribed, experiment.notes) == (True, notes)
    assert many - few >= 550
    for part in ("steps", "policies"):
        ours, theirs = (np.hstack([getattr(each, part) for each in run]) for run in (compiled, real))
        np.testing.assert_allclose(ours, theirs, atol=1e-9)
    np.testing.assert_allclose(compiled[-1].state, real[-1].state, rtol=1e-9, atol=1e-9)
    if real[-1].averages is not None:
        np.testing.assert_allclose(compiled[-1].averages, real[-1].averages, atol=1e-9)


CALLS, SHARED = [0], np.zeros(2)


class Global(Hedge):
    def update(self, payoffs):
        CALLS[0] += 1
        self.scores += payoffs * (-1 if CALLS[0] > 10**9 else 1)


class Late(Counted):
    def update(self, payoffs):
        self.t += 1
        self.scores += payoffs * (time.time() if self.t > 10**9 else 1)


class InClass(Hedge):
    calls = 0

    def update(self, payoffs):
        InClass.calls += 1


class Random(Hedge):
    def __init__(self, start, rng):
        self.scores, self.rng = np.log(start), rng

    def update(self, payoffs):
        self.scores += payoffs + self.rng.normal()


class Sharing(Hedge):
    def __init__(self, start):
        self.scores, self.step = SHARED, 0.0


class Twice(Hedge):
    def update(self, payoffs):
        self.scores += payoffs
        self.old = self.scores


class Enclosed(Counted):
    def __init__(self, start):
        super().__init__(start)
        self.rate = lambda: 1 if self.t < 10**9 else -1

    def update(self, payoffs):
        self.t += 1
        self.scores += self.rate() * payoffs


class Truncating(Counted):
    def __init__(self, start):
        super().__init__(start)
        self.counts = np.zeros(2, int)

    def update(self, payoffs):
        self.t += 1
        self.counts[0] += 0.5 if self.t > 10**9 else 1


class Growing(Hedge):
    def __init__(self, start):
        self.scores, self.history = np.log(start), []

    def update(self, payoffs):
        self.history.append(payoffs)


@pytest.mark.parametrize(
    ("learner", "line", "cause"),
    [
        (Global, 1, "changes a list that outlives the call"),
        (Late, 2, "uses time.time"),
        (InClass, 1, "assigns to calls"),
        (Random, 1, "uses self.rng"),
        (Sharing, 0, "changes self.scores in place"),
        (Twice, 0, "in place"),
        (Enclosed, 2, "uses self.rate"),
        (Truncating, 0, "may put a fraction in an array of integers"),
        (Growing, 0, "changes the size"),
    ],
)
def test_any_other_class_runs_as_it_is_and_the_line_is_named(learner, line, cause):
    experiment, _ = played(DILEMMA, learner, 10)
    (note,) = experiment.notes
    assert f"line {learner.update.__code__.co_firstlineno + line} of test_transcribed.py" in note
    assert cause in note
    assert (experiment.transcribed, experiment.written_rule()) == (False, None)


@pytest.mark.slow
def test_the_objects_end_as_the_compiled_run_left_them():
    made = []

    class Kept(Counted):
        def __init__(self, start):
            super().__init__(start)
            made.append(self)

    run = nashcheck.simulate("rps", Kept, steps=4000)
    assert (run.notes, repr(made[0].t)) == ((), "4000")
    np.testing.assert_allclose(made[0].policy(), run.final[0])


@pytest.mark.slow
def test_a_program_that_differs_on_the_opening_is_withdrawn(monkeypatch):
    assemble = team._assembled

    def faulty(*given):
        machine = assemble(*given)
        machine.registers[:] *= 2
        return machine

    monkeypatch.setattr(team, "_assembled", faulty)
    experiment, stretches = played(UNEVEN, Hedge, 4000)
    assert (experiment.transcribed, experiment.written_rule()) == (False, None)
    assert "differs from it by step" in experiment.notes[0]
    monkeypatch.undo()
    runs = stretches, played(UNEVEN, Hedge, 4000)[1]
    np.testing.assert_allclose(*(np.hstack([each.policies for each in run]) for run in runs), atol=1e-9)


@pytest.mark.slow
def test_an_exception_in_a_compiled_run_is_raised_at_its_step_and_leaves_no_proof():
    class Asserting(Counted):
        def update(self, payoffs):
            super().update(payoffs)
            if self.t > 3210:
                raise ValueError("too late")

    experiment, _ = played(DILEMMA, Asserting, 10)
    assert (experiment.transcribed, experiment.written_rule()) == (True, None)
    with pytest.raises(LearnerError, match="step 3210: ValueError: too late"):
        nashcheck.simulate("rps", Asserting, steps=5000)


@pytest.mark.slow
def test_an_invalid_policy_in_a_compiled_run_is_reported_at_its_step():
    class Drifting(Counted):
        def policy(self):
            return soft(self.scores) * (2 if self.t == 2345 else 1)

    with pytest.raises(LearnerError, match=r"seed 0, step 2345: player 1's policy .* is not 3 probabilities"):
        nashcheck.simulate("rps", Drifting, steps=5000)


@pytest.mark.slow
@pytest.mark.parametrize(
    "learner", [Hedge, Counted, Slowing, Optimist, Boltzmann, Weights, Replicator, Matching, Magnet]
)
def test_the_written_rule_continues_the_run(learner):
    experiment, stretches = played(UNEVEN, learner, 5)
    rule, (z, r) = experiment.written_rule(), experiment.scores_and_memory(stretches[-1].state)
    tables, temperatures = np.array(UNEVEN.payoffs, float), rule.temperatures or [1, 1]

    def policies():
        return [rule.choice.policy(z[k], float(temperatures[k])) for k in range(2)]

    for h in rule.schedule.sizes(5, 25):
        x = policies()
        for k, u in enumerate([tables[0] @ x[1], x[0] @ tables[1]]):
            dz, dr = rule.programs[k].rates(FLOATS, z=z[k], r=r[k], x=x[k], u=u)
            z[k], r[k] = z[k] + h * np.array(dz), r[k] + h * np.array(dr)
    np.testing.assert_allclose(np.concatenate(policies()), played(UNEVEN, learner, 25)[1][-1].policies[:, -1])
    assert str(rule.schedule) == ("(k+3)^-0.5" if learner is Slowing else "1")
    assert len(r[0]) == (2 if learner in (Optimist, Magnet) else 0)


@pytest.mark.slow
def test_a_sampled_rule_reads_the_weight_and_the_reward():
    rule = played(UNEVEN, Exp3, 5)[0].written_rule(sampled=True)
    dz, dr = rule.programs[0].rates(FLOATS, x=[0.25, 0.75], w=[4, 0], u=[12, 0], m=[3])
    assert (dz, dr, rule.schedule.power) == (pytest.approx([0.02 * 3 / 0.25, 0]), [], Fraction(1, 2))


@pytest.mark.slow
def test_a_sampled_class_is_proved_as_its_rule_is():
    class Individual(Exp3):
        def observe(self, action, reward):
            self.z[action] += (self.t + 1000) ** -0.7 * (reward - self.z[action]) / self.x[action]
            self.t += 1

    ours, built_in = (nashcheck.verify("rps", each, seeds=1, steps=10**6) for each in (Individual, "iql"))
    np.testing.assert_allclose(ours.runs[0].evidence.state[:3], built_in.runs[0].evidence.state[0, :3], atol=1e-9)
    assert (ours.verdict, ours.basis) == ("converges", "proved")


@pytest.mark.slow
def test_states_that_affect_each_other_have_no_rule():
    class Coupled(Magnet):
        def update(self, state, payoffs):
            self.scores[state] += payoffs / 10
            self.scores[0][0] += 0.01

    game = "iterated-prisoners-dilemma"
    assert played(game, Uneven, 5)[0].written_rule()
    experiment, _ = played(game, Coupled, 5)
    assert (experiment.transcribed, experiment.written_rule()) == (True, None)


@pytest.mark.slow
def test_a_run_with_other_constants_is_not_proved_by_the_first_runs_rule():
    class Lucky(Hedge):
        def __init__(self, start, rng):
            super().__init__(start, rng.uniform(0.1, 0.2))

    result = nashcheck.verify(DILEMMA, Lucky, seeds=2, steps=500)
    assert [run.basis for run in result.runs] == ["proved", "observed"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "learner", "verdict"),
    [
        (DILEMMA, Hedge, "converges"),
        (DILEMMA, Slowing, "converges"),
        ("biased-pennies", Optimist, "converges"),
        ("biased-pennies", Boltzmann, "converges-elsewhere"),
        ("biased-pennies", Matching, "converges-in-average"),
    ],
)
def test_a_limit_is_proved(game, learner, verdict):
    result = nashcheck.verify(game, learner, seeds=2)
    assert (result.verdict, result.basis) == (verdict, "proved")
    assert nashcheck.to_json(result)["transcribed"] is True


@pytest.mark.slow
def test_stability_is_that_of_the_update():
    step = sympy.Symbol("step", positive=True)
    assert nashcheck.stability("matching-pennies", Optimist).points[0].condition == (step < 1 / sympy.sqrt(3))
    # The multipliers are 1 - rate ± i rate / temperature.
    verdicts = [
        nashcheck.stability("matching-pennies", Boltzmann, settings={"rate": rate, "temperature": 1}).points[0].verdict
        for rate in (0.99, 1.01)
    ]
    assert verdicts == ["stable", "unstable"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("learner", "cause"), [(Slowing, "count of its steps"), (Fictitious, "not given payoffs"), (Global, "line ")]
)
def test_stability_says_why_it_cannot_take_a_class(learner, cause):
    result = nashcheck.stability("matching-pennies", learner)
    assert result.points[0].verdict == "undecided"
    assert cause in result.reason


@pytest.mark.slow
def test_tune_finds_the_step_of_a_class():
    result = nashcheck.tune("matching-pennies", Optimist)
    assert result.holds
    assert list(result.parameters) == ["step"]
    assert 0.1 < float(result.parameters["step"]) < 3**-0.5


@pytest.mark.slow
def test_a_rule_may_choose_with_numpy():
    def excess(x, u):
        gains = np.where(u > x @ u, u - x @ u, 0)
        return gains - x * gains.sum()

    def logit(x, u):
        return soft(u) - x

    for ours, theirs, settings in ((excess, "bnn", {}), (logit, "logit", {"temperature": 1})):
        run = nashcheck.simulate("rps", ours, steps=200, settings={"step": 0.01})
        built_in = nashcheck.simulate("rps", theirs, steps=200, settings={"step": 0.01, **settings})
        assert run.notes == ()
        np.testing.assert_allclose(run.final, built_in.final)
