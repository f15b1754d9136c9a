"""Tables whose cells are expressions.

A word can be a label, a slip or a parameter. So a table is read this way only if it is not a table of numbers and its
names look like symbols, or if the layout says so.
"""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from nashcheck.core import limits
from nashcheck.core.errors import InputError, quoted
from nashcheck.games.expressions import NAME, Formula, names_in, parse_formula
from nashcheck.games.formats.cells import Grid, is_payoff
from nashcheck.games.formats.reading import ARRANGEMENTS, FORMULAS, HEADER, LABELS, Reading
from nashcheck.games.formats.sheets import Sheet
from nashcheck.games.formats.wide_table import Table, joined
from nashcheck.games.names import refuse_repeats
from nashcheck.games.parametric import Parameter

_GREEK = {unicodedata.name(chr(code)).split()[-1].lower() for code in range(0x3B1, 0x3CA)} | {"lambda", "eps"}
# Alone among numbers, these are likelier a mistyped digit or a gap than a parameter.
_SLIPS = set("OoIlxX")
_ARITHMETIC = re.compile(r"[+*^(]|[0-9]\s*[-/]|[-/]\s*[0-9]|\s-\s")


class FormulaTable:
    """Reads one table, and collects its `parameters` and `divisors`."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.parameters: dict[str, Parameter] = {}
        self.divisors: list[object] = []
        self.cells: list[str] = []
        self.may_be_labels = False

    def read(self, sheet: Sheet) -> Table:
        if sum(map(len, sheet.lines.values())) > limits.FORMULAS:
            raise InputError(f"a table of expressions is limited to {limits.FORMULAS:,} cells. Use a smaller game.")
        # People who type ((V-C)/2, 0) into a CSV file do not quote it.
        grid = Grid.of(Sheet({r: _balanced(line, ", ") for r, line in sheet.lines.items()})).trimmed()
        said = self.reading.said(ARRANGEMENTS)
        if said == "long" or not grid.text.size:
            raise InputError("expressions are read from a matrix. Write one row for each action.")
        for word, turned in (("stacked", grid), ("side-by-side", grid.T)):
            half, odd = divmod(len(turned.rows), 2)
            if said == word or (not said and not odd and half > 1 and turned.rows[half] > turned.rows[half - 1] + 1):
                halves = (part if turned is grid else part.T for part in (turned[:half, :], turned[half:, :]))
                first, second = (self._matrix(part.trimmed()) for part in halves)
                if len(first.payoffs) + len(second.payoffs) > 2:
                    raise InputError(
                        f"{word} matrices have one payoff in each cell. Give --layout matrix for one matrix."
                    )
                return joined(first, second, word)
        return self._matrix(grid)

    @property
    def calculated(self) -> set[str]:
        """The names in cells that are plainly arithmetic, as `tit-for-tat` and `n/a` are not."""
        return {name for cell in self.cells if _ARITHMETIC.search(cell) for name in names_in(cell)}

    @property
    def is_convincing(self) -> bool:
        """Whether every name is a symbol or is calculated with, and they are neither labels nor one slip."""
        named, calculated = [cell for cell in self.cells if any(names_in(cell))], self.calculated
        if all(map(NAME.fullmatch, named)) and (self.may_be_labels or (len(named) == 1 and named[0] in _SLIPS)):
            return False
        return bool(named) and all(_is_symbol(name) or name in calculated for name in self.parameters)

    def _matrix(self, grid: Grid) -> Table:
        title = ""
        if len(grid.rows) > 2 and np.count_nonzero(grid.text[0] != "") == 1 < np.count_nonzero(grid.text[1] != ""):
            title, grid = "".join(grid.text[0]), grid[1:, :].trimmed()
        top, left = self._margins(grid)
        body = grid[top:, left:]
        if not body.text.size:
            raise InputError("only labels were found. Fill in the payoffs.")
        rows, columns = body.text.shape
        actions = [
            grid.text[top:, 0].tolist() if left else [""] * rows,
            grid.text[0, left:].tolist() if top else [""] * columns,
        ]
        for side, names in zip(("rows", "columns"), actions, strict=True):
            refuse_repeats(f"the {side}", list(filter(None, names)))
        cells = [self._payoffs(body, r, c) for r, c in np.ndindex(rows, columns)]
        self.may_be_labels |= _lie_like_labels(~body.numeric, has_margin=bool(top or left))
        if len(set(map(len, cells))) > 1:
            place = body.cell(*divmod([len(cell) for cell in cells].index(1), columns))
            raise InputError(f"{place} has one payoff, and other cells have two. Write both, as in (a, 1).")
        payoffs = np.array(cells, dtype=object).T.reshape(-1, rows, columns)
        players = re.split(r"\s*\\\s*", grid.text[0, 0]) if top and left else []
        description = "a matrix of " + ("single expressions", "pairs of expressions")[len(payoffs) - 1]
        return Table(payoffs, actions, players if len(players) == 2 else ["", ""], title, description)

    def _margins(self, grid: Grid) -> tuple[int, int]:
        """Whether there is a header, and a column of labels."""
        corner, across, down = grid.text[0, 0], grid.text[0, 1:].tolist(), grid.text[1:, 0].tolist()
        inside = {name for text in grid.text[1:, 1:].flat for name in names_in(text)}
        if not corner or "\\" in corner:
            header = labels = True
        elif (
            _are_words([corner])
            and across
            and down
            and all(NAME.fullmatch(t) or _are_words([t]) for t in across + down)
        ):
            header = labels = corner not in inside
        else:
            header, labels = (_are_words(own) and not inside & set(own) for own in ([corner, *across], [corner, *down]))
            is_chart = across == down and len(across) > 1 and not inside & {corner, *across}
            if is_chart and all(map(NAME.fullmatch, [corner, *across])) and not self.reading.said(HEADER):
                answers = {"expressions,header,labels": "for labels", "expressions,no-header,no-labels": "for payoffs"}
                raise self.reading.doubt("the first row and column may hold labels or payoffs.", answers)
        said = self.reading.said(HEADER), self.reading.said(LABELS)
        return int(said[0] == "header" if said[0] else header), int(said[1] == "labels" if said[1] else labels)

    def _payoffs(self, body: Grid, r: int, c: int) -> list[object]:
        text = body.text[r, c]
        parts = _separated(text)
        if len(parts) == 1 and text[:1] + text[-1:] in ("()", "[]") and len(inner := _separated(text[1:-1])) > 1:
            parts = inner
        if not text:
            raise InputError(f"{body.cell(r, c)} is empty. Fill in its payoffs.")
        if len(parts) > 2 or any(is_payoff(part) and any(names_in(part)) and len(part) > 1 for part in parts):
            raise InputError(f"{body.cell(r, c)}: {quoted(text)} is not one or two payoffs. Write them as (a, 1).")
        self.cells += parts
        try:
            formulas = [self._formula(part) for part in parts]
        except InputError as error:
            raise InputError(f"{body.cell(r, c)}: {error}") from None
        self.divisors += [divisor for formula in formulas for divisor in formula.divisors]
        return [formula.value for formula in formulas]

    def _formula(self, text: str) -> Formula:
        kind = "positive" if self.reading.said(FORMULAS) == "positive" else "real"
        return parse_formula(text, lambda name: self.parameters.setdefault(name, Parameter.declared(name, kind)).symbol)


def delimiter_of(text: str) -> str:
    """The first of the usual separators that is in every one of the longer lines, outside brackets and quotes."""
    lines = [line for line in re.sub(r'"[^"\n]*"', "", text[: 2**16]).splitlines() if line.strip()]
    lines = lines[len(lines) > 2 :]  # The first may be a title.
    return next((mark for mark in "\t;|," if all(len(_balanced(line.split(mark), mark)) > 1 for line in lines)), " ")


def _balanced(pieces: Iterable[str], glue: str) -> list[str]:
    """Joins each piece that leaves a bracket open to the next."""
    whole: list[str] = []
    depth = 0
    for piece in pieces:
        whole.append(whole.pop() + glue + piece if depth > 0 else piece)
        depth = max(0, depth + sum(map(piece.count, "([")) - sum(map(piece.count, ")]")))
    return whole


def _separated(text: str) -> list[str]:
    return [part.strip() for part in _balanced(re.split("[,;|]", text), ",")]


def _lie_like_labels(named: NDArray[np.bool_], *, has_margin: bool) -> bool:
    """Whether the names fill whole rows and columns beside numbers, or a corner, or a long table's first columns."""
    lines = named.all(axis=1, keepdims=True) | named.all(axis=0)
    is_corner = named[0, 0] and named.sum() == 1
    is_long = len(named) > 2 and named[:, :2].all()
    return bool((~named).sum() > 1 and ((named == lines).all() or is_long or (is_corner and not has_margin)))


def _is_symbol(name: str) -> bool:
    """A letter or the name of a Greek one, perhaps with an index."""
    stem = re.split(r"[_0-9]", name)[0]
    return len(stem) == 1 or stem.lower() in _GREEK


def _are_words(texts: list[str]) -> bool:
    return all(re.fullmatch(r"[^\W\d][\w\s'.-]*", text) and not all(map(_is_symbol, names_in(text))) for text in texts)
