"""Figures that are drawn only when a page needs them."""

from importlib import import_module
from typing import Any

from nashcheck.reports.document import Figure


def plot(name: str, caption: str, *arguments: Any) -> Figure:
    """`name` is a function in `nashcheck.reports.plots`, as in `nash_conv.nash_conv`."""
    module, function = name.split(".")
    return Figure(lambda: getattr(import_module(f"nashcheck.reports.plots.{module}"), function)(*arguments), caption)
