import json
from fractions import Fraction as F

import pytest

from nashcheck import Decision, InputError, TreeGame, check, load, save
from nashcheck.core import limits
from nashcheck.games.formats.gambit.efg import efg_text, parse_efg
from nashcheck.games.formats.json.game import game_from_json
from support import PUBLIC

LISTING = PUBLIC / "gambit-efg" / "expected.json"
GAMBIT = json.loads(LISTING.read_text()) if LISTING.exists() else {}
HEAD = 'EFG 2 R "" { "a" "b" }\n'
SAMPLE = """EFG 2 D "A \\"title\\"" { "1" "" "idle" } "A comment
on two lines"
c "deal" 7 "" { "x" .1666666666666667 "x" 0.8333333333333334 } 5 "ante" { -1, -1, 2 }
p "" 1 4 "s" { "" "" } 0
t "" 0
t "won" 9 "" { 1/2 0.3333333333333333 1e1 }
p "" 2 4 "" { "l" "r" } 5
p "" 1 2 "s" { "go" } 0
t "" 9
c "" 7 0
t "" 5
t "" 9 "" { 0.5, 1/3, 10 }"""


def test_everything_that_the_format_allows():
    game = parse_efg(SAMPLE)
    assert (game.title, game.comment) == ('A "title"', "A comment\non two lines")
    assert (game.players, game.labels) == (("1", "player 2", "idle"), {0: "deal", 3: "won"})
    assert game.nodes[0] == game.nodes[7] == (("x_1", "x_2"), (F(1, 6), F(5, 6)))
    assert game.information_sets == ((0, "s_1", ("1", "2")), (0, "s_2", ("go",)), (1, "(2,4)", ("l", "r")))
    ends = [game.nodes[index].payoffs for index in (2, 3, 6, 8)]
    assert ends == [(-1, -1, 2), (F(-1, 2), F(-2, 3), 12), (F(-3, 2), F(-5, 3), 14), (-3, -3, 6)]


@pytest.mark.parametrize("name", ["game.efg", "game.json"])
def test_a_round_trip_keeps_everything(name, tmp_path):
    save("centipede", tmp_path / name)
    save(game := parse_efg(SAMPLE), tmp_path / name)
    back = load(tmp_path / name)
    assert (back, back.labels, back.comment) == (game, game.labels, game.comment)


def test_a_file_from_gambit_is_not_replaced(tmp_path):
    (tmp_path / "theirs.efg").write_text(HEAD + '""\n\nt "" 1 "" { 1, 2 }\n')
    with pytest.raises(InputError, match="force"):
        save("centipede", tmp_path / "theirs.efg")


def test_names_that_gambit_refuses_are_changed_with_a_warning():
    with pytest.warns(UserWarning, match="'é' is written as 'e'"):
        text = efg_text(TreeGame(Decision(0, {"é": [1]}, "two\nlines")))
    assert parse_efg(text).information_sets == ((0, "two lines", ("e",)),)


def test_a_file_that_is_cut_anywhere_is_refused_with_a_line():
    for length in set(range(len(SAMPLE))) - {SAMPLE.rindex("9") + 1, SAMPLE.rindex("9") + 2}:
        with pytest.raises(InputError, match=r"^line \d+: "):
            parse_efg(SAMPLE[:length])


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('p "" 3 1 "" { "l" } 0', "line 2: .*player's number from 1 to 2"),
        ('p "" 1 1 0\nt "" 0', r"line 2: information set \(1,1\) has not been described"),
        ('p "" 1 1 "" { "l" } 0\nt "" 4', "line 3: outcome 4 has not been described"),
        ('p "" 1 1 "" { "l" } 1 "" { 1 2 }\nt "" 1 "" { 1 3 }', "line 3: outcome 1 differs"),
        ('p "" 1 1 "" { "l" } 0\np "" 1 1 "" { "r" } 0\nt "" 0', "line 3: .* differs"),
        ('c "" 1 "" { "l" 0.5 "r" 0.3 } 0\nt "" 0 t "" 0', "line 2: chance: .* sum to 0.8"),
        ('t "" 1 "" { 1 2 3 }', "line 2: expected }"),
        ('t "" 1 "" { 1 x }', "line 2: 'x' is not a finite number"),
        ('t "" 0 "" { 1 2 }', "line 2: outcome 0"),
        ('t "" 0\nt "" 0', "line 3: the tree is whole"),
    ],
)
def test_a_damaged_file_is_refused_with_its_line(body, words):
    with pytest.raises(InputError, match=words):
        parse_efg(HEAD + body)


def test_what_is_left_out_is_noted():
    game = parse_efg(HEAD + 'p "" 1 1 "" { "wait" } 0 p "" 1 1 1 "" { 1 2 } t "" 1\nThe end')
    assert (len(game.nodes), game.nodes[1].payoffs) == (2, (2, 4))
    assert ("(1,1)" in game.notes[0], "line 3" in game.notes[1]) == (True, True)
    with pytest.raises(InputError, match="perfect recall"):
        parse_efg(HEAD + 'p "" 1 1 "" { "wait" } 0 p "" 1 2 "" { "l" "r" } 0 t "" 0 p "" 1 1 0 t "" 0')


def test_json_by_hand():
    move, end = {"player": 0, "actions": [1]}, {"payoffs": ["1/2"]}
    game = game_from_json({"nodes": [{"probabilities": ["0.333"] * 3}, move, end, move, end, end]})
    assert (game.nodes[0].probabilities, list(game.layout.states)) == ((F(1, 3),) * 3, ["node 2", "node 4"])


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ([], "stops after 0 nodes"),
        ([3], "node 1: found 3"),
        ([{"payof": [1]}], "node 1: unknown key 'payof'"),
        ([{"player": "1", "actions": ["l", "r"]}, {"payoffs": [1, 2]}], "lead nowhere"),
        ([{"player": "0", "actions": ["l"]}, {"payoffs": [1, 2]}], "unknown player at node 1"),
        ([{"actions": ["l", "r"], "probabilities": [1]}], "a probability for each"),
        ([{"payoffs": [1, 2]}] * 2, "whole after 1"),
    ],
)
def test_faulty_json_is_refused_with_the_node(nodes, words):
    with pytest.raises(InputError, match=words):
        game_from_json({"players": ["1", "2"], "nodes": nodes})


@pytest.mark.parametrize("name", ["game.efg", "game.json"])
@pytest.mark.parametrize("depth", [3_000, pytest.param(30_000, marks=pytest.mark.slow)])
def test_deep_trees(name, depth, tmp_path, monkeypatch):
    game = TreeGame.explore(0, lambda at: Decision(at % 2, {"on": at + 1}) if at < depth else [1, 2])
    save(game, tmp_path / name)
    assert load(tmp_path / name) == game
    monkeypatch.setattr(limits, "EXACT_NODES", depth)
    with pytest.raises(InputError, match="past the limit"):
        load(tmp_path / name)


@pytest.mark.filterwarnings("ignore:Gambit cannot read")
@pytest.mark.parametrize("name", GAMBIT)
def test_gambits_files(name):
    expected = GAMBIT[name]
    if not expected.get("perfect_recall", True):
        with pytest.raises(InputError, match="perfect recall: at the information set"):
            load(LISTING.with_name(name))
        return
    game = load(LISTING.with_name(name))
    assert parse_efg(efg_text(game)) == game
    result, owners = check(game, "uniform"), [each.player for each in game.information_sets]
    found = {
        "players": len(game.players),
        "information_sets": list(map(owners.count, range(len(game.players)))),
        "constant_sum": game.is_constant_sum,
        "uniform_payoffs": list(map(str, result.payoffs)),
        "uniform_gaps": list(map(str, result.gaps)),
    }
    assert "note" in expected or found == {key: expected[key] for key in found}
