"""A class without states in a matrix game."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cached_property, lru_cache, partial
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from nashcheck.core.arrays import Floats, to_floats
from nashcheck.games.base import AnyGame
from nashcheck.games.normal.game import Game
from nashcheck.learners.classes.agents import AgentExperiment
from nashcheck.learners.classes.lessons import expected_lessons, getters, slots_of, sources_of, world_of
from nashcheck.learners.classes.seats import REMEMBERED, Answers, Lesson, Seat, policies_of
from nashcheck.learners.classes.signatures import Getter
from nashcheck.learners.classes.stretches import LOOKS, state_after
from nashcheck.learners.classes.team import Outcome
from nashcheck.learners.classes.transcript import SeatCall, Transcript
from nashcheck.learners.interface import (
    Stretch,
)
from nashcheck.learners.rules.choices import draw_action, softmax
from nashcheck.learners.simulation.evaluator import Evaluator, evaluator_of
from nashcheck.learners.simulation.observations import expected_payoffs

if TYPE_CHECKING:  # It loads numba, which a short run does without.
    from nashcheck.learners.classes.machine import Machine


class MatrixExperiment(AgentExperiment):
    """Every step is recorded. Each is a whole play of the game, and so is `done`."""

    game: Game

    @cached_property
    def _tables(self) -> list[Floats]:
        return [np.moveaxis(to_floats(table), k, 0).copy() for k, table in enumerate(self.game.payoffs)]

    @cached_property
    def _action_values(self) -> Evaluator[AnyGame]:
        return evaluator_of(self.game)(self.game, [Fraction(1)] if self.options.one_population else None)

    def run(self, random: np.random.Generator, generators: list[np.random.Generator], steps: int) -> Iterator[Stretch]:
        shape, sampled = self.game.layout.sizes, self.feedback == "bandit"
        starts = map(softmax, self.options.start_logits(random, shape[:1] if self.options.one_population else shape))
        tables = self._tables if "payoffs" in self.learner.arguments else [np.empty(0)] * len(shape)
        seats = [
            Seat(*self.create(x, k, generators[k], payoffs=tables[k].copy()), k, len(x), state=None)
            for k, x in enumerate(starts)
        ]
        copies, slots = len(shape) // len(seats), slots_of(self.game)[: len(seats)]
        opponents = [(slots * copies)[:k] + (slots * copies)[k + 1 :] for k in range(len(seats))]

        def events() -> Iterator[list[Lesson]]:
            if sampled:
                return (self._lessons(len(seats), cell) for cell in np.ndindex(shape))
            return expected_lessons(seats, opponents)

        def by_class(x: Floats, draws: Floats) -> Outcome:
            policies.x[:], record, scheduled = x, bytearray(), bool(self.scheduled)
            for (turn, ends_step), row in zip(cycle(turns), draws.tolist() if sampled else [()] * len(draws)):
                if scheduled and not turn:
                    team.follow_schedules(self.step)
                if played is not policies:
                    played.ask()
                for learn in observing(turn, *map(draw_action, everyone, row)) if sampled else updates[turn]:
                    learn()
                self.step += ends_step
                record += policies.ask().tobytes()  # It takes less time than writing a row of an array.
            return (np.frombuffer(record).reshape(-1, team.turns, len(x))[:, -1].T,)

        def by_machine(x: Floats, draws: Floats, machine: "Machine") -> Outcome | None:
            from nashcheck.learners.classes.machine import sweeps

            policies, none = np.empty((len(x), len(draws) // team.turns)), np.zeros(0)
            is_done = sweeps(
                machine, None if sampled else self._action_values.workspace(), sources_of(seats, slots, opponents),
                seats[0].explores, np.arange(len(shape)) % len(seats), draws, world_of(len(x)), x.copy(),
                self.game.layout.slots_before, none, none, 0.0, policies,
            )  # fmt: skip
            return (policies,) if is_done else None

        @lru_cache(REMEMBERED)
        def observing(turn: int, *cell: int) -> list[Callable[[], object]]:
            lessons = self._lessons(len(seats), cell)
            return [seats[k].learn.with_values(given) for k, given in lessons if team.turn_of[k] == turn]

        team, policies, first = self.team(seats, steps, len(seats), events), policies_of(seats), 0
        played = Answers(seats, "behaviour") if seats[0].explores else policies
        everyone, turns = played.parts * copies, [(turn, int(turn + 1 == team.turns)) for turn in range(team.turns)]
        updates = [] if sampled else team.by_turn([self._update(seat, everyone) for seat in seats])
        columns = [policies.ask()[:, None].copy()]
        while first <= steps:
            # Stretches double in length, as each takes a while to judge. One ends halfway.
            half, length = -(-steps // 2), min(team.reach, 1 + max(first, steps // LOOKS))
            last = min(first + length - 1, half if first <= half else steps)
            for self.step, stop in team.pieces(max(first - 1, 0), last):
                given = columns[-1][:, -1], self.options.draws(random, (stop - self.step) * team.turns, len(shape))
                columns += team.advance(stop, partial(by_class, *given), partial(by_machine, *given))
            shown, state = np.hstack(columns[bool(first) :]), state_after(team, first - 1, last, steps)
            yield Stretch(np.arange(first, last + 1), np.tile(shown, (copies, 1)), state=state)
            first, columns = last + 1, [shown[:, -1:]]

    def _update(self, seat: Seat, everyone: list[Floats]) -> Callable[[], object]:
        """The seat's call, against whatever `everyone` then holds."""
        others = everyone[: seat.player] + everyone[seat.player + 1 :]
        if self.game.is_one_population:
            payoffs: Getter = partial(self._action_values, everyone[0], self._action_values.workspace())
        elif len(others) == 1:
            payoffs = partial(self._tables[seat.player].dot, others[0])
        else:
            table = self._tables[seat.player]
            payoffs = partial(expected_payoffs, table, others) if others else table.copy
        return seat.learn.with_getters(getters(self, seat, payoffs) | {"opponents": lambda: [x.copy() for x in others]})

    def _lessons_by_seat(self, transcript: Transcript) -> list[list[SeatCall]]:
        if self.feedback == "expected":
            return super()._lessons_by_seat(transcript)
        # In the cell where the others play their first actions.
        shape, populations = self.game.shape, transcript.events[1] - transcript.events[0]
        cells = [[action * math.prod(shape[k + 1 :]) for action in range(shape[k])] for k in range(populations)]
        return [[transcript.calls[transcript.events[cell] + k] for cell in own] for k, own in enumerate(cells)]

    def _lessons(self, seats: int, played: tuple[int, ...]) -> list[Lesson]:
        rewards = (self._tables[k].item(played[k], *played[:k], *played[k + 1 :]) for k in range(seats))
        return [
            (k, {"action": played[k], "reward": reward, "joint_action": played, "done": True})
            for k, reward in enumerate(rewards)
        ]
