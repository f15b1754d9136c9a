"""One player's totals where play can loop at no cost, by merging the states of each such loop (de Alfaro, 1997).

An *end component* is a strongly connected set of states, with unpaid actions that never leave it. The player can get
from any of its states to any other for nothing, so all have one value: that of the best way out, or 0 for staying.

Merging any other states can only raise the values. That bounds them from above on a *plateau*, where play can linger
for so long that no margin for each step is small enough.
"""

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.sparse.csgraph import connected_components

from nashcheck.core.arrays import Floats, Indices
from nashcheck.core.budget import Budget
from nashcheck.verify.equilibria.stochastic.within.contest import Contest, distances
from nashcheck.verify.equilibria.stochastic.within.sweeps import drop_leaving


def end_components(process: Contest, budget: Budget) -> Indices:
    """A label by state, for the largest ones. A state that is in none has a label of its own."""
    moves, owners, count = process.transitions, process.owners, len(process.shapes)
    kept, backwards, entries = process.rewards == 0, moves.tocsc(), moves.tocoo()
    starts, sources = backwards.indptr.astype(np.int64), backwards.indices.astype(np.int64)
    actions, targets = entries.row, entries.col
    while True:
        budget.tick(len(actions) // 20)
        counts = np.bincount(owners[kept], minlength=count)
        lost = np.flatnonzero(counts == 0)
        drop_leaving(starts, sources, owners, kept, counts, np.resize(lost, count), len(lost))
        actions, targets = actions[kept[actions]], targets[kept[actions]]
        graph = csr_array((np.ones(len(actions)), (owners[actions], targets)), shape=(count, count))
        labels = connected_components(graph, connection="strong")[1]
        if not len(crossing := actions[labels[owners[actions]] != labels[targets]]):
            return np.asarray(labels)
        kept[crossing] = False


def plateaus(process: Contest, values: Floats, share: float) -> Indices:
    """A label by state, which those share that are linked and whose positive values differ by less than a `share`."""
    entries = process.transitions.tocoo()
    here, there = process.owners[entries.row], entries.col
    level = abs(values[here] - values[there]) < share * values[here]
    graph = csr_array((np.ones(level.sum()), (here[level], there[level])), shape=(len(values),) * 2)
    return np.asarray(connected_components(graph, directed=False)[1])


class Quotient:
    """`merged` has a state for each of the `labels`, and then one for the end, to which staying leads."""

    def __init__(self, process: Contest, labels: Indices) -> None:
        self._process, self.labels = process, labels
        count, moves, homes = int(labels.max()) + 1, process.transitions, labels[process.owners]
        leaves = np.logical_or.reduceat(labels[moves.indices] != homes.repeat(np.diff(moves.indptr)), moves.indptr[:-1])
        self._inner = ~leaves & (process.rewards == 0)
        outer, loops = np.flatnonzero(~self._inner), np.unique(homes[self._inner])
        states = np.r_[homes[outer], loops, count]
        order, stays = states.argsort(kind="stable"), len(loops) + 1
        # For each merged action, the one that it stands for, or -1 for staying.
        self._actions = np.r_[outer, np.full(stays, -1)][order]
        leaving = csr_array((moves.data, self.labels[moves.indices], moves.indptr), shape=(moves.shape[0], count + 1))
        staying = csr_array((np.ones(stays), np.full(stays, count), np.arange(stays + 1)), shape=(stays, count + 1))
        rewards, transitions = np.append(process.rewards, 0), vstack([leaving[outer], staying], format="csr")[order]
        ended = np.arange(count + 1) == count
        self.merged = Contest(np.bincount(states)[:, None], rewards[self._actions], transitions, 1.0, ended)

    def lifted(self, merged_policy: Floats) -> Floats:
        """In each end component, play makes for the state with the chosen way out."""
        process, moves, owners = self._process, self._process.transitions, self._process.owners
        exits = self._actions[(merged_policy > 0) & (self._actions >= 0)]
        inner = np.flatnonzero(self._inner)
        starts = np.searchsorted(owners[inner], np.arange(len(process.shapes) + 1))
        steps = np.minimum(distances(moves[inner], starts, owners[exits]), len(starts))
        can_approach = np.minimum.reduceat(steps[moves.indices], moves.indptr[:-1]) < steps[owners]
        costs = np.where(self._inner, moves @ steps + 2 * len(starts) * ~can_approach, np.inf)
        costs[exits] = -1
        policy = np.zeros(len(owners))
        policy[np.lexsort((costs, owners))[process.joint_starts[:-1]]] = 1
        return policy
