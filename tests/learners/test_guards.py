"""A class that is run as it is written is checked at every step, and cannot reach what the run keeps."""

import numpy as np
import pytest

from nashcheck import Game, LearnerError, simulate

WIDE = Game(np.random.default_rng(0).integers(-5, 5, (2, 70, 70)))
THREE = Game(np.random.default_rng(0).integers(-5, 5, (3, 2, 3, 2)))
CASES = [(game, feedback) for game in ("rps", WIDE, THREE, "kuhn-poker") for feedback in ("expected", "bandit")]
KEPT = []


class Hedge:
    def __init__(self, start):
        self.scores = np.log(start)

    def policy(self):
        KEPT.clear()  # It keeps the class from being transcribed.
        weights = np.exp(self.scores - self.scores.max())
        return weights / weights.sum()

    def update(self, payoffs):
        self.scores += payoffs / 20

    def observe(self, action, reward):
        self.scores[action] += reward / 20


def final(game, learner, feedback="expected"):
    return np.concatenate(simulate(game, learner, steps=30, feedback=feedback).final)


@pytest.mark.parametrize(("game", "feedback"), CASES)
@pytest.mark.parametrize(
    "fault",
    [
        lambda x: np.r_[x[:-1], np.nan],
        lambda x: np.r_[x[0] + 1, x[1] - 1, x[2:]],
        lambda x: x * 1.001,
        lambda x: x[None],
        lambda x: np.array([1 / len(x)]),
    ],
)
def test_one_bad_answer_is_named_at_its_step(game, feedback, fault):
    class Faulty(Hedge):
        lessons = 0

        def policy(self):
            return fault(super().policy()) if self.lessons == 3 else super().policy()

        def update(self, payoffs):
            self.lessons += 1

        def observe(self, action, reward):
            self.lessons += 1

    # A sampled play of a tree reaches only some of the objects.
    step = r"\d+" if (game, feedback) == ("kuhn-poker", "bandit") else 3
    with pytest.raises(LearnerError, match=rf"(?s)step {step}: player \d's policy .* is not \d+ probabilities"):
        final(game, Faulty, feedback)


@pytest.mark.parametrize(("game", "feedback"), CASES)
def test_a_shared_buffer_and_a_sum_that_is_slightly_off_change_nothing(game, feedback):
    buffer = np.empty(70)

    class Sloppy(Hedge):
        def policy(self):
            return np.multiply(super().policy(), 1 + 1e-6, out=buffer[: len(self.scores)])

    np.testing.assert_allclose(final(game, Sloppy, feedback), final(game, Hedge, feedback), atol=1e-12)


@pytest.mark.parametrize("game", ["rps", THREE, "big-match"])
def test_what_is_handed_over_belongs_to_the_class(game):
    handed = []

    class Scribbling(Hedge):
        def update(self, payoffs, opponents):
            super().update(payoffs)
            for array in (payoffs, *opponents):
                array[:] = -7
                handed.append(array)

    np.testing.assert_allclose(final(game, Scribbling), final(game, Hedge), atol=1e-12)
    assert set(np.concatenate(handed)) == {-7}


def test_the_opponents_in_a_tree_cannot_be_changed():
    class Scribbling(Hedge):
        def update(self, payoffs, opponents):
            next(iter(opponents[0].values()))[:] = 0

    with pytest.raises(LearnerError, match=r"step 0: .*read-only"):
        final("kuhn-poker", Scribbling)
