"""What is decided about one refinement at one profile."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

from nashcheck.games.base import AnyGame

if TYPE_CHECKING:
    from nashcheck.verify.certificates.refinement import RefinementClaim

Refinement: TypeAlias = Literal["sequential", "perfect", "proper"]
REFINEMENTS = get_args(Refinement)
_BY_FORM: dict[str, tuple[Refinement, ...]] = {"tree": ("sequential",), "matrix": ("perfect", "proper")}


def refinements_of(game: AnyGame) -> tuple[Refinement, ...]:
    """Those that are decided in this form of game, the weakest first."""
    return _BY_FORM.get(game.form, ())


@dataclass(frozen=True)
class Ruling:
    """`holds` is None if it is undecided. `reason` is a sentence, or empty where another ruling's says it all.

    `claim` is the proof, which its checker has accepted. `beliefs` are over each set's nodes, in the tree's order.
    """

    holds: bool | None
    reason: str = ""
    claim: "RefinementClaim | None" = field(default=None, repr=False)
    beliefs: dict[str, tuple[Fraction, ...]] | None = None
