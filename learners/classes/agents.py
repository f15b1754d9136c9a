"""Learners written in plain Python. docs/validate-a-learner.md has the protocol.

A class whose `policy` takes a state has one object for each player, and any other has one for each decision point.
"""

import copy
import inspect
import math
import traceback
from abc import abstractmethod
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cache, cached_property, partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from nashcheck.core.arrays import Floats, Indices, to_floats
from nashcheck.core.errors import InputError, UndecidedError
from nashcheck.core.numbers import NUMBER, exact
from nashcheck.games.base import AnyGame
from nashcheck.games.loading import load_matrix_game, load_stochastic_game
from nashcheck.games.normal.game import Game
from nashcheck.games.stochastic.arrays import StochasticArrays
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.games.trees.game import TreeGame
from nashcheck.games.trees.nodes import End
from nashcheck.learners.classes.reading import holds_single_precision, names_used
from nashcheck.learners.classes.seats import Lesson, Seat, profile_of
from nashcheck.learners.classes.signatures import UPDATE_EXTRAS, Call, ProtocolError
from nashcheck.learners.classes.team import SETTLED, Attempts, Outcome, Team
from nashcheck.learners.classes.transcript import SeatCall, Transcript
from nashcheck.learners.interface import (
    PROCEDURE,
    Claim,
    Experiment,
    Feedback,
    Learner,
    Options,
    Stretch,
    WrittenRule,
    checkpoints,
    procedure_setting,
)
from nashcheck.learners.rules.choices import draw_action, softmax
from nashcheck.learners.rules.flow import Flow
from nashcheck.learners.rules.recording import NeedsValueError
from nashcheck.learners.rules.schedules import FormulaSchedule, NoScheduleError, is_scheduled
from nashcheck.learners.simulation.episodes import AUTOMATIC, episodes_of, first_state, following_state, hardly_visited
from nashcheck.learners.simulation.evaluator import Evaluator, Workspace, evaluator_of
from nashcheck.learners.simulation.observations import StateModels, expected_payoffs
from nashcheck.learners.simulation.playouts import SampledTree

if TYPE_CHECKING:  # These load sympy and numba, which a short run does without.
    from nashcheck.learners.classes.machine import Machine
    from nashcheck.learners.classes.score_rules import ClassRule

_SUPPLIED = ("rng", "payoffs")
_METHODS: dict[Feedback, str] = {"expected": "update", "bandit": "observe"}
# What the method for each feedback takes, without a state and with one, and what else it may name.
_FORMS: dict[tuple[Feedback, bool], Sequence[Sequence[str]]] = {
    ("expected", False): [("payoffs",)],
    ("expected", True): [("state", "rewards", "transitions"), ("state", "payoffs")],
    ("bandit", False): [("action", "reward")],
    ("bandit", True): [("state", "action", "reward", "next_state")],
}
_EXTRAS: dict[Feedback, Sequence[str]] = {"expected": UPDATE_EXTRAS, "bandit": ("joint_action", "done")}
_NOT_IN_TREES = {"rewards", "transitions", "joint_action"}
# What a tree works out node by node, in the order of its rows in the `world` of `machine.sweeps`.
_BY_NODE = ("q_values", "reach", "own_reach")
_BATCH_NUMBERS = 10**5
# What the agents hold is read at least this often in a run.
_LOOKS = 16
# A first run of sweeps makes about this many updates, in no fewer and no more sweeps than these.
_UPDATES, _FEWEST_SWEEPS, _MOST_SWEEPS = 80_000, 400, 4000
# Runs ten times as long follow unasked only up to this many updates each, which take about a minute.
_MOST_UPDATES = 4_000_000
# A parameter is changed by this share, to see which attributes depend on it.
_NUDGE = 1 / 1024


class LearnerError(InputError):
    """A user's class raised an exception or gave an invalid policy. The message has the game, seed and step.

    Examples
    --------
    >>> from nashcheck import simulate
    >>> class Eager:
    ...     def __init__(self, start): ...
    ...     def policy(self): return [1, 1, 1]
    ...     def update(self, payoffs): ...
    >>> try:
    ...     simulate("rps", Eager)
    ... except LearnerError as error:
    ...     print(str(error).partition(":")[0])
    Eager failed on rps, seed 0, step 0
    """


class AgentLearner(Learner):
    def __init__(self, agent: type, name: str | None = None) -> None:
        self.agent, self.name = agent, name or agent.__name__
        self.summary = (inspect.getdoc(agent) or "").partition("\n")[0]
        self.feedbacks = tuple(feedback for feedback, method in _METHODS.items() if hasattr(agent, method))
        claim = getattr(agent, "claim", None)
        self.claim = Claim(claim) if isinstance(claim, str) else claim
        self.arguments = inspect.signature(agent).parameters
        if not (hasattr(agent, "policy") and self.feedbacks and self.arguments):
            raise InputError(f"{self.name} needs __init__(self, start), policy, and update or observe.")
        self.has_states = len(inspect.signature(agent.policy).parameters) > 1
        self.parameter_names = tuple(name for name in list(self.arguments)[1:] if name not in _SUPPLIED)
        if self.has_states and "restart" not in self.arguments:
            self.parameter_names += ("restart",)
        for name in (name for name in PROCEDURE if name not in self.arguments):
            self.parameter_names += (name,)
            if isinstance(declared := getattr(agent, name, None), int | float | str | np.generic):
                # What is no such setting, but is used by the class, has a meaning of its own, as a rate of 0.1 has.
                with suppress(*[InputError] * (name in names_used(agent))):
                    setattr(self, name, procedure_setting(name, declared))

    def analysed_flow(self) -> Flow:
        return self._flow

    @cached_property
    def _flow(self) -> Flow:
        from nashcheck.learners.classes.class_flow import ClassFlow

        return ClassFlow.of(self.agent, self.name)

    def prepare(self, game: AnyGame, options: Options) -> "AgentExperiment":
        sampled = (options.feedback or self.feedbacks[0]) == "bandit"
        if not game.layout.is_shared:
            if "payoffs" in self.arguments:
                raise InputError(f"{self.name} names payoffs in __init__, a table that a {game.form} lacks. Remove it.")
            return (PlayoutExperiment if sampled else SweepExperiment)(self, game, options)
        if self.has_states:
            if options.one_population:
                raise InputError(f"{self.name} has no form for one population. Leave out --one-population.")
            return (EpisodeExperiment if sampled else SweepExperiment)(self, game, options)
        if not sampled and "payoffs" not in self.arguments:
            return (SweepExperiment if game.layout.states else MatrixExperiment)(self, game, options)
        why = "learns from samples" if sampled else "names a table of payoffs"
        matrix_game = load_matrix_game(game, f"{self.name} {why} and its policy takes no state, so it")
        return MatrixExperiment(self, matrix_game, options)


def _typed(value: object) -> object:
    """The command line gives text, and a user's class expects numbers."""
    if isinstance(value, str) and NUMBER.fullmatch(value):
        return int(exact(value)) if value.lstrip("+-").isdigit() else float(exact(value))
    return {"true": True, "false": False}.get(value.lower(), value) if isinstance(value, str) else value


def _formula(name: str, value: object, default: object) -> FormulaSchedule | None:
    """A parameter that takes text is left to read it. So is one that may, if the text is no formula."""
    if is_scheduled(value) and not isinstance(default, str):
        with suppress(*[NoScheduleError] * (not isinstance(default, int | float))):
            return FormulaSchedule(name, str(value))
    return None


def _own_generator(arguments: dict[str, object]) -> dict[str, object]:
    """For an object that is only looked at, and must not use up the draws of the run."""
    return {"rng": np.random.default_rng(0)} if "rng" in arguments else {}


class AgentExperiment(Experiment):
    learner: AgentLearner
    thread_safe = False
    # Whether the agents of the latest run keep numbers in 32 bits.
    single_precision = False

    def __init__(self, learner: AgentLearner, game: AnyGame, options: Options) -> None:
        super().__init__(learner, game, options)
        if not game.layout.points:
            raise InputError("nobody moves in this game, so there is no play to learn. Add a decision.")
        self.settings = {n: _typed(value) for n, value in options.settings.items() if n in learner.arguments}
        shown = {name: learner.arguments[name].default for name in learner.parameter_names if name in learner.arguments}
        self.scheduled = {n: each for n, value in self.settings.items() if (each := _formula(n, value, shown[n]))}
        # The game as the class is given it: with one state, if it is a matrix game and the class takes states.
        self.model = load_stochastic_game(game) if learner.has_states and game.layout.is_shared else game
        discount = self.model.discount if isinstance(self.model, StochasticGame) else None
        self._supplied: dict[str, object] = {"game": self.model}
        if "discount" in shown and (discount is not None or shown["discount"] is inspect.Parameter.empty):
            shown["discount"] = self._supplied["discount"] = None if discount is None else float(discount)
        shown = {name: value for name, value in shown.items() if name not in ("player", "game")} | self.settings
        self.parameters = {name: str(value) for name, value in shown.items() if value is not inspect.Parameter.empty}
        self.parameters |= self.read_procedure(learner.arguments)
        self.settings |= {name: each.first for name, each in self.scheduled.items()}
        self._scheduled_attributes: dict[str, FormulaSchedule] = {}
        if self.scheduled:
            self.depart(f"its {next(iter(self.scheduled))} follows a formula in the number of the step")
        self.default_steps = (4000, 40_000) if self.feedback == "expected" else (40_000,)
        self.step, self._attempts = 0, Attempts(for_proofs=options.for_proofs)
        if NUMBER.fullmatch(text := self.parameters.get("temperature", "")) and exact(text) > 0:
            self.temperatures = (exact(text),) * len(game.players)

    def create(self, start: object, player: int, rng: np.random.Generator, **more: object) -> tuple[Any, Call, str]:
        """An agent, and its method that learns, with the name of that."""
        supplied = self._supplied | {"player": player, "rng": rng} | more
        wanted = {name: value for name, value in supplied.items() if name in self.learner.arguments}
        wanted |= self.settings
        for name, each in list(self.learner.arguments.items())[1:]:
            if name not in wanted and each.default is each.empty and each.kind is each.POSITIONAL_OR_KEYWORD:
                raise ProtocolError(
                    f"__init__ is given the starting policy first, and nothing for {name}. Give that a default, or "
                    f"--set {name}=VALUE. For the game's sizes, name a parameter game"
                )
        if self.scheduled and not self._scheduled_attributes:
            self._scheduled_attributes = self._attributes_to_schedule(start, wanted)
        agent = self.learner.agent(start, **wanted)
        self.single_precision = holds_single_precision(agent)
        forms, in_tree = _FORMS[self.feedback, self.learner.has_states], isinstance(self.game, TreeGame)
        learn = Call(getattr(agent, _METHODS[self.feedback]), forms, _EXTRAS[self.feedback], in_tree=in_tree)
        if not self.model.layout.is_shared and (lacking := sorted(learn.wants & _NOT_IN_TREES)):
            raise ProtocolError(f"a {self.game.form} has no {' or '.join(lacking)} to give {_METHODS[self.feedback]}")
        return agent, learn, _METHODS[self.feedback]

    def _attributes_to_schedule(self, start: object, wanted: dict[str, object]) -> dict[str, FormulaSchedule]:
        """Those in which `__init__` keeps the parameters. A number that it works out from one would go stale."""

        def numbers(changed: dict[str, float]) -> dict[str, float]:
            made = self.learner.agent(copy.deepcopy(start), **{**wanted, **changed, **_own_generator(wanted)})
            return {name: v for name, v in getattr(made, "__dict__", {}).items() if isinstance(v, int | float)}

        found, usual = dict[str, FormulaSchedule](), numbers({})
        for name, formula in self.scheduled.items():
            nudged = formula.first * (1 - _NUDGE) or _NUDGE
            moved = {key: v for key, v in numbers({name: nudged}).items() if v != usual.get(key) and not math.isnan(v)}
            if set(moved.values()) != {nudged} or names_used(self.learner.agent, but="__init__").isdisjoint(moved):
                raise ProtocolError(
                    f"for {name} to follow a schedule, __init__ must keep it as it is, as in self.{name} = {name}, and "
                    "keep no other number that depends on it; and the other methods must read it from there"
                )
            found |= dict.fromkeys(moved, formula)
        return found

    def team(self, seats: list[Seat], steps: int, calls: int, events: Callable[[], Iterator[Sequence[Lesson]]]) -> Team:
        if extras := seats[0].learn.wants.intersection(UPDATE_EXTRAS):
            self.depart(f"it takes {' and '.join(sorted(extras))}")
        return Team(self._attempts, seats, steps, calls, events, self._scheduled_attributes, self.alternates)

    def seat(self, random: np.random.Generator, generators: list[np.random.Generator]) -> list[Seat]:
        """A seat for each decision point."""
        layout = self.model.layout
        starts = list(map(softmax, self.options.start_logits(random, layout.sizes)))
        if self.learner.has_states:
            # A player's states are their decision points in order. In a tree, one more stands for the end of play.
            own: list[list[Floats]] = [[] for _ in generators]
            states = []
            for x, point in zip(starts, layout.points, strict=True):
                states.append(len(own[point.player]))
                own[point.player].append(x)
            made = [
                self.create(xs + [np.ones(1)] * (not layout.is_shared), k, generators[k]) for k, xs in enumerate(own)
            ]
            return [
                Seat(*made[p.player], p.player, len(p.actions), s, not layout.is_shared)
                for p, s in zip(layout.points, states, strict=True)
            ]
        made = [self.create(x, p.player, generators[p.player]) for x, p in zip(starts, layout.points, strict=True)]
        return [Seat(*each, p.player, len(p.actions), None) for each, p in zip(made, layout.points, strict=True)]

    def play(self, seed: int, steps: int) -> Iterator[Stretch]:
        random = np.random.default_rng(seed)
        generators = random.spawn(len(self.game.players))
        before, self.step = [generator.bit_generator.state for generator in generators], 0
        try:
            yield from self.with_averages(self.run(random, generators, steps))
        except (Exception, SystemExit) as error:
            what = str(error)
            if not isinstance(error, ProtocolError):
                frame = traceback.extract_tb(error.__traceback__)[-1]
                what = f"{type(error).__name__}: {error} ({frame.filename}, line {frame.lineno})"
            where = self.game.source or self.game.title or "an untitled game"
            raise LearnerError(
                f"{self.learner.name} failed on {where}, seed {seed}, step {self.step}: {what}."
            ) from error
        self.drew_randomly = before != [generator.bit_generator.state for generator in generators]
        self.transcribed = self._attempts.first is not None
        if self._attempts.obstacle:
            self.notes = (
                f"The class ran as it is written, and nothing is proved about it: {self._attempts.obstacle}.",
            )

    @cached_property
    def _rule(self) -> "ClassRule | None":
        """For the feedback of the runs."""
        if not (self._attempts.first or self._attempts.obstacle):
            deque(self.play(0, SETTLED), maxlen=0)
        if not (found := self._attempts.first) or not (lessons := self._lessons_by_seat(found.transcript)):
            return None
        if hasattr(self.learner.agent, "behaviour") or self.departure or "joint_action" in found.wants:
            return None
        from nashcheck.learners.classes.score_rules import ClassRule

        try:
            return ClassRule.of(
                found, lessons, sampled=self.feedback == "bandit", all_seats=not self.game.layout.states
            )
        except (UndecidedError, ValueError):
            return None

    def _lessons_by_seat(self, transcript: Transcript) -> list[list[SeatCall]]:
        """Each seat's one call of `update`, or its call of `observe` for each action. Empty if it has no such calls."""
        # As a game with one state, a matrix game has Q-values that are its payoffs only under average reward.
        is_same = self.model is self.game or load_stochastic_game(self.model).criterion.averages
        return (
            [[call] for call in transcript.calls[transcript.events[0] :]]
            if is_same and self.feedback == "expected"
            else []
        )

    def written_rule(self, *, sampled: bool = False) -> WrittenRule | None:
        rule = self._rule if sampled == (self.feedback == "bandit") else None
        return rule.written if rule and not self._attempts.obstacle else None

    def scores_and_memory(self, state: Floats) -> tuple[list[Floats], list[Floats]]:
        if not self._rule or self._attempts.obstacle:
            raise ValueError("the class has no program, or a later run has shown it to differ")
        return self._rule.scores_and_memory(state)

    @abstractmethod
    def run(
        self, random: np.random.Generator, generators: list[np.random.Generator], steps: int
    ) -> Iterator[Stretch]: ...


def _expected_lessons(seats: Sequence[Seat], opponents: Sequence[Sequence[Any]]) -> Iterator[list[Lesson]]:
    """The one event of a step with expected feedback. Only the sizes of the payoffs and the opponents count."""
    if "opponents" in seats[0].learn.wants and any(isinstance(theirs, dict) for own in opponents for theirs in own):
        raise NeedsValueError("takes the opponents in a tree, which no program is given")
    yield [
        (i, {"state": seat.state, "opponents": list(opponents[i]), **_values_given(np.zeros(seat.actions), 0)})
        for i, seat in enumerate(seats)
    ]


def _values_given(payoffs: Floats, step: int) -> dict[str, object]:
    """Outside a tree, the payoffs are Q-values, and no decision is reached by a move."""
    return {"payoffs": payoffs.copy(), "q_values": payoffs.copy(), "reach": 1.0, "own_reach": 1.0, "step": step}


def _world(slots: int) -> Floats:
    """For `machine.sweeps`: rows for the values, the play and `_BY_NODE`, and then the step."""
    return np.ones((2 + len(_BY_NODE)) * slots + 1)


def _slots(game: AnyGame) -> list[Indices]:
    return [np.arange(low, high) for low, high in pairwise(game.layout.starts)]


def _sources(
    seats: Sequence[Seat], slots: Sequence[Indices], opponents: Sequence[Sequence[Any]], *, by_node: bool = False
) -> Indices:
    """As `machine.sweeps` takes them, from the slots of each seat and of its opponents."""
    wants, count = seats[0].learn.wants, sum(map(len, slots))
    parts = [np.zeros(0, np.int64)]
    for own, others in zip(slots, opponents, strict=False):
        parts += [own] * ("payoffs" in wants) + [count + theirs for theirs in others if "opponents" in wants]
        rest = 2 * count * by_node + own, 3 * count + own[:1], 4 * count + own[:1], np.array([5 * count])
        parts += [part for name, part in zip((*_BY_NODE, "step"), rest, strict=True) if name in wants]
    return np.concatenate(parts)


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
        copies, slots = len(shape) // len(seats), _slots(self.game)[: len(seats)]
        opponents = [(slots * copies)[:k] + (slots * copies)[k + 1 :] for k in range(len(seats))]

        def events() -> Iterator[list[Lesson]]:
            if sampled:
                return (self._lessons(len(seats), cell) for cell in np.ndindex(shape))
            return _expected_lessons(seats, opponents)

        def by_class(x: Floats, draws: Floats) -> Outcome:
            policies, columns = [x[own] for own in slots], []
            for rows in draws.reshape(-1, team.turns, len(shape)):
                team.follow_schedules(self.step)
                for turn, row in enumerate(rows):
                    movers = [k for k, own in enumerate(team.turn_of) if own == turn]
                    self._teach(seats, movers, list(map(Seat.behaviour, seats, policies)) * copies, row)
                    self.step += turn + 1 == team.turns
                    policies = [seat.policy() for seat in seats]
                columns.append(np.concatenate(policies))
            return (np.array(columns).T,)

        def by_machine(x: Floats, draws: Floats, machine: "Machine") -> Outcome | None:
            from nashcheck.learners.classes.machine import sweeps

            policies, none = np.empty((len(x), len(draws) // team.turns)), np.zeros(0)
            is_done = sweeps(
                machine, None if sampled else self._action_values.workspace(), _sources(seats, slots, opponents),
                seats[0].explores, np.arange(len(shape)) % len(seats), draws, _world(len(x)), x.copy(),
                self.game.layout.slots_before, none, none, 0.0, policies,
            )  # fmt: skip
            return (policies,) if is_done else None

        team, first = self.team(seats, steps, len(seats), events), 0
        columns = [np.concatenate([seat.policy() for seat in seats])[:, None]]
        while first <= steps:
            last = min(first + min(team.reach, 1 + steps // _LOOKS), steps + 1) - 1
            for self.step, stop in team.pieces(max(first - 1, 0), last):
                given = columns[-1][:, -1], self.options.draws(random, (stop - self.step) * team.turns, len(shape))
                columns += team.advance(stop, partial(by_class, *given), partial(by_machine, *given))
            policies = np.hstack(columns[bool(first) :])
            yield Stretch(np.arange(first, last + 1), np.tile(policies, (copies, 1)), state=team.state())
            first, columns = last + 1, [policies[:, -1:]]

    def _lessons_by_seat(self, transcript: Transcript) -> list[list[SeatCall]]:
        if self.feedback == "expected":
            return super()._lessons_by_seat(transcript)
        # In the cell where the others play their first actions.
        shape, populations = self.game.shape, transcript.events[1] - transcript.events[0]
        cells = [[action * math.prod(shape[k + 1 :]) for action in range(shape[k])] for k in range(populations)]
        return [[transcript.calls[transcript.events[cell] + k] for cell in own] for k, own in enumerate(cells)]

    def _lessons(self, seats: int, played: tuple[int, ...]) -> list[Lesson]:
        rewards = (float(self._tables[k][played[k], *played[:k], *played[k + 1 :]]) for k in range(seats))
        return [
            (k, {"action": played[k], "reward": reward, "joint_action": played, "done": True})
            for k, reward in enumerate(rewards)
        ]

    def _teach(self, seats: list[Seat], movers: list[int], xs: list[Floats], draws: Floats) -> None:
        if self.feedback == "bandit":
            lessons = self._lessons(len(seats), tuple(map(draw_action, xs, draws)))
            for k in movers:
                seats[k].learn(lessons[k][1])
            return
        for k in movers:
            others = [x.copy() for x in xs[:k] + xs[k + 1 :]]
            u = self._action_values(xs[0]) if self.game.is_one_population else expected_payoffs(self._tables[k], others)
            seats[k].learn({"opponents": others, **_values_given(u, self.step)})


def _at_checkpoints(steps: int, advance: Callable[[int], Floats], team: Team, every: bool = False) -> Iterator[Stretch]:
    """Unless `every` step is, only checkpoints are recorded, since each gap takes a decision process for each player.

    `advance` plays up to a step, and returns the profile there.
    """
    columns: dict[int, Floats] = {}
    looks = 0
    for stop in range(steps + 1) if every else checkpoints(steps).tolist():
        columns[stop] = advance(stop)
        if stop * _LOOKS // steps > looks or len(columns) * len(columns[stop]) > _BATCH_NUMBERS:
            yield Stretch(np.array(list(columns)), np.column_stack(list(columns.values())), state=team.state())
            columns, looks = {}, stop * _LOOKS // steps


def _profile_after(team: Team, step: int) -> Floats:
    def by_machine(machine: "Machine") -> Outcome | None:
        from nashcheck.learners.classes.machine import profile

        return (x,) if profile(machine, x := np.empty(machine.starts[-1])) else None

    return np.asarray(team.advance(step, lambda: (profile_of(team.seats),), by_machine)[0])


class SweepExperiment(AgentExperiment):
    """Expected feedback: a turn updates every decision point that has its turn, against the play from before."""

    def __init__(self, learner: AgentLearner, game: AnyGame, options: Options) -> None:
        super().__init__(learner, game, options)
        points = self.model.layout.points
        sweeps = max(_FEWEST_SWEEPS, min(_UPDATES // len(points) // 100 * 100, _MOST_SWEEPS))
        self.default_steps = (sweeps, 10 * sweeps) if 10 * sweeps * len(points) <= _MOST_UPDATES else (sweeps,)
        named = inspect.signature(learner.agent.update).parameters.keys() | learner.arguments.keys()  # type: ignore[attr-defined]
        self._by_node = isinstance(game, TreeGame) and not named.isdisjoint(_BY_NODE)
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
        return StateModels(StochasticArrays(load_stochastic_game(self.model)))

    def run(self, random: np.random.Generator, generators: list[np.random.Generator], steps: int) -> Iterator[Stretch]:
        seats, layout = self.seat(random, generators), self.model.layout
        slots, world = _slots(self.model), _world(layout.starts[-1])
        rows = dict(zip(("q", "reach", "own_reach"), world[:-1].reshape(-1, layout.starts[-1])[2:], strict=True))

        @cache
        def workspace() -> Workspace:  # Not every class needs values.
            made = self._action_values.workspace()
            return made._replace(**rows) if self._by_node else made

        opponents = layout.opponents(slots) if "opponents" in seats[0].learn.wants else [[]] * len(seats)
        team = self.team(seats, steps, len(seats), partial(_expected_lessons, seats, opponents))
        sources = cache(partial(_sources, seats, slots, opponents, by_node=self._by_node))
        policies, total, averages = profile_of(seats), np.zeros(layout.starts[-1]), dict[int, Floats]()

        def by_class(stop: int) -> Outcome:
            x, added = policies, total.copy()
            while self.step < stop:
                added += (self.step + 1.0) ** self.weight_power * layout.plans(x)
                team.follow_schedules(self.step)
                for turn in range(team.turns):
                    self._sweep(team, turn, profile_of(seats, "behaviour") if seats[0].explores else x, workspace)
                    self.step += turn + 1 == team.turns
                    x = profile_of(seats)
            return x, added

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

        for stretch in _at_checkpoints(steps, advance, team, every=self.options.stride == 1):
            yield replace(stretch, averages=np.column_stack([averages.pop(step) for step in stretch.steps.tolist()]))

    def _sweep(self, team: Team, turn: int, flat: Floats, workspace: Callable[[], Workspace]) -> None:
        wants, layout, starts = team.seats[0].learn.wants, self.model.layout, self.model.layout.starts
        opponents = layout.opponents(layout.split(flat)) if "opponents" in wants else None
        values = self._action_values(flat, workspace()) if wants & {"payoffs", *_BY_NODE} else None
        models = self._models.against(flat) if wants & {"rewards", "transitions"} else None
        for i, seat in enumerate(team.seats):
            given: dict[str, object] = {"state": seat.state, "step": self.step}
            if values is not None:
                given |= _values_given(values[starts[i] : starts[i + 1]], self.step)
            if self._by_node:
                tree = workspace()
                given["q_values"] = tree.q[starts[i] : starts[i + 1]].copy()
                given["reach"], given["own_reach"] = float(tree.reach[starts[i]]), float(tree.own_reach[starts[i]])
            if models is not None:
                given["rewards"], given["transitions"] = next(models)
            if opponents is not None:
                given["opponents"] = [theirs.copy() for theirs in opponents[i]]
            if team.turn_of[i] == turn:
                seat.learn(given)


class EpisodeExperiment(AgentExperiment):
    """Sampled feedback: a step is one transition of a stochastic game."""

    def __init__(self, learner: AgentLearner, game: AnyGame, options: Options) -> None:
        super().__init__(learner, game, options)
        self._arrays = arrays = StochasticArrays(load_stochastic_game(self.model))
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

        def by_class(draws: Floats, jumps: Floats) -> Outcome:
            here, counts = state, visits.copy()
            for row, jump in zip(draws.tolist(), jumps.tolist(), strict=True):
                team.follow_schedules(self.step)
                counts[here] += 1
                here = following_state(episodes, here, self._transition(here, seats, row), self.step, jump)
                self.step += 1
            return here, counts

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
            return _profile_after(team, last)

        for stretch in _at_checkpoints(steps, advance, team):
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

    def _transition(self, state: int, seats: list[Seat], draws: list[float]) -> int:
        arrays = self._arrays
        here = seats[state * arrays.players : (state + 1) * arrays.players]
        played = tuple(map(draw_action, [seat.behaviour() for seat in here], draws))
        joint = arrays.joint_starts[state] + np.ravel_multi_index(played, arrays.game.states[state].shape)
        low, high = arrays.outcome_starts[joint : joint + 2]
        outcome = low if high - low == 1 else low + draw_action(arrays.chances[low:high], draws[-1])
        for seat, given in self._lessons(state, played, outcome):
            seats[seat].learn(given)
        return int(arrays.next_states[outcome])


class PlayoutExperiment(AgentExperiment):
    """Sampled feedback: a turn is one play of a tree. When it has ended, its players observe each move, in order."""

    game: TreeGame

    def run(self, random: np.random.Generator, generators: list[np.random.Generator], steps: int) -> Iterator[Stretch]:
        seats, nodes = self.seat(random, generators), self.game.nodes
        tree = SampledTree.of(self.game)
        movers, bounds, children = tree.points.tolist(), tree.child_starts.tolist(), tree.children.tolist()
        last_states = Counter(seat.player for seat in seats)

        @cache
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

        def by_class(count: int, draws: Floats) -> Outcome:
            used = 0
            for play in range(count * team.turns):
                team.follow_schedules(self.step)
                index, turn = 0, play % team.turns
                while (low := bounds[index]) < (high := bounds[index + 1]):
                    chances = seats[movers[index]].behaviour() if movers[index] >= 0 else tree.chances[low:high]
                    index, used = children[low + draw_action(chances, draws[used])], used + 1
                for seat, given in lessons(index):
                    if team.turn_of[seat] == turn:
                        seats[seat].learn(given)
                self.step += turn + 1 == team.turns
            return (used,)

        def by_machine(count: int, draws: Floats, machine: "Machine") -> Outcome | None:
            from nashcheck.learners.classes.machine import playouts

            used = playouts(machine, *tree[:4], draws, count, np.empty(machine.starts[-1]))
            return (used,) if used >= 0 else None

        team = self.team(seats, steps, len(generators), lambda: map(lessons, range(len(nodes))))
        draws, deepest = np.zeros(0), tree.depth * team.turns

        def advance(last: int) -> Floats:
            nonlocal draws
            for first, stop in team.pieces(self.step, last):
                draws = np.r_[draws, random.random(max(0, (stop - first) * deepest - len(draws)))]
                given = stop - first, draws
                (used,) = team.advance(stop, partial(by_class, *given), partial(by_machine, *given))
                draws, self.step = draws[used:], stop
            return _profile_after(team, last)

        return _at_checkpoints(steps, advance, team)
