"""The best commitment, by branch and bound over the responses of the follower's types (Yin and Tambe, 2012).

A case's bound is that of a linear program. For each type t and allowed response j it has a part z[t, j] of the leader's
strategy, to which j is a best response, and every type's parts sum to the same strategy. With every response fixed, it
is the program of Conitzer and Sandholm (2006). Its dual prices are the weights of `plain.commitment`. Those of HiGHS,
rounded, close most cases, and exact ones close the rest.
"""

import heapq
from fractions import Fraction
from itertools import count
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from nashcheck.core.arrays import Exact
from nashcheck.core.budget import Budget, BudgetSpentError
from nashcheck.verify.certificates.claim import Rows
from nashcheck.verify.certificates.plain.commitment import (
    MOST_COMMITMENT_CASES,
    Leadership,
    case_bound,
    response_values,
    split_case,
)
from nashcheck.verify.equilibria.linear_program import SparseMatrix, estimate, optima

Fixed: TypeAlias = tuple[int | None, ...]
# Floats cannot tell payoffs apart that differ by less than their range over this.
_RESOLUTION = 10**7


class Committed(NamedTuple):
    payoff: Fraction
    strategy: tuple[Fraction, ...]
    responses: tuple[int, ...]


class _BoundedCase(NamedTuple):
    """The highest bound comes first. `weights` prove it, and `worst` is the type that its program most overrates."""

    minus_bound: Fraction
    order: int
    fixed: Fixed
    weights: Rows
    source: Literal["parent", "floats", "exact"]
    worst: int


class CommitmentSearch:
    """`best` is the best commitment so far, and `bound` is proved for all."""

    def __init__(self, game: Leadership, budget: Budget) -> None:
        self.game, self.budget, self._root = game, budget, (None,) * len(game.types)
        self._leading = [np.array(table, dtype=object) for table in game.leading]
        self._following = [np.array(table, dtype=object) for table in game.following]
        self._actions, self._cells = self._leading[0].shape[1], sum(table.size for table in self._leading)
        self._close = Fraction(sum(table.max() - table.min() for table in self._leading), game.unit * _RESOLUTION)
        self._lowest = [table.min() for table in self._leading]
        self._open, self._order = list[_BoundedCase](), count()
        self._steps, self._tried = dict[Fixed, dict[str, int | Rows]](), set[Fixed]()
        self.best, self.bound = self._committed([1] * self._actions), case_bound(game, self._root, ())

    def proof(self) -> tuple[dict[str, int | Rows], ...]:
        """Runs the search, and returns the steps that prove `best` to be the best."""
        # With one type the program falls apart into those of its responses.
        self._add(self._root, (), "parent" if len(self._root) > 1 else "exact")
        while self._open:
            case = heapq.heappop(self._open)
            self.bound, is_whole = max(-case.minus_bound, self.best.payoff), None not in case.fixed
            if self.bound == self.best.payoff:
                self._steps[case.fixed] = {"weights": case.weights}
            elif case.source == "parent":
                self._solve(case.fixed, exactly=False)
            elif is_whole or (case.source == "floats" and self.bound < self.best.payoff + self._close):
                self._solve(case.fixed, exactly=True)
            else:
                self._split(case)
        steps, waiting = [], list[Fixed]([self._root])
        while waiting:
            steps.append(step := self._steps[fixed := waiting.pop()])
            if isinstance(t := step.get("split"), int):
                waiting += reversed(split_case(self.game, fixed, t))
        return tuple(steps)

    def _add(self, fixed: Fixed, weights: Rows, source: Literal["parent", "floats", "exact"], worst: int = 0) -> None:
        self.budget.tick(self._cells // 3 + len(weights) * self._actions // 3)
        bound = case_bound(self.game, fixed, weights)
        heapq.heappush(self._open, _BoundedCase(-bound, -next(self._order), fixed, weights, source, worst))

    def _split(self, case: _BoundedCase) -> None:
        self._steps[case.fixed], parts = {"split": case.worst}, split_case(self.game, case.fixed, case.worst)
        if len(self._steps) + len(self._open) + len(parts) > MOST_COMMITMENT_CASES:
            raise BudgetSpentError
        for j, fixed in enumerate(parts):
            self._add(fixed, tuple(row for row in case.weights if row[0] != case.worst or row[1] == j), "parent")

    def _solve(self, fixed: Fixed, *, exactly: bool) -> None:
        """Reopens the case with the prices of its own program."""
        weights, parts, exactly = self._program_solved(fixed, exactly=exactly)
        x, worst = np.sum([z for (t, _), z in parts.items() if t == 0], axis=0), 0
        if np.any(x):
            self._consider(x.tolist(), exactly=exactly)
        if None in fixed:
            excess = [-table[j] @ x for table, j in zip(self._leading, self._responses(x.tolist()), strict=True)]
            for (t, j), z in parts.items():
                excess[t] += self._leading[t][j] @ z
            worst = max((t for t, j in enumerate(fixed) if j is None), key=excess.__getitem__)
        self._add(fixed, weights, "exact" if exactly else "floats", worst)

    def _consider(self, x: list[int], *, exactly: bool) -> None:
        """Weights in floats only come near the ties that matter, so the responses to them get their exact program."""
        if exactly:
            self.best = max(self.best, self._committed(x), key=lambda found: found.payoff)
            return
        near = self._committed(x, sum(x))
        if near.payoff > self.best.payoff + self._close and near.responses not in self._tried:
            self._tried.add(near.responses)
            if np.any(vertex := self._program_solved(near.responses, exactly=True)[1][0, near.responses[0]]):
                self._consider(vertex.tolist(), exactly=True)

    def _responses(self, x: list[int], blur: int = 0) -> tuple[int, ...]:
        """Each type's best, with ties broken for the leader. A `blur` of the sum of x makes ties of near ties."""
        found = []
        for leading, following in zip(self._leading, self._following, strict=True):
            values = following @ np.array(x, dtype=object)
            tied = np.flatnonzero(values >= values.max() - blur * (following.max() - following.min()) // _RESOLUTION)
            found.append(int(tied[np.argmax(leading[tied] @ np.array(x, dtype=object))]))
        return tuple(found)

    def _committed(self, x: list[int], blur: int = 0) -> Committed:
        responses, total = self._responses(x, blur), sum(x)
        paid = sum(response_values([table[j] for table, j in zip(self.game.leading, responses, strict=True)], x))
        return Committed(Fraction(paid, total * self.game.unit), tuple(Fraction(p, total) for p in x), responses)

    def _program_solved(self, fixed: Fixed, *, exactly: bool) -> tuple[Rows, dict[tuple[int, int], Exact], bool]:
        """The weights, the parts up to a factor, and whether they are exact. If the case is empty, the parts are 0."""
        allowed = [(t, j) for t, table in enumerate(self._leading) for j in range(len(table)) if fixed[t] in (None, j)]
        worth = np.concatenate([self._leading[t][j] - self._lowest[t] + 1 for t, j in allowed])
        conditions, actions = self._conditions(allowed), self._actions
        self.budget.tick(2000 + 3 * len(conditions.entries))
        self.budget.work += 1
        rough = None if exactly else estimate(worth, conditions, self.budget)
        found = rough or next(optima(worth, conditions, self.budget))
        pairs = [(t, j, k) for t, j in allowed for k in range(len(self._leading[t]))]
        weights = tuple(
            (*map(Fraction, pair), Fraction(price, found.unit))
            for pair, price in zip(pairs, found.prices, strict=False)
            if price
        )
        parts = np.array(found.weights, dtype=object).reshape(-1, actions)
        return weights, dict(zip(allowed, parts, strict=True)), rough is None

    def _conditions(self, allowed: list[tuple[int, int]]) -> SparseMatrix:
        """That each response is best against its part. Then that each type's sum is at least the next's, in a ring."""
        actions, types, height, blocks = self._actions, len(self._root), 0, []
        for part, (t, j) in enumerate(allowed):
            margins = self._following[t][j] - self._following[t]
            k, i = np.nonzero(margins)
            blocks.append((height + k, part * actions + i, margins[k, i]))
            height += len(margins)
        each = np.arange(actions)
        for part, (t, _) in enumerate(allowed if types > 1 else ()):
            for ring, sign in ((t, 1), ((t - 1) % types, -1)):
                blocks.append((height + ring * actions + each, part * actions + each, np.full(actions, sign, object)))
        rows, columns, entries = map(np.concatenate, zip(*blocks, strict=True))
        order = np.argsort(rows, kind="stable")
        return SparseMatrix(height + types * actions * (types > 1), rows[order], columns[order], entries[order])
