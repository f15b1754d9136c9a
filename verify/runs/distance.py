"""Euclidean distance from a profile to the whole equilibrium set."""

from collections.abc import Sequence

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.games.layout import Strategy
from nashcheck.verify.equilibria.solution import Solution
from nashcheck.verify.equilibria.two_players.components import nash_subsets


class EquilibriumSet:
    """A union of products of polytopes, one polytope for each player. Needs a complete solution."""

    def __init__(self, solution: Solution) -> None:
        profiles = solution.profiles
        subsets: Sequence[Sequence[list[Strategy]]]
        subsets = nash_subsets(profiles) if len(solution.game.players) == 2 else [[[x] for x in p] for p in profiles]
        if len(solution.game.players) == 1:
            subsets = [[[x for (x,) in profiles]]]
        self.pieces = [[np.array(corners, dtype=float) for corners in subset] for subset in subsets]

    def distance(self, strategies: Sequence[Floats]) -> float:
        squares = (sum(map(_squared_distance, piece, strategies)) for piece in self.pieces)
        return float(min(squares) ** 0.5)


def _squared_distance(corners: Floats, point: Floats) -> float:
    offsets = (corners - point).T
    if len(corners) > 1:
        from scipy.optimize import nnls  # It is slow to load.

        # Weights w >= 0 that minimise |offsets w|^2 + (sum w - 1)^2 point at the nearest point of the hull.
        weights = nnls(np.vstack([offsets, np.ones(len(corners))]), np.r_[np.zeros(len(point)), 1])[0]
        offsets = offsets @ (weights / weights.sum())
    return float((offsets**2).sum())
