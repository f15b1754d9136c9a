"""The system of a support in a matrix game, for `Elimination`."""

from collections.abc import Iterator
from itertools import product

from flint import fmpq_mpoly_ctx, fmpq_poly

from nashcheck.core.budget import Budget
from nashcheck.verify.algebra.groebner import Basis
from nashcheck.verify.algebra.solutions import real_solutions
from nashcheck.verify.certificates.algebraic import AlgebraicProfile
from nashcheck.verify.equilibria.elimination import Elimination, algebraic_profile
from nashcheck.verify.equilibria.many_players.supports import Support

# Complex ones included. Five players who each mix two actions have 44, whose exact form is too long to be of use.
_MOST_ROOTS = 32


def eliminated(support: Support, budget: Budget) -> Elimination:
    """The unknowns are the probabilities of each player's actions in the support but the first."""
    ring = fmpq_mpoly_ctx.get([f"p{k}_{a}" for k, own in enumerate(support.actions) for a in own[1:]], "degrevlex")
    monomials = list(product((0, 1), repeat=support.dimension))
    equations, inequalities = (
        [ring.from_dict({m: c for m, c in zip(monomials, row, strict=True) if c}) for row in rows]
        for rows in support.polynomials
    )

    def solutions(basis: Basis) -> Iterator[AlgebraicProfile]:
        for root in real_solutions(basis, ring.gens(), budget, _MOST_ROOTS):
            budget.tick(support.game.payoffs.size * (5 + root.minimal.degree()))  # For the checker.
            yield algebraic_profile(root, support.profile(root.unknowns, fmpq_poly()))

    probabilities = [p for row in support.profile(ring.gens(), ring.constant(0)) for p in row if not p.is_constant()]
    return Elimination(ring, equations, inequalities, probabilities, solutions, budget)
