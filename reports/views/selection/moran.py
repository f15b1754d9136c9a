"""The result of `moran`."""

from decimal import Decimal
from fractions import Fraction

from nashcheck.core.words import Cell, number
from nashcheck.games.formats.json.text import JsonObject
from nashcheck.reports.document import Document, Section
from nashcheck.reports.phrases import jsonable, limited, reproduction, title
from nashcheck.reports.views import game as game_view
from nashcheck.verify.commands.selection.moran import DIGITS, Moran

_FITNESS = {"exponential": "exp(w × payoff)", "linear": "1 - w + w × payoff"}
# More columns than these do not fit on a screen.
_MOST_IN_TERMINAL = 8


def _chance(value: Fraction | Decimal) -> str:
    return number(value) if isinstance(value, Fraction) else Cell(f"{value:.6g}", value)


def document(result: Moran) -> Document:
    game, actions, size = result.game, result.actions, result.population
    accuracy = "the exact fractions" if result.fitness == "linear" else f"{DIGITS} proved digits"
    model = (
        f"The population has {size:,} members, with the fitness {_FITNESS[result.fitness]} at w = "
        f"{number(result.intensity)}. --json gives {accuracy}."
    )
    shares = ([name, _chance(share)] for name, share in zip(actions, result.shares, strict=True))
    fixation = ([name, *map(_chance, row)] for name, row in zip(actions, result.fixation, strict=True))
    caption = f"The chance that one mutant takes over. Selection favours it if that is above 1/{size}"
    arguments = ["--population", str(size), "--intensity", str(result.intensity), "--fitness", result.fitness]
    sections = [
        Section("Long-run shares", [model, limited(["action", "long-run share"], shares, len(actions), "shares")]),
        Section(
            "Fixation",
            [limited(["residents \\ mutant", *actions], fixation, len(actions), "fixation", caption)],
            in_terminal=len(actions) <= _MOST_IN_TERMINAL,
        ),
        game_view.section(game),
        reproduction("moran", game, arguments),
    ]
    return Document(f"The Moran process of {title(game)}", "computed", "good", result.reason, sections, game.notes)


def json(result: Moran) -> JsonObject:
    names = ("actions", "population", "intensity", "fitness", "fixation", "shares", "basis")
    return {name: jsonable(getattr(result, name)) for name in names} | {"notes": list(result.game.notes)}
