"""What is asked of a list of profiles, and the mixture of their plans."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import Generic, TypeAlias

import numpy as np

from nashcheck.core import limits
from nashcheck.core.arrays import Exact, exact_array, refuse_oversize
from nashcheck.core.budget import Budget, Progress
from nashcheck.core.errors import InputError
from nashcheck.core.numbers import Extended, distribution
from nashcheck.games.base import ESTIMATE, AnyGame
from nashcheck.games.formats.policies.reading import load_profiles
from nashcheck.games.forms import part_of
from nashcheck.games.layout import AnyProfile, Strategy
from nashcheck.games.normal.counts import SymmetricGame
from nashcheck.games.normal.game import Game
from nashcheck.verify.equilibria.backend import G

# For each player, the index of the profile whose policy that player follows.
Lineup: TypeAlias = tuple[int, ...]
# The lineups that may be drawn, with their chances.
Draw: TypeAlias = Mapping[Lineup, Fraction]
_TOO_LONG = 10**limits.DIGITS
# Past the largest payoff's first digit, if payoffs are too long for a game: far more than a policy's floats tell apart.
_KEPT_DIGITS = 40


@dataclass(frozen=True)
class GapRange:
    """A gap is proved to be from `low` to `high`. It is known exactly if the two are equal."""

    low: Extended
    high: Extended


class PolicyPopulation(ABC, Generic[G]):
    """`members` has, for each profile, its strategy at each decision point.

    `payoff_error` bounds the error of the `payoff_rows` so far. It is 0 unless they would be too long for a game.
    """

    def __init__(self, game: G, profiles: Sequence[AnyProfile], budget: Budget) -> None:
        self.game, self.players, self.budget = game, len(game.players), budget
        self.payoff_error = Fraction(0)
        self.members = [list(map(tuple, game.layout.strategies(profile))) for profile in profiles]

    def fielded(self, lineup: Lineup) -> list[Strategy]:
        return [self.members[lineup[point.player]][at] for at, point in enumerate(self.game.layout.points)]

    @abstractmethod
    def best_actions(self, k: int) -> Sequence[int]:
        """At each of player k's decision points, that of a best response to the first profile."""

    @abstractmethod
    def payoff_rows(self) -> Sequence[Sequence[Extended]]:
        """Everyone's payoffs for each of `lineups`."""

    def lineups(self) -> Iterator[Lineup]:
        return product(range(len(self.members)), repeat=self.players)

    @property
    def names(self) -> list[str]:
        return [f"profile {index}" for index in range(len(self.members))]

    def cross_play(self) -> Game | SymmetricGame:
        size, title = len(self.members), f"Cross-play in {self.game.title or 'a game'}"
        refuse_oversize(self.players * size**self.players)
        table, comment = self._within_digits(np.array(self.payoff_rows(), dtype=object).T)
        table = table.reshape(-1, *[size] * self.players)
        return Game(table, players=self.game.players, actions=[self.names] * self.players, title=title, comment=comment)

    def _within_digits(self, table: Exact) -> tuple[Exact, str]:
        """Payoffs that a game can hold, and a comment if they are an estimate, which headlines and files then repeat.

        Policies in floats give payoffs that are too long, even in a small game.
        """
        if not self.payoff_error and all(max(abs(each.numerator), each.denominator) < _TOO_LONG for each in table.flat):
            return table, self.game.estimate
        unit = max(abs(table).max() / 10**_KEPT_DIGITS, 100 * self.payoff_error)
        places = -math.floor(math.log10(unit.numerator) - math.log10(unit.denominator))
        rounding = (
            f"Its payoffs are rounded to {places} places, as some may have over {limits.DIGITS:,} digits, so an exact "
            "answer for it may be only near in the true game."
        )
        return np.frompyfunc(round, 2, 1)(table, places), f"{self.game.estimate or ESTIMATE + '.'} {rounding}"

    @abstractmethod
    def coarse_gaps(self, draw: Draw) -> tuple[Fraction, ...] | tuple[GapRange, ...]:
        """What each player gains by leaving the draw before it is made, and 0 if nothing."""

    def draw(self, joint: object) -> Draw:
        """From the probability of each profile, or of each lineup."""
        array, size = exact_array("joint", joint), len(self.members)
        if array.shape not in ((size,), (size,) * self.players):
            raise InputError(
                f"joint has shape {array.shape}. Give a probability for each of {size} profiles, or a table with such "
                "an axis for each player."
            )
        lineups = self.lineups() if array.ndim > 1 else ((index,) * self.players for index in range(size))
        chances = zip(lineups, distribution("joint", array.ravel().tolist()), strict=True)
        return {lineup: chance for lineup, chance in chances if chance}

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
            if len(rows) == 1:
                mixed.append(rows[0][2])
            else:
                total = sum(shares.values())
                mixed.append(tuple(sum(own.values(), Fraction(0)) / total for own in plays))
            reaches += plays if is_reached else [{}] * len(plays)
        return mixed


def refuse_past(most: int, amount: int) -> None:
    if amount > most:
        raise InputError(f"these profiles take over {most:,} exact products, which is the limit. Give fewer of them.")


def facing(draw: Draw, k: int) -> dict[Lineup, dict[int, Fraction]]:
    """For each lineup of the others, with 0 in place of player k: the chance of it with each of k's policies."""
    found: dict[Lineup, dict[int, Fraction]] = {}
    for lineup, chance in draw.items():
        found.setdefault((*lineup[:k], 0, *lineup[k + 1 :]), {})[lineup[k]] = chance
    return found


def population_of(game: AnyGame, profiles: object, progress: Progress | None = None) -> PolicyPopulation[AnyGame]:
    game, budget = game.in_numbers(), Budget(progress=progress)
    population: PolicyPopulation[AnyGame] = part_of(game, "population")(game, load_profiles(game, profiles), budget)
    return population
