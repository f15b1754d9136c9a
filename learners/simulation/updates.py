"""One step of a rule for every action, compiled for the kernel to call.

The state `s` has a column for each action, and a row for each field of a Signal but n, the temperature and each
parameter. Parameters are read from there, so one compilation serves all their values and schedules. The last row has
the number of actions at each column's decision point. A rule for one action goes to numba as it is written, if numba
takes it, and the standard dynamics have loops. Any other is transcribed, and its program is printed as code. Nothing is
compiled from code that is not pure.
"""

import inspect
import math
from collections import defaultdict, namedtuple
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeAlias, cast

import numba
import numpy as np

from nashcheck.core.compiled import callback, inlined
from nashcheck.core.errors import InputError
from nashcheck.games.layout import DecisionPoint
from nashcheck.learners.rules.flow import Flow, PolicyRule, Values
from nashcheck.learners.rules.purity import ImpureError, Sealed
from nashcheck.learners.rules.scores import Signal
from nashcheck.learners.simulation.kernel import REACH, TEMPERATURE, UPDATE, R, U, X, Z
from nashcheck.learners.simulation.primitives import span

Update: TypeAlias = Callable[..., float]
_BY_POINT = f"""
  low = 0
  while low < actions:
    high = low + int(s[-1, low])
    rule(s[{X}, low:high], s[{U}, low:high], s[{Z}, low:high], h, {{parameters}})
    low = high
  for i in span(0, actions):
    size += abs(s[{Z}, i])"""


def compiled_update(flow: Flow, points: Sequence[DecisionPoint], values: Sequence[Values]) -> Update | None:
    """For these points, with each player's `values`. The result returns the size of the state, to reveal overflow.

    Those are the ones that stay fixed, with the reach if that does. None if the rule can only be run as it is written.
    """
    names, update = tuple(flow.unset), None
    cells = {name: "h" if name == "step" else f"s[{TEMPERATURE + 1 + row}, i]" for row, name in enumerate(names)}
    if inspect.isfunction(flow.rule):
        signal = ", ".join(f"s[{row}, i]" for row in range(REACH))
        call = f"dz0, dr0 = rule(Signal({signal}, n, s[{REACH}, i]), Parameters({', '.join(cells.values())}))"
        with suppress(ImpureError):
            # numba freezes the constants that a rule reads, so they are part of the cache's key.
            constants = Sealed(flow.rule).constants if flow.is_users_code else None
            update = _compiled(_loop("span(0, actions)", [call], 1), names, flow.rule, constants)
    elif flow.is_revision:
        parameters = ", ".join(cell.replace(" i]", " low]") for cell in cells.values())
        update = _compiled(_BY_POINT.format(parameters=parameters), names, flow.function)
    if update is None:
        from nashcheck.learners.rules import tracing
        from nashcheck.learners.rules.equations import printed

        cells[tracing.REACH] = f"s[{REACH}, i]"
        # Points that are alike share their code, which loops over their first columns.
        alike: dict[tuple[int, int], list[int]] = defaultdict(list)
        low = 0
        for point in points:
            count = len(point.actions)
            if not isinstance(flow.rule, PolicyRule):
                alike[point.player, 1] += range(low, low + count)
            elif count > 1:
                alike[point.player, count].append(low)
            low += count
        try:
            loops = "".join(
                _loop(f"firsts{group}", printed(flow, width, cells, values[k]), width)
                for group, (k, width) in enumerate(alike)
            )
        except tracing.UntraceableError:
            return None
        update = _compiled(loops, names, firsts=tuple(map(tuple, alike.values())))
    if update is None:
        raise InputError(f"{flow.name} cannot be compiled. Use real arithmetic, exp, log, Max, Piecewise and the like.")
    return update


def _loop(firsts: str, lines: list[str], width: int) -> str:
    """For each i of `firsts`, runs `lines`, and then steps `width` columns from i by the rates that they assign."""
    for a in range(width):
        z, r = (f"s[{row}, i + {a}]" if a else f"s[{row}, i]" for row in (Z, R))  # A sum would make i signed.
        lines = [*lines, f"{z} += h * dz{a}; {r} += h * dr{a}; size += abs({z}) + abs({r})"]
    return f"\n  for i in {firsts}:" + "".join(f"\n    {line}" for line in lines)


@lru_cache(maxsize=256)
def _compiled(
    loops: str,
    names: tuple[str, ...],
    rule: Callable[..., object] | None = None,
    constants: object = None,
    firsts: Sequence[Sequence[int]] = (),
) -> Update | None:
    """None if numba refuses it. A user's rule has `constants`; a built-in one is kept on disk."""
    scope: dict[str, Any] = {"__name__": __name__, "math": math, "carray": numba.carray, "span": span, "Signal": Signal}
    scope |= {f"firsts{group}": np.array(columns) for group, columns in enumerate(firsts)}
    state = f"s, size = carray(pointer, ({TEMPERATURE + 2 + len(names)}, actions)), 0.0"
    with suppress(Exception):
        scope |= {"rule": rule and inlined(rule), "Parameters": namedtuple("Parameters", names, rename=True)}
        source = f"def update(pointer, actions, h, n):\n  {state}{loops}\n  return size"
        exec(compile(source, __file__, "exec"), scope)  # noqa: S102
        is_fixed = inspect.isfunction(rule) and constants is None and not rule.__closure__
        key = f"{rule.__module__} {rule.__code__.co_firstlineno} {names} {source}" if rule and is_fixed else None
        return cast(Update, callback(scope["update"], UPDATE, key))
    return None
