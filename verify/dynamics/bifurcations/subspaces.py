"""The affine subspaces that a field keeps to, at every value of the parameter.

They are the faces of the simplex, the points that some symmetries fix, where those meet, and single points that are
always at rest. A branch is traced within the smallest that holds it, where a point at which the symmetry breaks is
an ordinary point.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import islice, permutations, product
from typing import TypeAlias

import numpy as np
import scipy
import sympy
from numpy.typing import NDArray

from nashcheck.core.arrays import Exact, Floats
from nashcheck.verify.dynamics.bifurcations.family import Family

# σ, with F(v[σ]) = F(v)[σ].
Symmetry: TypeAlias = list[int]
# A 5x5 game has 28,800 relabellings. Any symmetries will do: they need not be all, or form a group.
_MOST_RELABELLINGS, _MOST_SYMMETRIES = 30_000, 240
# Coordinates of a computed rest point that are this close are taken to be equal. A wrong guess proves nothing false.
_SAME = 1e-8
_LARGEST_DENOMINATOR = 1000


@dataclass(frozen=True, eq=False)
class Subspace:
    """The states `origin + basis @ a`, exactly. Their entries at `free` are a itself."""

    origin: Exact
    basis: Exact
    free: list[int]

    @property
    def dimension(self) -> int:
        return len(self.free)

    @cached_property
    def used(self) -> NDArray[np.bool_]:
        """Which entries are not always 0."""
        return np.asarray((self.origin != 0) | (self.basis != 0).any(axis=1))

    @cached_property
    def axes(self) -> Floats:
        """An orthonormal basis."""
        return np.linalg.qr(self.basis.astype(float))[0]

    @cached_property
    def directions(self) -> Floats:
        """The axes and then the parameter's direction, for points."""
        return np.asarray(scipy.linalg.block_diag(self.axes, 1.0))

    def nearest(self, points: Floats) -> Floats:
        origin = np.append(self.origin.astype(float), 0)
        return np.asarray(origin + (points - origin) @ self.directions @ self.directions.T)

    def is_fixed_by(self, symmetry: Symmetry) -> bool:
        return np.array_equal(self.origin[symmetry], self.origin) and np.array_equal(self.basis[symmetry], self.basis)

    def is_kept_by(self, symmetry: Symmetry) -> bool:
        """Whether it maps the subspace's directions to themselves."""
        moved = self.basis[symmetry]
        return np.array_equal(self.basis @ moved[self.free], moved)


class Subspaces:
    def __init__(self, field: Family) -> None:
        self.field, self._made = field, dict[object, Subspace]()
        self.symmetries = list(islice(_symmetries(field), _MOST_SYMMETRIES))
        self._constant: dict[object, Subspace | None] = {}
        self.whole = self.fixed([], [])

    def fixed(self, symmetries: Sequence[Symmetry], unplayed: Iterable[int]) -> Subspace:
        """The states that the symmetries fix, within the face that lacks the `unplayed` actions."""
        field, orbits = self.field, self._orbits(symmetries)
        key = (tuple(orbits), frozenset(orbits[a] for a in unplayed))
        if key not in self._made:
            unit = np.eye(field.size + 1, dtype=int)
            rows = [unit[block].sum(axis=0) + unit[-1] * (not field.logits) for block in field.blocks]
            rows += [unit[i] - unit[orbit] * (orbit not in key[1]) for i, orbit in enumerate(orbits)]
            reduced, pivots = sympy.Matrix(rows).rref()
            solved, free = np.array(reduced[: len(pivots), :]), [i for i in range(field.size) if i not in pivots]
            origin, basis = np.array(sympy.zeros(field.size, 1))[:, 0], np.array(sympy.eye(field.size))[:, free]
            origin[list(pivots)], basis[list(pivots)] = solved[:, -1], -solved[:, free]
            self._made[key] = Subspace(origin, basis, free)
        return self._made[key]

    def _orbits(self, symmetries: Sequence[Symmetry]) -> list[int]:
        """For each entry of the state, the first that the symmetries can take it to."""
        first, before = np.arange(self.field.size), np.zeros(0, int)
        while not np.array_equal(first, before):
            before, first = first, np.min([first, *(first[symmetry] for symmetry in symmetries)], axis=0)
        return list(map(int, first))

    def _shape(self, point: Floats) -> tuple[list[Symmetry], list[int]]:
        own = [symmetry for symmetry in self.symmetries if abs(point[symmetry] - point[:-1]).max() < _SAME]
        return own, [a for a in range(self.field.actions) if self.field.has_faces and abs(point[a]) < _SAME]

    def smallest(self, point: Floats) -> Subspace:
        return self.fixed(*self._shape(point))

    def constant(self, space: Subspace, point: Floats) -> Subspace | None:
        """The point's state as a subspace of its own, if it is rational and at rest at every value."""
        free = tuple(Fraction(v).limit_denominator(_LARGEST_DENOMINATOR) for v in point[space.free])
        if not free or abs(np.array(free, dtype=float) - point[space.free]).max() > _SAME:
            return None
        if (space, free) not in self._constant:
            state = space.origin + space.basis @ np.array(list(map(sympy.Rational, free)))
            at_rest = self.field.is_always_at_rest(list(state))
            self._constant[space, free] = Subspace(state, space.basis[:, :0], []) if at_rest else None
        return self._constant[space, free]

    def around(self, point: Floats) -> list[Subspace]:
        """Those that hold the point, the largest first. In one of them a multiple eigenvalue is usually simple."""
        own, unplayed = self._shape(point)
        groups = [[], own, *([symmetry] for symmetry in own)]
        groups += [[symmetry for symmetry in own if symmetry[a] == a] for a in range(self.field.actions)]
        found = []
        for group in groups:
            orbits = self._orbits(group)
            faces = [[], unplayed, *([b for b in unplayed if orbits[b] != orbits[a]] for a in unplayed)]
            found += [self.fixed(group, face) for face in faces]
        return sorted(dict.fromkeys(found), key=lambda space: -space.dimension)

    def searched(self) -> Iterator[Subspace]:
        """Where to look for rest points. Branch points are proved from the smaller subspace, so those come first."""
        if self.field.has_faces:
            choices = (islice(product([True, False], repeat=n), 2**n - 1) for n in self.field.counts)
            for played in sorted(product(*choices), key=lambda masks: sum(map(sum, masks)))[:-1]:
                yield self.fixed([], np.flatnonzero(~np.concatenate(played)))
        yield from dict.fromkeys([self.fixed(self.symmetries, []), self.whole])


def _symmetries(field: Family) -> Iterator[Symmetry]:
    """Relabellings of actions and populations that keep the payoffs, each checked on the field's own expressions."""
    codes: dict[sympy.Expr, int] = {}
    tables = np.array([codes.setdefault(entry, len(codes)) for entry in field.tables.flat]).reshape(field.tables.shape)
    counts = field.counts
    if math.prod(map(math.factorial, counts)) > _MOST_RELABELLINGS:
        within: list[tuple[Sequence[int], ...]] = [tuple(map(range, counts))]
    else:
        within = list(product(*(permutations(range(n)) for n in counts)))
    orders = (order for order in permutations(range(len(counts))) if [counts[k] for k in order] == counts)
    relabellings = ((order, labels) for order in orders for labels in within)
    for order, labels in islice(relabellings, 1, _MOST_RELABELLINGS):
        moved = tables[list(order)].transpose(0, *np.add(order, 1)) if len(order) > 1 else tables
        if not np.array_equal([own[field.values.relabelled_cells(labels)] for own in moved], tables):
            continue
        actions = [int(field.blocks[k][a]) for k, own in zip(order, labels, strict=True) for a in own]
        symmetry = [*actions, *(a + field.actions for a in actions)][: field.size]
        swap = dict(zip([*field.state, *field.x], [*field.state[symmetry], *field.x[actions]], strict=True))
        pairs = zip((rate.xreplace(swap) for rate in field.rates), field.rates[symmetry], strict=True)
        if all(mine == theirs or sympy.expand(mine - theirs) == 0 for mine, theirs in pairs):
            yield symmetry
