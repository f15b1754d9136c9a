"""The analysis of a smooth flow on one game: its rest points, and then the global results."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import sympy
from flint import arb, ctx

from nashcheck.core.watch import TimeUpError, Watch
from nashcheck.verify.stability.balls import BITS, in_balls
from nashcheck.verify.stability.candidates import Candidate, equilibrium_candidates, interior_candidate
from nashcheck.verify.stability.classification import MOST_ACTIONS, classify
from nashcheck.verify.stability.flows import UndecidedError
from nashcheck.verify.stability.local import RestPoint, ball_point, exact_point, supports_of
from nashcheck.verify.stability.rest_points import nash_question, rest_kind
from nashcheck.verify.stability.result import Stability
from nashcheck.verify.stability.step_conditions import step_conditions
from nashcheck.verify.stability.system import System
from nashcheck.verify.stability.theorems import Theorem, global_theorem
from nashcheck.verify.stability.transcendental import enclosed_points

_MOST_POINTS = 64
# A face of this dimension, as inside a 3x3 game, gives its condition in tenths of a second. A 4x4 game takes seconds.
_MOST_REGION_DIMENSIONS = 4
_REGION_SECONDS = 5


def analyse(result: Stability, system: System) -> Iterator[Stability]:
    """The stages of the analysis, for `last_stage`. `result` brings the game's solution, unless payoffs are symbols."""
    game, solution = result.game, result.solution
    conditions = step_conditions(result.step) if result.step and result.step.power else None
    yield (result := replace(result, system=system, step_conditions=conditions))

    candidates = equilibrium_candidates(solution, result.one_population) if solution else [interior_candidate(system)]
    if solution and (not solution.complete or len(candidates) > _MOST_POINTS):
        result = result.noting("The game may have more equilibria than those analysed here.")
    kinds = {rest_kind(own) for own in set(system.populations) if own.count > 1} or {"nash"}
    kind = kinds.pop() if len(kinds) == 1 else "other"
    resting = [c for c in candidates[:_MOST_POINTS] if kind == "nash" or _is_at_rest(system, c)]
    points = [RestPoint(profile=system.profile(c.strategies), is_nash=True if game else None) for c in resting]
    yield (result := replace(result, points=tuple(points)))

    for index, candidate in enumerate(resting):
        try:
            points[index] = _at_equilibrium(system, candidate)
        except UndecidedError as error:
            points[index] = replace(points[index], reason=str(error))
        yield (result := replace(result, points=tuple(points)))

    theorem = None
    if game and len(game.players) == 2 and max(game.layout.sizes) <= MOST_ACTIONS:
        classification = classify(game, one_population=result.one_population)
        yield (result := replace(result, classification=classification))
        theorem = global_theorem(system, classification, any(c.interior for c in candidates))
    # The shape of the equilibrium set says something about rest points only if all of it is known, and at rest.
    shape_known = kind == "nash" and bool(solution and solution.complete)
    settled = (_beyond_linear(point, c, theorem, shape_known) for point, c in zip(points, resting, strict=True))
    yield (result := replace(result, theorem=theorem, points=tuple(settled)))

    for stage in _other_points(result, system) if kind != "nash" else ():
        yield (result := stage)
    yield replace(result, rest_points_are_nash=nash_question(kind, game, result.points, system.populations[0]))
    if not result.points:
        raise UndecidedError("no rest point was found")


def with_region(result: Stability, watch: Watch) -> Stability:
    """Adds `region`. Parameters that were set are freed again only in a small face, and while time remains."""
    system, point = result.system, result.points[0]
    if system is None or point.radius or not isinstance(point.profile, tuple):
        return result
    values, strategies = system.populations[0].values, system.strategies(point.profile)
    freed = (system.flow.own_names or list(values))[:2]
    symbolic = {**values, **{name: sympy.Symbol(name, positive=True) for name in freed}}
    small = sum(len(support) - 1 for support in supports_of(strategies)) <= _MOST_REGION_DIMENSIONS
    shared = all(own.values == values for own in system.populations)
    seconds = min(watch.remaining, _REGION_SECONDS)
    if point.verdict != "conditional" and symbolic != values and small and shared and seconds > 0:
        with suppress(UndecidedError, TimeUpError), Watch(seconds).enforced():
            general = system.with_values(symbolic)
            if rest_kind(general.populations[0]) == "nash" or _is_at_rest(general, Candidate(strategies)):
                point = exact_point(general, strategies)
    return replace(result, region=point.condition) if point.verdict == "conditional" else result


def _is_at_rest(system: System, candidate: Candidate) -> bool:
    if candidate.radius or not (candidate.interior or not any(own.softmax for own in system.populations)):
        return False
    everything = [list(range(own.count)) for own in system.populations]
    return all(sympy.simplify(gap) == 0 for gap in system.imbalance(candidate.strategies, everything))


def _at_equilibrium(system: System, candidate: Candidate) -> RestPoint:
    strategies = candidate.strategies
    if not candidate.radius:
        return exact_point(system, strategies)
    if system.free_symbols:
        raise UndecidedError("the equilibrium is only enclosed, so every parameter must be set")
    with ctx.workprec(BITS):
        spread = arb(0, 2 * float(candidate.radius))
        balls = [np.array([in_balls(p, {}) + (spread if p else 0) for p in x]) for x in strategies]
        point = RestPoint(profile=system.profile(strategies), is_nash=True, radius=float(candidate.radius))
        return ball_point(system, point, balls, supports_of(strategies))


def _beyond_linear(point: RestPoint, candidate: Candidate, theorem: Theorem | None, shape_known: bool) -> RestPoint:
    """Settles what the eigenvalues leave open, by a Lyapunov function or by the shape of a continuum."""
    if point.verdict != "undecided":
        return point
    conclusion = theorem and theorem.conclusion
    if conclusion == "conserved" and candidate.interior:
        reason = "a conserved quantity keeps nearby orbits near, and off the point"
        return replace(point, verdict="neutral", reason=reason)
    if conclusion == "converges to logit" or (conclusion == "converges" and shape_known and candidate.isolated):
        return replace(point, verdict="stable", reason="the global result covers it")
    if not shape_known:
        return point
    if theorem and not candidate.isolated:
        return replace(point, verdict="neutral", reason="V keeps nearby orbits near, and the point lies in a continuum")
    # Then the continuum is the whole centre manifold, so the flow on that stands still.
    if candidate.dimension and point.zero_roots == candidate.dimension:
        return replace(point, verdict="neutral", reason="it lies within a continuum of rest points that attracts")
    if not candidate.isolated and point.polynomial is not None:
        return replace(point, reason="it lies in a continuum, so it does not attract; whether orbits stay near is open")
    return point


def _other_points(result: Stability, system: System) -> Iterator[Stability]:
    """The stages that add rest points which are not equilibria."""
    unique = result.theorem is not None and result.theorem.conclusion == "converges to logit"
    if unique and result.points:
        return
    if system.free_symbols:
        advice = f"set {', '.join(map(str, system.free_symbols))}"
        if unique:
            reason = f"the global result covers it; to locate it, {advice}"
            yield replace(result, points=(RestPoint(verdict="stable", reason=reason, condition=sympy.true),))
        elif result.points:
            yield result.noting(f"There may be rest points that move with the parameters; to find them, {advice}.")
        else:
            raise UndecidedError(f"the rest points move with the parameters and have no closed form; {advice}")
        return
    known = [np.array(sympy.flatten(point.profile), dtype=float) for point in result.points]
    for point in enclosed_points(system, starts=12 if unique else 150):
        if all(point.distance(other) > 1e-13 for other in known):
            yield (result := replace(result, points=(*result.points, point)))
    if not unique:
        yield result.noting("Rest points without a closed form were found by search, so there may be others.")
