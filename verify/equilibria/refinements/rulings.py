"""Which refinements an exact equilibrium has, as far as a limit on work allows."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import cast

from nashcheck.core.budget import Budget, BudgetSpentError
from nashcheck.games.base import AnyGame
from nashcheck.games.layout import AnyProfile, Behaviour, Profile
from nashcheck.games.normal.game import Game
from nashcheck.games.trees.game import TreeGame
from nashcheck.games.trees.nodes import InformationSet
from nashcheck.verify.certificates.equilibrium import Equilibrium, PotentialsClaim, certify_policy
from nashcheck.verify.equilibria.check import Check
from nashcheck.verify.equilibria.refinements.beliefs import sequential
from nashcheck.verify.equilibria.refinements.families import is_rational
from nashcheck.verify.equilibria.refinements.trembles import evidently_proper, perfect, proper
from nashcheck.verify.equilibria.ruling import Refinement, Ruling, refinements_of

# About two seconds' worth. It covers trees of some 50,000 nodes.
CHECK_BUDGET = 2_000_000
# This keeps an irrational equilibrium well inside the ball of radius 1e-18 in which Krawczyk's test allows one zero.
_DIGITS = 60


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


def rulings_on_found(game: AnyGame, found: Equilibrium, budget: Budget, last: str = "") -> dict[Refinement, Ruling]:
    """For an irrational or enclosed equilibrium there is no claim, and the answer is yes or undecided."""
    if is_rational(game, found):
        return rulings_on(game, cast(AnyProfile, found.profile), budget, last)
    holds, strategies = False, tuple(map(tuple, game.layout.strategies(found.profile)))
    # An enclosed equilibrium is near a true one, which plays whatever it plays.
    if found.radius or not found.gap:
        holds = leaves_nothing_out(game, strategies, found.radius or Fraction(0))
        holds = holds or (isinstance(game, Game) and _is_enclosed(game, found))
    return dict.fromkeys(refinements_of(game), Ruling(holds or None))


def _is_enclosed(game: Game, found: Equilibrium) -> bool:
    """Krawczyk's test proves a nonsingular Jacobian, and that unplayed actions pay less: the equilibrium is regular."""
    if found.gap:
        return isinstance(found.claim, PotentialsClaim)
    rows = [
        [Fraction(p if isinstance(p, Fraction) else str(p.evalf(_DIGITS))) for p in own]
        for own in game.layout.strategies(found.profile)
    ]
    rounded = tuple(tuple(p / sum(own) for p in own) for own in rows)
    enclosed = certify_policy(game, rounded, [[Fraction(0)]] * len(rounded))
    return bool(enclosed and enclosed.radius)


def leaves_nothing_out(game: AnyGame, profile: Profile, radius: Fraction = Fraction(0)) -> bool:
    """Whether an equilibrium needs no trembles: it plays every action, or in a tree reaches every set."""
    played = [bool(p > radius) for strategy in profile for p in strategy]
    if not isinstance(game, TreeGame):
        return all(played)
    form, reached = game.sequence_form, list[bool]()
    for before, slot in zip(game.layout.slots_before, played, strict=True):
        reached.append(slot and (before == len(played) or reached[before]))
    reached.append(True)
    visited = zip(game.nodes, form.chances, form.sequences, strict=True)
    sets = {
        at for at, chance, own in visited if isinstance(at, InformationSet) and chance and all(reached[s] for s in own)
    }
    return len(sets) == len(game.information_sets)


def with_rulings(check: Check) -> Check:
    if any(check.gaps):
        return replace(check, rulings=dict.fromkeys(refinements_of(check.game), Ruling(False)))
    rulings = rulings_on(check.game, check.profile, Budget(work_limit=CHECK_BUDGET))
    if check.subgame_perfect is False and rulings["sequential"].holds is None:
        rulings["sequential"] = Ruling(False, "So it is not sequential.")
    return replace(check, rulings=rulings)
