"""What follows from a condition on some symbols, such as the one under which an equilibrium exists.

Every question becomes one of whether a region is empty. A relation that is not between ratios of polynomials is
dropped, and a cell that is not settled is kept. Both only enlarge the region: so a yes is a proof, and a no is not.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

import sympy
from flint import fmpq, fmpq_mpoly
from sympy.logic.boolalg import to_nnf

from nashcheck.core.budget import Budget
from nashcheck.core.programs.symbols import symbols_in
from nashcheck.verify.algebra.polynomials import (
    ANY,
    NEGATIVE,
    NONNEGATIVE,
    NONPOSITIVE,
    POSITIVE,
    SIGNS,
    Product,
    Region,
    Ring,
    Signs,
    generators,
    is_ratio,
    sign,
)
from nashcheck.verify.algebra.regions import Space
from nashcheck.verify.algebra.wording import is_positive

# By its symbols: a space, and the region in it of each condition that has been assumed.
Spaces: TypeAlias = dict[tuple[sympy.Symbol, ...], tuple[Space, dict[sympy.Basic, Region]]]
_MARGIN = fmpq(1, 1000)  # Any positive number would be sound.
_MOST_RAISED_TERMS = 100  # A longer product would cost more to multiply out and factor than the shortcut saves.


class Positivity(NamedTuple):
    """`condition` holds exactly where some polynomials are all positive. `always_broken`: anywhere, one is negative."""

    condition: sympy.Basic
    always_broken: bool


class Assumptions:
    """A sympy Boolean that is taken to hold, besides the signs that its symbols were made with.

    Questions about any of `symbols` share one space, and so their work. Other assumptions may share the `spaces` too.
    """

    def __init__(
        self, condition: sympy.Basic, budget: Budget, symbols: Sequence[sympy.Symbol] = (), spaces: Spaces | None = None
    ) -> None:
        self.condition, self.budget, self.symbols = condition, budget, symbols
        self._spaces = {} if spaces is None else spaces
        self._own_symbols = symbols_in([condition])

    def excludes(self, claim: sympy.Basic) -> bool:
        """Whether the claim is proved to fail wherever the assumptions hold."""
        space, allowed = self._space([*self.symbols, *symbols_in([*self._own_symbols, claim])])
        return not _satisfying(space, allowed, to_nnf(claim, simplify=False))

    def implies(self, claim: sympy.Basic) -> bool:
        return all(self.excludes(sympy.Not(part)) for part in sympy.And.make_args(claim))

    def sign(self, expression: sympy.Expr) -> int | None:
        """The one sign that it is proved to have wherever the assumptions hold and it has a value."""
        if expression.is_number or not is_ratio(expression):
            return 1 if expression.is_positive else -1 if expression.is_negative else 0 if expression.is_zero else None
        space, allowed = self._space([*self.symbols, *symbols_in(generators(expression))])
        product = space.ring.product(expression)
        if any(factor.is_zero() for factor in product):
            return 0
        constant, *varying = varying_factors(space, allowed, product)
        fixed = (s for s in (1, -1) if not (varying and space.where(allowed, varying, ANY - {s})))
        return next((s * sign(constant.leading_coefficient()) for s in fixed), None)

    def shortened(self, condition: sympy.Basic) -> sympy.Basic:
        """A conjunction without the parts that follow from the others and the assumptions."""
        needed = sorted(sympy.And.make_args(condition), key=sympy.default_sort_key)
        for part in needed[::-1]:
            others = [other for other in needed if other != part]
            needed = others if self.excludes(sympy.And(*others, sympy.Not(part))) else needed
        return sympy.And(*needed)

    def where_positive(self, expressions: Sequence[sympy.Expr]) -> sympy.Basic | None:
        """The condition of `positivity`, for ratios of polynomials. None for anything else."""
        if not all(map(is_ratio, expressions)):
            return None
        ring = self.ring([*self.symbols, *symbols_in(expressions)])
        return self.positivity(map(ring.product, expressions), ring).condition

    def ring(self, symbols: Sequence[sympy.Symbol]) -> Ring:
        """Of these symbols, in order, and then those of the assumptions."""
        return self._space(symbols)[0].ring

    def positivity(self, products: Iterable[Product], ring: Ring) -> Positivity:
        """For products of polynomials of `self.ring`. The condition repeats neither the assumptions nor itself."""
        space, allowed = self._space(next(key for key, (space, _) in self._spaces.items() if space.ring is ring))

        def where_all(region: Region, products: Iterable[list[fmpq_mpoly]], signs: Signs) -> Region:
            for product in products:
                region = space.where(region, product, signs)
            return region

        cores = (varying_factors(space, allowed, product) for product in products)
        needed = sorted({str(core): core for core in cores}.values(), key=_length)
        if not where_all(allowed, needed, POSITIVE):
            # Strict inequalities are far easier, and they usually show that the weak ones cannot hold either.
            short = (core for core in needed if math.prod(map(len, core)) <= _MOST_RAISED_TERMS)
            raised = ([_raised(math.prod(core, start=ring.one), ring)] for core in short)
            may_hold = where_all(allowed, raised, POSITIVE) and where_all(allowed, needed, NONNEGATIVE)
            return Positivity(sympy.false, always_broken=not may_hold)
        limit = (self.budget.spent + self.budget.work_limit) / 2
        for core in needed[::-1]:
            if self.budget.spent > limit:  # Half of the work that was left. A longer condition is as exact.
                break
            others = [other for other in needed if other is not core]
            needed = needed if where_all(space.where(allowed, core, NONPOSITIVE), others, POSITIVE) else others
        parts = (is_positive(ring, core) for core in needed)
        return Positivity(sympy.And(*parts), always_broken=False)

    def _space(self, symbols: Sequence[sympy.Symbol]) -> tuple[Space, Region]:
        """With a region that holds every point at which the assumptions do."""
        every = tuple(dict.fromkeys([*symbols, *self._own_symbols]))
        if every not in self._spaces:
            self._spaces[every] = Space(every, self.budget, quick=True), {}
        space, allowed = self._spaces[every]
        space.budget = self.budget
        if self.condition not in allowed:
            allowed[self.condition] = _satisfying(space, [space.domain], to_nnf(self.condition, simplify=False))
        return space, allowed[self.condition]


def _satisfying(space: Space, region: Region, claim: sympy.Basic) -> Region:
    """At least the part of the region in which the claim holds. It has no negation but in its relations."""
    if claim is sympy.false or not region:
        return []
    if isinstance(claim, sympy.Or):
        return [cell for part in claim.args for cell in _satisfying(space, region, part)]
    if isinstance(claim, sympy.And):
        # Alternatives come last, when the other parts have left few of them.
        for part in sorted(claim.args, key=lambda part: isinstance(part, sympy.Or)):
            region = _satisfying(space, region, part)
    elif claim.is_Relational and is_ratio(lead := claim.lhs - claim.rhs):
        return space.where(region, space.ring.product(lead), SIGNS[claim.rel_op])
    return region


def varying_factors(space: Space, region: Region, product: Product) -> list[fmpq_mpoly]:
    """A product with the same sign throughout the region, without the factors whose sign never changes there."""
    constant, varying = math.prod(sign(polynomial.leading_coefficient()) for polynomial in product), []
    powers = sum((Counter(space.ring.factors(polynomial)) for polynomial in product if constant), Counter[int]())
    for number, power in sorted(powers.items()):
        factor = space.ring.irreducibles[number]
        fixed = (signs for signs in (POSITIVE, NEGATIVE) if not space.where(region, [factor], ANY - signs))
        if signs := next(fixed, None):
            constant *= min(signs) ** power
        else:
            varying += [factor] * (2 - power % 2)
    return [constant * space.ring.one, *varying]


def _raised(polynomial: fmpq_mpoly, ring: Ring) -> fmpq_mpoly:
    """A polynomial that is slightly greater everywhere."""
    used = (symbol for symbol, degree in zip(ring.symbols, polynomial.degrees(), strict=True) if degree)
    if polynomial.is_constant() or not all(symbol.is_positive for symbol in used):
        return polynomial + _MARGIN
    return ring.context.from_dict({powers: c + _MARGIN * abs(c) for powers, c in polynomial.terms()})


def _length(product: Sequence[fmpq_mpoly]) -> tuple[int, int]:
    return sum(map(len, product)), sum(factor.total_degree() for factor in product)
