"""Trembles that make an equilibrium of a matrix game perfect or proper, or a proof that there are none.

To decide properness is NP-complete (Hansen and Lund, 2018). It is a search over the cases of `plain.trembling`, and
only actions that tie at the equilibrium make cases. Within a case, the two players' trembles are independent.
"""

import math
import random
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import permutations
from operator import mul, sub
from typing import Literal, TypeAlias

import numpy as np

from nashcheck.core.budget import Budget
from nashcheck.games.layout import Profile, Strategy
from nashcheck.games.normal.game import Game
from nashcheck.verify.certificates.plain.complete import whole
from nashcheck.verify.certificates.plain.trembling import (
    check_dominated,
    check_improper,
    check_trembles,
    is_regular,
    misordered,
    rarer_pairs,
)
from nashcheck.verify.certificates.plain_games import plain_matrix
from nashcheck.verify.certificates.refinement import TremblingClaim
from nashcheck.verify.equilibria.refinements.families import in_words
from nashcheck.verify.equilibria.refinements.polytopes import Alternative, farkas
from nashcheck.verify.equilibria.ruling import Ruling

_Pair: TypeAlias = tuple[int, int]
# A player, two actions, and whether the first pays less than the second.
_Order: TypeAlias = tuple[int, int, int, bool]
_GUESSES, _GUESSED_SIZES = 40, (1, 1, 2, 5, 20)


def evidently_proper(game: Game, profile: Profile, budget: Budget) -> Ruling | None:
    """Of an equilibrium. Without ties in the game, every equilibrium is regular."""
    supports = [sum(map(bool, own)) for own in profile]
    if supports == list(game.shape):
        what = "completely mixed"
    else:
        budget.tick(
            30
            + sum(supports) ** 3 // 15
            + 2 * sum(supports) ** 2
            + len(supports) * sum(game.shape) * math.prod(supports) // 2
        )
        if not is_regular(plain_matrix(game), profile):
            return None
        what = "strict" if max(supports) == 1 else "regular"
    return Ruling(True, f"It is {what}, and so perfect and proper.", TremblingClaim(profile, "proper", True))


def whole_rows(game: Game, k: int) -> list[list[int]]:
    """As `payoff_rows`, but from the integers that the game keeps, which is far quicker."""
    rows: list[list[int]] = np.moveaxis(game.positive_integers[k], k, 0).reshape(game.shape[k], -1).tolist()
    return rows


def dominating(game: Game, k: int, strategy: Strategy, budget: Budget) -> Alternative:
    """A strategy that weakly dominates this one, or else y ≥ 0 such that it is a best reply to the belief y + 1."""
    budget.tick(game.payoffs[0].size)
    columns, weights = list(zip(*whole_rows(game, k), strict=True)), whole(strategy)
    earned, total = [sum(map(mul, weights, column)) for column in columns], sum(weights)
    losses = [[own - total * paid for paid in column] for own, column in zip(earned, columns, strict=True)]
    return farkas(losses, [-sum(own) for own in zip(*losses, strict=True)], budget)


def perfect(game: Game, profile: Profile, budget: Budget) -> Ruling:
    """Of an equilibrium. With two players it is perfect just if no strategy is weakly dominated (van Damme, 1983)."""
    plain, beliefs = plain_matrix(game), []
    for k, strategy in enumerate(profile):
        dominated, weights = dominating(game, k, strategy, budget)
        if dominated:
            budget.tick(5 * game.payoffs[0].size)
            check_dominated(plain, profile, k, weights)
            better = in_words(game.actions[k], (weights,))
            why = f"the strategy of {game.players[k]} is weakly dominated by {better}"
            claim = TremblingClaim(profile, "perfect", False, player=k, dominating=weights)
            return Ruling(False, f"It is not perfect, and so not proper: {why}.", claim)
        total = sum(weights) + len(weights)
        beliefs.append((tuple((weight + 1) / total for weight in weights),))
    if len(profile) != 2:
        return _guessed(game, profile, "perfect", budget)
    budget.tick(8 * game.payoffs[0].size)
    check_trembles(plain, profile, trembles := tuple(beliefs[::-1]), proper=False)
    return Ruling(True, "It is perfect.", TremblingClaim(profile, "perfect", True, trembles))


def _guessed(game: Game, profile: Profile, refinement: Literal["perfect", "proper"], budget: Budget) -> Ruling:
    """Payoffs are not linear in the trembles of several others, so only some are tried: first, by rank of payoff."""
    plain, draw = plain_matrix(game), random.Random(0)
    rarer = (Counter(a for a, _ in rarer_pairs(plain, profile, k)) for k in range(len(profile)))
    ranks = [[own[a] for a in range(size)] for own, size in zip(rarer, game.shape, strict=True)]
    for guess in range(_GUESSES):
        budget.tick(100 + 15 * game.payoffs.size)
        trembles = []
        for own in ranks:
            terms = [(draw.choice(_GUESSED_SIZES), draw.randint(1, 3)) if guess else (1, max(1, rank)) for rank in own]
            orders = range(1, 1 + max(k for _, k in terms))
            trembles.append(tuple(tuple(Fraction(c * (k == order)) for c, k in terms) for order in orders))
        with suppress(ValueError):
            check_trembles(plain, profile, trembles, proper=refinement == "proper")
            return Ruling(True, f"It is {refinement}.", TremblingClaim(profile, refinement, True, tuple(trembles)))
    why = "no strategy is dominated, but with more than two players no trembles were found"
    return Ruling(None, f"Whether it is {'perfect or ' * (refinement == 'perfect')}proper is undecided: {why}.")


def proper(game: Game, profile: Profile, budget: Budget) -> Ruling:
    """Of a perfect equilibrium."""
    if len(profile) != 2:
        return _guessed(game, profile, "proper", budget)
    search, steps = _Cases(game, profile, budget), list[tuple[int, ...]]()
    cases: list[list[_Order]] = [[]]
    while cases:
        if isinstance(step := search.step(assumed := cases.pop()), Ruling):
            return step
        steps.append(step)
        if len(step) == 3:
            cases += [[*assumed, (*step, less)] for less in (False, True)]
    check_improper(plain_matrix(game), profile, steps)
    claim = TremblingClaim(profile, "proper", False, cases=tuple(tuple(map(Fraction, step)) for step in steps))
    return Ruling(False, "It is not proper: no trembles in which costlier mistakes are far rarer support it.", claim)


def proper_as_limit(game: Game, profile: Profile, near: Profile, budget: Budget) -> Ruling | None:
    """If the equilibrium is proper in the one case in which actions are ordered by what they pay against `near`."""
    assumed = []
    for k in (0, 1):
        payoffs = [sum(map(mul, row, whole(near[1 - k]))) for row in whole_rows(game, k)]
        ranks = list(map(sorted(set(payoffs)).index, payoffs))
        pairs = permutations(range(len(ranks)), 2)
        assumed += [(k, a, b, ranks[a] < ranks[b]) for a, b in pairs if ranks[b] - ranks[a] in (0, 1)]
    return step if isinstance(step := _Cases(game, profile, budget).step(assumed), Ruling) else None


class _Cases:
    def __init__(self, game: Game, profile: Profile, budget: Budget) -> None:
        budget.tick(10 * max(game.shape) ** 2)
        self.plain, self.profile, self.budget = plain_matrix(game), profile, budget
        self.rows = [whole_rows(game, k) for k in (0, 1)]
        self.implied, self.best = [rarer_pairs(self.plain, profile, k) for k in (0, 1)], []
        for strategy in profile:
            first, *others = (a for a, p in enumerate(strategy) if p)
            self.best.append([(first, b) for b in range(len(strategy)) if b != first] + [(a, first) for a in others])

    def step(self, assumed: Sequence[_Order]) -> Ruling | tuple[int, ...]:
        """That the profile is proper, or else a step of `plain.trembling` that closes this case or divides it."""
        terms = []
        for j, k in ((0, 1), (1, 0)):
            no_worse = self.best[k] + [(b, a) if less else (a, b) for i, a, b, less in assumed if i == k]
            rarer = self.implied[j] | {(a, b) for i, a, b, less in assumed if less and i == j}
            own, weights = _terms(self.profile[j], rarer, self.rows[k], no_worse, self.budget)
            if weights:
                return k, *(number for pair, weight in weights.items() for number in (*pair, weight))
            terms.append(own)
        self.budget.tick(3 * math.prod(self.plain.shape) * sum(map(len, terms)))
        for k in (0, 1):
            if pair := misordered(self.rows[k], terms[k], terms[1 - k], True):
                return k, *pair
        check_trembles(self.plain, self.profile, trembles := tuple(tuple(own[1:]) for own in terms), proper=True)
        return Ruling(True, "It is proper.", TremblingClaim(self.profile, "proper", True, trembles))


def _terms(
    strategy: Strategy, rarer: set[_Pair], rows: Sequence[Sequence[int]], no_worse: Sequence[_Pair], budget: Budget
) -> tuple[list[Strategy], dict[_Pair, int]]:
    """x_0, x_1, ... with a << b for the `rarer` pairs, against which the first of each `no_worse` pair of the other
    player's actions pays at least as much as the second. Or else weights on those pairs that refute the case.

    Each term plays a new action or settles a pair, and neither makes the rest harder, so nothing needs undoing.
    """
    terms, left = [strategy], {a for a, p in enumerate(strategy) if not p}
    losses = {(a, b): list(map(sub, rows[b], rows[a])) for a, b in no_worse}
    while left:
        budget.tick(len(rarer) // 5 + len(losses) * len(strategy))
        last = whole(terms[-1])
        losses = {pair: loss for pair, loss in losses.items() if any(loss) and not sum(map(mul, loss, last))}
        allowed = sorted(set(range(len(strategy))) - {a for a, b in rarer if b in left})
        ready = left.intersection(allowed)
        if all(sum(loss[a] for a in ready) <= 0 for loss in losses.values()):
            solvable, weights = True, tuple(Fraction(a in ready, len(ready)) for a in allowed)
        else:
            worth = [(a in left) - sum(loss[a] for loss in losses.values()) for a in allowed]
            solvable, weights = farkas([[loss[a] for a in allowed] for loss in losses.values()], worth, budget)
        if not solvable:
            scale = math.lcm(*(weight.denominator for weight in weights))
            return [], {pair: int((weight + 1) * scale) for pair, weight in zip(losses, weights, strict=True)}
        chances = dict(zip(allowed, weights, strict=True))
        terms.append(tuple(chances.get(a, Fraction(0)) for a in range(len(strategy))))
        left -= {a for a, p in chances.items() if p}
    return terms, {}
