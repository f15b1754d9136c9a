"""Stochastic games in nashcheck's own JSON."""

import math
import re
from collections.abc import Callable
from fractions import Fraction
from functools import cache, partial
from itertools import product
from typing import Literal

from nashcheck.core import limits
from nashcheck.core.arrays import refuse_oversize
from nashcheck.core.errors import InputError, unknown
from nashcheck.core.numbers import exact
from nashcheck.games.formats.json.text import (
    FORMAT,
    FormulaReader,
    JsonObject,
    Schema,
    entry_text,
    number_to_json,
    read_at,
    validated,
)
from nashcheck.games.names import player_names, refuse_repeats
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.games.stochastic.horizon import with_horizon
from nashcheck.games.stochastic.states import State, checked_outcomes, refuse_many_states, terminal_state, unrounded


class _Stochastic(Schema):
    formats = (1, 2)
    format: int = FORMAT
    title: str | None = None
    players: list[str] | None = None
    discount: str | None = None
    start: str | dict[str, str] | None = None
    horizon: int | None = None
    states: dict[str, object]


class _StateSchema(Schema):
    terminal: Literal[False] = False
    actions: list[list[str]]
    outcomes: list[object]


class _Terminal(Schema):
    terminal: Literal[True]


class _Outcome(Schema):
    play: list[str]
    next: str
    probability: str = "1"
    rewards: list[str]


def refuse_long_listing(text: str) -> None:
    """Counts the states in a file's text, since parsing that many would take far longer."""
    refuse_many_states(len(re.findall(r'"outcomes"\s*:\s*\[|"terminal"\s*:\s*true', text)))


def stochastic_from_json(data: object, read: FormulaReader | None = None) -> StochasticGame:
    file = validated(_Stochastic, data)
    if not file.states:
        raise InputError("states is empty. Give at least one state.")
    refuse_many_states(len(file.states))
    listed = {name: _entry(name, state) for name, state in file.states.items()}
    count = len(file.players or next((state.actions for state in listed.values() if state), ()))
    if not 1 <= count <= limits.PLAYERS:
        raise InputError(f"the game has {count} players. Give from 1 to {limits.PLAYERS}.")
    index, number = {name: s for s, name in enumerate(listed)}, cache(read or exact)
    states = (
        _state(name, state, count, index, number) if state else terminal_state(name, index[name], count)
        for name, state in listed.items()
    )
    players, title = player_names(file.players, count), file.title or ""
    start: object = file.start
    if isinstance(start, dict):
        start = {name: read_at("start", chance, read) for name, chance in start.items()}
    is_average = str(file.discount).strip().lower() == "average"
    discount = file.discount if is_average else read_at("discount", file.discount, read)
    build = partial(StochasticGame.of, states, players, start=start, title=title)
    return build(discount) if file.horizon is None else with_horizon(build(None), file.horizon, discount)


def _entry(name: str, data: object) -> _StateSchema | None:
    """None for a terminal state."""
    if isinstance(data, dict) and data.get("terminal") is True:
        validated(_Terminal, data, f"state {name!r}")
        return None
    return validated(_StateSchema, data, f"state {name!r}")


def _state(
    name: str, state: _StateSchema, players: int, index: dict[str, int], number: Callable[[str], Fraction]
) -> State:
    place = f"state {name!r}"
    if len(state.actions) != players or not all(state.actions):
        raise InputError(f"{place}: actions needs a list of at least one action for each of the {players} players.")
    for actions in state.actions:
        refuse_repeats(f"{place}, actions", actions)
    refuse_oversize(math.prod(map(len, state.actions)) * players)
    known = list(map(set, state.actions))
    plays: dict[tuple[str, ...], list[tuple[int, object, tuple[Fraction, ...]]]] = {}
    for position, item in enumerate(state.outcomes):
        where = f"{place}, outcomes[{position}]"
        outcome = validated(_Outcome, item, where)
        try:
            if len(outcome.play) != players or len(outcome.rewards) != players:
                raise InputError(f"play and rewards each need one entry for each of the {players} players.")
            for k, action in enumerate(outcome.play):
                if action not in known[k]:
                    raise unknown("action", action, state.actions[k])
            if outcome.next not in index:
                raise unknown("state", outcome.next, index)
            chance = number(str(unrounded(outcome.probability)))
            entry = (index[outcome.next], chance, tuple(map(number, outcome.rewards)))
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        plays.setdefault(tuple(outcome.play), []).append(entry)
    rows = []
    for play in product(*state.actions):
        if play not in plays:
            raise InputError(f"{place}: the joint action {list(play)} has no outcome. Add one.")
        rows.append(checked_outcomes(f"{place}, play {list(play)}", plays[play]))
    return State(name, tuple(map(tuple, state.actions)), tuple(rows))


def stochastic_to_json(game: StochasticGame) -> JsonObject:
    def outcomes(state: State) -> list[JsonObject]:
        return [
            {
                "play": list(play),
                "next": game.states[outcome.next].name,
                "probability": entry_text(outcome.probability),
                "rewards": list(map(number_to_json, outcome.rewards)),
            }
            for play, row in zip(product(*state.actions), state.outcomes, strict=True)
            for outcome in row
        ]

    discount = "average" if game.averaged else None if game.discount is None else entry_text(game.discount)
    start = None if dict(game.start).keys() == {0} else {game.states[s].name: entry_text(p) for s, p in game.start}
    return {
        # A game that format 1 can hold stays readable by the releases that know no other.
        "format": 2 if start or discount in ("average", "1") else FORMAT,
        "title": game.title,
        "players": list(game.players),
        **({"discount": discount} if discount else {}),
        **({"start": start} if start else {}),
        "states": {s.name: {"actions": list(map(list, s.actions)), "outcomes": outcomes(s)} for s in game.states},
    }
