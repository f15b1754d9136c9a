"""Trees in reports, and in the commands that need another form of game."""

import io
import json
import re

import pytest

import nashcheck
from nashcheck import Decision, InputError, TreeGame
from nashcheck.reports.registry import document_of
from nashcheck.reports.terminal import show
from nashcheck.verify.equilibria.backends import backend_of
from support import rough_policy


def printed(result):
    show(document_of(result), file := io.StringIO())
    return file.getvalue()


def drawn_words(result):
    return re.findall(r"<text[^>]*>([^<]*)</text>", nashcheck.to_html(result))


@pytest.mark.parametrize("name", ["kuhn-poker", "centipede"])
def test_a_temptation_is_the_true_gain_of_changing_one_set(name):
    game = nashcheck.load(name)
    first = game.information_sets[0].name
    result = nashcheck.check(game, rough_policy(game, 0) | {first: ["1/4", "3/4"]})
    gains = {}
    for k, place, actions in game.information_sets:
        changed = (nashcheck.check(game, result.profile | {place: {action: 1}}) for action in actions)
        gains[place] = max(each.payoffs[k] for each in changed) - result.payoffs[k]
    assert {at.place: gain for at, _, gain in result.temptations} == {at: g for at, g in gains.items() if g} != {}
    measured = {at.place: g for at, _, g in backend_of(game).gap_function.temptations(game.layout.flat(result.profile))}
    assert [measured.get(at, 0) for at in gains] == pytest.approx(list(map(float, gains.values())), abs=1e-12)
    assert nashcheck.to_json(result)["temptations"][0]["information_set"] == max(gains, key=gains.get)


def test_a_gap_that_takes_two_changes_is_explained():
    game = TreeGame(Decision(0, {"out": [1], "in": Decision(0, {"bad": [0], "good": [2]}, "second")}, "first"))
    result = nashcheck.check(game, {"first": [1, 0], "second": [1, 0]})
    assert (result.gaps, result.temptations) == ((1,), ())
    assert "No change at a single information set pays for player 1" in printed(result)


def test_equilibria_are_listed_by_set_and_drawn():
    solution = nashcheck.solve("beer-quiche")
    assert re.search(r"beer +beer +leave +duel +29/10, 9/10 +exact +yes", printed(solution))
    assert {"strong: 9/10", "saw quiche", "3, 1", "receiver", "chance"} <= set(drawn_words(solution))


def test_names_stay_text():
    game = TreeGame(Decision(0, {"$a^$": [1], "<b>": [0]}, r"$\x$"), players=["_$p$"])
    assert {"$a^$", "&lt;b&gt;", r"$\x$", "_$p$"} <= set(drawn_words(game))


@pytest.mark.slow
def test_a_large_tree_is_summarised_and_whole_in_json():
    node = [0, 0]
    for depth in range(1500):
        node = Decision(depth % 2, {"stop": [depth, 1], "go": node}, f"at {depth}")
    result = nashcheck.check(TreeGame(node), TreeGame(node).uniform() | {"at 1499": [0, 1]})
    text = nashcheck.to_markdown(result)
    assert len(printed(result).splitlines()) < 30
    assert len(text.splitlines()) < 300
    assert "A tree is drawn with up to 130 nodes" in text
    assert len(json.loads(json.dumps(nashcheck.to_json(result)))["profile"]) == 1500


@pytest.mark.slow
def test_a_logged_run_is_judged_and_drawn():
    (found, *_) = nashcheck.solve("kuhn-poker").equilibria
    result = nashcheck.verify("kuhn-poker", trajectory=[nashcheck.load("kuhn-poker").uniform(), *[found.profile] * 99])
    assert result.verdict == "converges"
    assert "J check bet" in drawn_words(result)
    assert not re.search(r"\bstates?\b", nashcheck.to_markdown(result))


@pytest.mark.parametrize(
    ("function", "arguments", "options"),
    [
        ("stability", ["replicator"], {}),
        ("stability", ["rl-arne"], {}),
        ("stability", ["q-learning"], {"vary": "temperature=0.1..1"}),
        ("tune", ["heavy-anchor"], {}),
        ("check_lyapunov", ["replicator", "x"], {}),
        ("classify", [], {}),
        ("correlated_equilibrium", [], {}),
        ("correlated_gaps", [[[1]]], {}),
        ("chain_structure", [], {}),
        ("policy_table", [None, {}], {}),
        ("best_response_lp", ["uniform", 0], {}),
        ("single_controller_lp", [], {}),
        ("SobelFilarProgram", [], {}),
        ("load", [], {"discount": 0.5}),
        ("load", [], {"horizon": 3}),
        ("to_nashpy", [], {}),
        ("to_quantecon", [], {}),
        ("verify", ["rl-arne"], {}),
        ("verify", ["q-learning"], {"target": "correlated"}),
    ],
)
def test_work_on_other_forms_refuses_a_tree_by_name(function, arguments, options):
    if function.startswith("to_"):
        pytest.importorskip(function.removeprefix("to_"))
    with pytest.raises(InputError, match=r"(this is|and) a tree") as refused:
        getattr(nashcheck, function)("beer-quiche", *arguments, **options)
    assert not str(refused.value).startswith("this")
