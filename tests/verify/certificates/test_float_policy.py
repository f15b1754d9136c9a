"""The checker of policies in floats, against exact gaps, and on damaged certificates."""

from contextlib import suppress
from fractions import Fraction

import numpy as np
import pytest

from nashcheck import InputError, StochasticGame, check, exploitability, load, recheck, solve
from nashcheck.core import limits
from nashcheck.games.formats.npz.archive import read_archive, write_archive
from nashcheck.games.stochastic.flat_policy import FlatPolicy
from nashcheck.verify.certificates.float_bound import Interval, Residuals
from nashcheck.verify.certificates.float_policy import prove_bounds
from nashcheck.verify.equilibria.stochastic.gaps.large_totals import swept_gaps
from support import ROOT, random_episodes, rough_policy

STORED = ROOT / "tests" / "stored" / "format-3"


def ill_scaled(seed, discount):
    """Rewards of any size around any centre, and chances down to 1e-20."""
    random = np.random.default_rng(seed)
    shape = (4, *random.integers(1, 4, random.integers(1, 4)))
    players, sizes = len(shape) - 1, 10.0 ** random.integers(-150, 150) * np.array([1, 1e-12, 1e9])
    rewards = random.normal(size=(4, players, *shape[1:])) * random.choice(sizes, (4, players, *shape[1:]))
    weights = random.random((*shape, 4)) * random.choice([1, 1, 1e-20], (*shape, 4))
    moves = weights / weights.sum(axis=-1, keepdims=True)
    return StochasticGame.from_arrays(rewards + random.choice([0, *sizes]), moves, discount=discount)


def is_sound(game, policy, lower, upper):
    """None if nothing is proved. The exact payoffs and gaps are those from each state in turn."""
    try:
        bounds = prove_bounds(game, policy, lower, upper)
    except ValueError:
        return None
    for s in range(len(game.states)):
        exact = check(game.amended(start=((s, Fraction(1)),)), dict(FlatPolicy(game, policy)))
        for k, (payoff, gain) in enumerate(zip(exact.payoffs, exact.start_gaps, strict=True)):
            low, high = (Fraction(end[k, s]) for end in bounds.payoffs)
            if not (low <= payoff and payoff + gain <= high and gain <= bounds.gaps[k]):
                return False
    return True


@pytest.mark.parametrize("discount", ["9/10", "0.999999", "average"])
@pytest.mark.parametrize("seed", [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 30))])
def test_bounds_hold_where_rounding_is_all_that_is_left(seed, discount):
    """The potentials are the policy's own values, so a bound that left out rounding would fail half the time."""
    game = ill_scaled(seed, discount)
    policy = game.layout.flat(rough_policy(game, seed))
    rows = [FlatPolicy(game, policy).floats(s) for s in range(4)]
    weights = np.concatenate([np.prod(np.meshgrid(*own, indexing="ij"), axis=0).ravel() for own in rows])
    gather = np.kron(np.eye(4), np.ones(len(weights) // 4)) * weights
    system = np.eye(4) - float(game.criterion.gamma) * (gather @ game.table.transitions) + np.eye(4)[0]
    assert is_sound(game, policy, np.linalg.solve(system, gather @ game.table.rewards).T.copy(), None)


@pytest.mark.parametrize("size", [1e-320, 1e-199, 1, 1e300])
def test_a_large_game_has_its_gaps_within_the_error_at_any_scale(size, monkeypatch):
    random = np.random.default_rng(0)
    rewards, moves = size * random.normal(size=(3, 2, 2, 2)), random.dirichlet([1] * 3, (3, 2, 2))
    game = StochasticGame.from_arrays(rewards, moves, discount=0.999)
    exact = sum(check(game, "uniform").gaps)
    monkeypatch.setattr(limits, "STATES", 2)
    found = exploitability(game, "uniform")
    assert abs(Fraction(found.nash_conv[0]) - exact) <= found.error < max(exact / 10**6, 1e-315)  # Subnormals blur.


def test_an_overflow_proves_nothing():
    """The second row gains 1e300, though against a column that is hardly ever played its return overflows."""
    rewards, policy = [[[[0, 0], [1e300, -1.7e308]], [[0, 0], [0, 0]]]], np.array([1, 0, 1, 1e-200])
    game = StochasticGame.from_arrays(rewards, np.ones((1, 2, 2, 1)), discount=0.5)
    assert is_sound(game, policy, np.array([[-5e307], [0]]), None) is None
    assert is_sound(game, policy, np.zeros((2, 1)), None)


@pytest.mark.slow
def test_a_bound_that_is_all_rounding_is_proved_again_from_fractions(tmp_path):
    """Their nearest floats are not the chances that the search had, which were divided by their sum."""
    for seed in range(40):
        random = np.random.default_rng(seed)
        rewards, moves = random.normal(size=(3, 1, 2)), random.dirichlet([0.3] * 3, (3, 2)) * (1 + 1e-7)
        game = StochasticGame.from_arrays(rewards, moves, discount=0.9)
        solve(game, epsilon="1e-11", certificate=tmp_path / "proof.json")
        assert recheck(tmp_path / "proof.json").valid


def loops(seed):
    """One player, whose moves are mostly free and certain. Some cost, and some pay on the way to the end."""
    random = np.random.default_rng(seed)
    moves = np.eye(4)[random.integers(4, size=(2, 4, 2))]
    moves = np.where(random.random((4, 2, 1)) < 0.7, moves[0], moves.mean(axis=0))
    moves[0, 0] = np.eye(4)[0]
    rewards = np.where(moves[..., 3] > 0, random.integers(-1, 2, (4, 2)), -1 * (random.random((4, 2)) < 0.1))
    rewards[0, 0] = 0
    return StochasticGame.from_arrays(rewards[:, None], moves, discount=1, terminal=["s3"])


def test_wrong_potentials_and_policies_prove_nothing_false_among_free_loops():
    outcomes = []
    for seed in range(12):
        with suppress(InputError):
            game, random = loops(seed), np.random.default_rng(seed)
            claim = solve(game, epsilon="0.1").equilibria[0].claim
            for _ in range(25):
                policy = np.r_[np.eye(2)[random.integers(2, size=3)].ravel(), 1]
                policy = np.where(np.r_[(random.random(3) < 0.3).repeat(2), True], policy, claim.policy)
                shifts = random.choice([0, 0, 0, 0, 1, -1], (2, 1, 1)) * random.choice([0, 1, 1, 1], (2, 1, 4))
                outcomes.append(is_sound(game, policy, *(shifts + np.stack([claim.potentials, claim.upper]))))
    assert False not in outcomes
    assert min(outcomes.count(True), outcomes.count(None)) > 30


@pytest.mark.slow
def test_a_mixture_is_bounded_on_both_sides_among_free_loops():
    proved, swept = [], []
    for seed in range(30):
        with suppress(InputError):
            game, random = loops(seed), np.random.default_rng(seed)
            policy = game.layout.flat(rough_policy(game, seed))
            starts = (game.amended(start=((s, Fraction(1)),)) for s in range(4))
            checks = [check(each, dict(FlatPolicy(game, policy))) for each in starts]
            low, high = swept_gaps(game, policy[:, None], 0)
            swept.append(np.isfinite(high).all())
            assert not any(
                low[2 + s, 0] > own.start_gaps[0] or high[2 + s, 0] < own.start_gaps[0] for s, own in enumerate(checks)
            )
            values = np.array([[float(own.payoffs[0])] for own in checks])
            residuals = Residuals(game, game.table.rewards[:, 0], policy[:, None], 0)
            for shift in random.choice([0, 0, 1, 2, 3, -1], (100, 2, 4, 1)) * np.array([[[-0.5]], [[0.5]]]):
                shift[:, 3] = 0
                with np.errstate(invalid="ignore"):
                    low, high = residuals.payoffs(Interval(*(values + shift)), best=(False, False))
                proved.append(np.isfinite(low).all())
                assert not ((low > values + 1e-9) | (high < values - 1e-9)).any()
    assert sum(swept) > 15
    assert 15 < sum(proved) < len(proved)


@pytest.mark.parametrize(("paid", "policy", "low", "high"), [(1, [1, 0], 0.5, 2), (-1, [0, 1], -2, -0.5)])
def test_a_loop_earns_nothing(paid, policy, low, high):
    """Staying never earns the pay of leaving, and always escapes its cost, though d is 0 for any potential."""
    game = StochasticGame.from_arrays([[[0, paid]], [[0]]], [[[1, 0], [0, 1]], [[0, 1]]], discount=1)
    policy = np.array([*policy, 1.0])
    assert is_sound(game, policy, np.array([[low, 0.0]]), np.array([[high, 0.0]])) is None
    assert is_sound(game, policy, np.array([[min(low, 0), 0.0]]), np.array([[max(high, 0), 0.0]]))


@pytest.mark.parametrize("name", ["float-policy-certificate.npz", "float-policy-certificate.json"])
def test_stored_certificates(name):
    result = recheck(STORED / name)
    assert (result.valid, [claim.tag for claim in result.confirmed]) == (True, ["float-policy"])


@pytest.mark.parametrize("game", ["chicken", "kuhn-poker", random_episodes(1)])
def test_an_archive_holds_any_claim(game, tmp_path):
    for name in ("proof.npz", "proof.json"):
        solve(game, certificate=tmp_path / name)
    archived, written = recheck(tmp_path / "proof.npz"), recheck(tmp_path / "proof.json")
    assert (archived.valid, archived.confirmed) == (True, written.confirmed)


def test_both_kinds_of_file_hold_the_same_claim(tmp_path):
    game = load("big-match", discount="9/10")
    for name in ("proof.npz", "proof.json"):
        (found,) = solve(game, epsilon="1e-6", certificate=tmp_path / name).equilibria
        assert recheck(tmp_path / name).confirmed == (found.claim,)


def _first(value):
    def damage(array):
        array.flat[0] = value
        return array

    return damage


DAMAGES = {
    "nan": _first(np.nan),
    "inf": _first(np.inf),
    "-inf": _first(-np.inf),
    "negative": _first(-1e6),
    "huge": _first(1e308),
    "halved": lambda array: array / 2,
    "zero": lambda array: array * 0,
    "short": lambda array: array[..., :-1],
    "deep": lambda array: array[None],
    "scalar": lambda array: np.array(array.flat[0]),
    "single": lambda array: array.astype(np.float32),
    "whole": lambda array: array.astype(int),
}


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("key", ["policy", "potentials", "upper"])
def test_a_damaged_array_is_rejected(key, damage, tmp_path):
    header, arrays = read_archive(STORED / "float-policy-certificate.npz")
    arrays[f"claims[0].{key}"] = DAMAGES[damage](arrays[f"claims[0].{key}"].copy())
    write_archive(tmp_path / "proof.npz", header, arrays)
    assert not recheck(tmp_path / "proof.npz").valid


def test_a_changed_game_or_bound_is_rejected(tmp_path):
    header, arrays = read_archive(STORED / "float-policy-certificate.npz")
    write_archive(path := tmp_path / "proof.npz", header, arrays | {"rewards": arrays["rewards"] * 1.001})
    assert not recheck(path).valid
    header["certificate"]["claims"][0]["nash_conv"] = "1e-12"
    write_archive(path, header, arrays)
    assert "prove only" in recheck(path).problems[0]
    write_archive(path, header, {name: array for name, array in arrays.items() if "policy" not in name})
    with pytest.raises(InputError, match="policy: this key is missing"):
        recheck(path)
    write_archive(path, header | {"certificate": header["certificate"] | {"format": 4}}, arrays)
    with pytest.raises(InputError, match="format is not known"):
        recheck(path)
    write_archive(path, header | {"certificate": [1]}, arrays)
    with pytest.raises(InputError, match="Write the certificate again"):
        recheck(path)
