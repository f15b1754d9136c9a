"""Learners in a game by counts, against the expanded game and against formulas."""

from math import comb

import numpy as np
import pytest
import sympy
from flint import fmpq
from scipy.optimize import brentq, linprog

import nashcheck as nc
from nashcheck import InputError, SymmetricGame
from nashcheck.core.programs.floats import FLOATS, linearised
from nashcheck.learners.simulation.evaluator import evaluator_of
from nashcheck.verify.algebra.rigorous import RIGOROUS
from nashcheck.verify.certificates.dynamics.action_values import action_values
from nashcheck.verify.equilibria.backends import backend_of

SIZES = [(2, 3), (3, 2), (4, 3), (3, 4)]


def threshold(players, needed, benefit):
    def payoff(action, others):
        return benefit * int(others["help"] + (action == "help") >= needed) - int(action == "help")

    return SymmetricGame.from_function(payoff, ["help", "shirk"], players)


def random_game(players, actions):
    shape = (actions, comb(players + actions - 2, actions - 1))
    return SymmetricGame(np.random.default_rng([players, actions]).integers(-9, 10, shape), players=players)


def rising_shares(size):
    return RIGOROUS.vector(fmpq(2 * a + 2, size * (size + 1)) for a in range(size))


@pytest.mark.parametrize(("players", "actions"), SIZES)
@pytest.mark.parametrize("advantages", [False, True])
def test_values_and_slopes_are_those_of_the_table(players, actions, advantages):
    game, x = random_game(players, actions), [rising_shares(actions)]
    counted, table = (action_values(each, True, advantages) for each in (game, game.expanded()))
    assert counted(RIGOROUS, x)[0].tolist() == table(RIGOROUS, x)[0].tolist()
    assert counted.slopes(RIGOROUS, x)[0][0].tolist() == table.slopes(RIGOROUS, x)[0][0].tolist()
    point = x[0].astype(float)
    slopes = linearised(lambda y: counted(FLOATS, [y])[0], point)[1]
    assert slopes == pytest.approx(table.slopes(FLOATS, [point])[0][0])


@pytest.mark.parametrize(("players", "actions"), SIZES)
def test_gaps_are_those_of_the_table(players, actions):
    game = random_game(players, actions)
    policies = np.tile(np.random.default_rng(0).dirichlet(np.ones(actions), 5).T, (players, 1))
    counted, table = (backend_of(each).gap_function for each in (game, game.expanded()))
    assert counted.gaps(policies) == pytest.approx(table.gaps(policies))
    with pytest.raises(InputError, match="same policy"):
        counted.gaps(np.vstack([policies[actions:], policies[:actions, ::-1]]))


@pytest.mark.parametrize(("players", "actions"), SIZES)
def test_values_lie_within_the_extremes(players, actions):
    values, random = action_values(random_game(players, actions)), np.random.default_rng(0)
    least = rising_shares(actions) * fmpq(9, 10)
    columns = values.extremes([list(least)])[0].astype(float)
    for rest in (*np.eye(actions), random.dirichlet(np.ones(actions))):
        (u,) = values(FLOATS, [least.astype(float) + rest / 10])
        weights = linprog(0 * columns[0], A_eq=np.vstack([columns, 0 * columns[0] + 1]), b_eq=[*u, 1])
        assert weights.success


def test_relabelled_cells_give_the_game_with_its_actions_reordered():
    def payoff(action, others):
        return action * 100 + others[0] + 5 * others[1] + 25 * others[2]

    game, moved = (SymmetricGame.from_function(payoff, order, 4) for order in ([0, 1, 2], [2, 0, 1]))
    assert np.array_equal(game.payoffs[action_values(game).relabelled_cells([[2, 0, 1]])], moved.payoffs)


@pytest.mark.slow
@pytest.mark.parametrize(("players", "needed", "benefit"), [(5, 3, 4), (100, 50, 20)])
def test_a_threshold_game_has_two_proved_roots(players, needed, benefit, tmp_path):
    def gain(x):
        return benefit * comb(players - 1, needed - 1) * x ** (needed - 1) * (1 - x) ** (players - needed) - 1

    peak = (needed - 1) / (players - 1)
    result = nc.stability(threshold(players, needed, benefit), "replicator", certificate=tmp_path / "claims.json")
    points = sorted(result.points, key=lambda point: float(point.profile[0][0]))
    assert [float(p.profile[0][0]) for p in points] == pytest.approx(
        [0, brentq(gain, 0, peak), brentq(gain, peak, 1), 1]
    )
    assert [point.verdict for point in points] == ["stable", "unstable", "stable", "unstable"]
    assert {point.basis for point in points} == {"proved"}
    assert result.points_complete
    assert result.one_population
    assert nc.recheck(tmp_path / "claims.json").holds


@pytest.mark.slow
def test_rest_points_are_those_of_the_table():
    game = random_game(4, 2)
    counted, table = (
        sorted((np.array(p.profile[0], float).round(9).tolist(), p.verdict, p.is_nash) for p in result.points)
        for result in (nc.stability(each, "replicator", one_population=True) for each in (game, game.expanded()))
    )
    assert counted == table


@pytest.mark.slow
def test_an_irrational_point_is_decided_once_the_learner_has_numbers():
    game = threshold(5, 3, 4)
    free, fixed = (nc.stability(game, "p-rl", settings=own).points for own in ({}, {"temperature": 1}))
    assert [point.verdict for point in free] == ["undecided", "undecided", "stable"]
    assert [point.verdict for point in fixed] == ["stable", "unstable", "stable"]
    assert nc.tune(game, "heavy-anchor").parameters


class Hedge:
    def __init__(self, start):
        self.scores = np.log(start)

    def policy(self):
        weights = np.exp(self.scores - self.scores.max())
        return weights / weights.sum()

    def update(self, payoffs):
        self.scores = self.scores + payoffs / 50


@pytest.mark.slow
@pytest.mark.parametrize(
    ("learner", "options"),
    [("p-rl", {"steps": 200}), ("replicator", {"flow": True, "time": 2}), (Hedge, {"steps": 200})],
)
def test_runs_are_those_of_the_table(learner, options):
    game, start = random_game(4, 3), [0.2, 0.3, 0.5]
    counted = nc.simulate(game, learner, start=start, **options)
    table = nc.simulate(game.expanded(), learner, start=start, one_population=True, **options)
    assert np.array(counted.policies) == pytest.approx(np.array(table.policies), abs=1e-7)


@pytest.mark.slow
def test_limits_among_a_hundred_players_are_proved(tmp_path):
    game = threshold(100, 50, 20)
    assert evaluator_of(game)(game)([0.5, 0.5]) @ [1, -1] == pytest.approx(20 * comb(99, 49) / 2**99 - 1)
    result = nc.verify(game, "replicator", seeds=4, steps=20_000, certificate=tmp_path / "claims.json")
    assert (result.verdict, result.basis) == ("converges", "proved")
    assert nc.recheck(tmp_path / "claims.json").holds


def test_more_players_are_refused():
    with pytest.raises(InputError, match="up to 100"):
        nc.simulate(threshold(101, 50, 20), "p-rl", steps=5)
    assert "up to 100 players" in nc.stability(threshold(101, 50, 20), "replicator").reason


def test_corners_have_their_conditions():
    r = sympy.Symbol("r", positive=True)
    game = SymmetricGame.from_function(
        lambda a, others: r * (others["C"] + (a == "C")) / 20 - int(a == "C"), ["C", "D"], 20
    )
    conditions = {point.profile[0]: point.condition for point in nc.stability(game, "replicator").points}
    assert {share: [bool(when.subs(r, v)) for v in (19, 20, 21)] for share, when in conditions.items()} == {
        (1, 0): [False, False, True],
        (0, 1): [True, False, False],
    }


@pytest.mark.slow
def test_the_two_roots_meet_in_a_fold():
    """The chance of being pivotal peaks at 6/16, so helping pays somewhere from a benefit of 8/3."""
    result = nc.stability(threshold(5, 3, sympy.Symbol("b", positive=True)), "replicator", vary="b=1..6")
    assert [(found.kind, found.value) for found in result.bifurcations] == [("fold", pytest.approx(8 / 3))]
