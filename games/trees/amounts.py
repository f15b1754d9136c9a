"""Many exact numbers in one array, and their sums by group.

The numbers are multiples of one unit. The array is of 64-bit integers where no sum can overflow, and else of Python's
integers; or where there is no short unit, of the fractions or formulas themselves. NumPy treats the three alike.
"""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nashcheck.core.arrays import Exact, Floats, Indices

# Past this, a common denominator makes the numbers longer than they are as fractions.
_LONGEST_UNIT_BITS = 256
# Floats hold every integer below this.
_WHOLE_FLOATS = 2**53


class Amounts(NamedTuple):
    """Each of `multiples`, divided by `denominator`."""

    multiples: Exact
    denominator: int

    @classmethod
    def of(cls, numbers: Sequence[Any]) -> "Amounts":
        """With Python's own numbers in the array."""
        common = _common_denominator(numbers)
        multiples = numbers if common is None else [x.numerator * (common // x.denominator) for x in numbers]
        return cls(np.fromiter(multiples, object, len(numbers)), common or 1)

    @property
    def largest(self) -> float:
        """The size of the largest multiple, which counts as infinite unless all are integers."""
        listed = self.multiples.tolist()
        return max([1, *map(abs, listed)]) if set(map(type, listed)) <= {int} else math.inf

    @property
    def units_in_all(self) -> float:
        """The sum of their sizes, in multiples of their greatest common divisor; or if that is tiny, infinity."""
        multiples = self.multiples
        if multiples.dtype == object:
            if (whole := Amounts.of(multiples.tolist())).largest == math.inf:
                return math.inf
            multiples = whole.multiples
        return sum(abs(multiples).tolist()) // (int(np.gcd.reduce(multiples, initial=0)) or 1)

    def exact(self) -> list[Fraction]:
        listed, denominator = self.multiples.tolist(), self.denominator
        known = {each: Fraction(each, denominator) if type(each) is int else each / denominator for each in set(listed)}
        return list(map(known.__getitem__, listed))

    def floats(self, unit: Fraction = Fraction(1)) -> Floats:
        """In multiples of this unit, each rounded once. Raises OverflowError beyond the range of floats."""
        multiples, (bottom, top) = self.multiples, (unit * self.denominator).as_integer_ratio()
        if multiples.dtype == object or max(top * int(abs(multiples).max(initial=1)), bottom) >= _WHOLE_FLOATS:
            return np.fromiter((each * top / bottom for each in multiples.tolist()), float, len(multiples))
        return np.asarray(multiples * top / bottom)


def _common_denominator(numbers: Sequence[Any]) -> int | None:
    if not set(map(type, numbers)) <= {Fraction, int}:
        return None
    common = 1
    for denominator in {number.denominator for number in numbers}:
        if (common := math.lcm(common, denominator)).bit_length() > _LONGEST_UNIT_BITS:
            return None
    return common


def keys_of(columns: Iterable[NDArray[np.integer[Any]]], base: int) -> Indices:
    """One number for each row of these digits, alike exactly where the rows are. Its last digit is the row's."""
    first, *rest = columns
    keys, bound = first.astype(np.int64), base
    for column in rest:
        if bound * base >= 2**63:
            keys, bound = np.unique(keys, return_inverse=True)[1], len(keys)
        keys, bound = keys * base + column, bound * base
    return keys


def runs(keys: Exact) -> Indices:
    """Where each run of equal keys begins."""
    is_first = np.ones(len(keys), dtype=bool)
    is_first[1:] = keys[1:] != keys[:-1]
    return is_first.nonzero()[0]


def lengths(firsts: Indices, size: int) -> Indices:
    """Of the runs that begin there."""
    return np.diff(firsts, append=size)


def nearest_to_zero(multiples: Exact, firsts: Indices) -> Exact:
    """In each run. Of two that are opposite, the positive one."""
    least = np.minimum.reduceat(abs(multiples), firsts)
    is_positive = np.logical_or.reduceat(multiples == least.repeat(lengths(firsts, len(multiples))), firsts)
    return np.where(is_positive, least, -least)
