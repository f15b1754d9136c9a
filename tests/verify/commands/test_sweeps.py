import csv
import importlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest

from nashcheck import (
    InputError,
    NotSavedWarning,
    ParametricGame,
    load,
    read_sweep,
    report,
    save,
    sweep,
    to_json,
    to_markdown,
    verify,
)
from nashcheck.verify.commands.sweeps import folder as storage
from nashcheck.verify.commands.sweeps.plan import read_plan
from support import ROOT, command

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
IMPORTER = """
import importlib, os, sys, time
{top}

class Fixed:
    def __init__(self, start, n=0):
        {inside}
        self.x = [1 - helper.ACTION, helper.ACTION]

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


def local_cluster(**options):
    from distributed import LocalCluster

    return LocalCluster(host="127.0.0.1", dashboard_address="127.0.0.1:0", **options)


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def project(folder, top="", inside="", helper="helper.py", action=1):
    """A learner that always plays the action which its helper names. Action 1 is the equilibrium."""
    (folder / helper).parent.mkdir(parents=True, exist_ok=True)
    (folder / helper).write_text(f"ACTION = {action}")
    (folder / "own.py").write_text(IMPORTER.format(top=top, inside=inside))
    (folder / "plan.toml").write_text(
        'games = ["prisoners-dilemma"]\nlearners = ["own.py:Fixed"]\nseeds = 1\nsteps = 200\nparameters.n = [1, 2, 3]'
    )
    return folder / "plan.toml"


def gaps(result):
    return {row["nash_conv"] for row in result.rows}


def cells_run(plan):
    seen = []
    sweep(plan, workers=1, progress=lambda done, total: seen.append(done))
    return len(seen) - 1


def fragile_plan(folder, modes):
    (folder / "own.py").write_text(FRAGILE)
    text = 'games = ["chicken"]\nlearners = ["own.py:Steady"]\nseeds = 1\nsteps = 200\n'
    text += f"parameters.mode = {json.dumps(modes)}"
    (folder / "plan.toml").write_text(text)
    return folder / "plan.toml"


@pytest.mark.slow
def test_results_do_not_depend_on_the_workers_or_the_cluster(plan, tmp_path):
    alone, pooled = (sweep(plan, out=tmp_path / f"w{n}", workers=n) for n in (1, 2))
    with local_cluster(n_workers=2, threads_per_worker=1) as cluster:
        spread = sweep(plan, out=tmp_path / "dask", scheduler=cluster.scheduler_address)
        assert cluster.scheduler.n_tasks >= 6
    assert alone.rows == pooled.rows == spread.rows == read_sweep(tmp_path / "dask").rows
    assert len(alone.rows) == 2 * 3 * 2
    assert alone.rows[0]["nash_conv"] == verify("rps", "q-learning", steps=20_000, seeds=1).runs[0].nash_conv


@pytest.mark.slow
def test_the_command_writes_a_table_and_a_grid(plan, tmp_path):
    assert command("sweep", plan, "--workers", 1).returncode == 0
    with open(tmp_path / "plan-results" / "results.csv") as file:
        assert {row["game"] for row in csv.DictReader(file)} == {"rps", "'=odd.json"}
    assert "heavy-anchor (alpha=0.2)" in (tmp_path / "plan-results" / "report.html").read_text()


@pytest.mark.slow
def test_a_failing_cell_does_not_stop_the_rest(tmp_path):
    result = sweep(fragile_plan(tmp_path, ["raise", "die", "fine"]), workers=2)
    assert [cell.verdict for _, cell in result.cells] == ["error", "error", "converges-elsewhere"]
    assert "planted" in result.cells[0][1].reason


@pytest.mark.slow
def test_a_killed_sweep_resumes(tmp_path):
    plan, cells = fragile_plan(tmp_path, ["fine", "wait"]), tmp_path / "plan-results" / "cells"
    line = [sys.executable, "-P", "-m", "nashcheck", "sweep", plan, "--workers", "1"]
    with subprocess.Popen(line, stderr=subprocess.DEVNULL) as process:
        eventually(lambda: list(cells.glob("*.json")))
        os.kill(process.pid, signal.SIGKILL)
    killed = read_sweep(cells.parent)
    assert (len(killed.cells), killed.holds, killed.reason.startswith("1 of 2 cells finished")) == (1, False, True)
    assert "unfinished" in (cells.parent / "results.csv").read_text()
    (tmp_path / "go").touch()
    seen = []
    assert len(sweep(plan, workers=1, reuse=True, progress=lambda done, total: seen.append(done)).cells) == 2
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
    (tmp_path / "cells").mkdir()
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(InputError, match="not a sweep's table"):
        sweep(plan, out=tmp_path)
    assert sweep(plan, out=tmp_path, workers=1, force=True).holds


@pytest.mark.slow
@pytest.mark.parametrize(
    ("top", "inside", "helper"),
    [
        ("import helper", "", "helper.py"),
        ("from parts.deep import helper", "", "parts/deep/helper.py"),
        ("sys.path.insert(0, os.path.dirname(__file__) + '/../lib'); import helper", "", "../lib/helper.py"),
        ("", "import helper", "helper.py"),
        ("", "import helper", "helper/__init__.py"),
    ],
)
def test_an_edited_module_is_run_again(tmp_path, top, inside, helper):
    (folder := tmp_path / "project").mkdir()
    plan = project(folder, top, inside, helper)
    assert gaps(sweep(plan, workers=1)) == {0}
    (folder / "unrelated.py").touch()
    assert cells_run(plan) == 0
    (folder / helper).write_text("ACTION = 0")
    assert 0 not in gaps(sweep(plan, workers=1)) | gaps(read_sweep(folder / "plan-results"))
    (earlier,) = (folder / "plan-results" / "earlier").iterdir()
    assert "converges," in earlier.read_text()


@pytest.mark.parametrize(
    ("top", "inside"),
    [
        ("class helper: ACTION = int(open('action').read())", ""),
        ("import numpy as np", "class helper: ACTION = int(np.loadtxt('action'))"),
        ("", "class helper: ACTION = int(os.environ['ACTION'])"),
        ("", "class helper: ACTION = len(os.listdir('flags'))"),
        ("", "helper = importlib.import_module('hel' + 'per')"),
    ],
)
def test_a_learner_that_reads_gets_no_old_verdict(tmp_path, monkeypatch, top, inside):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "flags").mkdir()
    (tmp_path / "flags" / "1").touch()
    for action in (1, 0):
        plan = project(tmp_path, top, inside, action=action)
        (tmp_path / "action").write_text(str(action))
        monkeypatch.setenv("ACTION", str(action))
        result = sweep(plan, workers=1)
        assert ((0 in gaps(result)), result.reused, result.rows) == (action, 0, read_sweep(result.folder).rows)
        (tmp_path / "flags" / "1").unlink(missing_ok=True)
    assert "converges," in next((result.folder / "earlier").iterdir()).read_text()


def test_the_reused_cells_are_counted_everywhere(tmp_path):
    plan = project(tmp_path, "import helper")
    assert "Reused 0 cells" in sweep(plan, workers=1).reason
    plan.write_text(plan.read_text().replace("3]", "3, 4]"))
    for result in (sweep(plan, workers=1), read_sweep(tmp_path / "plan-results")):
        assert (to_json(result)["reused"], "Reused 3 cells" in to_markdown(result)) == (3, True)


def test_the_user_may_vouch_for_what_a_learner_reads_but_not_for_its_code(tmp_path):
    plan = project(tmp_path, "os.getenv('HOME')", "helper = importlib.import_module('helper')")
    assert not sweep(plan, workers=1).notes
    again, trusting = sweep(plan, workers=1), sweep(plan, workers=1, reuse=True)
    assert (again.reused, "through os.getenv" in again.notes[0]) == (0, True)
    assert (trusting.reused, "on your word" in trusting.notes[0]) == (3, True)
    (tmp_path / "helper.py").write_text("ACTION = 0")
    assert sweep(plan, workers=1, reuse=True).reused == 0


def test_an_interrupted_sweep_says_how_to_keep_the_cells_of_a_learner_that_reads(tmp_path):
    def press_ctrl_c(done, total):
        if done:
            raise KeyboardInterrupt

    plan = project(tmp_path, "import helper; os.getenv('HOME')")
    assert "give --reuse" in sweep(plan, workers=1, progress=press_ctrl_c).notes[0]
    assert sweep(plan, workers=1, reuse=True).reused == 1


def test_a_plan_may_accept_a_gap_in_the_games_units(tmp_path):
    plan = project(tmp_path, "import helper", action=0)
    strict = sweep(plan, workers=1)
    plan.write_text(f"epsilon = {2 * max(gaps(strict))}\n{plan.read_text()}")
    lenient = sweep(plan, workers=1)
    assert {(row["verdict"], row["trend"]) for row in strict.rows} == {("converges-elsewhere", "level")}
    assert ({row["verdict"] for row in lenient.rows}, lenient.reused) == ({"near"}, 0)


def test_another_numpy_runs_every_cell_again(tmp_path, monkeypatch):
    plan = project(tmp_path, "import helper")
    sweep(plan, workers=1)
    monkeypatch.setattr("nashcheck.verify.commands.sweeps.plan.LIBRARIES", ["another"])
    assert cells_run(plan) == 3


@pytest.mark.parametrize(("values", "finished"), [("[1, 2, 3, 4, 5]", 4), ("[3, 4, 5]", 2)])
def test_an_interrupted_sweep_is_unfinished_whatever_its_folder_held(tmp_path, values, finished):
    plan, folder = project(tmp_path, "import helper"), tmp_path / "plan-results"
    report(sweep(plan, workers=1), folder / "report.html")
    plan.write_text(plan.read_text().replace("[1, 2, 3]", values))

    def press_ctrl_c(done, total):
        # This is what a kill would leave.
        assert (read_sweep(folder).holds, (folder / "report.html").exists()) == (False, False)
        assert "unfinished" in (folder / "results.csv").read_text()
        if done == finished:
            raise KeyboardInterrupt

    for result in (sweep(plan, workers=1, progress=press_ctrl_c), read_sweep(folder)):
        assert (result.holds, len(result.cells), [labels["n"] for labels in result.unfinished]) == (
            False,
            finished,
            ["5"],
        )
        assert f"**unfinished.** {finished} of {finished + 1} cells finished" in to_markdown(result)
    assert (cells_run(plan), read_sweep(folder).holds) == (1, True)


def test_a_module_that_the_process_has_imported_is_neither_used_nor_disturbed(tmp_path, monkeypatch):
    plan = project(tmp_path, "import notebook_helper as helper", helper="notebook_helper.py", action=0)
    monkeypatch.syspath_prepend(tmp_path)
    helper = importlib.import_module("notebook_helper")
    (tmp_path / "notebook_helper.py").write_text("ACTION = 1")
    assert gaps(sweep(plan, workers=1)) == {0}
    assert sys.modules.pop("notebook_helper") is helper


@pytest.mark.slow
def test_learners_may_have_neighbours_of_the_same_name(tmp_path):
    plan = project(tmp_path, "import helper")
    project(tmp_path / "other", "import helper", action=0)
    plan.write_text(plan.read_text().replace('["own', '["other/own.py:Fixed", "own'))
    assert [row["nash_conv"] == 0 for row in sweep(plan, workers=1).rows] == [False] * 3 + [True] * 3
    (tmp_path / "helper.py").write_text("ACTION = 1  # Edited.")
    assert cells_run(plan) == 3


def test_another_nashcheck_runs_every_cell_again(tmp_path, monkeypatch):
    plan = project(tmp_path, "import helper")
    sweep(plan, workers=1)
    for module in ("plan", "running"):
        monkeypatch.setattr(f"nashcheck.verify.commands.sweeps.{module}.OWN_CODE", "another")
    assert cells_run(plan) == 3


@pytest.mark.slow
def test_a_cluster_is_waited_for_and_its_threads_load_the_learner_as_it_is(tmp_path, caplog):
    plan = project(tmp_path, "time.sleep(0.2); import helper")
    with local_cluster(n_workers=0, threads_per_worker=3) as cluster, ThreadPoolExecutor() as threads:
        first = threads.submit(sweep, plan, scheduler=cluster.scheduler_address)
        eventually(lambda: "no worker yet" in caplog.text or first.done())
        cluster.scale(1)
        assert gaps(first.result()) == {0}
        (tmp_path / "helper.py").write_text("ACTION = 0")
        assert 0 not in gaps(sweep(plan, scheduler=cluster.scheduler_address))


def test_sweeps_that_share_a_folder_return_their_own_cells(tmp_path):
    plans = [project(tmp_path / str(action), "import helper", action=action) for action in (1, 0)]
    out, inner = tmp_path / "out", []

    def interrupt(done, total):
        if done == 1:
            inner.append(sweep(plans[1], out=out, workers=1))

    outer = sweep(plans[0], out=out, workers=1, progress=interrupt)
    assert (len(outer.rows), len(inner[0].rows), gaps(outer), 0 in gaps(inner[0])) == (3, 3, {0}, False)
    assert read_sweep(out).rows == outer.rows
    assert any(table.read_text().count("converges-elsewhere") == 6 for table in (out / "earlier").iterdir())


def test_a_folder_in_the_first_format_is_resumed_without_loss(tmp_path):
    out = shutil.copytree(ROOT / "tests" / "stored" / "format-1" / "sweep", tmp_path / "out")
    assert sweep(project(tmp_path, "import helper"), out=out, workers=1).holds
    assert ",rps," in next((out / "earlier").iterdir()).read_text()


def test_results_are_returned_when_the_disk_fills(tmp_path, monkeypatch):
    def full(path, text):
        raise InputError("No space left")

    plan = project(tmp_path, "import helper")
    with pytest.warns(NotSavedWarning):
        result = sweep(plan, workers=1, progress=lambda *_: monkeypatch.setattr(storage, "write_text", full))
    assert len(result.rows) == 3


@pytest.mark.slow
def test_workers_do_not_outlive_a_killed_sweep(tmp_path):
    line = [sys.executable, "-P", "-m", "nashcheck", "sweep", fragile_plan(tmp_path, ["fine", "wait"]), "--workers=2"]
    with subprocess.Popen(line, stderr=subprocess.PIPE) as process:
        try:
            eventually(lambda: list(tmp_path.glob("plan-results/cells/*.json")))
            process.kill()
            # Every worker holds this pipe open for as long as it lives.
            process.communicate(timeout=60)
        finally:
            (tmp_path / "go").touch()
    assert process.returncode == -signal.SIGKILL


def test_a_plan_may_repeat_its_games_and_assume_more(tmp_path):
    save(ParametricGame([[["b", 0], [3, 1]], [["b", 3], [0, 1]]], {"b": "positive"}), tmp_path / "game.json")
    plan = tmp_path / "plan.toml"
    text = 'games = ["game.json"]\nlearners = ["replicator"]\nmemory = 1\ndiscount = 0.9\nassume = "b > 1"\n'
    plan.write_text(f"{text}[parameters]\nb = 2")
    (cell,) = read_plan(plan)[1]
    assert (len(cell.game.states), cell.game.discount) == (5, Fraction(9, 10))
    plan.write_text(f"{text}[parameters]\nb = 1")
    with pytest.raises(InputError, match="an assumption fails"):
        read_plan(plan)
