"""The objects of one run, and the programs that take their place once they are shown to do the same."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from nashcheck.core.arrays import Floats, Indices
from nashcheck.learners.classes.reading import held
from nashcheck.learners.classes.seats import Lesson, Seat
from nashcheck.learners.classes.transcript import Case, Holdings, Transcript, transcribe_objects
from nashcheck.learners.rules.schedules import FormulaSchedule
from nashcheck.learners.rules.tracing import ROUNDING, obstacle

if TYPE_CHECKING:
    from nashcheck.learners.classes.machine import Machine

# What some steps give, apart from their effect on the objects.
Outcome: TypeAlias = tuple[Any, ...]
# The class takes the first steps by itself, in which attributes such as `last = None` get their lasting form. Up to
# the second number, both the class and its programs take them.
SETTLED, COMPARED = 2, 8
# A run with fewer calls is over before the compiled loops have loaded.
_WORTH_COMPILING = 8000
# The most steps at a time, by the class and compiled. A run can be interrupted only between those.
_STEPS_BY_CLASS, _COMPILED_CALLS = 1000, 2**15
# A float holds every integer up to this.
_MOST_EXACT = 2**53


class Transcription(NamedTuple):
    """Of an experiment's first run. `opening` is the memory after `steps`. Other runs with the `key` are alike."""

    key: object
    holdings: Holdings
    transcript: Transcript
    wants: set[str]  # What the method that learns is given.
    opening: Floats
    steps: int


class Attempts:
    """What the runs of one experiment share: their first transcription, or else what stood in the way."""

    def __init__(self, *, for_proofs: bool) -> None:
        self.for_proofs = for_proofs
        self.first: Transcription | None = None
        self.obstacle = ""

    def __getstate__(self) -> dict[str, object]:
        """A key holds code, which cannot be pickled. Without it, a run is transcribed afresh."""
        return vars(self) | {"first": self.first and self.first._replace(key=None)}


class Team:
    """`events` lists the lessons that each thing which can happen in a step brings. A step makes `calls` of those.

    If it `alternates`, a step has a turn for each player. The `scheduled` attributes of every object follow formulas.
    """

    def __init__(
        self, attempts: Attempts, seats: list[Seat], steps: int, calls: int,
        events: Callable[[], Iterator[Sequence[Lesson]]], scheduled: Mapping[str, FormulaSchedule], alternates: bool,
    ) -> None:  # fmt: skip
        self._scheduled, self._done = scheduled, 0
        movers = sorted({seat.player for seat in seats})
        self.turns = len(movers) if alternates else 1
        self.turn_of = [movers.index(seat.player) * alternates for seat in seats]
        self._attempts, self.seats, self._steps, self._events = attempts, seats, steps, events
        self.agents = list({id(seat.agent): seat.agent for seat in seats}.values())
        self._settled, self._calls, self._is_long = min(SETTLED, steps), calls, steps * calls >= _WORTH_COMPILING
        self._own: Transcription | None = None
        self._machine: Machine | None = None
        self._tried = self._leads = self._is_like_first = False

    @property
    def reach(self) -> int:
        return max(1, _COMPILED_CALLS // self._calls) if self._leads else _STEPS_BY_CLASS

    def by_turn(self, calls: Sequence[Callable[[], object]]) -> list[list[Callable[[], object]]]:
        """Groups a call for each seat."""
        return [[call for call, own in zip(calls, self.turn_of, strict=True) if own == t] for t in range(self.turns)]

    def follow_schedules(self, step: int) -> None:
        for name, formula in self._scheduled.items():
            value = formula.at(step)
            for agent in self.agents:
                vars(agent)[name] = value

    def pieces(self, first: int, last: int) -> Iterator[tuple[int, int]]:
        """Ranges of steps for `advance`."""
        while first < last:
            stop = min(last, first + self.reach, *(mark for mark in (self._settled, COMPARED) if mark > first))
            yield first, stop
            first = stop

    def advance(
        self, last: int, by_class: Callable[[], Outcome], by_machine: Callable[["Machine"], Outcome | None]
    ) -> Outcome:
        """Takes the steps up to `last` in one way or the other. `by_machine` gives None if it cannot go on."""
        machine, own, first, self._done = self._machine, self._own, self._done, last
        if machine is None or own is None:
            outcome = by_class()
            if last >= self._settled and not self._tried:
                self._transcribe()
            return outcome
        cells = machine.memory[: machine.answers]
        timetable = np.array([each.sizes(first, last) for each in self._scheduled.values()], ndmin=2).T.copy()
        before, ours = cells.copy(), by_machine(machine._replace(done=first, timetable=timetable))
        if ours is None or (abs(cells[own.holdings.integers]) > _MOST_EXACT).any():
            self._restore(own, before)
            self._machine, self._leads = None, False
            return by_class()
        if self._leads:
            if last == self._steps:  # Whoever has kept an object finds it as the run left it.
                self._restore(own, cells)
            return ours
        real, memory = by_class(), self._memory(own)
        if memory is not None and all(map(_agree, (*ours, cells), (*real, memory))):
            cells[:], self._leads = memory, last >= COMPARED
        else:
            self._machine, self._attempts.first = None, None
            self._attempts.obstacle = f"its program differs from it by step {last}, if only in how it breaks a tie"
        return real

    def _restore(self, own: Transcription, memory: Floats) -> None:
        for index, agent in enumerate(self.agents if self._leads else ()):
            own.holdings.restore(index, agent, memory)

    def state(self) -> Floats | None:
        """For a `Stretch`. The number of the step counts, if the class is told it."""
        state = self._held()
        return np.r_[state, self._done] if state is not None and "step" in self.seats[0].learn.wants else state

    def _held(self) -> Floats | None:
        """A transcribed class has its memory, or None if its programs are not the first run's."""
        own, machine = self._own, self._machine
        if not self._tried or self._attempts.first is None or not (own or self._attempts.for_proofs):
            return held(self.agents)
        if own is None or not self._is_like_first:
            return None
        memory = machine.memory[: machine.answers].copy() if machine and self._leads else self._memory(own)
        if memory is not None:
            memory[own.transcript.unheeded] = 0
        return memory

    def _memory(self, own: Transcription) -> Floats | None:
        try:
            return own.holdings.memory(self.agents)
        except (ValueError, KeyError, OverflowError):
            return None

    def _transcribe(self) -> None:
        attempts, self._tried = self._attempts, True
        if attempts.obstacle or not (self._is_long or attempts.for_proofs):
            return
        first = attempts.first
        try:
            key, holdings, transcript = transcribe_objects(
                self.agents, self.seats, self._events, first and (first.key, first.transcript), list(self._scheduled)
            )
        except Exception as error:
            attempts.obstacle = "" if first else obstacle(error)
            return
        memory = holdings.memory(self.agents)
        self._own = Transcription(key, holdings, transcript, self.seats[0].learn.wants, memory, self._settled)
        attempts.first = first = first or self._own
        clocks = transcript.clocks
        self._is_like_first = _written(transcript) == _written(first.transcript) and np.array_equal(
            memory[clocks] - self._settled, first.opening[clocks] - first.steps
        )
        self._machine = _assembled(self._own, self, list(self._scheduled)) if self._is_long else None


def _agree(ours: Floats, real: Floats) -> bool:
    return np.allclose(ours, real, ROUNDING, ROUNDING)


def _written(transcript: Transcript) -> object:
    return [(case.program.lines, *case[1:]) for case in transcript.cases], transcript.calls


def _assembled(own: Transcription, team: Team, scheduled: Sequence[str]) -> "Machine":
    from nashcheck.learners.classes.machine import Machine

    cases, calls, wants, seats = own.transcript.cases, own.transcript.calls, own.wants, team.seats
    code: list[Sequence[int]] = []
    constants: dict[int, float] = {}
    bounds = [_encode(case, code, constants) for case in cases]
    registers = np.zeros(len(code))
    registers[list(constants)] = list(constants.values())
    cells, starts = len(own.opening), np.cumsum([0, *(seat.actions for seat in seats)])
    # The seats' inputs follow each other in the order of their lessons. A reward is put in the first.
    sizes = [0 if "reward" in wants else cases[call.case].inputs for call in calls]
    inputs = cells + starts[-1] + np.cumsum([0, *sizes])
    turns = [team.turn_of[call.seat] if i >= own.transcript.events[0] else 0 for i, call in enumerate(calls)]
    rows = [
        (call.case, *call.blocks, *[0] * (3 - len(call.blocks)), first, cells + starts[call.seat], turn)
        for call, first, turn in zip(calls, inputs.tolist(), turns, strict=False)
    ]
    pairs = [(own.holdings.address(i, name), j) for i in range(len(team.agents)) for j, name in enumerate(scheduled)]
    addresses, columns = np.array([pair for pair in pairs if pair[0] is not None], np.int64).reshape(-1, 2).T.copy()
    rewards = np.array([call.reward for call in calls] if "reward" in wants else [], float)
    memory = np.r_[own.opening, np.zeros(inputs[-1] + 1 - cells)]
    events: Indices = np.array(own.transcript.events)
    # Unsigned indices spare each access the test for a negative one.
    tables: list[Any] = [np.array(table, np.uint32) for table in (code, bounds, rows)]
    return Machine(
        tables[0], tables[1], tables[2], rewards, events, starts, cells, registers, memory, team.turns, addresses,
        columns, 0, np.zeros((0, 0)),
    )  # fmt: skip


def _encode(case: Case, code: list[Sequence[int]], constants: dict[int, float]) -> list[int]:
    """Adds a case's rows to a `Machine.code`, and returns their bounds."""
    from nashcheck.learners.classes.machine import ANSWERS, BLOCKS, INPUTS, OPERATIONS

    lines, register = case.program.lines, dict[str | Fraction, int]()
    cells = [(BLOCKS + block, i) for block, size in enumerate(case.sizes) for i in range(size)]
    words = dict.fromkeys(word for line in lines.values() for word in line.operands if word not in lines)

    def add(word: str | Fraction, *row: int) -> None:
        register[word] = len(code)
        code.append((*row, 0, 0, 0, 0)[:4])

    for word in words:
        if isinstance(word, Fraction):
            constants[len(code)] = float(word)
            add(word)
    bounds = [len(code)]
    for word in words:
        if isinstance(word, str):
            add(word, *(cells[int(word[1:])] if word[0] == "r" else (INPUTS, int(word[1:]))))
    bounds.append(len(code))
    for name, (operation, operands) in lines.items():
        if operation:
            add(name, OPERATIONS.index(operation), *(register[word] for word in operands))
    bounds.append(len(code))
    outputs = [*((ANSWERS, i) for i in range(case.answers)), (INPUTS, 0), *(cells[i] for i in case.written)]
    for name, target in zip(case.program.dz + case.program.dr, outputs, strict=True):
        # The guard is stored only to be seen not to be finite, and so over an input that has been read.
        if case.may_fail or target[0] != INPUTS:
            add(name, *target, register[lines[name].operands[0]])
    return [*bounds, len(code)]
