"""Finding the equilibria on a support exactly, with Gröbner bases."""

from collections.abc import Callable, Iterator, Sequence

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly

from nashcheck.core.arrays import Floats
from nashcheck.core.budget import Budget
from nashcheck.verify.algebra.groebner import Basis, groebner, reduced, unbounded
from nashcheck.verify.algebra.solutions import Root
from nashcheck.verify.certificates.algebraic import AlgebraicProfile
from nashcheck.verify.certificates.chain_values import fraction


class Elimination:
    """The played actions tie where the `equations` hold, and each of `inequalities` is their lead over another.

    Solutions at which one of the `probabilities` is 0 belong to a smaller support, and are divided out.
    `solutions` gives the candidates for the checker from a finite basis.
    """

    def __init__(
        self,
        ring: fmpq_mpoly_ctx,
        equations: Basis,
        inequalities: Basis,
        probabilities: Basis,
        solutions: Callable[[Basis], Iterator[AlgebraicProfile]],
        budget: Budget,
    ) -> None:
        self.ring, self.names, self.unknowns = ring, ring.names(), ring.gens()
        self.inequalities, self.solutions, self.budget = inequalities, solutions, budget
        self.basis, self.probabilities = self._groebner(equations), probabilities
        for probability in probabilities:
            if self.basis and not self.is_finite(self.basis):
                self.basis = self._without_zeros_of(probability)

    def _groebner(self, polynomials: Basis) -> Basis:
        return groebner(polynomials, self.budget)

    def _without_zeros_of(self, probability: fmpq_mpoly) -> Basis:
        """A further unknown stands for its inverse, and is eliminated."""
        wider = fmpq_mpoly_ctx.get(["inverse", *self.names], "lex")
        *lifted, nonzero = (wider.from_dict({(0, *m): c for m, c in p.terms()}) for p in (*self.basis, probability))
        free = (p for p in self._groebner([*lifted, wider.gen(0) * nonzero - 1]) if not p.degrees()[0])
        return self._groebner([self.ring.from_dict({m[1:]: c for m, c in p.terms()}) for p in free])

    def is_finite(self, basis: Basis) -> bool:
        return not unbounded(basis, len(self.unknowns))

    def linear_inequalities(self, owners: Sequence[int]) -> Basis | None:
        """Those that are linear in the unknowns of one owner, or None unless the equations all are."""

        def is_linear(p: fmpq_mpoly) -> bool:
            involved = {k for k, degree in zip(owners, p.degrees(), strict=True) if degree > 0}
            return p.total_degree() <= 1 and len(involved) <= 1

        if not all(map(is_linear, self.basis)):
            return None
        return list(filter(is_linear, (reduced(p, self.basis) for p in self.inequalities)))

    def equations(self) -> tuple[str, ...]:
        """The basis as text, with whole coefficients."""
        import sympy

        symbols = sympy.symbols(self.names)
        terms = ({tuple(map(int, m)): fraction(c) for m, c in p.terms()} for p in self.basis)
        return tuple(f"{sympy.Poly(t, *symbols).as_expr().as_content_primitive()[1]} = 0" for t in terms)

    def ends(self, basis: Basis, first: int = 0) -> Iterator[AlgebraicProfile]:
        """The isolated solutions of an infinite system at which unplayed actions become best responses too."""
        for index in range(first, len(self.inequalities)):
            if not reduced(self.inequalities[index], basis).is_zero():
                tighter = self._groebner([*basis, self.inequalities[index]])
                yield from self.solutions(tighter) if self.is_finite(tighter) else self.ends(tighter, index + 1)

    def slice_through(self, point: Floats, denominator: int = 29) -> Iterator[AlgebraicProfile]:
        """Solutions of an infinite system, with unknowns fixed at simple fractions near `point` until few are left."""
        basis = self.basis
        for x, value in zip(self.unknowns, point, strict=True):
            numerator = min(max(round(value * denominator), 1), denominator - 1)
            fixed = self._groebner([*basis, x - fmpq(numerator, denominator)])
            basis = basis if fixed[0].is_constant() else fixed
            if self.is_finite(basis):
                yield from self.solutions(basis)
                return


def algebraic_profile(root: Root, rows: Sequence[Sequence[fmpq_poly]]) -> AlgebraicProfile:
    """`rows` has each player's probabilities, as reduced polynomials in the root's θ."""
    profile = tuple(tuple(tuple(map(fraction, p.coeffs() or [fmpq()])) for p in row) for row in rows)
    return AlgebraicProfile(tuple(map(int, root.minimal.numer().coeffs())), root.rank, profile)
