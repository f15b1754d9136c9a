"""What LaTeX and PDF share: how a document is fitted to pages."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeGuard

from nashcheck.core.words import Cell
from nashcheck.reports.document import Block, Code, Document, Table

# A column that wraps gets at least this share of the page, so that it is not one word wide. Sentences need more.
_NARROWEST, _NARROWEST_PROSE = 1 / 8, 1 / 3


def sections(document: Document) -> list[tuple[str, list[Block]]]:
    """The titles and blocks, with each long table or listing moved to an appendix."""
    body, appendices = [], list[tuple[str, list[Block]]]()
    for section in document.sections:
        blocks = list(section.blocks)
        for index, block in enumerate(blocks):
            if isinstance(block, Table | Code) and block.is_long:
                appendices.append((f"Appendix {len(appendices) + 1}. {section.title}", [block]))
                blocks[index] = f"{block.label} (appendix {len(appendices)})."
        if blocks:
            body.append((section.title, blocks))
    return body + appendices


def stand_in(character: str) -> str:
    """For a character that the fonts lack."""
    return f"[U+{ord(character):04X}]"


def is_formula(text: str) -> TypeGuard[Cell]:
    return isinstance(text, Cell) and not text.parts and hasattr(text.value, "free_symbols")


def lines_of(text: str) -> list[list[str]]:
    """The cells and words on each of its lines. A line ends only at a part that is a line break and nothing else."""
    lines: list[list[str]] = [[]]
    for part in text.parts if isinstance(text, Cell) and text.parts else [text]:
        first, *others = [[], []] if part == "\n" else lines_of(part) if part is not text else [[part]]
        lines[-1] += first
        lines += others
    return lines


def in_print(text: str) -> str:
    """With α² for alpha**2 in its formulas. Names stay as they are."""
    if is_formula(text):
        from nashcheck.reports.mathematics import readable  # It loads sympy.

        return readable(text)
    return "".join(map(in_print, text.parts)) if isinstance(text, Cell) and text.parts else text


@dataclass(frozen=True)
class Column:
    """At the width `natural` no cell wraps, and below `least` one may run into the next column."""

    cells: Sequence[str]
    least: float
    natural: float
    width: float


def panels(table: Table, measure: Callable[[str], tuple[float, float]], room: float) -> Iterator[list[Column]]:
    """Fits the table into `room`. If wrapping is not enough, it is cut into panels, which all repeat its first column.

    `measure` gives the least and the natural width of a cell, with its padding. A column starts with its heading.
    """
    columns = list(zip(table.header, *table.rows, strict=True))
    sizes = [list(map(measure, cells)) for cells in columns]
    natural = [max(most for _, most in own) for own in sizes]
    shares = [_NARROWEST_PROSE if j == table.prose else _NARROWEST for j in range(len(columns))]
    least = [max(min(natural[j], room * shares[j]), *(low for low, _ in own)) for j, own in enumerate(sizes)]
    groups = [[0]]
    for j in sorted(range(1, len(columns)), key=lambda j: j == table.prose):
        if len(groups[-1]) > 1 and sum(least[i] for i in groups[-1]) + least[j] > room:
            groups.append([0])
        groups[-1].append(j)
    for group in groups:
        # The widest columns give way first.
        for cap in (room * percent / 100 for percent in range(100, -1, -1)):
            widths = [max(least[j], min(natural[j], cap)) for j in group]
            if sum(widths) <= room:
                break
        shrink = min(1, room / sum(widths))
        yield [
            Column(columns[j], least=least[j] * shrink, natural=natural[j], width=width * shrink)
            for j, width in zip(group, widths, strict=True)
        ]
