"""Headlines that say no more than was shown: corners, rounded payoffs, and what `verify` sets beside its runs."""

import numpy as np
import pytest
import sympy

import nashcheck
from nashcheck import Game, ParametricGame, classify, stability, verify


def win_rates(seed, kind=float):
    """A + Aᵀ is 1 but for the last digit, and each action beats the next."""
    wins, table = np.random.default_rng(seed).uniform(0.55, 0.75, 3).astype(kind), np.full((3, 3), 0.5, kind)
    for action, win in enumerate(wins):
        table[action, (action + 1) % 3], table[(action + 1) % 3, action] = win, np.nextafter(1 - win, kind(seed % 2))
    return Game.symmetric(table)


@pytest.mark.parametrize("kind", [float, np.float32])
@pytest.mark.parametrize("seed", [0, 1])
def test_a_sign_in_the_last_digit_is_no_verdict(seed, kind):
    game = win_rates(seed, kind)
    for learner in ("replicator", "p-rl"):
        result = stability(game, learner, one_population=True)
        assert (result.points[0].verdict, result.holds, result.theorem) == ("undecided", False, None)
        assert (result.global_result.verdict, "last digits" in result.reason) == ("undecided", True)
    assert not classify(game, one_population=True).holds


def test_rounded_payoffs_keep_the_verdicts_that_have_a_margin():
    game = win_rates(0)
    assert [p.verdict for p in stability(game, "replicator", one_population=True).points[1:]] == ["unstable"] * 3
    assert stability(game, "p-rl", settings={"step": 0.1}, one_population=True).points[0].verdict == "unstable"
    assert stability(Game.symmetric([[0, np.pi], [np.e, 0]]), "replicator", one_population=True).holds


@pytest.mark.parametrize("learner", ["replicator", "smith"])
def test_a_tie_but_for_rounding_is_not_strict(learner):
    result = stability(Game.symmetric([[0.1 + 0.2, 0], [0.3, 1]]), learner, one_population=True)
    assert [point.verdict for point in result.points if point.profile[0] == (1, 0)] == ["undecided"]


@pytest.mark.parametrize("draw", ["-1e-20", "-0.000000001"])
def test_a_small_exact_payoff_decides(draw):
    game = Game.symmetric([[draw, -1, 1], [1, draw, -1], [-1, 1, draw]])
    assert stability(game, "replicator", one_population=True).points[0].verdict == "stable"


def test_every_corner_is_listed_once_with_where_it_is_nash():
    v, c = sympy.symbols("V C", positive=True)
    result = stability(sympy.Matrix([[(v - c) / 2, v], [0, v / 2]]), "replicator", one_population=True)
    hawks, doves = (point for point in result.points if 0 in point.profile[0])
    assert (hawks.exists, hawks.is_nash, hawks.verdict, hawks.condition) == (True, None, "conditional", v > c)
    assert [bool(hawks.nash_where.subs({v: value, c: 2})) for value in (1, 2, 3)] == [False, True, True]
    assert (doves.is_nash, doves.verdict) == (False, "unstable")


def test_the_corners_of_three_populations():
    volunteer = [[["1-c", "1-c"], ["1-c", "1-c"]], [[1, 1], [1, 0]]]
    game = ParametricGame([np.array(volunteer, object).swapaxes(0, k).tolist() for k in range(3)], {"c": "positive"})
    points = stability(game, "replicator").points
    assert [sympy.flatten(point.profile).count(0) for point in points] == [3] * 8 + [1] * 3
    assert len({point.profile for point in points}) == 11
    assert sorted(str(point.condition) for point in points if point.verdict == "conditional") == [
        *["c < 1"] * 3,
        "c > 1",
    ]


@pytest.mark.slow
def test_a_payoff_may_be_called_s():
    s = sympy.Symbol("s", positive=True)
    point = stability(sympy.Matrix([[1, 1 + s], [2, 1]]), "replicator", one_population=True).points[0]
    assert (point.profile[0][0], point.verdict) == (s / (1 + s), "stable")
    assert sympy.solve(point.polynomial, sympy.Symbol("z")) == [-s / (1 + s)]


@pytest.mark.slow
def test_a_branch_that_the_eigenvalues_leave_open_is_undecided():
    def focus(x, u, k):
        offset = x - sum(x) / 3
        return x * (u - x @ u) + k * x[0] * x[1] * x[2] * (offset @ offset) * offset

    result = stability("rps", focus, one_population=True, vary="k=10..100")
    assert {set(b.behaviours).pop() for b in result.diagram.branches if b.policies.min() > 0.3} == {"undecided"}
    assert ("neutral" in nashcheck.to_html(result), "undecided along most of 1 branch" in result.reason) == (
        False,
        True,
    )
    rounded = stability(win_rates(0, np.float32), "p-rl", one_population=True, vary="temperature=0.5..2")
    assert "undecided along most of 1 branch" in rounded.reason


@pytest.mark.slow
def test_nothing_is_blamed_for_runs_on_a_cycle_far_from_the_stable_point():
    game = Game.symmetric([[0, 1, 0, 0], [0, 0, 1, 0], [1, 0, 0, 0], [-1, -1, -1, 0.01]])
    prediction = verify(game, "p-rl", seeds=2).prediction
    assert (prediction.disagrees, "blame" in prediction.remark) == (False, False)


@pytest.mark.slow
def test_runs_that_are_as_slow_as_predicted_agree_with_the_proof():
    prediction = verify("shapley", "q-learning", settings={"temperature": 0.2}, steps=1000, seeds=2).prediction
    assert (prediction.disagrees, "run length is to blame" in prediction.remark) == (False, True)


@pytest.mark.slow
def test_a_saddle_beside_the_sink_is_no_disagreement():
    game = Game.symmetric([[1, 0, 1], [0.9995, 1, -1], [0.9, 0.9, 0.9]])
    prediction = verify(game, "replicator", one_population=True, seeds=3).prediction
    assert (prediction.disagrees, "proved stable" in prediction.remark) == (False, True)


@pytest.mark.slow
def test_runs_that_start_at_rest_agree_with_a_conserved_quantity():
    flat = verify(Game([np.ones((2, 2)), np.zeros((2, 2))]), "replicator", seeds=2).prediction
    assert (flat.disagrees, "every orbit is at rest" in flat.stability.theorem.statement) == (False, True)
    assert not verify("rps", "replicator", settings={"spread": 0}, steps=1000, seeds=1).prediction.disagrees
