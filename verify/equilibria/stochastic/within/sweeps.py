"""Passes over the states of a `Contest`, compiled.

New values go to `later`, and if that is `values` itself, a state sees the new ones of those before it (Gauss-Seidel).
A sweep returns the least and the greatest change that is due.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nashcheck.core.arrays import Floats, Indices
from nashcheck.core.compiled import compiled, inlined, nested
from nashcheck.core.pivoting import leaving_row, pivot

# With a stage game scaled into [1, 2]: a smaller gain is rounding, and so may be a smaller entry to pivot on.
_NO_GAIN, _NEGLIGIBLE = 1e-15, 1e-12
# Columns that were played at the last visit enter first, which saves most of the pivots that would be undone.
_PREFERENCE = 1e6
# For a state that is seldom or never left.
_LONGEST_STEP = 10


class SparseMoves(NamedTuple):
    """A reward and a sparse row of chances for each. The indices are unsigned, which spares a test at every look-up."""

    rewards: Floats
    starts: NDArray[Any]
    successors: NDArray[Any]
    chances: Floats


class Places(NamedTuple):
    """By state: the numbers of actions of one or two players, the first joint action, and the first slot."""

    shapes: Indices
    joints: Indices
    slots: Indices


class StageTableau(NamedTuple):
    table: Floats
    names: Indices
    row: Floats


@inlined
def _onward(moves: SparseMoves, row: int, values: Floats) -> float:
    """Three terms at a time, so that each addition need not wait for the one before."""
    one, two, chances, successors = np.uint64(1), np.uint64(2), moves.chances, moves.successors
    total, entry, end = 0.0, np.uint64(moves.starts[row]), np.uint64(moves.starts[row + 1])
    while entry + two < end:
        total += (
            chances[entry] * values[successors[entry]]
            + chances[entry + one] * values[successors[entry + one]]
            + chances[entry + two] * values[successors[entry + two]]
        )
        entry += one + two
    while entry < end:
        total += chances[entry] * values[successors[entry]]
        entry += one
    return total


@nested
def _minimax(table: Floats, names: Indices, row: Floats, policy: Floats) -> float:
    """The value of the matrix A that fills all but the last row and column, by the simplex method.

    It maximises Σ y subject to A y ≤ 1, where the value is 1 / Σ y. `policy` gets the two strategies, end to end.
    """
    m, n = table.shape[0] - 1, table.shape[1] - 1
    low, high = math.inf, -math.inf
    for i in range(m):
        for j in range(n):
            low, high = min(low, table[i, j]), max(high, table[i, j])
    scale = 1 / (high - low) if high > low else 1.0
    for i in range(m):
        for j in range(n):
            table[i, j] = 1 + (table[i, j] - low) * scale
        table[i, n], names[n + i] = 1.0, i
    for j in range(n):
        table[m, j], names[j] = -1.0, m + j
    table[m, n] = 0.0
    for _ in range(20 * (m + n)):
        c, steepest = -1, 0.0
        for j in range(n):
            slope = table[m, j] * (_PREFERENCE if names[j] >= m and policy[names[j]] > 0 else 1.0)
            if table[m, j] < -_NO_GAIN and slope < steepest:
                c, steepest = j, slope
        r = leaving_row(table, m, c, _NEGLIGIBLE, -1, math.inf) if c >= 0 else -1
        if r < 0:
            break
        pivot(table, names, m + 1, n, r, c, row)
    value = 1 / table[m, n]
    for j in range(n):
        policy[names[j]] = max(table[m, j], 0.0) * value if names[j] < m else 0.0
    for i in range(m):
        policy[names[n + i]] = max(table[i, n], 0.0) * value if names[n + i] >= m else 0.0
    return float(low + (value - 1) / scale)


@compiled
def improve(
    places: Places,
    moves: SparseMoves,
    gamma: float,
    bonus: float,
    values: Floats,
    later: Floats,
    policy: Floats,
    tableau: StageTableau,
) -> tuple[float, float]:
    """Shapley's operator, with a `bonus` for each step. `policy` gets optimal strategies of each stage game."""
    least, greatest, players = math.inf, -math.inf, places.shapes.shape[1]
    for s in range(len(places.shapes)):
        m, n = places.shapes[s, 0], places.shapes[s, 1] if players == 2 else 1
        joint, slot = places.joints[s], places.slots[s]
        if m > 1 and n > 1:
            for i in range(m):
                for j in range(n):
                    tableau.table[i, j] = moves.rewards[joint] + gamma * _onward(moves, joint, values)
                    joint += 1
            value = _minimax(tableau.table[: m + 1, : n + 1], tableau.names, tableau.row, policy[slot : slot + m + n])
        else:
            sign, first = (1.0, slot) if n == 1 else (-1.0, slot + 1)
            best, chosen = -math.inf, 0
            for a in range(m * n):
                score = sign * (moves.rewards[joint + a] + gamma * _onward(moves, joint + a, values))
                best, chosen = (score, a) if score > best else (best, chosen)
                policy[first + a] = 0.0
            value, policy[first + chosen] = sign * best, 1.0
        change = value + bonus - values[s]
        least, greatest, later[s] = min(least, change), max(greatest, change), value + bonus
    return least, greatest


@compiled
def follow_policy(places: Places, moves: SparseMoves, bonus: float, policy: Floats, chain: SparseMoves) -> None:
    """Fills `chain` with the policy's move in each state."""
    filled, players = 0, places.shapes.shape[1]
    for s in range(len(places.shapes)):
        reward = bonus
        m, n = places.shapes[s, 0], places.shapes[s, 1] if players == 2 else 1
        slot = places.slots[s]
        for i in range(m):
            for j in range(n if policy[slot + i] > 0 else 0):
                weight = policy[slot + i] * (policy[slot + m + j] if players == 2 else 1.0)
                if weight > 0:
                    joint = places.joints[s] + i * n + j
                    reward += weight * moves.rewards[joint]
                    for entry in range(moves.starts[joint], moves.starts[joint + 1]):
                        chain.successors[filled] = moves.successors[entry]
                        chain.chances[filled] = weight * moves.chances[entry]
                        filled += 1
        chain.rewards[s], chain.starts[s + 1] = reward, filled


@compiled
def evaluate(chain: SparseMoves, gamma: float, steps: Floats, values: Floats, later: Floats) -> tuple[float, float]:
    """Moves each value its `steps` of the way to what the chain pays for one move, and `values` after it."""
    least, greatest = math.inf, -math.inf
    for s in range(len(chain.rewards)):
        change = chain.rewards[s] + gamma * _onward(chain, s, values) - values[s]
        least, greatest, later[s] = min(least, change), max(greatest, change), values[s] + steps[s] * change
    return least, greatest


@compiled
def lengthen(chain: SparseMoves, share: float, steps: Floats) -> None:
    """Steps for over-relaxation: 1 / (p + q - share × min(p, q)).

    p is the chance of a move to a state that the sweep has passed, or to the end, and q to one that is still to come.
    A step of at most 1 / p does not magnify a change on its way through one sweep.
    """
    for s in range(len(steps)):
        passed, to_come = 0.0, 0.0
        for entry in range(chain.starts[s], chain.starts[s + 1]):
            to, chance = chain.successors[entry], chain.chances[entry]
            passed += chance * (to < s or to == len(steps))
            to_come += chance * (s < to < len(steps))
        steps[s] = 1 / max(passed + to_come - share * min(passed, to_come), 1 / _LONGEST_STEP)


@compiled
def drop_leaving(
    starts: Indices, sources: Indices, owners: Indices, kept: NDArray[Any], counts: Indices, lost: Indices, end: int
) -> None:
    """Drops from `kept` each action that can lead to a state with none left. `counts` has the number left by state.

    `sources[starts[s] : starts[s + 1]]` can lead to s, and `lost[:end]` are the states that have lost their last.
    """
    position = 0
    while position < end:
        for action in sources[starts[lost[position]] : starts[lost[position] + 1]]:
            if kept[action]:
                kept[action] = False
                counts[owners[action]] -= 1
                if counts[owners[action]] == 0:
                    lost[end], end = owners[action], end + 1
        position += 1
