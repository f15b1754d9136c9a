"""Potentials on both sides of one player's best values, as `float_bound` takes them.

Totals need the residual d to keep its sign. So the lower ones are the best values when each step is charged a small
*margin*, and the upper ones when each is paid it.
"""

from typing import NamedTuple

import numpy as np

from nashcheck.core.arrays import Floats, Indices
from nashcheck.core.budget import Budget
from nashcheck.verify.equilibria.stochastic.within.contest import Contest
from nashcheck.verify.equilibria.stochastic.within.free_loops import Quotient, end_components, plateaus
from nashcheck.verify.equilibria.stochastic.within.policy_iteration import PolicyIteration

# The width is this many times a plateau's steps in value, and those are at least this many times the margin. So merging
# a plateau adds little to the values, and lingering at its edge loses more than the margin pays.
_PLATEAU_STEPS, _EDGE = 500, 300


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
        quotient = Quotient(process, end_components(process, budget))
        policy, lower, upper = _totals(PolicyIteration(quotient.merged, budget), aim)
        return Bracket(quotient.lifted(policy), lower[quotient.labels], upper[quotient.labels])
    iteration = PolicyIteration(process, budget, guess)
    if process.ended is not None:
        return _totals(iteration, aim)
    iteration.run(aim.width / aim.horizon)
    return Bracket(iteration.policy, iteration.values, iteration.values)


def _totals(iteration: PolicyIteration, aim: Aim) -> Bracket:
    process = iteration.contest
    iteration.run(aim.width / (16 * process.depth))
    steps, size = _durations(iteration), abs(iteration.values).max() or aim.width
    margin, can_linger = 2 * aim.rounding * size, (process.rewards[process.tour.joints] == 0).any()
    # Where steps are free, another policy may take far more of them, so the margin is the least that rounding allows.
    if not can_linger:
        margin = max(aim.width / (2 * max(steps.max(), 1)), margin)
        iteration.run(margin / 4)
    values = iteration.values
    iteration.values = values - margin * steps
    iteration.run(margin / 3, -margin)
    policy, lower = iteration.policy, iteration.values
    if can_linger and lower.max() > 0:
        labels = plateaus(process, lower, max(aim.width / _PLATEAU_STEPS, _EDGE * margin) / size)
        return Bracket(policy, lower, _over_plateaus(iteration, labels, margin))
    iteration.values = values + margin * steps
    iteration.run(margin / 3, margin)
    return Bracket(policy, lower, iteration.values)


def _over_plateaus(solved: PolicyIteration, labels: Indices, margin: float) -> Floats:
    level = Quotient(solved.contest, labels)
    quotient = Quotient(level.merged, end_components(level.merged, solved.budget))
    labels, guess = quotient.labels[level.labels], np.zeros(len(quotient.merged.shapes))
    guess[labels] = solved.values
    iteration = solved.beside(quotient.merged, guess)
    iteration.run(margin / 3, margin)
    return np.where(solved.contest.depths == 0, 0, iteration.values[labels])


def _durations(solved: PolicyIteration) -> Floats:
    """Roughly the expected number of steps under its policy. If each step costs, the totals are a good first guess."""
    process = solved.contest
    live = process.tour.joints
    dearest = process.rewards[live][solved.policy[live] > 0].max(initial=-np.inf)
    guess = solved.values / dearest if dearest < 0 else np.zeros(len(process.shapes))
    counting = solved.beside(process.paying(np.zeros(len(process.rewards))), guess)
    counting.policy = solved.policy
    counting.evaluate(0.1, 1.0)
    return counting.values
