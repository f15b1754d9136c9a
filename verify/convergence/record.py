"""A summary of every step of a run, in memory that does not grow with its length."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.learners.interface import DivergenceError, Stretch, checkpoints
from nashcheck.verify.backends.matrix import joint_chances
from nashcheck.verify.backends.meter import Meter

_PATH_POINTS = 1500
_PATH_SPACING = 0.015
_PATH_ACTIONS = 12


@dataclass(frozen=True)
class Window:
    """What happened during part of a run. Gaps are NashConv as a share of the payoff ranges."""

    peak: float
    trough: float
    mean: float
    width: float  # The most that any one probability moved.
    centre: Floats


class Record:
    """Extremes and sums over a few hundred blocks of steps, evenly spaced on a linear and on a log scale."""

    def __init__(self, meter: Meter, steps: int, stretches: Iterable[Stretch], *, joint_play: bool = False) -> None:
        self.meter, self.steps = meter, steps
        self._edges = checkpoints(steps)
        blocks, size = len(self._edges), sum(meter.layout.sizes)
        self.ends, self.counts, self.weights = np.zeros(blocks, dtype=np.int64), np.zeros(blocks), np.zeros(blocks)
        self._latest = -1
        # Beneath the probabilities, one more row holds the relative NashConv.
        self.low, self.high = np.full((size + 1, blocks), np.inf), np.full((size + 1, blocks), -np.inf)
        self.total, self.last = np.zeros((size + 1, blocks)), np.zeros((size + 1, blocks))
        self.joint = np.zeros((math.prod(meter.layout.sizes), blocks)) if joint_play else None
        self.log_odds: list[Floats] = []
        self.estimates: list[Floats] = []
        self.diverged_at: int | None = None
        self._path: list[Floats] = []
        self._path_room = _PATH_POINTS if size <= _PATH_ACTIONS else 0
        try:
            for stretch in stretches:
                self._add(stretch)
        except DivergenceError as error:
            self.diverged_at = error.step
        used = self.counts > 0
        self.joint = None if self.joint is None else self.joint[:, used]
        self.ends, self.counts, self.weights = self.ends[used], self.counts[used], self.weights[used]
        self.low, self.high, self.total, self.last = (a[:, used] for a in (self.low, self.high, self.total, self.last))

    def _add(self, stretch: Stretch) -> None:
        values = np.vstack([stretch.policies, self.meter.gaps(stretch.policies).sum(axis=0)])
        # A policy stands for all the steps since the one that was seen before it.
        weights = np.diff(stretch.steps, prepend=self._latest).astype(float)
        self._latest = int(stretch.steps[-1])
        stops = np.searchsorted(stretch.steps, self._edges, side="right")
        counts = np.diff(stops, prepend=0)
        blocks = np.flatnonzero(counts)
        stops, counts = stops[blocks], counts[blocks]
        self.low[:, blocks] = np.minimum(self.low[:, blocks], np.minimum.reduceat(values, stops - counts, axis=1))
        self.high[:, blocks] = np.maximum(self.high[:, blocks], np.maximum.reduceat(values, stops - counts, axis=1))
        self.total[:, blocks] += np.add.reduceat(values * weights, stops - counts, axis=1)
        self.counts[blocks] += counts
        self.weights[blocks] += np.add.reduceat(weights, stops - counts)
        if self.joint is not None:
            chances = joint_chances(self.meter.layout.split(stretch.policies))
            self.joint[:, blocks] += np.add.reduceat(chances * weights, stops - counts, axis=1)
        self.last[:, blocks], self.ends[blocks] = values[:, stops - 1], stretch.steps[stops - 1]

        if stretch.estimates is not None:
            self.estimates.append(stretch.estimates[stops - 1])
        if stretch.steps[-1] >= self.steps / 2:
            ends = stretch.policies[:, [int(np.searchsorted(stretch.steps, self.steps / 2)), -1]].T
            seen = [stretch.scores] if stretch.scores is not None else np.log(np.maximum(ends, 1e-300))
            self.log_odds = [(self.log_odds or seen)[0], seen[-1]]
        if self._path_room > 0 and stretch.steps[0] < self.steps / 2:
            self._extend_path(stretch.policies)

    def _extend_path(self, policies: Floats) -> None:
        travelled = np.cumsum(abs(np.diff(policies, prepend=policies[:, :1])).max(axis=0)) // _PATH_SPACING
        kept = np.flatnonzero(np.diff(travelled, prepend=-1))[: self._path_room]
        self._path.append(policies[:, kept])
        self._path_room -= len(kept)

    @property
    def path(self) -> Floats:
        """The opening of the run at even spacing along its own length, so that fast cycles draw smoothly."""
        return np.hstack(self._path) if self._path else self.last[:-1, :1]

    @property
    def final(self) -> Floats:
        return self.last[:-1, -1]

    @property
    def averages(self) -> Floats:
        """The time average of the policies at the end of each block."""
        return np.cumsum(self.total[:-1], axis=1) / np.cumsum(self.weights)

    def within(self, start: float, stop: float = 1) -> slice:
        """The blocks that end between two fractions of the run; at least one."""
        first, last = np.searchsorted(self.ends, [round(start * self.steps), round(stop * self.steps)], side="right")
        return slice(min(first, max(last - 1, 0)), max(last, 1))

    def window(self, start: float, stop: float = 1) -> Window:
        blocks = self.within(start, stop)
        low, high = self.low[:, blocks].min(axis=1), self.high[:, blocks].max(axis=1)
        mean = self.total[:, blocks].sum(axis=1) / self.weights[blocks].sum()
        return Window(high[-1], low[-1], mean[-1], (high - low)[:-1].max(), mean[:-1])

    def swings(self) -> int:
        """How often the probability that moves most in the tail has crossed the middle third of its range there."""
        tail = self.within(1 / 2)
        lows, highs = self.low[:-1, tail].min(axis=1), self.high[:-1, tail].max(axis=1)
        action = np.argmax(highs - lows)
        third = (highs[action] - lows[action]) / 3
        touched = np.c_[self.low[action] < lows[action] + third, self.high[action] > highs[action] - third]
        return int(np.count_nonzero(np.diff(np.nonzero(touched)[1])))

    def revival(self) -> float:
        """The most that any action gained during the tail, in log odds, on its player's favourite."""
        with np.errstate(invalid="ignore"):
            before, after = (
                odds - np.maximum.reduceat(odds, self.meter.layout.starts[:-1]).repeat(self.meter.layout.sizes)
                for odds in self.log_odds
            )
            return float(np.nan_to_num(after - before).max())
