"""The sequence form of a tree: as large as the tree, and linear in each player's own plan (von Stengel, 1996).

With perfect recall, a player's last move tells all their moves before it. So a *sequence* is a slot of the game's
layout, or -1 for no move yet. A behaviour strategy x has the *plan* r(-1) = 1, r(s) = r(before s) x(s), and player k's
payoff is the sum, over `outcomes`, of payoffs[k] times the product of every player's r at their own sequence.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from itertools import accumulate
from operator import add
from typing import NamedTuple

from nashcheck.core.errors import InputError
from nashcheck.games.trees.nodes import End, InformationSet, Lottery, Node

NO_MOVE = -1


class TerminalSequences(NamedTuple):
    """All the ends with the same `sequences`, one for each player. `payoffs` are weighted by chance, not averaged."""

    sequences: tuple[int, ...]
    chance: Fraction
    payoffs: tuple[Fraction, ...]


class SequenceForm:
    """`before[i]` is the sequence of its player that leads to information set i, whose slots begin at `starts[i]`.

    A tree without perfect recall has none, and is refused.
    """

    def __init__(
        self,
        nodes: Sequence[Node],
        parents: Sequence[int],
        moves: Sequence[int],
        sets: Sequence[InformationSet],
        players: Sequence[str],
    ) -> None:
        self.starts = tuple(accumulate((len(each.actions) for each in sets), initial=0))
        self._nodes, self._parents, self._moves = nodes, parents, moves
        first_slot = {each.name: slot for each, slot in zip(sets, self.starts, strict=False)}
        before: dict[str, int] = {}
        # For each node, every player's sequence.
        self.sequences = sequences = [(NO_MOVE,) * len(players)]
        for index, node in enumerate(nodes):
            if index:
                so_far, above = sequences[parents[index]], nodes[parents[index]]
                if isinstance(above, InformationSet):
                    k = above.player
                    so_far = (*so_far[:k], first_slot[above.name] + moves[index], *so_far[k + 1 :])
                sequences.append(so_far)
            if isinstance(node, InformationSet):
                own = sequences[index][node.player]
                if before.setdefault(node.name, own) != own:
                    raise InputError(
                        f"the game lacks perfect recall: at the information set {node.name[:1000]!r}, "
                        f"{players[node.player]} has forgotten what they did or knew before. Split that set, so that "
                        "the same moves of theirs lead to all its nodes."
                    )
        self.before = tuple(before[each.name] for each in sets)

    def slots(self, index: int) -> range:
        """The sequences that end at this information set."""
        return range(self.starts[index], self.starts[index + 1])

    @cached_property
    def chances(self) -> list[Fraction]:
        """For each node, the product of the probabilities of chance on the way to it."""
        chances = [Fraction(1)]
        for parent, move in zip(self._parents[1:], self._moves[1:], strict=True):
            above = self._nodes[parent]
            chances.append(
                chances[parent] * above.probabilities[move] if isinstance(above, Lottery) else chances[parent]
            )
        return chances

    @cached_property
    def outcomes(self) -> tuple[TerminalSequences, ...]:
        """Those that chance can reach."""
        merged: dict[tuple[int, ...], TerminalSequences] = {}
        for node, sequences, chance in zip(self._nodes, self.sequences, self.chances, strict=True):
            if isinstance(node, End) and chance:
                payoffs = tuple(chance * payoff for payoff in node.payoffs)
                if known := merged.get(sequences):
                    payoffs = tuple(map(add, known.payoffs, payoffs))
                merged[sequences] = TerminalSequences(sequences, chance + known.chance if known else chance, payoffs)
        return tuple(merged.values())
