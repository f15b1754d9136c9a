"""The exact numbers that arrays of floats stand for, studied without making fractions."""

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import islice
from operator import mul
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nashcheck.core.arrays import Floats
from nashcheck.core.errors import InputError
from nashcheck.core.numbers import LARGEST_GUESSED_DENOMINATOR, exact
from nashcheck.games.stochastic.states import SIMPLE_DENOMINATOR, unrounded
from nashcheck.games.stochastic.table import Mask

# So many numbers are worked on at once, which keeps the temporary arrays in the processor's cache.
_CHUNK = 2**16
# Fewer chances than this are read more quickly one by one.
_FEW = 60
# `repr` writes a float with an exponent before it needs more places than these.
_POWERS_OF_TEN = [10**places for places in range(22)]
# Every denominator of a decimal, up to the largest that is guessed, divides one of these.
_DECIMAL_DENOMINATORS = (2**13, 2**10 * 5, 2**8 * 5**2, 2**6 * 5**3, 2**4 * 5**4, 2 * 5**5)


def exact_reward(given: float | np.floating) -> Fraction:
    """An expected reward for reaching a goal is a chance, so it must be read as that chance is."""
    return simple if isinstance(simple := unrounded(float(given)), Fraction) else exact(given)


def nearest_rewards(given: NDArray[Any]) -> Floats:
    """The float nearest to each `exact_reward`. Read again, it gives the same one, if `given` has double precision."""

    def nearest(part: NDArray[Any]) -> Floats:
        simple, is_simple = _unrounded(part.astype(float))
        return np.where(is_simple, simple, _widened(part))

    return _by_chunks(nearest, given)


def _unrounded(numbers: Floats) -> tuple[Floats, Mask]:
    """The float nearest to what `unrounded` makes of each, and where that is a fraction."""
    simple = np.rint(numbers.clip(-2, 2) * SIMPLE_DENOMINATOR) / SIMPLE_DENOMINATOR
    return simple, (simple != 0) & (abs(simple) <= 1) & (abs(simple - numbers) <= math.ulp(1))


def chance_weights(rows: Sequence[NDArray[Any]]) -> list[list[int]]:
    """For each row of chances, integers in proportion to their meanings. Most doubles just mean their decimals."""
    ratios: Iterator[tuple[int, int]]
    if sum(map(len, rows)) < _FEW or rows[0].dtype != float:
        ratios = (exact(unrounded(chance)).as_integer_ratio() for row in rows for chance in row)
    else:
        ratios = _ratios(np.concatenate(rows))
    weights = []
    for row in rows:
        tops, bottoms = zip(*islice(ratios, len(row)), strict=True)
        common = math.lcm(*set(bottoms))
        factors = {bottom: common // bottom for bottom in set(bottoms)}
        weights.append(list(map(mul, tops, map(factors.__getitem__, bottoms))))
    return weights


def _ratios(chances: Floats) -> Iterator[tuple[int, int]]:
    """Of positive doubles, not always in lowest terms."""
    is_simple = _unrounded(chances)[1] | ~np.isnan(_convergents(chances))
    for chance, simple in zip(chances.tolist(), is_simple.tolist(), strict=True):
        if simple or not (text := repr(chance)).startswith("0."):
            yield exact(unrounded(chance)).as_integer_ratio()
        else:
            yield int(text[2:]), _POWERS_OF_TEN[len(text) - 2]


def checked_chances(given: NDArray[Any], starts: NDArray[Any], read: Callable[[int], object]) -> Floats:
    """Rows of chances as a `FloatTable` holds them. One not surely valid is `read` exactly, which may raise."""
    lengths = np.diff(starts)
    if not lengths.all():
        read(int(lengths.argmin()))
    if not (given.min() > 0 and given.max() <= 2):
        read(int(np.searchsorted(starts, ((given > 0) & (given <= 2)).argmin(), side="right")) - 1)
        # A listed 0 would count as a way to that state, in every search of the graph.
        raise InputError("a chance of 0 is listed among the outcomes. Leave it out.")
    chances = given if given.dtype == float else _by_chunks(_widened, given)
    sums = np.add.reduceat(chances, starts[:-1])
    excess = abs(sums - 1)
    if (excess <= lengths * math.ulp(1)).all():
        return chances
    # As `distribution` allows: single precision, or half a unit in the last place of each decimal, up to 1/50.
    doubtful = excess + 4 * (lengths + 1) * math.ulp(1) >= 1e-6
    for places in range(2, 9):
        if doubtful.any():
            is_decimal = np.logical_and.reduceat(are_decimals(chances, places), starts[:-1])
            units = np.rint(excess * 10**places)
            doubtful &= ~(is_decimal & (2 * units < lengths) & (50 * units < 10**places))
    for row in np.flatnonzero(doubtful):
        read(int(row))
    divisors = sums.repeat(lengths)
    return np.divide(chances, divisors, out=divisors)


def are_decimals(numbers: Floats, places: int) -> Mask:
    """True only for floats that mean a decimal with at most so many places, up to 8.

    With 11 digits or fewer, no other fraction that a float may mean lies within its rounding.
    """
    return np.asarray(np.round(numbers.clip(-(most := 10.0 ** (11 - places)), most), places) == numbers)


def _by_chunks(convert: Callable[[NDArray[Any]], Floats], given: NDArray[Any]) -> Floats:
    flat, converted = given.ravel(), np.empty(given.size)
    for low in range(0, given.size, _CHUNK):
        converted[low : low + _CHUNK] = convert(flat[low : low + _CHUNK])
    return converted.reshape(given.shape)


def _widened(given: NDArray[Any]) -> Floats:
    """The double nearest to the `exact` of each float: its shortest decimal, or a convergent that rounds to it."""
    if given.dtype == float:
        return given
    sizes, positions = np.unique(abs(given), return_inverse=True)
    with np.printoptions(legacy=False):
        meant = np.array(list(map(float, sizes.astype("S16").tolist())))
    is_final = np.any([np.rint(meant * q) / q == meant for q in _DECIMAL_DENOMINATORS], axis=0)
    simple = _convergents(sizes)
    return np.asarray(np.copysign(np.where(is_final | np.isnan(simple), meant, simple)[positions], given))


def _convergents(sizes: NDArray[Any]) -> Floats:
    """As in `exact`: the first convergent p / q of each, with q small, that rounds to it. NaN if there is none."""
    found, live = np.full(len(sizes), np.nan), np.arange(len(sizes))
    ones, zeros = np.ones(len(live)), np.zeros(len(live))
    top, bottom, p, q, p_before, q_before = sizes.astype(float), ones, ones, zeros, zeros, ones
    with np.errstate(all="ignore"):
        while len(live):
            # The remainder of two floats is exact, and so is the quotient wherever q stays small.
            top, (whole, bottom) = bottom, np.divmod(top, bottom)
            p, q, p_before, q_before = whole * p + p_before, whole * q + q_before, p, q
            is_small = q <= LARGEST_GUESSED_DENOMINATOR
            fits = is_small & ((p / q).astype(sizes.dtype) == sizes[live])
            found[live[fits]] = p[fits] / q[fits]
            going = np.flatnonzero(is_small & ~fits)
            parts: tuple[Any, ...] = (live, top, bottom, p, q, p_before, q_before)
            live, top, bottom, p, q, p_before, q_before = (part[going] for part in parts)
    return found
