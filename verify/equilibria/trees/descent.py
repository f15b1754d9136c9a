"""An equilibrium of a large tree of two players, by linear programs in turn (Mangasarian and Stone, 1964).

In the problem of `sequence_program`, the constraints w ≥ 0 fall into two sides that share no variable: each has one
player's plan, and the prices that bound the other's values. The equilibria are where Σ c_s z_s w_s is 0, for any
positive c; with c = 1, its least value over the prices is NashConv. With one side held, that sum is linear in the
other. So each side in turn takes its best vertex, which changes thousands of sequences in one step, where Lemke's path
needs pivots for each.

The sum may stall above 0. Each descent therefore starts from regret matching, and on a stall the weights c of the terms
that are left go up. It may still fail, and what it finds is only a candidate.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from flint import fmpq
from numpy.typing import NDArray
from scipy import sparse

from nashcheck.core.arrays import Floats, Indices
from nashcheck.core.budget import Budget
from nashcheck.verify.equilibria.highs import basis_in, configured, run_watched
from nashcheck.verify.equilibria.trees.elimination import Sparse, solve_sparse
from nashcheck.verify.equilibria.trees.lemke import Problem

# The steps of regret matching before each descent, and the most linear programs in one.
_REGRET_STEPS, _MOST_PROGRAMS = (256, 512, 1024, 2048, 4096, 8192), 40
# Until its first stall, a descent leaves out the actions that regret matching plays less than this.
_RARE = 1e-3
# The sum has stalled if a step leaves this share of it. The terms that are left then weigh so many times as much.
_STALLED, _HEAVIER = 0.9, 4
# Payoffs are scaled to about 1, so a smaller term may be a rounded 0.
_NEGLIGIBLE = 1e-10
_PRIMAL_SIMPLEX = 4
_ZERO = fmpq(0)


def descend(
    problem: Problem, starts: Indices, before: Indices, sides: Sequence[Indices], budget: Budget
) -> Sparse | None:
    """An exact solution, if one is found. `sides` has the variables of each; their rows are the other's variables."""
    matrix, q, n = problem.in_floats().tocsr(), problem.q_in_floats(), int(starts[-1]) + 2
    for plans in _regret_matching(matrix[:n, :n], starts, before, budget):
        z, w, weights = np.zeros((3, len(q)))
        last = np.inf
        z[:n], w[:n], played = plans
        weights[:n] = 1
        programs = [_Side(matrix, q, own, other, n) for own, other in (sides, sides[::-1])]
        for side in programs:
            side.allow(played > 0)
        for step in range(_MOST_PROGRAMS):
            if not programs[step % 2].minimise(weights, z, w, budget):
                break
            left = (z * w > _NEGLIGIBLE) & (weights > 0)
            if step and not left.any():
                if found := _exactly(problem, programs, n, budget):
                    return found
                break
            if (total := float(weights @ (z * w))) > _STALLED * last:
                weights[left] *= _HEAVIER
                total = np.inf
                for side in programs:
                    side.allow(np.ones(n, dtype=bool))
            last = total
    return None


class _Side:
    """A linear program that keeps its basis from one cost to the next."""

    def __init__(self, matrix: sparse.csr_array, q: Floats, own: Indices, rows: Indices, sequences: int) -> None:
        self.own, self.rows, self.highs = own, rows, configured({})
        self._block, self._plan = matrix[rows][:, own], own[own < sequences]
        block, low = self._block, np.where(rows < sequences, -np.inf, q[rows])
        self.highs.addVars(len(own), np.where(own < sequences, 0, -np.inf), np.full(len(own), np.inf))
        self.highs.addRows(len(rows), low, q[rows], block.nnz, block.indptr[:-1], block.indices, block.data)

    def allow(self, sequences: NDArray[np.bool_]) -> None:
        size, ceilings = len(self._plan), np.where(sequences[self._plan], np.inf, 0)
        self.highs.changeColsBounds(size, np.arange(size, dtype=np.int32), np.zeros(size), ceilings)

    def minimise(self, weights: Floats, z: Floats, w: Floats, budget: Budget) -> bool:
        """Writes this side's z, and the w that they give the other side's sequences."""
        highs, size, pivot_cost = self.highs, len(self.own), 20 + self._block.nnz // 1000
        budget.tick(self._block.nnz)
        budget.work += 1
        costs = (weights * w)[self.own] - (weights * z)[self.rows] @ self._block
        highs.changeColsCost(size, np.arange(size, dtype=np.int32), costs)
        affordable = (budget.work_limit - budget.spent) / pivot_cost
        highs.setOptionValue("simplex_iteration_limit", 1 + int(min(affordable, self._block.nnz)))
        is_optimal = run_watched(highs, budget)
        budget.tick(pivot_cost * max(highs.getInfo().simplex_iteration_count, 0))
        if not is_optimal:
            return False
        highs.setOptionValue("simplex_strategy", _PRIMAL_SIMPLEX)  # Under a new cost, the basis stays feasible.
        found = highs.getSolution()
        z[self.own], w[self.rows] = found.col_value, np.negative(found.row_value)
        return True


def _exactly(problem: Problem, sides: Sequence[_Side], sequences: int, budget: Budget) -> Sparse | None:
    """The two vertices in fractions, if they solve the problem."""
    z, w = Sparse(), dict(problem.q)
    for side in sides:
        if (basis := basis_in(side.highs)) is None:
            return None
        at = {row: index for index, row in enumerate(side.rows[basis[1]].tolist())}
        columns = {j: {at[i]: a for i, a in problem.columns[j].items() if i in at} for j in side.own[basis[0]].tolist()}
        if (found := solve_sparse(columns, {at[i]: a for i, a in problem.q.items() if i in at}, budget)) is None:
            return None
        z |= found
    for j, value in z.items():
        for i, entry in problem.columns[j].items():
            w[i] = w.get(i, _ZERO) - value * entry
    is_feasible = min(w.values()) >= 0 and all(value >= 0 for j, value in z.items() if j < sequences)
    return z if is_feasible and not any(w.get(j) for j in z) else None


def _regret_matching(
    gains: sparse.csr_array, starts: Indices, before: Indices, budget: Budget
) -> Iterator[tuple[Floats, Floats, Floats]]:
    """Predictive CFR+ (Farina, Kroer and Sandholm, 2021), in NumPy, as loading compiled code would take longer.

    After each of `_REGRET_STEPS`: the average plans, each action's regret against them, and plans with no rare action.
    """
    n, sizes = gains.shape[0], np.diff(starts)
    set_of = np.repeat(np.arange(len(before)), sizes)
    parents, levels, slots = before[set_of], [], np.array([n - 2, n - 1])
    while len(sets := np.flatnonzero(np.isin(before, slots))):
        slots = np.flatnonzero(np.isin(set_of, sets))
        levels.append((sets, slots, np.cumsum(sizes[sets]) - sizes[sets]))

    def shares(scores: Floats) -> Floats:
        scores = scores + (np.add.reduceat(scores, starts[:-1]) == 0)[set_of]
        return np.asarray(scores / np.add.reduceat(scores, starts[:-1])[set_of])

    def plan_of(policy: Floats) -> Floats:
        plan = np.append(policy, [1, 1])
        for _, slots, _ in levels:
            plan[slots] *= plan[parents[slots]]
        return plan

    def advantages(plan: Floats, policy: Floats | None) -> Floats:
        """Of each action over the policy at its set, or with None over the best action."""
        values, worths = gains @ plan, np.zeros(len(before))
        for sets, slots, firsts in reversed(levels):
            if policy is None:
                worths[sets] = np.maximum.reduceat(values[slots], firsts)
            else:
                worths[sets] = np.add.reduceat(values[slots] * policy[slots], firsts)
            np.add.at(values, before[sets], worths[sets])
        return np.asarray(values[:-2] - worths[set_of])

    scores, latest, total = np.zeros(n - 2), np.zeros(n - 2), np.zeros(n)
    for step in range(1, _REGRET_STEPS[-1] + 1):
        budget.tick(50 + 20 * len(levels) + (gains.nnz + 20 * n) // 700)
        policy = shares(np.maximum(scores + latest, 0))
        total += step**2 * (plan := plan_of(policy))
        latest = advantages(plan, policy)
        scores = np.maximum(scores + latest, 0)
        if step in _REGRET_STEPS:
            average, policy = total / total[-1], shares(total[:-2])
            common = policy >= _RARE * np.maximum.reduceat(policy, starts[:-1])[set_of]
            yield average, np.append(-advantages(average, None), [0, 0]), plan_of(common.astype(float))
