"""No report tells where its author's files are."""

import json
import re
import shlex
from pathlib import Path

import pytest

import nashcheck
from nashcheck.core.paths import renaming, without_paths
from nashcheck.reports.anonymity import anonymous
from nashcheck.reports.document import Document, Section
from nashcheck.reports.phrases import limited
from nashcheck.reports.registry import document_of
from support import command

CODE = """
import pathlib
import nashcheck

class Still:
    def __init__(self, start, weights=pathlib.Path(__file__).with_name("w.pt"), library=pathlib):
        self.x = start
    def policy(self):
        return self.x
    def update(self, payoffs):
        pass

class Broken(Still):
    def update(self, payoffs):
        open(__file__ + ".missing")

def rule(x, u):
    return x * (u - x @ u)

paper = nashcheck.Paper("Mine")
paper.claim("1", "It is so.")(lambda scope: nashcheck.Finding.by_proof(True, "By inspection."))
"""
GAME = {"actions": [["/bet/raise", "/usr/bin/sh"], ["J / K", "1/3"]], "payoffs": [[[3, 0], [5, 1]], [[3, 5], [0, 1]]]}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    own = tmp_path / "Jane O'Secret (Uni, X)" / "my work"
    own.mkdir(parents=True)
    (own / "game.json").write_text(json.dumps(GAME))
    (own / "mine.py").write_text(CODE)
    (own / "log.json").write_text(json.dumps([[[0.5, 0.5], [0.5, 0.5]]] * 50))
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    return own


def assert_anonymous(text, folder):
    for word in ("Secret", "Jane", "Uni, X", "my work", folder.parents[1].name, str(Path(re.__file__).parents[1])):
        assert word not in text


@pytest.mark.parametrize("way", ["{folder}", "../Jane O'Secret (Uni, X)/my work", "~/my work"])
def test_an_untitled_game_goes_by_its_files_name(folder, monkeypatch, way):
    monkeypatch.setenv("HOME", str(folder.parent))
    game = nashcheck.load(folder / "game.json")
    vars(game)["source"] = way.format(folder=folder) + "/game.json"
    solution = nashcheck.solve(game, certificate="proof.json")
    for result in (game, solution, nashcheck.check(game, "uniform"), nashcheck.recheck("proof.json")):
        assert_anonymous(page := nashcheck.to_html(result), folder)
        assert all(name in page for names in GAME["actions"] for name in names)
    assert "\nnashcheck solve game.json\n" in nashcheck.to_markdown(solution)
    again = nashcheck.recheck(Path("proof.json").absolute())
    assert (again.game, document_of(again, with_paths=True).title) == (game, "The game in proof.json")
    logged = nashcheck.exploitability(game, folder / "log.json")
    assert "\nnashcheck exploitability game.json log.json\n" in nashcheck.to_markdown(logged)
    assert document_of(solution, with_paths=True).title == game.source
    nashcheck.save(game, "saved.nfg")
    assert_anonymous(Path("proof.json").read_text() + Path("saved.nfg").read_text(), folder)


@pytest.mark.slow
def test_learners_logs_and_their_errors(folder):
    game, short = folder / "game.json", {"steps": 40, "seeds": 1}
    for result in (
        nashcheck.verify(game, f"{folder}/mine.py:Still", settings={"weights": folder / "other.pt"}, **short),
        nashcheck.verify(game, trajectory=folder / "log.json"),
        nashcheck.exploitability(game, folder / "log.json"),
        nashcheck.falsify(f"{folder}/mine.py:Broken", "zero-sum", properties=["simplex"], examples=2),
        nashcheck.audit([f"{folder}/mine.py:paper"]),
    ):
        assert_anonymous(nashcheck.to_markdown(result), folder)


@pytest.mark.slow
def test_studies_with_figures(folder):
    game, still, rule = folder / "game.json", f"{folder}/mine.py:Still", f"{folder}/mine.py:rule"
    (folder.parent / "mine.py").write_text(CODE)
    plan = {"games": [str(game)], "learners": [still, "../my work/mine.py:Broken"], "seeds": 1, "steps": 40}
    (folder / "plan.toml").write_text("\n".join(f"{key} = {json.dumps(value)}" for key, value in plan.items()))
    pages = [
        nashcheck.to_html(result)
        for result in (
            nashcheck.compare(game, [still, f"{folder.parent}/mine.py:Still"], steps=40, seeds=1),
            nashcheck.sweep(folder / "plan.toml", workers=1),
            nashcheck.stability(game, rule, certificate="proof.json"),
        )
    ]
    assert_anonymous("".join(pages) + Path("proof.json").read_text(), folder)
    assert "2/mine.py:Still, seed 0" in pages[0]
    assert "mine.py.missing" in pages[1]


def test_rows_that_only_exports_show(folder):
    path = str(folder / "game.json")
    section = Section("Cells", [limited(["game"], [[path]] * 101, 101)], inputs=[path])
    (table,) = anonymous(Document("", "", "good", "", [section]), []).sections[0].blocks
    assert table.every_row == [["game.json"]] * 101


@pytest.mark.slow
def test_the_command_works_from_the_folder_above_its_files(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    result = nashcheck.verify(folder / "game.json", f"{folder}/mine.py:Still", steps=40, seeds=1)
    line = re.search("^nashcheck (.*)", nashcheck.to_markdown(result), re.MULTILINE)[1]
    assert shlex.split(line)[1:4] == ["my work/game.json", "--learner", "my work/mine.py:Still"]
    assert json.loads(command(*shlex.split(line), "--json").stdout)["bound"] == result.bound


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(/home/Jane Doe/x/a.py, line 3).", "(a.py, line 3)."),
        (r"No such file: 'C:\\Users\\Jane Doe\\my w.pt'", "No such file: 'my w.pt'"),
        (r"C:\Users\Jane Doe\a.py failed", "a.py failed"),
        (r"\\server\jane\a.py and ~/x/b.py and ../../../home/jane/c.py", "a.py and b.py and c.py"),
        ("/Users/jane/a.py and /home/jane/b.py:X failed", "a.py and b.py:X failed"),
        ("PosixPath('/home/jane')", "PosixPath('~')"),
        ("at file:///home/jane/a.db", "at a.db"),
        ("KeyError: '/bet/raise', 1/3, J / K, (a+b)/c.x, https://example.org/home/a.html", None),
    ],
)
def test_paths_in_text(text, expected):
    assert without_paths(text) == (expected or text)


def test_arguments(monkeypatch):
    monkeypatch.chdir("/")
    words = ["/home/jane/lr=1/a.csv", "openspiel:efg_game(filename=/home/jane/t.efg)", r"D:\jane\m.py:X", "w=~/w.pt"]
    kept = ["rps", "data/a.json", "step=1/3", "open=/bet/raise"]
    expected = ["a.csv", "openspiel:efg_game(filename=t.efg)", "m.py:X", "w=w.pt"]
    assert renaming(words + kept) == dict(zip(words, expected, strict=True))
