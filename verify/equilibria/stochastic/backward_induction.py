"""Equilibria of games in which no state can recur, as under a horizon: one stage game after another, from the end."""

import math
from collections.abc import Sequence
from fractions import Fraction
from graphlib import CycleError, TopologicalSorter
from itertools import product
from typing import TypeAlias, cast

import numpy as np

from nashcheck.core.budget import Budget
from nashcheck.core.numbers import whole_multiples
from nashcheck.games.layout import Profile, pure
from nashcheck.games.normal.game import Game
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.games.stochastic.states import State
from nashcheck.verify.certificates.equilibrium import Equilibrium, certify_policy
from nashcheck.verify.equilibria.dominance import best_response_cells
from nashcheck.verify.equilibria.stochastic.candidates import decimals, finer_digits, rounded_strategy
from nashcheck.verify.equilibria.stochastic.search import equilibria
from nashcheck.verify.equilibria.two_players.bimatrix import Bimatrix, strategy
from nashcheck.verify.equilibria.two_players.lemke_howson import exact_path

# Each step of mixed play can multiply the length of exact numbers. Past this many bits, they are rounded instead.
_MOST_BITS = 2000
# A payoff for each player and joint action.
Stage: TypeAlias = list[list[Fraction]]


def backward_order(game: StochasticGame) -> list[int] | None:
    """The states that are not terminal, each after all that it can lead to. None if play can return to one."""
    table = game.table
    successors = np.split(table.next_states, table.outcome_starts[table.joint_starts[1:-1]])
    if any(s in own for s, own in enumerate(successors) if s not in game.terminals):
        return None
    graph = {s: set(own.tolist()) - game.terminals for s, own in enumerate(successors) if s not in game.terminals}
    try:
        return list(TopologicalSorter(graph).static_order())
    except CycleError:
        return None


def has_constant_total(game: StochasticGame, order: Sequence[int]) -> bool:
    """Whether, from each state, the players' payoffs have the same sum however they play."""
    totals, gamma = [Fraction(0)] * len(game.states), game.criterion.gamma
    for s in order:
        state = game.states[s]
        rows = zip(state.expected_rewards, state.outcomes, strict=True)
        totals[s], *others = (
            sum(paid) + gamma * sum(o.probability * totals[o.next] for o in row) for paid, row in rows
        )
        if any(other != totals[s] for other in others):
            return False
    return True


def by_induction(game: StochasticGame, order: Sequence[int], seed: int, budget: Budget) -> Equilibrium | None:
    """Exact unless its numbers grow too long. A `seed` other than 0 shuffles the actions, to select another."""
    depths = [0] * len(game.states)
    for s in order:
        depths[s] = 1 + max(depths[o.next] for row in game.states[s].outcomes for o in row)
    durations = [list(map(Fraction, depths))] * len(game.players) if game.criterion.totals else []
    found = _induce(game, order, None, seed, budget)
    found = found or _induce(game, order, 10 ** decimals(game, max(depths) ** 2), seed, budget)
    return certify_policy(game, *found, durations=durations) if found else None


def _induce(
    game: StochasticGame, order: Sequence[int], scale: int | None, seed: int, budget: Budget
) -> tuple[dict[str, Profile], list[list[Fraction]]] | None:
    """A policy and its values, in multiples of 1 / `scale`, or without a scale exactly."""
    gamma, random = game.criterion.gamma, np.random.default_rng(seed)
    values = [[Fraction(0)] * len(game.states) for _ in game.players]
    policy = {state.name: tuple(pure(0, count) for count in state.shape) for state in game.states}
    # A stage of three players may be solved only nearly. Magnified, it gets the digits that the whole game needs.
    zoom = 10 ** finer_digits(game) if len(game.players) > 2 else 1
    for s in order:
        state = game.states[s]
        budget.tick(100 + 20 * len(state.outcomes))
        budget.work += 1
        stage = [stage_payoffs(state, k, gamma, own) for k, own in enumerate(values)]
        if scale:
            stage = [[Fraction(round(paid * scale), scale) for paid in own] for own in stage]
        elif any(paid.denominator.bit_length() > _MOST_BITS for own in stage for paid in own):
            return None
        orders = [random.permutation(count).tolist() if seed else list(range(count)) for count in state.shape]
        if (profile := _stage_equilibrium(stage, orders, zoom, budget)) is None:
            return None
        played = [(cell, math.prod(ps)) for cell, ps in enumerate(product(*profile)) if all(ps)]
        for own, paid in zip(values, stage, strict=True):
            own[s] = sum((chance * paid[cell] for cell, chance in played), Fraction(0))
            own[s] = Fraction(round(own[s] * scale), scale) if scale else own[s]
        policy[state.name] = (
            tuple(rounded_strategy(whole_multiples(row), scale) for row in profile) if scale else profile
        )
    return policy, values


def stage_payoffs(state: State, k: int, gamma: Fraction, values: list[Fraction]) -> list[Fraction]:
    payoffs = []
    for rewards, outcomes in zip(state.expected_rewards, state.outcomes, strict=True):
        top, bottom = 0, 1
        for to, chance, _ in outcomes:
            p, q = chance.numerator * values[to].numerator, chance.denominator * values[to].denominator
            common = math.lcm(bottom, q)
            top, bottom = top * (common // bottom) + p * (common // q), common
        payoffs.append(rewards[k] + Fraction(gamma.numerator * top, gamma.denominator * bottom))
    return payoffs


def _stage_equilibrium(stage: Stage, orders: list[list[int]], zoom: int, budget: Budget) -> Profile | None:
    """A pure one if there is any. With more than two players, a mixed one may be a very close approximation."""
    shape = tuple(map(len, orders))
    tables = [np.array(whole_multiples(paid), dtype=object).reshape(shape)[np.ix_(*orders)] for paid in stage]
    if cells := best_response_cells(tables):
        shuffled = tuple(map(pure, cells[0], shape))
    elif len(shape) == 2:
        mine, theirs = (table - table.min() + 1 for table in tables)
        shuffled = tuple(map(strategy, exact_path(Bimatrix(mine.tolist(), theirs.T.tolist()), budget)))
    else:
        game = Game([np.array(paid, dtype=object).reshape(shape)[np.ix_(*orders)] * zoom for paid in stage])
        if (found := next(equilibria(game, 1, budget), None)) is None:
            return None
        shuffled = cast(Profile, found.profile)
    return tuple(tuple(p for _, p in sorted(zip(*pair, strict=True))) for pair in zip(orders, shuffled, strict=True))
