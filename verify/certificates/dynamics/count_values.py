"""The action values of one population whose members meet in groups, in a game by counts."""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate
from operator import mul

import numpy as np
from flint import fmpq

from nashcheck.core import limits
from nashcheck.core.arrays import Indices
from nashcheck.core.programs.arithmetic import Arithmetic, Vector
from nashcheck.games.normal.counts import SymmetricGame, orderings, splits
from nashcheck.verify.algebra.rigorous import RIGOROUS
from nashcheck.verify.certificates.dynamics.action_values import MatrixValues

# Each payoff adds a product of polynomials to the flow, so with more of them it is not multiplied out.
_MOST_EXPANDED = 200


class CountValues(MatrixValues):
    """Expected payoffs against m opponents who each play x. The one table is as `SymmetricGame.payoffs`.

        u_a(x) = Σ_c payoff[a, c] · m! / Π c_b! · Π x_b^c_b,   over the counts c that sum to m.

    These are the values of the expanded game where everyone plays x, so they tell symmetric equilibria alike.
    Advantages are of each payoff over the most that the player could earn against the same counts.
    """

    def __init__(self, game: SymmetricGame, advantages: bool = False) -> None:
        if len(game.players) > limits.GROUP or game.payoffs.size > limits.GROUP_PAYOFFS:
            raise ValueError(
                f"a flow is analysed for up to {limits.GROUP} players and {limits.GROUP_PAYOFFS:,} payoffs by counts, "
                f"and the game has {len(game.players):,} and {game.payoffs.size:,}"
            )
        super().__init__([game.advantages if advantages else game.payoffs])
        self.players = len(game.players)
        self.degree = self.players - 1 if game.payoffs.size <= _MOST_EXPANDED else math.inf
        self._counts = {m: np.array(list(splits(m, self.counts[0]))) for m in (self.players - 1, self.players - 2)}
        self._orderings: dict[tuple[Arithmetic, int], Vector] = {}

    def __getstate__(self) -> dict[str, object]:
        return super().__getstate__() | {"_orderings": {}}

    def _chances(self, arithmetic: Arithmetic, x: Vector, opponents: int) -> Vector:
        """Those of each of the `splits` of so many opponents."""
        counts = self._counts[opponents]
        if (key := (arithmetic, opponents)) not in self._orderings:
            self._orderings[key] = arithmetic.table(np.array([Fraction(orderings(c)) for c in counts.tolist()]))
        powers = (arithmetic.vector(accumulate([p] * opponents, mul, initial=p * 0 + 1)) for p in x)
        products = math.prod(own[column] for own, column in zip(powers, counts.T, strict=True))
        return np.asarray((np.transpose(products) * self._orderings[key]).T)

    def __call__(self, arithmetic: Arithmetic, policies: Sequence[Vector]) -> list[Vector]:
        (table,), (x,) = self.tables_in(arithmetic), policies
        return [np.tensordot(table, self._chances(arithmetic, x, self.players - 1), 1)]

    def slopes(self, arithmetic: Arithmetic, policies: Sequence[Vector]) -> list[dict[int, Vector]]:
        """∂u_a/∂x_b is m times what a earns when one opponent takes b, and the others play x."""
        (table,), (x,), m = self.tables_in(arithmetic), policies, self.players - 1
        # Adding one to a count keeps the lexicographic order.
        chances = self._chances(arithmetic, x, m - 1)
        return [{0: np.transpose([table[:, taken > 0] @ chances for taken in self._counts[m].T]) * m}]

    def relabelled_cells(self, labels: Sequence[Sequence[int]]) -> tuple[Indices, ...]:
        moved = self._counts[self.players - 1][:, list(labels[0])]
        return np.ix_(np.array(labels[0]), np.lexsort(moved.T[::-1]))

    def extremes(self, least: Sequence[Sequence[fmpq]]) -> list[Vector]:
        """Let each opponent draw from `least`, or with the chance that is left over, from what x adds to it.

        Unless all of them draw from `least`, nothing is known of the counts, so there is a column for each.
        """
        (table,), (known,) = self.tables_in(RIGOROUS), self(RIGOROUS, list(map(RIGOROUS.vector, least)))
        return [known[:, None] + table * (1 - sum(least[0]) ** (self.players - 1))]
