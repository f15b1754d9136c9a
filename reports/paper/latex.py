"""A document as LaTeX, with only the packages that every distribution has."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate, groupby

from nashcheck.core.words import Cell, phrase
from nashcheck.reports.document import Block, Code, Document, Figure, Formula, Table
from nashcheck.reports.paper.data import named
from nashcheck.reports.paper.latex_text import LONGEST_WORD, cell, escape, mathematics, width
from nashcheck.reports.paper.pages import Column, in_print, is_formula, lines_of, panels, sections

_PREAMBLE = r"""\documentclass[a4paper]{article}
\IfFileExists{lmodern.sty}{\usepackage[T1]{fontenc}\usepackage{lmodern}}{}
\usepackage[margin=2cm]{geometry}
\usepackage{amsmath,amssymb,array,booktabs,graphicx,longtable}
\setlength{\parindent}{0pt}
\setlength{\parskip}{1ex}
\makeatletter
\newcommand{\fitted}{\ifdim\Gin@nat@width>\linewidth\linewidth\else\Gin@nat@width\fi}
\makeatother
\raggedright
\begin{document}"""
# Widths are in ems: of this page in small type, of the text of LaTeX's plain article, and between two columns.
_ROOM, _PLAIN_ROOM, _PADDING = 50, 34, 1.4
# A column up to this width does not wrap if it can be helped.
_SHORT_COLUMN = 12
# A fraction takes about this share of the width of its text, and a long one can break.
_STACKED, _LONGEST_FRACTION = 0.7, 16
# A table of more lines may break across pages.
_MOST_LINES, _LINES_ON_A_PAGE = 25, 48
# In a shorter line, formulas in several columns would wrap after every term.
_ROOM_FOR_FORMULAS = 48
_RAGGED = r">{\raggedright\arraybackslash}p{%s}"
_SCALED = r"\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi"


def _widths(text: str) -> tuple[float, float]:
    """The least and the natural one."""
    if isinstance(text, Cell) and text.parts:
        rows = [list(map(_widths, line)) for line in lines_of(text)]
        return max((least for row in rows for least, _ in row), default=0), max(sum(w for _, w in row) for row in rows)
    if isinstance(text, Cell) and is_formula(text) and "/" in text:
        from nashcheck.reports.mathematics import readable, storeys  # It loads sympy.

        if parts := storeys(text.value):
            stacked = _STACKED * max(width(readable(part)) for part in parts)
            return stacked, stacked
        whole = _STACKED * width(readable(text))
        return min(whole, _LONGEST_FRACTION), whole
    if isinstance(text, Cell) and not is_formula(text):
        whole = width(text.replace("e", " × 10"))
        return whole, whole
    text = in_print(text)
    return min(max(map(width, text.split()), default=0), LONGEST_WORD), width(text)


def _has_lines(text: str) -> bool:
    return len(lines_of(text)) > 1


def _entry(text: str) -> str:
    """A line does not break after a formula's name, or after the word that opens it."""
    lines = ("".join(map(cell, line)).replace("$ = $", "$~=~$") for line in lines_of(text))
    return r"\newline ".join(re.sub(r"^and \$", "and~$", line) for line in lines)


def _measure(text: str) -> tuple[float, float]:
    least, natural = _widths(text)
    return least + _PADDING, natural + _PADDING


def _specification(columns: Sequence[Column], is_long: bool) -> tuple[list[str], float]:
    """The columns, and the least line for them. Those that wrap share the rest of the line where the table is put."""
    # Only a column of a set width can hold several lines, or line up across pages in LaTeX's first pass.
    is_set = [is_long or any(map(_has_lines, column.cells)) for column in columns]
    fixed = [_RAGGED % f"{c.natural - _PADDING:.1f}em" if own else "l" for c, own in zip(columns, is_set, strict=True)]
    if sum(column.natural for column in columns) <= _PLAIN_ROOM:
        return fixed, 0
    wraps = [column.width < column.natural or column.natural > _SHORT_COLUMN for column in columns]
    # Each gets a share, even if the page of a report has nothing to spare for it.
    wishes = [(column.width - column.least + 1) * wrap for column, wrap in zip(columns, wraps, strict=True)]
    line = round(sum(column.least if wrap else column.width for column, wrap in zip(columns, wraps, strict=True)), 1)

    def wrapping(column: Column, wish: float) -> str:
        size = rf"{column.least - _PADDING:.1f}em+{wish / sum(wishes):.3f}\dimexpr\linewidth-{line}em\relax"
        return _RAGGED % rf"\dimexpr{size}\relax"

    return [wrapping(c, wish) if wish else own for c, wish, own in zip(columns, wishes, fixed, strict=True)], line


def _height(columns: Sequence[Column], row: int) -> float:
    """In lines."""
    return max(sum(-(-_measure(phrase(None, *line))[1] // c.width) for line in lines_of(c.cells[row])) for c in columns)


def _panel(columns: Sequence[Column]) -> list[str]:
    """In a line too short for it, as in a paper of two columns, it is set in a longer one and then scaled down.

    A `longtable` cannot be scaled. Formulas on several lines need that, so their table is cut into pages here instead.
    """
    header, *rows = (" & ".join(map(_entry, row)) + r" \\" for row in zip(*(c.cells for c in columns), strict=True))
    ends = list(accumulate(_height(columns, row) for row in range(len(rows) + 1)))
    has_lines = any(_has_lines(text) for column in columns for text in column.cells)
    environment = "longtable" if ends[-1] > _MOST_LINES and not has_lines else "tabular"
    size = r"\small" * (sum(column.natural for column in columns) > _PLAIN_ROOM)
    specification, line = _specification(columns, environment == "longtable")
    if has_lines and line:
        line = max(line, round(min(sum(column.width for column in columns), _ROOM_FOR_FORMULAS), 1))

    def table(own: Iterable[str]) -> str:
        text = "\n".join(
            [
                rf"\ifdim\linewidth<{line}em\setlength{{\linewidth}}{{{line}em}}\fi" * bool(line) + "%",
                rf"\begin{{{environment}}}{{{' '.join(specification)}}}",
                r"\toprule",
                header,
                r"\midrule" + r"\endhead" * (environment == "longtable"),
                (r" \addlinespace" * has_lines + "\n").join(own),
                r"\bottomrule",
                rf"\end{{{environment}}}",
            ]
        )
        text = rf"\noindent\sbox0{{{text}}}%" + "\n" + _SCALED if environment == "tabular" else text
        return rf"{{{size}\renewcommand{{\arraystretch}}{{1.35}}{text}}}"

    pages = groupby(zip(rows, ends[1:], strict=True), key=lambda pair: has_lines and pair[1] // _LINES_ON_A_PAGE)
    return [table(row for row, _ in page) for _, page in pages] or [table([])]


def _panels(table: Table) -> list[str]:
    return [page for columns in panels(table, _measure, _ROOM) for page in _panel(columns)]


def fragment(table: Table) -> str:
    """The table alone, for `\\input`."""
    header, *rows = ([text for j, text in enumerate(row) if j != table.prose] for row in [table.header, *table.rows])
    table = replace(table, header=header, rows=rows, prose=None)
    comments = ["Needs the packages amsmath, amssymb, array, booktabs, graphicx and longtable.", escape(table.caption)]
    return "".join(f"% {line}\n" for line in comments if line) + "\n\n\\medskip\n".join(_panels(table)) + "\n"


def _line_of_code(line: str) -> str:
    indent = len(line) - len(line.lstrip(" "))
    return rf"\noindent\hspace*{{{indent / 2}em}}{escape(line[indent:])}\par"


def _block(block: Block, files: dict[int, str]) -> str:
    if isinstance(block, Table):
        caption = rf"\textit{{{escape(block.caption)}}}\par\nopagebreak" + "\n" if block.caption else ""
        return caption + "\n\n".join(rf"{{\centering {panel}\par}}\medskip" for panel in _panels(block))
    if isinstance(block, Figure):
        size = r"width=\fitted,height=.85\textheight,keepaspectratio"
        picture = rf"\centerline{{\includegraphics[{size}]{{{files[id(block)]}}}}}"
        return "\n".join(
            [r"\begin{minipage}{\linewidth}", picture, rf"\small {escape(block.caption)}", r"\end{minipage}"]
        )
    if isinstance(block, Formula):
        return r"{\leftskip=2em " + mathematics(rf"\displaystyle {block.latex}") + r"\par}"
    if isinstance(block, Code):
        return "\n".join([r"{\small\ttfamily\parskip=0pt\medskip", *map(_line_of_code, block.text.splitlines()), "}"])
    return cell(block)


def render_latex(document: Document, folder: str) -> str:
    """It expects each figure as a PDF file of its name in `folder`."""
    files = {id(figure): f"{folder}/{name}.pdf" for name, figure in named(document, Figure).items()}
    parts = [
        rf"\section*{{{escape(document.title)}}}",
        rf"\textbf{{\large {escape(document.finding)}.}} {cell(document.summary)}",
        *map(cell, document.notes),
    ]
    for title, blocks in sections(document):
        parts += [rf"\subsection*{{{escape(title)}}}", *(_block(block, files) for block in blocks)]
    return "\n\n".join([_PREAMBLE, *parts, "\\end{document}\n"])
