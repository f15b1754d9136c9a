"""Exact values and best responses in Markov decision processes, multichain ones included (Puterman, 1994, 9.2)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import product
from typing import NamedTuple

from flint import fmpq

from nashcheck.core.budget import Budget
from nashcheck.core.numbers import Extended, nearest_float
from nashcheck.games.layout import Policy
from nashcheck.games.stochastic.criterion import Criterion
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.verify.certificates.chain_values import (
    Chances,
    Number,
    Vector,
    chain_values,
    expected,
    fraction,
    fractions,
    rational,
)
from nashcheck.verify.certificates.plain.stochastic_bound import Options, keep_lasting


class Move(NamedTuple):
    reward: Number
    chances: dict[int, Number]

    def onward(self, values: Vector) -> Number:
        return expected(self.chances, values)


def moves_against(game: StochasticGame, policy: Policy, player: int) -> list[list[Move]]:
    """The process that one player faces while the others keep to `policy`."""
    process = []
    for state in game.states:
        rows = [list(map(rational, row)) for row in policy[state.name]]
        rows[player] = [fmpq(1)] * len(rows[player])
        rewards, chances = [fmpq(0)] * len(rows[player]), [dict[int, Number]() for _ in rows[player]]
        cells = zip(product(*map(range, state.shape)), map(math.prod, product(*rows)), strict=True)
        for (cell, weight), paid, outcomes in zip(cells, state.expected_rewards, state.outcomes, strict=True):
            if weight != 0:
                own = chances[cell[player]]
                rewards[cell[player]] += weight * rational(paid[player])
                for to, chance, _ in outcomes:
                    own[to] = own.get(to, 0) + weight * rational(chance)
        process.append(list(map(Move, rewards, chances)))
    return process


def evaluate(chain: Sequence[Move], criterion: Criterion, budget: Budget | None = None) -> tuple[Vector, Vector]:
    """`chain_values` for the chain's own rewards. `fraction` reads the numbers."""
    chances, rewards = [move.chances for move in chain], [move.reward for move in chain]
    return chain_values(chances, [rewards], criterion, budget or Budget())[0]


def _payoffs(gains: Vector, potentials: Vector, criterion: Criterion) -> list[Number | None]:
    """From each state, given what `evaluate` returns. None is the total of play that may never end."""
    if criterion.totals:
        return [total if gain == 0 else None for gain, total in zip(gains, potentials, strict=True)]
    return list(gains)


def payoffs_of(values: tuple[Vector, Vector], criterion: Criterion) -> list[Extended]:
    return [-math.inf if payoff is None else fraction(payoff) for payoff in _payoffs(*values, criterion)]


def optimise(
    process: Sequence[Sequence[Move]], criterion: Criterion, start: Sequence[int]
) -> tuple[list[Extended], list[int]]:
    """The best payoff from each state and a pure policy for it, by policy iteration (Howard, 1960) from `start`."""
    values, actions = best_response(process, criterion, start, Budget())
    return payoffs_of(values, criterion), actions


def best_response(
    process: Sequence[Sequence[Move]], criterion: Criterion, start: Sequence[int], budget: Budget
) -> tuple[tuple[Vector, Vector], list[int]]:
    """As `optimise`, with the values as `evaluate` returns them."""
    actions, gamma = list(start), rational(criterion.gamma)
    while True:
        gains, potentials = evaluate([moves[a] for moves, a in zip(process, actions, strict=True)], criterion, budget)
        # Reaching a better recurrent class comes first; biases only break ties.
        varied = gamma == 1 and any(gain != gains[0] for gain in gains)
        reach = [[move.onward(gains) if varied else 0 for move in moves] for moves in process]
        better = _improved(actions, reach)
        if better == actions:
            worth = []
            for moves, first in zip(process, reach, strict=True):
                budget.tick()
                scores = (move.reward + move.onward(potentials) * gamma for move in moves)
                worth.append(list(zip(first, scores, strict=True)))
            better = _improved(actions, worth)
        if better == actions and criterion.free_loops:
            # One more turn of a loop changes nothing, but looping for ever earns 0, which beats a negative total.
            loops: Options = [
                {a: move.chances for a, move in enumerate(moves) if total < 0 and move.reward == 0}
                for moves, total in zip(process, potentials, strict=True)
            ]
            keep_lasting(loops)
            better = [min(own, default=a) for own, a in zip(loops, actions, strict=True)]
        if better == actions:
            return (gains, potentials), actions
        actions = better


def _improved(actions: list[int], scores: Sequence[Vector]) -> list[int]:
    tops = (max(range(len(row)), key=row.__getitem__) for row in scores)
    return [a if a == top or row[a] == row[top] else top for a, top, row in zip(actions, tops, scores, strict=True)]


def policy_chain(game: StochasticGame, policy: Policy) -> tuple[list[Chances], list[Vector]]:
    """The chances from each state when everyone keeps to `policy`, and each player's expected rewards."""
    chain, rewards = list[Chances](), []
    for state in game.states:
        chances, earned = dict[int, Number](), [fmpq(0)] * len(game.players)
        weights = map(math.prod, product(*(map(rational, row) for row in policy[state.name])))
        for weight, paid, outcomes in zip(weights, state.expected_rewards, state.outcomes, strict=True):
            if weight != 0:
                earned = [own + weight * rational(more) for own, more in zip(earned, paid, strict=True)]
                for to, chance, _ in outcomes:
                    chances[to] = chances.get(to, 0) + weight * rational(chance)
        chain.append(chances)
        rewards.append(earned)
    return chain, list(map(list, zip(*rewards, strict=True)))


@dataclass(frozen=True)
class Response:
    """One player's process, what `evaluate` returns for the `own` policy and for the `best`, and the best's actions.

    The numbers may have tens of thousands of digits, so only those that are asked for are brought to lowest terms.
    """

    game: StochasticGame
    process: list[list[Move]]
    own: tuple[Vector, Vector]
    best: tuple[Vector, Vector]
    actions: list[int]

    def _gaps(self) -> list[Number | None]:
        own, best = (_payoffs(*values, self.game.criterion) for values in (self.own, self.best))
        # Where the others keep play from ending, the player loses nothing by any choice.
        return [fmpq(0) if b is None else None if o is None else b - o for b, o in zip(best, own, strict=True)]

    def gaps_by_state(self) -> list[Extended]:
        gaps = self._gaps()
        reduced = fractions([fmpq(0) if gap is None else gap for gap in gaps])
        return [math.inf if gap is None else number for gap, number in zip(gaps, reduced, strict=True)]

    def figures(self) -> tuple[Extended, Extended, Extended]:
        """The gap from the worst state, the gap from the start, and the payoff from the start."""
        own, gaps = _payoffs(*self.own, self.game.criterion), self._gaps()
        start = {s: rational(chance) for s, chance in self.game.start}
        return (
            math.inf if any(gap is None for gap in gaps) else fraction(max(list[Number](gaps))),
            math.inf if any(gaps[s] is None for s in start) else fraction(expected(start, gaps)),
            -math.inf if any(own[s] is None for s in start) else fraction(expected(start, own)),
        )

    def is_endless(self, s: int) -> bool:
        """Whether the own total reward from s is that of play which may never end."""
        return bool(self.game.criterion.totals and self.own[0][s] != 0)

    def action_values(self, s: int) -> list[Number | None]:
        """The reward of each action and the potential that follows it: the own, or if that is endless, the best's.

        It is None for an action after which play may never end.
        """
        (gains, potentials), criterion = self.best if self.is_endless(s) else self.own, self.game.criterion
        gamma = rational(criterion.gamma)
        return [
            None if criterion.totals and move.onward(gains) != 0 else move.reward + move.onward(potentials) * gamma
            for move in self.process[s]
        ]

    def regrets(self, strategies: Sequence[Sequence[Fraction]], budget: Budget) -> list[tuple[int, Extended]]:
        """In each state, the action with the best of the `action_values`, and its lead over the strategy."""
        actions, leads, infinite = [], [], set()
        for s, strategy in enumerate(strategies):
            budget.tick()
            values = self.action_values(s)
            finite = {a: value for a, value in enumerate(values) if value is not None}
            played = {a: rational(chance) for a, chance in enumerate(strategy) if chance}
            actions.append(max(finite, key=finite.__getitem__, default=0))
            ends = played.keys() <= finite.keys()
            leads.append(finite[actions[-1]] - expected(played, values) if ends else fmpq(0))
            if finite and not ends:
                infinite.add(s)
        return [(actions[s], math.inf if s in infinite else lead) for s, lead in enumerate(fractions(leads))]

    def advantages(self, s: int) -> list[float]:
        """The `action_values`, less the best of them."""
        values = self.action_values(s)
        top = max((value for value in values if value is not None), default=0)
        return [-math.inf if value is None else nearest_float(fraction(value - top)) for value in values]


def best_responses(
    game: StochasticGame,
    policy: Policy,
    players: Sequence[int],
    guesses: Callable[[], Sequence[Sequence[int]] | None] = lambda: None,
    budget: Budget | None = None,
) -> list[Response]:
    """`guesses` gives each player's actions to start from. They only save time: one solve shows if they are best."""
    budget, responses = budget or Budget(), []
    budget.status = lambda: "the exact values of the policy"
    processes = [moves_against(game, policy, k) for k in players]
    chain, rewards = policy_chain(game, policy)
    values, starts = chain_values(chain, [rewards[k] for k in players], game.criterion, budget), guesses()
    for k, process, own in zip(players, processes, values, strict=True):
        budget.status = partial("the exact best response of {}".format, game.players[k])
        rows = (policy[state.name][k] for state in game.states)
        start = starts[k] if starts else [row.index(max(row)) for row in rows]
        responses.append(Response(game, process, own, *best_response(process, game.criterion, start, budget)))
    return responses
