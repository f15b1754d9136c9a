"""Defaults and output in a game of hundreds of states."""

import io

import numpy as np
import pytest

import nashcheck
from nashcheck import StochasticGame
from nashcheck.learners.finding import find_learner
from nashcheck.learners.interface import Options
from nashcheck.reports.registry import document_of
from nashcheck.reports.terminal import show
from nashcheck.verify.equilibria.backends import backend_of
from nashcheck.verify.equilibria.stochastic.backend import StochasticBackend
from nashcheck.verify.equilibria.stochastic.gaps.processes import FloatProcess
from nashcheck.verify.runs.plan import Plan


def ring(count):
    """One player, who stays or moves on."""
    rewards = np.random.default_rng(0).integers(10, size=(count, 1, 2)).tolist()
    moves = [np.eye(count, dtype=int)[[s, (s + 1) % count]] for s in range(count)]
    return StochasticGame.from_arrays(rewards, moves, discount="9/10")


class Still:
    def __init__(self, start):
        self.start, self.buffer = start, np.zeros(2)

    def policy(self, state):
        self.buffer[:] = self.start[state]
        return self.buffer

    def observe(self, state, action, reward, next_state): ...


@pytest.fixture(scope="module")
def game():
    return ring(300)


def test_a_large_game_has_fewer_seeds_unless_they_are_given(game):
    def count(game, **given):
        return len(Plan.of(find_learner(Still).prepare(game, Options()), **given).seeds)

    assert (count(ring(3)), count(game), count(game, seeds=20)) == (20, 16, 20)


def test_a_gap_does_not_depend_on_the_profile_before_it(game):
    gap_function = backend_of(game).gap_function
    policies = np.random.default_rng(0).dirichlet([1, 1], (3, 300)).reshape(3, -1).T
    assert gap_function.gaps(policies) == pytest.approx(
        np.hstack([gap_function.gaps(x[:, None]) for x in policies.T]), rel=1e-12
    )


def test_the_terminal_samples_the_states_and_a_report_lists_them(game):
    result = nashcheck.verify(game, Still, steps=4, seeds=1)
    for each in (result, result.solution):
        show(document_of(each), screen := io.StringIO())
        assert "The first 5 of 300" in screen.getvalue()
        assert len(screen.getvalue().splitlines()) < 40
        assert "The first 100 of 300" in nashcheck.to_markdown(each)
    assert len({row[0][0] for row in result.worst.profile.values()}) == 300  # The one buffer was copied.


def test_a_faulty_class_fails_before_the_game_is_solved(monkeypatch):
    class Greedy(Still):
        def policy(self, state):
            return 1 if state == 2 else [1, 0]

    monkeypatch.setattr(StochasticBackend, "survey", None)
    with pytest.raises(nashcheck.InputError, match=r"policy\(2\) = 1.0 is not 2 probabilities"):
        nashcheck.verify(ring(3), Greedy)


def test_a_class_that_expects_the_sizes_is_told_what_it_is_given():
    class Sized(Still):
        def __init__(self, states, actions): ...

    with pytest.raises(nashcheck.InputError, match="starting policy first, and nothing for actions"):
        nashcheck.verify(ring(3), Sized)


def test_a_lone_players_optimum_is_found_once_for_all_checkpoints(monkeypatch):
    """In a corridor, waiting and moving on each cost 1. Moving with the chance p loses 1/p - 1 for each state."""
    count, calls, best = 250, [], FloatProcess.best
    moves = [np.eye(count + 1)[[s, min(s + 1, count)]] for s in range(count + 1)]
    corridor = StochasticGame.from_arrays(-np.ones((count + 1, 1, 2)), moves, terminal=[f"s{count}"])
    monkeypatch.setattr(FloatProcess, "best", lambda process: calls.append(1) or best(process))
    gaps = backend_of(corridor).gap_function
    for p in (1, 1 / 2, 1 / 4):
        policy = np.r_[np.tile([1 - p, p], count), 1][:, None]
        assert gaps.gaps(policy) == pytest.approx(count * (1 / p - 1), abs=1e-8)
    assert len(calls) == 1
