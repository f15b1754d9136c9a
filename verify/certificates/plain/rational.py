"""Gaps in a matrix game, and in a symmetric game that is given by counts."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from itertools import accumulate, combinations_with_replacement, repeat
from operator import mul
from typing import Any, NamedTuple

from nashcheck.verify.certificates.plain.reading import Counts, Table, Vector, require


class Standing(NamedTuple):
    """How one player fares at a profile."""

    payoff: Fraction
    gap: Fraction
    best_action: int


def whole_weights(strategy: Vector, actions: int) -> tuple[dict[int, int], int]:
    """The chances of the actions in use, as integers over one denominator. That spares long sums their gcds."""
    ratios = [probability.as_integer_ratio() for probability in strategy]
    total = math.lcm(*{bottom for _, bottom in ratios})
    weights = {action: top * (total // bottom) for action, (top, bottom) in enumerate(ratios) if top}
    proper = len(ratios) == actions and sum(weights.values()) == total and min(weights.values()) > 0
    require(proper, "a strategy is not a probability distribution over the player's actions")
    return weights, total


def action_totals(
    table: Sequence[Fraction | int], shape: Sequence[int], k: int, weights: Sequence[Mapping[int, int]]
) -> tuple[list[int], int]:
    """What each action of player k earns against the others' whole `weights`, as integers over one denominator."""
    others, stride = {0: 1}, math.prod(shape[k + 1 :])
    for j, own in enumerate(weights):
        if j != k:
            step = math.prod(shape[j + 1 :])
            others = {at + a * step: w * v for at, w in others.items() for a, v in own.items()}
    columns: list[Any] = [table[at : at + shape[k] * stride : stride] for at in others]
    common = 1
    if type(table[0]) is not int:
        common = math.lcm(*{entry.denominator for column in columns for entry in column})
        columns = [[entry.numerator * (common // entry.denominator) for entry in column] for column in columns]
    return [sum(map(mul, others.values(), row)) for row in zip(*columns)], common


def standings(tables: Table, shape: Sequence[int], profile: Table) -> list[Standing]:
    """In the game with these `tables` of a Matrix."""
    require(len(profile) == len(shape), "the profile needs one strategy for each player")
    weights, totals = zip(*map(whole_weights, profile, shape))
    result = []
    for k, table in enumerate(tables):
        values, common = action_totals(table, shape, k, weights)
        own = sum(values[action] * weight for action, weight in weights[k].items())
        best = max(values)
        denominator = common * math.prod(totals)
        gain = best * totals[k] - own
        result.append(Standing(Fraction(own, denominator), Fraction(gain, denominator), values.index(best)))
    return result


def shared_payoff(
    game: Counts, x: Sequence[Any], reduced: Callable[[Any], Any] = Fraction, sign: Callable[[Any], Any] = Fraction
) -> Any:
    """What each player gets if all play x, which must be an equilibrium. The two functions serve irrational numbers.

    The m opponents have the counts c with chance m! times the product over the actions of x^c / c!.
    """
    m, actions = len(game.players) - 1, len(game.tables)
    proper = len(x) == actions and sign(sum(x) - 1) == 0 and min(map(sign, x)) >= 0
    require(proper, "the strategy is not a probability distribution over the actions")
    powers = [list(accumulate(repeat(p, m), lambda power, q: reduced(power * q), initial=p**0)) for p in x]
    values = [p * 0 for p in x]
    for cuts, payoffs in zip(combinations_with_replacement(range(m + 1), actions - 1), zip(*game.tables)):
        counts = [high - low for low, high in zip((0, *cuts), (*cuts, m))]
        factors = [own[c] for own, c in zip(powers, counts) if c]
        if all(factor != 0 for factor in factors):
            chance = math.factorial(m) // math.prod(map(math.factorial, counts)) * math.prod(factors)
            values = [value + chance * payoff for value, payoff in zip(values, payoffs)]
    earned = reduced(sum(p * reduced(value) for p, value in zip(x, values)))
    require(all(sign(value - earned) <= 0 for value in values), "a player gains by deviating")
    return earned
