"""The claims that a profile of a tree is an equilibrium."""

from dataclasses import dataclass
from fractions import Fraction
from typing import cast

import numpy as np

from nashcheck.core.budget import Budget
from nashcheck.core.numbers import bound_above, decimal_text
from nashcheck.games.base import AnyGame
from nashcheck.games.layout import Behaviour
from nashcheck.games.normal.game import Game
from nashcheck.games.trees.game import TreeGame
from nashcheck.verify.certificates.claim import BaseClaim, Number, Numbers
from nashcheck.verify.certificates.equilibrium import AlgebraicClaim, Equilibrium, Kind, PlainClaim, PotentialsClaim
from nashcheck.verify.certificates.plain.claims import check_approximate, prove_behaviour
from nashcheck.verify.certificates.plain.reading import Tree
from nashcheck.verify.certificates.plain.reduced import reduced_form
from nashcheck.verify.certificates.plain.tree import each_response
from nashcheck.verify.certificates.plain_games import plain_game


@dataclass(frozen=True)
class BehaviourClaim(PlainClaim):
    """No player of a tree gains more than `gap` by deviating from these rational behaviour strategies."""

    tag = "behaviour"
    profile: dict[str, Numbers]
    payoffs: Numbers
    kind: Kind = "exact"
    gap: Number = Fraction(0)
    subgame_perfect: bool | None = None


@dataclass(frozen=True)
class ApproximateClaim(BaseClaim):
    """The players of a tree gain at most `nash_conv` between them. That may be any amount, so it is no equilibrium."""

    tag, first_format, nouns = "approximate", 3, ("approximate equilibrium", "approximate equilibria")
    profile: dict[str, Numbers]
    payoffs: Numbers
    nash_conv: Number

    def check(self, game: AnyGame) -> None:
        check_approximate(plain_game(game), self.as_read())

    @property
    def statement(self) -> str:
        return f"NashConv is at most {decimal_text(bound_above(self.nash_conv))}"


@dataclass(frozen=True)
class ReducedAlgebraicClaim(AlgebraicClaim):
    """About mixed strategies of the tree's reduced normal form, which are as good as behaviour (Kuhn, 1953)."""

    tag = "reduced-algebraic"

    def check(self, game: AnyGame) -> None:
        super().check(_normal_form(game))


@dataclass(frozen=True)
class ReducedPotentialsClaim(PotentialsClaim):
    """The same, for an equilibrium that is enclosed or bounded."""

    tag = "reduced-potentials"

    def check(self, game: AnyGame) -> None:
        PotentialsClaim(**vars(self)).check(_normal_form(game))


def certify_behaviour(game: TreeGame, profile: Behaviour) -> Equilibrium | None:
    """The profile as an equilibrium, or None if its gap is too large."""
    try:
        payoffs, kind, gap, _, perfect = prove_behaviour(plain_game(game), profile)
    except ValueError:
        return None
    claim = BehaviourClaim(profile, payoffs, cast(Kind, kind), gap, subgame_perfect=perfect)
    return Equilibrium(profile, payoffs, claim.kind, gap, subgame_perfect=perfect, claim=claim)


def certify_approximately(game: TreeGame, profile: Behaviour, epsilon: Fraction, budget: Budget) -> Equilibrium | None:
    """None if its NashConv is above epsilon. If that is 0, the equilibrium is an exact one."""
    payoffs, gaps = [], []
    for response in each_response(game.nodes, len(game.players), profile):
        payoffs.append(response.payoff)
        gaps.append(response.gap)
        budget.tick(5 * len(game.nodes))
    if not any(gaps):
        return certify_behaviour(game, profile)
    if sum(gaps) > epsilon:
        return None
    gap, nash_conv = (min(bound_above(each), epsilon) for each in (max(gaps), sum(gaps, Fraction(0))))
    claim = ApproximateClaim(profile, tuple(payoffs), nash_conv)
    return Equilibrium(profile, claim.payoffs, "approximate", gap, nash_conv=nash_conv, claim=claim)


def _normal_form(game: AnyGame) -> Game:
    """The checker's own, and not the one that the solver used."""
    if not isinstance(tree := plain_game(game), Tree):
        raise ValueError("the claim is about a tree, and the game is not one")
    (players, shape, tables), _ = reduced_form(tree)
    return Game(np.array(tables, dtype=object).reshape(-1, *shape), players=players)
