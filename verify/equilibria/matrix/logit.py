"""Logit equilibria at a given temperature: the quantal response equilibria of McKelvey and Palfrey (1995)."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from nashcheck.core.budget import Budget
from nashcheck.core.errors import InputError
from nashcheck.core.numbers import decimal_text, exact_at
from nashcheck.core.results import Result
from nashcheck.games.base import AnyGame
from nashcheck.games.layout import Nested
from nashcheck.games.loading import GameLike, load
from nashcheck.verify.equilibria.stochastic.equations import SlackEquations
from nashcheck.verify.equilibria.stochastic.logit_path import LogitPath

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
        return f"Each probability is within {self.residual:.2g} of the logit response {at}. This is not certified."


def logit_equilibrium(
    game: GameLike, temperature: object, *, settings: Mapping[str, object] | None = None
) -> LogitEquilibrium:
    """The first logit equilibrium at this temperature on the path from uniform play. There may be others.

    Parameters
    ----------
    game : Game, StochasticGame, str or path
        The game, its file or its name.
    temperature : number or str
        In the units of the payoffs: each action's probability is in proportion to exp(its value / temperature).
    settings
        Values for the game's parameters.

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
    game, temperature = load(game, settings=settings).in_numbers(), exact_at("temperature", temperature)
    if game.is_one_population:
        raise game.refusal("a logit equilibrium", "a matrix or a stochastic game")
    equations = SlackEquations(game, common_unit=True)
    relative = temperature / equations.arrays.units[0]
    if relative < _LOWEST_TEMPERATURE:
        raise InputError(
            f"the temperature is below {_LOWEST_TEMPERATURE:g} of the payoff range. For the limit, use solve."
        )
    with np.errstate(all="ignore"):
        found = LogitPath(equations, np.zeros(equations.slots)).point_at(float(1 / relative), Budget())
    if found is not None:
        response = equations.arrays.softmax(-equations.omega(found.policy, found.values) * float(1 / relative))
        if (residual := float(abs(response - found.policy).max())) < _LARGEST_RESIDUAL:
            return LogitEquilibrium(game, temperature, game.layout.profile(found.policy.tolist()), residual=residual)
    raise ArithmeticError("the logit path was lost before it reached this temperature")
