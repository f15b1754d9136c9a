"""Games in nashcheck's own JSON: which form a file holds, and the normal forms, by table or by counts of opponents."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Annotated, cast

import numpy as np
from pydantic import Field

from nashcheck.core.errors import InputError
from nashcheck.core.numbers import exact_at
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.json.flow_graph import flow_graph_from_json
from nashcheck.games.formats.json.stochastic import stochastic_from_json
from nashcheck.games.formats.json.text import (
    FORMAT,
    FormulaReader,
    Headed,
    Json,
    JsonObject,
    Schema,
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
from nashcheck.games.normal.matches import Matches, Tally

_COUNTS_FORMAT, _MATCHES_FORMAT = 2, 3
# Of one result, so that all counts add up within 64 bits.
_MOST_REPEATS = 10**12


class _PlayedCell(Schema):
    cell: tuple[int, ...]
    results: list[list[object]]
    counts: list[Annotated[int, Field(gt=0, le=_MOST_REPEATS)]] = Field(min_length=1)


class _NormalForm(Headed):
    formats = (1, 2, _MATCHES_FORMAT)  # A game in format 2 need not have parameters.
    players: list[str] | None = None
    actions: list[list[str]] | None = None
    payoffs: list[object]
    matches: list[_PlayedCell] | None = None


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
        game = Game(file.payoffs, players=file.players, actions=file.actions, **file.labels())
        return game if file.matches is None else game.estimated_from(_matches(file.matches, game))
    except InputError as error:
        if not re.search(r"'(?!nan'|-?inf)[^']*[A-Za-z][^']*' is not a finite number", str(error)):
            raise
        raise InputError(f'{error} For a formula, declare its names: "parameters": {{"V": "positive"}}.') from None


def _matches(cells: list[_PlayedCell], game: Game) -> Matches:
    results: dict[tuple[int, ...], Tally] = defaultdict(Counter)
    for index, played in enumerate(cells):
        if len(played.results) != len(played.counts):
            raise InputError(f"matches[{index}]: give a count for each result.")
        for result, times in zip(played.results, played.counts, strict=True):
            results[played.cell][tuple(exact_at(f"matches[{index}]", payoff) for payoff in result)] += times
    (matches := Matches(game.shape, dict(results))).check(game.payoffs)
    return matches


def game_to_json(game: AnyGame) -> JsonObject:
    written: JsonObject = part_of(game, "writer")(game)
    return written


def matrix_to_json(game: Game) -> JsonObject:
    played: list[Json] = [
        {
            "cell": list(cell),
            "results": [list(map(number_to_json, each)) for each in tally],
            "counts": [*tally.values()],
        }
        for cell, tally in (game.matches.results.items() if game.matches else ())
    ]
    return {
        **heading(_MATCHES_FORMAT if played else FORMAT, game.title, game.comment),
        "players": list(game.players),
        "actions": [list(names) for names in game.actions],
        "payoffs": np.vectorize(number_to_json, otypes=[object])(game.payoffs).tolist(),
        **({"matches": played} if played else {}),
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
