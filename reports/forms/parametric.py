"""Games whose payoffs are formulas."""

import numpy as np

from nashcheck.core.words import count
from nashcheck.games.parametric import ParametricGame
from nashcheck.reports.document import Block, Section, Table
from nashcheck.reports.forms.form import FormView
from nashcheck.reports.phrases import limited
from nashcheck.verify.backends.check import Check
from nashcheck.verify.solvers.solution import Solution


class ParametricView(FormView[ParametricGame]):
    def description(self) -> str:
        game = self.game
        words = [count(len(game.players), "player"), "×".join(map(str, game.shape)) + " actions"]
        return ", ".join(
            words + ["symmetric"] * game.is_symmetric + [f"for {game.assumptions}"] * bool(game.parameters)
        )

    def rules(self) -> Block:
        game, caption = self.game, f"Payoffs to {', '.join(self.game.players)}"
        if len(game.shape) == 2:
            rows = [
                [name, *(", ".join(map(str, cell)) for cell in game.payoffs[:, i].T)]
                for i, name in enumerate(game.actions[0])
            ]
            return Table([" \\ ".join(game.players), *game.actions[1]], rows, caption)
        listed = (
            [
                *(names[a] for names, a in zip(game.actions, cell, strict=True)),
                ", ".join(map(str, game.payoffs[:, *cell])),
            ]
            for cell in np.ndindex(game.shape)
        )
        return limited([*game.players, "payoffs"], listed, game.payoffs[0].size)

    def equilibria(self, solution: Solution) -> list[Block]:
        rows = ([*map(str, e.profile)] for e in solution.equilibria)
        return [limited(self.game.players, rows, len(solution.equilibria))]

    def gaps(self, check: Check) -> list[Section]:
        self.game.in_numbers()
