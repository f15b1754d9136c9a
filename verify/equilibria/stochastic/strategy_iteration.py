"""Optimal pure policies for one player, or two who take turns in a zero-sum game (Hoffman and Karp, 1966).

The first player's policy is improved against the second's best response, whose values v it guarantees. Floats only give
each best response its start, so near ties do no harm.

Where play can loop at no cost, a policy that no single move improves may still not be optimal. Call an action *tight*
if it attains v. If the first player can hold play by tight actions in states with v < 0, against all tight actions of
the second, doing so is an improvement, as looping earns 0. Otherwise the second can force play out of those states, and
is optimal only by doing so.
"""

from nashcheck.core.budget import Budget
from nashcheck.games.layout import Policy
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.verify.certificates.arrays.optimal_policy import certify_optimal
from nashcheck.verify.certificates.chain_values import Vector, rational
from nashcheck.verify.certificates.decision_process import Move, best_response, moves_against
from nashcheck.verify.certificates.equilibrium import Equilibrium
from nashcheck.verify.certificates.plain.stochastic_bound import Options, keep_lasting
from nashcheck.verify.equilibria.stochastic.candidates import MOST_EXACT_STATES, pure_policy
from nashcheck.verify.equilibria.stochastic.gaps.responses import GapSearch

# With fewer outcomes than this for each action, sparse methods are as quick.
_DENSE = 10


def is_dense_process(game: StochasticGame) -> bool:
    """Whether it is a discounted decision process from arrays, with too many chances to make them all exact."""
    if not (game.is_from_arrays and len(game.players) == 1 and game.criterion.gamma < 1):
        return False
    return len(game.states) <= MOST_EXACT_STATES and len(game.table.chances) >= _DENSE * len(game.table.rewards)


def dense_optimum(game: StochasticGame, budget: Budget) -> Equilibrium | None:
    """Policy iteration in floats, and one exact solve. None if floats were misled by a near tie."""
    budget.tick(len(game.states) ** 3 // 30)
    found = GapSearch(game).responses(game.layout.flat(game.uniform()))
    return certify_optimal(game, found[0]) if found else None


def optimal_policy(game: StochasticGame, budget: Budget) -> Policy:
    floats, players = GapSearch(game), range(len(game.players))
    first = [[0] * len(game.states) for _ in players]

    def respond(policy: Policy, k: int) -> tuple[Vector, list[int]]:
        budget.tick(3000 + 50 * sum(len(state.outcomes) for state in game.states))
        budget.work += 1
        start = (floats.responses(game.layout.flat(policy)) or first)[k]
        (_, values), actions = best_response(moves_against(game, policy, k), game.criterion, start, budget)
        return values, actions

    own = respond(game.uniform(), 0)[1]
    if len(players) == 1:
        return pure_policy(game, [own])
    # The moves of each state's mover, which the other's action does not affect.
    movers = [state.mover or 0 for state in game.states]
    processes = [moves_against(game, pure_policy(game, first), k) for k in players]
    moves, gamma = [processes[k][s] for s, k in enumerate(movers)], rational(game.criterion.gamma)
    while True:
        theirs, reply = respond(pure_policy(game, [own, first[1]]), 1)
        values, tight = ([value * -1 for value in theirs], theirs), []
        for k, row in zip(movers, moves, strict=True):
            scores = [move.reward + move.onward(values[k]) * gamma for move in row]
            best = max(scores)
            tight.append({a: move for a, move in enumerate(row) if scores[a] == best})
        better = [a if k or a in best else min(best) for a, k, best in zip(own, movers, tight, strict=True)]
        if better == own and game.criterion.free_loops:
            better, reply = _loops_and_exits(tight, movers, values[0], own, reply)
        if better == own:
            return pure_policy(game, [own, reply])
        own = better


def _loops_and_exits(
    tight: list[dict[int, Move]], movers: list[int], values: Vector, own: list[int], reply: list[int]
) -> tuple[list[int], list[int]]:
    """The two policies, with the first holding play in negative states where it can, and the second leading it out."""
    options: Options = [{} for _ in tight]
    for s in (s for s, value in enumerate(values) if value < 0):
        options[s] = {a: move.chances for a, move in tight[s].items()}
        if movers[s]:  # To the first player, it is one move that may lead wherever any of these does.
            options[s] = {own[s]: set[int]().union(*options[s].values())}
    ranks, exits = {s: rank for rank, s in enumerate(keep_lasting(options))}, list(reply)
    for s in (s for s in ranks if movers[s] and values[s] < 0):
        exits[s] = min((ranks.get(to, len(ranks)), a) for a, move in tight[s].items() for to in move.chances)[1]
    return [min(held, default=a) for held, a in zip(options, own, strict=True)], exits
