"""A rest point with its verdict, and what the exact and the enclosed analysis of its linearisation share."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
import scipy
import sympy

from nashcheck.core.arrays import Floats
from nashcheck.core.budget import Budget
from nashcheck.core.errors import UndecidedError
from nashcheck.games.layout import Nested
from nashcheck.verify.algebra.assumptions import Assumptions, Spaces
from nashcheck.verify.algebra.hurwitz import (
    S,
    variable_beside,
)
from nashcheck.verify.algebra.roots import RootCount
from nashcheck.verify.certificates.claim import BaseClaim
from nashcheck.verify.dynamics.flows.discrete import (
    Multipliers,
)
from nashcheck.verify.dynamics.flows.rounding import ON_LAST_DIGITS, hangs_on_error
from nashcheck.verify.dynamics.flows.system import Linearisation, LocalSystem, Number, Strategies, Supports
from nashcheck.verify.dynamics.rest_points.spectrum import Spectrum

Verdict: TypeAlias = Literal["stable", "neutral", "unstable", "undecided", "conditional"]
Kind: TypeAlias = Literal["sink", "source", "saddle"]
PAST_THE_BUDGET = "it is past the limit on work, which stability lifts if it is given a time limit"
# An unstable point's kind, by its verdict when time runs backward.
BY_REVERSAL: dict[str, Kind] = {"stable": "source", "unstable": "saddle"}
_REASONS = {
    "stable": "every eigenvalue has a negative real part",
    "unstable": "an eigenvalue has a positive real part",
    "undecided": "an eigenvalue may lie on the imaginary axis, so the linearisation does not decide",
}
REASONS_WITH_STEP = {
    "stable": "every multiplier lies inside the unit circle",
    "unstable": "a multiplier lies outside the unit circle",
    "undecided": "a multiplier may lie on the unit circle, so the linearisation does not decide",
}
# The points of one system ask about the same polynomials.
_SPACES = WeakKeyDictionary[LocalSystem, Spaces]()


@dataclass(frozen=True, kw_only=True)
class RestPoint:
    """A rest point, and what is proved about the flow near it. `profile` has a strategy for each player.

    The `basis` of the verdict is `proved` if a checker accepted it, and otherwise it is `derived` by exact mathematics.

    `condition` says exactly when every eigenvalue has a negative real part, which makes the point asymptotically
    stable. `polynomial` is the characteristic polynomial in s, up to a constant. With a `radius`, the point is only
    known to lie that close to `profile`, and the polynomial's coefficients are rounded. `jacobian` acts within the
    face of the played actions. Under a projection, an invasion rate is a constant drift and not a true eigenvalue.
    `update` is what constant steps do nearby, where the eigenvalues are numbers that prove the flow stable.

    Where the analysis has a step, `verdict`, `condition` and `kind` are those of the update. The polynomial, the
    Jacobian and the eigenvalues λ remain the flow's; a constant step h gives the multipliers 1 + hλ. If the
    condition says just that the step is below some number, that is `step_bound`. At an enclosed or a very large point,
    the condition has that number rounded down.

    In a game with parameters, all of this holds where the equilibrium `exists`, within the game's domain. `conserved`
    is constant around a centre; x1_2 in it is the first population's probability of its second action. Where a theorem
    stands in for the eigenvalues, the condition is `only_sufficient`. A point that may rest without being Nash has
    `nash_where`, and `is_nash` is None if that depends on the parameters. `spectrum` has exact eigenvalues.
    """

    profile: Nested[sympy.Expr] | None = None
    verdict: Verdict = "undecided"
    reason: str = ""  # Empty while the point waits for its analysis.
    basis: Literal["proved", "derived"] = "derived"
    is_nash: bool | None = None
    polynomial: sympy.Expr | None = None
    condition: sympy.Basic | None = None
    invasion_rates: tuple[sympy.Expr | float, ...] = ()
    exists: sympy.Basic | None = None
    nash_where: sympy.Basic | None = None
    conserved: sympy.Expr | None = None
    only_sufficient: bool = False
    spectrum: Spectrum | None = None
    never_attracts: bool = False  # It is not asymptotically stable, though its verdict is undecided.
    roots: RootCount | None = None
    radius: float | None = None
    step_bound: float | None = None
    claim: BaseClaim | None = field(default=None, repr=False, compare=False)  # What the checker accepted.
    eigenvalues: tuple[complex, ...] | None = field(default=None, repr=False)
    update: Multipliers | None = field(default=None, repr=False)
    jacobian: sympy.Matrix | None = field(default=None, repr=False, compare=False)
    # How many eigenvalues are 0, if all the others have negative real parts.
    zero_roots: int | None = field(default=None, repr=False)
    unstable_kind: Kind | None = field(default=None, repr=False)
    variable: sympy.Symbol = field(default=S, repr=False)  # That of the polynomial, if a parameter is called s.
    # Some of its formulas, written in the probabilities at the point, which is often far shorter.
    in_shares: Mapping[sympy.Expr, sympy.Expr] = field(default_factory=dict, repr=False, compare=False)
    on_last_digits: bool = field(default=False, repr=False)  # Whether that is why it is undecided.

    @property
    def kind(self) -> Kind | None:
        """At a source every eigenvalue has a positive real part; a saddle has both signs. None if not decided."""
        return "sink" if self.verdict == "stable" else self.unstable_kind

    @property
    def has_rounded_condition(self) -> bool:
        return bool(self.step_bound and self.condition is not None and self.condition.has(sympy.Float))

    def in_continuum(self, dimension: int) -> "RestPoint":
        """Given that it lies within a polytope of rest points of that dimension."""
        # Then the continuum is the whole centre manifold, so the flow on that stands still.
        if self.verdict == "undecided" and dimension and self.zero_roots == dimension:
            return replace(self, verdict="neutral", reason="it lies within a continuum of rest points that attracts")
        return self

    def in_doubt(self) -> "RestPoint":
        """Given that the last digits of the payoffs could reverse its verdict."""
        unknown = replace(self, condition=None, update=None, zero_roots=None, unstable_kind=None, only_sufficient=False)
        unknown = replace(unknown, step_bound=None)
        return replace(unknown, verdict="undecided", reason=f"the deciding sign {ON_LAST_DIGITS}", on_last_digits=True)

    @property
    def abscissa(self) -> float | None:
        """The largest real part of an eigenvalue."""
        return None if self.eigenvalues is None else max((v.real for v in self.eigenvalues), default=-math.inf)

    def distance(self, flat: Floats) -> float:
        """The largest difference in a probability, to a flat profile."""
        rows = list(self.profile.values()) if isinstance(self.profile, dict) else self.profile
        return float(abs(np.array(sympy.flatten(rows), dtype=float) - flat).max())


def supports_of(strategies: Strategies) -> list[list[int]]:
    return [[a for a, p in enumerate(x) if p != 0] for x in strategies]


def _dimension(system: LocalSystem, supports: Supports) -> int:
    pairs = zip(system.populations, supports, strict=True)
    return sum((len(support) - 1) * (1 + own.has_memory) for own, support in pairs)


def cost_of_point(system: LocalSystem, supports: Supports) -> int:
    """The work of a Jacobian in numbers, and of its spectrum."""
    payoffs = sum(table.size for table in system.action_values.tables)
    return (
        5000
        + 10 * payoffs
        + 4 * _dimension(system, supports) ** 3
        + 2 * sum(own.count**3 for own in system.populations)
    )


def assumed(system: LocalSystem, exists: sympy.Basic | None, budget: Budget) -> Assumptions:
    symbols = [variable_beside(system.free_symbols), *system.free_symbols]
    condition = system.domain if exists is None else system.domain & exists
    return Assumptions(condition, budget, symbols, _SPACES.setdefault(system, {}))


def reasons_for(system: LocalSystem) -> dict[str, str]:
    return REASONS_WITH_STEP if system.step else _REASONS


def require_kept_faces(system: LocalSystem, supports: Supports) -> None:
    for own, support in zip(system.populations, supports, strict=True):
        if len(support) < own.count and not own.keeps_faces and not own.flow.choice.projected:
            raise UndecidedError("the point is on the boundary, and the flow does not keep to the faces")


def despite_rounding(system: LocalSystem, point: RestPoint, linear: Linearisation) -> RestPoint:
    """Free parameters take unremarkable values, at which an eigenvalue is on the border only if it always is."""
    if point.verdict == "undecided" or not system.rounding_error:
        return point
    sample = {symbol: sympy.Float(1 + 1 / (index + math.pi)) for index, symbol in enumerate(system.free_symbols)}

    def value(number: Number) -> float:
        return float(number.xreplace(sample) if isinstance(number, sympy.Expr) else number)

    matrix = scipy.linalg.block_diag(
        np.vectorize(value, [float])(linear.matrix), np.diag(list(map(value, linear.other_rates)))
    )
    steps = np.full(len(matrix), value(system.step or 0))
    steps[len(linear.matrix) :][: len(linear.invasion_rates)] = 0
    temperature = min(value(own.values["temperature"]) for own in system.populations) if system.flow.tempered else 1
    return point.in_doubt() if hangs_on_error(matrix, steps, system.rounding_error / temperature) else point
