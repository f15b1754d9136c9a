"""The game within the face of an equilibrium: what the theorems that need no Jacobian ask about it."""

from dataclasses import dataclass

import sympy
from sympy.polys.matrices import DomainMatrix

from nashcheck.verify.algebra.evaluation import exactly
from nashcheck.verify.algebra.wording import factored
from nashcheck.verify.dynamics.flows.system import Strategies, System
from nashcheck.verify.dynamics.rest_points.local import supports_of


@dataclass(frozen=True)
class FaceGame:
    """`margins` are what each unplayed action loses. If all are positive, the equilibrium is quasi-strict.

    `slopes` is K = Bᵀ DU B, the derivative of the played actions' payoff differences within the face. It is constant
    there if one population plays itself, which makes the face `single`, or if two populations are `mixing`. For two
    it is [[0, P], [Q, 0]], and where Qᵀ = `ratio` P, the face is a weighted zero-sum game if the ratio is negative, and
    a weighted potential game if it is positive.
    """

    margins: list[sympy.Expr]
    slopes: sympy.Matrix
    mixing: list[int]
    single: bool
    ratio: sympy.Expr | None

    @property
    def is_linear(self) -> bool:
        """Whether someone mixes, and the slopes are constant within the face."""
        return len(self.mixing) == (1 if self.single else 2)

    @property
    def determinant(self) -> sympy.Expr:
        return characteristic_coefficients(self.slopes)[-1]

    @property
    def is_symmetric(self) -> bool:
        """A `single` face then has a potential."""
        return all(factored(gap) == 0 for gap in self.slopes.T - self.slopes)


def face_game(system: System, strategies: Strategies) -> FaceGame:
    supports, margins = supports_of(strategies), []
    for u, support in zip(system.payoffs(strategies), supports, strict=True):
        margins += [factored(u[support[0]] - other) for a, other in enumerate(u) if a not in support]
    slopes = sympy.Matrix(system.difference_slopes(strategies, supports, exactly)).applyfunc(factored)
    mixing, ratio = [k for k, support in enumerate(supports) if len(support) > 1], None
    if len(mixing) == 2:
        split = len(supports[mixing[0]]) - 1
        pairs = zip(slopes[:split, split:], slopes[split:, :split].T, strict=True)
        ratios = {factored(q / p) if p != 0 else None for p, q in pairs if p != 0 or q != 0}
        ratio = ratios.pop() if len(ratios) == 1 else None
    single = len(supports) == 1 and len(system.game.players) == 2
    return FaceGame(margins=margins, slopes=slopes, mixing=mixing, single=single, ratio=ratio)


def characteristic_coefficients(matrix: sympy.Matrix) -> list[sympy.Expr]:
    """Highest first. A symmetric matrix has no positive eigenvalue exactly when none of them is negative."""
    if not matrix.rows:
        return [sympy.S.One]
    entries = DomainMatrix.from_Matrix(matrix, field=True)
    return list(map(entries.domain.to_sympy, entries.charpoly()))
