"""The study of a learner's flow on a game, for `stability` and `tune`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import sympy

from nashcheck.core.budget import Budget
from nashcheck.core.errors import InputError, UndecidedError
from nashcheck.games.base import AnyGame
from nashcheck.games.forms import FORMS
from nashcheck.games.parametric.family import GameFamily
from nashcheck.games.parametric.game import ParametricGame
from nashcheck.learners.interface import PROCEDURE, Learner, procedure_setting
from nashcheck.learners.rules.schedules import schedule
from nashcheck.verify.algebra.polynomials import generators
from nashcheck.verify.commands.solving import solve_within
from nashcheck.verify.dynamics.driver import Prover
from nashcheck.verify.dynamics.flow_analysis import RestPointAnalysis
from nashcheck.verify.dynamics.flows.populations import find_flow
from nashcheck.verify.dynamics.flows.system import system_of
from nashcheck.verify.dynamics.rest_points.formulas import lists_formulas
from nashcheck.verify.dynamics.result import Stability
from nashcheck.verify.equilibria.solution import Solution

SIMULATION_ONLY = ("step", "spread", "baseline", "known", "reveals", "values", *PROCEDURE)
_ONLY_THE_UPDATE = (
    "With a step, the verdicts are those of the update. Basins are proved only for a flow, and a global result only "
    "for a linear rule at a set step."
)


def analysed_step(learner: Learner, settings: Mapping[str, object], *, update: bool) -> sympy.Expr | None:
    """As `LocalSystem.step`: None unless it is asked for, set, or read by the rule. Refuses what it cannot cover."""
    unset = learner.analysed_flow().unset
    alternating = learner.alternating if "alternating" in unset else settings.get("alternating", learner.alternating)
    if procedure_setting("alternating", alternating or 0):
        raise UndecidedError(
            f"the players of {learner.name} update in turn, and the analysis is of steps taken at once"
        )
    reads_step = "step" in unset
    if not (update or reads_step or "step" in settings):
        return None
    if learner.feedbacks[0] == "bandit":
        advice = "leave out --update" if update else "leave out the step"
        raise UndecidedError(f"{learner.name} steps by sampled payoffs; {advice} to analyse its mean flow")
    step = settings.get("step", unset.get("step") or sympy.Symbol("step", positive=True))
    if isinstance(step, sympy.Symbol):
        return step
    found = schedule("step", step)
    if found.power > 1:
        raise UndecidedError(f"the steps {found} have a finite sum, so the update may stop short of any rest point")
    if found.power and reads_step:
        raise UndecidedError("the rule reads its step, so with steps that shrink it has no single linearisation")
    return sympy.S.Zero if found.power else sympy.Rational(found.scale)


def flow_provers(learner: Learner, *, quick: bool = False) -> list[Prover]:
    """The game is solved first, unless the result brings its solution. `quick` is as for `RestPointAnalysis`."""
    return [Prover(partial(_with_system, learner), doing="solving the game"), *RestPointAnalysis(quick=quick).provers]


def _with_system(learner: Learner, result: Stability, budget: Budget) -> Iterator[Stability]:
    game, settings, flow = result.game, result.settings, find_flow(learner)
    if not FORMS[(game.formulas if isinstance(game, GameFamily) else game).form].is_analysed:
        raise game.refusal("the analysis of stability", "a matrix or a stochastic game")
    yield (result := replace(result, step=schedule("step", settings["step"]) if "step" in settings else None))

    if result.one_population and not game.is_symmetric:
        raise InputError("one population needs a symmetric game. Leave out --one-population.")
    step = analysed_step(learner, settings, update=result.subject == "update")
    values = flow.values(settings, SIMULATION_ONLY)
    if clash := set(game.parameter_names) & ({*values, *["step"] * (step is not None)} - settings.keys()):
        raise InputError(f"the name {min(clash)} is taken by a parameter of the learner. Rename that payoff.")
    everyone = [values] * (1 if result.one_population else len(game.players))
    system = system_of(game, flow, everyone).with_step(step)
    result = result if step is None else replace(result, subject="update").noting(_ONLY_THE_UPDATE)
    if lists_formulas(system):  # The analysis then finds the equilibria among the rest points.
        result = replace(result, solution=Solution(game))
    yield replace(result, system=system, solution=result.solution or _equilibria(game, budget.share(1 / 3)))


def _equilibria(game: AnyGame, budget: Budget) -> Solution:
    """The solver takes ratios of polynomials. Any other part of a payoff, such as √2, is a parameter while it works."""
    parts = set().union(*map(generators, game.payoffs.flat)) if isinstance(game, ParametricGame) else set()
    parts = {part for part in parts if not part.is_Symbol}
    if not (isinstance(game, ParametricGame) and parts):
        return solve_within(game, budget)
    ordered = enumerate(sorted(parts, key=sympy.default_sort_key))
    names = {part: sympy.Symbol(f"_{i}", real=True, positive=part.is_positive or None) for i, part in ordered}
    payoffs = np.frompyfunc(lambda cell: cell.xreplace(names), 1, 1)(game.payoffs)
    solution, meanings = solve_within(ParametricGame(list(payoffs)), budget), {v: k for k, v in names.items()}
    equilibria = (
        replace(found, profile=sympy.Tuple(*found.profile).xreplace(meanings), condition=condition)
        for found in solution.equilibria
        if (condition := sympy.And(found.condition).xreplace(meanings)) is not sympy.false
    )
    return replace(solution, game=game, equilibria=tuple(equilibria), notes=())
