"""A tree as a user writes it, and the walk that lists its nodes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from nashcheck.core import limits
from nashcheck.core.arrays import is_list
from nashcheck.core.errors import InputError, quoted, unknown
from nashcheck.core.numbers import chances
from nashcheck.games.entries import chance_entries, entry_at
from nashcheck.games.trees.nodes import MOST_REMEMBERED, End, InformationSet, Lottery, Node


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


_MOVES = (Decision, Chance)
# Within each of these types, equal numbers are read alike.
_PLAIN_NUMBERS = frozenset([int, float, str, Fraction, np.int32, np.int64, np.float32, np.float64])


class KnownNodes(dict[tuple[object, ...], Node]):
    """A large tree repeats few lists of numbers, which are read once."""

    def read(self, reader: Callable[[Sequence[object]], Node], numbers: Sequence[object], names: object = None) -> Node:
        kinds = tuple(map(type, numbers))
        key = (names, kinds, *numbers) if _PLAIN_NUMBERS.issuperset(kinds) else ()
        if (found := self.get(key)) is None:
            found = reader(numbers)
            if key and len(self) < MOST_REMEMBERED:
                self[key] = found
        return found


def walk(start: object, expand: Callable[[Any], object], players: Sequence[str] | None) -> Iterator[Node]:
    """The nodes in preorder. An unnamed information set is called after the position of its node, from 1."""
    # For each node on the way to the next one: its branches that are still to come.
    waiting: list[Iterator[tuple[str | None, object]]] = [iter([(None, start)])]
    menus: dict[tuple[str, ...], tuple[str, ...]] = {}
    number, known = 0, KnownNodes()

    def place() -> str:
        return f"node {number} ({'the root' if way is None else f'after {quoted(way)}'})"

    def end(payoffs: Sequence[object]) -> End:
        return End(tuple(map(partial(entry_at, place()), payoffs)))

    def lottery(odds: Sequence[object]) -> Lottery:
        return Lottery(actions, chance_entries(place(), odds, chances))

    while waiting:
        for way, position in waiting[-1]:  # noqa: B007
            node, number = expand(position), number + 1
            if not isinstance(node, _MOVES):
                if type(node) is not list and not is_list(node):
                    raise InputError(
                        f"{place()}: found {quoted(node)}. Give a Decision, a Chance or a list of payoffs."
                    )
                yield known.read(end, node)
                continue
            if not (isinstance(branches := node.branches, (dict, Mapping)) and branches):
                raise InputError(f"{place()}: give its branches as a dict, with an entry for each action.")
            actions, following = tuple(map(str, branches)), list(branches.values())
            actions = menus.setdefault(actions, actions)
            if isinstance(node, Decision):
                name = f"node {number}" if node.information_set is None else str(node.information_set)
                player = node.player if type(node.player) is int else _player(place, node.player, players)
                yield InformationSet(player, name, actions)
            else:
                if not all(is_list(pair) and len(pair) == 2 for pair in following):
                    raise InputError(
                        f"{place()}: give each outcome of chance a pair: its probability, and what follows."
                    )
                yield known.read(lottery, [chance for chance, _ in following], actions)
                following = [after for _, after in following]
            waiting.append(zip(actions, following, strict=False))
            if len(waiting) > limits.PLAY_LENGTH:
                raise InputError(f"a play is past the limit of {limits.PLAY_LENGTH:,} moves. Make the rules end it.")
            break
        else:
            waiting.pop()


def _player(place: Callable[[], str], player: object, players: Sequence[str] | None) -> int:
    if players and isinstance(player, str) and player in players:
        return players.index(player)
    if isinstance(player, Integral):
        return int(player)
    if players is None:
        raise InputError(f"{place()}: its player is {quoted(player)}. List the names in `players`, or count from 0.")
    raise unknown(f"player at {place()}", player, players)
