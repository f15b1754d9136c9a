"""Average reward that may differ by state: the limit of discounted equilibria, as the discount rises to 1.

With one player the limit is optimal (Blackwell). With more it need not be an equilibrium, as in the Big Match, and it
is recognised only if its probabilities are simple fractions.
"""

from collections.abc import Iterator
from fractions import Fraction

from nashcheck.core.watch import Watch
from nashcheck.games.layout import Policy
from nashcheck.games.stochastic import StochasticGame
from nashcheck.verify.certificates.chain_values import fraction
from nashcheck.verify.certificates.decision_process import evaluate, moves_against, optimise
from nashcheck.verify.certificates.equilibrium import Equilibrium, certify_policy
from nashcheck.verify.solvers.stochastic.search import equilibria

# The discount is 1 less 10 to the minus each of these.
_EXPONENTS = (2, 4, 7)
_DENOMINATORS = (1, 12, 100, 1000)


def limit_equilibrium(game: StochasticGame, watch: Watch) -> Equilibrium | None:
    tried = []
    for policy in _candidates(game, watch):
        if policy not in tried:
            tried.append(policy)
            if found := _with_gains(game, policy, watch):
                return found
    return None


def _candidates(game: StochasticGame, watch: Watch) -> Iterator[Policy]:
    if len(game.players) == 1:
        uniform = game.uniform()
        actions = optimise(moves_against(game, uniform, 0), game.criterion, [0] * len(game.states))[1]
        pairs = zip(game.states, actions, strict=True)
        yield game.profile({state.name: [[int(a == best) for a in range(state.shape[0])]] for state, best in pairs})
    for exponent in _EXPONENTS:
        for found in equilibria(game.with_discount(1 - Fraction(1, 10**exponent)), 1, watch, restarts=0):
            for most in _DENOMINATORS:
                rows = [[p.limit_denominator(most) for p in row] for row in game.layout.strategies(found.profile)]
                if all(map(any, rows)):
                    yield game.profile(game.layout.nest([[p / sum(row) for p in row] for row in rows]))


def _with_gains(game: StochasticGame, policy: Policy, watch: Watch) -> Equilibrium | None:
    """The gains and biases of best responses prove it, if it is an equilibrium."""
    gains, biases = [], []
    for k in range(len(game.players)):
        watch.tick(1000 + len(game.states) ** 3 // 10)
        process, own = moves_against(game, policy, k), [profile[k] for profile in policy.values()]
        actions = optimise(process, game.criterion, [row.index(max(row)) for row in own])[1]
        gain, bias = evaluate([moves[a] for moves, a in zip(process, actions, strict=True)], game.criterion)
        gains.append(list(map(fraction, gain)))
        biases.append(list(map(fraction, bias)))
    return certify_policy(game, policy, biases, gains=gains)
