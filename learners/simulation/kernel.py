"""The compiled loop of every rule. The rule is passed as a pointer, so one compilation serves a whole form of game."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from nashcheck.core.arrays import Floats, Indices
from nashcheck.core.compiled import compiled, inlined, nested
from nashcheck.learners.simulation.evaluator import Workspace
from nashcheck.learners.simulation.matrix_values import Samples, fill_samples
from nashcheck.learners.simulation.primitives import fill_plans, fill_values, positive_part, project, softmax, span

SOFTMAX, PROJECTION, ARGMAX, POSITIVE_PART = range(4)

_REAL = types.float64
UPDATE = _REAL(types.CPointer(_REAL), types.int64, _REAL, types.int64)
# The rows of the state: the fields of a Signal but n, the temperature, then those that `updates` describes.
Z, R, X, U, WEIGHT, MEAN, KNOWN, REACH, TEMPERATURE = range(9)


class Turns(NamedTuple):
    """Players update one after another. `owners` has each slot's. `z` and `r` are room for those rows of the state."""

    players: int
    owners: Indices
    z: Floats
    r: Floats


class Tally(NamedTuple):
    """`total` adds up the plan that each step starts from, times that step's weight. `totals` is as `policies`."""

    before: Indices
    plans: Floats
    total: Floats
    weights: Floats
    totals: Floats


class Timetable(NamedTuple):
    """Before step t, `rows[j]` of the state becomes `values[j, t]` times `factors[j]`, with an entry for each slot.

    If it `rescales`, the scores and the memory change in proportion to the temperature.
    """

    rows: Indices
    values: Floats
    factors: Floats
    rescales: bool


@intrinsic  # type: ignore[untyped-decorator]
def _address(_context: object, array: types.Array) -> tuple[object, Callable[..., object]]:
    def build(context: Any, builder: object, signature: Any, arguments: list[object]) -> object:
        return context.make_array(signature.args[0])(context, builder, arguments[0]).data

    return types.CPointer(_REAL)(array), build


@inlined
def _choose(choice: int, z: Floats, temperature: float, x: Floats, low: int, high: int) -> None:
    if choice == SOFTMAX:
        softmax(z, temperature, x, low, high)
    elif choice == PROJECTION:
        project(z, low, high)
        for i in span(low, high):
            x[i] = z[i]
    elif choice == ARGMAX:
        best: Any = np.uint64(low)
        top = -math.inf
        for i in span(low, high):
            x[i] = 0.0
            if z[i] > top:
                best, top = i, z[i]
        x[best] = 1.0
    else:
        positive_part(z, x, low, high)


@inlined
def _moves(turns: Turns | None, turn: int, slot: int) -> bool:
    if turns is None:
        return True
    return bool(turns.owners[np.uint64(slot)] == turn)


@nested
def _follow(timetable: Timetable, step: int, state: Floats) -> None:
    for j, row in enumerate(timetable.rows):
        for i in span(0, state.shape[1]):
            value = timetable.values[j, step] * timetable.factors[j, i]
            if timetable.rescales and row == TEMPERATURE:
                state[Z, i] *= value / state[row, i]
                state[R, i] *= value / state[row, i]
            state[row, i] = value


@compiled
def advance(
    update: Callable[..., float], choice: int, workspace: Workspace, samples: Samples | None, turns: Turns | None,
    tally: Tally | None, timetable: Timetable | None, starts: Indices, state: Floats, done: int, sizes: Floats,
    draws: Floats, kept: Indices, policies: Floats,
) -> int:  # fmt: skip
    """Takes a step for each of `sizes`, and returns how many came before any overflow; -1 if the values failed.

    Each decision point's columns of the state run from one of `starts` to the next. Payoffs come from the `workspace`
    of an `Evaluator`, or else from `samples`, with a row of `draws` for each turn. `policies` gets a column after each
    of the steps `kept`, which end with the last. `done` steps came before these. What is None is left out when the loop
    is compiled.
    """
    z, r, x, u, means, temperatures = state[Z], state[R], state[X], state[U], state[MEAN], state[TEMPERATURE]
    lows, highs, column = starts[:-1], starts[1:], np.uint64(0)
    rounds = 1 if turns is None else turns.players
    for step in range(len(sizes)):
        if timetable is not None:
            _follow(timetable, step, state)
        if tally is not None:
            fill_plans(tally.before, x, tally.plans)
            for i in span(0, len(x)):
                tally.total[i] += tally.weights[step] * tally.plans[i]
        for turn in range(rounds):
            if samples is not None:
                fill_samples(samples, draws[step * rounds + turn], x, u, state[WEIGHT], means, state[KNOWN])
            if workspace is not None:
                if not fill_values(workspace, x, u):
                    return -1
                for point in span(0, len(lows)):
                    if _moves(turns, turn, lows[point]):
                        mean = 0.0
                        for i in span(lows[point], highs[point]):
                            mean += u[i] * x[i]
                        for i in span(lows[point], highs[point]):
                            means[i] = mean
            if turns is not None:
                for i in span(0, len(z)):
                    turns.z[i], turns.r[i] = z[i], r[i]
            if not math.isfinite(update(_address(state), len(z), sizes[step], done + step)):
                return step
            if turns is not None:
                # A rule steps every column, so those of the players who wait are put back.
                for i in span(0, len(z)):
                    if turns.owners[i] != turn:
                        z[i], r[i] = turns.z[i], turns.r[i]
            for point in span(0, len(lows)):
                if _moves(turns, turn, lows[point]):
                    _choose(choice, z, temperatures[np.uint64(lows[point])], x, lows[point], highs[point])
        if step == kept[column]:
            for i in span(0, len(x)):
                policies[i, column] = x[i]
                if tally is not None:
                    tally.totals[i, column] = tally.total[i]
            column += np.uint64(1)
    return len(sizes)
