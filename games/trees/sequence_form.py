"""The sequence form of a tree: as large as the tree, and linear in each player's own plan (von Stengel, 1996).

With perfect recall, a player's last move tells all their moves before it. So a *sequence* is a slot of the game's
layout, or -1 for no move yet. A behaviour strategy x has the *plan* r(-1) = 1, r(s) = r(before s) x(s), and player k's
payoff is the sum, over `outcomes`, of payoffs[k] times the product of every player's r at their own sequence.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from nashcheck.core.arrays import Exact
from nashcheck.core.errors import InputError
from nashcheck.games.trees.amounts import Amounts, keys_of, runs
from nashcheck.games.trees.nodes import Codes, End, InformationSet, Lottery, Node, nearest, refuse_large

NO_MOVE = -1


class TerminalSequences(NamedTuple):
    """All the ends with the same `sequences`, one for each player. `payoffs` are weighted by chance, not averaged."""

    sequences: tuple[int, ...]
    chance: Fraction
    payoffs: tuple[Fraction, ...]


class Ends(NamedTuple):
    """Those that chance can reach, in order: their `nodes`, and the chance of each. `paid` has each player's payoff at
    each distinct node. A sum over the ends of chances times payoffs, or times differences of them, cannot overflow.
    """

    nodes: Codes
    chances: Amounts
    paid: list[Amounts]


class SequenceForm:
    """`before[i]` is the sequence of its player that leads to information set i, whose slots begin at `starts[i]`.

    `points` has the index of each node's information set, or -1, and `last_moves[k]` has player k's sequence at each
    node. A tree without perfect recall has none, and is refused.
    """

    def __init__(
        self,
        distinct: Sequence[Node],
        codes: Codes,
        links: tuple[Codes, Codes],
        sets: Sequence[InformationSet],
        players: Sequence[str],
    ) -> None:
        self._distinct, self.codes = distinct, codes
        self.parents, self.moves = parents, moves = links
        ranks = {each.name: index for index, each in enumerate(sets)}
        by_code = [ranks[node.name] if isinstance(node, InformationSet) else -1 for node in distinct]
        self.points: Codes = np.array(by_code, dtype=np.int32)[codes]
        starts = np.array([0, *(len(each.actions) for each in sets)]).cumsum(dtype=np.int32)
        owners = np.array([*(each.player for each in sets), -1], dtype=np.int8)
        above = self.points[parents]  # The root gets the last node's, and that is an end.
        movers, slots = owners[above], starts[above] + moves
        slots[0] = NO_MOVE
        self.last_moves: Codes = np.array([slots.take(nearest(movers == k, parents)) for k in range(len(players))])

        (decisions,) = (self.points >= 0).nonzero()
        points, before = self.points[decisions], np.empty(len(sets), dtype=np.int32)
        before[points] = own = self.last_moves[owners[points], decisions]
        for player, name, _ in (sets[point] for point in points[before[points] != own][:1]):
            raise InputError(
                f"the game lacks perfect recall: at the information set {name[:1000]!r}, {players[player]} has "
                "forgotten what they did or knew before. Split that set, so that the same moves of theirs lead to all "
                "its nodes."
            )
        self.starts: tuple[int, ...] = tuple(starts.tolist())
        self.before: tuple[int, ...] = tuple(before.tolist())

    def slots(self, index: int) -> range:
        """The sequences that end at this information set."""
        return range(self.starts[index], self.starts[index + 1])

    @cached_property
    def _reaches(self) -> tuple[list[Fraction], Codes]:
        """The distinct products of the probabilities of chance on the way to a node, and which each node has."""
        is_lottery = np.array([isinstance(node, Lottery) for node in self._distinct])[self.codes]
        products, found = [Fraction(1)], np.zeros(len(self.codes), dtype=np.int32)
        if not is_lottery.any():
            return products, found
        draws, ranks = nearest(is_lottery[self.parents], self.parents), is_lottery.cumsum(dtype=np.int32)
        # Each lottery has a row with the products for its outcomes. Row 0 is for the root, before any lottery.
        rows_above, moves = np.where(draws, ranks[self.parents[draws]], 0), self.moves[draws]
        indices, rows, firsts, known = {products[0]: 0}, [0], [0], dict[tuple[int, int], int]()
        for code, row, move in zip(
            *(each[is_lottery].tolist() for each in (self.codes, rows_above, moves)), strict=True
        ):
            if (key := (code, rows[firsts[row] + move])) not in known:
                known[key] = len(rows)
                for chance in cast(Lottery, self._distinct[code]).probabilities:
                    rows.append(indices.setdefault(product := products[key[1]] * chance, len(products)))
                    products += [product] * (rows[-1] == len(products))
            firsts.append(known[key])
        return products, np.array(rows, dtype=np.int32)[np.array(firsts, dtype=np.int32)[rows_above] + moves]

    def chances_at(self, nodes: Codes) -> Amounts:
        """In the unit and the kind of array of `ends.chances`."""
        products, found = self._reaches
        table = Amounts.of(products)
        return table._replace(multiples=table.multiples.astype(self.ends.chances.multiples.dtype)[found[nodes]])

    @cached_property
    def ends(self) -> Ends:
        (products, found), nothing = self._reaches, (0,) * len(self.last_moves)
        is_end = np.array([isinstance(node, End) for node in self._distinct])[self.codes]
        nodes = (is_end & np.array(list(map(bool, products)))[found]).nonzero()[0].astype(np.int32)
        payoffs = [node.payoffs if isinstance(node, End) else nothing for node in self._distinct]
        tables = [Amounts.of(products), *(Amounts.of([row[k] for row in payoffs]) for k in range(len(nothing)))]
        # An offset at most doubles an amount, and so does what `TreeArrays.advantages` takes off it after that.
        if tables[0].largest < (room := 2**61 // len(nodes)) and all(
            each.largest < room // tables[0].largest for each in tables[1:]
        ):
            tables = [each._replace(multiples=each.multiples.astype(np.int64)) for each in tables]
        return Ends(nodes, tables[0]._replace(multiples=tables[0].multiples[found[nodes]]), tables[1:])

    def weighted(self, k: int, offsets: Exact | int = 0) -> Amounts:
        """At each of `ends`, its chance times player k's payoff less the offset, which is in the unit of `paid`."""
        nodes, chances, paid = self.ends
        multiples = chances.multiples * (paid[k].multiples[self.codes[nodes]] - offsets)
        return Amounts(multiples, chances.denominator * paid[k].denominator)

    def refuse_large(self, work: str = "work in fractions") -> None:
        advice = "A larger one takes exploitability, solve within an epsilon, and rules on counterfactual values."
        refuse_large(len(self.codes), work, advice)

    @cached_property
    def sequences(self) -> list[tuple[int, ...]]:
        """For each node, every player's sequence."""
        self.refuse_large()
        return list(zip(*self.last_moves.tolist(), strict=True))

    @cached_property
    def chances(self) -> list[Fraction]:
        """For each node, the product of the probabilities of chance on the way to it."""
        self.refuse_large()
        return list(map(self._reaches[0].__getitem__, self._reaches[1].tolist()))

    @cached_property
    def outcomes(self) -> tuple[TerminalSequences, ...]:
        """Those that chance can reach, in the order of their first ends."""
        self.refuse_large()
        sequences = self.last_moves[:, self.ends.nodes]
        keys = keys_of(sequences + 1, self.starts[-1] + 1)
        order = keys.argsort(kind="stable")
        firsts = runs(keys[order])
        in_order = order[firsts].argsort()
        chances, *payoffs = (
            Amounts(np.add.reduceat(multiples[order], firsts)[in_order], denominator).exact()
            for multiples, denominator in (self.ends.chances, *map(self.weighted, range(len(sequences))))
        )
        rows = zip(*sequences[:, order[firsts[in_order]]].tolist(), strict=True)
        return tuple(map(TerminalSequences, rows, chances, zip(*payoffs, strict=True)))
