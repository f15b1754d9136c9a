"""The rest points of a flow on one game, each with its verdict."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np
import sympy
from flint import arb

from nashcheck.core.budget import Budget, BudgetSpentError
from nashcheck.core.errors import UndecidedError
from nashcheck.core.process_state import precision
from nashcheck.core.words import filled
from nashcheck.games.normal.game import Game
from nashcheck.games.parametric.family import GameFamily
from nashcheck.verify.algebra.evaluation import BITS, in_balls
from nashcheck.verify.dynamics.driver import Prover
from nashcheck.verify.dynamics.flows.system import LocalSystem, System, sympy_tables
from nashcheck.verify.dynamics.other_points import CONTINUUM, always_rests, on_faces, with_nash, with_only_point
from nashcheck.verify.dynamics.rest_points.candidates import Candidate, equilibrium_candidates, parametric_candidates
from nashcheck.verify.dynamics.rest_points.enclosed import ball_point, narrowed
from nashcheck.verify.dynamics.rest_points.exact import exact_point
from nashcheck.verify.dynamics.rest_points.face_games import face_game
from nashcheck.verify.dynamics.rest_points.faces import is_at_rest, with_nash_condition
from nashcheck.verify.dynamics.rest_points.formulas import (
    FormulaListing,
    by_volume,
    keeps_every_face,
    listing,
    lists_formulas,
)
from nashcheck.verify.dynamics.rest_points.local import RestPoint, assumed, cost_of_point, supports_of
from nashcheck.verify.dynamics.result import Stability
from nashcheck.verify.dynamics.theorems.centres import cases, if_zero_sum
from nashcheck.verify.dynamics.theorems.classification import MOST_ACTIONS, classify
from nashcheck.verify.dynamics.theorems.global_result import Theorem
from nashcheck.verify.dynamics.theorems.linear_rules import class_theorem, linear_theorem
from nashcheck.verify.dynamics.theorems.nash_question import Kind, nash_question, rest_kind
from nashcheck.verify.dynamics.theorems.standard_dynamics import is_kinked, is_standard, kinked_point, standard_theorem
from nashcheck.verify.dynamics.theorems.step_conditions import step_conditions
from nashcheck.verify.equilibria.solution import Solution

_MOST_EQUILIBRIA = 64
_ONE_POINT = ("converges to logit", "converges to rest")
# A face of this dimension, as inside a 3x3 game, gives its condition in tenths of a second. A 4x4 game takes seconds.
_MOST_REGION_DIMENSIONS = 4
_REGION_BUDGET = _THEOREM_BUDGET = 5_000_000
_COVERED_BUDGET = 1_000_000
# Of the work, for one point's condition on the learner's parameters. One that needs more would fill a hundred pages.
_POINT_SHARE = 1 / 5
_MAYBE_MORE = "The game may have more equilibria than those analysed here."
# A 5x5 game has 961 faces, and a 3x3 game 49.
_MOST_FACES, _MOST_FACES_IF_QUICK = 1024, 49


class RestPointAnalysis:
    """The provers of a flow's rest points, for a result that has its `system` and the game's `solution`.

    If `quick`, they leave out the replicator's rest points that are not Nash, which are all unstable, and look at fewer
    faces of any other flow. Outside a matrix game, only the equilibria are analysed.
    """

    def __init__(self, *, quick: bool = False) -> None:
        self.quick = quick
        self.provers = [
            Prover(self._equilibria, doing="analysing the equilibria"),
            Prover(self._theorems, doing="applying the global results"),
            Prover(self._other_points, doing="seeking other rest points"),
            Prover(self._question, doing="asking whether all rest points are Nash"),
        ]
        # The equilibria, those of them that are at rest, and what the equations for rest are those of.
        self.candidates: list[Candidate] = []
        self.resting: list[Candidate] = []
        self.kind: Kind = "nash"
        # Whether the shape of the equilibrium set is that of the rest points, and whether there is just one of those.
        self.shape_known = self.has_one_point = False
        self.listing: FormulaListing | None = None

    def _equilibria(self, result: Stability, budget: Budget) -> Iterator[Stability]:
        system, solution = result.system, result.solution
        assert system is not None
        assert solution is not None
        conditions = step_conditions(result.step) if result.step and result.step.power else None
        yield (result := replace(result, step_conditions=conditions))
        budget.tick(sum(100 * own.count**2 for own in set(system.populations)))  # For the flow's derivatives.
        self.kind = _kind_of_rest(system, budget)
        if not isinstance(system, System):
            self.candidates = self._stationary_candidates(system, solution)
        elif not isinstance(result.game, GameFamily):
            self.candidates = equilibrium_candidates(solution, result.one_population)
            self.shape_known = self.kind == "nash" and solution.complete
        elif lists_formulas(system):
            self.listing = listing(system, _MOST_FACES, budget.share(1 / 3))
            self.candidates = _with_whole_corners(system, self.listing.candidates, budget)
            if len(system.game.players) == 2:
                self.candidates.sort(key=lambda candidate: (candidate.nash_where is sympy.false, -candidate.played))
            result = result.noting(filled("Conditions assume {}.", result.game.assumptions), *self.listing.notes)
        else:
            self.candidates = _with_whole_corners(system, parametric_candidates(solution, system, budget), budget)
            result = result.noting(*solution.notes)
        analysed = self.candidates if self.listing else self.candidates[:_MOST_EQUILIBRIA]
        if not (self.listing or (solution.complete and isinstance(system, System))) or analysed != self.candidates:
            result = result.noting(_MAYBE_MORE)
        self.resting = [c for c in analysed if self.kind == "nash" or _is_at_rest(system, c)]
        if isinstance(system, System):
            result = self._with_theorem(result, system, budget)
        is_long = result.theorem and system.free_symbols
        covered = [
            c
            for c in self.resting
            if is_long and self._by_theorem(result, RestPoint(), c, budget).verdict != "undecided"
        ]
        yield from _at_equilibria(result, system, self.resting, budget, covered)

    def _stationary_candidates(self, system: LocalSystem, solution: Solution) -> list[Candidate]:
        if is_kinked(system.flow):
            raise UndecidedError("the flow has no Jacobian at an equilibrium, and its theorems are for matrix games")
        if self.kind != "nash":
            raise UndecidedError(
                "in this form of game only equilibria are analysed, and the rule comes to rest elsewhere"
            )
        if not solution.equilibria:
            raise UndecidedError("no equilibrium was found")
        regular = [e for e in solution.equilibria if e.kind != "bounded"]
        if not regular:
            raise UndecidedError("the equilibrium that was found is not proved to be regular")
        found = (Candidate(list(map(sympy_tables, system.strategies(e.profile))), radius=e.radius) for e in regular)
        return sorted(found, key=lambda candidate: -candidate.played)

    def _with_theorem(self, result: Stability, system: System, budget: Budget) -> Stability:
        """The game's class, and what is known of all starts in such a game."""
        game, kind = result.game, None
        if isinstance(game, Game) and len(game.players) == 2 and max(game.layout.sizes) <= MOST_ACTIONS:
            kind = classify(game, one_population=result.one_population)

        def about(system: System) -> Theorem | None:
            if is_standard(system.flow):
                return standard_theorem(system, kind) if kind and system.step is None else None
            with suppress(BudgetSpentError):
                is_in_doubt = kind and kind.on_last_digits and self.kind == "nash"
                return None if is_in_doubt else linear_theorem(system, self.candidates, budget.beside(_THEOREM_BUDGET))
            return None

        theorem = about(system)
        if theorem and theorem.conclusion == "conserved" and kind and kind.is_flat:
            still = "No action ever earns more than another, so every orbit is at rest."
            theorem = (
                theorem if any(own.has_memory for own in system.populations) else replace(theorem, statement=still)
            )
        # An update has the rest points of its flow, but what the flow's V says of orbits is lost on it.
        of_rest = theorem or (
            about(system.with_step(None)) if system.step is not None and self.kind != "nash" else None
        )
        self.has_one_point = isinstance(game, Game) and of_rest is not None and of_rest.conclusion in _ONE_POINT
        return replace(result, classification=kind, theorem=theorem)

    def _by_theorem(self, result: Stability, point: RestPoint, candidate: Candidate, budget: Budget) -> RestPoint:
        """Settles what the eigenvalues leave open, as far as the global result does."""
        system, theorem = cast(System, result.system), result.theorem
        if not isinstance(result.game, GameFamily):
            beyond = _beyond_face if is_kinked(system.flow) else _beyond_linear
            return beyond(point, candidate, theorem, self.shape_known)
        if not (theorem and point.verdict == "undecided" and candidate.nash_where is None):
            return point
        face, given = face_game(system, candidate.strategies), assumed(system, candidate.exists, budget)
        if theorem.is_unique or (candidate.interior and given.implies(sympy.Ne(face.determinant, 0))):
            return replace(point, verdict="stable", reason="the global result covers it", condition=sympy.true)
        return point

    def _theorems(self, result: Stability, budget: Budget) -> Iterator[Stability]:
        if not isinstance(system := result.system, System):
            return
        settled = [self._by_theorem(result, *pair, budget) for pair in zip(result.points, self.resting, strict=True)]
        if isinstance(result.game, GameFamily):
            pairs = zip(settled, self.resting, strict=True)
            settled = [case for point, c in pairs for case in _by_cases(system, point, c, budget)]
            settled = [by_volume(system, point) for point in settled] if self.kind == "nash" else settled
        yield replace(result, points=tuple(settled))

    def _other_points(self, result: Stability, budget: Budget) -> Iterator[Stability]:
        system, solution = result.system, result.solution
        if not isinstance(system, System) or solution is None:
            return
        finite = all(c.isolated for c in self.candidates) and not solution.continua
        listed = self.shape_known and finite and len(self.candidates) <= _MOST_EQUILIBRIA
        only_equilibria = is_kinked(system.flow) or not system.flow.choice.intrinsic
        if self.listing and self.kind == "nash" and keeps_every_face(system):
            if not self.listing.notes:
                borders = tuple(sorted(self.listing.borders, key=sympy.default_sort_key))
                yield replace(result, points_complete=not borders, borders=borders)
        elif self.kind == "nash" and (self.quick or only_equilibria):
            yield replace(result, points_complete=listed and only_equilibria).noting(*[CONTINUUM] * (not finite))
        elif self.has_one_point:
            yield with_only_point(result, system, budget)
        else:
            most = _MOST_FACES_IF_QUICK if self.quick else _MOST_FACES
            yield from on_faces(result, system, most, budget, as_payoffs=self.kind == "nash", interior_known=listed)

    def _question(self, result: Stability, _budget: Budget) -> Iterator[Stability]:
        if isinstance(system := result.system, System):
            question = nash_question(self.kind, result.game, result.points, system, complete=result.points_complete)
            yield replace(result, rest_points_are_nash=question)
        if not result.points:
            raise UndecidedError("no rest point was found")


def _kind_of_rest(system: LocalSystem, budget: Budget) -> Kind:
    try:
        kinds = {rest_kind(own) for own in set(system.populations) if own.count > 1} or {"nash"}
    except UndecidedError:
        # A theorem's checker also finds the rest of a memory that reads the scores, as a magnet does.
        found = class_theorem(system, "zero-sum", budget) if isinstance(system, System) else None
        if not (found and found.conclusion == "converges"):
            raise
        return "nash"
    return kinds.pop() if len(kinds) == 1 else "other"


def _at_equilibria(
    result: Stability,
    system: LocalSystem,
    candidates: Sequence[Candidate],
    budget: Budget,
    covered: Sequence[Candidate],
) -> Iterator[Stability]:
    """Those that a theorem has `covered` get their polynomial and its Routh table only if that is quick."""
    points = [with_nash(RestPoint(profile=system.profile(c.strategies), exists=c.exists), c) for c in candidates]
    yield replace(result, points=tuple(points))
    order = list(enumerate(candidates))
    most = budget.work_limit * (_POINT_SHARE if system.free_symbols and not system.payoff_symbols else 1)
    # With symbols, one mixed point may take all the work that is left.
    for index, candidate in sorted(order, key=lambda pair: pair[1].played) if system.free_symbols else order:
        budget.status = partial("analysing equilibrium {} of {}".format, index + 1, len(candidates))
        own = budget.part(_COVERED_BUDGET if candidate in covered else min(most, budget.work_limit - budget.spent))
        try:
            points[index] = with_nash(_at_equilibrium(system, candidate, own), candidate)
        except UndecidedError as error:
            points[index] = replace(points[index], reason=str(error))
        yield replace(result, points=tuple(points))


def _with_whole_corners(system: System, candidates: Sequence[Candidate], budget: Budget) -> list[Candidate]:
    """A corner that always rests is analysed once, for all parameters."""
    whole = (
        with_nash_condition(system, c, budget) if c.nash_where is None and always_rests(system, c.strategies) else c
        for c in candidates
    )
    return list({(system.profile(c.strategies), c.exists): c for c in whole}.values())


def with_region(result: Stability) -> Stability:
    """Adds `region`. Parameters that were set are freed again only in a small face, and within a budget."""
    system, point = result.system, result.points[0]
    if system is None or point.radius or point.profile is None:
        return result
    values, strategies = system.populations[0].values, system.strategies(point.profile)
    freed = (system.flow.own_names or list(values))[:2]
    symbolic = {**values, **{name: sympy.Symbol(name, positive=True) for name in freed}}
    small = sum(len(support) - 1 for support in supports_of(strategies)) <= _MOST_REGION_DIMENSIONS
    shared = all(own.values == values for own in system.populations)
    if point.verdict != "conditional" and symbolic != values and small and shared:
        with suppress(UndecidedError):
            general = system.with_values(symbolic)
            if rest_kind(general.populations[0]) == "nash" or _is_at_rest(general, Candidate(strategies)):
                point = exact_point(general, strategies, Budget(work_limit=_REGION_BUDGET), point.exists)
    if point.verdict != "conditional":
        return result
    bounds = sympy.And.make_args(system.domain & (sympy.true if point.exists is None else point.exists))
    bounds = [bound for bound in bounds if bound is not sympy.true and not isinstance(bound, sympy.Ne)]
    inequalities = all(bound.is_Relational and not isinstance(bound, sympy.Eq) for bound in bounds)
    return replace(result, region=sympy.And(point.condition, *bounds)) if inequalities else result


def _is_at_rest(system: LocalSystem, candidate: Candidate) -> bool:
    return isinstance(system, System) and not candidate.radius and bool(is_at_rest(system, candidate.strategies))


def _at_equilibrium(system: LocalSystem, candidate: Candidate, budget: Budget) -> RestPoint:
    strategies, supports = candidate.strategies, supports_of(candidate.strategies)
    if is_kinked(system.flow):
        if candidate.radius or not isinstance(system, System):
            raise UndecidedError("the flow has no Jacobian here, and the equilibrium is only enclosed")
        return kinked_point(system, strategies, candidate.exists, budget)
    if not candidate.radius:
        return exact_point(system, strategies, budget, candidate.exists)
    if system.flow_symbols:
        raise UndecidedError("the equilibrium is only enclosed, so every parameter must be set")
    budget.tick(cost_of_point(system, supports))
    with precision(BITS):
        spread = arb(0, 2 * float(candidate.radius))
        balls = [np.array([in_balls(p, {}) + (spread if p else 0) for p in x]) for x in strategies]
        point = RestPoint(profile=system.profile(strategies), is_nash=True, radius=float(candidate.radius))
        point = ball_point(system, point, balls, supports)
        if point.verdict == "undecided":
            return ball_point(system, point, narrowed(system, balls, supports), supports)
        return point


def _by_cases(system: System, point: RestPoint, candidate: Candidate, budget: Budget) -> Iterator[RestPoint]:
    """An open point in a game with parameters may be a centre, or be one thing in one region and another elsewhere."""
    linearised, is_open = point.polynomial is not None, ("undecided", "conditional")
    is_settled = point.on_last_digits or point.nash_where is not None or (linearised and system.step is not None)
    if (
        point.verdict not in is_open
        or is_settled
        or len(system.populations) > 2
        or not (linearised or point.only_sufficient)
    ):
        yield point
        return
    # A condition from the eigenvalues already tells the cases apart.
    whole = linearised and point.verdict == "conditional"
    for exists in [point.exists] if whole else cases(system, candidate.strategies, point.exists, budget):
        case = point
        if exists != point.exists:
            try:
                case = replace(_at_equilibrium(system, replace(candidate, exists=exists), budget), is_nash=True)
            except UndecidedError as error:
                case = RestPoint(profile=point.profile, is_nash=True, exists=exists, reason=str(error))
        yield (
            if_zero_sum(system, case, candidate.strategies, budget) if linearised and case.verdict in is_open else case
        )


def _beyond_face(point: RestPoint, candidate: Candidate, theorem: Theorem | None, shape_known: bool) -> RestPoint:
    """For a flow with kinks, whose global result is about the set of equilibria."""
    if point.verdict != "undecided" or not (theorem and shape_known):
        return point
    if candidate.isolated:
        return replace(point, verdict="stable", reason="the global result covers it", condition=sympy.true)
    return replace(point, reason="it lies in a continuum that attracts as a whole; whether orbits stay near it is open")


def _beyond_linear(point: RestPoint, candidate: Candidate, theorem: Theorem | None, shape_known: bool) -> RestPoint:
    """Settles what the eigenvalues leave open, by a Lyapunov function or by the shape of a continuum."""
    if point.verdict != "undecided":
        return point
    conclusion = theorem and theorem.conclusion
    if conclusion == "conserved" and candidate.interior:
        reason = "a conserved quantity keeps nearby orbits near, and off the point"
        return replace(point, verdict="neutral", reason=reason)
    if conclusion in _ONE_POINT or (conclusion == "converges" and shape_known and candidate.isolated):
        return replace(point, verdict="stable", reason="the global result covers it")
    if not shape_known:
        return point
    stays_near = theorem and conclusion != "approaches" and (theorem.on_faces or candidate.interior)
    if stays_near and not candidate.isolated:
        return replace(point, verdict="neutral", reason="V keeps nearby orbits near, and the point lies in a continuum")
    if (settled := point.in_continuum(candidate.dimension)).verdict != "undecided":
        return settled
    if not candidate.isolated and point.polynomial is not None:
        return replace(point, reason="it lies in a continuum, so it does not attract; whether orbits stay near is open")
    return point
