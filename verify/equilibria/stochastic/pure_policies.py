"""Every pure stationary equilibrium.

Where no state can recur, each is a choice of a pure equilibrium in every stage game, from the end. Otherwise the
policies of all players but one are tried, each with just the actions that may be in that player's best responses.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import islice, product
from typing import NamedTuple, TypeAlias

import numpy as np

from nashcheck.core import limits
from nashcheck.core.arrays import Exact, Indices
from nashcheck.core.budget import Budget, BudgetSpentError
from nashcheck.core.errors import InputError
from nashcheck.core.numbers import Extended
from nashcheck.core.words import count
from nashcheck.games.stochastic.arrays import arrays_of
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.verify.certificates.chain_values import Number, Vector, chain_values, fraction, rational
from nashcheck.verify.certificates.decision_process import best_response, moves_against, payoffs_of
from nashcheck.verify.certificates.equilibrium import Equilibrium, certify_policy
from nashcheck.verify.equilibria.dominance import best_response_cells
from nashcheck.verify.equilibria.solution import Findings
from nashcheck.verify.equilibria.stochastic.backward_induction import backward_order, stage_payoffs
from nashcheck.verify.equilibria.stochastic.candidates import offered, pure_policy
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


class _Optimum(NamedTuple):
    """A player's best against the others' pure policies: its `gains` and `potentials`, and its `payoffs` by state.

    By state, only the actions that it `keeps` can attain those. Under average reward they keep the gain, and a policy
    of them is best just if its recurrent states have `tight` ones, with r + Ph = g + h (Puterman, 1994, 9.1).
    """

    gains: list[Fraction]
    potentials: list[Fraction]
    payoffs: list[Extended]
    keeps: list[list[int]]
    tight: list[list[int]]


class _Optima:
    """Many plans share the others' policies, so each exact best response is found once."""

    def __init__(self, game: StochasticGame) -> None:
        self._game, self._found = game, dict[tuple[int, Plan], _Optimum]()

    def against(self, plan: Plan, k: int, budget: Budget, cost: int = 0) -> _Optimum:
        if (key := (k, plan[:k] + plan[k + 1 :])) not in self._found:
            budget.tick(cost)
            self._found[key] = self._optimum(plan, k, budget)
        return self._found[key]

    def _optimum(self, plan: Plan, k: int, budget: Budget) -> _Optimum:
        criterion, process = self._game.criterion, moves_against(self._game, pure_policy(self._game, plan), k)
        (gains, potentials), _ = best_response(process, criterion, plan[k], budget)
        payoffs, gamma = payoffs_of((gains, potentials), criterion), rational(criterion.gamma)
        keeps, tight = [], []
        for s, moves in enumerate(process):
            level = potentials[s] + gains[s] * int(criterion.averages)
            tight.append([a for a, move in enumerate(moves) if move.reward + move.onward(potentials) * gamma == level])
            if criterion.averages:
                keeps.append([a for a, move in enumerate(moves) if move.onward(gains) == gains[s]])
            else:  # Where even the best never ends, every action is as good.
                keeps.append(list(range(len(moves))) if payoffs[s] == -math.inf else tight[-1])
        return _Optimum(list(map(fraction, gains)), list(map(fraction, potentials)), payoffs, keeps, tight)


def find_pure(game: StochasticGame, findings: Findings, budget: Budget) -> None:
    """Sets `pure_count` once the list is known to be whole. In a terminal state everyone takes the first action."""
    part, order = budget.part(_BUDGET), None if game.criterion.averages else backward_order(game)
    optima = _Optima(game)
    findings.method = "best responses" if order is None else "backward induction"
    if order is not None:
        candidates = _by_induction(game, order, part)
    elif game.criterion.gamma < 1 and game.criterion.horizon < LONGEST_HORIZON:
        candidates = _in_floats(game, part)
    else:
        candidates = _in_fractions(game, optima, part)
    try:
        plans = list(islice(candidates, limits.PURE_EQUILIBRIA + 1))
    except BudgetSpentError:
        raise InputError(f"with so many states or ties, --pure is past its limit on work. {_ADVICE}") from None
    if len(plans) > limits.PURE_EQUILIBRIA:
        raise InputError(f"--pure is past its limit of {limits.PURE_EQUILIBRIA:,} equilibria. {_ADVICE}")
    unproved = 0
    for plan in plans:
        budget.tick(1000 * len(game.states))
        if found := _certified(game, plan, optima, budget):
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


def _certified(game: StochasticGame, plan: Plan, optima: _Optima, budget: Budget) -> Equilibrium | None:
    """By its own values, or under average reward by those of the best responses."""
    policy = pure_policy(game, plan)
    if game.criterion.averages:
        gains, biases, *_ = zip(*(optima.against(plan, k, budget) for k in range(len(plan))), strict=True)
        return certify_policy(game, policy, biases, gains=gains) or with_gains(game, policy, budget)
    found = offered(game, policy, [list(map(fraction, own)) for _, own in _values(game, plan, budget)])
    return found if found and found.kind == "exact" else None


def _values(game: StochasticGame, plan: Plan, budget: Budget) -> list[tuple[Vector, Vector]]:
    """Each player's, as from `chain_values`."""
    chain, rewards = [], []
    for state, *play in zip(game.states, *plan, strict=True):
        cell = np.ravel_multi_index(play, state.shape)
        chain.append(chances := dict[int, Number]())
        for to, chance, _ in state.outcomes[cell]:
            chances[to] = chances.get(to, 0) + rational(chance)
        rewards.append(map(rational, state.expected_rewards[cell]))
    return chain_values(chain, list(map(list, zip(*rewards, strict=True))), game.criterion, budget)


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
    arrays, horizon = arrays_of(game), float(game.criterion.horizon)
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
            # Many of them have the same policies for the others.
            others = [each.tobytes() for each in np.delete(kept, k, axis=1)]
            _, once, places = np.unique(others, return_index=True, return_inverse=True)
            allowed = near_best(kept[once], k)[places]
            kept = kept[np.take_along_axis(allowed, kept[:, k] + firsts[k], axis=1).all(axis=1)]
        yield from (tuple(map(tuple, plan)) for plan in kept.tolist())


def _completed(
    game: StochasticGame, plan: Plan, k: int, options: list[list[int]], budget: Budget, cost: int
) -> Iterator[Plan]:
    """With each choice among player k's `options`, by state. Each is to `cost` so much."""
    options = [[0] if s in game.terminals else own for s, own in enumerate(options)]
    budget.tick(cost * math.prod(map(len, options)))
    budget.work += 1
    return ((*plan[:k], own, *plan[k + 1 :]) for own in product(*options))


def _in_fractions(game: StochasticGame, optima: _Optima, budget: Budget) -> Iterator[Plan]:
    """The plans from which nobody gains, under any criterion."""
    responder, plans, total = _policies_to_try(game, limits.PURE_EXACT_POLICIES)
    criterion, cost = game.criterion, 300 + 20 * sum(len(state.outcomes) for state in game.states)
    successors = [
        {play: {each.next for each in outcomes} for play, outcomes in zip(np.ndindex(s.shape), s.outcomes, strict=True)}
        for s in game.states
    ]

    def is_best(plan: Plan, k: int) -> bool:
        best = optima.against(plan, k, budget, 3 * cost)
        if not all(a in own for a, own in zip(plan[k], best.keeps, strict=True)):
            return False
        if criterion.averages:
            graph = [own[play] for own, play in zip(successors, zip(*plan, strict=True), strict=True)]
            return not any(a not in best.tight[s] and _recurs(graph, s) for s, a in enumerate(plan[k]))
        return payoffs_of(_values(game, plan, budget)[k], criterion) == best.payoffs

    budget.tick(total * cost)
    for plan in plans:
        options = optima.against(plan, responder, budget, 3 * cost).keeps
        for whole in _completed(game, plan, responder, options, budget, cost):
            if is_best(whole, responder) and all(is_best(whole, k) for k in range(len(plan)) if k != responder):
                yield whole


def _recurs(graph: list[set[int]], s: int) -> bool:
    """Whether every state that s leads to leads back to it."""
    ahead, behind = {s}, {s}
    while more := set[int]().union(*(graph[each] for each in ahead)) - ahead:
        ahead |= more
    while more := {each for each in ahead - behind if graph[each] & behind}:
        behind |= more
    return ahead == behind
