"""Polynomials with whole powers of either sign, and a test that a quadratic form with such coefficients is nonnegative.

A name with brackets, such as x[0], is a vector of any dimension, and a product of two is their inner product. If it
starts with a capital, such as D[0], it is a real number instead. Any other name is a positive parameter.
"""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from fractions import Fraction

from nashcheck.verify.certificates.plain.reading import require

Monomial = tuple[tuple[str, int], ...]
# A form gives the coefficient of each product of unknowns: of none, of one real number, or of two vectors.
Form = dict[tuple[str, ...], Fraction]

_MOST_PRODUCTS, _MOST_DIGITS = 200_000, 400


class Laurent:
    """`terms` has the coefficient of each monomial, which lists names in order with their powers. None is 0."""

    def __init__(self, terms: Iterable[tuple[Monomial, Fraction]] = ()) -> None:
        sums: dict[Monomial, Fraction] = {}
        for monomial, coefficient in terms:
            sums[monomial] = sums[monomial] + coefficient if monomial in sums else coefficient
        self.terms = {monomial: coefficient for monomial, coefficient in sums.items() if coefficient}

    @classmethod
    def of(cls, value: Laurent | Fraction | int | str) -> Laurent:
        """A constant, or a name."""
        if isinstance(value, Laurent):
            return value
        return cls([(((value, 1),), Fraction(1)) if isinstance(value, str) else ((), Fraction(value))])

    @classmethod
    def parsed(cls, written: Mapping[str, Fraction]) -> Laurent:
        """From keys such as "1" and "alpha^-1 beta x[0]^2"."""
        terms = []
        for key, coefficient in written.items():
            factors = [re.fullmatch(r"([^\W\d]\w*(?:\[\d\])?)(?:\^(-?\d))?", part) for part in key.split(" ")]
            require(key == "1" or all(factors), f"{key[:40]!r} is not a product such as 'step^-1 x[0]^2'")
            require(max(map(abs, coefficient.as_integer_ratio())) < 10**_MOST_DIGITS, "a coefficient is too long")
            terms.append((_merged((found[1], int(found[2] or 1)) for found in factors if found), coefficient))
        return cls(terms)

    def written(self) -> dict[str, Fraction]:
        keys = (" ".join(name + f"^{power}" * (power != 1) for name, power in each) or "1" for each in self.terms)
        return dict(zip(keys, self.terms.values()))

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __add__(self, other: Laurent) -> Laurent:
        return Laurent([*self.terms.items(), *other.terms.items()])

    def __neg__(self) -> Laurent:
        return Laurent((monomial, -coefficient) for monomial, coefficient in self.terms.items())

    def __sub__(self, other: Laurent) -> Laurent:
        return self + -other

    def __mul__(self, other: Laurent | Fraction | int) -> Laurent:
        theirs = Laurent.of(other).terms
        require(len(self.terms) * len(theirs) <= _MOST_PRODUCTS, "a polynomial is too long to check")
        return Laurent((_merged(m + n), a * b) for m, a in self.terms.items() for n, b in theirs.items())

    def __pow__(self, power: int) -> Laurent:
        if power >= 0:
            return math.prod([self] * power, start=Laurent.of(1))
        require(len(self.terms) == 1, "only a monomial has negative powers")
        return Laurent((tuple((name, k * power) for name, k in m), c**power) for m, c in self.terms.items())

    def at(self, values: Mapping[str, Laurent]) -> Laurent:
        """With these in place of their names."""
        terms: list[tuple[Monomial, Fraction]] = []
        for monomial, coefficient in self.terms.items():
            kept = Laurent([(tuple(factor for factor in monomial if factor[0] not in values), coefficient)])
            terms += math.prod((values[name] ** k for name, k in monomial if name in values), start=kept).terms.items()
        return Laurent(terms)

    def derivative(self, name: str) -> Laurent:
        return Laurent((_merged((*m, (name, -1))), c * dict(m).get(name, 0)) for m, c in self.terms.items())

    @property
    def unknowns(self) -> set[str]:
        """The names that are not parameters."""
        return {name for monomial in self.terms for name, _ in monomial if "[" in name}


def _merged(factors: Iterable[tuple[str, int]]) -> Monomial:
    powers: dict[str, int] = {}
    for name, power in factors:
        powers[name] = powers.get(name, 0) + power
    return tuple(sorted(factor for factor in powers.items() if factor[1]))


def forms_by_monomial(polynomial: Laurent, largest_step: Fraction | None, degree: int) -> dict[Monomial, Form]:
    """Forms of which the polynomial is a combination with nonnegative weights, wherever its parameters are positive.

    If the parameter `step` runs only up to a `largest_step` H, they are Bernstein's coefficients of this `degree` N:
    with t = step / H, the power t^k is the sum over j of (N - k choose j) t^(k+j) (1 - t)^(N-k-j).
    """
    forms: dict[Monomial, Form] = defaultdict(lambda: defaultdict(Fraction))
    for monomial, coefficient in polynomial.terms.items():
        require(all(power > 0 for name, power in monomial if "[" in name), "an unknown has a negative power")
        unknowns = tuple(name for name, power in monomial if "[" in name for _ in range(power))
        parameters = tuple(factor for factor in monomial if "[" not in factor[0])
        if largest_step is None:
            forms[parameters][unknowns] += coefficient
            continue
        k = dict(parameters).get("step", 0)
        require(k <= degree, "the step has too high a power")
        scaled = coefficient * largest_step**k
        for j in range(degree - k + 1):
            forms[_merged((*parameters, ("step", j)))][unknowns] += scaled * math.comb(degree - k, j)
    return forms


def is_nonnegative(form: Form) -> bool:
    """Whatever its vectors and real numbers are. So the numbers have cancelled, and its matrix is semidefinite."""
    products = {pair: c for pair, c in form.items() if c and pair}
    if form.get((), 0) < 0 or any(len(pair) != 2 or pair[0][0].isupper() for pair in products):
        return False
    names = sorted({name for pair in products for name in pair})
    matrix = [[products.get((min(a, b), max(a, b)), Fraction(0)) * (1 + (a == b)) for b in names] for a in names]
    return is_semidefinite(matrix)


def is_semidefinite(matrix: list[list[Fraction]]) -> bool:
    """Of a symmetric matrix, by completing one square after another. Bareiss's exact divisions keep to integers."""
    common = math.lcm(*{entry.denominator for row in matrix for entry in row})
    rows, divisor = [[int(entry * common) for entry in row[i:]] for i, row in enumerate(matrix)], 1
    while rows:
        (pivot, *top), *rows = rows
        if pivot < 0 or (pivot == 0 and any(top)):
            return False
        if pivot:
            rows = [[(pivot * a - top[i] * b) // divisor for a, b in zip(row, top[i:])] for i, row in enumerate(rows)]
            divisor = pivot
    return True
