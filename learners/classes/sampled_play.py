"""A class with sampled feedback in a stochastic game or a tree."""

from bisect import bisect
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.games.base import AnyGame
from nashcheck.games.loading import load_stochastic_game
from nashcheck.games.stochastic.arrays import arrays_of
from nashcheck.games.trees.game import TreeGame
from nashcheck.games.trees.nodes import End
from nashcheck.learners.classes.agents import AgentExperiment, AgentLearner
from nashcheck.learners.classes.seats import REMEMBERED, Answers, Lesson
from nashcheck.learners.classes.stretches import at_checkpoints
from nashcheck.learners.classes.team import Outcome, Team
from nashcheck.learners.interface import (
    Options,
    Stretch,
)
from nashcheck.learners.rules.choices import draw_action
from nashcheck.learners.simulation.episodes import AUTOMATIC, episodes_of, first_state, following_state, hardly_visited
from nashcheck.learners.simulation.playouts import SampledTree

if TYPE_CHECKING:  # It loads numba, which a short run does without.
    from nashcheck.learners.classes.machine import Machine


def _profile_after(team: Team, policies: Answers, step: int) -> Floats:
    def by_machine(machine: "Machine") -> Outcome | None:
        from nashcheck.learners.classes.machine import profile

        return (x,) if profile(machine, x := np.empty(machine.starts[-1])) else None

    return np.asarray(team.advance(step, lambda: (policies.ask().copy(),), by_machine)[0])


class EpisodeExperiment(AgentExperiment):
    """Sampled feedback: a step is one transition of a stochastic game."""

    def __init__(self, learner: AgentLearner, game: AnyGame, options: Options) -> None:
        super().__init__(learner, game, options)
        self._arrays = arrays = arrays_of(load_stochastic_game(self.model))
        self._rewards = arrays.raw_outcome_rewards()
        # A class may have a parameter of its own by this name.
        restart = AUTOMATIC if "restart" in learner.arguments else options.settings.get("restart", AUTOMATIC)
        self._episodes = episodes_of(arrays, restart, lingers=False)
        self.restart, self.resets = self._episodes.restart, bool(self._episodes.ended.any())
        self.read_procedure(learner.arguments)  # Only now does it know that states are sampled.

    def run(self, random: np.random.Generator, generators: list[np.random.Generator], steps: int) -> Iterator[Stretch]:
        seats, arrays, players = self.seat(random, generators), self._arrays, self._arrays.players
        team = self.team(seats, steps, players, self._events)
        episodes = self._episodes._replace(lingers="done" not in seats[0].learn.wants)
        (resets,) = random.spawn(1)
        state, visits = first_state(episodes, resets), np.zeros(arrays.states, np.int64)

        policies, by_state = Answers(seats), [seats[low : low + players] for low in range(0, len(seats), players)]

        @lru_cache(REMEMBERED)
        def outcomes(here: int, *played: int) -> tuple[int, list[float]]:
            """The first of them, and the draws at which the others begin."""
            joint = arrays.joint_starts[here] + np.ravel_multi_index(played, [seat.actions for seat in by_state[here]])
            low, high = arrays.outcome_starts[joint : joint + 2].tolist()
            return low, [*accumulate(arrays.chances[low : high - 1].tolist())]

        @lru_cache(REMEMBERED)
        def observing(here: int, played: tuple[int, ...], outcome: int) -> list[Callable[[], object]]:
            return [seats[seat].learn.with_values(given) for seat, given in self._lessons(here, played, outcome)]

        # Where play only moves on, `following_state` need not be asked.
        moves_on = not (episodes.restart or episodes.ended.any())

        def by_class(draws: Floats, jumps: Floats) -> Outcome:
            here, path = state, []
            for row, jump in zip(draws.tolist(), jumps.tolist(), strict=True):
                team.follow_schedules(self.step)
                path.append(here)
                played = tuple([seat.act(row[seat.player]) for seat in by_state[here]])
                outcome, sums = outcomes(here, *played)
                outcome += bisect(sums, row[-1])
                for learn in observing(here, played, outcome):
                    learn()
                reached = arrays.next_states.item(outcome)
                here = reached if moves_on else following_state(episodes, here, reached, self.step, jump)
                self.step += 1
            return here, visits + np.bincount(path, minlength=len(visits))

        def by_machine(draws: Floats, jumps: Floats, machine: "Machine") -> Outcome | None:
            from nashcheck.learners.classes.machine import transitions

            here = transitions(
                machine, episodes, arrays.joint_starts, arrays.outcome_starts, arrays.chances, arrays.next_states,
                draws, jumps, state, counts := visits.copy(), np.empty(arrays.starts[-1]),
            )  # fmt: skip
            return (here, counts) if here >= 0 else None

        def advance(last: int) -> Floats:
            nonlocal state, visits
            for first, stop in team.pieces(self.step, last):
                given = self.options.draws(random, stop - first, players, 1), resets.random(stop - first)
                state, visits = team.advance(stop, partial(by_class, *given), partial(by_machine, *given))
                self.step = stop
            return _profile_after(team, policies, last)

        for stretch in at_checkpoints(steps, advance, team):
            yield replace(stretch, hardly_visited=hardly_visited(arrays, episodes, visits))

    def _events(self) -> Iterator[list[Lesson]]:
        arrays = self._arrays
        cells = ((s, cell) for s, state in enumerate(arrays.game.states) for cell in np.ndindex(state.shape))
        for (state, played), bounds in zip(cells, pairwise(arrays.outcome_starts.tolist()), strict=True):
            yield from (self._lessons(state, played, outcome) for outcome in range(*bounds))

    def _lessons(self, state: int, played: tuple[int, ...], outcome: int) -> list[Lesson]:
        reached = int(self._arrays.next_states[outcome])
        done = bool(self._episodes.ended[reached])
        common = {"state": state, "next_state": reached, "joint_action": played, "done": done}
        return [
            (state * len(played) + k, common | {"action": played[k], "reward": reward})
            for k, reward in enumerate(self._rewards[outcome].tolist())
        ]


class PlayoutExperiment(AgentExperiment):
    """Sampled feedback: a turn is one play of a tree. When it has ended, its players observe each move, in order."""

    game: TreeGame

    def run(self, random: np.random.Generator, generators: list[np.random.Generator], steps: int) -> Iterator[Stretch]:
        seats, nodes = self.seat(random, generators), self.game.nodes
        tree = SampledTree.of(self.game)
        movers, bounds, children = tree.points.tolist(), tree.child_starts.tolist(), tree.children.tolist()
        last_states = Counter(seat.player for seat in seats)

        def lessons(end: int) -> list[Lesson]:
            index, moves, found = end, list[list[tuple[int, int]]]([] for _ in generators), list[Lesson]()
            while index and isinstance(nodes[end], End):
                index, action = self.game.parents[index], self.game.moves[index]
                if movers[index] >= 0:
                    moves[seats[movers[index]].player].insert(0, (movers[index], action))
            for player, own in enumerate(moves):
                for turn, (seat, action) in enumerate(own, 1):
                    done = turn == len(own) or seats[seat].state is None
                    reached = last_states[player] if done else seats[own[turn][0]].state
                    given = {"state": seats[seat].state, "action": action, "next_state": reached, "done": done}
                    found.append((seat, given | {"reward": float(tree.payoffs[end, player]) if done else 0.0}))
            return found

        @lru_cache(REMEMBERED)
        def observing(end: int, turn: int) -> list[Callable[[], object]]:
            return [seats[seat].learn.with_values(given) for seat, given in lessons(end) if team.turn_of[seat] == turn]

        def by_class(count: int, draws: Floats) -> Outcome:
            used = 0
            for play in range(count * team.turns):
                team.follow_schedules(self.step)
                index, turn = 0, play % team.turns
                while (low := bounds[index]) < (high := bounds[index + 1]):
                    mover, draw = movers[index], draws.item(used)
                    move = seats[mover].act(draw) if mover >= 0 else draw_action(tree.chances[low:high], draw)
                    index, used = children[low + move], used + 1
                for learn in observing(index, turn):
                    learn()
                self.step += turn + 1 == team.turns
            return (used,)

        def by_machine(count: int, draws: Floats, machine: "Machine") -> Outcome | None:
            from nashcheck.learners.classes.machine import playouts

            used = playouts(machine, *tree[:4], draws, count, np.empty(machine.starts[-1]))
            return (used,) if used >= 0 else None

        team = self.team(seats, steps, len(generators), lambda: map(lessons, range(len(nodes))))
        draws, deepest, policies = np.zeros(0), tree.depth * team.turns, Answers(seats)

        def advance(last: int) -> Floats:
            nonlocal draws
            for first, stop in team.pieces(self.step, last):
                draws = np.r_[draws, random.random(max(0, (stop - first) * deepest - len(draws)))]
                given = stop - first, draws
                (used,) = team.advance(stop, partial(by_class, *given), partial(by_machine, *given))
                draws, self.step = draws[used:], stop
            return _profile_after(team, policies, last)

        return at_checkpoints(steps, advance, team)
