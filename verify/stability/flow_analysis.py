"""The analysis of a smooth flow on one game: its rest points, and then the global results."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import sympy
from flint import arb, ctx

from nashcheck.core.arrays import Exact
from nashcheck.core.watch import TimeUpError, Watch
from nashcheck.games.normal_form import Game
from nashcheck.verify.stability.balls import BITS, in_balls
from nashcheck.verify.stability.candidates import Candidate, equilibrium_candidates, interior_candidate
from nashcheck.verify.stability.classification import MOST_ACTIONS, classify
from nashcheck.verify.stability.flows import Flow, UndecidedError, Values
from nashcheck.verify.stability.local import RestPoint, ball_point, exact_point, supports_of
from nashcheck.verify.stability.rest_points import nash_question, rest_kind
from nashcheck.verify.stability.result import Stability
from nashcheck.verify.stability.system import System
from nashcheck.verify.stability.theorems import Theorem, global_theorem
from nashcheck.verify.stability.transcendental import enclosed_points
from nashcheck.verify.studies.solving import solve

_MOST_POINTS = 64


def analyse(result: Stability, tables: Exact, flow: Flow, values: Sequence[Values], watch: Watch) -> None:
    """Fills in `result` bit by bit, so that it keeps what was proved if time runs out."""
    result.system = system = System(tables, flow, values)
    game = result.game if isinstance(result.game, Game) else None
    if game is None:
        candidates = [interior_candidate(system)]
    else:
        result.solution = result.solution or solve(game, time_limit=max(watch.remaining / 3, 0.01))
        candidates = equilibrium_candidates(result.solution, result.one_population)
        if not result.solution.complete or len(candidates) > _MOST_POINTS:
            result.notes.append("The game may have more equilibria than those analysed here.")
    kinds = {rest_kind(own) for own in system.populations if own.count > 1} or {"nash"}
    kind = kinds.pop() if len(kinds) == 1 else "other"
    resting = [c for c in candidates[:_MOST_POINTS] if kind == "nash" or _is_at_rest(system, c)]
    result.points = [
        RestPoint(tuple(map(tuple, system.everyone(c.strategies))), "undecided", "", True) for c in resting
    ]
    for index, candidate in enumerate(resting):
        try:
            result.points[index] = _at_equilibrium(system, candidate, symbolic_payoffs=game is None)
        except UndecidedError as error:
            result.points[index] = replace(result.points[index], reason=str(error), is_nash=True if game else None)

    if game and len(game.shape) == 2 and max(game.shape) <= MOST_ACTIONS:
        result.classification = classify(game, one_population=result.one_population)
        result.theorem = global_theorem(system, result.classification, any(c.interior for c in candidates))
    # The shape of the equilibrium set says something about rest points only if all of it is known, and at rest.
    shape_known = kind == "nash" and bool(result.solution and result.solution.complete)
    pairs = zip(result.points, resting, strict=True)
    result.points = [_beyond_linear(point, candidate, result.theorem, shape_known) for point, candidate in pairs]
    if kind != "nash":
        _add_other_points(result, system)
    result.rest_points_are_nash = nash_question(kind, game, result.points, flow, values[0])
    if not result.points:
        raise UndecidedError("no rest point was found")


def with_symbols(result: Stability) -> tuple[RestPoint | None, dict[str, float]]:
    """The first rest point with the main parameters as symbols again, for drawing its region; and their set values."""
    system, point = result.system, result.points[0]
    if system is None or point.radius or point.profile is None:
        return None, {}
    values = system.populations[0].values
    chosen = {name: float(value) for name, value in values.items() if value.is_positive and value.is_Rational}
    if point.verdict == "conditional" or any(own.values != values for own in system.populations):
        return point, chosen
    freed = [name for name in values if name in ("alpha", "beta")] or list(values)[:2]
    symbolic = {**values, **{name: sympy.Symbol(name, positive=True) for name in freed}}
    candidate = Candidate([np.array(row) for row in point.profile[: len(system.populations)]])
    try:
        with Watch(5).enforced():
            general = System(system.tables, system.flow, [symbolic] * len(system.populations))
            still = rest_kind(general.populations[0]) == "nash" or _is_at_rest(general, candidate)
            return exact_point(general, candidate.strategies, True) if still else None, chosen
    except (UndecidedError, TimeUpError):
        return None, chosen


def _is_at_rest(system: System, candidate: Candidate) -> bool:
    if candidate.radius or not (candidate.interior or not any(own.softmax for own in system.populations)):
        return False
    everything = [list(range(own.count)) for own in system.populations]
    return all(sympy.simplify(gap) == 0 for gap in system.imbalance(candidate.strategies, everything))


def _at_equilibrium(system: System, candidate: Candidate, *, symbolic_payoffs: bool) -> RestPoint:
    strategies = candidate.strategies
    if not candidate.radius:
        exists = [p for x in strategies for p in x if symbolic_payoffs and p.free_symbols]
        return exact_point(system, strategies, True, exists)
    if system.free_symbols:
        raise UndecidedError("the equilibrium is only enclosed, so every parameter must be set")
    with ctx.workprec(BITS):
        spread = arb(0, 2 * float(candidate.radius))
        balls = [np.array([in_balls(p, {}) + (spread if p else 0) for p in x]) for x in strategies]
        profile = tuple(map(tuple, system.everyone(strategies)))
        return ball_point(system, balls, supports_of(strategies), profile, True, float(candidate.radius))


def _beyond_linear(point: RestPoint, candidate: Candidate, theorem: Theorem | None, shape_known: bool) -> RestPoint:
    """Settles what the eigenvalues leave open, by a Lyapunov function or by the shape of a continuum."""
    if point.verdict != "undecided":
        return point
    if theorem and theorem.conclusion == "conserved" and candidate.interior:
        return replace(
            point, verdict="neutral", reason="a conserved quantity keeps nearby orbits near, and off the point"
        )
    if theorem and theorem.conclusion == "converges to logit":
        return replace(point, verdict="stable", reason="the global result covers it")
    if not shape_known:
        return point
    if theorem and not candidate.isolated:
        return replace(point, verdict="neutral", reason="V keeps nearby orbits near, and the point lies in a continuum")
    if theorem and theorem.conclusion == "converges":
        return replace(point, verdict="stable", reason="the global result covers it")
    # Then the continuum is the whole centre manifold, so the flow on that stands still.
    if candidate.dimension and point.only_zeros_are_marginal and point.zero_roots == candidate.dimension:
        return replace(point, verdict="neutral", reason="it lies within a continuum of rest points that attracts")
    if not candidate.isolated and point.polynomial is not None:
        return replace(point, reason="it lies in a continuum, so it does not attract; whether orbits stay near is open")
    return point


def _add_other_points(result: Stability, system: System) -> None:
    unique = result.theorem is not None and result.theorem.conclusion == "converges to logit"
    if unique and result.points:
        return
    if system.free_symbols:
        advice = f"set {', '.join(sorted(map(str, system.free_symbols)))}"
        if unique:
            result.points.append(
                RestPoint(
                    None, "stable", f"the global result covers it; to locate it, {advice}", None, condition=sympy.true
                )
            )
        elif result.points:
            result.notes.append(f"There may be rest points that move with the parameters; to find them, {advice}.")
        else:
            raise UndecidedError(f"the rest points move with the parameters and have no closed form; {advice}")
        return
    known = [np.array(sympy.flatten(point.profile), dtype=float) for point in result.points]
    for point in enclosed_points(system, starts=12 if unique else 150):
        if all(abs(np.array(sympy.flatten(point.profile), dtype=float) - other).max() > 1e-13 for other in known):
            result.points.append(point)
    if not unique:
        result.notes.append("Rest points without a closed form were found by search, so there may be others.")
