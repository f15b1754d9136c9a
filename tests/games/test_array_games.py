"""Games that keep their arrays. The oracle is the same numbers in arrays of objects, which become exact at once."""

import copy
from fractions import Fraction as F
from functools import partial

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import csgraph

import nashcheck as nc
from nashcheck import InputError, StochasticGame
from nashcheck.core import limits
from nashcheck.core.numbers import exact
from nashcheck.games.formats.npz.archive import read_archive, write_archive
from nashcheck.games.stochastic.meanings import chance_weights, exact_reward, nearest_rewards
from nashcheck.games.stochastic.states import unrounded
from nashcheck.games.stochastic.table import row_error
from support import ROOT


def random_arrays(seed):
    rng = np.random.default_rng(seed)
    count, players = int(rng.integers(1, 6)), 1 + seed % 2
    shapes = [rng.integers(1, 4, players) for _ in range(count)] if seed % 3 else [(2,) * players] * count
    rewards, transitions = [], []
    for s, shape in enumerate(shapes):
        paid = rng.integers(-3, 2, (players, *shape)) * [1, 1 / 3 + 1e-16, 0.01, np.pi, 0][seed % 5]
        moves = rng.random((*shape, count)) * (rng.random((*shape, count)) < 0.3)
        moves[..., rng.integers(count)] += 0.5
        moves = np.ceil(3 * moves) if seed % 7 < 2 else moves
        moves /= moves.sum(axis=-1, keepdims=True)
        moves = {2: moves.round(3), 3: moves * (1 + 4e-7 * rng.normal())}.get(seed % 7, moves)
        if players == 2 and seed % 8 != 1:
            paid[1] = (seed % 8 == 3) - paid[0]
            if rng.random() < 0.8:
                paid[:], moves[:] = paid[:, :1], moves[:1]
        if rng.random() < 0.3:
            paid[:], moves[:] = 0, np.eye(count)[s]
        rewards.append(paid * 1.0)
        transitions.append(moves)
    return (rewards, transitions) if seed % 3 else (np.array(rewards), np.array(transitions))


def objects(arrays):
    return [np.array(array, dtype=object) for array in arrays]


def stacked(transitions):
    return np.vstack([moves.reshape(-1, len(transitions)) for moves in transitions])


def facts(rewards, transitions, **options):
    try:
        game = StochasticGame.from_arrays(rewards, transitions, **options)
        sums = game.is_constant_sum, game.is_turn_based_zero_sum, game.reward_bounds
        return game, hash(game), game.layout, game.terminals, list(game.is_idle), game.notes, sums, game.criterion
    except InputError as error:
        return str(error)


@pytest.mark.parametrize("seeds", [range(40), pytest.param(range(40, 400), marks=pytest.mark.slow)])
def test_arrays_mean_what_their_numbers_do(seeds):
    for seed in seeds:
        rewards, transitions = random_arrays(seed)
        options = {"terminal": ["s0"] * (seed % 11 == 0), "discount": [None, 1, 0.9][seed % 13 % 3]}
        wanted, rows = facts(objects(rewards), objects(transitions), **options), sparse.coo_array(stacked(transitions))
        assert isinstance(wanted, str) or not wanted[0].is_from_arrays
        assert facts(rewards, transitions, **options) == wanted == facts(rewards, rows, **options)
        assert facts(objects(rewards), rows, **options) == wanted


def assert_within_bounds(game):
    table, dense = game.table, game.table.transitions.toarray()
    assert table.rewards.tolist() == [list(map(float, r)) for state in game.states for r in state.expected_rewards]
    for floats, row in zip(dense, (row for state in game.states for row in state.outcomes), strict=True):
        chances = [sum(o.probability for o in row if o.next == s) for s in range(len(floats))]
        assert list(floats > 0) == [chance > 0 for chance in chances]
        error = sum(abs(F(t) - p) for t, p in zip(floats, chances, strict=True))
        assert error <= row_error(len(row)) <= table.chance_error


@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_the_table_is_within_its_bounds(kind):
    for seed in range(42):
        rewards, transitions = ([array.astype(kind) for array in arrays] for arrays in random_arrays(seed))
        if not isinstance(found := facts(rewards, transitions, discount=0.5), str):
            assert found[0].is_from_arrays
            assert_within_bounds(found[0])


def test_the_table_of_fractions_keeps_signs_and_possibilities():
    assert_within_bounds(nc.load("hu-wellman-2"))
    tiny = F(1, 10**400)
    table = StochasticGame.from_arrays([[[-tiny]], [[1 / tiny]]], [[[tiny, 1 - tiny]], [[1, 0]]]).table
    assert (table.rewards.tolist(), table.transitions.nnz) == ([[-5e-324], [np.inf]], 3)


@pytest.mark.parametrize("kind", [np.float64, np.float32, np.float16])
def test_whole_arrays_are_read_as_single_floats_are(kind):
    rng = np.random.default_rng(0)
    sizes = rng.normal(size=1500) * 10.0 ** rng.integers(-9, 5, 1500)
    given = np.r_[
        sizes, sizes.round(3), np.arange(-99, 99) / 97, np.arange(-9, 9) / 7 + 1e-16, 2.0 ** np.arange(-30, 9)
    ]
    given = given.astype(kind)
    assert nearest_rewards(given).tolist() == [float(exact_reward(reward)) for reward in given]
    chances = given[(given > 0) & (given < 2)]
    (weights,), meant = chance_weights([chances]), [exact(unrounded(chance)) for chance in chances]
    assert [F(weight, weights[0]) for weight in weights] == [chance / meant[0] for chance in meant]


@pytest.mark.parametrize("fault", [np.nan, np.inf, -0.25, 0, 3, 0.500002])
@pytest.mark.parametrize("part", ["rewards", "transitions", "start"])
def test_a_fault_is_named_as_among_fractions(part, fault):
    given = {"rewards": np.ones((2, 2, 2, 3)), "transitions": np.full((2, 2, 3, 2), 0.5), "start": np.full(2, 0.5)}
    given[part].flat[-2] = fault
    wanted = facts(**{name: array.astype(object) for name, array in given.items()})
    assert facts(**given) == wanted
    assert isinstance(wanted, str) == (part != "rewards" or not np.isfinite(fault))


@pytest.mark.parametrize("rewards", [[[[True, 0.5]]], np.ones((1, 1, 2), bool), np.ones((1, 2, 2)), np.ones((1, 1, 0))])
def test_rewards_that_are_no_table_of_numbers_are_refused(rewards):
    assert facts(rewards, np.ones((1, 2, 1))).startswith("rewards[0]")


@pytest.mark.parametrize("part", ["rewards", "transitions", "start"])
@pytest.mark.parametrize("kind", [lambda array: array, list])
def test_what_lies_under_a_mask_is_not_read(part, kind):
    given = {"rewards": np.ones((2, 1, 2)), "transitions": np.full((2, 2, 2), 0.5), "start": np.full(2, 0.5)}
    given[part] = np.ma.array(given[part], mask=False)
    assert StochasticGame.from_arrays(**given).is_from_arrays
    given[part].mask.flat[-1] = True
    assert facts(**given | {part: kind(given[part])}).startswith(part)


def test_long_integers_stay_exact():
    game = StochasticGame.from_arrays(np.array([[[2**53 + 1]]]), np.ones((1, 1, 1)))
    assert game.reward_bounds == ((2**53 + 1, 2**53 + 1),)


@pytest.mark.parametrize("form", ["coo", "csr", "csc", "lil", "dok", "bsr", "dia"])
@pytest.mark.parametrize("kind", [sparse.coo_matrix, sparse.coo_array])
def test_any_sparse_matrix_is_taken_and_left_alone(kind, form):
    matrix = kind(([0.25, 0.25, 0.5, 0, 1], ([0, 0, 0, 1, 1], [1, 1, 0, 0, 1]))).asformat(form)
    rewards, stored = np.array([[[1.0]], [[0.0]]]), matrix.nnz
    game = StochasticGame.from_arrays(rewards, matrix)
    assert matrix.nnz == stored
    matrix *= 2
    rewards += 1
    assert game == StochasticGame.from_arrays([[["1"]], [["0"]]], [[["1/2", "1/2"]], [[0, 1]]])
    with pytest.raises(InputError, match=r"Give it the shape \(4, 2\)"):
        StochasticGame.from_arrays(np.ones((2, 1, 2)), matrix)


def test_terminal_states_need_no_chances():
    game = StochasticGame.from_arrays(np.ones((2, 1, 2)), [[[0, 1], [0, 1]], [[0, 0], [0, 0]]], terminal=["s1"])
    assert (game.terminals, game.states[1].actions, game.criterion.totals) == ({1}, (("wait",),), True)


@pytest.mark.parametrize(
    ("second", "is_constant"),
    [([0.9, 0.8, 0.7], True), ([0.9, 0.8, 0.7 + 1e-15], False), ([7.9, 7.8, 7.7 + 1e-15], False)],
)
def test_a_constant_sum_is_decided_exactly(second, is_constant):
    game = StochasticGame.from_arrays([[[[0.1, 0.2, 0.3]], [second]]], np.ones((1, 1, 3, 1)))
    assert game.is_constant_sum == is_constant


def test_a_game_past_the_limit_on_exact_states(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "STATES", 50)
    count = 51
    onward = sparse.csr_array((np.ones(count), np.minimum(np.arange(count) + 1, count - 1), np.arange(count + 1)))
    rewards = np.r_[np.full(count - 1, -0.1), 0].reshape(-1, 1, 1)
    game = StochasticGame.from_arrays(rewards, onward, start=np.full(count, 1 / count))
    assert (game.criterion.totals, game.terminals, game.reward_bounds) == (True, {count - 1}, ((F(-1, 10), 0),))
    assert game.layout.states["s7"] == game.layout.points[7:8] == ((0, ("1",), "s7"),)
    assert game.states[7].outcomes == (((8, 1, (F(-1, 10),)),),)
    assert abs(game.start_chances.sum() - 1) < row_error(count)
    nc.save(game, tmp_path / "a.npz")
    assert nc.load(tmp_path / "a.npz") == game == copy.deepcopy(game) != game.with_discount(0.5)
    works = {nc.save: tmp_path / "a.json", nc.check: "uniform", nc.verify: "q-learning", nc.cross_play: [[{}]]}
    works[nc.tune] = "heavy-anchor"
    for work, given in (*works.items(), (partial(nc.simulate, steps=10**7, points=10**7), "replicator")):
        with pytest.raises(InputError, match="limit of 50 states"):
            work(game, given)
    for limit in ("OUTCOMES", "ARRAY_STATES"):
        with monkeypatch.context() as patch:
            patch.setattr(limits, limit, count - 1)
            assert "past the limit" in facts(rewards, onward)


def test_a_general_sum_game_past_the_limit_on_exact_states_is_solved(monkeypatch):
    rng = np.random.default_rng(0)
    game = StochasticGame.from_arrays(rng.random((4, 2, 2, 2)), rng.dirichlet([1] * 4, (4, 2, 2)), discount=0.5)
    with monkeypatch.context() as patch:
        patch.setattr(limits, "STATES", 3)
        (found,) = nc.solve(game).equilibria
    assert sum(nc.check(game, dict(found.profile)).gaps) <= found.nash_conv <= F(1, 10**6)


def test_a_game_past_the_limit_on_exact_outcomes(monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "EXACT_OUTCOMES", 6)
    solution = nc.solve(game := machine())
    assert "has over 6 outcomes" in solution.reason
    assert nc.exploitability(game, solution.equilibria[0].profile).nash_conv == (0,)
    nc.report(solution, tmp_path / "report.html")
    with pytest.raises(InputError, match="limit of 6 outcomes"):
        nc.check(game, "uniform")


def test_waiting_along_a_line_takes_no_round_for_each_state(monkeypatch):
    """A walk pays until it falls off the end, which it surely does, unless the player waits for ever at no cost."""
    count, rounds, components = 50, [], csgraph.connected_components
    monkeypatch.setattr(csgraph, "connected_components", lambda *a, **k: rounds.append(1) or components(*a, **k))
    walk = (np.eye(count, k=1) + np.eye(count)[np.maximum(np.arange(count) - 1, 0)]) / 2
    moves, ending = np.stack([walk, np.eye(count)], axis=1), {"terminal": [f"s{count - 1}"], "discount": 1}
    assert StochasticGame.from_arrays(np.tile([1, 0], (count, 1, 1)), moves, **ending).criterion.free_loops
    assert not rounds
    assert "no growing cost" in facts(np.tile([0, 1], (count, 1, 1)), moves, **ending)


def machine(kind=float):
    transitions = np.array([[[0.9, 0.1], [0.3333, 0.6667]], [[0, 1], [1 / 3, 2 / 3]]], dtype=kind)
    names = {"states": ["fine", "wörn"], "actions": [[["run", "mend"]]] * 2, "players": ["owner"], "title": "Machine"}
    rewards = np.array([[[10, 0.1]], [[4, -12]]], dtype=kind)
    return StochasticGame.from_arrays(rewards, transitions, discount=0.95, start=np.array([0.7, 0.3], kind), **names)


@pytest.mark.parametrize(
    ("build", "form"),
    [
        (machine, "stochastic"),
        (lambda: machine(np.float32), "stochastic"),
        (lambda: nc.load("big-match"), "stochastic"),
        (lambda: nc.load("iterated-prisoners-dilemma", horizon=2), "stochastic"),
        (lambda: StochasticGame.from_arrays([[["1/10007"]]], [[[1]]]), "json"),
        (lambda: StochasticGame.explore(0, lambda s, _: [(0.5, 0, [1]), (0.5, None, [2])], [["go"]]), "json"),
        (lambda: nc.load("rps"), "json"),
    ],
)
def test_an_archive_holds_the_whole_game_exactly(tmp_path, build, form):
    game, path = build(), tmp_path / "game.npz"
    nc.save("chicken", path)
    nc.save(game, path)
    loaded = nc.load(path)
    assert (loaded, loaded.notes, read_archive(path)[0]["form"]) == (game, game.notes, form)


def test_an_archive_that_would_not_open_is_not_written(tmp_path):
    with pytest.raises(InputError, match="discount: a number is past the limit"):
        nc.save(machine().with_discount(F(1, 7**2000)), tmp_path / "game.npz")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("rows", [[0, 1, 0.5, 0.5], [0, 1, 1.5, -0.5], [0.5, 0.5, 1.5, -0.5]])
def test_an_archive_lists_only_positive_chances(rows, tmp_path):
    nc.save(machine(), path := tmp_path / "game.npz")
    header, arrays = read_archive(path)
    write_archive(path, header, arrays | {"chances": np.r_[rows, arrays["chances"][4:]]})
    with pytest.raises(InputError, match=r"chance of 0 is listed|is negative"):
        nc.load(path)


def test_the_stored_archive_opens():
    game = nc.load(ROOT / "tests" / "stored" / "format-3" / "stochastic-game.npz")
    assert game == machine()
    assert (game.discount, game.states[1].outcomes[1][0]) == (exact("19/20"), (0, F(1, 3), (-12,)))


def test_an_archive_whose_arrays_do_not_fit_is_refused(tmp_path):
    nc.save(machine(), path := tmp_path / "game.npz")
    header, arrays = read_archive(path)
    for name, array in arrays.items():
        write_archive(path, header, {key: arrays[key] for key in arrays.keys() - {name}})
        with pytest.raises(InputError, match=f"the array {name} is missing"):
            nc.load(path)
        for changed in (
            array[:-1],
            array + 2 if name != "rewards" else array * np.inf,
            array > 0,
            -1 - abs(array[None]),
        ):
            write_archive(path, header, arrays | {name: changed})
            with pytest.raises(InputError, match=r"game\.npz: "):
                nc.load(path)
    for change in ({"actions": [[["run"]]]}, {"states": ["a", "a"]}, {"players": []}, {"form": "x"}, {"notes": 1}):
        write_archive(path, header | change, arrays)
        with pytest.raises(InputError, match=r"game\.npz: "):
            nc.load(path)
