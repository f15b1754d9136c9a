"""A Bayesian game as a tree (Harsanyi, 1967): chance draws the types, and each player moves knowing only their own."""

import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from nashcheck.core import limits
from nashcheck.core.arrays import is_list
from nashcheck.core.errors import InputError, quoted
from nashcheck.core.numbers import chances
from nashcheck.games.entries import chance_entries, entry_array, entry_at, total
from nashcheck.games.names import distinct, names, refuse_repeats
from nashcheck.games.normal.functions import called, listed, returned
from nashcheck.games.normal.game import Game
from nashcheck.games.trees.building import KnownNodes
from nashcheck.games.trees.nodes import End, InformationSet, Lottery, Node, refuse_large, too_many_nodes

# A type for each player.
Types = tuple[object, ...]


class Bayesian(NamedTuple):
    nodes: Iterator[Node]
    players: tuple[str, ...]
    notes: list[str]


def bayesian(types: Any, prior: object, actions: object, payoff: object) -> Bayesian:
    """See `TreeGame.bayesian`."""
    named = isinstance(types, Mapping)
    lists = [listed(f"types[{k}]", own) for k, own in enumerate(listed("types", types.values() if named else types))]
    players = names("players", types if named else None, [f"player {k + 1}" for k in range(len(lists))])
    for player, own in zip(players, lists, strict=True):
        refuse_repeats(f"the types of {player}", list(map(str, own)))
    lists = [[tuple(kind) if is_list(kind) else kind for kind in own] for own in lists]
    if isinstance(actions, Mapping) and set(map(str, actions)) == set(players):
        by_name = {str(player): own for player, own in actions.items()}
        actions = [by_name[player] for player in players]
    if not is_list(actions) or len(actions) != len(players):
        raise InputError(f"actions: give a list for each of the {len(players)} players.")

    drawn = {profile: chance for profile, chance in _joint(prior, lists).items() if chance}
    occurring = [{profile[k] for profile in drawn} for k in range(len(players))]
    menus = [{kind: _menu(k, actions[k], kind) for kind in own} for k, own in enumerate(occurring)]
    if sum(math.prod(len(menus[k][kind]) for k, kind in enumerate(profile)) for profile in drawn) > limits.NODES:
        raise too_many_nodes()

    def nodes() -> Iterator[Node]:
        known = KnownNodes()
        yield Lottery(distinct(", ".join(map(str, profile)) for profile in drawn), tuple(drawn.values()))
        for profile in drawn:
            own = [menus[k][kind] for k, kind in enumerate(profile)]
            sets = [
                InformationSet(k, f"{players[k]}: {kind}", tuple(map(str, own[k]))) for k, kind in enumerate(profile)
            ]
            yield from _simultaneous(sets, _ends(payoff, profile, own, known))

    absent = [f"{players[k]}: {kind}" for k, own in enumerate(lists) for kind in own if kind not in occurring[k]]
    notes = [f"Types with probability 0 are left out: {'; '.join(absent)}."] if absent else []
    return Bayesian(nodes(), players, notes)


def _joint(prior: Any, types: Sequence[Sequence[object]]) -> dict[Types, Fraction]:
    if isinstance(prior, Mapping):
        known = list(map(set, types))
        for key in prior:
            if not isinstance(key, tuple) or len(key) != len(types) or not all(map(set.__contains__, known, key)):
                raise InputError(f"prior: {quoted(key)} is not a tuple with one of each player's types. Correct it.")
        return dict(zip(prior, chance_entries("prior", list(prior.values()), chances), strict=True))
    shape = tuple(map(len, types))
    refuse_large(math.prod(shape), "a prior that is not a dict", "Give only the types that can occur together.")
    if _is_marginals(prior, shape):
        marginals = [chance_entries(f"prior[{k}]", list(own), chances) for k, own in enumerate(prior)]
        joint = [math.prod(factors, start=Fraction(1)) for factors in product(*marginals)]
    elif is_list(prior) and entry_array("prior", prior).shape == shape:
        joint = list(chance_entries("prior", list(np.array(prior, dtype=object).flat), chances))
    else:
        raise InputError(
            f"prior: give each player's probabilities, a table of shape {shape}, or a dict by tuples of types."
        )
    return dict(zip(product(*types), joint, strict=True))


def _is_marginals(prior: object, shape: tuple[int, ...]) -> bool:
    """With two types for each of two players, a joint table has the same shape, but sums to 1 and not to 2."""
    if not is_list(prior) or not all(is_list(own) and not any(map(is_list, own)) for own in prior):
        return False
    if (sizes := tuple(map(len, prior))) != shape or shape != (2, 2):
        return sizes == shape
    added = total(entry_at("prior", chance) for own in prior for chance in own)
    return isinstance(added, Fraction) and 2 * added > 3


def _menu(player: int, actions: object, kind: object) -> list[object]:
    if isinstance(actions, Mapping) and kind not in actions:
        raise InputError(f"actions[{player}]: the type {quoted(kind)} is missing. Give its actions.")
    return listed(f"actions[{player}]", actions[kind] if isinstance(actions, Mapping) else actions)


def _ends(payoff: object, types: Types, menus: Sequence[list[object]], known: KnownNodes) -> Iterator[Node]:
    """For each joint action, the last player's changing fastest."""
    shape = (len(menus), *map(len, menus))

    def end(paid: Sequence[object]) -> End:
        return End(tuple(returned(number, (types, play)) for number in paid))

    if callable(payoff):
        for play in product(*menus):
            if not is_list(paid := called(payoff, (types, play))) or len(paid) != len(menus):
                raise InputError(f"payoff({types}, {play}) is {quoted(paid)}. Return a payoff for each player.")
            yield known.read(end, paid)
        return
    if not isinstance(payoff, Mapping) or types not in payoff:
        raise InputError(f"payoff: give a function, or a dict with a table for each tuple of types, such as {types}.")
    given = payoff[types]
    given = getattr(given, "formulas", given)  # Of a game with parameters.
    table = given.payoffs if isinstance(given, Game) else entry_array(f"payoff[{types}]", given)
    for own, menu in zip(given.actions if isinstance(given, Game) else (), menus, strict=False):
        if own != tuple(map(str, menu)) and set(own) == set(map(str, menu)):
            raise InputError(f"payoff[{types}] has the actions {quoted(own)}. List them in the order of `actions`.")
    if table.shape != shape:
        raise InputError(f"payoff[{types}] has the shape {table.shape}. Give a table for each player: {shape}.")
    yield from (End(tuple(cell)) for cell in table.reshape(len(menus), -1).T)


def _simultaneous(sets: Sequence[InformationSet], ends: Iterator[Node]) -> Iterator[Node]:
    """The players move in turn, and nobody sees a move."""
    waiting = [0]
    while waiting:
        if (k := waiting.pop()) == len(sets):
            yield next(ends)
        else:
            yield sets[k]
            waiting += [k + 1] * len(sets[k].actions)
