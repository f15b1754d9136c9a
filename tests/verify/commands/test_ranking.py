"""Rankings, against SciPy's optimisers, OpenSpiel and simulated tournaments."""

from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

import nashcheck as nc
from nashcheck import Game, InputError
from nashcheck.core.budget import Budget
from nashcheck.verify.commands.selection.sampling import SampledTable
from nashcheck.verify.equilibria.two_players.entropy import maximum_entropy_in_floats

CLONED = np.array([[0, -1, 1, 1], [1, 0, -1, -1], [-1, 1, 0, 0], [-1, 1, 0, 0]])


def tournament(rates, matches, random, pairs=None):
    pairs = pairs or combinations(range(len(rates)), 2)
    rows = [(f"a{i}", f"a{j}", int(won)) for i, j in pairs for won in random.random(matches) < rates[i, j]]
    return pd.DataFrame(rows, columns=["agent", "opponent", "win"])


def win_rates(size, random, spread=0.3):
    upper = np.triu(random.uniform(-spread, spread, (size, size)), 1)
    return 0.5 + upper - upper.T


@pytest.mark.slow
@pytest.mark.parametrize(
    "game", [Game.zero_sum(CLONED), Game.zero_sum(0.5 + 0.4 * CLONED), Game.symmetric(0.5 + 0.1 * 3 * CLONED)]
)
def test_a_clone_shares_the_weight_of_its_original(game):
    result = nc.rank(game)
    assert result.equilibrium[0] == (Fraction(1, 3), Fraction(1, 3), Fraction(1, 6), Fraction(1, 6))
    assert result.nash_averages == pytest.approx([0] * 4)
    assert (result.opponents, result.intervals, result.regret_bound) == (None, None, None)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(30))
def test_no_optimal_strategy_has_another_action_or_more_entropy(seed):
    """Entropy is concave, so it is greatest where its gradient points to no better optimal strategy."""
    random = np.random.default_rng(seed)
    table = random.integers(-1, 2, (7, 7))
    table = np.triu(table, 1) - np.triu(table, 1).T if seed % 2 else table[:, :4]
    result = nc.rank(Game.zero_sum(table))
    x, y = (np.array(own, float) for own in result.equilibrium)
    for own, payoffs, value in ((x, table, x @ table @ y), (y, -table.T, -x @ table @ y)):

        def most(objective, payoffs=payoffs, value=value):
            ones = np.ones((1, len(payoffs)))
            return -linprog(-objective, -payoffs.T, np.full(payoffs.shape[1], -value), ones, [1]).fun

        assert [most(unit) > 1e-9 for unit in np.eye(len(own))] == list(own > 0)
        gradient = -np.log(np.where(own > 0, own, 1))
        assert most(gradient) - gradient @ own < 1e-6
    assert maximum_entropy_in_floats(table.astype(float), Budget()) == pytest.approx(x, abs=1e-4)


def test_a_support_that_floats_cannot_see():
    table = CLONED.astype(object)
    table[2, 3], table[3, 2] = Fraction(1, 10**30), Fraction(-1, 10**30)
    assert nc.rank(Game.zero_sum(table)).nash == pytest.approx([1 / 3, 1 / 3, 1 / 3, 0], rel=1e-12, abs=0)


def test_agents_against_tasks():
    result = nc.rank(Game.zero_sum([[9, 1], [1, 5], [2, 2]], actions=[["a", "b", "c"], ["maze", "race"]]))
    assert (result.agents, result.opponents.agents) == (("a", "b", "c"), ("maze", "race"))
    assert result.nash + result.opponents.nash == pytest.approx([1 / 3, 2 / 3, 0, 1 / 3, 2 / 3])
    assert result.nash_averages == pytest.approx([0, 0, 2 - 11 / 3])


def test_a_general_sum_game_has_only_alpha_rank():
    result = nc.rank("prisoners-dilemma")
    assert (result.nash, result.alpha_rank) == (None, (0, 1))
    assert "no constant sum" in result.notes[-1]


def test_strong_selection_picks_the_sink_that_is_hardest_to_leave():
    """Both agreements are strict, and the margin is far too small for any usual intensity."""
    table = [[1, 0], [0, 1 + Fraction(1, 10**40)]]
    result = nc.rank(Game([table, table], actions=[["a", "b"], ["c", "d"]]))
    assert result.alpha_rank + result.opponents.alpha_rank == (0, 1, 0, 1)


@pytest.mark.slow
@pytest.mark.parametrize("populations", [1, 2])
def test_alpha_rank_is_that_of_openspiel(populations):
    alpharank = pytest.importorskip("open_spiel.python.egt.alpharank")
    # With a constant sum there is one sink, without which OpenSpiel's eigenvectors fail under strong selection.
    table = np.random.default_rng(0).integers(0, 10, (4, 4)) / 10
    tables = [table, -table]
    game = Game.symmetric(tables[0]) if populations == 1 else Game(tables)
    for own, theirs in ((0.3, 0.3), (None, 140)):
        result = nc.rank(game, intensity=own, population=5)
        shares = alpharank.compute(tables[:populations], m=5, alpha=theirs)[2].reshape(4, -1)
        assert result.alpha_rank == pytest.approx(shares.sum(axis=1), abs=1e-5)


@pytest.mark.slow
def test_intervals_are_seeded_and_close_in():
    random, rates = np.random.default_rng(0), 0.5 + 0.3 * CLONED[:3, :3]
    few, many = (nc.load(tournament(rates, matches, random)) for matches in (30, 1000))
    assert nc.rank(few, seed=1).intervals == nc.rank(few, seed=1).intervals != nc.rank(few, seed=2).intervals
    result = nc.rank(many)
    # By the delta method: x_1 = d_1 / (d_1 + d_2 + d_3), where each d is 0.3 with the variance 0.16 / n.
    deviation = np.sqrt(6 / 81 / 0.3**2 * 0.16 / 1000)
    assert np.ptp(result.intervals, axis=1) == pytest.approx(2 * 1.96 * deviation, rel=0.25)
    assert set(result.figures()) == {"ranking"}
    assert {"agents", "nash", "alpha_rank", "intervals"} <= nc.to_json(result).keys()


@pytest.mark.slow
@pytest.mark.parametrize("pairs", [None, list(product(range(4), repeat=2)), list(product(range(2), range(2, 4)))])
def test_the_regret_bound_covers_the_true_game(pairs, monkeypatch):
    """At a low confidence, so that a bound of half the size would miss too often."""
    monkeypatch.setattr(SampledTable, "changes", lambda self, *_: [np.zeros(self.shape)])
    random, misses, misses_if_halved, trials = np.random.default_rng(0), 0, 0, 60
    for _ in range(trials):
        rates = win_rates(4, random, 0.02)
        result = nc.rank(nc.load(tournament(rates, 20, random, pairs)), confidence=0.5)
        true = rates[:2, 2:] if result.opponents else rates
        x, y = (np.array(own, float) for own in result.equilibrium)
        assert max((true @ y).max() - x @ true @ y, x @ true @ y - (x @ true).min()) <= result.regret_bound
        seen = result.game.payoffs[0].astype(float)
        errors = abs((seen if result.opponents else (seen - seen.T + 1) / 2) - true)
        bounds = SampledTable(result.game.matches, (0, 1), one_set=not result.opponents).errors(0.5)
        misses, misses_if_halved = misses + (errors > bounds).any(), misses_if_halved + (errors > bounds / 2).any()
    assert misses <= trials / 2
    assert misses_if_halved > misses


def test_the_regret_bound_by_hand():
    log = pd.DataFrame([("a", "b", 1)] * 5 + [("b", "a", 1)] * 3, columns=["agent", "opponent", "win"])
    assert nc.rank(log).regret_bound == pytest.approx(np.sqrt(np.log(2 / 0.05) / 16) - 1 / 8)


@pytest.mark.parametrize(
    ("game", "options", "message"),
    [
        ("kuhn-poker", {}, "matrix game"),
        (Game(np.zeros((3, 2, 2, 2))), {}, "two players"),
        (Game(np.random.default_rng(0).integers(0, 9, (2, 20, 20))), {"intensity": 1}, "300 states"),
        ("rps", {"confidence": 95}, "between 0 and 1"),
        ("rps", {"intensity": -1}, "0 or more"),
        ("rps", {"population": 1}, "population"),
    ],
)
def test_refusals(game, options, message):
    with pytest.raises(InputError, match=message):
        nc.rank(game, **options)


@pytest.mark.parametrize("shape", [(4, 3), (5, 5)])
def test_the_limit_of_strong_selection_is_that_of_a_large_intensity(shape):
    for seed in range(5):
        game = Game(np.random.default_rng(seed).integers(0, 4, (2, *shape)))
        assert nc.rank(game).alpha_rank == pytest.approx(nc.rank(game, intensity=1000).alpha_rank, abs=1e-12)


def test_strong_selection_takes_a_chain_past_the_limit_in_balls():
    cyclic = np.subtract.outer(range(20), range(20)) % 20
    game = Game([cyclic, cyclic.T % 19], actions=[[f"{side}{i}" for i in range(20)] for side in "ab"])
    assert nc.rank(game).alpha_rank == pytest.approx([1 / 20] * 20)


@pytest.mark.slow
def test_a_range_of_scores_that_was_only_seen_is_called_so():
    rows = [(a, b, score) for a, b in product("ab", "xy") for score in (-2, 3)]
    log = pd.DataFrame(rows, columns=["agent", "task", "score"])
    seen, given = nc.rank(log), nc.rank(log, score_range=(-10, 10))
    assert "only the range that was seen" in seen.reason
    assert "was seen" not in given.reason
    assert given.regret_bound == pytest.approx(4 * seen.regret_bound)
    with pytest.raises(InputError, match="from -2 to 3"):
        nc.rank(log, score_range=(0, 10))
