import itertools
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest

import nashcheck
from nashcheck import Game, InputError, check, solve
from nashcheck.core.budget import Budget
from nashcheck.verify.equilibria.backends import backend_of
from nashcheck.verify.equilibria.dominance import pure_equilibria
from nashcheck.verify.equilibria.first_answer import Approximator, Method, take_turns
from nashcheck.verify.equilibria.many_players.small_supports import search_small_supports
from nashcheck.verify.equilibria.solution import Findings
from nashcheck.verify.equilibria.two_players import components, search
from nashcheck.verify.equilibria.two_players.bimatrix import Bimatrix, strategy
from nashcheck.verify.equilibria.two_players.tracing import traced_candidates
from support import profiles_of


def random_game(seed, shape, top=10**6):
    return Game(np.random.default_rng(seed).integers(0, top, (len(shape), *shape)))


def opposed(seed, m, n, top=1000):
    a, noise = np.random.default_rng(seed).integers(0, top, (2, m, n))
    return Game([a, noise - a])


def pennies(rows, columns):
    """Matching pennies with copies of each action."""
    return Game.zero_sum(np.kron([[1, -1], [-1, 1]], np.ones((rows, columns), dtype=int)))


def stopped_at(text, game, monkeypatch, **options):
    """Ctrl-C at the first line of progress with this text. Every tick reports."""
    lines = []

    def press_ctrl_c(status):
        lines.append(status)
        if text in status:
            raise KeyboardInterrupt

    monkeypatch.setattr("time.monotonic", itertools.count(0, 2).__next__)
    solution = solve(game, progress=press_ctrl_c, **options)
    monkeypatch.undo()
    assert solution.stopped == "interrupt"
    return solution, lines[-1]


@pytest.mark.parametrize("shape", [(4,), (3, 5), (3, 2, 3), (2, 2, 2, 2)])
def test_pure_lists_the_cells_that_pass_the_check(shape):
    for seed in range(5):
        game = random_game(seed, shape, 3)
        cells = itertools.product(*(map(tuple, np.eye(size, dtype=int).tolist()) for size in shape))
        solution = solve(game, pure=True)
        assert profiles_of(solution) == {cell for cell in cells if check(game, cell).is_nash}
        assert (solution.pure_complete, solution.complete) == (True, False)


def test_pure_says_when_there_is_none_and_refuses_what_it_cannot_do():
    data = nashcheck.to_json(solve("rps", pure=True))
    assert (data["holds"], data["pure_complete"], "no pure equilibrium" in data["reason"]) == (False, True, True)
    with pytest.raises(InputError, match="Leave out --pure"):
        solve("rps", pure=True, one=True)
    with pytest.raises(InputError, match="--pure tries up to"):
        solve(nashcheck.load("rps", memory=2, discount="1/2"), pure=True)


def test_pure_lists_the_asymmetric_equilibria_of_a_game_by_counts():
    volunteers = nashcheck.SymmetricGame.from_function(
        lambda own, others: 1 if own == "help" else 2 * (others["help"] > 0), ["help", "wait"], 3
    )
    helpers = sorted(tuple(own[0] for own in profile) for profile in solve(volunteers, pure=True).profiles)
    assert helpers == [(0, 0, 1), (0, 1, 0), (1, 0, 0)]


def test_a_stopped_search_has_every_pure_equilibrium(monkeypatch):
    auction = Game.symmetric([[(20 - a) * (1 + np.sign(a - b)) for b in range(21)] for a in range(21)])
    solution, line = stopped_at("enumeration", auction, monkeypatch)
    assert [(x.index(1), y.index(1)) for x, y in solution.profiles] == [(18, 18), (19, 19), (20, 20)]
    assert "3 pure; one is (" in line


def test_the_value_comes_before_the_optimal_sets(monkeypatch):
    solution, line = stopped_at("optimal sets", Game.zero_sum([[3, -1], [-2, 1]]), monkeypatch)
    assert (solution.value, "the value is 1/7" in line) == (Fraction(1, 7), True)


@pytest.mark.parametrize("game", [pennies(6, 7), Game.zero_sum(np.zeros((36, 49), dtype=int))])
def test_a_large_component_is_a_product(game):
    solution = solve(game)
    (product,) = solution.products
    assert (solution.complete, *map(len, product.strategies), len(solution.equilibria)) == (True, 36, 49, 84)
    assert check(game, [own[-1] for own in product.strategies]).is_nash
    assert nashcheck.to_json(solution)["products"][0]["pairs"] == 1764
    assert "a product of 1,764 pairs" in nashcheck.to_markdown(solution)


def test_a_stopped_product_is_one_component(monkeypatch):
    solution, _ = stopped_at("80 equilibria", pennies(7, 7), monkeypatch)
    assert (solution.complete, len(solution.components), len(solution.products)) == (False, 1, 1)


def test_both_players_of_a_symmetric_zero_sum_game_have_the_same_strategies():
    rps = np.kron([[0, -1, 1], [1, 0, -1], [-1, 1, 0]], np.ones((4, 4), dtype=int))
    xs, ys = solve(Game.zero_sum(rps)).products[0].strategies
    assert (len(xs), set(xs)) == (4**3, set(ys))


def test_a_product_has_the_pairs_that_a_study_lists(monkeypatch):
    game = pennies(2, 2)
    listed = solve(game)
    assert (len(listed.equilibria), {"products", "closest"} & set(nashcheck.to_json(listed))) == (16, set())
    for module in (components, search):
        monkeypatch.setattr(module, "MOST_LISTED_PAIRS", 3)
    assert set(itertools.product(*solve(game).products[0].strategies)) == profiles_of(listed)
    assert profiles_of(backend_of(game).solve_within(Budget())) == profiles_of(listed)
    # Connected, but no product: the second row and the second column are not an equilibrium.
    assert solve(Game([[[1, 1], [1, 0]], [[1, 1], [1, 0]]])).products == ()


def test_a_search_with_nothing_exact_gives_its_best_profile(monkeypatch):
    game = opposed(0, 150, 150)
    solution, _ = stopped_at("tracing", game, monkeypatch, one=True)
    assert (solution.equilibria, solution.holds) == ((), False)
    assert solution.closest.gaps == check(game, solution.closest.profile).gaps
    assert 0 < solution.closest.gap < max(check(game, "uniform").gaps) / 2
    assert Fraction(nashcheck.to_json(solution)["closest"]["gap"]) == solution.closest.gap
    assert "not an equilibrium" in nashcheck.to_markdown(solution)


def test_the_best_profile_survives_a_killed_worker(monkeypatch):
    def stall(game, findings, budget):
        findings.come_closer([np.array([0.5, 0.5, 0])] * 2)
        sum(range(10**15))

    monkeypatch.setattr(search, "find_one", stall)
    monkeypatch.setattr("nashcheck.core.worker._can_fork", lambda: True)
    closest = solve("rps", one=True, time_limit=0.5).closest
    assert (closest.profile[0], closest.gap) == ((0.5, 0.5, 0), 0.5)


@pytest.mark.parametrize("top", [3, 1000])
def test_tracing_ends_at_an_equilibrium(top):
    for seed in range(6):
        game = opposed(seed, 20, 14 + 3 * seed, top)
        pair = next(filter(None, traced_candidates(Bimatrix.of(game), Approximator(game, Findings(), Budget()))))
        assert check(game, list(map(strategy, pair))).is_nash


@pytest.mark.parametrize("shape", [(6, 7), (2, 3, 2)])
def test_small_supports_are_all_found(shape):
    total = 0
    for seed in range(8):
        game, findings = random_game(seed, shape), Findings()
        list(search_small_supports(game, Approximator(game, findings, Budget()).tables, findings, Budget()))
        small = {p for p in profiles_of(solve(game)) if sorted(map(np.count_nonzero, p)) == [1, 2, 2][-len(shape) :]}
        assert set(findings.equilibria) == small
        total += len(small)
    assert total


@pytest.mark.parametrize("shape", [(20, 20, 20), (5, 6, 7, 4)])
def test_one_equilibrium_of_many_players_with_many_actions(shape):
    game = next(game for seed in range(50) if not pure_equilibria(game := random_game(seed, shape)))
    assert check(game, solve(game, one=True).equilibria[0].profile).is_nash


def test_a_method_that_never_ends_does_not_starve_the_next():
    game, findings, budget = nashcheck.load("chicken"), Findings(), Budget(work_limit=10**8)

    def slow():
        yield from (budget.tick(10**5) for _ in range(20))
        findings.offer_pure(game, pure_equilibria(game)[0])

    endless = (budget.tick(10**5) for _ in itertools.count())
    take_turns([Method("endless", endless), Method("hopeless", iter(())), Method("slow", slow())], findings, budget)
    assert (findings.method, len(findings.equilibria)) == ("slow", 1)


def test_zero_sum_games_load_no_modelling_library():
    code = (
        "import sys, numpy, nashcheck\n"
        "nashcheck.solve('rps'), nashcheck.solve(nashcheck.Game.zero_sum(numpy.eye(20)))\n"
        "print({'cvxpy', 'scipy.optimize', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-P", "-c", code], text=True).strip() == "set()"


def test_the_headline_says_which_equilibria_were_sought():
    def headline(game, **options):
        return nashcheck.to_markdown(solve(game, **options))

    # Hawk-dove has two more that are not symmetric, and rock-paper-scissors has a mixed one.
    assert "1 symmetric equilibrium.** The list of symmetric equilibria is complete." in headline(
        "hawk-dove", symmetric=True
    )
    assert "0 pure equilibria.** There is no pure equilibrium." in headline("rps", pure=True)
    assert "There is no pure Markov perfect equilibrium." in headline("rps", pure=True, memory=1, discount="1/2")
    repeated = solve("prisoners-dilemma", memory=1, discount="d", pure=True)
    assert repeated.reason.startswith("These are all the pure equilibria, each where its condition holds.")
