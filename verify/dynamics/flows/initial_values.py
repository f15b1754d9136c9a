"""A learner's differential equation on a game in numbers, with a start: what `simulate --flow` integrates."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from inspect import Parameter
from typing import TYPE_CHECKING, cast

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.budget import Budget
from nashcheck.core.errors import InputError, UndecidedError, unknown
from nashcheck.core.numbers import decimal_text, exact_at
from nashcheck.games.base import AnyGame
from nashcheck.games.normal.game import Game
from nashcheck.learners.classes.agents import AgentLearner
from nashcheck.learners.dynamic import Dynamic
from nashcheck.learners.interface import Learner, Options
from nashcheck.learners.rules.choices import softmax
from nashcheck.learners.rules.schedules import is_scheduled
from nashcheck.learners.rules.tracing import UntraceableError, reads_reach, transcribe
from nashcheck.learners.simulation.evaluator import evaluator_of
from nashcheck.learners.trajectories import SimulatedRun
from nashcheck.verify.algebra.rigorous import RIGOROUS
from nashcheck.verify.certificates.dynamics.action_values import ActionValues, action_values
from nashcheck.verify.certificates.dynamics.field import Field
from nashcheck.verify.dynamics.flows.integration import Motion

if TYPE_CHECKING:
    from nashcheck.learners.classes.class_flow import ClassFlow

# A rule is written out for each action, and a stochastic game's values take a dense solve.
MOST_ACTIONS, MOST_STATES, MOST_PROBABILITIES = 200, 200, 5000
# For one run: about a minute.
_MOST_WORK = 60_000_000
_OF_A_CLASS = "The flow of a class is its moves divided by its parameter step, or by 1 if it has none."


class InitialValueProblem:
    """Parameters, memory and the seed's random start are those of the update. Raises InputError if there is no flow."""

    def __init__(self, learner: Learner, seed: int, game: AnyGame, options: Options) -> None:
        layout = self.layout = game.layout
        if options.one_population and not game.is_symmetric:
            raise InputError("one population needs a symmetric game. Leave out --one-population.")
        states = len(layout.states) * layout.is_shared
        if (
            max(layout.sizes, default=0) > MOST_ACTIONS
            or states > MOST_STATES
            or layout.starts[-1] > MOST_PROBABILITIES
        ):
            raise InputError(
                f"a flow takes up to {MOST_ACTIONS} actions at a decision, {MOST_STATES} states, and "
                f"{MOST_PROBABILITIES:,} actions in all. Leave out --flow to take the learner's steps."
            )
        try:
            values = _parameters(learner, game, options)
            self.motion = _motion(learner, game, tuple(tuple(own.items()) for own in values))
            field = self.motion.field
            random = list(map(softmax, options.start_logits(np.random.default_rng(seed), layout.sizes)))
            self.start = field.values.populations(random if options.start is None else layout.split(options.start))
            if states:
                _check_values_exist(field.values, self.start)
            self.memory = [x * (isinstance(learner, Dynamic) and learner.anchored) for x in self.start]
            if isinstance(learner, AgentLearner) and self.motion.memories[-1]:
                self.memory = [
                    cast("ClassFlow", learner.analysed_flow()).first_memory(x, values[0]) for x in self.start
                ]
        except (UndecidedError, UntraceableError) as error:
            why = str(getattr(error, "cause", error)).replace(" to linearise", "")
            raise InputError(f"there is no equation to integrate: {why}. Leave out --flow to take its steps.") from None
        if any(field.reads_scores(k) and not x.all() for k, x in enumerate(self.start)):
            raise InputError(f"start: {learner.name} plays a softmax, which is never 0. Give 1e-9, say, in place of 0.")
        self.notes = (_OF_A_CLASS,) * isinstance(learner, AgentLearner)
        self.parameters = {n: ", ".join(dict.fromkeys(decimal_text(own[n]) for own in values)) for n in values[0]}

    def solve(self, time: float, points: int, budget: Budget) -> SimulatedRun:
        found = self.motion.solve(self.start, self.memory, np.linspace(0, time, points + 1), budget.part(_MOST_WORK))
        policies = tuple(rows.T for rows in self.layout.split(found.policies))
        run = SimulatedRun(found.times, policies, self.layout.split(found.average), self.parameters, found.failure)
        kept = tuple(rows[found.asked] for rows in policies)
        return replace(run, times=found.times[found.asked], policies=kept, detail=(found.times, policies))


def _check_values_exist(values: ActionValues, start: Sequence[Floats]) -> None:
    """Exactly, since rounding would hide that a system is singular. That depends only on which actions are played."""
    even = [RIGOROUS.table(np.array([Fraction(int(p > 0), int(np.count_nonzero(x))) for p in x])) for x in start]
    try:
        values(RIGOROUS, even)
    except ValueError as error:
        raise UndecidedError(str(error)) from None


def _parameters(learner: Learner, game: AnyGame, options: Options) -> Sequence[Mapping[str, Fraction]]:
    """Those of each player who learns, in the game's units."""
    flow, settings = learner.analysed_flow(), options.settings
    players = 1 if options.one_population else len(game.players)
    if not flow.choice.smooth or learner.alternating:
        raise UndecidedError(f"{learner.name} has no smooth flow")
    for name in settings.keys() - flow.unset.keys():
        if name in learner.parameter_names:
            raise InputError(f"{name} is no number in the equation of {learner.name}. Leave it out, or --flow.")
        raise unknown(f"parameter of {learner.name}", name, flow.unset)
    for name in (name for name, value in settings.items() if is_scheduled(value)):
        raise InputError(f"{name} follows a schedule, and a flow has no steps. Give a number, or leave out --flow.")
    if isinstance(learner, AgentLearner):
        values = {**flow.unset} | {name: own.default for name, own in learner.arguments.items() if name in flow.unset}
        for name in (name for name, value in values.items() if value is Parameter.empty and name not in settings):
            raise InputError(f"{name} of {learner.name} has no default. Set it, as in --set {name}=1.")
        return [{name: exact_at(name, settings.get(name, value)) for name, value in values.items()}] * players
    if "step" in flow.unset:
        raise UndecidedError(f"{learner.name} reads its step, so its rates have no limit as steps shrink")
    assert isinstance(learner, Dynamic)
    ranges: Sequence[Fraction] = [Fraction(1)] * players
    if (set(learner.scaled) & flow.unset.keys()) - settings.keys():
        ranges = game.ranges if isinstance(game, Game) else evaluator_of(game).ranges(game)  # The second loads numba.
    found = [learner.values(settings, scale) for scale in learner.scales(ranges[:players])]
    if not game.layout.is_shared and any(reads_reach(flow, own) for own in found):
        raise UndecidedError(f"{learner.name} may read the reach, which a flow is not given")
    return found


@lru_cache(maxsize=1)
def _motion(learner: Learner, game: AnyGame, parameters: tuple[tuple[tuple[str, Fraction], ...], ...]) -> Motion:
    """It serves every start."""
    # Advantages keep their digits under any offset of the payoffs.
    flow, relative = learner.analysed_flow(), isinstance(learner, Dynamic) and learner.covariant
    try:
        values = action_values(game, len(parameters) < len(game.players), relative)
    except ValueError as error:
        raise InputError(f"{error}.") from None
    kinds = [(count, parameters[player]) for count, player in zip(values.counts, values.owners, strict=True)]
    programs = {kind: transcribe(flow, kind[0], dict(kind[1])).as_written.essential for kind in set(kinds)}
    if flow.choice.intrinsic and not flow.is_built_in:
        from nashcheck.learners.rules.equations import Equations  # It loads sympy.

        for count, own in programs:
            Equations(flow, count, flow.values(dict(own)))  # It refuses rates that do not sum to 0.
    if any("n" in program.reads for program in programs.values()):
        raise UndecidedError(f"{learner.name} reads the number of the step")
    temperatures = [dict(own)["temperature"] if flow.choice.tempered else Fraction(1) for _, own in kinds]
    return Motion(Field(values, [programs[kind] for kind in kinds], flow.choice.name, temperatures), game.layout)
