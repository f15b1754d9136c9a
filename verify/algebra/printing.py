"""Formulas and conditions as text, in cells that keep them for LaTeX and for data frames."""

import sympy
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from nashcheck.core.words import Cell, joined, phrase


class _FactoredPrinter(StrPrinter):  # type: ignore[misc]
    """Writes V - C where sympy has -C + V."""

    def _print_Add(self, total: sympy.Add) -> str:
        terms = sorted(total.as_ordered_terms(), key=lambda term: term.could_extract_minus_sign())
        return " + ".join(self.parenthesize(term, PRECEDENCE["Add"], strict=True) for term in terms).replace(
            "+ -", "- "
        )


def formula_text(formula: object) -> str:
    """Writes (V - C)/2 where sympy has -C/2 + V/2."""
    scale, whole = formula.primitive() if isinstance(formula, sympy.Add) else (sympy.S.One, formula)
    if scale.q == 1:
        return Cell(_FactoredPrinter().doprint(formula), formula)
    return Cell(f"({_FactoredPrinter().doprint(whole * scale.p)})/{scale.q}", formula)


def condition_text(condition: sympy.Basic) -> str:
    if isinstance(condition, sympy.Or):
        return joined("; or ", sorted(map(condition_text, condition.args)), condition)
    if isinstance(condition, sympy.And):
        parts = sorted(map(_conjunct, condition.args), key=lambda text: (" = " not in text, len(text), text))
        return joined(" and ", parts, condition)
    if isinstance(condition, sympy.Rel):
        left, right = map(formula_text, condition.args)
        return Cell(f"{left} {condition.rel_op.replace('==', '=')} {right}", condition)
    return phrase(condition, "always" if condition else "never")


def _conjunct(condition: sympy.Basic) -> str:
    text = condition_text(condition)
    return phrase(condition, "(", text, ")") if isinstance(condition, sympy.Or) else text
