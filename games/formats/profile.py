"""Profiles, from a file, from JSON typed on the command line or from Python."""

import os
from typing import Any

from nashcheck.games.formats.files import naming, read_text
from nashcheck.games.formats.json_text import parse_json
from nashcheck.games.normal_form import Game, Profile


def load_profile(game: Game, source: Any) -> Profile:
    if isinstance(source, str) and source.lstrip()[:1] in ("[", "{"):
        return game.profile(parse_json(source, bare_fractions=True))
    if isinstance(source, str | os.PathLike):
        with naming(source):
            data = parse_json(read_text(source), bare_fractions=True)
            # One of the equilibria or runs that `--json` prints can be checked as it stands.
            return game.profile(data["profile"] if isinstance(data, dict) and "profile" in data else data)
    return game.profile(source)
