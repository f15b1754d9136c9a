"""Deviations under average reward where only the rewards are formulas, so that play may have several closed classes.

From each state a policy earns P* r on average, for the Cesàro limit P* of the powers of its chain P. That is the
projection R (Lᵀ R)⁻¹ Lᵀ, where R and L span the right and left null spaces of I - P. Some pure stationary policy is a
best response from every state (Puterman, 1994, appendix A.4 and section 9.1), and all of those are tried.
"""

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import chain, product
from typing import TypeAlias

import numpy as np
import sympy

from nashcheck.core.programs.arithmetic import Constant
from nashcheck.core.programs.symbols import SYMBOLS
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.verify.algebra.polynomials import POSITIVE
from nashcheck.verify.equilibria.parametric.deviations import Actions, Gain
from nashcheck.verify.equilibria.parametric.space import Inequality, ParameterSpace

# Of all players together. Two who remember a round have 64 with two actions each. Each takes a few milliseconds.
_MOST_POLICIES, _MOST_STATES = 256, 12
Strategies: TypeAlias = Sequence[Sequence[Constant]]


def can_try_every_policy(game: StochasticGame, strategies: Strategies) -> bool:
    players, chances = len(game.players), chain(game.entries()[1], *strategies)
    policies = sum(math.prod(game.layout.sizes[k::players]) for k in range(players))
    is_small = policies <= _MOST_POLICIES and len(game.states) <= _MOST_STATES
    return game.criterion.averages and is_small and all(SYMBOLS.constant(chance).is_Rational for chance in chances)


class MultichainDeviations:
    """From `strategies`, one for each decision point. `payoffs` are theirs from the start."""

    def __init__(self, space: ParameterSpace, game: StochasticGame, strategies: Strategies) -> None:
        self._space, self._game, self._strategies = space, game, strategies
        self._start = sympy.Matrix([[dict(game.start).get(s, 0) for s in range(len(game.states))]])
        self._own = self._averages(strategies)
        self.payoffs = list(map(space.ratios.constant, self._start * self._own))

    def gains(self) -> tuple[list[Gain], list[Gain]]:
        """Those that decide from the start, and those that decide from every state."""
        found = sorted(self._deviations(), key=lambda deviation: len(deviation[0]))
        from_start = [(actions, (self._start * gains)[0]) for actions, gains in found]
        from_each = [(actions, gain) for actions, gains in found for gain in gains]
        return list(self._binding(from_start)), list(self._binding(from_start + from_each))

    def _deviations(self) -> Iterator[tuple[Actions, sympy.Matrix]]:
        """Each pure policy, by the actions that it changes, with what it gains from each state."""
        points, players = self._game.layout.points, len(self._game.players)
        for player in range(players):
            own = range(player, len(points), players)
            for policy in product(*(range(len(points[i].actions)) for i in own)):
                changes = {i: a for i, a in zip(own, policy, strict=True) if self._strategies[i][a] != 1}
                changed = [
                    [int(a == changes[i]) for a in range(len(x))] if i in changes else x
                    for i, x in enumerate(self._strategies)
                ]
                actions = tuple((points[i], points[i].actions[a]) for i, a in changes.items())
                yield actions, (self._averages(changed) - self._own)[:, player]

    def _binding(self, deviations: Sequence[tuple[Actions, sympy.Expr]]) -> Iterator[Gain]:
        """Less those that pay only where an earlier one does."""
        space, region = self._space, self._space.allowed
        for actions, formula in deviations:
            amount = space.ratios.constant(formula)
            if space.where(region, (unprofitable := Inequality([amount.top, amount.bottom])).product, POSITIVE):
                yield Gain(actions, amount, unprofitable)
                region = space.narrowed(region, unprofitable)

    def _averages(self, strategies: Strategies) -> sympy.Matrix:
        """By state and player."""
        states, players = self._game.states, len(self._game.players)
        self._space.budget.tick(300 * len(states) ** 2)
        system, rewards = sympy.eye(len(states)), sympy.zeros(len(states), players)
        rows = [SYMBOLS.vector(map(SYMBOLS.constant, x)) for x in strategies]
        for s, state in enumerate(states):
            joint = reduce(np.multiply.outer, rows[s * players : (s + 1) * players])
            for chance, outcomes, earned in zip(joint.flat, state.outcomes, state.expected_rewards, strict=True):
                rewards[s, :] += chance * sympy.Matrix([earned])
                for outcome in outcomes:
                    system[s, outcome.next] -= chance * outcome.probability
        right, left = (sympy.Matrix.hstack(*each.nullspace()) for each in (system, system.T))
        return right * (left.T * right).inv() * left.T * rewards
