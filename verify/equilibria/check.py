"""What `check` returns."""

import math
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from operator import mul
from typing import NamedTuple

from nashcheck.core.numbers import Extended, nearest_float
from nashcheck.core.results import Result
from nashcheck.core.words import number
from nashcheck.games.base import AnyGame
from nashcheck.games.layout import AnyProfile, DecisionPoint, Layout
from nashcheck.verify.equilibria.ruling import Refinement, Ruling

Numbers = Sequence[Sequence[Fraction | float]]


class Temptation(NamedTuple):
    """What a player gains by taking `action` at one visit to a decision point, and otherwise not deviating.

    Where the player's own play may never end, though a best response would, one visit need not help. There `action` is
    that response's, at the points where the player strays from it, and the gain is infinite.
    """

    point: DecisionPoint
    action: str
    gain: Fraction | float


def temptations(layout: Layout, strategies: Numbers, action_values: Numbers) -> tuple[Temptation, ...]:
    """The best such deviation at each decision point where one pays, the most profitable first."""
    found = (
        Temptation(point, point.actions[values.index(max(values))], max(values) - sum(map(mul, strategy, values)))
        for point, strategy, values in zip(layout.points, strategies, action_values, strict=True)
    )
    return ranked(found)


def ranked(found: Iterable[Temptation]) -> tuple[Temptation, ...]:
    """Those that pay, the most profitable first. Floats decide where they can, as long fractions compare slowly."""
    paying = (each for each in found if each.gain > 0)
    return tuple(sorted(paying, key=lambda each: (nearest_float(each.gain), each.gain), reverse=True))


def endless_first(found: Sequence[Temptation], endless: Container[DecisionPoint]) -> tuple[Temptation, ...]:
    """The same, with infinite gains at the points from which play may never end."""
    infinite = (each._replace(gain=math.inf) for each in found if each.point in endless)
    return (*infinite, *(each for each in found if each.point not in endless))


@dataclass(frozen=True)
class Check(Result):
    """Exact `payoffs` and `gaps` at `profile`, one for each player. It holds if the profile is an equilibrium.

    In a stochastic game that means from every state, or if `gap` is "start", from the game's start.

    `deviations` has a best response for each player: an action's name, or in a stochastic game one for each state.
    There, `payoffs` and `start_gaps` are from the game's start, `gaps` are the largest over all states, and
    `temptations` says where a deviation pays. The total reward of play that never ends is minus infinity.
    In a tree, a best response has an action for each of the player's information sets, and a temptation's gain is the
    rise in the player's expected payoff from changing that set alone. `subgame_perfect` is None outside trees.
    `notes` say how the profile was read.

    `sequential`, `perfect` and `proper` are None where they are undecided, or not defined for the form of game.
    `rulings` has the reason and the proof of each.
    """

    game: AnyGame
    profile: AnyProfile
    payoffs: tuple[Extended, ...]
    gaps: tuple[Extended, ...]
    start_gaps: tuple[Extended, ...]
    deviations: tuple[str | dict[str, str], ...]
    temptations: tuple[Temptation, ...] = field(default=(), repr=False)
    subgame_perfect: bool | None = field(default=None, repr=False)
    gap: str = field(default="worst", repr=False)
    notes: tuple[str, ...] = field(default=(), repr=False, compare=False)
    rulings: dict[Refinement, Ruling] = field(default_factory=dict, repr=False, compare=False)

    @property
    def nash_conv(self) -> Extended:
        return sum(self.gaps, Fraction(0))

    @property
    def start_nash_conv(self) -> Extended:
        return sum(self.start_gaps, Fraction(0))

    @property
    def is_nash_from_start(self) -> bool:
        return not any(self.start_gaps)

    @property
    def markov_perfect(self) -> bool | None:
        """Whether nobody gains from any state. It is None unless the game has several."""
        return not any(self.gaps) if self.game.has_many_starts else None

    @property
    def sequential(self) -> bool | None:
        """In a matrix game nothing is off the path of play, so every equilibrium is."""
        return self.holds if self.game.form == "matrix" else self._ruling("sequential").holds

    @property
    def beliefs(self) -> dict[str, tuple[Fraction, ...]] | None:
        """That support a sequential equilibrium of a tree: at each information set, over its nodes in order."""
        return self._ruling("sequential").beliefs

    @property
    def perfect(self) -> bool | None:
        return self._ruling("perfect").holds

    @property
    def proper(self) -> bool | None:
        return self._ruling("proper").holds

    def _ruling(self, refinement: Refinement) -> Ruling:
        return self.rulings.get(refinement, Ruling(None))

    @property
    def holds(self) -> bool:
        return not any(self.start_gaps if self.gap == "start" else self.gaps)

    is_nash = holds

    @property
    def verdict(self) -> str:
        """What was found, whichever gap was asked about."""
        if not self.is_nash_from_start:
            return "not a Nash equilibrium"
        if any(self.gaps):
            return "Nash from the start; not Markov perfect"
        return "Nash equilibrium; not subgame perfect" if self.subgame_perfect is False else "Nash equilibrium"

    @property
    def reason(self) -> str:
        return " ".join([self._gaps_in_words(), *(each.reason for each in self.rulings.values() if each.reason)])

    def _gaps_in_words(self) -> str:
        opening = "NashConv, the sum of what the players gain by deviating, is"
        worst, start = number(self.nash_conv), number(self.start_nash_conv)
        if self.start_gaps != self.gaps:
            figures = f"{opening} {start} from the start, and {worst} from each one's worst state."
            if not self.is_nash_from_start:
                return figures
            if self.gap == "start":
                return f"{figures} Only the start is judged."
            return f"{figures} Every state is judged; --gap start judges the start alone."
        if self.markov_perfect:
            return f"{opening} 0. That holds from every state, so the profile is Markov perfect."
        if self.holds and self.subgame_perfect:
            return f"{opening} 0. The profile is subgame perfect."
        if self.holds and self.subgame_perfect is False:
            return f"{opening} 0. But someone would gain in a subgame that play does not reach."
        return f"{opening} {worst}."
