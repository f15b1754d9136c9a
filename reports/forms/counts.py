"""Symmetric games by counts of opponents."""

from collections import Counter
from typing import TYPE_CHECKING

from nashcheck.core.words import count, number
from nashcheck.games.normal.counts import SymmetricGame
from nashcheck.reports.document import Block, Section, Table
from nashcheck.reports.forms.form import FormView
from nashcheck.reports.phrases import MOST_ROWS, least_precise, limited, strategy
from nashcheck.verify.equilibria.check import Check
from nashcheck.verify.equilibria.solution import Solution

if TYPE_CHECKING:
    from nashcheck.verify.runs.runs import Run


class CountsView(FormView[SymmetricGame]):
    def description(self) -> str:
        return f"{count(len(self.game.players), 'player')}, {count(len(self.game.actions), 'action')}, symmetric"

    def rules(self) -> Block:
        game = self.game
        if len(game.counts) > MOST_ROWS:
            return "The payoff table is too large to show."
        header = [*(f"others on {name}" for name in game.actions), *(f"payoff of {name}" for name in game.actions)]
        rows = ([*map(number, c), *map(number, own)] for c, own in zip(game.counts, game.payoffs.T, strict=True))
        return limited(header, rows, len(game.counts), "game")

    def equilibria(self, solution: Solution) -> list[Block]:
        return symmetric_equilibria(solution)

    def gaps(self, check: Check) -> list[Section]:
        played = self.game.layout.strategies(check.profile)
        alike = Counter(zip(played, check.payoffs, check.gaps, map(str, check.deviations), strict=True))
        rows = (
            [number(many), strategy(self.game.actions, own), number(payoff), number(gap), best if gap else "none pays"]
            for (own, payoff, gap, best), many in alike.items()
        )
        return [
            Section(
                "Gaps", [limited(["players", "strategy", "payoff", "gap", "best deviation"], rows, len(alike), "gaps")]
            )
        ]

    def ending(self, worst: "Run") -> list[Block]:
        shared = strategy(self.game.actions, self.game.layout.strategies(worst.profile)[0])
        return [Table(["player", "where the worst run ends"], [["everyone", shared]], name="profile")]


def symmetric_equilibria(solution: Solution) -> list[Block]:
    """With one column for all the players."""
    actions, found, strategies = (
        solution.game.layout.points[0].actions,
        solution.equilibria,
        solution.game.layout.strategies,
    )
    rows = (
        [number(i + 1), strategy(actions, strategies(e.profile)[0]), number(e.payoffs[0]), e.kind]
        for i, e in enumerate(found)
    )
    blocks: list[Block] = (
        [limited(["#", "everyone plays", "payoff", "kind"], rows, len(found), "equilibria")] if found else []
    )
    blocks += least_precise(found)
    if solution.continua:
        families = ([", ".join(actions[a] for a in c.support[0]), "; ".join(c.equations)] for c in solution.continua)
        header = ["everyone mixes", "equations in p_a, the chance of a (from 0)"]
        blocks.append(limited(header, families, len(solution.continua), "continua"))
    return blocks
