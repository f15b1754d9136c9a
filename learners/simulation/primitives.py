"""Compiled pieces that the simulators share. Each works in place on the entries from `low` up to `high`."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba import types
from numba.extending import intrinsic

from nashcheck.core.arrays import Floats, Indices
from nashcheck.core.compiled import inlined, nested

F = TypeVar("F", bound=Callable[..., bool])
_FILLS: dict[type, Callable[..., bool]] = {}


def fills(kind: type, *, inline: bool = True) -> Callable[[F], F]:
    """Makes a compiled function the `fill_values` of the workspaces of that class.

    A call would take much of a cheap step's time. A dear function is not worth compiling again to be `inline`.
    """

    def register(function: Any) -> Any:
        _FILLS[kind] = nested(function.py_func, inline=True) if inline else function
        return function

    return register


def _calling(function: object) -> Callable[..., object]:
    """The code of an intrinsic that stands for this function. Unlike an overload, it is not compiled by itself too."""
    return lambda context, builder, signature, given: context.get_function(function, signature)(builder, given)


@intrinsic  # type: ignore[untyped-decorator]
def fill_values(context: Any, workspace: Any, x: object, u: object) -> tuple[object, Callable[..., object]]:
    """`Evaluator.fill` for compiled code, which picks the form's own by the type of the workspace."""
    fill = context.resolve_value_type(_FILLS[workspace.instance_class])
    return context.resolve_function_type(fill, (workspace, x, u), {}), _calling(fill)


@intrinsic  # type: ignore[untyped-decorator]
def span(_context: object, _low: object, _high: object) -> tuple[object, Callable[..., object]]:
    """A range. Unsigned indices spare each access the test for a negative index, which dominates loops this short."""
    return types.RangeType(types.uint64)(types.uint64, types.uint64), _calling(range)


@inlined
def set_all(v: Floats, value: float) -> None:
    """It compiles sooner than `v.fill`."""
    for i in span(0, len(v)):
        v[i] = value


@inlined
def softmax(z: Floats, temperature: float, x: Floats, low: int, high: int) -> None:
    top = -math.inf
    for i in span(low, high):
        top = max(top, z[i])
    total = 0.0
    for i in span(low, high):
        x[i] = math.exp((z[i] - top) / temperature) if z[i] < top else 1.0
        total += x[i]
    for i in span(low, high):
        x[i] /= total


@inlined
def positive_part(z: Floats, x: Floats, low: int, high: int) -> None:
    total = 0.0
    for i in span(low, high):
        total += max(z[i], 0.0)
    for i in span(low, high):
        x[i] = max(z[i], 0.0) / total if total > 0 else 1 / (high - low)


@inlined
def project(x: Floats, low: int, high: int) -> None:
    """The nearest point of the simplex (Michelot, 1986): the level to subtract rises until the same entries stay."""
    top = -math.inf
    for i in span(low, high):
        top = max(top, x[i])
    level, kept = -1.0, high - low + 1
    while True:
        total, count = 0.0, 0
        for i in span(low, high):
            if x[i] - top > level:
                total += x[i] - top
                count += 1
        if count >= kept or count == 0:
            break
        level, kept = (total - 1) / count, count
    for i in span(low, high):
        x[i] = max(x[i] - top - level, 0.0)


@inlined
def sample(x: Floats, low: int, high: int, draw: float) -> int:
    """The index that a uniform `draw` picks. Rounding never picks an entry of probability 0."""
    chosen = low
    for i in span(low, high):
        if x[i] > 0:
            chosen = int(np.int64(i))
            draw -= x[i]
            if draw < 0:
                break
    return chosen


@inlined
def fill_plans(before: Indices, x: Floats, plans: Floats) -> None:
    """`Layout.plans` of one profile, by `Layout.slots_before`. `plans` ends with one more entry, which is 1."""
    for i in span(0, len(x)):
        plans[i] = plans[np.uint64(before[i])] * x[i]
