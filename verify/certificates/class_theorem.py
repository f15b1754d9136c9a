"""A theorem about a linear rule in every game of a class. `plain.dissipation` states it in full, and checks it."""

import json
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal, TypeAlias

from nashcheck.games.base import AnyGame
from nashcheck.games.normal.game import Game
from nashcheck.verify.certificates.claim import BaseClaim, Number, Numbers, Rows
from nashcheck.verify.certificates.plain.dissipation import check_theorem, theorem_in_words
from nashcheck.verify.certificates.plain.membership import check_member, member_in_words
from nashcheck.verify.certificates.plain.reading import without_nulls
from nashcheck.verify.certificates.plain_games import plain_matrix

# The coefficient of each monomial, such as "alpha^-1 beta".
Terms: TypeAlias = dict[str, Number]
Conclusion: TypeAlias = Literal["bounded", "conserved", "attracts", "converges", "approaches"]


@dataclass(frozen=True, kw_only=True)
class ClassClaim(BaseClaim):
    """It is about no one game. Without a `step` it is about the flow."""

    tag = "class"
    first_format = 3
    nouns = ("theorem", "theorems")

    choice: Literal["softmax", "projection"]
    temperature: Terms
    phases: tuple[tuple[tuple[Terms, ...], ...], ...]
    step: Number | None = None
    smaller: bool = False
    games: Literal["monotone", "zero-sum", "potential"]
    mu: Number = Fraction(0)
    lipschitz: Number | None = None
    conclusion: Conclusion
    interior: bool = False
    logit: Terms | None = None
    rate: Number = Fraction(0)
    rest: tuple[tuple[Terms, ...], ...]
    history: int = 0
    function: Terms = field(default_factory=dict)
    floor: dict[str, Terms] = field(default_factory=dict)
    fall: dict[str, Terms] = field(default_factory=dict)

    def __hash__(self) -> int:
        return hash(repr(self))

    @property
    def stated(self) -> dict[str, object]:
        """As the plain checker reads it."""
        return without_nulls(vars(self))

    def check(self, game: AnyGame | None = None) -> None:
        check_theorem(self._entry)

    @property
    def _entry(self) -> dict[str, object]:
        """As the plain checker finds it in a file."""
        return dict(json.loads(json.dumps(self.to_json()), parse_int=str))

    @property
    def statement(self) -> str:
        return theorem_in_words(self.stated)


@dataclass(frozen=True, kw_only=True)
class MemberClaim(ClassClaim):
    """The theorem, and that the game is one of its class; see `plain.membership`."""

    tag = "member"

    weights: Numbers
    units: Numbers
    one_population: bool = False
    equilibrium: Rows | None = None

    def check(self, game: AnyGame | None = None) -> None:
        check_member(plain_matrix(game) if isinstance(game, Game) else None, self._entry)

    @property
    def statement(self) -> str:
        return member_in_words(super().statement, self.stated)
