"""The result of `check`."""

from typing import Any

from nashcheck.games.numbers import exact_text
from nashcheck.reports.document import Document, Section, Table
from nashcheck.reports.phrases import number, strategy, title
from nashcheck.reports.views import game as game_view
from nashcheck.verify.certificates.checking import Check


def document(check: Check) -> Document:
    game = check.game
    rows = [
        [player, strategy(names, row), number(payoff), number(gap), deviation if gap else "none pays"]
        for player, names, row, payoff, gap, deviation in zip(
            game.players, game.actions, check.profile, check.payoffs, check.gaps, check.deviations, strict=True
        )
    ]
    table = Table(["player", "strategy", "payoff", "gap", "best deviation"], rows)
    return Document(
        title(game),
        "Nash equilibrium" if check.is_nash else "not a Nash equilibrium",
        "good" if check.is_nash else "bad",
        f"NashConv, the sum of what the players gain by deviating, is {number(check.nash_conv)}.",
        [Section("Gaps", [table]), game_view.section(game)],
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
