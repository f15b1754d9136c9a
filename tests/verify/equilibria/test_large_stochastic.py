"""The methods for games with many states, on games that are small enough to check exactly."""

import json
from fractions import Fraction as F

import numpy as np
import pytest

from nashcheck import InputError, StochasticGame, check, load, random_unichain, solve
from nashcheck.core import limits
from nashcheck.games.stochastic.states import Outcome, State, terminal_state
from nashcheck.verify.equilibria.stochastic import methods, search
from support import CASES

TINY = F(1, 10**20)


def tied(seed, discount):
    random = np.random.default_rng(seed)
    paid = random.integers(0, 2, (6, 3, 4))
    moves = np.eye(6)[random.integers(0, 6, (6, 3, 4))] / 2 + np.eye(6)[5] / 2
    return StochasticGame.from_arrays(np.stack([paid, -paid], axis=1), moves, terminal=["s5"], discount=discount)


@pytest.mark.slow
@pytest.mark.parametrize(
    "build",
    [
        lambda: random_unichain(12, seed=1),
        lambda: random_unichain(12, (2, 4), seed=2, discount="0.999"),
        lambda: random_unichain(12, seed=3, zero_sum=True),
        lambda: random_unichain(12, (4, 3), seed=4, zero_sum=True, discount="0.9999"),
        lambda: random_unichain(12, [3], seed=5, discount=0),
        lambda: tied(0, "9/10"),
        lambda: tied(1, 1),
        lambda: load(CASES / "stochastic" / "period-two.json"),
        lambda: load(CASES / "episodes" / "gridworld-total.json"),
        lambda: load("hu-wellman-2"),
    ],
)
def test_value_iteration_agrees_with_the_exact_check(build, monkeypatch):
    monkeypatch.setattr(search, "LARGE", 0)
    monkeypatch.setattr(methods, "MOST_EXACT_STATES", 0)
    solution = solve(build(), one=True)
    (found,) = solution.equilibria
    result = check(solution.game, found.profile)
    assert solution.method == search.ITERATION
    assert max(result.gaps) <= found.gap <= TINY
    assert all(abs(a - b) <= found.gap for a, b in zip(result.payoffs, found.payoffs, strict=True))


def test_a_long_corridor_is_solved_exactly():
    count, cost = 700, (F(-1),)
    states = [
        State(f"s{s}", (("back", "on"),), tuple((Outcome(to, F(1), cost),) for to in (max(s - 1, 0), s + 1)))
        for s in range(count)
    ]
    (found,) = solve(StochasticGame((*states, terminal_state("end", count, 1)), ("walker",))).equilibria
    assert (found.kind, found.payoffs) == ("exact", (-count,))


@pytest.mark.slow
def test_soccer_is_even():
    solution = solve("soccer")
    assert abs(solution.value) <= solution.equilibria[0].gap <= TINY


def test_three_players_are_refused_past_the_size_of_the_path(monkeypatch):
    monkeypatch.setattr(search, "MOST_PATH_VALUES", 8)
    with pytest.raises(InputError, match="three or more players"):
        solve(random_unichain(3, (2, 2, 2)))


def test_a_file_with_too_many_states_is_refused_before_it_is_parsed(tmp_path):
    text = json.dumps({"states": {str(s): {"outcomes": []} for s in range(limits.STATES + 1)}})
    (tmp_path / "game.json").write_text(text[:-1])
    with pytest.raises(InputError, match=f"limit of {limits.STATES:,} states"):
        load(tmp_path / "game.json")
