"""A quick way to get near an equilibrium of a large two-player game. Unlike the logit path, it comes with no guarantee.

The path must retrace every other state's folds each time that one state's branch folds back, which takes very long with
hundreds of states. Here each state simply keeps an equilibrium of its stage game while the values settle.
"""

from collections.abc import Iterator

import numpy as np

from nashcheck.core.watch import Watch
from nashcheck.learners.nash_r_kernel import solve_stage
from nashcheck.verify.solvers.stochastic.equations import Equations, Guess

_SWEEPS, _BETWEEN_GUESSES = 240, 40


def guesses(equations: Equations, random: np.random.Generator, watch: Watch) -> Iterator[Guess]:
    arrays = equations.arrays
    width = int(arrays.sizes.max()) + 1
    tables, labels = np.zeros((3, width, width)), np.zeros((2, 2 * width), dtype=np.int64)
    policy = arrays.softmax(random.normal(size=equations.slots))
    values, average = equations.values_of(policy), policy.copy()
    orders = [list(map(random.permutation, state.shape)) for state in arrays.game.states]
    for sweep in range(1, _SWEEPS + 1):
        watch.tick(10 * arrays.states)
        watch.work += 1
        omega, returns = equations.omega(policy, values), equations.returns(values)
        regret = arrays.block_sums(policy * omega) - np.minimum.reduceat(omega, arrays.starts[:-1])
        for state in np.flatnonzero(regret.reshape(-1, 2).max(axis=1) > 1e-13):
            low, middle, high = arrays.starts[2 * state : 2 * state + 3]
            first, last = arrays.joint_starts[state : state + 2]
            stage, own = returns[first:last].reshape(middle - low, high - middle, 2), policy[low:high]
            rows, columns = orders[state]
            order = np.concatenate([rows, len(rows) + columns])
            found = own[order]
            solve_stage(stage[rows][:, columns].reshape(-1, 2), len(rows), len(columns), found, tables, labels)
            # The order of the actions selects the equilibrium, so a state that keeps losing its own tries another.
            if not np.array_equal(found > 0, own[order] > 0):
                orders[state] = list(map(random.permutation, stage.shape[:2]))
            own[order] = found
        # Relative value iteration, with a half step so that periodic chains settle too.
        shortfall = arrays.block_sums(policy * equations.omega(policy, values)).reshape(-1, 2)
        shortfall[1:] -= shortfall[0]
        values = values - shortfall.ravel() / 2
        average += (policy - average) / 10
        if sweep % _BETWEEN_GUESSES == 0:
            yield from (Guess(guess.copy(), values, precision=100) for guess in (policy, average))
