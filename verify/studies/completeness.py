"""Whether the certificate that `solve` writes can also prove that its list is complete."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from nashcheck.core import worker
from nashcheck.core.watch import Watch
from nashcheck.games.layout import Profile
from nashcheck.games.normal_form import Game
from nashcheck.games.tree import TreeGame
from nashcheck.verify.backends.backend import stop_of
from nashcheck.verify.certificates.claim import Claim
from nashcheck.verify.certificates.completeness import CompleteClaim
from nashcheck.verify.certificates.plain.reduced import TOO_LARGE
from nashcheck.verify.solvers.solution import Findings, Solution
from nashcheck.verify.solvers.two_players.completeness import prove_complete
from nashcheck.verify.solvers.two_players.components import sides_of
from nashcheck.verify.solvers.two_players.search import find_all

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
        own.status = lambda: f"proving that the list is complete: {own.spent / BUDGET:.0%} of the limit on work"
        if isinstance(game, TreeGame):
            claim = _about_tree(game, len(claims), own.part(BUDGET))
        else:
            assert isinstance(game, Game)
            proof = prove_complete(game, solution.profiles, own.part(BUDGET))
            claim = CompleteClaim(tuple(proof), bool(solution.products))
        claim.check(game, claims)
        send(claim)

    if not isinstance(game, Game | TreeGame) or len(game.players) != 2:
        why = "that is proved only for a matrix game or a tree of two players"
    elif options := sorted({"--one", "--pure", "--symmetric"}.intersection(solution.arguments)):
        why = f"{options[0]} does not seek all equilibria"
    elif not solution.complete:
        why = "the list is not known to be complete"
    else:
        try:
            stopped = stop_of(lambda: worker.run(work, proofs.append, watch))
            why = _WHY_STOPPED[stopped] if stopped else ""
        except ValueError as error:
            rejected = f"the checker rejected the proof ({error}); please report this game"
            why = TOO_LARGE if str(error) == TOO_LARGE else rejected
    note = "also proves that the list is complete" if proofs else f"leaves out a proof of completeness: {why}"
    notes = (*solution.notes, f"The certificate {note}.")
    return replace(solution, notes=notes, completeness_certified=bool(proofs)), [*claims, *proofs]


def _about_tree(game: TreeGame, entries: int, watch: Watch) -> CompleteClaim:
    """The solution keeps only plans, so the extreme mixtures are found again."""
    watch.tick(2 * game.reduced_form.cost())
    matrix, findings = game.normal_form(), Findings()
    find_all(matrix, findings, watch, condensed=True)
    mixed: Sequence[Profile] = list(findings.equilibria)
    if matrix.is_constant_sum:
        (x, *xs), ys = sides_of(mixed)
        mixed = [(x, y) for y in ys] + [(other, ys[0]) for other in xs]
    # As for a step of the proof, each character costs a unit.
    watch.tick(5 * len(mixed) * sum(matrix.shape))
    return CompleteClaim(tuple(prove_complete(matrix, mixed, watch)), matrix.is_constant_sum, entries, tuple(mixed))
