"""Whether a profile of a tree is a sequential equilibrium (Kreps and Wilson, 1982).

It is one if each player's strategy is best at each of their information sets, under beliefs that are the limit of those
of completely mixed profiles that tend to it. With perfect recall it is enough that no single action gains at any set
(Hendon, Jacobsen and Sloth, 1996). A move of chance with probability 0 is taken to be infinitely less likely than any
tremble, so a belief rests on the nodes with the fewest such moves, and play must be rational behind them too.

Near the profile, a node's probability is its `weight` times its `monomial`: the product of the small probabilities of
the unplayed actions on the way to it.

Yes. Give each unplayed action the probability c * eps^k, with c, k > 0. As eps falls, the belief at a set tends to
weight * (the product of the c), on the nodes with the least sum of k. No action may gain under it.

No. Give weights of at least 0 to the actions of some sets. Sum the weighted gains over their nodes, by monomial.
Suppose that every monomial has a positive sum or is a multiple of one that has, and so is negligible. Along any
sequence of trembles the whole sum is then at least a fixed share of the largest monomial. So, in the limit, some action
gains at one of those sets.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from operator import mul
from typing import Any, NamedTuple

from nashcheck.verify.certificates.plain.reading import Table, Vector, require

# The last unplayed move of each player who made one, as indices of `Situations.unplayed`. It tells the earlier ones.
MoveMonomial = tuple[int, ...]
# With a few players this is far more than any proof needs. With many, a monomial has exponentially many divisors.
_MOST_DIVISORS = 10**7


class Situation(NamedTuple):
    """A node of an information set. `gains` has what each action pays there, less what the player's strategy pays."""

    node: int
    weight: Fraction
    monomial: MoveMonomial
    gains: Vector


class Situations(NamedTuple):
    """Each of `unplayed` is a set's name, an action, and the index of its player's unplayed move before it, or 0."""

    sets: dict[str, list[Situation]]
    unplayed: list[tuple[str, int, int]]

    def divisors(self, monomial: MoveMonomial) -> Iterator[MoveMonomial]:
        """Those with one factor fewer."""
        for last in monomial:
            yield tuple(sorted(filter(None, (self.unplayed[i][2] if i == last else i for i in monomial))))


def situations(
    nodes: Sequence[Any], players: int, profile: Mapping[str, Vector], support: Mapping[str, Vector] | None = None
) -> Situations:
    """For a profile that `responses` accepts. A search may measure gains and trembles from another `support`."""
    gains, below = {}, list[Vector]()
    for index in reversed(range(len(nodes))):
        node = nodes[index]
        if len(node) == 1:
            below.append(node[0])
            continue
        chances = node[1] if len(node) == 2 else profile[node[1]]
        after = [below.pop() for _ in chances]
        below.append(after[chances.index(1)] if 1 in chances else [sum(map(mul, chances, own)) for own in zip(*after)])
        if len(node) == 3:
            options = [paid[node[0]] for paid in after]
            earned = sum(map(mul, support[node[1]], options)) if support else below[-1][node[0]]
            gains[index] = [paid - earned for paid in options]

    unplayed, members = {("", 0, 0): 0}, dict[str, list[Any]]()
    waiting = [(0, Fraction(1), (0,) * players)]
    for index, node in enumerate(nodes):
        zeros, weight, last = waiting.pop()
        if len(node) == 2:
            waiting += [(zeros + (not chance), weight * (chance or 1), last) for chance in reversed(node[1])]
        elif len(node) == 3:
            k, name, actions = node
            members.setdefault(name, []).append((index, zeros, weight, last))
            for action in reversed(range(len(actions))):
                if (support or profile)[name][action]:
                    waiting.append((zeros, weight * profile[name][action], last))
                else:
                    move = unplayed.setdefault((name, action, last[k]), len(unplayed))
                    waiting.append((zeros, weight, (*last[:k], move, *last[k + 1 :])))

    sets = {}
    for name, own in members.items():
        fewest = min(zeros for _, zeros, _, _ in own)
        # A factor that all the nodes share changes no belief.
        varying = [k for k in range(players) if len({last[k] for _, zeros, _, last in own if zeros == fewest}) > 1]
        sets[name] = [
            Situation(i, weight * (zeros == fewest), tuple(sorted(last[k] for k in varying if last[k])), gains[i])
            for i, zeros, weight, last in own
        ]
    return Situations(sets, list(unplayed))


def limit_weights(found: Situations, trembles: Mapping[str, Table]) -> dict[str, list[Fraction]]:
    """The product of the c at each node with the least sum of k in its set, and 0 at the others.

    `trembles` has (c, k) for each action of each set with an unplayed one. Those of played actions are not read.
    """
    sizes, orders = [Fraction(1)], [Fraction(0)]
    for name, action, before in found.unplayed[1:]:
        require(action < len(trembles.get(name, ())), f"an unplayed action at {name!r} has no tremble")
        require(len(pair := trembles[name][action]) == 2 and min(pair) > 0, "a tremble needs a positive c and k")
        sizes.append(sizes[before] * pair[0])
        orders.append(orders[before] + pair[1])
    limits = {}
    for name, own in found.sets.items():
        order = {each.monomial: sum(orders[i] for i in each.monomial) for each in own if each.weight}
        least = min(order.values())
        size = {m: math.prod(sizes[i] for i in m) for m in order if order[m] == least}
        limits[name] = [Fraction(size.get(each.monomial, 0) if each.weight else 0) for each in own]
    return limits


def supporting_beliefs(found: Situations, trembles: Mapping[str, Table]) -> dict[str, tuple[Fraction, ...]]:
    """The limit of the beliefs, over each set's nodes in preorder. Raises ValueError if an action gains under them."""
    beliefs = {}
    for name, limits in limit_weights(found, trembles).items():
        weights = [each.weight * limit for each, limit in zip(found.sets[name], limits)]
        for gains in zip(*(each.gains for each in found.sets[name])):
            require(sum(w * gain for w, gain in zip(weights, gains) if gain) <= 0, f"an action gains at {name!r}")
        total = sum(weights)
        beliefs[name] = tuple(weight / total for weight in weights)
    return beliefs


def summed_gains(found: Situations, deviations: Mapping[str, Vector]) -> dict[MoveMonomial, Fraction]:
    sums: dict[MoveMonomial, Fraction] = {}
    for name, weights in deviations.items():
        require(
            name in found.sets and len(weights) == len(found.sets[name][0].gains), f"{name!r} does not fit the game"
        )
        require(min(weights) >= 0, "a deviation has a negative weight")
        for each in found.sets[name]:
            if each.weight:
                sums[each.monomial] = sums.get(each.monomial, 0) + each.weight * sum(map(mul, weights, each.gains))
    return sums


def refute_beliefs(found: Situations, deviations: Mapping[str, Vector]) -> None:
    """Raises ValueError unless, under all consistent beliefs, an action gains at one of these sets."""
    sums, steps = summed_gains(found, deviations), 0
    require(sums, "no information set is named")
    covered = {monomial for monomial, gain in sums.items() if gain > 0}
    for monomial in sorted(sums):
        level = {monomial}
        while covered.isdisjoint(level):
            level = {divisor for each in level for divisor in found.divisors(each)}
            require(level, "the deviations do not gain under all consistent beliefs")
            steps += len(level)
            require(steps <= _MOST_DIVISORS, "the proof is too large to check")
        covered.add(monomial)
