import numpy as np
import pytest

from nashcheck import InputError, random_unichain, simulate
from nashcheck.learners.catalogue import LEARNERS

START = [[0.5, 0.3, 0.2], [0.1, 0.2, 0.7]]


class Still:
    def __init__(self, start):
        self.start = start

    def policy(self):
        return self.start

    def update(self, *feedback):
        pass


class StillInStates(Still):
    def policy(self, state):
        return self.start[state]


@pytest.mark.parametrize("learner", [*LEARNERS, Still, StillInStates])
def test_every_learner_begins_at_the_start(learner):
    run = simulate("rps", learner, start=START, steps=3)
    assert np.array(run.policies)[:, 0] == pytest.approx(np.array(START))
    assert (run.holds, run.reason) == (True, "The run took 3 steps.")


@pytest.mark.parametrize("learner", ["rl-arne", "nash-r", "anchored-actor-critic", StillInStates])
def test_a_start_by_state_may_have_zeros(learner):
    start = {"s0": [[1, 0], [0.2, 0.8, 0]], "s1": [[0.4, 0.6], [0, 0, 1]]}
    run = simulate(random_unichain(2, (2, 3)), learner, start=start, steps=200)
    first = np.concatenate([policy[0] for policy in run.policies])
    assert first == pytest.approx([1, 0, 0.2, 0.8, 0, 0.4, 0.6, 0, 0, 1])
    assert run.holds


def test_a_start_continues_a_run():
    whole = simulate("modified-rps", "p-rl", steps=100, points=2)
    rest = simulate("modified-rps", "p-rl", start=[policy[1] for policy in whole.policies], steps=50, seed=7)
    assert np.array(rest.final) == pytest.approx(np.array(whole.final))


@pytest.mark.parametrize("start", [START[0], START[:1], START[:1] * 2])
@pytest.mark.parametrize("learner", ["p-rl", Still])
def test_one_population_takes_one_strategy(learner, start):
    run = simulate("rps", learner, start=start, one_population=True, steps=1)
    assert np.array(run.policies)[:, 0] == pytest.approx(np.array(START[:1] * 2))


@pytest.mark.parametrize(
    ("learner", "options", "message"),
    [
        ("p-rl", {"start": [[1, 0, 0], [1, 0, 0]]}, "never 0"),
        ("p-rl", {"start": START, "one_population": True}, "one strategy"),
        ("p-rl", {"start": [[0.5, 0.5]] * 2}, "3 actions"),
        (StillInStates, {"one_population": True}, "no form for one population"),
    ],
)
def test_bad_starts_are_refused(learner, options, message):
    with pytest.raises(InputError, match=message):
        simulate("rps", learner, **options)


def test_a_single_step_is_counted_in_the_singular():
    assert simulate("rps", "replicator", steps=1).reason == "The run took 1 step."
