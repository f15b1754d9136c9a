"""Seeds of a slow class run in processes, with the results that they have in one."""

import os
import subprocess
import sys
import threading

import numpy as np
import pytest

from nashcheck import LearnerError, verify
from nashcheck.core import worker
from nashcheck.verify.runs import seeds

SOURCE = """
import os
import numpy as np

class Noisy:
    def __init__(self, start, rng, log):
        self.scores, self.rng = np.log(start), rng
        with open(log, "a") as file:
            print(os.getpid(), file=file)

    def policy(self, state):
        return np.exp(self.scores[state]) / np.exp(self.scores[state]).sum()

    def observe(self, state, action, reward, next_state):
        self.scores[state, action] += reward * self.rng.random() / 100
"""
SCRIPT = """
import nashcheck
from nashcheck.verify.runs import seeds

seeds._WORTH_PROCESSES, seeds.worker.spare_cores = 0, lambda: 2
nashcheck.verify("rps", Noisy, settings={"log": "log"}, steps=40, seeds=3)
"""


@pytest.fixture
def hurried(monkeypatch):
    monkeypatch.setattr(seeds, "_WORTH_PROCESSES", 0)
    monkeypatch.setattr(worker, "spare_cores", lambda: 2)


def local_class(log, extra=lambda seeded: 0):
    class Local:
        def __init__(self, start, rng):
            self.x = start + extra(rng)
            with log.open("a") as file:
                print(os.getpid(), file=file)

        def policy(self):
            return self.x / self.x.sum()

        def update(self, payoffs):
            self.x *= np.exp(payoffs / 10)

    return Local


def runners(log):
    return len(set(log.read_text().split()))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["file", "local"])
def test_processes_give_the_same_runs(kind, tmp_path, request):
    (tmp_path / "noisy.py").write_text(SOURCE)
    log = tmp_path / "log"
    case = ("prisoners", f"{tmp_path}/noisy.py:Noisy") if kind == "file" else ("rps", local_class(log))
    options = {"steps": 120, "seeds": [5, 3, 8], "settings": {"log": str(log)} if kind == "file" else {}}
    serial = verify(*case, **options)
    assert runners(log) == 1
    request.getfixturevalue("hurried")
    log.unlink()
    assert verify(*case, **options).runs == serial.runs
    assert (runners(log), log.read_text().split().count(str(os.getpid()))) == (3, 2)


@pytest.mark.slow
def test_a_class_from_a_script_without_a_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(SOURCE + SCRIPT)
    subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True, timeout=120)
    assert runners(tmp_path / "log") == 3


@pytest.mark.usefixtures("hurried")
def test_a_class_that_cannot_be_sent_runs_here(tmp_path):
    lock = threading.Lock()
    result = verify("rps", local_class(tmp_path / "log", lambda _: lock.locked()), steps=40, seeds=3)
    assert (len(result.runs), runners(tmp_path / "log")) == (3, 1)


@pytest.mark.slow
@pytest.mark.usefixtures("hurried")
def test_a_class_that_depends_on_its_earlier_runs_runs_here(tmp_path):
    shared = np.random.default_rng(0)
    verify("rps", local_class(tmp_path / "log", lambda _: shared.random()), steps=40, seeds=3)
    assert (tmp_path / "log").read_text().split().count(str(os.getpid())) == 6


@pytest.mark.slow
@pytest.mark.usefixtures("hurried")
def test_an_error_in_a_worker_is_raised_as_it_would_be_here(tmp_path):
    faulty = local_class(tmp_path / "log", lambda rng: 1 // (rng.bit_generator.seed_seq.entropy != 2))
    with pytest.raises(LearnerError, match="seed 2, step 0: ZeroDivisionError"):
        verify("rps", faulty, steps=40, seeds=3)


def test_the_status_says_what_follows_the_last_step(monkeypatch):
    monkeypatch.setattr(seeds.Budget, "tick", lambda own, _cost=0: own.progress and own.progress(own.status()))
    lines = []
    verify("rps", "replicator", steps=1000, seeds=1, progress=lines.append)
    assert [line for line in lines if "100%" in line] == [
        "1 run of 1,000 steps: 100%; measuring the gaps of 1 run",
        "1 run of 1,000 steps: 100%; judging",
    ]
