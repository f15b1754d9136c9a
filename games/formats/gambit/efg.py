"""Gambit's extensive-game files. They list the nodes in preorder, as a `TreeGame` does."""

import re
from fractions import Fraction
from functools import cache
from operator import add
from typing import TypeVar

from nashcheck.core.numbers import chances, exact, exact_text
from nashcheck.games.formats.gambit.text import LARGEST_WHOLE, Spelling, Tokens
from nashcheck.games.names import distinct
from nashcheck.games.trees.game import TreeGame
from nashcheck.games.trees.nodes import End, InformationSet, Lottery, Node, refuse_long_text

T = TypeVar("T")
_KINDS = ("c", "p", "t")
_LONG_DECIMAL = re.compile(r"-?[0-9]{1,4}\.[0-9]{13,20}")


def parse_efg(text: str) -> TreeGame:
    tokens = Tokens(text)
    title, players = tokens.header("EFG", "2")
    comment = tokens.string("the comment") if tokens.at_string() else ""
    refuse_long_text(len(re.findall(r'\n[ \t]*+[cpt] "', text)))
    body = _Body(tokens, len(players))
    body.read()
    if tokens.next in _KINDS:
        raise tokens.error("the tree is whole before this node. Remove it, or add the action that leads to it.")
    if re.match('["{}0-9]', tokens.next):  # Gambit ignores what follows the tree, but this is the rest of a node.
        raise tokens.unexpected("the end of the file")
    named, notes = body.named_sets(), []
    if fillers := ", ".join(body.fillers):
        notes.append(f"Repeats are left out where an information set with one action follows itself: {fillers}.")
    if tokens.next:
        notes.append(f"Text after the tree, from line {tokens.line()} on, is left out.")
    return TreeGame.from_nodes(
        (named[node] if isinstance(node, InformationSet) else node for node in body.nodes),
        players=distinct(name or f"player {k + 1}" for k, name in enumerate(players)),
        labels=body.labels,
        title=title,
        comment=comment,
        notes=notes,
    )


def _payoff(text: str) -> Fraction:
    """A float that is printed in full means what it does in Python: 0.3333333333333333 is 1/3."""
    return exact(float(text) if _LONG_DECIMAL.fullmatch(text) and repr(float(text)) == text else text)


class _Body:
    """Sets and outcomes have numbers. Each is described where it first appears, and may be again in the same way."""

    def __init__(self, tokens: Tokens, players: int) -> None:
        self.tokens, self.players = tokens, players
        self.nodes: list[Node] = []
        self.labels: dict[int, str] = {}
        # Until all are read, a set is named by its numbers, as in "(2,1)", and `set_labels` has its own name.
        self.sets: dict[str, InformationSet] = {}
        self.set_labels: dict[str, str] = {}
        self.fillers: dict[str, None] = {}
        self.lotteries: dict[str, Lottery] = {}
        self.outcomes: dict[str, End] = {}
        # A large tree repeats few descriptions, which are converted once.
        self.end = cache(lambda texts: End(tuple(map(_payoff, texts))))
        self.actions = cache(lambda names: distinct(name or str(a + 1) for a, name in enumerate(names)))
        self.chances = cache(lambda texts: chances("chance", texts))

    def read(self) -> None:
        tokens, nothing = self.tokens, End((Fraction(0),) * self.players)
        # For each node to come: the sum of the outcomes on the way to it, and the sets with one action at which their
        # players last moved. Such a set may follow itself, to fill a turn: that is no choice, and is left out.
        waiting: list[tuple[End, dict[int, InformationSet]]] = [(nothing, {})]
        while waiting:
            if tokens.next not in _KINDS:
                raise tokens.unexpected("a further node, which begins with c, p or t")
            refuse_long_text(len(self.nodes) + 1)
            kind, (paid, forced) = tokens.take(), waiting.pop()
            label = tokens.string("the node's name")
            move = self._decision() if kind == "p" else self._lottery() if kind == "c" else None
            if outcome := self._outcome():
                paid = outcome if paid is nothing else End(tuple(map(add, paid.payoffs, outcome.payoffs)))
            if isinstance(move, InformationSet):
                if forced.get(move.player) is move:
                    self.fillers[move.name] = None
                    waiting.append((paid, forced))
                    continue
                forced = {k: each for k, each in (forced | {move.player: move}).items() if len(each.actions) == 1}
            if label:
                self.labels[len(self.nodes)] = label
            self.nodes.append(move or paid)
            waiting += [(paid, forced)] * len(move.actions) if move else []

    def named_sets(self) -> dict[InformationSet, InformationSet]:
        named: dict[InformationSet, InformationSet] = {}
        for player in range(self.players):
            own = [each for each in self.sets.values() if each.player == player]
            names = distinct(self.set_labels[each.name] or each.name for each in own)
            named |= {each: each._replace(name=name) for each, name in zip(own, names, strict=True)}
        return named

    def _decision(self) -> InformationSet:
        tokens, described = self.tokens, None
        player = tokens.whole("a player's number", 1, self.players)
        key = f"({player},{tokens.whole('the number of an information set', 0, LARGEST_WHOLE)})"
        if tokens.at_string():
            self.set_labels.setdefault(key, tokens.string("the information set's name"))
            described = InformationSet(player - 1, key, self.actions(tuple(tokens.strings("an action's name"))))
        return self._known(self.sets, "information set", key, described)

    def _lottery(self) -> Lottery:
        tokens, described = self.tokens, None
        key = str(tokens.whole("the number of an information set", 0, LARGEST_WHOLE))
        if tokens.at_string():
            tokens.take()
            tokens.expect("{")
            pairs: list[tuple[str, str]] = []
            while not pairs or tokens.next != "}":
                pairs.append((tokens.string("an action's name"), tokens.word("the action's probability")))
            names, texts = zip(*pairs, strict=True)
            described = Lottery(self.actions(names), tokens.converted(self.chances, texts))
            tokens.take()
        return self._known(self.lotteries, "chance's information set", key, described)

    def _outcome(self) -> End | None:
        tokens, described = self.tokens, None
        if not (number := tokens.whole("the number of an outcome", 0, LARGEST_WHOLE)):
            if tokens.at_string():
                raise tokens.error("outcome 0 stands for none, so it has no name or payoffs. Give another number.")
            return None
        if tokens.at_string():
            tokens.take()
            tokens.expect("{")
            texts = tuple([tokens.word("a payoff for each player") for _ in range(self.players)])
            described = tokens.converted(self.end, texts)
            tokens.expect("} after a payoff for each player", "}")
        return self._known(self.outcomes, "outcome", str(number), described)

    def _known(self, known: dict[str, T], what: str, key: str, described: T | None) -> T:
        if described is None:
            if key not in known:
                raise self.tokens.error(f"{what} {key} has not been described. Describe it here.", behind=True)
        elif known.setdefault(key, described) != described:
            message = f"{what} {key} differs from its first description. Make them agree, or give it another number."
            raise self.tokens.error(message, behind=True)
        return known[key]


def efg_text(game: TreeGame) -> str:
    """The game as a Gambit file. A warning lists the names that had to change for Gambit."""
    refuse_long_text(len(game.codes))
    spelling = Spelling()
    labels = cache(spelling.labels)
    lines = [f"EFG 2 R {spelling.text(game.title)} {{ {' '.join(labels(game.players))} }}"]
    lines += [spelling.text(game.comment), ""]
    sets = {}
    for k in range(len(game.players)):
        own = [each for each in game.information_sets if each.player == k]
        for number, (each, name) in enumerate(zip(own, labels(tuple(each.name for each in own)), strict=True), 1):
            sets[each.name] = f"{k + 1} {number} {name} {{ {' '.join(labels(each.actions))} }} 0"
    # Gambit wants the names of nodes distinct too.
    names = dict(zip(game.labels, labels(tuple(game.labels.values())), strict=True))
    outcomes: dict[str, int] = {}
    lotteries = 0
    for index, node in enumerate(game.nodes):
        name = names.get(index, '""')
        if isinstance(node, InformationSet):
            lines.append(f"p {name} {sets[node.name]}")
        elif isinstance(node, Lottery):
            lotteries += 1
            pairs = zip(labels(node.actions), map(exact_text, node.probabilities), strict=True)
            lines.append(f'c {name} {lotteries} "" {{ {" ".join(map(" ".join, pairs))} }} 0')
        else:
            payoffs = ", ".join(map(exact_text, node.payoffs))
            number = outcomes.setdefault(payoffs, len(outcomes) + 1)
            lines.append(f't {name} {number} "Outcome {number}" {{ {payoffs} }}')
    spelling.warn()
    # The empty line at the end tells `save` this file from one of Gambit's own, which it does not replace.
    return "\n".join(lines) + "\n\n"
