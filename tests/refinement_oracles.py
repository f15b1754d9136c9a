"""Refinements by their definitions, with a small rational ε and by enumeration. None uses their checkers."""

import random
from fractions import Fraction as F
from functools import cache
from itertools import product

import numpy as np
from flint import fmpq, fmpq_mpoly_ctx
from scipy.optimize import linprog

from nashcheck.core.budget import Budget
from nashcheck.games.trees.nodes import End, InformationSet
from nashcheck.verify.algebra.linear import has_solution

EPSILON = F(1, 10**60)


def largest_regret(game, profile, trembles):
    """At any set, under Bayes's rule in the trembling profile, from any change of its player's later moves.

    Chance's moves of probability 0 are far rarer than trembles.
    """
    children = [[i for i, parent in enumerate(game.parents) if parent == at] for at in range(len(game.nodes))]
    reach, members = {0: F(1)}, {}
    for at, node in enumerate(game.nodes):
        if isinstance(node, InformationSet):
            members.setdefault(node, []).append(at)
            chances = [p or trembles(node.name, a) for a, p in enumerate(profile[node.name])]
        else:
            chances = [] if isinstance(node, End) else [p or EPSILON**60 for p in node.probabilities]
        reach |= {child: reach[at] * p for child, p in zip(children[at], chances, strict=True)}

    def earned(weights, k, deviating):
        total, own = F(0), {}
        while weights:
            at, weight = weights.pop()
            node = game.nodes[at]
            if isinstance(node, End):
                total += weight * node.payoffs[k]
            elif isinstance(node, InformationSet) and node.player == k and deviating:
                own.setdefault(node, []).append((at, weight))
            else:
                chances = profile[node.name] if isinstance(node, InformationSet) else node.probabilities
                weights += [(child, weight * p) for child, p in zip(children[at], chances, strict=True) if p]
        for node, nodes in own.items():
            total += max(earned([(children[at][a], w) for at, w in nodes], k, True) for a in range(len(node.actions)))
        return total

    regrets = [F(0)]
    for node, nodes in members.items():
        total = sum(reach[at] for at in nodes)
        best, own = (earned([(at, reach[at] / total) for at in nodes], node.player, how) for how in (True, False))
        regrets.append(best - own)
    return max(regrets)


def sequential(game, claim, tries=12):
    """A no is held against random trembles only."""
    if claim.holds:
        orders = {k for own in claim.trembles.values() for _, k in own} | {0}
        if all(k == int(k) and k < 20 for k in orders):  # Otherwise ε^k is no rational of a useful size.

            def trembles(name, a):
                return claim.trembles[name][a][0] * EPSILON ** int(claim.trembles[name][a][1])

            assert largest_regret(game, claim.profile, trembles) < F(1, 10**50)
        return
    draw = random.Random(0)
    for _ in range(tries):
        trembles = cache(lambda name, a: draw.choice([1, 1, 2, 3, F(1, 2), F(1, 3)]) * EPSILON ** draw.randint(1, 3))
        assert largest_regret(game, claim.profile, trembles) > F(1, 10**50)


def is_undominated(game, profile):
    for k, strategy in enumerate(profile):
        rows = np.moveaxis(game.payoffs[k], k, 0).reshape(len(strategy), -1)
        gains = rows - np.array(strategy) @ rows
        gains = (gains / [max(map(abs, column)) or 1 for column in gains.T]).astype(float)
        best = linprog(-gains.sum(axis=1), -gains.T, np.zeros(gains.shape[1]), [np.ones(len(rows))], [1])
        if best.fun < -1e-9:
            return False
    return True


def is_proper(game, profile):
    """Whether, for some ranking of each player's actions, an ε-proper profile is near."""
    tables = [game.payoffs[0], game.payoffs[1].T]

    def rankings(k):
        values, actions = tables[k] @ np.array(profile[1 - k]), range(game.shape[k])
        for ranks in product(actions, repeat=len(actions)):
            fits = all(ranks[a] > ranks[b] for a, b in product(actions, repeat=2) if values[a] < values[b])
            if fits and set(ranks) == set(range(max(ranks) + 1)) and not any(np.multiply(ranks, profile[k])):
                yield ranks

    def is_attained(k, own, other):
        x = fmpq_mpoly_ctx.get(("x", game.shape[k]), "lex").gens()
        near, small = fmpq(1, 10**55), fmpq(1, 10**110)
        payoffs = [
            sum(fmpq(*paid.as_integer_ratio()) * p for paid, p in zip(row, x, strict=True)) for row in tables[1 - k]
        ]
        limits = [fmpq(*p.as_integer_ratio()) for p in profile[k]]
        weak = [near + side * (p - limit) for p, limit in zip(x, limits, strict=True) for side in (1, -1)]
        weak += [small * x[b] - x[a] for a, b in product(range(len(x)), repeat=2) if own[a] > own[b]]
        weak += [payoffs[b] - payoffs[a] for a, b in product(range(len(other)), repeat=2) if other[a] >= other[b]]
        conditions = [(p, frozenset([1])) for p in x] + [(p, frozenset([0, 1])) for p in weak if not p.is_zero()]
        return has_solution(conditions, Budget())

    return any(is_attained(0, a, b) and is_attained(1, b, a) for a, b in product(rankings(0), rankings(1)))


def trembling_hand(game, claim):
    if len(game.players) != 2:
        assert is_undominated(game, claim.profile) == claim.holds
        if claim.trembles:
            terms = [np.array([x, *own]) for x, own in zip(claim.profile, claim.trembles, strict=True)]
            near = [sum(EPSILON**order * term for order, term in enumerate(own)) for own in terms]
            for k, own in enumerate(near):
                values = np.moveaxis(game.payoffs[k], k, 0)
                for other in reversed(near[:k] + near[k + 1 :]):
                    values = values @ other
                for a, b in product(range(len(own)), repeat=2):
                    assert values[a] >= values[b] or own[a] < (own[b] if claim.refinement == "proper" else 1) / F(
                        10**50
                    )
    else:
        assert (is_proper if claim.refinement == "proper" else is_undominated)(game, claim.profile) == claim.holds


REFINEMENT_ORACLES = {"sequential": sequential, "trembling-hand": trembling_hand}
