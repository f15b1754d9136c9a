"""Farkas's alternative, and what it tells of polytopes of strategies that are given by their corners."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from operator import mul
from typing import NamedTuple, TypeAlias

from nashcheck.core.budget import Budget
from nashcheck.games.layout import Strategy, pure
from nashcheck.verify.equilibria.tableau import Tableau

Polytope: TypeAlias = tuple[Strategy, ...]
# A product of polytopes: one for each decision point, or for each player.
Box: TypeAlias = tuple[Polytope, ...]


class Alternative(NamedTuple):
    """The `weights` are on the columns if the system is `solvable`, and otherwise on the rows."""

    solvable: bool
    weights: tuple[Fraction, ...]


def farkas(rows: Sequence[Sequence[Fraction | int]], worth: Sequence[Fraction | int], budget: Budget) -> Alternative:
    """Either z ≥ 0 with sum 1, rows·z ≤ 0 and worth·z > 0, or y ≥ 0 with y·rows ≥ worth."""
    width = len(worth)
    budget.tick(20 + (2 + len(rows)) * width)
    *scales, unit = (math.lcm(*(entry.denominator for entry in row)) for row in (*rows, worth))
    whole = [[int(entry * scale) for entry in row] for row, scale in zip(rows, scales, strict=True)]
    tableau = Tableau([*whole, [1] * width], budget, bounds=[0] * len(rows) + [1])
    costs = tableau.minimise({j: -int(entry * unit) for j, entry in enumerate(worth)})
    point = tableau.point()[:width]
    if sum(map(mul, worth, point)) > 0:
        return Alternative(True, tuple(Fraction(entry, tableau.det) for entry in point))
    prices = dict(zip(tableau.nonbasic, costs, strict=True))
    duals = (Fraction(prices.get(width + i, 0) * scale, tableau.det * unit) for i, scale in enumerate(scales))
    return Alternative(False, tuple(duals))


def meet(first: Polytope, second: Polytope, budget: Budget) -> bool:
    budget.tick(5 + len(first) + len(second))
    if not set(first).isdisjoint(second):
        return True
    rows = []
    for own, other in zip(zip(*first, strict=True), zip(*second, strict=True), strict=True):
        budget.tick(len(first) + len(second))
        if max(own) < min(other) or max(other) < min(own):
            return False
        rows.append([*own, *(-p for p in other)])
    # Plans need not sum to 1, so the two sides' weights are made to agree.
    rows.append([Fraction(1)] * len(first) + [Fraction(-1)] * len(second))
    return farkas([*rows, *([-p for p in row] for row in rows)], [1] * len(rows[0]), budget).solvable


def hull(points: Iterable[Strategy], budget: Budget) -> Polytope:
    """Those that are not mixtures of the others, in a fixed order."""
    kept = sorted(set(points), reverse=True)
    for point in kept[1:-1]:
        if meet((point,), tuple(other for other in kept if other != point), budget):
            kept.remove(point)
    return tuple(kept)


def dot(first: Sequence[Fraction], second: Sequence[Fraction]) -> Fraction:
    return sum(map(mul, first, second), Fraction(0))


def simplex(size: int) -> Polytope:
    return tuple(pure(action, size) for action in range(size))


def centre(polytope: Polytope) -> Strategy:
    return tuple(sum(own, Fraction(0)) / len(polytope) for own in zip(*polytope, strict=True))


def halves(polytope: Polytope, heights: Sequence[Fraction], budget: Budget) -> list[Polytope]:
    """The two sides of an affine function that has these values, of both signs, at the corners."""
    corners = list(zip(polytope, heights, strict=True))
    crossings = [
        tuple((high * p - low * q) / (high - low) for p, q in zip(below, above, strict=True))
        for below, low in corners
        for above, high in corners
        if low < 0 < high
    ]
    return [hull([*crossings, *(x for x, height in corners if side * height >= 0)], budget) for side in (1, -1)]


def within(inner: Box, outer: Box, budget: Budget) -> bool:
    return all(meet((x,), big, budget) for small, big in zip(inner, outer, strict=True) for x in small)


def is_point(box: Box) -> bool:
    return all(len(own) == 1 for own in box)


def largest(boxes: Iterable[Box], budget: Budget) -> list[Box]:
    """The same union, without a box that lies in another, and with segments that continue each other joined."""
    distinct, kept = dict.fromkeys(boxes), list[Box]()
    waiting = [box for box in reversed(distinct) if not is_point(box)]
    while waiting:
        box = waiting.pop()
        if any(within(box, other, budget) for other in kept):
            continue
        for other in kept:
            at, *more = (i for i, own in enumerate(box) if own != other[i])
            touching = not more and meet(box[at], other[at], budget)
            if touching and len(ends := hull(box[at] + other[at], budget)) == 2:
                waiting.append((*box[:at], ends, *box[at + 1 :]))
        kept = [*(other for other in kept if not within(other, box, budget)), box]
    return kept + [box for box in distinct if is_point(box) and not any(within(box, other, budget) for other in kept)]
