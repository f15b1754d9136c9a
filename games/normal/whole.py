"""Payoffs that come in NumPy arrays, and the integers that they stand for, without a Fraction for each."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nashcheck.core import limits
from nashcheck.core.arrays import Floats, frozen, is_list
from nashcheck.core.numbers import LARGEST_GUESSED_DENOMINATOR, exact

# Sums and differences of smaller integers are safe in int64.
_MODEST = 2**50
# Euclid's algorithm with nearest quotients at least halves a denominator in each step.
_EUCLID_STEPS = LARGEST_GUESSED_DENOMINATOR.bit_length()
# Those steps magnify an error by at most the denominator's square. This leaves room for a hundred roundings.
_NEARLY_WHOLE = 100 * LARGEST_GUESSED_DENOMINATOR**2 * 2.0**-53


class WholeTable(NamedTuple):
    """One player's payoffs are the `numerators`, in C order, over one `denominator`."""

    numerators: list[int]
    denominator: int

    @classmethod
    def over(cls, ratios: Iterable[tuple[int, int]]) -> "WholeTable":
        listed = list(ratios)
        common = math.lcm(*{bottom for _, bottom in listed})
        return cls([top * (common // bottom) for top, bottom in listed], common)


def machine_numbers(nested: Any) -> NDArray[Any] | None:
    """A copy in int64, or else in float64, of NumPy arrays that are sure to be valid. Others are read one by one."""
    if not (is_list(nested) and len(nested) and all(type(part) is np.ndarray for part in nested)):
        return None
    first = nested[0]
    if not (0 < len(nested) * first.size <= limits.PAYOFFS and first.ndim < limits.PLAYERS):
        return None
    if not (first.dtype.kind in "iu" or first.dtype == float):
        return None
    if any((part.shape, part.dtype) != (first.shape, first.dtype) for part in nested):
        return None
    array = np.array(nested)
    size = max(-array.min().item(), array.max().item())
    if size < _MODEST and (array.dtype != float or (array == np.rint(array)).all()):
        return frozen(array.astype(np.int64, copy=False))
    return frozen(array) if array.dtype == float and math.isfinite(size) else None


def whole_tables(array: NDArray[Any]) -> list[WholeTable]:
    """From Fractions or `machine_numbers`. A float is read as `exact` reads it."""
    rows = array.reshape(len(array), -1)
    if array.dtype == object:
        return [WholeTable.over(number.as_integer_ratio() for number in row) for row in rows]
    if array.dtype != float:
        return [WholeTable(row, 1) for row in rows.tolist()]
    return [
        WholeTable.over(map(_ratio, *own)) for own in zip(rows.tolist(), _may_be_simple(rows).tolist(), strict=True)
    ]


def _ratio(number: float, may_be_simple: bool) -> tuple[int, int]:
    whole, _, decimals = repr(number).partition(".")
    if may_be_simple or not decimals.isdigit():
        return exact(number).as_integer_ratio()
    return int(whole + decimals), 10 ** len(decimals)


def _may_be_simple(numbers: Floats) -> NDArray[np.bool_]:
    """False only where no guessed fraction rounds to the number: for that, a remainder would come close to 0."""
    rest = numbers - np.rint(numbers)
    least = abs(rest)
    with np.errstate(all="ignore"):
        for _ in range(_EUCLID_STEPS):
            np.reciprocal(rest, rest)
            rest -= np.rint(rest)
            np.fmin(least, abs(rest), least)
    return np.asarray(least <= _NEARLY_WHOLE * (1 + abs(numbers)))
