"""Potentials on both sides of one player's best values, as `float_bound` takes them.

Totals need the residual d to keep its sign. So the lower ones are the policy's values when each step is charged a small
*margin*, and the upper ones are the best values when each step is paid it.
"""

from typing import NamedTuple

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.budget import Budget
from nashcheck.verify.equilibria.stochastic.within.contest import Contest
from nashcheck.verify.equilibria.stochastic.within.free_loops import Quotient
from nashcheck.verify.equilibria.stochastic.within.policy_iteration import PolicyIteration


class Bracket(NamedTuple):
    policy: Floats
    lower: Floats
    upper: Floats


class Aim(NamedTuple):
    """The bounds should be `width` apart. The checker allows `rounding` times the largest potential for its errors."""

    width: float
    horizon: float
    rounding: float
    free_loops: bool


def bracket(process: Contest, aim: Aim, budget: Budget, guess: Floats | None = None) -> Bracket:
    """Of a contest with one player. If the aim is out of reach, it is as near as the iteration came."""
    if aim.free_loops:
        quotient = Quotient(process, budget)
        merged = bracket(quotient.merged, aim._replace(free_loops=False), budget)
        return Bracket(quotient.lifted(merged.policy), merged.lower[quotient.labels], merged.upper[quotient.labels])
    iteration = PolicyIteration(process, budget, guess)
    if process.ended is None:
        iteration.run(aim.width / aim.horizon)
        return Bracket(iteration.policy, iteration.values, iteration.values)
    iteration.run(aim.width / (16 * process.depth))
    steps = _durations(iteration)
    margin = max(aim.width / (2 * max(steps.max(), 1)), 2 * aim.rounding * abs(iteration.values).max())
    iteration.run(margin / 4)
    values, policy = iteration.values, iteration.policy
    iteration.values = values - margin * steps
    iteration.evaluate(margin / 3, -margin)
    lower, iteration.values = iteration.values, values + margin * steps
    iteration.run(margin / 3, margin)
    return Bracket(policy, lower, iteration.values)


def _durations(solved: PolicyIteration) -> Floats:
    """Roughly the expected number of steps under its policy. If each step costs, the totals are a good first guess."""
    process = solved.contest
    dearest = process.rewards[(solved.policy > 0) & ~process.ended.repeat(process.shapes[:, 0])].max(initial=-np.inf)
    guess = solved.values / dearest if dearest < 0 else np.zeros(len(process.shapes))
    counting = solved.beside(process.paying(np.zeros(len(process.rewards))), guess)
    counting.policy = solved.policy
    counting.evaluate(0.1, 1.0)
    return counting.values
