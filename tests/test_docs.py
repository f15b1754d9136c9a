"""Every example in the docs, the docstrings and the examples folder runs."""

import doctest
import importlib
import re
import runpy
import shlex
import sys

import pytest

import nashcheck
from nashcheck.cli import main
from support import ROOT

PAGES = [ROOT / "README.md", *(page for page in sorted((ROOT / "docs").glob("*.md")) if page.name != "audit.md")]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
DOCUMENTED = [
    ".".join(("nashcheck", *path.relative_to(ROOT).with_suffix("").parts)).replace(".src.nashcheck", "")
    for folder in ("games", "learners", "verify", "reports", "src/nashcheck")
    for path in sorted((ROOT / folder).rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.fixture
def output_of(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    def output_of(line):
        monkeypatch.setattr(sys, "argv", shlex.split(line.replace("python3 run.py", "nashcheck")))
        with pytest.raises(SystemExit):
            main()
        return "".join(capsys.readouterr())

    return output_of


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_pages(page, output_of, tmp_path):
    text, names = page.read_text(encoding="utf-8"), {}
    for language, title, body in BLOCK.findall(text):
        if title:
            (tmp_path / title).write_text(body, encoding="utf-8")
        elif language == "python":
            (tmp_path / "example.py").write_text(body, encoding="utf-8")
            names = runpy.run_path("example.py", names)
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(body, names, page.name, None, 0)
            assert not doctest.DocTestRunner().run(test, clear_globs=False).failed
            names = test.globs
        for line, *expected in (part.splitlines() for part in re.split(r"^\$ ", body, flags=re.MULTILINE)[1:]):
            output = " ".join(output_of(line).split())
            for shown in expected:
                assert re.search(".*".join(map(re.escape, " ".join(shown.split()).split("..."))), output), output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([\w-]+))?\)", BLOCK.sub("", page.read_text(encoding="utf-8"))):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}, path


@pytest.mark.parametrize("module", DOCUMENTED)
def test_docstrings(module, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(importlib.import_module(module))
    assert (failed, attempted > 0) == (0, True)


def test_the_reference_lists_every_public_name():
    table = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8").partition("## The API")[2].partition("```")[0]
    assert set(re.findall(r"`(\w+)`", table)) == {*nashcheck.__all__, "list", "nashcheck"}
    assert all(getattr(nashcheck, name) for name in nashcheck.__all__)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "library", "expected"),
    [
        ("judge_nashpy.py", "nashpy", "biased-pennies: converges."),
        ("judge_openspiel.py", "pyspiel", "logit equilibrium"),
        ("judge_openspiel_cfr.py", "pyspiel", "At the last of 500 checkpoints, NashConv is 0.000"),
    ],
)
def test_examples_of_other_libraries(script, library, expected, capsys):
    pytest.importorskip(library)
    runpy.run_path(str(ROOT / "examples" / script))
    assert expected in capsys.readouterr().out


@pytest.mark.slow
def test_the_other_examples(output_of):
    examples = shlex.quote(str(ROOT / "examples"))
    assert "1 proved, 1 refuted" in output_of(f"nashcheck audit --paper {examples}/my_audit.py:paper")
    assert "18 cells" in output_of(f"nashcheck sweep {examples}/sweep.toml --out results --workers 1")
    assert "passed:" in output_of(f"nashcheck falsify --learner {examples}/my_learner.py:Optimist --examples 2")
