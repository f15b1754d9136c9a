"""Which refinements an exact equilibrium has, as far as a limit on work allows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

from nashcheck.core.budget import Budget, BudgetSpentError
from nashcheck.games.base import AnyGame
from nashcheck.games.layout import AnyProfile, Behaviour, Profile
from nashcheck.games.normal.game import Game
from nashcheck.games.trees.game import TreeGame
from nashcheck.verify.equilibria.check import Check
from nashcheck.verify.equilibria.refinements.beliefs import sequential
from nashcheck.verify.equilibria.refinements.trembles import evidently_proper, perfect, proper
from nashcheck.verify.equilibria.ruling import Refinement, Ruling, refinements_of

# About two seconds' worth. It covers trees of some 50,000 nodes.
CHECK_BUDGET = 2_000_000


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
