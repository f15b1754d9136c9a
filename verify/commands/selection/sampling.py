"""What single matches leave uncertain about a zero-sum game's table, and about an equilibrium of it."""

import math
from collections.abc import Iterator

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.games.normal.matches import Matches


class SampledTable:
    """The first player's scores. With `one_set` of agents, an entry is the mean over the seats that were played."""

    def __init__(self, matches: Matches, score_range: tuple[float, float], *, one_set: bool) -> None:
        self.shape, self.range, self.one_set = matches.shape, score_range, one_set
        # Self-play is a draw once the seats are averaged, whatever was observed.
        played = {cell: tally for cell, tally in matches.results.items() if not one_set or cell[0] != cell[1]}
        self.cells = tuple(np.array(list(played), int).reshape(-1, 2).T)
        self.counts = matches.counts[self.cells]
        self._scores = [np.array([float(result[0]) for result in tally]) for tally in played.values()]
        self._chances = [np.array(list(tally.values())) / tally.total() for tally in played.values()]

    def _table(self, by_cell: Floats, reverse: int) -> Floats:
        """A cell counts for the reverse pairing too, with that sign."""
        table, seats = np.zeros(self.shape), np.zeros(self.shape)
        table[self.cells], seats[self.cells] = by_cell, 1
        return (table + reverse * table.T) / np.maximum(seats + seats.T, 1) if self.one_set else table

    def errors(self, confidence: float) -> Floats:
        """With that confidence, every entry is this near to the true one, all at once.

        If a cell's n scores are independent and lie in a range of width R, their mean is off by more than t with a
        chance of at most 2 exp(-2 n t² / R²) (Hoeffding, 1963). Each cell gets an equal share of 1 - confidence. So a
        bound that follows from these holds for any strategy, even one that was chosen from the same scores.
        """
        logarithm = math.log(2 * max(1, len(self.counts)) / (1 - confidence))
        return self._table((self.range[1] - self.range[0]) * np.sqrt(logarithm / (2 * self.counts)), 1)

    def changes(self, resamples: int, random: np.random.Generator) -> Iterator[Floats]:
        """To the table, when each cell's matches are drawn again with replacement (Efron, 1979)."""
        cells = zip(self.counts, self._chances, self._scores, strict=True)
        moves = [(random.multinomial(n, chances, resamples) / n - chances) @ scores for n, chances, scores in cells]
        return (self._table(by_cell, -1) for by_cell in np.reshape(moves, (-1, resamples)).T)
