"""The result of `recheck`."""

from collections import Counter

from nashcheck.core.words import whole
from nashcheck.games.formats.json.text import JsonObject
from nashcheck.reports.document import Document, Section, Table
from nashcheck.reports.phrases import MOST_ROWS
from nashcheck.reports.views import game as game_view
from nashcheck.verify.certificates.certificate import Recheck


def document(result: Recheck) -> Document:
    rows = [[tag, "confirmed", whole(n)] for tag, n in Counter(claim.tag for claim in result.confirmed).items()]
    rows += [["any", "rejected", whole(len(result.problems))]] * bool(result.problems)
    claims = Section("Claims", [Table(["kind of claim", "result", "number"], rows, name="claims")], in_terminal=False)
    heading, sections = f"The theorem in {result.name}", [claims]
    if result.game is not None:
        heading, sections = result.game.title or f"The game in {result.name}", [claims, game_view.section(result.game)]
    if result.holds:
        return Document(heading, "valid", "good", result.reason, sections)
    return Document(heading, "invalid", "bad", result.reason, sections, result.problems[:MOST_ROWS])


def json(result: Recheck) -> JsonObject:
    return {"valid": result.valid, "complete": result.complete, "problems": list(result.problems)}
