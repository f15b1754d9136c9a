"""Learners written in plain Python. docs/validate-a-learner.md has the protocol.

A class whose `policy` takes a state has one object for each player, and any other has one for each decision point.
"""

import copy
import inspect
import math
import traceback
from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.errors import InputError, UndecidedError
from nashcheck.core.numbers import NUMBER, exact
from nashcheck.games.base import AnyGame
from nashcheck.games.loading import load_stochastic_game
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.games.trees.game import TreeGame
from nashcheck.learners.classes.reading import holds_single_precision, names_used
from nashcheck.learners.classes.seats import Lesson, Seat
from nashcheck.learners.classes.signatures import UPDATE_EXTRAS, Call, ProtocolError
from nashcheck.learners.classes.team import SETTLED, Attempts, Team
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
    procedure_setting,
)
from nashcheck.learners.rules.choices import softmax
from nashcheck.learners.rules.schedules import FormulaSchedule, NoScheduleError, is_scheduled

if TYPE_CHECKING:  # It loads sympy, which a short run does without.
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
    """What a class's signatures and attributes say."""

    def __init__(self, agent: type, name: str | None = None) -> None:
        self.agent, self.name = agent, name or agent.__name__
        self.summary = (inspect.getdoc(agent) or "").partition("\n")[0]
        self.feedbacks = tuple(feedback for feedback, method in _METHODS.items() if hasattr(agent, method))
        claim = getattr(agent, "claim", None)
        self.claim = Claim(claim) if isinstance(claim, str) else claim
        self.arguments = dict(inspect.signature(agent).parameters)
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
