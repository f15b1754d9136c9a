"""A learning rule at one decision point as a straight-line program, and its interpreter for any kind of number.

A line is `NAME = A`, `NAME = A + B` (or - * / ^), or a function and its operands, as in `NAME = exp A` and
`NAME = max A B`; `arithmetic.OPERATIONS` has them all. An operand is an exact number, an earlier NAME, or an input:

    z0, x0, u0     an action's score, probability and payoff, by its index
    r0             a number in the memory, which may hold any number of them
    p0             a parameter that was left as a symbol
    h, n           the size of this step, and how many came before it

The lines dz0, dz1, ... and dr0, dr1, ... give the rates, and t0, t1, ... hold what comes between.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

from nashcheck.core.errors import quoted
from nashcheck.core.numbers import exact, exact_text
from nashcheck.core.programs.arithmetic import OPERATIONS, RATIONAL, Arithmetic, Row, Scalar

# The maps from scores to a policy that a program may go with.
ChoiceName: TypeAlias = Literal["softmax", "argmax", "positive part", "proportional", "projection"]
_NAME = re.compile(r"t[0-9]+|d[zr][0-9]+")
_INPUT = re.compile(r"[hn]|[zrxupwkm](0|[1-9][0-9]{0,5})")
_INFIX = (*RATIONAL, "^")
# These are always defined, so every kind of number does them by its own operators.
_TOTAL = {"": lambda operand, _: operand} | {sign: RATIONAL[sign] for sign in "+-*"}


class Line(NamedTuple):
    operation: str
    operands: tuple[str | Fraction, ...]

    def __str__(self) -> str:
        words = [word if isinstance(word, str) else exact_text(word) for word in self.operands]
        words.insert(self.operation in _INFIX, self.operation)
        return " ".join(filter(None, words))


class _Registers(NamedTuple):
    """A program as it is run. Its values are numbered: the constants, the inputs, and then the lines."""

    constants: list[Fraction]
    inputs: list[tuple[str, int]]
    steps: list[tuple[Callable[[Scalar, Scalar], Scalar] | None, str, list[int]]]
    outputs: list[int]


class Program:
    """`dz` and `dr` name the lines of the rates, and only lines that those need are kept.

    `reads` has the letters of the inputs that they read. `functions` counts the lines that are not rational.
    """

    def __init__(self, lines: Mapping[str, Line]) -> None:
        self.dz, self.dr = ([f"{d}{i}" for i in range(sum(name[:2] == d for name in lines))] for d in ("dz", "dr"))
        if not self.dz or not lines.keys() >= {*self.dz, *self.dr}:
            raise ValueError("the rule does not give two rates for each of the player's actions")
        needed = needed_by(lines, self.dz + self.dr)
        self.lines = {name: line for name, line in lines.items() if name in needed}
        self.count, self.reads = len(self.dz), {name[0] for name in needed - lines.keys()}
        self.functions = sum(line.operation not in ("", *RATIONAL) for line in self.lines.values())

    @classmethod
    def parse(cls, text: Iterable[str]) -> "Program":
        lines: dict[str, Line] = {}
        for written in text:
            name, _, rest = written.partition(" = ")
            words = rest.split(" ")
            operation = "" if len(words) == 1 else words.pop(words[1] in _INFIX)
            if not _NAME.fullmatch(name) or name in lines or OPERATIONS.get(operation) != len(words):
                raise ValueError(f"{quoted(written)} is not a line of a rule, or assigns a name twice")
            lines[name] = Line(operation, tuple(w if w in lines or _INPUT.fullmatch(w) else exact(w) for w in words))
        return cls(lines)

    @property
    def text(self) -> tuple[str, ...]:
        return tuple(f"{name} = {line}" for name, line in self.lines.items())

    @cached_property
    def essential(self) -> "Program":
        """Without the rates of a memory that is a constant, or that has no effect on the scores."""
        still = all(self.lines[name] == Line("", (Fraction(0),)) for name in self.dr)
        needed = needed_by(self.lines, self.dz)
        if needed.intersection(self.dr) or (not still and any(name[0] == "r" for name in needed)):
            return self
        return Program({name: line for name, line in self.lines.items() if name in needed})

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_registers"}

    @cached_property
    def _registers(self) -> _Registers:
        words = dict.fromkeys(word for line in self.lines.values() for word in line.operands if word not in self.lines)
        constants = [word for word in words if isinstance(word, Fraction)]
        inputs = [word for word in words if isinstance(word, str)]
        index = {word: i for i, word in enumerate([*constants, *inputs, *self.lines])}
        steps = [(_TOTAL.get(sign), sign, [index[word] for word in operands]) for sign, operands in self.lines.values()]
        sources = [(word[0], int(word[1:] or 0)) for word in inputs]
        return _Registers(constants, sources, steps, [index[name] for name in self.dz + self.dr])

    def rates(
        self, arithmetic: Arithmetic, *, h: Scalar = None, n: Scalar = None, **rows: Row
    ) -> tuple[list[Scalar], list[Scalar]]:
        """Those of z and of r, given a row for each letter. A rate that reads no input is a bare constant."""
        constants, inputs, steps, outputs = self._registers
        rows |= {letter: [value] for letter, value in (("h", h), ("n", n)) if value is not None}
        values = list(map(arithmetic.constant, constants))
        for letter, i in inputs:
            if i >= len(rows.get(letter, ())):
                raise ValueError(f"the rule reads {letter}{'' if letter in 'hn' else i}, which has no value here")
            values.append(rows[letter][i])
        for total, operation, at in steps:
            if total:
                value = total(values[at[0]], values[at[-1]])
            else:
                value = arithmetic.apply(operation, *[values[i] for i in at])
            values.append(arithmetic.bounded(value))
        rates = [values[i] for i in outputs]
        return rates[: self.count], rates[self.count :]


def needed_by(lines: Mapping[str, Line], outputs: Iterable[str]) -> set[str]:
    """The outputs, and every line and input that they read."""
    needed = set(outputs)
    for name, line in reversed(list(lines.items())):
        if name in needed:
            needed.update(operand for operand in line.operands if isinstance(operand, str))
    return needed
