"""The file and its game. Nothing is guessed or repaired: what is not as `nashcheck` writes it raises ValueError."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from decimal import Context, Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple, Union

Vector = Sequence[Fraction]
Table = Sequence[Vector]


class Matrix(NamedTuple):
    """`tables[k]` lists player k's payoffs, with the last player's action changing fastest."""

    players: Sequence[str]
    shape: Sequence[int]
    tables: Table


class Counts(NamedTuple):
    """`tables[a]` lists what action a pays, for each way to count the opponents by action, in lexicographic order."""

    players: Sequence[str]
    tables: Table


class Tree(NamedTuple):
    """The nodes are in preorder: (payoffs,), chance's (actions, probabilities), or (player, set's name, actions)."""

    players: Sequence[str]
    nodes: Sequence[Any]


class PlainState(NamedTuple):
    """For each joint action, in the order of a Matrix: the expected rewards, and each (next state, chance, rewards)."""

    name: str
    shape: Sequence[int]
    rewards: Table
    outcomes: Sequence[Sequence[tuple[int, Fraction, Vector]]]


class Stochastic(NamedTuple):
    """`discount` is None for average reward, and 1 for total reward. `start` has each (state, chance)."""

    players: Sequence[str]
    states: Sequence[PlainState]
    discount: Fraction | None
    start: Sequence[tuple[int, Fraction]]


PlainGame = Union[Matrix, Counts, Tree, Stochastic]


class UncheckedError(ValueError):
    """The claim may be true, but it needs more than this program has."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)


def is_distribution(chances: Vector) -> bool:
    return sum(chances) == 1 and min(chances) >= 0


def short(number: Fraction) -> str:
    """To six digits, for messages."""
    rounded = Context(prec=6).divide(Decimal(number.numerator), Decimal(number.denominator)).normalize()
    return f"{rounded:f}" if -5 < rounded.adjusted() < 6 else f"{rounded:e}"


@lru_cache(maxsize=4096)
def _number(text: str) -> Fraction:
    pattern = r"-?[0-9]{1,200000}(/[1-9][0-9]{0,199999})?|-?[0-9]{1,50000}(\.[0-9]{1,50000})?([eE][-+]?[0-9]{1,5})?"
    require(re.fullmatch(pattern, text), f"{text[:40]!r} is not a number such as -1/3 or 0.25")
    top, _, bottom = text.partition("/")
    return Fraction(Decimal(top)) / int(Decimal(bottom or 1))  # `int` alone refuses more than 4,300 digits.


def read(data: Any, form: Any) -> Any:
    """JSON, with its numbers kept as text, in the given form: a type, a tuple of choices, [form] for a list,
    {str: form} for an object with any keys, or a form for each key. A key with a ? may be missing.
    """
    if isinstance(form, list):
        require(isinstance(data, list), "a list is expected")
        return tuple([read(member, form[0]) for member in data])
    if isinstance(form, dict):
        require(isinstance(data, dict), "an object is expected")
        for key in () if str in form else form:
            require(key in data or key.endswith("?"), f"the key {key!r} is missing")
        found = {}
        for key, member in data.items():
            try:
                own = form.get(str) or form.get(key.rstrip("?")) or form.get(key + "?")
                require(own and (str in form or "?" not in key), "this key is not known")
                found[key] = read(member, own)
            except ValueError as error:
                raise ValueError(f"{key}: {error}") from None
        return found
    if form is Fraction or form is int:
        require(isinstance(data, str), "a number is expected")
        require(form is Fraction or re.fullmatch(r"[0-9]+(\.0)?", data), "a whole number is expected")
        return form(_number(data))
    if isinstance(form, tuple):
        require(data in form, f"{' or '.join(form)} is expected")
    elif not isinstance(data, form):
        expected = {str: "a text", bool: "true or false", list: "a list", dict: "an object"}
        raise ValueError(f"{expected[form]} is expected")
    return data


def without_nulls(data: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in data.items() if value is not None}


def claims_by_place(file: dict[str, Any]) -> dict[str, dict[str, Any]]:
    require(file["format"] in (1, 2, 3), "the format is not known; this release reads format 1, 2 or 3")
    entries = {}
    for index, entry in enumerate(map(without_nulls, file["equilibria"])):
        if file["format"] == 1:  # It has no tags, so what an entry holds tells its kind.
            policy = "potentials" in entry or isinstance(entry.get("profile"), dict)
            entry = {"claim": "algebraic" if "polynomial" in entry else "potentials" if policy else "rational", **entry}
        entries[f"equilibria[{index}]"] = entry
    entries.update({f"claims[{index}]": without_nulls(entry) for index, entry in enumerate(file.get("claims", ()))})
    return entries


def read_certificate(data: Any) -> tuple[PlainGame | None, dict[str, dict[str, Any]]]:
    """The game, and each claim by its place. Theorems about a class of games need no game."""
    file = read(data, {"format": int, "game?": dict, "equilibria": [dict], "claims?": [dict]})
    entries = claims_by_place(file)
    if "game" not in file:
        are_theorems = entries and all(entry.get("claim") == "class" for entry in entries.values())
        require(are_theorems and file["format"] == 3, "the key 'game' is missing")
        return None, entries
    game = without_nulls(file["game"])
    try:
        formats = (2,) if "nodes" in game or "payoffs_by_counts" in game else (1, 2)
        require(read(game.get("format", "2"), int) in formats, "the format is not known")
        if "states" in game:
            return _stochastic(game), entries
        if "nodes" in game:
            return _tree(game), entries
        return _counts(game) if "payoffs_by_counts" in game else _matrix(game), entries
    except ValueError as error:
        raise ValueError(f"game: {error}") from None


_LABELS = {"format?": int, "title?": str, "comment?": str}


def _players(game: dict[str, Any], count: int) -> Sequence[str]:
    players: Sequence[str] = game.get("players", [f"player {k + 1}" for k in range(count)])
    require(len(players) == count > 0, "the players do not fit the payoffs")
    return players


def _are_distinct(names: Sequence[str]) -> bool:
    return len(set(names)) == len(names) > 0


def _matrix(data: Any) -> Matrix:
    game = read(data, {**_LABELS, "players?": [str], "actions?": [[str]], "payoffs": [list]})
    tables, shape = [[table] for table in game["payoffs"]], []
    for _ in range(len(tables)):
        sizes = {len(row) if isinstance(row, list) else 0 for table in tables for row in table}
        require(len(sizes) == 1 and 0 not in sizes, "the payoffs need a table of one shape for each player")
        shape.append(sizes.pop())
        tables = [[entry for row in table for entry in row] for table in tables]
    require("actions" not in game or list(map(len, game["actions"])) == shape, "the actions do not fit the payoffs")
    return Matrix(_players(game, len(tables)), tuple(shape), read(tables, [[Fraction]]))


def _counts(data: Any) -> Counts:
    players = [str] if isinstance(data.get("players"), list) else int
    form = {"players": players, "actions?": [str], "payoffs_by_counts": [[Fraction]]}
    game = read(data, {**_LABELS, **form})
    tables, count = game["payoffs_by_counts"], game.pop("players") if players is int else len(game["players"])
    require(2 <= count <= 1000 and len(game.get("actions", tables)) == len(tables) > 0, "players or actions do not fit")
    ways = math.comb(count + len(tables) - 2, count - 1)
    require(set(map(len, tables)) == {ways}, "each action needs a payoff for every count of opponents")
    return Counts(_players(game, count), tables)


def _tree(data: Any) -> Tree:
    game = read(data, {**_LABELS, "players": [str], "nodes": [dict]})
    players, nodes, sets, unfilled = game["players"], list[Any](), dict[str, Any](), 1
    require(_are_distinct(players) and all(players), "the players need distinct names")
    for entry in game["nodes"]:
        require(unfilled, "some nodes come after the end of the tree")
        if "payoffs" in entry:
            nodes.append((read(entry, {"name?": str, "payoffs": [Fraction]})["payoffs"],))
            require(len(nodes[-1][0]) == len(players), "an end needs a payoff for each player")
        elif "probabilities" in entry:
            node = read(entry, {"name?": str, "actions?": [str], "probabilities": [Fraction]})
            nodes.append((node.get("actions", node["probabilities"]), node["probabilities"]))
            # In a game's own file, a long decimal stands for the simple fraction that it rounds.
            require(not re.search("[.eE]", "".join(entry["probabilities"])), "write chance's moves as fractions")
            require(is_distribution(nodes[-1][1]), "chance's probabilities are not a distribution")
            require(len(nodes[-1][0]) == len(nodes[-1][1]), "chance needs a probability for each action")
        else:
            node = read(entry, {"name?": str, "player": players, "information_set": str, "actions": [str]})
            nodes.append((players.index(node["player"]), name := node["information_set"], node["actions"]))
            require(sets.setdefault(name, nodes[-1]) == nodes[-1], f"the set {name!r} varies in player or actions")
            require(_are_distinct(node["actions"]), f"the set {name!r} needs distinct actions")
        unfilled += (0 if "payoffs" in entry else len(nodes[-1][-1])) - 1
    require(not unfilled, "some actions lead nowhere")
    return Tree(players, nodes)


def _stochastic(data: Any) -> Stochastic:
    outcome = {"play": [str], "next": str, "probability?": Fraction, "rewards": [Fraction]}
    form = {"format?": int, "title?": str, "players?": [str], "discount?": str, "start?": {str: Fraction}}
    data = {**data, "start": {data["start"]: "1"}} if isinstance(data.get("start"), str) else data
    game = read(data, {**form, "states": {str: {"actions": [[str]], "outcomes": [outcome]}}})
    require(game["states"], "there is no state")
    index = {name: s for s, name in enumerate(game["states"])}
    players = _players(game, len(next(iter(game["states"].values()))["actions"]))
    states = [_state(name, state, index, len(players)) for name, state in game["states"].items()]
    start = game.get("start", {states[0].name: Fraction(1)})
    require(start.keys() <= index.keys() and is_distribution(list(start.values())), "the start is not a distribution")
    if "discount" not in game and game.get("format") == 2:
        require(not any(has_ended(states, s) for s in index.values()), "play can end, so the discount must be stated")
    discount = None if game.get("discount", "average") == "average" else _number(game["discount"])
    require(discount is None or 0 <= discount <= 1, "the discount is not from 0 to 1")
    return Stochastic(players, states, discount, [(index[name], chance) for name, chance in start.items()])


def _state(name: str, state: dict[str, Any], index: dict[str, int], players: int) -> PlainState:
    actions, misfit = state["actions"], f"the actions and outcomes of the state {name!r} do not fit the game"
    require(len(actions) == players and all(map(_are_distinct, actions)), misfit)
    require(math.prod(map(len, actions)) <= len(state["outcomes"]), misfit)
    plays: dict[Any, list[tuple[int, Fraction, Vector]]] = {play: [] for play in product(*actions)}
    for each in state["outcomes"]:
        if each["play"] not in plays or each["next"] not in index or len(each["rewards"]) != players:
            raise ValueError(f"{misfit}: see the play {each['play']} that leads to {each['next']!r}")
        if chance := each.get("probability", Fraction(1)):
            plays[each["play"]].append((index[each["next"]], chance, each["rewards"]))
    rewards: list[Any] = []
    for row in plays.values():
        require(is_distribution([p for _, p, _ in row]), f"probabilities in the state {name!r} are not a distribution")
        same = all(paid == row[0][2] for _, _, paid in row)
        rewards.append(row[0][2] if same else [sum(p * paid[k] for _, p, paid in row) for k in range(players)])
    return PlainState(name, tuple(map(len, actions)), rewards, list(plays.values()))


def has_ended(states: Sequence[PlainState], s: int) -> bool:
    """Whether the state is terminal: play never leaves it, and nobody is paid."""
    return all(to == s and not any(paid) for row in states[s].outcomes for to, _, paid in row)
