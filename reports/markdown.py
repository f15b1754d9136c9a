"""A document as GitHub-flavoured Markdown."""

import html
import re
from collections.abc import Sequence

from nashcheck.reports.document import Block, Code, Document, Formula, Table
from nashcheck.reports.paper.pages import lines_of

# The last line, by which a report is told from a README.
SIGNATURE = "Written by nashcheck."


def _inline(text: str) -> str:
    text = " ".join(text.split()).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"[\\`*_\[\]|~$#]", r"\\\g<0>", text)


def _paragraph(text: str) -> str:
    """Also keeps the start of a line from opening a list."""
    return re.sub(r"^([0-9]+(?=[.)] )|(?=[-+=]))", r"\1\\", _inline(text))


def _row(cells: Sequence[str]) -> str:
    entries = ("<br>".join(_inline("".join(line)) for line in lines_of(cell)) for cell in cells)
    return f"| {' | '.join(entries)} |"


def _block(block: Block) -> str:
    if isinstance(block, str):
        return _paragraph(block)
    if isinstance(block, Table):
        lines = [_row(block.header), "|" + " --- |" * len(block.header), *map(_row, block.rows)]
        return (f"{_paragraph(block.caption)}\n\n" if block.caption else "") + "\n".join(lines)
    if isinstance(block, Code | Formula):
        language, text = ("math", block.latex) if isinstance(block, Formula) else ("", block.text)
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        return f"{fence}{language}\n{text}\n{fence}"
    return ""


def _folded(block: Block) -> str:
    if isinstance(block, Table | Code) and block.is_long:
        return f"<details><summary>{html.escape(block.label)}</summary>\n\n{_block(block)}\n\n</details>"
    return _block(block)


def render_markdown(document: Document) -> str:
    parts = [f"# {_inline(document.title)}", f"**{_inline(document.finding)}.** {_inline(document.summary)}"]
    parts += map(_paragraph, document.notes)
    for section in document.sections:
        if blocks := [text for text in map(_folded, section.blocks) if text]:
            parts += [f"## {_inline(section.title)}", *blocks]
    return "\n\n".join([*parts, SIGNATURE]) + "\n"
