"""The verdict at a rest point that is known to lie within balls, from the linearisation there."""

import math
from collections.abc import Iterable
from dataclasses import replace
from decimal import ROUND_FLOOR, Context

import numpy as np
import sympy
from flint import arb, arb_mat, arb_poly

from nashcheck.core.arrays import Exact
from nashcheck.core.errors import UndecidedError
from nashcheck.verify.algebra.evaluation import in_balls
from nashcheck.verify.algebra.hurwitz import (
    variable_beside,
)
from nashcheck.verify.algebra.rigorous import midpoint
from nashcheck.verify.algebra.roots import ball_verdict
from nashcheck.verify.dynamics.flows.discrete import (
    cayley,
    memory_rates,
    overflowing,
    update_near,
)
from nashcheck.verify.dynamics.flows.system import Linearisation, LocalSystem, Strategies, Supports
from nashcheck.verify.dynamics.rest_points.local import (
    BY_REVERSAL,
    REASONS_WITH_STEP,
    RestPoint,
    Verdict,
    despite_rounding,
    reasons_for,
    require_kept_faces,
)

# Enough to take 18 digits to all those of the arithmetic.
_NEWTON_STEPS = 4
_SHOWN_DIGITS, _SHOWN_RADIUS = 15, 1e-14
# A bound on the step that comes from floats is rounded down to these digits, once balls confirm it within this share.
_STEP_DIGITS, _STEP_ERROR = 6, sympy.Rational(1, 10**7)


def enclosed_point(system: LocalSystem, balls: Strategies, supports: Supports, is_nash: bool | None) -> RestPoint:
    """Shows and decides a rest point that is known to lie within very small balls."""
    shown = [np.array([sympy.Float(sympy.Rational(midpoint(p)), _SHOWN_DIGITS) for p in x]) for x in balls]
    for x, support in zip(shown, supports, strict=True):
        x[[a for a in range(len(x)) if a not in support]] = sympy.S.Zero
        x[support] = x[support] if len(support) > 1 else sympy.S.One
    point = RestPoint(profile=system.profile(shown), is_nash=is_nash, radius=_SHOWN_RADIUS)
    try:
        if system.flow_symbols:
            raise UndecidedError("the point is only enclosed, so every parameter must be set")
        return ball_point(system, point, balls, supports)
    except UndecidedError as error:
        return replace(point, reason=str(error))


def narrowed(system: LocalSystem, balls: Strategies, supports: Supports) -> Strategies:
    """Far smaller balls around an equilibrium that lies within these, where interval Newton steps give them.

    With F the differences between the played actions' payoffs, any zero in a box Y lies in m - F'(Y)⁻¹ F(m), for each m
    in Y. Every step doubles the digits. A long characteristic polynomial loses too many to be decided without them.
    """
    pairs = list(enumerate(supports))
    ends = np.cumsum([len(support) - 1 for support in supports])

    def strategies(y: Exact) -> Strategies:
        rows = [np.full(len(x), arb(0)) for x in balls]
        for row, support, part in zip(rows, supports, np.split(y, ends), strict=False):
            row[support] = [*part, arb(1) - sum(part)]
        return rows

    y = np.array([p for k, support in pairs for p in balls[k][support[:-1]]])
    for _ in range(_NEWTON_STEPS if len(y) else 0):
        middle = np.array([p.mid() for p in y])
        u = system.payoffs(strategies(middle), in_balls)
        differences = [[u[k][a] - u[k][support[-1]]] for k, support in pairs for a in support[:-1]]
        rows = system.difference_slopes(strategies(y), supports, in_balls)
        try:
            stepped = middle - np.array(arb_mat(rows).solve(arb_mat(differences)).entries())
        except ZeroDivisionError:
            break
        if not all(old.contains(new) for old, new in zip(y, stepped, strict=True)):
            break
        y = stepped
    return strategies(y)


def _ball_verdict(factors: Iterable[arb_poly]) -> Verdict:
    """Roots that are known already stay out of Routh's table, which loses digits with every row."""
    verdicts = {ball_verdict(factor * (1 / factor[factor.degree()])) for factor in factors}
    return "unstable" if "unstable" in verdicts else "undecided" if "undecided" in verdicts else "stable"


def _ball_factors(roots: Iterable[arb]) -> list[arb_poly]:
    return [arb_poly([-root, 1]) for root in roots]


def _ball_multipliers(system: LocalSystem, face: arb_poly, linear: Linearisation) -> list[arb_poly]:
    """The factors after the Cayley transform. A multiplier of exactly -1 is moved to 1, which is as undecided."""
    w, step = arb_poly([0, 1]), arb_poly([in_balls(system.step, {})])
    levels = [in_balls(rate, {}) for rate in overflowing(system)]
    factors = _ball_factors(linear.invasion_rates)
    for factor in (face, *_ball_factors([*memory_rates(linear), *levels])):
        mapped = cayley(factor.coeffs()[::-1], w, step, arb_poly([1]))
        factors += [mapped] if mapped.degree() == factor.degree() else [mapped, w]
    return factors


def _for_every_step(system: LocalSystem, point: RestPoint, balls: Strategies, supports: Supports) -> RestPoint:
    """|1 + hλ| is convex in h, and 1 at h = 0. So the stable steps lie below a bound, which two verdicts enclose."""
    point = ball_point(system.with_step(None), point, balls, supports)
    if point.verdict == "unstable":
        return replace(point, reason=f"at every step, {REASONS_WITH_STEP['unstable']}", unstable_kind=None)
    if point.verdict != "stable":
        return point
    bound = point.update and point.update.largest_step
    if bound == math.inf:
        return replace(point, reason=f"at every step, {REASONS_WITH_STEP['stable']}", update=None)
    if bound and bound > 0:
        low, high = (sympy.Rational(bound) * (1 + side * _STEP_ERROR) for side in (-1, 1))
        verdicts = [ball_point(system.with_step(step), point, balls, supports).verdict for step in (low, high)]
        if verdicts == ["stable", "unstable"]:
            reason = f"{REASONS_WITH_STEP['stable']} under the condition, whose bound is rounded down"
            condition = system.step < sympy.Float(str(Context(_STEP_DIGITS, ROUND_FLOOR).divide(low.p, low.q)))
            return replace(
                point, verdict="conditional", reason=reason, condition=condition, step_bound=bound, update=None
            )
    reason = "the flow is stable, but the largest stable step could not be enclosed; set the step"
    return replace(point, verdict="undecided", reason=reason, condition=None, update=None)


def ball_point(system: LocalSystem, point: RestPoint, balls: Strategies, supports: Supports) -> RestPoint:
    """Decides a rest point that is known to lie within the balls."""
    if system.only_step_is_free:
        return _for_every_step(system, point, balls, supports)
    require_kept_faces(system, supports)
    linear = system.linearise(balls, supports, in_balls)
    if not all(entry.is_finite() for entry in (*linear.matrix.flat, *linear.other_rates)):
        raise UndecidedError("the flow may have no Jacobian here")
    face = arb_mat(linear.matrix.tolist()).charpoly() if len(linear.matrix) else arb_poly([1])
    factors, s = [face, *_ball_factors(linear.other_rates)], variable_beside(system.free_symbols)
    judged = _ball_multipliers(system, face, linear) if system.step else factors
    whole = math.prod(factors[1:], start=face)
    verdict, invasions = _ball_verdict(judged), tuple(map(float, linear.invasion_rates))
    backward = _ball_verdict(factor(arb_poly([0, -1])) for factor in judged) if verdict == "unstable" else ""
    flow_is_stable = (_ball_verdict(factors) if system.step else verdict) == "stable"
    within = tuple(map(complex, np.linalg.eigvals(linear.matrix.astype(float))))
    polynomial = sum(sympy.Float(float(c), 12) * s**i for i, c in enumerate(whole.coeffs()[:-1]) if c > 0 or c < 0)
    point = replace(
        point,
        verdict=verdict,
        reason=f"{reasons_for(system)[verdict]} (in ball arithmetic)",
        polynomial=polynomial + s ** whole.degree(),
        variable=s,
        condition=None if verdict == "undecided" else sympy.And(verdict == "stable"),
        unstable_kind=BY_REVERSAL.get(backward),
        invasion_rates=invasions,
        eigenvalues=(*within, *(complex(float(rate)) for rate in linear.other_rates)),
        update=update_near(system, within, invasions) if flow_is_stable else None,
    )
    return despite_rounding(system, point, linear)
