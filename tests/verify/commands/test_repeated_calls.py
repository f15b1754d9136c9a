"""`exploitability` in a loop: what is kept between calls, and the quick ways of reading, change no answer."""

import copy
import gc
import json
import weakref
from fractions import Fraction

import numpy as np
import pytest
from scipy.sparse import csr_array

import nashcheck
from nashcheck import Game, InputError, check, exploitability, random_unichain
from nashcheck.core import limits
from nashcheck.games.formats.policies.checkpoints import as_floats
from nashcheck.games.formats.policies.reading import load_checkpoints

ROCK = [[1, 0, 0], [1, 0, 0]]


def test_a_game_is_not_kept_alive_and_its_copies_share_nothing():
    game = random_unichain(3, (2, 2), seed=1, discount="9/10")
    first = exploitability(game, "uniform").nash_conv
    for other in (game.with_discount("1/2"), copy.deepcopy(game), copy.copy(game)):
        result = exploitability(other, "uniform")
        assert result.game is other
        assert result.nash_conv[0] == pytest.approx(float(check(other, "uniform").nash_conv))
    assert exploitability(game, "uniform").nash_conv == first
    reference = weakref.ref(game)
    del game
    gc.collect()
    assert reference() is None


def test_a_name_is_loaded_once_and_a_changed_file_again(tmp_path):
    assert exploitability("rps", ROCK).game is exploitability("rps", "uniform").game
    path = tmp_path / "game.csv"
    for size in (1, 2, 1):
        path.write_text(f"0,-{size},{size}\n{size},0,-{size}\n-{size},{size},0\n")
        assert exploitability(path, ROCK).nash_conv == pytest.approx([2 * size])


def test_a_file_that_changes_while_it_is_loaded_is_not_kept(tmp_path, monkeypatch):
    def load_after_a_change(name):
        path.write_text("0,-2,2\n2,0,-2\n-2,2,0\n")
        return nashcheck.load(name)

    (path := tmp_path / "game.csv").write_text(first := "0,-1,1\n1,0,-1\n-1,1,0\n")
    monkeypatch.setattr("nashcheck.games.recent.load", load_after_a_change)
    assert exploitability(path, ROCK).nash_conv == pytest.approx([4])
    monkeypatch.undo()
    path.write_text(first)
    assert exploitability(path, ROCK).nash_conv == pytest.approx([2])


def test_a_large_game_is_not_kept_by_its_name(tmp_path, monkeypatch):
    nashcheck.save("kuhn-poker", path := tmp_path / "game.npz")
    monkeypatch.setattr(limits, "EXACT_NODES", 20)
    reference = weakref.ref(exploitability(path, "uniform").game)
    gc.collect()
    assert reference() is None


def test_changes_to_a_game_are_told_apart():
    for discount in ("1/2", "1/2", 0.9, "1/2"):
        result = exploitability("prisoners-dilemma", "uniform", memory=1, discount=discount)
        assert result.nash_conv == pytest.approx([1.5 / (1 - Fraction(discount))])


def test_a_result_does_not_change_with_the_array():
    game = random_unichain(3, (2, 2), seed=1, discount="9/10")
    policy = np.full((3, 2, 2), 0.5)
    result, expected = exploitability(game, policy), nashcheck.to_json(exploitability(game, "uniform"))
    policy[:] = [1, 0]
    assert nashcheck.to_json(result) | {"notes": []} == expected | {"notes": []}
    assert exploitability(game, policy).nash_conv != result.nash_conv


def test_every_spelling_of_a_policy_gives_the_same_slots():
    pyspiel = pytest.importorskip("pyspiel")
    from open_spiel.python.policy import TabularPolicy, python_policy_to_pyspiel_policy

    name = "goofspiel(num_cards=3,imp_info=True,points_order=descending)"
    name = f"turn_based_simultaneous_game(game={name})"
    game, table = nashcheck.load(f"openspiel:{name}"), TabularPolicy(pyspiel.load_game(name))
    random, points = np.random.default_rng(0), game.layout.points
    rows = {point.place: random.dirichlet([1] * len(point.actions)) for point in points}
    for place, row in rows.items():
        table.policy_for_key(game.keys[place].information_state_string())[game.keys[place].legal_actions()] = row
    by_action = {point.place: dict(zip(point.actions, rows[point.place].tolist(), strict=True)) for point in points}
    spellings = [
        table,
        python_policy_to_pyspiel_policy(table),
        table.to_dict(),
        rows,
        {place: row.tolist() for place, row in reversed(rows.items())},
        by_action,
        {place: dict(reversed(row.items())) for place, row in by_action.items()},
        game.profile(rows),
        np.array([np.pad(row, (0, 3 - len(row))) for row in rows.values()]),
    ]
    for policy in spellings:
        assert load_checkpoints(game, policy).policies[:, 0] == pytest.approx(np.concatenate(list(rows.values())))
    illegal = {key: [(action, p or 0.5) for action, p in row] for key, row in table.to_dict().items()}
    with pytest.raises(InputError, match="unknown action"):
        load_checkpoints(game, illegal)


def test_true_is_not_the_number_of_an_action():
    pytest.importorskip("pyspiel")
    game = nashcheck.load("openspiel:kuhn_poker")
    with pytest.raises(InputError, match="unknown action"):
        exploitability(game, {name: {0: 0.5, True: 0.5} for name in game.layout.states})


def test_rows_of_the_wrong_lengths_are_refused_though_their_sum_fits():
    game = nashcheck.load("kuhn-poker")
    policy = {name: [0.5, 0.5] for name in game.layout.states}
    first, second, *_ = policy
    with pytest.raises(InputError, match="has 2 actions"):
        exploitability(game, policy | {first: [0.5, 0.5, 0.5], second: [0.5]})


def _ring(states):
    """Two players, with discount 1/2. Every state is alike, and leads to the next or stays."""
    rewards = np.broadcast_to([[[3.0, 0], [5, 1]], [[3, 5], [0, 1]]], (states, 2, 2, 2))
    targets = (np.arange(4 * states) // 4 + np.tile([1, 1, 1, 0], states)) % states
    moves = csr_array((np.ones(4 * states), targets, np.arange(4 * states + 1)))
    return nashcheck.StochasticGame.from_arrays(rewards, moves, discount="1/2")


def test_a_game_too_large_to_list_is_measured_from_arrays(tmp_path):
    game = _ring(states := limits.STATES + 1)
    policy = [np.tile([0.0, 1], (states, 1)) for _ in range(2)]
    policy[0][7] = [1, 0]
    np.savez(tmp_path / "policy.npz", *policy)
    for given in (policy, tmp_path / "policy.npz"):
        result = exploitability(game, given, start="s7")
        # In s7 the first player gets 0 and not 1. From s6 the second could get 0 + 5/2 + 1/2, and not 2.
        assert result.gaps[0] == pytest.approx([1, 1], abs=result.error)
        assert result.error < 1e-8
    (run,) = nashcheck.to_json(result)["runs"]
    assert (run["states"], run["path_states"], run["path"]) == (states, 2, ["s7", "s8"])
    assert run["state_gaps"]["s7"] == pytest.approx([1, 0])
    assert len(run["state_gaps"]) <= 200


def _lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.mark.parametrize(
    "record",
    [
        lambda i, x: x,
        lambda i, x: {"step": 10 * i, "policy": x, "payoffs": [i, 0.5], "note": "a: 1"},
        lambda i, x: {"policy": {"column": x[1], "row": x[0]}, "seed": f"s{i % 3}", "t": i // 3},
        lambda i, x: {"step": i // 2, "config": {"rate": i % 2}, "policy": x},
        lambda i, x: {"step": i / 8, "profile": [[f"{i}/200", f"{200 - i}/200", 0], x[1]]},
        lambda i, x: {"step": i, "policy": [[round(p, 3) for p in row] for row in x]},
        lambda i, x: {"step": i, "policy": {"row": {"paper": x[0][0], "rock": 1 - x[0][0]}, "column": x[1]}},
        lambda i, x: {"step": i, "policy": x, **({"loss": 1} if i == 7 else {})},
    ],
)
def test_a_long_log_of_lines_is_read_as_its_records_are(tmp_path, record):
    game, run = nashcheck.load("rps"), np.random.default_rng(0).dirichlet([1] * 3, (120, 2)).tolist()
    records = [record(i, x) for i, x in enumerate(run)]
    (tmp_path / "log.json").write_text(json.dumps(records))
    found, expected = (
        load_checkpoints(game, f) for f in (_lines(tmp_path / "a.jsonl", records), tmp_path / "log.json")
    )
    assert np.array_equal(found.policies, expected.policies)
    assert np.array_equal(found.steps, expected.steps)
    assert (found.runs, found.notes, found.resolution) == (expected.runs, expected.notes, expected.resolution)
    assert found.profile(119) == expected.profile(119)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ('{"step": 110, "policy": [[1, 0, 0], [1, 0, 00]]}', "line 111, column"),
        ('{"step": 110, "step": 110, "policy": [[1, 0, 0], [1, 0, 0]]}', "line 111, the key 'step' appears twice"),
        ('{"step": 110, "policy": [[1, 0, 0], [1, 0, NaN]]}', "checkpoint 110, column"),
    ],
)
def test_a_fault_in_a_long_log_of_lines_is_placed(tmp_path, fault, message):
    lines = [json.dumps({"step": i, "policy": ROCK}) for i in range(120)]
    (path := tmp_path / "log.jsonl").write_text("\n".join([*lines[:110], fault, *lines[111:]]))
    with pytest.raises(InputError, match=message):
        exploitability(Game([np.eye(3)] * 2, players=["row", "column"]), path)


@pytest.mark.parametrize("actions", [80, 4_001])
def test_a_wide_log_may_have_a_line_that_ends_otherwise(tmp_path, actions):
    records = [{"step": i, "policy": [[1 / 2, 1 / 2, *[0.0] * (actions - 2)]]} for i in range(100)]
    records[-1]["loss"] = 1
    found = load_checkpoints(Game([np.ones(actions)]), _lines(tmp_path / "log.jsonl", records))
    assert (found.steps.tolist(), found.policies[:2].min()) == (list(range(100)), 1 / 2)


@pytest.mark.parametrize("rows", [5, 120])
def test_only_a_run_may_be_padded_beyond_the_actions_however_long_it_is(tmp_path, rows):
    game, path = nashcheck.load("rps"), _lines(tmp_path / "log.jsonl", [[[1, 0, 0, None]] * 2] * rows)
    assert len(load_checkpoints(game, path, is_run=True).steps) == rows
    with pytest.raises(InputError, match="not fit the game"):
        load_checkpoints(game, path)


def test_many_decimals_are_rounded_as_each_alone():
    random = np.random.default_rng(0)
    texts = [f"0.{random.integers(10**18)}{random.integers(10**9)}e-{random.integers(320)}" for _ in range(10_000)]
    texts += ["0", "1", "9007199254740993", "1e999", "1e-999"]
    expected = [*map(float, texts[:-1]), 5e-324]
    assert as_floats(np.array(texts, dtype=object)).tolist() == expected
