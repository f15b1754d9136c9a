"""Total reward where play can loop at no cost, against the limit of discounted values of every pure policy."""

import json
import random
import runpy
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from flint import fmpq, fmpq_mat

import nashcheck as nc
from nashcheck.games.layout import pure
from nashcheck.games.stochastic.states import Outcome, State, terminal_state
from nashcheck.verify.certificates.equilibrium import certify_totals
from nashcheck.verify.equilibria.backends import backend_of

SMALL = ["SFFF", "FHFH", "FFFH", "HFFG"]
LARGE = ["SFFFFFFF", "FFFFFFFF", "FFFHFFFF", "FFFFFHFF", "FFFHFFFF", "FHHFFFHF", "FHFFHFHF", "FFFHFFFG"]
ALMOST_ONE, CLOSE = 1 - fmpq(1, 10**40), Fraction(1, 10**12)


def moves(rows, cell, action, success=1 / 3):
    """As Gymnasium lists them: the chance, the next cell, the reward, and whether play has ended."""
    if rows[cell[0]][cell[1]] in "HG":
        return [(1.0, cell, 0, True)]
    size, slip, found = len(rows), (1 - success) / 2, []
    for turn, chance in ((-1, slip), (0, success), (1, slip)):
        down, right = [(0, -1), (1, 0), (0, 1), (-1, 0)][(action + turn) % 4]
        r, c = min(max(cell[0] + down, 0), size - 1), min(max(cell[1] + right, 0), size - 1)
        found.append((chance, (r, c), int(rows[r][c] == "G"), rows[r][c] in "HG"))
    return found


def lake(rows, success=1 / 3, **more):
    return nc.StochasticGame.explore((0, 0), lambda cell, play: moves(rows, cell, play[0], success), [range(4)], **more)


def in_arrays():
    rewards, transitions = np.zeros((16, 1, 4)), np.zeros((16, 4, 16))
    for s, action in np.ndindex(16, 4):
        for chance, (r, c), paid, _ in moves(SMALL, divmod(s, 4), action):
            transitions[s, action, 4 * r + c] += chance
            rewards[s, 0, action] += chance * paid
    return nc.StochasticGame.from_arrays(rewards, transitions)


def with_turns(players=1, **more):
    """The state says whose turn it is, so play never stands still, even at the goal."""

    def step(state, play):
        return [(p, (to, 1 - state[1]), [paid] * players) for p, to, paid, _ in moves(SMALL, state[0], play[0])]

    return nc.StochasticGame.explore(((0, 0), 0), step, [range(4)] * players, **more)


def lingering():
    """At the goal one may stay or leave."""

    def step(cell, play):
        if cell == (3, 3):
            return (cell if play[0] else None), 0
        return [outcome[:3] for outcome in moves(SMALL, cell, play[0])]

    return nc.StochasticGame.explore((0, 0), step, [range(4)])


def random_game(seed):
    """Rewards of either sign on ending, and in some games with one player, moves that cost."""
    draw = random.Random(seed)
    players, size = draw.choice([1, 2, 2]), draw.randint(2, 5)

    def outcomes():
        targets = [draw.randrange(size + 1) for _ in range(draw.choice([1, 1, 2]))]
        cost = players == 1 and seed % 2 and draw.random() < 0.3
        paid = [Fraction(draw.randint(-2, 2) if to == size else -cost) for to in targets]
        return tuple(
            Outcome(to, Fraction(1, len(targets)), (r, -r)[:players]) for to, r in zip(targets, paid, strict=True)
        )

    def state(s):
        mover = draw.randrange(players)
        return State(f"s{s}", tuple(("a", "b")[: 1 + (k == mover)] for k in range(players)), (outcomes(), outcomes()))

    return nc.StochasticGame((*map(state, range(size)), terminal_state("end", size, players)), ("x", "y")[:players], 1)


def paid_on_the_way(seed):
    """Any move may pay, and play need not end. It drifts forwards, so few of the paid moves can recur."""
    draw = random.Random(seed)
    players, size = draw.choice([1, 2, 2]), draw.randint(2, 4)

    def outcomes(s):
        targets = [draw.randrange(max(s - 1, 0), size + 2) for _ in range(draw.choice([1, 1, 2]))]
        paid = [Fraction(draw.choice([0, 0, -2, -1, 1, 2]) * (to > s)) for to in targets]
        return tuple(
            Outcome(to, Fraction(1, len(targets)), (r, -r)[:players]) for to, r in zip(targets, paid, strict=True)
        )

    def state(s):
        mover = draw.randrange(players)
        menu = tuple(("a", "b")[: 1 + (k == mover)] for k in range(players))
        return State(f"s{s}", menu, (outcomes(s), outcomes(s)))

    cycle = (terminal_state(f"s{s}", to, players) for s, to in ((size, size + 1), (size + 1, size)))
    return nc.StochasticGame((*map(state, range(size)), *cycle), ("x", "y")[:players], 1)


def totals(game, joints):
    """The first player's, to about thirty digits. An endless cost is a huge negative number."""
    size = len(game.states)
    system, rewards = fmpq_mat(size, size), fmpq_mat(size, 1)
    for s, (state, joint) in enumerate(zip(game.states, joints, strict=True)):
        system[s, s] += 1
        for to, chance, paid in state.outcomes[joint]:
            system[s, to] -= ALMOST_ONE * fmpq(*chance.as_integer_ratio())
            rewards[s, 0] += fmpq(*(chance * paid[0]).as_integer_ratio())
    return [Fraction(int(value.p), int(value.q)) for value in system.solve(rewards).entries()]


def assert_agrees_with_brute_force(build, seed):
    try:
        game = build(seed)
    except nc.InputError:
        return False
    table = {joints: totals(game, joints) for joints in product(*(range(len(s.outcomes)) for s in game.states))}

    def gaps(joints):
        for k in range(len(game.players)):
            fixed = [s for s, state in enumerate(game.states) if state.shape[k] == 1]
            others = (values for other, values in table.items() if all(other[s] == joints[s] for s in fixed))
            yield max((-1) ** k * (a - b) for values in others for a, b in zip(values, table[joints], strict=True))

    def policy(joints):
        return {s.name: tuple(pure(j % n, n) for n in s.shape) for s, j in zip(game.states, joints, strict=True)}

    optimal = [joints for joints in table if max(gaps(joints)) < CLOSE]
    found = nc.solve(game, one=True).equilibria[0]
    assert found.kind == "exact"
    assert abs(found.payoffs[0] - table[optimal[0]][0]) < CLOSE
    assert nc.check(game, found.profile).holds
    listed = [each.profile for each in nc.solve(game, pure=True).equilibria]
    wanted = [policy(joints) for joints in optimal if not any(joints[s] for s in game.terminals)]
    assert len(listed) == len(wanted)
    assert all(each in listed for each in wanted)
    gap_function = backend_of(game).gap_function
    for joints in random.Random(seed).sample(list(table), 4):
        expected = pytest.approx([float(gap) if gap < 1 / CLOSE else float("inf") for gap in gaps(joints)], abs=1e-9)
        assert list(map(float, nc.check(game, policy(joints)).gaps)) == expected
        assert gap_function.gaps(game.layout.flat(policy(joints))[:, None]).ravel().tolist() == expected
    # Neither a policy's own values nor the optimal ones may pass it, unless it is optimal.
    for joints in table.keys() - optimal:
        for values in (table[joints], table[optimal[0]]):
            h = [value.limit_denominator(10**6) for value in values]
            assert not certify_totals(game, policy(joints), [h, [-value for value in h]][: len(game.players)])
    return game.criterion.free_loops


@pytest.mark.slow
@pytest.mark.parametrize("build", [random_game, paid_on_the_way])
def test_random_games_agree_with_brute_force(build):
    assert sum(assert_agrees_with_brute_force(build, seed) for seed in range(40)) > 20


@pytest.mark.parametrize(("rows", "success", "value"), [(SMALL, 1 / 3, "14/17"), (SMALL, 1, 1), (LARGE, 1 / 3, 1)])
def test_frozen_lake(rows, success, value, tmp_path):
    game = lake(rows, success)
    (found,) = nc.solve(game, certificate=tmp_path / "proof.json").equilibria
    assert (found.payoffs, found.kind) == ((Fraction(value),), "exact")
    (tmp_path / "check.py").write_text(nc.checker())
    assert runpy.run_path(str(tmp_path / "check.py"))["main"]([str(tmp_path / "proof.json")]) == 0
    assert nc.recheck(tmp_path / "proof.json").valid


@pytest.mark.parametrize("build", [in_arrays, with_turns, lingering])
def test_a_goal_needs_no_criterion_however_it_is_written(build):
    assert nc.solve(build()).equilibria[0].payoffs == (Fraction(14, 17),)


def test_a_cold_logit_policy_reaches_a_goal_that_is_a_cycle():
    game = with_turns()
    assert nc.check(game, nc.logit_equilibrium(game, "1/100").profile).start_gaps[0] < 0.01


def test_averages_that_are_all_zero_are_taken_only_on_request(tmp_path):
    with pytest.raises(nc.InputError, match="every policy has average reward 0"):
        nc.check(with_turns(players=2), "uniform")
    nc.save(with_turns(discount="average"), tmp_path / "game.json")
    assert nc.check(tmp_path / "game.json", "uniform").payoffs == (0,)


def test_steps_that_cost_are_totalled_though_waiting_is_free():
    def step(cell, play):
        return (None, 10) if cell == 3 else (cell + play[0], -abs(play[0]))

    game = nc.StochasticGame.explore(0, step, lambda cell: [[0, 1, -1][: 2 + (cell > 0)]])
    assert nc.solve(game).equilibria[0].payoffs == (7,)


def test_only_a_flag_may_follow_the_rewards():
    with pytest.raises(nc.InputError, match="only True or False"):
        nc.StochasticGame.explore(0, lambda *_: [(1, 0, 2, 3)], [[0]])


def test_a_greedy_policy_that_loops_has_its_true_gap():
    game = nc.StochasticGame.explore("s", lambda _, play: (None, [1]) if play[0] else ("s", [0]), [[0, 1]])
    assert nc.check(game, {"s": [[1, 0]]}).gaps == (1,)
    assert nc.exploitability(game, {"s": [[1, 0]]}).nash_conv == pytest.approx([1])


@pytest.mark.slow
def test_gaps_in_floats_are_right_in_a_large_lake():
    game = lake(["F" * 15] * 14 + ["H" + "F" * 13 + "G"], success=1)
    in_floats = backend_of(game).gap_function.gaps(game.layout.flat(game.uniform())[:, None])
    assert in_floats.item() == pytest.approx(float(nc.check(game, "uniform").gaps[0]))


def test_looping_beats_ending_at_a_loss():
    game = nc.StochasticGame.explore("s", lambda _, play: (None, [-1]) if play[0] else ("s", [0]), [[0, 1]])
    assert (nc.check(game, {"s": [[0, 1]]}).gaps, nc.solve(game).equilibria[0].payoffs) == ((1,), (0,))


def test_concurrent_free_loops_are_refused():
    def hide_or_run(state, play):
        return (state, [0, 0]) if play == (0, 0) else (None, [1, -1] if play[0] != play[1] else [0, 0])

    with pytest.raises(nc.InputError, match="two who take turns"):
        nc.solve(nc.StochasticGame.explore("s", hide_or_run, [[0, 1], [0, 1]]))


def test_floats_are_the_fractions_that_they_round(tmp_path):
    game = lake(SMALL, discount="99/100")
    assert game == lake(SMALL, Fraction(1, 3), discount="99/100")
    nc.save(game, path := tmp_path / "lake.json")
    path.write_text(path.read_text().replace('"1/3"', json.dumps((1 - 1 / 3) / 2)))
    assert nc.load(path) == game


def test_near_ties_are_decided_exactly():
    draw = random.Random(0)

    def step(cell, play):
        noise = Fraction(draw.randrange(100), 10**19)
        return [(Fraction(1, 2) + noise, (cell + 1) % 12, [1]), (Fraction(1, 2) - noise, (cell + play[0]) % 12, [0])]

    solution = nc.solve(nc.StochasticGame.explore(0, step, [[2, 3, 4]], discount="99/100"))
    assert solution.equilibria[0].kind == "exact"
    assert nc.check(solution.game, solution.equilibria[0].profile).holds
