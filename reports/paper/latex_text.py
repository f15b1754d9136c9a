"""Text as LaTeX that is ASCII, needs only amsmath and amssymb, and works in any font encoding and engine."""

import re
import unicodedata

from nashcheck.core.words import Cell
from nashcheck.reports.paper.pages import is_formula, stand_in


def _table(characters: str, commands: str, form: str) -> dict[str, str]:
    return {character: form % command for character, command in zip(characters, commands.split(), strict=True)}


_COMMANDS = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    # At the start of a row, these two would be read as arguments of the \\ before it.
    **_table("[*", "[ *", "{%s}"),
    '"': r"{\ttfamily\char34}",
    **_table(
        "\\^~<>|`'–—‘’“”…•§¶†°£€©¡¿ßæÆœŒøØłŁı",
        "textbackslash textasciicircum textasciitilde textless textgreater textbar textasciigrave textquotesingle "
        "textendash textemdash textquoteleft textquoteright textquotedblleft textquotedblright dots textbullet S P dag "
        "textdegree pounds texteuro copyright textexclamdown textquestiondown ss ae AE oe OE o O l L i",
        r"\%s{}",
    ),
    **_table("ðÐþÞđĐ«»„", "dh DH th TH dj DJ guillemotleft guillemotright quotedblbase", r"\UseTextSymbol{T1}{\%s}"),
    **_table(
        "αβγδεϵζηθικλμµνξπρστυφϕχψωΓΔΘΛΞΠΣΥΦΨΩ≈×·±÷≤≥≠∞→←↔⇒↑↓∈∑∂∇√○●★✓♠♡♢♣",
        "alpha beta gamma delta varepsilon epsilon zeta eta theta iota kappa lambda mu mu nu xi pi rho sigma tau "
        "upsilon varphi phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega approx times cdot "
        "pm div leq geq neq infty rightarrow leftarrow leftrightarrow Rightarrow uparrow downarrow in Sigma partial "
        "nabla surd circ bullet bigstar checkmark spadesuit heartsuit diamondsuit clubsuit",
        r"$\%s$",
    ),
    **_table("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "A B E Z H I K M N O P T X o", "%s"),
    **_table("−⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉", " ".join(["-", *(f"{at}{d}" for at in "^_" for d in range(10))]), "$%s$"),
}
_ACCENTS = _table(
    "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327\u0328",
    r"""\` \' \^ \~ \= \u \. \" \r \H \v \d \c \UseTextAccent{T1}{\k}""",
    "%s",
)
_NUMBER = re.compile(r"(≈?)(-?)([\d,.]+|inf)(?:/(\d+))?(?:e([+-]?\d+))?")
# In ems. A longer word may break anywhere.
LONGEST_WORD = 10


def _character(character: str) -> str:
    if character in _COMMANDS or " " <= character <= "~":
        return _COMMANDS.get(character, character)
    base, *marks = list(unicodedata.normalize("NFD", character))
    if len(marks) == 1 and base.isascii() and base.isalpha() and marks[0] in _ACCENTS:
        return f"{_ACCENTS[marks[0]]}{{{base}}}"
    return f"{{{stand_in(character)}}}"


def width(text: str) -> float:
    """An estimate in ems, on the generous side."""

    def of(c: str) -> float:
        if not c.isascii():
            return 5 if "[U+" in _character(c) else 0.8
        return 0.35 if c in " ,.:;iljft" else 1.05 if c in "MW" else 0.85 if c.isupper() or c in "mw<=>+%&#@" else 0.55

    return sum(map(of, text))


def escape(text: str) -> str:
    text = re.sub(r"[\s\x00-\x1f\x7f-\x9f]", " ", unicodedata.normalize("NFC", text))
    pieces, word = [], 0.0
    for index, character in enumerate(text):
        word = 0 if character == " " or text[index - 1 : index] == "-" != character else word + width(character)
        if word > LONGEST_WORD:
            pieces.append(r"\allowbreak{}")
            word = width(character)
        following = text[index + 1 : index + 2]
        is_apostrophe = character == "'" and text[index - 1 : index].isalpha() and following.isalpha()
        pieces.append(character if is_apostrophe else _character(character))
        if character in "-,<>" and following in (character, ""):
            pieces.append(r"\/")  # Two of them would make a ligature.
    return "".join(pieces)


def mathematics(latex: str) -> str:
    """Inline. A parameter's name may hold any letter."""

    def letter(found: re.Match[str]) -> str:
        command = _character(found[0])
        return f"{{{command.strip('$')}}}" if command.startswith("$") else rf"\text{{{command}}}"

    return "$" + re.sub(r"[^\x00-\x7f]", letter, latex) + "$"


def cell(text: str) -> str:
    """Numbers and formulas are set as mathematics, and all else as text."""
    if not isinstance(text, Cell):
        return escape(text)
    if text.parts:
        return "".join(map(cell, text.parts))
    if found := _NUMBER.fullmatch(text):
        rounded, sign, digits, denominator, exponent = found.groups()
        digits = digits.replace(",", "{,}").replace("inf", r"\infty")
        digits = rf"\frac{{{digits}}}{{{denominator}}}" if denominator else digits
        power = rf" \times 10^{{{int(exponent)}}}" if exponent else ""
        return "$" + r"\approx " * bool(rounded) + f"{sign}{digits}{power}$"
    if is_formula(text):
        from nashcheck.reports.mathematics import latex  # It loads sympy.

        return mathematics(latex(text.value))
    return escape(text)
