"""Trees in nashcheck's own JSON: a flat list of nodes in preorder, so that any depth can be read."""

import re
from collections.abc import Sequence
from typing import Any

from nashcheck.core.errors import InputError, quoted, unknown
from nashcheck.core.numbers import chances
from nashcheck.games.entries import chance_entries, entry_at
from nashcheck.games.formats.json.text import (
    FormulaReader,
    Headed,
    JsonObject,
    Schema,
    heading,
    number_to_json,
    read_each,
    validated,
)
from nashcheck.games.trees.game import TreeGame
from nashcheck.games.trees.nodes import End, InformationSet, Lottery, Node, refuse_long_text

_FORMAT = 2


class _Tree(Headed):
    formats = (_FORMAT,)
    players: list[str] | None = None
    nodes: list[Any]


class _Node(Schema):
    name: str = ""


class _Decision(_Node):
    player: str
    information_set: str | None = None
    actions: list[str]


class _Chance(_Node):
    actions: list[str] | None = None
    probabilities: list[object]


class _End(_Node):
    payoffs: list[object]


def refuse_many_nodes(text: str) -> None:
    """Counts the nodes in a file's text, since parsing that many would take far longer."""
    refuse_long_text(len(re.findall(r'"(?:payoffs|player|probabilities)"\s*:', text)))


def tree_from_json(data: object, read: FormulaReader | None = None) -> TreeGame:
    file = validated(_Tree, data)
    nodes, labels = [], {}
    known: dict[str, tuple[Node, str]] = {}
    for index, entry in enumerate(file.nodes):
        # A large tree repeats few entries, which are read once. A set without a name is its node's own.
        if (found := known.get(text := repr(entry))) is None:
            found = _node(f"node {index + 1}", entry, file.players, read)
            if "player" not in entry or entry.get("information_set") is not None:
                known[text] = found
        nodes.append(found[0])
        if found[1]:
            labels[index] = found[1]
    return TreeGame.from_nodes(nodes, players=file.players, labels=labels, **file.labels())


def _node(place: str, entry: object, players: Sequence[str] | None, read: FormulaReader | None) -> tuple[Node, str]:
    if not isinstance(entry, dict):
        raise InputError(f'{place}: found {quoted(entry)}. Give an object with "player", "probabilities" or "payoffs".')
    if "payoffs" in entry:
        end = validated(_End, entry, place)
        return End(
            tuple(entry_at(place, payoff) for payoff in read_each(f"{place}, payoffs", end.payoffs, read))
        ), end.name
    if "probabilities" in entry:
        chance = validated(_Chance, entry, place)
        actions = chance.actions or [str(a + 1) for a in range(len(chance.probabilities))]
        if len(actions) != len(chance.probabilities):
            raise InputError(f"{place}: it has {len(actions)} actions. Give a probability for each.")
        row = read_each(f"{place}, probabilities", chance.probabilities, read)
        return Lottery(tuple(actions), chance_entries(place, row, chances)), chance.name
    decision = validated(_Decision, entry, place)
    name = place if decision.information_set is None else decision.information_set
    return InformationSet(_player(place, decision.player, players or ()), name, tuple(decision.actions)), decision.name


def _player(place: str, player: str, players: Sequence[str]) -> int:
    """A number counts from 0, unless some players are named by numbers."""
    if player in players:
        return players.index(player)
    if re.fullmatch("[0-9]{1,3}", player) and not any(map(str.isdigit, players)):
        return int(player)
    if not players:
        raise InputError(f'{place}: its player is {quoted(player)}. List the names in "players", or count from 0.')
    raise unknown(f"player at {place}", player, players)


def tree_to_json(game: TreeGame) -> JsonObject:
    refuse_long_text(len(game.codes))
    nodes = [_entry(node, game.players) for node in game.nodes]
    for index, label in game.labels.items():
        nodes[index]["name"] = label
    return {
        **heading(_FORMAT, game.title, game.comment),
        "players": list(game.players),
        "nodes": nodes,
    }


def _entry(node: Node, players: Sequence[str]) -> JsonObject:
    if isinstance(node, End):
        return {"payoffs": list(map(number_to_json, node.payoffs))}
    if isinstance(node, Lottery):
        return {"actions": list(node.actions), "probabilities": list(map(number_to_json, node.probabilities))}
    return {"player": players[node.player], "information_set": node.name, "actions": list(node.actions)}
