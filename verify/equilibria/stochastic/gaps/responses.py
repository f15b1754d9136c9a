"""Best responses in floats, as candidates for the checkers: for proved bounds on gaps, and to start the exact check."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from nashcheck.core.arrays import Floats, to_floats
from nashcheck.core.budget import BudgetSpentError
from nashcheck.core.errors import InputError
from nashcheck.core.numbers import nearest_float
from nashcheck.games.stochastic.arrays import StochasticArrays
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.verify.certificates.float_bound import Interval
from nashcheck.verify.certificates.folded import FoldedResiduals
from nashcheck.verify.equilibria.gap_function import GapBounds, typical_size
from nashcheck.verify.equilibria.stochastic import chains
from nashcheck.verify.equilibria.stochastic.gaps.processes import FloatProcess, Processes

# The search discounts at least this much, so that a chain with several classes has values too. The checkers do not.
_LEAST_DISCOUNT = 1e-10
# Under total reward, each step is paid or charged this many times the residual, so that d keeps its sign.
_MARGIN = 8
# A median that is at most this many usual differences from 0 costs less by its rounding than the sums do by theirs.
_MOST_OFFSET = 100
# A reward's float may be off by 2^-1074. In a unit no smaller than this, the checker's `UNDERFLOW` covers that.
_LEAST_UNIT = 2.0**-100
# What floats may run into. It only leaves a candidate unfound.
_FAILURES = (np.linalg.LinAlgError, InputError)


class _Rewards(NamedTuple):
    """By joint action, in a `unit` near their range. They were rounded before `offset` units were taken off."""

    values: Floats
    unit: float
    offset: float


@np.errstate(all="ignore")
def _centred(game: StochasticGame, k: int) -> _Rewards:
    """Player k's, measured from their median unless they are totalled. That is done exactly if floats blur them."""
    given, totals = game.table.rewards[:, k], game.criterion.totals
    middle = int(np.argpartition(given, len(given) // 2)[len(given) // 2])
    centre = 0.0 if totals else float(given[middle])
    values = given - centre
    largest = float(abs(values).max())
    is_sharp = _LEAST_UNIT < largest < 1e200 and abs(centre) <= _MOST_OFFSET * typical_size(values)
    if is_sharp or game.is_large:
        unit = max(2.0 ** (math.frexp(largest)[1] - 1), _LEAST_UNIT)
        return _Rewards(values / unit, unit, centre / unit)
    arrays = StochasticArrays(game)
    exact = arrays.exact_rewards[:, k]
    exact = exact if totals else exact - exact[arrays.rewards[:, k].argsort()[len(exact) // 2]]
    return _Rewards(to_floats(exact, arrays.units[k]), nearest_float(arrays.units[k]), 0)


class GapSearch:
    """Its `processes` have `_centred` rewards."""

    def __init__(self, game: StochasticGame) -> None:
        self.game, self.players = game, range(len(game.players))
        columns, self.units, self._offsets = zip(*(_centred(game, k) for k in self.players), strict=True)
        gamma = 1 if game.criterion.totals else min(float(game.criterion.gamma), 1 - _LEAST_DISCOUNT)
        self.processes = Processes(game, np.array(columns).T, gamma)
        sizes = (typical_size(own) * unit for own, unit in zip(columns, self.units, strict=True))
        self._scale = nearest_float(game.criterion.horizon) * sum(sizes)

    def responses(self, policy: Floats) -> list[list[int]] | None:
        """For each player, an action for each state that is best or very nearly so."""
        with suppress(*_FAILURES), np.errstate(all="ignore"):
            processes = [self.processes.facing(policy[:, None], k) for k in self.players]
            return [(each.best()[1] - each.starts).tolist() for each in processes]
        return None

    def enclosures(self, policies: Floats) -> Iterator[GapBounds]:
        for part in self.processes.batches(policies):
            ends = np.full((2, 2 + len(self.game.states), len(self.players), policies[:, part].shape[1]), np.nan)
            for k in self.players:
                with suppress(*_FAILURES, OverflowError), np.errstate(all="ignore"):
                    ends[:, :, k] = self._in_own_units(policies[:, part], k)
            yield GapBounds(ends[0], ends[1], self._scale)

    def _in_own_units(self, policies: Floats, k: int) -> Floats:
        criterion, unit = self.game.criterion, self.units[k]
        is_swept = self.game.is_large or (criterion.free_loops and len(self.game.states) > chains.DENSE_STATES)
        if criterion.totals and is_swept and np.isfinite(self.game.table.rewards).all():
            from nashcheck.verify.equilibria.stochastic.gaps.large_totals import swept_gaps  # It loads numba.

            with suppress(BudgetSpentError, ValueError, *_FAILURES):
                if np.isfinite(swept := np.array(swept_gaps(self.game, policies, k))).all():
                    return swept
        if criterion.free_loops:  # The exact check fills in.
            return np.array(np.nan)
        gaps = self._gaps(policies, k)
        found = Interval(gaps.low * unit, gaps.high * unit).rounded_out(3)
        return np.where((np.isinf(found.high) == np.isinf(gaps.low)) & (unit > 1e-200), found, np.nan)

    def _gaps(self, policies: Floats, k: int) -> Interval:
        residuals = FoldedResiduals(self.game, self.processes.rewards[:, k], policies, k, self._offsets[k])
        process = self.processes.of(residuals)
        if not self.game.criterion.totals:
            h, best_h = (_columns(process, each) for each in process.both_potentials())
            return residuals.gaps(Interval(h, h), Interval(best_h, best_h))
        own, (best, chosen) = process.own_values(), process.best()
        h, best_h = _columns(process, own.potentials), _columns(process, best.potentials)

        def margin(potentials: Floats, *, best: bool) -> Floats:
            sizes = abs(np.array(residuals.of(potentials, best=best)))
            return np.asarray(_MARGIN * sizes.max(axis=(0, 1), where=np.isfinite(potentials), initial=0))

        own_margin, best_margin = margin(h, best=False), margin(best_h, best=True)
        # A best response to the bonus, so that the longest of the tied responses is covered.
        generous = process.with_bonus(best_margin.repeat(process.size)).best(chosen)[0]
        return residuals.gaps(
            Interval(h, h).widened(own_margin * _columns(process, own.durations)),
            Interval(
                Interval(best_h, best_h).widened(best_margin * _columns(process, best.durations)).low,
                _columns(process, generous.potentials),
            ),
        )


def _columns(process: FloatProcess, by_state: Floats) -> Floats:
    return by_state.reshape(-1, process.size).T
