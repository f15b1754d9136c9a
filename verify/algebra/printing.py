"""Formulas and conditions as text, in cells that keep them for LaTeX and for data frames."""

import sympy

from nashcheck.core.words import Cell, joined, phrase
from nashcheck.verify.algebra.wording import TextPrinter


def formula_text(formula: object) -> str:
    """Writes (V - C)/2 where sympy has -C/2 + V/2."""
    scale, whole = formula.primitive() if isinstance(formula, sympy.Add) else (sympy.S.One, formula)
    if scale.q == 1:
        return Cell(TextPrinter().doprint(formula), formula)
    return Cell(f"({TextPrinter().doprint(whole * scale.p)})/{scale.q}", formula)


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
