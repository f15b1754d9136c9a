"""Relative entropy as a global Lyapunov function where payoffs or parameters are symbols.

For V = -Σ x*_i log x_i around a fully mixed x*, dV/dt is often a quadratic form in x - x*. Sylvester's criterion says
for which parameters that is negative definite, and then every orbit inside the simplex tends to x*. If two populations'
terms are instead proportional, with opposite signs, a weighted sum of them is conserved.
"""

from functools import partial
from itertools import pairwise

import numpy as np
import sympy

from nashcheck.core.arrays import Exact
from nashcheck.core.budget import Budget
from nashcheck.core.programs.symbols import SYMBOLS
from nashcheck.core.words import filled
from nashcheck.verify.algebra.wording import factored
from nashcheck.verify.dynamics.flows.system import Strategies, System
from nashcheck.verify.dynamics.lyapunov.function_search import probability_symbols
from nashcheck.verify.dynamics.lyapunov.offsets import has_only_rationals, strategies_of
from nashcheck.verify.dynamics.rest_points.local import RestPoint, assumed
from nashcheck.verify.dynamics.result import place, plain
from nashcheck.verify.dynamics.theorems.global_result import GlobalResult

_MOST_COORDINATES, _MOST_SYMBOLS = 3, 4
# The function is called by the first that is no parameter's name. There are more of them than of symbols.
_LETTERS = "VWLHF"


def entropy_result(system: System, point: RestPoint, budget: Budget) -> GlobalResult | None:
    centre = strategies_of(system, point)
    flat, size = np.concatenate(centre), sum(len(x) - 1 for x in centre)
    if point.radius or 0 in flat or not 0 < size <= _MOST_COORDINATES or len(system.free_symbols) > _MOST_SYMBOLS:
        return None
    budget.tick(100 * size**2 * sympy.count_ops([*flat, *system.tables.flat]))
    offsets = [np.array([sympy.Dummy() for _ in x[1:]]) for x in centre]
    y = list(np.concatenate(offsets))
    if (changes := _changes(system, centre, offsets)) is None:
        return None
    weights, total, signs = [sympy.S.One] * len(centre), factored(sum(changes)), list(flat)
    if len(changes) == 2 and 0 not in changes and not (ratio := factored(-changes[0] / changes[1])).has(*y):
        weights[1], total, signs = ratio, sympy.S.Zero, [*signs, ratio]
    if total != 0:
        # By Euler's identity, this tells a quadratic form from any other polynomial.
        if not total.is_polynomial(*y) or factored(sum(v * total.diff(v) for v in y) - 2 * total) != 0:
            return None
        form = -sympy.hessian(total, y).applyfunc(factored)
        minors = [sympy.S.One, *(factored(form[:i, :i].det(method="berkowitz")) for i in range(1, size + 1))]
        if 0 in minors:
            return None
        signs += [minor / before for before, minor in pairwise(minors)]
    products = list(map(factored, signs))
    budget.tick(2000 * sympy.count_ops(products))
    condition = assumed(system, None, budget).where_positive(products)
    if condition is None or condition is sympy.false:
        return None
    logs = [np.array(list(map(sympy.log, x))) for x in probability_symbols(list(map(len, centre)))]
    function = -sum(weight * (x @ log) for weight, x, log in zip(weights, centre, logs, strict=True))
    when = "" if condition is sympy.true else filled(" when {}", plain(condition))
    letter = next(letter for letter in _LETTERS if letter not in map(str, system.free_symbols))
    found = partial(GlobalResult, condition=condition, function=function, letter=letter)
    if total == 0:
        reason = "{} is conserved inside the simplex{}, so no other orbit there converges to the mixed rest point."
        return found(verdict="conserved", reason=filled(reason, letter, when))
    where = place(point.profile, len(centre) == 1)
    reason = filled("From every start inside the simplex, the flow converges to {}{}.", where, when)
    return found(verdict="converges", reason=reason)


def _changes(system: System, centre: Strategies, offsets: list[Exact]) -> list[sympy.Expr] | None:
    """Each population's dV/dt, if it is a polynomial in the offsets with rational functions as coefficients."""
    policies = [x + np.array([*y, -y.sum()]) for x, y in zip(centre, offsets, strict=True)]
    for own in system.populations:
        growth = (sympy.cancel(rate / p) for rate, p in zip(own.policy_rate(), own.x, strict=True))
        if own.has_memory or not all(rate.is_polynomial(*own.x, *own.u) for rate in growth):
            return None
    changes, field = [], system.field
    for rest, x, dx in zip(
        centre, policies, field.flow(SYMBOLS, field.play(SYMBOLS, policies, [()] * len(centre))), strict=True
    ):
        change = sympy.Add(*-rest * dx / x)
        if not (change.is_rational_function() and has_only_rationals(change)):
            return None
        changes.append(factored(change))
    return changes
