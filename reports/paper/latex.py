"""A document as LaTeX, with only the packages that every distribution has."""

from collections.abc import Sequence
from dataclasses import replace

from nashcheck.core.words import Cell
from nashcheck.reports.document import Block, Code, Document, Figure, Formula, Table
from nashcheck.reports.paper.data import named
from nashcheck.reports.paper.latex_text import LONGEST_WORD, cell, escape, mathematics, width
from nashcheck.reports.paper.pages import Column, in_print, is_formula, panels, sections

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
_MOST_LINES = 25
_SCALED = r"\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi"


def _widths(text: str) -> tuple[float, float]:
    """The least and the natural one."""
    if isinstance(text, Cell) and text.parts:
        least, natural = zip(*map(_widths, text.parts), strict=True)
        return max(least), sum(natural)
    if isinstance(text, Cell) and is_formula(text) and "/" in text:
        from nashcheck.reports.mathematics import storeys  # It loads sympy.

        stacked = _STACKED * max(map(width, storeys(text.value)))
        return min(stacked, _LONGEST_FRACTION), stacked
    if isinstance(text, Cell) and not is_formula(text):
        whole = width(text.replace("e", " × 10"))
        return whole, whole
    text = in_print(text)
    return min(max(map(width, text.split()), default=0), LONGEST_WORD), width(text)


def _measure(text: str) -> tuple[float, float]:
    least, natural = _widths(text)
    return least + _PADDING, natural + _PADDING


def _specification(columns: Sequence[Column]) -> tuple[list[str], float]:
    """The columns, and the least line for them. Those that wrap share the rest of the line where the table is put."""
    if sum(column.natural for column in columns) <= _PLAIN_ROOM:
        return ["l"] * len(columns), 0
    wraps = [column.width < column.natural or column.natural > _SHORT_COLUMN for column in columns]
    # Each gets a share, even if the page of a report has nothing to spare for it.
    wishes = [(column.width - column.least + 1) * wrap for column, wrap in zip(columns, wraps, strict=True)]
    line = round(sum(column.least if wrap else column.width for column, wrap in zip(columns, wraps, strict=True)), 1)

    def wrapping(column: Column, wish: float) -> str:
        size = rf"{column.least - _PADDING:.1f}em+{wish / sum(wishes):.3f}\dimexpr\linewidth-{line}em\relax"
        return rf">{{\raggedright\arraybackslash}}p{{\dimexpr{size}\relax}}"

    return [wrapping(column, wish) if wish else "l" for column, wish in zip(columns, wishes, strict=True)], line


def _panel(columns: Sequence[Column]) -> str:
    """In a line too short for it, as in a paper of two columns, it is set in a longer one and then scaled down."""
    header, *rows = (" & ".join(map(cell, row)) + r" \\" for row in zip(*(c.cells for c in columns), strict=True))
    lines = max(sum(-(-_measure(text)[1] // column.width) for text in column.cells) for column in columns)
    environment = "longtable" if lines > _MOST_LINES else "tabular"
    size = r"\small" * (sum(column.natural for column in columns) > _PLAIN_ROOM)
    specification, line = _specification(columns)
    table = "\n".join(
        [
            rf"\ifdim\linewidth<{line}em\setlength{{\linewidth}}{{{line}em}}\fi" * bool(line) + "%",
            rf"\begin{{{environment}}}{{{' '.join(specification)}}}",
            r"\toprule",
            header,
            r"\midrule" + r"\endhead" * (environment == "longtable"),
            *rows,
            r"\bottomrule",
            rf"\end{{{environment}}}",
        ]
    )
    if environment == "tabular":
        table = rf"\noindent\sbox0{{{table}}}%" + "\n" + _SCALED
    return rf"{{{size}\renewcommand{{\arraystretch}}{{1.35}}{table}}}"


def _panels(table: Table) -> list[str]:
    return list(map(_panel, panels(table, _measure, _ROOM)))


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
