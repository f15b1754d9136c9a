"""The claims that an equilibrium is, or is not, sequential, perfect or proper."""

import json
from dataclasses import dataclass
from typing import Literal

from nashcheck.games.base import AnyGame
from nashcheck.games.formats.json.text import parse_json
from nashcheck.verify.certificates.claim import BaseClaim, Numbers, Rows
from nashcheck.verify.certificates.plain.claims import check_refinement
from nashcheck.verify.certificates.plain_games import plain_game


@dataclass(frozen=True)
class RefinementClaim(BaseClaim):
    first_format = 3
    nouns = ("claim about refinements", "claims about refinements")

    def check(self, game: AnyGame) -> None:
        check_refinement(plain_game(game), parse_json(json.dumps(self.to_json())))


@dataclass(frozen=True)
class SequentialClaim(RefinementClaim):
    """An equilibrium of a tree is sequential by its `trembles`, or not by `deviations`; see `plain.sequential`."""

    tag = "sequential"
    profile: dict[str, Numbers]
    holds: bool
    trembles: dict[str, Rows] | None = None
    deviations: dict[str, Numbers] | None = None

    @property
    def statement(self) -> str:
        return f"an equilibrium is {'not ' * (not self.holds)}sequential"


@dataclass(frozen=True)
class TremblingClaim(RefinementClaim):
    """An equilibrium of a matrix game has the `refinement`, or has not; see `plain.trembling`.

    One that `holds` has `trembles`, unless it is regular or completely mixed. One that does not has the strategy
    `dominating` that of `player`, or the `cases` of a proof that it is not proper.
    """

    tag = "trembling-hand"
    profile: Rows
    refinement: Literal["perfect", "proper"]
    holds: bool
    trembles: tuple[Rows, ...] | None = None
    player: int | None = None
    dominating: Numbers | None = None
    cases: Rows | None = None

    @property
    def statement(self) -> str:
        return f"an equilibrium is {'not ' * (not self.holds)}{self.refinement}"
