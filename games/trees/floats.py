"""Profiles of a tree that were found in floats."""

from fractions import Fraction
from typing import cast

import numpy as np

from nashcheck.core.arrays import Floats, frozen
from nashcheck.games.layout import Behaviour, Layout, Strategy

_DENOMINATOR = 10**9


def nine_decimals(layout: Layout, policy: Floats) -> Floats:
    """At each set, those with the largest remainders are rounded up, so that the decimals sum to exactly 1."""
    firsts, sizes = np.array(layout.starts[:-1]), np.array(layout.sizes)
    remainders, weights = np.modf(layout.behaviour(np.maximum(policy, 0)) * _DENOMINATOR)
    lacking, first_of_set = _DENOMINATOR - np.add.reduceat(weights, firsts), firsts.repeat(sizes)
    order = np.lexsort((-remainders, first_of_set))
    weights[order] += np.arange(len(order)) - first_of_set < lacking.repeat(sizes)
    return np.asarray(weights / _DENOMINATOR)


class FloatBehaviour(dict[str, Strategy]):
    """The profile with these `slots`, which are from `nine_decimals`."""

    slots: Floats

    @classmethod
    def of(cls, layout: Layout, slots: Floats) -> "FloatBehaviour":
        weights, which = np.unique(np.rint(slots * _DENOMINATOR).astype(np.int64), return_inverse=True)
        chances = np.array([Fraction(weight, _DENOMINATOR) for weight in weights.tolist()], dtype=object)
        profile = cls(cast(Behaviour, layout.profile(chances[which].tolist())))
        profile.slots = frozen(slots)
        return profile
