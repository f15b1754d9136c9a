"""What is asked of a list of profiles, with the answers that serve any form of game."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Generic, TypeAlias

from nashcheck.core.arrays import Exact
from nashcheck.core.errors import InputError
from nashcheck.core.numbers import Extended
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.policies.reading import load_profiles
from nashcheck.games.forms import part_of
from nashcheck.games.layout import AnyProfile, Strategy
from nashcheck.verify.equilibria.backend import G

# For each player, the index of the profile whose policy that player follows.
Lineup: TypeAlias = tuple[int, ...]
# The lineups that may be drawn, with their chances.
Draw: TypeAlias = Mapping[Lineup, Fraction]


@dataclass(frozen=True)
class GapRange:
    """A gap is proved to be from `low` to `high`. It is known exactly if the two are equal."""

    low: Extended
    high: Extended


class Population(ABC, Generic[G]):
    """`members` has, for each profile, its strategy at each decision point."""

    def __init__(self, game: G, profiles: Sequence[AnyProfile]) -> None:
        self.game, self.players = game, len(game.players)
        self.members = [list(map(tuple, game.layout.strategies(profile))) for profile in profiles]

    def fielded(self, lineup: Lineup) -> list[Strategy]:
        return [self.members[lineup[point.player]][at] for at, point in enumerate(self.game.layout.points)]

    @abstractmethod
    def payoffs(self) -> Exact:
        """By player, and then an axis for each player's place in the lineup."""

    @abstractmethod
    def coarse_gaps(self, draw: Draw) -> tuple[Fraction, ...] | tuple[GapRange, ...]:
        """What each player gains by leaving the draw before it is made, and 0 if nothing."""

    def mixture(self, weights: Sequence[Strategy]) -> list[Strategy]:
        """At each decision point, a policy counts by its weight times its own chance of playing toward that point.

        By Kuhn's theorem (1953), that plays as the mixture does against anything. Where no policy leads, it counts by
        its weight alone.
        """
        layout, mixed = self.game.layout, []
        # For each slot, the policies that play it, with their weights so far.
        reaches: list[dict[int, Fraction]] = []
        for at, point in enumerate(layout.points):
            before = layout.before[at] if layout.before else -1
            shares = reaches[before] if before >= 0 else {}
            is_reached = before < 0 or bool(shares)
            shares = shares or {i: weight for i, weight in enumerate(weights[point.player]) if weight}
            rows = [(i, share, self.members[i][at]) for i, share in shares.items()]
            plays = [{i: share * row[a] for i, share, row in rows if row[a]} for a in range(len(point.actions))]
            total = sum(shares.values())
            mixed.append(tuple(sum(own.values(), Fraction(0)) / total for own in plays))
            reaches += plays if is_reached else [{}] * len(plays)
        return mixed

    def refuse_past(self, most: int, amount: int, what: str) -> None:
        if amount > most:
            raise InputError(f"these profiles take {amount:,} {what}, past the limit of {most:,}. Give fewer of them.")


def population_of(game: AnyGame, profiles: object) -> Population[AnyGame]:
    game = game.in_numbers()
    population: Population[AnyGame] = part_of(game, "population")(game, load_profiles(game, profiles))
    return population
