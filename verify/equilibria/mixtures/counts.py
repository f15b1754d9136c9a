"""Populations in a symmetric game by counts, whose table may be far too large to write out."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from math import comb

import numpy as np

from nashcheck.core import limits
from nashcheck.core.arrays import Exact
from nashcheck.core.errors import InputError
from nashcheck.games.layout import Strategy
from nashcheck.games.normal.counts import SymmetricGame, splits
from nashcheck.games.normal.game import Game
from nashcheck.verify.equilibria.mixtures.base import Draw, PolicyPopulation, refuse_past
from nashcheck.verify.equilibria.symmetric.backend import CountsBackend

# The products take about a minute, and a table with this many cells a few seconds.
_MOST_PRODUCTS, _MOST_CELLS = 20_000_000, 5_000


class CountsPopulation(PolicyPopulation[SymmetricGame]):
    def _values(self, profile: Sequence[Strategy]) -> Exact:
        """By player and action."""
        backend, everyone = CountsBackend(self.game), Counter(profile)
        values = {own: backend.values_against(everyone - Counter([own])) for own in everyone}
        return np.array([values[own] for own in profile])

    def _afford(self, lineups: int) -> None:
        refuse_past(_MOST_PRODUCTS, lineups * self.game.payoffs.size)

    def best_actions(self, k: int) -> list[int]:
        return [int(self._values(self.members[0])[k].argmax())]

    def payoff_rows(self) -> list[list[Fraction]]:
        self._afford(self.players * len(self.members) ** self.players)
        return [(self._values(profile) * profile).sum(axis=1).tolist() for profile in map(self.fielded, self.lineups())]

    def cross_play(self) -> Game | SymmetricGame:
        size, shared = len(self.members), [member[0] for member in self.members]
        if self.players <= limits.PLAYERS and size**self.players <= _MOST_CELLS:
            return super().cross_play()
        if any(len(set(member)) > 1 for member in self.members):
            raise InputError(f"the table would have over {_MOST_CELLS:,} cells. Give profiles in which all play alike.")
        self._afford(comb(self.players + size - 2, size - 1))
        opponents = (np.arange(size).repeat(counts) for counts in splits(self.players - 1, size))
        backend = CountsBackend(self.game)
        values = [backend.values_against(Counter(shared[i] for i in each)) for each in opponents]
        table, comment = self._within_digits(np.array(shared) @ np.array(values).T)
        return SymmetricGame(table, players=self.game.players, actions=self.names, comment=comment)

    def coarse_gaps(self, draw: Draw) -> tuple[Fraction, ...]:
        self._afford(len(draw) * min(self.players, len({own for member in self.members for own in member})))
        gains = np.full((self.players, len(self.game.actions)), Fraction(0))
        for lineup, chance in draw.items():
            values = self._values(profile := self.fielded(lineup))
            gains += chance * (values - (values * profile).sum(axis=1, keepdims=True))
        return tuple(max(Fraction(0), *own) for own in gains)
