"""From a zero in floats to a certified equilibrium: refine it in fixed point, and let the checker say what it is."""

import math
from fractions import Fraction

import numpy as np
from scipy.linalg import lu_factor, lu_solve, qr

from nashcheck.core.arrays import Exact, Floats, Indices
from nashcheck.core.watch import Watch
from nashcheck.games.layout import Policy
from nashcheck.verify.certificates.equilibrium import Equilibrium, certify_policy
from nashcheck.verify.solvers.stochastic.equations import Equations
from nashcheck.verify.solvers.stochastic.finish import (
    MOST_DENSE_UNKNOWNS,
    SOFTNESS,
    NewtonStep,
    Zero,
    regular_step,
    unknowns,
)
from nashcheck.verify.solvers.stochastic.program import SobelFilarProgram

# Up to this many outcomes, enough digits are computed to recognise fractions with denominators of 140 digits.
_SMALL_GAME = 3000


class _FixedPoint:
    """The equations again, in integers that stand for multiples of 2^-bits."""

    def __init__(self, equations: Equations, bits: int) -> None:
        self.arrays, self.bits = equations.arrays, bits
        arrays, game = self.arrays, self.arrays.game
        top, bottom = (1, 1) if game.discount is None else game.discount.as_integer_ratio()
        ratios = (outcome.probability.as_integer_ratio() for outcome in arrays.outcomes)
        self.chances = np.array([(top * p << bits) // (bottom * q) for p, q in ratios], dtype=object)
        self.chances[arrays.next_states == 0] = 0
        self.rewards = self.of((arrays.exact_rewards - np.array(arrays.lows)) / np.array(arrays.units))

    def of(self, numbers: Exact) -> Exact:
        ratios = (number.as_integer_ratio() for number in numbers.ravel().tolist())
        return np.array([(p << self.bits) // q for p, q in ratios], dtype=object).reshape(numbers.shape)

    def residual(self, policy: Exact, values: Exact) -> Exact:
        """Ω for every slot, and then each block's sum less 1."""
        arrays = self.arrays
        by_state = values.reshape(arrays.states, arrays.players)
        onward = np.add.reduceat(self.chances[:, None] * by_state[arrays.next_states], arrays.outcome_starts[:-1])
        returns = self.rewards + (onward >> self.bits)
        omega = values[arrays.slot_player] + np.where(arrays.slot_state > 0, values[arrays.slot_block], 0)
        for k in range(arrays.players):
            others = np.delete(arrays.joint_slots, k, axis=1)
            live = np.flatnonzero((policy != 0)[others].all(axis=1))
            terms = returns[live, k]
            for slots in others[live].T:
                terms = terms * policy[slots] >> self.bits
            np.subtract.at(omega, arrays.joint_slots[live, k], terms)
        return np.concatenate([omega, np.add.reduceat(policy, arrays.starts[:-1]) - (1 << self.bits)])


def certified(equations: Equations, zero: Zero, watch: Watch) -> Equilibrium | None:
    arrays, game = equations.arrays, equations.arrays.game
    horizon = 1 if game.discount is None else 1 / (1 - game.discount)
    size = math.ceil(max(arrays.units) * horizon)
    digits = 30 + math.ceil(size.bit_length() * 0.302) + math.ceil(math.log10(1 + abs(zero.values).max()))
    bits = 4 * digits + (900 if len(arrays.outcomes) <= _SMALL_GAME else 80)
    fixed = _FixedPoint(equations, bits)
    best = None
    # Along a continuum the free probabilities are first rounded to simple fractions, which may make the rest rational.
    for simplest in (12, 10**4, 10**12):
        refined = _refine(equations, fixed, zero, simplest, watch)
        if refined is None:
            continue
        policy, values, isolated = refined
        if (rational := _recognised(fixed, policy)) and (exact := _exactly(equations, rational)):
            return exact
        best = best or _rounded(fixed, policy, values, digits)
        if isolated or best:
            break
    return best


def _refine(
    equations: Equations, fixed: _FixedPoint, zero: Zero, simplest: int, watch: Watch
) -> tuple[Exact, Exact, bool] | None:
    """Newton steps with exact residuals and one Jacobian in floats: each gains about twelve digits."""
    slack = equations.slack(*zero)
    used = np.flatnonzero(zero.policy > 1e-12)
    rows = unknowns(equations, np.union1d(used, np.flatnonzero(abs(slack.omega) < 1e-12)))
    columns = unknowns(equations, used)
    point = np.zeros(equations.slots + equations.blocks, dtype=object)
    point[columns] = fixed.of(np.r_[zero.policy, zero.values][columns])
    step = regular = regular_step(equations, slack, used)
    if len(point) > MOST_DENSE_UNKNOWNS:
        step = step or regular_step(equations, slack, used, SOFTNESS)
    if step:
        rows = columns
    elif len(point) > MOST_DENSE_UNKNOWNS:
        return None
    else:
        rows, kept, step = _independent_part(equations.dense_jacobian(slack), rows, columns, equations.slots)
        free, columns = np.setdiff1d(columns, kept), kept
        simple = [Fraction(value, 1 << fixed.bits).limit_denominator(simplest) for value in point[free]]
        point[free] = fixed.of(np.array(simple, dtype=object))

    sizes = []
    while True:
        watch.tick()
        residual = fixed.residual(point[: equations.slots], point[equations.slots :])[rows]
        sizes.append(int(abs(residual).max()).bit_length())
        if sizes[-1] < 24:
            return point[: equations.slots], point[equations.slots :], regular is not None
        if len(sizes) > 2 and sizes[-1] > sizes[-3] - 4:
            return None
        scaled = np.zeros(len(point))
        scaled[rows] = residual / (1 << sizes[-1])
        point[columns] += np.array([int(x * 2.0**60) << sizes[-1] >> 60 for x in step(scaled)[columns]], dtype=object)


def _independent_part(
    jacobian: Floats, rows: Indices, columns: Indices, slots: int
) -> tuple[Indices, Indices, NewtonStep]:
    """A regular square part of full rank. The values are preferred, so that probabilities are what is left free."""
    part = jacobian[np.ix_(rows, columns)]
    singular = np.linalg.svd(part, compute_uv=False)
    rank = np.count_nonzero(singular > 1e-9 * singular[0])
    columns = columns[qr(part * np.where(columns < slots, 1, 1e3), mode="r", pivoting=True)[1][:rank]]
    rows = rows[qr(jacobian[np.ix_(rows, columns)].T, mode="r", pivoting=True)[1][:rank]]
    factors = lu_factor(jacobian[np.ix_(rows, columns)])

    def step(residual: Floats) -> Floats:
        change = np.zeros(len(residual))
        change[columns] = lu_solve(factors, -residual[rows])
        return change

    return rows, columns, step


def _recognised(fixed: _FixedPoint, policy: Exact) -> Policy | None:
    """The policy as fractions, if each probability is far closer to one than chance would put it."""
    fractions = []
    for entry in policy:
        number = Fraction(entry, 1 << fixed.bits)
        fractions.append(number.limit_denominator(1 << (fixed.bits // 2 - 40)))
        if fractions[-1] < 0 or abs(fractions[-1] - number) > Fraction(1, 1 << (fixed.bits - 60)):
            return None
    return fixed.arrays.by_state(fractions)


def _exactly(equations: Equations, policy: Policy) -> Equilibrium | None:
    game = equations.arrays.game
    if any(sum(row) != 1 for profile in policy.values() for row in profile):
        return None
    _, values = SobelFilarProgram(game).own_values(policy)
    found = certify_policy(game, policy, values)
    return found if found and found.kind == "exact" else None


def _rounded(fixed: _FixedPoint, policy: Exact, values: Exact, digits: int) -> Equilibrium | None:
    arrays, scale = fixed.arrays, 10**digits
    whole = np.maximum(policy * scale >> fixed.bits, 0)
    for low, high in zip(arrays.starts[:-1], arrays.starts[1:], strict=True):
        whole[low + np.argmax(whole[low:high])] += scale - whole[low:high].sum()
    relative = (values * scale >> fixed.bits).reshape(arrays.states, arrays.players).T
    potentials = [
        [Fraction(0), *(unit * h / scale for h in row[1:])] for row, unit in zip(relative, arrays.units, strict=True)
    ]
    return certify_policy(arrays.game, arrays.by_state([Fraction(entry, scale) for entry in whole]), potentials)
