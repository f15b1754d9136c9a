"""One policy by names in a few passes, if it is tidy: it has every state, and every action in the game's order.

Whatever is not is left to `NameResolver`, which reads more and says what is wrong.
"""

import sys
from collections.abc import Hashable, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from nashcheck.core.arrays import Exact, Indices
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.policies.objects import information_state, is_uniform, table_or_function
from nashcheck.games.formats.policies.slots import slots_of
from nashcheck.games.kept import once_per_game
from nashcheck.games.stochastic.flat_policy import FlatPolicy
from nashcheck.games.stochastic.game import StochasticGame


class _Keys(NamedTuple):
    """What a policy calls each state and each slot's action, and the number of actions at each decision point."""

    states: list[Hashable]
    actions: list[Any]
    sizes: list[int]


@once_per_game
def _own_keys(game: AnyGame) -> _Keys:
    layout = game.layout
    return _Keys(list(layout.states), [a for point in layout.points for a in point.actions], list(layout.sizes))


@once_per_game
def _spiel_keys(game: Any) -> tuple[_Keys, Indices]:
    """With the actions' numbers as an array too."""
    states = [game.keys[name] for name in game.layout.states]
    numbers = [action for state in states for action in state.legal_actions()]
    return _Keys(list(map(information_state, states)), numbers, list(game.layout.sizes)), np.array(numbers)


def tidy_row(game: AnyGame, policy: object) -> Exact | None:
    """The slots, in floats or as fractions."""
    if is_uniform(policy):  # Equal floats are equal fractions once they are divided by their sum.
        sizes = slots_of(game).sizes[:-1]
        return np.asarray(1 / sizes).repeat(sizes)
    if isinstance(policy, FlatPolicy) and _is_alike(policy.game, game):
        return policy.slots
    is_from_spiel = not game.layout.is_shared and bool(getattr(game, "keys", None))
    if is_from_spiel and hasattr(policy, "action_probabilities"):
        table = table_or_function(policy, vars(game)["keys"])
        if _is_tabular(policy):
            return _from_array(game, policy)
        policy = table
    if type(policy) is not dict or not policy or len(policy) != slots_of(game).states or game.players[0] in policy:
        return None
    spellings = [_own_keys(game), *([_spiel_keys(game)[0]] if is_from_spiel else [])]
    if (rows := _rows(game, policy, spellings)) is None:
        return None
    if (lengths := _lengths(rows)) == spellings[0].sizes:
        return _joined(rows, [own.actions for own in spellings])
    return _without_illegal(game, rows) if is_from_spiel and lengths and len(set(lengths)) == 1 else None


def _is_alike(one: StochasticGame, other: AnyGame) -> bool:
    """Whether the states have the same names and numbers of actions, as under another discount."""
    if not isinstance(other, StochasticGame) or one.state_names.given != other.state_names.given:
        return False
    return np.array_equal(one.table.shapes, other.table.shapes)


def _rows(game: AnyGame, policy: dict[Any, Any], spellings: list[_Keys]) -> list[Any] | None:
    """One for each decision point."""
    for keys in spellings:
        with suppress(KeyError):
            rows = list(map(policy.__getitem__, keys.states))
            if not game.layout.is_shared:
                return rows
            if set(map(type, rows)) <= {list, tuple, np.ndarray} and set(_lengths(rows) or ()) == {len(game.players)}:
                return list(chain.from_iterable(rows))
    return None


def _without_illegal(game: Any, rows: list[Any]) -> Exact | None:
    """From rows that list all of OpenSpiel's actions, with 0 for those that are not legal."""
    width = next(iter(game.keys.values())).num_distinct_actions()
    if len(rows[0]) != width or (cells := _joined(rows, [list(range(width)) * len(rows)])) is None:
        return None
    legal = cells.reshape(-1, width)[np.arange(len(rows)).repeat(slots_of(game).sizes[:-1]), _spiel_keys(game)[1]]
    return legal if np.count_nonzero(legal) == np.count_nonzero(cells) else None


def _lengths(rows: Sequence[Any]) -> list[int] | None:
    with suppress(TypeError):
        return list(map(len, rows))
    return None


def _is_tabular(policy: object) -> bool:
    """A subclass may answer otherwise than its array does."""
    return type(policy) is getattr(sys.modules.get("open_spiel.python.policy"), "TabularPolicy", None)


def _from_array(game: AnyGame, policy: Any) -> Exact | None:
    (keys, numbers), array = _spiel_keys(game), policy.action_probability_array
    if type(array) is np.ndarray and array.dtype.kind == "f" and array.ndim == 2:
        with suppress(LookupError):
            rows = np.fromiter(map(policy.state_lookup.__getitem__, keys.states), int, len(keys.states))
            return np.asarray(array[rows.repeat(slots_of(game).sizes[:-1]), numbers])
    return None


def _joined(rows: list[Any], spellings: list[list[Any]]) -> Exact | None:
    """Rows of probabilities, or dicts by action, or OpenSpiel's pairs of an action and its probability."""
    kinds = set(map(type, rows))
    if kinds == {np.ndarray}:
        with suppress(ValueError, TypeError):
            row = np.concatenate(rows, casting="no")
            return row if row.ndim == 1 and row.dtype.kind == "f" else None
        return None
    if kinds != {dict} and not kinds <= {list, tuple}:
        return None
    cells, actions = list(chain.from_iterable(rows)), None
    if kinds == {dict}:
        actions, cells = cells, list(chain.from_iterable(map(dict.values, rows)))
    elif type(cells[0]) is tuple and set(map(type, cells)) == {tuple} and set(map(len, cells)) == {2}:
        pairs = list(chain.from_iterable(cells))
        actions, cells = pairs[::2], pairs[1::2]
    if actions is not None and not (set(map(type, actions)) <= {str, int} and actions in spellings):
        return None
    kinds = set(map(type, cells))
    if kinds <= {float, np.float64}:
        return np.fromiter(cells, float, len(cells))
    return np.fromiter(cells, object, len(cells)) if kinds <= {Fraction, int, float} else None
