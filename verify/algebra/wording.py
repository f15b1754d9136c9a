"""Formulas and regions in sympy, as a person would write them."""

import math

import sympy
from flint import fmpq_mpoly
from sympy.printing.str import StrPrinter

from nashcheck.core.programs.symbols import symbols_in
from nashcheck.verify.algebra.polynomials import ANY, RELATIONS, Cell, Product, Region, Ring, Signs, generators

# A product with more terms than this is easier to read in factors.
_MOST_EXPANDED_TERMS = 4


def ordered_terms(total: sympy.Expr) -> list[sympy.Expr]:
    """V - C, where sympy has -C + V."""
    return sorted(total.as_ordered_terms(), key=lambda term: bool(term.as_coeff_Mul()[0] < 0))


class TextPrinter(StrPrinter):  # type: ignore[misc]
    def _as_ordered_terms(self, total: sympy.Add, order: str | None = None) -> list[sympy.Expr]:
        return ordered_terms(total)


def condition(ring: Ring, region: Region, domain: Cell) -> sympy.Basic:
    """What the domain says already is left out."""
    cells = ([(f, signs) for f, signs in cell.items() if signs != domain.get(f, ANY)] for cell in region)
    return sympy.Or(*(sympy.And(*(_relation(ring, *atom) for atom in atoms)) for atoms in cells))


def _relation(ring: Ring, factor: int, signs: Signs) -> sympy.Basic:
    """Terms with a minus sign go to the right, and so does the constant if that leaves it alone there."""
    polynomial = ring.irreducibles[factor]
    if len(ring.variables[factor]) == 1 == polynomial.total_degree():
        polynomial = polynomial / polynomial.leading_coefficient()
    terms = sympy.Add.make_args(whole := ring.expression(polynomial))
    moved = [term for term in terms if term.as_coeff_Mul()[0] < 0] or [term for term in terms if term.is_Rational]
    right = -sympy.Add(*moved)
    return sympy.Rel(whole + right, right, RELATIONS[signs], evaluate=False)


def is_positive(ring: Ring, product: Product) -> sympy.Basic:
    """`product > 0`, in which symbols that occur only as their product are treated as one."""
    if sum(len(factor) > 1 for factor in product) > 1 and math.prod(map(len, product)) > _MOST_EXPANDED_TERMS:
        scale, factors = sympy.Mul(*map(ring.expression, product[::-1])).as_coeff_Mul()
        return sympy.Rel(factors, 0, ">" if scale > 0 else "<", evaluate=False)
    polynomial = math.prod(product, start=ring.one)
    together: dict[tuple[int, ...], list[sympy.Symbol]] = {}
    for symbol, powers in zip(ring.symbols, zip(*polynomial.monoms(), strict=True), strict=True):
        together.setdefault(powers, []).append(symbol)
    products = {first: sympy.Mul(first, *others) for first, *others in together.values() if others}
    fewer = polynomial.subs({ring.symbols.index(other): 1 for _, *others in together.values() for other in others})
    larger, smaller = (side.xreplace(products) for side in _larger_and_smaller(ring.expression(fewer)))
    return sympy.Rel(*((smaller, larger, "<") if larger.is_Rational else (larger, smaller, ">")), evaluate=False)


def _larger_and_smaller(expanded: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
    """The two sides of `expanded > 0`, with a square completed if that is shorter."""
    forms = [sides(expanded)]
    symbols = symbols_in([expanded])
    for symbol in (each for each in symbols if len(symbols) == 1 or expanded.has(each**2)):
        row = sympy.Poly(expanded, symbol).all_coeffs()
        if len(row) == 2 and row[0].is_Rational and row[1].is_Rational:
            return (symbol, -row[1] / row[0]) if row[0] > 0 else (-row[1] / row[0], symbol)
        if len(row) == 3 and row[0].is_Rational and row[1] != 0:
            scale, base = (symbol + row[1] / (2 * row[0])).expand().as_content_primitive()
            weight = row[0] * scale**2
            rest = sympy.factor((expanded - weight * base**2).expand() / abs(weight))
            forms.append((base**2, -rest) if weight > 0 else (rest, base**2))
    return min(forms, key=lambda form: sum(map(sympy.count_ops, form))) if forms[1:] else forms[0]


def formula(ring: Ring, top: fmpq_mpoly, bottom: fmpq_mpoly) -> sympy.Expr:
    """The fraction in factors, with few minus signs."""
    common = top.gcd(bottom)
    top, bottom = top / common, bottom / common
    if top.is_constant() and bottom.is_constant():
        return ring.expression(top / bottom)
    (scale, above), (divisor, below) = _factors(ring, top), _factors(ring, bottom)
    factors, scale = above + [(base, -power) for base, power in below], scale / divisor
    # A sum with both signs in it can be turned round, to take up a minus sign or to lose its own.
    factors.sort(key=lambda pair: (pair[1] < 0, len(pair[0].args), sorted(s.name for s in pair[0].free_symbols)))
    turnable = {i: base for i, (base, power) in enumerate(factors) if power % 2 and _minus_signs(base)}
    growth = {i: len(base.args) - 2 * _minus_signs(base) for i, base in turnable.items()}
    turns = [set(), *({i} for i in turnable), *({i, j} for i in turnable for j in turnable if i < j)]
    turn = min(turns, key=lambda turn: (bool(scale * (-1) ** len(turn) < 0), sum(growth[i] for i in turn)))
    form = sympy.Mul(scale * (-1) ** len(turn), *((-b if i in turn else b) ** k for i, (b, k) in enumerate(factors)))
    # 1 - V/C is shorter than (C - V)/C, but a common factor stays outside, where its sign can be seen.
    if len(bottom) == 1 and len(top) <= 2 and len(above) == 1:
        return min([form, form.expand()], key=lambda each: len(str(each)))
    return form


def factored(expression: sympy.Expr, ring: Ring | None = None) -> sympy.Expr:
    """In lowest terms and in factors. A `ring` that has its symbols saves work."""
    if expression.is_Rational:
        return expression
    ring = ring or Ring(sorted(generators(expression), key=sympy.default_sort_key))
    return formula(ring, *ring.fraction(expression))


def sides(expression: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
    """The terms of a sum that are added, and those that are taken away."""
    added = sympy.Add(*(term for term in sympy.Add.make_args(expression) if term.as_coeff_Mul()[0] > 0))
    return added, added - expression


def _minus_signs(total: sympy.Expr) -> int:
    return sum(bool(term.as_coeff_Mul()[0] < 0) for term in total.args if total.is_Add)


def _factors(ring: Ring, polynomial: fmpq_mpoly) -> tuple[sympy.Expr, list[tuple[sympy.Expr, int]]]:
    scale, factors = polynomial.leading_coefficient(), []
    for factor, power in ring.factors(polynomial).items():
        scale /= ring.irreducibles[factor].leading_coefficient() ** power
        factors.append((ring.expression(ring.irreducibles[factor]), power))
    return sympy.Rational(int(scale.p), int(scale.q)), factors
