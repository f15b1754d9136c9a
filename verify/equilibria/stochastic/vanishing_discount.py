"""Average reward that may differ by state: the limit of discounted equilibria, as the discount rises to 1.

With one player the limit is optimal (Blackwell, 1962). With more it need not be an equilibrium, as in the Big Match,
and it is recognised only if its probabilities are simple fractions.
"""

from collections.abc import Iterator
from fractions import Fraction
from itertools import chain

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.budget import Budget
from nashcheck.core.process_state import one_blas_thread
from nashcheck.games.layout import Policy
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.verify.certificates.chain_values import fraction
from nashcheck.verify.certificates.decision_process import evaluate, moves_against, optimise
from nashcheck.verify.certificates.equilibrium import Equilibrium, certify_policy
from nashcheck.verify.equilibria.stochastic.candidates import pure_policy
from nashcheck.verify.equilibria.stochastic.equations import Guess, SlackEquations
from nashcheck.verify.equilibria.stochastic.newton import finish
from nashcheck.verify.equilibria.stochastic.search import from_prior

# The discount starts at 9/10, and its distance from 1 shrinks by this factor so many times.
_FACTOR, _STAGES = 3, 14
_DENOMINATORS = (1, 12, 100, 1000)
_MOST_PATH_STEPS = 400


def limit_equilibrium(game: StochasticGame, budget: Budget) -> Equilibrium | None:
    tried = []
    for policy in _candidates(game, budget):
        if policy not in tried:
            tried.append(policy)
            if found := with_gains(game, policy, budget):
                return found
    return None


def _candidates(game: StochasticGame, budget: Budget) -> Iterator[Policy]:
    if len(game.players) == 1:
        uniform = game.uniform()
        actions = optimise(moves_against(game, uniform, 0), game.criterion, [0] * len(game.states))[1]
        yield pure_policy(game, [actions])
    for distance, policy in _discounted(game, budget):
        # The policy is about `distance` from its limit, and fractions with denominators up to q are 1/q² apart.
        for most in (most for most in _DENOMINATORS if most**2 * distance < 1):
            rows = [[Fraction(p).limit_denominator(most) for p in row] for row in game.layout.split(policy)]
            if all(sum(row) == 1 for row in rows):
                yield game.profile(game.layout.nest(rows))


def _discounted(game: StochasticGame, budget: Budget) -> Iterator[tuple[Fraction, Floats]]:
    """Equilibria in floats, with 1 - discount. Newton's method goes from each to the next, or else the logit path."""
    zero: Guess | None = None
    for stage in range(_STAGES):
        distance = Fraction(1, 10 * _FACTOR**stage)
        equations = SlackEquations(game.with_discount(1 - distance))
        with one_blas_thread, np.errstate(all="ignore"):
            try:
                near = [Guess(zero.policy, equations.values_of(zero.policy), precision=1)] if zero else []
                guesses = chain(near, from_prior(equations, np.zeros(equations.slots), _MOST_PATH_STEPS, budget))
                zero = next(filter(None, (finish(equations, guess, budget) for guess in guesses)), None)
            except np.linalg.LinAlgError:
                return
        if zero is None:
            return
        yield distance, zero.policy


def with_gains(game: StochasticGame, policy: Policy, budget: Budget) -> Equilibrium | None:
    """The gains and biases of best responses prove it, if it is an equilibrium."""
    gains, biases = [], []
    for k in range(len(game.players)):
        budget.tick(1000 + len(game.states) ** 3 // 10)
        process, own = moves_against(game, policy, k), [profile[k] for profile in policy.values()]
        actions = optimise(process, game.criterion, [row.index(max(row)) for row in own])[1]
        gain, bias = evaluate([moves[a] for moves, a in zip(process, actions, strict=True)], game.criterion)
        gains.append(list(map(fraction, gain)))
        biases.append(list(map(fraction, bias)))
    return certify_policy(game, policy, biases, gains=gains)
