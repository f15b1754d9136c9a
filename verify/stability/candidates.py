"""The equilibria at which to look for rest points."""

from dataclasses import dataclass
from fractions import Fraction
from typing import cast

import numpy as np
import sympy

from nashcheck.core.arrays import Exact
from nashcheck.core.errors import InputError
from nashcheck.core.numbers import exact_at
from nashcheck.games.layout import Profile
from nashcheck.verify.solvers.solution import Solution, is_symmetric
from nashcheck.verify.solvers.two_players.components import nash_subsets
from nashcheck.verify.stability.flows import UndecidedError
from nashcheck.verify.stability.system import Strategies, System, sympy_tables


@dataclass(frozen=True, eq=False)
class Candidate:
    """`dimension` is that of a polytope of equilibria with this point in its middle. Corners of one have 0."""

    strategies: Strategies
    isolated: bool = True
    dimension: int = 0
    radius: Fraction | None = None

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


def symbolic_tables(game: object) -> Exact | None:
    """Payoffs from a sympy matrix, for a symmetric game, or from a pair of them. None for any other input."""
    matrices = [game, game.T] if isinstance(game, sympy.MatrixBase) else game
    if not (isinstance(matrices, list | tuple) and any(isinstance(m, sympy.MatrixBase) for m in matrices)):
        return None
    matrices = list(map(sympy.Matrix, matrices))
    if len(matrices) != 2 or matrices[0].shape != matrices[1].shape:
        raise InputError("give one square sympy matrix for a symmetric game, or two matrices of one shape.")
    floats = {number for matrix in matrices for number in matrix.atoms(sympy.Float)}
    exact = {number: sympy.Rational(exact_at("a payoff", float(number))) for number in floats}
    return np.array([matrix.xreplace(exact).tolist() for matrix in matrices], dtype=object)


def interior_candidate(system: System) -> Candidate:
    """The point at which every action earns the same, with symbols left in it."""
    unknowns = [np.array([sympy.Dummy() for _ in range(own.count)]) for own in system.populations]
    equations = [other - u[0] for u in system.payoffs(unknowns) for other in u[1:]] + [sum(x) - 1 for x in unknowns]
    flat = [p for x in unknowns for p in x]
    solutions = list(sympy.linsolve(equations, flat))
    values = dict(zip(flat, map(sympy.factor, solutions[0]), strict=True)) if solutions else {}
    if not values or any(value.has(*flat) or value.is_nonpositive for value in values.values()):
        raise UndecidedError("with symbols as payoffs, the analysis needs a single fully mixed equilibrium")
    return Candidate([np.array([values[p] for p in x]) for x in unknowns])
