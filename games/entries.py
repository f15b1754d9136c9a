"""A game's payoffs, chances and discount. Each is an exact number, or a sympy expression in the game's parameters.

Nothing here loads sympy: a formula can only have come from a caller who did.
"""

import sys
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from nashcheck.core import limits
from nashcheck.core.arrays import Exact, exact_array, is_list
from nashcheck.core.errors import InputError, quoted
from nashcheck.core.numbers import distribution, exact

if TYPE_CHECKING:
    import sympy

Slot: TypeAlias = "Fraction | sympy.Expr"
Substitution: TypeAlias = Callable[[Slot], Slot]


class Entries(NamedTuple):
    """Each can be walked once."""

    payoffs: Iterable[Slot] = ()
    chances: Iterable[Slot] = ()
    discounts: Iterable[Slot] = ()


def is_formula(value: object) -> bool:
    sympy = sys.modules.get("sympy")
    return sympy is not None and isinstance(value, sympy.Expr) and bool(value.free_symbols)


def entry(value: object, digits: int = limits.DIGITS) -> Slot:
    """As `exact`, but a formula stays one."""
    sympy = sys.modules.get("sympy")
    if sympy is None or not isinstance(value, sympy.Expr):
        return exact(value, digits)
    from nashcheck.core.programs.symbols import checked_formula

    formula = checked_formula(value)
    return formula if formula.free_symbols else exact(formula, digits)


def entry_at(place: str, value: object, digits: int = limits.DIGITS) -> Slot:
    try:
        return entry(value, digits)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def entry_array(place: str, nested: object) -> Exact:
    """As `exact_array`, which is faster and so is tried first. It also takes formulas, and sympy's matrices."""
    try:
        return exact_array(place, nested)
    except InputError:
        if "sympy" not in sys.modules:
            raise
    tables = list(map(_unwrapped, nested)) if is_list(nested) else _unwrapped(nested)
    return exact_array(place, tables, entry)


def _unwrapped(table: object) -> object:
    return table.tolist() if isinstance(table, sys.modules["sympy"].MatrixBase) else table


def total(entries: Iterable[Slot]) -> Slot:
    """Their sum, which is a number if it is the same for all values of the parameters."""
    added: Slot = sum(entries, Fraction(0))
    return added if isinstance(added, Fraction) else entry(added.cancel())


def chance_entries(
    place: str, values: Sequence[object], read: Callable[[str, Sequence[object]], Sequence[Fraction]] = distribution
) -> tuple[Slot, ...]:
    """Numbers are left to `read`. With a formula among them, the sum must be 1 for all values of the parameters."""
    if not any(map(is_formula, values)):
        return tuple(read(place, values))
    row = tuple(entry_at(place, value) for value in values)
    for chance in row:
        if isinstance(chance, Fraction) and not 0 <= chance <= 1:
            raise InputError(f"{place}: a probability is {chance}. Use numbers from 0 to 1.")
    if (added := total(row)) != 1:
        raise InputError(
            f"{place}: the probabilities sum to {quoted(str(added))}. Make them sum to 1 for all values of the "
            "parameters, as p and 1 - p do."
        )
    return row
