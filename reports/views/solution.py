"""The result of `solve`."""

from typing import Any

from nashcheck.core.numbers import decimal_text, exact_text
from nashcheck.core.words import count, number, numbers
from nashcheck.games.normal_form import Game
from nashcheck.games.stochastic import StochasticGame
from nashcheck.reports.document import Block, Document, Section
from nashcheck.reports.phrases import limited, reproduction, strategy, title
from nashcheck.reports.views import game as game_view
from nashcheck.verify.certificates.certificate import equilibrium_to_json
from nashcheck.verify.certificates.equilibrium import Equilibrium
from nashcheck.verify.solvers.solution import Solution

_STOPPED = {
    None: "",
    "time limit": " The search stopped at the time limit.",
    "interrupt": " The search was interrupted.",
}


def summary(solution: Solution) -> str:
    if not solution.equilibria:
        return "No equilibrium was certified." + _STOPPED[solution.stopped]
    if solution.continua:
        text = (
            f"There is a continuum, so no list is complete: on {count(len(solution.continua), 'support')} the "
            "equations "
            "have infinitely many solutions, of which the list has samples." + _STOPPED[solution.stopped]
        )
    elif not solution.complete:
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
    if not isinstance(game, Game):
        return _policies(game, solution)
    component = {index: str(c + 1) for c, members in enumerate(solution.components) for index in members}
    grouped = len(solution.components) < len(solution.equilibria)
    rows = (
        [str(i + 1), *map(strategy, game.actions, found.profile), numbers(found.payoffs), found.kind]
        + [component[i]] * grouped
        for i, found in enumerate(solution.equilibria)
    )
    header = ["#", *game.players, "payoffs", "kind"] + ["component"] * grouped
    blocks: list[Block] = [limited(header, rows, len(solution.equilibria))] if solution.equilibria else []
    rough = [found for found in solution.equilibria if found.gap]
    blocks += (
        [f"The least precise is {guarantee(max(rough, key=lambda e: (e.kind == 'bounded', e.gap)))}."] if rough else []
    )
    if solution.continua:
        families = (
            [
                *(", ".join(names[a] for a in own) for names, own in zip(game.actions, c.support, strict=True)),
                "; ".join(c.equations),
            ]
            for c in solution.continua
        )
        blocks.append(
            limited(
                [*game.players, "equations in pk_a, player k's chance of a (from 0)"], families, len(solution.continua)
            )
        )
    return blocks


def _policies(game: StochasticGame, solution: Solution) -> list[Block]:
    from nashcheck.reports.views.policies import by_state

    blocks: list[Block] = []
    for index, found in enumerate(solution.equilibria[:10]):
        payoffs = ", ".join(
            f"{player} {decimal_text(p, 14) if found.gap else number(p)}"
            for player, p in zip(game.players, found.payoffs, strict=True)
        )
        blocks += [f"Equilibrium {index + 1} is {guarantee(found)}. Payoffs: {payoffs}.", by_state(game, found.profile)]
    return blocks + ["The first ten are shown; --json gives them all."] * (len(solution.equilibria) > 10)


def guarantee(found: Equilibrium) -> str:
    if found.kind == "exact":
        return "exact"
    within = "" if found.radius is None else f"a true equilibrium is within {decimal_text(found.radius)}, and "
    return f"{found.kind}: {within}nobody gains more than {decimal_text(found.gap)} by deviating"


def _drawing(solution: Solution) -> list[Section]:
    if isinstance(solution.game, Game) or not solution.equilibria:
        return []
    from nashcheck.reports.views.policies import drawing

    blocks = drawing(solution.game, solution.equilibria[0].profile, "the first equilibrium", exploitable=False)
    return [Section("State graph", blocks, in_terminal=False)] if blocks else []


def section(solution: Solution) -> Section:
    """The ground truth, within the report of another command."""
    return Section("Equilibria (proved)", [summary(solution), *solution.notes, *table(solution)], in_terminal=False)


def document(solution: Solution) -> Document:
    game = solution.game
    method = f"Found by {solution.method}; each was then accepted by an independent checker."
    return Document(
        title(game),
        count(len(solution.equilibria), "equilibrium", "equilibria"),
        "good" if solution.equilibria and not solution.stopped else "open",
        summary(solution),
        [
            Section("Equilibria", table(solution)),
            *_drawing(solution),
            game_view.section(game),
            reproduction("solve", game, solution.arguments, method),
        ],
        [*game.notes, *solution.notes],
    )


def json(solution: Solution) -> dict[str, Any]:
    return {
        "equilibria": list(map(equilibrium_to_json, solution.equilibria)),
        "complete": solution.complete,
        "components": list(map(list, solution.components)),
        **({} if solution.value is None else {"value": exact_text(solution.value)}),
        "continua": [
            {"support": list(map(list, c.support)), "equations": list(c.equations)} for c in solution.continua
        ],
        "method": solution.method,
        "stopped": solution.stopped,
        "notes": [*solution.game.notes, *solution.notes],
    }
