"""Logit equilibria at a given temperature: the quantal response equilibria of McKelvey and Palfrey (1995, 1998)."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Unpack

import numpy as np

from nashcheck.core.budget import Budget, Progress
from nashcheck.core.errors import InputError
from nashcheck.core.numbers import decimal_text, exact_at
from nashcheck.core.process_state import one_blas_thread
from nashcheck.core.results import Result
from nashcheck.games.base import AnyGame
from nashcheck.games.layout import Nested
from nashcheck.games.loading import Changes, GameLike, load
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.games.trees.game import TreeGame
from nashcheck.verify.equilibria.path import LogitPath
from nashcheck.verify.equilibria.stochastic.equations import SlackEquations
from nashcheck.verify.equilibria.stochastic.logit_path import StationaryPath
from nashcheck.verify.equilibria.stochastic.search import MOST_PATH_VALUES
from nashcheck.verify.equilibria.trees.logit_path import AgentPath

_LOWEST_TEMPERATURE = 1e-7
# A point with a larger residual is not on the path.
_LARGEST_RESIDUAL = 1e-6


@dataclass(frozen=True)
class LogitEquilibrium(Result):
    """In floats. `residual` is the most that a probability differs from the logit response to the profile."""

    game: AnyGame
    temperature: Fraction
    profile: Nested[float]
    residual: float

    @property
    def holds(self) -> bool:
        return self.residual < _LARGEST_RESIDUAL

    @property
    def reason(self) -> str:
        at = f"at temperature {decimal_text(self.temperature)}"
        if isinstance(self.game, TreeGame):
            at += ", to Q-values given that the information set is reached: an agent quantal response equilibrium"
        elif self.game.layout.states:
            at += ", to the Q-values of this policy"
        return f"Each probability is within {self.residual:.2g} of the logit response {at}. This is not certified."


def logit_equilibrium(
    game: GameLike,
    temperature: object,
    *,
    settings: Mapping[str, object] | None = None,
    progress: Progress | None = None,
    **changes: Unpack[Changes],
) -> LogitEquilibrium:
    """The first logit equilibrium at this temperature on the path from uniform play. There may be others.

    In a stochastic game an action's value is its Q-value under the policy, with no bonus for entropy. In a tree it is
    the player's expected payoff after it, given that its information set is reached, as in Gambit. A set that chance
    never reaches has uniform play.

    Parameters
    ----------
    game : Game, StochasticGame, TreeGame, str or path
        The game, its file or its name.
    temperature : number or str
        In the units of the payoffs: each action's probability is in proportion to exp(its value / temperature).
    settings
        Values for the game's parameters.
    progress
        Is given a line of status about once a second.
    **changes
        `discount`, `horizon`, `memory`, `assume` and `layout`, as for `load`.

    Returns
    -------
    LogitEquilibrium
        Its `profile` is in floats, and is not certified.

    Raises
    ------
    ArithmeticError
        If the path is lost.

    Examples
    --------
    >>> [round(p, 4) for p in logit_equilibrium("anti-coordination", 1).profile[0]]
    [0.4072, 0.3216, 0.2712]
    """
    game, temperature = load(game, settings=settings, **changes).in_numbers(), exact_at("temperature", temperature)
    path, unit = _path_of(game)
    if temperature / unit < _LOWEST_TEMPERATURE:
        raise InputError(
            f"the temperature is below {_LOWEST_TEMPERATURE:g} of the payoff range. For the limit, use solve."
        )
    budget = Budget(progress=progress)
    budget.status = lambda: f"the logit path: {budget.work:,} steps"
    with one_blas_thread, np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
        if (point := path.point_at(float(unit / temperature), budget)) is not None:
            policy = path.policy(point)
            if (residual := float(abs(path.response(point) - policy).max())) < _LARGEST_RESIDUAL:
                return LogitEquilibrium(game, temperature, game.layout.profile(policy.tolist()), residual=residual)
    averages = isinstance(game, StochasticGame) and game.criterion.averages
    advice = ". Average rewards need mixed play to have one recurrent class: give a discount" * averages
    raise ArithmeticError(f"the logit path was lost before it reached this temperature{advice}")


def _path_of(game: AnyGame) -> tuple[LogitPath, Fraction]:
    """From uniform play, with the unit of payoff in which it counts λ."""
    if game.is_one_population:
        raise game.refusal("a logit equilibrium", "a matrix game, a stochastic game or a tree")
    if isinstance(game, TreeGame):
        return (agents := AgentPath(game, common_unit=True)), agents.units[0]
    if len(game.layout.points) > MOST_PATH_VALUES:
        raise InputError(f"the logit path takes up to {MOST_PATH_VALUES:,} states times players. Use a smaller game.")
    equations = SlackEquations(game, common_unit=True)
    return StationaryPath(equations, np.zeros(equations.slots)), equations.arrays.units[0]
