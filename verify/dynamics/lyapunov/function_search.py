"""The search for a global Lyapunov function of a polynomial flow. `certificates.flows.lyapunov` has the theorem.

V is a combination of pieces that are each flat at the rest point x*. Their families are tried from the simplest:

    relative entropy    -Σ c_i x*_i log x_i + log(c·x) for each population, where c·x* = 1
    free weights        x_i - x*_i log x_i for each played action, the unplayed probabilities, and monomials in x - x*

The scales c stand for the change of coordinates x_i → c_i x_i / (c·x), which takes one replicator flow to another.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
import scipy
import sympy
from sympy.polys.rings import PolyElement

from nashcheck.core.arrays import Exact, Floats
from nashcheck.core.budget import Budget
from nashcheck.games.base import AnyGame
from nashcheck.verify.certificates.chain_values import fraction
from nashcheck.verify.certificates.flows.lyapunov import LyapunovClaim
from nashcheck.verify.dynamics.lyapunov.offsets import Offsets
from nashcheck.verify.dynamics.lyapunov.squares import Block, combination, monomials, written, written_squares

# Each highest degree of the monomials, with the most coordinates for which it is tried.
_DEGREES = {1: 6, 2: 4, 3: 3, 4: 2}
# The depths and degrees that are tried for LaSalle's principle.
_LASALLE = ((0, 2), (0, 4), (1, 4), (2, 6), (3, 8))
# Scales are fitted for so many actions, within this range of their logarithms.
_MOST_FITTED_SCALES, _SCALE_RANGE = 6, 8
_MOST_BASIS = 30
# An eigenvalue with a real part below this share of its size is taken to be on the axis. It only shapes the search.
_ON_AXIS = 1e-10


class _Piece(NamedTuple):
    """`logs` has the coefficient of the logarithm of each probability, and then of each population's c·x."""

    logs: Exact
    polynomial: PolyElement


def find_function(offsets: Offsets, game: AnyGame, budget: Budget) -> LyapunovClaim | None:
    """A checked claim, or None."""
    budget.tick(20_000 + 2000 * len(offsets.y) ** 2)
    if any(offsets.chart.memory) or not offsets.chart.is_polynomial:
        return None
    for claim in _FunctionSearch(offsets, budget).proposals():
        for depth, degree in _LASALLE if claim.squares else _LASALLE[:1]:
            budget.tick(10_000 + 5 * min(500, math.comb(len(offsets.y) + degree, degree)) ** 2)
            if (whole := replace(claim, depth=depth, degree=degree)).passes(game):
                return whole
    return None


def probability_symbols(counts: Sequence[int]) -> list[Exact]:
    return [np.array(sympy.symbols(f"x{k}_1:{count + 1}", positive=True)) for k, count in enumerate(counts, 1)]


def function_of(claim: LyapunovClaim, offsets: Offsets) -> sympy.Expr:
    xs = probability_symbols(list(map(len, claim.centre)))
    y = [xs[k][a] - claim.centre[k][a] for k, a in offsets.chart.free]
    terms = [-weight * sympy.log(p) for weight, p in zip(claim.weights, np.concatenate(xs), strict=True)]
    for weight, scales, x in zip(claim.scale_weights, claim.scales, xs, strict=True):
        terms.append(weight * sympy.log(x @ scales) if len(set(scales)) > 1 else 0)
    monomials = (c * math.prod(map(pow, y, map(int, key.split()))) for key, c in claim.polynomial.items())
    return sympy.Add(*terms, *monomials)


class _FunctionSearch:
    def __init__(self, offsets: Offsets, budget: Budget) -> None:
        self.offsets, self.budget, self.ring = offsets, budget, sympy.ring(offsets.y, sympy.QQ)[0]
        self.rates = list(map(self.ring.from_expr, offsets.rates))
        self.x = [self.ring.from_expr(p) for x in offsets.policies for p in x]
        self.centre = np.concatenate(offsets.centre)
        self.played = [bool(p > 0) for p in self.centre]
        self.owners = np.repeat(range(len(offsets.centre)), list(map(len, offsets.centre)))

    def proposals(self) -> Iterator[LyapunovClaim]:
        ones = [np.full(len(x), sympy.S.One) for x in self.offsets.centre]
        for scales in self._scales(ones):
            weights = np.array([*-np.concatenate(scales) * self.centre, *[1] * len(scales)])
            owners = np.array([*self.owners, *range(len(scales))])
            pieces = [_Piece(np.where(owners == k, weights, 0), self.ring.zero) for k in range(len(scales))]
            yield from self._fitted(pieces, len(pieces), scales)
        logs = np.eye(len(self.x) + len(ones), dtype=object)
        entropies = [_Piece(-logs[i] * p, self.x[i]) for i, p in enumerate(self.centre) if p]
        unplayed = [x for x, played in zip(self.x, self.played, strict=True) if not played]
        for degree in (degree for degree, most in _DEGREES.items() if len(self.rates) <= most):
            pieces = [_Piece(0 * logs[0], p) for p in [*unplayed, *monomials(self.ring, 2, degree)]]
            yield from self._fitted(entropies + pieces, len(entropies), ones)

    def _scales(self, ones: list[Exact]) -> Iterator[list[Exact]]:
        """None at all; those that move the point to the middle; and those that do best near the point."""
        yield ones
        if not all(self.played):
            return
        if any(len(set(x)) > 1 for x in self.offsets.centre):
            yield [1 / (x * len(x)) for x in self.offsets.centre]
        if len(ones) == 1 and len(self.x) <= _MOST_FITTED_SCALES and (jacobian := self.offsets.jacobian) is not None:
            self.budget.tick(50_000 * len(self.x))
            best = _best_scales(self.centre.astype(float), self.offsets.spread, jacobian)
            scales = np.array([sympy.Rational(f"{c:.4g}") for c in best])
            yield [scales / (scales @ self.centre)]

    def _along(self, function: PolyElement) -> PolyElement:
        return sum(function.diff(y) * rate for y, rate in zip(self.ring.gens, self.rates, strict=True))

    @cached_property
    def _decaying(self) -> list[PolyElement]:
        """The linear forms that are 0 on the centre subspace, where the quadratic part of dV/dt must vanish."""
        jacobian = sympy.Matrix([[sympy.QQ.to_sympy(rate.coeff(y)) for y in self.ring.gens] for rate in self.rates])
        product = identity = sympy.eye(jacobian.rows)
        for factor, _ in jacobian.charpoly().factor_list()[1]:
            roots = np.roots([float(c) for c in factor.monic().all_coeffs()])
            if all(abs(roots.real) <= _ON_AXIS * abs(roots)):
                product *= sum((int(c.p) * jacobian**i / c.q for (i,), c in factor.terms()), 0 * identity)
        return [self.ring.from_expr(row.dot(self.offsets.y)) for row in product.rowspace()]

    def _blocks(self, degree: int) -> Iterator[Block]:
        """Squares times up to two probabilities. They are 0 at the point, unless their multiplier is."""
        for count in range(min(2, degree) + 1):
            half = (degree - count) // 2
            for actions in combinations(range(len(self.x)), count):
                if all(self.played[a] for a in actions):
                    basis = self._decaying + monomials(self.ring, 2, half) if half else []
                else:
                    basis = monomials(self.ring, 0, half)
                yield Block(actions, math.prod((self.x[a] for a in actions), start=self.ring.one), basis)

    def _fitted(self, pieces: Sequence[_Piece], positive: int, scales: list[Exact]) -> Iterator[LyapunovClaim]:
        self.budget.tick(3000 * len(pieces))
        sums = [self.ring.from_expr(c @ x) for c, x in zip(scales, self.offsets.policies, strict=True)]
        arguments = {i: a for i, a in enumerate([*self.x, *sums]) if any(piece.logs[i] for piece in pieces)}
        poles = math.prod((a for a in arguments.values() if self._along(a) % a), start=self.ring.one)
        changes = {i: (poles * self._along(a)).quo(a) for i, a in arguments.items()}
        terms = [
            poles * self._along(polynomial) + sum(change * self.ring(logs[i]) for i, change in changes.items())
            for logs, polynomial in pieces
        ]
        degree = max((sum(powers) for term in terms for powers in term), default=0)
        if math.comb(len(self.rates) + degree // 2, degree // 2) > _MOST_BASIS:
            return
        found = combination(terms, positive, list(self._blocks(degree)), self.budget)
        if found is None or not (found[1] or all(self.played)):
            return
        pairs = list(zip(map(sympy.Rational, found[0]), pieces, strict=True))
        logs = [fraction(c) for c in np.sum([piece.logs * weight for weight, piece in pairs], axis=0)]
        yield LyapunovClaim(
            **self.offsets.head,
            verdict="converges" if found[1] else "conserved",
            weights=tuple(-c for c in logs[: len(self.x)]),
            scales=tuple(tuple(map(fraction, row)) for row in scales),
            scale_weights=tuple(logs[len(self.x) :]),
            polynomial=written(sum(piece.polynomial * self.ring(weight) for weight, piece in pairs)),
            squares=written_squares(found[1]),
            depth=0,
            degree=0,
        )


def _best_scales(centre: Floats, spread: Floats, jacobian: Floats) -> Floats:
    """Those with which the relative entropy's slowest rate of decay, near the point, is fastest."""

    def growth(logs: Floats) -> float:
        c = np.exp(logs) / (np.exp(logs) @ centre)
        hessian = spread.T @ (np.diag(c / centre) - np.outer(c, c)) @ spread
        try:
            return float(scipy.linalg.eigh(hessian @ jacobian + jacobian.T @ hessian, hessian, eigvals_only=True)[-1])
        except ValueError:
            return math.inf

    start = 1 - np.log(centre)
    bounds = [(log - _SCALE_RANGE, log + _SCALE_RANGE) for log in start]
    return np.asarray(np.exp(scipy.optimize.minimize(growth, start, method="Nelder-Mead", bounds=bounds).x))
