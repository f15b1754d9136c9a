"""Whether an equilibrium of a matrix game is perfect (Selten, 1975) or proper (Myerson, 1978).

It is perfect if it is the limit of completely mixed profiles in which only best replies keep a probability that does
not vanish. It is proper if, moreover, the worse of any two actions of a player is infinitely less likely: a << b.

Yes, without a witness. A completely mixed equilibrium is proper. So is a regular one (van Damme, 1983): every best
reply is played, and the equations that make them tie have a nonsingular Jacobian, so they can be solved beside any
small trembles.

Yes, by trembles (Blume, Brandenburger and Dekel, 1991). Each player plays x_0 + eps x_1 + eps^2 x_2 + ..., scaled to
sum to 1, where x_0 is their strategy and no entry is negative. Payoffs are then polynomials in eps, up to that scale.
As eps falls they compare lexicographically, and an action's probability has the order of the first term that plays it.

No. A strategy that is weakly dominated is no best reply to any completely mixed profile.

Not proper, for two players, by cases. Along a sequence as above, a played action pays at least as much as any other;
a << b if a pays less at the equilibrium, or if only b is played. The step (k, a, b) makes two cases, one of which holds
along a subsequence: first that player k's action a pays less than b, and so a << b; then that it pays at least as much.
The step (k, a, b, w, a', b', w', ...) closes a case. It adds up known inequalities "a pays k at least as much as b",
with the weights w, to get: the sum of c_j y_j is at least 0, for the other player's probabilities y. That is false if
some c_j is negative, and each j with a positive one is << one of those.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import reduce
from itertools import product
from operator import mul, sub

from nashcheck.verify.certificates.plain.complete import has_full_rank, whole
from nashcheck.verify.certificates.plain.rational import action_totals, whole_weights
from nashcheck.verify.certificates.plain.reading import Matrix, Table, Vector, require

# Each is about a minute's work.
_MOST_PLAYED, _MOST_CASE_CELLS = 600, 10**8


def payoff_rows(game: Matrix, k: int) -> list[list[int]]:
    """For each action of player k, what it pays against each joint action of the others, in a unit that is whole."""
    table, stride = whole(game.tables[k]), math.prod(game.shape[k + 1 :])
    blocks = range(0, len(table), game.shape[k] * stride)
    return [[table[at + a * stride + i] for at in blocks for i in range(stride)] for a in range(game.shape[k])]


def is_regular(game: Matrix, profile: Table) -> bool:
    """Of an equilibrium. True is proved, and false is only very likely."""
    weights = [whole_weights(strategy, size)[0] for strategy, size in zip(profile, game.shape)]
    played, players = [(k, a) for k, own in enumerate(weights) for a in own], range(len(weights))
    for k in players:
        values, _ = action_totals(game.tables[k], game.shape, k, weights)
        if values.count(max(values)) > len(weights[k]):
            return False
    if len(played) == len(players) or len(played) > _MOST_PLAYED:
        return len(played) == len(players)
    # A row for each unknown: the probabilities, then the payoffs. A column for each equation: the ties, then the sums.
    rows = []
    for j, b in played:
        row, shifted = [], [*weights[:j], {b: 1}, *weights[j + 1 :]]
        for k in players:
            values, common = action_totals(game.tables[k], game.shape, k, shifted)
            row += [Fraction(values[a] * (k != j), common) for a in weights[k]]
        rows.append(list(whole(row + [Fraction(k == j) for k in players])))
    return has_full_rank(rows + [[int(k == j) for k, _ in played] + [0] * len(players) for j in players])


def misordered(rows: Sequence[Sequence[int]], own: Table, other: Table, proper: bool) -> tuple[int, int] | None:
    """Actions a and b, if any, of which a pays less against the `other` terms, and is too likely in the `own` ones."""
    terms = list(map(whole, other))
    payoffs = [[sum(map(mul, row, term)) for term in terms] for row in rows]
    orders = [next(order for order, p in enumerate(chances) if p) for chances in zip(*own)]
    actions = sorted(range(len(rows)), key=payoffs.__getitem__, reverse=True)
    pairs = ((a, b) for b in actions for a in actions if orders[a] <= (orders[b] if proper else 0))
    return next(((a, b) for a, b in pairs if payoffs[a] < payoffs[b]), None)


def check_trembles(game: Matrix, profile: Table, trembles: Sequence[Table], proper: bool) -> None:
    """`trembles` has x_1, x_2, ... for each player."""
    require(len(game.shape) == len(trembles), "each player needs trembles")
    terms: list[Table] = [[strategy, *own] for strategy, own in zip(profile, trembles)]
    for own, size in zip(terms, game.shape):
        require(all(len(term) == size and min(term) >= 0 for term in own), "a tremble does not fit the actions")
        require(all(map(any, zip(*own))), "the trembles leave out an action")
    length = sum(map(len, terms))
    passes = length if len(terms) <= 2 else 10 * len(terms) * length**2  # Joint chances are products of fractions.
    require(passes * len(game.tables[0]) <= 2 * _MOST_CASE_CELLS, "the proof is too large to check")
    for k, own in enumerate(terms):
        others = terms[:k] + terms[k + 1 :]
        joint = reduce(_jointly, others) if others else [[Fraction(1)]]
        require(not misordered(payoff_rows(game, k), own, joint, proper), "a worse action is too likely")


def _jointly(first: Table, second: Table) -> Table:
    """The terms in eps of the chances of two sides' joint actions."""
    joint: list[Vector] = [[Fraction(0)] * (len(first[0]) * len(second[0]))] * (len(first) + len(second) - 1)
    for (i, x), (j, y) in product(enumerate(first), enumerate(second)):
        joint[i + j] = [total + p * q for total, (p, q) in zip(joint[i + j], product(x, y))]
    return joint


def check_dominated(game: Matrix, profile: Table, k: int, better: Sequence[Fraction]) -> None:
    require(k < len(game.shape), "there is no such player")
    whole_weights(better, game.shape[k])
    change = whole(list(map(sub, better, profile[k])))
    gains = [sum(map(mul, change, column)) for column in zip(*payoff_rows(game, k))]
    require(min(gains) >= 0 and max(gains) > 0, "the strategy does not dominate the player's")


def rarer_pairs(game: Matrix, profile: Table, k: int) -> set[tuple[int, int]]:
    """The pairs a << b of player k that the equilibrium itself implies."""
    weights = [whole_weights(strategy, size)[0] for strategy, size in zip(profile, game.shape)]
    values, _ = action_totals(game.tables[k], game.shape, k, weights)
    ranks = [(value, a in weights[k]) for a, value in enumerate(values)]
    return {(a, b) for a, low in enumerate(ranks) for b, high in enumerate(ranks) if low < high}


def check_improper(game: Matrix, profile: Table, steps: Sequence[Sequence[int]]) -> None:
    require(len(game.shape) == 2, "a proof by cases needs two players")
    require(len(steps) * max(game.shape) ** 2 <= _MOST_CASE_CELLS, "the proof is too large to check")
    rows, implied = [payoff_rows(game, k) for k in (0, 1)], [rarer_pairs(game, profile, k) for k in (0, 1)]
    # Each open case lists what it assumes: a player, two actions, and whether the first pays less.
    cases: list[list[tuple[int, int, int, bool]]] = [[]]
    for step in steps:
        require(cases and step and step[0] in (0, 1) and (len(step) == 3 or len(step) % 3 == 1), "a step is ill-formed")
        assumed, k, pairs = cases.pop(), step[0], list(zip(step[1::3], step[2::3]))
        require(all(0 <= action < game.shape[k] for pair in pairs for action in pair), "there is no such action")
        if len(step) == 3:
            cases += [[*assumed, (k, *pairs[0], less)] for less in (False, True)]
            continue
        sums = [0] * game.shape[1 - k]
        for (a, b), weight in zip(pairs, step[3::3]):
            known = profile[k][a] or (k, a, b, False) in assumed or (k, b, a, True) in assumed
            require(known and weight >= 0, "a step uses an inequality that is not known")
            sums = [total + weight * (high - low) for total, high, low in zip(sums, rows[k][a], rows[k][b])]
        rarer = implied[1 - k] | {(a, b) for j, a, b, less in assumed if less and j != k}
        covered = {j for j, total in enumerate(sums) if total < 0}
        while more := {a for a, b in rarer if b in covered} - covered:
            covered |= more
        require(covered and all(j in covered for j, total in enumerate(sums) if total), "a step closes no case")
    require(not cases, "a case is left open")
