"""Lists of stationary equilibria, against every pure profile, and against Newton's method on every support."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from scipy.optimize import root

import nashcheck as nc
from nashcheck.games.layout import pure
from nashcheck.verify.equilibria.stochastic import support_enumeration


def arrays(seed, states, players, levels):
    """Few levels give many ties. A bonus for matching the others, which the second player may lack, gives mixtures."""
    draw, shape = np.random.default_rng(seed), (2,) * players
    rewards = draw.integers(levels, size=(states, players, *shape))
    for action in range(2):
        rewards[:, :, *[action] * players] += levels // 2 * draw.choice([1, 1, -1], size=(states, players))
    weights = draw.integers(1, levels + 1, size=(states, *shape, states)) * (
        draw.random((states, *shape, states)) < 0.6
    )
    weights[..., 0] += weights.sum(axis=-1) == 0
    return rewards, np.vectorize(Fraction)(weights.astype(object), weights.sum(axis=-1, keepdims=True).astype(object))


def by_newton(rewards, transitions, gamma):
    """Equilibria of two players, as the chance of the first action in each state."""
    states, moves, draw = len(rewards), transitions.astype(float), np.random.default_rng(0)

    def leads(x):
        p, q = (np.c_[own, 1 - own] for own in x.reshape(states, 2).T)
        chain, paid = np.einsum("sa,sb,sabt->st", p, q, moves), np.einsum("sa,sb,skab->sk", p, q, rewards)
        values = np.linalg.solve(np.eye(states) - gamma * chain + 1, paid)  # Right but for a constant.
        stage = rewards + gamma * np.einsum("sabt,tk->skab", moves, values)
        mine, theirs = np.einsum("sab,sb->sa", stage[:, 0], q), np.einsum("sab,sa->sb", stage[:, 1], p)
        return np.c_[mine @ [1, -1], theirs @ [1, -1]].ravel()

    for pattern in map(np.array, product([0, 0.5, 1], repeat=2 * states)):
        mixed = pattern == 0.5

        def completed(free, pattern=pattern, mixed=mixed):
            x = pattern.copy()
            x[mixed] = free
            return x

        for start in draw.random((2, mixed.sum())):
            x = completed(root(lambda y, m=mixed: leads(completed(y))[m], start).x) if mixed.any() else pattern
            lead = leads(x)
            if x.min() >= 0 and x.max() <= 1 and (np.maximum(lead, 0) - x * lead).max() < 1e-12:
                yield x


def assert_misses_nothing(seed, states, levels, gamma=0.75):
    rewards, transitions = arrays(seed, states, 2, levels)
    if gamma == 1:
        transitions = (transitions + Fraction(1, states)) / 2
    game = nc.StochasticGame.from_arrays(rewards, transitions, discount="average" if gamma == 1 else gamma)
    solution = nc.solve(game)
    listed = np.array([game.layout.flat(each.profile)[::2] for each in solution.equilibria])
    assert all(max(nc.check(game, each.profile).gaps) <= each.gap for each in solution.equilibria)
    assert len(np.unique(listed.round(8), axis=0)) == len(listed)
    if solution.complete:
        assert not solution.continua
        assert all(abs(listed - x).max(axis=1).min() < 1e-4 for x in by_newton(rewards, transitions, gamma))
    return solution


@pytest.mark.slow
def test_a_complete_list_has_all_that_newton_finds():
    generic = [assert_misses_nothing(seed, 2, 1000, gamma) for seed, gamma in [(2, 0.75), (3, 1)]]
    assert all(each.complete for each in generic)
    assert all(len(each.equilibria) % 2 for each in generic)
    assert {assert_misses_nothing(seed, 2, 3).complete for seed in range(1, 4)} == {True, False}


@pytest.mark.slow
def test_three_states_in_which_play_stays_have_every_combination():
    stage = nc.load("battle-of-the-sexes").payoffs
    stay = np.broadcast_to(np.eye(3, dtype=int)[:, None, None], (3, 2, 2, 3))
    game = nc.StochasticGame.from_arrays([stage] * 3, stay, discount="9/10")
    solution = nc.solve(game)
    assert solution.complete
    assert len(solution.equilibria) == 27
    assert solution.equilibria[0].profile == nc.solve(game, one=True).equilibria[0].profile


def test_a_continuum_is_flagged():
    game = nc.StochasticGame.repeated(nc.Game([[[1, 1], [0, 0]], [[1, 1], [0, 2]]])).with_discount("1/2")
    solution = nc.solve(game)
    assert not solution.complete
    assert [each.support for each in solution.continua] == [((0,), (0, 1))]


def test_the_equations_of_a_continuum_hold_the_player_who_is_not_free():
    """Only an even mix of the first player leaves the second indifferent, and the first does not care."""
    game = nc.StochasticGame.repeated(nc.Game([[[0, 0], [0, 0]], [[1, 0], [0, 1]]])).with_discount("1/2")
    (mixed,) = (each for each in nc.solve(game).continua if each.support == ((0, 1), (0, 1)))
    assert "2*p0_0_0 - 1 = 0" in mixed.equations


def test_a_list_is_not_complete_past_the_limit_on_work_or_if_a_state_may_not_recur(monkeypatch):
    assert not nc.solve(nc.StochasticGame.from_arrays([[[1, 0]], [[5]]], [[[0, 1], [0, 1]], [[0, 1]]])).complete
    game = nc.StochasticGame.repeated(nc.load("chicken"))
    monkeypatch.setattr(support_enumeration, "_BUDGET", 10)
    solution = nc.solve(game.with_discount("1/2"))
    assert (solution.holds, solution.complete, len(solution.equilibria)) == (True, False, 1)


def assert_lists_the_pure_ones(game):
    layout = game.layout
    choices = (range(1 if i // len(game.players) in game.terminals else n) for i, n in enumerate(layout.sizes))
    profiles = (game.profile(layout.nest(list(map(pure, own, layout.sizes)))) for own in product(*choices))
    wanted = [profile for profile in profiles if nc.check(game, profile).holds]
    solution = nc.solve(game, pure=True)
    assert solution.pure_complete
    assert len(solution.equilibria) == len(wanted)
    assert all(each.profile in wanted for each in solution.equilibria)


@pytest.mark.slow
@pytest.mark.parametrize("changes", [{"discount": "9/10"}, {"discount": "average"}, {"horizon": 2}])
def test_pure_equilibria_are_those_of_brute_force(changes):
    for seed, (states, players) in enumerate([(2, 2), (2, 2), (3, 1), (2, 2), (2, 2 + ("discount" in changes))]):
        assert_lists_the_pure_ones(nc.load(nc.StochasticGame.from_arrays(*arrays(seed, states, players, 2)), **changes))


@pytest.mark.slow
def test_under_average_reward_only_recurrent_states_need_the_best_reward():
    for seed in range(3):
        draw = np.random.default_rng(seed)
        rewards, moves = draw.integers(3, size=(3, 2, 2, 2)), np.eye(3)[draw.integers(3, size=(3, 2, 2))]
        assert_lists_the_pure_ones(nc.load(nc.StochasticGame.from_arrays(rewards, moves), discount="average"))


def test_grim_trigger_is_found_and_named():
    game = nc.load("prisoners-dilemma", memory=1, discount="9/10")
    solution = nc.solve(game, pure=True)
    index = [each.profile for each in solution.equilibria].index(nc.check(game, "grim-trigger").profile)
    assert solution.pure_complete
    assert f"Equilibrium {index + 1} is grim-trigger." in solution.notes


def test_too_many_policies_are_refused():
    with pytest.raises(nc.InputError, match="up to 100,000 policies"):
        nc.solve("prisoners-dilemma", memory=2, discount="9/10", pure=True)
