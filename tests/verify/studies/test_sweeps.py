import csv
import json
import os
import signal
import subprocess
import sys
import time

import pytest

from nashcheck import InputError, load, read_sweep, save, sweep, verify
from support import command

PLAN = """
games = ["rps", "=odd.json"]
learners = ["q-learning", "heavy-anchor"]
seeds = 2
steps = 20_000
[parameters]
alpha = [0.2, 1]
"""
FRAGILE = """
import os, pathlib, time

class Steady:
    def __init__(self, start, mode="fine"):
        self.x = start
        if mode == "raise":
            raise RuntimeError("planted")
        if mode == "die":
            os._exit(9)
        while mode == "wait" and not pathlib.Path(__file__).with_name("go").exists():
            time.sleep(0.05)

    def policy(self):
        return self.x

    def update(self, payoffs):
        pass
"""


@pytest.fixture
def plan(tmp_path):
    save(load("biased-pennies"), tmp_path / "=odd.json")
    (tmp_path / "plan.toml").write_text(PLAN)
    return tmp_path / "plan.toml"


def fragile_plan(folder, modes):
    (folder / "own.py").write_text(FRAGILE)
    text = 'games = ["chicken"]\nlearners = ["own.py:Steady"]\nseeds = 1\nsteps = 200\n'
    text += f"parameters.mode = {json.dumps(modes)}"
    (folder / "plan.toml").write_text(text)
    return folder / "plan.toml"


def test_results_do_not_depend_on_the_workers_or_the_cluster(plan, tmp_path):
    from distributed import LocalCluster

    alone, pooled = (sweep(plan, out=tmp_path / f"w{n}", workers=n) for n in (1, 2))
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        spread = sweep(plan, out=tmp_path / "dask", scheduler=cluster.scheduler_address)
        assert cluster.scheduler.n_tasks >= 6
    assert alone.rows == pooled.rows == spread.rows == read_sweep(tmp_path / "dask").rows
    assert len(alone.rows) == 2 * 3 * 2
    assert alone.rows[0]["nash_conv"] == verify("rps", "q-learning", steps=20_000, seeds=1).runs[0].nash_conv


def test_the_command_writes_a_table_and_a_grid(plan, tmp_path):
    assert command("sweep", plan, "--workers", 1).returncode == 0
    with open(tmp_path / "plan-results" / "results.csv") as file:
        assert {row["game"] for row in csv.DictReader(file)} == {"rps", "'=odd.json"}
    assert "heavy-anchor (alpha=0.2)" in (tmp_path / "plan-results" / "report.html").read_text()


def test_a_failing_cell_does_not_stop_the_rest(tmp_path):
    result = sweep(fragile_plan(tmp_path, ["raise", "die", "fine"]), workers=2)
    assert [cell.verdict for _, cell in result.cells] == ["error", "error", "converges-elsewhere"]
    assert "planted" in result.cells[0][1].reason


def test_a_killed_sweep_resumes(tmp_path):
    plan, cells = fragile_plan(tmp_path, ["fine", "wait"]), tmp_path / "plan-results" / "cells"
    line = [sys.executable, "-P", "-m", "nashcheck", "sweep", plan, "--workers", "1"]
    with subprocess.Popen(line, stderr=subprocess.DEVNULL) as process:
        deadline = time.monotonic() + 120
        while not list(cells.glob("*.json")) and time.monotonic() < deadline:
            time.sleep(0.05)
        os.kill(process.pid, signal.SIGKILL)
    assert len(read_sweep(cells.parent).cells) == 1
    (tmp_path / "go").touch()
    seen = []
    assert len(sweep(plan, workers=1, progress=lambda done, total: seen.append(done)).cells) == 2
    assert seen == [1, 2]


def test_an_edited_game_is_run_again(plan, tmp_path):
    sweep(plan, workers=1)
    save(load("chicken"), tmp_path / "=odd.json")
    seen = []
    sweep(plan, workers=1, progress=lambda done, total: seen.append(done))
    assert seen == [3, 4, 5, 6]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("alpha", "alfa", "Did you mean 'alpha'"),
        ("seeds", "seed", "Did you mean 'seeds'"),
        ("]\nl", "\nl", "not valid TOML"),
    ],
)
def test_bad_plans_are_refused(plan, old, new, message):
    plan.write_text(PLAN.replace(old, new))
    with pytest.raises(InputError, match=message):
        sweep(plan)


def test_a_folder_of_other_files_is_left_alone(plan, tmp_path):
    with pytest.raises(InputError, match="holds other files"):
        sweep(plan, out=tmp_path)
