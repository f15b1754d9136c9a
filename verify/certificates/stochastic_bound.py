"""The checker for policies of stochastic games. It uses the standard library and nothing else.

For any vector h, let d(s, a) be the reward of action a plus the (discounted) expected h of the next state, minus h(s).
No policy earns more per step than the largest d, and the player's own earns at least the least of its averages of d.
This needs no linear solve and no unichain assumption, so a policy and h make a whole certificate.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import product
from typing import NamedTuple, Protocol, TypeAlias

# `policy[s][k]` is player k's strategy in state s.
ByState: TypeAlias = Sequence[Sequence[Sequence[Fraction]]]


class StateLike(Protocol):
    @property
    def shape(self) -> Sequence[int]: ...
    @property
    def expected_rewards(self) -> Sequence[Sequence[Fraction]]: ...
    @property
    def outcomes(self) -> Sequence[Sequence[tuple[int, Fraction, object]]]: ...


class Bound(NamedTuple):
    """One player's payoff from the first state, and every best response's, lie between `low` and `high`.

    Their difference bounds the gap from every state. `excess[s][a]` is d(s, a).
    """

    low: Fraction
    high: Fraction
    excess: list[list[Fraction]]


def bounds(
    states: Sequence[StateLike], discount: Fraction | None, policy: ByState, potentials: Sequence[Sequence[Fraction]]
) -> list[Bound]:
    """`potentials[k]` is player k's h."""
    players = range(len(states[0].shape))
    if len(policy) != len(states) or [len(h) for h in potentials] != [len(states)] * len(players):
        raise ValueError("the policy and the potentials need an entry for each state and player")
    gamma = Fraction(1) if discount is None else discount
    # Sums run over integers with a common denominator, which spares them a gcd at every term.
    scaled = list(map(_common_denominator, potentials))
    excess: list[list[list[Fraction]]] = [[] for _ in players]
    own: list[list[Fraction]] = [[] for _ in players]
    for s, (state, profile) in enumerate(zip(states, policy, strict=True)):
        if list(map(len, profile)) != list(state.shape) or any(sum(row) != 1 or min(row) < 0 for row in profile):
            raise ValueError("a strategy is not a probability distribution over the player's actions")
        weights = list(map(_common_denominator, profile))
        totals = [[Fraction(0)] * count for count in state.shape]
        cells = product(*map(range, state.shape))
        for cell, rewards, outcomes in zip(cells, state.expected_rewards, state.outcomes, strict=True):
            chances, unit = _common_denominator([chance for _, chance, _ in outcomes])
            for k in players:
                if weight := math.prod([weights[j][0][cell[j]] for j in players if j != k]):
                    h, scale = scaled[k]
                    onward = sum([chance * h[to] for chance, (to, _, _) in zip(chances, outcomes, strict=True)])
                    later = Fraction(gamma.numerator * onward, gamma.denominator * unit * scale)
                    totals[k][cell[k]] += (rewards[k] + later) * weight
        for k in players:
            others = math.prod(weights[j][1] for j in players if j != k)
            excess[k].append([total / others - potentials[k][s] for total in totals[k]])
            own[k].append(sum((p * d for p, d in zip(profile[k], excess[k][s], strict=True)), Fraction(0)))

    result = []
    for k in players:
        low, high = min(own[k]), max(map(max, excess[k]))
        if discount is not None:
            low, high = (potentials[k][0] + rate / (1 - discount) for rate in (low, high))
        result.append(Bound(low, high, excess[k]))
    return result


def _common_denominator(numbers: Sequence[Fraction]) -> tuple[list[int], int]:
    ratios = [number.as_integer_ratio() for number in numbers]
    common = math.lcm(*{bottom for _, bottom in ratios})
    return [top * (common // bottom) for top, bottom in ratios], common
