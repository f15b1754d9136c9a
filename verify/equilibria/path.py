"""The path of logit equilibria, policy ∝ prior × exp(λ value), followed from λ = 0 by arclength (Turocy, 2005)."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.budget import Budget

_LARGEST_PRECISION = 1e11


class PathJacobian(NamedTuple):
    """Of the path's equations about a point. `solve` inverts their Jacobian by all but t, whose determinant has `sign`.

    Each action is compared with the likeliest at its decision point, which keeps the equations nearly linear however
    large λ is. So `residual_at` belongs to this point too.
    """

    residual: Floats
    residual_at: Callable[[Floats], Floats]
    by_time: Floats
    solve: Callable[[Floats], Floats]
    sign: float


class _Landing(NamedTuple):
    point: Floats
    tangent: Floats  # Oriented by the Jacobian's determinant, so that it keeps its sense through turns.
    strain: float  # About 1 for a step of a good length.


def precision_at(point: Floats) -> float:
    return math.expm1(min(point[-1], 99))


class LogitPath(ABC):
    """A point holds the log probabilities, then any more unknowns of the form of game, then t = log(1 + λ).

    `cost` is the work of one linearisation.
    """

    log_prior: Floats
    cost: int

    def _start(self) -> Floats:
        return np.append(self.log_prior, 0)

    @abstractmethod
    def _linearised(self, point: Floats) -> PathJacobian:
        """Raises LinAlgError where the Jacobian is singular."""

    @abstractmethod
    def response(self, point: Floats) -> Floats:
        """The logit response to the point's probabilities, from those and λ alone."""

    def policy(self, point: Floats) -> Floats:
        return np.asarray(np.exp(np.minimum(point[: len(self.log_prior)], 1)))

    def _land(self, point: Floats, normal: Floats) -> _Landing | None:
        """Newton steps back onto the path, within the plane across `normal`, with one Jacobian."""
        residual, residual_at, by_time, solve, sign = self._linearised(point)
        tangent, weights = np.append(solve(-by_time), 1), self._weights(point)
        sizes: list[float] = []
        for _ in range(12):
            change = np.append(solve(-residual), 0)
            change -= tangent * (normal @ change) / (normal @ tangent)
            sizes.append(float(abs(change * weights).max()))
            if not sizes[-1] < (0.7 * sizes[-2] if sizes[1:] else 0.5):
                return None
            point = point + change
            if sizes[-1] < 1e-3:
                contraction = sizes[1] / sizes[0] if sizes[1:] else 0
                return _Landing(point, sign * tangent, max(sizes[0] / 0.1, contraction / 0.25) ** 0.5)
            residual = residual_at(point)
        return None

    def _weights(self, point: Floats) -> Floats:
        """How much each coordinate matters. The logarithm of an unplayed action matters only in proportion."""
        logs = point[: len(self.log_prior)]
        return np.concatenate([1 / (1 + abs(logs)), np.ones(len(point) - len(logs))])

    def point_at(self, precision: float, budget: Budget) -> Floats | None:
        """Where the path first reaches this λ, to the accuracy of floats. None if it is lost before."""
        goal = math.log1p(precision)
        for before, after in pairwise(self.points(budget, 10**5)):
            if after[-1] >= goal:
                point = before + (after - before) * (goal - before[-1]) / (after[-1] - before[-1])
                for _ in range(6):
                    if (landing := self._land(point, np.eye(1, len(point), len(point) - 1)[0])) is None:
                        return None
                    point = landing.point
                return np.asarray(point)
        return None

    def points(self, budget: Budget, most_steps: int) -> Iterator[Floats]:
        """A point for each step. The iteration ends early if the path is lost."""
        point = self._start()
        start = self._land(point, np.eye(1, len(point), len(point) - 1)[0])
        if start is None:
            return
        sense, tangent, step = np.sign(start.tangent[-1]), start.tangent * np.sign(start.tangent[-1]), 0.5
        yield point
        for _ in range(most_steps):
            budget.tick(2 * self.cost)
            budget.work += 1
            weights = self._weights(point)
            tangent = tangent / abs(tangent * weights).max()
            normal = tangent * weights**2
            try:
                landing = self._land(point + step * tangent, normal)
            except np.linalg.LinAlgError:
                landing = None
            reversed_ = landing is not None and sense * (landing.tangent @ normal) < 0
            # A reversal means a jump to another branch, unless short steps show a true bifurcation.
            if landing is None or (reversed_ and step > 1e-3):
                step /= 2
                if step < 1e-6:
                    return
                continue
            sense = -sense if reversed_ else sense
            point, tangent = landing.point, sense * landing.tangent
            step = min(step / min(max(landing.strain, 0.5), 2), 0.7)
            if not -0.01 < point[-1] < math.log(_LARGEST_PRECISION):
                return
            yield point
