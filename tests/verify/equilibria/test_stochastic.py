import json
from fractions import Fraction as F
from itertools import product

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import nashcheck
from nashcheck import InputError, StochasticGame, check, load, random_unichain, recheck, solve
from nashcheck.verify.certificates.equilibrium import certify_policy
from nashcheck.verify.equilibria.backends import backend_of
from nashcheck.verify.equilibria.stochastic import candidates, search
from support import CASES, PUBLIC, needs_public_data

FOLDER = CASES / "stochastic"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
TINY = F(1, 10**20)
games = st.builds(
    random_unichain,
    st.integers(1, 5),
    st.lists(st.integers(1, 3), min_size=1, max_size=3),
    seed=st.integers(0, 10**6),
    discount=st.sampled_from([None, None, 0, "19/20", "0.9999"]),
)


def random_policy(game, seed):
    random = np.random.default_rng(seed)
    return game.profile({s.name: [random.multinomial(4, [1 / n] * n) / 4 for n in s.shape] for s in game.states})


@pytest.mark.parametrize("name", [name for name, case in EXPECTED.items() if not case.get("refused")])
def test_cases(name, tmp_path):
    solution = solve(FOLDER / f"{name}.json", certificate=tmp_path / "proof.json")
    (found,) = solution.equilibria
    assert solution.complete == (name in ("prisoners", "biased-pennies", "period-two"))
    assert found.kind == ("enclosed" if "ten" in name else "exact")
    assert max(check(solution.game, found.profile).gaps) <= found.gap <= TINY
    for payoff, expected in zip(found.payoffs, EXPECTED[name].get("payoffs", []), strict=False):
        assert abs(payoff - F(expected)) <= (1e-10 if found.gap else 0)
    assert recheck(tmp_path / "proof.json").valid


def test_omega_holds_in_a_transient_state():
    assert solve(FOLDER / "transient-start.json").equilibria[0].profile["s0"] == ((F(1, 10), F(9, 10)),) * 2
    assert check(FOLDER / "transient-start.json", {"s0": [[1, 0], [1, 0]], "s1": [[0, 1], [0, 1]]}).is_nash


def test_the_big_match():
    with pytest.raises(InputError, match=r"\{s[12]\}.*\{s[12]\}.*discount"):
        solve(FOLDER / "big-match.json")
    assert check("big-match", {"open": [[1, 0], [0.5, 0.5]]}).gaps == (0, F(1, 2))
    assert check("big-match", {"open": [["0.999999", "0.000001"], [0.5, 0.5]]}).gaps == (0, F(1, 2))
    assert check("big-match", {"open": [[1, 0], [0, 1]]}).deviations[0]["open"] == "stop"
    assert solve(load("big-match", discount=0.95)).equilibria[0].payoffs == (10, -10)


@needs_public_data
def test_the_ransomware_game():
    game = load(PUBLIC / "ransomware" / "game.json")
    (found,) = solve(game).equilibria
    assert (found.kind, found.gap <= TINY) == ("bounded", True)
    assert list(map(float, found.payoffs)) == pytest.approx([14.428312251368, -7.951304166580], abs=1e-12)
    rows = [[*map(float, row.payoffs)] for row in nashcheck.policy_table(game, found.profile, {}).values()]
    assert rows[1:] == pytest.approx(np.array([[4.0269, -1.5077], [7.8280, -4.3476], [10.0907, -9.22]]), abs=5e-5)
    assert check(game, PUBLIC / "ransomware" / "equilibrium.json").nash_conv < 1e-10


@pytest.mark.slow
@settings(max_examples=30)
@given(games)
def test_generated_games_are_solved(game):
    (found,) = solve(game, one=True).equilibria
    result = check(game, found.profile)
    assert max(result.gaps) <= found.gap <= TINY
    assert all(abs(a - b) <= found.gap for a, b in zip(result.payoffs, found.payoffs, strict=True))


@pytest.mark.parametrize("seed", range(12))
def test_games_full_of_ties_are_solved(seed):
    random = np.random.default_rng(seed)
    moves = np.eye(4)[random.integers(0, 4, (4, 3, 3))] / 2 + np.eye(4)[0] / 2
    game = StochasticGame.from_arrays(random.integers(0, 2, (4, 2, 3, 3)), moves)
    assert max(check(game, solve(game).equilibria[0].profile).gaps) <= TINY


@pytest.mark.parametrize(("scale", "shift"), [(F(1, 10**30), 0), (10**30, 0), (1, 10**25)])
def test_any_scale_of_rewards(scale, shift):
    random = np.random.default_rng(3)
    paid, moves = random.integers(0, 99, (3, 2, 2)).astype(object), random.dirichlet([1] * 3, (3, 2, 2))
    paid = paid % 9 + 20 * np.eye(2, dtype=int)
    rewards = np.stack([paid, -paid], axis=1)
    plain, moved = (
        solve(StochasticGame.from_arrays(r, moves)).equilibria[0] for r in (rewards, rewards * scale + shift)
    )
    assert (moved.kind, moved.gap <= TINY) == ("enclosed", True)
    assert abs(plain.profile["s0"][0][0] - moved.profile["s0"][0][0]) <= plain.radius + moved.radius


def test_an_enclosure_holds_the_true_irrational_equilibrium():
    case = json.loads((CASES / "three-player.json").read_text())[0]
    (found,) = solve(StochasticGame.repeated(nashcheck.Game(case["payoffs"]))).equilibria
    assert found.kind == "enclosed"
    assert abs(found.profile["s0"][1][0] - (sympy.sqrt(601) - 13) / 24) < found.radius


def test_a_near_equilibrium_without_a_true_one_beside_it_is_not_enclosed():
    """The second action is better, by its tiny chance of a state that pays."""
    moves = [[[1, 0], [1 - F(1, 10**30), F(1, 10**30)]], [[0, 1]]]
    game = StochasticGame.from_arrays([[[0, 0]], [[1]]], moves, discount="1/2")
    for strategy in ((F(1), F(0)), (F(1, 2), F(1, 2))):
        assert certify_policy(game, {"s0": (strategy,), "s1": ((F(1),),)}, [[F(0), F(2)]]).kind == "bounded"


def test_more_starts_find_more_equilibria_and_never_claim_all():
    solution = solve("battle-of-the-sexes", memory=1, discount="1/2", starts=8)
    assert len(solution.equilibria) >= 2
    assert not solution.complete


def test_nothing_uncertified_is_returned(monkeypatch):
    monkeypatch.setattr(candidates, "certify_policy", lambda *arguments, **witnesses: None)
    monkeypatch.setattr(search, "RESTARTS", 2)
    assert solve("prisoners").equilibria == ()


@pytest.mark.parametrize(
    "change",
    [
        lambda claim: claim["profile"]["s0"][0].reverse(),
        lambda claim: claim["profile"].pop("s3"),
        lambda claim: claim["potentials"][0].reverse(),
        lambda claim: claim.pop("potentials"),
        lambda claim: claim["payoffs"].reverse(),
        lambda claim: claim.update(kind="exact"),
        lambda claim: claim.update(gap="1e-60"),
        lambda claim: claim.update(radius="1e-60"),
    ],
)
def test_a_corrupted_certificate_is_rejected(change, tmp_path):
    solve(FOLDER / "zero-sum-ten.json", certificate=tmp_path / "proof.json")
    data = json.loads((tmp_path / "proof.json").read_text())
    change(data["equilibria"][0])
    (tmp_path / "proof.json").write_text(json.dumps(data))
    assert not recheck(tmp_path / "proof.json").valid


@pytest.mark.slow
@given(games, st.integers(0, 99))
def test_exact_gaps_agree_with_the_linear_program_and_the_meter(game, seed):
    policy, gap_function = random_policy(game, seed), backend_of(game).gap_function
    result = check(game, policy)
    gaps, _, payoffs = gap_function.measure(game.layout.flat(policy)[:, None])
    assert [*gaps[:, 0], *payoffs[:, 0]] == pytest.approx([*result.gaps, *result.payoffs], rel=1e-8, abs=1e-6)
    best = {
        name: ([int(a == action) for a in game.states[0].actions[0]], *policy[name][1:])
        for name, action in result.deviations[0].items()
    }
    assert nashcheck.best_response_lp(game, policy, 0) == pytest.approx(check(game, best).payoffs[0], rel=1e-6)


@given(st.integers(0, 10**6))
def test_multichain_gaps_agree_with_trying_every_pure_policy(seed):
    random = np.random.default_rng(seed)
    rewards, moves = random.integers(0, 9, (4, 1, 2)), np.eye(4)[random.integers(0, 4, (2, 4, 2))].mean(axis=0)
    game = StochasticGame.from_arrays(rewards, moves)

    def gains(rows):
        lazy = (np.eye(4) + np.einsum("sa,sat->st", rows, moves)) / 2
        return np.linalg.matrix_power(lazy, 4096) @ (rows * rewards[:, 0]).sum(axis=1)

    policy = random_policy(game, seed)
    best = np.max([gains(np.eye(2)[list(pure)]) for pure in product((0, 1), repeat=4)], axis=0)
    own = gains(np.array([rows[0] for rows in policy.values()], dtype=float))
    assert check(game, policy).gaps[0] == pytest.approx((best - own).max(), abs=1e-8)
    assert nashcheck.best_response_lp(game, policy, 0) == pytest.approx(best[0], abs=1e-6)


@pytest.mark.parametrize(("controller", "discount"), [(0, None), (1, None), (1, 0.9)])
def test_single_controller_games(controller, discount):
    random = np.random.default_rng(controller)
    paid, weights = random.integers(0, 99, (4, 3, 3)), random.integers(1, 9, (4, 3, 4))
    moves = np.stack([weights / weights.sum(axis=2, keepdims=True)] * 3, axis=2 - controller)
    game = StochasticGame.from_arrays(np.stack([paid, 7 - paid], axis=1), moves, discount=discount)
    (found,) = solve(game).equilibria
    assert found.kind == "exact"
    assert nashcheck.single_controller_lp(game) == pytest.approx(found.payoffs[0])
    with pytest.raises(InputError, match="both players"):
        nashcheck.single_controller_lp(FOLDER / "zero-sum-ten.json")


@pytest.mark.parametrize("discount", [None, 0.9])
def test_the_program_in_numbers_and_in_symbols(discount):
    program = nashcheck.SobelFilarProgram(load(FOLDER / "period-two.json", discount=discount))
    policy = solve(program.game).equilibria[0].profile
    gains, values = program.own_values(policy)
    assert program.delta(policy, gains, values) == program.violation(policy, gains, values) == 0
    symbolic = program.symbolic()
    point = dict(zip(sympy.flatten(symbolic.policy.values()), sympy.flatten(policy.values()), strict=True))
    point |= dict(zip(sympy.flatten([symbolic.gains, symbolic.values]), sympy.flatten([gains, values]), strict=True))
    assert symbolic.delta.subs(point) == 0
    assert all(constraint.subs(point) for constraint in symbolic.constraints)
    uniform = (program.game.uniform(), *program.own_values(program.game.uniform()))
    assert (program.delta(*uniform), program.violation(*uniform)) == (0, F(3, 4))
