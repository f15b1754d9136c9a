"""The search for certified equilibria of a stochastic game, or of a matrix game as one state."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.process_state import one_blas_thread
from nashcheck.core.watch import Watch
from nashcheck.games.base import AnyGame
from nashcheck.verify.certificates.equilibrium import Equilibrium
from nashcheck.verify.solvers.stochastic.equations import Equations, Guess
from nashcheck.verify.solvers.stochastic.finish import finish
from nashcheck.verify.solvers.stochastic.logit_path import LogitPath
from nashcheck.verify.solvers.stochastic.refinement import certified

_RESTARTS = 30
_LARGE = 100
_ITERATION_STARTS = 5


def equilibria(game: AnyGame, starts: int, watch: Watch) -> Iterator[Equilibrium]:
    """Distinct equilibria from `starts` priors: the uniform one, then random ones. A lost path costs no start."""
    equations = Equations(game)
    random = np.random.default_rng(0)
    found: list[Floats] = []
    finished, is_large = 0, len(game.players) == 2 and equations.arrays.states >= _LARGE
    for attempt in range(starts + _RESTARTS):
        log_prior = random.normal(0, min(attempt, 3), equations.slots)
        quick = _by_value_iteration(equations, random, watch) if is_large else ()
        path = _from_prior(equations, log_prior, 400 * (attempt + 2), watch)
        with one_blas_thread, np.errstate(all="ignore"):
            equilibrium = equilibrium_near(equations, quick, watch) or equilibrium_near(equations, path, watch)
        if equilibrium is not None:
            policy = game.layout.flat(equilibrium.profile)
            if all(abs(policy - other).max() > 1e-9 for other in found):
                found.append(policy)
                yield equilibrium
            finished += 1
            if finished == starts:
                return


def equilibrium_near(equations: Equations, guesses: Iterable[Guess], watch: Watch) -> Equilibrium | None:
    """The first that is certified from one of the guesses. A singular system ends the attempt."""
    with suppress(np.linalg.LinAlgError):
        for guess in guesses:
            zero = finish(equations, guess, watch)
            if zero is not None and (equilibrium := certified(equations, zero, watch)):
                return equilibrium
    return None


def _by_value_iteration(equations: Equations, random: np.random.Generator, watch: Watch) -> Iterator[Guess]:
    from nashcheck.verify.solvers.stochastic.value_iteration import guesses

    for _ in range(_ITERATION_STARTS):
        yield from guesses(equations, random, watch)


def _from_prior(equations: Equations, log_prior: Floats, most_steps: int, watch: Watch) -> Iterator[Guess]:
    """A point of the logit path each time that the precision has doubled."""
    path, next_try = LogitPath(equations, log_prior), 8.0
    for guess in map(path.decode, path.points(watch, most_steps)):
        if guess.precision >= next_try:
            next_try = 2 * guess.precision
            yield guess
