"""Action values and gaps of many profiles at once, in floats, and the scale against which a gap is large or small."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.errors import InputError
from nashcheck.games.layout import Layout
from nashcheck.verify.equilibria.check import Temptation, temptations

# A gap is from the player's worst state, or from the start of play.
Gap: TypeAlias = Literal["worst", "start"]
GAPS: tuple[Gap, ...] = get_args(Gap)

# An opponent's action is in use from this share of the favourite's probability: far above any rate of exploration.
IN_USE = 1 / 4


@dataclass(frozen=True, eq=False)
class Beliefs:
    """A learner's own view of the game over time, and the true `payoffs`. Rows are players."""

    td_error: Floats
    believed: Floats
    payoffs: Floats


class GapBounds(NamedTuple):
    """Proved bounds on gaps, by kind of gap as in `GAPS`, player and profile. They are NaN where nothing is proved.

    In a stochastic game the gap from each state follows those kinds.
    `scale` is the size of the usual payoffs, against which a bound is tight or loose.
    """

    low: Floats
    high: Floats
    scale: float


def typical_size(payoffs: Floats) -> float:
    """That of the smaller ones, so that penalties do not set it. It is 1 if all are 0."""
    sizes = abs(payoffs[payoffs != 0])
    return float(np.partition(sizes, rank := (len(sizes) - 1) // 10)[rank]) if len(sizes) else 1.0


class GapFunction(ABC):
    """`policies` has a flat profile in each column. Everything is in the game's own units."""

    # The share of the scale by which rounding moves a gap from one profile to the next.
    noise = 10 * math.ulp(1)
    # Which of `both_gaps` its `gaps` are.
    gap: Gap = "worst"

    def __init__(self, layout: Layout, players: int | None = None) -> None:
        """`players` is needed where some may have no decision point."""
        self.layout, self.players = layout, players or 1 + max(point.player for point in layout.points)

    @abstractmethod
    def action_values(self, policies: Floats) -> Floats:
        """A row for each slot: what that action earns, up to a constant at each decision point."""

    @abstractmethod
    def gaps(self, policies: Floats) -> Floats:
        """A row for each player. They are from the worst state, and may be infinite."""

    @abstractmethod
    def scales(self, centre: Floats, sample: Floats) -> Floats:
        """Each player's `payoff_scale`, in play whose mean is `centre` and of which `sample` holds some profiles."""

    @property
    def largest_payoffs(self) -> Floats:
        """For each player, the size of the numbers beside which a learner's arithmetic must notice a gap, if known."""
        return np.zeros(self.players)

    @property
    def has_two_gaps(self) -> bool:
        """Whether a gap from the start can differ from `gaps`. One that says so overrides the next three."""
        return False

    def start_gaps(self, policies: Floats) -> Floats:
        return self.gaps(policies)

    def both_gaps(self, policies: Floats) -> tuple[Floats, Floats]:
        """Those from the worst state and from the start, at the cost of one."""
        gaps = self.gaps(policies)
        return gaps, gaps

    def start_scales(self, centre: Floats, sample: Floats) -> Floats:
        return self.scales(centre, sample)

    @property
    def exact(self) -> "GapFunction | None":
        """A slow one in exact arithmetic, if this one may round away the difference between two actions."""
        return None

    def temptations(self, policy: Floats) -> tuple[Temptation, ...]:
        layout, values = self.layout, self.action_values(policy[:, None])[:, 0]
        return temptations(layout, *([row.tolist() for row in layout.split(x)] for x in (policy, values)))

    def beliefs(self, policies: Floats, estimates: Floats) -> Beliefs | None:
        """A learner's `Stretch.estimates` beside the truth, where the form gives them a meaning."""
        return None


class StartGaps(GapFunction):
    """Another gap function, with its gaps from the start as the gaps."""

    gap = "start"

    def __init__(self, gap_function: GapFunction) -> None:
        super().__init__(gap_function.layout, gap_function.players)
        self.gap_function = gap_function

    def action_values(self, policies: Floats) -> Floats:
        return self.gap_function.action_values(policies)

    @property
    def largest_payoffs(self) -> Floats:
        return self.gap_function.largest_payoffs

    def gaps(self, policies: Floats) -> Floats:
        return self.gap_function.start_gaps(policies)

    def both_gaps(self, policies: Floats) -> tuple[Floats, Floats]:
        return self.gap_function.both_gaps(policies)

    def scales(self, centre: Floats, sample: Floats) -> Floats:
        return self.gap_function.start_scales(centre, sample)


def in_floats(ranges: Iterable[Fraction]) -> Floats:
    if not all(1e-300 < size < 1e300 for size in ranges):
        raise InputError("a payoff range is outside 1e-300 to 1e300, so runs cannot be measured. Rescale the game.")
    return np.array(ranges, dtype=float)


def payoff_scale(table: Floats, strategies: Sequence[Floats], k: int, tie: float = 0) -> float:
    """The most that player k's choice among the actions in play changes k's payoff in `table`; 0 if it never does.

    The opponents keep to the actions that they use. The player's own are taken from the best downward, until they hold
    half of the probability and two of them differ by more than `tie`. So a ruinous action counts only if it is played
    half of the time, or if there is no milder alternative. The same is done without the actions that are neither best
    nor played, and the smaller answer stands, so a wild action of middling value has no say either.
    """
    others, table = [x for j, x in enumerate(strategies) if j != k], np.moveaxis(table, k, 0)
    own, values = strategies[k], table
    for x in reversed(others):
        values = values @ x
    ranked = np.argsort(-values)
    runner_up = np.sort(own)[-2:][0]
    played = ranked[(own[ranked] > IN_USE * runner_up) | (ranked == ranked[0])]
    found = []
    # Against the actions in use the player's own may tie, and then those that are played at all may tell them apart.
    for order, least in product((ranked, played), (IN_USE, 0)):
        used = table[np.ix_(order, *(x > least * x.max() for x in others))].reshape(len(order), -1)
        spans = (np.maximum.accumulate(used) - np.minimum.accumulate(used)).max(axis=1)
        found += spans[(np.cumsum(own[order]) >= 1 / 2) & (spans > tie)][:1].tolist()
    return float(min(found, default=0))
