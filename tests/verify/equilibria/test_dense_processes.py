from itertools import product

import numpy as np
import pytest

import nashcheck as nc
from nashcheck import StochasticGame
from nashcheck.games.stochastic.arrays import arrays_of
from nashcheck.verify.certificates.arrays.optimal_policy import certify_optimal


def process(seed, states, actions):
    rng = np.random.default_rng(seed)
    chances = rng.random((states, actions, states))
    return rng.normal(size=(states, 1, actions)), chances / chances.sum(axis=2, keepdims=True)


@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_a_dense_process_is_solved_exactly_and_its_certificate_rechecks(tmp_path, kind):
    rewards, chances = (array.astype(kind) for array in process(0, 14, 3))
    game = StochasticGame.from_arrays(rewards, chances, discount=0.95, start=np.full(14, 1 / 14), terminal=["s3"])
    solution = nc.solve(game, certificate=tmp_path / "proof.json")
    (found,) = solution.equilibria
    assert (solution.method, found.kind) == ("policy iteration, finished exactly", "exact")
    checked = nc.check(game, found.profile)
    assert (checked.gaps, checked.payoffs) == ((0,), found.payoffs)
    assert nc.recheck(tmp_path / "proof.json").valid


@pytest.mark.parametrize("lead", [0, 1, -1])
def test_the_checker_accepts_just_the_policies_without_a_gap(lead):
    """The last action copies the first, but for `lead` units in the last place of its reward."""
    rewards, chances = process(1, 2, 3)
    rewards[..., 0] += 5
    rewards[..., 2], chances[:, 2] = rewards[..., 0] + lead * np.spacing(rewards[..., 0]), chances[:, 0]
    game, accepted = StochasticGame.from_arrays(rewards, chances, discount=0.9), 0
    for actions in product(range(3), repeat=2):
        checked = nc.check(game, {f"s{s}": [np.eye(3)[a]] for s, a in enumerate(actions)})
        found = certify_optimal(game, actions)
        assert (found and found.payoffs) == (checked.payoffs if checked.gaps == (0,) else None)
        accepted += bool(found)
    assert accepted == (1 if lead else 4)
    assert certify_optimal(game, [3, 0]) is None


def test_arrays_are_built_once_and_never_for_another_discount():
    game = StochasticGame.from_arrays(*process(2, 2, 2), discount=0.9)
    assert arrays_of(game) is arrays_of(game)
    assert (arrays_of(game).gamma, arrays_of(game.with_discount(0.5)).gamma) == (0.9, 0.5)
