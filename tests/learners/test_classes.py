import json

import numpy as np
import pytest

from nashcheck import LearnerError, random_unichain, simulate, solve, verify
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


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_learners_printing_does_not_spoil_the_json(tmp_path):
    (tmp_path / "loud.py").write_text((ROOT / "examples" / "my_learner.py").read_text() + "\nprint('hello')\n")
    result = command(
        "verify", "rps", "--learner", "loud.py:Optimist", "--seeds", 1, "--steps", 50, "--json", cwd=tmp_path
    )
    assert (json.loads(result.stdout)["verdict"], "hello" in result.stderr) == ("converges", True)
