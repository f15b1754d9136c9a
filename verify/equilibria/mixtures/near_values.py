"""Discounted values to within a proved error, where the exact ones would have tens of thousands of digits."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from flint import fmpq

from nashcheck.core.budget import Budget
from nashcheck.games.stochastic.criterion import Criterion
from nashcheck.verify.certificates.chain_values import Chances, Vector, chain_values, expected, fraction, rational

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

    entries = [(s, to, float(gamma * chance)) for s, chances in enumerate(chain) for to, chance in chances.items()]
    rows, columns, weights = zip(*entries, strict=True)
    try:
        factors = splu((identity(len(chain)) - coo_array((weights, (rows, columns)), shape=(len(chain),) * 2)).tocsc())
    except RuntimeError:  # It is singular in floats.
        return None

    def refined(paid: Vector) -> Vector | None:
        values, residuals, size_before = [fmpq(0)] * len(chain), paid, None
        while (size := max(map(abs, residuals))) > error * (1 - gamma):
            budget.tick()
            # A power of 2 keeps floats in range and the values short.
            unit = fmpq(2) ** (size.p.bit_length() - size.q.bit_length())
            changes = factors.solve(np.array([float(each / unit) for each in residuals]))
            if not np.isfinite(changes).all() or (size_before and 2 * size > size_before):
                return None
            values = [v + unit * fmpq(*c.as_integer_ratio()) for v, c in zip(values, changes.tolist(), strict=True)]
            residuals = [r + gamma * expected(own, values) - v for r, own, v in zip(paid, chain, values, strict=True)]
            size_before = size
        return values

    found = [values for values in map(refined, rewards) if values]
    return found if len(found) == len(rewards) else None
