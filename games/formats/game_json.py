"""Games in nashcheck's own JSON."""

from typing import Any

import numpy as np

from nashcheck.games.base import AnyGame
from nashcheck.games.formats.flow_graph import flow_graph_from_json
from nashcheck.games.formats.json_text import FORMAT, Schema, number_to_json, validated
from nashcheck.games.formats.stochastic_json import stochastic_from_json, stochastic_to_json
from nashcheck.games.normal_form import Game
from nashcheck.games.stochastic import StochasticGame


class _NormalForm(Schema):
    format: int = FORMAT
    title: str | None = None
    players: list[str] | None = None
    actions: list[list[str]] | None = None
    payoffs: list[Any]


def game_from_json(data: Any) -> AnyGame:
    keys = [key.lower() for key in data] if isinstance(data, dict) else []
    if "states" in keys:
        return stochastic_from_json(data)
    if "edges" in keys:
        return flow_graph_from_json(data)
    file = validated(_NormalForm, data)
    return Game(file.payoffs, players=file.players, actions=file.actions, title=file.title or "")


def game_to_json(game: AnyGame) -> dict[str, Any]:
    if isinstance(game, StochasticGame):
        return stochastic_to_json(game)
    return {
        "format": FORMAT,
        "title": game.title,
        "players": list(game.players),
        "actions": [list(names) for names in game.actions],
        "payoffs": np.vectorize(number_to_json, otypes=[object])(game.payoffs).tolist(),
    }
