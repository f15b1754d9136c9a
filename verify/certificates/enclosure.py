"""Krawczyk's test: a proof that a true equilibrium lies close to a given policy.

The unknowns are the probabilities of the actions in use, each player's gain, and the potentials h but that of the first
state, with rewards scaled to [0, 1]. The equations F say that each action in use has d(s, a) equal to the gain (see
`stochastic_bound`) and that probabilities sum to 1. For any matrix C, if |I - C F'(x)| <= 1/2 throughout a ball of
radius r and |C F(centre)| <= r/2, the ball holds exactly one zero of F. That zero is an equilibrium if, throughout the
ball, the probabilities stay positive and every unused action stays worse. Under total reward the gain is 0, and so are
the potentials of terminal states. The zero's policy then ends play, since in such a game never ending has a negative
gain.

F(centre) is exact. The matrices are balls: float midpoints, with radii that cover rounding by the standard bound on a
sum of n products, n u times the sum of their sizes, in any order of summation. All norms are maximum norms.
"""

import itertools
import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.games.stochastic import StochasticGame
from nashcheck.verify.certificates.plain.stochastic_bound import Bound, ByState

_ROUNDING = 2.0**-52
_LARGEST_RADIUS = Fraction(1, 10**18)


def enclosing_radius(
    game: StochasticGame,
    policy: ByState,
    potentials: Sequence[Sequence[Fraction]],
    found: Sequence[Bound],
    most_unknowns: int,
) -> Fraction | None:
    """A radius within which every probability is that of a true equilibrium, or None if the test fails."""
    players, states = len(game.players), len(game.states)
    if sum(p != 0 for profile in policy for row in profile for p in row) + players * states > most_unknowns:
        return None
    totals = game.criterion.totals
    units = [high - low or Fraction(1) for low, high in game.reward_bounds]
    gains = [Fraction(0) if totals else max(map(max, bound.excess)) for bound in found]
    used: list[tuple[int, int, int]] = []
    residual, margin, least = Fraction(0), Fraction(1), Fraction(1)
    for s, profile in enumerate(policy):
        for k, row in enumerate(profile):
            for a, probability in enumerate(row):
                shortfall = (gains[k] - found[k].excess[s][a]) / units[k]
                if probability:
                    used.append((s, k, a))
                    residual, least = max(residual, abs(shortfall)), min(least, probability)
                else:
                    margin = min(margin, shortfall)
    scaled = [[(value - h[0] * (not totals)) / unit for value in h] for h, unit in zip(potentials, units, strict=True)]
    largest = max(abs(value) for h in scaled for value in h)
    if margin <= residual or largest > 10**12:
        return None

    matrix = _jacobian(game, policy, np.array(scaled, dtype=float), units, used)
    try:
        inverse = np.linalg.inv(matrix)
    except np.linalg.LinAlgError:
        return None
    # Rewards plus potentials are at most `size`, and one equation has at most `width` probabilities in it.
    size = float(largest) + 2
    width = max(sum(state.shape) for state in game.states)
    terms = max(sum(map(len, state.outcomes)) for state in game.states) + 4 * players + 16
    slope = 2 * (size * width + 3)
    matrix_radius = slope * (terms * _ROUNDING + (width + 1) * float(_LARGEST_RADIUS))
    with np.errstate(all="ignore"):
        spread = float(abs(inverse).sum(axis=1).max())
        product = inverse @ matrix
        product[np.diag_indices(len(matrix))] -= 1
        contraction = abs(product).sum(axis=1).max() + spread * (matrix_radius + len(matrix) * _ROUNDING * slope)
    # 0.4 and 3, for 1/2 and 2, cover the rounding in the norms themselves.
    if not contraction < 0.4:
        return None
    radius = 3 * Fraction(spread) * residual
    fits = radius <= _LARGEST_RADIUS and radius < least and radius * math.ceil(slope) < margin
    return radius if fits else None


def _jacobian(
    game: StochasticGame, policy: ByState, h: Floats, units: Sequence[Fraction], used: list[tuple[int, int, int]]
) -> Floats:
    """Rows and columns follow `used`. Then come a row for each sum, and a column for each potential or gain."""
    players, states = h.shape
    gamma = float(game.criterion.gamma)
    totals = game.criterion.totals
    lows = [low * (not totals) for low, _ in game.reward_bounds]
    index = {slot: position for position, slot in enumerate(used)}
    matrix = np.zeros((len(used) + players * states,) * 2)
    for (s, k, _), row in index.items():
        matrix[len(used) + k * states + s, row] = 1
        matrix[row, len(used) + k * states + s] = -1
    for s, state in enumerate(game.states):
        strategies = [list(map(float, row)) for row in policy[s]]
        supports = [[a for a, p in enumerate(row) if p] for row in policy[s]]
        for cell in itertools.product(*supports):
            joint = int(np.ravel_multi_index(cell, state.shape))
            targets = np.array([outcome.next for outcome in state.outcomes[joint]])
            chances = gamma * np.array([float(outcome.probability) for outcome in state.outcomes[joint]])
            # A terminal state's equation is then h = 0.
            chances *= not (totals and s in game.terminals)
            weights = [strategies[j][cell[j]] for j in range(players)]
            for k in range(players):
                row, others = index[s, k, cell[k]], [j for j in range(players) if j != k]
                value = float((state.expected_rewards[joint][k] - lows[k]) / units[k]) + chances @ h[k, targets]
                onward = math.prod(weights[j] for j in others) * chances
                np.add.at(matrix[row], len(used) + k * states + targets, onward)
                for j in others:
                    matrix[row, index[s, j, cell[j]]] += value * math.prod(weights[i] for i in others if i != j)
    # The first state's potential is fixed, and its column belongs to the gain.
    for (_, k, _), row in () if totals else index.items():
        matrix[row, len(used) + k * states] = -1
    return matrix
