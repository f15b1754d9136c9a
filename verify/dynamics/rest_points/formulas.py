"""In a game with parameters, the points of every face at which the played actions tie, as formulas.

They are all the rest points of a rule that keeps to the faces and rests just at such ties, as the replicator does. For
a rule that leaves the faces, or never reaches them, only those that are Nash equilibria are kept.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import sympy

from nashcheck.core.budget import Budget, BudgetSpentError, TimeUpError
from nashcheck.core.words import count
from nashcheck.verify.dynamics.flows.populations import Population
from nashcheck.verify.dynamics.flows.system import LocalSystem, Supports, System
from nashcheck.verify.dynamics.rest_points.candidates import Candidate
from nashcheck.verify.dynamics.rest_points.faces import faces, nash_condition
from nashcheck.verify.dynamics.rest_points.local import RestPoint, assumed, supports_of
from nashcheck.verify.equilibria.parametric.indifference import Indifference

# No mixed point is added to a list of this length, which is already more than a table can use. With over two
# populations, a mixed point's formulas are far longer, and take up to a second.
_MOST_POINTS, _MOST_POINTS_OF_MANY = 128, 64
_MOST_NAMED_FACES = 6
_LEFT_OUT = {
    "no formula": "Left out, as the equations have no short rational solution: any rest points in {}.",
    "continuum": "Left out: any continuum of rest points in {}.",
}
_PRESERVES_VOLUME = "the flow preserves a volume within its face, so it is never asymptotically stable"


@dataclass
class FormulaListing:
    """Unless `notes` say what was left out, it has every such point wherever none of `borders` is 0."""

    candidates: list[Candidate] = field(default_factory=list)
    borders: set[sympy.Expr] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)


def lists_formulas(system: LocalSystem) -> bool:
    """Otherwise the game's solver gives the candidates. For two players, that also covers the borders."""
    if not (isinstance(system, System) and system.payoff_symbols):
        return False
    return len(system.game.players) > 2 or system.game.is_one_population or keeps_every_face(system)


def keeps_every_face(system: LocalSystem) -> bool:
    return all(own.per_head for own in system.populations)


def listing(system: System, most_faces: int, budget: Budget) -> FormulaListing:
    """The corners first, then the edges and the faces, and the interior last."""
    system.require_few_terms()
    (chosen, every_face), given = faces(system, most_faces), assumed(system, None, budget)
    solver, found, left_out = Indifference(system.action_values, given), FormulaListing(), dict[str, list[Supports]]()
    most_points = _MOST_POINTS_OF_MANY if len(system.populations) > 2 else _MOST_POINTS
    try:
        for supports in [*chosen[1:], chosen[0]]:
            if len(found.candidates) >= most_points and max(map(len, supports)) > 1:
                raise BudgetSpentError
            face = solver.solve(supports)
            found.borders |= face.borders
            for why in sorted(face.left_out):
                left_out.setdefault(why, []).append(supports)
            for mixture in face.found:
                exists = _in_order(mixture.exists, system.game.parameter_names)
                where = nash_condition(mixture.gains, assumed(system, exists, budget))
                in_shares = dict(zip(mixture.gains, mixture.gains_in_shares, strict=True))
                candidate = Candidate(list(map(np.array, mixture.strategies)), exists=exists, in_shares=in_shares)
                if keeps_every_face(system):
                    is_plain = where is sympy.true and candidate.played > len(supports)
                    found.candidates.append(candidate if is_plain else replace(candidate, nash_where=where))
                elif where is not sympy.false:
                    found.candidates.append(replace(candidate, exists=exists & where))
        found.borders = {border for border in found.borders if not given.excludes(sympy.Eq(border, 0, evaluate=False))}
    except (BudgetSpentError, TimeUpError):  # Only the share of the listing is spent.
        every_face = False
    found.notes = [_LEFT_OUT[why].format(_named(system, own)) for why, own in left_out.items()]
    if not every_face:
        limits = f"{most_faces} faces, a share of the work, and no mixed point in a list of {most_points}"
        found.notes.append(f"Only the smallest faces were examined: the limits are {limits}.")
    return found


def _in_order(condition: sympy.Basic, names: Sequence[str]) -> sympy.Basic:
    """With the parameter that was declared first on the left of each inequality, as `solve` writes them."""

    def first(side: sympy.Expr) -> int:
        return min((names.index(symbol.name) for symbol in side.free_symbols), default=len(names))

    parts = sympy.And.make_args(condition)
    return sympy.And(*(p.reversed if p.is_Relational and first(p.rhs) < first(p.lhs) else p for p in parts))


def name_of(actions: Iterable[Sequence[str]], supports: Supports) -> str:
    """A face, or a point within it, by the actions that each population plays."""
    sides = [" + ".join(names[a] for a in support) for names, support in zip(actions, supports, strict=False)]
    return sides[0] if len(sides) == 1 else f"({', '.join(sides)})"


def _named(system: System, faces: Sequence[Supports]) -> str:
    whole = [list(range(own.count)) for own in system.populations]
    names = ["the interior" if face == whole else name_of(system.actions, face) for face in faces]
    more = len(names) - _MOST_NAMED_FACES
    return ", ".join(names[:_MOST_NAMED_FACES]) + f" and {count(more, 'more face')}" * (more > 0)


def by_volume(system: System, point: RestPoint) -> RestPoint:
    """For a rule that rests at ties. The replicator of several populations has no mixed point that attracts.

    In the logarithms of the odds within a face, each population's rates depend only on the others' coordinates, so the
    divergence is 0 (Hofbauer and Sigmund, Evolutionary Games and Population Dynamics, section 11.3).
    """
    if point.verdict != "undecided" or point.profile is None or system.step is not None or len(system.populations) < 2:
        return point
    is_mixed = any(len(support) > 1 for support in supports_of(system.strategies(point.profile)))
    if not (is_mixed and all(map(_has_constant_speed, set(system.populations)))):
        return point
    return replace(point, reason=_PRESERVES_VOLUME, never_attracts=True)


def _has_constant_speed(own: Population) -> bool:
    if own.count == 1 or not own.per_head or own.has_memory:
        return own.count == 1
    speed = own.on_simplex((own.f[1] / own.x[1] - own.f[0] / own.x[0]) / (own.u[1] - own.u[0]))
    return not speed.has(*own.x, *own.u)
