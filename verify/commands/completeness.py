"""Whether the certificate that `solve` writes can also prove that its list is complete."""

from collections.abc import Callable
from dataclasses import replace

from nashcheck.core import worker
from nashcheck.core.budget import Budget
from nashcheck.verify.certificates.claim import BaseClaim
from nashcheck.verify.certificates.completeness import CompleteClaim
from nashcheck.verify.certificates.plain.reduced import TOO_LARGE
from nashcheck.verify.equilibria.backend import stop_of
from nashcheck.verify.equilibria.backends import backend_of
from nashcheck.verify.equilibria.solution import Solution

# Some seconds' work, and a proof of at most 6 MB.
BUDGET = 6_000_000
_WHY_STOPPED = {
    "work limit": f"the proof is past the limit of {BUDGET:,} units of work (about 16x16 in a random game)",
    "time limit": "the time limit came before the proof was found",
    "interrupt": "the search for the proof was interrupted",
}


def certified_claims(solution: Solution, budget: Budget) -> tuple[Solution, list[BaseClaim]]:
    """The solution, saying what its certificate proves, and the claims to write there."""
    claims, game = [found.claim for found in solution.equilibria], solution.game
    prove = backend_of(game).completeness_prover() if len(game.players) == 2 else None
    proofs: list[CompleteClaim] = []

    def work(own: Budget, send: Callable[[CompleteClaim], None]) -> None:
        own.status = lambda: f"proving that the list is complete: {own.spent / BUDGET:.0%} of the limit on work"
        assert prove is not None
        claim = prove(solution, own.part(BUDGET))
        claim.check(game, claims)
        send(claim)

    if prove is None:
        why = "that is proved only for a matrix game or a tree of two players"
    elif options := sorted(
        {"--epsilon", "--one", "--pure", "--refine", "--symmetric"}.intersection(solution.arguments)
    ):
        why = f"{options[0]} does not seek all equilibria"
    elif solution.optimal_sets:
        why = "the list is not complete. Its equilibrium proves the value, from which the inequalities follow"
    elif not solution.complete:
        why = "the list is not known to be complete"
    else:
        try:
            stopped = stop_of(lambda: worker.run(work, proofs.append, budget))
            why = _WHY_STOPPED[stopped] if stopped else ""
        except ValueError as error:
            rejected = f"the checker rejected the proof ({error}); please report this game"
            why = TOO_LARGE if str(error) == TOO_LARGE else rejected
    note = "also proves that the list is complete" if proofs else f"leaves out a proof of completeness: {why}"
    notes = (*solution.notes, f"The certificate {note}.")
    return replace(solution, notes=notes, completeness_certified=bool(proofs)), [
        *claims,
        *solution.refinement_claims,
        *proofs,
    ]
