"""Populations in a stochastic game, where a policy that is drawn once shows itself as play goes on."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import product
from operator import getitem
from typing import NamedTuple, TypeAlias, cast

import numpy as np
from flint import fmpq, fmpq_mat

from nashcheck.core.arrays import Exact
from nashcheck.core.budget import Budget
from nashcheck.core.errors import InputError, quoted
from nashcheck.core.numbers import Extended
from nashcheck.games.layout import Policy, Strategy
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.verify.certificates.chain_values import Number, Vector, fraction, rational
from nashcheck.verify.certificates.decision_process import (
    Move,
    best_response,
    moves_against,
    payoffs_of,
    policy_chain,
)
from nashcheck.verify.equilibria.mixtures.base import Draw, GapRange, Lineup, PolicyPopulation, facing, refuse_past
from nashcheck.verify.equilibria.mixtures.near_values import is_long, values_and_error
from nashcheck.verify.equilibria.stochastic.backend import StochasticBackend

# They take about a minute.
_MOST_PRODUCTS = 30_000_000
# Past the start, so many of a deviator's beliefs are followed, or until the numbers that their successors need would
# have so many bits. That takes a second or so.
_MOST_BELIEFS, _BELIEF_BITS = 300, 5_000_000
# Beyond them, it may take up the best response to any of so many opponents, the likeliest.
_FALLBACKS = 4

# A state, and the chance of each set of opponents, given all play so far.
Belief: TypeAlias = tuple[int, tuple[fmpq, ...]]


class StochasticPopulation(PolicyPopulation[StochasticGame]):
    @cached_property
    def _backend(self) -> StochasticBackend:
        return StochasticBackend(self.game)

    def _policy(self, lineup: Lineup) -> Policy:
        return cast(Policy, self.game.layout.nest(self.fielded(lineup)))

    def _earned(self, lineup: Lineup) -> list[Extended]:
        chain, rewards = policy_chain(self.game, self._policy(lineup))
        values, error = values_and_error(chain, rewards, self.game.criterion, self.budget)
        self.payoff_error = max(self.payoff_error, error)
        earned = [self._from_start(*own) for own in values]
        if -math.inf in earned:
            raise InputError(
                f"when the players follow the profiles {list(lineup)}, play may never end, so it has no finite total "
                "reward. Give a discount below 1."
            )
        return earned

    def _from_start(self, gains: Vector, potentials: Vector) -> Extended:
        """Only these values are brought to lowest terms, which can take as long as finding them all."""
        states = [s for s, _ in self.game.start]
        payoffs = payoffs_of(([gains[s] for s in states], [potentials[s] for s in states]), self.game.criterion)
        return self.game.from_start(dict(zip(states, payoffs, strict=True)))

    def _afford(self, lineups: int) -> None:
        each = self.players * sum(len(state.outcomes) + 10 for state in self.game.states)
        refuse_past(_MOST_PRODUCTS, lineups * each)

    def best_actions(self, k: int) -> list[int]:
        return self._backend.responses(self._policy((0,) * self.players), [k])[0].actions

    def payoff_rows(self) -> list[list[Extended]]:
        self._afford(len(self.members) ** self.players)
        return list(map(self._earned, self.lineups()))

    def mixture(self, weights: Sequence[Strategy]) -> list[Strategy]:
        mixed = super().mixture(weights)
        for k, own in enumerate(weights):
            for s, strategy in self._stationary(k, own).items():
                mixed[s * self.players + k] = strategy
        return mixed

    def _stationary(self, k: int, weights: Strategy) -> dict[int, Strategy]:
        """What player k's mixture plays in each state that it can reach from the start, whatever the others do.

        After a history, let w be the chance of each policy, given the player's own moves. The mixture is stationary
        if and only if Σ w_i π_i(s) is the same for all histories that end in s. That is linear in w, and so is a move,
        up to scale. So only those w need be followed that are outside the span of the earlier ones in their state.
        """
        game, found, spans = self.game, dict[int, Strategy](), defaultdict[int, list[list[fmpq]]](list)
        drawn = [member[k :: self.players] for member, weight in zip(self.members, weights, strict=True) if weight]
        pending = [({s for s, _ in game.start}, np.array([rational(weight) for weight in weights if weight]))]
        for states, chances in pending:
            for s in sorted(states - game.terminals):
                if fmpq_mat([*spans[s], chances.tolist()]).rank() == len(spans[s]):
                    continue
                spans[s].append(chances.tolist())
                plays = np.array([list(map(rational, policy[s])) for policy in drawn]).T * chances
                if found.setdefault(s, strategy := tuple(map(fraction, plays.sum(axis=1)))) != strategy:
                    raise InputError(
                        f"what {game.players[k]}'s mixture does in the state {quoted(game.states[s].name)} depends on "
                        "past play, so no stationary profile plays as it does. Use cross_play for its payoffs, and "
                        "correlated_gaps for its gaps."
                    )
                onward = [set[int]() for _ in plays]
                for cell, outcomes in zip(np.ndindex(game.states[s].shape), game.states[s].outcomes, strict=True):
                    onward[cell[k]].update(to.next for to in outcomes)
                pending += [(later, own / own.sum()) for later, own in zip(onward, plays, strict=True) if own.any()]
        return found

    def coarse_gaps(self, draw: Draw) -> tuple[GapRange, ...]:
        self._afford((2 + _FALLBACKS) * len(draw))
        self.budget.status = lambda: "the payoffs of the draw"
        obeying = sum(chance * np.array(self._earned(lineup)) for lineup, chance in draw.items())
        gaps: list[GapRange] = []
        self.budget.status = lambda: f"the deviations of player {len(gaps) + 1} of {self.players}"
        for k, payoff in enumerate(cast(Exact, obeying)):
            opponents = [
                (self._policy(others), sum(own.values(), Fraction(0))) for others, own in facing(draw, k).items()
            ]
            low, high = _Deviator(self._backend, k, sorted(opponents, key=lambda pair: -pair[1]), self.budget).best()
            bounds = low - self.payoff_error, high + self.payoff_error
            gaps.append(GapRange(*(max(best - payoff, Fraction(0)) for best in bounds)))
        return tuple(gaps)


def _bits(payoffs: Sequence[Extended]) -> int:
    """Of the longest, and as much again as a number costs to handle at all."""
    return 256 + max((each.denominator.bit_length() for each in payoffs if isinstance(each, Fraction)), default=0)


class _Informed(NamedTuple):
    """The process that the player faces against known opponents, and the best actions and payoffs in it, by state."""

    process: list[list[Move]]
    actions: Sequence[int]
    payoffs: list[Extended]


class _Deviator:
    """Player k against opponents who are drawn once, unseen. The player sees each state and everyone's past actions.

    That is a decision process on beliefs (Åström, 1965), of which a finite part is solved exactly. Where play leaves
    that part, a player who is told the draw earns at least as much as the best deviation. One who takes up a
    stationary policy there earns at most as much. The two agree if all beliefs were followed, or have become sure.
    Under a discount, an error in what is earned there changes the solution by no more, so it only widens the bounds.
    """

    def __init__(
        self, backend: StochasticBackend, k: int, opponents: Sequence[tuple[Policy, Fraction]], budget: Budget
    ) -> None:
        self.budget = budget
        self.game, self.k, self.policies = backend.game, k, [policy for policy, _ in opponents]
        self._error = Fraction(0)
        self.responses = [self._informed(backend, policy) for policy in self.policies]
        prior = tuple(rational(chance) for _, chance in opponents)
        self.beliefs: list[Belief] = [(s, prior) for s, _ in self.game.start]
        self._indices = {belief: index for index, belief in enumerate(self.beliefs)}

    def _informed(self, backend: StochasticBackend, policy: Policy) -> _Informed:
        """Values v with the residual max (r + γPv) - v are off the best by at most its size over 1 - γ."""
        game, criterion, process = self.game, self.game.criterion, moves_against(self.game, policy, self.k)
        is_costly = is_long([moves[0].chances for moves in process], criterion)
        if not (is_costly and (guesses := backend.search_in_floats.responses(game.layout.flat(policy)))):
            (exact,) = backend.responses(policy, [self.k], self.budget.part(math.inf))
            return _Informed(process, exact.actions, payoffs_of(exact.best, criterion))
        payoffs = self._payoffs(process, guesses[self.k])
        values, gamma = [rational(cast(Fraction, each)) for each in payoffs], rational(criterion.gamma)
        tops = (max(move.reward + gamma * move.onward(values) for move in moves) for moves in process)
        residual = max(abs(top - value) for top, value in zip(tops, values, strict=True))
        self._error = max(self._error, fraction(residual) * criterion.horizon)
        return _Informed(process, guesses[self.k], payoffs)

    def _payoffs(self, process: Sequence[Sequence[Move]], actions: Sequence[int]) -> list[Extended]:
        rewards, chain = zip(*map(getitem, process, actions), strict=True)
        (values,), error = values_and_error(chain, [list(rewards)], self.game.criterion, self.budget)
        self._error = max(self._error, error)
        return payoffs_of(values, self.game.criterion)

    def _moves(self, s: int, chances: Sequence[fmpq]) -> list[Move]:
        """By Bayes's rule. Beliefs that are new join the list."""
        state, k = self.game.states[s], self.k
        rows = [[list(map(rational, row)) for row in policy[state.name]] for policy in self.policies]
        rewards, onward = [fmpq(0)] * state.shape[k], [dict[int, Number]() for _ in range(state.shape[k])]
        cells = zip(product(*map(range, state.shape)), state.expected_rewards, state.outcomes, strict=True)
        for cell, paid, outcomes in cells:
            others = [(j, a) for j, a in enumerate(cell) if j != k]
            weights = [p * math.prod(own[j][a] for j, a in others) for p, own in zip(chances, rows, strict=True)]
            if not (total := sum(weights, fmpq(0))):
                continue
            rewards[cell[k]] += total * rational(paid[k])
            for to, chance, _ in outcomes:
                belief = to, tuple(weight / total for weight in weights)
                if (index := self._indices.setdefault(belief, len(self.beliefs))) == len(self.beliefs):
                    self.beliefs.append(belief)
                onward[cell[k]][index] = onward[cell[k]].get(index, 0) + total * rational(chance)
        return list(map(Move, rewards, onward))

    def best(self) -> tuple[Extended, Extended]:
        """Bounds on the most that the player can earn from the start."""
        game, moves = self.game, dict[int, list[Move]]()
        # These, and each of the fallbacks, have the payoffs by opponents and state.
        informed = [each.payoffs for each in self.responses]
        bits = sum(map(_bits, informed))
        for index, (s, chances) in enumerate(self.beliefs):
            if (
                len(moves) == _MOST_BELIEFS + len(game.start)
                or (len(self.beliefs) - len(game.start)) * bits >= _BELIEF_BITS
            ):
                break
            if 1 not in chances and s not in game.terminals:
                self.budget.tick()
                moves[index] = self._moves(s, chances)
        fallbacks = [
            [self._payoffs(each.process, actions) for each in self.responses]
            for actions in dict.fromkeys(tuple(each.actions) for each in self.responses[:_FALLBACKS])
        ]
        low = self._solved(moves, lambda chances: [informed] if 1 in chances else fallbacks)
        return low - self._error, self._solved(moves, lambda _: [informed]) + self._error

    def _solved(
        self, moves: dict[int, list[Move]], choices: Callable[[Sequence[fmpq]], list[list[list[Extended]]]]
    ) -> Extended:
        """A belief that was not followed is worth the best of its `choices`. One move pays that, and play is over."""
        criterion, end, process = self.game.criterion, len(self.beliefs), []
        for index, (s, chances) in enumerate(self.beliefs):
            if index in moves:
                process.append(moves[index])
                continue
            worth = max(
                sum((fraction(p) * own[s] for p, own in zip(chances, table, strict=True) if p), Fraction(0))
                for table in choices(chances)
            )
            # An average is paid for ever, and so is the cost of play that never ends.
            amount, lasts = (worth, criterion.averages) if isinstance(worth, Fraction) else (Fraction(-1), True)
            process.append([Move(rational(amount), {index if lasts else end: fmpq(1)})])
        greedy = [max(enumerate(own), key=lambda pair: pair[1].reward)[0] for own in process]
        process.append([Move(fmpq(0), {end: fmpq(1)})])
        values = payoffs_of(best_response(process, criterion, [*greedy, 0], self.budget.part(math.inf))[0], criterion)
        return sum((p * value for (_, p), value in zip(self.game.start, values, strict=False)), Fraction(0))
