"""A document as PDF, set by reportlab in the fonts that come with matplotlib."""

import html
import io
import re
import threading
import unicodedata
from functools import cache
from pathlib import Path

from reportlab import platypus
from reportlab.lib.enums import TA_CENTER
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont

from nashcheck.core.words import Cell, phrase
from nashcheck.reports.document import Block, Code, Document, Figure, Formula, Table, tone
from nashcheck.reports.paper.pages import in_print, is_formula, lines_of, panels, sections, stand_in
from nashcheck.reports.plots import canvas

_SANS, _BOLD, _MONO = "DejaVuSans", "DejaVuSans-Bold", "DejaVuSansMono"
_INKS = {"good": "#12673a", "bad": "#a32a1c", "open": "#7c5600"}
_MUTED = "#505b6b"
# Lengths are in points. reportlab pads the frame of the text by 6 on each side.
_MARGIN = 50
_ROOM, _TALLEST = A4[0] - 2 * (_MARGIN + 6), 620
_TABLE_SIZE, _PADDING, _LONGEST_WORD = 8, 5, 110
_FRACTION = [
    ("FONT", (0, 0), (-1, -1), _SANS),
    ("SPAN", (0, 0), (0, 1)),
    ("VALIGN", (0, 0), (-1, -1), "MIDDLE"),
    ("LINEBELOW", (1, 0), (1, 0), 0.4, canvas.INK),
    *((f"{side}PADDING", (0, 0), (-1, -1), 0) for side in ("LEFT", "RIGHT", "TOP", "BOTTOM")),
]
# reportlab's fonts belong to the whole process.
_SETTING = threading.Lock()


@cache
def _glyphs(font: str) -> set[int]:
    """Also registers the font. reportlab cannot map characters past 16 bits back to text."""
    loaded = TTFont(font, Path(canvas.FONTS, f"{font}.ttf"))
    pdfmetrics.registerFont(loaded)
    return {code for code in loaded.face.charToGlyph if code <= 0xFFFF}


def _printable(text: str, font: str) -> str:
    text, glyphs = re.sub(r"[\s\x00-\x1f\x7f-\x9f]", " ", unicodedata.normalize("NFC", in_print(text))), _glyphs(font)
    return "".join(character if ord(character) in glyphs else stand_in(character) for character in text)


def _marked(text: str, font: str) -> str:
    if isinstance(text, Cell) and text.parts:
        return "".join(_marked(part, font) for part in text.parts)
    if is_formula(text):
        from nashcheck.reports.mathematics import marked_up  # It loads sympy.

        return marked_up(_printable(text, font))
    return html.escape(_printable(text, font), quote=False)


def _text(
    text: str, font: str = _SANS, size: float = 9, colour: str = canvas.INK, **style: object
) -> platypus.Flowable:
    style = {"fontName": font, "fontSize": size, "leading": 1.35 * size, "textColor": colour, "spaceAfter": 5} | style
    return platypus.Paragraph(_marked(text, font), ParagraphStyle("", **style))


def _line(parts: list[str], room: float) -> platypus.Flowable:
    """A line of a table's cell. A fraction that ends it is stacked, if that fits."""
    *before, last = parts or [""]
    if is_formula(last) and last.value.free_symbols and "/" in last:
        from nashcheck.reports.mathematics import storeys  # It loads sympy.

        lead, stack = phrase(None, *before), [Cell(text, last.value) for text in storeys(last.value)]
        widths = [_measure(lead)[1] - 2 * _PADDING, max((_measure(text)[1] - _PADDING for text in stack), default=room)]
        if sum(widths) <= room:
            top, bottom = (_text(text, size=_TABLE_SIZE, alignment=TA_CENTER) for text in stack)
            rows = [[_text(lead, size=_TABLE_SIZE), top], ["", bottom]]
            return platypus.Table(rows, widths, style=_FRACTION, hAlign="LEFT")
    return _text(phrase(None, *parts), size=_TABLE_SIZE, spaceAfter=0)


def _measure(text: str) -> tuple[float, float]:
    """In bold, which is the wider."""
    lines = [_printable(phrase(None, *line), _BOLD) for line in lines_of(text)]
    word, whole = (
        max((pdfmetrics.stringWidth(each, _BOLD, _TABLE_SIZE) + 1 for each in own), default=0)
        for own in (" ".join(lines).split(), lines)
    )
    return min(word, _LONGEST_WORD) + 2 * _PADDING, whole + 2 * _PADDING


def _table(table: Table) -> list[platypus.Flowable]:
    def cell(text: str, is_heading: bool, width: float) -> list[platypus.Flowable]:
        if table.verdicts and not is_heading and tone(text) != "open":
            return [_text(text, _BOLD, _TABLE_SIZE, _INKS[tone(text)])]
        if is_heading:
            return [_text(text, _BOLD, _TABLE_SIZE)]
        return [_line(line, width - 2 * _PADDING) for line in lines_of(text)]

    every = (0, 0), (-1, -1)
    style = [
        ("FONT", *every, _SANS),
        ("VALIGN", *every, "TOP"),
        *((f"{side}PADDING", *every, _PADDING) for side in ("LEFT", "RIGHT")),
        ("LINEBELOW", *every, 0.3, "#d5dae1"),
        ("LINEBELOW", (0, 0), (-1, 0), 0.8, canvas.INK),
    ]
    shown = [_text(table.caption, size=8, colour=_MUTED, spaceAfter=2)] if table.caption else []
    for columns in panels(table, _measure, _ROOM):
        rows = zip(*(column.cells for column in columns), strict=True)
        widths = [column.width for column in columns]
        cells = [
            [cell(text, not i, width) for text, width in zip(row, widths, strict=True)] for i, row in enumerate(rows)
        ]
        shown.append(
            platypus.Table(cells, widths, style=style, repeatRows=1, splitInRow=1, hAlign="LEFT", spaceAfter=9)
        )
    return [platypus.CondPageBreak(70), *shown]


def _image(png: bytes, **options: object) -> platypus.Flowable:
    width, height = (72 * pixels / canvas.DPI for pixels in ImageReader(io.BytesIO(png)).getSize())
    scale = min(1, _ROOM / width, _TALLEST / height)
    return platypus.Image(io.BytesIO(png), width * scale, height * scale, **options)


def _block(block: Block) -> list[platypus.Flowable]:
    if isinstance(block, Table):
        return _table(block)
    if isinstance(block, Figure):
        picture = _image(canvas.to_file(canvas.drawn(block.draw), "png"))
        picture.keepWithNext = True
        return [picture, _text(block.caption, size=8, colour=_MUTED, spaceAfter=9)]
    if isinstance(block, Formula):
        # Text can be selected, so only a formula that has none is drawn.
        if not block.text and (png := canvas.typeset(block.latex, "png")):
            return [_image(png, hAlign="LEFT"), platypus.Spacer(0, 5)]
        return [_text(block.text or block.latex, leftIndent=18)]
    if isinstance(block, Code):
        indented = ((line, len(line) - len(line.lstrip(" "))) for line in block.text.splitlines())
        lines = [
            _text(line, _MONO, 8, leftIndent=min(5 * indent, _ROOM / 2), spaceAfter=0) for line, indent in indented
        ]
        return [*lines, platypus.Spacer(0, 6)]
    return [_text(block)]


class _NumberedPages(platypus.SimpleDocTemplate):  # type: ignore[misc]
    def afterPage(self) -> None:
        self.canv.setFont(_SANS, 8)
        self.canv.drawCentredString(A4[0] / 2, _MARGIN / 2, str(self.page))


def render_pdf(document: Document, signature: str) -> bytes:
    """It names no author, machine or date. The `signature` is a comment in its trailer."""
    with _SETTING:
        story = [
            _text(document.title, _BOLD, 15, spaceAfter=9),
            _text(document.finding, _BOLD, 13, _INKS[document.tone]),
            _text(document.summary),
            *(_text(note, size=8, colour=_MUTED) for note in document.notes),
        ]
        for title, blocks in sections(document):
            heading = _text(title, _BOLD, 11, spaceBefore=10, keepWithNext=isinstance(blocks[0], Figure))
            story += [platypus.CondPageBreak(110), heading, *(each for block in blocks for each in _block(block))]
        file, margins = io.BytesIO(), {f"{side}Margin": _MARGIN for side in ("left", "right", "top", "bottom")}
        details = {"title": _printable(document.title, _SANS), "author": "", "subject": "", "creator": "nashcheck"}
        template = _NumberedPages(file, pagesize=A4, invariant=True, initialFontName=_SANS, **margins, **details)
        template.build(story)
    body, trailer, rest = file.getvalue().rpartition(b"trailer\n<<")
    return body + trailer + f"\n{signature}".encode() + rest
