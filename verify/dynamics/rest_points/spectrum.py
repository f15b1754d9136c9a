"""The eigenvalues at a rest point in closed form, with the signs of their real parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import sympy
from flint import fmpq_mpoly

from nashcheck.verify.algebra.assumptions import Assumptions
from nashcheck.verify.algebra.polynomials import Ring, coefficients
from nashcheck.verify.algebra.wording import factored, formula

# None where the assumptions do not decide it.
Sign: TypeAlias = int | None


@dataclass(frozen=True)
class Spectrum:
    """The flow's `eigenvalues`: those within the face of the played actions, and then those of the unplayed ones.

    `signs` are those of their real parts. Roots of a factor of degree 3 or more are left out, and `missing` counts
    them. `determinant` and `trace` are those of the Jacobian within the face, if that is more than a corner.
    """

    eigenvalues: tuple[sympy.Expr, ...]
    signs: tuple[Sign, ...]
    missing: int = 0
    determinant: sympy.Expr | None = None
    trace: sympy.Expr | None = None


def spectrum(
    factors: Sequence[tuple[fmpq_mpoly, int]], rates: Sequence[sympy.Expr], ring: Ring, given: Assumptions
) -> Spectrum:
    """From the irreducible factors of the face's characteristic polynomial, in the ring's first symbol."""
    roots: list[tuple[sympy.Expr, Sign]] = []
    missing, products, sums = 0, [], []
    # The imaginary unit would be read as a parameter of its name, such as the cost of inspection.
    has_unit = all(symbol.name not in ("I", "i") for symbol in given.symbols)
    for factor in (factor for factor, power in factors for _ in range(power)):
        row, degree = coefficients(factor, 0), int(factor.degrees()[0])
        total, product = formula(ring, -row[-2], row[-1]), formula(ring, (-1) ** degree * row[0], row[-1])
        sums.append(total)
        products.append(product)
        if degree == 1:
            roots.append((total, given.sign(total)))
        elif degree == 2:
            square = formula(ring, row[1] ** 2 - 4 * row[0] * row[2], 4 * row[2] ** 2) if total else -product
            roots += _pair(total, product, square, given, has_unit=has_unit)
        else:
            missing += degree
    roots += [(rate, given.sign(rate)) for rate in (factored(sympy.Add(rate), ring) for rate in rates)]
    values, signs = tuple(value for value, _ in roots), tuple(sign for _, sign in roots)
    if not factors:
        return Spectrum(values, signs)
    determinant = products[0] if len(products) == 1 else factored(sympy.Mul(*products), ring)
    return Spectrum(values, signs, missing, determinant, factored(sympy.Add(*sums), ring))


def _pair(
    total: sympy.Expr, product: sympy.Expr, square: sympy.Expr, given: Assumptions, *, has_unit: bool
) -> list[tuple[sympy.Expr, Sign]]:
    """The roots total/2 ± √square. If their product is negative they are real, with opposite signs."""
    side = given.sign(product)
    signs = (1, -1) if side == -1 else (given.sign(total),) * 2 if side == 1 else (None, None)
    if is_plain := square.is_number and (has_unit or bool(square >= 0)):
        roots = [sympy.sqrt(square), -sympy.sqrt(square)]
    else:
        # Left to itself, sympy would give each factor a root of its own.
        unit, square = ([sympy.I], product) if has_unit and side == 1 and not total else ([], square)
        root = sympy.Pow(square, sympy.S.Half, evaluate=False)
        roots = [sympy.Mul(*minus, *unit, root, evaluate=False) for minus in ([], [-1])]
    values = (sympy.Add(total / 2, root, evaluate=is_plain) if total else root for root in roots)
    return list(zip(values, signs, strict=True))
