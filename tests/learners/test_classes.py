import json

import numpy as np
import pytest

from nashcheck import InputError, LearnerError, check, load, random_unichain, simulate, solve, verify
from support import ROOT, command

OPTIMIST = f"{ROOT / 'examples' / 'my_learner.py'}:Optimist"


class Hedge:
    def __init__(self, start, step=0.02):
        self.z, self.step = np.log(start), step

    def policy(self):
        weights = np.exp(self.z - self.z.max())
        return weights / weights.sum()

    def update(self, payoffs):
        self.z += self.step * payoffs

    def observe(self, action, reward):
        self.z[action] += self.step * reward / self.policy()[action]


class Planner:
    """Relative value iteration, with the model given or counted."""

    def __init__(self, start):
        self.q = [np.zeros(len(x)) for x in start]
        self.visits = [np.zeros(len(x)) for x in start]

    def policy(self, state):
        greedy, exploration = self.q[state] == self.q[state].max(), (1 + self.visits[state].sum()) ** -0.4
        return exploration / len(greedy) + (1 - exploration) * greedy / greedy.sum()

    def values(self):
        return np.array([q.max() for q in self.q]) - self.q[0].max()

    def update(self, state, rewards, transitions):
        self.q[state] = rewards + transitions @ self.values()
        self.visits[state] += 1e20

    def observe(self, state, action, reward, next_state):
        self.visits[state][action] += 1
        self.q[state][action] += (reward + self.values()[next_state] - self.q[state][action]) / self.visits[state][
            action
        ] ** 0.8


@pytest.mark.parametrize("game", ["modified-rps", "jordan"])
def test_a_plain_class_runs_as_the_compiled_rule_does(game):
    own, built_in = simulate(game, Hedge, steps=200), simulate(game, "p-rl", steps=200, settings={"temperature": 1})
    assert np.allclose(own.final, built_in.final, atol=1e-12)


def test_sampled_feedback_and_one_population():
    assert simulate("prisoners-dilemma", Hedge, steps=3000, feedback="bandit").final[0][1] > 0.99
    assert verify("shapley", Hedge, settings={"step": "0.2"}, one_population=True, seeds=2).verdict == "converges"


@pytest.mark.parametrize("feedback", ["expected", "bandit"])
def test_a_plain_class_in_a_stochastic_game(feedback):
    game = random_unichain(3, [3], seed=4)
    run = verify(game, Planner, feedback=feedback, steps=4000, seeds=1).runs[0]
    for state, (optimal,) in solve(game).equilibria[0].profile.items():
        assert np.argmax(run.profile[state][0]) == np.argmax(optimal)


def test_a_learner_from_a_file_on_the_command_line():
    result = command("verify", "biased-pennies", "--learner", OPTIMIST, "--set", "step=1/2", "--seeds", 2, "--json")
    assert (result.returncode, json.loads(result.stdout)["verdict"]) == (0, "converges")
    assert "Did you mean 'Optimist'" in command("verify", "rps", "--learner", OPTIMIST[:-1]).stderr


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda x: 1 / 0, "ZeroDivisionError.*test_classes.py"),
        (lambda x: x * np.nan, "nan"),
        (lambda x: 2 * x, "sum to 1"),
        (lambda x: x[1:], "not 3"),
    ],
)
def test_a_fault_is_reported_with_its_game_seed_and_step(fault, message):
    class Faulty:
        def __init__(self, start):
            self.x, self.steps = start, 0

        def policy(self):
            return fault(self.x) if self.steps == 7 else self.x

        def update(self, payoffs):
            self.steps += 1

    with pytest.raises(LearnerError, match=f"Faulty failed on rps, seed 3, step 7: .*{message}"):
        verify("rps", Faulty, seeds=[3])


@pytest.fixture(scope="module")
def logged():
    run = simulate("biased-pennies", "heavy-anchor", steps=50_000, points=500)
    return run.steps, np.hstack(run.policies)


@pytest.mark.parametrize(
    "form", ["json", "npz", "stacked npz", "csv", "rounded csv", "reordered csv", "named csv", "german csv"]
)
def test_a_logged_run_in_each_form(form, logged, tmp_path):
    (steps, table), path = logged, tmp_path / f"run.{form.split()[-1]}"
    if form == "json":
        path.write_text(json.dumps(table.reshape(-1, 2, 2).tolist()))
    elif form == "npz":
        np.savez(path, column=table[:, 2:], step=steps, row=table[:, :2])
    elif form == "stacked npz":
        np.savez(path, table.reshape(-1, 2, 2))
    elif form == "reordered csv":
        np.savetxt(
            path, table[:, ::-1], delimiter=",", header="Column:tails,column:heads,row:tails,row:heads", comments=""
        )
    elif form == "named csv":
        np.savetxt(
            path, table[:, [1, 0, 2, 3]], "%.9f,%.9f,%.9f,%.9f,ok", header="tails,heads,heads,tails,note", comments=""
        )
    else:
        digits = "%.4f" if form == "rounded csv" else "%.12f"
        np.savetxt(path, np.c_[steps, table], digits, ",", header="A run\n\nStep,p1,p2,q1,q2", comments="")
        if form == "german csv":
            path.write_text(path.read_text().replace(",", ";").replace(".", ","))
    result = verify("biased-pennies", trajectory=path)
    assert result.verdict == ("near" if form in ("rounded csv", "named csv") else "converges")
    assert np.ravel(result.runs[0].profile) == pytest.approx(table[-1], abs=1e-4)


@pytest.mark.parametrize(("learner", "verdict"), [("q-learning", "converges-elsewhere"), ("p-rl", "near-in-average")])
def test_a_log_is_judged_by_the_same_rules(learner, verdict):
    run = simulate("biased-pennies", learner, settings={"temperature": 2}, steps=10**5, points=10**4)
    result = verify("biased-pennies", trajectory=np.stack(run.policies, axis=1))
    direct = verify("biased-pennies", learner, settings={"temperature": 2}, steps=10**5, seeds=1)
    assert result.verdict == direct.verdict == verdict
    assert ("logit" in result.reason) == (learner == "q-learning")


def test_a_short_log_gets_no_conclusion(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps([[[0.5, 0.5], [0.5, 0.5]]] * 20))
    result = command(
        "verify", "matching-pennies", "--trajectory", tmp_path / "run.json", "--json", "--report", tmp_path / "r.html"
    )
    assert (result.returncode, json.loads(result.stdout)["verdict"]) == (1, "inconclusive")
    assert "too short" in result.stdout


def test_a_log_of_a_stochastic_game():
    game = load("grid")
    uniform = {name: np.array(rows, dtype=float).tolist() for name, rows in game.uniform().items()}
    result = verify(game, trajectory=[uniform] * 150)
    assert (result.verdict, result.worst.nash_conv) == (
        "converges-elsewhere",
        pytest.approx(check(game, uniform).nash_conv),
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,0,1,0\n1,0,1\n1,0,1,0\n", "cell D2"),
        ("1,0,1,0\n0.7,0.1,1,0\n", "entry 1"),
        ("1,0,1,0\nnan,0,1,0\n", "entry 1"),
        ("step,a,b,c,d\n2,1,0,1,0\n1,1,0,1,0\n", "do not increase"),
        ("1,0,0,1,0,0\n", "4 actions in all"),
    ],
)
def test_bad_logs_are_refused(text, message, tmp_path):
    (tmp_path / "run.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        verify("chicken", trajectory=tmp_path / "run.csv")


def test_a_pickle_in_an_archive_is_not_loaded(tmp_path):
    np.savez(tmp_path / "run.npz", np.array([{}], dtype=object))
    with pytest.raises(InputError, match="numeric arrays"):
        verify("chicken", trajectory=tmp_path / "run.npz")


def pennies_log(p):
    return np.stack([np.c_[p, 1 - p]] * 2, axis=1)


def test_jumping_between_equilibria_is_not_convergence():
    assert verify("battle-of-the-sexes", trajectory=pennies_log(np.arange(500) % 2)).verdict == "does-not-converge"


@pytest.mark.parametrize("seed", range(4))
def test_jitter_within_the_tolerance_is_left_open(seed):
    log = pennies_log(0.5 + 1e-5 * np.random.default_rng(seed).normal(size=2000))
    result = verify("matching-pennies", trajectory=log)
    assert (result.verdict, "cannot be excluded" in result.reason) == ("near", True)
    assert verify("matching-pennies", trajectory=log, tolerance=0.001).verdict == "converges"


def test_a_bias_that_noise_does_not_explain_is_not_convergence():
    log = pennies_log(0.515 + 0.4 / np.sqrt(np.arange(1, 10_001)))
    assert verify("matching-pennies", trajectory=log, feedback="bandit").verdict == "near"


def test_the_time_average_weighs_a_checkpoint_by_its_steps(tmp_path):
    steps = np.unique(np.geomspace(1, 10**5, 400).round())
    np.savez(tmp_path / "run.npz", pennies_log(1.0 * (steps <= 1000)), step=steps)
    average = verify("matching-pennies", trajectory=tmp_path / "run.npz").runs[0].average_profile
    assert average[0][0] == pytest.approx(0.01, abs=5e-4)


def test_a_learners_printing_does_not_spoil_the_json(tmp_path):
    (tmp_path / "loud.py").write_text((ROOT / "examples" / "my_learner.py").read_text() + "\nprint('hello')\n")
    result = command(
        "verify", "rps", "--learner", "loud.py:Optimist", "--seeds", 1, "--steps", 50, "--json", cwd=tmp_path
    )
    assert (json.loads(result.stdout)["verdict"], "hello" in result.stderr) == ("inconclusive", True)
