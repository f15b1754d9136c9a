"""A document in the terminal."""

import re
from typing import TextIO

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from nashcheck.reports.document import Code, Document, Formula, Table

# Not COLUMNS, which a parent process sets unasked once it has loaded readline.
_PIPED_WIDTH = 120
_COLOURS = {"good": "green", "bad": "red", "open": "yellow"}


def plain(text: str, style: str = "") -> Text:
    """Text in which neither rich's markup nor a terminal's control codes take effect."""
    return Text(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", " ", text), style=style)


def _show_table(block: Table, console: Console) -> None:
    table = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in block.header:
        table.add_column(plain(heading), overflow="fold")
    for row in block.rows:
        table.add_row(*map(plain, row))
    console.print(plain(f"\n{block.caption}" if block.caption else ""), soft_wrap=True)
    console.print(table)


def show(document: Document, file: TextIO | None = None) -> None:
    console = Console(file=file)
    if not console.is_terminal:
        console.width = _PIPED_WIDTH
    with console:  # Nothing is written until all is laid out, which takes a while for a long table.
        _show(document, console)


def _show(document: Document, console: Console) -> None:
    console.print(plain(document.title, "bold"))
    finding = plain(document.finding, f"bold {_COLOURS[document.tone]}")
    console.print(Text.assemble(finding, ": ", plain(document.summary)), soft_wrap=True)
    for note in document.notes:
        console.print(plain(note), soft_wrap=True)
    for block in (block for section in document.sections if section.in_terminal for block in section.blocks):
        if isinstance(block, Table):
            _show_table(block.sample or block, console)
        elif isinstance(block, Formula) and block.text:
            console.print(plain(f"    {block.text}"), soft_wrap=True)
        elif isinstance(block, str | Code):
            console.print(plain(f"\n{block if isinstance(block, str) else block.text}"), soft_wrap=True)
