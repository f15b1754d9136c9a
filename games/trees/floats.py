"""Profiles of a tree that were found in floats."""

from fractions import Fraction

import numpy as np

from nashcheck.core.arrays import Floats, frozen
from nashcheck.games.layout import Layout, Strategy

_DENOMINATOR = 10**9


def nine_decimals(layout: Layout, policy: Floats) -> Floats:
    """The likeliest action of each set takes up the rounding, so that the decimals sum to exactly 1."""
    firsts = np.array(layout.starts[:-1])
    weights = np.rint(layout.behaviour(np.maximum(policy, 0)) * _DENOMINATOR).astype(np.int64)
    (likeliest,) = (weights == np.maximum.reduceat(weights, firsts).repeat(layout.sizes)).nonzero()
    weights[likeliest[likeliest.searchsorted(firsts)]] += _DENOMINATOR - np.add.reduceat(weights, firsts)
    return np.asarray(weights / _DENOMINATOR)


class FloatBehaviour(dict[str, Strategy]):
    """The profile with these `slots`, which are from `nine_decimals`."""

    slots: Floats

    @classmethod
    def of(cls, layout: Layout, slots: Floats) -> "FloatBehaviour":
        weights, which = np.unique(np.rint(slots * _DENOMINATOR).astype(np.int64), return_inverse=True)
        chances = np.array([Fraction(weight, _DENOMINATOR) for weight in weights.tolist()], dtype=object)
        profile = cls(layout.profile(chances[which].tolist()))
        profile.slots = frozen(slots)
        return profile
