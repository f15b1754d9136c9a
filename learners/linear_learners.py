"""A learner, with its settings, as the `LinearRule` that its runs follow. Each function raises NotLinearError."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple, cast

import numpy as np
import sympy

from nashcheck.core.arrays import to_floats
from nashcheck.core.errors import InputError, UndecidedError
from nashcheck.core.numbers import exact_text
from nashcheck.core.programs.symbols import SYMBOLS
from nashcheck.games.normal.game import Game
from nashcheck.learners.catalogue import LEARNERS
from nashcheck.learners.classes.agents import AgentExperiment, AgentLearner
from nashcheck.learners.classes.class_flow import ClassFlow
from nashcheck.learners.classes.opening import Opening
from nashcheck.learners.dynamic import DynamicExperiment
from nashcheck.learners.interface import Experiment, Learner, Options
from nashcheck.learners.larger_games import require_same_rule
from nashcheck.learners.rules.linear import (
    SIZES,
    STEP,
    LinearRule,
    NotLinearError,
    growth_matrix,
    linear_rule,
    read_programs,
)
from nashcheck.learners.rules.schedules import Schedule, schedule

_NO_PROJECTION = "If it projects, let it hold its policy and take one step as x = nashcheck.project_on_simplex(x + ...)"


class LinearLearner(NamedTuple):
    """With these `settings`, runs follow the rule at these steps in every game.

    `step_name` is the parameter that sets the step. If a class has none, its whole move is one step of size 1.
    """

    rule: LinearRule
    steps: Schedule
    settings: dict[str, object]
    step_name: str | None = "step"


def linear_run(experiment: Experiment) -> tuple[LinearRule, Schedule, Sequence[Fraction]]:
    """The rule of the runs in one game, their steps, and the units in which it sees each player's payoffs, if not 1."""
    if experiment.feedback != "expected":
        raise NotLinearError("it learns from samples")
    if experiment.alternates:
        raise NotLinearError("its players update in turn")
    if experiment.departure:
        raise NotLinearError(experiment.departure)
    if isinstance(experiment, DynamicExperiment):
        if all(values == experiment.values[0] for values in experiment.values):
            return _from_its_start(_in_any_units(experiment), experiment), experiment.schedule, ()
        own, *others = map(experiment.exact_parameters, range(experiment.populations))
        if any(values != own for values in others):
            raise NotLinearError("its players have unequal parameters")
        return _from_its_start(linear_rule(experiment.flow, own), experiment), experiment.schedule, experiment.units
    if written := experiment.written_rule():
        openings = list(_openings(experiment)) if isinstance(experiment, AgentExperiment) else []
        if any(opening.takes_constants_from_start() for opening in openings):
            raise NotLinearError("the constants that its __init__ sets may depend on the start, or on chance")
        if len(temperatures := set(written.temperatures) or {Fraction(1)}) > 1:
            raise NotLinearError("its players have unequal temperatures")
        whole = isinstance(experiment, AgentExperiment) and written.schedule == Schedule(Fraction(1))
        rule = read_programs(written.programs, written.choice, temperatures.pop(), are_whole_moves=whole)
        if rule.choice == "softmax" and not all(opening.stays_inside() for opening in openings):
            raise NotLinearError("it may begin with a probability of 0, which would stay 0")
        if not all(opening.settles_alike() for opening in openings):
            raise NotLinearError("what it sets in its first steps may depend on the start, or on the payoffs")
        return rule, written.schedule, ()
    cause = "".join(note.partition(": ")[2].removesuffix(".") for note in experiment.notes)
    raise NotLinearError(cause or "it is not read as a softmax or a projection that learns from its own payoffs")


def _openings(experiment: AgentExperiment) -> Iterator[Opening]:
    learner, game = experiment.learner, experiment.game
    for k, count in enumerate(game.layout.sizes):
        supplied = {"game": experiment.model, "player": k, "rng": None}
        if "payoffs" in learner.arguments and isinstance(game, Game):
            supplied["payoffs"] = np.moveaxis(to_floats(game.payoffs[k]), k, 0)
        given = {name: value for name, value in supplied.items() if name in learner.arguments} | experiment.settings
        yield Opening(learner.agent, count, given, learner.has_states)


def _from_its_start(rule: LinearRule, experiment: DynamicExperiment) -> LinearRule:
    """Without a memory that starts at 0 and never moves, as a magnet may."""
    if experiment.learner.anchored or not rule.memories or any(any(phase[1:, :]) for phase in rule.phases):
        return rule
    return replace(rule, phases=tuple(phase[:1, [0, phase.cols - 2, phase.cols - 1]] for phase in rule.phases))


def _in_any_units(experiment: DynamicExperiment) -> LinearRule:
    """The simulator rescales the payoffs of a softmax rule that is declared covariant, so a user's is tested."""
    learner, flow, values = experiment.learner, experiment.flow, experiment.values[0]
    rule = linear_rule(flow, values)
    if not (learner.covariant and flow.choice.tempered) or learner in LEARNERS.values():
        return rule
    unit, scaled = sympy.Dummy("unit", positive=True), ("temperature", *(learner.in_payoff_units or ()))
    simulated = linear_rule(flow, {name: value / unit if name in scaled else value for name, value in values.items()})
    for memory in (1, unit):  # It has the units of a policy, or of a payoff.
        units = [unit, *[memory] * rule.memories]
        converted = (sympy.diag(*units) * m * sympy.diag(*units, 1, unit).inv() for m in simulated.phases)
        if [m.applyfunc(sympy.cancel) for m in converted] == list(rule.phases):
            return rule
    raise NotLinearError("it is declared covariant and is not, so its update depends on the range of the payoffs")


def linear_learner(learner: Learner, settings: Mapping[str, object], scale: Fraction) -> LinearLearner:
    """Parameters that are not set take the defaults of a game in which half the range of the payoffs is `scale`."""
    experiment = learner.prepare(_probe(SIZES[0], scale), Options(settings))
    if isinstance(learner, AgentLearner) and experiment.feedback == "expected":
        return _of_class(learner, settings, scale)
    try:
        rule, steps, _ = linear_run(experiment)
    except NotLinearError as error:
        if isinstance(experiment, DynamicExperiment) and (twin := _with_same_flow(experiment)):
            raise NotLinearError(f"{error}. Its flow is that of {twin}, which is covered") from None
        raise
    defaults = {name: exact_text(value) for name, value in experiment.values[0].items()} | {"step": str(steps)}
    return LinearLearner(rule, steps, {**defaults, **settings})


def _with_same_flow(experiment: DynamicExperiment) -> str | None:
    """The name of a built-in rule under a softmax."""
    if not experiment.flow.choice.intrinsic:
        return None
    with suppress(InputError, UndecidedError, NotLinearError):
        growth = growth_matrix(experiment.flow, experiment.values[0])
        for name, other in LEARNERS.items():
            with suppress(NotLinearError):
                flow = other.flow
                if flow and flow.choice.tempered and linear_rule(flow, flow.values({})).phases == (growth,):
                    return name
    return None


def _of_class(learner: AgentLearner, settings: Mapping[str, object], scale: Fraction) -> LinearLearner:
    if given := [name for name in ("payoffs", "game", "player") if name in learner.arguments]:
        raise NotLinearError(
            f"it is given the {given[0]}, so its update may differ from game to game. Make what it takes from there "
            "a parameter, or try verify in one game"
        )
    # The payoffs differ too, which shows up a class that takes a constant from the first that it sees.
    probes = [learner.prepare(_probe(size, scale / size), Options(settings)) for size in SIZES]
    try:
        runs = list(map(linear_run, probes))
    except NotLinearError as error:
        rules = (probe.written_rule() for probe in probes)
        if all(rule and not (rule.choice.intrinsic and "max" in str(rule.programs[0].text)) for rule in rules):
            raise
        raise NotLinearError(f"{error}. {_NO_PROJECTION}") from None
    (rule, steps), *others = {(replace(rule, sizes=SIZES), steps) for rule, steps, _ in runs}
    if others:
        raise NotLinearError("its rates change with the game, or with the number of actions")
    require_same_rule(learner, settings, rule, steps, scale)
    for name in ["step"] if "step" in learner.arguments else learner.parameter_names:
        with suppress(InputError, UndecidedError, NotLinearError):
            return _with_step(learner, settings, name)
    return LinearLearner(rule, steps, dict(settings), step_name=None)


def _with_step(learner: AgentLearner, settings: Mapping[str, object], name: str) -> LinearLearner:
    """With that parameter as its step. Under another name than `step`, the scores must stand still if it is 0."""
    flow = cast(ClassFlow, learner.analysed_flow())
    given = {each: learner.arguments[each].default for each in flow.unset if each in learner.arguments} | dict(settings)
    values = {each: SYMBOLS.constant(value) for each, value in flow.values(given).items()} | {name: STEP}
    programs = [flow.whole_move(size, values, STEP) for size in SIZES]
    moves = read_programs(programs, flow.choice, values.get("temperature", 1), [STEP], are_whole_moves=True)
    if name not in given or (name != "step" and any(moves.phases[0][0, :].subs(STEP, 0))):
        raise NotLinearError(f"{name} is not its step")
    phases = tuple((phase / STEP).applyfunc(sympy.cancel) for phase in moves.phases)
    return LinearLearner(replace(moves, phases=phases), schedule(name, given[name]), given, name)


def _probe(size: int, scale: Fraction) -> Game:
    return Game.zero_sum(2 * scale * np.eye(size, dtype=int))
