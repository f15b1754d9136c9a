"""Stochastic games solved in floats, to an epsilon that the exact check must confirm."""

import json
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

import nashcheck
from nashcheck import InputError, StochasticGame, check, exploitability, recheck, solve
from nashcheck.core import limits
from nashcheck.verify.certificates.float_policy import prove_bounds
from nashcheck.verify.equilibria.solution import known_digits
from nashcheck.verify.equilibria.stochastic import backend, methods, search
from nashcheck.verify.equilibria.stochastic.within import policy_iteration
from support import command, random_episodes

EPSILON = Fraction(1, 10**6)


def random_game(seed, kind, discount, states=8, scale=1.0, shift=0.0):
    """With ragged numbers of actions. Under total reward the last state ends play, and every move may lead there."""
    random, rewards, transitions = np.random.default_rng(seed), [], []
    players = {"alone": 1, "three": 3}.get(kind, 2)
    for s in range(states):
        shape = random.integers(1, 4, players)
        if kind == "turns":
            shape[s % 2] = 1
        paid = random.normal(size=(players, *shape)) * scale + shift
        paid[1:] = {"opposed": -paid[0], "turns": -paid[0], "three": paid[0]}.get(kind, paid[1:])
        weights = random.random((*shape, states)) * (random.random((*shape, states)) < 0.3)
        weights[..., -1] += 0.1
        rewards.append(paid)
        transitions.append(weights / weights.sum(axis=-1, keepdims=True))
    terminal = [f"s{states - 1}"] * (discount == 1)
    return StochasticGame.from_arrays(rewards, transitions, discount=discount, terminal=terminal)


def lake(side, holes=0.0, seed=0, *, cost=False, discount=1):
    """A slippery grid, with a pay of 1 for reaching the last cell, or a cost of 1 for each step before it."""
    count, (row, column) = side**2, np.divmod(np.arange(side**2), side)
    steps = ((0, -1), (1, 0), (0, 1), (-1, 0))
    ahead = np.transpose([(row + a).clip(0, side - 1) * side + (column + b).clip(0, side - 1) for a, b in steps])
    cells, ends = ahead[:, (np.arange(4)[:, None] + [-1, 0, 1]) % 4], np.random.default_rng(seed).random(count) < holes
    ends[[0, -1]] = False, True
    cells[ends] = np.flatnonzero(ends)[:, None, None]
    rewards = (np.full((count, 4), -1) if cost else (cells == count - 1).mean(axis=2)) * ~ends[:, None]
    moves = sparse.coo_array((np.full(cells.size, 1 / 3), (np.arange(cells.size) // 3, cells.ravel())))
    return StochasticGame.from_arrays(rewards[:, None], moves.tocsr(), discount=discount)


def assert_confirmed(game, epsilon=EPSILON, kind="approximate"):
    solution = solve(game, epsilon=epsilon)
    (found,) = solution.equilibria
    exact = check(game, found.profile)
    assert (solution.holds, found.kind) == (True, kind)
    assert exact.nash_conv <= solution.nash_conv <= epsilon
    assert max(exact.gaps) <= found.gap
    assert all(abs(true - stated) <= found.gap for true, stated in zip(exact.payoffs, found.payoffs, strict=True))
    return found


@pytest.mark.parametrize("discount", ["9/10", "999/1000", "average", 1])
@pytest.mark.parametrize("kind", ["alone", "opposed", "turns", "general", "three"])
def test_the_exact_check_confirms_the_bound(kind, discount):
    cycles = (kind, discount) == ("general", 1)  # Both searches in floats do, so the exact one takes over.
    assert_confirmed(random_game(0, kind, discount), kind="enclosed" if cycles else "approximate")


@pytest.mark.parametrize(("scale", "shift"), [(1e-100, 0), (1e100, 0), (1, 1e6)])
def test_epsilon_is_in_the_units_of_the_game(scale, shift):
    assert_confirmed(random_game(1, "opposed", "9/10", scale=scale, shift=shift), Fraction(scale) / 10**5)


@pytest.mark.parametrize(("holes", "seed"), [(0, 0), (0.1, 1), (0.2, 2), (0.3, 3)])
def test_a_goal_is_reached_through_free_loops(holes, seed):
    game = lake(6, holes, seed)
    assert game.criterion.free_loops
    assert_confirmed(game)


@pytest.mark.parametrize("seed", range(6))
def test_two_take_turns_among_free_loops(seed):
    random, rewards, transitions = np.random.default_rng(seed), [], []
    for s in range(9):
        moves = np.eye(9)[random.integers(9, size=(2, 3))].mean(axis=0)
        moves[0] = np.eye(9)[s if s < 2 else random.integers(7)]
        paid = moves[:, 8] * (-1) ** seed
        rewards.append(np.reshape([paid, -paid], (2, 3, 1) if s % 2 else (2, 1, 3)))
        transitions.append(moves.reshape(*rewards[-1].shape[1:], 9))
    game = StochasticGame.from_arrays(rewards, transitions, discount=1, terminal=["s7", "s8"])
    assert game.criterion.free_loops
    assert_confirmed(game)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(50))
def test_two_take_turns_where_ends_are_rare(seed):
    random, count = np.random.default_rng(seed), 40
    shapes = random.integers(1, 6, (count, 2))
    shapes[np.arange(count), random.integers(2, size=count)] = 1
    rewards, transitions = [], []
    for shape in shapes:
        successors = np.eye(count)[random.integers(count, size=(*shape, 2))]
        transitions.append((random.dirichlet([1, 1], shape)[..., None] * successors).sum(axis=2))
        rewards.append([transitions[-1][..., -1], -transitions[-1][..., -1]])
    assert_confirmed(StochasticGame.from_arrays(rewards, transitions, discount=1, terminal=["s38", "s39"]))


def lingering(count):
    """Either action leads to the goal in the end, but the second takes some 3^count steps."""
    steps = np.clip(np.arange(count)[:, None] + [-1, 1], 0, count - 1)
    moves = np.array([[0.25, 0.75], [0.75, 0.25]]) @ np.eye(count)[steps]
    return StochasticGame.from_arrays(moves[:, None, :, -1], moves, discount=1, terminal=[f"s{count - 1}"])


def test_play_may_linger_for_longer_than_floats_can_count():
    game = lingering(60)
    assert not game.criterion.free_loops
    claim = assert_confirmed(game).claim
    with pytest.raises(ValueError, match="do not bound"):
        prove_bounds(game, claim.policy, claim.potentials, np.minimum(claim.upper, 0.999))


def test_lingering_play_is_solved_exactly_too():
    (found,) = solve(lingering(60), one=True).equilibria
    assert (found.kind, found.payoffs) == ("exact", (1,))


def test_where_value_iteration_fails_one_player_gets_exact_policy_iteration(monkeypatch):
    monkeypatch.setattr(methods, "MOST_EXACT_STATES", 10)
    monkeypatch.setattr(search, "by_value_iteration", lambda *_: None)
    solution = solve(lingering(120), one=True)
    assert (solution.method, solution.equilibria[0].payoffs) == ("exact strategy iteration", (1,))


def test_a_change_of_policy_spreads_round_a_long_ring():
    """Only the first state pays more for staying, and each other one sees that only once its neighbour has."""
    count = 400
    rewards = np.tile([1.0, 0.99], (count, 1, 1))
    rewards[0, 0, 0] = 1.01
    moves = np.eye(count)[(np.arange(count)[:, None] + [0, -1]) % count]
    (found,) = solve(StochasticGame.from_arrays(rewards, moves, discount="0.9999"), epsilon="1e-4").equilibria
    assert found.kind == "approximate"
    assert found.policy[0].argmax(axis=1).tolist() == [0] + [1] * (count - 1)


def test_values_that_only_diffuse_are_found_by_a_linear_solve():
    count = 300
    moves = sparse.diags_array([[0.5] * (count - 1)] * 2, offsets=[-1, 1]).tolil()
    moves[0, 0], moves[-1] = 0.5, np.eye(count)[-1]
    game = StochasticGame.from_arrays(np.r_[-np.ones(count - 1), 0].reshape(-1, 1, 1), moves.tocsr())
    (found,) = solve(game, epsilon="0.01").equilibria
    assert abs(found.payoffs[0] + count * (count - 1)) <= found.gap <= Fraction(1, 100)


def test_a_game_in_which_newtons_method_cycles():
    """That of van der Wal (1978)."""
    rewards = np.array([[3, 6], [2, 1]])
    stay = np.array([[1, 1 / 3], [1, 1]])
    moves = [np.stack([stay, 1 - stay], axis=-1), [[[0, 1]]]]
    game = StochasticGame.from_arrays([[rewards, -rewards], [[[0]], [[0]]]], moves, discount="3/4")
    assert abs(assert_confirmed(game).payoffs[0] - 8) < EPSILON


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(25))
def test_any_episodes_end_within_epsilon_or_say_not(seed):
    game = random_episodes(seed)
    solution = solve(game, epsilon=EPSILON)
    assert solution.holds
    assert check(game, solution.equilibria[0].profile).nash_conv <= solution.nash_conv


def test_the_policy_and_values_are_arrays():
    game = random_game(2, "opposed", "9/10")
    (found,) = solve(game, epsilon=EPSILON).equilibria
    assert [own.shape for own in found.policy] == [(8, 3), (8, 3)]
    for s, state in enumerate(game.states):
        for own, exact in zip(found.policy, found.profile[state.name], strict=True):
            assert own[s] == pytest.approx([*map(float, exact), *[0] * (3 - len(exact))])
        there = check(game.amended(start=((s, Fraction(1)),)), found.profile).payoffs
        assert found.values[s] == pytest.approx(list(map(float, there)), abs=float(found.gap))
    assert exploitability(game, found.profile).nash_conv[0] <= EPSILON
    assert check(game, nashcheck.to_json(solve(game, epsilon=EPSILON))["equilibria"][0]).nash_conv <= found.nash_conv


def test_an_epsilon_below_rounding_takes_the_exact_search():
    solution = solve(random_game(3, "alone", "9/10"), epsilon="1e-25")
    assert (solution.holds, solution.equilibria[0].kind, solution.closest) == (True, "exact", None)


@pytest.fixture
def few_states(monkeypatch):
    monkeypatch.setattr(limits, "STATES", 20)


def test_past_the_limit_an_epsilon_is_picked_and_stated(few_states):
    solution = solve(lake(9, cost=True, discount="9/10"))
    assert (solution.holds, solution.epsilon) == (True, Fraction(1, 10**5))
    assert "within 1e-5" in solution.reason
    assert "picked because the game has over 20 states" in solution.reason
    assert "1 approximate equilibrium" in nashcheck.to_html(solution)
    assert "profile" not in nashcheck.to_json(solution)["equilibria"][0]


def test_past_the_limit_an_epsilon_below_rounding_is_not_met(few_states):
    solution = solve(lake(5, cost=True), epsilon="1e-25")
    assert (solution.holds, solution.equilibria) == (False, ())
    assert "which is not within 1e-25" in solution.reason
    assert "Give a larger epsilon" in solution.reason
    assert 0 < solution.closest.gap < 1e-9
    json.dumps(nashcheck.to_json(solution))


def test_past_the_limit_gains_that_differ_by_state_are_undecided(few_states):
    game = StochasticGame.from_arrays(np.arange(1, 31).reshape(30, 1, 1), sparse.eye_array(30), discount="average")
    solution = solve(game, epsilon=EPSILON)
    assert (solution.holds, solution.equilibria) == (False, ())
    assert "the same from every state" in solution.reason
    assert "Rounding" not in solution.reason


def test_past_the_limit_a_search_that_cycles_says_so(few_states, tmp_path):
    """Jordan's three players, each of whom would match the next, but for the last."""
    a, b, c = np.indices((2, 2, 2))
    rewards = np.broadcast_to(1.0 * np.array([a == b, b == c, c != a]), (30, 3, 2, 2, 2))
    solution = solve(StochasticGame.from_arrays(rewards, np.full((30, 2, 2, 2, 30), 1 / 30), discount="1/2"))
    assert (solution.holds, solution.equilibria) == (False, ())
    assert "need not converge" in solution.reason
    nashcheck.export(solution, tmp_path)
    assert 0 < exploitability(solution.game, tmp_path / "policy.npz").nash_conv[0] <= sum(solution.closest.gaps)


def test_past_the_limit_a_search_that_stalls_gives_up(few_states, monkeypatch):
    monkeypatch.setattr(policy_iteration, "_PATIENCE", 0)
    monkeypatch.setattr(policy_iteration, "_PATIENCE_EACH", 0)
    solution = solve(lake(20, cost=True, discount="0.9999"))
    assert (solution.holds, solution.equilibria) == (False, ())
    assert "stopped improving" in solution.reason


def test_past_the_limit_several_starts_are_refused(few_states):
    with pytest.raises(InputError, match="--starts needs the exact search"):
        solve(lake(5), starts=2, epsilon=EPSILON)


@pytest.mark.parametrize(
    ("payoff", "gap", "text"),
    [
        ("0.467883374", "6.18e-6", "0.467883"),
        ("-7e-8", "1e-6", "0"),
        ("1234.5", "20", "1230"),
        ("1/3", "1e-40", "0.333333333"),
    ],
)
def test_a_payoff_is_shown_to_the_place_that_is_proved(payoff, gap, text):
    assert known_digits(Fraction(payoff), Fraction(gap), 9) == text


def test_the_exact_search_that_follows_floats_has_a_limit(monkeypatch):
    monkeypatch.setattr(backend, "_FALLBACK_BUDGET", 0)
    monkeypatch.setattr(backend, "_FALLBACK_EACH", 1)
    solution = solve(random_game(3, "alone", "9/10"), epsilon="1e-25")
    assert (solution.holds, solution.stopped) == (False, None)
    assert "Give a larger epsilon" in solution.reason
    assert "reached its limit on work" in solution.notes[-1]


def test_a_picked_epsilon_is_one_that_rounding_allows(few_states, monkeypatch):
    game = random_game(1, "alone", "9/10", states=30, shift=1e10)
    solution = solve(game)
    assert solution.holds
    assert Fraction(1, 1000) <= solution.epsilon < 10 * solution.nash_conv
    monkeypatch.undo()
    assert check(game, solution.equilibria[0].profile).nash_conv <= solution.nash_conv


def test_a_large_game_is_refused_json_before_the_work(few_states, tmp_path):
    with pytest.raises(InputError, match=r"ends in \.npz"):
        solve(lake(5), certificate=tmp_path / "proof.json", progress=pytest.fail)
    for _ in range(2):
        solve(lake(5), certificate=tmp_path / "proof.npz")
    assert "NashConv is at most" in recheck(tmp_path / "proof.npz").reason


def test_the_export_has_the_arrays(tmp_path):
    game = lake(9, cost=True)
    solution = solve(game, epsilon=EPSILON)
    for _ in range(2):
        nashcheck.export(solution, tmp_path)
    assert np.array_equal(np.load(tmp_path / "values.npy"), solution.equilibria[0].values)
    assert exploitability(game, tmp_path / "policy.npz").nash_conv[0] <= EPSILON


@pytest.mark.slow
def test_the_command_under_a_time_limit(tmp_path):
    nashcheck.save(lake(5, 0.1), tmp_path / "game.npz")
    arguments = ("--epsilon", "1e-6", "--time-limit", "100", "--certificate", "proof.npz")
    done = command("solve", "game.npz", *arguments, cwd=tmp_path)
    assert (done.returncode, "1 approximate equilibrium" in done.stdout) == (0, True)
    assert command("recheck", "proof.npz", cwd=tmp_path).returncode == 0
