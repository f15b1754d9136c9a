"""The optimal strategy of a zero-sum game that has the greatest entropy.

The optimal strategies are a polytope, and entropy is strictly concave and infinitely steep at 0. So there is one such
strategy, and it plays every action that any optimal strategy plays (Balduzzi, Tuyls, Pérolat and Graepel, 2018).
"""

from contextlib import suppress
from fractions import Fraction

import numpy as np
from flint import fmpz_mat
from scipy.linalg import null_space
from scipy.optimize import LinearConstraint, minimize

from nashcheck.core.arrays import Exact, Floats, to_floats, to_integers
from nashcheck.core.budget import Budget
from nashcheck.core.errors import InputError
from nashcheck.core.process_state import ignoring_warnings
from nashcheck.games.normal.game import Game
from nashcheck.verify.equilibria.highs import packing_basis
from nashcheck.verify.equilibria.solution import Findings
from nashcheck.verify.equilibria.two_players.search import find_one

# The first weight of the payoffs beside a second objective. It is squared until the payoffs come first.
_PRIORITY = 2**10
# A local search that moves the convex solver's answer further than this has gone astray.
_MOST_POLISH = 1e-3
# A probability this near to a fraction with so small a denominator is taken to be it.
_NEAR, _SHORT = 1e-7, 200
# In floats, with payoffs from 0 to 1: a probability or a loss below this is 0.
_TIE = 1e-9
# The exact strategy is this near to where floats put the greatest entropy.
_MOST_SHORTFALL = 1e-6
_NOT_LOCATED = "floats could not locate the equilibrium with the greatest entropy. Round the scores to fewer digits."


def optimal_pair(matrix: Exact, budget: Budget) -> tuple[Exact, Exact]:
    """Some exact optimal strategies, where the columns pay the rows."""
    findings = Findings()
    find_one(Game.zero_sum(matrix), findings, budget)
    x, y = (np.array(own) for own in next(iter(findings.equilibria.values())).profile)
    return x, y


def maximum_entropy(matrix: Exact, x: Exact, y: Exact, budget: Budget) -> Exact:
    """The rows' strategy, from an `optimal_pair`. It is exactly optimal, and has exactly the right support.

    Where several strategies are optimal, the one with the greatest entropy is located in floats.
    """
    surplus = to_integers(matrix - x @ matrix @ y)
    inside = _interior(surplus, x, y, budget)
    rows, tight = np.flatnonzero(inside), to_integers(inside) @ surplus == 0
    kernel, dimension = fmpz_mat([*surplus[rows][:, tight].T.tolist(), [1] * len(rows)]).nullspace()
    if not dimension:
        return inside
    reduced, scale, _ = fmpz_mat(kernel.transpose().tolist()[:dimension]).rref()
    # Each direction alone moves its first probability, so those are coordinates of the polytope.
    directions = np.array([list(map(int, row)) for row in reduced.tolist()], object)
    free, start, others = (directions != 0).argmax(axis=1), inside[rows], surplus[rows][:, ~tight]
    # Each side of the polytope: the surplus at the start, and then its slopes.
    sides = np.vstack([start @ others, directions @ others * Fraction(1, int(scale))])
    moves = to_floats(directions * Fraction(1, int(scale)))
    guess = _most_even(to_floats(start), moves, to_floats(sides / abs(sides).max(axis=0, initial=0)))
    offsets = np.array(list(map(_rounded, guess[free]))) - start[free]
    step = offsets @ directions / int(scale)
    # Rounding may have left the polytope. Then the step stops at its side, or just short of a probability of 0.
    limits = zip([*start * (1 - Fraction(_TIE)), *sides[0]], [*step, *offsets @ sides[1:]], strict=True)
    share = min([Fraction(1), *(room / -change for room, change in limits if change < 0)])
    if (1 - share) * abs(step).max() > _MOST_SHORTFALL:
        raise InputError(_NOT_LOCATED)
    inside[rows] += step * share
    return inside


def _interior(surplus: Exact, x: Exact, y: Exact, budget: Budget) -> Exact:
    """An optimal strategy that plays each row, and beats each column, that any does. The game's value is 0.

    A row that loses to y is never played, and a column that y plays is never beaten. To settle the others, the sum of
    what is still 0 is maximised over the optimal strategies: in the game that pays that sum on top of a large multiple
    of the payoffs, an optimal strategy that is optimal for the payoffs alone does that.
    """
    rows, priority = np.flatnonzero(surplus @ to_integers(y) == 0), _PRIORITY
    table, total = surplus[rows], x[rows]
    distinct = np.array(list(dict.fromkeys(map(tuple, table.T))), object).T
    while True:
        unbeaten = (to_integers(total) @ table == 0) & (y == 0)
        wanted = (total == 0).astype(object) * max(1, abs(distinct).max()) + table[:, unbeaten].sum(axis=1)
        if not wanted.any():
            break
        best = optimal_pair(priority * distinct + wanted[:, None], budget)[0]
        if (to_integers(best) @ distinct).min() < 0:
            priority **= 2
        elif best @ wanted == 0:
            break
        else:
            total = total + best
    inside = 0 * x
    inside[rows] = total / total.sum()
    return inside


def _rounded(probability: float) -> Fraction:
    short = Fraction(probability).limit_denominator(_SHORT)
    return short if short and abs(short - probability) < _NEAR else Fraction(f"{probability:.12g}")


def _most_even(start: Floats, directions: Floats, sides: Floats) -> Floats:
    """The strategy start + z · directions with the greatest entropy, where (1, z) · sides is not negative."""
    import cvxpy

    z = cvxpy.Variable(len(directions))
    x, inequalities = start + z @ directions, [sides[0] + z @ sides[1:] >= 0] if sides.size else []
    problem = cvxpy.Problem(cvxpy.Maximize(cvxpy.sum(cvxpy.entr(x))), inequalities)
    with ignoring_warnings(), suppress(cvxpy.SolverError):
        problem.solve(solver="CLARABEL")
    if z.value is None:
        raise InputError(_NOT_LOCATED)

    def loss(at: Floats) -> tuple[float, Floats]:
        p = (start + at @ directions).clip(_TIE**2)
        return p @ np.log(p), directions @ np.log(p)

    # The entropy is flat at its maximum, so an interior-point method places that to five digits only.
    within = [LinearConstraint(sides[1:].T, -sides[0])] if sides.size else []
    polished = minimize(loss, z.value, jac=True, method="SLSQP", constraints=within, tol=1e-15)
    return np.asarray(start + (polished.x if abs(polished.x - z.value).max() < _MOST_POLISH else z.value) @ directions)


def maximum_entropy_in_floats(matrix: Floats, budget: Budget) -> Floats:
    """The same for a resample, where speed counts, four digits suffice, and nothing is proved."""
    scaled = (matrix - matrix.min()) / (np.ptp(matrix) or 1) + 1
    if not (basis := packing_basis(scaled, budget.remaining)):
        raise InputError(_NOT_LOCATED)
    columns, rows = basis
    core, x = scaled[np.ix_(rows, columns)], np.zeros(len(matrix))
    # Each is a strategy over the value.
    x[rows], y = (np.linalg.solve(each, np.ones(len(rows))) for each in (core.T, core))
    best, surplus, x = scaled[:, columns] @ y > 1 - _TIE, scaled * x.sum() - 1, x.clip(0) / x.sum()
    # An optimal strategy plays only best responses to y, and ties with the columns that y plays.
    ties = np.column_stack([surplus[best][:, columns[y > _TIE]], np.ones(best.sum())])
    if len(directions := null_space(ties.T, _TIE).T):
        x[best] = _most_even(x[best], directions, np.vstack([x @ surplus + _TIE, directions @ surplus[best]]))
    return np.where(x > _NEAR, x, 0)
