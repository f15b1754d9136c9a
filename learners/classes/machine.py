"""Runs the programs of a class. This interpreter is compiled once and cached, so a new class costs no compilation.

Each loop does what an experiment's `by_class` does, with the same draws. It returns False, or -1, as soon as
a policy is not valid or a number is not finite, and leaves it to the real class to show what happens then.
"""

import math
from typing import NamedTuple

import numpy as np

from nashcheck.core.arrays import Floats, Indices
from nashcheck.core.compiled import compiled, inlined, nested
from nashcheck.learners.classes.reading import BELOW_ZERO, OFF_ONE
from nashcheck.learners.simulation.episodes import Episodes, following_state
from nashcheck.learners.simulation.evaluator import Workspace
from nashcheck.learners.simulation.primitives import fill_plans, fill_values, sample, span

# An operation's code is its index. A class is traced with no others.
OPERATIONS = (
    "+", "-", "*", "/", "max", "min", "if", "exp", "log", "^", "abs", "sign", "floor", "tanh", "sin", "cos", "atan",
)  # fmt: skip
# The columns of `Machine.calls`: the case, the first cell of each of three blocks, inputs, answers, and the turn.
CASE, BLOCKS, INPUTS, ANSWERS, TURN = 0, 1, 4, 5, 6
_following_state = inlined(following_state)


class Machine(NamedTuple):
    """Row i of `code` fills register i. A case's row of `bounds` divides its rows into loads, operations and stores.

    A load is (column of the call, offset), an operation (code, three registers), and a store a load's two with a
    register. `calls` and `events` are as in a `Transcript`. `memory` has the objects' cells, then from `answers` on a
    number for each slot, and then the inputs. Seat i has the slots from `starts[i]` to the next.

    A step has so many `turns`. The coming steps follow `done` others, and before each, the `scheduled` cells take their
    `columns` of that step's row of the `timetable`.
    """

    code: Indices
    bounds: Indices
    calls: Indices
    rewards: Floats
    events: Indices
    starts: Indices
    answers: int
    registers: Floats
    memory: Floats
    turns: int
    scheduled: Indices
    columns: Indices
    done: int
    timetable: Floats


@inlined
def _finite(value: float) -> float:
    """Where NumPy gives infinity, Python may raise an exception. As nan, it is not lost in 1 / inf or in a minimum."""
    return math.nan if math.isinf(value) else value


@inlined
def _operate(code: int, a: float, b: float, values: Floats, third: int) -> float:
    """A choice that involves nan gives nan."""
    return (
        a + b if code == 0 else
        a - b if code == 1 else
        a * b if code == 2 else
        _finite(a / b) if code == 3 else
        (a if a > b or math.isnan(a) else b) if code == 4 else
        (a if a < b or math.isnan(a) else b) if code == 5 else
        (b if a > 0 else values[third] if a <= 0 else a) if code == 6 else
        (_finite(math.exp(a)) if a else 1.0) if code == 7 else
        _finite(math.log(a)) if code == 8 else
        _finite(a**b) if code == 9 else
        abs(a) if code == 10 else
        np.sign(a) if code == 11 else
        np.floor(a) if code == 12 else
        math.tanh(a) if code == 13 else
        math.sin(a) if code == 14 else
        math.cos(a) if code == 15 else
        math.atan(a)
    )  # fmt: skip


@nested
def _run(machine: Machine, first: int, last: int, turn: int) -> bool:
    """Makes those of a range of the calls whose turn it is."""
    code, bounds, calls, values, memory = machine.code, machine.bounds, machine.calls, machine.registers, machine.memory
    finite = True
    for call in span(first, last):
        if calls[call, TURN] != turn:
            continue
        case = calls[call, CASE]
        if len(machine.rewards):
            memory[calls[call, INPUTS]] = machine.rewards[call]
        for i in span(bounds[case, 0], bounds[case, 1]):
            values[i] = memory[calls[call, code[i, 0]] + code[i, 1]]
        for i in span(bounds[case, 1], bounds[case, 2]):
            values[i] = _operate(code[i, 0], values[code[i, 1]], values[code[i, 2]], values, code[i, 3])
        for i in span(bounds[case, 2], bounds[case, 3]):
            memory[calls[call, code[i, 0]] + code[i, 1]] = value = values[code[i, 2]]
            finite &= math.isfinite(value)
    return finite


@nested
def _ask(machine: Machine, first: int, last: int, behaviour: bool, x: Floats) -> bool:
    """Puts the policies of a range of seats in their slots of x, as `reading.probabilities` would."""
    starts, answers = machine.starts, machine.memory[machine.answers :]
    skipped = behaviour * (len(starts) - 1)
    valid = _run(machine, skipped + first, skipped + last, 0)
    for seat in range(first, last):
        total = 0.0
        for i in span(starts[seat], starts[seat + 1]):
            total += answers[i]
            valid &= answers[i] > -BELOW_ZERO
        valid &= abs(total - 1) < OFF_ONE
        for i in span(starts[seat], starts[seat + 1]):
            x[i] = max(answers[i], 0.0) / total
    return valid


@inlined
def _follow_schedules(machine: Machine, step: int) -> None:
    for i in span(0, len(machine.scheduled)):
        machine.memory[machine.scheduled[i]] = machine.timetable[step, machine.columns[i]]


@compiled
def profile(machine: Machine, x: Floats) -> bool:
    return _ask(machine, 0, len(machine.starts) - 1, False, x)


@compiled
def sweeps(
    machine: Machine, workspace: Workspace, sources: Indices, explores: bool, players: Indices, draws: Floats,
    world: Floats, x: Floats, before: Indices, plans: Floats, total: Floats, power: float, policies: Floats,
) -> bool:  # fmt: skip
    """A turn for each row of `draws`, from the policies x. `world` has the values and the play, and ends with the step.

    With a `workspace` each input is the entry of `world` in `sources`. Without, the event is the cell that is drawn,
    and player k is the seat `players[k]`. Unless they are empty, `total` adds up the plans, by the step to the `power`,
    and `policies` gets each x.
    """
    slots, seats, starts = len(x), len(machine.starts) - 1, machine.starts
    u, played, inputs = world[:slots], world[slots : 2 * slots], machine.memory[machine.answers + slots :]
    step = turn = 0
    for row in range(len(draws)):
        _follow_schedules(machine, step)
        world[-1] = machine.done + step
        if len(total) and not turn:
            fill_plans(before, x, plans)
            weight = (world[-1] + 1) ** power
            for i in span(0, slots):
                total[i] += weight * plans[i]
        for i in span(0, slots):
            played[i] = x[i]
        if explores and not _ask(machine, 0, seats, True, played):
            return False
        event = 0
        if workspace is None:
            for k in range(len(players)):
                low, high = starts[players[k]], starts[players[k] + 1]
                event = event * (high - low) + sample(played, low, high, draws[row, k]) - low
        else:
            if not fill_values(workspace, played, u):
                return False
            for i in span(0, len(sources)):
                inputs[i] = world[sources[i]]
        learned = _run(machine, machine.events[event], machine.events[event + 1], turn)
        if not (learned and _ask(machine, 0, seats, False, x)):
            return False
        for i in span(0, len(policies)):
            policies[i, step] = x[i]
        step, turn = (step + 1, 0) if turn + 1 == machine.turns else (step, turn + 1)
    return True


@compiled
def transitions(
    machine: Machine, episodes: Episodes, joint_starts: Indices, outcome_starts: Indices, chances: Floats,
    next_states: Indices, draws: Floats, resets: Floats, state: int, visits: Indices, x: Floats,
) -> int:  # fmt: skip
    """Returns the state that play has reached. The events are the outcomes."""
    players, starts = draws.shape[1] - 1, machine.starts
    for step in range(len(draws)):
        _follow_schedules(machine, step)
        visits[state] += 1
        if not _ask(machine, state * players, (state + 1) * players, True, x):
            return -1
        joint = 0
        for k in range(players):
            low, high = starts[state * players + k], starts[state * players + k + 1]
            joint = joint * (high - low) + sample(x, low, high, draws[step, k]) - low
        joint += joint_starts[state]
        outcome = sample(chances, outcome_starts[joint], outcome_starts[joint + 1], draws[step, players])
        if not _run(machine, machine.events[outcome], machine.events[outcome + 1], 0):
            return -1
        state = _following_state(episodes, state, next_states[outcome], machine.done + step, resets[step])
    return state


@compiled
def playouts(
    machine: Machine, seats: Indices, child_starts: Indices, children: Indices, chances: Floats, draws: Floats,
    steps: int, x: Floats,
) -> int:  # fmt: skip
    """Returns how many draws it used. The events are the nodes, each with its seat or -1, and its range of children."""
    used = 0
    for play in range(steps * machine.turns):
        step, turn = divmod(play, machine.turns)
        _follow_schedules(machine, step)
        node = 0
        while child_starts[node] < child_starts[node + 1]:
            seat, low = seats[node], child_starts[node]
            if seat < 0:
                node = children[sample(chances, low, child_starts[node + 1], draws[used])]
            elif _ask(machine, seat, seat + 1, True, x):
                first = machine.starts[seat]
                node = children[low + sample(x, first, machine.starts[seat + 1], draws[used]) - first]
            else:
                return -1
            used += 1
        if not _run(machine, machine.events[node], machine.events[node + 1], turn):
            return -1
    return used
