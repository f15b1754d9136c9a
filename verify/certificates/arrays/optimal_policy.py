"""That a pure policy is exactly optimal in a discounted decision process that keeps its arrays.

The policy's exact values h make its own excesses d(s, a) = r + γ E[h(next)] - h(s) vanish. As in `stochastic_bound`,
it is optimal if no other action's is positive. Exact chances are made only for the actions in use, and for any whose
excess floats cannot show to be negative.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import cast

import numpy as np
from flint import fmpq, fmpz_mat

from nashcheck.games.layout import Policy, pure
from nashcheck.games.stochastic.array_states import ArrayStates
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.games.stochastic.table import nonzero_float
from nashcheck.verify.certificates.chain_values import Scaled, expected, fraction, fractions, rational, whole_solution
from nashcheck.verify.certificates.equilibrium import Equilibrium, PotentialsClaim
from nashcheck.verify.certificates.float_bound import Residuals


def _excess_rows(game: StochasticGame, joints: Sequence[int]) -> tuple[fmpz_mat, list[Fraction]]:
    """A matrix A of integers and a vector b, with b - A h a positive multiple of each of these actions' excess."""
    states, table = cast(ArrayStates, game.states), game.table
    (top, bottom), rows, known = game.criterion.gamma.as_integer_ratio(), [], []
    for joint, weights in zip(joints, states.weights(joints), strict=True):
        row, unit = [0] * len(states), bottom * sum(weights)
        targets = table.next_states[table.outcome_starts[joint] : table.outcome_starts[joint + 1]]
        for to, weight in zip(targets.tolist(), weights, strict=True):
            row[to] -= top * weight
        row[table.joint_state[joint]] += unit
        rows.append(row)
        known.append(unit * states.exact_rewards(joint)[0])
    return fmpz_mat(rows), known


def certify_optimal(game: StochasticGame, actions: Sequence[int]) -> Equilibrium | None:
    """The exact equilibrium, if no action is better than these. The game has one player and a discount below 1."""
    table, sizes = game.table, game.table.shapes[:, 0].tolist()
    if not all(0 <= a < size for a, size in zip(actions, sizes, strict=True)):
        return None
    used = np.isin(np.arange(len(table.rewards)), table.joint_starts[:-1] + actions)
    matrix, known = _excess_rows(game, np.flatnonzero(used).tolist())
    common = math.lcm(*(number.denominator for number in known))
    tops, bottom = whole_solution(matrix, fmpz_mat([[int(number * common)] for number in known]))
    bottom *= common
    values = [Scaled(fmpq(top), bottom) for top in tops.entries()]
    potentials = tuple(fractions(values))
    floats = np.array([[nonzero_float(value)] for value in potentials])
    with np.errstate(all="ignore"):
        residuals = Residuals(game, table.rewards[:, 0], used[:, None].astype(float), 0)
        # Rounding the potentials moves d by at most 2u of the largest, which a `share` of it covers.
        highest = residuals.by_action(floats).high[:, 0] + residuals.share * abs(floats).max()
    if rivals := np.flatnonzero(~used & ~(np.isfinite(highest) & (highest < 0))).tolist():
        matrix, known = _excess_rows(game, rivals)
        pairs = zip(known, (matrix * tops).entries(), strict=True)
        if any(reward.numerator * bottom > reward.denominator * rest for reward, rest in pairs):
            return None
    policy: Policy = {name: (pure(a, size),) for name, a, size in zip(game.state_names, actions, sizes, strict=True)}
    payoffs = (fraction(expected({s: rational(chance) for s, chance in game.start}, values)),)
    claim = PotentialsClaim(policy, payoffs, "exact", Fraction(0), potentials=(potentials,))
    return Equilibrium(policy, payoffs, claim=claim)
