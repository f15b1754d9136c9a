"""A game."""

from itertools import product
from typing import Any

import numpy as np

from nashcheck.core.words import count, numbers
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.game_json import game_to_json
from nashcheck.games.formats.json_text import dump_json
from nashcheck.games.normal_form import Game
from nashcheck.reports.document import Block, Code, Document, Section, Table
from nashcheck.reports.phrases import limited, strategy, title


def description(game: AnyGame) -> str:
    if not isinstance(game, Game):
        criterion = "average reward" if game.discount is None else f"discount {game.discount}"
        return f"{count(len(game.players), 'player')}, {count(len(game.states), 'state')}, {criterion}"
    kinds = ["constant-sum"] * game.is_constant_sum + ["symmetric"] * game.is_symmetric
    return ", ".join([count(len(game.players), "player"), "×".join(map(str, game.shape)) + " actions", *kinds])


def section(game: AnyGame) -> Section:
    blocks: list[Block] = [f"{description(game)}. Everyone maximises."]
    caption = f"Payoffs to {', '.join(game.players)}"
    if not isinstance(game, Game):
        outcomes = (
            [
                state.name,
                ", ".join(play),
                numbers(rewards),
                strategy([game.states[o.next].name for o in row], [o.probability for o in row], named=True),
            ]
            for state in game.states
            for play, rewards, row in zip(product(*state.actions), state.expected_rewards, state.outcomes, strict=True)
        )
        actions = ([state.name, *map(", ".join, state.actions)] for state in game.states)
        if sum(len(state.outcomes) for state in game.states) <= 40:
            blocks.append(Table(["state", "actions", "expected rewards", "next state"], list(outcomes)))
        else:
            blocks.append(limited(["state", *game.players], actions, len(game.states)))
    elif len(game.shape) == 2 and game.shape[0] <= 20 and game.shape[1] <= 10:
        rows = [[name, *map(numbers, game.payoffs[:, i].T)] for i, name in enumerate(game.actions[0])]
        blocks.append(Table([" \\ ".join(game.players), *game.actions[1]], rows, caption))
    elif game.payoffs[0].size <= 36:
        rows = [
            [*(names[a] for names, a in zip(game.actions, cell, strict=True)), numbers(game.payoffs[:, *cell])]
            for cell in np.ndindex(game.shape)
        ]
        blocks.append(Table([*game.players, "payoffs"], rows, caption))
    else:
        blocks.append("The payoff table is too large to show.")
    return Section("The game", blocks, in_terminal=False)


def as_code(game: AnyGame) -> Code:
    return Code(dump_json(game_to_json(game)))


def document(game: AnyGame) -> Document:
    return Document(title(game), "game", "open", description(game), [section(game)], game.notes)


def json(game: AnyGame) -> dict[str, Any]:
    return game_to_json(game)
