"""Exact numbers: how they are read, and how they are written."""

import math
import re
from collections.abc import Iterable, Sequence
from decimal import ROUND_CEILING, Context, Decimal
from fractions import Fraction
from numbers import Integral, Rational
from typing import TypeAlias

import numpy as np

from nashcheck.core import limits
from nashcheck.core.errors import InputError, quoted

# Exact, or infinite: the total reward of play that never ends.
Extended: TypeAlias = Fraction | float

LARGEST_GUESSED_DENOMINATOR = 10_000
# A quotient of two decimals can have twice their digits, and a digit has under 3.5 bits. So all that is read fits.
BITS_PER_ALLOWED_DIGIT = 7
_DECIMAL = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
NUMBER = re.compile(rf"({_DECIMAL})(?:\s*/\s*({_DECIMAL}))?")
# A float is right to this many places, though it is printed with up to this many digits.
_FLOAT_PLACES, _FLOAT_DIGITS = 15, 17


def exact(value: object, digits: int = limits.DIGITS) -> Fraction:
    """The exact number that `value` stands for.

    A float that equals p/q for some q up to 10,000 means that fraction; any other means its shortest decimal.

    >>> exact("-1/3"), exact(0.1), exact(1 / 3)
    (Fraction(-1, 3), Fraction(1, 10), Fraction(1, 3))
    """
    if (
        type(value) is Fraction
        and max(abs(value.numerator), value.denominator).bit_length() <= BITS_PER_ALLOWED_DIGIT * digits
    ):
        return value
    if type(value) is int and value.bit_length() <= BITS_PER_ALLOWED_DIGIT * digits:
        return Fraction(value)
    if isinstance(value, str | Decimal):
        return _from_text(str(value), digits)
    if isinstance(value, float | np.floating):
        return _from_float(value)
    if isinstance(value, bool) or not isinstance(value, Rational):
        problem = "the number is missing" if value is None else f"{quoted(value)} is not a number"
        raise InputError(f"{problem}. Write an integer, a decimal or a fraction such as -1/3.")
    numerator, denominator = (int(value), 1) if isinstance(value, Integral) else (value.numerator, value.denominator)
    if max(abs(int(numerator)), int(denominator)).bit_length() > BITS_PER_ALLOWED_DIGIT * digits:
        raise _too_long(digits)
    return Fraction(int(numerator), int(denominator))


def exact_at(place: str, value: object, digits: int = limits.DIGITS) -> Fraction:
    """`exact`, with `place` named in any error."""
    try:
        return exact(value, digits)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def has_long_number(text: str) -> bool:
    """Whether it has more digits in a row than a payoff may have in a file, though a game in memory can hold those."""
    return re.search(rf"(?<![0-9])[0-9]{{{limits.DIGITS + 1}}}", text) is not None


def _too_long(digits: int) -> InputError:
    return InputError(f"a number is past the limit of {digits:,} digits, its exponent included. Rescale or round it.")


def _from_text(text: str, digits: int) -> Fraction:
    if len(text) > 4 * digits:
        raise _too_long(digits)
    match = NUMBER.fullmatch(text.strip().replace("−", "-").replace("–", "-"))
    if not match:
        raise InputError(
            f"{quoted(str(text))} is not a finite number. Write an integer, a decimal or a fraction such as -1/3."
        )
    numerator = _from_decimal(match[1], digits)
    if match[2] is None:
        return numerator
    denominator = _from_decimal(match[2], digits)
    if not denominator:
        raise InputError(f"{quoted(str(text))} divides by zero. Write a finite number.")
    return numerator / denominator


def _from_decimal(text: str, digits: int) -> Fraction:
    mantissa, _, exponent = text.lower().partition("e")
    if len(exponent) > 9 or len(mantissa.lstrip("+-")) + abs(int(exponent or 0)) > digits:
        raise _too_long(digits)
    return Fraction(*Decimal(text).as_integer_ratio())


def float_text(value: float | np.floating) -> str:
    """Its shortest decimal. For a NumPy float, `str` would follow the print options."""
    return float.__repr__(value) if isinstance(value, float) else np.format_float_positional(value, trim="0")


def _from_float(value: float | np.floating) -> Fraction:
    if not math.isfinite(value):
        raise InputError(f"{value} is not a finite number. Write a finite number.")
    shortest = Fraction(*Decimal(float_text(value)).as_integer_ratio())
    if shortest.denominator <= LARGEST_GUESSED_DENOMINATOR:
        return shortest
    # Any fraction with so small a denominator that rounds to this float is one of its convergents.
    top, bottom = value.as_integer_ratio()
    p, q, earlier_p, earlier_q = 1, 0, 0, 1
    while bottom:
        whole, rest = divmod(top, bottom)
        top, bottom = bottom, rest
        p, q, earlier_p, earlier_q = whole * p + earlier_p, whole * q + earlier_q, p, q
        if q > LARGEST_GUESSED_DENOMINATOR:
            break
        if type(value)(p / q) == value:
            return Fraction(p, q)
    return shortest


def whole_multiples(numbers: Iterable[Fraction]) -> list[int]:
    """The numbers times the least common multiple of their denominators."""
    ratios = [number.as_integer_ratio() for number in numbers]
    common = math.lcm(*{denominator for _, denominator in ratios})
    return [numerator * (common // denominator) for numerator, denominator in ratios]


def nearest_float(number: Extended) -> float:
    """The nearest float, which is infinite past the range of floats."""
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def extended_text(number: Extended) -> str:
    """As `exact_text`, with sympy's `oo` for infinity."""
    return exact_text(number) if isinstance(number, Fraction) else "oo" if number > 0 else "-oo"


def exact_text(number: Fraction) -> str:
    """`-1/3` or `2`, at any length (`str` refuses integers of more than 4,300 digits)."""
    numerator = f"{Decimal(number.numerator):f}"
    return numerator if number.denominator == 1 else f"{numerator}/{Decimal(number.denominator):f}"


def decimal_text(number: Fraction, digits: int = 6) -> str:
    """A rounded decimal, also for numbers beyond the range of floats."""
    context = Context(prec=digits)
    rounded = context.divide(Decimal(number.numerator), Decimal(number.denominator)).normalize(context)
    return f"{rounded:f}" if -5 < rounded.adjusted() < digits else f"{rounded:e}"


def bound_above(number: Fraction) -> Fraction:
    """Rounded up to three digits."""
    return Fraction(Context(3, ROUND_CEILING).divide(*number.as_integer_ratio()))


def distribution(place: str, values: Sequence[object]) -> tuple[Fraction, ...]:
    """Probabilities that sum to exactly 1. A sum that is off by rounding alone is normalised."""
    row = [exact_at(place, value, limits.ANSWER_DIGITS) for value in values]
    ratios = [probability.as_integer_ratio() for probability in row]
    if any(top < 0 for top, _ in ratios):
        raise InputError(f"{place}: the probability {decimal_text(min(row))} is negative. Use numbers from 0 to 1.")
    common = math.lcm(*(bottom for _, bottom in ratios))
    if sum(top * (common // bottom) for top, bottom in ratios) == common:
        return tuple(row)
    total = sum(row, Fraction(0))
    if abs(total - 1) >= _rounding_allowance(row):
        raise InputError(f"{place}: the probabilities sum to {decimal_text(total, 9)}. Make them sum to 1.")
    return tuple(probability / total for probability in row)


def _rounding_allowance(row: Sequence[Fraction]) -> Fraction:
    single_precision = Fraction(1, 10**6)
    for places in range(2, 9):
        if all(10**places % probability.denominator == 0 for probability in row):
            half_units = Fraction(sum(probability > 0 for probability in row), 2 * 10**places)
            return min(max(half_units, single_precision), Fraction(1, 50))
    return single_precision


def whole_number(name: str, value: object, least: int, most: int) -> int:
    """Also takes 1e6, which is how people write run lengths."""
    if isinstance(value, int | float | np.integer) and least <= value <= most and value % 1 == 0:
        return int(value)
    raise InputError(f"{name} is {quoted(value).removesuffix('.0')}. Give a whole number from {least} to {most:,}.")


def whole_setting(name: str, value: object, most: int) -> int:
    """A `whole_number` from 0, which may come as text."""
    number = exact_at(name, value)
    return whole_number(name, number.numerator if number.denominator == 1 else str(value), 0, most)


def chances(place: str, values: Sequence[object]) -> tuple[Fraction, ...]:
    """As `distribution`, for a move of chance: decimals are the simple fractions that they round, if those sum to 1.

    Decimals that are shorter than a float's and sum to 1 are meant as they stand.

    >>> chances("", ["0.1666666666666667", "0.8333333333333333"])
    (Fraction(1, 6), Fraction(5, 6))
    """
    row = [exact_at(place, value, limits.ANSWER_DIGITS) for value in values]
    places = list(map(_trusted_places, values))
    if any(places) and (max(places) >= _FLOAT_PLACES or sum(row) != 1):
        simple = list(map(_unrounded, row, places))
        row = simple if sum(simple) == 1 else row
    return distribution(place, row)


def _trusted_places(value: object) -> int:
    """How many decimal places can be trusted, or 0 for a number that is not a decimal."""
    if isinstance(value, Fraction):
        return 0
    try:
        text = float_text(value) if isinstance(value, float | np.floating) else str(value)
        _, digits, exponent = Decimal(text).as_tuple()
    except ArithmeticError:
        return 0
    places = max(0, -int(exponent))
    return min(places, _FLOAT_PLACES) if len(digits) <= _FLOAT_DIGITS else places


def _unrounded(number: Fraction, places: int) -> Fraction:
    """The denominator has at most a third of the digits, so that a fit is seldom a coincidence. Nothing becomes 0."""
    simple = number.limit_denominator(round(10 ** (min(places, _FLOAT_PLACES) / 3)))
    return simple if places and simple and abs(simple - number) * 10**places < 1 else number
