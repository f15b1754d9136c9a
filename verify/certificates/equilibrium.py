"""The claims that a profile is an equilibrium, and the certified equilibria that carry them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal, TypeAlias, cast

from pydantic import Discriminator, Tag

from nashcheck.core import limits
from nashcheck.core.arrays import Floats
from nashcheck.games.base import AnyGame
from nashcheck.games.layout import AnyProfile, Nested, Policy, Profile
from nashcheck.games.normal.game import Game, as_matrix_game
from nashcheck.games.stochastic.flat_policy import FlatPolicy
from nashcheck.games.trees.floats import FloatBehaviour
from nashcheck.verify.certificates.algebraic import AlgebraicProfile, Element, algebraic_payoffs
from nashcheck.verify.certificates.claim import BaseClaim, Number, Numbers, Rows, as_text
from nashcheck.verify.certificates.plain.claims import (
    check_commitment,
    check_equilibrium,
    prove_policy,
    prove_rational,
    prove_totals,
)
from nashcheck.verify.certificates.plain.rational import Standing, standings
from nashcheck.verify.certificates.plain.reading import Matrix, Table, Vector
from nashcheck.verify.certificates.plain_games import fast_inverse_norms, plain_game

if TYPE_CHECKING:
    from sympy import Basic, Expr

Kind: TypeAlias = Literal["exact", "enclosed", "bounded"]
Real: TypeAlias = "Fraction | Expr"
# Krawczyk's test is dense, and takes about a second at this size.
_MOST_UNKNOWNS_TRIED = 2500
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
    kind : {"exact", "enclosed", "bounded", "approximate", "stackelberg"}
        What is proved: that the gap is 0; that a true equilibrium lies within `radius`; or only a tiny bound on the
        gap. The last two come only from `epsilon` and `leader`, and are no Nash equilibria.
    gap : Fraction
        A proved bound on what any one player gains by deviating.
    radius : Fraction or None
        In an `enclosed` one, the most that a probability differs from that of a true equilibrium.
    nash_conv : Fraction or None
        In an `approximate` one, a proved bound on the sum of the players' gains.
    policy, values : arrays or None
        In an `approximate` one of a stochastic game: an array by state and action for each player, and the payoffs by
        state and player, within `gap`. The `profile` then makes a state's fractions when they are read.
    condition : sympy Boolean or None
        For which parameters of the game it is an extreme equilibrium. The profile and payoffs are then formulas.
    on_border : bool or None
        Whether the `condition` is proved to hold on no open set of parameters.
    ess : bool, sympy Boolean or None
        From `solve(symmetric=True)` for two players: whether it is evolutionarily stable, or exactly where.
    subgame_perfect : bool or None
        In a tree: whether this profile is an equilibrium of every subgame. None where that is not decided.
    sequential, perfect, proper : bool or None
        The first in a tree, and the others in a matrix game. None where that is not decided. Plain `solve` decides
        them when one is first read, through the function `marks`.
    beliefs : dict or None
        From `solve(refine="sequential")`: supporting beliefs at each information set, over its nodes in order.
    sample : bool or None
        True if it is an arbitrary point of a continuum, and no corner or end of it.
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
    kind: Kind | Literal["approximate", "stackelberg"] = "exact"
    gap: Fraction = Fraction(0)
    radius: Fraction | None = None
    nash_conv: Fraction | None = field(default=None, kw_only=True, repr=False)
    values: Floats | None = field(default=None, kw_only=True, repr=False, compare=False)
    condition: "Basic | None" = field(default=None, kw_only=True, repr=False)
    on_border: bool | None = field(default=None, kw_only=True, repr=False)
    ess: "bool | Basic | None" = field(default=None, kw_only=True, repr=False)
    subgame_perfect: bool | None = field(default=None, kw_only=True, repr=False)
    marks: Callable[[], Mapping[str, bool | None]] = field(default=dict, kw_only=True, repr=False, compare=False)
    beliefs: dict[str, tuple[Fraction, ...]] | None = field(default=None, kw_only=True, repr=False)
    sample: bool | None = field(default=None, kw_only=True, repr=False)
    claim: BaseClaim = field(kw_only=True, repr=False)

    @property
    def policy(self) -> tuple[Floats, ...] | None:
        profile: object = self.profile
        return profile.by_player() if isinstance(profile, FlatPolicy) else None

    @property
    def sequential(self) -> bool | None:
        return self.marks().get("sequential")

    @property
    def perfect(self) -> bool | None:
        return self.marks().get("perfect")

    @property
    def proper(self) -> bool | None:
        return self.marks().get("proper")


def equilibrium_to_json(equilibrium: Equilibrium) -> dict[str, object]:
    """As `solve --json` prints it."""
    known = {**vars(equilibrium), **equilibrium.marks(), "marks": None, "claim": None, "values": None}
    known["profile"] = listed_profile(equilibrium.profile)
    return {key: as_text(value) for key, value in known.items() if value is not None}


def listed_profile(profile: object) -> object:
    """One that is kept in floats is spelt in those, and is None if it is too large to print."""
    if not isinstance(profile, FlatPolicy | FloatBehaviour):
        return profile
    if len(profile) > limits.STATES:
        return None
    if isinstance(profile, FloatBehaviour):
        return profile
    return {name: tuple(tuple(map(repr, row)) for row in profile.floats(s)) for s, name in enumerate(profile)}


@dataclass(frozen=True)
class PlainClaim(BaseClaim):
    """An equilibrium that the package `plain` checks, as it would be read from a file."""

    states_equilibrium = True

    def check(self, game: AnyGame) -> None:
        check_equilibrium(plain_game(game), self.as_read(), fast_inverse_norms)


@dataclass(frozen=True)
class RationalClaim(PlainClaim):
    """No player of a matrix game gains by deviating from this rational profile."""

    tag = "rational"
    profile: Rows
    payoffs: Numbers
    kind: Kind = "exact"
    gap: Number = Fraction(0)


@dataclass(frozen=True)
class AlgebraicClaim(BaseClaim):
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
        payoffs = algebraic_payoffs(as_matrix_game(game, "an algebraic claim"), profile)
        if self.payoffs != payoffs or self.kind != "exact" or self.gap:
            raise ValueError("the stated payoffs, kind and gap are not those of the profile")


@dataclass(frozen=True)
class PotentialsClaim(PlainClaim):
    """The `potentials`, a value for each player and state, bound the gap; see `stochastic_bound` and `enclosure`.

    Total reward needs `durations` too, and an average reward that differs by state needs `gains`, in the same layout.
    A matrix game counts as one state. The claim may be weaker than what can be proved.
    """

    tag = "potentials"
    profile: Annotated[Annotated[Rows, Tag("by player")] | Annotated[dict[str, Rows], Tag("by state")], _BY_FORM]
    payoffs: Numbers
    kind: Kind
    gap: Number
    radius: Number | None = None
    potentials: Rows = ()
    durations: Rows | None = None
    gains: Rows | None = None


@dataclass(frozen=True)
class CommitmentClaim(BaseClaim):
    """The follower responds best, and the `cases` show that no commitment pays more; see `plain.commitment`."""

    tag, first_format, nouns = "commitment", 3, ("strong Stackelberg equilibrium", "strong Stackelberg equilibria")
    leader: int
    profile: Rows | dict[str, Numbers]
    payoffs: Numbers
    cases: tuple[dict[str, int | Rows], ...]

    def check(self, game: AnyGame) -> None:
        check_commitment(plain_game(game), self.as_read())

    @property
    def statement(self) -> str:
        return "no commitment pays the leader more. It need not be a Nash equilibrium"


@dataclass(frozen=True)
class EndComponentsClaim(PlainClaim):
    """The exact `values`, by player and state, are optimal totals where play may loop; see `stochastic_bound`."""

    tag, first_format = "end-components", 3
    profile: dict[str, Rows]
    payoffs: Numbers
    values: Rows
    kind: Kind = "exact"
    gap: Number = Fraction(0)


def standings_in(game: Game, profile: Profile) -> list[Standing]:
    return standings([table.ravel() for table in game.payoffs], game.shape, profile)


def certify_rational(game: Game, profile: Profile) -> Equilibrium | None:
    """The profile as an exact equilibrium, or None if it is not one."""
    # A player's unit changes no best response, and the checker is quicker in whole numbers.
    tables, units = zip(*game.whole_payoffs, strict=True)
    try:
        proved = prove_rational(Matrix(game.players, game.shape, tables), profile)
    except ValueError:
        return None
    payoffs = tuple(payoff if unit == 1 else payoff / unit for payoff, unit in zip(proved.payoffs, units, strict=True))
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


def by_state(game: AnyGame, profile: AnyProfile) -> list[Table]:
    strategies, players = game.layout.strategies(profile), len(game.players)
    return [strategies[first : first + players] for first in range(0, len(strategies), players)]


def certify_totals(game: AnyGame, policy: Policy, values: Sequence[Vector]) -> Equilibrium | None:
    try:
        payoffs = prove_totals(plain_game(game), policy, values).payoffs
    except ValueError:
        return None
    return Equilibrium(policy, payoffs, claim=EndComponentsClaim(policy, payoffs, tuple(map(tuple, values))))


def certify_policy(
    game: AnyGame,
    profile: AnyProfile,
    potentials: Sequence[Vector],
    *,
    durations: Sequence[Vector] = (),
    gains: Sequence[Vector] = (),
) -> Equilibrium | None:
    """The strongest claim that these witnesses prove about the profile, or None if its gap may be too large."""
    h, w, g = (tuple(map(tuple, rows)) for rows in (potentials, durations, gains))
    policy, inverter = cast(Profile | Policy, profile), partial(fast_inverse_norms, most_unknowns=_MOST_UNKNOWNS_TRIED)
    try:
        payoffs, name, gap, radius, _ = prove_policy(plain_game(game), policy, h, w, g, inverter)
    except ValueError:
        return None
    kind = cast(Kind, name)
    claim = PotentialsClaim(policy, payoffs, kind, gap, radius, potentials=h, durations=w or None, gains=g or None)
    return Equilibrium(policy, payoffs, kind, gap=gap, radius=radius, claim=claim)
