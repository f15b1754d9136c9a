"""One equilibrium where two players move, from the sequence form (Koller, Megiddo and von Stengel, 1996).

Let z hold both players' plans, which obey E z = e: a player's empty sequence has weight 1, and the actions at a set
share the weight of the sequence before it. Let (C z)_s be what sequence s costs its player against the other's plan.
Then z is an equilibrium if, for some p with an entry for each row of E,

    C z - Eᵀp ≥ 0, with equality wherever z > 0.

Writing p = p⁺ - p⁻, and E z = e as two inequalities, makes this a complementarity problem. Lemke's algorithm solves it
from z = 0 if no cost is negative. If the costs sum to 0 it does so from any basis, and the problem is a linear program.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from statistics import median_low

import numpy as np
from flint import fmpq

from nashcheck.core.watch import Watch
from nashcheck.games.layout import Behaviour
from nashcheck.games.sequence_form import NO_MOVE
from nashcheck.games.tree import TreeGame
from nashcheck.games.tree_nodes import End
from nashcheck.verify.solvers.highs import TIGHT
from nashcheck.verify.solvers.trees.elimination import Sparse
from nashcheck.verify.solvers.trees.lemke import Problem, exact_path, float_path, to_float
from nashcheck.verify.solvers.trees.plans import behaviour_of, rational

# Up to this many sequences, exact pivots finish before HiGHS or scipy has loaded.
_MOST_EXACT_SEQUENCES = 40
_FLOAT_ATTEMPTS = 3
# So many payoffs are enough to tell their usual size.
_SAMPLED = 1000


def solve_pair(game: TreeGame, pair: Sequence[int], watch: Watch) -> tuple[Behaviour, str]:
    """The strategies of the only two players who move, at the sets that they play toward, and the method's name."""
    program = _Program(game, pair)
    for basic in program.starts(watch):
        if (values := exact_path(program.problem, basic, watch)) is not None:
            plan = (values.get(slot, fmpq(0)) for slot in range(game.layout.starts[-1]))
            behaviour = behaviour_of(game, [Fraction(int(weight.p), int(weight.q)) for weight in plan])
            return behaviour, f"{'linear programming' if program.opposed else 'Lemke pivots'} on the sequence form"
    raise RuntimeError("Lemke's algorithm ended on a ray; please report this game")


class _Program:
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

        columns: list[Sparse] = [{} for _ in range(self.sequences + 2 * self.flows)]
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
        q: Sparse = {}
        for first, sign in ((self.sequences, 1), (self.sequences + self.flows, -1)):
            for price, row in enumerate(rows, first):
                for sequence, entry in row.items():
                    columns[price][sequence], columns[sequence][price] = fmpq(sign * entry), fmpq(-sign * entry)
            q |= {first + len(sets) + side: fmpq(-sign) for side in (0, 1)}
        self.problem = Problem(columns, q)

    def starts(self, watch: Watch) -> Iterator[set[int]]:
        """Bases to finish exactly: those from floats, which most often need no pivot, and last one that cannot fail."""
        if self.sequences > _MOST_EXACT_SEQUENCES:
            if self.opposed:
                yield from filter(None, [self._optimal_basis(watch)])
            else:
                yield from filter(None, (float_path(self.problem, seed, watch) for seed in range(_FLOAT_ATTEMPTS)))
        yield set()

    def _optimal_basis(self, watch: Watch) -> set[int] | None:
        """From HiGHS, on the first player's plan and the second's p. The other variables are the duals of its rows."""
        import highspy

        n, second = self.sequences, np.array(self.second)
        is_price = np.arange(len(second)) >= n
        unknowns, rows = np.flatnonzero(second == is_price), np.flatnonzero(second != is_price)
        position = {row: index for index, row in enumerate(rows.tolist())}
        columns = [[(position[i], a) for i, a in self.problem.columns[j].items() if i in position] for j in unknowns]
        starts = np.cumsum([0, *map(len, columns)], dtype=np.int32)
        watch.tick(len(rows) * int(starts[-1]) // 200)
        q = np.zeros(len(self.problem.columns))
        q[list(self.problem.q)] = list(map(to_float, self.problem.q.values()))

        highs = highspy.Highs()  # type: ignore[no-untyped-call]
        for name, value in {"output_flag": False, "time_limit": max(watch.remaining, 0.01), **TIGHT}.items():
            highs.setOptionValue(name, value)
        none = np.zeros(0, np.int32)
        highs.addRows(len(rows), np.where(rows < n, -np.inf, q[rows]), q[rows], 0, none, none, np.zeros(0))
        low, high = np.where(unknowns < n, 0, -np.inf), np.full(len(unknowns), np.inf)
        indices = np.array([i for column in columns for i, _ in column], np.int32)
        entries = np.array([to_float(entry) for column in columns for _, entry in column])
        highs.addCols(len(unknowns), q[unknowns], low, high, len(entries), starts[:-1], indices, entries)
        highs.run()
        watch.tick()
        basis, solution, basic = highs.getBasis(), highs.getSolution(), highspy.HighsBasisStatus.kBasic
        if not basis.valid:
            return None
        chosen = [
            *((j, x) for j, s, x in zip(unknowns, basis.col_status, solution.col_value, strict=True) if s == basic),
            *((i, -y) for i, s, y in zip(rows, basis.row_status, solution.row_dual, strict=True) if s != basic),
        ]
        return {int(variable) + self.flows * bool(variable >= n and value < 0) for variable, value in chosen}
