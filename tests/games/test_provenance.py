import random

import pytest
from typer.testing import CliRunner

import nashcheck
from nashcheck import InputError, dift_from_events
from nashcheck.cli import application

LOG = [
    (1, "shell", "printer"),
    (2, "mail", "shell"),
    (3, "shell", "/tmp/a"),
    (4, "shell", "/tmp/b"),
    (5, "/tmp/a", "shell"),
    (6, "shell", "root"),
    (7, "printer", "root"),
    (8, "root", "disk"),
    (9, "root", "disk"),
]
ATTACK = {"entries": ["mail"], "targets": [["root"], ["disk"]]}


def moves(game):
    return {(state.name, to[3:]) for state in game.states for to in state.actions[1] if to != "quit"}


def test_only_flows_in_order_of_time_are_kept_and_a_cycle_is_split():
    game = dift_from_events(LOG, **ATTACK)
    assert moves(game) == {
        ("start", "mail (stage 1)"),
        ("mail (stage 1)", "shell (stage 1)"),
        ("shell (stage 1)", "/tmp/a (stage 1)"),
        ("shell (stage 1)", "shell (stage 1, version 2)"),
        ("/tmp/a (stage 1)", "shell (stage 1, version 2)"),
        ("shell (stage 1, version 2)", "root (stage 1)"),
        ("root (stage 1)", "root (stage 2)"),
        ("root (stage 2)", "disk (stage 2)"),
        ("disk (stage 2)", "start"),
    }
    assert "9 events, with 7 nodes and 8 edges" in game.notes[0]
    assert "7 nodes and 7 edges" in game.notes[0]


def test_a_directory_becomes_one_node():
    assert "/tmp/* (stage 1)" in [state.name for state in dift_from_events(LOG, group=["/tmp"], **ATTACK).states]


def test_stages_out_of_order_are_refused():
    with pytest.raises(InputError, match="stage 2 in order of time"):
        dift_from_events(LOG, entries=["mail"], targets=[["disk"], ["root"]])


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "{0},{1},{2}"),
        ("Audit log\n\nDst;Pid;Timestamp;Src\n", "{2};7;{0},5;{1}"),
        ("time\tsource\ttarget\n", "2024-05-31 14:30:0{0}\t{1}\t{2}"),
        ("Time,From,To\n", "9:30:0{0},{1},{2}"),
    ],
)
def test_the_command_reads_a_log_however_it_is_saved(tmp_path, header, row):
    (tmp_path / "log.csv").write_text(header + "\n".join(row.format(*event) for event in reversed(LOG)))
    options = ["--entry", "mail", "--targets", "root", "--targets", "disk", "--out", str(tmp_path / "game.json")]
    assert "9 events" in CliRunner().invoke(application(), ["dift", str(tmp_path / "log.csv"), *options]).output
    assert nashcheck.load(tmp_path / "game.json") == dift_from_events(LOG, **ATTACK)


@pytest.mark.parametrize("seed", range(20))
def test_a_busy_log_keeps_exactly_the_nodes_on_a_path_in_time(seed):
    draw = random.Random(seed)
    log = [(t, *draw.sample("abcdefghij", 2)) for t in range(60)] + [(20, "a", "j")]
    log = [(t + 0.5 * (i == 60), a, b) for i, (t, a, b) in enumerate(log)]
    infected, useful = {"a": -1}, {"j": 99}
    for t, a, b in sorted(log):
        if a in infected and a != "j":
            infected.setdefault(b, t)
    for t, a, b in sorted(log, reverse=True):
        if b in useful:
            useful.setdefault(a, t)
    expected = {name for name in infected if infected[name] < useful.get(name, -2)}
    game = dift_from_events(log, entries=["a"], targets=["j"])
    assert {state.name[0] for state in game.states[:-1]} == expected
