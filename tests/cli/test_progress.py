"""The line that says what a command is doing."""

import json
import os
import subprocess
import sys

import pytest

import nashcheck
from nashcheck.cli import ticker

# The game's loading sleeps in a call that keeps the interpreter's lock.
STUCK = """
import ctypes, sys
import nashcheck
from nashcheck import cli
load = nashcheck.load
nashcheck.load = lambda *given, **options: [ctypes.PyDLL(None).sleep({}), load(*given, **options)][-1]
sys.argv[1:] = ["solve", "rps", "--json"]
cli.main()
"""
on_posix = pytest.mark.skipif(os.name != "posix", reason="it needs sleep(3) and a pseudo-terminal")


def test_an_hour_of_piped_progress_is_a_few_lines_and_never_silent():
    beats = [ticker.for_file(beat, "busy", after_dots=beat > 2) for beat in range(1, 1201)]
    lines = "".join(beats).splitlines()
    assert (all(beats), lines[:3], len(lines)) == (True, ["3 s: busy", "6 s: busy", ". 12 s: busy"], 12)


@pytest.mark.slow
@on_posix
def test_a_call_that_holds_the_lock_is_not_silent():
    done = subprocess.run([sys.executable, "-P", "-c", STUCK.format(4)], capture_output=True, text=True, check=True)
    assert ("s: loading the game\n" in done.stderr, json.loads(done.stdout)["complete"]) == (True, True)


@pytest.mark.slow
@on_posix
def test_a_terminal_is_cleared_before_the_answer():
    ours, theirs = os.openpty()
    streams = {"stdout": theirs, "stderr": theirs, "env": os.environ | {"TERM": "xterm"}}
    subprocess.run([sys.executable, "-P", "-c", STUCK.format(2)], check=True, **streams)
    shown, _, answer = os.read(ours, 10_000).decode().rpartition(f"\r{ticker.ERASE}")
    for end in (ours, theirs):
        os.close(end)
    assert ("s: loading the game" in shown, "\n" in shown, answer[0]) == (True, False, "{")


@pytest.mark.slow
@on_posix
def test_the_status_is_not_mixed_with_what_a_learner_prints():
    """The first print comes after a dot, and its line stays open over the next beat."""
    prints = '10), print("half", end="", flush=True), ctypes.PyDLL(None).sleep(4), print(" a line"'
    done = subprocess.run([sys.executable, "-P", "-c", STUCK.format(prints)], capture_output=True, text=True)
    assert (done.returncode, "half a line" in done.stderr.splitlines()) == (0, True)


@pytest.mark.slow
@on_posix
def test_the_ticker_ends_with_a_command_that_is_killed():
    with subprocess.Popen([sys.executable, "-P", "-c", STUCK.format(60)], stderr=subprocess.PIPE) as command:
        assert b" s: " in command.stderr.readline()
        command.kill()
        command.communicate(timeout=50)  # The pipe ends only once the ticker has let go of it too.


def test_stability_says_what_it_is_doing():
    lines = []
    nashcheck.stability("stag-hunt", "replicator", progress=lines.append)
    assert {"solving the game", "seeking other rest points"} <= set(lines)
