"""Populations in a stochastic game, where a policy that is drawn once shows itself as play goes on."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache
from itertools import product
from operator import mul
from typing import TypeAlias, cast

import numpy as np
from flint import fmpq

from nashcheck.core.arrays import Exact
from nashcheck.core.budget import Budget
from nashcheck.core.errors import InputError, quoted
from nashcheck.core.numbers import Extended
from nashcheck.games.layout import Policy, Strategy
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.games.stochastic.reach import reachable
from nashcheck.verify.certificates.chain_values import chain_values, fraction, rational
from nashcheck.verify.certificates.decision_process import (
    Move,
    evaluate,
    moves_against,
    optimise,
    own_chain,
    payoffs_of,
)
from nashcheck.verify.equilibria.mixtures.base import Draw, GapRange, Lineup, Population
from nashcheck.verify.equilibria.stochastic.backend import StochasticBackend

# Over all lineups. It takes about a minute.
_MOST_JOINT_ACTIONS = 30_000_000
# A deviator's beliefs are followed until so many products are made, which takes a second or so.
_BELIEF_PRODUCTS = 40_000
# Beyond them, it may take up the best response to any of so many opponents, the likeliest.
_FALLBACKS = 4

# A state, and the chance of each set of opponents, given all play so far.
Belief: TypeAlias = tuple[int, tuple[fmpq, ...]]


class StochasticPopulation(Population[StochasticGame]):
    def _policy(self, lineup: Lineup) -> Policy:
        return cast(Policy, self.game.layout.nest(self.fielded(lineup)))

    def _earned(self, lineup: Lineup) -> list[Extended]:
        game, policy = self.game, self._policy(lineup)
        chains = [own_chain(game, policy, k, moves_against(game, policy, k)) for k in range(self.players)]
        chances, rewards = [move.chances for move in chains[0]], [[move.reward for move in own] for own in chains]
        values = chain_values(chances, rewards, game.criterion, Budget())
        earned = [game.from_start(payoffs_of(own, game.criterion)) for own in values]
        if -math.inf in earned:
            raise InputError(
                f"when the players follow the profiles {list(lineup)}, play may never end, so it has no finite total "
                "reward. Give a discount below 1."
            )
        return earned

    def _afford(self, lineups: int) -> None:
        each = self.players * sum(len(state.outcomes) + 10 for state in self.game.states)
        self.refuse_past(_MOST_JOINT_ACTIONS, lineups * each, "exact products")

    def payoffs(self) -> Exact:
        size = len(self.members)
        self._afford(size**self.players)
        rows = list(map(self._earned, product(range(size), repeat=self.players)))
        return np.array(rows, dtype=object).T.reshape(-1, *[size] * self.players)

    def mixture(self, weights: Sequence[Strategy]) -> list[Strategy]:
        """If play passes at most once where a player's policies differ, it has told nothing of the draw by then."""
        game = self.game
        for k, own in enumerate(weights):
            drawn = [member[k :: self.players] for member, weight in zip(self.members, own, strict=True) if weight]
            differing = {s for s, rows in enumerate(zip(*drawn, strict=True)) if len(set(rows)) > 1} - game.terminals

            def onward(s: int, k: int = k, drawn: list[list[Strategy]] = drawn) -> set[int]:
                cells = zip(product(*map(range, game.states[s].shape)), game.states[s].outcomes, strict=True)
                return {to.next for cell, row in cells if any(policy[s][cell[k]] for policy in drawn) for to in row}

            for s in sorted(differing & reachable(set[int]().union(*map(onward, differing)), onward))[:1]:
                raise InputError(
                    f"{game.players[k]}'s policies differ in the state {quoted(game.states[s].name)}, which can come "
                    "after a move that tells them apart. So the mixture depends on past play, and a stationary profile "
                    "need not play as it does. Use cross_play for its payoffs, and correlated_gaps for its gaps."
                )
        return super().mixture(weights)

    def coarse_gaps(self, draw: Draw) -> tuple[GapRange, ...]:
        self._afford((2 + _FALLBACKS) * len(draw))
        obeying = sum(chance * np.array(self._earned(lineup)) for lineup, chance in draw.items())
        gaps = []
        for k, payoff in enumerate(cast(Exact, obeying)):
            facing = Counter[Lineup]()
            for lineup, chance in draw.items():
                facing[(*lineup[:k], 0, *lineup[k + 1 :])] += chance  # type: ignore[assignment]
            opponents = [(self._policy(lineup), Fraction(chance)) for lineup, chance in facing.most_common()]
            gaps.append(GapRange(*(max(best - payoff, Fraction(0)) for best in _Deviator(self.game, k, opponents).best())))
        return tuple(gaps)


class _Deviator:
    """Player k against opponents who are drawn once, unseen. The player sees each state and everyone's past actions.

    That is a decision process on beliefs (Åström, 1965), of which a finite part is solved exactly. Where play leaves
    that part, a player who is told the draw earns at least as much as the best deviation. One who takes up a
    stationary policy there earns at most as much. The two agree if all beliefs were followed, or have become sure.
    """

    def __init__(self, game: StochasticGame, k: int, opponents: Sequence[tuple[Policy, Fraction]]) -> None:
        self.game, self.k, self.policies = game, k, [policy for policy, _ in opponents]
        self.prior = tuple(rational(chance) for _, chance in opponents)
        processes, backend = [moves_against(game, policy, k) for policy in self.policies], StochasticBackend(game)
        found = [backend.responses(policy, [k])[0] for policy in self.policies]
        self._informed = [payoffs_of(each.best, game.criterion) for each in found]
        self._fallbacks = [
            [payoffs_of(evaluate(list(map(list.__getitem__, own, actions)), game.criterion), game.criterion) for own in processes]
            for actions in dict.fromkeys(tuple(each.actions) for each in found[:_FALLBACKS])
        ]

    def best(self) -> tuple[Extended, Extended]:
        """Bounds on the most that the player can earn from the start."""
        index: dict[Belief, int] = {(s, self.prior): i for i, (s, _) in enumerate(self.game.start)}
        beliefs, moves, products = list(index), dict[int, list[Move]](), 0

        def number(belief: Belief) -> int:
            if index.setdefault(belief, len(beliefs)) == len(beliefs):
                beliefs.append(belief)
            return index[belief]

        for i, (s, chances) in enumerate(beliefs):
            if products < _BELIEF_PRODUCTS and 1 not in chances and s not in self.game.terminals:
                moves[i] = self._moves(s, chances, number)
                products += len(chances) * (1 + sum(len(move.chances) for move in moves[i]))

        def mean(belief: Belief, tables: list[list[Extended]]) -> Extended:
            s, chances = belief
            return sum((fraction(p) * table[s] for p, table in zip(chances, tables, strict=True) if p), Fraction(0))

        def solved(tables: Sequence[list[list[Extended]]]) -> Extended:
            end = len(beliefs)
            process = [
                moves.get(i) or [self._paying(max(mean(belief, each) for each in tables), i, end)]
                for i, belief in enumerate(beliefs)
            ]
            values, _ = optimise([*process, [Move(fmpq(0), {end: fmpq(1)})]], self.game.criterion, [0] * (end + 1))
            return sum((chance * value for (_, chance), value in zip(self.game.start, values, strict=False)), Fraction(0))

        return solved(...), solved([self._informed])
