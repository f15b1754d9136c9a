"""The probabilities of a move of chance, which people and programs write as rounded decimals."""

from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction

from nashcheck.core import limits
from nashcheck.core.numbers import distribution, exact_at

# A float is right to this many places, though it is printed with up to this many digits.
_FLOAT_PLACES, _FLOAT_DIGITS = 15, 17


def chances(place: str, values: Sequence[object]) -> tuple[Fraction, ...]:
    """As `distribution`, but decimals are the simple fractions that they round, if those sum to exactly 1.

    Decimals that are shorter than a float's and sum to 1 are meant as they stand.

    >>> chances("", ["0.1666666666666667", "0.8333333333333333"])
    (Fraction(1, 6), Fraction(5, 6))
    """
    row = [exact_at(place, value, limits.ANSWER_DIGITS) for value in values]
    places = list(map(_places, values))
    if any(places) and (max(places) >= _FLOAT_PLACES or sum(row) != 1):
        simple = list(map(_unrounded, row, places))
        row = simple if sum(simple) == 1 else row
    return distribution(place, row)


def _places(value: object) -> int:
    """How many decimal places can be trusted, or 0 for a number that is not a decimal."""
    try:
        _, digits, exponent = Decimal("" if isinstance(value, Fraction) else str(value)).as_tuple()
    except ArithmeticError:
        return 0
    places = max(0, -int(exponent))
    return min(places, _FLOAT_PLACES) if len(digits) <= _FLOAT_DIGITS else places


def _unrounded(number: Fraction, places: int) -> Fraction:
    """The denominator has at most a third of the digits, so that a fit is seldom a coincidence. Nothing becomes 0."""
    simple = number.limit_denominator(round(10 ** (min(places, _FLOAT_PLACES) / 3)))
    return simple if places and simple and abs(simple - number) * 10**places < 1 else number
