"""A Lyapunov function for a class of games, as text and as LaTeX."""

from collections.abc import Mapping
from typing import NamedTuple

import sympy

from nashcheck.verify.certificates.plain.laurent import Laurent
from nashcheck.verify.dynamics.dissipation.search import Completion, Summand

_MEANINGS = {
    "P": "P is the potential",
    "F": "F(x) = <U(x*), x* - x>",
    "D1": "y is the softmax of the memory r",
    "u": "u is the payoff",
    "z": "z is the score",
    "r": "r is the memory",
}


class _Notation(NamedTuple):
    star: str
    earlier: str
    square: str
    inner: str
    divergence: str


_TEXT = _Notation("{}*", "{}[k-{}]", "|{}|^2", "<{}, {}>", "temperature KL(x*, {})")
_LATEX = _Notation(
    "{}^*", "{}^{{(k-{})}}", r"\|{}\|^2", r"\langle {},\ {}\rangle", r"\varepsilon\,\mathrm{{KL}}(x^*\|{})"
)


def expression_of(polynomial: Laurent) -> sympy.Expr:
    terms = polynomial.terms.items()
    return sympy.Add(*(sympy.Mul(c, *(sympy.Symbol(name, positive=True) ** k for name, k in m)) for m, c in terms))


def formula(found: Completion, meanings: Mapping[sympy.Symbol, sympy.Expr], *, latex: bool) -> str:
    """`meanings` has what any of the claim's parameters stand for."""
    claim, notation = found.claim, _LATEX if latex else _TEXT
    last, is_potential = claim.history * len(claim.phases), claim.games == "potential"

    def total(parts: list[tuple[sympy.Expr, str]]) -> str:
        shown = ""
        for coefficient, part in parts:
            is_negative = coefficient.could_extract_minus_sign()
            size = (-coefficient if is_negative else coefficient).xreplace(meanings)
            factor = sympy.latex(size) if latex else str(size).replace("**", "^")
            factor = f"({factor})" if size.is_Add else factor
            shown += (" - " if is_negative else " + ") + (factor + (r"\," if latex else " ")) * (size != 1) + part
        return shown.removeprefix(" + ").strip()

    def letter(name: str) -> str:
        return name[0] + (f"_{name[1]}" if latex else name[1]) if name[1:] and len(claim.rest) > 1 else name[0]

    def dated(name: str, moment: int) -> str:
        return notation.earlier.format(letter(name), last - moment) if moment < last else letter(name)

    def vector(factor: Laurent) -> str:
        """A difference within the window, or else one from the state of rest."""
        names = sorted(factor.unknowns, key=lambda name: (name[0] != "r", -int(name[-2])))
        shown = total([(expression_of(factor.derivative(name)), dated(name[:-3], int(name[-2]))) for name in names])
        is_centred = len(names) == 1 and not is_potential
        return f"{shown} - {notation.star.format(letter(names[0][:-3].replace('y', 'x')))}" if is_centred else shown

    def part(summand: Summand) -> tuple[sympy.Expr, str]:
        coefficient, first, second = expression_of(summand.coefficient), summand.factors[0], summand.factors[-1]
        if len(summand.factors) == 2:
            return coefficient, (notation.square if first is second else notation.inner).format(
                *map(vector, (first, second))
            )
        (name,) = first.unknowns
        policy = dated(f"y{name[1:-3]}" if name[1:-3] else "x", int(name[-2]))
        if name[0] == "D":
            return coefficient, notation.divergence.format(policy)
        return coefficient, f"{name[0]}({policy})"

    return total([part(summand) for summand in reversed(_shown(found))])


def legend(found: Completion) -> str:
    """What the letters of the formula mean."""
    names = {name for summand in _shown(found) for factor in summand.factors for name in factor.unknowns}
    letters = {name[0] for name in names} | {
        "D1" for name in names if name[0] == "y" or name[1].isdigit() * name[0] == "D"
    }
    star = "x* is uniform" if found.claim.games == "potential" else "a star marks the equilibrium"
    clauses = ["x is the policy", *(words for key, words in _MEANINGS.items() if key in letters), star]
    earlier = ["[k-1] is a step earlier"] * bool(found.claim.history)
    return f"Here {', '.join(clauses + earlier)}, and each vector is less its mean over a player's actions."


def _shown(found: Completion) -> list[Summand]:
    """In a potential game F is 0."""
    is_potential = found.claim.games == "potential"
    return [each for each in found.summands if not (is_potential and min(each.factors[0].unknowns)[0] == "F")]
