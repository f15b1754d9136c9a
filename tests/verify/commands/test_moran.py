"""The Moran process, against its whole chain and against known laws."""

from decimal import Decimal
from fractions import Fraction
from itertools import combinations, product
from math import comb

import mpmath
import numpy as np
import pytest

import nashcheck as nc
from nashcheck import Game, InputError, SymmetricGame


def fitnesses(game, members, fitness):
    """By listing each group that each member can form."""
    found = []
    for at, own in enumerate(members):
        groups = list(combinations(members[:at] + members[at + 1 :], len(game.players) - 1))
        counts = (tuple(map(group.count, range(len(game.actions)))) for group in groups)
        found.append(fitness(float(sum(game.payoffs[own, game.counts.index(c)] for c in counts) / len(groups))))
    return np.array(found)


def whole_chain(game, size, fitness, mutation):
    """Its states are sorted lists of the members' actions."""
    actions = range(len(game.actions))
    states = sorted({tuple(sorted(members)) for members in product(actions, repeat=size)})
    moves = np.zeros((len(states), len(states)))
    for row, members in zip(moves, states, strict=True):
        weights = fitnesses(game, members, fitness)
        for parent, dying, child in product(range(size), range(size), actions):
            chance = mutation / len(actions) + (1 - mutation) * (child == members[parent])
            after = tuple(sorted([child, *members[:dying], *members[dying + 1 :]]))
            row[states.index(after)] += chance * weights[parent] / weights.sum() / size
    return states, moves


@pytest.mark.parametrize("players", [2, 3, 5])
@pytest.mark.parametrize(
    ("name", "fitness"), [("linear", lambda u: 0.7 + 0.3 * u), ("exponential", lambda u: np.exp(0.3 * u))]
)
def test_it_agrees_with_the_whole_chain(players, name, fitness):
    game = SymmetricGame(np.random.default_rng(players).integers(-1, 6, (3, comb(players + 1, 2))), players=players)
    result = nc.moran(game, population=5, intensity=0.3, fitness=name)
    states, moves = whole_chain(game, 5, fitness, 0)
    absorbed = np.linalg.matrix_power(moves, 2**14)
    for resident, mutant in ((r, m) for r, m in product(range(3), repeat=2) if r != m):
        start, end = states.index(tuple(sorted([mutant] + [resident] * 4))), states.index((mutant,) * 5)
        assert float(result.fixation[resident][mutant]) == pytest.approx(absorbed[start, end], rel=1e-9)
    states, moves = whole_chain(game, 5, fitness, 1e-7)
    shares = np.linalg.solve((moves - np.eye(len(moves)) + 1).T, np.ones(len(moves)))
    assert list(map(float, result.shares)) == pytest.approx(
        [shares[states.index((a,) * 5)] for a in range(3)], abs=1e-4
    )
    assert name == "exponential" or sum(result.shares) == 1


@pytest.mark.parametrize("fitness", ["linear", "exponential"])
@pytest.mark.parametrize(("unstable_share", "favoured"), [(32, True), (34, False)])
def test_the_one_third_law(fitness, unstable_share, favoured):
    game = Game.symmetric([[100 - unstable_share, 0], [0, unstable_share]])
    result = nc.moran(game, population=500, intensity="1e-8", fitness=fitness)
    assert (result.fixation[1][0] > Fraction(1, 500)) == favoured


def test_constant_fitness_and_no_selection():
    game = Game.symmetric([[1, 1], [2, 2]])
    assert nc.moran(game, population=30, intensity=1, fitness="linear").fixation[0][1] == Fraction(2**29, 2**30 - 1)
    assert nc.moran("rps", population=7, intensity=0, fitness="linear").fixation == ((Fraction(1, 7),) * 3,) * 3


def test_strong_selection_keeps_its_digits():
    result = nc.moran(Game.symmetric([[1, 1], [2, 2]]), population=1000, intensity=1000)
    with mpmath.workdps(40):
        true = Decimal(str(mpmath.expm1(1000) / mpmath.expm1(10**6)))
    assert abs(result.fixation[1][0] / true - 1) < 1e-14
    assert result.shares == (result.fixation[1][0], 1)
    assert "e-433861" in nc.to_markdown(result)


@pytest.mark.parametrize(
    ("game", "options", "message"),
    [
        ("battle-of-the-sexes", {}, "symmetric"),
        ("kuhn-poker", {}, "symmetric"),
        ("rps", {"population": 1}, "population is 1"),
        ("rps", {"population": 10**7}, "population is"),
        ("rps", {"intensity": -1}, "0 or more"),
        ("rps", {"intensity": 10**20}, "lower intensity"),
        ("rps", {"fitness": "lineal"}, "linear"),
        ("rps", {"fitness": "linear", "intensity": "1/2"}, "below 1/2"),
        ("rps", {"fitness": "linear", "intensity": "1e-300", "population": 500}, "too long"),
    ],
)
def test_refusals(game, options, message):
    with pytest.raises(InputError, match=message):
        nc.moran(game, **options)
