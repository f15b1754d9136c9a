"""Profiles, from a file, from JSON typed on the command line or from Python."""

import os

from nashcheck.core.files import PathLike, naming, read_text
from nashcheck.games.base import AnyGame, Model, P_co
from nashcheck.games.formats.json_text import parse_json


def is_uniform(source: object) -> bool:
    return isinstance(source, str) and source.strip().lower() == "uniform"


def typed_json(source: object) -> object:
    """What it says, if it is the text of a list or an object. Anything else is returned as it is."""
    is_json = isinstance(source, str) and source.lstrip()[:1] in ("[", "{")
    return parse_json(str(source), bare_fractions=True) if is_json else source


def profile_data(game: AnyGame, path: PathLike) -> object:
    """One of the equilibria or runs that `--json` prints can be checked as it stands."""
    data = parse_json(read_text(path), bare_fractions=True)
    wrapped = isinstance(data, dict) and "profile" in data and "profile" not in game.layout.places
    return data["profile"] if wrapped else data


def load_profile(game: Model[P_co], source: object) -> P_co:
    if is_uniform(source):
        return game.uniform()
    if isinstance(source := typed_json(source), str | os.PathLike):
        with naming(source):
            return game.profile(game.spelt_out(profile_data(game, source)))
    return game.profile(game.spelt_out(source))
