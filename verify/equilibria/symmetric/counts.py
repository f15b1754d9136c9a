"""The symmetric equilibria of a game by counts, one support at a time.

Let f(c) be a payoff when c counts the m opponents on each action of the support but the first. If they play those with
probabilities y, Newton's forward differences give its mean as Σ_k Δ^k f(0) · m! / ((m - |k|)! k!) · y^k. So a payoff
of low degree in the counts gives equations of that degree, however many play.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations, pairwise

import numpy as np
from flint import fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly

from nashcheck.core.arrays import Exact, to_integers
from nashcheck.core.budget import Budget, BudgetSpentError
from nashcheck.games.normal.counts import Counts, SymmetricGame, splits
from nashcheck.verify.algebra.groebner import Basis
from nashcheck.verify.algebra.solutions import Root, TooManyRootsError, real_solutions
from nashcheck.verify.certificates.algebraic import AlgebraicProfile
from nashcheck.verify.certificates.equilibrium import Equilibrium
from nashcheck.verify.certificates.symmetric import certify_symmetric
from nashcheck.verify.equilibria.dominance import any_weakly_dominated
from nashcheck.verify.equilibria.elimination import Elimination, algebraic_profile
from nashcheck.verify.equilibria.solution import Continuum, Findings

# The work on one support of three or more actions: some seconds' worth. Past it, the support is left open.
_SUPPORT_BUDGET = 5_000_000


def find_symmetric(game: SymmetricGame, findings: Findings, budget: Budget) -> None:
    findings.method = "support enumeration over counts of opponents, with elimination"
    table, size, unsettled = to_integers(game.payoffs), len(game.actions), 0
    column = {counts: index for index, counts in enumerate(game.counts)}
    for support in (own for length in range(1, size + 1) for own in combinations(range(size), length)):
        budget.work += 1
        cells = list(splits(len(game.players) - 1, len(support)))
        budget.tick(20 + len(cells) * size * len(support))
        places = (dict(zip(support, counts, strict=True)) for counts in cells)
        rows = table[:, [column[tuple(place.get(a, 0) for a in range(size))] for place in places]]
        # Every one of these counts has a positive chance, so weak dominance rules the support out.
        if any_weakly_dominated(rows, support):
            continue
        try:
            part = budget.part(_SUPPORT_BUDGET if len(support) > 2 else math.inf)
            unsettled += not _settle(game, support, rows, findings, part)
        except (BudgetSpentError, TooManyRootsError):
            budget.tick()  # The budget that is spent may be that of the whole search.
            unsettled += 1
    findings.complete = not unsettled
    if open_ := unsettled - len(findings.continua):
        findings.notes.append(
            f"{open_} of the supports could not be settled within the limits on work; "
            "they may hold more equilibria, or a continuum."
        )


def _settle(game: SymmetricGame, support: tuple[int, ...], rows: Exact, findings: Findings, budget: Budget) -> bool:
    """Keeps the equilibria with exactly this support, and returns whether they are proved to be all."""

    def accepted(candidates: Iterable[AlgebraicProfile]) -> list[Equilibrium]:
        checked = (certify_symmetric(game, polynomial, root, row) for polynomial, root, (row,) in candidates)
        found = list(filter(None, checked))
        for each in found:
            findings.keep(each, each.claim)
        return found

    if len(support) == 1:
        accepted([_candidate(Root(()), support, len(rows))])
        return True
    system = _eliminated(len(game.players) - 1, support, rows, budget)
    if system.is_finite(system.basis):
        accepted(system.solutions(system.basis))
        return True
    points = (np.full(len(support) - 1, share / len(support)) for share in (1, 0.5, 1.5, 0, 2))
    if any(accepted(system.slice_through(point)) for point in points):
        findings.continua.append(Continuum((support,) * len(game.players), system.equations()))
    accepted(system.ends(system.basis))
    return False


def _eliminated(opponents: int, support: tuple[int, ...], rows: Exact, budget: Budget) -> Elimination:
    """The unknowns are the probabilities of the support's actions but the first, which everyone shares."""
    ring = fmpq_mpoly_ctx.get([f"p_{a}" for a in support[1:]], "degrevlex")
    leads = {a: _mean(rows[support[0]] - row, opponents, ring, budget) for a, row in enumerate(rows) if a != support[0]}
    probabilities = [*ring.gens(), ring.constant(1) - sum(ring.gens())]

    def solutions(basis: Basis) -> Iterator[AlgebraicProfile]:
        """Less those at which it is proved that an action of the support has no positive probability."""
        for root in real_solutions(basis, ring.gens(), budget):
            if not any(root.value(p) <= 0 for p in probabilities):
                yield _candidate(root, support, len(rows))

    others = [lead for a, lead in leads.items() if a not in support]
    return Elimination(ring, [leads[a] for a in support[1:]], others, probabilities, solutions, budget)


def _mean(payoffs: Exact, m: int, ring: fmpq_mpoly_ctx, budget: Budget) -> fmpq_mpoly:
    budget.tick(len(payoffs) * ring.nvars() * (2 + m // 30))
    table = {counts[1:]: int(payoff) for counts, payoff in zip(splits(m, ring.nvars() + 1), payoffs, strict=True)}
    for axis in range(ring.nvars()):
        lines: dict[Counts, list[Counts]] = defaultdict(list)
        for k in sorted(table):
            lines[k[:axis] + k[axis + 1 :]].append(k)
        for line in lines.values():
            differences = [table[k] for k in line]
            for k in line:
                table[k], differences = differences[0], [b - a for a, b in pairwise(differences)]
    return ring.from_dict(
        {k: d * math.perm(m, sum(k)) // math.prod(map(math.factorial, k)) for k, d in table.items() if d}
    )


def _candidate(root: Root, support: tuple[int, ...], size: int) -> AlgebraicProfile:
    chances = dict(zip(support, (1 - sum(root.unknowns, fmpq_poly()), *root.unknowns), strict=True))
    return algebraic_profile(root, [[chances.get(a, fmpq_poly()) for a in range(size)]])
