"""Between behaviour strategies and realisation plans (von Stengel, 1996). A partial profile leaves out some sets."""

import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

from flint import fmpq

from nashcheck.games.layout import Behaviour, Strategy, pure
from nashcheck.games.trees.game import TreeGame
from nashcheck.games.trees.nodes import End
from nashcheck.games.trees.sequence_form import NO_MOVE
from nashcheck.verify.certificates.chain_values import rational
from nashcheck.verify.certificates.plain.claims import allowed_gap

# An irrational probability is rounded to this many digits more than the allowed gap needs.
_SPARE_DIGITS = 40


def pass_cost(game: TreeGame) -> int:
    """The work of one exact pass over the tree for each player."""
    return 100 + 5 * len(game.nodes) * len(game.players)


def digits_needed(game: TreeGame) -> int:
    columns = list(zip(*(node.payoffs for node in game.nodes if isinstance(node, End)), strict=True))
    fineness = max((max(column) - min(column)) / allowed_gap(column) for column in columns)
    return _SPARE_DIGITS + int(math.log10(1 + int(fineness)))


def plan_of(game: TreeGame, profile: Mapping[str, Sequence[Fraction]]) -> list[Fraction]:
    """The weight of each slot, and last that of NO_MOVE. Where the profile says nothing, play is uniform."""
    plan: list[Fraction] = []
    for (_, name, actions), before in zip(game.information_sets, game.sequence_form.before, strict=True):
        reach = Fraction(1) if before == NO_MOVE else plan[before]
        plan += [reach and reach * p for p in profile.get(name) or [Fraction(1, len(actions))] * len(actions)]
    return [*plan, Fraction(1)]


def plans_by_player(game: TreeGame, profile: Mapping[str, Sequence[Fraction]]) -> tuple[Strategy, ...]:
    plan, found = plan_of(game, profile), [list[Fraction]() for _ in game.players]
    for index, each in enumerate(game.information_sets):
        found[each.player] += [plan[slot] for slot in game.sequence_form.slots(index)]
    return tuple(map(tuple, found))


def behaviour_of(game: TreeGame, plan: Sequence[Fraction]) -> Behaviour:
    """At the sets that their own players play toward. No other choice changes what anyone can earn."""
    found = {}
    for index, each in enumerate(game.information_sets):
        weights = [plan[slot] for slot in game.sequence_form.slots(index)]
        if any(weights):
            total = sum(weights)
            found[each.name] = tuple(weight / total for weight in weights)
    return found


def mixed_plan(game: TreeGame, strategies: Iterable[Iterable[frozenset[int]]], mixed: Iterable[Any]) -> list[Any]:
    """The weight of each slot under a mixture of each player's reduced strategies, in any kind of number."""
    plan: list[Any] = [0] * game.layout.starts[-1]
    for own, chances in zip(strategies, mixed, strict=True):
        for strategy, chance in zip(own, chances, strict=True):
            for slot in strategy - {NO_MOVE} if chance else ():
                plan[slot] += chance
    return plan


def with_best_replies(game: TreeGame, partial: Behaviour) -> Behaviour:
    """The whole profile, with a best reply at each missing set. A tie goes to what is best against uniform play."""
    form, sets = game.sequence_form, game.information_sets
    missing = {each.player for each in sets if each.name not in partial}
    worths = []
    for profile in (partial, {}):
        plan = list(map(rational, plan_of(game, profile)))
        worth = [fmpq(0)] * len(plan)
        for sequences, _, payoffs in form.outcomes:
            for k in missing:
                others = [plan[sequence] for j, sequence in enumerate(sequences) if j != k]
                if all(others):
                    worth[sequences[k]] += math.prod(others, start=rational(payoffs[k]))
        worths.append(worth)
    found = dict(partial)
    for index in reversed(range(len(sets))):
        name, slots = sets[index].name, form.slots(index)
        if name not in found:
            options = [[worth[slot] for worth in worths] for slot in slots]
            found[name] = pure(options.index(max(options)), len(slots))
        for slot, chance in zip(slots, found[name], strict=True):
            for worth in worths if chance else ():
                worth[form.before[index]] += rational(chance) * worth[slot]
    return {each.name: found[each.name] for each in sets}
