"""The rest points of a flow besides the game's equilibria: those on each face, or the one that a theorem promises."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np
import sympy

from nashcheck.core.budget import Budget, BudgetSpentError
from nashcheck.core.errors import UndecidedError
from nashcheck.verify.dynamics.flows.system import LocalSystem, Strategies, System
from nashcheck.verify.dynamics.rest_points.candidates import Candidate
from nashcheck.verify.dynamics.rest_points.faces import FaceSolver, faces, is_at_rest, with_nash_condition
from nashcheck.verify.dynamics.rest_points.local import RestPoint, supports_of
from nashcheck.verify.dynamics.rest_points.transcendental import enclosed_points
from nashcheck.verify.dynamics.result import Stability
from nashcheck.verify.dynamics.theorems.standard_dynamics import is_kinked

CONTINUUM = "The equations for rest have a continuum of solutions, of which the list has corners and middles."
_MOST_POINTS = 256
# Newton's method starts this often inside the simplex, and on each of so many other faces that are not solved exactly.
_INTERIOR_STARTS, _UNIQUE_STARTS, _FACE_STARTS, _MOST_SEARCHED_FACES = 150, 12, 12, 49


def with_only_point(result: Stability, system: System, budget: Budget) -> Stability:
    """Where a theorem says that there is just one rest point."""
    if not result.points and system.flow_symbols:
        if system.step is not None:
            raise UndecidedError(f"the one rest point has no closed form; {_advice(system)}")
        reason = f"the global result covers it; to locate it, {_advice(system)}"
        result = replace(result, points=(RestPoint(verdict="stable", reason=reason, condition=sympy.true),))
    points = result.points or tuple(islice(enclosed_points(system, _UNIQUE_STARTS, budget), 1))
    return replace(result, points=points, points_complete=bool(points))


def on_faces(
    result: Stability, system: System, most: int, budget: Budget, *, as_payoffs: bool, interior_known: bool
) -> Iterator[Stability]:
    """The stages that add each face's rest points, after the equilibria and with the most mixed first."""
    (chosen, every_face), solver = faces(system, most), FaceSolver(system, as_payoffs, budget)
    equilibria, others, unsolved, continuum = result.points, dict[object, RestPoint](), 0, False
    # Only then does Newton's method on the played actions find rest points.
    closed = all(own.keeps_faces or own.flow.choice.projected for own in system.populations)
    for index, supports in list(enumerate(chosen))[interior_known:]:
        if len(others) >= _MOST_POINTS:
            every_face = False
            break
        face = solver.solve(supports)
        unsolved, continuum = unsolved + (not face.solved), continuum or face.continuum
        if not (face.solved or system.flow_symbols) and (not index or (closed and unsolved <= _MOST_SEARCHED_FACES)):
            # One face's search must leave work for the others, the corners above all.
            half = budget.part((budget.work_limit - budget.spent) / 2)
            with suppress(BudgetSpentError):
                for point in enclosed_points(system, _FACE_STARTS if index else _INTERIOR_STARTS, half, supports):
                    face.points += [point] * (not any(_same(point, other) for other in face.points))
        for point in face.points:
            if point.is_nash is False or not any(_same(point, equilibrium) for equilibrium in equilibria):
                others[point.profile] = _as_corner(system, point, budget)
        if face.points:
            ordered = sorted(others.values(), key=lambda point: sympy.flatten(point.profile).count(0))
            yield (result := replace(result, points=(*equilibria, *ordered)))
    notes = [CONTINUUM] * continuum
    if not every_face:
        notes.append(f"Only the smallest faces were examined: the limits are {most} faces and {_MOST_POINTS} points.")
    if unsolved and not system.flow_symbols:
        notes.append("Where the equations for rest were not solved exactly, a search may have missed rest points.")
    elif unsolved and result.points:
        notes.append(f"There may be rest points that move with the parameters; to find them, {_advice(system)}.")
    elif unsolved:
        raise UndecidedError(f"the rest points move with the parameters and have no closed form; {_advice(system)}")
    yield replace(result.noting(*notes), points_complete=every_face and not (unsolved or continuum))


def with_nash(point: RestPoint, candidate: Candidate) -> RestPoint:
    where = candidate.nash_where
    is_nash = where is None or (None if where.free_symbols else bool(where))
    return replace(point, nash_where=where, is_nash=is_nash, in_shares=candidate.in_shares)


def always_rests(system: System, strategies: Strategies) -> bool:
    """Whether this is a corner of a game with parameters that is at rest for all of them, be it Nash or not."""
    if not (system.payoff_symbols and system.flow.choice.intrinsic):
        return False
    is_corner = all(len(support) == 1 for support in supports_of(strategies))
    return is_corner and not is_kinked(system.flow) and bool(is_at_rest(system, strategies))


def _as_corner(system: LocalSystem, point: RestPoint, budget: Budget) -> RestPoint:
    """With where it is Nash, if it always rests."""
    if not (isinstance(system, System) and isinstance(point.profile, tuple)):
        return point
    if not always_rests(system, strategies := system.strategies(point.profile)):
        return point
    return with_nash(point, with_nash_condition(system, Candidate(strategies), budget))


def _same(point: RestPoint, other: RestPoint) -> bool:
    if not (point.radius or other.radius):
        return point.profile == other.profile
    mine, theirs = (np.array(sympy.flatten(each.profile)) for each in (point, other))
    slack = (point.radius or 0) + (other.radius or 0)
    return np.array_equal(mine == 0, theirs == 0) and point.distance(theirs.astype(float)) <= 2 * slack


def _advice(system: System) -> str:
    return f"set {', '.join(map(str, system.flow_symbols))}"
