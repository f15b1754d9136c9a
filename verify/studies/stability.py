"""The study of a learner's flow on a game, for `stability` and `tune`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from nashcheck.core.arrays import Exact
from nashcheck.core.errors import InputError
from nashcheck.core.watch import Watch
from nashcheck.games.loading import load_matrix_game
from nashcheck.learners.finding import find_learner, learner_file, named_object
from nashcheck.learners.interface import Learner
from nashcheck.learners.schedules import schedule
from nashcheck.verify.stability.flow_analysis import analyse
from nashcheck.verify.stability.flows import find_flow
from nashcheck.verify.stability.result import Stability
from nashcheck.verify.stability.system import System, symbols_in, sympy_tables
from nashcheck.verify.studies.solving import solve

_SIMULATION_ONLY = ("step", "spread", "baseline", "known", "reveals")


def find_dynamic(learner: Any) -> tuple[str, Any]:
    """Its name as it was typed, if it has one yet; and a Learner, or else the user's function or expressions."""
    typed = learner if isinstance(learner, str) else ""
    found = named_object(typed) if learner_file(typed) else learner
    found = find_learner(found) if isinstance(found, str | Learner | type) else found
    return typed or (found.name if isinstance(found, Learner) else ""), found


def flow_stages(result: Stability, dynamic: Any, watch: Watch, tables: Exact | None = None) -> Iterator[Stability]:
    """The stages of the analysis, for `last_stage`. The game is solved here unless `result` brings its solution.

    `tables` are the payoffs when they are symbols, and `result` has no game.
    """
    game, settings, flow, named = result.game, result.settings, find_flow(dynamic), isinstance(dynamic, Learner)
    step = schedule("step", settings["step"]) if named and "step" in settings else None
    yield (result := replace(result, learner=result.learner or flow.name, step=step))

    tables = sympy_tables(load_matrix_game(game, flow.name).payoffs) if game else np.asarray(tables)
    if result.one_population and not (game.is_symmetric if game else np.array_equal(tables[0], tables[1].T)):
        raise InputError("one population needs a symmetric game. Leave out --one-population.")
    values = flow.values(settings, _SIMULATION_ONLY if named else ())
    if clash := {symbol.name for symbol in symbols_in(tables.flat)} & {"s", *(values.keys() - settings.keys())}:
        raise InputError(f"the name {min(clash)} is taken by a parameter or by the polynomial. Rename that payoff.")
    system = System(tables, flow, [values] * (1 if result.one_population else len(tables)))
    if game and not result.solution:
        result = replace(result, solution=solve(game, time_limit=max(watch.remaining / 3, 0.01)))
    yield from analyse(result, system)
