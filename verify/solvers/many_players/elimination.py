"""Finding the equilibria on a support exactly, with Gröbner bases."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

import sympy

from nashcheck.core.arrays import Floats
from nashcheck.verify.certificates.algebraic import AlgebraicProfile
from nashcheck.verify.solvers.many_players.supports import Support

_THETA, _INVERSE = sympy.symbols("theta inverse")


def _groebner(polynomials: Sequence[sympy.Expr], unknowns: Sequence[sympy.Symbol]) -> sympy.GroebnerBasis:
    return sympy.groebner([p for p in polynomials if p != 0] or [0], *unknowns, order="grevlex", domain="QQ")


def is_finite(basis: sympy.GroebnerBasis) -> bool:
    return bool(basis.exprs == [1] or basis.is_zero_dimensional)


class Elimination:
    """Solutions in which a probability of the support is 0 belong to a smaller support, and are divided out."""

    def __init__(self, support: Support) -> None:
        self.support, size = support, support.dimension
        self.unknowns = [sympy.Symbol(f"p{k}_{a}") for k, own in enumerate(support.actions) for a in own[1:]]
        monomials = [
            math.prod(x for i, x in enumerate(self.unknowns) if index >> (size - 1 - i) & 1) for index in range(2**size)
        ]
        self.equations, self.inequalities = (
            [sympy.Add(*(c * m for c, m in zip(row, monomials, strict=True))) for row in rows]
            for rows in support.polynomials
        )
        played = [p for row in support.profile(self.unknowns) for p in row if p not in (0, 1)]
        self.basis = _groebner(self.equations, self.unknowns)
        for probability in played:
            if not is_finite(self.basis):
                nonzero = _INVERSE * probability - 1
                wider = sympy.groebner([*self.basis.exprs, nonzero], _INVERSE, *self.unknowns, order="lex")
                self.basis = _groebner([e for e in wider.exprs if not e.has(_INVERSE)], self.unknowns)

    def solutions(self, basis: sympy.GroebnerBasis) -> Iterator[AlgebraicProfile]:
        """Every real solution of a finite system, through a combination θ of the unknowns that tells them apart."""
        if basis.exprs == [1]:
            return
        polynomials = list(basis.exprs)
        for attempt in range(1, 50):
            form = sum(attempt**i * x for i, x in enumerate(self.unknowns))
            *rest, last = _groebner([*polynomials, _THETA - form], [*self.unknowns, _THETA]).fglm("lex").exprs
            coordinates = [(x - e).expand() for x, e in zip(self.unknowns, rest, strict=False)]
            if len(rest) == len(self.unknowns) and not any(c.has(*self.unknowns) for c in coordinates):
                break
            # With a multiple root, no θ will do until each unknown's own polynomial is made square-free.
            for x in self.unknowns if attempt == 1 else ():
                order = [*(other for other in self.unknowns if other != x), x]
                polynomials.append(sympy.sqf_part(_groebner(polynomials, order).fglm("lex").exprs[-1], x))
        else:
            raise TimeoutError
        for factor, _ in sympy.Poly(last, _THETA).factor_list()[1]:
            chances = sympy.flatten(self.support.profile(coordinates))
            reduced = (sympy.Poly(chance, _THETA, domain="QQ").rem(factor) for chance in chances)
            entries = (tuple(Fraction(c.p, c.q) for c in entry.all_coeffs()[::-1]) for entry in reduced)
            profile = tuple(tuple(next(entries) for _ in range(count)) for count in self.support.game.shape)
            whole = tuple(int(c) for c in factor.clear_denoms()[1].all_coeffs()[::-1])
            yield from (AlgebraicProfile(whole, root, profile) for root in range(factor.count_roots()))

    def ends(self, basis: sympy.GroebnerBasis, first: int = 0) -> Iterator[AlgebraicProfile]:
        """The isolated solutions of an infinite system at which unplayed actions become best responses too."""
        for index in range(first, len(self.inequalities)):
            if not basis.contains(self.inequalities[index]):
                tighter = _groebner([*basis.exprs, self.inequalities[index]], self.unknowns)
                yield from self.solutions(tighter) if is_finite(tighter) else self.ends(tighter, index + 1)

    def slice_through(self, point: Floats) -> Iterator[AlgebraicProfile]:
        """Solutions of an infinite system, with unknowns fixed at simple fractions near `point` until few are left."""
        basis = self.basis
        for x, value in zip(self.unknowns, point, strict=True):
            near = sympy.Rational(min(max(round(value * 29), 1), 28), 29)
            fixed = _groebner([*basis.exprs, x - near], self.unknowns)
            basis = basis if fixed.exprs == [1] else fixed
            if is_finite(basis):
                yield from self.solutions(basis)
                return
