"""Best responses, mixtures, cross-play and coarse gaps, against brute force on every form of game."""

import math
import random
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from scipy.stats import binom

import nashcheck
from nashcheck import (
    Game,
    GapRange,
    InputError,
    StochasticGame,
    SymmetricGame,
    TreeGame,
    best_response,
    check,
    correlated_gaps,
    cross_play,
    load,
    mix,
    random_unichain,
)
from nashcheck.games.layout import pure
from nashcheck.verify.equilibria.backends import backend_of

KUHN, PENNIES = load("kuhn-poker"), load("matching-pennies")
HALF, WEIGHTS = Fraction(1, 2), [Fraction(1, 6), Fraction(1, 3), Fraction(1, 2)]


def three_player_tree():
    """Players 0, 1, 2 and 0 again move. Each sees only the last move, and player 0 a coin."""

    def expand(past):
        if not past:
            return nashcheck.Chance({"h": (Fraction(1, 3), (0,)), "t": (Fraction(2, 3), (1,))})
        if len(past) == 5:
            return [random.Random(str((past, k))).randint(-9, 9) for k in range(3)]
        seen = past[:2] if len(past) == 4 else past[-1:]
        return nashcheck.Decision((len(past) - 1) % 3, {a: (*past, a) for a in (0, 1)}, f"{len(past)} {seen}")

    return TreeGame.explore((), expand)


GAMES = {
    "matrix": lambda: Game(np.random.default_rng(0).integers(-9, 9, (3, 2, 3, 2))),
    "counts": lambda: SymmetricGame([[1, 4, 1], [0, 2, 5]], players=3),
    "tree": three_player_tree,
    "stochastic": lambda: random_unichain(3, (2, 2), seed=1, discount="1/2"),
}


def drawn(game, seed, least=0):
    draw = random.Random(seed)
    rows = [[draw.randint(least, 2) for _ in range(size)] for size in game.layout.sizes]
    rows = [row if any(row) else [1, *row[1:]] for row in rows]
    return game.layout.nest([[Fraction(p, sum(row)) for p in row] for row in rows])


def seated(game, profiles):
    """Player k follows the k-th."""
    rows = list(map(game.layout.strategies, profiles))
    return game.layout.nest([rows[point.player][at] for at, point in enumerate(game.layout.points)])


def pure_deviations(game, k):
    options = [range(len(point.actions)) if point.player == k else [0] for point in game.layout.points]
    return [game.layout.nest(list(map(pure, actions, game.layout.sizes))) for actions in product(*options)]


def mean_payoff(game, draw, k, deviation=None):
    lineups = (([*seats[:k], deviation or seats[k], *seats[k + 1 :]], chance) for seats, chance in draw)
    return sum(chance * check_only(game, seated(game, seats)).payoffs[k] for seats, chance in lineups)


def check_only(game, profile):

    return backend_of(game).check(profile)


@pytest.mark.parametrize("form", GAMES)
def test_a_best_response_closes_its_player_s_gap_alone(form):
    profile = drawn(game := GAMES[form](), 0)
    for k, name in enumerate(game.players):
        response = best_response(game, profile, name if k else k)
        assert check_only(game, response).gaps[k] == 0
        assert seated(game, [profile if j == k else response for j in range(len(game.players))]) == profile


def test_a_best_response_tells_apart_actions_of_one_name():
    game = Game([[[0], [1]], [[0], [0]]], actions=[["a", "a"], ["b"]])
    assert best_response(game, "uniform", 0)[0] == (0, 1)


@pytest.mark.parametrize("form", GAMES)
def test_cross_play_has_the_payoffs_of_each_lineup(form):
    game = GAMES[form]()
    profiles = [drawn(game, 1), drawn(game, 2)]
    table = cross_play(game, profiles)
    for cell in np.ndindex(table.shape):
        assert tuple(table.payoffs[:, *cell]) == check_only(game, seated(game, [profiles[i] for i in cell])).payoffs


def test_cross_play_of_a_crowd_is_by_counts():
    game = SymmetricGame.from_function(lambda own, others: others[own] ** 2 + own, [0, 1], 30)
    table = cross_play(game, [[1, 0], [HALF, HALF]])
    assert table.payoffs[1, 20] == check_only(game, [[HALF, HALF]] * 10 + [[1, 0]] * 20).payoffs[0]


@pytest.mark.parametrize("form", ["matrix", "counts", "tree"])
def test_a_mixture_pays_what_its_weights_do_in_cross_play(form):
    game = GAMES[form]()
    profiles, weights = [drawn(game, seed) for seed in range(3)], [WEIGHTS, WEIGHTS[::-1], [0, HALF, HALF]]
    table = cross_play(game, profiles)
    assert check_only(game, mix(game, profiles, weights)).payoffs == check_only(table, weights).payoffs
    assert mix(game, profiles, WEIGHTS) == mix(game, profiles, [WEIGHTS] * 3)


def test_a_stochastic_mixture_is_given_only_if_it_is_stationary():
    game, both = load("iterated-prisoners-dilemma"), [[[1, 0]] * 2, [[0, 1]] * 2]
    nice, nasty = ({state.name: rows for state in game.states} for rows in both)
    coin = {state.name: [[HALF, HALF]] * 2 for state in game.states}
    with pytest.raises(InputError, match="depends on past play"):
        mix(game, [nice, coin], [HALF, HALF])
    profiles = [nice, nice | {"start": both[1]}, nasty]
    table = cross_play(game, profiles)
    # In the second, a player's own last move, which the state has, tells which policy was drawn.
    for weights in ([Fraction(1, 3), Fraction(2, 3), 0], [Fraction(1, 3), 0, Fraction(2, 3)]):
        assert check_only(game, mix(game, profiles, weights)).payoffs == check_only(table, [weights] * 2).payoffs


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mix(KUHN, ["uniform"] * 2, [1]), "one for each of 2 profiles"),
        (lambda: mix(KUHN, ["uniform"] * 2, [1, 1]), "sum to 2"),
        (lambda: cross_play(KUHN, []), "empty"),
        (lambda: cross_play(KUHN, ["uniform", dict.fromkeys(KUHN.uniform(), (2 * HALF, HALF))]), "profile 1: .*sum"),
        (lambda: best_response(KUHN, "uniform", 2), "player"),
        (lambda: best_response(KUHN, "uniform", "dealer"), "dealer"),
        (lambda: correlated_gaps(KUHN, [1], profiles=["uniform"]), "coarse=True"),
        (lambda: correlated_gaps(KUHN, [HALF, HALF], coarse=True, profiles=["uniform"]), "shape"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("form", ["matrix", "counts", pytest.param("tree", marks=pytest.mark.slow)])
def test_coarse_gaps_are_those_of_the_best_pure_deviation(form):
    game = GAMES[form]()
    profiles, table = [drawn(game, seed) for seed in range(3)], np.full((3, 3, 3), Fraction(0))
    cells = [(0, 1, 2), (1, 1, 2), (2, 0, 0)]
    table[*zip(*cells, strict=True)] = WEIGHTS
    for joint, lineups in ((table, cells), (WEIGHTS, [(i,) * 3 for i in range(3)])):
        draw = [([profiles[i] for i in cell], chance) for cell, chance in zip(lineups, WEIGHTS, strict=True)]
        best = [max(mean_payoff(game, draw, k, each) for each in pure_deviations(game, k)) for k in range(3)]
        expected = tuple(max(most - mean_payoff(game, draw, k), 0) for k, most in enumerate(best))
        assert any(expected)
        assert correlated_gaps(game, joint, coarse=True, profiles=profiles) == expected


@pytest.mark.slow
def test_coarse_gaps_agree_with_openspiel():
    pyspiel = pytest.importorskip("pyspiel")
    theirs, game = pyspiel.load_game("kuhn_poker(players=3)"), load("openspiel:kuhn_poker(players=3)")
    profiles = [drawn(game, seed) for seed in range(3)]
    tables = [
        {game.keys[name].information_state_string(): list(enumerate(map(float, row))) for name, row in each.items()}
        for each in profiles
    ]
    device = [(float(weight), pyspiel.TabularPolicy(table)) for weight, table in zip(WEIGHTS, tables, strict=True)]
    expected = pyspiel.cce_dist(theirs, device).deviation_incentives
    assert list(map(float, correlated_gaps(game, WEIGHTS, coarse=True, profiles=profiles))) == pytest.approx(expected)


def best_by_histories(game, profiles, weights, k, s, steps):
    """Against two players' policies, with the weights not divided by their sum."""
    state, worths = game.states[s], []
    for own in range(state.shape[k] * bool(steps)):
        worths.append(0)
        for other in range(state.shape[1 - k]):
            after = [w * each[state.name][1 - k][other] for w, each in zip(weights, profiles, strict=True)]
            for to, chance, paid in state.outcomes[np.ravel_multi_index((own, other)[:: 1 - 2 * k], state.shape)]:
                onward = best_by_histories(game, profiles, after, k, to, steps - 1)
                worths[-1] += chance * (sum(after) * paid[k] + game.discount * onward)
    return max(worths, default=0)


def test_a_deviator_learns_the_draw_within_a_horizon():
    game = load(random_unichain(2, (2, 2), seed=3), horizon=3)
    profiles = [drawn(game, seed, least=1) for seed in range(3)]
    for k, gap in enumerate(correlated_gaps(game, WEIGHTS, coarse=True, profiles=profiles)):
        obeying = mean_payoff(game, [([each] * 2, w) for each, w in zip(profiles, WEIGHTS, strict=True)], k)
        assert gap.low == gap.high == best_by_histories(game, profiles, WEIGHTS, k, 0, 3) - obeying


@pytest.mark.parametrize(("discount", "gain"), [("9/10", 9), ("average", 1)])
def test_one_round_gives_away_a_pure_draw(discount, gain):
    """No stationary deviation gains anything here."""
    game = StochasticGame.repeated(PENNIES).with_discount(discount)
    gaps = correlated_gaps(game, [[HALF / 2] * 2] * 2, coarse=True, profiles=[[[1, 0]] * 2, [[0, 1]] * 2])
    assert gaps == (GapRange(gain, gain),) * 2


@pytest.mark.slow
def test_endless_beliefs_give_bounds_that_hold_the_gap():
    game, leaning = StochasticGame.repeated(PENNIES).with_discount("99/100"), [Fraction(3, 5), Fraction(2, 5)]
    gap, _ = correlated_gaps(game, [[HALF / 2] * 2] * 2, coarse=True, profiles=[[leaning] * 2, [leaning[::-1]] * 2])
    # The best deviation follows the majority so far, which is right with the chance `right` after t rounds.

    right = [binom.sf(t // 2, t, 0.6) + binom.pmf(t / 2, t, 0.6) / 2 for t in range(3000)]
    true = math.fsum(0.99**t * 0.2 * (2 * chance - 1) for t, chance in enumerate(right))
    assert gap.low < gap.high
    assert float(gap.low) - 1e-9 <= true <= float(gap.high) + 1e-9


@pytest.mark.slow
def test_bounds_are_apart_when_few_beliefs_are_followed(monkeypatch):
    game = load(random_unichain(2, (2, 2), seed=3), horizon=3)
    profiles = [drawn(game, seed, least=1) for seed in range(3)]
    exact = correlated_gaps(game, WEIGHTS, coarse=True, profiles=profiles)
    monkeypatch.setattr("nashcheck.verify.equilibria.mixtures.stochastic._BELIEF_BITS", 0)
    loose = correlated_gaps(game, WEIGHTS, coarse=True, profiles=profiles)
    assert all(wide.low <= gap.low <= wide.high for wide, gap in zip(loose, exact, strict=True))
    assert any(wide.low < wide.high for wide in loose)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["matrix", "tree"])
def test_verify_measures_the_coarse_gap_of_all_play(form):
    game = GAMES[form]()
    profiles = [drawn(game, seed) for seed in range(3)]
    result = nashcheck.verify(game, trajectory=[profiles[i] for i in (0, 1, 1, 2, 2, 2)] * 50, target="coarse")
    exact = sum(correlated_gaps(game, WEIGHTS, coarse=True, profiles=profiles))
    assert (result.verdict, result.worst.joint_gap) == ("does-not-converge", pytest.approx(float(exact)))


@pytest.mark.slow
def test_verify_claims_only_what_its_bounds_show_in_a_stochastic_game():
    game = StochasticGame.repeated(PENNIES).with_discount("9/10")
    cycle = [[np.eye(2)[a].tolist(), np.eye(2)[b].tolist()] for a, b in product((0, 1), repeat=2)]
    logs = {"converges": [[[0.5, 0.5]] * 2] * 400, "does-not-converge": cycle[:1] * 400, "inconclusive": cycle * 100}
    for verdict, log in logs.items():
        result = nashcheck.verify(game, trajectory=log, target="coarse")
        assert (result.verdict, result.headline.startswith("An upper bound")) == (verdict, True)
    assert result.worst.joint_gap >= 18


@pytest.mark.slow
def test_psro_ends_at_an_equilibrium_of_kuhn_poker():
    profiles = ["uniform"]
    for _ in range(30):
        mixed = mix(KUHN, profiles, nashcheck.solve(cross_play(KUHN, profiles), one=True).equilibria[0].profile)
        if (found := check(KUHN, mixed)).holds:
            break
        profiles.append(seated(KUHN, [best_response(KUHN, mixed, k) for k in (0, 1)]))
    assert (found.nash_conv, found.payoffs[0]) == (0, Fraction(-1, 18))


@pytest.mark.slow
def test_the_joint_play_of_cfr_has_every_step():
    """With two players and zero sum, the regrets add up to the NashConv of the average."""
    run = nashcheck.verify(KUHN, "cfr", target="coarse", seeds=1, steps=20_000).worst
    assert (run.verdict, run.joint_gap) == ("near", pytest.approx(run.average_nash_conv, rel=0.05))


@pytest.mark.slow
def test_cross_play_of_policies_in_floats_rounds_what_is_too_long_for_a_game():
    game, draws = load("leduc-poker"), np.random.default_rng(0)
    profile = game.layout.nest([draws.dirichlet([1] * size).tolist() for size in game.layout.sizes])
    meta = cross_play(game, [profile, "uniform"])
    assert abs(meta.payoffs[0, 0, 0] - check(game, profile).payoffs[0]) <= Fraction(1, 10**40)
    assert (not meta.payoffs.sum(axis=0).any(), "are rounded" in meta.estimate) == (True, True)


def test_rounded_cross_play_keeps_small_payoffs_and_says_so_in_headlines_and_files(tmp_path):
    unit, rare = Fraction(1, 10**60), Fraction(1, 3**1100)
    game = nashcheck.Game(np.array([[[3, 0], [5, 1]], [[3, 5], [0, 1]]]) * unit)
    meta = cross_play(game, [[[1 - rare, rare]] * 2, [[0, 1]] * 2])
    assert (meta.payoffs == game.payoffs).all()
    nashcheck.save(meta, tmp_path / "meta.json")
    assert "are rounded" in nashcheck.solve(tmp_path / "meta.json").reason


@pytest.mark.parametrize(
    ("discount", "unit"), [("9/10", 1), ("999/1000", Fraction(1, 10**400)), (1 - Fraction(1, 10**20), 1)]
)
def test_cross_play_in_a_long_chain_is_right_to_its_last_place(monkeypatch, discount, unit):
    monkeypatch.setattr("nashcheck.verify.equilibria.mixtures.near_values._MOST_EXACT_BITS", 0)
    draws = np.random.default_rng(0)
    rewards, moves = (
        draws.integers(-9, 9, (6, 2, 2, 2)).astype(object) * unit,
        np.eye(6)[draws.integers(6, size=(6, 2, 2))],
    )
    game = nashcheck.StochasticGame.from_arrays(rewards, moves, discount=discount)
    profile = game.layout.nest(draws.dirichlet([1, 1], 12).tolist())
    meta, wanted = cross_play(game, [profile]), np.array(check(game, profile).payoffs)
    assert abs(meta.payoffs.ravel() - wanted).max() <= abs(wanted).max() / 10**40
    assert bool(meta.estimate) == (meta.payoffs.ravel() != wanted).any()


@pytest.mark.parametrize("is_misled", [False, True])
def test_coarse_gaps_in_a_long_chain_enclose_the_exact_ones(monkeypatch, is_misled):
    draws = np.random.default_rng(1)
    rewards, moves = draws.integers(-9, 9, (6, 2, 2, 2)), np.eye(6)[draws.integers(6, size=(6, 2, 2))]
    game = nashcheck.StochasticGame.from_arrays(rewards, moves, discount="9/10")
    profile = game.layout.nest(draws.dirichlet([1, 1], 12).tolist())
    wanted = check(game, profile).start_gaps
    monkeypatch.setattr("nashcheck.verify.equilibria.mixtures.near_values._MOST_EXACT_BITS", 0)
    if is_misled:
        search = "nashcheck.verify.equilibria.stochastic.gaps.responses.GapSearch"
        monkeypatch.setattr(f"{search}.responses", lambda *_: [[0] * 6] * 2)
    for gap, exact in zip(correlated_gaps(game, [1], coarse=True, profiles=[profile]), wanted, strict=True):
        assert gap.low < exact < gap.high
        assert (gap.high - gap.low > 1e-40) == is_misled


def test_cross_play_by_counts_is_rounded_too():
    game, chance = nashcheck.SymmetricGame([[0] * 79 + [1], [0] * 80], players=80), Fraction(1, 3**30)
    meta = cross_play(game, [[[1 - chance, chance]] * 80, [[0, 1]] * 80])
    assert abs(meta.payoffs[0, -1] - (1 - chance) ** 80) <= Fraction(1, 10**40)
    assert "are rounded" in meta.estimate
