"""How a stream of rewards becomes one payoff."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, TypeAlias

from nashcheck.core.errors import InputError
from nashcheck.games.entries import entry_at

# A factor, where 1 means total reward; "average"; or None, for total reward where that is defined and else the average.
Discount: TypeAlias = Fraction | Literal["average"] | None


@dataclass(frozen=True)
class Criterion:
    """Average, discounted or total reward. A policy's values solve ρ + h(s) = reward + γ E[h(next)].

    With h = 0 in one state, the payoff from s is `horizon` × ρ, and h(s) more unless the criterion `averages`. Where it
    `totals`, ρ is 0 and h is 0 in every terminal state. With `free_loops`, play may also go on for ever unpaid.
    """

    gamma: Fraction
    averages: bool
    free_loops: bool = False

    @property
    def totals(self) -> bool:
        return self.gamma == 1 and not self.averages

    @property
    def horizon(self) -> Fraction:
        """The weight of ρ in a payoff."""
        return Fraction(1) if self.gamma == 1 else 1 / (1 - self.gamma)

    def __str__(self) -> str:
        return "average reward" if self.averages else "total reward" if self.totals else f"discount {self.gamma}"


def read_discount(discount: object) -> Discount:
    if isinstance(discount, str) and discount.strip().lower() == "average":
        return "average"
    factor = None if discount is None else entry_at("discount", discount)
    if isinstance(factor, Fraction) and not 0 <= factor <= 1:
        raise InputError(f"discount is {discount}. Give a number from 0 to 1, where 1 is total reward, or average.")
    return factor
