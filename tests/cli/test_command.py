import json
import subprocess
import sys

import pytest

import nashcheck
from nashcheck.cli.options import parse_settings
from support import command


def test_solve_check_and_recheck(tmp_path):
    (tmp_path / "games.py").write_text("raise SystemExit('a user module was imported')")
    (tmp_path / "g.csv").write_text("3,-1\n-2,1\n")
    solved = command("solve", "g.csv", "--json", "--certificate", "c.json", "--report", "r.md", cwd=tmp_path)
    data = json.loads(solved.stdout)
    profile = [["3/7", "4/7"], ["2/7", "5/7"]]
    entry = {"profile": profile, "payoffs": ["1/7", "-1/7"], "kind": "exact", "gap": "0"}
    assert data["equilibria"] == [entry | {"perfect": True, "proper": True}]
    assert (solved.returncode, data["complete"], data["components"], data["value"]) == (0, True, [[0]], "1/7")
    assert "read as zero-sum" in (tmp_path / "r.md").read_text()
    assert json.loads(command("recheck", "c.json", "--json", cwd=tmp_path).stdout)["valid"]
    assert command("check", "g.csv", json.dumps(profile), cwd=tmp_path).returncode == 0
    refuted = command("check", "g.csv", "[[1, 0], [1, 0]]", "--json", cwd=tmp_path)
    assert (refuted.returncode, json.loads(refuted.stdout)["gaps"]) == (1, ["0", "4"])


@pytest.mark.parametrize(("learner", "status", "verdict"), [("heavy-anchor", 0, "converges"), ("p-rl", 1, "average")])
def test_verify(learner, status, verdict):
    result = command("verify", "rps", "--learner", learner, "--seeds", "2", "--steps", "1e5", "--json")
    data = json.loads(result.stdout)
    assert result.returncode == status
    assert data["verdict"].endswith(verdict)
    assert [run["seed"] for run in data["runs"]] == [0, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("solve missing.json", "missing.json: No such file"),
        ("solve rps --report out.doc", ".html, .md, .pdf or .tex"),
        ("solve rps --report nowhere/out.html", "folder that exists"),
        ("verify rps --learner heavy-ancor", "Did you mean 'heavy-anchor'"),
        ("verify rps --learner p-rl --set temperature", "--set alpha=0.5"),
    ],
)
def test_bad_input_gets_status_2_and_one_message(arguments, message):
    result = command(*arguments.split())
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr


def test_labels_cannot_drive_the_terminal(tmp_path):
    nashcheck.save(nashcheck.Game([[[1]], [[0]]], title="[red]a\x1b[2J"), tmp_path / "g.json")
    assert command("solve", tmp_path / "g.json").stdout.startswith("[red]a [2J")


@pytest.mark.parametrize("game", ["rps", "shapley"])
def test_solving_a_small_game_loads_only_what_it_needs(game):
    libraries = ["numba", "matplotlib", "sympy", "cvxpy", "scipy", "jinja2", "pandas", "rich.progress"]
    own = ["learners", "verify.convergence", "verify.certificates.certificate", "games.formats.table", "games.dift"]
    script = (
        f"import sys; from nashcheck.cli import main; sys.argv[1:] = ['solve', {game!r}]\n"
        "try: main()\n"
        "except SystemExit as end: assert not end.code\n"
        f"sys.exit(sorted(sys.modules.keys() & {libraries + [f'nashcheck.{name}' for name in own]}) or 0)"
    )
    result = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr


def test_verify_is_both_a_function_and_a_package():
    import nashcheck.verify.commands.solving as solving

    assert solving.solve is nashcheck.solve
    assert nashcheck.verify("prisoners-dilemma", "p-rl", seeds=1).verdict == "converges"


def test_a_closed_pipe_does_not_lose_the_report(tmp_path):
    line = [sys.executable, "-P", "-m", "nashcheck", "solve", "chicken", "--report", tmp_path / "r.md"]
    with subprocess.Popen(line, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert "3 equilibria" in (tmp_path / "r.md").read_text()


def test_one_option_sets_several_parameters():
    given = parse_settings(["F=1,3,8,game.beta=2, C_p=1/2", "step=max(0.01, 1/n),a=1"])
    assert given == {"F": "1,3,8", "game.beta": "2", "C_p": "1/2", "step": "max(0.01, 1/n)", "a": "1"}
    assert parse_settings(["net=mlp(depth=2,width=8),a=(1)"]) == {"net": "mlp(depth=2,width=8)", "a": "(1)"}


@pytest.mark.slow
def test_a_file_that_a_learner_leaves_open_is_flushed(tmp_path):
    (tmp_path / "mine.py").write_text(
        "class Still:\n"
        "    log = open('log.txt', 'w')\n"
        "    def __init__(self, start): self.start = start\n"
        "    def policy(self): return self.start\n"
        "    def update(self, payoffs): self.log.write('.')\n"
    )
    assert command("simulate", "rps", "--learner", "mine.py:Still", "--steps", 10, cwd=tmp_path).returncode == 0
    assert len((tmp_path / "log.txt").read_text()) >= 20
