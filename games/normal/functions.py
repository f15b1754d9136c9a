"""Payoffs from a user's function."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from collections.abc import Set as AbstractSet
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from nashcheck.core import limits
from nashcheck.core.arrays import Exact, is_list, refuse_oversize
from nashcheck.core.errors import InputError, quoted
from nashcheck.core.numbers import whole_number
from nashcheck.games.entries import Slot, entry, total

Payoff = Callable[..., object]


class Tabulated(NamedTuple):
    payoffs: Exact
    actions: list[list[object]]
    players: list[object] | None


def listed(place: str, actions: object) -> list[Any]:
    """NumPy's numbers become Python's, which do not overflow in a formula."""
    if isinstance(actions, str | AbstractSet) or not isinstance(actions, Iterable):
        raise InputError(f"{place} is {quoted(actions)}. Give a list, such as ['stay', 'go'] or range(10).")
    if not (items := [item.item() if isinstance(item, np.generic) else item for item in actions]):
        raise InputError(f"{place} is empty. Give at least one.")
    return items


def takes(function: Payoff, count: int) -> bool:
    if not callable(function):
        raise InputError(f"payoff is {quoted(function)}. Give a function.")
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        return False
    except ValueError:  # Some built-in functions do not say.
        pass
    return True


def _call_text(arguments: Sequence[object]) -> str:
    return f"payoff({', '.join(map(repr, arguments))})"


def called(function: Payoff, arguments: Sequence[object]) -> object:
    try:
        return function(*arguments)
    except Exception as error:
        raise InputError(f"{_call_text(arguments)} raised {type(error).__name__}: {error}. Correct it.") from error


def returned(value: object, arguments: Sequence[object]) -> Slot:
    """A comparison counts as 1 or 0."""
    try:
        return entry(int(value) if isinstance(value, bool | np.bool_) else value)
    except InputError as error:
        raise InputError(f"{_call_text(arguments)}: {error}") from None


def tabulated(payoff: Payoff | Sequence[Payoff], actions: object, players: int | Iterable[object] | None) -> Tabulated:
    """See `Game.from_function`."""
    functions: list[Any] = list(payoff) if is_list(payoff) and len(payoff) else [payoff]
    names = None if players is None or isinstance(players, int | np.integer) else listed("players", players)
    count = len(names) if names else None if players is None else whole_number("players", players, 1, 10**9)
    given = listed("actions", list(actions.values()) if isinstance(actions, Mapping) else actions)
    nested = all(isinstance(own, Iterable) and not isinstance(own, str) for own in given)
    # Tuples may be the actions themselves, such as allocations. They are the players' lists if their number fits.
    if nested and not isinstance(actions, Mapping) and all(isinstance(own, tuple) for own in given):
        nested = count == len(given) if count else takes(functions[0], len(given)) or takes(functions[0], 1)
    if nested:
        lists = [listed(f"actions[{k}]", own) for k, own in enumerate(given)]
        names = names or (list(actions) if isinstance(actions, Mapping) else None)
        if count not in (None, len(lists)):
            raise InputError(f"actions has {len(lists)} lists for {count} players. Give one for each, or one for all.")
        count = len(lists)
    elif isinstance(actions, Mapping):
        raise InputError("actions: a dict gives each player's name a list of actions. Give lists as its values.")
    elif count is None:
        fitting = (n for n in range(2, limits.PLAYERS + 1) if takes(functions[0], n))
        count = len(functions) if is_list(payoff) else next(fitting, 2)
    if count > limits.PLAYERS:
        raise InputError(f"a table has at most {limits.PLAYERS} players. For more, use SymmetricGame.from_function.")
    if is_list(payoff) and len(functions) != count:
        raise InputError(f"payoff has {len(functions)} functions for {count} players. Give one for each.")
    lists = lists if nested else [given] * count
    refuse_oversize(count * math.prod(map(len, lists)))
    tables = [_table(function, lists) for function in functions]
    return Tabulated(_by_player(tables, lists, one_each=is_list(payoff)), lists, names)


def _table(function: Payoff, lists: list[list[object]]) -> Exact:
    """The first axis has the numbers that one call returns."""
    count = len(lists)
    if not (apart := takes(function, count)) and not takes(function, 1):
        raise InputError(f"payoff must take an action for each of the {count} players, or one tuple of them.")
    rows: list[list[Slot]] = []
    for cell in product(*lists):
        arguments = cell if apart else (cell,)
        value = called(function, arguments)
        rows.append([returned(number, arguments) for number in (value if is_list(value) else [value])])
        if (is_list(value) and len(value) != count) or len(rows[-1]) != len(rows[0]):
            raise InputError(
                f"{_call_text(arguments)} is {quoted(value)}. Return {count} payoffs from every call, or one number."
            )
    return np.array(rows, dtype=object).T.reshape(-1, *map(len, lists))


def _by_player(tables: list[Exact], lists: list[list[object]], *, one_each: bool) -> Exact:
    if one_each:
        if any(len(table) > 1 for table in tables):
            raise InputError("payoff has a function for each player, so each must return one number.")
        return np.concatenate(tables)
    if len(tables[0]) == len(lists):
        return tables[0]
    own = tables[0][0]
    if any(list(map(str, other)) != list(map(str, lists[0])) for other in lists):
        raise InputError(
            "payoff returns one number, which makes a symmetric game, but the players' actions differ. "
            "Return a payoff for each player, such as (u, -u)."
        )
    swapped = (own.swapaxes(1, k) for k in range(2, own.ndim))
    # Equal formulas may be written differently.
    if any(a != b and total([a, -b]) != 0 for other in swapped for a, b in zip(own.flat, other.flat, strict=True)):
        raise InputError(
            "payoff returns one number, which makes a symmetric game, but it depends on the order of the opponents. "
            "Return a payoff for each player."
        )
    return np.stack([own.swapaxes(0, k) for k in range(own.ndim)])
