"""The shape of a two-player equilibrium set, from its extreme equilibria."""

from collections.abc import Sequence
from itertools import product

from nashcheck.core.budget import Budget
from nashcheck.games.layout import Profile, Strategy
from nashcheck.verify.equilibria.solution import Product

# A component with more extreme equilibria is given as a product, if it is one.
MOST_LISTED_PAIRS = 1000


def sides_of(profiles: Sequence[Profile]) -> tuple[tuple[Strategy, ...], tuple[Strategy, ...]]:
    """Each player's distinct strategies."""
    return tuple(dict.fromkeys(x for x, _ in profiles)), tuple(dict.fromkeys(y for _, y in profiles))


def large_products(
    profiles: Sequence[Profile], components: Sequence[Sequence[int]], *, interchangeable: bool
) -> tuple[Product, ...]:
    """In a constant-sum game equilibria are `interchangeable`. Elsewhere a product needs all its pairs listed."""
    products = []
    for index, members in enumerate(components):
        if len(members) ** 2 > MOST_LISTED_PAIRS:
            found = Product(index, sides_of([profiles[member] for member in members]))
            if found.pairs > MOST_LISTED_PAIRS and (interchangeable or found.pairs == len(members)):
                products.append(found)
    return tuple(products)


def connected_components(profiles: Sequence[Profile]) -> tuple[tuple[int, ...], ...]:
    """A segment of equilibria joins two that share a strategy, and all connections are of that kind."""
    sharing: dict[tuple[int, Strategy], list[int]] = {}
    for index, profile in enumerate(profiles):
        for key in enumerate(profile):
            sharing.setdefault(key, []).append(index)
    unseen = set(range(len(profiles)))
    components = []
    for start in range(len(profiles)):
        if start in unseen:
            unseen.remove(start)
            members = [start]
            for index in members:
                for key in enumerate(profiles[index]):
                    fresh = unseen.intersection(sharing.pop(key, ()))
                    unseen -= fresh
                    members += fresh
            components.append(tuple(sorted(members)))
    return tuple(components)


def nash_subsets(profiles: Sequence[Profile], budget: Budget | None = None) -> list[tuple[list[Strategy], ...]]:
    """The maximal products X × Y × ... within the list, whose convex hulls multiply to equilibria.

    From the extreme equilibria of two players, their union is the equilibrium set.
    """
    if profiles and len(profiles[0]) == 1:
        return [([x for (x,) in profiles],)]
    numbers: dict[Profile, int] = {}
    partners: dict[Strategy, set[int]] = {}
    for profile in profiles:
        partners.setdefault(profile[0], set()).add(numbers.setdefault(profile[1:], len(numbers)))
    budget, closed = budget or Budget(), set[frozenset[int]]()
    for rests in map(frozenset, partners.values()):
        budget.tick(len(closed) * (1 + len(rests) // 10))
        closed |= {rests & other for other in closed if rests & other} | {rests}
    listed, found = list(numbers), dict[frozenset[int], tuple[list[Strategy], ...]]()
    for rests in sorted(closed, key=sorted):
        budget.tick(len(partners) + 10 * len(rests))
        for others in nash_subsets([listed[j] for j in sorted(rests)], budget):
            needed = rests if len(others) == 1 else frozenset(numbers[rest] for rest in product(*others))
            found[needed] = ([x for x, own in partners.items() if own >= needed], *others)
    return list(found.values())
