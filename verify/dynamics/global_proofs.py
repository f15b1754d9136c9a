"""After the local analysis of a flow: the search for a global proof or for basins, and the claims of a certificate."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import sympy

from nashcheck.core.budget import Budget
from nashcheck.verify.certificates.claim import BaseClaim
from nashcheck.verify.certificates.flows.lyapunov import LyapunovClaim
from nashcheck.verify.dynamics.driver import Prover, prove
from nashcheck.verify.dynamics.flows.system import System
from nashcheck.verify.dynamics.lyapunov.basins import basin
from nashcheck.verify.dynamics.lyapunov.function_search import find_function, function_of
from nashcheck.verify.dynamics.lyapunov.offsets import Offsets, can_be_claimed
from nashcheck.verify.dynamics.lyapunov.symbolic_entropy import entropy_result
from nashcheck.verify.dynamics.rest_points.local import RestPoint
from nashcheck.verify.dynamics.result import Stability, place
from nashcheck.verify.dynamics.theorems.global_result import Basin, GlobalResult

_MOST_SEARCHED_COORDINATES, _MOST_BASINS = 14, 8


def global_provers(*, certifying: bool = False) -> list[Prover]:
    """If `certifying`, they also look for a claim of a global result that is known already."""
    function = partial(_with_function, certifying=certifying)
    return [Prover(_with_entropy, "a global proof"), Prover(function, "a global proof"), _BASINS]


def _searched_system(result: Stability) -> System | None:
    """The searches are about a flow in a matrix game, and take its payoffs at their word down to the last digit."""
    system, in_doubt = result.system, any(point.on_last_digits for point in result.points)
    return system if isinstance(system, System) and result.subject == "flow" and not in_doubt else None


def _around(result: Stability, points: list[RestPoint]) -> Iterator[Offsets]:
    """Those of the points about which a claim can be made, if the flow is small enough to search."""
    system = _searched_system(result)
    if system is None or not (points and can_be_claimed(system)):
        return
    for point in points:
        try:
            offsets = Offsets(system, point)
        except ValueError:
            continue
        at_a_face = system.flow.choice.projected and not all(offsets.chart.played)
        if offsets.chart.size <= _MOST_SEARCHED_COORDINATES and not at_a_face:
            yield offsets


def _with_function(result: Stability, budget: Budget, *, certifying: bool) -> Iterator[Stability]:
    if result.global_result.verdict == "undecided" or certifying:
        for offsets in _around(result, list(_possible_limits(result)) if _searched_system(result) else []):
            if claim := find_function(offsets, result.game, budget):
                yield _with_claim(result, offsets.point, claim, function_of(claim, offsets))
                return


def _with_basins(result: Stability, budget: Budget) -> Iterator[Stability]:
    stable = [point for point in result.points if point.verdict == "stable" and point.profile is not None]
    for offsets in _around(result, stable[:_MOST_BASINS] if result.global_result.verdict == "undecided" else []):
        if found := basin(offsets, result.game, budget):
            searched = replace(result.searched, basins=(*result.searched.basins, found[0]))
            yield (result := replace(result, searched=searched, claims=(*result.claims, found[1])))


_BASINS = Prover(_with_basins, "basins")


def _possible_limits(result: Stability) -> Iterator[RestPoint]:
    """The rational points that no other rules out, by attracting or by being a start that would have to converge."""
    located = [point for point in result.points if point.profile is not None]
    for point in located:
        flat = sympy.flatten(point.profile)
        if point.verdict == "unstable" or not all(p.is_Rational for p in flat):
            continue
        if not any(
            other.verdict == "stable"
            or all(q or not p for p, q in zip(flat, sympy.flatten(other.profile), strict=True))
            for other in located
            if other is not point
        ):
            yield point


def _settled(result: Stability, point: RestPoint, verdict: str) -> tuple[RestPoint, ...]:
    """The points, given a global verdict by a function with a strict minimum at this one."""
    if point.verdict != "undecided":
        return result.points
    covered = replace(point, verdict="stable", reason="the global result covers it")
    if verdict == "conserved":
        reason = "a conserved quantity keeps nearby orbits near, and off the point"
        covered = replace(point, verdict="neutral", reason=reason)
    return tuple(covered if other is point else other for other in result.points)


def _with_claim(result: Stability, point: RestPoint, claim: LyapunovClaim, function: sympy.Expr) -> Stability:
    where = place(point.profile, result.one_population)
    if claim.verdict == "conserved":
        reason = "V is conserved inside the simplex, so no orbit there approaches the boundary."
    elif all(claim.weights):
        reason = f"From every start inside the simplex, the flow converges to {where}."
    else:
        reason = f"The flow converges to {where} from every start that gives each of its actions some probability."
    if claim.depth:
        reason += " That takes LaSalle's principle: V falls on every other orbit, though not at every moment."
    # Relative entropy is least at the point. So is any V that falls from every other start to its value there.
    at_minimum = claim.verdict == "converges" or not claim.polynomial
    return replace(
        result,
        points=_settled(result, point, claim.verdict) if at_minimum else result.points,
        searched=GlobalResult(verdict=claim.verdict, reason=reason, condition=sympy.true, function=function),
        claims=(*result.claims, claim),
    )


def _with_entropy(result: Stability, budget: Budget) -> Iterator[Stability]:
    system = _searched_system(result)
    if system is None or not system.free_symbols or result.global_result.verdict != "undecided":
        return
    for point in result.points:
        possible = point.profile is not None and point.verdict != "unstable"
        if possible and (found := entropy_result(system, point, budget)):
            points = _settled(result, point, found.verdict) if found.condition is sympy.true else result.points
            yield replace(result, searched=found, points=points)
            return


def basin_around(result: Stability, point: RestPoint) -> Basin | None:
    """For one stable point of an analysis, whatever is known of all starts."""
    if _searched_system(result) is None:
        return None
    alone = prove(replace(result, points=(point,), theorem=None), [_BASINS], Budget())
    return next(iter(alone.searched.basins), None)


def for_certificate(result: Stability) -> Stability:
    """With every point's claim among the `claims`, and a note of the results that have none."""
    own: list[BaseClaim] = [p.claim for p in result.points if p.claim and not isinstance(p.claim, LyapunovClaim)]
    own += [result.theorem.claim] if result.theorem and result.theorem.claim else []
    derived = [str(i + 1) for i, p in enumerate(result.points) if p.verdict != "undecided" and p.basis != "proved"]
    missing = [f"the verdict on rest point{'s' * (len(derived) > 1)} {', '.join(derived)}"] if derived else []
    if result.global_result.verdict != "undecided" and "proved" not in (
        result.global_result.basis,
        result.searched.basis,
    ):
        missing.append("the global result")
    result = replace(result, claims=(*result.claims, *own))
    return result.noting(f"There is no certificate for {' or for '.join(missing)}.") if missing else result
