"""Tick labels as plain text, such as 10⁻³. Setting them as formulas takes half of the time of drawing a figure."""

import re

from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatterSciNotation, ScalarFormatter

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def _as_text(formula: str) -> str:
    """A label that is not a number with at most one power stays as it is."""
    found = re.fullmatch(r"\$\\mathdefault\{([^^{}]*)(?:\^\{(-?\d+)\})?\}\$", formula)
    if not found:
        return formula
    number = found[1].replace(r"\times", "\N{MULTIPLICATION SIGN}") + (found[2] or "").translate(_RAISED)
    return formula if "\\" in number else number


class _PlainNumbers(ScalarFormatter):
    def __call__(self, x: float, pos: int | None = None) -> str:
        return _as_text(super().__call__(x, pos))


class _PlainPowers(LogFormatterSciNotation):
    def __call__(self, x: float, pos: int | None = None) -> str:
        return _as_text(super().__call__(x, pos))


_PLAIN = {ScalarFormatter: _PlainNumbers, LogFormatterSciNotation: _PlainPowers}


def write_ticks_as_text(canvas: Figure) -> None:
    """A formatter that a plot chose for itself stays."""
    for axis in (axis for axes in canvas.axes for axis in (axes.xaxis, axes.yaxis)):
        if plain := _PLAIN.get(type(axis.get_major_formatter())):
            axis.set_major_formatter(plain())
        if plain := _PLAIN.get(type(axis.get_minor_formatter())):
            axis.set_minor_formatter(plain())
