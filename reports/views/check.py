"""The result of `check`."""

from nashcheck.core.numbers import extended_text
from nashcheck.games.formats.json.text import JsonObject
from nashcheck.reports.document import Document
from nashcheck.reports.forms.form import form_view
from nashcheck.reports.phrases import jsonable, title
from nashcheck.reports.views import game as game_view
from nashcheck.verify.equilibria.check import Check


def document(check: Check) -> Document:
    game = check.game
    sections = [*form_view(game).gaps(check), game_view.section(game)]
    notes = (*game.notes, *check.notes)
    return Document(title(game), check.verdict, "good" if check.holds else "bad", check.reason, sections, notes)


def json(check: Check) -> JsonObject:
    return {
        "payoffs": list(map(extended_text, check.payoffs)),
        "gaps": list(map(extended_text, check.gaps)),
        "nash_conv": extended_text(check.nash_conv),
        "start_gaps": list(map(extended_text, check.start_gaps)),
        "start_nash_conv": extended_text(check.start_nash_conv),
        "verdict": check.verdict,
        "gap": check.gap,
        "is_nash": check.is_nash,
        "is_nash_from_start": check.is_nash_from_start,
        "markov_perfect": check.markov_perfect,
        "subgame_perfect": check.subgame_perfect,
        "sequential": check.sequential,
        "perfect": check.perfect,
        "proper": check.proper,
        "beliefs": jsonable(check.beliefs),
        "witnesses": {name: jsonable(each.claim and each.claim.to_json()) for name, each in check.rulings.items()},
        "deviations": list(check.deviations),
        **form_view(check.game).gaps_json(check),
        "notes": [*check.game.notes, *check.notes],
    }
