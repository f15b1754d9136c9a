"""Bounds on gaps under total reward by compiled sweeps: where loops are free, or sparse factors would be too large."""

import copy

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.budget import Budget
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.verify.certificates.float_bound import Interval, Residuals, rounding_share
from nashcheck.verify.certificates.float_policy import normalised
from nashcheck.verify.equilibria.gap_function import typical_size
from nashcheck.verify.equilibria.stochastic.within.brackets import Aim, bracket
from nashcheck.verify.equilibria.stochastic.within.contest import Contest

# The aim for the distance between the bounds, as a share of the usual reward.
_WIDTH = 1e-8
# The work for each outcome, and in any case. Sweeps never settle on a policy that takes ages to end.
_WORK, _LEAST_WORK = 60, 3_000_000


def swept_gaps(game: StochasticGame, policy: Floats, k: int) -> Interval:
    """As `Residuals.gaps`, for one column and in the game's own units. Nothing is proved if a total is infinite.

    Raises BudgetSpentError if the sweeps do not settle, and ValueError if they overflow.
    """
    table, rewards, budget = (
        game.table,
        game.table.rewards[:, k],
        Budget(work_limit=_LEAST_WORK + _WORK * len(game.table.chances)),
    )
    residuals = Residuals(game, rewards, policy, k)
    contest = Contest(table.shapes, rewards, table.transitions, 1.0, table.is_terminal)
    process = contest.mixed(residuals.role, residuals.weights[:, 0])
    rounding = 2 * rounding_share(game) + table.chance_error
    aim = Aim(_WIDTH * typical_size(rewards), 1, rounding, game.criterion.free_loops)
    best, own = bracket(process, aim, budget), bracket(process.following(residuals.own[:, 0]), aim, budget)
    if not np.isfinite([own.lower, own.upper, best.lower, best.upper]).all():
        raise ValueError("a total overflows, and the checker would take -inf for play that never ends")
    responding = copy.copy(residuals)
    responding.own = normalised(best.policy, residuals.role.sizes)[:, None]
    return residuals.differences(
        residuals.payoffs(Interval(own.lower[:, None], own.upper[:, None]), best=(False, False)),
        responding.payoffs(Interval(best.lower[:, None], best.upper[:, None]), best=(False, True)),
    )
