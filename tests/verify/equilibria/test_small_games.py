import copy
from fractions import Fraction as F

import numpy as np
import pytest
from surveys import equilibria_by

from nashcheck import Game, InputError, solve
from nashcheck.core.budget import Budget
from nashcheck.core.numbers import exact
from nashcheck.verify.equilibria.two_players.bimatrix import Bimatrix, strategy
from nashcheck.verify.equilibria.two_players.enumeration import by_vertices
from nashcheck.verify.equilibria.two_players.minors import by_minors
from support import profiles_of


@pytest.mark.parametrize("top", [2, 3, 100, 16_000, 10**6, 10**14])
def test_minors_agree_with_the_walk(top):
    random = np.random.default_rng(top)
    for _ in range(20):
        payoffs = random.integers(0, top, (2, *random.integers(1, 6, 2)))
        found = [(strategy(x), strategy(y)) for x, y in by_minors(Bimatrix.of(Game(payoffs)), Budget())]
        assert sorted(found) == sorted(equilibria_by(by_vertices, payoffs))


def test_near_ties_that_floats_cannot_decide_go_to_the_walk():
    random, declined = np.random.default_rng(0), 0
    for _ in range(20):
        payoffs = random.integers(0, 3, (2, 4, 4)) * 10**17 + random.integers(0, 2, (2, 4, 4))
        declined += by_minors(Bimatrix.of(Game(payoffs)), Budget()) is None
        assert profiles_of(solve(Game(payoffs))) == equilibria_by(by_vertices, payoffs)
    assert declined


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3, 1e7, 1e12, 1e200])
def test_an_array_of_floats_means_what_each_float_means(scale):
    random = np.random.default_rng(0)
    bottoms = random.integers(1, 10_100, (2, 20, 20))
    payoffs = np.rint(random.normal(size=bottoms.shape) * bottoms * scale) / bottoms
    payoffs[:, ::3] = np.nextafter(payoffs[:, ::3], 1)
    for (tops, bottom), table in zip(Game(payoffs).whole_payoffs, payoffs, strict=True):
        assert [F(top, bottom) for top in tops] == list(map(exact, table.ravel().tolist()))


def test_a_game_keeps_its_own_copy_and_makes_fractions_when_they_are_read():
    payoffs = np.random.default_rng(0).random((2, 5, 5))
    game, listed = Game(payoffs), Game(payoffs.tolist())
    payoffs[:] = 0
    solution = solve(game)
    assert "payoffs" not in vars(game)
    assert solution == solve(listed)
    assert copy.deepcopy(solution).dominance == solve(listed).dominance is not None


def test_one_equilibrium_of_three_players_reads_few_cells_as_fractions():
    payoffs = np.random.default_rng(1).integers(0, 10**6, (3, 12, 12, 12))
    payoffs[0] += 10**7 * np.eye(12, dtype=int)[..., None]  # As in matching pennies, no equilibrium is pure.
    payoffs[1] -= 10**7 * np.eye(12, dtype=int)[..., None]
    payoffs[0, 2:] -= 10**8
    payoffs[1, :, 2:] -= 10**8
    solution = solve(game := Game(payoffs), one=True)
    assert "payoffs" not in vars(game)
    assert solution.profiles == solve(Game(payoffs.tolist()), one=True).profiles


def test_arrays_are_refused_and_summed_as_lists_are():
    with pytest.raises(InputError, match=r"payoffs\[1\]\[0\]\[1\]: nan is not a finite"):
        Game(np.array([[[1.0, 2]], [[3, np.nan]]]))
    assert Game(np.array([[[0.1, 0.3]], [[0.2, 0.0]]])).is_constant_sum
    assert not Game(np.array([[[0.1, 0.1 + 0.2]], [[0.2, 0.0]]])).is_constant_sum
    assert Game([np.array([[2**63 - 1]]), np.array([[0.5]])]).payoffs.ravel().tolist() == [2**63 - 1, F(1, 2)]


@pytest.mark.parametrize("weights", [(0, 1), (2, 0, 6), (10**40, 7), (1, 2**61 - 2)])
def test_a_strategy_hashes_as_its_fractions_do(weights):
    assert hash(strategy(list(weights))) == hash(tuple(F(weight, sum(weights)) for weight in weights))
