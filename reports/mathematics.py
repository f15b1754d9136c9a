"""sympy's formulas as LaTeX, and as text for a page."""

import html
import re
import unicodedata
from collections.abc import Mapping

import sympy
from sympy.printing.latex import LatexPrinter

from nashcheck.verify.algebra.wording import TextPrinter, ordered_terms

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi "
    "omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
_LETTERS = {name: f"\\{name}" for name in _GREEK.split()}
# A stacked fraction cannot break across lines, so one with a longer top or bottom is written another way.
_LONGEST_STACKED = 40
_SIGNS = {"<=": "≤", ">=": "≥", "!=": "≠", "**": "^", "*": "·"}
_RAISED, _LOWERED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹"), str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def readable(text: str) -> str:
    """The text of a formula with the letters and signs of print.

    >>> readable("alpha**2 + 2*c_1 <= lambda")
    'α² + 2·c₁ ≤ λ'
    """

    def letter(word: re.Match[str]) -> str:
        name = f"GREEK {'CAPITAL' if word[0].istitle() else 'SMALL'} LETTER {word[0].upper().replace('MBD', 'MD')}"
        return unicodedata.lookup(name) if word[0] in _LETTERS else word[0]

    text = re.sub(r"[^\W\d_]+", letter, text)
    text = re.sub(r"[<>!]=|\*\*?", lambda sign: _SIGNS[sign[0]], text)
    text = re.sub(r"\bsqrt(?=\()", "√", text).replace("-", "−")
    text = re.sub(r"(?<=[0-9])_(?=[0-9])", ",", text)
    text = re.sub(r"(?:_|(?<=[^\W\d_]))([0-9]+(?:,[0-9]+)*)\b", lambda index: index[1].translate(_LOWERED), text)
    return re.sub(r"\^([0-9]+)(?![0-9.])", lambda power: power[1].translate(_RAISED), text)


def marked_up(text: str) -> str:
    """`readable`, for HTML and for reportlab, which can also lower letters."""
    return re.sub(r"_(\w+)", r"<sub>\1</sub>", html.escape(readable(text), quote=False))


def _is_long(formula: sympy.Basic) -> bool:
    return len(readable(str(formula))) > _LONGEST_STACKED


def storeys(formula: sympy.Basic) -> list[str]:
    """The top and the bottom of a fraction as text. There are none if it is no fraction, or too long to stack."""
    if not formula.is_Mul or (parts := sympy.fraction(formula, exact=True))[1] == 1 or any(map(_is_long, parts)):
        return []
    return list(map(TextPrinter().doprint, parts))


class _HtmlPrinter(TextPrinter):
    """It marks fractions with control characters, as tags would not survive `marked_up`."""

    def _print_ImaginaryUnit(self, _unit: sympy.Expr) -> str:
        return "i"

    def _print_Mul(self, product: sympy.Mul) -> str:
        top, bottom = sympy.fraction(product, exact=True)
        if bottom == 1:
            return str(super()._print_Mul(product))
        sign, top = ("-", -top) if top.as_coeff_Mul()[0] < 0 else ("", top)
        return f"{sign}\x01{self._print(top)}\x02{self._print(bottom)}\x03"


def as_html(formula: sympy.Expr) -> str:
    """With stacked fractions, whose tops and bottoms can wrap."""
    tags = {1: '<span class="fraction"><span>', 2: "</span><span>", 3: "</span></span>"}
    return marked_up(_HtmlPrinter().doprint(formula)).translate(tags)


class _Printer(LatexPrinter):  # type: ignore[misc]
    def _print_Symbol(self, symbol: sympy.Symbol, style: str = "plain") -> str:
        """sympy would read the `rm` of `harm` as a font, and would pass on any markup in a name."""
        if symbol in self._settings["symbol_names"]:
            return str(self._settings["symbol_names"][symbol])
        words = re.findall(r"[^\W\d_]+|\d+", symbol.name) or ["?"]
        base, *indices = (_LETTERS.get(w, w if len(w) == 1 or w.isdigit() else rf"\mathit{{{w}}}") for w in words)
        return f"{base}_{{{','.join(indices)}}}" if indices else base

    def _as_ordered_terms(self, total: sympy.Add, order: str | None = None) -> list[sympy.Expr]:
        return ordered_terms(total)

    def _print_Mul(self, product: sympy.Mul) -> str:
        top, bottom = sympy.fraction(product, exact=True)
        if bottom == 1 or storeys(product) or (top == 1 and not _is_long(bottom)):
            return str(super()._print_Mul(product))
        above = f"({self._print(top)})" if top.is_Add else self._print(top)
        if not _is_long(bottom):
            sign, above = ("-", above[1:]) if above.startswith("-") else ("", above)
            return rf"{sign}\frac{{1}}{{{self._print(bottom)}}}\,{above}"
        return f"{above}/{self._print(bottom)}" if bottom.is_Atom else f"{above}/({self._print(bottom)})"


def latex(formula: sympy.Basic, names: Mapping[sympy.Symbol, str] | None = None) -> str:
    """Mathematics without its dollar signs. Letters beyond ASCII are left as they are.

    >>> print(latex(1 - 1 / sympy.Symbol("b")))
    1 - \\frac{1}{b}
    """
    printer, is_long = _Printer({"symbol_names": names or {}}), _is_long(formula)
    if any(r"\mathit" in printer.doprint(symbol) for symbol in formula.free_symbols):
        # Words would run together in a product.
        printer = _Printer({"symbol_names": names or {}, "mul_symbol": r"\,"})
    scale, whole = formula.primitive() if isinstance(formula, sympy.Add) else (sympy.S.One, formula)
    if scale.q != 1 and not is_long:
        return rf"\frac{{{printer.doprint(whole * scale.p)}}}{{{scale.q}}}"
    text: str = printer.doprint(formula)
    # Nor can what stands between \left and \right break.
    return re.sub(r"\\(left|right)(?=[(){}|\[\]]|\\[{}])", "", text) if is_long else text
