"""Sets of equilibria in words, such as "L with at most 1/4, else R".

Payoffs are linear in each player's strategy, or in a tree their realisation plan. So if all combinations of some
strategies of each player are equilibria, all combinations of their mixtures are.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import product
from typing import cast

from nashcheck.core.budget import Budget
from nashcheck.core.words import number
from nashcheck.games.base import AnyGame
from nashcheck.games.layout import Behaviour, Profile
from nashcheck.games.trees.game import TreeGame
from nashcheck.verify.certificates.equilibrium import Equilibrium
from nashcheck.verify.equilibria.refinements.polytopes import Box, Polytope, hull, largest, meet, within
from nashcheck.verify.equilibria.solution import EquilibriumFamily, Solution
from nashcheck.verify.equilibria.trees.plans import behaviour_of, plan_of, plans_by_player
from nashcheck.verify.equilibria.two_players.components import nash_subsets

# Past so many actions that vary, a polytope is given by its corners, without a search for bounds that describe it.
_MOST_BOUNDED_ACTIONS = 8


def is_rational(game: AnyGame, found: Equilibrium) -> bool:
    return not found.gap and all(isinstance(p, Fraction) for own in game.layout.strategies(found.profile) for p in own)


def nash_boxes(solution: Solution, budget: Budget) -> list[tuple[Box, list[int]]]:
    """The largest products of each player's polytope that the rational equilibria span, with those at their corners."""
    game, listed = solution.game, dict[Profile, int]()
    for index, found in enumerate(solution.equilibria):
        budget.tick(10 * game.layout.starts[-1] + len(listed))
        if is_rational(game, found) and not found.sample:
            listed[_by_player(game, found)] = index
    subsets = nash_subsets(list(listed), budget)
    if len(game.players) == 2 and not isinstance(game, TreeGame) and solution.complete:  # All are extreme already.
        boxes = [tuple(tuple(sorted(own, reverse=True)) for own in subset) for subset in subsets]
    else:
        boxes = largest((tuple(hull(own, budget) for own in subset) for subset in subsets), budget)
    return [(box, sorted(listed[corner] for corner in product(*box) if corner in listed)) for box in boxes]


def _by_player(game: AnyGame, found: Equilibrium) -> Profile:
    if isinstance(game, TreeGame):
        return plans_by_player(game, cast(Behaviour, found.profile))
    return cast(Profile, found.profile)


def by_decision_point(solution: Solution, members: Iterable[int], budget: Budget) -> Box:
    """The hull of these equilibria at each decision point. It is empty at a set that their own moves rule out."""
    game, profiles = solution.game, [solution.equilibria[index].profile for index in members]
    if not isinstance(game, TreeGame):
        return tuple(tuple(sorted(set(own), reverse=True)) for own in zip(*profiles, strict=True))
    reached = [behaviour_of(game, plan_of(game, cast(Behaviour, profile))) for profile in profiles]
    return tuple(hull((own[at.name] for own in reached if at.name in own), budget) for at in game.information_sets)


def with_families(solution: Solution, budget: Budget) -> Solution:
    """With three or more players, the samples that a family has inside it are left out."""
    game, boxes = solution.game, nash_boxes(solution, budget)
    kept = set(range(len(solution.equilibria)))
    if len(game.players) > 2:
        for index in kept.difference(*(members for _, members in boxes)):
            if is_rational(game, found := solution.equilibria[index]):
                point = tuple(zip(_by_player(game, found)))
                kept -= {index} if any(within(point, box, budget) for box, _ in boxes) else set()
        if not any(solution.equilibria[i].subgame_perfect for i in kept):
            kept |= {i for i, found in enumerate(solution.equilibria) if found.subgame_perfect}
    position, families = {index: new for new, index in enumerate(sorted(kept))}, []
    for box, members in boxes:
        if len(members) > 1:
            parts, listed = by_decision_point(solution, members, budget), tuple(position[i] for i in members)
            families.append(EquilibriumFamily(listed, description(game, parts, tied_players(game, parts, box, budget))))
    solution = having(solution, families)
    if len(game.players) <= 2:
        return solution
    groups = joined_up([(box, [position[i] for i in members]) for box, members in boxes], len(kept), budget)
    return replace(solution, equilibria=tuple(solution.equilibria[i] for i in position), components=groups)


def having(solution: Solution, families: Iterable[EquilibriumFamily]) -> Solution:
    return replace(solution, find_families=partial(tuple, sorted(families, key=lambda family: family.equilibria)))


def joined_up(boxes: Sequence[tuple[Box, Sequence[int]]], listed: int, budget: Budget) -> tuple[tuple[int, ...], ...]:
    """The indices of a list, grouped by the boxes that have them as corners, and by which of those meet."""
    groups = [{index} for index in range(listed)]
    for position, (box, members) in enumerate(boxes):
        linked = set(members)
        for other, its in boxes[:position]:
            if all(meet(*pair, budget) for pair in zip(box, other, strict=True)):
                linked.update(its)
        merged = set().union(*(group for group in groups if group & linked))
        groups = [*(group for group in groups if not group & linked), merged]
    return tuple(sorted(tuple(sorted(group)) for group in groups if group))


def tied_players(game: AnyGame, parts: Box, plans: Box, budget: Budget) -> list[int]:
    """Those whose `plans` do not leave their choices among the `parts` of each information set independent."""
    if not isinstance(game, TreeGame):
        return []
    tied = []
    for k, corners in enumerate(plans):
        own = {at.name: part for at, part in zip(game.information_sets, parts, strict=True) if at.player == k and part}
        for strategies in product(*own.values()):
            budget.tick(10 * game.layout.starts[-1])
            if plans_by_player(game, dict(zip(own, strategies, strict=True)))[k] not in corners:
                tied.append(k)
                break
    return tied


def description(game: AnyGame, box: Box, tied: Sequence[int] = ()) -> tuple[str, ...]:
    """A clause for each player. The `tied` players' choices at different information sets vary together."""
    clauses = []
    for k, player in enumerate(game.players):
        points = [(at, part) for at, part in zip(game.layout.points, box, strict=True) if at.player == k]
        points = [(at, part) for at, part in points if len(at.actions) > 1]
        said = [f"at {at.place}, " * (len(points) > 1) + in_words(at.actions, part) for at, part in points if part]
        said += ["but together, only as a mixture of the listed plans"] * (k in tied)
        if said:
            who = f"player {player}" if player.isdigit() else player
            clauses.append(f"{who} plays{':' * (len(points) > 1)} {'; '.join(said)}")
    return tuple(clauses)


def in_words(actions: Sequence[str], polytope: Polytope) -> str:
    bounds = {a: (min(own), max(own)) for a, own in enumerate(zip(*polytope, strict=True)) if any(own)}
    if len(polytope) == 1:
        mixed = ", ".join(f"{actions[a]}: {number(p)}" for a, (p, _) in bounds.items())
        return f"({mixed})" if len(bounds) > 1 else actions[next(iter(bounds))]
    if len(polytope) == len(bounds) == sum(1 in corner for corner in polytope):
        return f"any mixture of {_listed(actions[a] for a in bounds)}"
    if not _is_given_by(bounds, polytope):
        return f"any mixture of {_listed(in_words(actions, (corner,)) for corner in polytope)}"
    # A bound that the others imply is dropped, those of the last actions first. A fixed probability is always said.
    for a, (low, high) in reversed(list(bounds.items())):
        least, most = (1 - sum(own[side] for b, own in bounds.items() if b != a) for side in (1, 0))
        if low < high:
            bounds[a] = (Fraction(0) if low <= least else low, Fraction(1) if high >= most else high)
    said = [f"{actions[a]} with {_range(*own)}" for a, own in bounds.items() if own != (0, 1)]
    free = [actions[a] for a, own in bounds.items() if own == (0, 1)]
    rest = [f"else {' or '.join(free)}"] if free else ["and nothing else"] * (len(bounds) < len(actions))
    return ", ".join(said + rest)


def _is_given_by(bounds: Mapping[int, tuple[Fraction, Fraction]], polytope: Polytope) -> bool:
    """Whether each corner of the strategies within these bounds is one of the polytope's."""
    if math.prod(len(set(own)) for own in bounds.values()) > 2**_MOST_BOUNDED_ACTIONS:
        return False
    corners = {tuple(corner[a] for a in bounds) for corner in polytope}
    for ends in product(*map(set, bounds.values())):
        for i, (low, high) in enumerate(bounds.values()):
            rest = ends[i] + 1 - sum(ends)
            if low <= rest <= high and (*ends[:i], rest, *ends[i + 1 :]) not in corners:
                return False
    return True


def _range(low: Fraction, high: Fraction) -> str:
    if low == high:
        return number(low)
    if low and high < 1:
        return f"between {number(low)} and {number(high)}"
    return f"at least {number(low)}" if low else f"at most {number(high)}"


def _listed(phrases: Iterable[str]) -> str:
    *first, last = phrases
    return f"{', '.join(first)} and {last}"
