"""A stochastic game in an archive: the arrays of `GivenArrays`, and a header for all that is text."""

from typing import Any

import numpy as np

from nashcheck.core import limits
from nashcheck.core.errors import InputError
from nashcheck.core.numbers import exact_text
from nashcheck.games.formats.json.text import Schema, validated
from nashcheck.games.formats.npz.archive import Arrays, Contents, checked_array
from nashcheck.games.names import player_names
from nashcheck.games.stochastic.array_states import ArrayStates, GivenArrays
from nashcheck.games.stochastic.from_arrays import checked_actions, named_actions, refuse_large_arrays, state_names
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.games.stochastic.lazy import ArrayStart


class _StochasticHeader(Schema):
    title: str = ""
    players: list[str]
    discount: str | None = None
    start: dict[str, str] | None = None
    states: list[str] | None = None
    actions: tuple[list[list[str]], ...] = ()


def stochastic_to_archive(game: StochasticGame) -> Contents | None:
    if (states := game.states if isinstance(game.states, ArrayStates) else _in_floats(game)) is None:
        return None
    arrays, start = dict(vars(states.given)), None
    if isinstance(game.start, ArrayStart):
        arrays["start"] = game.start.given
    else:
        start = {states.names[s]: exact_text(chance) for s, chance in game.start}
    header = {
        "title": game.title,
        "players": game.players,
        "discount": "average" if game.averaged else None if game.discount is None else exact_text(game.discount),
        "start": start,
        "states": states.names.given,
        "actions": states.menus,
    }
    return header, arrays


def _in_floats(game: StochasticGame) -> ArrayStates | None:
    """The same states, if their nearest floats mean them."""
    table = game.table
    if not np.isfinite(table.rewards).all():
        return None
    menus, listed = named_actions([state.actions for state in game.states], table.shapes)
    given = GivenArrays(table.shapes, menus, table.rewards, table.outcome_starts, table.next_states, table.chances)
    states = ArrayStates(given, game.state_names, listed)
    return states if states == tuple(game.states) else None


def stochastic_from_archive(header: dict[str, Any], arrays: Arrays) -> StochasticGame:
    file = validated(_StochasticHeader, header)
    if not 1 <= (players := len(file.players)) <= limits.PLAYERS:
        raise InputError(f"the game has {players} players. Give from 1 to {limits.PLAYERS}.")
    refuse_large_arrays(np.size(arrays.get("shapes", ())) // players, 0)
    shapes = checked_array(arrays, "shapes", (None, players), range(1, limits.OUTCOMES)).astype(np.int64)
    count, joints = len(shapes), int(shapes.prod(axis=1, dtype=float).sum())
    refuse_large_arrays(count, joints * players)
    starts = checked_array(arrays, "outcome_starts", (joints + 1,), range(limits.OUTCOMES + 1))
    if starts[0] or (np.diff(starts) < 0).any():
        raise InputError("the array outcome_starts does not rise from 0. Save the game again.")
    given = GivenArrays(
        shapes,
        checked_array(arrays, "menus", (count,), range(-1, len(file.actions))),
        checked_array(arrays, "rewards", (joints, players)),
        starts,
        checked_array(arrays, "next_states", (int(starts[-1]),), range(count)),
        checked_array(arrays, "chances", (int(starts[-1]),)),
    )
    menus = [checked_actions(i, menu, list(map(len, menu))) for i, menu in enumerate(file.actions)]
    named = given.menus >= 0
    if any(len(menu) != players for menu in menus) or not np.array_equal(
        np.reshape([list(map(len, menu)) for menu in menus], (-1, players))[given.menus[named]], shapes[named]
    ):
        raise InputError("the names of the actions do not fit the array shapes. Save the game again.")
    return StochasticGame.of(
        ArrayStates(given, state_names(count, file.states), menus),
        player_names(file.players, players),
        file.discount,
        start=file.start or checked_array(arrays, "start", (count,)),
        title=file.title,
    )
