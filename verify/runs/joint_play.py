"""Judging the empirical joint play of a run against the correlated or the coarse correlated equilibria.

A device draws one step of the run, and everyone follows that step's policy. In a stochastic game a deviator would learn
of the draw as play goes on. There the gap is bounded above by that of one who is told it: the mean gap of the steps.
It is bounded below by the gain of any one stationary policy.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.errors import InputError
from nashcheck.games.base import AnyGame
from nashcheck.games.loading import load_matrix_game
from nashcheck.learners.interface import Stretch
from nashcheck.verify.equilibria.gap_function import GapFunction
from nashcheck.verify.equilibria.matrix.backend import MatrixGaps, joint_chances
from nashcheck.verify.runs.record import Record
from nashcheck.verify.runs.verdicts import Criteria

_MOST_JOINT_ACTIONS = 2500
# A deviation is sought by so many rounds of policy iteration against so many policies. Any that is found will do.
_IMPROVEMENTS, _SAMPLE = 5, 24


def fitted_to(criteria: Criteria, game: AnyGame) -> Criteria:
    """The device draws before play, so in a stochastic game the gap is from the start."""
    if criteria.target == "correlated":
        if load_matrix_game(game, "--target correlated").payoffs[0].size > _MOST_JOINT_ACTIONS:
            raise InputError(f"--target correlated takes up to {_MOST_JOINT_ACTIONS:,} cells. Use --target coarse.")
    elif criteria.target == "coarse" and game.layout.is_shared and game.layout.states:
        return replace(criteria, gap="start", is_bounded=True)
    return criteria


def tally(gap_function: GapFunction, criteria: Criteria, halfway: float) -> Callable[[Stretch], Floats] | None:
    """What a record must add up, with a column for each policy."""
    if criteria.target == "correlated":
        return lambda stretch: joint_chances(gap_function.layout.split(stretch.policies))
    if criteria.is_bounded:
        return _StationaryGains(gap_function, halfway)
    return (lambda stretch: _regrets(gap_function, stretch.policies)) if criteria.target == "coarse" else None


class _StationaryGains:
    """What each player gains at each step after `halfway` by one stationary policy, which is chosen at that point.

    Against the same opponents, the fall in a player's gap from the start is the rise in that player's payoff.
    """

    def __init__(self, gap_function: GapFunction, halfway: float) -> None:
        self.gap_function, self.halfway, layout = gap_function, halfway, gap_function.layout
        self.owners = np.repeat([point.player for point in layout.points], layout.sizes)[:, None]
        self.deviations: list[Floats] = []

    def _response(self, policies: Floats, k: int) -> Floats:
        for _ in range(_IMPROVEMENTS):
            values = self.gap_function.layout.split(self.gap_function.action_values(policies).mean(axis=1))
            greedy = np.concatenate([np.arange(len(row)) == row.argmax() for row in values])[:, None]
            policies = np.where(self.owners == k, greedy, policies)
        return policies[:, :1]

    def __call__(self, stretch: Stretch) -> Floats:
        gains, late = np.zeros((self.gap_function.players, len(stretch.steps))), stretch.steps > self.halfway
        if late.any():
            policies = stretch.policies[:, late]
            self.deviations = self.deviations or [self._response(policies[:, :_SAMPLE], k) for k in range(len(gains))]
            gaps = self.gap_function.gaps(policies)
            for k, deviation in enumerate(self.deviations):
                with np.errstate(invalid="ignore"):
                    gains[k, late] = (
                        gaps[k] - self.gap_function.gaps(np.where(self.owners == k, deviation, policies))[k]
                    )
        return gains


def _regrets(gap_function: GapFunction, policies: Floats) -> Floats:
    layout, values = gap_function.layout, gap_function.action_values(policies)
    return np.asarray(values - np.add.reduceat(policies * values, layout.starts[:-1]).repeat(layout.sizes, axis=0))


def joint_gaps(record: Record, criteria: Criteria, parts: Sequence[slice] = ()) -> Floats:
    """For each player, the gain from deviating against all play up to each block, or against each part's alone."""
    assert record.joint is not None
    rows = np.vstack([record.total[record.slots : -1] if criteria.is_bounded else record.joint, record.weights])
    sums = np.column_stack([rows[:, part].sum(axis=1) for part in parts]) if parts else np.cumsum(rows, axis=1)
    means = np.asarray(sums[:-1] / sums[-1])
    if criteria.is_bounded:
        return means
    return (_coarse_gaps if criteria.target == "coarse" else _swap_gaps)(record.gap_function, means)


def _coarse_gaps(gap_function: GapFunction, regrets: Floats) -> Floats:
    """A deviation gains the sum of its plan times the counterfactual regrets (Zinkevich and others, 2007)."""
    layout, gains = gap_function.layout, np.zeros((gap_function.players, regrets.shape[1]))
    for at, point in reversed(list(enumerate(layout.points))):
        before = layout.before[at] if layout.before else -1
        above = gains[point.player] if before < 0 else regrets[before]
        above += regrets[slice(*layout.starts[at : at + 2])].max(axis=0)
    return np.maximum(gains, 0)


def _swap_gaps(gap_function: GapFunction, chances: Floats) -> Floats:
    play, gaps = chances.reshape(*gap_function.layout.sizes, -1), []
    for k, table in enumerate(cast(MatrixGaps, gap_function).rows):
        # Entry (a, b, t): what playing b instead would have added on the occasions when a was played.
        swaps = np.einsum("ajt,bj->abt", np.moveaxis(play, k, 0).reshape(*table.shape, -1), table)
        swaps -= np.einsum("aat->at", swaps)[:, None].copy()
        gaps.append(np.maximum(swaps.max(axis=1).sum(axis=0), 0))
    return np.array(gaps)


def deviation_pays(record: Record, criteria: Criteria) -> bool:
    """Whether the stationary deviations gain more than is accepted, against all play of the second half."""
    assert record.joint is not None
    late = record.within(1 / 2)
    gains = np.fmax(record.joint[:, late].sum(axis=1) / record.weights[late].sum(), 0)
    return bool(gains.sum() > criteria.epsilon if criteria.epsilon else record.share(gains) > criteria.tolerance)
