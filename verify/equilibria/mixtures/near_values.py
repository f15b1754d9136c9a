"""Discounted values to within a proved error, where the exact ones would have tens of thousands of digits."""

from collections.abc import Sequence
from fractions import Fraction
from functools import reduce

import numpy as np
from flint import fmpq, fmpz

from nashcheck.core.budget import Budget
from nashcheck.core.process_state import FLOAT_BITS
from nashcheck.games.stochastic.criterion import Criterion
from nashcheck.verify.certificates.chain_values import Chances, Vector, chain_values, fraction, rational

# A chain whose chances have more bits, summed over states, gives values some ten times too long for a game. They are
# then found only to so many digits of the largest reward.
_MOST_EXACT_BITS, _DIGITS = 33_000, 50


def is_long(chain: Sequence[Chances], criterion: Criterion) -> bool:
    bits = sum(max((chance.q.bit_length() - 1 for chance in own.values()), default=0) for own in chain)
    return criterion.gamma < 1 and bits >= _MOST_EXACT_BITS


def values_and_error(
    chain: Sequence[Chances], rewards: Sequence[Vector], criterion: Criterion, budget: Budget
) -> tuple[list[tuple[Vector, Vector]], Fraction]:
    """As from `chain_values`, with a bound on the error of each. That is 0 unless the chain `is_long`."""
    if is_long(chain, criterion):
        error = max(abs(reward) for own in rewards for reward in own) / 10**_DIGITS
        if found := _near_values(chain, rewards, rational(criterion.gamma), error, budget):
            return [(own, own) for own in found], fraction(error)
    return chain_values(chain, rewards, criterion, budget), Fraction(0)


def _near_values(
    chain: Sequence[Chances], rewards: Sequence[Vector], gamma: fmpq, error: fmpq, budget: Budget
) -> list[Vector] | None:
    """For each vector of rewards. None if floats are not good enough, as under a discount next to 1.

    Floats solve for each correction. The residual r + γPv - v is exact, and v is off by at most its size over 1 - γ.
    """
    from scipy.sparse import coo_array, identity
    from scipy.sparse.linalg import splu

    # Row s of γP is its `weights` over `bottoms[s]`, so that products with it need no gcd.
    rows, columns = np.array([(s, to) for s, chances in enumerate(chain) for to in chances]).T
    starts = np.searchsorted(rows, np.arange(len(chain)))
    commons = [reduce(fmpz.lcm, (chance.q for chance in chances.values())) for chances in chain]
    wholes = (c.p * (common // c.q) for own, common in zip(chain, commons, strict=True) for c in own.values())
    weights = int(gamma.p) * np.array(list(map(int, wholes)), object)
    bottoms = np.array([int(gamma.q * common) for common in commons], object)
    onward = coo_array(((weights / bottoms[rows]).astype(float), (rows, columns)), shape=(len(chain),) * 2)
    try:
        factors = splu((identity(len(chain)) - onward).tocsc())
    except RuntimeError:  # It is singular in floats.
        return None

    def refined(paid: Vector) -> Vector | None:
        values, residuals, size_before = [fmpq(0)] * len(chain), paid, None
        while (size := max(map(abs, residuals))) > error * (1 - gamma):
            budget.tick()
            # Changes are whole multiples of this power of 2, which keeps floats in range and the values short.
            unit = fmpq(2) ** (size.p.bit_length() - size.q.bit_length() - FLOAT_BITS)
            solved = factors.solve(np.array([float(each / unit) for each in residuals]))
            if not np.isfinite(solved).all() or (size_before and 2 * size > size_before):
                return None
            changes = np.array(list(map(int, solved)), object)
            tops = np.add.reduceat(weights * changes[columns], starts) - bottoms * changes
            values = [v + unit * change for v, change in zip(values, changes, strict=True)]
            residuals = [r + unit * move for r, move in zip(residuals, map(fmpq, tops, bottoms), strict=True)]
            size_before = size
        return values

    found = [values for values in map(refined, rewards) if values]
    return found if len(found) == len(rewards) else None
