"""Krawczyk's test: a proof that a true equilibrium lies close to a given policy.

The unknowns are the probabilities of the actions in use, each player's gain, and the potentials h but that of the first
state, with rewards scaled to [0, 1]. The equations F say that each action in use has d(s, a) equal to the gain (see
`stochastic_bound`) and that probabilities sum to 1. For any matrix C, if |I - C F'(x)| <= 1/2 throughout a ball of
radius r and |C F(centre)| <= r/2, the ball holds exactly one zero of F. That zero is an equilibrium if, throughout the
ball, the probabilities stay positive and every unused action stays worse. Under total reward the gain is 0, and so are
the potentials of terminal states. Every action in use must then make progress, so that a player who keeps play from
ending takes unused actions for ever, and loses without bound.

F(centre) is exact. The matrices are balls: float midpoints, with radii that cover rounding by the standard bound on a
sum of n products, n u times the sum of their sizes, in any order of summation. All norms are maximum norms.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import product
from typing import Any

from nashcheck.verify.certificates.plain.reading import Stochastic, Table, UncheckedError, Vector, has_ended
from nashcheck.verify.certificates.plain.stochastic_bound import Bound

_ROUNDING, _LARGEST_RADIUS = 2.0**-52, Fraction(1, 10**18)
# Elimination in Python takes up to a minute at this size.
_MOST_UNKNOWNS = 1000
# A square matrix, as the entries of each row by column.
Sparse = Sequence[dict[int, float]]
Inverter = Callable[[Sparse], tuple[list[float], list[float]]]


def inverse_norms(matrix: Sparse) -> tuple[list[float], list[float]]:
    """The row sums of |C| and of |C matrix - I|. Any C would be sound; this is the inverse, by Gauss and Jordan."""
    size = len(matrix)
    if size > _MOST_UNKNOWNS:
        raise UncheckedError(f"the radius has {size} unknowns, past the limit of {_MOST_UNKNOWNS}")
    rows = [[row.get(j, float(j == size + i)) for j in range(2 * size)] for i, row in enumerate(matrix)]
    for i in range(size):
        best = max(range(i, size), key=lambda j: abs(rows[j][0]))
        pivot, rows[best] = [entry / rows[best][0] for entry in rows[best][1:]], rows[i]
        rows = [[a - first * b for a, b in zip(row[1:], pivot)] if (first := row[0]) else row[1:] for row in rows]
        rows[i] = pivot
    defects = []
    for i, row in enumerate(rows):
        entries = [0.0] * size
        for weight, terms in zip(row, matrix):
            for j, term in terms.items():
                entries[j] += weight * term
        defects.append(sum(abs(entry - (i == j)) for j, entry in enumerate(entries)))
    return [sum(map(abs, row)) for row in rows], defects


def enclosing_radius(
    game: Stochastic, policy: Sequence[Table], potentials: Table, found: Sequence[Bound], inverter: Inverter
) -> Fraction | None:
    """A radius within which every probability is that of a true equilibrium, or None if the test fails."""
    totals, columns = game.discount == 1, list(zip(*(paid for state in game.states for paid in state.rewards)))
    lows = list(map(min, columns))
    units = [max(column) - low or Fraction(1) for column, low in zip(columns, lows)]
    gains = [Fraction(0) if totals else max(map(max, each.excess)) for each in found]
    used: dict[tuple[int, int, int], int] = {}
    residual, margin, least = Fraction(0), Fraction(1), Fraction(1)
    for s, profile in enumerate(policy):
        for k, row in enumerate(profile):
            for a, probability in enumerate(row):
                shortfall = (gains[k] - found[k].excess[s][a]) / units[k]
                if probability:
                    used[s, k, a] = len(used)
                    residual, least = max(residual, abs(shortfall)), min(least, probability)
                else:
                    margin = min(margin, shortfall)
    scaled = [[(value - h[0] * (not totals)) / unit for value in h] for h, unit in zip(potentials, units)]
    largest = max(abs(value) for h in scaled for value in h)
    if margin <= residual or largest > 10**12 or any(each.stalls for each in found):
        return None
    try:
        matrix = _jacobian(game, policy, scaled, [low * (not totals) for low in lows], units, used)
        spreads, defects = inverter(matrix)
    except ArithmeticError:
        return None
    # Rewards plus potentials are at most `size`, and one equation has at most `width` probabilities in it.
    size, width = float(largest) + 2, max(sum(state.shape) for state in game.states)
    terms = max(sum(map(len, state.outcomes)) for state in game.states) + 4 * len(game.players) + 16
    slope = 2 * (size * width + 3)
    error = slope * ((terms + len(matrix)) * _ROUNDING + (width + 1) * float(_LARGEST_RADIUS))
    # 0.4 and 3, for 1/2 and 2, cover the rounding in the norms themselves.
    if not (math.isfinite(sum(spreads) + sum(defects)) and max(defects) + max(spreads) * error < 0.4):
        return None
    radius = 3 * Fraction(max(spreads)) * residual
    return radius if radius <= _LARGEST_RADIUS and radius < least and radius * math.ceil(slope) < margin else None


def _jacobian(
    game: Stochastic, policy: Sequence[Table], scaled: Table, lows: Vector, units: Vector, used: dict[Any, int]
) -> Sparse:
    """Rows and columns follow `used`. Then come a row for each sum, and a column for each potential or gain."""
    players, h = range(len(game.players)), [list(map(float, row)) for row in scaled]
    firsts = [len(used) + k * len(game.states) for k in players]
    matrix: Sparse = [defaultdict(float) for _ in range(firsts[-1] + len(game.states))]
    for (s, k, _), row in used.items():
        matrix[firsts[k] + s][row], matrix[row][firsts[k] + s] = 1.0, -1.0
    for s, state in enumerate(game.states):
        # Under total reward, a terminal state's equation is h = 0.
        ended = game.discount == 1 and has_ended(game.states, s)
        gamma = 0.0 if ended else 1.0 if game.discount is None else float(game.discount)
        strategies = [list(map(float, row)) for row in policy[s]]
        for cell in product(*([a for a, p in enumerate(row) if p] for row in policy[s])):
            joint = sum(a * math.prod(state.shape[k + 1 :]) for k, a in enumerate(cell))
            moves = [(to, gamma * float(chance)) for to, chance, _ in state.outcomes[joint]]
            for k in players:
                entries, others = matrix[used[s, k, cell[k]]], {j: strategies[j][cell[j]] for j in players if j != k}
                value = float((state.rewards[joint][k] - lows[k]) / units[k]) + sum(p * h[k][to] for to, p in moves)
                weight = math.prod(others.values())
                for to, chance in moves:
                    entries[firsts[k] + to] += weight * chance
                for j in others:
                    entries[used[s, j, cell[j]]] += value * math.prod(p for i, p in others.items() if i != j)
    # The first state's potential is fixed, and its column belongs to the gain.
    for (_, k, _), row in () if game.discount == 1 else used.items():
        matrix[row][firsts[k]] = -1.0
    return matrix
