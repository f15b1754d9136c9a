"""Profiles, from a file, from JSON typed on the command line or from Python."""

import os
from typing import Any

from nashcheck.core.files import naming, read_text
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.json_text import parse_json
from nashcheck.games.stochastic import StochasticGame


def _has_state(game: AnyGame, name: str) -> bool:
    return isinstance(game, StochasticGame) and any(state.name == name for state in game.states)


def load_profile(game: AnyGame, source: Any) -> Any:
    if isinstance(source, str) and source.lstrip()[:1] in ("[", "{"):
        return game.profile(parse_json(source, bare_fractions=True))
    if isinstance(source, str | os.PathLike):
        with naming(source):
            data = parse_json(read_text(source), bare_fractions=True)
            # One of the equilibria or runs that `--json` prints can be checked as it stands.
            wrapped = isinstance(data, dict) and "profile" in data and not _has_state(game, "profile")
            return game.profile(data["profile"] if wrapped else data)
    return game.profile(source)
