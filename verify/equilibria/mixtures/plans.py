"""Populations where payoffs are linear in each player's plan: in trees, and in tables, whose plans are strategies."""

import math
from abc import abstractmethod
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import ClassVar
from weakref import WeakKeyDictionary

import numpy as np
from flint import fmpq, fmpq_mat

from nashcheck.core.arrays import Exact, Indices
from nashcheck.games.normal.game import Game
from nashcheck.games.trees.game import TreeGame
from nashcheck.games.trees.sequence_form import SequenceForm
from nashcheck.verify.certificates.chain_values import fraction, rational
from nashcheck.verify.certificates.equilibrium import standings_in
from nashcheck.verify.equilibria.backend import G
from nashcheck.verify.equilibria.mixtures.base import Draw, Lineup, PolicyPopulation, facing, refuse_past

# They take about a minute.
_MOST_PRODUCTS = 200_000_000


class PlanPopulation(PolicyPopulation[G]):
    """A payoff is a sum of terms. Each is an amount times every player's plan at one slot, or at -1 for no move."""

    @cached_property
    @abstractmethod
    def _terms(self) -> tuple[Indices, Exact]:
        """Each player's slot, and each player's amount, in a row for each term."""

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
        refuse_past(_MOST_PRODUCTS, lineups * (self._terms[1].size + self._plans.shape[1]))

    def _back_up(self, worth: Exact, k: int) -> list[int]:
        """Player k's best actions, found from the last decision points up. The last slot then has their payoff."""
        layout, actions = self.game.layout, []
        for at in layout.points_by_player(self.players)[k][::-1]:
            options = worth[slice(*layout.starts[at : at + 2])].tolist()
            actions.append(options.index(most := max(options)))
            worth[layout.before[at] if layout.before else -1] += most
        return actions[::-1]

    def best_actions(self, k: int) -> list[int]:
        return self._back_up(self._credits(k, (0,) * self.players)[:, k], k)

    def payoff_rows(self) -> list[list[Fraction]]:
        size, last = len(self.members), self.players - 1
        self._afford(size**last)
        plans = fmpq_mat(self._plans.tolist())
        credits = (fmpq_mat(self._credits(last, others).tolist()) for others in product(range(size), repeat=last))
        return [list(map(fraction, row)) for each in credits for row in (plans * each).tolist()]

    def coarse_gaps(self, draw: Draw) -> tuple[Fraction, ...]:
        """A deviation faces the mean of the credits."""
        self._afford(sum(len(facing(draw, k)) for k in range(self.players)))
        gaps = []
        for k in range(self.players):
            worth, obeying = np.full(self._plans.shape[1], fmpq(0)), fmpq(0)
            for others, own in facing(draw, k).items():
                paid = np.flatnonzero(credits := self._credits(k, others)[:, k])
                worth[paid] += credits[paid] * sum(map(rational, own.values()))
                obeying += sum(rational(p) * (credits[paid] * self._plans[i, paid]).sum() for i, p in own.items())
            self._back_up(worth, k)
            gaps.append(max(fraction(worth[-1] - obeying), Fraction(0)))
        return tuple(gaps)


class MatrixPopulation(PlanPopulation[Game]):
    @cached_property
    def _terms(self) -> tuple[Indices, Exact]:
        slots = np.indices(self.game.shape).reshape(self.players, -1).T + self.game.layout.starts[:-1]
        return slots, np.asarray(np.frompyfunc(rational, 1, 1)(self.game.payoffs.reshape(self.players, -1).T))

    def best_actions(self, k: int) -> list[int]:
        """Without the terms, which a large table takes long to make."""
        return [standings_in(self.game, tuple(self.members[0]))[k].best_action]


class TreePopulation(PlanPopulation[TreeGame]):
    # PSRO asks about one tree many times.
    _known: ClassVar = WeakKeyDictionary[SequenceForm, tuple[Indices, Exact]]()

    @cached_property
    def _terms(self) -> tuple[Indices, Exact]:
        if (form := self.game.sequence_form) not in self._known:
            amounts = np.array([list(map(rational, end.payoffs)) for end in form.outcomes], dtype=object)
            self._known[form] = np.array([end.sequences for end in form.outcomes]), amounts
        return self._known[form]
