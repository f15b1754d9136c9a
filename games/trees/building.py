"""A tree as a user writes it, and the walk that lists its nodes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from nashcheck.core.arrays import is_list
from nashcheck.core.errors import InputError, quoted, unknown
from nashcheck.core.numbers import chances
from nashcheck.games.entries import chance_entries, entry_at
from nashcheck.games.trees.nodes import End, InformationSet, Lottery, Node


@dataclass(frozen=True, eq=False)
class Decision:
    """A node of a `TreeGame` at which a player moves.

    Parameters
    ----------
    player
        A name from the game's `players`, or a number from 0.
    branches
        For each action, what follows it.
    information_set
        A name for what the player knows. Their nodes with the same name look alike to them. Without a name, they know
        exactly where they are.

    Examples
    --------
    >>> Decision("receiver", {"fight": [0, -1], "yield": [2, 0]}, "saw beer")
    Decision(player='receiver', information_set='saw beer')
    """

    player: int | str
    branches: Mapping[Any, Any] = field(repr=False)
    information_set: object = None


@dataclass(frozen=True, eq=False)
class Chance:
    """A node of a `TreeGame` at which chance moves.

    Parameters
    ----------
    branches
        For each outcome, a pair: its probability, and what follows it.

    Examples
    --------
    >>> from nashcheck import TreeGame
    >>> TreeGame(Chance({"heads": ("1/2", [1, -1]), "tails": ("1/2", [-1, 1])})).is_constant_sum
    True
    """

    branches: Mapping[Any, tuple[object, Any]] = field(repr=False)


def walk(start: object, expand: Callable[[Any], object], players: Sequence[str] | None) -> Iterator[Node]:
    """The nodes in preorder. An unnamed information set is called after the position of its node, from 1."""
    waiting: list[tuple[str, object]] = [("the root", start)]
    ends: dict[End, End] = {}
    number = 0
    while waiting:
        way, position = waiting.pop()
        node, number = expand(position), number + 1
        place = f"node {number} ({way})"
        if is_list(node):
            end = End(tuple(entry_at(place, payoff) for payoff in node))
            yield ends.setdefault(end, end)
            continue
        if not isinstance(node, Decision | Chance):
            raise InputError(f"{place}: found {quoted(node)}. Give a Decision, a Chance or a list of payoffs.")
        if not isinstance(node.branches, Mapping) or not node.branches:
            raise InputError(f"{place}: give its branches as a dict, with an entry for each action.")
        actions, following = tuple(map(str, node.branches)), list(node.branches.values())
        if isinstance(node, Decision):
            name = f"node {number}" if node.information_set is None else str(node.information_set)
            yield InformationSet(_player(place, node.player, players), name, actions)
        else:
            if not all(is_list(pair) and len(pair) == 2 for pair in following):
                raise InputError(f"{place}: give each outcome of chance a pair: its probability, and what follows.")
            yield Lottery(actions, chance_entries(place, [chance for chance, _ in following], chances))
            following = [after for _, after in following]
        waiting += [(f"after {quoted(a)}", after) for a, after in zip(actions[::-1], following[::-1], strict=True)]


def _player(place: str, player: object, players: Sequence[str] | None) -> int:
    if isinstance(player, Integral):
        return int(player)
    if players is None:
        raise InputError(f"{place}: its player is {quoted(player)}. List the names in `players`, or count from 0.")
    if player not in players:
        raise unknown(f"player at {place}", player, players)
    return players.index(str(player))
