"""Finite populations in which each mutant takes over or dies out before the next one appears.

In the Moran process, one member is chosen in proportion to fitness, and its offspring replaces one that is chosen
uniformly. Let γ_i be a resident's fitness over a mutant's, while there are i mutants among N. One mutant takes over
with the chance (Nowak, Sasaki, Taylor and Fudenberg, 2004)

    ρ = 1 / (1 + γ_1 + γ_1 γ_2 + ... + γ_1 ⋯ γ_(N-1)).

With rare mutations, each population is almost always of one kind, and moves to each other kind at a rate in proportion
to ρ (Fudenberg and Imhof, 2006). Nothing here subtracts, so it is as accurate in balls, whose exponents have no bound,
as it is exact in fractions.
"""

import math
from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
from flint import arb, fmpq, fmpq_mat, fmpz_mat

from nashcheck.core.arrays import Exact, Floats, Indices
from nashcheck.core.budget import Budget
from nashcheck.core.process_state import precision
from nashcheck.core.programs.arithmetic import Scalar
from nashcheck.games.normal.counts import SymmetricGame
from nashcheck.verify.certificates.chain_values import rational

# The action of each population.
State = tuple[int, ...]
# Every ball that is returned has so many correct bits: more than a float holds.
_CORRECT_BITS = 64
# A chain takes the cube of its states in operations. These are some seconds' worth, in floats and in balls.
MOST_STATES, MOST_STATES_IN_BALLS = 2000, 300
# Below this, floats may have lost digits to underflow.
_LEAST_SHARE = 1e-200


def invasion_payoffs(game: SymmetricGame, population: int) -> dict[tuple[int, int], list[tuple[fmpq, fmpq]]]:
    """For each resident and mutant action: what a resident and a mutant earn, with 1 to N - 1 mutants.

    A member's m opponents are drawn without replacement from the N - 1 others. If k of those are mutants, j of the
    opponents are with the hypergeometric chance C(k, j) C(N - 1 - k, m - j) / C(N - 1, m).
    """
    m, actions, found = len(game.players) - 1, range(len(game.actions)), {}
    ways = np.array([[math.comb(k, j) for j in range(m + 1)] for k in range(population)], object)
    draws, total = fmpz_mat((ways * ways[::-1, ::-1]).tolist()), math.comb(population - 1, m)
    column = {counts: index for index, counts in enumerate(game.counts)}
    for resident, mutant in product(actions, actions):
        if resident != mutant:
            cells = [column[tuple({resident: m - j, mutant: j}.get(a, 0) for a in actions)] for j in range(m + 1)]
            table = fmpq_mat([[rational(game.payoffs[a, cell]) for a in (resident, mutant)] for cell in cells])
            residents, mutants = (draws * table / total).transpose().tolist()
            found[resident, mutant] = list(zip(residents[1:], mutants[:-1], strict=True))
    return found


def fixation_chance(ratios: Sequence[Scalar]) -> Scalar:
    """ρ, from γ_1 to γ_(N-1)."""
    total: Scalar = 1
    for ratio in reversed(ratios):
        total = 1 + ratio * total
    return 1 / total


def long_run_shares(sizes: Sequence[int], fixation: Callable[[State, int, int], Scalar], budget: Budget) -> Exact:
    """The share of the time in each state, with an axis for each population. Every mutation is as likely.

    `fixation(state, k, action)` is the positive ρ of a mutant in population k.
    """
    return _stationary(_rates(sizes, fixation, object), budget).reshape(sizes)


def _rates(sizes: Sequence[int], fixation: Callable[[State, int, int], Scalar], kind: type) -> Exact:
    states = {state: index for index, state in enumerate(np.ndindex(*sizes))}
    rates: Exact = np.zeros((len(states), len(states)), kind)
    for state, index in states.items():
        for k, size in enumerate(sizes):
            for action in set(range(size)) - {state[k]}:
                rates[index, states[*state[:k], action, *state[k + 1 :]]] = fixation(state, k, action)
    return rates


def _stationary(rates: Exact, budget: Budget) -> Exact:
    """States are removed one by one, each passing on what flows through it (Grassmann, Taksar and Heyman, 1985)."""
    for last in range(len(rates) - 1, 0, -1):
        budget.tick(last**2)
        rates[:last, last] /= rates[last, :last].sum()
        rates[:last, :last] += np.outer(rates[:last, last], rates[last, :last])
    shares = np.full(len(rates), fmpq(1) if rates.dtype == object else 1.0)
    for index in range(1, len(rates)):
        shares[index] = shares[:index] @ rates[:index, index]
    return np.asarray(shares / shares.sum())


def _only_sink(rates: Floats) -> Indices | None:
    """The states of the class that is never left, if there is just one."""
    from scipy.sparse.csgraph import connected_components

    (classes, labels), (origins, targets) = connected_components(rates > 0, connection="strong"), rates.nonzero()
    sinks = np.setdiff1d(np.arange(classes), labels[origins][labels[origins] != labels[targets]])
    return np.flatnonzero(labels == sinks[0]) if len(sinks) == 1 else None


def with_correct_digits(compute: Callable[[], Exact], largest_exponent: fmpq) -> Exact:
    """Its balls, at a precision that makes all of them tight. e^x loses as many bits as x has before the point."""
    bits = 4 * _CORRECT_BITS + int(largest_exponent.ceil()).bit_length()
    while True:
        with precision(bits):
            balls: Exact = np.asarray(np.frompyfunc(arb, 1, 1)(compute()))
        if all(ball.rel_accuracy_bits() >= _CORRECT_BITS for ball in balls.flat):
            return balls
        bits *= 2


def alpha_rank(tables: Sequence[Exact], population: int, intensity: fmpq | None, budget: Budget) -> Floats | None:
    """The long-run shares of α-Rank (Omidshafiei and others, 2019), by population and action. None past a limit.

    `tables` are as `Game.payoffs`; a single one is that of one population. A mutant's fitness is e^(α u) times the
    residents', whatever their numbers. u is its gain against the other populations, or within one, what it earns
    against a resident less what a resident earns against it. So the sum for ρ is geometric.

    Without an `intensity` α, it is the limit as α grows, where ρ is 1, 1/N or 0 by the sign of u. If that chain has
    only one closed class, it has one stationary distribution, which is the limit by continuity.

    Otherwise, each share is in proportion to a sum, over at most n^n trees on the n states, of products of n chances
    (the Markov chain tree theorem). Each chance is e^(-α V) times a number that tends to 1 or 1/N, where V is a
    multiple of the payoffs' unit. That gives an α at which all but the leading terms are lost in a float.
    """
    sizes = tables[0].shape[: len(tables)]
    if (states := math.prod(sizes)) > MOST_STATES:
        return None
    payoffs = np.frompyfunc(rational, 1, 1)(np.array(tables))

    def loss(state: State, k: int, mutant: int) -> fmpq:
        if len(state) == 1:
            return fmpq(payoffs[0, *state, mutant] - payoffs[0, mutant, *state])
        return fmpq(payoffs[k, *state] - payoffs[k, *state[:k], mutant, *state[k + 1 :]])

    if (alpha := intensity) is None:
        rates = _rates(sizes, lambda *move: float(lost < 0) if (lost := loss(*move)) else 1 / population, float)
        if (sink := _only_sink(rates)) is not None:
            shares = np.zeros(states)
            with np.errstate(all="ignore"):
                shares[sink] = _stationary(rates[np.ix_(sink, sink)], budget)
            if (shares[sink] > _LEAST_SHARE).all():
                return shares.reshape(sizes)
    if states > MOST_STATES_IN_BALLS:
        return None
    if alpha is None:
        denominator = math.lcm(*{payoff.denominator for payoff in np.ravel(tables)})
        alpha = fmpq(denominator * math.ceil(states * math.log(states * population) + _CORRECT_BITS))

    def fixation(state: State, k: int, mutant: int) -> arb:
        lost = alpha * loss(state, k, mutant)
        return arb(lost).expm1() / arb(lost * population).expm1() if lost else arb(fmpq(1, population))

    largest = alpha * population * (payoffs.max() - payoffs.min())
    return with_correct_digits(lambda: long_run_shares(sizes, fixation, budget), largest).astype(float)
