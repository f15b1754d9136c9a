"""That no commitment of a leader pays more: a strong Stackelberg equilibrium (Conitzer and Sandholm, 2006).

The leader commits to a mixed strategy x. Chance draws the follower's type t, who knows x but not the action drawn from
it, and takes a best response j. With the chance of t as a factor, the leader then gets x.A[t][j] and the follower
x.B[t][j]. The claim is that each type's strategy is a best response to the leader's, and that no x with any best
responses to it gives the leader more. So ties are broken for the leader.

A *case* fixes the responses of some types. Take any weights y[t, j, k] >= 0. Where j is a best response of t, every
x.(B[t][j] - B[t][k]) is at least 0, and x is a distribution over the actions i. So in that case the leader gets at most

    max over i of the sum over t of the max, over the j that the case allows, of
    A[t][j][i] + the sum over k of y[t, j, k] (B[t][j][i] - B[t][k][i]).

The proof is a tree in preorder, from the case that fixes nothing. A step either splits its case by the response of one
type, or has weights with which that bound is at most the leader's payoff.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from operator import mul
from typing import Any, NamedTuple

from nashcheck.verify.certificates.plain.reading import Matrix, PlainGame, Table, Tree, Vector, require

MOST_COMMITMENT_CASES = 100_000
# For each type, the index of its response, or None if that is not fixed.
Responses = Sequence[Any]


class Leadership(NamedTuple):
    """`leading` is A and `following` is B, both times `unit`.

    The keys of a profile are `place` for the leader and `types` for the follower: sets' names, or a matrix's players.
    """

    place: Any
    types: Sequence[Any]
    leading: Sequence[Sequence[Sequence[int]]]
    following: Sequence[Sequence[Sequence[int]]]
    unit: int


def leadership(game: PlainGame, leader: int) -> Leadership:
    """Raises ValueError, saying why, unless the game has this structure."""
    if not isinstance(game, (Matrix, Tree)):
        raise ValueError("it is neither a matrix game nor a tree")
    require(len(game.players) == 2, f"it has {len(game.players)} player{'s' * (len(game.players) > 1)}")
    require(leader in (0, 1), "the leader is not one of its players")
    place: str | int
    if isinstance(game, Tree):
        place, cells = _cells_by_type(game, leader)
    else:
        flat, width = list(zip(*game.tables)), game.shape[1]
        rows = [flat[first : first + width] for first in range(0, len(flat), width)]
        place, cells = leader, {1 - leader: rows if leader else list(zip(*rows))}
    unit = math.lcm(*{paid.denominator for own in cells.values() for row in own for cell in row for paid in cell})
    leading, following = (
        [[[cell[k].numerator * unit // cell[k].denominator for cell in row] for row in own] for own in cells.values()]
        for k in (leader, 1 - leader)
    )
    return Leadership(place, list(cells), leading, following, unit)


def _cells_by_type(game: Tree, leader: int) -> tuple[str, dict[Any, Any]]:
    """The leader's set, and for each of the follower's the payoffs times chance, by response and leader's action."""
    sizes = [{node[1]: len(node[2]) for node in game.nodes if len(node) == 3 and node[0] == k} for k in (0, 1)]
    require(len(sizes[leader]) == 1, f"{game.players[leader]} has {len(sizes[leader])} information sets, and not one")
    ((place, actions),), types = sizes[leader].items(), sizes[1 - leader]
    require(actions * sum(types.values()) <= len(game.nodes), "the follower learns something of the leader's action")
    # The chance of each pair of moves, and the payoffs times that.
    totals: dict[Any, list[Fraction]] = defaultdict(lambda: [Fraction(0)] * 3)
    waiting: list[tuple[dict[int, Any], Fraction]] = [({}, Fraction(1))]
    for node in game.nodes:
        moves, chance = waiting.pop()
        if len(node) == 3:
            require(node[0] not in moves, f"{game.players[node[0]]} moves twice")
            waiting += [({**moves, node[0]: (node[1], a)}, chance) for a in reversed(range(len(node[2])))]
        elif len(node) == 2:
            waiting += [(moves, chance * p) for p in reversed(node[1])]
        elif chance:
            require(len(moves) == 2, "play can end before both have moved")
            pair = (*moves[1 - leader], moves[leader][1])
            totals[pair] = [total + chance * paid for total, paid in zip(totals[pair], (1, *node[0]))]
    cells = {t: [[totals[t, j, i] for i in range(actions)] for j in range(size)] for t, size in types.items()}
    for own in cells.values():
        alike = len({cell[0] for row in own for cell in row}) == 1
        require(alike, "the follower learns something of the leader's action")
    return place, {t: [[cell[1:] for cell in row] for row in own] for t, own in cells.items()}


def case_bound(game: Leadership, case: Responses, weights: Table) -> Fraction:
    """The bound above. Each row of `weights` is (t, j, k, y), and other weights are 0."""
    require(all(len(row) == 4 for row in weights), "a weight needs a type, two responses and a size")
    scale = math.lcm(*(row[3].denominator for row in weights))
    terms: dict[Any, list[int]] = {}
    for *indices, y in weights:
        t, j, k = map(int, indices)
        fits = [t, j, k] == indices and min(t, j, k) >= 0 and t < len(case) and max(j, k) < len(game.following[t])
        require(fits and y >= 0, "a weight is negative, or does not fit the game")
        own, other, whole = game.following[t][j], game.following[t][k], int(y * scale)
        terms[t, j] = [s + whole * (b - c) for s, b, c in zip(terms.get((t, j), [0] * len(own)), own, other)]
    best = []
    for t, table in enumerate(game.leading):
        allowed = range(len(table)) if case[t] is None else [case[t]]
        rows = [[scale * a + s for a, s in zip(table[j], terms.get((t, j), [0] * len(table[j])))] for j in allowed]
        best.append(map(max, zip(*rows)))
    return Fraction(max(map(sum, zip(*best))), scale * game.unit)


def split_case(game: Leadership, case: Responses, t: int) -> list[tuple[Any, ...]]:
    return [(*case[:t], j, *case[t + 1 :]) for j in range(len(game.leading[t]))]


def check_no_better(game: Leadership, payoff: Fraction, steps: Iterable[Mapping[str, Any]]) -> None:
    """Raises ValueError unless the steps prove that the leader can get at most this payoff."""
    waiting: list[Responses] = [(None,) * len(game.types)]
    for index, step in enumerate(steps):
        require(index < MOST_COMMITMENT_CASES, f"the proof has over {MOST_COMMITMENT_CASES:,} steps")
        require(waiting and len(step) == 1, "a step is left over, or is not one split or one list of weights")
        case = waiting.pop()
        if "split" in step:
            t: int = step["split"]
            require(t < len(case) and case[t] is None, "a split is not by an open type")
            waiting += reversed(split_case(game, case, t))
        else:
            require(case_bound(game, case, step["weights"]) <= payoff, f"step {index} leaves room for a better payoff")
    require(not waiting, "the proof leaves out a case")


def response_values(table: Iterable[Sequence[Any]], x: Vector | Sequence[int]) -> list[Any]:
    return [sum(map(mul, row, x)) for row in table]
