"""The claim that a profile in floats is an approximate equilibrium of a tree, proved by a bound on rounding.

As in `plain.tree`, an action is worth the terms that are credited to it, plus the worth of the sets that come next, and
a set is worth its best action. That is monotone in every term. A number that meets at most n roundings on its way into
a sum is off by at most n u / (1 - n u) of its size, where u = 2^-53 (Higham, 2002, lemma 3.1). So with each summand
first raised by 2 n u of its size, the result in floats is at least what a best response earns; and with each lowered,
the sum over the player's own plan is at most what the profile earns.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.numbers import bound_above, decimal_text
from nashcheck.games.base import AnyGame
from nashcheck.games.trees.arrays import TreeArrays, arrays_of
from nashcheck.games.trees.floats import FloatBehaviour
from nashcheck.games.trees.game import TreeGame
from nashcheck.verify.certificates.behaviour import ApproximateClaim
from nashcheck.verify.certificates.claim import ArrayClaim, FloatArray, Number
from nashcheck.verify.certificates.equilibrium import Equilibrium
from nashcheck.verify.certificates.float_bound import EPSILON, UNDERFLOW
from nashcheck.verify.certificates.float_policy import normalised
from nashcheck.verify.certificates.plain.tree import each_response


@dataclass(frozen=True, eq=False)
class FloatBehaviourClaim(ArrayClaim):
    """The players of a tree gain at most `nash_conv` between them. That may be any amount.

    `policy` has the probabilities at each of the `information_sets` in turn.
    """

    tag, first_format, nouns = "float-behaviour", 3, ("approximate equilibrium", "approximate equilibria")
    nash_conv: Number
    policy: FloatArray

    def check(self, game: AnyGame) -> None:
        if not isinstance(game, TreeGame):
            raise ValueError("the claim is about a tree, and the game is not one")
        if (proved := sum(prove_gaps(game, self.policy), Fraction(0))) > self.nash_conv:
            raise ValueError(f"it is proved only that NashConv is at most {decimal_text(bound_above(proved))}")

    def in_fractions(self, game: TreeGame) -> ApproximateClaim:
        """The same, as the rational checkers read it. The policy is from `nine_decimals`."""
        profile = dict(FloatBehaviour.of(game.layout, self.policy))
        payoffs = tuple(each.payoff for each in each_response(game.nodes, len(game.players), profile))
        return ApproximateClaim(profile, payoffs, self.nash_conv)

    @property
    def statement(self) -> str:
        return f"NashConv is at most {decimal_text(bound_above(self.nash_conv))}"


class Estimate(NamedTuple):
    value: Fraction
    error: Fraction


def certify_in_floats(game: TreeGame, policy: Floats, epsilon: Fraction) -> Equilibrium | None:
    """None unless its NashConv is proved to be at most epsilon. The policy is from `nine_decimals`."""
    if sum(gaps := prove_gaps(game, policy)) > epsilon:
        return None
    payoffs, errors = zip(*estimate_payoffs(game, policy), strict=True)
    gap, nash_conv = (min(bound_above(each), epsilon) for each in (max(gaps), sum(gaps, Fraction(0))))
    profile, claim = FloatBehaviour.of(game.layout, policy), FloatBehaviourClaim(nash_conv, policy)
    gap = max(gap, bound_above(max(errors)))
    return Equilibrium(
        profile if game.is_large else dict(profile), payoffs, "approximate", gap, nash_conv=nash_conv, claim=claim
    )


def prove_gaps(game: TreeGame, policy: Floats) -> tuple[Fraction, ...]:
    """A bound on what each player gains by deviating. Raises ValueError, saying why, if there is none."""
    arrays, plans = arrays_of(game), _plans(game, policy)
    try:
        own, others, amounts = arrays.gains
        with np.errstate(over="raise", invalid="raise"):
            share, terms = EPSILON * arrays.roundings, amounts.copy()
            for sequences in others.T:
                terms *= plans[sequences]
            high, low = (np.bincount(own, terms + sign * share * abs(terms), arrays.slots + 1) for sign in (1, -1))
            best, earned = _best_at_roots(arrays, high.astype(float), share), (plans * (low - share * abs(low)))[:-1]
            lost = Fraction(UNDERFLOW) * (1 + Fraction(abs(amounts).sum()))
        owners = arrays.owners.repeat(np.diff(arrays.starts))
        sums = ([*best[arrays.owners == k].tolist(), *(-earned[owners == k]).tolist()] for k in range(arrays.players))
        return tuple(Fraction(math.fsum(listed)) * (1 + Fraction(EPSILON)) + lost for listed in sums)
    except (OverflowError, FloatingPointError):
        raise ValueError("the payoffs are beyond the range of floats") from None


def _plans(game: TreeGame, policy: Floats) -> Floats:
    """The last is for no move yet."""
    return np.append(game.layout.plans(normalised(policy, np.diff(arrays_of(game).starts))), 1)


def _best_at_roots(arrays: TreeArrays, values: Floats, share: float) -> Floats:
    """A bound on the worth of each set at which its player has not moved before, and 0 at the others."""
    sizes, worths, depths = np.diff(arrays.starts), np.zeros(len(arrays.before)), arrays.depths[:-1]
    set_of = np.arange(len(sizes)).repeat(sizes)
    for slots in reversed(np.split(depths.argsort(kind="stable"), np.bincount(depths).cumsum()[:-1])):
        (firsts,) = (arrays.starts[set_of[slots]] == slots).nonzero()
        sets, best = set_of[slots[firsts]], np.maximum.reduceat(values[slots], firsts)
        worths[sets] = best + share * abs(best)
        np.add.at(values, arrays.before[sets], worths[sets])
    return np.where(arrays.before == arrays.slots, worths, 0)


def estimate_payoffs(game: TreeGame, policy: Floats) -> list[Estimate]:
    """Each player's under the profile, with a proved bound on the error."""
    form, plans, found = game.sequence_form, _plans(game, policy), []
    reaches = math.prod(plans[own[form.ends.nodes]] for own in form.last_moves)
    share = Fraction(EPSILON * (arrays_of(game).roundings + len(form.ends.nodes)))
    for k in range(len(game.players)):
        # What one end pays is taken off, so that no offset drowns the rest.
        offset = form.ends.paid[k].multiples[form.codes[form.ends.nodes[[np.argmax(reaches)]]]]
        amounts = form.weighted(k, offset).floats()
        rest = Fraction(f"{(amounts * reaches).sum():.16e}")
        value = form.ends.paid[k]._replace(multiples=offset).exact()[0] + rest
        size, most = (Fraction(float(each.sum())) for each in (abs(amounts) * reaches, abs(amounts)))
        found.append(Estimate(value, share * size + Fraction(UNDERFLOW) * (1 + most)))
    return found
