"""A flow in offsets from a rest point, for the searches that propose claims about it."""

from copy import copy
from fractions import Fraction
from functools import cached_property
from typing import NotRequired, TypedDict

import numpy as np
import sympy
from flint import fmpq

from nashcheck.core.arrays import Floats
from nashcheck.core.errors import UndecidedError
from nashcheck.core.process_state import precision
from nashcheck.core.programs.symbols import SYMBOLS, evaluate
from nashcheck.games.parametric.family import GameFamily
from nashcheck.verify.algebra.rigorous import RIGOROUS, midpoint
from nashcheck.verify.certificates.chain_values import fraction, rational
from nashcheck.verify.certificates.claim import Numbers, Rows
from nashcheck.verify.certificates.dynamics.offsets import OffsetChart
from nashcheck.verify.certificates.flows.claim import MOST_COORDINATES, SmoothChoice
from nashcheck.verify.dynamics.flows.system import LocalSystem, Strategies, sympy_tables
from nashcheck.verify.dynamics.rest_points.local import RestPoint

# Of a number that only proposes a proof, and of the place of a point that is not rational.
_SEARCH_DIGITS, _PLACE_DIGITS = 9, 30


class Head(TypedDict):
    """The fields of a `FlowClaim`: what the flow is, and where."""

    rules: tuple[tuple[str, ...], ...]
    choice: SmoothChoice
    temperature: Numbers | Fraction
    step: NotRequired[Fraction]
    centre: Rows
    memory: Rows


def rounded(matrix: Floats) -> Rows:
    """To `_SEARCH_DIGITS` places below the largest entry's first digit."""
    if not matrix.size:
        return ()
    largest = abs(matrix).max()
    digits = int(np.floor(np.log10(largest)))
    whole, unit = np.rint(matrix / 10.0**digits * 10**_SEARCH_DIGITS), Fraction(10) ** (digits - _SEARCH_DIGITS)
    return tuple(tuple(int(entry) * unit for entry in row) for row in whole.tolist())


def has_only_rationals(expression: sympy.Basic) -> bool:
    return all(part.is_Rational for part in expression.atoms(sympy.Expr) if part.is_number)


def strategies_of(system: LocalSystem, point: RestPoint) -> Strategies:
    if point.profile is None:
        raise UndecidedError("the point is not located")
    return system.strategies(point.profile)


def can_be_claimed(system: LocalSystem) -> bool:
    """Whether a claim can describe the flow: everything in it is a rational number, and it is not too large."""
    numeric = all(value.is_Rational for own in system.values for value in own.values())
    size = sum(program.count - 1 + len(program.dr) for program in system.field.programs)
    return numeric and not isinstance(system.game, GameFamily) and 0 < size <= MOST_COORDINATES


def _near(number: sympy.Expr) -> Fraction:
    return fraction(number) if number.is_Rational else Fraction(str(number.evalf(_PLACE_DIGITS)))


class Offsets:
    """The checkers' `chart` around a point, with its coordinates `y` and its `policies` as sympy expressions.

    The system `can_be_claimed`. Raises ValueError where the chart does not apply.
    """

    def __init__(self, system: LocalSystem, point: RestPoint) -> None:
        self.system, self.point, field = system, point, system.field
        rows = [list(map(_near, x)) for x in strategies_of(system, point)]
        for x in rows:
            x[x.index(max(x))] += 1 - sum(x)
        centre, temperatures = tuple(map(tuple, rows)), tuple(field.temperatures)
        self.head = Head(
            rules=tuple(own.program.text for own in system.populations),
            choice=field.choice,  # type: ignore[typeddict-item]
            temperature=temperatures if len(set(temperatures)) > 1 else temperatures[0],
            centre=centre,
            memory=self._resting_memory(centre),
        )
        self.chart = OffsetChart(field, centre, self.head["memory"])

    def _resting_memory(self, centre: Rows) -> Rows:
        if not any(program.dr for program in self.system.field.programs):
            return ((),) * len(centre)
        xs, rows = [RIGOROUS.vector(map(rational, x)) for x in centre], []
        for k, (own, u) in enumerate(zip(self.system.populations, self.system.payoffs(xs, RIGOROUS), strict=True)):
            known = dict(zip([*own.x, *own.u], [*xs[k], *u], strict=True))
            with precision(4 * _PLACE_DIGITS):
                rests = [evaluate(rest, RIGOROUS, known) for rest in own.resting_memory]
            rows.append(tuple(fraction(r) if isinstance(r, fmpq) else midpoint(r) for r in rests))
        return tuple(row[: len(rule.dr)] for row, rule in zip(rows, self.system.field.programs, strict=True))

    @cached_property
    def centre(self) -> Strategies:
        return list(map(sympy_tables, self.chart.centre))

    @cached_property
    def y(self) -> tuple[sympy.Dummy, ...]:
        return tuple(sympy.symbols(f"y:{self.chart.size}", cls=sympy.Dummy))

    @cached_property
    def policies(self) -> Strategies:
        return self.chart.policies(SYMBOLS, SYMBOLS.vector(self.y))

    @cached_property
    def rates(self) -> list[sympy.Expr]:
        return list(self.chart.rates(SYMBOLS, SYMBOLS.vector(self.y)))

    @cached_property
    def spread(self) -> Floats:
        """The policies, end to end, are the centre plus this matrix times the first of y."""
        moves = sympy.Matrix(np.concatenate(self.policies)).jacobian(self.y[: len(self.chart.free)])
        return np.array(moves, dtype=float)

    @cached_property
    def jacobian(self) -> Floats | None:
        """At the centre, if it has one there that fits in floats."""
        if not self.chart.size:
            return np.empty((0, 0))
        chart = copy(self.chart)
        chart.field = self.system.float_field
        try:
            with np.errstate(all="ignore"):
                matrix = chart.linearised(np.zeros(self.chart.size))[1]
        except (ArithmeticError, TypeError, ValueError):
            return None
        return matrix if np.isfinite(matrix).all() else None
