"""The claim that a certificate lists all the equilibria of a two-player game."""

from collections.abc import Sequence
from dataclasses import dataclass

from nashcheck.games.base import AnyGame
from nashcheck.games.loading import load_matrix_game
from nashcheck.verify.certificates.claim import Claim
from nashcheck.verify.certificates.equilibrium import RationalClaim
from nashcheck.verify.certificates.plain.complete import check_complete


@dataclass(frozen=True)
class CompleteClaim(Claim):
    """The equilibria that are confirmed `beside` it include every extreme one; see `plain.complete`."""

    tag = "complete"
    proof: tuple[str, ...]
    condensed: bool = False

    def check(self, game: AnyGame, beside: Sequence[Claim] = ()) -> None:
        matrix = load_matrix_game(game, "a claim of completeness")
        listed = [claim.profile for claim in beside if isinstance(claim, RationalClaim)]
        check_complete([table.ravel() for table in matrix.payoffs], matrix.shape, listed, self.proof, self.condensed)
