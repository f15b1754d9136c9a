"""Populations where payoffs are linear in each player's plan: in trees, and in tables, whose plans are strategies."""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import cast

import numpy as np
from flint import fmpq, fmpq_mat

from nashcheck.core import limits
from nashcheck.core.arrays import Exact, Indices
from nashcheck.games.normal.counts import SymmetricGame
from nashcheck.games.normal.game import Game
from nashcheck.games.trees.game import TreeGame
from nashcheck.verify.certificates.chain_values import fraction, rational
from nashcheck.verify.equilibria.backend import G
from nashcheck.verify.equilibria.backends import backend_of
from nashcheck.verify.equilibria.mixtures.base import Draw, Lineup, Population

# Each of these takes about a minute.
_MOST_PRODUCTS, _MOST_CHECKS = 200_000_000, 100_000


class PlanPopulation(Population[G]):
    """A payoff is a sum of terms. Each is an amount times every player's plan at one slot, or at -1 for no move."""

    @cached_property
    def _terms(self) -> tuple[Indices, Exact]:
        """Each player's slot, and each player's amount, in a row for each term."""
        game = cast(Game, self.game)
        slots = np.indices(game.shape).reshape(self.players, -1).T + game.layout.starts[:-1]
        return slots, np.frompyfunc(rational, 1, 1)(game.payoffs.reshape(self.players, -1).T)

    @cached_property
    def _plans(self) -> Exact:
        layout, plans = self.game.layout, []
        for member in self.members:
            plan: list[fmpq] = []
            for strategy, before in zip(member, layout.before or [-1] * len(member), strict=True):
                reach = fmpq(1) if before < 0 else plan[before]
                plan += [reach * rational(p) if reach else reach for p in strategy]
            plans.append([*plan, fmpq(1)])
        return np.array(plans, dtype=object)

    @cached_property
    def _played(self) -> Exact:
        return np.asarray(self._plans.astype(bool))

    def _credits(self, k: int, lineup: Lineup) -> Exact:
        """For each slot of player k, everyone's terms there, against the others in the lineup."""
        slots, amounts = self._terms
        others, live = [j for j in range(self.players) if j != k], np.arange(len(slots))
        for j in others:
            live = live[self._played[lineup[j], slots[live, j]]]
        weighted = math.prod((self._plans[lineup[j], slots[live, j], None] for j in others), start=amounts[live])
        credits = np.full((self._plans.shape[1], self.players), fmpq(0))
        np.add.at(credits, slots[live, k], weighted)
        return credits

    def _afford(self, lineups: int) -> None:
        self.refuse_past(_MOST_PRODUCTS, lineups * (self._terms[1].size + self._plans.shape[1]), "exact products")

    def payoffs(self) -> Exact:
        size, last = len(self.members), self.players - 1
        self._afford(size**last)
        plans, rows = fmpq_mat(self._plans.tolist()), []
        for lineup in product(range(size), repeat=last):
            rows += map(fraction, (plans * fmpq_mat(self._credits(last, lineup).tolist())).entries())
        return np.moveaxis(np.array(rows, dtype=object).reshape(*[size] * self.players, self.players), -1, 0)

    def coarse_gaps(self, draw: Draw) -> tuple[Fraction, ...]:
        return tuple(self._coarse_gap(draw, k) for k in range(self.players))

    def _coarse_gap(self, draw: Draw, k: int) -> Fraction:
        """A deviation faces the mean of the credits, and is found from the last decision points up."""
        layout, facing = self.game.layout, dict[Lineup, dict[int, fmpq]]()
        for lineup, chance in draw.items():
            facing.setdefault((*lineup[:k], 0, *lineup[k + 1 :]), {})[lineup[k]] = rational(chance)
        self._afford(self.players * len(facing))
        worth, obeying = np.full(self._plans.shape[1], fmpq(0)), fmpq(0)
        for lineup, own in facing.items():
            paid = np.flatnonzero(credits := self._credits(k, lineup)[:, k])
            worth[paid] += credits[paid] * sum(own.values())
            obeying += sum(chance * (credits[paid] @ self._plans[i, paid]) for i, chance in own.items())
        for at in layout.points_by_player(self.players)[k][::-1]:
            worth[layout.before[at] if layout.before else -1] += max(worth[slice(*layout.starts[at : at + 2])])
        return max(fraction(worth[-1] - obeying), Fraction(0))


class TreePopulation(PlanPopulation[TreeGame]):
    @cached_property
    def _terms(self) -> tuple[Indices, Exact]:
        ends = self.game.sequence_form.outcomes
        amounts = np.array([list(map(rational, end.payoffs)) for end in ends], dtype=object)
        return np.array([end.sequences for end in ends]), amounts


class CountsPopulation(Population[SymmetricGame]):
    """The table of the game itself may be far too large, so each lineup is checked by counts."""

    def payoffs(self) -> Exact:
        size, backend = len(self.members), backend_of(self.game)
        self.refuse_past(_MOST_CHECKS, size**self.players, "lineups")
        rows = [backend.check(self.fielded(lineup)).payoffs for lineup in product(range(size), repeat=self.players)]
        return np.array(rows, dtype=object).T.reshape(-1, *[size] * self.players)

    def coarse_gaps(self, draw: Draw) -> tuple[Fraction, ...]:
        self.refuse_past(_MOST_CHECKS, len(draw), "lineups")
        backend, gains = CountsBackend(self.game), np.full((self.players, len(self.game.actions)), Fraction(0))
        for lineup, chance in draw.items():
            profile = self.fielded(lineup)
            values = np.array(backend.action_values(profile))
            gains += chance * (values - (values * np.array(profile)).sum(axis=1, keepdims=True))
        return tuple(max(Fraction(0), *own) for own in gains)
