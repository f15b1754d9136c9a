"""An equilibrium with its proof status."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, TypeAlias

from nashcheck.games.normal_form import Game, Profile
from nashcheck.verify.certificates.rational import Standing, standings

Kind: TypeAlias = Literal["exact", "enclosed", "bounded"]


@dataclass(frozen=True)
class Equilibrium:
    """`gap` is a proved bound on what any one player gains by deviating from `profile`."""

    profile: Profile
    payoffs: tuple[Fraction, ...]
    kind: Kind
    gap: Fraction


def standings_in(game: Game, profile: Profile) -> list[Standing]:
    return standings([table.ravel() for table in game.payoffs], game.shape, profile)


def certify_rational(game: Game, profile: Profile) -> Equilibrium | None:
    """The profile as an exact equilibrium, or None if it is not one."""
    try:
        found = standings_in(game, profile)
    except ValueError:
        return None
    if any(standing.gap for standing in found):
        return None
    return Equilibrium(profile, tuple(standing.payoff for standing in found), "exact", Fraction(0))
