"""Exact values and best responses in Markov decision processes, multichain ones included (Puterman, section 9.2)."""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import product
from typing import Any, NamedTuple, TypeAlias

from flint import fmpq, fmpq_mat

from nashcheck.core.numbers import Extended
from nashcheck.games.criterion import Criterion
from nashcheck.games.layout import Policy
from nashcheck.games.stochastic import StochasticGame
from nashcheck.games.unichain import closed_classes

Vector: TypeAlias = list[Any]


class Move(NamedTuple):
    reward: Any
    chances: dict[int, Any]

    def onward(self, values: Vector) -> Any:
        return sum((chance * values[to] for to, chance in self.chances.items()), fmpq(0))


def rational(number: Fraction) -> Any:
    return fmpq(number.numerator, number.denominator)


def fraction(number: Any) -> Fraction:
    return Fraction(int(number.p), int(number.q))


def mixture(weighted: Sequence[tuple[Any, Move]]) -> Move:
    reward, chances = fmpq(0), dict[int, Any]()
    for weight, move in weighted:
        if weight != 0:
            reward += weight * move.reward
            for to, chance in move.chances.items():
                chances[to] = chances.get(to, 0) + weight * chance
    return Move(reward, chances)


def joint_moves(game: StochasticGame, player: int) -> list[list[Move]]:
    """The process in which one controller picks everyone's actions, and earns this player's rewards."""
    return [
        [
            mixture([(rational(o.probability), Move(rational(rewards[player]), {o.next: 1})) for o in outcomes])
            for rewards, outcomes in zip(state.expected_rewards, state.outcomes, strict=True)
        ]
        for state in game.states
    ]


def moves_against(game: StochasticGame, policy: Policy, player: int) -> list[list[Move]]:
    """The process that one player faces while the others keep to `policy`."""
    process = []
    for state, moves in zip(game.states, joint_moves(game, player), strict=True):
        rows = [list(map(rational, row)) for row in policy[state.name]]
        parts: list[list[tuple[Any, Move]]] = [[] for _ in rows[player]]
        for cell, move in zip(product(*map(range, state.shape)), moves, strict=True):
            parts[cell[player]].append((math.prod(rows[j][a] for j, a in enumerate(cell) if j != player), move))
        process.append(list(map(mixture, parts)))
    return process


def evaluate(chain: Sequence[Move], criterion: Criterion) -> tuple[Vector, Vector]:
    """Discounted values, twice; or undiscounted, each state's gain, and biases that are 0 once in each class.

    Where total reward is defined, the gain is 0 just if play surely ends, and the bias is then the total.
    """
    states = range(len(chain))
    if criterion.gamma < 1:
        values = _solve(chain, list(states), [move.reward for move in chain], rational(criterion.gamma))
        return values, values
    gains, biases = [fmpq(0)] * len(chain), [fmpq(0)] * len(chain)
    classes = closed_classes([move.chances for move in chain])
    for members in classes:
        gain, *rest = _solve(chain, members, [chain[s].reward for s in members], 1, gain_first=True)
        for s, bias in zip(members, [fmpq(0), *rest], strict=True):
            gains[s], biases[s] = gain, bias
    if transient := sorted(set(states).difference(*classes)):
        known = [chain[s].onward(gains) for s in transient]
        for s, gain in zip(transient, _solve(chain, transient, known, 1), strict=True):
            gains[s] = gain
        known = [chain[s].reward - gains[s] + chain[s].onward(biases) for s in transient]
        for s, bias in zip(transient, _solve(chain, transient, known, 1), strict=True):
            biases[s] = bias
    return gains, biases


def payoffs_of(gains: Vector, potentials: Vector, criterion: Criterion) -> list[Extended]:
    """From each state, given what `evaluate` returns."""
    if criterion.totals:
        return [-math.inf if gain else fraction(total) for gain, total in zip(gains, potentials, strict=True)]
    return list(map(fraction, gains))


def _solve(chain: Sequence[Move], members: list[int], known: Vector, gamma: Any, gain_first: bool = False) -> Vector:
    """Solves (I - gamma P) x = known on `members`. With `gain_first`, a column of ones replaces the first."""
    position = {s: i for i, s in enumerate(members)}
    matrix = fmpq_mat(len(members), len(members))
    for s, i in position.items():
        matrix[i, i] = 1
        for to, chance in chain[s].chances.items():
            if to in position:
                matrix[i, position[to]] -= gamma * chance
        if gain_first:
            matrix[i, 0] = 1
    return list(matrix.solve(fmpq_mat(len(members), 1, known)).entries())


def optimise(
    process: Sequence[Sequence[Move]], criterion: Criterion, start: Sequence[int]
) -> tuple[list[Extended], list[int]]:
    """The best payoff from each state and a pure policy that earns it, by Howard's policy iteration from `start`."""
    actions, gamma = list(start), rational(criterion.gamma)
    while True:
        payoffs, potentials = evaluate([moves[a] for moves, a in zip(process, actions, strict=True)], criterion)
        # Reaching a better recurrent class comes first; biases only break ties.
        reach = [[move.onward(payoffs) if gamma == 1 else 0 for move in moves] for moves in process]
        better = _improved(actions, reach)
        if better == actions:
            worth = [[move.reward + gamma * move.onward(potentials) for move in moves] for moves in process]
            better = _improved(actions, [list(zip(*both, strict=True)) for both in zip(reach, worth, strict=True)])
        if better == actions:
            return payoffs_of(payoffs, potentials, criterion), actions
        actions = better


def _improved(actions: list[int], scores: Sequence[Vector]) -> list[int]:
    return [a if row[a] == max(row) else row.index(max(row)) for a, row in zip(actions, scores, strict=True)]


class Response(NamedTuple):
    """For one player, by starting state: the own payoff and the gap; and the action of a best response there.

    `action_values[s][a]` is the reward of action a and the potential that follows it, of the own policy's `potentials`.
    """

    payoffs: list[Extended]
    gaps: list[Extended]
    actions: list[int]
    action_values: list[list[Fraction]]
    potentials: list[Fraction]


def own_chain(game: StochasticGame, policy: Policy, player: int, process: Sequence[Sequence[Move]]) -> list[Move]:
    rows = (map(rational, policy[state.name][player]) for state in game.states)
    return [mixture(list(zip(row, moves, strict=True))) for row, moves in zip(rows, process, strict=True)]


def best_response(game: StochasticGame, policy: Policy, player: int) -> Response:
    process = moves_against(game, policy, player)
    gains, potentials = evaluate(own_chain(game, policy, player, process), game.criterion)
    own = payoffs_of(gains, potentials, game.criterion)
    gamma = rational(game.criterion.gamma)
    values = [[fraction(move.reward + gamma * move.onward(potentials)) for move in moves] for moves in process]
    rows = [policy[state.name][player] for state in game.states]
    best, actions = optimise(process, game.criterion, [row.index(max(row)) for row in rows])
    gaps = [Fraction(0) if b == o else math.inf if o == -math.inf else b - o for b, o in zip(best, own, strict=True)]
    return Response(own, gaps, actions, values, list(map(fraction, potentials)))
