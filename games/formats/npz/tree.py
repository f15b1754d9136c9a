"""A tree in an archive.

All its names and exact numbers are in one list of texts: `text` has their UTF-8, and `text_lengths` their numbers of
characters. `names`, `actions`, `chances`, `payoffs` and `labels` are indices in that list.

`nodes` lists the tree in preorder, by indices that count the distinct moves and then the distinct ends. A move has one
of the `movers`, or -1 for chance, one of the `names`, and one of the `menus`. Those are runs of `actions`, with the
lengths `menu_lengths`. The moves of chance take their `chances` in turn, and an end has a row of `payoffs`. The nodes
that are `labelled` have `labels`. An array that would be empty is left out.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import cache
from itertools import count, islice, pairwise
from typing import Any

import numpy as np

from nashcheck.core import limits
from nashcheck.core.errors import InputError
from nashcheck.core.numbers import distribution, exact_at, exact_text, has_long_number
from nashcheck.games.formats.json.text import Schema, validated
from nashcheck.games.formats.npz.archive import Arrays, Contents, checked_array
from nashcheck.games.trees.game import TreeGame
from nashcheck.games.trees.nodes import End, InformationSet, Lottery, Node, interned, too_many_nodes

_CHANCE = -1


class _TreeHeader(Schema):
    title: str = ""
    comment: str = ""
    players: list[str]


def tree_to_archive(game: TreeGame) -> Contents:
    texts, menus = defaultdict[str, int](count().__next__), defaultdict[tuple[str, ...], int](count().__next__)
    moves = [node for node in game.distinct_nodes if not isinstance(node, End)]
    ends = [node for node in game.distinct_nodes if isinstance(node, End)]
    lists: dict[str, list[Any]] = {"payoffs": [[texts[exact_text(paid)] for paid in end.payoffs] for end in ends]}
    for text in filter(has_long_number, texts):
        exact_at("a payoff", text)  # A game in memory can hold a longer number than a file.
    lists["movers"] = [node.player if isinstance(node, InformationSet) else _CHANCE for node in moves]
    lists["names"] = [texts[node.name if isinstance(node, InformationSet) else ""] for node in moves]
    lists["menus"] = [menus[node.actions] for node in moves]
    lists["menu_lengths"], lists["actions"] = list(map(len, menus)), [texts[name] for menu in menus for name in menu]
    lists["chances"] = [texts[exact_text(p)] for node in moves if isinstance(node, Lottery) for p in node.probabilities]
    lists["labelled"], lists["labels"] = list(game.labels), [texts[label] for label in game.labels.values()]
    lists["text_lengths"] = list(map(len, texts))
    arrays = {name: np.array(listed, dtype=np.int32) for name, listed in lists.items() if listed}
    arrays["text"] = np.frombuffer("".join(texts).encode(errors="surrogatepass"), dtype=np.uint8)
    order = np.argsort([isinstance(node, End) for node in game.distinct_nodes], kind="stable")
    arrays["nodes"] = order.argsort().astype(np.int32)[game.codes]
    return {"title": game.title, "comment": game.comment, "players": game.players}, arrays


def tree_from_archive(header: dict[str, Any], arrays: Arrays) -> TreeGame:
    file = validated(_TreeHeader, header)
    if "nodes" in arrays and arrays["nodes"].size > limits.NODES:
        raise too_many_nodes()
    texts = _texts(arrays)
    number = cache(lambda index: exact_at("payoffs", texts[index]))
    rows = checked_array(arrays, "payoffs", (None, len(file.players)), range(len(texts))).tolist()
    table = [*_moves(arrays, texts, len(file.players)), *(End(tuple(map(number, row))) for row in rows)]
    codes = checked_array(arrays, "nodes", (None,), range(len(table)))

    firsts = np.full(len(table), len(codes), dtype=np.int32)
    np.minimum.at(firsts, codes, np.arange(len(codes), dtype=np.int32))
    if firsts.max() == len(codes):
        raise InputError(f"the array nodes never has {firsts.argmax()}, so part of the tree is lost. Save it again.")
    order = firsts.argsort()
    distinct, renumbered = interned(map(table.__getitem__, order.tolist()))
    labelled = _listed(arrays, "labelled", None, range(len(codes)))
    labels = map(texts.__getitem__, _listed(arrays, "labels", len(labelled), range(len(texts))))
    codes = renumbered[order.argsort()][codes]
    return TreeGame.from_codes(distinct, codes, labels=dict(zip(labelled, labels, strict=True)), **dict(file))


def _listed(arrays: Arrays, name: str, length: int | None, among: range) -> list[int]:
    return list(checked_array(arrays, name, (length,), among).tolist()) if length or name in arrays else []


def _runs(things: Any, lengths: Sequence[int]) -> list[Any]:
    bounds = np.cumsum([0, *lengths]).tolist()
    return [things[low:high] for low, high in pairwise(bounds)]


def _texts(arrays: Arrays) -> list[str]:
    try:
        text = arrays["text"].tobytes().decode(errors="surrogatepass")
    except (KeyError, UnicodeDecodeError):
        raise InputError("the array text is missing, or is not UTF-8. Save the file again.") from None
    if sum(lengths := _listed(arrays, "text_lengths", None, range(len(text) + 1))) != len(text):
        raise InputError("the array text_lengths does not add up to the text. Save the file again.")
    return _runs(text, lengths)


def _moves(arrays: Arrays, texts: Sequence[str], players: int) -> Iterator[Node]:
    def named(name: str, length: int) -> Iterator[str]:
        return map(texts.__getitem__, _listed(arrays, name, length, range(len(texts))))

    lengths = _listed(arrays, "menu_lengths", None, range(1, limits.NODES))
    known = _runs(tuple(named("actions", sum(lengths))), lengths)
    movers = _listed(arrays, "movers", None, range(_CHANCE, players))
    menus = [known[index] for index in _listed(arrays, "menus", len(movers), range(len(known)))]
    chances = named("chances", sum(len(menu) for k, menu in zip(movers, menus, strict=True) if k == _CHANCE))
    read: Callable[[tuple[str, ...]], tuple[Fraction, ...]] = cache(lambda row: distribution("chances", row))
    for k, name, menu in zip(movers, named("names", len(movers)), menus, strict=True):
        yield Lottery(menu, read(tuple(islice(chances, len(menu))))) if k == _CHANCE else InformationSet(k, name, menu)
