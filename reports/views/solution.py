"""The result of `solve`."""

from typing import Any

from nashcheck.games.numbers import exact_text
from nashcheck.reports.document import Block, Document, Section
from nashcheck.reports.phrases import count, limited, number, numbers, reproduction, strategy, title
from nashcheck.reports.views import game as game_view
from nashcheck.verify.certificates.certificate import equilibrium_to_json
from nashcheck.verify.equilibria.solution import Solution

_STOPPED = {
    None: "",
    "time limit": " The search stopped at the time limit.",
    "interrupt": " The search was interrupted.",
}


def summary(solution: Solution) -> str:
    if not solution.equilibria:
        return "No equilibrium was certified." + _STOPPED[solution.stopped]
    if not solution.complete:
        text = "The list is not known to be complete." + _STOPPED[solution.stopped]
    elif len(solution.components) < len(solution.equilibria):
        text = (
            f"The list is complete. These are the extreme points of {count(len(solution.components), 'component')}; "
            "where two share one player's strategy, every mixture of them is an equilibrium too."
        )
    else:
        text = "The list is complete."
    if solution.value is not None:
        text += f" The value of the game to {solution.game.players[0]} is {number(solution.value)}."
    return text


def table(solution: Solution) -> list[Block]:
    game = solution.game
    component = {index: str(c + 1) for c, members in enumerate(solution.components) for index in members}
    grouped = len(solution.components) < len(solution.equilibria)
    rows = (
        [str(i + 1), *map(strategy, game.actions, found.profile), numbers(found.payoffs), found.kind]
        + [component[i]] * grouped
        for i, found in enumerate(solution.equilibria)
    )
    header = ["#", *game.players, "payoffs", "kind"] + ["component"] * grouped
    return [limited(header, rows, len(solution.equilibria))] if solution.equilibria else []


def section(solution: Solution) -> Section:
    """The ground truth, within the report of another command."""
    return Section("Equilibria (proved)", [summary(solution), *solution.notes, *table(solution)], in_terminal=False)


def document(solution: Solution) -> Document:
    game = solution.game
    one = ["--one"] if len(solution.equilibria) == 1 and not (solution.complete or solution.stopped) else []
    method = f"Found by {solution.method}; each was then accepted by an independent checker."
    return Document(
        title(game),
        count(len(solution.equilibria), "equilibrium", "equilibria"),
        "good" if solution.equilibria and not solution.stopped else "open",
        summary(solution),
        [Section("Equilibria", table(solution)), game_view.section(game), reproduction("solve", game, one, method)],
        [*game.notes, *solution.notes],
    )


def json(solution: Solution) -> dict[str, Any]:
    return {
        "equilibria": list(map(equilibrium_to_json, solution.equilibria)),
        "complete": solution.complete,
        "components": list(map(list, solution.components)),
        **({} if solution.value is None else {"value": exact_text(solution.value)}),
        "method": solution.method,
        "stopped": solution.stopped,
        "notes": [*solution.game.notes, *solution.notes],
    }
