"""The result of `tune`."""

from typing import Any

from nashcheck.reports.document import Block, Code, Document, Section, Tone
from nashcheck.reports.phrases import learner_arguments, reproduction, setting_arguments, title
from nashcheck.reports.views import game as game_view
from nashcheck.reports.views import stability as stability_view
from nashcheck.reports.views import verification as verification_view
from nashcheck.verify.stability.result import place
from nashcheck.verify.studies.tuning import Tuning


def document(result: Tuning) -> Document:
    game, heading = result.game, f"Tuning {result.learner} on {title(result.game)}"
    arguments = learner_arguments(result.learner, result.settings, one_population=result.one_population)
    closing = [game_view.section(game), reproduction("tune", game, arguments)]
    where = f"The rest point is {place(result.point.profile, result.one_population)}."
    if result.parameters is None or result.simulation is None:
        return Document(heading, "no parameters", "bad", f"{result.reason} {where}", closing, game.notes)
    runs = result.simulation
    proved: list[Block] = [Code(" ".join(setting_arguments(result.parameters))), where]
    confirms = "confirms" if result.confirmed else "does not confirm"
    observed = f"Simulation {confirms} it from random starts. {runs.reason}"
    sections = [
        Section("Proved", [*proved, *stability_view.update_text(result.proof, result.point)]),
        Section("Observed", [observed, *verification_view.figures(runs)]),
        Section("Pictures", lambda: stability_view.figures(result.proof), in_terminal=False),
    ]
    finding = ", ".join(f"{name} = {value}" for name, value in result.parameters.items() if name in result.tuned)
    colour: Tone = "good" if result.confirmed else "open"
    return Document(heading, finding, colour, result.reason, sections + closing, game.notes)


def json(result: Tuning) -> dict[str, Any]:
    return {
        "parameters": result.parameters,
        "reason": result.reason,
        "point": stability_view.point_json(result.point),
        "radius": result.basin and result.basin.radius,
        "confirmed": result.confirmed,
        "simulation": result.simulation and {"verdict": result.simulation.verdict, "shares": result.simulation.shares},
        "notes": list(result.game.notes),
    }
