"""LaTeX, PDF, and figures and tables on their own."""

import csv
import io
import re
import shutil
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
import sympy

import nashcheck
from nashcheck import Game, InputError, ParametricGame
from nashcheck.core.words import number, phrase
from nashcheck.reports.document import Table
from nashcheck.reports.mathematics import latex, readable
from nashcheck.reports.paper.data import named, to_csv
from nashcheck.reports.paper.latex import fragment, render_latex
from nashcheck.reports.paper.latex_text import cell, escape
from nashcheck.reports.paper.pages import in_print
from nashcheck.reports.registry import document_of
from support import command

needs_latex = pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="no LaTeX")
NAMES = [r"\input{missing}", "^^5cbad", "[3cm] a", "* b", "100% #1 & $x_2$ ~{", "--a,,b<<c>>!`|\"''", "<b>c</b>&amp;"]
HAWK_DOVE = ParametricGame(
    [[["(V-beta)/2", "V"], [0, "V/2"]], [["(V-beta)/2", 0], ["V", "V/2"]]],
    {"V": "positive", "beta": "positive"},
    actions=[["Hawk", "Dove"]] * 2,
)


def text_of(path):
    """Without white space, so that it does not matter where lines break."""
    return "".join(subprocess.run(["pdftotext", "-raw", path, "-"], capture_output=True, text=True).stdout.split())


def compiled(path):
    line = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-jobname=compiled", "source.tex"]
    shutil.copy(path, path.with_name("source.tex"))
    done = subprocess.run(line, cwd=path.parent, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert not re.findall("Overfull.*|Missing character.*", path.with_name("compiled.log").read_text("latin-1"))
    return text_of(path.with_name("compiled.pdf"))


def rows_of(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (Fraction(-1, 3), r"$-\frac{1}{3}$"),
        (2.5e-7, r"$2.5 \times 10^{-7}$"),
        (Fraction(10**12, 3 * 10**12 + 1), r"$\approx 0.333333$"),
        (-np.inf, r"$-\infty$"),
        (sympy.sqrt(2) / 2, r"$\frac{\sqrt{2}}{2}$"),
        (None, "unknown"),
    ],
)
def test_numbers_are_set_as_mathematics(value, expected):
    assert cell(number(value)) == expected


def test_names_are_not_taken_for_mathematics_or_markup():
    assert cell("1/3") == "1/3"
    assert latex(sympy.Symbol("harm") * sympy.Symbol("alpha_1")) == r"\alpha_{1}\,\mathit{harm}"
    assert escape("".join(map(chr, range(0x3000))) + "\ud800😀").isascii()


@pytest.mark.slow
def test_a_game_with_parameters_becomes_latex_tables(tmp_path):
    solution = nashcheck.solve(HAWK_DOVE, symmetric=True)
    nashcheck.export(solution, tmp_path)
    assert r"Hawk & $\frac{V - \beta}{2}$, $\frac{V - \beta}{2}$ & $V$, $0$ \\" in (tmp_path / "game.tex").read_text()
    equilibria = (tmp_path / "equilibria.tex").read_text()
    assert r"Hawk: $\frac{V}{\beta}$, Dove: $1 - \frac{V}{\beta}$" in equilibria
    assert r"$V \geq \beta$" in equilibria
    starts = {ending: (tmp_path / f"regions.{ending}").read_bytes()[:4] for ending in ("pdf", "svg", "png")}
    assert starts == {"pdf": b"%PDF", "svg": b"<?xm", "png": b"\x89PNG"}


def test_formulas_in_sentences_are_mathematics():
    game = ParametricGame([[["1/(beta - c_1)"]], [["x"]]], {"beta": [0, "1/2"], "c_1": "positive", "x": "real"})
    assert cell(game.assumptions) == (
        r"$0 \leq \beta \leq \frac{1}{2}$, $0 < c_{1}$, any real $x$, $\beta - c_{1} \neq 0$"
    )
    result = nashcheck.stability(HAWK_DOVE, "replicator", one_population=True)
    assert r"Where $V < \beta$, the rest point ($\frac{V}{\beta}$" in render_latex(document_of(result), "")
    assert type(nashcheck.to_json(result)["reason"]) is str


def test_rest_points_go_into_a_paper_without_their_reasons():
    table = named(document_of(nashcheck.stability("chicken", "replicator")), Table)["rest_points"]
    assert (r"\begin{tabular}" in fragment(table), "eigenvalue" in fragment(table)) == (True, False)
    assert "eigenvalue" in to_csv(table)


def test_the_regions_have_mathematics_on_their_axes_and_no_formula_to_cut():
    payoffs = [[["alpha - c_1", "1 - c_1"], [0, "alpha^2/2"]], [["-alpha", "c_1/(1 + alpha)"], ["1/2", 0]]]
    game = ParametricGame(payoffs, {"alpha": [0, 1], "c_1": "positive"}, actions=[["$a$", "b"], ["c", "d"]])
    panels = nashcheck.solve(game).figures()["regions"].axes
    assert (panels[0].get_xlabel(), panels[0].get_ylabel()) == (r"$\alpha$", "$c_{1}$")
    assert (len(panels), panels[0].get_gridspec().get_geometry()) == (5, (2, 3))
    assert any(panel.get_title().endswith(". \\$a\\$ + b\nagainst c + d") for panel in panels)


def test_a_long_fraction_has_only_the_brackets_that_it_needs():
    a, b = sympy.symbols("alpha b")
    long = sympy.expand((a + b + 1) ** 3)
    assert latex(long / b) == rf"\frac{{1}}{{b}}\,({latex(long)})"
    assert latex(-a * b / long) == rf"- \alpha b/({latex(long)})"
    assert latex((a**2 + a) / (a**3 + 2 * a**2 + 3 * a + b)).startswith(r"\frac")


def test_a_pdf_has_greek_letters_in_formulas_but_not_in_names():
    shown = phrase(None, "alpha_1**2", ": ", number(sympy.Symbol("alpha_1") ** 12 * sympy.Symbol("Lambda")))
    assert in_print(shown) == "alpha_1**2: Λ·α₁¹²"
    assert readable("betas + x**(1/2) + x**0.5 + c_1a") == "betas + x^(1/2) + x^0.5 + c_1a"


@pytest.mark.slow
@needs_latex
@pytest.mark.parametrize("columns", ["onecolumn", "twocolumn"])
def test_tables_fit_in_a_float(columns, tmp_path):
    payoffs = [[["alpha - c_1", "1 - c_1"], [0, "alpha^2/2"]], [["-alpha", "c_1/(1 + alpha)"], ["1/2", 0]]]
    names = {"players": ["Firm_1 & co", "Régulateur #2"], "actions": [["R&D 50%", "wait"], ["Inspect", "Not inspect"]]}
    nashcheck.export(nashcheck.solve(ParametricGame(payoffs, {"alpha": [0, 1], "c_1": "positive"}, **names)), tmp_path)
    packages = rf"\documentclass[{columns}]{{article}}\usepackage{{amsmath,amssymb,array,booktabs,graphicx,longtable}}"
    floats = (rf"\begin{{table}}\centering\input{{{name}}}\end{{table}}" for name in ("game", "equilibria", "borders"))
    (tmp_path / "x.tex").write_text(rf"{packages}\begin{{document}}{''.join(floats)}\end{{document}}")
    assert compiled(tmp_path / "x.tex").count("when") == 2


def test_data_frames_hold_every_row_and_exact_numbers():
    pytest.importorskip("pandas")
    solution = nashcheck.solve(Game([np.diag(range(1, 8))] * 2))
    table = solution.tables()["equilibria"]
    assert list(table["#"]) == list(range(1, 2**7))
    assert list(table["payoffs"]) == [found.payoffs for found in solution.equilibria]
    assert [tuple(each.values()) for each in table["row"]] == [found.profile[0] for found in solution.equilibria]


def test_data_frames_ask_for_pandas(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(InputError, match=r"nashcheck\[pandas\]"):
        nashcheck.load("rps").tables()


def test_the_curves_are_a_table():
    pytest.importorskip("pandas")
    result = nashcheck.verify("shapley", "p-rl", steps=500, seeds=[3, 5])
    tables = result.tables()
    for run in result.runs:
        own = tables["nash_conv"].query(f"seed == {run.seed}")
        assert (list(own["step"]), list(own["NashConv"])) == (list(run.curves.steps), list(run.curves.nash_conv))
    assert list(tables["runs"]["NashConv"]) == [run.nash_conv for run in result.runs]
    logged = nashcheck.exploitability("rps", [[[1 - 1 / n, 1 / n, 0]] * 2 for n in range(1, 41)])
    assert list(logged.tables()["nash_conv"]["NashConv"]) == list(logged.nash_conv)


def test_csv_keeps_names_as_text_and_numbers_as_numbers(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    game = Game([[[-1, 0], [0, 0]], [["1/3", 0], [0, 0]]], players=["=1+1", "@b"], actions=[["-a", "1/3"]] * 2)
    nashcheck.export(nashcheck.check(game, [[1, 0], [1, 0]]), tmp_path)
    assert rows_of(tmp_path / "gaps.csv")[1:] == [
        ["'=1+1", "'-a: 1", "-1", "1", "'1/3"],
        ["'@b", "'-a: 1", "0.33333333333333333", "0", "none pays"],
    ]
    assert rows_of(tmp_path / "game.csv")[:2] == [["'=1+1 \\ @b", "'-a", "'1/3"], ["'-a", "(-1, 1/3)", "(0, 0)"]]


def test_a_figure_saved_later_looks_as_in_the_report():
    result = nashcheck.exploitability("rps", [[[1, 0, 0]] * 2, [[0.5, 0.5, 0]] * 2])
    file = io.StringIO()
    result.figures()["nash_conv"].savefig(file, format="svg")
    drawing = file.getvalue()
    assert drawing[drawing.index("</metadata>") + len("</metadata>") :].strip() in nashcheck.to_html(result)


def test_an_export_replaces_only_its_own_files(tmp_path):
    (tmp_path / "notes.csv").write_text("mine")
    nashcheck.export(nashcheck.solve("prisoners-dilemma"), tmp_path)
    assert (tmp_path / "equilibria.csv").exists()
    nashcheck.export("rps", tmp_path)
    assert {"notes.csv", "game.csv", "game.tex", "equilibria.csv"} <= {path.name for path in tmp_path.iterdir()}
    for name in ("game.tex", "gaps.csv"):
        (tmp_path / name).write_text("edited")
    with pytest.raises(InputError, match=r"game\.tex.*--force"):
        nashcheck.export("chicken", tmp_path)
    assert "rock" in (tmp_path / "game.csv").read_text()
    nashcheck.export("chicken", tmp_path, force=True)
    assert ((tmp_path / "game.tex").read_text()[0], (tmp_path / "gaps.csv").read_text()) == ("%", "edited")


def test_an_export_loses_nothing_of_another_result(tmp_path, caplog):
    nashcheck.export(nashcheck.solve("chicken"), tmp_path)
    first = {path.name: path.read_bytes() for path in tmp_path.glob("[a-z]*")}
    nashcheck.export(nashcheck.solve("chicken"), tmp_path)
    assert (caplog.text, (tmp_path / "earlier").exists()) == ("", False)
    nashcheck.export("rps", tmp_path)
    assert "game.csv, game.tex moved to" in caplog.text
    assert "not from this one: equilibria.csv, equilibria.tex" in caplog.text
    nashcheck.export(nashcheck.solve("stag-hunt"), tmp_path)
    kept = {(path.name, path.read_bytes()) for path in tmp_path.rglob("[a-z]*.*")}
    assert first.items() <= kept
    assert "rock" in (tmp_path / "earlier" / "2" / "game.csv").read_text()


def test_a_latex_report_keeps_what_was_exported_to_its_folder(tmp_path):
    nashcheck.export("rps", tmp_path / "x-figures")
    nashcheck.report("chicken", tmp_path / "x.tex")
    assert "rock" in (tmp_path / "x-figures" / "earlier" / "1" / "game.csv").read_text()


@pytest.mark.parametrize("name", ["x.pdf", "x.tex"])
def test_a_report_replaces_only_a_report(name, tmp_path):
    for game in ("rps", "chicken"):
        nashcheck.report(game, tmp_path / name)
    (tmp_path / name).write_text("%PDF-1.4\n%%EOF\n" if name == "x.pdf" else "\\documentclass{article}")
    with pytest.raises(InputError, match="--force"):
        nashcheck.report("rps", tmp_path / name)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("solve game.csv --export . --force", "replace the input"),
        ("solve rps --export game.csv", "in the way"),
        ("solve rps --export . --report gaps.tex --force", "a name of its own"),
        ("solve rps --export x-figures --report x.tex", "a name of its own"),
    ],
)
def test_the_command_refuses_before_the_work(arguments, message, tmp_path):
    (tmp_path / "game.csv").write_text("1,0\n0,1\n")
    done = command(*arguments.split(), cwd=tmp_path)
    assert (done.returncode, done.stdout, message in done.stderr) == (2, "", True)
    assert [path.name for path in tmp_path.iterdir()] == ["game.csv"]


@pytest.mark.slow
@needs_latex
def test_both_pdfs_keep_names_as_text(tmp_path):
    actions = [[*NAMES, "é中😀 ε≈\x07"], ["W" * 90, *(f"{j} a long name" for j in range(9))]]
    payoffs = np.random.default_rng(0).integers(-(10**6), 10**6, (2, 8, 10))
    result = nashcheck.check(Game(payoffs, title=NAMES[4], players=NAMES[:2], actions=actions), "uniform")
    nashcheck.report(result, tmp_path / "x.tex")
    nashcheck.report(result, tmp_path / "x.pdf")
    for text in (compiled(tmp_path / "x.tex"), text_of(tmp_path / "x.pdf")):
        assert text.startswith(NAMES[4].replace(" ", "") + "notaNashequilibrium")
        assert [name for name in [*NAMES, "[U+4E2D][U+1F600]", "W" * 90] if name.replace(" ", "") not in text] == []
        assert all(str(abs(payoff)) in text for payoff in payoffs.flat)


@pytest.mark.slow
@needs_latex
def test_every_character_compiles_in_a_plain_article(tmp_path):
    characters = " ".join(map(chr, [*range(1, 0x400), *range(0x2000, 0x2300), *range(0x25C0, 0x2720)]))
    letters = ParametricGame([[["é*α_2 + ж"]], [["1/(ж + α_2)"]]], dict.fromkeys(["é", "α_2", "ж"], "positive"))
    nashcheck.export(letters, tmp_path)
    packages = r"\documentclass{article}\usepackage{amsmath,amssymb,array,booktabs,graphicx,longtable}"
    body = escape(characters).replace(" ", "\n") + "\n\n\\input{game}"
    (tmp_path / "x.tex").write_text(rf"{packages}\begin{{document}}\raggedright {body}\end{{document}}")
    assert "[U+0436]" in compiled(tmp_path / "x.tex")


@pytest.mark.slow
@needs_latex
def test_reports_with_figures_formulas_and_long_tables_compile(tmp_path):
    path = tmp_path / "a b.1%.tex"
    nashcheck.report(nashcheck.solve(HAWK_DOVE), path)
    assert "Whereeachoneexists" in compiled(path)
    nashcheck.report(nashcheck.stability("matching-pennies", "heavy-anchor"), path)
    assert "characteristicpolynomial" in compiled(path)
    assert {figure.name for figure in tmp_path.glob("*-figures/*.pdf")} == {"portrait.pdf"}
    many = nashcheck.solve(Game([np.diag(range(1, 8))] * 2))
    nashcheck.report(many, path)
    nashcheck.report(many, tmp_path / "many.pdf")
    assert not list(tmp_path.glob("*-figures/*.pdf"))
    for text in (compiled(path), text_of(tmp_path / "many.pdf")):
        assert text.count("rowcolumnpayoffskind") > 1
        assert text.count("exact") >= 100


@pytest.mark.slow
def test_a_root_that_would_overflow_its_column_is_given_by_the_determinant():
    a, b, c, p, u = sympy.symbols("a b c p u", positive=True)
    game = ParametricGame([[[a + p - c, a - c], [b, b]], [[u - p, 0], [-p, 0]]], dict.fromkeys("abcpu", "positive"))
    table = fragment(named(document_of(nashcheck.stability(game, "replicator")), Table)["rest_points"])
    assert re.search(r"\\sqrt\{- ?\S*det\}+\$", table), table
