"""What a report puts first, and what its words mean."""

import json
import re

import numpy as np
import pytest

import nashcheck
from nashcheck.core.words import number
from nashcheck.reports.document import Figure, Table
from nashcheck.reports.registry import document_of


def blocks(result):
    return [block for section in document_of(result).sections for block in section.blocks]


class Slow:
    rate = 0.02

    def __init__(self, start):
        self.x = start

    def policy(self):
        return self.x

    def update(self, payoffs):
        self.x = self.x + self.rate * (np.eye(len(self.x))[np.argmax(payoffs)] - self.x)


class Slower(Slow):
    rate = 0.01


@pytest.fixture(scope="module")
def comparison():
    return nashcheck.compare(nashcheck.load("big-match", discount="1/2"), [Slow, Slower], steps=30, seeds=4)


@pytest.mark.slow
def test_the_plot_of_nash_conv_follows_the_verdict(comparison):
    logged = [[[p, 1 - p]] * 2 for p in np.linspace(0, 1, 30)]
    on_a_matrix = nashcheck.verify("chicken", trajectory=logged)
    for result in (comparison, comparison.results[0], on_a_matrix, nashcheck.exploitability("chicken", logged)):
        first = blocks(result)[0]
        assert isinstance(first, Figure)
        assert first.draw().axes[0].get_ylabel() == "NashConv"


def test_the_median_run_is_one_run_everywhere(comparison):
    result = comparison.results[0]
    run = sorted(result.runs, key=lambda run: run.nash_conv)[2]
    assert len({number(each.nash_conv) for each in result.runs}) == 4
    assert nashcheck.to_json(result)["median_seed"] == run.seed
    name, gap = f"median run (seed {run.seed})", number(run.nash_conv)
    tables = [block for block in blocks(result) if isinstance(block, Table)]
    assert [table.rows[0][1] for table in tables if name in table.header] == [gap]
    assert [row[-2] for table in tables for row in table.rows if row[0].endswith(name)] == [gap]
    assert blocks(comparison)[1].rows[0][3] == f"{gap} (seed {run.seed})"
    assert set(re.findall(r"median run \(seed \d+\)", nashcheck.to_markdown(result))) == {name}
    for shown in (result, comparison):
        (line,) = (x for x in blocks(shown)[0].draw().axes[0].lines if re.search("worst state|Slow,", x.get_label()))
        assert line.get_ydata()[-1] == pytest.approx(run.nash_conv)
    assert f"The worst run ends with a NashConv of {result.worst.nash_conv:.3g} " in result.reason


@pytest.mark.parametrize(("rows", "folds"), [(16, 0), (17, 1)])
def test_long_tables_are_folded(rows, folds):
    game = nashcheck.Game(np.zeros((2, rows, 1), int), players=["<b>", "c"])
    for page in (nashcheck.to_html(game), nashcheck.to_markdown(game)):
        assert page.count("<summary>A table of") == page.count("</details>") == folds
        assert "<b>" not in page


def test_a_negligible_deviation_is_not_named():
    """Going in pays only together with a change at the second set."""
    later = nashcheck.Decision(0, {"good": [1], "bad": [0]}, "later")
    game = nashcheck.TreeGame(nashcheck.Decision(0, {"out": [0], "in": later}, "first"))
    stuck = nashcheck.verify(game, trajectory=[{"first": [1, 0], "later": [3e-13, 1 - 3e-13]}] * 200)
    assert (stuck.worst.nash_conv, stuck.worst.temptations) == (1, ())
    assert "deviation pays" not in stuck.reason


def test_a_rounded_value_says_where_the_exact_one_is():
    payoffs = np.array([[1234567, 0], [0, 7654321]])
    assert nashcheck.solve(nashcheck.Game([payoffs, -payoffs])).reason.endswith("; --json gives it exactly.")
    assert nashcheck.solve("rps").reason.endswith(" is 0.")


def test_the_plain_view_keeps_the_games_notes():
    game = nashcheck.Game(np.ones((2, 2, 2), int), notes=["Read as stacked."])
    assert nashcheck.to_json(nashcheck.correlated_equilibrium(game))["notes"] == ["Read as stacked."]


@pytest.mark.slow
def test_formulas_in_json(tmp_path):
    data, path = {"payoffs": [[["V/2", 0], [0, 1]]] * 2}, tmp_path / "game.json"
    path.write_text(json.dumps(data))
    with pytest.raises(nashcheck.InputError, match='declare its names: "parameters"'):
        nashcheck.load(path)
    path.write_text(json.dumps(data | {"parameters": {"V": "positive"}}))
    assert "Where two share" not in nashcheck.solve(path, symmetric=True).reason


@pytest.mark.slow
def test_stability_has_the_same_keys_without_a_range():
    data = nashcheck.to_json(nashcheck.stability("prisoners", "replicator"))
    assert (data["vary"], data["bifurcations"]) == (None, [])
