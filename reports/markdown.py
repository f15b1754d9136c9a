"""A document as GitHub-flavoured Markdown."""

import re
from collections.abc import Sequence

from nashcheck.reports.document import Block, Code, Document, Formula, Table


def _escape(text: str) -> str:
    text = " ".join(text.split()).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    text = re.sub(r"[\\`*_\[\]|~$#]", r"\\\g<0>", text)
    return re.sub(r"^([-+=]|[0-9]+(?=[.)] ))", lambda match: f"&#{ord(match[0][0])};{match[0][1:]}", text)


def _row(cells: Sequence[str]) -> str:
    return "|" + "|".join(_escape(f"x {cell}")[1:] + " " for cell in cells) + "|"


def _block(block: Block) -> str:
    if isinstance(block, str):
        return _escape(block)
    if isinstance(block, Table):
        lines = [_row(block.header), "|" + " --- |" * len(block.header), *map(_row, block.rows)]
        return (f"{_escape(block.caption)}\n\n" if block.caption else "") + "\n".join(lines)
    if isinstance(block, Code | Formula):
        language, text = ("math", block.latex) if isinstance(block, Formula) else ("", block.text)
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        return f"{fence}{language}\n{text}\n{fence}"
    return ""


def render_markdown(document: Document) -> str:
    parts = [f"# {_escape(document.title)}", f"**{_escape(document.finding)}.** {_escape(document.summary)}"]
    parts += map(_escape, document.notes)
    for section in document.sections:
        if blocks := [text for text in map(_block, section.blocks) if text]:
            parts += [f"## {_escape(section.title)}", *blocks]
    return "\n\n".join(parts) + "\n"
