"""A report's content, apart from how it is shown. Every string is plain text, which each renderer escapes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

Tone: TypeAlias = Literal["good", "bad", "open"]


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""


@dataclass(frozen=True)
class Figure:
    """`draw` returns a matplotlib figure. Only HTML calls it."""

    draw: Callable[[], Any]
    caption: str


@dataclass(frozen=True)
class Code:
    text: str


Block: TypeAlias = str | Table | Figure | Code


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    in_terminal: bool = True


@dataclass(frozen=True)
class Document:
    """The `finding` and the `summary` that explains it come first in every form."""

    title: str
    finding: str
    tone: Tone
    summary: str
    sections: Sequence[Section]
    notes: Sequence[str] = ()
