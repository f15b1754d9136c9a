"""Profiles, from a file, from JSON typed on the command line or from Python."""

import os

from nashcheck.core.files import naming, read_text
from nashcheck.games.base import Model, P_co
from nashcheck.games.formats.json_text import parse_json


def load_profile(game: Model[P_co], source: object) -> P_co:
    if isinstance(source, str) and source.strip().lower() == "uniform":
        return game.uniform()
    if isinstance(source, str) and source.lstrip()[:1] in ("[", "{"):
        return game.profile(game.spelt_out(parse_json(source, bare_fractions=True)))
    if isinstance(source, str | os.PathLike):
        with naming(source):
            data = parse_json(read_text(source), bare_fractions=True)
            # One of the equilibria or runs that `--json` prints can be checked as it stands.
            wrapped = isinstance(data, dict) and "profile" in data and "profile" not in game.layout.places
            return game.profile(game.spelt_out(data["profile"] if wrapped else data))
    return game.profile(game.spelt_out(source))
