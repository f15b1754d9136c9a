"""One step of a rule for every action, compiled for the kernel to call.

The state `s` has a column for each action, and a row for each field of a Signal, the temperature and each parameter.
Parameters are read from there, so one compilation serves all their values. A rule for one action goes to numba as it
is written, if numba takes it. Any other is traced with sympy, and its expressions are printed as code.
"""

import math
from collections import namedtuple
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate
from typing import Any, TypeAlias, cast

import numba

from nashcheck.core.compiled import inlined
from nashcheck.core.errors import InputError
from nashcheck.learners.flow import Flow, PolicyRule, Values, probe
from nashcheck.learners.kernel import TEMPERATURE, UPDATE, R, Z
from nashcheck.learners.primitives import span
from nashcheck.learners.rules import Rule, Signal

Update: TypeAlias = Callable[..., float]


def compiled_update(flow: Flow, counts: Sequence[int], values: Sequence[Values]) -> Update:
    """For populations with these numbers of actions. The result returns the size of the state, to reveal overflow."""
    names, update = tuple(flow.unset), None
    cells = {name: "h" if name == "step" else f"s[{TEMPERATURE + 1 + row}, i]" for row, name in enumerate(names)}
    if not isinstance(flow.rule, PolicyRule):
        signal = ", ".join(f"s[{row}, i]" for row in range(TEMPERATURE))
        call = f"dz0, dr0 = rule(Signal({signal}), Parameters({', '.join(cells.values())}))"
        # numba freezes the globals that a rule reads, so the probe's rates are part of the cache's key.
        update = _compiled(_loop("span(0, actions)", [call], 1), names, flow.rule, probe(flow.rule))
    if update is None:
        from nashcheck.learners.tracing import printed

        loops = ""
        for low, count, own in zip(accumulate(counts, initial=0), counts, values, strict=False):
            width = count if isinstance(flow.rule, PolicyRule) else 1
            loops += _loop(f"range({low}, {low + count}, {width})", printed(flow, width, cells, own), width)
        update = _compiled(loops, names)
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
def _compiled(loops: str, names: tuple[str, ...], rule: Rule | None = None, _key: object = None) -> Update | None:
    """None if numba refuses it."""
    scope: dict[str, Any] = {"math": math, "carray": numba.carray, "span": span, "Signal": Signal}
    state = f"s, size = carray(pointer, ({TEMPERATURE + 1 + len(names)}, actions)), 0.0"
    with suppress(Exception):
        scope |= {"rule": rule and inlined(rule), "Parameters": namedtuple("Parameters", names, rename=True)}
        exec(f"def update(pointer, actions, h):\n  {state}{loops}\n  return size", scope)  # noqa: S102
        return cast(Update, numba.cfunc(UPDATE, error_model="numpy")(scope["update"]))
    return None
