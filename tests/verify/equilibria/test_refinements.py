"""Sequential, perfect and proper equilibria, against textbook answers and against their definitions."""

import json
import random
from dataclasses import replace
from fractions import Fraction as F
from itertools import product

import numpy as np
import pytest
import refinement_oracles as oracles

import nashcheck as nc
from nashcheck import Chance, Decision, Game, TreeGame
from nashcheck.core.budget import Budget
from nashcheck.games.layout import pure
from nashcheck.verify.equilibria.refinements.families import in_words
from nashcheck.verify.equilibria.refinements.perturbed import proper_equilibrium
from nashcheck.verify.equilibria.refinements.polytopes import centre, within
from nashcheck.verify.equilibria.refinements.rulings import rulings_on_found
from support import PUBLIC, needs_public_data
from trees import random_tree

MYERSON = Game.symmetric([[1, 0, -9], [0, 0, -7], [-9, -7, -7]])
HORSE = TreeGame(
    Decision(
        0,
        {
            "C": Decision(1, {"c": [1, 1, 1], "d": Decision(2, {"L": [4, 4, 0], "R": [0, 0, 1]}, "3")}, "2"),
            "D": Decision(2, {"L": [3, 3, 2], "R": [0, 0, 0]}, "3"),
        },
        "1",
    )
)


def doors(front, back):
    """The host does not see which door the guest takes."""
    hosts = [Decision(1, dict(zip(["bar", "greet"], own, strict=True)), "host") for own in (front, back)]
    return TreeGame(Decision(0, {"home": [1, 5], "front": hosts[0], "back": hosts[1]}, "guest"))


def random_game(seed, most=3):
    draw = np.random.default_rng(seed)
    return Game(draw.integers(0, 2 + seed % 2, (2, *draw.integers(2, most + 1, 2))).tolist())


def is_listed(solution, profile):
    boxes = [[solution.profiles[i] for i in family.equilibria] for family in solution.families]
    point = tuple(zip(map(tuple, solution.game.layout.strategies(profile))))
    return any(within(point, tuple(zip(*box, strict=True)), Budget()) for box in [*boxes, *zip(solution.profiles)])


def middles(solution):
    """Of the families that are products."""
    for family in solution.families:
        if not any("together" in clause for clause in family.description):
            corners = zip(*(solution.profiles[i] for i in family.equilibria), strict=True)
            yield solution.game.layout.nest(list(map(centre, corners)))


def test_myersons_game():
    assert [(e.perfect, e.proper) for e in nc.solve(MYERSON).equilibria] == [(1, 1), (1, 0), (0, 0)]
    assert [len(nc.solve(MYERSON, refine=name).equilibria) for name in ("sequential", "perfect", "proper")] == [3, 2, 1]
    data = nc.to_json(nc.check(MYERSON, [[0, 1, 0]] * 2))
    assert (data["is_nash"], data["sequential"], data["perfect"], data["proper"]) == (True, True, True, False)
    assert (nc.check(MYERSON, "uniform").perfect, nc.check(MYERSON, "uniform").proper) == (False, False)


def test_a_proper_equilibrium_need_not_be_extreme():
    """Each of the column player's mistakes must cost the same."""
    game = Game.zero_sum([[0, 1, 0], [0, 0, 2]])
    solution = nc.solve(game, refine="proper")
    assert (solution.profiles, solution.complete) == ([((F(2, 3), F(1, 3)), (1, 0, 0))], True)
    assert nc.solve(game, refine="proper", one=True).profiles == solution.profiles
    assert solution.profiles[0] not in nc.solve(game).profiles


def test_the_host_greets_whatever_he_believes():
    game = doors([[0, 0], [3, 2]], [[0, 0], [2, 1]])
    result = nc.check(game, {"guest": {"home": 1}, "host": {"bar": 1}})
    assert (result.holds, result.subgame_perfect, result.sequential, result.beliefs) == (True, True, False, None)
    assert "at host, greet pays more whatever the belief" in result.reason
    solution = nc.solve(game, refine="sequential")
    assert (solution.profiles, solution.complete) == ([((0, 1, 0), (0, 1))], True)


def test_selten_s_horse():
    assert nc.check(HORSE, {"1": {"D": 1}, "2": {"c": 1}, "3": {"L": 1}}).sequential is False
    result = nc.check(HORSE, {"1": {"C": 1}, "2": {"c": 1}, "3": ["1/5", "4/5"]})
    assert (result.sequential, result.beliefs["3"]) == (True, (F(2, 3), F(1, 3)))
    plain, refined = nc.solve(HORSE), nc.solve(HORSE, refine="sequential")
    words = ("player 1 plays C", "player 2 plays c", "player 3 plays L with at most 1/4, else R")
    assert refined.complete
    assert [family.description for family in refined.families] == [words] == [plain.families[0].description]
    assert [found.sequential for found in plain.equilibria] == [True, True, False, False]
    assert "/29" not in json.dumps(nc.to_json(plain))


def test_two_sets_need_beliefs_that_contradict_each_other():
    """After the same unseen mistake, one set needs it to be left and the other right."""

    def after(side):
        sets = {name: Decision(1, {"punish": [0, int(side == name)], "yield": [2, "2/3"]}, name) for name in "lr"}
        return Chance({name: ("1/2", own) for name, own in sets.items()})

    game = TreeGame(Decision(0, {"out": [1, 1], "l": after("l"), "r": after("r")}, "start"))
    result = nc.check(game, {"start": {"out": 1}, "l": {"punish": 1}, "r": {"punish": 1}})
    assert result.sequential is False
    assert "under all consistent ones someone gains at" in result.reason


def test_what_chance_never_does_is_rarer_than_any_tremble():
    def host(bar, greet):
        return Decision(1, {"bar": [0, bar], "greet": [2, greet]}, "host")

    entry = Decision(0, {"out": [1, 1], "in": host(0, 1)}, "guest")
    game = TreeGame(Chance({"possible": (1, entry), "impossible": (0, host(9, 0))}))
    assert nc.check(game, {"guest": {"out": 1}, "host": {"bar": 1}}).sequential is False
    assert nc.check(game, {"guest": {"in": 1}, "host": {"greet": 1}}).beliefs["host"] == (1, 0)


def test_a_refined_family_is_only_the_refined_part():
    """Of the third column, the row player is indifferent, and only mixtures with it are dominated."""
    game = Game([[[1, 1], [1, 1], [1, 0]], [[1, 0], [1, 0], [1, 0]]], actions=[["a", "b", "c"], ["x", "y"]])
    assert nc.solve(game).families[0].description[0] == "row plays any mixture of a, b and c"
    assert nc.solve(game, refine="perfect").families[0].description[0] == "row plays any mixture of a and b"


@pytest.mark.parametrize(
    ("corners", "words"),
    [
        (["1/3 2/3 0", "1/2 1/2 0"], "a with between 1/3 and 1/2, else b"),
        (["1 0 0", "1/2 1/2 0", "1/2 0 1/2"], "a with at least 1/2, else b or c"),
        (["1/2 1/2 0", "1/2 0 1/2"], "a with 1/2, else b or c"),
        (["1 0 0", "0 1/2 1/2"], "any mixture of a and (b: 1/2, c: 1/2)"),
    ],
)
def test_polytopes_in_words(corners, words):
    assert in_words("abc", tuple(tuple(map(F, corner.split())) for corner in corners)) == words


def test_bounds_leave_no_doubt_about_the_other_actions():
    corners = tuple(tuple(F(a not in (left, 3), 2) for a in range(4)) for left in range(3))
    assert in_words("abcd", corners).endswith("c with at most 1/2, and nothing else")


def test_three_players_get_the_easy_cases():
    table = np.zeros((3, 2, 2, 2), dtype=int)
    table[:, 0, 0, 0] = 1
    game, first, second = Game(table.tolist()), [1, 0], [0, 1]
    assert nc.check(game, [first] * 3).proper is True
    assert nc.check(game, [second] * 3).perfect is False
    table[:, 1, 1, 1] = 1
    assert nc.check(Game(table.tolist()), "uniform").proper is True
    # The first action of player 0 pays more only if both others tremble, and the second if just one does.
    table[:], table[0, 0, 1, 1], table[0, 1, 0, 1], table[0, 1, 1, 0] = 0, 1, 1, 1
    claim = nc.check(game := Game(table.tolist()), [second, first, first]).rulings["proper"].claim
    assert claim.passes(game)
    oracles.trembling_hand(game, claim)
    assert not replace(claim, profile=((F(1), F(0)),) * 3).passes(game)
    undecided = nc.check(game, [first] * 3)
    assert (undecided.holds, undecided.perfect, undecided.proper) == (True, None, None)


@pytest.mark.slow
def test_irrational_equilibria_of_a_generic_game_are_proper():
    listed = []
    for seed in range(4):
        game = Game(np.random.default_rng(seed).integers(0, 1000, (3, 3, 3, 3)))
        nash, solution = nc.solve(game), nc.solve(game, refine="proper")
        assert (solution.profiles, solution.complete) == (nash.profiles, True)
        assert all(found.proper for found in nash.equilibria)
        listed += nash.profiles if nash.profiles[1:] else []
    assert any(not is_exact_fraction(x) and 0 in x for profile in listed for x in profile)


@pytest.mark.slow
def test_an_irrational_equilibrium_with_a_tie_is_left_undecided():
    """A fourth player's action pays less than the other only if the first player trembles to a third action."""
    table = np.zeros((4, 3, 2, 2, 2), dtype=int)
    table[:3, :2] = np.random.default_rng(3).integers(0, 10, (3, 2, 2, 2, 1))
    table[0, 2], table[3, 2, :, :, 1] = -1, 1
    game = Game(table)
    three = nc.solve(Game(table[:3, :2, :, :, 0])).equilibria
    found = next(each for each in three if not all(map(is_exact_fraction, each.profile)))
    x, y, z = found.profile
    tied = replace(found, profile=((*x, F(0)), y, z, (F(1), F(0))))
    assert rulings_on_found(game, tied, Budget())["perfect"].holds is None


def is_exact_fraction(strategy):
    return all(isinstance(p, F) for p in strategy)


def test_past_the_limit_on_work_it_is_undecided(monkeypatch):
    monkeypatch.setattr("nashcheck.verify.equilibria.refinements.rulings.CHECK_BUDGET", 10)
    result = nc.check(HORSE, {"1": {"C": 1}, "2": {"c": 1}, "3": {"R": 1}})
    assert (result.holds, result.sequential) == (True, None)
    assert "limit on work" in result.reason


@pytest.mark.parametrize(
    ("game", "options", "message"),
    [
        ("rps", {"refine": "propper"}, "proper"),
        ("centipede", {"refine": "perfect"}, "normal_form"),
        ("big-match", {"refine": "sequential"}, "a matrix game or a tree"),
        ("rps", {"refine": "proper", "symmetric": True}, "--symmetric"),
    ],
)
def test_refusals(game, options, message):
    with pytest.raises(nc.InputError, match=message):
        nc.solve(game, **options)


@pytest.mark.slow
def test_the_chain_store_with_two_entrants():
    """As in Kreps and Wilson, a weak monopolist fights so often that the next entrant is indifferent."""

    def market(tough, history, paid):
        def then(move, monopolist, entrant):
            return market(tough, history + move, [paid[0] + monopolist, paid[1] + entrant])

        if len(history) == 2:
            return paid
        moves = {"fight": then("f", -2 * (not tough), -1), "yield": then("y", -2 * tough, 1)}
        return Decision(
            1, {"out": then("o", 4, 0), "in": Decision(0, moves, f"{tough} {history}")}, f"after {history}."
        )

    game = TreeGame(Chance({"tough": ("1/10", market(True, "", [0, 0])), "weak": ("9/10", market(False, "", [0, 0]))}))
    solution = nc.solve(game, refine="sequential")
    assert solution.complete
    assert (F(1, 9), F(8, 9)) in [found.profile["False "] for found in solution.equilibria]


def test_one_player_s_best_action_is_proper():
    assert nc.check(Game([[3, 3, 2, 1, 0]]), [[1, 0, 0, 0, 0]]).proper is True


def test_pure_refined_equilibria():
    assert_pure(MYERSON, "perfect")
    assert nc.solve("rps", refine="proper", pure=True).reason.startswith("There is no pure proper equilibrium.")
    # Both choices count at a set that the player's own move rules out.
    game = TreeGame(Decision(0, {"out": [1, 1], "in": Decision(0, {"l": [0, 0], "r": [0, 1]}, "later")}, "first"))
    assert len(nc.solve(game, refine="sequential", pure=True).equilibria) == 2


def test_marks_wait_until_they_are_read(monkeypatch):
    with monkeypatch.context() as patched:
        patched.delattr("nashcheck.verify.equilibria.refinements.rulings.rulings_on_found")
        solution = nc.solve(MYERSON)
    assert [found.proper for found in solution.equilibria] == [True, False, False]


@pytest.mark.slow
def test_a_large_game_with_ties():
    game = Game(np.random.default_rng(1).integers(0, 2, (2, 12, 12)))
    found, ruling = proper_equilibrium(game, Budget(work_limit=2_000_000))
    assert ruling.claim.passes(game)
    assert oracles.is_undominated(game, found.profile)


def test_only_a_refined_certificate_needs_format_3(tmp_path):
    nc.solve(MYERSON, certificate=(path := tmp_path / "proof.json"))
    assert json.loads(path.read_text())["format"] == 2
    nc.solve(MYERSON, refine="proper", certificate=path)
    result = nc.recheck(path)
    assert (result.valid, json.loads(path.read_text())["format"]) == (True, 3)
    assert sorted(claim.holds for claim in result.confirmed[1:]) == [False, False, True]
    nc.check(MYERSON, [[0, 1, 0]] * 2, certificate=path)
    assert [claim.holds for claim in nc.recheck(path).confirmed] == [True, False]


def assert_matrix_game(game, seed):
    nash, draw = nc.solve(game), random.Random(seed)
    refined = {name: nc.solve(game, refine=name) for name in ("perfect", "proper")}
    assert all(each.complete and each.equilibria for each in refined.values())
    samples = [
        *nash.profiles,
        *refined["proper"].profiles,
        *(x for own in (nash, *refined.values()) for x in middles(own)),
    ]
    for family in nash.families:
        sides = zip(*(nash.profiles[i] for i in family.equilibria), strict=True)
        samples.append(tuple(centre(draw.choices(side, k=3)) for side in sides))
    for profile in set(samples):
        result = nc.check(game, profile)
        assert result.perfect == oracles.is_undominated(game, profile) == is_listed(refined["perfect"], profile)
        assert result.proper == oracles.is_proper(game, profile) == is_listed(refined["proper"], profile)
        assert all(ruling.claim.passes(game) for ruling in result.rulings.values())
    assert is_listed(refined["proper"], proper_equilibrium(game, Budget())[0].profile)
    assert_pure(game, "proper")


def assert_pure(game, name):
    every = product(*([pure(a, size) for a in range(size)] for size in game.layout.sizes))
    wanted = {x for x in every if getattr(nc.check(game, game.layout.nest(x)), name)}
    solution = nc.solve(game, refine=name, pure=True)
    assert (set(solution.profiles), solution.pure_complete) == (wanted, True)


def assert_tree(game, seed):
    solution, draw = nc.solve(game, refine="sequential"), random.Random(seed)
    assert solution.equilibria or len(game.players) > 2
    if len(game.players) == 2:
        assert_pure(game, "sequential")
    assert all(
        nc.check(game, x).sequential
        for x in [*middles(solution), *(e.profile for e in solution.equilibria if is_exact(e))]
    )
    for found in filter(is_exact, (*nc.solve(game).equilibria[:6], *solution.equilibria[:3])):
        for changes in range(4):
            sets = draw.choices(game.information_sets, k=changes) if game.information_sets else []
            chances = {
                each.name: draw.choice([F(0), F(1), F(1, 2), F(1, 3)]) for each in sets if len(each.actions) == 2
            }
            profile = found.profile | {name: (p, 1 - p) for name, p in chances.items()}
            if (result := nc.check(game, profile)).holds and (claim := result.rulings["sequential"].claim):
                assert claim.passes(game)
                oracles.sequential(game, claim)
                assert result.subgame_perfect or not claim.holds
                assert not solution.complete or is_listed(solution, profile) >= claim.holds
            assert result.sequential is not None or len(game.players) > 2
    return solution


def is_exact(found):
    return found.claim.tag == "behaviour" and not found.gap


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_matrix_games_with_ties(seed):
    assert_matrix_game(random_game(seed), seed)


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "players"), list(product(range(12), (2, 3))))
def test_trees_with_ties(seed, players):
    assert_tree(random_tree(seed, players, depth=3, opposed=players == 2 and seed % 3 == 0), seed)


@pytest.mark.slow
def test_kuhn_poker_keeps_its_family():
    solution = nc.solve("kuhn-poker", refine="sequential")
    assert (solution.complete, len(solution.equilibria), len(solution.families)) == (True, 2, 1)


@pytest.mark.slow
def test_leduc_poker():
    solution = nc.solve("leduc-poker", refine="sequential", one=True)
    assert float(solution.value) == pytest.approx(-0.0856064, abs=1e-7)
    (claim,) = solution.refinement_claims
    assert claim.holds
    assert claim.passes(solution.game)


def test_a_sample_of_a_curved_continuum_is_no_corner_of_a_family():
    """The first player stays out while the product of the others' chances is at most 1/2."""
    table = np.zeros((3, 2, 2, 2), dtype=int)
    table[0, 0], table[0, 1, 0, 0], table[1:, 1, 1, 1] = 1, 2, 1
    solution = nc.solve(Game(table.tolist()))
    assert not solution.spanning
    assert any(found.sample for found in solution.equilibria)
    assert solution.families
    assert "/29" not in json.dumps(nc.to_json(solution))


@pytest.mark.slow
@needs_public_data
@pytest.mark.parametrize("name", ["perfect1", "perfect2", "deg1", "e04", "e07", "mixdom", "sww1", "yamamoto", "todd2"])
def test_gambit_s_tables(name):
    game = nc.load(PUBLIC / "gambit" / f"{name}.nfg")
    solution = nc.solve(game, refine="proper")
    assert solution.equilibria
    for claim in solution.refinement_claims:
        if max(game.shape) <= 4 or claim.refinement == "perfect":
            oracles.trembling_hand(game, claim)
        assert claim.passes(game)


@pytest.mark.slow
@needs_public_data
@pytest.mark.parametrize("name", ["bhg1", "bhg4", "selten1975-fig1", "selten1975-fig3", "sww3", "pvw", "wilson1", "vd"])
def test_gambit_s_trees(name):
    solution = nc.solve(PUBLIC / "gambit-efg" / f"{name}.efg", refine="sequential")
    assert solution.complete
    for claim in solution.refinement_claims:
        oracles.sequential(solution.game, claim, tries=3)
