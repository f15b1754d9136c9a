"""The claim that a policy in floats is an approximate equilibrium of a stochastic game; see `float_bound`."""

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.budget import Budget
from nashcheck.core.numbers import bound_above, decimal_text
from nashcheck.games.base import AnyGame
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.verify.certificates.claim import ArrayClaim, FloatArray, Number
from nashcheck.verify.certificates.float_bound import Interval, Residuals

# A strategy stands for its entries divided by their sum, which may be this far from 1.
_LARGEST_EXCESS = 1e-9
# Another processor, or the same game read from JSON, rounds d otherwise. That moves it by a few units in the last place
# of the potentials, and the bound has over 40 of those in it.
_HEADROOM = Fraction(9, 8)


class PolicyBounds(NamedTuple):
    """By player and state, the policy's payoff and every best response's lie in `payoffs`. `gaps` are by player."""

    payoffs: Interval
    gaps: tuple[Fraction, ...]

    @property
    def nash_conv(self) -> Fraction:
        return sum(self.gaps, Fraction(0))

    @property
    def to_claim(self) -> Fraction:
        """A NashConv that is proved again wherever the claim is checked."""
        return bound_above(_HEADROOM * self.nash_conv)


@dataclass(frozen=True, eq=False)
class FloatPolicyClaim(ArrayClaim):
    """The players' gaps, each from its worst state, sum to at most `nash_conv`. That may be any amount.

    `policy` has each player's probabilities in turn, state by state. The `potentials`, by player and state, bound the
    policy's payoffs from below, and those of best responses from above unless `upper` has others for that.
    """

    tag, first_format, nouns = "float-policy", 3, ("approximate equilibrium", "approximate equilibria")
    nash_conv: Number
    policy: FloatArray
    potentials: FloatArray
    upper: FloatArray | None = None

    def check(self, game: AnyGame) -> None:
        if not isinstance(game, StochasticGame):
            raise ValueError("the claim is about a stochastic game, and the game is not one")
        if (proved := prove_bounds(game, self.policy, self.potentials, self.upper).nash_conv) > self.nash_conv:
            raise ValueError(f"the potentials prove only that NashConv is at most {decimal_text(bound_above(proved))}")

    @property
    def statement(self) -> str:
        return f"NashConv is at most {decimal_text(bound_above(self.nash_conv))} from every state"


def prove_bounds(
    game: StochasticGame, policy: Floats, potentials: Floats, upper: Floats | None, budget: Budget | None = None
) -> PolicyBounds:
    """Raises ValueError, saying why, if these prove none."""
    table, budget = game.table, budget or Budget()
    for vectors in (potentials, potentials if upper is None else upper):
        if vectors.dtype != np.float64 or vectors.shape != table.shapes.T.shape or not np.isfinite(vectors).all():
            raise ValueError("the potentials need a finite float64 for each player and state")
    policies, ends = normalised(policy, table.shapes.ravel())[:, None], np.empty((2, *potentials.shape))
    with np.errstate(all="ignore"):
        for k, rewards in enumerate(table.rewards.T):
            budget.tick(len(table.chances) // 20)
            low = potentials[k, :, None]
            both = Interval(low, low if upper is None else upper[k, :, None])
            ends[:, k, :, None] = Residuals(game, rewards, policies, k).payoffs(both, best=(False, True))
        widths = (ends[1] - ends[0]).max(axis=1)
        gaps = Interval(widths, widths).rounded_out(2).high
    if not np.isfinite(gaps).all():
        raise ValueError("the potentials do not bound the payoffs")
    return PolicyBounds(Interval(*ends), tuple(map(Fraction, gaps.tolist())))


def normalised(policy: Floats, sizes: np.ndarray) -> Floats:
    if policy.dtype != np.float64 or policy.shape != (sizes.sum(),):
        raise ValueError("the policy needs a float64 for each action at each decision point")
    if not ((policy >= 0) & (policy <= 1 + _LARGEST_EXCESS)).all():
        raise ValueError("a probability is not a number from 0 to 1")
    sums = np.add.reduceat(policy, sizes.cumsum() - sizes)
    if abs(sums - 1).max() > _LARGEST_EXCESS:
        raise ValueError("a strategy's probabilities do not sum to 1")
    return policy / sums.repeat(sizes)
