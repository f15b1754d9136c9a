"""The compiled loop for matrix games. The rule is passed as a pointer, so one compilation serves every learner."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
from numba import types

from nashcheck.games.arrays import Floats, Indices
from nashcheck.games.compiled import compiled, inlined
from nashcheck.learners.primitives import project, sample, softmax
from nashcheck.learners.rules import Parameters, Rule, Signal

SOFTMAX, PROJECTION, ARGMAX, POSITIVE_PART = range(4)
CHOICES = {"softmax": SOFTMAX, "projection": PROJECTION, "argmax": ARGMAX, "positive part": POSITIVE_PART}

_REAL = types.float64
_RULE = types.UniTuple(_REAL, 2)(
    types.NamedUniTuple(_REAL, len(Signal._fields), Signal),
    types.NamedUniTuple(_REAL, len(Parameters._fields), Parameters),
)


@cache
def compile_rule(rule: Rule) -> Callable[..., Any]:
    pointer: Callable[..., Any] = numba.cfunc(_RULE, error_model="numpy")(rule)
    return pointer


@inlined
def _choose(choice: int, z: Floats, temperature: float, x: Floats, low: int, high: int) -> None:
    if choice == SOFTMAX:
        softmax(z, temperature, x, low, high)
    elif choice == PROJECTION:
        project(z, low, high)
        for i in range(low, high):
            x[i] = z[i]
    elif choice == ARGMAX:
        best = low
        for i in range(low, high):
            x[i] = 0.0
            if z[i] > z[best]:
                best = i
        x[best] = 1.0
    else:
        total = 0.0
        for i in range(low, high):
            total += max(z[i], 0.0)
        for i in range(low, high):
            x[i] = max(z[i], 0.0) / total if total > 0 else 1 / (high - low)


def _advance(
    rule: Rule,
    choice: int,
    tables: Floats,
    known_tables: Floats,
    reveals: Floats,
    lows: Indices,
    highs: Indices,
    parameters: Floats,
    state: Floats,
    sizes: Floats,
    draws: Floats,
    policies: Floats,
) -> int:
    """Takes a step for each of `sizes`, writing the policies, and returns how many steps came before any overflow.

    `tables[k]` holds player k's payoffs with the own action changing fastest; there is one for each population that
    learns. Player j's entries of the state run from `lows[j]` to `highs[j]`. With `draws`, payoffs are sampled, and
    playing j shows the payoff of i where `reveals[k, (i - j) % actions]` is 1.
    """
    z, r, x = state[0], state[1], state[2]
    players, populations, sampled = len(lows), len(tables), len(draws) > 0
    u, weight, known = np.zeros(len(z)), np.ones(len(z)), np.zeros(len(z))
    means, joint, played = np.zeros(populations), np.zeros(tables.shape[1]), np.zeros(players, dtype=np.int64)
    for step in range(len(sizes)):
        h = sizes[step]
        if sampled:
            for j in range(players):
                played[j] = sample(x, lows[j], highs[j], draws[step, j]) - lows[j]
        for k in range(populations):
            low, count = lows[k], highs[k] - lows[k]
            if sampled:
                cell = 0
                for j in range(players):
                    if j != k:
                        cell = cell * (highs[j] - lows[j]) + played[j]
                cell *= count
                for i in range(count):
                    weight[low + i] = 0.0
                    if reveals[k, i - played[k] + (count if i < played[k] else 0)]:
                        chance = 0.0
                        for j in range(count):
                            chance += reveals[k, i - j + (count if i < j else 0)] * x[low + j]
                        weight[low + i] = 1 / chance
                    known[low + i] = known_tables[k, cell + i]
                    u[low + i] = weight[low + i] * (tables[k, cell + i] - known[low + i])
                means[k] = tables[k, cell + played[k]]
                continue
            joint[0], cells = 1.0, 1
            for j in range(players):
                if j != k:
                    width = highs[j] - lows[j]
                    for cell in range(cells - 1, -1, -1):
                        chance = joint[cell]
                        for a in range(width):
                            joint[cell * width + a] = chance * x[lows[j] + a]
                    cells *= width
            means[k] = 0.0
            for i in range(count):
                total = 0.0
                for cell in range(cells):
                    total += tables[k, cell * count + i] * joint[cell]
                u[low + i] = total
                means[k] += total * x[low + i]

        size = 0.0
        for k in range(populations):
            p = Parameters(parameters[k, 0], parameters[k, 1], parameters[k, 2], parameters[k, 3], h)
            for i in range(lows[k], highs[k]):
                z_rate, r_rate = rule(Signal(z[i], r[i], x[i], u[i], weight[i], means[k], known[i]), p)
                z[i] += h * z_rate
                r[i] += h * r_rate
                size += abs(z[i]) + abs(r[i])
            _choose(choice, z, p.temperature, x, lows[k], highs[k])
        if not math.isfinite(size):
            return step
        for i in range(len(x)):
            policies[i, step] = x[i]
    return len(sizes)


_TABLE, _INDICES = _REAL[:, ::1], types.int64[::1]
advance = compiled(
    _advance,
    types.int64(
        types.FunctionType(_RULE),
        types.int64,
        *[_TABLE] * 3,
        *[_INDICES] * 2,
        *[_TABLE] * 2,
        _REAL[::1],
        *[_TABLE] * 2,
    ),
)
