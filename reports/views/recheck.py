"""The result of `recheck`."""

from typing import Any

from nashcheck.reports.document import Document
from nashcheck.reports.phrases import MOST_ROWS, title
from nashcheck.reports.views import game as game_view
from nashcheck.verify.certificates.certificate import Recheck


def document(result: Recheck) -> Document:
    heading, sections = title(result.game), [game_view.section(result.game)]
    if result.holds:
        return Document(heading, "valid", "good", result.reason, sections)
    return Document(heading, "invalid", "bad", result.reason, sections, result.problems[:MOST_ROWS])


def json(result: Recheck) -> dict[str, Any]:
    return {"valid": result.valid, "complete": result.complete, "problems": list(result.problems)}
