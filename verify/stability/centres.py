"""Centres in games with parameters: equilibria around which a quantity is conserved.

For a rule with the plain `Identity`, each population's distance V_k from the equilibrium has dV_k/dt = (x - x*)·u.
Within a face that is zero-sum with weights w, Σ w_k V_k is therefore constant, and least at the equilibrium. If every
unplayed action loses, that face is the centre manifold, so orbits off it stay near too.
"""

from collections.abc import Iterator
from dataclasses import replace

import sympy

from nashcheck.core.watch import Watch
from nashcheck.verify.stability.face_games import face_game
from nashcheck.verify.stability.local import RestPoint, assumed
from nashcheck.verify.stability.lyapunov import identity
from nashcheck.verify.stability.system import Strategies, System


def cases(system: System, strategies: Strategies, exists: sympy.Basic, watch: Watch) -> Iterator[sympy.Basic]:
    """The parts of `exists` in which the face is zero-sum, has a potential, or is between the two."""
    ratio, given = face_game(system, strategies).ratio, assumed(system, exists, watch)
    sides = [] if ratio is None else [given.where_positive([side]) for side in (-ratio, ratio)]
    if ratio is None or not all(side is not None and side.free_symbols for side in sides):
        yield exists
        return
    yield from (exists & side for side in sides)
    if not given.excludes(border := sympy.Eq(sympy.Mul(*ratio.as_numer_denom()), 0)):
        yield exists & border


def as_centre(system: System, point: RestPoint, strategies: Strategies, watch: Watch) -> RestPoint:
    """The point as neutral, with its conserved quantity, if that is proved wherever it exists."""
    face, given = face_game(system, strategies), assumed(system, point.exists, watch)
    if face.mixing and face.has_symmetry(-1):
        weights = [sympy.S.One]
    elif face.ratio is not None and given.implies(face.ratio < 0):
        top, bottom = sympy.factor(-face.ratio).as_numer_denom()
        weights = [top, bottom] if given.implies(bottom > 0) else [top / bottom, sympy.S.One]
    else:
        return point
    owns = system.populations
    found, *others = {identity(own) for own in owns if own.count > 1}
    plain = found is not None and not (found.forgets or found.anchored)
    alike = not others and all(own.values == owns[0].values for own in owns)
    if not (plain and alike and given.implies(sympy.And(*(margin > 0 for margin in face.margins)))):
        return point
    quantity = sympy.S.Zero
    for k, weight in zip(face.mixing, weights, strict=True):
        played = [(p, sympy.Symbol(f"x{k + 1}_{a + 1}", positive=True)) for a, p in enumerate(strategies[k]) if p != 0]
        terms = ((x - p) ** 2 if system.flow.choice.projected else -p * sympy.log(x) for p, x in played)
        quantity += weight * sympy.Add(*terms)
    within = " within its face" * bool(face.margins)
    reason = f"it is a centre{within}, where a conserved quantity keeps nearby orbits near, and off the point"
    return replace(point, verdict="neutral", reason=reason, conserved=quantity)
