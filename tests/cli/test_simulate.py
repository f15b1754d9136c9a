import csv
import json
import shlex

import numpy as np
import pytest

import nashcheck
from nashcheck import Game, InputError, simulate
from nashcheck.cli import application
from nashcheck.reports.registry import document_of

# The first action of each of three populations earns its own parameter more than the second.
GAINS = {
    "format": 2,
    "players": ["farm", "neighbour", "agency"],
    "parameters": {"a": "positive", "b": "positive"},
    "actions": [["yes", "no"]] * 3,
    "payoffs": [
        [[["a", "a"], ["a", "a"]], [[0, 0], [0, 0]]],
        [[["b", "b"], [0, 0]], [["b", "b"], [0, 0]]],
        [[[-1, 0], [-1, 0]], [[-1, 0], [-1, 0]]],
    ],
}


def command(capsys, *words):
    status = application(["simulate"])(["simulate", *map(str, words)], standalone_mode=False)
    return status, capsys.readouterr().out


@pytest.fixture
def gains(tmp_path):
    (path := tmp_path / "gains.json").write_text(json.dumps(GAINS))
    return path


@pytest.mark.slow
def test_each_value_runs_from_each_start_and_is_exported_whole(capsys, gains, tmp_path):
    words = "--learner replicator --flow --time 2 --set a=1,2,3 --set b=1/2 --start 0.2,0.5,0.7 --start 0.5,0.5,0.5"
    status, out = command(capsys, gains, *words.split(), "--json", "--export", tmp_path / "out")
    runs = json.loads(out)["runs"]
    assert status == 0
    assert [run["settings"] for run in runs] == [{"a": a, "b": "1/2"} for a in "112233"]
    for run, start in zip(runs, [[0.2, 0.5, 0.7], [0.5] * 3] * 3, strict=True):
        odds = np.exp(np.outer(run["times"], [int(run["settings"]["a"]), 0.5, -1])) * start / (1 - np.array(start))
        assert np.array(run["profiles"])[:, :, 0] == pytest.approx(odds / (1 + odds), abs=1e-10)
    rows = list(csv.DictReader((tmp_path / "out" / "trajectories.csv").read_text().splitlines()))
    assert [float(row["agency: no"]) for row in rows] == [x[2][1] for run in runs for x in run["profiles"]]
    assert [rows[-1][name] for name in ("run", "start", "a", "b", "time")] == ["6", "2", "3", "0.5", "2.0"]
    assert {"shares.png", "orbits.pdf"} <= {path.name for path in (tmp_path / "out").iterdir()}


@pytest.mark.slow
def test_the_command_in_the_report_repeats_the_runs(capsys):
    starts = [[[0.2, 0.3, 0.5]] * 2, [[0.6, 0.3, 0.1]] * 2]
    result = simulate("rps", "q-learning", settings={"temperature": [1, 0.5]}, start=starts, steps=20, points=5)
    words = shlex.split(document_of(result).sections[-1].blocks[0].text)[2:]
    again = json.loads(command(capsys, *words, "--json")[1])["runs"]
    assert [run["profiles"] for run in again] == [run["profiles"] for run in nashcheck.to_json(result)["runs"]]
    assert len({str(run["profiles"]) for run in again}) == 4


@pytest.mark.slow
def test_an_overflow_is_no_success(capsys):
    status, out = command(capsys, "rps", "--learner", "q-learning", "--set", "step=1/2,50", "--steps", 1000)
    assert status == 1
    assert "1 of 2 runs ended early. Run 2 took" in out


@pytest.mark.parametrize(
    "start",
    ["0.2,0.75", "0.2 3/4", "0.2,0.8,0.75,0.25", "0.2, 0.8; 0.75, 0.25", "[[0.2, 0.8], [3/4, 1/4]]", [0.2, 0.75]],
)
def test_ways_to_write_a_start(start):
    run = simulate("stag-hunt", "replicator", flow=True, time=0.01, start=start)
    assert np.hstack(run.policies)[0].tolist() == [0.2, 0.8, 0.75, 0.25]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": "0.2,0.5,0.7"}, "give 4 probabilities.* or 2"),
        ({"start": "0.2,1.5"}, "more than 1"),
        ({"start": "0.2,half"}, "neither numbers"),
        ({"starts": ["0.5,0.5"] * 101, "settings": {"step": "1,2"}}, "202 runs"),
        ({"points": 10**9, "flow": True}, "fewer --points"),
        ({"time": 5}, "Add --flow"),
    ],
)
def test_bad_requests_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        simulate("stag-hunt", "replicator", **options)


@pytest.mark.slow
def test_a_class_keeps_a_setting_that_is_a_list():
    class Fixed:
        def __init__(self, start, weights=(1, 1), power=1):
            self.weights = np.array(weights, float) ** power

        def policy(self):
            return self.weights / self.weights.sum()

        def update(self, payoffs):
            pass

    runs = simulate("stag-hunt", Fixed, settings={"weights": [1, 3], "power": "1,2"}, steps=1).runs
    assert [run.final[0].tolist() for run in runs] == [[0.25, 0.75], [0.1, 0.9]]


@pytest.mark.slow
@pytest.mark.parametrize("game", ["stag-hunt", "rps", "kuhn-poker", Game(np.arange(40).reshape(2, 4, 5) % 7)])
def test_values_are_told_apart_without_colour(game):
    result = simulate(game, "q-learning", flow=True, time=3, settings={"temperature": "1,2,3"})
    for picture in (figures := result.figures()).values():
        lines = picture.legends[0].get_lines()
        assert [line.get_label() for line in lines] == [f"temperature = {value}" for value in "123"]
        assert lines[0].get_linestyle() != lines[1].get_linestyle()
    assert figures.keys() == {"shares", "orbits"}


@pytest.mark.slow
def test_a_long_field_of_any_result_is_exported_whole(tmp_path):
    game = Game(np.random.default_rng(0).integers(0, 100, (2, 15, 15)))
    result = nashcheck.logit_equilibrium(game, 50)
    nashcheck.export(result, tmp_path)
    text = (tmp_path / "table.csv").read_text()
    assert all(repr(float(p)) in text for strategy in result.profile for p in strategy)


@pytest.mark.slow
def test_a_figure_follows_what_happens_between_the_points_kept():
    result = simulate("stag-hunt", "replicator", flow=True, time=10**4, start="0.95,0.6", points=2)
    path = max((line.get_xydata() for line in result.figures()["orbits"].axes[0].lines), key=len)
    assert result.steps.tolist() == [0, 5000, 10_000]
    assert abs(np.diff(path, axis=0)).max() < 0.02 < 0.3 < np.ptp(path, axis=0).max()
