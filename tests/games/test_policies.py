"""One reader serves `check`, `exploitability` and `verify`, and takes no source for another policy or run."""

import csv
import json
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import nashcheck
from nashcheck import InputError, check, exploitability, load, random_unichain
from nashcheck.games.formats.policies.reading import load_trajectory

RPS, KUHN, STATES = load("rps"), load("kuhn-poker"), random_unichain(3, (2, 3), seed=1, discount="1/2")
HEADER = [f"{player}:{action}" for player in RPS.players for action in RPS.actions[0]]
ROCK, EVEN = [1, 0, 0] * 2, [1 / 3] * 6


def write_rows(path, rows):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def two_runs(folder, name, label, has_steps, length):
    rows = [[label(run, t), *played] for run, played in enumerate([ROCK, EVEN]) for t in range(length)]
    rows = [[name, *HEADER], *rows]
    return write_rows(
        folder / "log.csv", [[*row, step or "step"] for step, row in enumerate(rows)] if has_steps else rows
    )


def exact_policy(game):
    """No float stands for these fractions."""
    small = [[Fraction(at + a + 1, 30_011) for a in range(size - 1)] for at, size in enumerate(game.layout.sizes)]
    return [[*row, 1 - sum(row)] for row in small]


def spelt(game, form, path):
    layout, rows = game.layout, exact_policy(game)
    profile, labels = layout.nest(rows), [[p.place or "", game.players[p.player]] for p in layout.points]
    by_action = [dict(zip(point.actions, row, strict=True)) for point, row in zip(layout.points, rows, strict=True)]
    actions = list({action: None for own in by_action for action in own})[::-1]
    if form == "flat":
        return np.array([p for row in rows for p in row])
    if form == "function":
        return profile.get if layout.states else dict(zip(game.players, by_action, strict=True))
    if form == "record":
        path.with_suffix(".jsonl").write_text(json.dumps({"step": 7, "policy": profile}, default=str))
        return path.with_suffix(".jsonl")
    if form == "by step":
        return write_rows(path, [[p for row in rows for p in row]])
    if form == "by probability":
        body = [[*label, *pair] for label, own in zip(labels, by_action, strict=True) for pair in own.items()]
        return write_rows(path, [["state", "player", "action", "probability"], *body])
    if form == "by number":
        return write_rows(path, [["state", "player", 0, 1, 2], *map(list.__add__, labels, rows)])
    body = [[*label, *(own.get(a, "") for a in actions)] for label, own in zip(labels, by_action, strict=True)]
    return write_rows(path, [["State", "Player", *(f"P({a.upper()})" for a in actions)], *body[::-1]])


@pytest.mark.parametrize("game", [RPS, KUHN, STATES], ids=["matrix", "tree", "stochastic"])
@pytest.mark.parametrize("form", ["flat", "function", "record", "by step", "by probability", "by number", "by action"])
def test_every_command_takes_every_form_and_check_stays_exact(game, form, tmp_path):
    source, profile = spelt(game, form, tmp_path / "policy.csv"), game.layout.nest(exact_policy(game))
    result = check(game, source)
    assert result.profile == profile
    assert exploitability(game, source).nash_conv == pytest.approx([result.nash_conv])
    assert load_trajectory(game, source).policies[:, 0] == pytest.approx(game.layout.flat(profile))


def test_check_takes_arrays_and_uniform_is_a_run(tmp_path):
    np.savez(tmp_path / "policy.npz", column=[0, 1, 0], row=[1, 0, 0])
    assert check(RPS, tmp_path / "policy.npz").profile == ((1, 0, 0), (0, 1, 0))
    (tmp_path / "policy.txt").write_text("[\n [1, 0, 0], [1/2, 1/2, 0]]")
    assert check(RPS, tmp_path / "policy.txt").profile == ((1, 0, 0), (0.5, 0.5, 0))
    tenths = np.float32([0.1, 0.2, 0.7])
    for source in (np.stack([tenths] * 2), [tenths, [1, 0, 0]]):
        assert check(RPS, source).profile[0] == (Fraction(1, 10), Fraction(1, 5), Fraction(7, 10))
    assert load_trajectory(KUHN, "uniform").policies.T.tolist() == [[0.5] * 24]


def test_check_refuses_several_checkpoints():
    with pytest.raises(InputError, match=r"3 checkpoints, where one policy is needed.*exploitability"):
        check(KUHN, ["uniform"] * 3)


def test_a_row_that_is_too_long_is_not_cut_short():
    game = nashcheck.Game(np.zeros((2, 2, 3)))
    with pytest.raises(InputError, match="more follow"):
        check(game, [[0.5, 0.5, 0.7], [1, 0, 0]])
    with pytest.raises(InputError, match="list of 2 probabilities"):
        check("chicken", [[1, 0, 0], [1, 0, 0]])


@pytest.mark.parametrize("length", [3, 150])
@pytest.mark.parametrize(
    ("name", "label", "has_steps"),
    [
        ("seed", lambda run, t: run, False),
        ("Run ID", lambda run, t: "ab"[run], True),
        ("random_seed", lambda run, t: "" if t else run, True),
        ("step", lambda run, t: t, False),
    ],
)
def test_a_column_tells_runs_apart(name, label, has_steps, length, tmp_path):
    found = load_trajectory(RPS, two_runs(tmp_path, name, label, has_steps, length))
    assert list(found.runs.values()) == [range(length), range(length, 2 * length)]
    assert pytest.approx(np.array([ROCK] * length + [EVEN] * length)) == found.policies.T


@pytest.mark.parametrize(
    ("name", "label", "length"),
    [
        *(("rate", lambda run, t: [0.1, 0.01][run], length) for length in (3, 150)),
        *(("opponent", lambda run, t: ["self play", "league"][run], length) for length in (3, 150)),
        ("tick", lambda run, t: t, 3),
        ("", lambda run, t: t, 3),
        ("step", lambda run, t: t + 5 * run, 150),
    ],
)
def test_a_column_that_only_may_tell_runs_apart_is_refused(name, label, length, tmp_path):
    with pytest.raises(InputError, match="several runs"):
        load_trajectory(RPS, two_runs(tmp_path, name, label, False, length))


@pytest.mark.parametrize("length", [6, 300])
def test_measurements_and_constants_beside_one_run_are_left_out(length, tmp_path):
    rows = [[4, "mine", max(0.5 - t / 10, 0), f"day {t}", *ROCK] for t in range(length)]
    run = load_trajectory(RPS, write_rows(tmp_path / "a.csv", [["seed", "learner", "loss", "date", *HEADER], *rows]))
    assert (run.policies.T.tolist(), "Not read: seed, learner, loss, date." in run.notes[0]) == ([ROCK] * length, True)
    rows = [[t, t % 2, *ROCK] for t in range(length)]
    assert (
        load_trajectory(RPS, write_rows(tmp_path / "b.csv", [["step", "won", *HEADER], *rows])).steps[-1] == length - 1
    )


def test_several_runs_are_read_in_every_kind_of_file(tmp_path):
    seeds, rows = [4, 9, 4, 9], [ROCK, EVEN] * 2
    records = [{"seed": seed, "profile": [row[:3]] * 2} for seed, row in zip(seeds, rows, strict=True)]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    (tmp_path / "b.json").write_text(json.dumps(records))
    (tmp_path / "k.json").write_text(json.dumps({key: [each[key] for each in records] for key in records[0]}))
    np.savez(tmp_path / "c.npz", policy=rows, trial=seeds)
    np.savez(tmp_path / "d.npz", seed0=[ROCK] * 2, seed1=[EVEN] * 2, step=[5, 6])
    write_rows(tmp_path / "e.csv", [HEADER, ROCK, ROCK, HEADER, EVEN, EVEN])
    write_rows(tmp_path / "f.csv", [[f"run{k}_{name}" for k in (0, 1) for name in HEADER], *[ROCK + EVEN] * 2])
    write_rows(
        tmp_path / "g.csv", [["seed", *range(6)], *([seed, *row] for seed, row in zip(seeds, rows, strict=True))]
    )
    for name, steps in (("h", [0, 0, 1, 1]), ("i", [0, 1, 2, 3])):
        body = [[seeds[i], t, player, *rows[i][:3]] for i, t in enumerate(steps) for player in RPS.players]
        write_rows(tmp_path / f"{name}.csv", [["seed", "step", "player", *RPS.actions[0]], *body])
    for path in tmp_path.iterdir():
        found = load_trajectory(RPS, path)
        assert list(found.runs.values()) == [range(2), range(2, 4)], path.name
        assert pytest.approx(np.array([ROCK, ROCK, EVEN, EVEN])) == found.policies.T, path.name


def test_runs_that_cannot_be_told_apart_or_lack_a_player_are_refused(tmp_path):
    np.savez(tmp_path / "d.npz", seed0=[ROCK[:3]] * 4, seed1=[EVEN[:3]] * 4)
    write_rows(tmp_path / "f.csv", [[f"run{k}_{a}" for k in (0, 1) for a in RPS.actions[0]], ROCK, ROCK])
    body = [[i // 2, t, player, "rock", 1] for i, t in enumerate([0, 2, 1, 3]) for player in RPS.players]
    write_rows(tmp_path / "j.csv", [["rate", "step", "player", "action", "p"], *body])
    records = [{"seed": 0, "profile": [ROCK[:3]] * 2}, {"seed": 1, "profile": [ROCK[:3]] * 2}, [ROCK[:3]] * 2]
    (tmp_path / "k.json").write_text(json.dumps(records))
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=r"several runs|not fit the game"):
            load_trajectory(RPS, path)


def test_a_column_of_agents_in_a_tree_may_tell_runs_apart(tmp_path):
    steps = [("cfr", 0), ("cfr", 2), ("nfsp", 1), ("nfsp", 3)]
    body = [[agent, step, name, 0.5, 0.5] for agent, step in steps for name in KUHN.layout.states]
    with pytest.raises(InputError, match=r"'agent'.*several runs"):
        load_trajectory(KUHN, write_rows(tmp_path / "log.csv", [["agent", "step", "infoset", 0, 1], *body]))


@pytest.mark.parametrize("dust", [-1e-12, "-1e-12", np.float32(-1e-10)])
def test_a_solvers_dust_below_zero_is_zero_with_a_note(dust):
    profile = [[dust, 1.000000000001], [0, 1]]
    exact, measured = check("prisoners-dilemma", profile), exploitability("prisoners-dilemma", [profile] * 3)
    assert (exact.holds, exact.profile[0], measured.nash_conv) == (True, (0, 1), (0, 0, 0))
    for result in (exact, measured):
        assert "read as 0" in nashcheck.to_json(result)["notes"][-1]
    with pytest.raises(InputError, match="negative"):
        check("prisoners-dilemma", [[-1e-6, 1 + 1e-6], [0, 1]])


def test_policies_for_each_seat_are_not_taken_for_checkpoints():
    profile, uniform = KUHN.layout.nest(exact_policy(KUHN)), KUHN.uniform()
    own = [{name: profile[name] for player, name, _ in KUHN.information_sets if player == k} for k in (0, 1)]
    filled = [uniform | each for each in own]
    for source in (own, [filled], dict(zip(KUHN.players, filled, strict=True))):
        assert check(KUHN, source).profile == profile
    for source in (filled, [each.get for each in filled]):
        with pytest.raises(InputError, match="one for each player, or 2 checkpoints"):
            exploitability(KUHN, source)
    with pytest.raises(InputError, match="or players × checkpoints"):
        exploitability(KUHN, list(np.random.default_rng(0).dirichlet([1, 1], (2, 2, 6))))
    for source in ([profile, uniform], [[p.get] * 2 for p in (profile, uniform)]):
        assert exploitability(KUHN, source).nash_conv == pytest.approx([check(KUHN, profile).nash_conv, 11 / 12])


@pytest.mark.slow
def test_openspiels_policies_by_seat_and_in_a_table(tmp_path):
    pyspiel, pandas = pytest.importorskip("pyspiel"), pytest.importorskip("pandas")
    from open_spiel.python.algorithms.exploitability import nash_conv
    from open_spiel.python.policy import TabularPolicy

    theirs, game = pyspiel.load_game("kuhn_poker"), load("openspiel:kuhn_poker")
    policy = TabularPolicy(theirs)
    policy.action_probability_array = np.random.default_rng(0).dirichlet([1, 1], 12)
    for pair in ([policy, TabularPolicy(theirs)], [policy.to_dict(), TabularPolicy(theirs).to_dict()]):
        with pytest.raises(InputError, match="one for each player, or 2 checkpoints"):
            exploitability(game, pair)
    frame = pandas.DataFrame(policy.action_probability_array, index=list(policy.state_lookup))
    named = frame.set_axis(["Pass", "Bet"], axis=1)[["Bet", "Pass"]].sort_index()
    frame.to_csv(tmp_path / "numbered.csv")
    named.to_csv(tmp_path / "named.csv", index_label="state")
    for source in (
        frame,
        named,
        tmp_path / "numbered.csv",
        tmp_path / "named.csv",
        dict.fromkeys(game.players, policy),
    ):
        assert exploitability(game, source).nash_conv == pytest.approx([nash_conv(theirs, policy)])


@pytest.mark.parametrize("length", [3, 150])
@pytest.mark.parametrize("at", [0, 1, -1])
@pytest.mark.parametrize("by_player", [False, True])
def test_a_step_whose_probabilities_are_nan_is_not_dropped(tmp_path, length, at, by_player):
    table = np.full((length, 2, 2), 0.5)
    table[at] = np.nan
    if by_player:
        index = pd.MultiIndex.from_product([range(length), ["row", "column"]], names=["step", "player"])
        frame = pd.DataFrame(table.reshape(-1, 2), index, ["heads", "tails"])
    else:
        frame = pd.DataFrame(table.reshape(-1, 4), columns=["heads", "tails"] * 2).rename_axis("step")
    frame.to_csv(path := tmp_path / "log.csv")
    place = f"entry {at % length}, row" if by_player else f"row {at % length + 2}, column 2"
    with pytest.raises(InputError, match=place):
        load_trajectory(load("matching-pennies"), path)


def test_a_frame_that_ends_in_nan_is_not_cut_short():
    frame = pd.DataFrame([[0.5] * 4, [0.5] * 4, [np.nan] * 4], columns=["heads", "tails"] * 2)
    with pytest.raises(InputError, match="NaN"):
        load_trajectory(load("matching-pennies"), frame)
