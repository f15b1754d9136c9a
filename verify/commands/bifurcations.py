"""The study of a flow's rest points as one parameter varies, for `stability`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import sympy

from nashcheck.core.arrays import is_list
from nashcheck.core.budget import Budget, Progress
from nashcheck.core.errors import InputError, UndecidedError, quoted, unknown
from nashcheck.core.numbers import exact_at, nearest_float
from nashcheck.core.words import count
from nashcheck.games.base import AnyGame
from nashcheck.games.loading import OF_GAME, GameLike, load, with_settings
from nashcheck.games.parametric.family import GameFamily
from nashcheck.learners.finding import LearnerLike, find_learner
from nashcheck.learners.rules.flow import Flow
from nashcheck.verify.algebra.assumptions import Assumptions
from nashcheck.verify.commands.stability import SIMULATION_ONLY, analysed_step
from nashcheck.verify.dynamics.bifurcations.diagram import Diagram, Span
from nashcheck.verify.dynamics.bifurcations.family import Family
from nashcheck.verify.dynamics.bifurcations.orbits import observed_orbits
from nashcheck.verify.dynamics.bifurcations.survey import Survey
from nashcheck.verify.dynamics.driver import Prover, prove_within
from nashcheck.verify.dynamics.flows.system import System
from nashcheck.verify.dynamics.result import Stability

Vary: TypeAlias = str | Mapping[str, Sequence[object]] | tuple[str, object, object]
# Over all populations. The field is written out in symbols, which takes minutes for a game much larger than this.
MOST_ACTIONS = 16
# Floats must tell the values of a range apart, with digits to spare.
_NARROWEST, _LARGEST = 1e-6, 1e100


def parse_span(vary: Vary) -> Span:
    parts: list[object] = []
    if isinstance(vary, str):
        name, _, ends = vary.partition("=")
        parts = [name.strip(), *ends.split("..")] if "..." not in ends else []
    elif isinstance(vary, Mapping):
        parts = [part for name, ends in vary.items() if is_list(ends) for part in (name, *ends)]
    elif is_list(vary):
        parts = list(vary)
    if len(parts) != 3 or not isinstance(parts[0], str):
        raise InputError(f"--vary {quoted(vary)}: give one parameter and its range, as in --vary temperature=0.05..3.")
    span = Span(parts[0], *(exact_at(f"--vary {parts[0]}", end) for end in parts[1:]))
    if span.low >= span.high:
        raise InputError(f"--vary {span.name}: the range is empty. Give LOW..HIGH with LOW below HIGH.")
    low, high = nearest_float(span.low), nearest_float(span.high)
    if not (max(-low, high) < _LARGEST and high - low > _NARROWEST * max(-low, high, 1 / _LARGEST)):
        raise InputError(f"--vary {span.name}: the range is too narrow or too large for floats. Widen or rescale it.")
    return span


def stability_over(
    game: GameLike,
    learner: LearnerLike,
    vary: Vary,
    *,
    settings: Mapping[str, object] | None,
    one_population: bool,
    update: bool,
    time_limit: float | None,
    progress: Progress | None = None,
) -> Stability:
    """As `stability`, with a `diagram` in place of `points`."""
    span, dynamic = parse_span(vary), find_learner(learner)
    try:
        flow = dynamic.analysed_flow()
    except UndecidedError as error:
        raise InputError(f"--vary needs a learner with a smooth flow: {error}. Choose another.") from None
    if not flow.choice.smooth:
        raise InputError(f"--vary needs a learner with a smooth flow, and {dynamic.name} has none. Choose another.")
    if span.name in (settings or {}):
        raise InputError(f"{span.name} is both set and varied. Leave out --set {span.name}.")
    played, own = with_settings(load(game, one_population=one_population), settings, [*flow.unset, *SIMULATION_ONLY])
    if not played.parameter_names:
        played = played.in_numbers()
    if played.layout.states:
        raise played.refusal("--vary", "a matrix game")
    if one_population and not played.is_symmetric:
        raise InputError("one population needs a symmetric game. Leave out --one-population.")
    points = played.layout.points[: 1 if one_population or played.is_one_population else None]
    labels = tuple(point.actions for point in points)
    if sum(map(len, labels)) > MOST_ACTIONS:
        raise InputError(f"--vary is limited to {MOST_ACTIONS} actions over all populations. Use a smaller game.")
    parameter = _parameter(played, flow, span, own)
    if update and "step" not in (*own, span.name):
        raise InputError(f"only {span.name} varies, so --update needs a value for the step. Add --set step=VALUE.")
    name = learner if isinstance(learner, str) else dynamic.name
    blank = Stability(played, name, own, one_population, diagram=Diagram(span, labels))

    def traced(result: Stability, budget: Budget) -> Iterator[Stability]:
        of_learner = {span.name: parameter} if parameter.is_Dummy else {}
        step = analysed_step(dynamic, own | of_learner, update=update)
        values = flow.values(own | of_learner, SIMULATION_ONLY)
        system = System(played, flow, [values] * len(labels)).with_step(step)
        return _branches(result if step is None else replace(result, subject="update"), system, parameter, budget)

    return prove_within(
        time_limit, blank, [Prover(traced, doing="tracing the branches")], [played, flow, own], progress
    )


def _parameter(game: AnyGame, flow: Flow, span: Span, settings: Mapping[str, object]) -> sympy.Symbol:
    """The symbol that varies: the game's own, or a dummy for the learner's. Every other parameter needs a number."""
    of_game = {OF_GAME * (name in flow.unset) + name: name for name in game.parameter_names}
    varied = next((key for key, name in of_game.items() if span.name in (key, OF_GAME + name)), span.name)
    if varied not in (names := dict.fromkeys([*of_game, *flow.unset, "step"])):
        raise unknown("parameter to vary", span.name, names)
    values = flow.values(settings, SIMULATION_ONLY)
    unset = [name for name in [*of_game, *(name for name in values if values[name].free_symbols)] if name != varied]
    if unset:
        advice = " ".join(f"--set {name}=VALUE" for name in unset)
        raise InputError(f"only {span.name} varies, so every other parameter needs a value. Add {advice}.")
    if varied not in of_game:
        if span.low <= 0 and varied not in flow.own_names:
            raise InputError(f"--vary {span.name}: it must be positive. Start the range above 0.")
        return sympy.Dummy(varied, positive=True) if span.low >= 0 else sympy.Dummy(varied, real=True)
    assert isinstance(game, GameFamily)
    parameter = game.parameters[of_game[varied]]
    if not all(parameter.allows(end) or parameter.excludes(end) for end in (span.low, span.high)):
        raise InputError(f"--vary {span.name}: the range goes outside the game's, {parameter}. Narrow it.")
    inside = (parameter.symbol > sympy.Rational(span.low)) & (parameter.symbol < sympy.Rational(span.high))
    for condition in game.conditions:
        if not Assumptions(inside, Budget()).implies(condition.func(*condition.args)):
            raise InputError(f"--vary {span.name}: the assumption {condition} fails in the range. Narrow it.")
    for factor in game.nonzero:
        roots = sympy.real_roots(factor) if factor.is_polynomial() else []
        if any(sympy.Rational(span.low) < root < sympy.Rational(span.high) for root in roots):
            raise InputError(f"--vary {span.name}: a payoff divides by {factor}, which is 0 in the range. Narrow it.")
    return parameter.symbol


def _branches(result: Stability, system: System, parameter: sympy.Symbol, budget: Budget) -> Iterator[Stability]:
    assert result.diagram
    family = Family(system, parameter, result.diagram.span)
    survey = Survey(family, budget)
    for diagram in survey.stages(result.diagram):
        yield (result := replace(result, diagram=diagram))
    notes = []
    if system.flow.choice.projected:
        notes.append("Under a projection the flow is smooth only inside the simplex, so its faces are left out.")
    if survey.met_continuum:
        notes.append("Some rest points do not seem to be isolated. Those are left out.")
    if lost := sum(curve.lost for curve in survey.curves):
        notes.append(f"{count(lost, 'branch', 'branches')} could not be followed to the end.")
    yield (result := result.noting(*notes))
    if system.step:
        yield replace(result, diagram=replace(diagram, orbits=observed_orbits(system, family, budget)))
