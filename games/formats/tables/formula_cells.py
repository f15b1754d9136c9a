"""Cells that are formulas: which they are, and what they are worth.

A word can be a label, a slip or a parameter. So cells are read this way only if the table is not one of numbers and its
names look like symbols, or if the layout says so.
"""

import re
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from nashcheck.core.errors import InputError
from nashcheck.games.formats.tables.cells import Grid, is_expression, is_number, is_symbolic
from nashcheck.games.formats.tables.margins import OVER_LABELS
from nashcheck.games.formats.tables.reading import HEADER, LABELS, Reading
from nashcheck.games.parametric.expressions import NAME, names_in, parse_formula
from nashcheck.games.parametric.parameters import Parameter

# Alone among numbers, these are likelier a mistyped digit or a gap than a parameter.
_SLIPS = set("OoIlxX")
_ARITHMETIC = re.compile(r"[+*^(]|[0-9]\s*[-/]|[-/]\s*[0-9]|\s-\s")
# Such as `tit-for-tat` and `GPT-4`, but also `a-b`.
_HYPHENATED = re.compile(r"[^\W\d][\w.-]*")
# `2k` may be 2,000, and `1O` a slip for 10.
_SUFFIXED = re.compile(rf"[-+−–]?[0-9.]+{NAME.pattern}")


class Formulas:
    """Parses the cells of one table, and collects their `parameters` and `divisors`."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.parameters: dict[str, Parameter] = {}
        self.divisors: list[object] = []

    def parse(self, text: str) -> object:
        formula = parse_formula(
            text, lambda name: self.parameters.setdefault(name, Parameter.declared(name, self.kind)).symbol
        )
        self.divisors += formula.divisors
        return formula.value

    def refuse_run_together(self) -> None:
        for name in self.parameters:
            # To a pattern, these signs are letters. Where σ itself is absent, σ² may well name a variance.
            pieces = re.split("[²³¹⁰⁴-⁹]", name)
            if re.search("[¼-¾⅐-⅞]", name) or (pieces[1:] and self.parameters.keys() & set(pieces)):
                raise InputError(f"{name} has a fraction or a power in one sign. Write those as in 1/2 and c^2.")
            if len(name) > 1 and all(letter in self.parameters for letter in name):
                raise InputError(f"{name} may be one parameter or a product. Write {'*'.join(name)}, or rename it.")


def with_formulas(grid: Grid, reading: Reading) -> Grid:
    """The grid in which formulas count as payoffs too. So does a bare name, unless its whole line is one of labels."""
    filled, words = grid.text != "", grid.where(_is_word)
    # Titles, remarks and the players' names stand outside the rows and columns that are well filled.
    rows = filled.sum(axis=1) >= min(2, filled.sum(axis=1).max())
    rows &= filled[:, np.flatnonzero(_well_filled(filled[rows]))[-1]] | ~words.all(axis=1)
    columns = _well_filled(filled[rows])
    core = grid[rows, columns]
    if reading.said(HEADER) != "no-header":
        rows[rows] = ~_are_headers(core)
    if reading.said(LABELS) != "no-labels":
        columns[columns] = ~_are_headers(core.T)
    return replace(grid, is_payoff=grid.is_payoff | (grid.where(is_expression) & (~words | np.outer(rows, columns))))


def _well_filled(filled: NDArray[np.bool_]) -> NDArray[np.bool_]:
    heights = filled.sum(axis=0)
    return np.asarray(2 * heights >= heights.max())


def _is_word(text: str) -> bool:
    if is_symbolic(text):
        return bool(_HYPHENATED.fullmatch(text)) and "-" not in text
    return not is_expression(text) or bool(_HYPHENATED.fullmatch(text))


def _are_headers(core: Grid) -> NDArray[np.bool_]:
    """The rows of words that have a blank corner, or are like a first row that does not look like payoffs."""
    corner, *names = first = core.text[0].tolist()
    inside, calculated = set(core.text[1:, 1:].flat), _calculated(core)
    long_words = [text for text in first if not (is_symbolic(text) or set(names_in(text)) & calculated)]
    is_over_letters = corner in long_words and all(_is_word(text) and is_symbolic(text) for text in core.text[1:, 0])
    is_corner = "\\" in corner or bool(OVER_LABELS.fullmatch(corner))
    is_header = is_corner or ((len(long_words) > 1 or is_over_letters) and corner not in inside)
    is_like_header = is_header & (core.text[:, 1:] == np.array(names, dtype=object)).all(axis=1)
    headers: NDArray[np.bool_] = core.where(_is_word).all(axis=1) & ((core.text == "").any(axis=1) | is_like_header)
    return headers


def _calculated(grid: Grid) -> set[str]:
    """The names in cells that are plainly arithmetic, as `tit-for-tat` and `n/a` are not."""
    cells = (text for text in grid.text.flat if _ARITHMETIC.search(text) and not _is_word(text))
    return {name for text in cells if not is_number(text) for name in names_in(text)}


def has_arithmetic(grid: Grid) -> bool:
    return any(map(is_symbolic, _calculated(grid)))


def is_convincing(bodies: list[Grid], actions: list[list[str]]) -> bool:
    """Whether every name is a symbol or is calculated with, and they are neither labels, units nor one slip."""
    named = [text for body in bodies for text in body.text.flat if not is_number(text) and any(names_in(text))]
    if all(map(_SUFFIXED.fullmatch, named)):
        return False
    is_slip = len(named) == 1 and named[0] in _SLIPS
    if is_slip or (all(map(NAME.fullmatch, named)) and any(_lie_like_labels(body, actions) for body in bodies)):
        return False
    calculated = {name for body in bodies for name in _calculated(body)}
    return all(is_symbolic(name) or name in calculated for text in named for name in names_in(text))


def _lie_like_labels(body: Grid, actions: list[list[str]]) -> bool:
    """Whether names fill whole rows and columns beside numbers, or a corner, or a long table's first columns."""
    named, is_labelled, has_header = ~body.where(is_number), any(actions[0]), any(actions[1])
    rows, columns = (np.asarray(named.all(axis=axis)) for axis in (1, 0))
    lines = [*body.text[rows], *body.text.T[columns]]
    # Labels differ from each other, and do not stand under a labelled matrix.
    is_last_row = is_labelled and named.sum() == named[-1].sum()
    are_names = not is_last_row and any(len(set(line)) == len(line) for line in lines)
    are_names = are_names or (rows[0] and not has_header) or (columns[0] and not is_labelled)
    fills_lines = (named == (rows[:, None] | columns)).all() and (are_names or set(body.text[named]) <= _SLIPS)
    is_corner = named[0, 0] and named.sum() == 1 and not is_labelled
    is_long = len(named) > 2 and columns[:2].all()
    return bool((~named).sum() > 1 and named.any() and (fills_lines or is_corner or is_long))
