"""What `stability` returns."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Literal

import sympy

from nashcheck.core.programs.symbols import symbols_in
from nashcheck.core.results import Result
from nashcheck.core.words import Cell, filled, joined, number, phrase, significant, tally
from nashcheck.games.base import AnyGame
from nashcheck.games.layout import Nested
from nashcheck.learners.rules.schedules import Schedule
from nashcheck.verify.algebra.wording import TextPrinter
from nashcheck.verify.certificates.claim import BaseClaim
from nashcheck.verify.dynamics.bifurcations.diagram import Bifurcation, Diagram
from nashcheck.verify.dynamics.flows.system import LocalSystem, System
from nashcheck.verify.dynamics.rest_points.formulas import name_of
from nashcheck.verify.dynamics.rest_points.local import RestPoint, supports_of
from nashcheck.verify.dynamics.theorems.classification import Classification
from nashcheck.verify.dynamics.theorems.global_result import GlobalResult, Theorem
from nashcheck.verify.dynamics.theorems.nash_question import NashQuestion
from nashcheck.verify.dynamics.theorems.step_conditions import StepConditions
from nashcheck.verify.equilibria.solution import Solution

_STATES_IN_A_SENTENCE, _CONDITION_IN_A_SENTENCE = 4, 400  # The second is in characters.
_NAMES_IN_A_SENTENCE = 6


@dataclass(frozen=True)
class Stability(Result):
    """What is proved about a learner's flow on a game, or with a step, about its update.

    `subject` says which. Basins are proved only for a flow.

    `points` has the equilibria that are at rest, the most mixed first, and then the other rest points; in a game with
    parameters and over two players, the corners come first. It is proved to have them all if `points_complete`, and
    with `borders`, wherever none of those polynomials in the parameters is 0.

    `region` is the condition under which the first point is stable, with the main parameters as symbols even where they
    were set; it is None if that does not depend on them, or was not worked out.
    `step_conditions` are those of a `step` that shrinks. If a parameter varies, `diagram` takes the place of `points`.
    """

    game: AnyGame
    learner: str
    settings: Mapping[str, object]
    one_population: bool
    points: tuple[RestPoint, ...] = ()
    points_complete: bool = False
    rest_points_are_nash: NashQuestion | None = None
    classification: Classification | None = None
    theorem: Theorem | None = None
    region: sympy.Basic | None = None
    step: Schedule | None = None
    step_conditions: StepConditions | None = None
    notes: tuple[str, ...] = ()
    diagram: Diagram | None = None
    subject: Literal["flow", "update"] = "flow"
    borders: tuple[sympy.Expr, ...] | None = None
    system: LocalSystem | None = field(default=None, repr=False)
    solution: Solution | None = field(default=None, repr=False)
    searched: GlobalResult = field(default=GlobalResult(), repr=False)
    claims: tuple[BaseClaim, ...] = field(default=(), repr=False)  # For a certificate. Each has passed its check.

    def __post_init__(self) -> None:
        vars(self)["one_population"] = self.one_population or self.game.is_one_population

    @property
    def global_result(self) -> GlobalResult:
        """From the `theorem` if that decides, and otherwise from the search for a Lyapunov function or for basins."""
        theorem = self.theorem
        if theorem and theorem.conclusion == "approaches" and self.searched.verdict == "undecided":
            return replace(self.searched, reason=theorem.statement)
        if theorem is None or not theorem.conclusion.startswith(("converges", "conserved")):
            return self.searched
        verdict: Literal["converges", "conserved"] = "conserved" if theorem.conclusion == "conserved" else "converges"
        return GlobalResult(verdict=verdict, reason=theorem.statement, basis=theorem.basis, condition=sympy.true)

    @property
    def bifurcations(self) -> tuple[Bifurcation, ...]:
        """Those of the `diagram`, in the order of the parameter."""
        return self.diagram.bifurcations if self.diagram else ()

    @property
    def holds(self) -> bool:
        """Whether some rest point is proved stable, outright or under a condition. It need not be Nash: see `traps`."""
        if self.diagram:
            return self.diagram.holds
        return any(point.verdict in ("stable", "conditional") for point in self.points)

    @property
    def reason(self) -> str:
        if self.diagram:
            return f"{self.diagram.reason}{' That is the stability of the update.' * (self.subject == 'update')}"
        # The table has the formulas. Only those of one population that meets in pairs may fit in a sentence.
        is_table = self.is_in_formulas and len(self.points) > 1
        if is_table and self.one_population and len(self.game.players) == 2:
            is_table = len(self._of_first()[0]) > _CONDITION_IN_A_SENTENCE
        sentences = [*(self._of_all() if is_table else self._of_first()), self.warning]
        if self.global_result.verdict == "converges":
            sentences.append(self.global_result.reason)
        if self.borders:
            sentences.append("The list is complete, except on borders between cases, where continua may appear.")
        elif self.points[0].profile is not None and not self.points_complete:
            sentences.append("The list of rest points is not known to be complete.")
        return joined(" ", filter(None, sentences))

    @property
    def is_in_formulas(self) -> bool:
        """Whether its points are those of a game in normal form with parameters."""
        return isinstance(self.system, System) and bool(self.game.parameter_names) and bool(self.points[0].profile)

    def name(self, point: RestPoint) -> str | None:
        """By the actions that each population plays there, as in "(Hawk, Hawk + Dove)". None in a game with states."""
        if not isinstance(self.system, System) or point.profile is None:
            return None
        return name_of(self.system.actions, supports_of(self.system.strategies(point.profile)))

    def _of_all(self) -> Iterator[str]:
        under = ", for the update" * (self.subject == "update")
        # A point is listed once for each verdict that it can have, and `exists` is then only a part of where it exists.
        split = [point.profile for point in self.points if point.verdict != "stable"]
        always = [point for point in self.points if point.verdict == "stable" and point.profile not in split]
        partly = [point for point in self.points if point.verdict in ("stable", "conditional") and point not in always]
        for points, when in ((always, "Asymptotically stable"), (partly, "Stable under a condition")):
            names = [f"{self.name(p)}{' where it exists' * (p.exists not in (None, sympy.true))}" for p in points]
            more = f" and {len(names) - _NAMES_IN_A_SENTENCE} more" * (len(names) > _NAMES_IN_A_SENTENCE)
            yield f"{when}{under}: {', '.join(names[:_NAMES_IN_A_SENTENCE])}{more}." * bool(names)
        if not self.holds:
            yield f"No rest point is proved asymptotically stable{under}."

    def _of_first(self) -> list[str]:
        point, others = self.points[0], Counter(other.verdict for other in self.points[1:])
        where = "The rest point"
        if self.subject == "update":
            where = f"Under {f'steps of {self.step}' if self.step else 'the update'}, the rest point"
        elif self.step and point.update and point.update.overshoot(float(self.step.sizes(0, 1)[0])):
            where = "Under the flow, which is the limit of small steps, the rest point"
        if point.exists not in (None, sympy.true):
            where = filled("Where {}, {}", plain(point.exists), where[0].lower() + where[1:])
        if point.profile is not None:
            where = joined(" ", [where, place(point.profile, self.one_population, _STATES_IN_A_SENTENCE)])
        if point.only_sufficient or point.verdict == "conditional":
            elsewhere = (
                "Elsewhere it is not decided."
                if point.only_sufficient
                else "Where that fails strictly it is unstable; on the border, the linearisation does not decide."
            )
            condition = plain(point.condition)
            if len(condition) > _CONDITION_IN_A_SENTENCE:
                condition = f"a long condition on {', '.join(map(str, symbols_in([point.condition])))} holds"
            if point.has_rounded_condition:
                elsewhere = "That bound is rounded down. Above the exact one it is unstable."
            elif point.step_bound and sympy.And(point.condition).count(sympy.Symbol) > 1:
                elsewhere = f"That is, for steps below about {significant(point.step_bound, 6)}. {elsewhere}"
            text = filled("{} is asymptotically stable when {}. {}", where, condition, elsewhere)
        elif point.verdict == "undecided" and point.profile is None:
            text = f"Nothing is proved: {point.reason}."
        else:
            verdict = "asymptotically " * (point.verdict == "stable") + point.verdict
            text = filled("{} is {}: {}.", where, verdict, point.reason)
        return [text, f"The others: {tally(others.items())}." if others else ""]

    @property
    def traps(self) -> list[RestPoint]:
        """The rest points that are stable, outright or under a condition, and are proved not to be Nash."""
        return [p for p in self.points if p.verdict in ("stable", "conditional") and p.is_nash is False]

    @property
    def warning(self) -> str:
        """A sentence about the `traps`, if there are any."""
        if not (traps := self.traps):
            return ""
        stable = "is stable" if traps[0].verdict == "stable" else "can be stable"
        more = f", like {len(traps) - 1} more" * (len(traps) > 1)
        where = place(traps[0].profile, self.one_population)
        return filled("The point {} {} but is not a Nash equilibrium{}.", where, stable, more)

    def noting(self, *notes: str) -> "Stability":
        return replace(self, notes=(*self.notes, *notes))


def plain(expression: sympy.Basic) -> str:
    if isinstance(expression, sympy.Eq | sympy.Ne):
        return Cell(
            f"{plain(expression.lhs)} {expression.rel_op.replace('==', '=')} {plain(expression.rhs)}", expression
        )
    if isinstance(expression, sympy.And | sympy.Or):
        word = " and " if isinstance(expression, sympy.And) else " or "
        parts = sorted(expression.args, key=sympy.default_sort_key)
        return joined(word, (phrase(part, "(", plain(part), ")") for part in parts), expression)
    return Cell(TextPrinter().doprint(expression).replace("**", "^"), expression)


def place(profile: Nested[sympy.Expr] | None, one_population: bool = False, most_states: int | None = None) -> str:
    if profile is None:
        return "not located"
    if isinstance(profile, dict):
        shown = [phrase(rows, f"{state}: ", place(rows)) for state, rows in profile.items()]
        return joined("; ", [*shown[:most_states], *["..."] * (len(shown) > (most_states or len(shown)))], profile)
    rows = profile[: 1 if one_population else None]
    return joined(" ", (phrase(tuple(row), "(", joined(", ", map(_entry, row)), ")") for row in rows))


def _entry(value: Fraction | sympy.Expr) -> str:
    if isinstance(value, Fraction) or value.is_Rational:
        return number(Fraction(value.numerator, value.denominator))
    return plain(value) if value.free_symbols else Cell(f"≈{significant(float(value))}", value)
