"""How a stream of rewards becomes one payoff."""

from dataclasses import dataclass
from fractions import Fraction

from nashcheck.core.errors import InputError
from nashcheck.core.numbers import exact_at


@dataclass(frozen=True)
class Criterion:
    """Under either criterion, a policy's values solve ρ + h(s) = reward + γ E[h(next)], with h = 0 in one state.

    The payoff from s is then `horizon` × ρ, and h(s) more unless the criterion `averages`.
    """

    gamma: Fraction
    averages: bool

    @property
    def horizon(self) -> Fraction:
        """The payoff of a reward of 1 at every step."""
        return Fraction(1) if self.averages else 1 / (1 - self.gamma)

    def __str__(self) -> str:
        return "average reward" if self.averages else f"discount {self.gamma}"


def read_discount(discount: object) -> Fraction | None:
    factor = None if discount is None else exact_at("discount", discount)
    if factor is not None and not 0 <= factor < 1:
        raise InputError(f"discount is {discount}. Give a number from 0 to below 1, or none for average rewards.")
    return factor
