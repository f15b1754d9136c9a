"""Theorems about the built-in dynamics of `learners.rules.revision`.

BNN, Smith and best response have a kink or a jump at every equilibrium, so they are never linearised. They rest exactly
at the Nash equilibria; best response is the differential inclusion, in which tied actions may share in any way.

Each has a Lyapunov function V, zero only at rest, with dV/dt = ẋ·DU ẋ less a term that is positive elsewhere. So in a
monotone game, where ẋ·DU ẋ ≤ 0, the rest points attract every start (Hofbauer and Sandholm, Stable games and their
dynamics, 2009). In a potential game, the potential rises wherever the flow moves.

Near a quasi-strict equilibrium nobody switches to an unplayed action, and their share falls to 0. So the equilibrium is
stable just as it is within its own face, where it is the only one if the determinant of `FaceGame.slopes` is not 0. It
is asymptotically stable if that face is monotone, which covers strict equilibria and regular evolutionarily stable
ones. It is unstable if the face has a potential without a maximum there, as an orbit that starts higher cannot return.

Of these, only the result on a strict equilibrium carries over to steps, of any size: near it, every switch goes to a
better action, so the worst action's share falls, or overshoots to 0, and then the next one's.
"""

from dataclasses import replace

import numpy as np
import sympy

from nashcheck.core.budget import Budget
from nashcheck.core.errors import UndecidedError
from nashcheck.learners.rules import revision
from nashcheck.learners.rules.flow import Flow
from nashcheck.verify.dynamics.flows.system import Strategies, System
from nashcheck.verify.dynamics.rest_points.face_games import FaceGame, characteristic_coefficients, face_game
from nashcheck.verify.dynamics.rest_points.local import RestPoint, assumed, cost_of_point, supports_of
from nashcheck.verify.dynamics.theorems.classification import Classification
from nashcheck.verify.dynamics.theorems.global_result import Identity, Theorem

_MOTION = r"\dot{x}\cdot\dot{U}"
# V and dV/dt for one population, in LaTeX.
_FUNCTIONS: dict[object, tuple[str, str]] = {
    revision.bnn: (r"\frac{1}{2}\sum_a[U_a-x\cdot U]_+^2", _MOTION + r"-(\dot{x}\cdot U)\sum_a[U_a-x\cdot U]_+"),
    revision.smith: (
        r"\frac{1}{2}\sum_{a,b}x_a[U_b-U_a]_+^2",
        _MOTION + r"+\frac{1}{2}\sum_{a,b}\dot{x}_a[U_b-U_a]_+^2",
    ),
    revision.best_response: (r"\max_a U_a-x\cdot U", _MOTION + r"-(\max_a U_a-x\cdot U)"),
    revision.logit: (
        r"\varepsilon\,\mathrm{KL}(x\|L),\ L=\mathrm{softmax}(U/\varepsilon)",
        _MOTION + r"-\varepsilon(L-x)\cdot(\log L-\log x)",
    ),
    revision.replicator_mutator: (
        r"\mathrm{KL}(x^*\|x)",
        r"(x-x^*)\cdot(U(x)-U(x^*))-\frac{\mathrm{mutation}}{n}\sum_a\frac{(x_a-x_a^*)^2}{x_ax_a^*}",
    ),
}


def _function(flow: Flow) -> object:
    return getattr(flow.rule, "function", None)


def is_standard(flow: Flow) -> bool:
    return _function(flow) in _FUNCTIONS


def is_kinked(flow: Flow) -> bool:
    return _function(flow) in (revision.bnn, revision.smith, revision.best_response)


def standard_theorem(system: System, kind: Classification) -> Theorem | None:
    """The global result, if the game is monotone or, for the logit dynamic, nearly so."""
    owns, function = system.populations, _function(system.flow)
    if not all(value.is_positive for own in owns for value in own.values.values()):
        return None
    # By Pinsker's inequality, (L - x)·(log L - log x) is at least 2 |ẋ|².
    warm = function is revision.logit and all((2 * own.values["temperature"] - kind.mu).is_positive for own in owns)
    if not (kind.holds or warm):
        return None
    identity = Identity(*_FUNCTIONS[function])
    identity = identity.weighted(kind.weights) if len(owns) > 1 else identity
    tame = "the game is monotone" + " once a player's payoffs are rescaled" * (not kind.monotone)
    checked = (f"the rule is {system.flow.name}", tame if kind.holds else f"μ is below twice the temperature: {kind}")
    start = "From every start, the flow converges to"
    if function is revision.logit:
        return Theorem("converges to logit", f"{start} the one logit equilibrium.", checked, identity)
    if function is revision.replicator_mutator:
        return Theorem("converges to rest", f"{start} its one rest point, which need not be Nash.", checked, identity)
    return Theorem("converges", f"{start} the set of Nash equilibria.", checked, identity)


def kinked_point(system: System, strategies: Strategies, exists: sympy.Basic | None, budget: Budget) -> RestPoint:
    """The verdict at an exact equilibrium, from the game within its face."""
    budget.tick(cost_of_point(system, supports_of(strategies)))
    point, face = RestPoint(profile=system.profile(strategies), exists=exists), face_game(system, strategies)
    if system.step is not None and face.mixing:
        raise UndecidedError("the rule has no Jacobian here, and the theorems about its flow do not cover steps")
    if _is_nearly_irregular(face, system.rounding_error):
        return point.in_doubt()
    given = assumed(system, exists, budget)
    regular = [*face.margins, face.determinant**2]
    monotone, climbing, definite = _shape(face)
    alone = sympy.And(*(each > 0 for each in regular))
    why = "a quasi-strict equilibrium of a monotone face" if face.mixing else "a strict equilibrium"
    if given.implies(alone & monotone):
        return replace(point, verdict="stable", reason=f"it is {why}", condition=sympy.true)
    if given.implies(alone & climbing):
        reason = "within its face a potential rises along orbits, and has no maximum here"
        return replace(point, verdict="unstable", reason=reason, condition=sympy.false)
    condition = given.where_positive([*regular, *definite])
    if condition is not None and condition.free_symbols:
        reason = f"under the condition it is {why}"
        return replace(point, verdict="conditional", reason=reason, condition=condition, only_sufficient=True)
    raise UndecidedError("the flow has no Jacobian here, and no theorem for such flows applies")


def _is_nearly_irregular(face: FaceGame, error: float) -> bool:
    """Whether changing the payoffs by `error` could make an unplayed action tie, or the face singular."""
    if not error:
        return False
    sizes = [abs(float(margin)) for margin in face.margins if margin.is_number]
    if face.mixing and not face.slopes.free_symbols:
        sizes.append(float(np.linalg.norm(np.array(face.slopes, dtype=float), -2)))
    return any(0 < size <= error for size in sizes)


def _shape(face: FaceGame) -> tuple[sympy.Basic, sympy.Basic, list[sympy.Expr]]:
    """When the face is monotone; when it has a potential that is not concave; what makes it monotone if positive."""
    if not face.mixing:
        return sympy.true, sympy.false, []
    if face.single:
        row = characteristic_coefficients(face.slopes + face.slopes.T)
        monotone = sympy.And(*(coefficient >= 0 for coefficient in row))
        return monotone, ~monotone if face.is_symmetric else sympy.false, [c for c in row if c != 0]
    if face.ratio is None:
        return sympy.false, sympy.false, [sympy.S.Zero]
    return face.ratio < 0, face.ratio > 0, [-face.ratio]
