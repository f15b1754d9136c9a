"""The conditions that `check` and `solve` give in games with parameters, against the same commands in numbers."""

import random
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction as F
from itertools import product

import numpy as np
import pytest
import sympy

import nashcheck as nc
from nashcheck import Chance, Decision
from nashcheck.verify.equilibria.parametric import check as parametric_check

a, b, p, delta = sympy.symbols("a b p delta", real=True)
PAYOFFS = [0, 0, 1, -1, 2, a, a, b, -b, a - b, a + 1, a * b]
VALUES = {"p": [0, 1, F(1, 2), F(1, 3), F(3, 4)], "delta": [F(1, 10), F(1, 3), F(1, 2), F(2, 3), F(9, 10)]}
DILEMMA = nc.Game.symmetric([[4, 0], [6, 1]], actions="CD")


def seeds(quick, slow):
    return [*range(quick), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(quick, quick + slow))]


def table(draw, shape, cells=PAYOFFS):
    return np.array([draw.choice(cells) for _ in np.ndindex(shape)], dtype=object).reshape(shape)


def matrix(draw, shape=None):
    shape = shape or draw.choice([(2, 3), (2, 2, 2), (3,), (3, 2, 2)])
    return nc.Game(table(draw, (len(shape), *shape)))


def counted(draw):
    players, actions = draw.choice([(4, 2), (3, 3)])
    return nc.SymmetricGame(table(draw, (actions, 4 if actions == 2 else 6)), players=players)


def stochastic(draw, discount=delta, states=3):
    """Under total reward the last state ends play, and every step costs."""
    cells = [-1, -2, -3, -1 - a**2, -1 - b**2] if discount == 1 else PAYOFFS

    def moves():
        row = [0] * states
        for chance in draw.choice([[1], [1], [p, 1 - p], [F(1, 2), F(1, 2)]]):
            row[draw.randrange(states)] += chance
        return row

    shapes = [draw.choice([(2, 2), (2, 1), (1, 2)]) for _ in range(states)]
    rewards = [table(draw, (2, *shape), cells) for shape in shapes]
    transitions = [np.array([moves() for _ in np.ndindex(s)], dtype=object).reshape(*s, states) for s in shapes]
    terminal = [f"s{states - 1}"] * (discount == 1)
    return nc.StochasticGame.from_arrays(rewards, transitions, discount=discount, terminal=terminal)


def tree(draw, depth=3, players=2):
    """Each mover sees all that came before, or misses only the last move, which was not their own."""

    def grown(history, movers):
        if len(history) == depth or (history and draw.random() < 0.2):
            return [draw.choice(PAYOFFS) for _ in range(players)]
        if (mover := movers[len(history)]) is None:
            return Chance({move: (chance, grown(history + move, movers)) for move, chance in (("h", p), ("t", 1 - p))})
        is_blind = len(history) == depth - 1 and movers[-2] != mover and blind
        return Decision(
            mover,
            {m: grown(history + m, movers) for m in "lr"},
            f"at {history[: -1 if is_blind else None]}" + "?" * is_blind,
        )

    blind = draw.random() < 0.5
    return nc.TreeGame(grown("", [draw.choice([None, 0]), *(draw.randrange(players) for _ in range(depth - 1))]))


def points(game, draw, count=10):
    """Pairs of values and the game there. Small values put many of them on borders."""
    for _ in range(count):
        values = {name: draw.choice(VALUES.get(name, [-2, -1, 0, 0, 1, 1, 2, F(1, 2)])) for name in game.parameters}
        with suppress(nc.InputError):
            numeric = game.at(values)
            yield {game.parameters[name].symbol: sympy.Rational(value) for name, value in values.items()}, numeric


def family(build, draw):
    while True:
        with suppress(nc.InputError):
            if (game := build(draw)).parameter_names:
                return game


def some_profile(game, draw):
    def strategy(size):
        chosen = [draw.randrange(size) for _ in range(draw.choice([1, 1, 1, 2]))]
        return [F(chosen.count(action), len(chosen)) for action in range(size)]

    return game.layout.nest(list(map(strategy, game.layout.sizes)))


def likely_profile(game, draw):
    """An equilibrium at some values, so that its region is seldom empty."""
    for _, numeric in points(game, draw, 3):
        tried = [some_profile(game, draw) for _ in range(12)]
        return min(tried, key=lambda profile: nc.check(numeric, profile).start_nash_conv)
    return some_profile(game, draw)


def assert_between(conditions, point, truth):
    assert bool(conditions.sufficient.xreplace(point)) <= truth <= bool(conditions.necessary.xreplace(point)), point


def assert_check_agrees(game, profile, draw, *, exact=True):
    found = nc.check(game, profile, gap=draw.choice(["start", "worst"]))
    for conditions in filter(None, [found.nash, found.subgames]):
        assert not exact or conditions.sufficient == conditions.necessary
    for point, numeric in points(game, draw):
        expected = nc.check(numeric, profile, gap=found.gap)
        assert_between(found.nash, point, expected.is_nash_from_start)
        if found.subgames:
            assert_between(found.subgames, point, bool(expected.markov_perfect or expected.subgame_perfect))
        if exact:
            assert bool(found.condition.xreplace(point)) == expected.holds
            assert [payoff.xreplace(point) for payoff in found.payoffs] == list(expected.payoffs)
            assert all(bool(d.condition.xreplace(point)) == (d.gain.xreplace(point) <= 0) for d in found.deviations)


@pytest.mark.parametrize("seed", seeds(1, 3))
@pytest.mark.parametrize("build", [matrix, counted, stochastic, tree, lambda draw: tree(draw, 4, 3)])
def test_the_region_is_where_the_numeric_check_holds(build, seed):
    draw = random.Random(seed)
    game = family(build, draw)
    assert_check_agrees(game, likely_profile(game, draw), draw)


@pytest.mark.parametrize("seed", seeds(0, 4))
@pytest.mark.parametrize("criterion", [1, "average"])
def test_without_a_discount_the_truth_lies_within_the_bounds(criterion, seed):
    draw = random.Random(seed)
    while True:
        game = family(lambda draw: stochastic(draw, criterion), draw)
        try:
            return assert_check_agrees(game, likely_profile(game, draw), draw, exact=False)
        except nc.InputError as error:
            assert "has no formulas" in str(error)  # noqa: PT017


def test_grim_trigger_has_the_textbook_discount():
    found = nc.check(DILEMMA, "grim-trigger", memory=1)
    data = nc.to_json(found)
    assert (data["condition"], data["exact"], data["holds"]) == ("delta >= 2/5", True, False)
    assert found.verdict == "Nash equilibrium only under a condition"
    assert "if and only if delta >= 2/5" in found.reason
    assert nc.check(DILEMMA, "grim-trigger", memory=1, assume="delta > 1/2").holds
    assert nc.check(DILEMMA, "grim-trigger", memory=1, assume="delta < 2/5").verdict == "never a Nash equilibrium"


@pytest.mark.slow
def test_tit_for_tat_is_judged_from_the_start_and_from_every_state():
    game = nc.ParametricGame(
        [[["R", "S"], ["T", "P"]], [["R", "T"], ["S", "P"]]], dict.fromkeys("TRPS", "real"), actions=[["C", "D"]] * 2
    ).assuming("T > R > P > S")
    assert "delta >= (T - R)/(T - P)." in nc.check(game, "grim-trigger", memory=1).reason
    found = nc.check(game, "tit-for-tat", memory=1, gap="start")
    assert "only if delta >= (T - R)/(R - S) and delta >= (T - R)/(T - P)." in found.reason
    every = nc.check(DILEMMA, "tit-for-tat", memory=1)
    assert (every.condition, str(every.nash.sufficient)) == (sympy.false, "delta >= 1/2")
    assert every.verdict == "never Markov perfect; Nash from the start only under a condition"


def test_a_deviation_may_need_several_steps(monkeypatch):
    game = nc.TreeGame(Decision(0, {"stop": [1], "go": Decision(0, {"stop": [0], "go": [a]}, "second")}, "first"))
    profile = {"first": [1, 0], "second": [1, 0]}
    found = nc.check(game, profile)
    assert (found.condition, found.subgames.sufficient) == (a <= 1, a <= 0)
    assert found.deviations[-1][1:3] == ({"first": "go", "second": "go"}, a - 1)
    monkeypatch.setattr(parametric_check, "_RESPONSES_BUDGET", 0)
    bounded = nc.check(game, profile)
    assert (bounded.nash[:2], bounded.holds) == ((a <= 0, sympy.true), False)
    assert bounded.verdict.startswith("undecided")


def test_a_chance_of_zero_leaves_a_choice_free():
    game = nc.TreeGame(Chance({"h": (p, Decision(0, {"l": [0], "r": [1]}, "rare")), "t": (1 - p, [0])}))
    found = nc.check(game, {"rare": [1, 0]})
    assert [bool(found.condition.subs(p, value)) for value in (0, F(1, 100))] == [True, False]
    assert found.subgames.extent == "never"


def test_a_profile_may_hold_formulas():
    game = nc.load(sympy.Matrix([[(a - b) / 2, a], [0, a / 2]]), assume=["a > 0", "b > 0"])
    for profile in ("[[a/b, 1 - a/b], [a/b, 1 - a/b]]", [[a / b, 1 - a / b]] * 2):
        assert nc.check(game, profile).condition == (a <= b)
        assert nc.check(game, profile, settings={"a": 1}).condition == (b >= 1)
        assert nc.check(game, profile, settings={"a": 1, "b": 3}).holds
    for wrong, message in (
        ("[a, a]", "sum to"),
        ("[c, 1 - c]", "parameter in the profile"),
        ("[-a, 1 + a]", "negative"),
    ):
        with pytest.raises(nc.InputError, match=message):
            nc.check(game, f"[{wrong}, [1, 0]]")
    with pytest.raises(nc.InputError, match="--set a=VALUE"):
        nc.exploitability(game, "uniform")


def listed_at(solution, point):
    layout = solution.game.layout
    found = (e for e in solution.equilibria if e.condition.xreplace(point))
    return [tuple(tuple(F(str(q.xreplace(point))) for q in x) for x in layout.strategies(e.profile)) for e in found]


def pure_equilibria(game):
    pure = [[tuple(F(a == b) for b in range(size)) for a in range(size)] for size in game.layout.sizes]
    return [profile for profile in product(*pure) if nc.check(game, game.layout.nest(profile)).holds]


def plan(game, strategies):
    return tuple(game.layout.plans(np.concatenate(strategies)[:, None].astype(float)).round(9).flat)


@pytest.mark.parametrize("seed", seeds(0, 2))
@pytest.mark.parametrize(
    "build", [matrix, counted, lambda draw: stochastic(draw, states=2), lambda draw: tree(draw, 3, 3)]
)
def test_pure_equilibria_are_those_of_brute_force(build, seed):
    draw = random.Random(seed)
    game = family(build, draw)
    solution = nc.solve(game, pure=True)
    assert (solution.pure_complete, solution.complete) == (True, False)

    def key(profile):
        return plan(game, sorted(profile) if game.formulas.form == "counts" else profile)

    for point, numeric in points(game, draw, 4):
        assert Counter(map(key, listed_at(solution, point))) == Counter(set(map(key, pure_equilibria(numeric))))


@pytest.mark.parametrize("seed", seeds(0, 3))
def test_a_trees_list_has_its_extreme_equilibria_and_only_equilibria(seed):
    draw = random.Random(seed)
    game = family(tree, draw)
    solution = nc.solve(game)
    assert solution.complete
    for point, numeric in points(game, draw, 4):
        listed = listed_at(solution, point)
        assert all(nc.check(numeric, game.layout.nest(profile)).holds for profile in listed)
        # In numbers, one more may be listed for being subgame perfect.
        expected = {plan(game, profile) for profile in nc.solve(numeric).profiles[1:]}
        assert listed
        assert expected <= {plan(game, profile) for profile in listed}


@pytest.mark.parametrize("seed", seeds(0, 3))
def test_three_players_have_their_mixed_equilibria_or_a_note(seed):
    draw = random.Random(seed)
    game = nc.Game(table(draw, (3, 2, 2, 2), [*range(-9, 10), *(a + k for k in range(-3, 4))]))
    solution = nc.solve(game)
    for value in (F(draw.randint(-60, 60), 7) + F(1, 101) for _ in range(3)):
        numeric, listed = game.at({"a": value}), listed_at(solution, {a: sympy.Rational(value)})
        assert all(nc.check(numeric, profile).holds for profile in listed)
        for profile in set(nc.solve(numeric).profiles) - set(listed):
            names = ", ".join(" + ".join(str(i + 1) for i, q in enumerate(x) if q) for x in profile)
            assert not solution.complete
            assert any(f"({names})" in note for note in solution.notes)


def test_a_list_for_three_players_is_complete_only_if_no_support_is_open():
    c = sympy.Symbol("c", positive=True)
    pennies = nc.Game.from_function(lambda x, y, z: [c * int(x == y), int(x != y), c * z], [0, 1], players=3)
    solution = nc.solve(pennies)
    assert solution.complete
    assert [(e.profile, e.condition) for e in solution.equilibria] == [(((F(1, 2),) * 2,) * 2 + ((0, 1),), sympy.true)]
    assert not nc.solve(nc.Game.from_function(lambda x, y, z: [a * x, c * y, c * z], [0, 1], players=3)).complete


def test_the_checker_refuses_a_stochastic_claim_with_a_wrong_region_or_payoff():
    game = nc.StochasticGame.from_arrays([[[1, 0]], [[a]]], [[[1, 0], [0, 1]], [[0, 1]]], discount=delta)
    stay, leave = (found.claim for found in nc.solve(game, pure=True).equilibria)
    for wrong in (replace(stay, cases=leave.cases), replace(stay, payoffs=leave.payoffs)):
        assert stay.passes(game)
        assert not wrong.passes(game)


def test_the_criterion_is_the_same_for_all_values():
    ending = nc.StochasticGame.from_arrays([[[-1, -5]], [[a]]], [[[0, 1], [0, 1]], [[0, 1]]], discount="average")
    assert nc.check(ending, {"s0": [[0, 1]]}).holds
    assert nc.check(ending, {"s0": [[0, 1]]}, settings={"a": 0}).holds
    waiting = nc.StochasticGame.from_arrays([[[a, -5]], [[0]]], [[[1, 0], [0, 1]], [[0, 1]]])
    with pytest.raises(nc.InputError, match="between total and average"):
        nc.check(waiting, {"s0": [[0, 1]]})
    assert nc.check(waiting, {"s0": [[0, 1]]}, discount=1).condition == (a <= 0)


def test_an_irrational_payoff_is_named():
    with pytest.raises(nc.InputError, match="not a ratio of rational polynomials"):
        nc.check(sympy.Matrix([[sympy.sqrt(2) * a, 0], [0, 1]]), "uniform")


def test_large_games_are_refused_at_once():
    with pytest.raises(nc.InputError, match="past the limit of 2,000"):
        nc.solve(DILEMMA, memory=2, pure=True)
    wide = Decision(0, {i: Decision(1, {"l": [a, i], "r": [i, 0]}, f"after {i}") for i in range(4)}, "start")
    with pytest.raises(nc.InputError, match="4x16"):
        nc.solve(nc.TreeGame(wide))


@pytest.mark.slow
def test_named_strategies_have_the_textbook_conditions_on_average():
    donation = nc.ParametricGame(
        [[["b - c", "-c"], ["b", 0]], [["b - c", "b"], ["-c", 0]]],
        dict.fromkeys("bc", "positive"),
        actions=[["C", "D"]] * 2,
    )
    names = ["grim-trigger", "tit-for-tat", "win-stay-lose-shift"]
    found = [nc.check(donation, name, memory=1, discount="average") for name in names]
    assert [str(each.nash.sufficient) for each in found] == ["b >= c", "b >= c", "b >= 2*c"]
    assert str(found[1].condition) == "Eq(b, c)"


@pytest.mark.parametrize("seed", seeds(0, 6))
def test_on_average_the_region_is_exact_if_the_chances_are_numbers(seed):
    draw = random.Random(seed)
    game = family(lambda draw: nc.load(stochastic(draw, "average"), settings={"p": draw.choice([0, 1])}), draw)
    assert_check_agrees(game, likely_profile(game, draw), draw)


def test_a_common_factor_of_a_gain_stays_outside():
    found = nc.check(nc.Game([[a * p + p, 0]]), [[0, 1]])
    assert [str(deviation.gain) for deviation in found.deviations] == ["p*(a + 1)"]


def test_a_refusal_names_the_option_that_needs_numbers(tmp_path):
    game, proof = nc.Game.symmetric([[a, 0], [1, 1]]), tmp_path / "proof.json"
    for option, value in (("one", True), ("leader", 0), ("certificate", proof)):
        with pytest.raises(nc.InputError, match=f"--{option} needs numbers as payoffs.*--set a=VALUE"):
            nc.solve(game, **{option: value})
    with pytest.raises(nc.InputError, match="--certificate needs numbers as payoffs"):
        nc.check(game, "uniform", certificate=proof)


def test_a_goal_with_a_free_chance_asks_for_its_value():
    def step(state, play):
        return [(1, state, [0])] if play[0] == "wait" else [(p, None, [1]), (1 - p, None, [0])]

    game = nc.StochasticGame.explore(0, step, lambda _: [["wait", "bet"]])
    with pytest.raises(nc.InputError, match="values with --set"):
        nc.solve(game)
    assert nc.solve(game, settings={"p": "2/5"}).equilibria[0].payoffs == (F(2, 5),)
