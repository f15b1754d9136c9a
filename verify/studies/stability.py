"""The `stability` command."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nashcheck.core.arrays import Exact
from nashcheck.core.errors import InputError
from nashcheck.core.watch import TimeUpError, Watch
from nashcheck.games.base import AnyGame
from nashcheck.games.loading import load, load_matrix_game
from nashcheck.games.normal_form import Game
from nashcheck.learners.finding import find_learner, learner_file, named_object
from nashcheck.learners.interface import Learner
from nashcheck.learners.model_free import ModelFree
from nashcheck.learners.schedules import schedule
from nashcheck.papers.rl_arne_stability import analyse_policy_ode
from nashcheck.verify.stability.candidates import symbolic_tables
from nashcheck.verify.stability.flow_analysis import analyse
from nashcheck.verify.stability.flows import UndecidedError, find_flow
from nashcheck.verify.stability.result import Stability, give_up
from nashcheck.verify.stability.system import sympy_tables

_SIMULATION_ONLY = ("step", "spread", "baseline", "known", "reveals")


def stability(
    game: Any,
    learner: Any,
    *,
    settings: Mapping[str, object] | None = None,
    one_population: bool = False,
    time_limit: float = 60,
) -> Stability:
    """Proves for which parameters each rest point of a learner's flow is stable.

    Parameters that are not in `settings` stay positive symbols. `game` may also be a sympy matrix, for a symmetric
    game, or a pair of them. `learner` may also be a function `f(x, u, *parameters)` or sympy expressions, giving dx/dt.
    Whatever is unfinished after `time_limit` seconds is `undecided`.

    >>> stability("shapley", "q-learning").points[0].condition
    temperature > 1/6
    """
    settings, tables = dict(settings or {}), symbolic_tables(game)
    result = Stability(load(game) if tables is None else None, "", settings, one_population)
    watch = Watch(time_limit)
    typed = learner if isinstance(learner, str) else ""
    learner = named_object(typed) if learner_file(typed) else learner
    named = find_learner(learner) if isinstance(learner, str | Learner | type) else None
    result.learner = typed or (named.name if named else "")
    try:
        with watch.enforced():
            if isinstance(named, ModelFree) and result.game is not None:
                analyse_policy_ode(result, named, result.game, watch)
                return result
            flow = find_flow(named or learner)
            result.learner = result.learner or flow.name
            if tables is None:
                tables = sympy_tables(load_matrix_game(game, flow.name).payoffs)
            if one_population and not _is_symmetric(result.game, tables):
                raise InputError("one population needs a symmetric game. Leave out --one-population.")
            result.step = schedule("step", settings["step"]) if named and "step" in settings else None
            values = flow.values(settings, _SIMULATION_ONLY if named else ())
            taken = {symbol.name for entry in tables.flat for symbol in entry.free_symbols}
            if clash := taken & {"s", *(name for name in values if name not in settings)}:
                raise InputError(
                    f"the name {min(clash)} is taken by a parameter or by the polynomial. Rename that payoff."
                )
            analyse(result, tables, flow, [values] * (1 if one_population else len(tables)), watch)
    except (UndecidedError, TimeUpError) as error:
        give_up(result, str(error) or f"the time limit of {time_limit:g} s passed")
    return result


def _is_symmetric(game: AnyGame | None, tables: Exact) -> bool:
    return game.is_symmetric if isinstance(game, Game) else np.array_equal(tables[0], tables[1].T)
