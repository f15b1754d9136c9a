"""Games in an archive: as arrays where those carry the exact meaning, and else as the text of their JSON."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from nashcheck.core.errors import InputError, quoted
from nashcheck.core.files import refuse_large
from nashcheck.core.numbers import has_long_number
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.json.game import game_from_json, game_to_json
from nashcheck.games.formats.json.text import dump_json, parse_json
from nashcheck.games.formats.npz.archive import Arrays, Contents
from nashcheck.games.formats.npz.stochastic import stochastic_from_archive, stochastic_to_archive
from nashcheck.games.formats.npz.tree import tree_from_archive, tree_to_archive

# By form. A writer returns None for a game that its arrays cannot carry.
_WRITERS: dict[str, Callable[[Any], Contents | None]] = {"stochastic": stochastic_to_archive, "tree": tree_to_archive}
_READERS: dict[str, Callable[[dict[str, Any], Arrays], AnyGame]] = {
    "stochastic": stochastic_from_archive,
    "tree": tree_from_archive,
}


def game_to_archive(game: AnyGame) -> Contents:
    """The header has neither `format` nor `kind`, so that it can also be one key of another."""
    if contents := game.form in _WRITERS and _WRITERS[game.form](game):
        header, arrays = {"form": game.form, "notes": list(game.notes), **contents[0]}, contents[1]
    else:
        text = dump_json(game_to_json(game)).encode(errors="backslashreplace")
        header, arrays = {"form": "json", "notes": list(game.notes)}, {"json": np.frombuffer(text, dtype=np.uint8)}
    # sympy can say more than JSON, and a number can be longer than a file's. Such a file would not open.
    if "json" in arrays or has_long_number(str(header)):
        game_from_archive(header, arrays)
    return header, arrays


def game_from_archive(header: Mapping[str, Any], arrays: Arrays) -> AnyGame:
    """Arrays that are not the game's are passed over. The game keeps its own, so they must not be changed."""
    form, notes = str(header.get("form")), header.get("notes", [])
    if not isinstance(notes, list) or not all(isinstance(note, str) for note in notes):
        raise InputError("notes: expected a list of sentences. Save the game again.")
    if form == "json" and "json" in arrays:
        refuse_large(arrays["json"].nbytes)
        game = game_from_json(parse_json(arrays["json"].tobytes().decode(errors="replace")))
    elif form in _READERS:
        own = {key: value for key, value in header.items() if key not in ("format", "kind", "form", "notes")}
        game = _READERS[form](own, arrays)
    else:
        raise InputError(f"the archive has no game of a known form, but {quoted(form)}. Upgrade nashcheck.")
    vars(game)["notes"] = tuple(dict.fromkeys((*notes, *game.notes)))
    return game
