"""Numbers in sentences, for the reasons of results and for their views."""

from collections.abc import Iterable, Sequence
from decimal import ROUND_CEILING, Context
from fractions import Fraction
from typing import Any, Self

from nashcheck.core.numbers import decimal_text

_LONGEST_WHOLE = 1e12


class Cell(str):
    """Text that keeps the `value` that it shows, for data frames. It is plain text again after any operation.

    LaTeX sets its `parts` one after another. Without parts it is one number or formula, and is set as mathematics.
    """

    value: Any
    parts: Sequence[str]

    def __new__(cls, text: str, value: object = None, parts: Sequence[str] = ()) -> Self:
        cell = super().__new__(cls, text)
        cell.value, cell.parts = value, parts
        return cell


def phrase(value: object, *parts: str) -> str:
    return Cell("".join(parts), value, parts or [""])


def filled(template: str, *cells: str) -> str:
    """A sentence with a cell in place of each {}, so that on paper its formulas are set as mathematics."""
    first, *pieces = template.split("{}")
    parts = [first, *(part for pair in zip(cells, pieces, strict=True) for part in pair)]
    return phrase("".join(parts), *parts)


def joined(separator: str, parts: Iterable[str], value: object = None) -> str:
    """`str.join` for cells. By default the value is the tuple of theirs, or that of the only one."""
    listed = list(parts)
    values = tuple(part.value if isinstance(part, Cell) else part for part in listed)
    value = value if value is not None else values[0] if len(values) == 1 else values
    return phrase(value, *[each for part in listed for each in (separator, part)][1:])


def number(value: Any) -> str:
    """Exact if that is short; a rounded exact number is marked with ≈."""
    return Cell(_number(value), value)


def significant(value: Fraction | float, digits: int = 4) -> str:
    """To so many digits, but a whole part is written out, unless it is too long to read.

    >>> significant(200.4, 2), significant(0.012345), significant(3e20)
    ('200', '0.01235', '3e20')
    """
    text = f"{float(value):.{digits}g}"
    return f"{float(value):.0f}" if "e+" in text and abs(float(value)) < _LONGEST_WHOLE else text.replace("e+", "e")


def whole(value: int) -> str:
    return Cell(f"{value:,}", value)


def _number(value: Any) -> str:
    if value is None:
        return "unknown"
    if isinstance(value, float):
        return significant(value)
    if not isinstance(value, Fraction):
        return (
            str(value)
            if len(str(value)) < 32 or getattr(value, "free_symbols", None)
            else f"≈{significant(float(value), 6)}"
        )
    if abs(value.numerator) < 10**9 and value.denominator < 10**6:
        return str(value)
    rounded = decimal_text(value, 12 if abs(value) > 1 else 6)
    return rounded if Fraction(rounded) == value else f"≈{rounded}"


def rounded_up(bound: float) -> str:
    """A bound that is rounded down is not one."""
    return Cell(significant(float(Context(prec=3, rounding=ROUND_CEILING).create_decimal(repr(bound))), 3), bound)


def numbers(values: Iterable[Fraction | float]) -> str:
    return joined(", ", map(number, values))


def count(amount: int, one: str, many: str = "") -> str:
    return f"{amount:,} {one if amount == 1 else many or one + 's'}"


def tally(counts: Iterable[tuple[str, int]]) -> str:
    return ", ".join(f"{amount} {verdict}" for verdict, amount in counts)
