"""The claims that a profile is an equilibrium, and the certified equilibria that carry them."""

import math
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal, TypeAlias, cast

from pydantic import Discriminator, Tag

from nashcheck.core.numbers import decimal_text
from nashcheck.games.base import AnyGame
from nashcheck.games.layout import AnyProfile, Nested, Policy, Profile
from nashcheck.games.loading import load_matrix_game, load_stochastic_game
from nashcheck.games.normal_form import Game
from nashcheck.verify.certificates.algebraic import AlgebraicProfile, Element, algebraic_payoffs
from nashcheck.verify.certificates.claim import Claim, Number, Numbers, Rows, as_text
from nashcheck.verify.certificates.enclosure import enclosing_radius
from nashcheck.verify.certificates.plain.rational import Standing, standings
from nashcheck.verify.certificates.plain.stochastic_bound import ByState, Process, Vector, bound

if TYPE_CHECKING:
    from sympy import Basic, Expr

Kind: TypeAlias = Literal["exact", "enclosed", "bounded"]
Real: TypeAlias = "Fraction | Expr"
# Nothing with a larger gap is called an equilibrium.
LARGEST_GAP = Fraction(1, 10**20)
# Krawczyk's test is dense: it takes about a second at the first size, and a minute and 2 GB at the second.
_MOST_UNKNOWNS_TRIED, _MOST_UNKNOWNS_CLAIMED = 2500, 9000
# Chosen by the data's type, so that an error names a place in the form that was meant.
_BY_FORM = Discriminator(lambda data: "by state" if isinstance(data, dict) else "by player")


@dataclass(frozen=True)
class Equilibrium:
    """An equilibrium that a checker has accepted. `solve` returns them.

    Attributes
    ----------
    profile : tuple or dict
        A strategy for each player; in a stochastic game, a dict from each state's name to those; in a tree, a dict
        from each information set's name to its strategy. Numbers are Fractions,
        or sympy expressions where an `exact` one is irrational.
    payoffs : tuple
        Each player's, from the game's start, and within `gap` of the profile's.
    kind : {"exact", "enclosed", "bounded"}
        What is proved: that the gap is 0; that a true equilibrium lies within `radius`; or only the bound on the gap.
    gap : Fraction
        A proved bound on what any one player gains by deviating.
    radius : Fraction or None
        In an `enclosed` one, the most that a probability differs from that of a true equilibrium.
    condition : sympy Boolean or None
        For which parameters of the game it is an extreme equilibrium. The profile and payoffs are then formulas.
    on_border : bool or None
        Whether the `condition` is proved to hold on no open set of parameters.
    ess : bool, sympy Boolean or None
        From `solve(symmetric=True)` for two players: whether it is evolutionarily stable, or exactly where.
    subgame_perfect : bool or None
        In a tree: whether this profile is an equilibrium of every subgame. None where that is not decided.
    claim : Claim
        The proof, as a certificate holds it.

    Examples
    --------
    >>> import nashcheck
    >>> (found,) = nashcheck.solve("rps").equilibria
    >>> found.profile[0], found.kind, found.claim.tag
    ((Fraction(1, 3), Fraction(1, 3), Fraction(1, 3)), 'exact', 'rational')
    """

    profile: Nested[Real]
    payoffs: tuple[Real, ...]
    kind: Kind = "exact"
    gap: Fraction = Fraction(0)
    radius: Fraction | None = None
    condition: "Basic | None" = field(default=None, kw_only=True, repr=False)
    on_border: bool | None = field(default=None, kw_only=True, repr=False)
    ess: "bool | Basic | None" = field(default=None, kw_only=True, repr=False)
    subgame_perfect: bool | None = field(default=None, kw_only=True, repr=False)
    claim: Claim = field(kw_only=True, repr=False)


def equilibrium_to_json(equilibrium: Equilibrium) -> dict[str, object]:
    """As `solve --json` prints it."""
    return {key: as_text(value) for key, value in vars(equilibrium).items() if key != "claim" and value is not None}


@dataclass(frozen=True)
class RationalClaim(Claim):
    """No player of a matrix game gains by deviating from this rational profile."""

    tag, states_equilibrium = "rational", True
    profile: Rows
    payoffs: Numbers
    kind: Kind = "exact"
    gap: Number = Fraction(0)

    def check(self, game: AnyGame) -> None:
        payoffs = _rational_payoffs(load_matrix_game(game, "a rational claim"), self.profile)
        if self.payoffs != payoffs or self.kind != "exact" or self.gap:
            raise ValueError("the stated payoffs, kind and gap are not those of the profile")


@dataclass(frozen=True)
class AlgebraicClaim(Claim):
    """The same for numbers that are polynomials in one real root; see `AlgebraicProfile`.

    They are given by their coefficients, since an expression such as sqrt(601) would have to be evaluated to be read.
    """

    tag, states_equilibrium = "algebraic", True
    profile: tuple[Rows, ...]
    payoffs: Rows
    polynomial: Numbers
    root: int
    kind: Kind = "exact"
    gap: Number = Fraction(0)

    def check(self, game: AnyGame) -> None:
        if any(coefficient.denominator != 1 for coefficient in self.polynomial):
            raise ValueError("the polynomial's coefficients are not integers")
        profile = AlgebraicProfile(tuple(map(int, self.polynomial)), self.root, self.profile)
        payoffs = algebraic_payoffs(load_matrix_game(game, "an algebraic claim"), profile)
        if self.payoffs != payoffs or self.kind != "exact" or self.gap:
            raise ValueError("the stated payoffs, kind and gap are not those of the profile")


@dataclass(frozen=True)
class PotentialsClaim(Claim):
    """The `potentials`, a value for each player and state, bound the gap; see `stochastic_bound` and `enclosure`.

    Total reward needs `durations` too, and an average reward that differs by state needs `gains`, in the same layout.
    A matrix game counts as one state. The claim may be weaker than what can be proved.
    """

    tag, states_equilibrium = "potentials", True
    profile: Annotated[Annotated[Rows, Tag("by player")] | Annotated[dict[str, Rows], Tag("by state")], _BY_FORM]
    payoffs: Numbers
    kind: Kind
    gap: Number
    radius: Number | None = None
    potentials: Rows = ()
    durations: Rows | None = None
    gains: Rows | None = None

    def check(self, game: AnyGame) -> None:
        if _outline(self.profile) != _outline(game.layout.places or game.layout.points):
            raise ValueError("the profile does not list the game's states and players")
        states_radius = self.kind == "enclosed" or self.radius is not None
        proved = _proved(game, self, _MOST_UNKNOWNS_CLAIMED if states_radius else 0)
        if self.kind not in (proved.kind, "bounded") or self.gap < proved.gap:
            raise ValueError(f"what can be proved is weaker: {proved.kind}, with a gap of {decimal_text(proved.gap)}")
        if states_radius and not (self.radius and proved.radius and self.radius >= proved.radius):
            raise ValueError("the radius is missing, or smaller than the one that can be proved")
        if self.payoffs != proved.payoffs:
            raise ValueError("the stated payoffs are not those of the profile")


def _outline(nested: Sized) -> object:
    return {place: len(rows) for place, rows in nested.items()} if isinstance(nested, Mapping) else len(nested)


def standings_in(game: Game, profile: Profile) -> list[Standing]:
    return standings([table.ravel() for table in game.payoffs], game.shape, profile)


def _rational_payoffs(game: Game, profile: Profile) -> tuple[Fraction, ...]:
    """The payoffs, if the profile is an equilibrium. Otherwise raises ValueError, saying why not."""
    payoffs, gaps, _ = zip(*standings_in(game, profile), strict=True)
    for player, gap in zip(game.players, gaps, strict=True):
        if gap:
            raise ValueError(f"{player} gains {decimal_text(gap)} by deviating")
    return payoffs


def certify_rational(game: Game, profile: Profile) -> Equilibrium | None:
    """The profile as an exact equilibrium, or None if it is not one."""
    try:
        payoffs = _rational_payoffs(game, profile)
    except ValueError:
        return None
    return Equilibrium(profile, payoffs, claim=RationalClaim(profile, payoffs))


def certify_algebraic(game: Game, candidate: AlgebraicProfile) -> Equilibrium | None:
    polynomial, root, rows = candidate
    if all(len(entry) <= 1 for row in rows for entry in row):
        return certify_rational(game, tuple(tuple(sum(entry, Fraction(0)) for entry in row) for row in rows))
    try:
        payoffs = algebraic_payoffs(game, candidate)
    except ValueError:
        return None
    number = partial(algebraic_number, polynomial, root)
    claim = AlgebraicClaim(rows, payoffs, polynomial=tuple(map(Fraction, polynomial)), root=root)
    return Equilibrium(tuple(tuple(map(number, row)) for row in rows), tuple(map(number, payoffs)), claim=claim)


def algebraic_number(polynomial: tuple[int, ...], root: int, entry: Element) -> Real:
    if len(entry) <= 1:
        return sum(entry, Fraction(0))
    import sympy

    theta = sympy.rootof(sympy.Poly(polynomial[::-1], sympy.Symbol("x")), root)
    return sympy.Add(*(c * theta**power for power, c in enumerate(entry))).expand()


def by_state(game: AnyGame, profile: AnyProfile) -> ByState:
    strategies, players = game.layout.strategies(profile), len(game.players)
    return [strategies[first : first + players] for first in range(0, len(strategies), players)]


def certify_policy(
    game: AnyGame,
    profile: AnyProfile,
    potentials: Sequence[Vector],
    *,
    durations: Sequence[Vector] = (),
    gains: Sequence[Vector] = (),
) -> Equilibrium | None:
    """The strongest claim that these witnesses prove about the profile, or None if its gap may exceed LARGEST_GAP."""
    h, w, g = (tuple(map(tuple, rows)) for rows in (potentials, durations, gains))
    policy = cast(Profile | Policy, profile)
    draft = PotentialsClaim(policy, (), "bounded", LARGEST_GAP, potentials=h, durations=w or None, gains=g or None)
    try:
        return _proved(game, draft, _MOST_UNKNOWNS_TRIED)
    except ValueError:
        return None


def _proved(game: AnyGame, claim: PotentialsClaim, most_unknowns: int) -> Equilibrium:
    """What the claim's profile and witnesses prove, whatever it states. Raises ValueError if that is no equilibrium."""
    played, policy, players = load_stochastic_game(game), by_state(game, claim.profile), len(game.players)
    durations, gains = (rows or ((),) * players for rows in (claim.durations, claim.gains))
    if {len(claim.potentials), len(durations), len(gains)} != {players}:
        raise ValueError("potentials, durations and gains need a row for each player")
    found = [
        bound(
            Process(played.states, policy, k), played.discount, played.start, h, durations=durations[k], gains=gains[k]
        )
        for k, h in enumerate(claim.potentials)
    ]
    gap = _power_of_ten_above(max(each.gap for each in found))
    if gap > LARGEST_GAP:
        raise ValueError("the profile and the potentials do not prove a gap of at most 1e-20")
    payoffs = tuple(round((each.low + each.high) / 2 / gap) * gap if gap else each.low for each in found)
    radius = enclosing_radius(played, policy, claim.potentials, found, most_unknowns) if gap else None
    radius = radius and _power_of_ten_above(radius)
    kind: Kind = "exact" if not gap else "bounded" if radius is None else "enclosed"
    proved = replace(claim, payoffs=payoffs, kind=kind, gap=gap, radius=radius)
    return Equilibrium(claim.profile, payoffs, kind, gap=gap, radius=radius, claim=proved)


def _power_of_ten_above(number: Fraction) -> Fraction:
    if not number:
        return number
    power = Fraction(10) ** math.floor((number.numerator.bit_length() - number.denominator.bit_length() - 1) * 0.30103)
    while power < number:
        power *= 10
    return power
