"""The result of `recheck`."""

from typing import Any

from nashcheck.core.words import count
from nashcheck.reports.document import Document
from nashcheck.reports.phrases import MOST_ROWS, title
from nashcheck.reports.views import game as game_view
from nashcheck.verify.certificates.certificate import Recheck


def document(result: Recheck) -> Document:
    heading, sections = title(result.game), [game_view.section(result.game)]
    if result.valid:
        listed = count(result.count, "equilibrium", "equilibria")
        summary = f"The checker confirms {listed}. A certificate does not claim that there are no others."
        return Document(heading, "valid", "good", summary, sections)
    summary = f"The checker finds {count(len(result.problems), 'problem')}."
    return Document(heading, "invalid", "bad", summary, sections, result.problems[:MOST_ROWS])


def json(result: Recheck) -> dict[str, Any]:
    return {"valid": result.valid, "problems": list(result.problems)}
