"""The game of a call in a loop, which names it anew each time."""

import os
import re
import sys
from collections import deque
from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from typing import Any

from nashcheck.games.base import AnyGame, Model
from nashcheck.games.catalogue.table import GAMES
from nashcheck.games.formats.openspiel.reading import PREFIX
from nashcheck.games.kept import once_per_game
from nashcheck.games.loading import GameLike, load

# So many named games are kept, none large or from a larger file, as nothing tells when the user has done with them.
_GAMES, _FILE_BYTES = 4, 2**24
_recent: deque[tuple[str, bytes, AnyGame]] = deque(maxlen=_GAMES)
# Values that cannot change, and whose `repr` says all.
_PLAIN = {str, int, float, Fraction}
# Parameters that name a file or another game could mean something else in the next call.
_SELF_CONTAINED = re.compile(r"(?!.*(?:file|root|path))\w+(?:\([\w=,. -]*\))?")


def load_again(game: GameLike, settings: Mapping[str, object] | None, changes: Mapping[str, Any]) -> AnyGame:
    """As `load`, but with the object of an earlier call wherever that is sure to be the same game."""
    changes = {name: value for name, value in changes.items() if value is not None}
    if isinstance(game, str | os.PathLike) and "layout" not in changes:
        game = _named(os.fspath(game))
    if isinstance(game, Model) and not changes and not settings:
        return game
    if (
        not isinstance(game, Model)
        or not {*map(type, changes.values()), *map(type, (settings or {}).values())} <= _PLAIN
    ):
        return load(game, settings=settings, **changes)
    latest, key = _latest_change(game), repr((changes, dict(settings or {})))
    if (changed := latest.get(key)) is None:
        latest.clear()
        changed = latest[key] = load(game, settings=settings, **changes)
    return changed


def _named(name: str) -> AnyGame:
    content = _content(name)
    for known_name, known_content, game in _recent.copy():  # Another thread may add one.
        if (known_name, known_content) == (name, content):
            return game
    game = load(name)
    # The file may have changed while it was loaded.
    if content is not None and not game.is_large and _content(name) == content:
        _recent.append((name, content, game))
    return game


def _content(name: str) -> bytes | None:
    """What the game depends on beside its name, or None if that is not known. A file's time of change is too coarse."""
    if name.lower() in GAMES:
        return b""
    if name.lower().startswith(PREFIX):
        return b"" if _is_built_in(name[len(PREFIX) :]) else None
    try:
        return Path(name).read_bytes() if os.path.isfile(name) and os.path.getsize(name) <= _FILE_BYTES else None
    except OSError:
        return None


def _is_built_in(text: str) -> bool:
    """A game that is written in Python can be defined again."""
    try:
        import pyspiel

        is_known = _SELF_CONTAINED.fullmatch(text) and text.partition("(")[0] in _spiel_names()
        return bool(is_known) and type(pyspiel.load_game(text)).__module__ == "pyspiel"
    except Exception:  # `load` says what is wrong.
        return False


@lru_cache(1)
def _spiel_names() -> frozenset[str]:
    return frozenset(sys.modules["pyspiel"].registered_names())


@once_per_game
def _latest_change(game: AnyGame) -> dict[str, AnyGame]:
    return {}
