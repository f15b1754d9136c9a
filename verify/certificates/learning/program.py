"""A learning rule as a straight-line program, and its interpreter for any kind of number.

A line is `NAME = A`, `NAME = A + B` (or - * /), `NAME = exp A` or `NAME = log A`. An operand is an exact number, an
earlier NAME, the step size h, or a letter and an action's index: its score z0, memory r0, probability x0 or payoff u0.
The lines dz0, dr0, dz1, ... give the rates, and t0, t1, ... hold what comes between.
"""

import operator
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from flint import fmpq

from nashcheck.core.errors import quoted
from nashcheck.core.numbers import exact
from nashcheck.verify.certificates.chain_values import rational

T = TypeVar("T")
MOST_LINES = 2000
_LINE = re.compile(r"(t[0-9]+|d[zr][0-9]+) = (?:(\S+) ([-+*/]) (\S+)|(?:(exp|log) )?(\S+))")
_INPUT = re.compile(r"h|[a-ce-su-z][0-9]+")
_OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "exp": operator.methodcaller("exp"),
    "log": operator.methodcaller("log"),
    "": lambda value: value,
}


class Line(NamedTuple):
    operation: str
    operands: tuple[str | fmpq, ...]


class Program:
    """The rule of a player with `count` actions.

    The memory `moves` if the rates of the scores read it and its own rates are not plain zeros. Otherwise it is a
    constant or has no effect, and its rates are left out. `reads` has the letters that the remaining lines read.
    """

    def __init__(self, text: Sequence[str], count: int) -> None:
        if len(text) > MOST_LINES:
            raise ValueError(f"the rule has more than {MOST_LINES} lines")
        self.count, self.lines = count, _parsed(text)
        self.dz, self.dr = ([f"d{letter}{i}" for i in range(count)] for letter in "zr")
        if {name for name in self.lines if name[0] == "d"} != {*self.dz, *self.dr}:
            raise ValueError("the rule does not give two rates for each of the player's actions")
        still = all(self.lines[name] == Line("", (fmpq(0),)) for name in self.dr)
        self.moves = not still and any(name[0] == "r" for name in self._needed(self.dz))
        self.dr = self.dr if self.moves else []
        needed = self._needed(self.dz + self.dr)
        self.lines = {name: line for name, line in self.lines.items() if name in needed}
        self.reads = {name[0] for name in needed - self.lines.keys()}
        self.functions = sum(line.operation in ("exp", "log") for line in self.lines.values())

    def _needed(self, outputs: list[str]) -> set[str]:
        needed = set(outputs)
        for name, line in reversed(self.lines.items()):
            if name in needed:
                needed.update(operand for operand in line.operands if isinstance(operand, str))
        return needed

    def rates(self, number: Callable[[fmpq], T], h: T, **rows: Sequence[T]) -> tuple[list[T], list[T]]:
        """Those of z and of r, given a row for each letter. `number` makes a constant of the same kind."""
        values = {"h": h} | {f"{letter}{i}": value for letter, row in rows.items() for i, value in enumerate(row)}
        try:
            for name, (operation, operands) in self.lines.items():
                values[name] = _OPERATIONS[operation](
                    *(values[a] if isinstance(a, str) else number(a) for a in operands)
                )
        except KeyError as error:
            raise ValueError(f"the rule reads {error.args[0]}, which has no value here") from None
        return [values[name] for name in self.dz], [values[name] for name in self.dr]


def _parsed(text: Sequence[str]) -> dict[str, Line]:
    lines: dict[str, Line] = {}
    for written in text:
        match = _LINE.fullmatch(written)
        if not match or match[1] in lines:
            raise ValueError(f"{quoted(written)} is not a line of a rule, or assigns a name twice")
        words = (match[2], match[4]) if match[3] else (match[6],)
        operands = tuple(word if word in lines or _INPUT.fullmatch(word) else rational(exact(word)) for word in words)
        lines[match[1]] = Line(match[3] or match[5] or "", operands)
    return lines


# Every run of an experiment has the same rule.
program = lru_cache(maxsize=64)(Program)
