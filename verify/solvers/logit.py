"""Logit equilibria at a given temperature."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nashcheck.core.errors import InputError
from nashcheck.core.numbers import exact_at
from nashcheck.core.watch import Watch
from nashcheck.games.loading import GameLike, load, load_stochastic_game
from nashcheck.games.normal_form import Game
from nashcheck.games.stochastic_arrays import StochasticArrays
from nashcheck.verify.solvers.stochastic.equations import Equations
from nashcheck.verify.solvers.stochastic.logit_path import LogitPath

_LOWEST_TEMPERATURE = 1e-7


@dataclass(frozen=True)
class LogitEquilibrium:
    """In floats. `residual` is the most that a probability differs from the logit response to the profile."""

    profile: Any
    residual: float


def logit_equilibrium(game: GameLike, temperature: object) -> LogitEquilibrium:
    """The first one at this temperature, in the game's units, on the path from uniform play. There may be others.

    >>> [round(p, 4) for p in logit_equilibrium("anti-coordination", 1).profile[0]]
    [0.4072, 0.3216, 0.2712]
    """
    game = load(game)
    arrays = StochasticArrays(load_stochastic_game(game), common_unit=True)
    relative = exact_at("temperature", temperature) / arrays.units[0]
    if relative < _LOWEST_TEMPERATURE:
        raise InputError(
            f"the temperature is below {_LOWEST_TEMPERATURE:g} of the payoff range. For the limit, use solve."
        )
    equations, precision = Equations(arrays), float(1 / relative)
    with np.errstate(all="ignore"):
        found = LogitPath(equations, np.zeros(equations.slots)).point_at(precision, Watch())
    if found is not None:
        residual = float(
            abs(arrays.softmax(-precision * equations.omega(found.policy, found.values)) - found.policy).max()
        )
        if residual < 1e-6:
            policy = arrays.by_state(found.policy.tolist())
            return LogitEquilibrium(policy["s0"] if isinstance(game, Game) else policy, residual)
    raise ArithmeticError("the logit path was lost before it reached this temperature")
