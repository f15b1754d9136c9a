"""The reduced normal form of a tree, and the checker that a list of equilibria of a two-player tree is complete.

A reduced strategy chooses only where its own earlier choices let play come. What a mixture of them earns and concedes
depends only on its *plan*: for each move, the probability of the strategies that make it. Behaviour strategies have the
same plan just if they differ only at information sets that their own moves rule out. A plan is a vertex, as in the part
`complete`, if no other plan *lies under* it: makes only moves that it makes, and has all of its best responses.

Theorem. Let `mixed` have every extreme equilibrium of the reduced normal form, and let a listed entry lie under each.
Then every equilibrium of two vertex plans is listed. For a vertex plan is the plan of some vertex mixture, and nothing
lies under it but itself. So what the part `complete` concludes of strategies holds here of plans.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import product

from nashcheck.verify.certificates.plain.complete import Labels, check_complete, whole
from nashcheck.verify.certificates.plain.rational import standings
from nashcheck.verify.certificates.plain.reading import Matrix, Table, Tree, Vector, require
from nashcheck.verify.certificates.plain.tree import Move

# Some seconds' work, in moves copied and short fractions added. The cells are twice as many as `solve` enumerates.
_MOST_WORK, _MOST_CELLS = 5_000_000, 10_000
TOO_LARGE = "the reduced normal form is too large to check"


def reduced_form(tree: Tree) -> tuple[Matrix, list[list[set[Move]]]]:
    """For a tree with perfect recall. With it come each player's strategies, as the moves that they make."""
    strategies: list[list[set[Move]]] = [[{None}] for _ in tree.players]
    waiting: list[tuple[tuple[Move, ...], Fraction]] = [((None,) * len(strategies), Fraction(1))]
    credits: dict[tuple[Move, ...], Vector] = {}
    seen, work = set(), 0
    for node in tree.nodes:
        last, chance = waiting.pop()
        if len(node) == 1:
            credits[last] = [old + chance * paid for old, paid in zip(credits.get(last, [0] * len(last)), node[0])]
        elif len(node) == 2:
            waiting += [(last, chance * each) for each in reversed(node[1])]
        else:
            k, moves = node[0], [(node[1], action) for action in range(len(node[2]))]
            waiting += [((*last[:k], move, *last[k + 1 :]), chance) for move in reversed(moves)]
            if node[1] not in seen:
                seen.add(node[1])
                work += sum(len(moves) * len(s) if last[k] in s else 1 for s in strategies[k])
                require(work <= _MOST_WORK, TOO_LARGE)
                longer = ([s | {move} for move in moves] if last[k] in s else [s] for s in strategies[k])
                strategies[k] = [s for group in longer for s in group]
                require(math.prod(map(len, strategies)) <= _MOST_CELLS, TOO_LARGE)

    shape, amounts = tuple(map(len, strategies)), [amount for paid in credits.values() for amount in paid]
    bits = math.lcm(*{a.denominator for a in amounts}).bit_length() + max(a.numerator.bit_length() for a in amounts)
    tables = [dict.fromkeys(product(*map(range, shape)), Fraction(0)) for _ in shape]
    for last, paid in credits.items():
        making = [[i for i, s in enumerate(own) if move in s] for own, move in zip(strategies, last)]
        work += sum(shape) // 10 + len(shape) * math.prod(map(len, making)) * (1 + bits // 2000) ** 2
        require(work <= _MOST_WORK, TOO_LARGE)
        for cell, (table, amount) in product(product(*making), zip(tables, paid)):
            table[cell] += amount
    return Matrix(tree.players, shape, [list(table.values()) for table in tables]), strategies


def check_tree_complete(
    tree: Tree, listed: Sequence[Mapping[str, Vector]], mixed: Sequence[Table], proof: Sequence[str], condensed: bool
) -> None:
    """Raises ValueError unless the theorem applies. `listed` are exact equilibria; the rest is about the matrix."""
    require(len(tree.players) == 2, "a proof of completeness needs two players")
    (_, shape, tables), strategies = reduced_form(tree)
    gaps = (standing.gap for pair in mixed for standing in standings(tables, shape, pair))
    require(not any(gaps), "a pair in `mixed` is not an equilibrium of the reduced normal form")
    check_complete(tables, shape, mixed, proof, condensed)
    game = Labels(tables, shape)

    def mixture(k: int, profile: Mapping[str, Vector]) -> tuple[int, ...]:
        """Kuhn's, which has the plan of the behaviour strategy, and depends on nothing else."""
        return whole([math.prod((profile[m[0]][m[1]] for m in s if m), start=Fraction(1)) for s in strategies[k]])

    def marks(k: int, weights: Sequence[int]) -> set[object]:
        """The moves that it makes, and the opponent's strategies that are not best responses to it."""
        made = {move for s, weight in zip(strategies[k], weights) if weight for move in s}
        return {*made, *game.positive(k, weights).intersection(game.actions[1 - k])}

    entries = {(mixture(0, profile), mixture(1, profile)) for profile in listed}
    require(len(entries) == len(listed), "two entries differ only at information sets that their own moves rule out")
    pairs, under = [(whole(x), whole(y)) for x, y in mixed], []
    for k in (0, 1):
        lower = {own: marks(k, own) for own in {entry[k] for entry in entries}}
        upper = {own: marks(k, own) for own in {pair[k] for pair in pairs}}
        under.append({own: {x for x in lower if lower[x] <= upper[own]} for own in upper})
    for x, y in product(*under) if condensed else pairs:
        require(not entries.isdisjoint(product(under[0][x], under[1][y])), "an extreme equilibrium is not listed")
