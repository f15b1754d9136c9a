"""Step sizes, and other parameters that change with the number of the step: k from 0, or n from 1.

A tabular learner counts visits with those. t is the step of the run, from 1, for every learner.
"""

import ast
import math
import re
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.errors import InputError, quoted
from nashcheck.core.numbers import NUMBER, decimal_text, exact_at

_AMOUNT = r"[0-9]*\.?[0-9]+(?:e[+-]?[0-9]+)?"
_FORM = re.compile(
    rf"(?:(?P<scale>{_AMOUNT})(?P<operator>[*/]?))?(?P<root>sqrt)?"
    rf"(?:\((?P<index>[kn])(?:\+(?P<offset>{_AMOUNT}))?\)|(?P<bare>[kn]))"
    rf"(?:\^(?:(?P<power>-?{_AMOUNT})|\((?P<bracketed>-?{_AMOUNT}(?:/[0-9]+)?)\)))?"
)
_COUNTERS = {"k": 0, "n": 1, "t": 1}
_COUNTER = re.compile(r"(?<![^\W\d])[knt](?!\w)", re.IGNORECASE)
_OPERATORS: dict[type, np.ufunc] = {
    ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.MatMult: np.multiply, ast.Div: np.divide,
    ast.Pow: np.power, ast.USub: np.negative, ast.UAdd: np.positive,
}  # fmt: skip
_FUNCTIONS: dict[str, np.ufunc] = {
    "exp": np.exp, "log": np.log, "sqrt": np.sqrt, "cos": np.cos, "floor": np.floor, "min": np.minimum,
    "max": np.maximum,
}  # fmt: skip
# So many steps are added up one by one, and the rest as an integral.
_SUMMED = 10_000


class NoScheduleError(InputError):
    """Text that is not written as a schedule is."""


@dataclass(frozen=True)
class Schedule:
    """The step size `scale * (k + offset) ** -power` at step k = 0, 1, 2, ..."""

    scale: Fraction
    offset: Fraction = Fraction(1)
    power: Fraction = Fraction(0)

    def sizes(self, start: int, stop: int) -> Floats:
        if not self.power:
            return np.full(stop - start, float(self.scale))
        return float(self.scale) * (np.arange(start, stop) + float(self.offset)) ** -float(self.power)

    def total(self, steps: int) -> float:
        head, scale, offset, power = min(steps, _SUMMED), float(self.scale), float(self.offset), float(self.power)
        low, high = head + offset - 0.5, steps + offset - 0.5
        rest = math.log(high / low) if power == 1 else (high ** (1 - power) - low ** (1 - power)) / (1 - power)
        return float(self.sizes(0, head).sum() + scale * rest)

    def __str__(self) -> str:
        scale, offset, power = (decimal_text(number, 12) for number in (self.scale, self.offset, self.power))
        if not self.power:
            return scale
        if self.power == 1:
            return f"{scale}/(k+{offset})"
        return f"{'' if self.scale == 1 else scale + '*'}(k+{offset})^-{power}"


class FormulaSchedule:
    """Any formula in k, n or t for the parameter `name`, in floats. No proof covers one.

    A value below `least` is refused, as is one that is not finite.

    >>> FormulaSchedule("rate", "max(2^-k, 1/4)").sizes(0, 4).tolist()
    [1.0, 0.5, 0.25, 0.25]
    """

    def __init__(self, name: str, text: str, least: float = -math.inf) -> None:
        from nashcheck.games.parametric.expressions import syntax_tree  # It loads sympy.

        self.name, self._text, self._least = name, text.strip(), least
        try:
            self._tree, self._atoms = syntax_tree(text.lower())
            self.first = self.at(0)
        except (SyntaxError, RecursionError, MemoryError):
            raise _not_a_schedule(name, text) from None
        self.counters = _COUNTERS.keys() & self._atoms

    def sizes(self, start: int, stop: int) -> Floats:
        values = self._values(steps := np.arange(start, stop, dtype=float))
        for i in np.flatnonzero(~(np.isfinite(values) & (values >= self._least)))[:1]:
            wanted = "positive" if self._least > 0 else "finite" + " and not negative" * (self._least == 0)
            raise InputError(
                f"{self.name}: {quoted(self._text)} is {values[i]:g} at k = {steps[i]:,.0f}, and must be {wanted}. "
                "k counts from 0 and n from 1, and max(1e-9, ...) gives a floor."
            )
        return values

    def at(self, step: int) -> float:
        return float(self.sizes(step, step + 1)[0])

    def changes_after(self, steps: int) -> bool:
        """Whether it will still move by more than a thousandth, within a million times as many steps."""
        later = self._values(steps * np.geomspace(1, 1e6, 100))
        return bool(np.ptp(later[np.isfinite(later)]) > abs(later[0]) / 1000) if np.isfinite(later[0]) else False

    def total(self, steps: int) -> float:
        """Past where it is valid, it adds nothing."""
        marks = np.r_[np.arange(min(steps, _SUMMED)), np.geomspace(min(steps, _SUMMED), steps, _SUMMED)]
        return float(np.fmax(self._values(marks[:-1]), 0) @ np.diff(marks))

    def _values(self, k: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.zeros(len(k)) + self._value(self._tree, k)

    def _value(self, node: ast.expr, k: Floats) -> Floats | float:
        match node:
            case ast.Name(name) if (atom := self._atoms[int(name[1:])]) in _COUNTERS or NUMBER.fullmatch(atom):
                return k + _COUNTERS[atom] if atom in _COUNTERS else float(atom)
            case ast.UnaryOp(operator, operand):
                function, parts = _OPERATORS.get(type(operator)), [operand]
            case ast.BinOp(left, operator, right):
                function, parts = _OPERATORS.get(type(operator)), [left, right]
            case ast.Call(ast.Name(name), parts, []):
                function = _FUNCTIONS.get(self._atoms[int(name[1:])])
            case _:
                raise SyntaxError
        if function is None or function.nin != len(parts):
            raise SyntaxError
        return np.asarray(function(*(self._value(part, k) for part in parts)))

    def __str__(self) -> str:
        return self._text


def is_scheduled(value: object) -> bool:
    """Whether a setting is text that names the number of the step."""
    return isinstance(value, str) and bool(_COUNTER.search(value))


def listed_values(text: str) -> list[str]:
    """Split at the commas, apart from those in a formula's brackets.

    >>> listed_values("1, max(1/n, min(k, 2))")
    ['1', 'max(1/n, min(k, 2))']
    """
    parts: list[str] = []
    for part in text.split(","):
        parts.append(f"{parts.pop()},{part}" if parts and parts[-1].count("(") > parts[-1].count(")") else part)
    return [part.strip() for part in parts]


def _not_a_schedule(place: str, value: str) -> NoScheduleError:
    return NoScheduleError(
        f"{place}: {quoted(value)} is not a schedule. Write 0.02, 1/(k+1) or exp(-4e-6*k), with numbers, k, n, t, "
        f"+ - * / ^, {', '.join(_FUNCTIONS)}."
    )


def schedule(place: str, value: object) -> Schedule:
    """A `step_schedule` that can be analysed."""
    if isinstance(found := step_schedule(place, value), FormulaSchedule):
        raise InputError(
            f"{place}: the analysis takes a constant or a falling power, such as 3*(k+100)^-0.6, and not "
            f"{quoted(value)}. verify can still run it."
        )
    return found


def step_schedule(place: str, value: object, least: float = 0) -> Schedule | FormulaSchedule:
    """Reads `0.02`, `1/(k+1)`, `3*(k+100)^-0.6` or `1/sqrt(n)` as a `Schedule`, and any other formula as it stands.

    >>> str(step_schedule("step", "n^-0.55"))
    '(k+1)^-0.55'
    """
    if isinstance(value, Schedule):
        return value
    if not isinstance(value, str) or NUMBER.fullmatch(value.strip()):
        found = Schedule(exact_at(place, value))
    else:
        text = "1/(k+1)" if value.lower() == "harmonic" else "".join(value.lower().split())
        match = _FORM.fullmatch(text.replace("**", "^").replace("−", "-")[:200])
        if not (match or is_scheduled(value)):
            raise _not_a_schedule(place, value)
        if not match:
            return FormulaSchedule(place, value, least)
        power = exact_at(place, match["power"] or match["bracketed"] or 1) / (2 if match["root"] else 1)
        if (power := power if match["operator"] == "/" else -power) < 0:
            return FormulaSchedule(place, value, least)
        offset = exact_at(place, match["offset"] or 0) + ((match["index"] or match["bare"]) == "n")
        if not offset:
            raise InputError(f"{place}: k counts from 0, so {quoted(value)} divides by zero. Write (k+1) for k.")
        found = Schedule(exact_at(place, match["scale"] or 1), offset, power)
    if not (1e-300 < found.scale < 1e300 and 1e-9 < found.offset < 1e100 and 0 <= found.power <= 10):
        raise InputError(f"{place}: {quoted(value)} must be positive, and of moderate size.")
    return found
