"""Every pure stationary equilibrium.

Where no state can recur, each is a choice of a pure equilibrium in every stage game, from the end. Otherwise the
policies of all players but one are tried, each with just the actions that may be in that player's best responses.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from itertools import islice, product
from typing import TypeAlias

import numpy as np

from nashcheck.core import limits
from nashcheck.core.arrays import Exact, Indices
from nashcheck.core.budget import Budget, BudgetSpentError
from nashcheck.core.errors import InputError
from nashcheck.core.words import count
from nashcheck.games.stochastic.arrays import StochasticArrays
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.verify.certificates.decision_process import evaluate, moves_against, optimise, own_chain, payoffs_of
from nashcheck.verify.equilibria.dominance import best_response_cells
from nashcheck.verify.equilibria.solution import Findings
from nashcheck.verify.equilibria.stochastic.backward_induction import backward_order, stage_payoffs
from nashcheck.verify.equilibria.stochastic.candidates import exactly, pure_policy
from nashcheck.verify.equilibria.stochastic.chains import LONGEST_HORIZON, Mask
from nashcheck.verify.equilibria.stochastic.gaps.responses import GapSearch
from nashcheck.verify.equilibria.stochastic.vanishing_discount import with_gains

# Each player's action in each state.
Plan: TypeAlias = tuple[tuple[int, ...], ...]

# The work of finding the candidates, which many ties or many states can exhaust.
_BUDGET = 30_000_000
# As a share of the potentials and of the rewards' range: far more than rounding can change an action's value.
_ROUNDING = 1e-11
_BATCH = 4096
_ADVICE = "Leave out --pure, or use a smaller game."


def find_pure(game: StochasticGame, findings: Findings, budget: Budget) -> None:
    """Sets `pure_count` once the list is known to be whole. In a terminal state everyone takes the first action."""
    part, order = budget.part(_BUDGET), None if game.criterion.averages else backward_order(game)
    findings.method = "best responses" if order is None else "backward induction"
    if order is not None:
        candidates = _by_induction(game, order, part)
    elif game.criterion.gamma < 1 and game.criterion.horizon < LONGEST_HORIZON:
        candidates = _in_floats(game, part)
    else:
        candidates = _in_fractions(game, part)
    try:
        plans = list(islice(candidates, limits.PURE_EQUILIBRIA + 1))
    except BudgetSpentError:
        raise InputError(f"with so many states or ties, --pure is past its limit on work. {_ADVICE}") from None
    if len(plans) > limits.PURE_EQUILIBRIA:
        raise InputError(f"--pure is past its limit of {limits.PURE_EQUILIBRIA:,} equilibria. {_ADVICE}")
    unproved = 0
    for plan in plans:
        budget.tick(1000 * len(game.states))
        policy = pure_policy(game, plan)
        if found := with_gains(game, policy, budget) if game.criterion.averages else exactly(game, policy):
            findings.keep(found, plan)
        else:  # Under a discount, the checker's refusal is a proof that it is no equilibrium.
            unproved += game.criterion.gamma == 1
    if unproved:
        findings.notes.append(
            f"The list lacks {count(unproved, 'pure profile')} from which nobody gains, but which cannot be certified, "
            "as when play never ends."
        )
    else:
        findings.pure_count = len(findings.equilibria)


def _by_induction(game: StochasticGame, order: list[int], budget: Budget) -> Iterator[Plan]:
    values = [[Fraction(0)] * len(game.states) for _ in game.players]
    plays = [[0] * len(game.players) for _ in game.states]
    # For each state so far: its stage game, and the pure equilibria there that are still to be tried.
    stack: list[tuple[list[Exact], list[list[int]]]] = []
    while True:
        if len(stack) == len(order):
            yield tuple(zip(*plays, strict=True))
        else:
            state = game.states[order[len(stack)]]
            budget.tick(200 + 50 * len(state.outcomes))
            payoffs = (stage_payoffs(state, k, game.criterion.gamma, own) for k, own in enumerate(values))
            tables = [np.array(own, dtype=object).reshape(state.shape) for own in payoffs]
            stack.append((tables, best_response_cells(tables)))
        while stack and not stack[-1][1]:
            stack.pop()
        if not stack:
            return
        s, (tables, cells) = order[len(stack) - 1], stack[-1]
        plays[s] = cells.pop()
        for own, table in zip(values, tables, strict=True):
            own[s] = table[*plays[s]]


def _policies_to_try(game: StochasticGame, most: int) -> tuple[int, Iterator[Plan], int]:
    """The player with the most policies; every plan of the others, with that player's actions 0; and their number."""
    shapes = ([1] * len(game.players) if s in game.terminals else state.shape for s, state in enumerate(game.states))
    sizes = list(zip(*shapes, strict=True))
    responder = sizes.index(max(sizes, key=math.prod))
    sizes[responder] = (1,) * len(game.states)
    if (total := math.prod(map(math.prod, sizes))) > most:
        raise InputError(
            f"under {game.criterion}, --pure tries up to {most:,} policies of all players but one, and this game has "
            f"about 10^{math.log10(total):.0f}. {_ADVICE}"
        )
    return responder, product(*(product(*map(range, own)) for own in sizes)), total


def _in_floats(game: StochasticGame, budget: Budget) -> Iterator[Plan]:
    """Every equilibrium of a discounted game, and any plan that rounding cannot tell from one."""
    responder, plans, total = _policies_to_try(game, limits.PURE_POLICIES)
    search = GapSearch(game)
    arrays, horizon = StochasticArrays(game), float(game.criterion.horizon)
    firsts, cost = arrays.starts[:-1].reshape(arrays.states, -1).T, 10 + len(arrays.chances) // 5

    def near_best(batch: Indices, k: int) -> Mask:
        """By plan and slot. The potentials' errors differ by at most the span of their residuals, over 1 - γ."""
        policies = np.zeros((len(arrays.slot_block), len(batch)))
        policies[batch + firsts, np.arange(len(batch))[:, None, None]] = 1
        found = np.zeros(policies.T.shape, dtype=bool)
        for part in search.processes.batches(policies):
            budget.tick()
            process = search.processes.facing(policies[:, part], k)
            h = process.best()[0].potentials
            scores = process.action_values(h)
            best = np.maximum.reduceat(scores, process.starts)
            errors = np.ptp((best - h).reshape(-1, arrays.states), axis=1) + _ROUNDING * (1 + abs(h).max())
            least = best - horizon * errors.repeat(arrays.states)
            found[part, arrays.slot_player == k] = (scores >= least[process.states]).reshape(len(errors), -1)
        return found

    def responses() -> Iterator[Plan]:
        slots = list(map(range, firsts[responder], arrays.starts[responder + 1 :: arrays.players]))
        while batch := list(islice(plans, _BATCH)):
            allowed = near_best(np.array(batch), responder).tolist()
            for plan, row in zip(batch, allowed, strict=True):
                options = [[a for a, slot in enumerate(own) if row[slot]] for own in slots]
                yield from _completed(game, plan, responder, options, budget, cost)

    budget.tick(total * cost)
    candidates = responses()
    while batch := list(islice(candidates, _BATCH)):
        kept = np.array(batch)
        for k in (k for k in range(arrays.players) if k != responder and len(kept)):
            kept = kept[np.take_along_axis(near_best(kept, k), kept[:, k] + firsts[k], axis=1).all(axis=1)]
        yield from (tuple(map(tuple, plan)) for plan in kept.tolist())


def _completed(
    game: StochasticGame, plan: Plan, k: int, options: list[list[int]], budget: Budget, cost: int
) -> Iterator[Plan]:
    """With each choice among player k's `options`, by state. Each is to `cost` so much."""
    options = [[0] if s in game.terminals else own for s, own in enumerate(options)]
    budget.tick(cost * math.prod(map(len, options)))
    budget.work += 1
    return ((*plan[:k], own, *plan[k + 1 :]) for own in product(*options))


def _in_fractions(game: StochasticGame, budget: Budget) -> Iterator[Plan]:
    """The plans from which nobody gains, under any criterion."""
    responder, plans, total = _policies_to_try(game, limits.PURE_EXACT_POLICIES)
    criterion, cost = game.criterion, 300 + 20 * sum(len(state.outcomes) for state in game.states)

    @cache
    def best(others: Plan, k: int) -> list[Fraction | float]:
        budget.tick(3 * cost)
        start = (0,) * len(game.states)
        process = moves_against(game, pure_policy(game, (*others[:k], start, *others[k:])), k)
        return optimise(process, criterion, start)[0]

    def is_best(plan: Plan, k: int) -> bool:
        policy = pure_policy(game, plan)
        own = evaluate(own_chain(game, policy, k, moves_against(game, policy, k)), criterion)
        return payoffs_of(own, criterion) == best(plan[:k] + plan[k + 1 :], k)

    def may_keep(values: list[Fraction | float], s: int, plan: Plan, a: int) -> bool:
        """Whether the action attains the best payoff. Under average reward, that asks only that the gain be kept."""
        play = [a if k == responder else own[s] for k, own in enumerate(plan)]
        outcomes = game.states[s].outcomes[np.ravel_multi_index(play, game.states[s].shape)]
        if values[s] == -math.inf or any(values[to] == -math.inf for to, _, _ in outcomes):
            return values[s] == -math.inf
        paid = sum(o.probability * o.rewards[responder] for o in outcomes) * (not criterion.averages)
        return paid + criterion.gamma * sum(o.probability * values[o.next] for o in outcomes) == values[s]

    budget.tick(total * cost)
    for plan in plans:
        values = best(plan[:responder] + plan[responder + 1 :], responder)
        actions = (range(state.shape[responder]) for state in game.states)
        options = [[a for a in own if may_keep(values, s, plan, a)] for s, own in enumerate(actions)]
        for whole in _completed(game, plan, responder, options, budget, cost):
            if all(is_best(whole, k) for k in range(len(plan))):
                yield whole
