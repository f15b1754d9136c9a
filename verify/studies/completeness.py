"""Whether the certificate that `solve` writes can also prove that its list is complete."""

from collections.abc import Callable
from dataclasses import replace

from nashcheck.core import worker
from nashcheck.core.watch import Watch
from nashcheck.games.normal_form import Game
from nashcheck.verify.backends.backend import stop_of
from nashcheck.verify.certificates.claim import Claim
from nashcheck.verify.certificates.completeness import CompleteClaim
from nashcheck.verify.solvers.solution import Solution
from nashcheck.verify.solvers.two_players.completeness import prove_complete

# Some seconds' work, and a proof of at most 6 MB.
BUDGET = 6_000_000
_WHY_STOPPED = {
    "work limit": f"the proof is past the limit of {BUDGET:,} units of work (about 16x16 in a random game)",
    "time limit": "the time limit came before the proof was found",
    "interrupt": "the search for the proof was interrupted",
}


def certified_claims(solution: Solution, watch: Watch) -> tuple[Solution, list[Claim]]:
    """The solution, saying what its certificate proves, and the claims to write there."""
    claims, game = [found.claim for found in solution.equilibria], solution.game
    proofs: list[CompleteClaim] = []

    def work(own: Watch, send: Callable[[CompleteClaim], None]) -> None:
        assert isinstance(game, Game)
        own.status = lambda: f"proving that the list is complete: {own.spent / BUDGET:.0%} of the limit on work"
        claim = CompleteClaim(tuple(prove_complete(game, solution.profiles, own.part(BUDGET))), bool(solution.products))
        claim.check(game, claims)
        send(claim)

    if not isinstance(game, Game) or len(game.players) != 2:
        why = "that is proved only for a matrix game of two players"
    elif options := sorted({"--one", "--pure", "--symmetric"}.intersection(solution.arguments)):
        why = f"{options[0]} does not seek all equilibria"
    elif not solution.complete:
        why = "the search did not end"
    else:
        try:
            stopped = stop_of(lambda: worker.run(work, proofs.append, watch))
            why = _WHY_STOPPED[stopped] if stopped else ""
        except ValueError as error:
            why = f"the checker rejected the proof ({error}); please report this game"
    note = "also proves that the list is complete" if proofs else f"leaves out a proof of completeness: {why}"
    notes = (*solution.notes, f"The certificate {note}.")
    return replace(solution, notes=notes, completeness_certified=bool(proofs)), [*claims, *proofs]
