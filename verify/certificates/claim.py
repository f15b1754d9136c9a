"""What every claim in a certificate has: a tag, its data, and a check."""

import json
from abc import ABC, abstractmethod
from dataclasses import MISSING, dataclass, fields
from fractions import Fraction
from functools import cache
from typing import Annotated, Any, ClassVar, Self, TypeAlias, cast

import numpy as np
from pydantic import PlainValidator, create_model

from nashcheck.core import limits
from nashcheck.core.arrays import Floats
from nashcheck.core.numbers import exact, exact_text
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.json.text import Schema, parse_json, validated

# An exact number. Unlike those of a user's profile, a claim's are never normalised.
Number: TypeAlias = Annotated[Fraction, PlainValidator(lambda text: exact(text, limits.ANSWER_DIGITS))]
Numbers: TypeAlias = tuple[Number, ...]
Rows: TypeAlias = tuple[Numbers, ...]


def _floats(data: Any) -> Floats:
    if isinstance(data, np.ndarray):
        return data
    try:
        return np.array(data, dtype=float)
    except (TypeError, ValueError):
        raise ValueError("expected a rectangular array of numbers") from None


# Its shape, type and values are for the claim's `check` to test.
FloatArray: TypeAlias = Annotated[Floats, PlainValidator(_floats)]


@dataclass(frozen=True)
class BaseClaim(ABC):
    """A statement about a game, with all that is needed to check it. It is not known to be true until it is checked.

    A kind of claim is a frozen subclass, listed in `certificate.CLAIMS`. Its fields are its keys in JSON, beside `tag`
    under the key "claim", and their types say how they are read.
    """

    tag: ClassVar[str]
    states_equilibrium: ClassVar[bool] = False
    # A certificate is written in the oldest format that has all its claims, so that earlier checkers read it.
    first_format: ClassVar[int] = 2
    # What one claim with a `statement` is called, and several.
    nouns: ClassVar[tuple[str, str]] = ("limit of a learning rule", "limits of a learning rule")

    @abstractmethod
    def check(self, game: AnyGame) -> None:
        """Raises ValueError, saying why, unless the claim covers this form of game and all that it states is proved."""

    def passes(self, game: AnyGame) -> bool:
        try:
            self.check(game)
        except ValueError:
            return False
        return True

    @property
    def statement(self) -> str | None:
        """What it says of a limit, as a clause. Claims that say the same are counted together."""
        return None

    def to_json(self) -> dict[str, object]:
        return {"claim": self.tag} | {key: as_text(value) for key, value in vars(self).items() if value is not None}

    def as_read(self) -> dict[str, Any]:
        """As the package `plain` would read it from a file."""
        return cast(dict[str, Any], parse_json(json.dumps(self.to_json())))

    @classmethod
    def from_json(cls, data: object, place: str = "") -> Self:
        return cls(**{key: value for key, value in validated(_schema(cls), data, place) if key != "claim"})


@dataclass(frozen=True, eq=False)
class ArrayClaim(BaseClaim):
    """One with fields of the type `FloatArray`, which an archive holds as they are. Subclasses need `eq=False` too."""

    @property
    def arrays(self) -> dict[str, Floats]:
        return {key: value for key, value in vars(self).items() if isinstance(value, np.ndarray)}

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(map(np.array_equal, vars(self).values(), vars(other).values()))


@cache
def _schema(kind: type[BaseClaim]) -> type[Schema]:
    keys: dict[str, Any] = {
        key.name: (key.type, ... if key.default is MISSING else key.default) for key in fields(kind)
    }
    return create_model(kind.__name__, __base__=Schema, claim=(str, ...), **keys)


def as_text(value: object) -> object:
    """For JSON: the same nesting, with each exact number as a string, which no reader rounds. An index stays an int."""
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, dict):
        return {key: as_text(member) for key, member in value.items()}
    if isinstance(value, tuple):
        return list(map(as_text, value))
    return exact_text(value) if isinstance(value, Fraction) else value if isinstance(value, int) else str(value)
