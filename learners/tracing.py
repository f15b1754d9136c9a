"""A flow run on sympy symbols: as expressions for the proofs, and as code for the compiler."""

from contextlib import suppress
from typing import Any

import numpy as np
import sympy

from nashcheck.core.errors import InputError
from nashcheck.core.numbers import exact_at
from nashcheck.core.paths import without_paths
from nashcheck.learners.flow import Flow, Values
from nashcheck.learners.rules import Signal


def traced(flow: Flow, signal: Signal, values: Values) -> Any:
    """A matrix of exact expressions with a row for each action: the rates of z and of r."""
    try:
        rates = sympy.Matrix([[sympy.Add(rate) for rate in row] for row in flow.rates(signal, values)]).T
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{flow.name} cannot be run on symbols ({without_paths(str(error))}). Use arithmetic and sympy's "
            "functions, such as sympy.exp and sympy.Max, in place of NumPy's and of an if statement. A function of x "
            "and u returns a rate for each action; a rule of s and p goes in a Dynamic, and returns two rates."
        ) from error
    if stray := rates.free_symbols - sympy.Tuple(*np.hstack(signal), *values.values()).free_symbols:
        raise InputError(f"{flow.name} uses the outside symbol {min(map(str, stray))}. Make it a parameter.")
    return rates.xreplace({n: sympy.Rational(exact_at("a constant", float(n))) for n in rates.atoms(sympy.Float)})


class Trace:
    """A flow written out for `count` actions and expected payoffs: dz/dt = f and dr/dt = g."""

    def __init__(self, flow: Flow, count: int, values: Values) -> None:
        self.flow, self.count, self.values, self.softmax = flow, count, values, flow.choice.tempered
        self.temperature = values["temperature"] if self.softmax else sympy.S.One
        self.z, self.r, self.u = (np.array([sympy.Dummy(f"{v}{i}", real=True) for i in range(count)]) for v in "zru")
        self.x = np.array([sympy.Dummy(f"x{i}", nonnegative=True) for i in range(count)])
        signal = Signal(self.z if self.softmax else self.x, self.r, self.x, self.u, 1, self.x @ self.u, 0)
        rates = traced(flow, signal, values)
        self.f, self.g = rates[:, 0], rates[:, 1]
        self.has_memory = self.f.has(*self.r)
        total = sympy.Add(*self.f).subs(self.x[-1], 1 - sum(self.x[:-1])) if flow.choice.intrinsic else sympy.S.Zero
        # Expanding settles most cases, and much sooner.
        if total.as_numer_denom()[0].expand() != 0 and sympy.simplify(sympy.cancel(total)) != 0:
            raise InputError(f"the rates of {flow.name} do not sum to 0, so policies would leave the simplex.")


def printed(flow: Flow, width: int, cells: dict[str, str], values: Values) -> list[str]:
    """Lines that assign dz0, dr0, dz1, ... for `width` actions from column i of the state that `updates` describes.

    `cells` says where the parameters are. Each symbol is named by its cell, so expressions print as code.
    """
    rows = range(len(Signal._fields))
    signal = Signal(*(np.array([sympy.Symbol(f"s[{j}, i + {a}]", real=True) for a in range(width)]) for j in rows))
    symbols = {name: sympy.Symbol(cell, real=True) for name, cell in cells.items()}
    numbers = flow.values({**values, "step": sympy.Symbol("h", positive=True)}, ["step"])
    rates = traced(flow, signal, numbers)
    # A rule that branches on a parameter is right only with that parameter's value, which is then compiled in.
    with suppress(InputError):
        general = traced(flow, signal, symbols)
        if all(gap.expand() == 0 for gap in general.xreplace({symbols[n]: numbers[n] for n in cells}) - rates):
            rates = general
    rates = rates.replace(lambda part: part.is_Mul, _without_overflow)
    # numba's integers have 64 bits.
    rates = rates.xreplace({n: n.evalf(17) for n in rates.atoms(sympy.Rational) if max(abs(n.p), n.q) > 2**53})
    shared, results = sympy.cse(list(rates))
    assigned = [*shared, *zip((f"d{v}{a}" for a in range(width) for v in "zr"), results, strict=True)]
    # What cannot be printed is left for numba to refuse.
    return [f"{name} = {sympy.pycode(value, strict=False)}" for name, value in assigned]


def _without_overflow(product: Any) -> Any:
    """exp(a) / Σ exp(b) as 1 / Σ exp(b - a), which is right in floats at any size of payoff."""
    tops = [factor for factor in product.args if isinstance(factor, sympy.exp)]
    for factor in product.args if tops else ():
        if factor.is_Pow and factor.exp == -1 and factor.base.is_Add and factor.has(sympy.exp):
            return product / tops[0] / factor / sum(sympy.powsimp(term / tops[0]) for term in factor.base.args)
    return product
