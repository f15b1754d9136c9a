"""Floating-point gaps of many profiles at once."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from nashcheck.core.arrays import Floats, to_floats
from nashcheck.core.errors import InputError
from nashcheck.games.normal_form import Game


def joint_chances(strategies: Sequence[Floats]) -> Floats:
    """The chance of each joint action, column by column."""
    joint, *rest = strategies
    for x in rest:
        joint = (joint[:, None] * x).reshape(-1, x.shape[1])
    return joint


class Meter(ABC):
    """Profiles are columns that hold distributions of the given `sizes` end to end."""

    def __init__(self, sizes: Sequence[int], ranges: Sequence[Fraction]) -> None:
        if not all(1e-300 < size < 1e300 for size in ranges):
            raise InputError("a payoff range is outside 1e-300 to 1e300, so runs cannot be measured. Rescale the game.")
        self.sizes = tuple(sizes)
        self.starts = np.cumsum([0, *sizes[:-1]])
        self.ranges = np.array([float(size) for size in ranges])

    def split(self, policies: Floats) -> list[Floats]:
        return np.split(policies, self.starts[1:])

    def relative_nash_conv(self, policy: Floats) -> float:
        return float(self.gaps(policy[:, None]).sum())

    @abstractmethod
    def gaps(self, policies: Floats) -> Floats:
        """A row for each player: the gap as a share of that player's payoff range."""

    @abstractmethod
    def profile(self, policy: Floats) -> Any:
        """One column in the layout that `check` takes."""


class MatrixMeter(Meter):
    def __init__(self, game: Game) -> None:
        super().__init__(game.shape, game.ranges)
        self.tables = [
            np.moveaxis(to_floats(table, size), k, 0).reshape(game.shape[k], -1)
            for k, (table, size) in enumerate(zip(game.advantages, game.ranges, strict=True))
        ]

    def action_values(self, policies: Floats) -> list[Floats]:
        """For each player, what each action earns, as a share of the range and up to a constant."""
        strategies = self.split(policies)
        values = []
        for k, table in enumerate(self.tables):
            joint = joint_chances([x for j, x in enumerate(strategies) if j != k] or [np.ones((1, policies.shape[1]))])
            # einsum, unlike a BLAS product, starts no threads of its own.
            values.append(np.einsum("ij,jt->it", table, joint) if table.size < 400 else table @ joint)
        return values

    def gaps(self, policies: Floats) -> Floats:
        pairs = zip(self.split(policies), self.action_values(policies), strict=True)
        return np.array([np.einsum("it,it->t", x, u.max(axis=0) - u) for x, u in pairs])

    def profile(self, policy: Floats) -> list[list[float]]:
        return [x.tolist() for x in self.split(policy)]
