"""The choice of method for a stochastic game."""

import numpy as np

from nashcheck.core.budget import Budget
from nashcheck.core.errors import InputError
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.games.stochastic.unichain import ChainStructure
from nashcheck.verify.equilibria.solution import Findings
from nashcheck.verify.equilibria.stochastic import search
from nashcheck.verify.equilibria.stochastic.backward_induction import backward_order, by_induction, has_constant_total
from nashcheck.verify.equilibria.stochastic.candidates import MOST_EXACT_STATES, exactly
from nashcheck.verify.equilibria.stochastic.equations import SlackEquations
from nashcheck.verify.equilibria.stochastic.strategy_iteration import dense_optimum, is_dense_process, optimal_policy
from nashcheck.verify.equilibria.stochastic.vanishing_discount import limit_equilibrium, with_gains

# A game that is not unichain may have no equilibrium, so the search gives up soon.
_MULTICHAIN_RESTARTS = 1


def find(
    game: StochasticGame, structure: ChainStructure | None, findings: Findings, budget: Budget, *, starts: int
) -> None:
    """`structure` is that of a game with average rewards. Raises InputError for a game that no method takes."""
    findings.notes += [structure.reason] if structure else []
    if (order := backward_order(game)) is not None:
        findings.method = "backward induction"
        for seed in range(starts):
            found = by_induction(game, order, seed, budget)
            if found and all(found.profile != other.profile for other in findings.equilibria.values()):
                findings.keep(found, seed)
        if findings.equilibria:
            return
    if starts == 1 and is_dense_process(game) and (found := dense_optimum(game, budget)):
        findings.method = "policy iteration, finished exactly"
        findings.keep(found, 0)
        return
    multichain = structure is not None and structure.verdict == "multichain"
    # Value iteration would end with an exact solve too, and for one player that is most of the work.
    is_small = len(game.states) <= MOST_EXACT_STATES if len(game.players) == 1 else len(game.states) < search.LARGE
    tries_exactly = starts == 1 and is_small and (structure is None or len(game.players) == 1)
    is_shortest_path = len(game.players) == 1 and game.criterion.totals and not game.criterion.free_loops
    if starts == 1 and is_shortest_path and not is_small:
        findings.method = search.ITERATION
        if found := search.by_value_iteration(SlackEquations(game), np.random.default_rng(0), budget):
            findings.keep(found, 0)
            return
        # Play may last too long for floats, and then no other start or path would help.
        tries_exactly = True
    if game.criterion.free_loops or (tries_exactly and game.is_turn_based_zero_sum):
        findings.method = "exact strategy iteration"
        policy = optimal_policy(game, budget)
        if found := exactly(game, policy) or (with_gains(game, policy, budget) if structure else None):
            findings.keep(found, 0)
        if found or game.criterion.free_loops:
            return
    if not (methods := search.methods_for(game)):
        raise InputError(
            f"with three or more players, solve takes up to {search.MOST_PATH_VALUES:,} states times players, unless "
            "no state can recur. Give the game a horizon, or use a smaller one."
        )
    findings.method = methods[0]
    restarts = _MULTICHAIN_RESTARTS if multichain else search.RESTARTS
    for index, (found, method) in enumerate(search.with_methods(game, starts, budget, restarts=restarts)):
        findings.method = method
        findings.keep(found, index)
    if findings.equilibria or structure is None or structure.holds:
        return
    if len(game.states) <= MOST_EXACT_STATES:
        findings.method = "the limit of discounted equilibria"
        if found := limit_equilibrium(game, budget):
            findings.keep(found, 0)
            return
    if multichain:
        raise InputError(
            f"{structure} For average rewards such a game may have no stationary equilibrium, and none was found. Give "
            'it a discount, with --discount 19/20 or "discount": "19/20" in its file.'
        )


def has_value(game: StochasticGame) -> bool:
    """Whether two players' payoffs have a constant sum. Under a horizon they may, though the end pays nothing."""
    if len(game.players) != 2:
        return False
    return game.is_constant_sum or ((order := backward_order(game)) is not None and has_constant_total(game, order))
