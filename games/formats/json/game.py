"""Games in nashcheck's own JSON: which form a file holds, and the normal forms, by table or by counts of opponents."""

import hashlib
import re
from collections.abc import Callable
from typing import cast

import numpy as np

from nashcheck.core.errors import InputError
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.json.flow_graph import flow_graph_from_json
from nashcheck.games.formats.json.stochastic import stochastic_from_json
from nashcheck.games.formats.json.text import (
    FORMAT,
    FormulaReader,
    Headed,
    JsonObject,
    heading,
    number_to_json,
    read_each,
    validated,
)
from nashcheck.games.formats.json.tree import tree_from_json
from nashcheck.games.forms import part_of
from nashcheck.games.names import player_names
from nashcheck.games.normal.counts import SymmetricGame
from nashcheck.games.normal.game import Game

_COUNTS_FORMAT = 2


class _NormalForm(Headed):
    formats = (1, 2)  # A game in format 2 need not have parameters.
    players: list[str] | None = None
    actions: list[list[str]] | None = None
    payoffs: list[object]


def game_from_json(data: object) -> AnyGame:
    keys = [key.lower() for key in data] if isinstance(data, dict) else []
    if "edges" in keys and "states" not in keys:
        return flow_graph_from_json(data)
    readers: dict[str, Callable[[object, FormulaReader | None], AnyGame]]
    readers = {"states": stochastic_from_json, "nodes": tree_from_json, "payoffs_by_counts": counts_from_json}
    reader = next((reader for key, reader in readers.items() if key in keys), None)
    if "parameters" in keys:
        from nashcheck.games.formats.json.parametric import family_from_json, parametric_from_json  # They load sympy.

        return family_from_json(cast(JsonObject, data), reader) if reader else parametric_from_json(data)
    try:
        if reader:
            return reader(data, None)
        file = validated(_NormalForm, data)
        return Game(file.payoffs, players=file.players, actions=file.actions, **file.labels())
    except InputError as error:
        if not re.search(r"'(?!nan'|-?inf)[^']*[A-Za-z][^']*' is not a finite number", str(error)):
            raise
        raise InputError(f'{error} For a formula, declare its names: "parameters": {{"V": "positive"}}.') from None


def game_to_json(game: AnyGame) -> JsonObject:
    written: JsonObject = part_of(game, "writer")(game)
    return written


def matrix_to_json(game: Game) -> JsonObject:
    return {
        **heading(FORMAT, game.title, game.comment),
        "players": list(game.players),
        "actions": [list(names) for names in game.actions],
        "payoffs": np.vectorize(number_to_json, otypes=[object])(game.payoffs).tolist(),
    }


class _Counted(Headed):
    formats = (_COUNTS_FORMAT,)
    players: int | list[str]
    actions: list[str] | None = None
    payoffs_by_counts: list[object]


def counts_from_json(data: object, read: FormulaReader | None = None) -> SymmetricGame:
    file = validated(_Counted, data)
    payoffs = read_each("payoffs_by_counts", file.payoffs_by_counts, read)
    return SymmetricGame(payoffs, players=file.players, actions=file.actions, **file.labels())


def counts_to_json(game: SymmetricGame) -> JsonObject:
    count = len(game.players)
    return {
        **heading(_COUNTS_FORMAT, game.title, game.comment),
        "players": count if game.players == player_names(None, count) else list(game.players),
        "actions": list(game.actions),
        "payoffs_by_counts": [list(map(number_to_json, row)) for row in game.payoffs],
    }


def counterexample_name(game: AnyGame) -> str:
    """A file name that differs for every game, so that saving one never replaces another."""
    return f"counterexample-{hashlib.sha256(repr(game_to_json(game)).encode()).hexdigest()[:8]}.json"
