"""How the search of a matrix game comes to a first answer soon.

The pure equilibria come first. Then several methods take turns, since each is hopeless on some games that another
solves at once. Meanwhile the best profile in floats is kept, in case the search is stopped with no equilibrium.
"""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.budget import Budget
from nashcheck.games.layout import Profile
from nashcheck.games.normal.game import Game
from nashcheck.verify.equilibria.solution import Findings

# A fifth of a second's worth, in which the first method solves most games.
_FIRST_BUDGET = 200_000
_REGRET_STEPS = 256
_DENOMINATOR = 10**9


def offer_cells(game: Game, cells: Iterable[list[int]], findings: Findings, budget: Budget) -> None:
    for actions in cells:
        budget.tick(50 + 5 * sum(game.shape))
        findings.offer_pure(game, actions)


class Method(NamedTuple):
    """`steps` gives what it finds to the findings, and yields wherever it can pause. `share` scales its budgets."""

    name: str
    steps: Iterator[object]
    share: float = 1


def take_turns(methods: Sequence[Method], findings: Findings, budget: Budget) -> None:
    """Until there is an equilibrium, or all have given up. Each resumes where it paused, and budgets double."""
    spent, work_limit = dict.fromkeys(methods, 0), _FIRST_BUDGET
    while spent:
        for method in list(spent):
            findings.method, origin = method.name, budget.spent - spent[method]
            if spent[method] >= method.share * work_limit:
                continue
            for _ in method.steps:
                spent[method] = budget.spent - origin
                if findings.equilibria or spent[method] >= method.share * work_limit:
                    break
            else:
                del spent[method]
            if findings.equilibria:
                return
        work_limit *= 2


class Approximator:
    """Measures profiles by the largest gain of a player, and gives each record to the findings."""

    def __init__(self, game: Game, findings: Findings, budget: Budget) -> None:
        self.game, self.findings, self.budget = game, findings, budget
        self._least = np.inf

    @cached_property
    def tables(self) -> list[Floats]:
        """Each player's payoffs, with the same best responses, from 0 to 1."""
        return [np.asarray((own - 1) / max(own.max() - 1, 1), dtype=float) for own in self.game.positive_integers]

    @cached_property
    def _units(self) -> list[float]:
        """The players' ranges over the largest. Each is read from one line of cells, as `Game.ranges` reads all."""
        ranges = []
        for k, table in enumerate(self.tables):
            cell = np.unravel_index(table.argmax(), table.shape)
            line = self.game.payoffs_at(np.s_[k, *cell[:k], :, *cell[k + 1 :]])
            ranges.append(line.max() - line.min())
        return [float(own / (max(ranges) or 1)) for own in ranges]

    def consider(self, strategies: Sequence[Floats]) -> list[Floats]:
        """Returns what each action would gain."""
        self.budget.tick(len(strategies) * (30 + self.tables[0].size // 2000))
        regrets = []
        for k, values in enumerate(self.tables):
            for x in strategies[:k]:
                values = x @ values.reshape(len(x), -1)
            for x in strategies[:k:-1]:
                values = values.reshape(-1, len(x)) @ x
            regrets.append(values - values @ strategies[k])
        gap = max(unit * own.max() for unit, own in zip(self._units, regrets, strict=True))
        if gap < self._least:
            self._least = gap
            self.findings.come_closer(strategies)
        return regrets

    def regret_matching(self) -> Iterator[None]:
        """A short run of regret matching+ (Tammelin, 2014), averaged towards its end. It only ever comes close."""
        strategies = [np.full(count, 1 / count) for count in self.game.shape]
        scores, totals = [0 * x for x in strategies], [0 * x for x in strategies]
        for step in range(1, _REGRET_STEPS + 1):
            for k, regrets in enumerate(self.consider(strategies)):
                scores[k] = np.maximum(scores[k] + regrets, 0)
                if (hope := np.maximum(scores[k] + regrets, 0)).any():
                    strategies[k] = hope / hope.sum()
                totals[k] += step**2 * strategies[k]
            if step % 16 == 0:
                self.consider([total / total.sum() for total in totals])
                yield


def rounded(strategies: Sequence[Floats]) -> Profile:
    """Exact strategies with nine decimals."""
    profile = []
    for x in strategies:
        weights = np.rint(np.maximum(x, 0) * _DENOMINATOR).astype(np.int64)
        weights[weights.argmax()] += _DENOMINATOR - weights.sum()
        profile.append(tuple(Fraction(weight, _DENOMINATOR) for weight in weights.tolist()))
    return tuple(profile)
