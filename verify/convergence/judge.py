"""The verdict on one run. Every rule that does not clearly apply leaves the run inconclusive."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, TypeAlias

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.errors import InputError, unknown
from nashcheck.verify.convergence.record import Record, Window

Verdict: TypeAlias = Literal[
    "converges", "converges-in-average", "converges-elsewhere", "does-not-converge", "inconclusive"
]
TARGETS = {
    "nash": "Nash equilibrium",
    "correlated": "correlated equilibrium",
    "coarse": "coarse correlated equilibrium",
}
SHORTEST_RUN = 100
AVERAGE_TOLERANCE = 0.02
_ROUNDING = 1e-13


@dataclass(frozen=True)
class Criteria:
    """Bounds on NashConv as a share of the payoff ranges.

    A tail under `floor` has converged. A tail under `tolerance` has converged if it is still heading for 0. Either must
    also end within `reach` of the equilibrium set, where that is known: one huge payoff makes every gap look small.
    """

    noisy: bool
    tolerance: float
    floor: float
    reach: float
    target: str = "nash"
    chosen: bool = False  # The user set the tolerance.
    resolution: float = 0  # A gap this small may be only the rounding in a log.

    @classmethod
    def of(cls, noisy: bool, tolerance: float | None, target: str = "nash", resolution: float = 0) -> "Criteria":
        if tolerance is not None and not 0 < tolerance < 1:
            raise InputError(f"the tolerance is {tolerance}. Give a share of the payoff range, between 0 and 1.")
        if target not in TARGETS:
            raise unknown("target", target, TARGETS)
        bound = tolerance or (0.05 if noisy else 1e-3 if target == "nash" else AVERAGE_TOLERANCE)
        floor = tolerance or max(1e-6, min(resolution, 1e-3))
        return cls(noisy, bound, floor, max(0.05, bound**0.5), target, tolerance is not None, resolution)

    @property
    def target_name(self) -> str:
        return TARGETS[self.target]


@dataclass(frozen=True)
class Outcome:
    """`reason` completes the sentence "This run ..."."""

    verdict: Verdict
    reason: str


@dataclass(frozen=True)
class Context:
    """What is known about a run beyond its record. Unknown distances from the equilibrium set are 0."""

    average_gaps: Floats
    distance: float
    average_distance: float
    # False when the step sizes are so small that neither standing still nor a lack of progress would mean anything.
    had_time: bool
    at_own_logit_point: bool


def unjudgeable(record: Record) -> Outcome | None:
    if record.diverged_at is not None:
        return Outcome("does-not-converge", f"overflowed at step {record.diverged_at:,}")
    if record.counts.sum() < SHORTEST_RUN or record.counts[record.within(1 / 2)].sum() < SHORTEST_RUN / 10:
        return Outcome("inconclusive", f"is too short to conclude from (that takes {SHORTEST_RUN} recorded steps)")
    return None


def judge(record: Record, criteria: Criteria, context: Context) -> Outcome:
    # The tail first, and then back in time by halves.
    windows = [record.window(1 / 2 ** (i + 1), 1 / 2**i) for i in range(4)]
    tail = windows[0]
    near = context.distance <= criteria.reach

    if criteria.noisy:
        settled = context.at_own_logit_point or (context.had_time and _hovers(record, windows))
        falling = tail.mean < 0.9 * max(window.mean for window in windows[1:])
        # A gap that is far larger than the noise must head for 0 as it would without any.
        explained = tail.width > 0.1 * tail.mean or _heads_for_zero(record, windows)
        arrived = tail.peak <= criteria.tolerance and explained and not settled
    else:
        settled = _comes_to_rest(record, windows)
        # Near the boundary the peaks of a shrinking cycle can stay level, so its mean and its troughs count too.
        measures = ("peak", "mean", "trough") if tail.peak <= windows[1].peak else ()
        falling = any(_falls([getattr(window, name) for window in windows[:3]], 0.999) for name in measures)
        falling = falling or tail.peak < 0.8 * record.window(1 / 64, 1 / 16).peak
        falling = falling or _closes_in(record)
        arrived = tail.peak <= criteria.tolerance and _heads_for_zero(record, windows)

    if near and (arrived or tail.peak <= criteria.floor):
        if not criteria.noisy and record.window(3 / 4).peak > max(3 * record.window(1 / 2, 3 / 4).peak, 1e-11):
            return Outcome("inconclusive", "is close to an equilibrium but moving away from it")
        if tail.width > 0.5 and record.meter.relative_nash_conv(tail.centre) > max(criteria.tolerance, 0.05):
            return Outcome("does-not-converge", "keeps jumping from one equilibrium to another")
        return Outcome("converges", "reaches an equilibrium")
    if settled and near and tail.trough < criteria.resolution:
        return Outcome("inconclusive", "settles closer to an equilibrium than the log's rounding can resolve")
    if settled and (tail.trough > criteria.floor or not near):
        return Outcome("converges-elsewhere", "settles at a profile that is not an equilibrium")
    if near and tail.peak <= criteria.tolerance:
        return Outcome("inconclusive", "stays within the tolerance, but is not clearly heading for a gap of 0")
    if falling:
        return Outcome("inconclusive", "is still improving")
    mere_noise = criteria.noisy and (tail.mean < criteria.tolerance or tail.width < 0.25)
    if record.swings() < 6 or mere_noise or not context.had_time or tail.peak <= criteria.floor:
        return Outcome("inconclusive", "has neither settled nor shown a lasting cycle")

    late, early = (context.average_gaps[record.within(*part)].max() for part in ((1 / 2, 1), (1 / 64, 1 / 16)))
    if late <= max(0.6 * early, criteria.floor):
        close = late <= max(AVERAGE_TOLERANCE, criteria.tolerance) and context.average_distance <= criteria.reach
        # A few turns of a spiral average out too, whether or not it will shrink.
        if close and record.swings() >= 30:
            return Outcome("converges-in-average", "keeps cycling, but its time average reaches an equilibrium")
        return Outcome("inconclusive", "keeps cycling, and its time average is still improving")
    return Outcome("does-not-converge", "keeps moving and gets no closer to an equilibrium")


def _falls(latest_first: list[float], factor: float) -> bool:
    return all(later < factor * earlier for later, earlier in pairwise(latest_first))


def _closes_in(record: Record) -> bool:
    """Whether the relative entropy to the time average falls.

    NashConv can grow for long on a shrinking spiral, as one frequency beats against another, but this does not.
    """
    centre, policies = record.averages[:, -1], record.last[:-1]
    if policies[centre > 0.01, len(record.ends) // 2 :].min(initial=1) < 1e-12:
        return False
    entropy = (centre[:, None] * np.log((centre[:, None] + 1e-12) / (policies + 1e-12))).sum(axis=0)
    return _falls([entropy[record.within(start, 2 * start)].mean() for start in (1 / 2, 1 / 4, 1 / 8)], 0.995)


def _heads_for_zero(record: Record, windows: list[Window]) -> bool:
    """Whether the tail's peaks fall, and extrapolate to about 0 and not to a small bias."""
    # A spiral: its movement is as large as its gap, which a run that closes in on a bias never has.
    if _falls([window.peak for window in windows], 0.8) and record.window(3 / 4).width > 0.1 * windows[0].peak:
        return True
    last, middle, first = (record.window(start, stop).peak for stop, start in pairwise((1, 0.79, 0.63, 0.5)))
    if not _falls([last, middle, first], 0.97):
        return False
    ratio = (middle - last) / (first - middle)
    return ratio >= 1 or last - (middle - last) * ratio / (1 - ratio) <= 0.3 * last


def _comes_to_rest(record: Record, windows: list[Window]) -> bool:
    """Whether movement shrinks geometrically, with too little left of it to close the gap."""
    tail = windows[0]
    # Near a vertex the policy can stand still for long while a better action's score catches up.
    if record.revival() > 0.05:
        return False
    if tail.width <= _ROUNDING:
        return True
    slowing = record.window(3 / 4).width < 0.95 * record.window(1 / 2, 3 / 4).width
    if not (slowing and _falls([window.width for window in windows[:3]], 0.95)):
        return False
    return tail.width / (1 - tail.width / windows[1].width) <= 0.25 * tail.trough


def _hovers(record: Record, windows: list[Window]) -> bool:
    """Whether a noisy run stays around one point whose gap is more than the noise explains."""
    gaps = [record.meter.relative_nash_conv(window.centre) for window in windows]
    wander = float(np.ptp([window.centre for window in windows], axis=0).max())
    improving = _falls(gaps, 1) and gaps[0] < 0.95 * gaps[-1]
    quiet = windows[0].width <= max(windows[-1].width, _ROUNDING) and windows[0].width < 0.25
    steady = wander <= 0.15 * gaps[0] and gaps[0] >= 0.7 * windows[0].mean
    return steady and quiet and not improving and record.revival() < 1


def shrinkage(record: Record) -> float:
    """The tail's gap over that at a sixteenth of the run, by the least favourable of three measures."""
    late, middle, early = record.window(1 / 2), record.window(1 / 8, 1 / 4), record.window(1 / 32, 1 / 16)
    bias = [record.meter.relative_nash_conv(window.centre) for window in (late, early)]
    recent = (late.mean / (middle.mean + _ROUNDING)) ** 2
    return max(recent, late.mean / (early.mean + _ROUNDING), bias[0] / (bias[1] + _ROUNDING))
