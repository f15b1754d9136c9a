"""What a candidate policy needs before the checker sees it: digits, potentials and durations."""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array, eye_array

from nashcheck.core.arrays import Exact
from nashcheck.core.budget import Budget
from nashcheck.games.base import AnyGame
from nashcheck.games.layout import AnyProfile, Policy, Strategy, pure
from nashcheck.games.loading import load_stochastic_game
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.verify.certificates.chain_values import chain_values, fraction
from nashcheck.verify.certificates.decision_process import policy_chain
from nashcheck.verify.certificates.equilibrium import Equilibrium, by_state, certify_policy, certify_totals
from nashcheck.verify.certificates.plain.claims import LARGEST_GAP, allowed_gap
from nashcheck.verify.certificates.plain.reading import Vector, has_ended
from nashcheck.verify.certificates.plain.stochastic_bound import InducedProcess
from nashcheck.verify.certificates.plain_games import plain_states
from nashcheck.verify.equilibria.stochastic.chains import solution
from nashcheck.verify.equilibria.stochastic.equations import SlackEquations

# Exact values of more states than this take longer than the search.
MOST_EXACT_STATES = 500
# An action counts as tied if it loses no more than this many times the candidate's own error.
_TIED = 10**12


def finer_digits(game: StochasticGame) -> int:
    """How many more digits a gap needs because some player's payoffs are small, or close together."""
    columns = zip(*(paid for state in game.states for paid in state.expected_rewards), strict=True)
    return int(math.log10(int(LARGEST_GAP / min(map(allowed_gap, columns)))))


def decimals(game: StochasticGame, steps: float) -> int:
    """Enough to leave the gap far below the largest allowed, if potentials are up to `steps` times the rewards."""
    size = math.ceil(max(high - low or 1 for low, high in game.reward_bounds) * game.criterion.horizon)
    return 30 + finer_digits(game) + math.ceil(size.bit_length() * 0.302) + math.ceil(math.log10(1 + steps))


def rounded_strategy(weights: Sequence[int], scale: int) -> Strategy:
    """In proportion to the weights that are positive, in multiples of 1 / `scale`."""
    total = sum(weight for weight in weights if weight > 0)
    whole = [max(weight, 0) * scale // total for weight in weights]
    whole[whole.index(max(whole))] += scale - sum(whole)
    return tuple(Fraction(part, scale) for part in whole)


def offered(game: AnyGame, profile: AnyProfile, potentials: Sequence[Vector]) -> Equilibrium | None:
    """The checker's answer, with the durations that total reward needs."""
    played = load_stochastic_game(game)
    if played.criterion.free_loops:
        return certify_totals(game, played.profile(profile), potentials)
    if not played.criterion.totals:
        return certify_policy(game, profile, potentials)
    policy = by_state(game, profile)
    try:
        durations = [_durations(InducedProcess(plain_states(played), policy, k), h) for k, h in enumerate(potentials)]
    except np.linalg.LinAlgError:
        durations = []
    found = certify_policy(game, profile, potentials, durations=durations) if durations else None
    # Tied actions may make play last longer than floats can count. Exact values need no durations.
    return found or certify_totals(game, played.profile(profile), potentials)


def exactly(game: AnyGame, profile: AnyProfile) -> Equilibrium | None:
    """The profile as an exact equilibrium, if its own values prove that."""
    if any(sum(row) != 1 or min(row) < 0 for row in game.layout.strategies(profile)):
        return None
    found = by_own_values(game, profile)
    return found if found and found.kind == "exact" else None


def by_own_values(game: AnyGame, profile: AnyProfile) -> Equilibrium | None:
    """The checker's answer, with the profile's exact values as potentials."""
    played = load_stochastic_game(game)
    values = chain_values(*policy_chain(played, played.profile(profile)), played.criterion, Budget())
    return offered(game, profile, [list(map(fraction, potentials)) for _, potentials in values])


def pure_policy(game: StochasticGame, actions: Sequence[Sequence[int]]) -> Policy:
    """From each player's action in each state."""
    by_states = zip(game.states, zip(*actions, strict=True), strict=True)
    return {state.name: tuple(map(pure, play, state.shape)) for state, play in by_states}


def _durations(process: InducedProcess, potentials: Vector) -> list[Fraction]:
    """About four times the longest that the player can expect to make play last with tied actions alone.

    Policy iteration finds it. Each tied action then makes a progress of at least 2, and rounding takes at most 1.
    """
    excess = process.rise(potentials, paid=True)
    error = max(map(abs, [*map(max, excess), *process.averaged(excess)]))
    least, count = -_TIED * error, len(excess)
    live = np.array([not has_ended(process.states, s) for s in range(count)])
    tied = [
        (s, move) for s, row in enumerate(excess) for d, move in zip(row, process.moves[s], strict=True) if d >= least
    ]
    entries = [
        (i, to, p / move.denominator * live[to]) for i, (_, move) in enumerate(tied) for to, p in move.chances.items()
    ]
    rows, columns, chances = zip(*entries, strict=True)
    moves = csr_array((chances, (rows, columns)), shape=(len(tied), count))
    states = np.array([s for s, _ in tied])
    firsts = np.searchsorted(states, np.arange(count))
    chosen = firsts
    for _ in range(count + 10):
        steps = solution(eye_array(count, format="csr") - moves[chosen], 1.0 * live)
        if not steps.min() > -0.5:
            break
        later = moves @ steps
        longest = np.lexsort((-later, states))[firsts]
        if (later[longest] - later[chosen]).max() < 0.5:
            return [Fraction(round(4 * step)) for step in (steps * live).tolist()]
        chosen = np.where(later[longest] > later[chosen] + 0.01, longest, chosen)
    raise np.linalg.LinAlgError


class FixedPoint:
    """The `SlackEquations` again, with their layout, in integers that stand for multiples of 2^-bits."""

    def __init__(self, equations: SlackEquations, bits: int) -> None:
        self.equations, self.game, self.bits = equations, equations.game, bits
        self.arrays = arrays = equations.arrays
        top, bottom = arrays.game.criterion.gamma.as_integer_ratio()
        ratios = (outcome.probability.as_integer_ratio() for outcome in arrays.outcomes)
        self.chances = np.array([(top * p << bits) // (bottom * q) for p, q in ratios], dtype=object)
        self.chances[equations.pinned[arrays.next_states]] = 0
        self.rewards = arrays.rescaled(arrays.exact_rewards, lambda p, q: (p << bits) // q, object)

    def of(self, numbers: Exact) -> Exact:
        ratios = (number.as_integer_ratio() for number in numbers.ravel().tolist())
        return np.array([(p << self.bits) // q for p, q in ratios], dtype=object).reshape(numbers.shape)

    def returns(self, by_state: Exact) -> Exact:
        """The stage games of as many players as `by_state` has columns of values for."""
        arrays = self.arrays
        onward = np.add.reduceat(self.chances[:, None] * by_state[arrays.next_states], arrays.outcome_starts[:-1])
        return np.asarray(self.rewards[:, : by_state.shape[1]] + (onward >> self.bits))

    def residual(self, policy: Exact, values: Exact) -> Exact:
        """Ω for every slot, and then each block's sum less 1."""
        arrays = self.arrays
        by_state = values.reshape(arrays.states, arrays.players)
        returns, omega = self.returns(by_state), self.equations.levels(by_state).ravel()[arrays.slot_block]
        for k in range(arrays.players):
            others = np.delete(arrays.joint_slots, k, axis=1)
            live = np.flatnonzero((policy != 0)[others].all(axis=1))
            terms = returns[live, k]
            for slots in others[live].T:
                terms = terms * policy[slots] >> self.bits
            np.subtract.at(omega, arrays.joint_slots[live, k], terms)
        return np.concatenate([omega, np.add.reduceat(policy, arrays.starts[:-1]) - (1 << self.bits)])

    def potentials(self, values: Exact, scale: int) -> list[list[Fraction]]:
        """By player and state, in the game's own units, rounded to 1 / `scale` of the range of the rewards."""
        whole = (values * scale >> self.bits).reshape(self.arrays.states, -1)
        whole[self.equations.pinned] = 0
        columns = zip(whole.T.tolist(), self.arrays.units, strict=True)
        return [[Fraction(h * unit.numerator, scale * unit.denominator) for h in column] for column, unit in columns]

    def rounded(self, policy: Exact, values: Exact, digits: int) -> Equilibrium | None:
        """What the checker makes of this point as decimals. The policy may be any weights."""
        scale, weights = 10**digits, policy.tolist()
        strategies = [rounded_strategy(weights[low:high], scale) for low, high in pairwise(self.game.layout.starts)]
        return offered(self.game, self.game.layout.nest(strategies), self.potentials(values, scale))
