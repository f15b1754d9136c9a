"""The result of `check`."""

from typing import Any

from nashcheck.core.numbers import extended_text
from nashcheck.reports.document import Document
from nashcheck.reports.forms.table import form_view
from nashcheck.reports.phrases import title
from nashcheck.reports.views import game as game_view
from nashcheck.verify.backends.check import Check


def document(check: Check) -> Document:
    game = check.game
    finding = "Nash equilibrium" if check.is_nash else "not a Nash equilibrium"
    sections = [*form_view(game).gaps(check), game_view.section(game)]
    return Document(title(game), finding, "good" if check.is_nash else "bad", check.reason, sections, game.notes)


def json(check: Check) -> dict[str, Any]:
    return {
        "payoffs": list(map(extended_text, check.payoffs)),
        "gaps": list(map(extended_text, check.gaps)),
        "nash_conv": extended_text(check.nash_conv),
        "start_gaps": list(map(extended_text, check.start_gaps)),
        "start_nash_conv": extended_text(check.start_nash_conv),
        "is_nash": check.is_nash,
        "deviations": list(check.deviations),
        **form_view(check.game).gaps_json(check),
        "notes": list(check.game.notes),
    }
