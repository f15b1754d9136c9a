"""Where the roots of a polynomial with numeric coefficients lie, decided exactly."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, cast

from flint import acb, arb, arb_poly, fmpq, fmpz_poly

from nashcheck.core.process_state import FLOAT_BITS, precision


class RootCount(NamedTuple):
    """With multiplicity, by the sign of the real part."""

    left: int
    on_axis: int
    right: int


def real_roots(polynomial: fmpz_poly, bits: int) -> list[arb]:
    """Those of a square-free polynomial, rising, in disjoint balls that are accurate to at least so many bits."""
    return sorted((root.real for root in _all_roots(polynomial, bits) if root.imag.is_zero()), key=arb.mid)


def _all_roots(polynomial: fmpz_poly, bits: int) -> list[acb]:
    """With multiplicity."""
    with precision(bits):
        found = cast("list[tuple[acb, int]]", polynomial.complex_roots())  # The stubs leave out the multiplicities.
    return [root for root, power in found for _ in range(power)]


def count_roots(polynomial: fmpz_poly) -> RootCount:
    left = on_axis = right = 0
    for factor, power in polynomial.factor()[1]:
        coefficients, degree = factor.coeffs(), factor.degree()
        # An irreducible polynomial with a root on the axis shares it with its mirror image, so it is s or even.
        if coefficients == [0, 1]:
            axis, above = 1, 0
        elif not any(coefficients[1::2]):
            axis = 2 * sum(sign < 0 for sign in _signs(fmpz_poly(coefficients[::2]), real_only=True))
            above = (degree - axis) // 2
        else:
            axis, above = 0, sum(sign > 0 for sign in _signs(factor, real_only=False))
        left, on_axis, right = left + power * (degree - axis - above), on_axis + power * axis, right + power * above
    return RootCount(left, on_axis, right)


def _signs(polynomial: fmpz_poly, *, real_only: bool) -> list[int]:
    """Of the real parts of the roots, none of which may be 0."""
    bits = 64
    while True:
        parts = real_roots(polynomial, bits) if real_only else [root.real for root in _all_roots(polynomial, bits)]
        if all(part > 0 or part < 0 for part in parts):
            return [1 if part > 0 else -1 for part in parts]
        bits *= 2


def eigenvalues(polynomial: fmpz_poly, on_axis: int = 0) -> tuple[complex, ...]:
    """If so many are known to be `on_axis`, the nearest to it lose the rounding error in their real parts."""
    values = list(map(complex, _all_roots(polynomial, FLOAT_BITS)))
    nearest = sorted(range(len(values)), key=lambda i: abs(values[i].real) / (abs(values[i]) or 1))[:on_axis]
    return tuple(complex(0, value.imag) if i in nearest else value for i, value in enumerate(values))


def ball_verdict(polynomial: arb_poly) -> Literal["stable", "unstable", "undecided"]:
    """For a monic polynomial. Balls can never show that a root is on the axis."""
    if not all(coefficient.is_finite() for coefficient in polynomial.coeffs()):
        return "undecided"
    if _sign_changes(polynomial.coeffs()) == 0:
        return "stable"
    # A shift also steps around the zeros that stop Routh's table.
    for shift in (0, fmpq(1, 1009), fmpq(1, 10**9 + 7), fmpq(1, 10**30)):
        if _sign_changes(polynomial(arb_poly([shift, 1])).coeffs()):
            return "unstable"
    return "undecided"


def _sign_changes(rising: Sequence[arb]) -> int | None:
    """In the first column of Routh's table (1877), which count the roots to the right. None if one is in doubt."""
    upper, lower = list(rising[::-2]), list(rising[-2::-2]) if len(rising) > 1 else []
    changes = 0
    while lower:
        if not (lower[0] > 0 or lower[0] < 0):
            return None
        changes += (upper[0] > 0) != (lower[0] > 0)
        padded = [*lower[1:], arb(0)]
        upper, lower = lower, [a - b * upper[0] / lower[0] for a, b in zip(upper[1:], padded, strict=False)]
    return changes
