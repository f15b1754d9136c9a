"""Games in nashcheck's own JSON."""

from typing import Any

import numpy as np

from nashcheck.games.formats.json_text import FORMAT, Schema, number_to_json, validated
from nashcheck.games.normal_form import Game


class _NormalForm(Schema):
    format: int = FORMAT
    title: str | None = None
    players: list[str] | None = None
    actions: list[list[str]] | None = None
    payoffs: list[Any]


def game_from_json(data: Any) -> Game:
    file = validated(_NormalForm, data)
    return Game(file.payoffs, players=file.players, actions=file.actions, title=file.title or "")


def game_to_json(game: Game) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "title": game.title,
        "players": list(game.players),
        "actions": [list(names) for names in game.actions],
        "payoffs": np.frompyfunc(number_to_json, 1, 1)(game.payoffs).tolist(),
    }
