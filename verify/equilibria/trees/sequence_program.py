"""One equilibrium where two players move, from the sequence form (Koller, Megiddo and von Stengel, 1996).

Let z hold both players' plans, which obey E z = e: a player's empty sequence has weight 1, and the actions at a set
share the weight of the sequence before it. Let (C z)_s be what sequence s costs its player against the other's plan.
Then z is an equilibrium if, for some p with an entry for each row of E,

    C z - Eᵀp ≥ 0, with equality wherever z > 0.

Writing p = p⁺ - p⁻, and E z = e as two inequalities, makes this a complementarity problem. Lemke's algorithm solves it
from z = 0 if no cost is negative. If the costs sum to 0 it does so from any basis, and the problem is a linear program.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from statistics import median_low
from typing import TYPE_CHECKING

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from nashcheck.core.arrays import Floats
from nashcheck.core.budget import Budget
from nashcheck.games.layout import Behaviour
from nashcheck.games.trees.game import TreeGame
from nashcheck.games.trees.nodes import End
from nashcheck.games.trees.sequence_form import NO_MOVE
from nashcheck.verify.certificates.chain_values import fraction, rational
from nashcheck.verify.equilibria.highs import basis_of
from nashcheck.verify.equilibria.trees.elimination import Sparse
from nashcheck.verify.equilibria.trees.lemke import Problem, exact_path, float_path, to_float
from nashcheck.verify.equilibria.trees.plans import behaviour_of, plan_of

if TYPE_CHECKING:
    import highspy

# Up to this many sequences, exact pivots finish before HiGHS or scipy has loaded.
_MOST_EXACT_SEQUENCES = 40
# Up to this many, Lemke's path in floats takes a fraction of a second.
_MOST_PIVOTED_SEQUENCES = 400
_FLOAT_ATTEMPTS = 3
# Each mends the errors of one order of magnitude, and there is about one order for each move in a row.
_MOST_MAGNIFICATIONS = 30
# Values of about 1 stay well within what `to_float` keeps, and small ones are seen more finely.
_UNIT_WITHOUT_ERROR = fmpq(1, 2**12)
_ZERO = fmpq(0)
# It breaks ties along a path in floats, so it is far above their rounding.
_NOISE = 1e-5
# So many payoffs are enough to tell their usual size.
_SAMPLED = 1000


def solve_pair(game: TreeGame, pair: Sequence[int], budget: Budget) -> tuple[Behaviour, str]:
    """The strategies of the only two players who move, at the sets that they play toward, and the method's name."""
    program = SequenceProgram(game, pair)
    values = program.by_descent(budget)
    method = "linear programs in turn" if values else "linear programming" if program.opposed else "Lemke's algorithm"
    values = values or program.solution(budget)
    plan = (fraction(values.get(slot, _ZERO)) for slot in range(game.layout.starts[-1]))
    return behaviour_of(game, list(plan)), f"{method} on the sequence form"


class SequenceProgram:
    """The variables are the slots, the two empty sequences, then p⁺ and p⁻ for each set and each empty sequence."""

    def __init__(self, game: TreeGame, pair: Sequence[int]) -> None:
        form, sets, slots = game.sequence_form, game.information_sets, game.layout.starts[-1]
        self.sequences, self.flows = slots + 2, len(sets) + 2
        empty = {player: slots + side for side, player in enumerate(pair)}
        # Which variables belong to the second player, among the sequences and then the p⁺.
        self.second = [each.player == pair[1] for each in sets for _ in each.actions] + [False, True]
        self.second += [each.player == pair[1] for each in sets] + [False, True]
        ends = [node.payoffs for node in set(game.nodes) if isinstance(node, End)]
        self.opposed = len({payoffs[pair[0]] + payoffs[pair[1]] for payoffs in ends}) == 1

        columns: list[Sparse] = [{} for _ in range(self.sequences)]
        at = [[empty[k] if own[k] == NO_MOVE else own[k] for k in pair] for own, _, _ in form.outcomes]
        for side, player in enumerate(pair):
            if not (self.opposed and side):
                offset = rational((median_low if self.opposed else max)(payoffs[player] for payoffs in ends))
                gains = [rational(each.payoffs[player]) - offset * rational(each.chance) for each in form.outcomes]
                sizes = [abs(gain) for gain in gains if gain] or [fmpq(1)]
                unit = sorted(sample := sizes[:: 1 + len(sizes) // _SAMPLED])[len(sample) // 2]
            else:
                unit = -unit
            for own, gain in zip(at, gains, strict=True):
                if gain:
                    columns[own[1 - side]][own[side]] = gain / unit

        rows = [
            dict.fromkeys(form.slots(index), 1) | {empty[each.player] if before == NO_MOVE else before: -1}
            for index, (each, before) in enumerate(zip(sets, form.before, strict=True))
        ] + [{sequence: 1} for sequence in empty.values()]
        self.problem = Problem.constrained(columns, rows, {len(sets) + side: fmpq(1) for side in (0, 1)})
        self._game, self._empty = game, empty

    def by_descent(self, budget: Budget) -> Sparse | None:
        """For a large game whose interests are not opposed. It may fail."""
        if self.opposed or self.sequences <= _MOST_PIVOTED_SEQUENCES:
            return None
        from nashcheck.verify.equilibria.trees.descent import descend

        form, unknowns = self._game.sequence_form, self._unknowns()
        empty = [self._empty[each.player] for each in self._game.information_sets]
        before = np.where(np.equal(form.before, NO_MOVE), empty, form.before)
        sides = np.flatnonzero(unknowns), np.flatnonzero(~unknowns)
        return descend(self.problem, np.array(form.starts), before, sides, budget)

    def solution(self, budget: Budget, known: set[int] | None = None) -> Sparse:
        """Exact pivots from a `known` basis, or one that floats found, which most often needs none, or from z = 0."""
        for start in chain([known], self._float_bases(budget)):
            on_basis = self._on_basis(start, budget) if start else None
            if on_basis and self.opposed and self.sequences > _MOST_EXACT_SEQUENCES:
                on_basis = self._polished(on_basis, budget)
            if on_basis and (values := exact_path(self.problem, on_basis, budget)):
                return values
        if values := exact_path(self.problem, self.problem.origin(), budget):
            return values
        raise RuntimeError("Lemke's algorithm ended on a ray; please report this game")

    def _float_bases(self, budget: Budget) -> Iterator[set[int] | None]:
        if self.sequences > _MOST_EXACT_SEQUENCES and self.opposed:
            yield self._optimal_basis(budget)
        elif self.sequences > _MOST_EXACT_SEQUENCES:
            yield from (float_path(self.problem, self._cover(seed), budget) for seed in range(_FLOAT_ATTEMPTS))

    def _cover(self, seed: int) -> Floats:
        """With this d, each replies to a random prior of weight t (von Stengel, van den Elzen and Talman, 2002)."""
        random, n = np.random.default_rng(seed), self.sequences
        weights = {each.name: 1 + random.random(len(each.actions)) for each in self._game.information_sets}
        prior = [*plan_of(self._game, {name: list(own / own.sum()) for name, own in weights.items()}), 1]
        cover = _NOISE * (1 + random.random(len(self.problem.columns)))
        cover[n + self.flows - 2 : n + self.flows] += 1
        for weight, column in zip(prior, self.problem.columns, strict=False):
            for i, entry in column.items():
                if i < n:
                    cover[i] -= float(weight) * to_float(entry)
        return cover

    def _on_basis(self, basic: set[int], budget: Budget) -> Sparse | None:
        """The value of each basic variable, if these are the basic z. A negative p⁺ gives way to its p⁻."""
        size = len(self.problem.columns)
        if (values := self.problem.on_basis(basic, budget)) is None:
            return None
        for price in range(self.sequences, self.sequences + self.flows):
            if values.get(price, _ZERO) < 0:
                values[price + self.flows] = -values.pop(price)
                values[size + price] = values.pop(size + price + self.flows)
        return values

    def _polished(self, values: Sparse, budget: Budget) -> Sparse:
        """Where floats cannot see what is wrong with a basis, HiGHS solves for the error, magnified to about 1.

        This is iterative refinement (Gleixner, Steffy and Wolter, 2016). It spares exact pivots, which are far slower.
        """
        size, is_unknown = len(self.problem.columns), self._unknowns().tolist()
        is_unknown += is_unknown[self.sequences :]
        is_primal = is_unknown + [not own for own in is_unknown]
        for _ in range(_MOST_MAGNIFICATIONS):
            errors = [-min(value for v, value in values.items() if is_primal[v] == side) for side in (False, True)]
            if max(errors) <= 0:
                break
            units = [error if error > 0 else _UNIT_WITHOUT_ERROR for error in errors]
            basis = self._optimal_basis(budget, {v: value / units[is_primal[v]] for v, value in values.items()})
            if not basis or basis == {v for v in values if v < size} or not (better := self._on_basis(basis, budget)):
                break
            values = better
        return values

    def _unknowns(self) -> NDArray[np.bool_]:
        """The linear program is in the first player's plan and the second's p. The rest are the duals of its rows."""
        return np.equal(self.second, np.arange(len(self.second)) >= self.sequences)

    def _optimal_basis(self, budget: Budget, start: Sparse | None = None) -> set[int] | None:
        """From HiGHS. Given the values at a basis, it starts there, and solves for their change."""
        n, size = self.sequences, len(self.problem.columns)
        unknowns, rows = np.flatnonzero(self._unknowns()), np.flatnonzero(~self._unknowns())
        position = {row: index for index, row in enumerate(rows.tolist())}
        whole = map(self.problem.column, unknowns.tolist())
        columns = [[(position[i], a) for i, a in column.items() if i in position] for column in whole]
        starts = np.cumsum([0, *map(len, columns)], dtype=np.int32)
        budget.tick(len(rows) * int(starts[-1]) // 200)
        q, none = self.problem.q_in_floats(), np.zeros(0, np.int32)
        low, high = np.where(unknowns < n, 0, -np.inf), np.full(len(unknowns), np.inf)
        indices = np.array([i for column in columns for i, _ in column], np.int32)
        entries = np.array([to_float(entry) for column in columns for _, entry in column])

        def build(highs: "highspy.Highs") -> None:
            highs.addRows(len(rows), np.where(rows < n, -np.inf, q[rows]), q[rows], 0, none, none, np.zeros(0))
            highs.addCols(len(unknowns), q[unknowns], low, high, len(entries), starts[:-1], indices, entries)

        def build_change(highs: "highspy.Highs") -> None:
            """Each row gets a slack, which costs the row's dual."""
            import highspy

            assert start is not None
            values, basic, height = np.zeros(2 * size), np.zeros(2 * size, dtype=bool), len(rows)
            values[list(start)], basic[list(start)] = list(map(to_float, start.values())), True
            basic[n : n + self.flows] |= basic[n + self.flows : size]
            z, w, each = values[:size], values[size:], np.arange(height, dtype=np.int32)
            floors, ceilings = low - z[unknowns], np.where(rows < n, np.inf, -w[rows])
            highs.addRows(height, np.zeros(height), np.zeros(height), 0, none, none, np.zeros(0))
            highs.addCols(len(unknowns), w[unknowns], floors, high, len(entries), starts[:-1], indices, entries)
            highs.addCols(height, z[rows] * (rows < n), -w[rows], ceilings, height, each, each, np.ones(height))
            basis, status = highspy.HighsBasis(), highspy.HighsBasisStatus
            basis.col_status = [status.kBasic if own else status.kLower for own in (*basic[unknowns], *~basic[rows])]
            basis.row_status = [status.kLower] * height
            highs.setBasis(basis)

        basis = basis_of(build if start is None else build_change, time_limit=max(budget.remaining, 0.01))
        budget.tick()
        if basis is None:
            return None
        own, slack = basis[0][basis[0] < len(unknowns)], basis[0][basis[0] >= len(unknowns)] - len(unknowns)
        return {*unknowns[own].tolist(), *rows[np.setdiff1d(basis[1], slack)].tolist()}
