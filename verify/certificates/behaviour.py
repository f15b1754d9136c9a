"""The claims that a profile of a tree is an equilibrium."""

from dataclasses import dataclass
from fractions import Fraction

from nashcheck.core.numbers import decimal_text
from nashcheck.games.base import AnyGame
from nashcheck.games.layout import Behaviour
from nashcheck.games.tree import TreeGame
from nashcheck.verify.certificates.claim import Claim, Number, Numbers
from nashcheck.verify.certificates.equilibrium import LARGEST_GAP, AlgebraicClaim, Equilibrium, Kind, PotentialsClaim
from nashcheck.verify.certificates.plain.tree import imperfect_stages, responses, stages


@dataclass(frozen=True)
class BehaviourClaim(Claim):
    """No player of a tree gains more than `gap` by deviating from these rational behaviour strategies."""

    tag, states_equilibrium = "behaviour", True
    profile: dict[str, Numbers]
    payoffs: Numbers
    kind: Kind = "exact"
    gap: Number = Fraction(0)
    subgame_perfect: bool | None = None

    def check(self, game: AnyGame) -> None:
        proved = _proved(_tree(game), self.profile)
        if self.payoffs != proved.payoffs or self.kind not in (proved.kind, "bounded") or self.gap < proved.gap:
            raise ValueError("the stated payoffs, kind and gap are not those of the profile")
        if self.kind == "exact" and self.gap:
            raise ValueError("an exact equilibrium has no gap")
        if self.subgame_perfect not in (None, proved.subgame_perfect):
            raise ValueError(f"the profile is {'not ' * self.subgame_perfect}subgame perfect, against what is stated")


@dataclass(frozen=True)
class ReducedAlgebraicClaim(AlgebraicClaim):
    """About mixed strategies of the tree's reduced normal form, which by Kuhn's theorem are as good as behaviour."""

    tag = "reduced-algebraic"

    def check(self, game: AnyGame) -> None:
        super().check(_tree(game).normal_form())


@dataclass(frozen=True)
class ReducedPotentialsClaim(PotentialsClaim):
    """The same, for an equilibrium that is enclosed or bounded."""

    tag = "reduced-potentials"

    def check(self, game: AnyGame) -> None:
        super().check(_tree(game).normal_form())


def certify_behaviour(game: TreeGame, profile: Behaviour) -> Equilibrium | None:
    """The profile as an equilibrium, or None if its gap exceeds LARGEST_GAP."""
    try:
        return _proved(game, profile)
    except ValueError:
        return None


def _tree(game: AnyGame) -> TreeGame:
    if not isinstance(game, TreeGame):
        raise ValueError("the claim is about a tree, and the game is not one")
    return game


def _proved(game: TreeGame, profile: Behaviour) -> Equilibrium:
    nodes, players = game.nodes, len(game.players)
    found = responses(nodes, players, profile)
    for player, response in zip(game.players, found, strict=True):
        if response.gap > LARGEST_GAP:
            raise ValueError(f"{player} gains {decimal_text(response.gap)} by deviating")
    payoffs = tuple(each.payoff for each in found)
    if any(each.gap for each in found):
        claim = BehaviourClaim(profile, payoffs, "bounded", LARGEST_GAP)
    else:
        perfect = len(stages(nodes)) <= 1 or next(imperfect_stages(nodes, players, profile), None) is None
        claim = BehaviourClaim(profile, payoffs, subgame_perfect=perfect)
    return Equilibrium(profile, payoffs, claim.kind, claim.gap, subgame_perfect=claim.subgame_perfect, claim=claim)
