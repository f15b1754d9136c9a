"""Gaps in a tree, in time linear in its size.

Fix a player, and let everyone else follow the profile. Weigh the player's payoff at each end by the chance that chance
and the others play toward it, and credit that to the player's last move on the way. By perfect recall, the same moves
of the player lead to every node of an information set, so their sets form a forest. From its leaves up, an action is
worth its credit plus the worth of the sets that come next, and a set is worth its best action. That gives the most that
any strategy earns; with the player's own mixture in place of the best action, it gives their payoff.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from operator import mul
from typing import Any, NamedTuple, Optional

from nashcheck.verify.certificates.plain.reading import Vector, is_distribution, require

# A move is an information set's name and the index of an action; None stands for the start of play.
Move = Optional[tuple[str, int]]


class TreeResponse(NamedTuple):
    """How one player fares. `best` is a best response, and `values` are the counterfactual values under the profile."""

    payoff: Fraction
    gap: Fraction
    best: dict[str, int]
    values: dict[str, list[Fraction]]


def responses(nodes: Sequence[Any], players: int, profile: Mapping[str, Vector]) -> list[TreeResponse]:
    """For the `nodes` of a Tree. Raises ValueError unless it has perfect recall, and the profile fits it."""
    return list(each_response(nodes, players, profile))


def each_response(nodes: Sequence[Any], players: int, profile: Mapping[str, Vector]) -> Iterator[TreeResponse]:
    """The same, one player at a time, as each takes seconds in a large tree."""
    sizes = {node[1]: len(node[2]) for node in nodes if len(node) == 3}
    fits = sizes == {name: len(strategy) for name, strategy in profile.items()}
    require(fits, "the profile does not list the game's information sets and actions")
    require(all(map(is_distribution, profile.values())), "a strategy is not a probability distribution")
    return (_response(nodes, k, profile) for k in range(players))


def _response(nodes: Sequence[Any], player: int, profile: Mapping[str, Vector]) -> TreeResponse:
    credit: dict[Move, Fraction] = {None: Fraction(0)}
    before: dict[str, Move] = {}
    waiting: list[tuple[Move, Fraction]] = [(None, Fraction(1))]
    for node in nodes:
        last, weight = waiting.pop()
        if len(node) == 1:
            if weight:
                credit[last] += weight * node[0][player]
        elif len(node) == 2 or node[0] != player:
            chances = node[1] if len(node) == 2 else profile[node[1]]
            waiting += [(last, weight and chance and weight * chance) for chance in reversed(chances)]
        else:
            moves = [(node[1], action) for action in range(len(node[2]))]
            if node[1] not in before:
                before[node[1]] = last
                credit.update(dict.fromkeys(moves, Fraction(0)))
            require(before[node[1]] == last, "the game lacks perfect recall")
            waiting += [(move, weight) for move in reversed(moves)]

    most, best, values = dict(credit), {}, {}
    for name, last in reversed(before.items()):
        moves = [(name, action) for action in range(len(profile[name]))]
        values[name], options = [credit[move] for move in moves], [most[move] for move in moves]
        best[name] = options.index(max(options))
        credit[last] += sum(map(mul, profile[name], values[name]))
        most[last] += options[best[name]]
    return TreeResponse(credit[None], most[None] - credit[None], best, values)


def stages(nodes: Sequence[Any]) -> list[list[int]]:
    """For each subgame, the deepest first: its nodes in preorder, with each smaller subgame cut down to its root.

    A node that is not an end begins a subgame if no information set has nodes both in and outside what follows it.
    """
    first: dict[str, int] = {}
    last: dict[str, int] = {}
    for index, node in enumerate(nodes):
        if len(node) == 3:
            first.setdefault(node[1], index)
            last[node[1]] = index
    found = []
    # For each subtree: its last node, the span of its information sets, and the nodes not yet in a stage.
    below: list[tuple[int, int, int, deque[int]]] = []
    for index in reversed(range(len(nodes))):
        node = nodes[index]
        end, left = index, deque([index])
        low, high = (first[node[1]], last[node[1]]) if len(node) == 3 else (index, index)
        if len(node) > 1:
            for _ in node[-1]:
                end, least, most, more = below.pop()
                low, high = min(low, least), max(high, most)
                # The shorter is copied, so no node is copied often.
                if len(more) > len(left):
                    more.extendleft(reversed(left))
                    left = more
                else:
                    left.extend(more)
            if index <= low and high <= end:
                found.append(list(left))
                left = deque([index])
        below.append((end, low, high, left))
    return found


def imperfect_stages(nodes: Sequence[Any], players: int, profile: Mapping[str, Vector]) -> Iterator[int]:
    """The root of each stage in which someone gains by deviating, when the subgames below pay what the profile gives.

    By induction from the deepest, a profile that `responses` accepts is subgame perfect exactly if there is none.
    """
    worth: dict[int, tuple[list[Fraction]]] = {}
    for stage in stages(nodes):
        cut = [worth.pop(index, nodes[index]) for index in stage]
        found = [_response(cut, k, profile) for k in range(players)]
        worth[stage[0]] = ([each.payoff for each in found],)
        if any(each.gap for each in found):
            yield stage[0]
