"""The learners' action values, against the exact checker."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import nashcheck
from nashcheck import InputError, StochasticGame
from nashcheck.games.catalogue.stochastic import random_unichain
from nashcheck.learners.simulation import chains
from nashcheck.learners.simulation.evaluator import evaluator_of
from oracles import exact_q_values

CASES = Path(__file__).parents[1] / "cases"


def random_profile(game, seed, spread=1):
    """With exact powers of two as odds, so that the checker's fractions stay short."""
    random = np.random.default_rng(seed)
    odds = [[Fraction(2) ** int(n) for n in random.integers(0, spread + 1, size)] for size in game.layout.sizes]
    return game.layout.nest([[p / sum(row) for p in row] for row in odds])


def leads(rows):
    return np.array([float(q - row[0]) for row in rows for q in row])


def exact_leads(game, profile):
    return leads(exact_q_values(game, profile))


def values(game, profile, **options):
    return evaluator_of(game)(game, **options)(game.layout.flat(profile))


def corridor(states, discount):
    """One player steps left or right, at a cost of 1, and play ends at the right."""
    moves = np.zeros((states, 2, states), dtype=int)
    for s in range(states):
        moves[s, 0, max(s - 1, 0)] = moves[s, 1, min(s + 1, states - 1)] = 1
    return StochasticGame.from_arrays([[[-1, -1]]] * states, moves, terminal=[f"s{states - 1}"], discount=discount)


@pytest.mark.parametrize("spread", [1, 60])
@pytest.mark.parametrize("relative", [False, True])
@pytest.mark.parametrize("discount", [None, "9/10", "0"])
@pytest.mark.parametrize(
    ("states", "shape", "zero_sum"), [(6, (2, 3), False), (4, (2, 2, 2), False), (52, (2, 2), True)]
)
def test_q_values_are_exact_to_rounding(states, shape, zero_sum, discount, relative, spread):
    game = random_unichain(states, shape, successors=2, zero_sum=zero_sum, discount=discount)
    profile = random_profile(game, 0, spread)
    found = leads(game.layout.split(values(game, profile, relative=relative)))
    assert found == pytest.approx(exact_leads(game, profile), abs=1e-11)


@pytest.mark.parametrize("name", ["gridworld-total", "goofspiel-three", "two-walkers"])
def test_episodes_have_the_checker_s_q_values(name):
    game = nashcheck.load(CASES / "episodes" / f"{name}.json")
    profile = random_profile(game, 1)
    exact = [float(q) for row in exact_q_values(game, profile) for q in row]
    assert values(game, profile) == pytest.approx(exact, rel=1e-13, abs=1e-13)


@pytest.mark.parametrize("name", ["rps", "jordan", "battle-of-the-sexes"])
def test_one_state_has_the_values_of_its_matrix_game(name):
    game = nashcheck.load(name)
    repeated, flat = StochasticGame.repeated(game), game.layout.flat(random_profile(game, 2, 3))
    assert evaluator_of(repeated)(repeated)(flat) == pytest.approx(evaluator_of(game)(game)(flat), abs=1e-15)


@pytest.mark.parametrize("states", [8, 60])
def test_a_policy_that_hardly_ends_keeps_its_digits_and_one_that_never_ends_stays_finite(states):
    game = corridor(states, 1)
    evaluator = evaluator_of(game)(game)
    back = Fraction(19, 20) if states == 8 else Fraction(4, 7)
    profile = game.layout.nest([(back, 1 - back)] * (states - 1) + [(Fraction(1),)])
    flat, payoff = game.layout.flat(profile), float(nashcheck.check(game, profile).payoffs[0])
    assert payoff < -1e8
    assert evaluator(flat)[:2] @ flat[:2] == pytest.approx(payoff, rel=1e-13)
    never = evaluator(np.r_[[1, 0] * (states - 1), 1])
    assert never[0] == pytest.approx(-chains.LONGEST)
    assert never[-2] == -1


@pytest.mark.parametrize("rare", [Fraction(1, 10**3), Fraction(1, 10**6), Fraction(1, 10**40), 0])
@pytest.mark.parametrize("side", [1, -1])
def test_states_that_are_hardly_visited_cost_no_digits(side, rare):
    moves = np.zeros((5, 2, 5), dtype=int)
    for s in range(5):
        moves[s, 0, max(s - 1, 0)] = moves[s, 1, min(s + 1, 4)] = 1
    game = StochasticGame.from_arrays([[[s / 8, 1 - s * s / 4]] for s in range(5)], moves)
    profile = game.layout.nest([(Fraction(rare), 1 - Fraction(rare))[::side]] * 5)
    assert leads(game.layout.split(values(game, profile))) == pytest.approx(exact_leads(game, profile), abs=1e-13)


def test_with_several_closed_classes_the_gain_comes_first_and_then_the_reward():
    stay = np.eye(4, dtype=int)
    rewards = [[[0, 9, 4]], [[1]], [[0]], [[1, "1/2"]]]
    game = StochasticGame.from_arrays(rewards, [stay[1:], stay[[1]], stay[[2]], stay[[3, 3]]], discount="average")
    found = evaluator_of(game)(game, relative=True)([1, 0, 0, 1, 1, 1, 0])
    assert found == pytest.approx([0, 9 - chains.LONGEST, 4, 0, 0, 0, -1 / 2], rel=1e-15, abs=1e-15)


def test_a_warm_start_and_an_offset_change_nothing():
    game = random_unichain(60, (2, 2), discount="99/100")
    evaluator = evaluator_of(game)(game)
    workspace = evaluator.workspace()
    for seed in range(3):
        flat = game.layout.flat(random_profile(game, seed, 5))
        assert evaluator(flat, workspace) == pytest.approx(evaluator(flat), rel=1e-12)
    assert not workspace.stalled[0]
    small, shifted = (
        StochasticGame.from_arrays([[[c + 1, c]], [[c + 5]]], [[[1, 0], [0, 1]], [[1, 0]]], discount="1/2")
        for c in (0, 10**30)
    )
    assert values(shifted, small.uniform(), relative=True) == pytest.approx(
        values(small, small.uniform(), relative=True)
    )


def test_what_cannot_be_evaluated_is_refused(monkeypatch):
    game = corridor(60, 1)
    evaluator = evaluator_of(game)(game)
    with pytest.raises(InputError, match="one vector of 119"):
        evaluator([1, 0])
    monkeypatch.setattr(chains, "_ROOM", 100)
    with pytest.raises(InputError, match="all but traps play"):
        evaluator(np.r_[[1, 0] * 59, 1])
