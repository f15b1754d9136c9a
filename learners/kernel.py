"""The compiled loop for matrix games. The rule is passed as a pointer, so one compilation serves every learner."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from nashcheck.core.arrays import Floats, Indices
from nashcheck.core.compiled import compiled, inlined
from nashcheck.learners.primitives import project, sample, softmax, span

SOFTMAX, PROJECTION, ARGMAX, POSITIVE_PART = range(4)

_REAL = types.float64
UPDATE = _REAL(types.CPointer(_REAL), types.int64, _REAL)
# The rows of the state: the fields of a Signal, the temperature, then the rule's parameters. Columns are actions.
Z, R, X, U, WEIGHT, MEAN, KNOWN, TEMPERATURE = range(8)


@intrinsic  # type: ignore[untyped-decorator]
def _address(_context: Any, array: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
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
        total = 0.0
        for i in span(low, high):
            total += max(z[i], 0.0)
        for i in span(low, high):
            x[i] = max(z[i], 0.0) / total if total > 0 else 1 / (high - low)


@inlined
def _expected_payoffs(
    k: int, table: Floats, lows: Indices, highs: Indices, x: Floats, u: Floats, joint: Floats
) -> float:
    """Fills in player k's payoff for each action, and returns their mean."""
    if len(lows) == 2:
        others, first, last = x, lows[1 - k], highs[1 - k]
    else:
        others, first, last = joint, 0, 1
        joint[0] = 1.0
        for j in range(len(lows)):
            if j != k:
                width = highs[j] - lows[j]
                for cell in range(last - 1, -1, -1):
                    chance = joint[cell]
                    for a in range(width):
                        joint[cell * width + a] = chance * x[lows[j] + a]
                last *= width
    mean, at = 0.0, np.uint64(0)
    for i in span(lows[k], highs[k]):
        total = 0.0
        for other in span(first, last):
            total += table[at] * others[other]
            at += np.uint64(1)
        u[i] = total
        mean += total * x[i]
    return mean


@inlined
def _sampled_payoffs(
    k: int, table: Floats, known_table: Floats, reveals: Floats, lows: Indices, highs: Indices, played: Indices,
    x: Floats, u: Floats, weight: Floats, known: Floats,
) -> float:  # fmt: skip
    """Fills in what player k sees when `played` is played, and returns the payoff received."""
    low, count = lows[k], highs[k] - lows[k]
    cell, cells = 0, 1
    for j in range(len(lows)):
        if j != k:
            cell, cells = cell * (highs[j] - lows[j]) + played[j], cells * (highs[j] - lows[j])
    for i in range(count):
        weight[low + i] = 0.0
        if reveals[i * count + played[k]]:
            chance = 0.0
            for j in range(count):
                chance += reveals[i * count + j] * x[low + j]
            weight[low + i] = 1 / chance
        known[low + i] = known_table[i * cells + cell]
        u[low + i] = weight[low + i] * (table[i * cells + cell] - known[low + i])
    return float(table[played[k] * cells + cell])


def _advance(
    update: Callable[..., float], choice: int, tables: Floats, known_tables: Floats, reveals: Floats, lows: Indices,
    highs: Indices, state: Floats, sizes: Floats, draws: Floats, policies: Floats, joint: Floats, played: Indices,
) -> int:  # fmt: skip
    """Takes a step for each of `sizes`, writing the policies, and returns how many steps came before any overflow.

    `tables[k]` holds player k's payoffs, a row for each own action; there is one for each population that learns.
    Player j's columns of the state run from `lows[j]` to `highs[j]`. With `draws`, payoffs are sampled, and playing j
    shows the payoff of i where entry (i, j) of `reveals[k]` is 1.
    """
    z, x, u, weight, means, known = state[Z], state[X], state[U], state[WEIGHT], state[MEAN], state[KNOWN]
    for step in range(len(sizes)):
        if len(draws):
            for j in range(len(lows)):
                played[j] = sample(x, lows[j], highs[j], draws[step, j]) - lows[j]
        for k in range(len(tables)):
            if len(draws):
                mean = _sampled_payoffs(
                    k, tables[k], known_tables[k], reveals[k], lows, highs, played, x, u, weight, known
                )
            else:
                mean = _expected_payoffs(k, tables[k], lows, highs, x, u, joint)
            for i in span(lows[k], highs[k]):
                means[i] = mean
        if not math.isfinite(update(_address(state), len(z), sizes[step])):
            return step
        for k in range(len(tables)):
            _choose(choice, z, state[TEMPERATURE, lows[k]], x, lows[k], highs[k])
        for i in span(0, len(x)):
            policies[i, step] = x[i]
    return len(sizes)


_VECTOR, _TABLE, _INDICES = _REAL[::1], _REAL[:, ::1], types.int64[::1]
advance = compiled(
    _advance,
    types.int64(
        types.FunctionType(UPDATE), types.int64, _TABLE, _TABLE, _TABLE, _INDICES, _INDICES, _TABLE, _VECTOR, _TABLE,
        _TABLE, _VECTOR, _INDICES,
    ),
)  # fmt: skip
