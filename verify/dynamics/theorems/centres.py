"""Centres in games with parameters: equilibria around which a quantity is conserved.

If scores add up the payoffs, each population's distance V_k from the equilibrium has dV_k/dt = (x - x*)·u.
Within a face that is zero-sum with weights w, Σ w_k V_k is therefore constant, and least at the equilibrium. If every
unplayed action loses, that face is the centre manifold, so orbits off it stay near too. A rule that converges in
every zero-sum game, as an anchor does, makes the point stable instead.
"""

from dataclasses import replace

import sympy

from nashcheck.core.budget import Budget
from nashcheck.verify.dynamics.flows.system import Strategies, System
from nashcheck.verify.dynamics.rest_points.face_games import face_game
from nashcheck.verify.dynamics.rest_points.local import RestPoint, assumed
from nashcheck.verify.dynamics.theorems.linear_rules import class_theorem


def cases(system: System, strategies: Strategies, exists: sympy.Basic, budget: Budget) -> list[sympy.Basic]:
    """Parts that make up `exists`: the one in which the face is zero-sum, and the others."""
    face, given = face_game(system, strategies), assumed(system, exists, budget)
    sides: list[sympy.Basic | None] = []
    if face.ratio is not None:
        sides = [given.where_positive([side]) for side in (-face.ratio, face.ratio)]
        sides.append(sympy.Eq(sympy.Mul(*face.ratio.as_numer_denom()), 0))
    elif face.is_linear:
        common = sympy.gcd_list([entry.as_numer_denom()[0] for entry in face.slopes + face.slopes.T]).primitive()[1]
        sides = [sympy.Ne(common, 0), sympy.Eq(common, 0)]
    if None in sides or len(possible := [side for side in sides if not given.excludes(side)]) < 2:
        return [exists]
    return [assumed(system, None, budget).shortened(exists & side) for side in possible]


def if_zero_sum(system: System, point: RestPoint, strategies: Strategies, budget: Budget) -> RestPoint:
    """The point as a centre, or as stable, if that is proved wherever it exists."""
    face, given = face_game(system, strategies), assumed(system, point.exists, budget)
    if face.ratio is not None and given.implies(face.ratio < 0):
        top, bottom = sympy.factor(-face.ratio).as_numer_denom()
        weights = [top, bottom] if given.implies(bottom > 0) else [top / bottom, sympy.S.One]
    elif face.is_linear and all(given.implies(sympy.Eq(entry, 0)) for entry in face.slopes + face.slopes.T):
        weights = [sympy.S.One] * len(face.mixing)
    else:
        return point
    found = class_theorem(system, "zero-sum", budget)
    if found and found.conclusion == "converges":
        if face.margins or not given.implies(sympy.Ne(face.determinant, 0)):
            return point
        reason = "the game is weighted zero-sum with no other equilibrium, so the rule's Lyapunov function applies"
        return replace(point, verdict="stable", reason=reason, condition=sympy.true)
    if not found or found.conclusion != "conserved" or found.claim.rest:
        return point
    if not given.implies(sympy.And(*(margin > 0 for margin in face.margins))):
        return point
    quantity = sympy.S.Zero
    for k, weight in zip(face.mixing, weights, strict=True):
        played = [(p, sympy.Symbol(f"x{k + 1}_{a + 1}", positive=True)) for a, p in enumerate(strategies[k]) if p != 0]
        terms = ((x - p) ** 2 if system.flow.choice.projected else -p * sympy.log(x) for p, x in played)
        quantity += weight * sympy.Add(*terms)
    within = " within its face" * bool(face.margins)
    reason = f"it is a centre{within}, where a conserved quantity keeps nearby orbits near, and off the point"
    return replace(point, verdict="neutral", reason=reason, conserved=quantity)
