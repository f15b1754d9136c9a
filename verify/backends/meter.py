"""Action values and gaps of many profiles at once, in floats."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.errors import InputError
from nashcheck.games.layout import Layout


@dataclass(frozen=True, eq=False)
class Beliefs:
    """A learner's own view of the game over time, and the true `payoffs`. Rows are players."""

    td_error: Floats
    believed: Floats
    payoffs: Floats


class Meter(ABC):
    """`policies` has a flat profile in each column. `ranges` holds the size of each player's payoffs."""

    def __init__(self, layout: Layout, ranges: Sequence[Fraction]) -> None:
        if not all(1e-300 < size < 1e300 for size in ranges):
            raise InputError("a payoff range is outside 1e-300 to 1e300, so runs cannot be measured. Rescale the game.")
        self.layout, self.ranges = layout, np.array([float(size) for size in ranges])

    @abstractmethod
    def action_values(self, policies: Floats) -> Floats:
        """A row for each slot: what that action earns, in the game's units, up to a constant at each decision point."""

    @abstractmethod
    def gaps(self, policies: Floats) -> Floats:
        """A row for each player: the gap as a share of that player's payoff range."""

    def relative_nash_conv(self, policy: Floats) -> float:
        return float(self.gaps(policy[:, None]).sum())

    def beliefs(self, policies: Floats, estimates: Floats) -> Beliefs | None:
        """A learner's `Stretch.estimates` beside the truth, where the form gives them a meaning."""
        return None
