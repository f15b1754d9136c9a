"""What `solve` returns, and how a search builds it."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal

from nashcheck.core.results import Displayable
from nashcheck.games.base import AnyGame
from nashcheck.games.layout import Profile
from nashcheck.games.normal_form import Game
from nashcheck.verify.certificates.equilibrium import Equilibrium, certify_rational


@dataclass(frozen=True)
class Continuum:
    """A support that holds an equilibrium, and whose `equations` have infinitely many solutions.

    They are in `pk_a`, player k's probability of action a, both from 0. The equilibria there are the solutions with
    positive probabilities at which no unplayed action pays more.
    """

    support: tuple[tuple[int, ...], ...]
    equations: tuple[str, ...]


@dataclass(frozen=True)
class Solution(Displayable):
    """Certified equilibria.

    `complete` is true only where it is proved that the list describes all equilibria. `components` groups their indices
    into connected sets. `value` is the first player's payoff in a two-player constant-sum game. `stopped`
    says what cut the search short, if anything did.
    """

    game: AnyGame
    equilibria: tuple[Equilibrium, ...]
    complete: bool
    components: tuple[tuple[int, ...], ...]
    method: str
    value: Fraction | None = None
    notes: tuple[str, ...] = ()
    stopped: Literal["time limit", "interrupt"] | None = None
    # The options that were given, as the command spells them.
    arguments: tuple[str, ...] = field(default=(), repr=False)
    continua: tuple[Continuum, ...] = ()


def is_symmetric(equilibrium: Equilibrium) -> bool:
    """An enclosed equilibrium is alone in its ball, and a permuted copy is one too: near equality is equality."""
    first, slack = equilibrium.profile[0], 2 * (equilibrium.radius or 0)
    return all(
        p == q or (slack and abs(p - q) <= slack)
        for row in equilibrium.profile
        for p, q in zip(first, row, strict=True)
    )


@dataclass
class Findings:
    """The state of a search, which stays usable if the search is cut short."""

    equilibria: dict[Any, Equilibrium] = field(default_factory=dict)
    complete: bool = False
    method: str = ""
    notes: list[str] = field(default_factory=list)
    continua: list[Continuum] = field(default_factory=list)

    def keep(self, equilibrium: Equilibrium) -> None:
        self.equilibria[equilibrium.profile] = equilibrium

    def offer(self, game: Game, profile: Profile) -> bool:
        """Keeps a candidate if the checker accepts it."""
        equilibrium = self.equilibria.get(profile) or certify_rational(game, profile)
        if equilibrium:
            self.equilibria[profile] = equilibrium
        return equilibrium is not None

    def offer_pure(self, game: Game, actions: list[int]) -> bool:
        zero, one = Fraction(0), Fraction(1)
        rows = zip(actions, game.shape, strict=True)
        return self.offer(
            game, tuple(tuple(one if a == action else zero for a in range(count)) for action, count in rows)
        )
