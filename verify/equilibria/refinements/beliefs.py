"""Consistent beliefs that make a profile of a tree sequential, or a proof that there are none.

Take each monomial of `plain.sequential` as an unknown, infinitely smaller than its divisors. Those whose divisors all
have an order are *ready*. The next order goes to any mixture of ready ones under which no action gains, at the sets
that no earlier order has reached. If consistent beliefs exist, their largest remaining monomials are such a mixture.
So nothing needs undoing, and where there is no mixture, Farkas's weights refute all beliefs.

With two players the monomials are the other player's realisation weights, which are independent, so this decides. With
more, a monomial may be a product of several players' trembles. The refutation still holds, but the orders may not be
attainable, and then only some simple trembles are tried.
"""

import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import TypeAlias

from nashcheck.core.budget import Budget
from nashcheck.core.words import count
from nashcheck.games.layout import Behaviour
from nashcheck.games.trees.game import TreeGame
from nashcheck.verify.certificates.plain.sequential import (
    MoveMonomial,
    Situations,
    refute_beliefs,
    situations,
    supporting_beliefs,
)
from nashcheck.verify.certificates.refinement import SequentialClaim
from nashcheck.verify.equilibria.refinements.polytopes import Alternative, farkas
from nashcheck.verify.equilibria.ruling import Ruling

# For each set: the weighted gains of its actions, by monomial.
_Gains: TypeAlias = dict[str, dict[MoveMonomial, list[Fraction]]]
# A size c and an order k, for c ε^k.
_Term: TypeAlias = tuple[Fraction, Fraction]
_ONE = Fraction(1)
_GUESSES, _GUESSED_SIZES = 300, (1, 1, 1, 2, 3, 4, 10)
_MOST_NAMED_SETS = 4


def situations_cost(game: TreeGame) -> int:
    return 100 + 8 * len(game.nodes) * len(game.players)


def sequential(game: TreeGame, profile: Behaviour, budget: Budget) -> Ruling:
    """The claim is for a certificate only if the profile is an equilibrium."""
    budget.tick(situations_cost(game))
    found = situations(game.nodes, len(game.players), profile)
    terms, deviations = _orders(found, budget)
    if deviations:
        return _refuted(game, profile, found, deviations, budget)
    for own in _candidates(found, terms):
        budget.tick(situations_cost(game) // 2)
        rows = {name: [(p, Fraction(0)) for p in profile[name]] for name, _, _ in found.unplayed[1:]}
        for (name, action, _), term in zip(found.unplayed[1:], own, strict=True):
            rows[name][action] = term
        trembles = {name: tuple(rows[name]) for name in profile if name in rows}
        with suppress(ValueError):
            beliefs = supporting_beliefs(found, trembles)
            claim = SequentialClaim(profile, True, trembles=dict(trembles))
            return Ruling(True, "It is sequential.", claim, {name: beliefs[name] for name in profile})
    why = "it depends on how several players' trembles combine, and neither beliefs nor a refutation were found"
    return Ruling(None, f"Whether it is sequential is undecided: {why}.")


def _orders(found: Situations, budget: Budget) -> tuple[dict[MoveMonomial, _Term], list[Behaviour]]:
    """A term for each monomial, or else deviations that together refute all beliefs."""
    gains: _Gains = {}
    for name, own in found.sets.items():
        if any(gain > 0 for each in own for gain in each.gains):
            columns = gains[name] = {}
            for _, weight, monomial, row in (each for each in own if each.weight):
                so_far = columns.get(monomial, [Fraction(0)] * len(row))
                columns[monomial] = [total + weight * gain for total, gain in zip(so_far, row, strict=True)]
    left, fresh = set[MoveMonomial](), {monomial for columns in gains.values() for monomial in columns}
    while fresh:
        left |= fresh
        budget.tick(5 * len(fresh))
        fresh = {divisor for monomial in fresh for divisor in found.divisors(monomial)} - left
    terms, order = dict[MoveMonomial, _Term](), Fraction(0)
    while left:
        budget.tick(5 * (len(left) + len(gains)))
        ready = {monomial for monomial in left if left.isdisjoint(found.divisors(monomial))}
        sizes, stuck = dict.fromkeys(ready, _ONE), []
        for names, monomials in _linked(gains, ready):
            moves = [(name, a) for name in names for a in range(len(found.sets[name][0].gains))]
            rows = [[gains[name][m][a] if m in gains[name] else Fraction(0) for m in monomials] for name, a in moves]
            solvable, weights = _mixture(rows, budget)
            if solvable:
                sizes |= {m: weight / max(weights) for m, weight in zip(monomials, weights, strict=True)}
            else:
                sizes |= dict.fromkeys(monomials, Fraction(0))
                rest = iter(weights)
                every = {name: tuple(next(rest) for _ in found.sets[name][0].gains) for name in names}
                stuck.append({name: own for name, own in every.items() if any(own)})
        if not (placed := {monomial: (size, order) for monomial, size in sizes.items() if size}):
            return {}, stuck
        terms, left, order = terms | placed, left - placed.keys(), order + 1
        gains = {name: columns for name, columns in gains.items() if placed.keys().isdisjoint(columns)}
    return terms, []


def _linked(gains: _Gains, ready: set[MoveMonomial]) -> Iterator[tuple[list[str], list[MoveMonomial]]]:
    """The independent parts of the problem: sets that share ready monomials, and those monomials."""
    sets_of: dict[MoveMonomial, list[str]] = {}
    for name, columns in gains.items():
        for monomial in columns:
            if monomial in ready:
                sets_of.setdefault(monomial, []).append(name)
    while sets_of:
        names, monomials = dict[str, None](), [next(iter(sets_of))]
        for monomial in monomials:
            for name in sets_of.pop(monomial):
                names[name] = None
                monomials += [other for other in gains[name] if other in sets_of and other not in monomials]
        yield list(names), monomials


def _mixture(rows: Sequence[Sequence[Fraction]], budget: Budget) -> Alternative:
    """Weights on the columns under which no row is positive, or on the rows under which every column is."""
    budget.tick(3 * len(rows) * len(rows[0]))
    if all(sum(row) <= 0 for row in rows):
        return Alternative(True, (_ONE,) * len(rows[0]))
    if (always := next((row for row in rows if min(row) > 0), None)) is not None:
        return Alternative(False, tuple(Fraction(row is always) for row in rows))
    return farkas(rows, [1] * len(rows[0]), budget)


def _candidates(found: Situations, terms: Mapping[MoveMonomial, _Term]) -> Iterator[list[_Term]]:
    """A term for each unplayed move: from the monomials of one player, and then with some changed at random."""
    derived = []
    for move, (_, _, before) in enumerate(found.unplayed[1:], start=1):
        size, order = terms.get((before,), (_ONE, Fraction(0)))
        own_size, own_order = terms.get((move,), (size, order + 1))
        derived.append((own_size / size, own_order - order))
    yield derived
    draw = random.Random(0)
    for _ in range(_GUESSES):
        share = draw.random()
        guesses = ((Fraction(*draw.choices(_GUESSED_SIZES, k=2)), Fraction(draw.randint(1, 4))) for _ in derived)
        yield [guess if draw.random() < share else term for guess, term in zip(guesses, derived, strict=True)]


def _refuted(game: TreeGame, profile: Behaviour, found: Situations, parts: list[Behaviour], budget: Budget) -> Ruling:
    """With the plainest reason: one set under any belief, or else as few sets as the parts allow."""
    for _, name, actions in game.information_sets:
        solvable, weights = _mixture(list(zip(*(each.gains for each in found.sets[name]), strict=True)), budget)
        if not solvable:
            better = [action for action, weight in zip(actions, weights, strict=True) if weight]
            what = f"a mixture of {' and '.join(better)}" if better[1:] else better[0]
            deviations, why = {name: weights}, f"at {name}, {what} pays more whatever the belief"
            break
    else:
        deviations = {name: weights for part in parts for name, weights in part.items()}
        for part in sorted(parts, key=len):
            with suppress(ValueError):
                refute_beliefs(found, part)
                deviations = part
                break
        names = list(deviations)
        if rest := names[_MOST_NAMED_SETS:]:
            names[_MOST_NAMED_SETS:] = [count(len(rest), "other set")]
        why = f"some beliefs would do, but under all consistent ones someone gains at {' or '.join(names)}"
    refute_beliefs(found, deviations)
    return Ruling(False, f"It is not sequential: {why}.", SequentialClaim(profile, False, deviations=deviations))
