"""The search for certified equilibria of a stochastic game."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

import numpy as np
from threadpoolctl import threadpool_limits

from nashcheck.core.arrays import Floats
from nashcheck.core.watch import Watch
from nashcheck.games.stochastic import StochasticGame
from nashcheck.games.stochastic_arrays import StochasticArrays
from nashcheck.verify.certificates.equilibrium import Equilibrium
from nashcheck.verify.solvers.stochastic.equations import Equations
from nashcheck.verify.solvers.stochastic.finish import Zero, finish
from nashcheck.verify.solvers.stochastic.logit_path import LogitPath
from nashcheck.verify.solvers.stochastic.refinement import certified

_RESTARTS = 30
_LARGE = 100
_ITERATION_STARTS = 5


def equilibria(game: StochasticGame, starts: int, watch: Watch) -> Iterator[Equilibrium]:
    """Distinct equilibria from `starts` priors: the uniform one, then random ones. A lost path costs no start."""
    equations = Equations(StochasticArrays(game))
    random = np.random.default_rng(0)
    found: list[Floats] = []
    finished, is_large = 0, len(game.players) == 2 and len(game.states) >= _LARGE
    for attempt in range(starts + _RESTARTS):
        log_prior = random.normal(0, min(attempt, 3), equations.slots)
        # The matrices are small, and more threads only spin.
        with threadpool_limits(1), np.errstate(all="ignore"):
            equilibrium = _by_value_iteration(equations, random, watch) if is_large else None
            equilibrium = equilibrium or _from_prior(equations, log_prior, 400 * (attempt + 2), watch)
        if equilibrium is not None:
            policy = equations.arrays.flat(equilibrium.profile)
            if all(abs(policy - other).max() > 1e-9 for other in found):
                found.append(policy)
                yield equilibrium
            finished += 1
            if finished == starts:
                return


def _by_value_iteration(equations: Equations, random: np.random.Generator, watch: Watch) -> Equilibrium | None:
    from nashcheck.verify.solvers.stochastic.value_iteration import guesses

    with suppress(np.linalg.LinAlgError):
        for guess in chain.from_iterable(guesses(equations, random, watch) for _ in range(_ITERATION_STARTS)):
            zero = finish(equations, guess, 100, watch)
            if zero is not None and (equilibrium := certified(equations, zero, watch)):
                return equilibrium
    return None


def _from_prior(equations: Equations, log_prior: Floats, most_steps: int, watch: Watch) -> Equilibrium | None:
    next_try = 8.0
    try:
        for policy, values, precision in LogitPath(equations, log_prior).points(watch, most_steps):
            if precision >= next_try:
                next_try = 2 * precision
                zero = finish(equations, Zero(policy, values), precision, watch)
                if zero is not None and (equilibrium := certified(equations, zero, watch)):
                    return equilibrium
    except np.linalg.LinAlgError:
        pass
    return None
