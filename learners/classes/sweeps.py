"""A class with expected feedback at many decision points."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.games.base import AnyGame
from nashcheck.games.loading import load_stochastic_game
from nashcheck.games.stochastic.arrays import arrays_of
from nashcheck.games.trees.game import TreeGame
from nashcheck.learners.classes.agents import AgentExperiment, AgentLearner
from nashcheck.learners.classes.lessons import BY_NODE, expected_lessons, getters, slots_of, sources_of, world_of
from nashcheck.learners.classes.seats import Answers, policies_of
from nashcheck.learners.classes.stretches import at_checkpoints
from nashcheck.learners.classes.team import Outcome, Team
from nashcheck.learners.interface import (
    Options,
    Stretch,
)
from nashcheck.learners.simulation.evaluator import Evaluator, Workspace, evaluator_of
from nashcheck.learners.simulation.observations import StateModels

if TYPE_CHECKING:  # It loads numba, which a short run does without.
    from nashcheck.learners.classes.machine import Machine

# A first run of sweeps makes about this many updates, in no fewer and no more sweeps than these.
_UPDATES, _FEWEST_SWEEPS, _MOST_SWEEPS = 80_000, 400, 4000
# Runs ten times as long follow unasked only up to this many updates each, which take about a minute.
_MOST_UPDATES = 4_000_000


class SweepExperiment(AgentExperiment):
    """Expected feedback: a turn updates every decision point that has its turn, against the play from before."""

    def __init__(self, learner: AgentLearner, game: AnyGame, options: Options) -> None:
        super().__init__(learner, game, options)
        points = self.model.layout.points
        sweeps = max(_FEWEST_SWEEPS, min(_UPDATES // len(points) // 100 * 100, _MOST_SWEEPS))
        self.default_steps = (sweeps, 10 * sweeps) if 10 * sweeps * len(points) <= _MOST_UPDATES else (sweeps,)
        named = inspect.signature(learner.agent.update).parameters.keys() | learner.arguments.keys()  # type: ignore[attr-defined]
        self._by_node = isinstance(game, TreeGame) and not named.isdisjoint(BY_NODE)
        # With any of these, a class can work out the one kind of values from the other.
        if named.isdisjoint(["reach", "opponents", "game"]) and not named >= {"payoffs", "q_values"}:
            self.value_kinds = ("q" if "q_values" in named else "counterfactual",)

    @cached_property
    def _action_values(self) -> Evaluator[Any]:
        if self._by_node and isinstance(self.game, TreeGame):
            from nashcheck.learners.simulation.conditional_values import ConditionalEvaluator

            return ConditionalEvaluator(self.game, conditional=False)
        return evaluator_of(self.model)(self.model)

    @cached_property
    def _models(self) -> StateModels:
        return StateModels(arrays_of(load_stochastic_game(self.model)))

    def run(self, random: np.random.Generator, generators: list[np.random.Generator], steps: int) -> Iterator[Stretch]:
        seats, layout = self.seat(random, generators), self.model.layout
        slots, world = slots_of(self.model), world_of(layout.starts[-1])
        rows = dict(zip(("q", "reach", "own_reach"), world[:-1].reshape(-1, layout.starts[-1])[2:], strict=True))

        @cache
        def workspace() -> Workspace:  # Not every class needs values.
            made = self._action_values.workspace()
            return made._replace(**rows) if self._by_node else made

        opponents = layout.opponents(slots) if "opponents" in seats[0].learn.wants else [[]] * len(seats)
        team = self.team(seats, steps, len(seats), partial(expected_lessons, seats, opponents))
        sources = cache(partial(sources_of, seats, slots, opponents, by_node=self._by_node))
        answers = policies_of(seats)
        played = Answers(seats, "behaviour") if seats[0].explores else answers
        policies, total, averages = answers.ask().copy(), np.zeros(layout.starts[-1]), dict[int, Floats]()
        sweep = self._sweep(team, played, world[: len(total)], rows, workspace)

        def by_class(stop: int) -> Outcome:
            x, added = answers.x, total.copy()
            x[:] = policies
            while self.step < stop:
                added += (self.step + 1.0) ** self.weight_power * layout.plans(x)
                team.follow_schedules(self.step)
                for turn in range(team.turns):
                    if played is not answers:
                        played.ask()
                    sweep(turn)
                    self.step += turn + 1 == team.turns
                    answers.ask()
            return x.copy(), added

        def by_machine(stop: int, machine: "Machine") -> Outcome | None:
            from nashcheck.learners.classes.machine import sweeps

            x, added = policies.copy(), total.copy()
            is_done = sweeps(
                machine, workspace(), sources(), seats[0].explores, np.zeros(0, np.int64),
                np.empty(((stop - self.step) * team.turns, 0)), world, x, layout.slots_before, np.ones(len(x) + 1),
                added, float(self.weight_power), np.empty((0, 0)),
            )  # fmt: skip
            return (x, added) if is_done else None

        def advance(last: int) -> Floats:
            nonlocal policies, total
            for _, stop in team.pieces(self.step, last):
                policies, total = team.advance(stop, partial(by_class, stop), partial(by_machine, stop))
                self.step = stop
            averages[last] = layout.behaviour(total) if last else policies
            return policies

        for stretch in at_checkpoints(steps, advance, team, every=self.options.stride == 1):
            yield replace(stretch, averages=np.column_stack([averages.pop(step) for step in stretch.steps.tolist()]))

    def _sweep(
        self, team: Team, played: Answers, values: Floats, rows: dict[str, Floats], workspace: Callable[[], Workspace]
    ) -> Callable[[int], None]:  # fmt: skip
        """What gives a turn's updates, against whatever is then `played`. A tree fills in the `rows`."""
        wants, layout = team.seats[0].learn.wants, self.model.layout
        needs_values, needs_models = wants & {"payoffs", *BY_NODE}, wants & {"rewards", "transitions"}
        opponents: list[list[Any]] = []

        def update(i: int, low: int, high: int) -> Callable[[], object]:
            given = getters(self, team.seats[i], values[low:high].copy)
            given["opponents"] = lambda: [theirs.copy() for theirs in opponents[i]]
            if self._by_node:
                given["q_values"] = rows["q"][low:high].copy
                given |= {name: partial(rows[name].item, low) for name in ("reach", "own_reach")}
            if needs_models:
                given |= {"rewards": partial(self._models.rewards, i), "transitions": partial(self._models.moves, i)}
            return team.seats[i].learn.with_getters(given)

        updates = team.by_turn([update(i, *bounds) for i, bounds in enumerate(pairwise(layout.starts))])

        def sweep(turn: int) -> None:
            if needs_values and not self._action_values.fill(workspace(), played.x, values):
                raise self._action_values.failure()
            if needs_models:
                self._models.face(played.x)
            if "opponents" in wants:
                flat = played.x.copy()
                flat.flags.writeable = False  # In a tree, all the sets are shown the same arrays.
                opponents[:] = layout.opponents(layout.split(flat))
            for learn in updates[turn]:
                learn()

        return sweep
