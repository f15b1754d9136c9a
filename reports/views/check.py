"""The result of `check`."""

from typing import Any

from nashcheck.core.numbers import exact_text
from nashcheck.core.words import number
from nashcheck.games.normal_form import Game
from nashcheck.reports.document import Block, Document, Section, Table
from nashcheck.reports.phrases import limited, strategy, title
from nashcheck.reports.views import game as game_view
from nashcheck.verify.studies.checking import Check


def _gaps(check: Check) -> list[Section]:
    game = check.game
    figures = [[number(payoff), number(gap)] for payoff, gap in zip(check.payoffs, check.gaps, strict=True)]
    if isinstance(game, Game):
        rows = [
            [
                player,
                strategy(game.actions[k], check.profile[k]),
                *figures[k],
                check.deviations[k] if gap else "none pays",
            ]
            for k, (player, gap) in enumerate(zip(game.players, check.gaps, strict=True))
        ]
        return [Section("Gaps", [Table(["player", "strategy", "payoff", "gap", "best deviation"], rows)])]
    from nashcheck.reports.views.policies import by_state, drawing

    rows = [[player, *row] for player, row in zip(game.players, figures, strict=True)]
    responses = ([state.name, *(best[state.name] for best in check.deviations)] for state in game.states)
    blocks: list[Block] = [Table(["player", "payoff from the first state", "gap"], rows)]
    if not check.is_nash:
        blocks.append(
            limited(["state", *(f"best for {player}" for player in game.players)], responses, len(game.states))
        )
    shown = [by_state(game, check.profile), *drawing(game, check.profile, "this policy", exploitable=True)]
    return [Section("Gaps", blocks), Section("The policy", shown, in_terminal=False)]


def document(check: Check) -> Document:
    game = check.game
    return Document(
        title(game),
        "Nash equilibrium" if check.is_nash else "not a Nash equilibrium",
        "good" if check.is_nash else "bad",
        f"NashConv, the sum of what the players gain by deviating, is {number(check.nash_conv)}.",
        [*_gaps(check), game_view.section(game)],
        game.notes,
    )


def json(check: Check) -> dict[str, Any]:
    return {
        "payoffs": list(map(exact_text, check.payoffs)),
        "gaps": list(map(exact_text, check.gaps)),
        "nash_conv": exact_text(check.nash_conv),
        "is_nash": check.is_nash,
        "deviations": list(check.deviations),
        "notes": list(check.game.notes),
    }
