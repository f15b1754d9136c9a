"""The search for certified equilibria of a stochastic game, or of a matrix game as one state."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.budget import Budget
from nashcheck.core.process_state import one_blas_thread
from nashcheck.games.base import AnyGame
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.verify.certificates.equilibrium import Equilibrium
from nashcheck.verify.equilibria.stochastic.equations import Guess, SlackEquations
from nashcheck.verify.equilibria.stochastic.logit_path import StationaryPath
from nashcheck.verify.equilibria.stochastic.newton import finish
from nashcheck.verify.equilibria.stochastic.refinement import certified

PATH = "the logit path and the Sobel/Filar program"
ITERATION = "value iteration and Newton's method"
RESTARTS = 30
# The most that a prior's logarithms deviate, and the steps of a path that each failed attempt adds.
_WIDEST_PRIOR, _STEPS_PER_ATTEMPT = 3, 400
# From this many states, value iteration goes before the logit path, and has several starts for each of the path's.
LARGE, _ITERATION_STARTS = 100, 5
# The logit path factorises a dense matrix with a row for each state and player, of 8 bytes an entry.
MOST_PATH_VALUES = 6000


def equilibria(game: AnyGame, starts: int, budget: Budget) -> Iterator[Equilibrium]:
    """Distinct equilibria from `starts` priors: the uniform one, then random ones. A lost path costs no start."""
    return (equilibrium for equilibrium, _ in with_methods(game, starts, budget))


def with_methods(
    game: AnyGame, starts: int, budget: Budget, *, restarts: int = RESTARTS
) -> Iterator[tuple[Equilibrium, str]]:
    """The same, each with the name of the method that found it."""
    equations = SlackEquations(game)
    random = np.random.default_rng(0)
    found: list[Floats] = []
    finished = 0
    for attempt in range(starts + restarts):
        for method in methods_for(equations.arrays.game, attempt - finished):
            if method == PATH:
                with one_blas_thread, np.errstate(all="ignore"):
                    path = path_of_attempt(equations, attempt, random, budget)
                    equilibrium = equilibrium_near(equations, path, budget)
            else:
                equilibrium = by_value_iteration(equations, random.spawn(1)[0], budget)
            if equilibrium is not None:
                policy = game.layout.flat(equilibrium.profile)
                if all(abs(policy - other).max() > 1e-9 for other in found):
                    found.append(policy)
                    yield equilibrium, method
                finished += 1
                break
        if finished == starts:
            return


def methods_for(game: StochasticGame, failures: int = 0) -> list[str]:
    """What an attempt tries, in order, after so many have failed. There may be nothing."""
    path = [PATH] * (len(game.states) * len(game.players) <= MOST_PATH_VALUES)
    if len(game.players) > 2:
        return path
    if len(game.states) < LARGE:
        # Loading compiled code takes longer than a few paths.
        return path + [ITERATION] * (failures >= 2)
    # Where interests are opposed, every start takes the same course.
    return [ITERATION] * (1 if len(game.players) == 1 or game.is_constant_sum else _ITERATION_STARTS) + path


def equilibrium_near(equations: SlackEquations, guesses: Iterable[Guess], budget: Budget) -> Equilibrium | None:
    """The first that is certified from one of the guesses. A singular system ends the attempt."""
    with suppress(np.linalg.LinAlgError):
        for guess in guesses:
            zero = finish(equations, guess, budget)
            if zero is not None and (equilibrium := certified(equations, zero, budget)):
                return equilibrium
    return None


def by_value_iteration(equations: SlackEquations, random: np.random.Generator, budget: Budget) -> Equilibrium | None:
    from nashcheck.verify.equilibria.stochastic.value_iteration import ValueIteration, refined

    with one_blas_thread, np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
        iteration = ValueIteration(equations, random, budget)
        return refined(iteration) if iteration.settle() else None
    return None


def path_of_attempt(
    equations: SlackEquations, attempt: int, random: np.random.Generator, budget: Budget
) -> Iterator[Guess]:
    """Attempt 0 is from the uniform prior. Later ones are from more lopsided priors, and may take more steps."""
    log_prior = random.normal(0, min(attempt, _WIDEST_PRIOR), equations.slots)
    return from_prior(equations, log_prior, _STEPS_PER_ATTEMPT * (attempt + 2), budget)


def from_prior(equations: SlackEquations, log_prior: Floats, most_steps: int, budget: Budget) -> Iterator[Guess]:
    """A point of the logit path each time that the precision has doubled."""
    path, next_try = StationaryPath(equations, log_prior), 8.0
    for guess in map(path.decode, path.points(budget, most_steps)):
        if guess.precision >= next_try:
            next_try = 2 * guess.precision
            yield guess
