"""The back end of symmetric games by counts. It finds only symmetric equilibria."""

import math
from collections import Counter
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from operator import mul

import numpy as np
from flint import fmpq_mpoly_ctx

from nashcheck.core.arrays import Floats, to_floats
from nashcheck.core.budget import Budget, Progress
from nashcheck.core.errors import InputError
from nashcheck.games.layout import Strategy
from nashcheck.games.normal.counts import SymmetricGame, orderings
from nashcheck.verify.certificates.chain_values import fraction, rational
from nashcheck.verify.equilibria.backend import Backend
from nashcheck.verify.equilibria.check import Check
from nashcheck.verify.equilibria.gap_function import GapFunction, in_floats, payoff_scale
from nashcheck.verify.equilibria.solution import Findings, Solution
from nashcheck.verify.equilibria.symmetric.counts import find_symmetric

_BATCH_NUMBERS = 2**20


class CountsBackend(Backend[SymmetricGame]):
    def search(self, findings: Findings, budget: Budget, *, one: bool, starts: int) -> None:
        find_symmetric(self.game, findings, budget)

    def arranged(self, solution: Solution) -> Solution:
        found, strategies = solution.equilibria, self.game.layout.strategies
        if len(found) > 1:
            found = tuple(sorted(found, key=lambda each: [-float(p) for p in strategies(each.profile)[0]]))
        return replace(solution, equilibria=found)

    def check(self, profile: object, progress: Progress | None = None) -> Check:
        game, exact = self.game, self.game.profile(profile)
        everyone = Counter(exact)
        values = {own: self.values_against(everyone - Counter([own])) for own in everyone}
        payoffs = tuple(sum(map(mul, own, values[own]), Fraction(0)) for own in exact)
        gaps = tuple(max(values[own]) - payoff for own, payoff in zip(exact, payoffs, strict=True))
        deviations = tuple(game.actions[values[own].index(max(values[own]))] for own in exact)
        return Check(game, exact, payoffs, gaps, start_gaps=gaps, deviations=deviations)

    def values_against(self, opponents: Counter[Strategy]) -> list[Fraction]:
        """The chance of the counts c is the coefficient of t^c in the product, over opponents, of Σ x_a t_a."""
        ring = fmpq_mpoly_ctx.get(("t", len(self.game.actions)), "lex")
        product = ring.constant(1)
        for strategy, count in opponents.items():
            product *= sum(map(mul, map(rational, strategy), ring.gens())) ** count
        chances = [product[counts] for counts in self.game.counts]
        return [fraction(sum(map(mul, chances, map(rational, row)))) for row in self.game.payoffs]

    @cached_property
    def gap_function(self) -> GapFunction:
        return CountsGaps(self.game)


class CountsGaps(GapFunction):
    """For profiles in which everyone plays alike. `table` holds the payoffs less those of the median action."""

    def __init__(self, game: SymmetricGame) -> None:
        super().__init__(game.layout)
        in_floats(game.ranges[:1])
        self._game, self._counts = game, np.array(game.counts)
        self._orderings = np.array(list(map(orderings, game.counts)), float)
        self.table = to_floats(game.payoffs - np.sort(game.payoffs, axis=0)[len(game.actions) // 2])
        # A chance has a factor for each opponent, so it magnifies the rounding of a policy that many times.
        self.noise = GapFunction.noise * self.players

    @cached_property
    def largest_payoffs(self) -> Floats:
        return np.full(self.players, float(min(abs(self._game.payoffs).max(), np.finfo(float).max)))

    def _shared(self, policies: Floats) -> Floats:
        each = policies.reshape(self.players, len(self.table), -1)
        if not np.allclose(each, each[0], rtol=0, atol=self.noise, equal_nan=True):
            raise InputError("in a game by counts, a run is of one population. Give everyone the same policy.")
        return np.asarray(each[0])

    def _chances(self, x: Floats) -> Floats:
        """A row for each way to count the opponents."""
        powers = x[:, None] ** np.arange(self.players)[:, None]
        return math.prod(
            (own[c] for own, c in zip(powers, self._counts.T, strict=True)), start=self._orderings[:, None]
        )

    def _values(self, x: Floats) -> Floats:
        batches = np.array_split(x, 1 + x.shape[1] * len(self._counts) // _BATCH_NUMBERS, axis=1)
        return np.hstack([self.table @ self._chances(batch) for batch in batches])

    def action_values(self, policies: Floats) -> Floats:
        return np.tile(self._values(self._shared(policies)), (self.players, 1))

    def gaps(self, policies: Floats) -> Floats:
        u = self._values(x := self._shared(policies))
        return np.tile((x * (u.max(axis=0) - u)).sum(axis=0), (self.players, 1))

    def scales(self, centre: Floats, sample: Floats) -> Floats:
        """As in a matrix game, with the counts as the actions of one opponent."""
        x, differences = self._shared(centre), abs(self.table[self.table != 0])
        scale = payoff_scale(self.table, [x[:, 0], self._chances(x)[:, 0]], 0)
        return np.full(self.players, scale or min(differences, default=1.0))
