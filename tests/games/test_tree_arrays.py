"""Trees in arrays, against walks over their nodes; and in archives."""

import math
import random
from collections import defaultdict
from fractions import Fraction as F

import numpy as np
import pytest

from nashcheck import Chance, Decision, InputError, TreeGame, check, exploitability, load, save, simulate, solve, verify
from nashcheck.core import limits
from nashcheck.games.formats.npz.archive import read_archive, write_archive
from nashcheck.games.trees.amounts import keys_of
from nashcheck.games.trees.arrays import arrays_of
from nashcheck.games.trees.nodes import End, InformationSet
from support import ROOT
from trees import varied_tree

STORED = ROOT / "tests" / "stored"


def walked(game):
    """For each node: its parent, the move to it, everyone's sequences, and its chance."""
    firsts, found = dict(zip(game.information_sets, game.layout.starts, strict=False)), []

    def visit(parent, move, sequences, chance):
        node = game.nodes[index := len(found)]
        found.append((parent, move, sequences, chance))
        for a in range(0 if isinstance(node, End) else len(node.actions)):
            if isinstance(node, InformationSet):
                visit(index, a, (*sequences[: node.player], firsts[node] + a, *sequences[node.player + 1 :]), chance)
            else:
                visit(index, a, sequences, chance * node.probabilities[a])

    visit(-1, 0, (-1,) * len(game.players), F(1))
    return found


@pytest.mark.parametrize("seed", range(30))
def test_the_sequence_form_agrees_with_a_walk(seed):
    game, expected = varied_tree(seed), defaultdict(lambda: 0)
    form, rows = game.sequence_form, walked(game)
    assert list(zip(game.parents, game.moves, form.sequences, form.chances, strict=True)) == rows
    for node, (_, _, sequences, chance) in zip(game.nodes, rows, strict=True):
        if isinstance(node, End) and chance:
            expected[sequences] += chance * np.array([1, *node.payoffs])
    assert [(each.sequences, [each.chance, *each.payoffs]) for each in form.outcomes] == [
        (sequences, list(sums)) for sequences, sums in expected.items()
    ]


@pytest.mark.parametrize("seed", range(30))
def test_advantages_keep_what_a_deviation_gains(seed):
    game, draws = varied_tree(seed), random.Random(seed)
    arrays = arrays_of(game)

    def drawn():
        weights = ([draws.randint(1, 9) for _ in each.actions] for each in game.information_sets)
        return game.layout.nest([[F(weight, sum(row)) for weight in row] for row in weights])

    def earned(credits, profile):
        plan = np.append(game.layout.plans(np.array([p for row in profile.values() for p in row])), 1)
        return sum(amount * math.prod(plan[sequences]) for sequences, amount in credits.listed())

    profile, other = drawn(), drawn()
    for k, paid in enumerate(check(game, profile).payoffs):
        deviation = profile | {name: other[name] for player, name, _ in game.information_sets if player == k}
        assert earned(arrays.payoffs[k], profile) == paid
        gain = earned(arrays.advantages[k], deviation) - earned(arrays.advantages[k], profile)
        assert gain == check(game, deviation).payoffs[k] - paid


def test_keys_tell_rows_apart_where_their_digits_would_overflow():
    rows = np.random.default_rng(0).choice([0, 2**30, 2**31 - 1], (300, 5))
    keys = keys_of(rows.T, 2**31)
    assert np.array_equal(keys[:, None] == keys, (rows[:, None] == rows).all(axis=2))
    assert np.array_equal(keys % 2**31, rows[:, -1])


def test_equal_numbers_of_two_types_keep_their_own_meanings():
    game = TreeGame(Decision(0, {"float": [0.1], "fraction": [F(0.1)], "again": [0.1]}))
    assert [node.payoffs for node in game.nodes[1:]] == [(F(1, 10),), (F(0.1),), (F(1, 10),)]
    with pytest.raises(InputError, match=r"node 3 .* not a number"):
        TreeGame(Decision(0, {"one": [1], "true": [True]}))


def test_rules_that_never_end_meet_the_limit_on_a_play(monkeypatch):
    monkeypatch.setattr(limits, "PLAY_LENGTH", 50)
    with pytest.raises(InputError, match="a play is past the limit of 50 moves"):
        TreeGame.explore(0, lambda depth: Decision(0, {"on": depth + 1, "off": depth + 1}))


@pytest.mark.parametrize(
    "work",
    [
        lambda game, _: check(game, "uniform"),
        lambda game, _: solve(game, refine="sequential"),
        lambda game, _: game.normal_form(),
        lambda game, _: simulate(game, "outcome-sampling-cfr", steps=10),
        lambda game, _: simulate(game, "cfr", settings={"values": "q"}, steps=10),
        lambda game, folder: save(game, folder / "game.json"),
        lambda game, folder: save(game, folder / "game.efg"),
    ],
)
def test_work_on_each_node_refuses_a_large_tree(work, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "EXACT_NODES", 20)
    with pytest.raises(InputError, match="past the limit of 20 nodes"):
        work(load("kuhn-poker"), tmp_path)


def test_a_large_tree_keeps_a_loose_bound(monkeypatch):
    monkeypatch.setattr(limits, "EXACT_NODES", 2)
    result = exploitability(TreeGame(Decision(0, {"a": [0], "b": [1], "ruin": [-(10**12)]}, "s")), {"s": [1, 0, 0]})
    assert abs(result.nash_conv[0] - 1) <= result.error
    assert 1e-6 < result.error < 1


@pytest.mark.parametrize(
    "game",
    [*map(varied_tree, range(5)), TreeGame([1, 2]), TreeGame(Chance({"": (1, [0])}), title="é\ud800", comment="a\nb")],
)
def test_an_archive_keeps_the_whole_tree(game, tmp_path):
    save(game, tmp_path / "game.npz")
    back = load(tmp_path / "game.npz")
    assert (back, back.nodes, back.comment) == (game, game.nodes, game.comment)


def test_the_stored_archive_opens():
    game, same = load(STORED / "format-3/tree-game.npz"), load(STORED / "format-2/tree-game.json")
    assert (game, game.labels) == (same, {0: "deal"})


def rewritten(folder, change):
    game = TreeGame(
        Chance({"a": ("1/3", [5]), "b": ("2/3", Decision(0, {"l": [1], "r": Decision(0, {"l": [2], "r": [3]})}))})
    )
    save(game, path := folder / "game.npz")
    header, arrays = read_archive(path)
    changed = arrays | {name: np.array(values) for name, values in change.items()}
    write_archive(path, header, {name: array for name, array in changed.items() if array.size})
    return path


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"nodes": [0, 3, 1, 4, 2, 5, 7]}, "nodes must hold integers from 0 to 6"),
        ({"nodes": [0, 3, 1, 4, 2, 5, 5]}, "never has 6"),
        ({"nodes": [0, 3, 1, 4, 2, 5, 6, 6]}, "whole after 7"),
        ({"nodes": [0, 3, 1, 4, 2, 5, 2, 6]}, "lead nowhere"),
        ({"nodes": [0, 3, 1, 4, 2, 5, 1, 6, 6]}, "perfect recall"),
        ({"nodes": []}, "nodes is missing"),
        ({"movers": [-1, 0, 1]}, "movers must hold integers from -1 to 0"),
        ({"menus": [0, 1]}, "menus has shape"),
        ({"menu_lengths": [2, 0]}, "menu_lengths must hold"),
        ({"chances": [1, 1]}, "sum to 2"),
        ({"chances": []}, "chances is missing"),
        ({"payoffs": [[0], [1], [2], [5]]}, "payoffs: 'node 3' is not a finite number"),
        ({"text_lengths": [1]}, "does not add up"),
        ({"text": np.array([255], dtype=np.uint8)}, "not UTF-8"),
        ({"labelled": [7], "labels": [0]}, "labelled must hold"),
    ],
)
def test_a_faulty_archive_is_refused(change, words, tmp_path):
    with pytest.raises(InputError, match=words):
        load(rewritten(tmp_path, change))


def test_an_archive_may_list_its_ends_in_any_order_and_twice(tmp_path):
    game = load(rewritten(tmp_path, {"nodes": [0, 6, 1, 5, 2, 4, 3], "payoffs": [[0], [1], [0], [3]]}))
    assert [node.payoffs[0] for node in game.nodes if isinstance(node, End)] == [3, 5, 1, 5]
    assert game == TreeGame.from_nodes(game.nodes)


@pytest.mark.slow
def test_cfr_runs_and_is_judged_in_a_large_tree(monkeypatch):
    game, options = load("kuhn-poker"), {"steps": 300, "seeds": 1}
    small = verify(game, "cfr-plus", **options)
    monkeypatch.setattr(limits, "EXACT_NODES", 20)
    large = verify(game, "cfr-plus", **options)
    assert (large.runs[0].profile, large.solution.equilibria) == (small.runs[0].profile, ())
    assert simulate(game, "cfr-plus").steps[-1] == 1000
    monkeypatch.setattr("nashcheck.verify.runs.plan._MOST_SLOTS", 20)
    with pytest.raises(InputError, match="24 probabilities"):
        verify(game, "cfr-plus")
