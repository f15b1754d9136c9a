"""The equilibria at which to look for rest points."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import cast

import sympy

from nashcheck.core.budget import Budget
from nashcheck.games.layout import Profile
from nashcheck.verify.dynamics.flows.system import Strategies, System, sympy_tables
from nashcheck.verify.dynamics.rest_points.local import assumed
from nashcheck.verify.equilibria.solution import Solution, is_symmetric
from nashcheck.verify.equilibria.two_players.components import nash_subsets


@dataclass(frozen=True, eq=False)
class Candidate:
    """`dimension` is that of a polytope of equilibria with this point in its middle. Corners of one have 0.

    In a game with parameters, it is an equilibrium with this support where it `exists`. A point that is at rest
    there, be it Nash or not, has `nash_where`.
    """

    strategies: Strategies
    isolated: bool = True
    dimension: int = 0
    radius: Fraction | None = None
    exists: sympy.Basic | None = None
    nash_where: sympy.Basic | None = None
    in_shares: Mapping[sympy.Expr, sympy.Expr] = field(default_factory=dict)  # As for a `RestPoint`.

    @property
    def played(self) -> int:
        return sum(p != 0 for x in self.strategies for p in x)

    @property
    def interior(self) -> bool:
        return all(p != 0 for x in self.strategies for p in x)


def equilibrium_candidates(solution: Solution, one_population: bool) -> list[Candidate]:
    """Every extreme equilibrium and the middle of every continuum, the most mixed first."""
    count = 1 if one_population else len(solution.game.players)
    # A piece is a polytope of equilibria, as the corners of each population's side of it.
    subsets = (
        nash_subsets([cast(Profile, e.profile) for e in solution.equilibria]) if len(solution.game.players) == 2 else []
    )
    diagonals = dict.fromkeys((tuple(x for x in xs if x in ys),) for xs, ys in subsets if one_population)
    pieces = [piece for piece in (diagonals if one_population else subsets) if max(map(len, piece)) > 1]
    candidates = []
    for e in solution.equilibria:
        if e.kind != "bounded" and (not one_population or is_symmetric(e)):
            inside = any(all(x in own for x, own in zip(e.profile, piece, strict=False)) for piece in pieces)
            strategies = list(map(sympy_tables, solution.game.layout.strategies(e.profile)[:count]))
            candidates.append(Candidate(strategies, isolated=not inside, radius=e.radius))
    for piece in pieces:
        corners = list(map(sympy_tables, piece))
        dimension = sum(sympy.Matrix(own - own[0]).rank() for own in corners)
        candidates.append(
            Candidate([own.sum(axis=0) / len(own) for own in corners], isolated=False, dimension=dimension)
        )
    return sorted(candidates, key=lambda candidate: -candidate.played)


def parametric_candidates(solution: Solution, system: System, budget: Budget) -> list[Candidate]:
    """The most mixed first, but those that exist only on a border after all the others."""
    candidates = []
    for found in sorted(solution.equilibria, key=lambda e: (e.on_border, sympy.flatten(e.profile).count(0))):
        rows = list(map(sympy_tables, found.profile))
        if len(system.populations) < len(rows) and any(sympy.cancel(gap) != 0 for gap in rows[0] - rows[1]):
            continue
        strategies, given = rows[: len(system.populations)], assumed(system, found.condition, budget)
        exists = sympy.And(found.condition, *(p > 0 for x in strategies for p in x if p and not given.implies(p > 0)))
        if not given.excludes(exists):
            candidates.append(Candidate(strategies, exists=exists))
    return candidates
