"""The values of a sparse Markov chain with rewards, to rounding, in compiled code.

They solve v = r + P v, where P includes the discount. Under average reward they solve v = r - g + P v with g = P g: the
gain g is one number in each closed class of states, and v is known up to a constant there.

A large chain is solved by iteration from its last values. A small one, and one on which iteration stalls, is solved by
eliminating states (Grassmann, Taksar and Heyman, 1985): that never subtracts, so a tiny chance keeps all its digits.
"""

import math
from typing import NamedTuple

import numpy as np

from nashcheck.core.arrays import Floats, Indices
from nashcheck.core.compiled import inlined, nested
from nashcheck.learners.simulation.primitives import set_all, span

# States that hold play for longer than this many steps count as closed under average reward, and otherwise play ends
# there after this long. Values stay finite that way, and differences of one reward still keep four digits.
LONGEST = 1e12
# Up to here elimination takes less time than iteration, even if it fills the whole matrix.
MOST_ELIMINATED = 48
# The entries that elimination may store. Memory is taken only as they are written.
_ROOM = 2**24
# The residual, as a share of the largest value, that a sum of some tens of terms leaves in floats.
_RESIDUAL = 8 * np.finfo(float).eps
# With values of more than this many rewards, a small residual does not show that iteration has found them.
_LONGEST_ITERATED = 1e6
# Iteration has stalled after this many rounds, and one more for every few states, as elimination then costs more.
_ROUNDS, _STATES_PER_ROUND = 100, 4
# After a stall, so many chains are eliminated before iteration is tried again.
_PATIENCE = 50


class Chain(NamedTuple):
    """Row s of P has `chances[starts[s]:starts[s + 1]]` in those `columns`, and `exits[s]` is what it lacks of 1.

    `rewards`, `values` and `gains` have a row for each player.
    """

    starts: Indices
    columns: Indices
    chances: Floats
    exits: Floats
    averages: bool
    rewards: Floats
    values: Floats
    gains: Floats
    scratch: Floats


class Factors(NamedTuple):
    """I - P = (I - L)(D - U). Row s of L runs from `bounds[2s]` to `bounds[2s + 1]`, and that of U from there on.

    `pivots` is D: the chance that play from s ends, or reaches a later state, before it is back. `exits` is the part in
    which it ends, and `times` is how long all that takes. An *anchor* stands for a closed class: play stops there, and
    its time is 0.
    """

    bounds: Indices
    columns: Indices
    entries: Floats
    pivots: Floats
    exits: Floats
    times: Floats


def new_chain(starts: Indices, columns: Indices, exits: Floats, players: int, *, averages: bool) -> Chain:
    rewards, values, gains = np.zeros((3, players, len(exits)))
    scratch = np.zeros((7, len(exits)))
    return Chain(starts, columns, np.zeros(len(columns)), exits, averages, rewards, values, gains, scratch)


def new_factors(states: int) -> Factors:
    room = min(states**2, _ROOM)
    pivots, exits, times = np.zeros((3, states))
    return Factors(np.zeros(2 * states + 1, np.int64), np.empty(room, np.uint32), np.empty(room), pivots, exits, times)


@inlined
def _onward(chain: Chain, s: int, v: Floats) -> float:
    total = 0.0
    for i in span(chain.starts[s], chain.starts[s + 1]):
        total += chain.chances[i] * v[chain.columns[i]]
    return total


@nested
def _factor(chain: Chain, factors: Factors) -> int:
    """Returns the number of anchors, or -1 if there is no room."""
    bounds, columns, entries, pivots, exits, times = factors
    row, states, used, anchors = chain.scratch[0], len(pivots), 0, 0
    set_all(row, 0.0)
    for s in range(states):
        if used + states > len(entries):
            return -1
        first, ends, time = s, chain.exits[s], 1.0
        for i in span(chain.starts[s], chain.starts[s + 1]):
            row[chain.columns[i]] = chain.chances[i]
            first = min(first, int(np.int64(chain.columns[i])))
        for j in span(first, s):
            if row[j]:
                visits, row[j] = row[j] / pivots[j], 0.0
                columns[used], entries[used] = j, visits
                used, ends, time = used + 1, ends + visits * exits[j], time + visits * times[j]
                for i in span(bounds[2 * np.int64(j) + 1], bounds[2 * np.int64(j) + 2]):
                    row[columns[i]] += visits * entries[i]
        bounds[2 * s + 1], row[s], pivot = used, 0.0, ends
        for j in span(s + 1, states):
            if row[j]:
                columns[used], entries[used] = j, row[j]
                used, pivot, row[j] = used + 1, pivot + row[j], 0.0
        if pivot * LONGEST < time and chain.averages:
            used = bounds[2 * s + 1] = bounds[2 * s]
            pivot, ends, time, anchors = 1.0, 1.0, 0.0, anchors + 1
        elif pivot * LONGEST < time:
            pivot, ends = time / LONGEST, ends + time / LONGEST - pivot
        bounds[2 * s + 2], pivots[s], exits[s], times[s] = used, pivot, ends, time
    return anchors


@nested
def _substitute(factors: Factors, v: Floats) -> None:
    """Turns rewards into their sums until play ends, or stops at an anchor and gets that one's reward."""
    bounds, columns, entries = factors.bounds, factors.columns, factors.entries
    for s in range(len(v)):
        total = v[s]
        for i in span(bounds[2 * s], bounds[2 * s + 1]):
            total += entries[i] * v[columns[i]]
        v[s] = total
    for s in range(len(v) - 1, -1, -1):
        total = v[s]
        for i in span(bounds[2 * s + 1], bounds[2 * s + 2]):
            total += entries[i] * v[columns[i]]
        v[s] = total / factors.pivots[s]


@nested
def _average(chain: Chain, factors: Factors, anchors: int, k: int) -> None:
    """With R the reward and T the time until an anchor, a gain is R over T for a round trip, and v = R - g T.

    That cancels where an anchor is seldom visited, and is off in states that lead to several. So it is done again for
    the residual.
    """
    r, v, g = chain.rewards[k], chain.values[k], chain.gains[k]
    earned, time, gain, states = chain.scratch[0], chain.scratch[1], chain.scratch[2], len(r)
    set_all(v, 0.0)
    set_all(g, 0.0)
    for again in range(2 if anchors == 1 else 3):
        for s in range(states):
            residual = r[s] - g[s] + _onward(chain, s, v) - v[s] if again else r[s]
            earned[s] = residual if factors.times[s] else 0.0
        _substitute(factors, earned)
        set_all(gain, 0.0)
        for s in range(states):
            if not factors.times[s]:
                trip = r[s] - g[s] + _onward(chain, s, v) - v[s] + _onward(chain, s, earned)
                gain[s] = trip / (1 + _onward(chain, s, time))
                if anchors == 1:
                    set_all(gain, gain[s])
        if anchors > 1:
            _substitute(factors, gain)
        for s in range(states):
            v[s] += earned[s] - gain[s] * time[s]
            g[s] += gain[s]


@inlined
def _sweep(chain: Chain, v: Floats) -> None:
    """Gauss and Seidel's, without rewards. Under average reward the last entry of v is taken for the gain too."""
    gain = v[len(v) - 1] * chain.averages
    for s in range(len(v)):
        v[s] = _onward(chain, s, v) - gain


@nested
def _change(chain: Chain, v: Floats, out: Floats) -> None:
    """What a sweep takes off v."""
    for s in span(0, len(v)):
        out[s] = v[s]
    _sweep(chain, out)
    for s in span(0, len(v)):
        out[s] = v[s] - out[s]


@nested
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for s in span(0, len(a)):
        total += a[s] * b[s]
    return total


@nested
def _largest(v: Floats) -> float:
    top = 0.0
    for s in span(0, len(v)):
        top = max(top, abs(v[s]))
    return top


@inlined
def _correction(chain: Chain, goal: float, rounds: int) -> int:
    """BiCGSTAB (van der Vorst, 1992): the d in `scratch[1]` whose `_change` is `scratch[0]`. Returns rounds left."""
    rest, d, shadow, p = chain.scratch[0], chain.scratch[1], chain.scratch[2], chain.scratch[3]
    changed_p, changed_rest, states = chain.scratch[4], chain.scratch[5], len(rest)
    for s in span(0, states):
        d[s], shadow[s], p[s] = 0.0, rest[s], rest[s]
    rho = _dot(shadow, rest)
    while rounds > 0:
        rounds -= 1
        _change(chain, p, changed_p)
        alpha = rho / _dot(shadow, changed_p)
        if not math.isfinite(alpha):
            break
        for s in span(0, states):
            d[s] += alpha * p[s]
            rest[s] -= alpha * changed_p[s]
        if _largest(rest) <= goal:
            break
        _change(chain, rest, changed_rest)
        omega = _dot(changed_rest, rest) / _dot(changed_rest, changed_rest)
        if not abs(omega) > 0:
            break
        for s in span(0, states):
            d[s] += omega * rest[s]
            rest[s] -= omega * changed_rest[s]
        before, rho = rho, _dot(shadow, rest)
        if _largest(rest) <= goal:
            break
        beta = rho / before * alpha / omega
        for s in span(0, states):
            p[s] = rest[s] + beta * (p[s] - omega * changed_p[s])
    return rounds


@inlined
def _iterate(chain: Chain, k: int) -> bool:
    """Corrects the last values until their residual is rounding, and returns whether it got there."""
    r, v, residual, swept = chain.rewards[k], chain.values[k], chain.scratch[6], chain.scratch[0]
    rounds, size = _ROUNDS + len(r) // _STATES_PER_ROUND, _largest(r)
    if not size or not _largest(v) <= _LONGEST_ITERATED * size:
        set_all(v, 0.0)
    while True:
        gain = v[len(v) - 1] * chain.averages
        for s in range(len(v)):
            residual[s] = r[s] - gain + _onward(chain, s, v) - v[s]
        allowed = _RESIDUAL * (size + _largest(v))
        if not math.isfinite(_dot(residual, residual)):
            return False
        if _largest(residual) <= allowed:
            set_all(chain.gains[k], gain)
            return _largest(v) <= _LONGEST_ITERATED * size
        if not rounds:
            return False
        set_all(swept, 0.0)
        for s in range(len(v)):
            swept[s] = residual[s] + _onward(chain, s, swept)
        rounds = _correction(chain, allowed / 4, rounds)
        for s in span(0, len(v)):
            v[s] += chain.scratch[1, s]


@nested
def iterated(chain: Chain, stalled: Indices | None) -> bool:
    """Whether iteration has filled in `values` and `gains`, which are then the same in all states.

    `stalled` is one number: how many more chains to leave to elimination. If it is None, iteration is not compiled.
    """
    if stalled is None:
        return False
    if stalled[0]:
        stalled[0] -= 1
        return False
    for k in range(len(chain.rewards)):
        if not _iterate(chain, k):
            stalled[0] = _PATIENCE
            return False
    return True


@inlined
def eliminated(chain: Chain, factors: Factors) -> int:
    """Fills in `values` and `gains`. Returns the number of gains that may differ, or 0 if the chain is too large."""
    players, states = chain.rewards.shape
    anchors = _factor(chain, factors)
    if anchors < 0:
        return 0
    if chain.averages:
        for s in range(states):
            chain.scratch[1, s] = factors.times[s] > 0
        _substitute(factors, chain.scratch[1])
    for k in range(players):
        if chain.averages:
            _average(chain, factors, anchors, k)
        else:
            for s in range(states):
                chain.values[k, s] = chain.rewards[k, s]
            _substitute(factors, chain.values[k])
    return max(anchors, 1)
