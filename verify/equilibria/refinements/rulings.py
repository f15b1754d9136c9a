"""Which refinements an exact equilibrium has, as far as a limit on work allows."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import cast

from nashcheck.core.budget import Budget, BudgetSpentError
from nashcheck.games.base import AnyGame
from nashcheck.games.layout import AnyProfile, Behaviour, Profile
from nashcheck.games.normal.game import Game
from nashcheck.games.trees.game import TreeGame
from nashcheck.verify.certificates.equilibrium import Equilibrium
from nashcheck.verify.equilibria.check import Check
from nashcheck.verify.equilibria.refinements.beliefs import sequential
from nashcheck.verify.equilibria.refinements.families import is_rational, with_families
from nashcheck.verify.equilibria.refinements.trembles import evidently_proper, perfect, proper
from nashcheck.verify.equilibria.ruling import Refinement, Ruling
from nashcheck.verify.equilibria.solution import Solution

# About two seconds' worth. It covers trees of some 50,000 nodes.
CHECK_BUDGET = 2_000_000
# What plain `solve` spends on marks, and on families: a twentieth of a second's worth each.
_MARKS_BUDGET = 50_000
# With three or more players the search itself takes far longer.
_MANY_PLAYERS_BUDGET = 1_000_000


def refinements_of(game: AnyGame) -> tuple[Refinement, ...]:
    """Those that are decided in this form of game, the weakest first."""
    return ("sequential",) if isinstance(game, TreeGame) else ("perfect", "proper") if isinstance(game, Game) else ()


def _decided(game: AnyGame, profile: AnyProfile, budget: Budget) -> Iterator[tuple[Refinement, Ruling]]:
    """One for each of `refinements_of`, in turn."""
    if isinstance(game, TreeGame):
        yield "sequential", sequential(game, cast(Behaviour, profile), budget)
    elif isinstance(game, Game):
        strategies = cast(Profile, profile)
        evident = evidently_proper(game, strategies, budget)
        weaker = evident or perfect(game, strategies, budget)
        yield "perfect", weaker
        yield "proper", replace(weaker, reason="") if evident or not weaker.holds else proper(game, strategies, budget)


def rulings_on(game: AnyGame, profile: AnyProfile, budget: Budget, last: str = "") -> dict[Refinement, Ruling]:
    """Up to the `last` that is wanted."""
    found = {}
    try:
        for name, ruling in _decided(game, profile, budget):
            found[name] = ruling
            if name == last:
                break
    except BudgetSpentError:
        names = [name for name in refinements_of(game) if name not in found]
        found |= dict.fromkeys(names, Ruling(None))
        found[names[0]] = Ruling(
            None, f"Whether it is {' or '.join(names)} is undecided: that is past the limit on work."
        )
    return found


def with_rulings(check: Check) -> Check:
    if any(check.gaps):
        return replace(check, rulings=dict.fromkeys(refinements_of(check.game), Ruling(False)))
    rulings = rulings_on(check.game, check.profile, Budget(work_limit=CHECK_BUDGET))
    if check.subgame_perfect is False and rulings["sequential"].holds is None:
        rulings["sequential"] = Ruling(False, "So it is not sequential.")
    return replace(check, rulings=rulings)


def marked(found: Equilibrium, rulings: Mapping[Refinement, Ruling]) -> Equilibrium:
    holds = {name: ruling.holds for name, ruling in rulings.items()}
    return replace(found, sequential=holds.get("sequential"), perfect=holds.get("perfect"), proper=holds.get("proper"))


def annotated(solution: Solution) -> Solution:
    """With its families in words, and each equilibrium's refinements, as far as that is cheap."""
    game = solution.game
    if not refinements_of(game):
        return solution
    work = _MANY_PLAYERS_BUDGET if len(game.players) > 2 and len(solution.equilibria) > 1 else _MARKS_BUDGET
    several = len(solution.components) < len(solution.equilibria) or len(game.players) > 2
    if several and not solution.products and not {"--pure", "--symmetric"}.intersection(solution.arguments):
        with suppress(BudgetSpentError, KeyboardInterrupt):
            solution = with_families(solution, Budget(work_limit=work))
    budget, found = Budget(work_limit=work), list(solution.equilibria)
    with suppress(BudgetSpentError, KeyboardInterrupt):
        for index, each in enumerate(found):
            if is_rational(game, each):
                found[index] = marked(each, rulings_on(game, cast(AnyProfile, each.profile), budget))
                budget.tick()
    return replace(solution, equilibria=tuple(found))
