"""What the checkers compute, against its definition.

Searches call many of these functions too, so a fault in one could get past both. No oracle here calls any of them.
"""

import math
import random
from dataclasses import replace
from fractions import Fraction as F
from itertools import product
from operator import methodcaller

import mpmath
import numpy as np
import pytest
import sympy
from flint import fmpq, fmpq_mat
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

import nashcheck as nc
from claim_oracles import gaps_and_payoffs
from nashcheck.core.budget import Budget
from nashcheck.games.trees.nodes import End, InformationSet
from nashcheck.verify.certificates.algebraic import NumberField
from nashcheck.verify.certificates.chain_values import chain_values, fraction
from nashcheck.verify.certificates.correlated import Deviation, deviation_gains, worth_bound
from nashcheck.verify.certificates.decision_process import best_responses, moves_against, optimise, policy_chain
from nashcheck.verify.certificates.equilibrium import algebraic_number
from nashcheck.verify.certificates.plain.reading import has_ended
from nashcheck.verify.certificates.plain.stochastic_bound import InducedProcess
from nashcheck.verify.certificates.plain.tree import imperfect_stages, responses, stages
from nashcheck.verify.certificates.plain_games import plain_states
from trees import below, oracle_gaps, random_tree, subgame_roots, worth

SEEDS = st.integers(0, 10**6)
# A discount this far below 1 stands in for 1. Its error is far below the spacing of fractions with denominators up to
# `SIMPLE`, which the limits in these small games are.
NEAR, SIMPLE = F(1, 10**80), 10**25


def distribution(draw, size):
    """Often pure, or with zeros."""
    weights = [draw.choice([0, 0, 1, 2]) for _ in range(size)]
    weights[draw.randrange(size)] += 1
    return tuple(F(weight, sum(weights)) for weight in weights)


def tree_and_profile(seed):
    draw = random.Random(seed)
    game = random_tree(seed, draw.randint(1, 3), depth=3)
    return game, {each.name: distribution(draw, 2) for each in game.information_sets}


def counterfactual_value(game, profile, own, action):
    def reach(index):
        if index == 0:
            return 1
        above = game.nodes[parent := game.parents[index]]
        if not isinstance(above, InformationSet):
            return reach(parent) * above.probabilities[game.moves[index]]
        return reach(parent) * (1 if above.player == own.player else profile[above.name][game.moves[index]])

    switched = profile | {own.name: (1 - action, action)}
    return sum(reach(i) * worth(game, switched, own.player, i) for i, node in enumerate(game.nodes) if node == own)


@given(SEEDS)
def test_responses_in_a_tree(seed):
    game, profile = tree_and_profile(seed)
    found = responses(game.nodes, len(game.players), profile)
    assert tuple(each.gap for each in found) == oracle_gaps(game, profile)
    for k, each in enumerate(found):
        assert each.payoff == worth(game, profile, k, 0)
        best = {name: (1 - action, action) for name, action in each.best.items()}
        assert worth(game, profile | best, k, 0) == each.payoff + each.gap
    for own in game.information_sets:
        assert found[own.player].values[own.name] == [counterfactual_value(game, profile, own, a) for a in (0, 1)]


@given(SEEDS)
def test_subgames_and_where_a_deviation_pays(seed):
    game, profile = tree_and_profile(seed)
    roots = sorted((i for i in subgame_roots(game) if not isinstance(game.nodes[i], End)), reverse=True)
    expected = []
    for root in roots:
        inner = {i for other in below(game, root)[1:] if other in roots for i in below(game, other)[1:]}
        expected.append([i for i in below(game, root) if i not in inner])
    assert stages(game.nodes) == expected
    imperfect = set(imperfect_stages(game.nodes, len(game.players), profile))
    gaining = {root for root in roots if any(oracle_gaps(game, profile, root))}
    assert imperfect <= gaining
    # A gain in a subgame arises in its own stage, or in one below.
    assert all(imperfect.intersection(below(game, root)) for root in gaining)


class SmallGame:
    """Three states and two players, as arrays. Many policies have several closed classes, or never end play."""

    def __init__(self, seed, discount):
        draw, self.discount, self.ends = random.Random(seed), discount, discount == 1
        size, ending = 3 + self.ends, [[[0, 0, 0, 1]]]
        shapes = [(draw.randint(1, 2), draw.randint(1, 2)) for _ in range(3)]
        self.rewards = [np.reshape([-draw.randint(1, 4) for _ in range(2 * m * n)], (2, m, n)) for m, n in shapes]
        self.moves = [
            np.array([[distribution(draw, size) if draw.random() < 0.5 else np.eye(size, dtype=int)[s].tolist()
                       for _ in range(n)] for _ in range(m)], dtype=object)
            for s, (m, n) in enumerate(shapes)
        ]  # fmt: skip
        if self.ends:
            for s, moves in enumerate(self.moves):  # Some joint play ends from every state.
                moves[0, 0] = (moves[0, 0] + np.eye(size, dtype=int)[s + 1]) * F(1, 2)
            self.rewards.append(np.zeros((2, 1, 1), int))
            self.moves.append(np.array(ending, dtype=object))
        self.game = nc.StochasticGame.from_arrays(
            self.rewards, self.moves, discount=discount, start=[1] + [0] * (size - 1)
        )
        self.rows = [tuple(distribution(draw, count) for count in state.shape) for state in self.game.states]
        self.policy = {state.name: rows for state, rows in zip(self.game.states, self.rows, strict=True)}

    def step(self, s, k, own):
        """Player k's reward in s, and the chances of the next states, if k alone switches to `own`."""
        x, y = (own, self.rows[s][1]) if k == 0 else (self.rows[s][0], own)
        cells = [(a, b, x[a] * y[b]) for a, b in product(range(len(x)), range(len(y)))]
        return sum(p * int(self.rewards[s][k, a, b]) for a, b, p in cells), sum(
            self.moves[s][a, b] * p for a, b, p in cells
        )

    def payoffs(self, k, strategies):
        """From each state. Average and total reward are the limits of discounted values."""
        gamma = 1 - NEAR if self.discount in (1, "average") else self.discount
        rewards, chances = zip(*(self.step(s, k, own) for s, own in enumerate(strategies)), strict=True)
        system = np.eye(len(rewards), dtype=int) - np.array(chances) * gamma
        left, right = (
            [[fmpq(*F(a).as_integer_ratio()) for a in row] for row in side] for side in (system, zip(rewards))
        )
        values = [F(int(v.p), int(v.q)) for v in fmpq_mat(left).solve(fmpq_mat(right)).entries()]
        if self.ends:
            return [v.limit_denominator(SIMPLE) if v > -SIMPLE else -math.inf for v in values]
        return [(v * NEAR).limit_denominator(SIMPLE) for v in values] if self.discount == "average" else values

    def pure(self, k, actions):
        return [[int(a == b) for b in range(len(rows[k]))] for rows, a in zip(self.rows, actions, strict=True)]


@pytest.mark.parametrize("discount", [F(9, 10), "average", 1])
@settings(max_examples=25)
@given(SEEDS)
def test_values_and_best_responses_against_every_pure_policy(discount, seed):
    small = SmallGame(seed, discount)
    game, policy = small.game, small.policy
    for k, response in enumerate(best_responses(game, policy, (0, 1))):
        own = small.payoffs(k, [rows[k] for rows in small.rows])
        choices = product(*(range(len(rows[k])) for rows in small.rows))
        best = list(map(max, zip(*(small.payoffs(k, small.pure(k, each)) for each in choices), strict=True)))
        gaps = [0 if b == -math.inf else b - o for b, o in zip(best, own, strict=True)]
        assert response.figures() == (max(gaps), gaps[0], own[0])
        assert small.payoffs(k, small.pure(k, response.actions)) == best

        process = moves_against(game, policy, k)
        payoffs, actions = optimise(process, game.criterion, [0] * len(process))
        assert payoffs == best == small.payoffs(k, small.pure(k, actions))
        values = chain_values(*policy_chain(game, policy), game.criterion, Budget())[k]
        gains, potentials = ([*map(fraction, v)] for v in values)
        assert own == ([-math.inf if g else h for g, h in zip(gains, potentials, strict=True)] if small.ends else gains)
        gamma, levels = game.criterion.gamma, gains if game.criterion.gamma == 1 else [0] * len(gains)
        for s, rows in enumerate(small.rows):
            reward, chances = small.step(s, k, rows[k])
            assert levels[s] + potentials[s] == reward + gamma * (chances @ potentials)


@pytest.mark.parametrize("discount", [F(9, 10), 1])
@settings(max_examples=15)
@given(SEEDS)
def test_excesses_against_a_direct_sum(discount, seed):
    small, draw = SmallGame(seed, discount), random.Random(seed)
    states, h = plain_states(small.game), [F(draw.randint(-9, 9), draw.randint(1, 9)) for _ in small.rows]
    assert [has_ended(states, s) for s in range(len(h))] == [s == 3 for s in range(len(h))]

    def excess(s, k, own):
        reward, chances = small.step(s, k, own)
        return reward + discount * (chances @ h) - h[s]

    for k in (0, 1):
        process = InducedProcess(states, small.rows, k)
        found = process.rise(h, F(discount), paid=True)
        for s, (rows, mean) in enumerate(zip(small.rows, process.averaged(found), strict=True)):
            assert found[s] == [excess(s, k, own) for own in np.eye(len(rows[k]), dtype=int).tolist()]
            assert mean == excess(s, k, rows[k])


@settings(max_examples=20)
@given(SEEDS, st.lists(st.integers(1, 3), min_size=1, max_size=3), st.booleans())
def test_correlated_play_against_every_swap_and_a_linear_program(seed, shape, coarse):
    draw, cells = random.Random(seed), list(product(*map(range, shape)))
    tables, joint = [[draw.randint(-9, 9) for _ in cells] for _ in shape], distribution(draw, len(cells))

    def gains(k, swap):
        """In each cell, if player k plays `swap[a]` when told a."""
        moved = (cells.index((*cell[:k], swap[cell[k]], *cell[k + 1 :])) for cell in cells)
        return np.array([tables[k][to] - paid for to, paid in zip(moved, tables[k], strict=True)], dtype=object)

    swaps = [[s for s in product(range(n), repeat=n) if not coarse or len(set(s)) == 1] for n in shape]
    expected = [max(0, *(gains(k, swap) @ joint for swap in own)) for k, own in enumerate(swaps)]
    assert deviation_gains(tables, shape, joint, coarse) == expected

    deviations = [
        Deviation(k, told, a)
        for k, n in enumerate(shape)
        for told in ([None] if coarse else range(n))
        for a in range(n)
    ]
    rows = [gains(k, [a if told in (None, b) else b for b in range(shape[k])]) for k, told, a in deviations]
    welfare = np.sum(tables, axis=0)
    best = linprog(-welfare, np.array(rows, float), np.zeros(len(rows)), np.ones((1, len(cells))), [1])
    prices = {each: F(max(-price, 0)) for each, price in zip(deviations, best.ineqlin.marginals, strict=True)}
    assert float(worth_bound(tables, shape, welfare.tolist(), prices, coarse)) == pytest.approx(-best.fun, abs=1e-6)
    anyhow = {each: F(draw.randint(0, 3), 2) for each in deviations}
    assert worth_bound(tables, shape, welfare.tolist(), anyhow, coarse) >= -best.fun - 1e-6


@pytest.mark.parametrize("polynomial", [(-2, 0, 1), (1, -3, 0, 1), (-1, -1, 0, 0, 0, 1)])
def test_a_number_field_against_200_digits(polynomial):
    draw, unit = random.Random(0), F(1, 10**60)
    with mpmath.workdps(200):
        roots = mpmath.polyroots(polynomial[::-1], 200, extraprec=700)
        thetas = sorted(F(str(root.real)) for root in roots if abs(root.imag) < 1e-150)
    for root, theta in enumerate(thetas):
        field = NumberField(polynomial, root)
        # The last two are too near to 0 for the first precision that is tried.
        entries = [[F(draw.randint(-9, 9), 7) for _ in range(7)], *([side * unit - theta, F(1)] for side in (-1, 1))]
        for entry in entries:
            value, element = sum(c * theta**power for power, c in enumerate(entry)), field.element(entry)
            assert field.sign(element) == (value > 0) - (value < 0)
            assert abs(field.rounded(element, unit) - value) < unit
        assert field.sign(field.element(list(map(F, polynomial)))) == 0
        assert float(algebraic_number(polynomial, root, (F(1), F(2)))) == pytest.approx(1 + 2 * float(theta))


@pytest.mark.slow
def test_a_formula_that_passes_is_an_equilibrium_at_each_point_of_its_cases():
    a, b = sympy.symbols("a b", real=True)
    draw, outcomes, points = random.Random(0), set(), 0
    for _ in range(6):
        game = nc.load([sympy.Matrix(2, 2, lambda *_: draw.choice([0, 1, a, -b, a - b, a + 1])) for _ in range(2)])
        symbols = [parameter.symbol for parameter in game.parameters.values()]
        claims = [each.claim for each in nc.solve(game).equilibria]
        # Each formula is tried with every formula's cases.
        for claim in (replace(one, cases=other.cases) for one, other in product(claims, claims)):
            outcomes.add(passes := claim.passes(game))
            for values in product(map(sympy.Integer, range(-2, 3)), repeat=len(symbols)) if passes else ():
                at = np.vectorize(methodcaller("xreplace", dict(zip(symbols, values, strict=True))), [object])
                if any(all(sympy.sign(at(p).item()) in signs for p, signs in case.items()) for case in claim.cases):
                    profile, points = at(claim.profile), points + 1
                    assert (profile.sum(axis=1).tolist(), profile.min() >= 0) == ([1, 1], True)
                    assert gaps_and_payoffs(at(game.payoffs), profile) == ([0, 0], at(claim.payoffs).tolist())
    assert outcomes == {True, False}
    assert points > 100
