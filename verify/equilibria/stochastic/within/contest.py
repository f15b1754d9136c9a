"""Games with one stream of rewards, as arrays of floats."""

import copy
import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csc_array, csr_array
from scipy.sparse.csgraph import dijkstra, reverse_cuthill_mckee

from nashcheck.core.arrays import Floats, Indices, frozen, ranges
from nashcheck.games.stochastic.flat_policy import Role
from nashcheck.verify.equilibria.stochastic.chains import Mask, Sparse
from nashcheck.verify.equilibria.stochastic.within.sweeps import Places, SparseMoves

# In a square grid, a move spans about the root of the number of states. This many times that is still narrow.
_NARROW = 4


class Tour(NamedTuple):
    """The states that have values to find, with their joint actions and slots, in the order of a sweep.

    The `transitions` go by that order, so that memory is read in turn. All other states are one more, whose value is 0.
    """

    states: Indices | slice
    joints: Indices | slice
    slots: Indices | slice
    transitions: Sparse


@dataclass(frozen=True)
class Contest:
    """The first player seeks the `rewards`, and a second, if `shapes` has a column for one, seeks to deny them.

    `rewards` and `transitions` have a row for each joint action. `ended` is None unless the rewards are totalled.
    A policy is flat: each player's probabilities in turn, state by state.
    """

    shapes: Indices
    rewards: Floats
    transitions: Sparse
    gamma: float
    ended: Mask | None

    @property
    def players(self) -> int:
        return int(self.shapes.shape[1])

    @cached_property
    def joint_starts(self) -> Indices:
        return np.append(0, self.shapes.prod(axis=1).cumsum())

    @cached_property
    def owners(self) -> Indices:
        """The state of each joint action."""
        return np.arange(len(self.shapes)).repeat(np.diff(self.joint_starts))

    @cached_property
    def depths(self) -> Floats:
        """The fewest moves to an end, or if the rewards are not totalled, to the last state."""
        targets = np.array([len(self.shapes) - 1]) if self.ended is None else np.flatnonzero(self.ended)
        return distances(self.transitions, self.joint_starts, targets)

    @cached_property
    def depth(self) -> int:
        return int(self.depths.max(where=np.isfinite(self.depths), initial=1))

    @cached_property
    def tour(self) -> Tour:
        """Totals are swept from the end backwards, the way that values spread."""
        if self.ended is None:
            return Tour(slice(None), slice(None), slice(None), self.transitions)
        live = np.flatnonzero(~self.ended & np.isfinite(self.depths))
        order = live[self.depths[live].argsort(kind="stable")]
        positions = np.full(len(self.shapes), len(order), dtype=np.int32)
        positions[order] = np.arange(len(order))
        joints, slots = (
            ranges((sizes.cumsum() - sizes)[order], sizes[order])
            for sizes in (self.shapes.prod(axis=1), self.shapes.sum(axis=1))
        )
        rows = self.transitions[joints]
        moves = csr_array((rows.data, positions[rows.indices], rows.indptr), shape=(len(joints), len(order) + 1))
        return Tour(order, joints, slots, moves)

    @cached_property
    def is_narrow(self) -> bool:
        """Whether the states can be lined up so that moves are as short as in a grid. Then LU factors are sparse."""
        sizes, moves = self.shapes[self.tour.states].prod(axis=1), self.tour.transitions
        count, starts = len(sizes), moves.indptr[np.append(0, sizes.cumsum())]
        links = csr_array((np.ones(moves.nnz, dtype=bool), moves.indices, starts), shape=(count, moves.shape[1]))
        links = links[:, :count].tocoo().tocsr()
        places, (sources, targets) = reverse_cuthill_mckee(links).argsort(), links.nonzero()
        return bool(abs(places[sources] - places[targets]).sum() <= _NARROW * math.sqrt(count) * len(sources))

    def swept(self) -> tuple[Places, SparseMoves]:
        """The `tour`, always in the same types, as each other one would be compiled anew."""
        shapes, moves = np.array(self.shapes[self.tour.states], dtype=np.int64, order="C"), self.tour.transitions
        firsts = (np.append(0, sizes.cumsum()) for sizes in (shapes.prod(axis=1), shapes.sum(axis=1)))
        unsigned = (each.astype(np.int32, copy=False).view(np.uint32) for each in (moves.indptr, moves.indices))
        parts = (self.rewards[self.tour.joints], *unsigned, moves.data)
        return Places(shapes, *firsts), SparseMoves(*(frozen(np.ascontiguousarray(each).view()) for each in parts))

    def first_actions(self) -> Floats:
        ends = np.cumsum(self.shapes)
        policy = np.zeros(ends[-1])
        policy[ends - self.shapes.ravel()] = 1
        return policy

    def paying(self, rewards: Floats) -> Self:
        """With other rewards. What is known of the moves is kept."""
        other = copy.copy(self)
        vars(other).update(rewards=rewards)
        return other

    def mixed(self, role: Role, weights: Floats) -> "Contest":
        """What the player in this role faces, if the others give each joint action this weight."""
        gather = csc_array((weights, role.played, role.gather.indptr), shape=role.gather.shape).tocsr()
        return self._gathered(gather, role.sizes)

    def following(self, policy: Floats) -> "Contest":
        """Of one player: with the policy's mixture as the only action."""
        rows = (policy.copy(), np.arange(len(policy), dtype=np.int32), self.joint_starts.astype(np.int32))
        return self._gathered(csr_array(rows), np.ones(len(self.shapes), dtype=np.int64))

    def _gathered(self, gather: Sparse, sizes: Indices) -> "Contest":
        gather.eliminate_zeros()
        return Contest(sizes[:, None], gather @ self.rewards, gather @ self.transitions, self.gamma, self.ended)


def distances(transitions: Sparse, joint_starts: Indices, targets: Indices) -> Floats:
    """The fewest moves from each state to one of the targets."""
    links = (np.ones(transitions.nnz, dtype=bool), transitions.indices, transitions.indptr[joint_starts])
    backwards = csr_array(links, shape=(transitions.shape[1],) * 2).T.tocsr()
    backwards.sum_duplicates()
    return np.asarray(dijkstra(backwards, indices=targets, min_only=True))
