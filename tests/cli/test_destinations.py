import errno
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

import nashcheck
from nashcheck import InputError, NotSavedWarning
from nashcheck.cli import main
from nashcheck.core import files
from support import ROOT, command

README = "# My games\n\n**Note.** A year of work.\n\n## The game\n\nChicken.\n"
LEARNER = """
class Still:
    def __init__(self, start): self.x = start
    def policy(self): return self.x
    def update(self, payoffs): pass
"""
NOISY = """
import atexit, ctypes, os, subprocess

def shout():
    print("Python")
    os.write(1, b"descriptor")
    ctypes.CDLL(None).printf(b"buffered")
    subprocess.run(["echo", "subprocess"])

shout()
atexit.register(shout)
"""


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["nashcheck", *line.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


def fail(*arguments, **keywords):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.slow
@pytest.mark.parametrize(
    "line",
    [
        "solve rps --report README.md",
        "solve rps --certificate README.md",
        "list --report index.html",
        "verify prisoners-dilemma --learner p-rl --seeds 1 --certificate index.html",
    ],
)
def test_a_users_file_is_replaced_only_by_force(run, line):
    path = Path(line.split()[-1])
    path.write_text(README)
    status, out, err = run(line)
    assert (status, out, "--force" in err, path.read_text()) == (2, "", True, README)
    assert run(f"{line} --force")[0] == 0
    assert path.read_text() != README
    assert run(line)[0] == 0


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# Chicken\n\n**3 equilibria.** Complete.\n\n## Reproduce this\n\nVersions: nashcheck 0.1.0, Python 3.11.7.\n",
        "# Chicken\n\n**not a Nash equilibrium.** NashConv is 2.\n\n## The game\n\nA table.\n",
    ],
)
def test_empty_files_and_those_of_the_first_release_are_replaced(run, text):
    Path("r.md").write_text(text)
    shutil.copy(ROOT / "tests" / "stored" / "format-1" / "rational-certificate.json", "c.json")
    assert run("solve rps --report r.md --certificate c.json")[0] == 0
    assert nashcheck.recheck("c.json").game.title in Path("r.md").read_text()


@pytest.mark.parametrize(
    "line",
    [
        "solve rps --certificate x.md --report ./x.md",
        "solve game.json --certificate game.json",
        "check rps profile.md --report profile.md",
        "recheck profile.md --report profile.md",
        "verify rps --trajectory log.json --certificate log.json",
        "verify rps --learner own.py:Still --certificate own.py",
        "stability rps --learner own.py:Still --report link.md",
    ],
)
def test_not_even_force_replaces_an_input(run, line):
    nashcheck.save("rps", "game.json")
    Path("profile.md").write_text("[[1, 0, 0], [1, 0, 0]]")
    Path("log.json").write_text(json.dumps([[[1, 0, 0], [1, 0, 0]]] * 20))
    Path("own.py").write_text(LEARNER)
    Path("link.md").symlink_to("own.py")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, err = run(f"{line} --force")
    assert (status, out, "would replace" in err) == (2, "", True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("line", ["solve rps --report r.md", "solve rps --certificate c", "falsify --learner p-rl"])
def test_a_folder_that_cannot_be_written_is_found_before_the_work(run, monkeypatch, line):
    monkeypatch.setattr(tempfile, "TemporaryFile", fail)
    status, out, err = run(line)
    assert (status, out, "nothing can be written" in err) == (2, "", True)


def test_a_pipe_is_not_replaced_by_a_file(run):
    os.mkfifo("pipe")
    assert run("solve rps --certificate pipe --force")[0] == 2
    assert Path("pipe").is_fifo()


@pytest.mark.parametrize(
    "line",
    [
        "solve rps --report r.md",
        "solve rps --certificate c.json",
        "verify prisoners-dilemma --learner p-rl --seeds 1 --certificate c.json --report r.md",
        "falsify --learner own.py:Still --games zero-sum --property convergence --examples 2 --steps 20 --report r.md",
    ],
)
def test_the_result_is_shown_when_writing_fails(run, monkeypatch, line):
    Path("own.py").write_text(LEARNER.replace("return self.x", "return 2 * self.x"))
    monkeypatch.setattr(files, "open", fail, raising=False)
    status, out, err = run(f"{line} --json")
    assert (status, "not saved" in err, "reason" in json.loads(out)) == (2, True, True)


def test_python_gets_the_result_when_writing_fails(monkeypatch, tmp_path):
    monkeypatch.setattr(files, "open", fail, raising=False)
    with pytest.warns(NotSavedWarning, match="No space"):
        assert len(nashcheck.solve("chicken", certificate=tmp_path / "c.json").equilibria) == 3


@pytest.mark.parametrize("name", ["g.json", "g.nfg"])
@pytest.mark.parametrize("game", ["rps", nashcheck.Game([[[1]], [[0]]], players=["a", "b"])])
def test_save_replaces_only_what_it_wrote(tmp_path, name, game):
    path = tmp_path / name
    path.write_text('{"payoffs": [[[1]], [[0]]]}')
    with pytest.raises(InputError, match="force=True"):
        nashcheck.save(game, path)
    nashcheck.save(game, path, force=True)
    nashcheck.save("chicken", path)
    assert nashcheck.load(path).shape == (2, 2)


def test_a_game_may_be_saved_to_its_own_file(tmp_path):
    (path := tmp_path / "g.json").write_text('{"payoffs": [[[1]], [[0]]]}')
    nashcheck.save(nashcheck.load(path), path)
    assert "players" in path.read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    "line", ["verify chicken --learner own.py:Still --seeds 1 --steps 20", "sweep plan.toml --workers 2 --report r.md"]
)
def test_nothing_that_a_learner_writes_spoils_the_json(tmp_path, line):
    (tmp_path / "own.py").write_text(NOISY + LEARNER)
    (tmp_path / "plan.toml").write_text('games = ["chicken"]\nlearners = ["own.py:Still"]\nseeds = 1\nsteps = 20')
    result = command(*line.split(), "--json", cwd=tmp_path)
    assert "reason" in json.loads(result.stdout)
    assert all(result.stderr.count(word) >= 2 for word in ("Python", "descriptor", "buffered", "subprocess"))
