"""The choice of method for a tree: one subgame-perfect equilibrium first, and then in a small tree all equilibria."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from itertools import product
from operator import add
from typing import TYPE_CHECKING, cast

from nashcheck.core.budget import Budget, BudgetSpentError
from nashcheck.core.words import count
from nashcheck.games.layout import Behaviour, Profile, pure
from nashcheck.games.normal.game import Game
from nashcheck.games.trees.game import TreeGame
from nashcheck.verify.certificates.behaviour import certify_behaviour
from nashcheck.verify.certificates.equilibrium import Equilibrium
from nashcheck.verify.equilibria.dominance import pure_equilibria
from nashcheck.verify.equilibria.solution import Findings
from nashcheck.verify.equilibria.trees.plans import pass_cost, plan_of
from nashcheck.verify.equilibria.trees.reduced import Reduced
from nashcheck.verify.equilibria.trees.subgames import UnsolvedError, by_subgames
from nashcheck.verify.equilibria.two_players import search as two_players
from nashcheck.verify.equilibria.two_players.components import sides_of

if TYPE_CHECKING:
    from nashcheck.verify.certificates.completeness import CompleteClaim

# A tree is small if its reduced normal form has at most this many cells.
MOST_ENUMERATED_CELLS = 5_000
# The work of enumerating them, and as much again to carry them over to the tree: ten seconds' worth.
_ENUMERATION_BUDGET = 10_000_000


def find_one(game: TreeGame, findings: Findings, budget: Budget) -> None:
    findings.method = "solving each subgame"
    try:
        profile, findings.method = by_subgames(game, {}, budget)
    except UnsolvedError:
        found = None
    else:
        budget.tick(2 * pass_cost(game))
        found = certify_behaviour(game, profile)
    if found:
        findings.keep(found, tuple(plan_of(game, profile)[:-1]))


def find_all(game: TreeGame, findings: Findings, budget: Budget) -> None:
    find_one(game, findings, budget)
    if not game.reduced_form.fits(MOST_ENUMERATED_CELLS):
        if findings.equilibria:
            findings.notes.append(
                f"Only one equilibrium was sought, as the reduced normal form has over {MOST_ENUMERATED_CELLS:,} "
                "cells, or very long strategies."
            )
        return
    first, inner, listed = dict(findings.equilibria), Findings(), dict[object, Equilibrium]()
    perfect = {plan: found for plan, found in first.items() if found.subgame_perfect}
    known = next((cast(Behaviour, found.profile) for found in perfect.values()), None)
    reduced, finished = Reduced(game, budget, known), list[bool]()
    findings.method = "enumeration on the reduced normal form"
    with _budgeted(budget, finished) as part:
        _enumerator(game)(reduced.matrix, inner, part)
    with _budgeted(budget, finished) as part:
        for plan, irrational, sample in _plans(reduced, inner, part):
            if plan not in listed:
                if irrational:
                    listed[plan] = reduced.irrational(irrational, part)
                else:
                    listed[plan] = perfect.get(plan) or replace(reduced.rational(plan, part), sample=sample)
                findings.keep(listed[plan], plan)
    findings.complete, findings.spanning = inner.complete and all(finished), inner.spanning and all(finished)
    # The first find need not be extreme, and a rounded one is among the others in a better form.
    if not (findings.complete and any(found.subgame_perfect for found in listed.values())):
        listed |= perfect
    findings.equilibria = listed or first
    if listed:
        findings.notes[:] = inner.notes
    if inner.continua and not findings.spanning:
        findings.notes.append(
            f"On {count(len(inner.continua), 'support')} of the reduced normal form the equations have infinitely many "
            "solutions, of which the list has samples."
        )
    if not all(finished):
        findings.notes.append(
            "The enumeration ended at its limit on work. solve(game.normal_form(), exhaustive=True) has none."
        )


def find_pure(game: TreeGame, findings: Findings, budget: Budget) -> None:
    findings.method = "best responses in the reduced normal form"
    reduced = Reduced(game, budget, None, only_pure=True)
    for cell in pure_equilibria(reduced.matrix):
        plan = reduced.plan(list(map(pure, cell, reduced.matrix.shape)))
        findings.keep(reduced.rational(plan, budget), plan)


@contextmanager
def _budgeted(budget: Budget, finished: list[bool]) -> Iterator[Budget]:
    try:
        yield budget.part(_ENUMERATION_BUDGET)
    except BudgetSpentError:
        budget.tick()  # The budget that is spent may be that of the whole search.
        finished.append(False)


def _enumerator(game: TreeGame) -> Callable[[Game, Findings, Budget], None]:
    if len(game.players) == 2:
        return lambda matrix, findings, budget: two_players.find_all(matrix, findings, budget, condensed=True)
    from nashcheck.verify.equilibria.many_players import search

    return search.find_all


def _plans(
    reduced: Reduced, inner: Findings, budget: Budget
) -> Iterator[tuple[tuple[Fraction, ...], Equilibrium | None, bool | None]]:
    """Each plan to list, the equilibrium itself if the plan rounds it, and whether it is a sample."""
    if len(reduced.game.players) != 2:
        for found in sorted(inner.equilibria.values(), key=lambda each: bool(each.sample)):
            budget.tick(5 * sum(reduced.matrix.shape))
            profile = cast(Profile, found.profile)
            is_rational = not found.gap and all(isinstance(p, Fraction) for own in profile for p in own)
            yield reduced.plan(profile), None if is_rational else found, found.sample
        return
    profiles = [cast(Profile, found.profile) for found in inner.equilibria.values()]
    xs, ys = (reduced.extreme(player, side, budget) for player, side in enumerate(sides_of(profiles)))
    pairs = product(dict.fromkeys(xs.values()), dict.fromkeys(ys.values()))
    matched = dict.fromkeys((xs[x], ys[y]) for x, y in profiles if x in xs and y in ys)
    for x, y in pairs if reduced.matrix.is_constant_sum else matched:
        yield tuple(map(Fraction, map(add, x, y))), None, None


def complete_claim(game: TreeGame, entries: int, budget: Budget) -> "CompleteClaim":
    """For two players. The solution keeps only plans, so the reduced form's extreme mixtures are found again."""
    from nashcheck.verify.certificates.completeness import CompleteClaim
    from nashcheck.verify.equilibria.two_players.completeness import prove_complete

    budget.tick(2 * game.reduced_form.cost())
    matrix, findings = game.normal_form(), Findings()
    two_players.find_all(matrix, findings, budget, condensed=True)
    mixed: Sequence[Profile] = list(findings.equilibria)
    if matrix.is_constant_sum:
        (x, *xs), ys = sides_of(mixed)
        mixed = [(x, y) for y in ys] + [(other, ys[0]) for other in xs]
    # As for a step of the proof, each character costs a unit.
    budget.tick(5 * len(mixed) * sum(matrix.shape))
    return CompleteClaim(tuple(prove_complete(matrix, mixed, budget)), matrix.is_constant_sum, entries, tuple(mixed))
