"""The conditions of stochastic approximation on step sizes, decided symbolically."""

from dataclasses import dataclass

import sympy

from nashcheck.core.errors import InputError
from nashcheck.core.results import Result
from nashcheck.learners.schedules import schedule

N = sympy.Symbol("n", positive=True)
WORDS = {True: "holds", False: "fails", None: "is undecided"}


@dataclass(frozen=True)
class StepConditions(Result):
    """For the `step` h, as an expression in n. None means undecided, in `holds` too."""

    step: sympy.Expr
    sum_diverges: bool | None
    squares_converge: bool | None

    @property
    def holds(self) -> bool | None:  # type: ignore[override]
        both = (self.sum_diverges, self.squares_converge)
        return False if False in both else None if None in both else True

    @property
    def reason(self) -> str:
        return f"Σh = ∞ {WORDS[self.sum_diverges]} and Σh² < ∞ {WORDS[self.squares_converge]}."


def _expression(step: object) -> sympy.Expr:
    if not isinstance(step, sympy.Expr):
        found = schedule("step", step)
        return sympy.Rational(found.scale) * (N - 1 + sympy.Rational(found.offset)) ** -sympy.Rational(found.power)
    index = [symbol for symbol in step.free_symbols if symbol.name in ("n", "k")]
    if len(index) > 1 or (step.free_symbols and not index):
        raise InputError("write a step size as an expression in one symbol named n or k.")
    return sympy.nsimplify(step.subs(index[0], N) if index else step, rational=True)


def _limit(expression: sympy.Expr) -> sympy.Expr | None:
    """None unless the expression is built from powers, exponentials and logarithms, where limits are decidable."""
    powers, others = expression.atoms(sympy.Pow), expression.free_symbols - {N}
    if any(function.func not in (sympy.log, sympy.exp) for function in expression.atoms(sympy.Function)):
        return None
    if any(not power.base.is_positive for power in powers if power.exp.has(N)):
        return None
    # With another symbol, the answer may hold for only some of its values.
    if any(not s.is_positive or any(p.exp.has(s) for p in powers | expression.atoms(sympy.exp)) for s in others):
        return None
    try:
        return sympy.limit(expression, N, sympy.oo)
    except (NotImplementedError, ValueError):
        return None


def _diverges(term: sympy.Expr) -> bool | None:
    """By comparison with Bertrand's series 1/n, 1/(n log n), 1/(n log n log log n), ..."""
    scale, logarithm = N, N
    for _ in range(3):
        ratio = _limit(term * scale)
        if ratio is None or not ratio.is_extended_nonnegative:
            return None
        if ratio.is_extended_positive:
            return True
        exponent = _limit(-sympy.log(term * scale) / sympy.log(logarithm))
        if exponent is None or not exponent.is_zero:
            return False if exponent is not None and exponent.is_extended_positive else None
        logarithm = sympy.log(logarithm)
        scale *= logarithm
    return None


def step_conditions(step: object) -> StepConditions:
    """Decides whether a step size h has Σh = ∞ and Σh² < ∞, as stochastic approximation requires.

    Parameters
    ----------
    step
        A number, a schedule's text such as `1/(k+1)`, or a sympy expression in n.

    Returns
    -------
    StepConditions
        `sum_diverges`, `squares_converge`, and `holds` for both. Each is None if undecided.

    Examples
    --------
    >>> step_conditions("1/(k+1)").holds, step_conditions("n^-0.5").holds
    (True, False)
    """
    expression = _expression(step)
    squares = _diverges(expression**2)
    return StepConditions(expression, _diverges(expression), None if squares is None else not squares)


def separated(fast: object, slow: object) -> bool | None:
    """Decides whether slow / fast tends to 0, as two time scales require.

    Parameters
    ----------
    fast, slow
        Step sizes, as `step_conditions` takes them.

    Returns
    -------
    bool or None
        None if undecided.

    Examples
    --------
    >>> separated("n^-0.55", "n^-0.7"), separated("1.6/n", "1/n")
    (True, False)
    """
    ratio = _limit(_expression(slow) / _expression(fast))
    return None if ratio is None else ratio.is_zero
