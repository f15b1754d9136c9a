"""A document without the paths of its author's machine, as a report may go to an anonymous review.

Only the paths that the work was given are replaced. So a game's own names stay, even if they are those of files.
"""

import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import fields, is_dataclass, replace
from typing import Any

from nashcheck.core.paths import renaming
from nashcheck.reports.document import Document, Section


def anonymous(document: Document, inputs: Iterable[str]) -> Document:
    """`inputs` add to those of the sections."""
    renamed = renaming([*inputs, *(word for section in document.sections for word in section.inputs)])
    if not renamed:
        return document
    renamed |= {shlex.quote(old): shlex.quote(new) for old, new in renamed.items() if shlex.quote(old) != old}
    pattern = re.compile("|".join(map(re.escape, sorted(renamed, key=len, reverse=True))))

    def cleaned(part: Any) -> Any:
        if isinstance(part, str):
            return pattern.sub(lambda found: renamed[found[0]], part) if pattern.search(part) else part
        if isinstance(part, list | tuple):
            return list(map(cleaned, part))
        if isinstance(part, Iterator):
            return map(cleaned, part)
        if isinstance(part, Section):
            return replace(part, title=cleaned(part.title), content=lambda: cleaned(part.blocks))
        if is_dataclass(part) and not isinstance(part, type):
            return replace(part, **{field.name: cleaned(getattr(part, field.name)) for field in fields(part)})
        return part

    found: Document = cleaned(document)
    return found
