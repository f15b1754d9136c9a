"""Forward differentiation in ball arithmetic."""

from typing import TypeAlias

from flint import arb, arb_mat, fmpq

Operand: TypeAlias = "Dual | arb | fmpq | int"


class Dual:
    """Encloses a function's `value`, and its gradient as the one row of `slope`, throughout a box.

    An operation raises ValueError unless it is proved to be defined on all of the box.
    """

    __slots__ = ("slope", "value")

    def __init__(self, value: arb, slope: arb_mat) -> None:
        self.value, self.slope = value, slope

    def constant(self, value: arb | fmpq | int) -> "Dual":
        return Dual(arb(value), arb_mat(1, self.slope.ncols()))

    def __add__(self, other: Operand) -> "Dual":
        if isinstance(other, Dual):
            return Dual(self.value + other.value, self.slope + other.slope)
        return Dual(self.value + other, self.slope)

    def __sub__(self, other: Operand) -> "Dual":
        return self + other * -1

    def __mul__(self, other: Operand) -> "Dual":
        if isinstance(other, Dual):
            return Dual(self.value * other.value, self.slope * other.value + other.slope * self.value)
        return Dual(self.value * other, self.slope * arb(other))

    def __truediv__(self, other: Operand) -> "Dual":
        other = other if isinstance(other, Dual) else self.constant(other)
        if other.value > 0 or other.value < 0:
            value = self.value / other.value
            return Dual(value, (self.slope - other.slope * value) * (1 / other.value))
        raise ValueError("the update may divide by zero")

    def exp(self) -> "Dual":
        value = self.value.exp()
        return Dual(value, self.slope * value)

    def log(self) -> "Dual":
        if self.value > 0:
            return Dual(self.value.log(), self.slope * (1 / self.value))
        raise ValueError("the update may take the logarithm of a number that is not positive")

    __radd__, __rmul__ = __add__, __mul__


def plain(value: arb | fmpq | int) -> Dual:
    """A ball with no gradient."""
    return Dual(arb(value), arb_mat(1, 0))
