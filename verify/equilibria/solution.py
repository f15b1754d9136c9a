"""What `solve` returns, and how a search builds it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, Self, cast

from nashcheck.core.arrays import Exact, Floats
from nashcheck.core.numbers import bound_above, decimal_text
from nashcheck.core.results import Result
from nashcheck.core.words import count, number
from nashcheck.games.base import AnyGame
from nashcheck.games.layout import Behaviour, Profile, Strategy, pure
from nashcheck.games.normal.game import Game
from nashcheck.verify.certificates.claim import BaseClaim
from nashcheck.verify.certificates.equilibrium import Equilibrium, certify_rational
from nashcheck.verify.equilibria.dominance import Dominance
from nashcheck.verify.equilibria.ruling import Refinement

Stop = Literal["time limit", "work limit", "interrupt"]
_STOPPED = {
    None: "",
    "time limit": " The search stopped at the time limit.",
    "work limit": " The search stopped at its limit on work; solve goes further.",
    "interrupt": " The search was interrupted.",
}


@dataclass(frozen=True)
class Continuum:
    """A support that holds an equilibrium, and whose `equations` have infinitely many solutions.

    They are in `pk_a`, player k's probability of action a, both from 0, or in `p_a` where all play alike. The
    equilibria there are the solutions with positive probabilities at which no unplayed action pays more. In a
    stochastic game they are in `pk_s_a` and the values `vk_s` of state s, and the support goes by state and player.
    """

    support: tuple[tuple[int, ...], ...]
    equations: tuple[str, ...]


@dataclass(frozen=True)
class Product:
    """A large component of two players: any mixture of `strategies[0]` with any of `strategies[1]` is an equilibrium.

    `component` is its index in `Solution.components`.
    """

    component: int
    strategies: tuple[tuple[Strategy, ...], tuple[Strategy, ...]]

    @property
    def pairs(self) -> int:
        return len(self.strategies[0]) * len(self.strategies[1])


@dataclass(frozen=True)
class OptimalSet:
    """A player's optimal strategies in a constant-sum game: x ≥ 0 with Σx = 1 and `inequalities @ x >= guarantee`.

    `playable` has the actions that some of them play. It and the `dimension` are None if they took too much work.
    """

    game: Game = field(repr=False)
    player: int
    guarantee: Fraction
    playable: tuple[int, ...] | None
    dimension: int | None

    @property
    def inequalities(self) -> Exact:
        """The player's payoffs, with a row for each of the opponent's actions."""
        return cast(Exact, self.game.payoffs[self.player].swapaxes(self.player, 1))


@dataclass(frozen=True)
class EquilibriumFamily:
    """Every mixture of each player's strategies in these `equilibria` is one too. The `description` goes by player."""

    equilibria: tuple[int, ...]
    description: tuple[str, ...]


@dataclass(frozen=True)
class Approximation:
    """A profile that is not an equilibrium, with exactly what each player gains by deviating from it.

    If it `is_bounded`, the `gaps` are only proved bounds above, so it may be an equilibrium after all.
    """

    profile: Profile | Behaviour | Mapping[str, Profile]
    gaps: tuple[Fraction, ...]
    is_bounded: bool = False

    @property
    def gap(self) -> Fraction:
        return max(self.gaps)


@dataclass(frozen=True)
class Solution(Result):
    """Certified equilibria. It holds if there is one, and the search was not cut short.

    `complete` is true only where it is proved that the list describes all equilibria. `components` groups their indices
    into connected sets, unless the game has parameters. `value` is the first player's payoff in a two-player
    constant-sum game, within twice the first equilibrium's `gap`. `stopped` says what cut the search short, if
    anything did.

    `products` gives each component of over 1,000 pairs that is a product of two sets of strategies. In a constant-sum
    game, `equilibria` then has each of those strategies, but not each pair. `closest` is the best profile seen by a
    search that found no equilibrium, if it kept one. `pure_complete` says that the list is that of all pure
    equilibria, as `pure=True` asks. `completeness_certified` says whether the certificate, if one was asked for, proves
    that the list is complete.

    Where a constant-sum matrix game has too many extreme equilibria to list, `optimal_sets` has each player's optimal
    strategies, whose pairs are all the equilibria. The solution then holds, though its list is not `complete`.

    `families` describes connected sets of equilibria in words. With three or more players, `spanning` says that they
    and the list have every equilibrium. With a `refinement`, all of this is about the equilibria that have it, and
    `refinement_claims` has the proofs for those that are listed, and for those that were ruled out.

    With an `epsilon`, it holds only if NashConv is proved to be within that, and an equilibrium may be approximate.
    For a stochastic game of over 40,000 states, `solve` picks one if none is given.
    """

    game: AnyGame
    equilibria: tuple[Equilibrium, ...] = ()
    complete: bool = False
    components: tuple[tuple[int, ...], ...] = ()
    method: str = ""
    value: Fraction | None = None
    notes: tuple[str, ...] = ()
    stopped: Stop | None = None
    # The options that were given, as the command spells them.
    arguments: tuple[str, ...] = field(default=(), repr=False)
    continua: tuple[Continuum, ...] = ()
    find_dominance: Callable[[], Dominance] | None = field(default=None, repr=False, compare=False)
    products: tuple[Product, ...] = ()
    closest: Approximation | None = None
    pure_complete: bool = False
    # What the form of game adds to `reason` about how to read the list.
    scope: str = field(default="", repr=False)
    completeness_certified: bool | None = field(default=None, repr=False)
    find_families: Callable[[], tuple[EquilibriumFamily, ...]] = field(default=tuple, repr=False, compare=False)
    spanning: bool = field(default=False, repr=False)
    refinement: Refinement | None = field(default=None, repr=False)
    refinement_claims: tuple[BaseClaim, ...] = field(default=(), repr=False)
    epsilon: Fraction | None = field(default=None, repr=False)
    # Who commits first, in a `Commitment`.
    leader: int | None = field(default=None, repr=False)
    optimal_sets: tuple[OptimalSet, ...] = field(default=(), repr=False)

    def having(self, **changes: Any) -> Self:
        """As `dataclasses.replace`, which takes longer than a step of solving a small game."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), **changes)
        for found_when_read in ("dominance", "families"):
            vars(other).pop(found_when_read, None)
        return other

    @cached_property
    def dominance(self) -> Dominance | None:
        """What iterated strict dominance removes, from `solve` on a matrix game. It is found when first read."""
        return self.find_dominance() if self.find_dominance else None

    @cached_property
    def families(self) -> tuple[EquilibriumFamily, ...]:
        return self.find_families()

    @property
    def nash_conv(self) -> Fraction:
        """A proved bound for every listed equilibrium."""
        bounds = (found.nash_conv or len(self.game.players) * found.gap for found in self.equilibria)
        return max(bounds, default=Fraction(0))

    @property
    def is_approximate(self) -> bool:
        return any(found.kind == "approximate" for found in self.equilibria)

    @property
    def profiles(self) -> list[Profile]:
        """Each equilibrium as a strategy for each decision point."""
        return [tuple(map(tuple, self.game.layout.strategies(found.profile))) for found in self.equilibria]

    @property
    def holds(self) -> bool:
        return bool(self.equilibria) and not self.stopped and (self.epsilon is None or self.nash_conv <= self.epsilon)

    @property
    def sought(self) -> str:
        """The words that come before "equilibrium" where only some were sought, each with its space."""
        options = [word for word in ("pure", "symmetric") if f"--{word}" in self.arguments]
        return "".join(f"{word} " for word in (*options, self.refinement) if word)

    @property
    def reason(self) -> str:
        kind = self.sought
        listed = "The list of symmetric equilibria" if "--symmetric" in self.arguments else "The list"
        if self.pure_complete:
            where = ", each where its condition holds" * bool(self.game.parameter_names)
            every = f"These are all the {kind}equilibria{where}."
            markov = "Markov perfect " * self.game.has_many_starts
            text = every if self.equilibria else f"There is no {kind}{markov}equilibrium."
            text += " Mixed ones were not sought."
        elif not self.equilibria:
            text = f"No {kind}equilibrium was certified."
        elif self.epsilon is not None and self.nash_conv:
            bound, asked = decimal_text(bound_above(self.nash_conv)), decimal_text(self.epsilon)
            text = f"Its NashConv is proved to be at most {bound}, which is {'not ' * (self.nash_conv > self.epsilon)}"
            text += f"within {asked}." + " It need not be near an exact equilibrium." * self.is_approximate
        elif self.refinement and self.complete:
            text = f"{listed} is complete" + (", with the families below." if self.families else ".")
        elif self.refinement:
            text = f"There may be other {kind}equilibria: the list is not known to be complete."
        elif self.spanning and self.families and not self.complete:
            text = f"There is a continuum. Every {kind}equilibrium is listed, or is in one of the families below."
        elif self.continua:
            text = (
                f"There is a continuum, so no list is complete: on {count(len(self.continua), 'support')} the "
                "equations have infinitely many solutions, of which the list has samples."
            )
        elif self.optimal_sets:
            text = (
                "The equilibria are exactly the pairs of optimal strategies, which are given by their inequalities. "
                "Listing their extreme points is past the limit on work, so the list is not complete."
            )
        elif not self.complete:
            text = "The list is not known to be complete."
        elif self.game.parameter_names and len(self.game.players) == 2:
            among = "include" if self.game.layout.states else "are"
            text = (
                f"{listed} is complete, borders included: for any parameters, those whose condition holds {among} the "
                f"extreme {kind}equilibria."
            )
            if "--symmetric" not in self.arguments:
                text += " Where two share one player's strategy, their mixtures are equilibria too."
        elif self.products:
            text = "The description is complete: every equilibrium is a mixture within one of the components."
        elif 0 < len(self.components) < len(self.equilibria) and not self.scope:
            text = (
                f"{listed} is complete. These are the extreme points of {count(len(self.components), 'component')}; "
                "where two share one player's strategy, every mixture of them is an equilibrium too."
            )
        else:
            text = f"{listed} is complete."
        if self.closest and self.closest.is_bounded:
            bound = decimal_text(bound_above(sum(self.closest.gaps, Fraction(0))))
            text += f" The best profile seen is proved only to have a NashConv of at most {bound}"
            text += f", which is not within {decimal_text(self.epsilon)}." if self.epsilon else "."
        text = f"{text} {self.scope}".rstrip() + _STOPPED[self.stopped]
        if self.closest and not self.closest.is_bounded:
            text += f" The best profile seen is not an equilibrium: a player gains {number(self.closest.gap)}."
            text += f" Its NashConv is {number(sum(self.closest.gaps, Fraction(0)))}."
        if self.value is None:
            return text
        # Only an exact equilibrium proves that the value is a simple number.
        if self.equilibria and self.equilibria[0].gap:
            shown = f"≈{known_digits(self.value, self.equilibria[0].gap, 12)}"
        elif (shown := number(self.value)).startswith("≈"):
            shown += "; --json gives it exactly"
        return f"{text} The value of the game to {self.game.players[0]} is {shown}."


def known_digits(payoff: Fraction, gap: Fraction, most: int) -> str:
    """A decimal that ends at the place of the gap's first digit, if it does not end sooner."""
    unit = Fraction(10) ** Decimal(decimal_text(gap)).adjusted()
    return decimal_text(round(payoff / unit) * unit if abs(payoff) < unit * 10**most else payoff, most)


def is_symmetric(equilibrium: Equilibrium) -> bool:
    """An enclosed equilibrium is alone in its ball, and a permuted copy is one too: near equality is equality."""
    rows, slack = cast(Profile, equilibrium.profile), 2 * (equilibrium.radius or 0)
    return all(p == q or (slack and abs(p - q) <= slack) for row in rows for p, q in zip(rows[0], row, strict=True))


@dataclass
class Findings:
    """The state of a search, which stays usable if the search is cut short.

    `listener` hears of each new find, and with None of each change of `closest`, the best profile seen in floats.
    `pure_count` is the number of pure equilibria, once that is known, and `first` is the first find. `epsilon` is
    set by a search that picks its own, and `shortfall` says why one in floats did not reach it.
    """

    equilibria: dict[Any, Equilibrium] = field(default_factory=dict)
    complete: bool = False
    spanning: bool = False
    method: str = ""
    notes: list[str] = field(default_factory=list)
    continua: list[Continuum] = field(default_factory=list)
    listener: Callable[["Findings", Equilibrium | None], None] | None = None
    closest: tuple[Floats, ...] = ()
    pure_count: int | None = None
    first: Equilibrium | None = None
    epsilon: Fraction | None = None
    shortfall: str = ""
    optimal_sets: tuple[OptimalSet, ...] = ()

    def come_closer(self, strategies: Sequence[Floats]) -> None:
        self.closest = tuple(strategies)
        if self.listener:
            self.listener(self, None)

    def keep(self, equilibrium: Equilibrium, key: object = None) -> None:
        """`key` tells it from the others, if its profile cannot be hashed."""
        before, self.first = len(self.equilibria), self.first or equilibrium
        self.equilibria[equilibrium.profile if key is None else key] = equilibrium
        if self.listener and len(self.equilibria) > before:
            self.listener(self, equilibrium)

    def offer(self, game: Game, profile: Profile) -> bool:
        """Keeps a candidate if the checker accepts it."""
        equilibrium = self.equilibria.get(profile) or certify_rational(game, profile)
        if equilibrium:
            self.keep(equilibrium)
        return equilibrium is not None

    def offer_pure(self, game: Game, actions: list[int]) -> None:
        self.offer(game, tuple(map(pure, actions, game.shape)))
