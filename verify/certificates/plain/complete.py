"""The checker that a list of equilibria of a two-player game is complete. It searches for nothing.

Number the actions of both players together, from 0. A strategy of player k gives each action a a number z(k, a) >= 0:
its probability if a is k's own, and otherwise its *regret*, by how much it pays less than a best response to that
strategy. A pair of strategies is an equilibrium just if z(0, a) z(1, a) = 0 for every a. The strategies of k, each with
the payoff of a best response, are the lower faces of a polyhedron on which z is linear. So a *vertex* is the only
strategy that has all of its own zeros, and every strategy is a mixture of vertices that have all of its zeros.

Theorem. If the proof is accepted, every equilibrium of two vertices is listed. So every equilibrium lies in some
conv(X) x conv(Y) where each pair of X x Y is listed; and if one pair is listed, the equilibrium is unique.

The proof takes any equilibrium of two vertices through cases, each of which knows some z to be 0 and some positive.
Where z(k, a) is positive, z(1 - k, a) is 0. The steps, with whole weights w:

split k a        First comes the case z(k, a) > 0, and after its end the case z(k, a) = 0.
sum k a:w ...    The weights are on the opponent's actions and sum to 0, so with u as the opponent's payoffs,
                 sum_a w(a) z(k, a) + sum_b (sum_a w(a) u(a, b)) z(k, b) = 0. No coefficient may be negative unless its
                 z is known to be 0. Then each z with a positive coefficient is 0. Dominance has the weights 1 and -1.
point k a:w ...  The strategy of k is in proportion to the weights. Either all that is positive at this point is known
                 to be positive, so that it has all of the vertex's zeros; or it has the known zeros, and their
                 equations have only one solution.
end              The case contradicts itself, or both strategies are known and their pair is listed.

In a constant-sum game, any strategy of one equilibrium makes an equilibrium with the opponent's of any other. So there
is a proof for each player in turn, which starts from the zeros that the opponent's listed strategies imply, and ends
where the player's own is listed. Only here may a `condensed` list leave out pairs: it needs just as many as join each
strategy to one of the opponent's, and the equilibria are exactly conv(X) x conv(Y) for all listed strategies X and Y.
"""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction

_STEP = re.compile(r"end|split [01] [0-9]{1,9}|(sum|point) [01]( [0-9]{1,9}:-?[0-9]{1,200000})+")
# A rank modulo a prime is never above the true rank, and its numbers stay short.
_PRIME = 2**62 - 57


def check_complete(
    tables: Sequence[Sequence[Fraction]],
    shape: Sequence[int],
    listed: Sequence[Sequence[Sequence[Fraction]]],
    proof: Sequence[str],
    condensed: bool = False,
) -> None:
    """Raises ValueError unless the proof holds. `tables` are as in `standings`, which has accepted all of `listed`."""
    if len(shape) != 2:
        raise ValueError("a proof of completeness needs two players")
    if not listed:
        raise ValueError("an empty list is not complete, as every game has an equilibrium")
    game, pairs = Labels(tables, shape), {(whole(x), whole(y)) for x, y in listed}
    sides = [{pair[k] for pair in pairs} for k in (0, 1)]
    goals: set[object]
    if len({a + b for a, b in zip(tables[0], tables[1])}) == 1:
        if len(pairs) < (len(sides[0]) + len(sides[1]) - 1 if condensed else len(sides[0]) * len(sides[1])):
            raise ValueError("the list lacks an equilibrium: a pair of its own strategies")
        cases = [_Case({(k, a) for other in sides[1 - k] for a in game.positive(1 - k, other)}, (k,)) for k in (1, 0)]
        goals = {((k, own),) for k in (0, 1) for own in sides[k]}
    elif condensed:
        raise ValueError("only the list of a constant-sum game may be condensed")
    else:
        cases, goals = [_Case(set(), (0, 1))], {((0, x), (1, y)) for x, y in pairs}
    for index, step in enumerate(proof):
        try:
            if not (cases and _STEP.fullmatch(step)):
                raise ValueError("it is not a step" if cases else "no case is left")
            rule, *words = step.split()
            if rule == "end":
                cases.pop().end(game, goals)
            elif rule == "split":
                cases.append(cases[-1].split(game, int(words[0]), int(words[1])))
            else:
                # Unlike int, Decimal reads any number of digits.
                weights = {int(a): int(Decimal(w)) for a, w in (word.split(":") for word in words[1:])}
                (cases[-1].add_sum if rule == "sum" else cases[-1].add_point)(game, int(words[0]), weights)
        except ValueError as error:
            raise ValueError(f"step {index} of the proof of completeness: {error}") from None
    if cases:
        raise ValueError("the proof of completeness leaves a case open")


class Labels:
    """`actions[k]` are player k's, and `pays[a]` is what a pays against each of the opponent's, in whole numbers."""

    def __init__(self, tables: Sequence[Sequence[Fraction]], shape: Sequence[int]) -> None:
        (m, n), (first, second) = shape, map(whole, tables)
        self.actions = range(m), range(m, m + n)
        self.pays = [first[i * n : (i + 1) * n] for i in range(m)] + [second[j::n] for j in range(n)]

    def positive(self, k: int, strategy: Sequence[int]) -> set[int]:
        """The actions a with z(k, a) > 0."""
        played = [(b, w) for b, w in enumerate(strategy) if w]
        worth = {a: sum(self.pays[a][b] * w for b, w in played) for a in self.actions[1 - k]}
        best = max(worth.values())
        return {self.actions[k][b] for b, _ in played} | {a for a in worth if worth[a] < best}


class _Case:
    """What is known: the (k, a) at which z is zero or positive, and strategies. It must find those of `players`."""

    def __init__(self, zero: set[tuple[int, int]], players: tuple[int, ...]) -> None:
        self.zero, self.players = zero, players
        self.positive: set[tuple[int, int]] = set()
        self.strategies: dict[int, tuple[int, ...]] = {}

    def split(self, game: Labels, k: int, a: int) -> _Case:
        """Returns the case z(k, a) > 0, and becomes the other."""
        if a >= len(game.pays):
            raise ValueError("there is no such action")
        first = _Case(self.zero | {(1 - k, a)}, self.players)
        first.positive, first.strategies = self.positive | {(k, a)}, dict(self.strategies)
        self.zero.add((k, a))
        return first

    def add_sum(self, game: Labels, k: int, weights: dict[int, int]) -> None:
        if sum(weights.values()) or any(a not in game.actions[1 - k] for a in weights):
            raise ValueError("the weights must be on the opponent's actions, and sum to 0")
        terms = {a: w for a, w in weights.items() if (k, a) not in self.zero}
        for column, b in enumerate(game.actions[k]):
            if (k, b) not in self.zero:
                terms[b] = sum(w * game.pays[a][column] for a, w in weights.items())
        if any(coefficient < 0 for coefficient in terms.values()):
            raise ValueError("the sum has a negative term")
        self.zero |= {(k, a) for a in terms if terms[a]}

    def add_point(self, game: Labels, k: int, weights: dict[int, int]) -> None:
        if any(a not in game.actions[k] or w <= 0 for a, w in weights.items()) or math.gcd(*weights.values()) != 1:
            raise ValueError("the weights must be on the player's actions, positive and in lowest terms")
        strategy = tuple(weights.get(a, 0) for a in game.actions[k])
        positive = {(k, a) for a in game.positive(k, strategy)}
        if not positive <= self.positive:
            free = [column for column, b in enumerate(game.actions[k]) if (k, b) not in self.zero]
            best = [game.pays[a] for a in game.actions[1 - k] if (k, a) in self.zero]
            equations = [[1] * len(free)] + [[row[b] - best[0][b] for b in free] for row in best[1:]]
            if positive & self.zero or not has_full_rank(equations):
                raise ValueError("the strategy is not shown to be this point")
        self.zero |= {(1 - k, a) if (k, a) in positive else (k, a) for a in range(len(game.pays))}
        self.positive |= positive
        self.strategies[k] = strategy

    def end(self, game: Labels, goals: set[object]) -> None:
        unplayed = any(all((k, a) in self.zero for a in game.actions[k]) for k in (0, 1))
        known = tuple((k, self.strategies.get(k)) for k in self.players)
        if not (unplayed or self.zero & self.positive or known in goals):
            raise ValueError("this case may hold an equilibrium that is not listed")


def whole(numbers: Sequence[Fraction]) -> tuple[int, ...]:
    """The numbers times their least common denominator, which leaves a distribution in lowest terms."""
    common = math.lcm(*{number.denominator for number in numbers})
    return tuple(number.numerator * (common // number.denominator) for number in numbers)


def has_full_rank(rows: list[list[int]]) -> bool:
    """True only if the columns are independent. Each round of elimination removes the first."""
    for _ in range(len(rows[0])):
        pivot = next((row for row in rows if row[0] % _PRIME), None)
        if pivot is None:
            return False
        others = (row for row in rows if row is not pivot)
        rows = [[(a * pivot[0] - b * row[0]) % _PRIME for a, b in zip(row[1:], pivot[1:])] for row in others]
    return True
