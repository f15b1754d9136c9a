"""Figures that are drawn only when a page needs them."""

from importlib import import_module
from typing import Any, cast

from nashcheck.reports.document import Figure, FigureName

# Any other figure is named as its function is.
_NAMES = {"compared_nash_conv": "nash_conv", "curves": "nash_conv", "diagram": "bifurcations"}


def plot(name: str, caption: str, *arguments: Any) -> Figure:
    """`name` is a function in `nashcheck.reports.plots`, as in `nash_conv.nash_conv`."""
    module, function = name.split(".")
    key = cast(FigureName, _NAMES.get(function, function))
    return Figure(
        lambda: getattr(import_module(f"nashcheck.reports.plots.{module}"), function)(*arguments), caption, key
    )
