"""A flow's field as a family F(v, p) in one parameter, in floats and in balls.

The state v has an entry for each action of each population, and then one for each action's memory, if the rule has
one. The first entries are the probabilities x, or else logits w that sum to 0, with x = softmax(w). Logits serve a
flow that has no meaning on the faces of the simplex, and keep probabilities such as 1e-40 apart.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import sympy
from flint import arb_series
from numpy.typing import NDArray

from nashcheck.core.arrays import Exact, Floats
from nashcheck.core.errors import UndecidedError
from nashcheck.core.programs.floats import COMPLEX_STEP
from nashcheck.core.programs.symbols import SYMBOLS
from nashcheck.verify.algebra.evaluation import has_balls, in_balls
from nashcheck.verify.certificates.dynamics.field import Field
from nashcheck.verify.dynamics.bifurcations.diagram import Span
from nashcheck.verify.dynamics.flows.discrete import overflowing
from nashcheck.verify.dynamics.flows.populations import Population
from nashcheck.verify.dynamics.flows.system import System

Inexact: TypeAlias = NDArray[np.inexact]
_TAYLOR_TERMS = 4


class Family:
    """In floats, a *point* is v followed by t, which runs from 0 to 1 as p runs over the span."""

    def __init__(self, system: System, parameter: sympy.Symbol, span: Span) -> None:
        system.require_few_terms()
        owns = system.populations
        self.parameter, self.span, self.counts = parameter, span, [own.count for own in owns]
        self.actions = sum(self.counts)
        # The share of the rates that may be due to the payoffs' last digits.
        numbers = [float(entry) for entry in system.tables.flat if entry.is_Rational]
        self.rounding = system.rounding_error / (float(np.ptp(numbers or [0])) or 1)
        self.blocks = np.split(np.arange(self.actions), np.cumsum(self.counts)[:-1])
        self.logits = any(map(_needs_logits, owns))
        self.has_faces = not self.logits and all(own.keeps_faces for own in owns)
        self.size = self.actions * (1 + owns[0].has_memory)
        self.state = np.array(sympy.symbols(f"v:{self.size}", cls=sympy.Dummy))
        self.x = np.array(sympy.symbols(f"x:{self.actions}", cls=sympy.Dummy))

        if owns[0].has_memory:
            _ = [own.decay for own in owns]  # Refuses a memory that does not fade, or that reads the scores.
        # Taking out each player's mean payoff shows symmetries that the payoffs as written hide.
        self.tables = _centred(system.tables) if all(map(_ignores_level, set(owns))) else system.tables
        self.values = system.action_values.paying(list(self.tables))
        self.rates = self._rates(replace(system.field, values=self.values))
        if not all(map(has_balls, self.rates)):
            raise UndecidedError("the flow has a kink or a function that cannot be enclosed")
        self._shared, self._results = sympy.cse(list(self.rates), sympy.numbered_symbols(cls=sympy.Dummy), order="none")
        arguments = [*self.state, *self.x, parameter]
        self._floats = sympy.lambdify(arguments, self._results, "numpy", cse=lambda last: (self._shared, last))
        # For an update with a constant step: that step and the rates that may be `overflowing`, by the parameter.
        self.step, self.levels = system.step or sympy.S.Zero, overflowing(system)
        self.stepping = sympy.lambdify(parameter, [self.step, *self.levels]) if self.step else None

    def _rates(self, field: Field) -> Exact:
        x, v = ([row[block] for block in self.blocks] for row in (self.x, self.state))
        r = [
            self.state[block + self.actions] if self.size > self.actions else 0 * self.x[block] for block in self.blocks
        ]
        temperatures = list(map(SYMBOLS.constant, field.temperatures))
        z = [w * t for w, t in zip(v, temperatures, strict=True)] if self.logits and not field.direct else None
        play = field.play(SYMBOLS, x, r, z=z)
        rates = field.flow(SYMBOLS, play)
        if self.logits:
            growth = [dz / (own if field.direct else t) for dz, own, t in zip(play.dz, x, temperatures, strict=True)]
            rates = [rate - rate.sum() / len(rate) for rate in growth]
        return np.concatenate([*rates, *play.dr])[: self.size]

    def value(self, t: Inexact) -> Inexact:
        low, high = float(self.span.low), float(self.span.high)
        return low * np.exp(t * math.log(high / low)) if self.span.logarithmic else low + t * (high - low)

    def position(self, value: float) -> float:
        """The inverse of `value`."""
        low, high = float(self.span.low), float(self.span.high)
        return math.log(value / low) / math.log(high / low) if self.span.logarithmic else (value - low) / (high - low)

    def policies(self, points: Inexact) -> Inexact:
        if not self.logits:
            return points[..., : self.actions]
        parts = (points[..., block] for block in self.blocks)
        weights = [np.exp(w - w.real.max(axis=-1, keepdims=True)) for w in parts]
        return np.concatenate([w / w.sum(axis=-1, keepdims=True) for w in weights], axis=-1)

    def linearised(self, points: Floats, directions: Floats) -> tuple[Floats, Floats]:
        """F at a point or at rows of them, and its derivatives along the columns of `directions`."""
        moved = points[..., None, :] + 1j * COMPLEX_STEP * directions.T
        arguments = np.concatenate([moved[..., :-1], self.policies(moved), self.value(moved[..., -1:])], axis=-1)
        rates = np.empty((*moved.shape[:-2], self.size, moved.shape[-2]), complex)
        for row, rate in enumerate(self._floats(*np.moveaxis(arguments, -1, 0))):
            rates[..., row, :] = rate
        return rates[..., 0].real, rates.imag / COMPLEX_STEP

    def taylor(self, *curve: Exact) -> Exact:
        """Row i encloses the coefficient of sⁱ in F(curve[0] + s curve[1] + ...). Each entry is v and then p."""
        *state, value = (arb_series(list(terms), prec=_TAYLOR_TERMS) for terms in zip(*curve, strict=True))
        x = state[: self.actions]
        if self.logits:
            weights = [[x[a].exp() for a in block] for block in self.blocks]
            x = [weight / sum(block) for block in weights for weight in block]
        known = dict(zip([*self.state, *self.x, self.parameter], [*state, *x, value], strict=True))
        zero = arb_series([0], prec=_TAYLOR_TERMS)
        for symbol, expression in self._shared:
            known[symbol] = zero + in_balls(expression, known)
        rates = [zero + in_balls(rate, known) for rate in self._results]
        return np.array([[rate[i] for rate in rates] for i in range(_TAYLOR_TERMS)], dtype=object)

    def is_always_at_rest(self, state: Sequence[sympy.Expr]) -> bool:
        """Whether F(state, p) is proved to be 0 for every p."""
        x = np.array(state[: self.actions])
        if self.logits:
            weights = np.array(list(map(sympy.exp, x)))
            x = np.concatenate([weights[block] / weights[block].sum() for block in self.blocks])
        known = dict(zip([*self.state, *self.x], [*state, *x], strict=True))
        return all(sympy.cancel(rate.xreplace(known)) == 0 for rate in self.rates)


def _needs_logits(own: Population) -> bool:
    if own.softmax:
        return own.score_decay != 0 or not all(rate.is_polynomial(*own.x) for rate in own.f)
    return own.flow.choice.intrinsic and any(call.has(*own.x) for call in own.f.atoms(sympy.log))


def _ignores_level(own: Population) -> bool:
    """Whether adding one number to the payoffs of all actions changes nothing."""
    rates = [*own.policy_rate(), *(own.g if own.has_memory else ())]
    return all(own.on_simplex(sympy.Add(*(rate.diff(u) for u in own.u))) == 0 for rate in rates)


def _centred(tables: Exact) -> Exact:
    centred = [table - table.sum(axis=k, keepdims=True) / table.shape[k] for k, table in enumerate(tables)]
    return np.asarray(np.frompyfunc(sympy.expand, 1, 1)(np.array(centred)))
