"""An equilibrium with its proof status."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal, TypeAlias

from nashcheck.games.layout import Policy, Profile
from nashcheck.games.normal_form import Game
from nashcheck.games.stochastic import StochasticGame
from nashcheck.verify.certificates.algebraic import AlgebraicProfile, Element, algebraic_payoffs
from nashcheck.verify.certificates.enclosure import enclosing_radius
from nashcheck.verify.certificates.rational import Standing, standings
from nashcheck.verify.certificates.stochastic_bound import bounds

Kind: TypeAlias = Literal["exact", "enclosed", "bounded"]


LARGEST_GAP = Fraction(1, 10**20)


@dataclass(frozen=True)
class Equilibrium:
    """`gap` is a proved bound on what any one player gains by deviating from `profile`.

    `profile` has a strategy for each player; in a stochastic game it maps each state's name to those. `payoffs` are
    from the first state, and within `gap` of the profile's. In an `enclosed` one, each probability is within `radius`
    of a true equilibrium's. `potentials` are the values, by player and state, from which the gap is proved. Irrational
    `exact` numbers are sympy expressions, and `algebraic` is the form in which they were checked.
    """

    profile: Any
    payoffs: tuple[Any, ...]
    kind: Kind
    gap: Fraction
    radius: Fraction | None = None
    potentials: tuple[tuple[Fraction, ...], ...] | None = field(default=None, repr=False)
    algebraic: AlgebraicProfile | None = field(default=None, repr=False)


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


def certify_algebraic(game: Game, claim: AlgebraicProfile) -> Equilibrium | None:
    if all(len(entry) <= 1 for row in claim.profile for entry in row):
        return certify_rational(game, tuple(tuple(sum(entry, Fraction(0)) for entry in row) for row in claim.profile))
    try:
        payoffs = algebraic_payoffs(game, claim)
    except ValueError:
        return None
    import sympy

    theta = sympy.rootof(sympy.Poly(claim.polynomial[::-1], sympy.Symbol("x")), claim.root)

    def number(entry: Element) -> Any:
        if len(entry) <= 1:
            return sum(entry, Fraction(0))
        return sympy.Add(*(c * theta**power for power, c in enumerate(entry))).expand()

    profile = tuple(tuple(map(number, row)) for row in claim.profile)
    return Equilibrium(profile, tuple(map(number, payoffs)), "exact", Fraction(0), algebraic=claim)


def certify_policy(
    game: StochasticGame, policy: Policy, potentials: Sequence[Sequence[Fraction]]
) -> Equilibrium | None:
    """The strongest claim that these potentials prove about the policy, or None if its gap may exceed LARGEST_GAP."""
    try:
        found = bounds(game.states, game.discount, [policy[state.name] for state in game.states], potentials)
    except ValueError:
        return None
    witness = tuple(map(tuple, potentials))
    width = max(bound.high - bound.low for bound in found)
    if not width:
        return Equilibrium(policy, tuple(bound.low for bound in found), "exact", width, None, witness)
    gap = _power_of_ten_above(width)
    if gap > LARGEST_GAP:
        return None
    payoffs = tuple(round((bound.low + bound.high) / 2 / gap) * gap for bound in found)
    radius = enclosing_radius(game, policy, potentials, found)
    if radius is None:
        return Equilibrium(policy, payoffs, "bounded", gap, None, witness)
    return Equilibrium(policy, payoffs, "enclosed", gap, _power_of_ten_above(radius), witness)


def _power_of_ten_above(number: Fraction) -> Fraction:
    if not number:
        return number
    power = Fraction(10) ** math.floor((number.numerator.bit_length() - number.denominator.bit_length() - 1) * 0.30103)
    while power < number:
        power *= 10
    return power
