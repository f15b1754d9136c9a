"""The single results behind a game whose payoffs are their averages."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TypeAlias

import numpy as np

from nashcheck.core.arrays import Exact, Floats, Indices
from nashcheck.core.errors import InputError
from nashcheck.core.words import count
from nashcheck.games.base import ESTIMATE

# How often each result occurred. A result has every player's payoff, or the first player's alone.
Tally: TypeAlias = Counter[tuple[Fraction, ...]]
# Scores count as those of a zero-sum contest if A + Aᵀ varies, on average, by at most this share of |A − Aᵀ|.
_NOISE = Fraction(1, 4)


def nearly_cancel(scores: Exact) -> bool:
    """Whether the scores of each pairing and of its reverse add up to one number, but for noise."""
    totals = scores + scores.T
    return bool(abs(totals - totals.sum() / totals.size).sum() <= _NOISE * abs(scores - scores.T).sum())


def mean_of(tally: Tally) -> list[Fraction]:
    columns = zip(*([payoff * times for payoff in result] for result, times in tally.items()), strict=True)
    return [sum(column, Fraction(0)) / tally.total() for column in columns]


@dataclass(frozen=True, eq=False)
class Matches:
    """`results` has each cell that was played. Any other is self-play, or was filled in from its reverse."""

    shape: tuple[int, ...]
    results: Mapping[tuple[int, ...], Tally]

    @cached_property
    def counts(self) -> Indices:
        counts = np.zeros(self.shape, np.int64)
        for cell, tally in self.results.items():
            counts[cell] = tally.total()
        return counts

    @cached_property
    def spreads(self) -> Floats:
        """The standard deviation of each payoff of a result, by payoff and cell. It is NaN without two results."""
        spreads = np.full((len(next(iter(next(iter(self.results.values()))))), *self.shape), np.nan)
        for cell, tally in self.results.items():
            if tally.total() > 1:
                deviations = (np.array(list(tally)) - mean_of(tally)).astype(float)
                np.moveaxis(spreads, 0, -1)[cell] = np.sqrt(list(tally.values()) @ deviations**2 / (tally.total() - 1))
        return spreads

    @property
    def note(self) -> str:
        results = count(int(self.counts.sum()), "result")
        return f"{ESTIMATE}, from {results}: what follows holds for it, and the true game may differ."

    def check(self, payoffs: Exact) -> None:
        """Refuses results of which these payoffs are not the averages."""
        if len(widths := {len(result) for tally in self.results.values() for result in tally}) != 1:
            raise InputError("matches: give some results, and the same number of payoffs in each.")
        width, cells = widths.pop(), set(np.ndindex(self.shape))
        for cell, tally in self.results.items():
            if (
                cell not in cells
                or width not in (1, len(payoffs))
                or mean_of(tally) != [own[cell] for own in payoffs[:width]]
            ):
                raise InputError(f"matches: the results of {list(cell)} do not average to its payoffs. Correct either.")
        is_contest = len(self.shape) == 2 and self.shape[0] == self.shape[1]
        for cell in cells - self.results.keys():
            if not (is_contest and (cell[::-1] in self.results or cell[0] == cell[1])):
                raise InputError(f"matches: there are no results for {list(cell)}. Add them.")
