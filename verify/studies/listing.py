"""The `list` command."""

from dataclasses import dataclass

from nashcheck.core.results import Displayable
from nashcheck.games.base import AnyGame
from nashcheck.games.catalogue import GAMES
from nashcheck.learners.catalogue import LEARNERS
from nashcheck.learners.interface import Learner


@dataclass(frozen=True)
class Catalogue(Displayable):
    games: dict[str, AnyGame]
    learners: dict[str, Learner]


def list() -> Catalogue:
    """The built-in games and learners, by name."""
    return Catalogue({name: build() for name, build in GAMES.items()}, dict(LEARNERS))
