"""A summary of every step of a run, in memory that does not grow with its length."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nashcheck.core.arrays import Floats, Indices
from nashcheck.learners.interface import DivergenceError, Stretch, checkpoints
from nashcheck.verify.equilibria.gap_function import GAPS, GapFunction

_PATH_POINTS = 1500
_PATH_SPACING = 0.015
_PATH_ACTIONS = 12
_PARTS = 8
# The gaps of fewer probabilities take hardly less time to measure.
_BATCH_NUMBERS = 2**14
# Exact scales below this share of those in floats were rounded away. Breaking ties another way moves them far less.
_ROUNDED_AWAY = 1e-3


@dataclass(frozen=True)
class Window:
    """What happened during part of a run. `peak` and `mean` are of the largest gap as a share of its player's scale."""

    peak: float
    mean: float
    nash_conv: tuple[float, float, float]  # The least, the mean and the greatest, in the game's units.
    width: float  # The most that any one probability moved.
    centre: Floats


class Record:
    """Extremes and sums over a few hundred blocks of steps, evenly spaced on a linear and on a log scale.

    `low`, `high`, `total` and `last` have a column for each block, and a row for each slot, then for each player's gap,
    then for NashConv. `total` adds up the slots' plans. `halfway` and `ending` are the first stretch to reach the
    second half, and the last of all. `scales` has each player's, from the play of the second half. The run goes from
    step `first` to step `steps`. `last_sums` has `both_gaps` at the end of each block, summed over players.
    `joint` adds up any `tally` of the policies.
    """

    def __init__(
        self,
        gap_function: GapFunction,
        steps: int,
        stretches: Iterable[Stretch],
        *,
        first: int = 0,
        tally: Callable[[Stretch], Floats] | None = None,
    ) -> None:
        self.gap_function, self.steps, self.slots = gap_function, steps, gap_function.layout.starts[-1]
        self.first = first
        self._edges = first + checkpoints(max(steps - first, 1))
        blocks, players = len(self._edges), gap_function.players
        self.ends, self.counts, self.weights = np.zeros(blocks, dtype=np.int64), np.zeros(blocks), np.zeros(blocks)
        self._latest = first - 1
        shape = (self.slots + players + 1, blocks)
        self.low, self.high = np.full(shape, np.inf), np.full(shape, -np.inf)
        self.total, self.last = np.zeros(shape), np.zeros(shape)
        self.last_sums = np.zeros((len(GAPS), blocks))
        self._tally = tally
        self.joint: Floats | None = None
        self._own_averages: dict[int, Floats] = {}
        self.estimates: list[Floats] = []
        self.diverged_at: int | None = None
        self._path: list[Floats] = []
        self._path_room = _PATH_POINTS if self.slots <= _PATH_ACTIONS else 0
        for batch in filter(None, self._batches(stretches)):
            policies = batch[0].policies if len(batch) == 1 else np.hstack([each.policies for each in batch])
            both, bounds = gap_function.both_gaps(policies), np.cumsum([0, *(len(each.steps) for each in batch)])
            for stretch, (low, high) in zip(batch, pairwise(bounds), strict=True):
                self._add(stretch, [gaps[:, low:high] for gaps in both])
        used = self.counts > 0
        self.joint = None if self.joint is None else self.joint[:, used]
        self.last_sums = self.last_sums[:, used]
        self.ends, self.counts, self.weights = self.ends[used], self.counts[used], self.weights[used]
        self.low, self.high, self.total, self.last = (a[:, used] for a in (self.low, self.high, self.total, self.last))
        tail = self.within(1 / 2)
        self.scales = gap_function.scales(self._mean(tail)[: self.slots], self.policies[:, tail])

    def _batches(self, stretches: Iterable[Stretch]) -> Iterator[list[Stretch]]:
        """Those up to any overflow, a few at a time."""
        batch, size = list[Stretch](), 0
        try:
            for stretch in stretches:
                batch.append(stretch)
                if (size := size + stretch.policies.size) > _BATCH_NUMBERS:
                    yield batch
                    batch, size = [], 0
        except DivergenceError as error:
            self.diverged_at = error.step
        yield batch

    def _add(self, stretch: Stretch, both: list[Floats]) -> None:
        gaps = both[GAPS.index(self.gap_function.gap)]
        values = np.vstack([stretch.policies, gaps, gaps.sum(axis=0)])
        # A policy stands for all the steps since the one that was seen before it.
        weights = np.diff(stretch.steps, prepend=self._latest).astype(float)
        if self._latest < self.step_at(1 / 2):
            self.halfway = stretch
        self._latest, self.ending = int(stretch.steps[-1]), stretch
        stops = np.searchsorted(stretch.steps, self._edges, side="right")
        counts = np.diff(stops, prepend=0)
        blocks = np.flatnonzero(counts)
        stops, counts = stops[blocks], counts[blocks]
        self.low[:, blocks] = np.minimum(self.low[:, blocks], np.minimum.reduceat(values, stops - counts, axis=1))
        self.high[:, blocks] = np.maximum(self.high[:, blocks], np.maximum.reduceat(values, stops - counts, axis=1))
        shares = values * (weights / self.steps)
        if self.gap_function.layout.before:
            shares[: self.slots] = self.gap_function.layout.plans(stretch.policies) * (weights / self.steps)
        self.total[:, blocks] += np.add.reduceat(shares, stops - counts, axis=1)
        if stretch.averages is not None:
            self._own_averages.update(zip(blocks.tolist(), stretch.averages[:, stops - 1].T, strict=True))
        self.counts[blocks] += counts
        self.weights[blocks] += np.add.reduceat(weights, stops - counts) / self.steps
        if self._tally:
            tallied = self._tally(stretch) * (weights / self.steps)
            self.joint = np.zeros((len(tallied), len(self._edges))) if self.joint is None else self.joint
            self.joint[:, blocks] += np.add.reduceat(tallied, stops - counts, axis=1)
        self.last[:, blocks], self.ends[blocks] = values[:, stops - 1], stretch.steps[stops - 1]
        self.last_sums[:, blocks] = [each[:, stops - 1].sum(axis=0) for each in both]

        if stretch.estimates is not None:
            self.estimates.append(stretch.estimates[stops - 1])
        if self._path_room > 0 and stretch.steps[0] < self.step_at(1 / 2):
            self._extend_path(stretch.policies)

    def _extend_path(self, policies: Floats) -> None:
        travelled = np.cumsum(abs(np.diff(policies, prepend=policies[:, :1])).max(axis=0)) // _PATH_SPACING
        kept = np.flatnonzero(np.diff(travelled, prepend=-1))[: self._path_room]
        self._path.append(policies[:, kept])
        self._path_room -= len(kept)

    @property
    def path(self) -> Floats:
        """The opening of the run at even spacing along its own length, so that fast cycles draw smoothly."""
        return np.hstack(self._path) if self._path else self.policies[:, :1]

    @property
    def owners(self) -> Indices:
        """The player of each slot."""
        layout = self.gap_function.layout
        return np.repeat([point.player for point in layout.points], layout.sizes)

    @property
    def policies(self) -> Floats:
        """The profile at the end of each block."""
        return self.last[: self.slots]

    @property
    def final(self) -> Floats:
        return self.policies[:, -1]

    @property
    def averages(self) -> Floats:
        """The time average of the policies at the end of each block."""
        if self._own_averages:
            return np.column_stack(list(self._own_averages.values()))
        return self.gap_function.layout.behaviour(np.cumsum(self.total[: self.slots], axis=1))

    def share(self, gaps: Floats) -> Floats:
        """The least ε for which each player, on the first axis of `gaps`, has a gap of at most ε of the scale."""
        return np.asarray((gaps.T / self.scales).max(axis=-1))

    def share_of(self, policy: Floats) -> float:
        return float(self.share(self.gap_function.gaps(policy[:, None]))[0])

    def exact_share(self, policy: Floats) -> float:
        """The `share` of one profile's exact gaps, in the exact scales. It is 0 where floats are known to suffice."""
        if (gap_function := self.gap_function.exact) is None or not (
            gaps := gap_function.gaps(policy[:, None])[:, 0]
        ).any():
            return 0
        scales = gap_function.scales(self.window(1 / 2).centre, self.policies[:, self.within(1 / 2)])
        return float((gaps / np.where(scales < _ROUNDED_AWAY * self.scales, scales, self.scales)).max())

    def step_at(self, fraction: float) -> float:
        return self.first + fraction * (self.steps - self.first)

    def within(self, start: float, stop: float = 1) -> slice:
        """The blocks that end between two fractions of the run; at least one."""
        first, last = np.searchsorted(self.ends, [round(self.step_at(start)), round(self.step_at(stop))], side="right")
        return slice(min(first, max(last - 1, 0)), max(last, 1))

    def _mean(self, blocks: slice) -> Floats:
        mean = np.asarray(self.total[:, blocks].sum(axis=1) / self.weights[blocks].sum())
        if self.gap_function.layout.before:
            mean[: self.slots] = self.gap_function.layout.behaviour(mean[: self.slots])
        return mean

    def window(self, start: float, stop: float = 1) -> Window:
        blocks, slots = self.within(start, stop), self.slots
        low, mean, high = self.low[:, blocks].min(axis=1), self._mean(blocks), self.high[:, blocks].max(axis=1)
        return Window(
            peak=float(self.share(high[slots:-1])),
            mean=float(self.share(mean[slots:-1])),
            nash_conv=(float(low[-1]), float(mean[-1]), float(high[-1])),
            width=float((high[:slots] - low[:slots]).max()),
            centre=mean[:slots],
        )

    def parts(self, start: float) -> list[slice]:
        """The blocks from `start` on, in eight parts of equal time."""
        return [self.within(*part) for part in pairwise(np.linspace(start, 1, _PARTS + 1))]

    def centres(self, start: float) -> Floats:
        """The mean policy of each of those parts."""
        return np.column_stack([self._mean(part)[: self.slots] for part in self.parts(start)])

    def swings(self, start: float) -> int:
        """How often the probability that moves most from `start` on has crossed the middle third of its range there."""
        late = self.within(start)
        lows, highs = self.low[: self.slots, late].min(axis=1), self.high[: self.slots, late].max(axis=1)
        action = np.argmax(highs - lows)
        third = (highs[action] - lows[action]) / 3
        touched = np.c_[self.low[action] < lows[action] + third, self.high[action] > highs[action] - third]
        return int(np.count_nonzero(np.diff(np.nonzero(touched)[1])))
