"""The vertices of a best-response polyhedron, as formulas, with the parameters for which each is one.

Against the strategy x, the other player's action j earns (M x)_j. The polyhedron is {(x, v): x in the simplex,
M x <= v}. A vertex with support S solves (M x)_j = v for j in some set T of the same size, with sum(x) = 1, and that
system is regular. So the pairs (S, T) give every vertex for all parameters, however degenerate the game is there.

See Avis, Rosenberg, Savani and von Stengel (2010), "Enumeration of Nash equilibria for two-player games".
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TypeAlias

from flint import fmpq_mpoly

from nashcheck.core.arrays import Exact
from nashcheck.verify.algebra.polynomials import NONNEGATIVE, NONZERO, POSITIVE, ZERO, Region
from nashcheck.verify.equilibria.parametric.space import ParameterSpace

Actions: TypeAlias = tuple[int, ...]


@dataclass(frozen=True)
class Vertex:
    """x = weights / total. With the polyhedron's `scale`, v = value / (total scale), and v - M x likewise `slacks`."""

    tight: Actions
    weights: tuple[fmpq_mpoly, ...]
    total: fmpq_mpoly
    value: fmpq_mpoly
    slacks: tuple[fmpq_mpoly, ...]
    region: Region


class Polyhedron:
    """`payoffs` is M, and `matrix / scale` is M in polynomials."""

    def __init__(self, space: ParameterSpace, payoffs: Exact) -> None:
        self.space, self.scale = space, space.ring.one
        fractions = [list(map(space.ring.fraction, row)) for row in payoffs]
        for _, bottom in (pair for row in fractions for pair in row):
            self.scale *= bottom / bottom.gcd(self.scale)
        self.matrix = [[top * (self.scale / bottom) for top, bottom in row] for row in fractions]
        self._vertices: dict[Actions, list[Vertex]] = {}

    def vertices(self, support: Actions) -> list[Vertex]:
        if support not in self._vertices:
            found = (self._vertex(support, tight) for tight in combinations(range(len(self.matrix)), len(support)))
            self._vertices[support] = [vertex for vertex in found if vertex.region]
        return self._vertices[support]

    def answered_by(self, support: Actions, replies: Actions) -> list[tuple[Vertex, Region]]:
        """Each vertex with this support, and where all of `replies` are best against it.

        Where several T give the same point, only the first keeps it.
        """
        space, found = self.space, []
        ordered = sorted(self.vertices(support), key=lambda vertex: len(set(replies) - set(vertex.tight)))
        for index, vertex in enumerate(ordered):
            region = self.tied(vertex, replies, vertex.region)
            for earlier in ordered[:index]:
                same = space.where(self.tied(vertex, earlier.tight, region), [earlier.total], NONZERO)
                region = space.difference(region, same)
            if region:
                found.append((vertex, region))
        return found

    def tied(self, vertex: Vertex, replies: Sequence[int], region: Region) -> Region:
        """The part of the region in which these are best replies."""
        for reply in replies:
            slack = vertex.slacks[reply]
            # In lowest terms, since the same formula may hold, by another T, where this `total` is 0.
            region = self.space.where(region, [slack / slack.gcd(vertex.total)], ZERO)
        return region

    def _vertex(self, support: Actions, tight: Actions) -> Vertex:
        space, ring, matrix = self.space, self.space.ring, self.matrix
        space.budget.tick(10 * len(support) ** 4)
        # By Cramer's rule, x is proportional to the signed minors of the differences between the tight rows.
        differences = [[matrix[j][i] - matrix[tight[0]][i] for i in support] for j in tight[1:]]
        weights = [ring.zero] * len(matrix[0])
        for place, i in enumerate(support):
            weights[i] = (-1) ** place * ring.determinant([row[:place] + row[place + 1 :] for row in differences])
        total = sum(weights, ring.zero)
        earned = [sum((row[i] * weights[i] for i in support), ring.zero) for row in matrix]
        slacks = tuple(earned[tight[0]] - own for own in earned)
        region = space.where(space.allowed, [total, self.scale], NONZERO)
        for i in support:
            region = space.where(region, [weights[i], total], POSITIVE)
        for slack in slacks:
            region = space.where(region, [slack, total, self.scale], NONNEGATIVE)
        return Vertex(tight, tuple(weights), total, earned[tight[0]], slacks, region)
