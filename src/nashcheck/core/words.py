"""Numbers in sentences, for the reasons of results and for their views."""

from collections.abc import Iterable
from decimal import ROUND_CEILING, Context
from fractions import Fraction
from typing import Any

from nashcheck.core.numbers import decimal_text


def number(value: Any) -> str:
    """Exact if that is short; a rounded exact number is marked with ≈."""
    if value is None:
        return "unknown"
    if isinstance(value, float):
        return f"{value:.4g}"
    if not isinstance(value, Fraction):
        return str(value) if len(str(value)) < 32 else f"≈{float(value):.6g}"
    if abs(value.numerator) < 10**9 and value.denominator < 10**6:
        return str(value)
    rounded = decimal_text(value, 12 if abs(value) > 1 else 6)
    return rounded if Fraction(rounded) == value else f"≈{rounded}"


def rounded_up(bound: float) -> str:
    """A bound that is rounded down is not one."""
    return f"{float(Context(prec=3, rounding=ROUND_CEILING).create_decimal(repr(bound))):.3g}"


def numbers(values: Iterable[Fraction | float]) -> str:
    return ", ".join(map(number, values))


def count(amount: int, one: str, many: str = "") -> str:
    return f"{amount:,} {one if amount == 1 else many or one + 's'}"


def tally(counts: Iterable[tuple[str, int]]) -> str:
    return ", ".join(f"{amount} {verdict}" for verdict, amount in counts)
