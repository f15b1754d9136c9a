import json
import math
import random
from dataclasses import replace
from fractions import Fraction as F

import numpy as np
import pytest

from nashcheck import Chance, Decision, Game, InputError, TreeGame, check, load, recheck, solve, to_json
from nashcheck.core.budget import Budget
from nashcheck.games.trees.nodes import End
from nashcheck.verify.certificates.behaviour import certify_behaviour
from nashcheck.verify.equilibria import highs
from nashcheck.verify.equilibria.solution import Findings
from nashcheck.verify.equilibria.trees import descent, search, sequence_program
from nashcheck.verify.equilibria.trees.elimination import fmpq, solve_sparse
from support import PUBLIC, needs_public_data
from trees import oracle_gaps, oracle_perfect, random_tree

LEDUC = F(-1454920850547486749701863871533, 16995463438839962469905132501930)


@pytest.mark.parametrize("seeds", [range(2), pytest.param(range(2, 16), marks=pytest.mark.slow)])
@pytest.mark.parametrize(("players", "opposed", "depth"), [(1, False, 3), (2, True, 4), (2, False, 4), (3, False, 3)])
def test_random_trees_against_brute_force(monkeypatch, players, opposed, depth, seeds):
    if players == 3:
        # Continua make these lists endless, so a short one will do.
        monkeypatch.setattr(search, "_ENUMERATION_BUDGET", 500_000)
    for seed in seeds:
        game = random_tree(seed, players, depth, opposed)
        assert check(game, game.uniform()).gaps == oracle_gaps(game, game.uniform())
        solution = solve(game)
        assert solution.equilibria[0].subgame_perfect
        assert solution.complete or players == 3
        for found in (*solution.equilibria[:2], solution.equilibria[-1]):
            assert not any(oracle_gaps(game, found.profile))
            assert found.subgame_perfect == oracle_perfect(game, found.profile)
        matrix = solve(game.normal_form())
        assert not opposed or solution.value == matrix.value
        if players == 2:
            assert len(solution.components) == len(matrix.components)
        pure = [sorted(e.payoffs for e in solve(each, pure=True).equilibria) for each in (game, game.normal_form())]
        assert pure[0] == pure[1]


@pytest.mark.parametrize("opposed", [True, False])
@pytest.mark.parametrize("payoffs", [(0, 1, 2), (0, 1, F(1, 10**30), 1 + F(1, 10**30), 10**30, -(10**400))])
def test_floats_then_exact_pivots(monkeypatch, opposed, payoffs):
    for seed in range(4):
        game = random_tree(seed, 2, 6, opposed, payoffs, stop=0.1)
        monkeypatch.setattr(sequence_program, "_MOST_EXACT_SEQUENCES", math.inf)
        exactly = solve(game, one=True)
        monkeypatch.setattr(sequence_program, "_MOST_EXACT_SEQUENCES", 0)
        solution = solve(game, one=True)
        assert solution.value == exactly.value
        assert all(check(game, each.equilibria[0].profile).holds for each in (solution, exactly))


@pytest.mark.parametrize("payoffs", [(0, 1, 2), range(100)])
def test_linear_programs_in_turn(monkeypatch, payoffs):
    monkeypatch.setattr(sequence_program, "_MOST_PIVOTED_SEQUENCES", 0)
    methods = ""
    for seed in range(6):
        solution = solve(game := random_tree(seed, 2, 4, False, payoffs), one=True)
        assert not any(oracle_gaps(game, solution.equilibria[0].profile))
        methods += solution.method
    assert "linear programs in turn" in methods
    assert "Lemke" not in methods


def test_a_descent_that_floats_mislead_gives_way_to_pivots(monkeypatch):
    monkeypatch.setattr(sequence_program, "_MOST_PIVOTED_SEQUENCES", 0)
    monkeypatch.setattr(descent, "_REGRET_STEPS", (16,))
    draw, methods = random.Random(0), ""
    for _ in range(5):
        game = TreeGame.from_nodes(
            End(tuple(p + F(draw.randint(-9, 9), 10**30) for p in node.payoffs)) if isinstance(node, End) else node
            for node in load("kuhn-poker").nodes
        )
        search.find_one(game, findings := Findings(), Budget())
        assert not any(oracle_gaps(game, findings.first.profile))
        methods += findings.method
    assert "Lemke" in methods


def test_a_long_linear_program_can_be_interrupted(monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    size, program = 1000, highs.configured({"presolve": "off"})
    rows, columns = np.random.default_rng(0).random((size, size)), np.arange(size, dtype=np.int32)
    program.addVars(size, np.zeros(size), np.full(size, np.inf))
    program.changeColsCost(size, columns, -np.ones(size))
    program.addRows(size, np.zeros(size), np.ones(size), size**2, columns * size, np.tile(columns, size), rows.ravel())
    monkeypatch.setattr(highs, "_SECONDS_BETWEEN_TICKS", 0)
    monkeypatch.setattr(budget := Budget(), "tick", interrupt)
    with pytest.raises(KeyboardInterrupt):
        highs.run_watched(program, budget)
    assert program.getModelStatus().name == "kInterrupt"


@pytest.mark.slow
def test_general_sum_battleship():
    pytest.importorskip("pyspiel")
    rules = "board_width=3,board_height=2,ship_sizes=[2],ship_values=[1],num_shots=2,allow_repeated_shots=False"
    (found,) = solve(f"openspiel:battleship({rules},loss_multiplier=2.0)").equilibria
    assert (found.kind, found.gap) == ("exact", 0)


def test_exact_pivots_tell_apart_what_floats_cannot(monkeypatch):
    monkeypatch.setattr(sequence_program, "_MOST_EXACT_SEQUENCES", 0)
    draw = random.Random(0)
    for _ in range(5):
        noise = [F(draw.randint(-9, 9), 10**30) for _ in load("kuhn-poker").nodes]
        nodes = zip(load("kuhn-poker").nodes, noise, strict=True)
        game = TreeGame.from_nodes(
            End((n.payoffs[0] + e, n.payoffs[1] - e)) if isinstance(n, End) else n for n, e in nodes
        )
        search.find_one(game, findings := Findings(), Budget())
        assert 0 < abs(findings.first.payoffs[0] + F(1, 18)) < F(1, 10**29)
        assert findings.first.kind == "exact"


@pytest.mark.parametrize("size", [5, 60])
def test_sparse_and_dense_elimination(size):
    draw = random.Random(size)
    columns = {j: {i: fmpq(draw.randint(1, 99)) for i in range(size) if i <= j or j > 2} for j in range(size)}
    right = {i: sum(column.get(i, 0) * j for j, column in columns.items()) for i in range(size)}
    assert solve_sparse(columns, right, Budget()) == {j: j for j in range(1, size)}
    assert solve_sparse(columns | {3: columns[4]}, right, Budget()) is None


def test_kuhn_has_a_segment_of_equilibria():
    solution = solve("kuhn-poker")
    assert (solution.value, solution.complete, solution.components) == (F(-1, 18), True, ((0, 1),))
    assert [found.profile["J"][1] for found in solution.equilibria] == [0, F(1, 3)]
    # Having always bet a king, the first player never faces this choice, but would not fold.
    assert solution.equilibria[1].profile["K check bet"] == (0, 1)


@pytest.mark.slow
def test_leduc():
    solution = solve("leduc-poker")
    assert (solution.value, solution.complete, solution.equilibria[0].kind) == (LEDUC, False, "exact")
    with pytest.raises(InputError, match="--pure needs a tree whose reduced normal form"):
        solve("leduc-poker", pure=True)


@pytest.mark.slow
def test_liars_dice():
    pytest.importorskip("pyspiel")
    assert solve("openspiel:liars_dice(dice_sides=4)").value == F(1, 16)


def test_beer_quiche_and_centipede():
    assert solve("beer-quiche").components == ((0, 1), (2, 3))
    first, *others = solve("centipede").equilibria
    assert (set(first.profile.values()), first.subgame_perfect) == ({(1, 0)}, True)
    assert {found.subgame_perfect for found in others} == {False}
    assert "true" in json.dumps(to_json(solve("centipede", one=True))).partition("subgame_perfect")[2][:10]
    with pytest.raises(InputError, match="--symmetric needs a matrix game"):
        solve("centipede", symmetric=True)


def test_mixtures_with_the_same_plan_are_listed_once():
    def pennies(name):
        replies = {"h": {"h": [1, -1], "t": [-1, 1]}, "t": {"h": [-1, 1], "t": [1, 0]}}
        return Decision(0, {own: Decision(1, replies[own], f"{name} guess") for own in "ht"}, name)

    game = TreeGame(Chance({name: ("1/2", pennies(name)) for name in "ab"}))
    solution = solve(game)
    assert (len(solution.equilibria), solution.complete, len(solve(game.normal_form()).equilibria)) == (1, True, 4)


def test_a_deep_tree_is_solved_by_backward_induction():
    def expand(at):
        return (
            at if isinstance(at, list) else Decision(at % 3, {"stop": [0] * 3, "go": at + 1 if at < 1500 else [1] * 3})
        )

    solution = solve(TreeGame.explore(0, expand))
    (found,) = solution.equilibria
    assert (solution.method, found.payoffs, found.subgame_perfect) == ("backward induction", (1, 1, 1), True)


def simultaneous(game, moves=()):
    if (k := len(moves)) == len(game.players):
        return [table[moves] for table in game.payoffs]
    return Decision(k, {a: simultaneous(game, (*moves, a)) for a in range(game.shape[k])}, f"set {k}")


def volunteers(players):
    return Game.from_function(lambda *own: 1 if own[0] else 2 * any(own), [0, 1], players)


@pytest.mark.parametrize(("players", "tag"), [(3, "reduced-algebraic"), (4, "reduced-potentials")])
def test_irrational_equilibria_are_carried_over(tmp_path, players, tag):
    matrix = volunteers(players)
    game = TreeGame(Decision(0, {"out": [-1] * players, "in": simultaneous(matrix)}, "start"))
    solution = solve(game, certificate=tmp_path / "proof.json")
    assert recheck(tmp_path / "proof.json").valid
    assert (len(solution.equilibria), solution.complete) == (2**players - 1, True)
    (found,) = (e for e in solution.equilibria if all(1 not in e.profile[f"set {k}"] for k in range(players)))
    assert (found.claim.tag, found.subgame_perfect, found.profile["start"]) == (tag, True, (0, 1))
    assert float(found.profile["set 0"][0]) ** (players - 1) == pytest.approx(1 / 2, abs=1e-14)


def test_one_irrational_equilibrium_is_rounded_and_bounded(tmp_path):
    tables = [[[[3, 1], [0, 0]], [[0, 0], [1, 2]]], [[[0, 0], [2, 1]], [[1, 3], [0, 0]]]]
    game = TreeGame(simultaneous(Game([*tables, [[[2, 0], [0, 0]], [[0, 0], [0, 3]]]])))
    (rounded,) = solve(game, one=True, certificate=tmp_path / "proof.json").equilibria
    (exact,) = solve(game).equilibria
    assert (rounded.kind, exact.kind, recheck(tmp_path / "proof.json").valid) == ("bounded", "exact", True)
    assert 0 < max(check(game, rounded.profile).gaps) <= rounded.gap


def test_a_small_gap_alone_proves_no_subgame_perfection():
    matrix = volunteers(4)
    enclosed = next(found for found in solve(matrix).equilibria if found.kind == "enclosed")
    reduced = search.Reduced(TreeGame(simultaneous(matrix)), Budget(), None)
    bounded = replace(enclosed, kind="bounded", radius=None)
    assert [reduced.irrational(found, Budget()).subgame_perfect for found in (enclosed, bounded)] == [True, None]


def test_limits_are_reported(monkeypatch):
    monkeypatch.setattr(search, "_ENUMERATION_BUDGET", 10)
    solution = solve("kuhn-poker")
    assert (solution.holds, solution.complete, solution.value) == (True, False, F(-1, 18))
    assert "limit on work" in solution.notes[0]


def test_a_time_limit_changes_nothing_that_is_found_within_it():
    assert solve("centipede", time_limit=60).equilibria == solve("centipede").equilibria


@pytest.mark.parametrize(
    ("key", "value", "problem"),
    [
        ("subgame_perfect", True, "not subgame perfect"),
        ("payoffs", ["4", "2"], "stated payoffs"),
        ("gap", "1", "no gap"),
        ("profile", {"move 1": ["1", "0"]}, "information sets"),
        ("profile", {f"move {k}": ["0", "1"] for k in range(1, 7)}, "gains"),
    ],
)
def test_a_corrupted_claim_is_rejected(tmp_path, key, value, problem):
    solve("centipede", certificate=(path := tmp_path / "proof.json"))
    data = json.loads(path.read_text())
    data["equilibria"][-1][key] = value
    path.write_text(json.dumps(data))
    found, of_list = recheck(path).problems
    assert (problem in found, "every other entry" in of_list) == (True, True)


def test_a_subgame_that_chance_never_reaches_still_counts():
    game = TreeGame(Chance({"never": (0, Decision(0, {"bad": [0], "good": [1]}, "here")), "always": (1, [0])}))
    assert [certify_behaviour(game, game.profile({"here": p})).subgame_perfect for p in ([1, 0], [0, 1])] == [0, 1]


@needs_public_data
@pytest.mark.slow
def test_gambits_trees():
    cases = json.loads((PUBLIC / "gambit-efg" / "expected.json").read_text())
    for name, case in cases.items():
        if case.get("perfect_recall"):
            solution = solve(load(PUBLIC / "gambit-efg" / name), one=True)
            assert solution.holds, name
            assert "value" not in case or solution.value == F(case["value"]), name
