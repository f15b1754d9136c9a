"""A rule's program on sympy's symbols: as equations for the analysis, and as code for the compiler."""

from contextlib import suppress

import numpy as np
import sympy

from nashcheck.core.errors import InputError
from nashcheck.core.numbers import exact_at
from nashcheck.core.programs.symbols import SYMBOLS
from nashcheck.learners.rules.flow import Flow, Values
from nashcheck.learners.rules.tracing import transcribe

_STEPS = sympy.Symbol("n", integer=True, nonnegative=True)


class Equations:
    """A flow written out for `count` actions and expected payoffs: dz/dt = f and dr/dt = g."""

    def __init__(self, flow: Flow, count: int, values: Values) -> None:
        self.flow, self.count, self.values, self.softmax = flow, count, values, flow.choice.tempered
        self.temperature = values["temperature"] if self.softmax else sympy.S.One
        self.program, self.as_written, self.symbols = transcribe(flow, count, values)
        self.z, self.r, self.u = (np.array([sympy.Dummy(f"{v}{i}", real=True) for i in range(count)]) for v in "zru")
        self.x = np.array([sympy.Dummy(f"x{i}", nonnegative=True) for i in range(count)])
        rates = self.program.rates(
            SYMBOLS, n=_STEPS, z=self.z if self.softmax else self.x, r=self.r, x=self.x, u=self.u, p=self.symbols
        )
        self.f, self.g = map(sympy.Matrix, rates)
        self.has_memory = self.f.has(*self.r)
        if flow.choice.intrinsic and not flow.is_built_in:
            total = sympy.Add(*self.f).subs(self.x[-1], 1 - sum(self.x[:-1]))
            # Expanding settles most cases, and much sooner.
            if total.as_numer_denom()[0].expand() != 0 and sympy.simplify(sympy.cancel(total)) != 0:
                raise flow.leaves_simplex()


def printed(flow: Flow, width: int, cells: dict[str, str], values: Values) -> list[str]:
    """Lines that assign dz0, dr0, dz1, ... for `width` actions from column i of the state that `updates` describes.

    `cells` says where the parameters are. Each symbol is named by its cell, so expressions print as code. One that
    is not among the `values` changes during the run.
    """
    rows = {
        letter: [sympy.Symbol(f"s[{j}, i + {a}]", real=True, nonnegative=letter == "x" or None) for a in range(width)]
        for j, letter in enumerate("zrxuwmk")
    }

    def rates_with(given: Values) -> sympy.Matrix:
        _, program, symbols = transcribe(flow, width, given, sampled=True)
        return sympy.Matrix(program.rates(SYMBOLS, n=_STEPS, p=symbols, **rows)).T

    symbols = {name: sympy.Symbol(cell, real=True) for name, cell in cells.items()}
    fixed = {name: sympy.Rational(exact_at(name, value)) for name, value in values.items()}
    numbers = symbols | fixed | {"step": sympy.Symbol("h", positive=True)}
    rates = rates_with(numbers)
    # A rule that branches on a parameter is right only with that parameter's value, which is then compiled in.
    with suppress(InputError):
        general = rates_with(symbols)
        if all(gap.expand() == 0 for gap in general.xreplace({symbols[n]: numbers[n] for n in cells}) - rates):
            rates = general
    rates = rates.replace(lambda part: part.is_Mul, _without_overflow)
    # numba's integers have 64 bits.
    rates = rates.xreplace({n: n.evalf(17) for n in rates.atoms(sympy.Rational) if max(abs(n.p), n.q) > 2**53})
    shared, results = sympy.cse(list(rates))
    assigned = [*shared, *zip((f"d{v}{a}" for a in range(width) for v in "zr"), results, strict=True)]
    # What cannot be printed is left for numba to refuse.
    return [f"{name} = {sympy.pycode(value, strict=False)}" for name, value in assigned]


def _without_overflow(product: sympy.Expr) -> sympy.Expr:
    """exp(a) / Σ exp(b) as 1 / Σ exp(b - a), which is right in floats at any size of payoff."""
    tops = [factor for factor in product.args if isinstance(factor, sympy.exp)]
    for factor in product.args if tops else ():
        if factor.is_Pow and factor.exp == -1 and factor.base.is_Add and factor.has(sympy.exp):
            return product / tops[0] / factor / sum(sympy.powsimp(term / tops[0]) for term in factor.base.args)
    return product
