"""Best responses in floats, as candidates for the checkers: for proved bounds on gaps, and to start the exact check."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

import numpy as np

from nashcheck.core.arrays import Floats, to_floats
from nashcheck.core.errors import InputError
from nashcheck.core.numbers import nearest_float
from nashcheck.games.stochastic.arrays import StochasticArrays
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.verify.certificates.float_bound import Interval, Residuals
from nashcheck.verify.equilibria.gap_function import GapBounds, typical_size
from nashcheck.verify.equilibria.stochastic.gaps.processes import FloatProcess, Processes

# The search discounts at least this much, so that a chain with several classes has values too. The checkers do not.
_LEAST_DISCOUNT = 1e-10
# Under total reward, each step is paid or charged this many times the residual, so that d keeps its sign.
_MARGIN = 8
# What floats may run into. It only leaves a candidate unfound.
_FAILURES = (np.linalg.LinAlgError, InputError)


class GapSearch:
    """Rewards are in `units` of each player's range, and are measured from their median unless they are totalled."""

    def __init__(self, game: StochasticGame) -> None:
        self.game, self.arrays = game, StochasticArrays(game)
        self.units = np.array(list(map(nearest_float, self.arrays.units)))
        columns = []
        for k, (exact, unit) in enumerate(zip(self.arrays.exact_rewards.T, self.arrays.units, strict=True)):
            centre = (
                Fraction(0) if game.criterion.totals else exact[self.arrays.rewards[:, k].argsort()[len(exact) // 2]]
            )
            columns.append(to_floats(exact - centre if centre else exact, unit))
        gamma = 1 if game.criterion.totals else min(self.arrays.gamma, 1 - _LEAST_DISCOUNT)
        self.processes = Processes(self.arrays, np.column_stack(columns), gamma)

    def responses(self, policy: Floats) -> list[list[int]] | None:
        """For each player, an action for each state that is best or very nearly so."""
        with suppress(*_FAILURES), np.errstate(all="ignore"):
            processes = [self.processes.facing(policy[:, None], k) for k in range(self.arrays.players)]
            return [(each.best()[1] - each.starts).tolist() for each in processes]
        return None

    def enclosures(self, policies: Floats) -> Iterator[GapBounds]:
        horizon, rewards = nearest_float(self.game.criterion.horizon), self.processes.rewards
        scale = horizon * sum(
            typical_size(own) * unit for own, unit in zip(rewards.T, self.units.tolist(), strict=True)
        )
        for part in self.processes.batches(policies):
            ends = np.full((2, 2 + self.arrays.states, self.arrays.players, policies[:, part].shape[1]), np.nan)
            # A free loop has a residual of exactly 0, which floats cannot show. The exact check fills in.
            for k, unit in () if self.game.criterion.free_loops else enumerate(self.units):
                with suppress(*_FAILURES, OverflowError), np.errstate(all="ignore"):
                    gaps = self._gaps(policies[:, part], k)
                    found = Interval(gaps.low * unit, gaps.high * unit).rounded_out(3)
                    ends[:, :, k] = np.where(
                        (np.isinf(found.high) == np.isinf(gaps.low)) & (unit > 1e-200), found, np.nan
                    )
            yield GapBounds(ends[0], ends[1], scale)

    def _gaps(self, policies: Floats, k: int) -> Interval:
        residuals = Residuals(self.game, self.processes.rewards[:, k], policies, k)
        process = self.processes.facing(policies, k)
        own, (best, chosen) = process.own_values(), process.best()
        h, best_h = _columns(process, own.potentials), _columns(process, best.potentials)
        if not self.game.criterion.totals:
            return residuals.gaps(Interval(h, h), Interval(best_h, best_h))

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
