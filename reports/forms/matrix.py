"""Games in normal form."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, cast

import numpy as np

from nashcheck.core.arrays import Exact
from nashcheck.core.words import count, number, numbers
from nashcheck.games.normal.game import Game
from nashcheck.reports.document import Block, Section, Table
from nashcheck.reports.forms.counts import symmetric_equilibria
from nashcheck.reports.forms.form import FormView
from nashcheck.reports.phrases import kind_of, least_precise, limited, marks, strategies, strategy
from nashcheck.verify.equilibria.check import Check
from nashcheck.verify.equilibria.solution import OptimalSet, Product, Solution

if TYPE_CHECKING:
    from nashcheck.games.parametric.game import ParametricGame
    from nashcheck.verify.certificates.refinement import TremblingClaim
    from nashcheck.verify.runs.runs import Run

_MOST_SAMPLES = 3


class MatrixView(FormView[Game]):
    def description(self) -> str:
        game = self.game
        kinds = ["constant-sum"] * game.is_constant_sum + ["symmetric"] * game.is_symmetric
        return ", ".join([count(len(game.players), "player"), "×".join(map(str, game.shape)) + " actions", *kinds])

    def rules(self) -> Block:
        game = self.game
        is_grid = len(game.shape) == 2 and game.shape[0] <= 20 and game.shape[1] <= 10
        if not is_grid and game.payoffs[0].size > 36:
            return "The payoff table is too large to show."
        return payoff_table(game, numbers, is_grid=is_grid)

    def equilibria(self, solution: Solution) -> list[Block]:
        game = self.game
        if "--symmetric" in solution.arguments and len(game.players) > 2:
            return symmetric_equilibria(solution)
        component = {index: number(c + 1) for c, members in enumerate(solution.components) for index in members}
        grouped = len(solution.components) < len(solution.equilibria)
        all_proper = all(e.proper for e in solution.equilibria)
        refinements = () if all_proper or solution.refinement else ("perfect", "proper")
        judged = marks(solution.equilibria, "ESS", *refinements)
        summarised = {index for each in solution.products for index in solution.components[each.component]}
        listed = [(i, e) for i, e in enumerate(solution.equilibria) if i not in summarised]
        rows = (
            [number(i + 1), *strategies(game, e.profile), numbers(e.payoffs), kind_of(e)]
            + [component[i]] * grouped
            + [column[i] for column in judged.values()]
            for i, e in listed
        )
        header = ["#", *game.players, "payoffs", "kind"] + ["component"] * grouped + list(judged)
        blocks: list[Block] = [limited(header, rows, len(listed), "equilibria")] if listed else []
        if listed[1:] and all_proper and not solution.refinement:
            blocks.append("Each is perfect and proper.")
        for product in solution.products:
            blocks += self._product(product)
        if solution.optimal_sets:
            blocks += self._optimal_sets(solution.optimal_sets)
        if closest := solution.closest:
            gains = list(zip(game.players, strategies(game, closest.profile), map(number, closest.gaps), strict=True))
            blocks.append(
                Table(["player", "best profile seen (not an equilibrium)", "gain by deviating"], gains, name="closest")
            )
        blocks += least_precise(solution.equilibria)
        if solution.continua and not (solution.spanning and solution.families):
            families = []
            for continuum in solution.continua:
                played = ([names[a] for a in own] for names, own in zip(game.actions, continuum.support, strict=True))
                families.append([*map(", ".join, played), "; ".join(continuum.equations)])
            header = [*game.players, "equations in pk_a, player k's chance of a (from 0)"]
            blocks.append(limited(header, families, len(solution.continua), "continua"))
        return blocks

    def _product(self, product: Product) -> list[Block]:
        sides = list(zip(self.game.players, self.game.actions, product.strategies, strict=True))
        sizes = " with any of ".join(f"{who}'s {count(len(own), 'strategy', 'strategies')}" for who, _, own in sides)
        rows = [[player, strategy(actions, x)] for player, actions, own in sides for x in own[:_MOST_SAMPLES]]
        rest = ([player, strategy(actions, x)] for player, actions, own in sides for x in own[_MOST_SAMPLES:])
        caption = "The first of each player's; --json gives them all."
        return [
            f"Component {product.component + 1} is a product of {product.pairs:,} pairs: any mixture of {sizes} is an "
            "equilibrium.",
            Table(["player", "strategy"], rows, caption, name="product", rest=rest),
        ]

    def _optimal_sets(self, sets: Sequence[OptimalSet]) -> list[Block]:
        players, actions = self.game.players, self.game.actions
        rows = [
            [who, f"{x} ≥ 0, Σ{x} = 1, {product} ≥ {number(each.guarantee)}"]
            for who, each, x, product in zip(players, sets, "xy", ("xA", "By"), strict=True)
        ]
        caption = f"A and B are the payoffs of {players[0]} and {players[1]}; --json gives each inequality."
        sentences = [
            f"The set of {who} has dimension {each.dimension}. Its strategies play {len(each.playable):,} of the "
            f"{count(len(names), 'action')}: {', '.join(names[a] for a in each.playable)}."
            for who, names, each in zip(players, actions, sets, strict=True)
            if each.playable
        ]
        advice = "--exhaustive lists the extreme points, however long that takes."
        return [Table(["player", "optimal strategies"], rows, caption, name="optimal_sets"), *sentences, advice]

    def gaps(self, check: Check) -> list[Section]:
        shown = strategies(self.game, check.profile)
        rows = [
            [player, shown[k], number(check.payoffs[k]), number(gap), str(check.deviations[k]) if gap else "none pays"]
            for k, (player, gap) in enumerate(zip(self.game.players, check.gaps, strict=True))
        ]
        table = Table(["player", "strategy", "payoff", "gap", "best deviation"], rows, name="gaps")
        return [Section("Gaps", [table]), *self._trembles(check)]

    def _trembles(self, check: Check) -> list[Section]:
        """Those for the strongest refinement that holds."""
        claims = (cast("TremblingClaim", each.claim) for each in reversed(check.rulings.values()) if each.holds)
        if not ((claim := next(claims, None)) and claim.trembles):
            return []
        rows = [
            [player, "ε" + f"^{order}" * (order > 1), strategy(actions, term)]
            for player, actions, own in zip(self.game.players, self.game.actions, claim.trembles, strict=True)
            for order, term in enumerate(own, start=1)
        ]
        table = limited(["player", "with a chance of order", "trembles to"], rows, len(rows), "trembles", brief=True)
        return [Section(f"Trembles that make it {claim.refinement}", [table])]

    def ending(self, worst: "Run") -> list[Block]:
        rows = list(zip(self.game.players, strategies(self.game, worst.profile), strict=True))
        return [Table(["player", "where the worst run ends"], rows, name="profile")]


def payoff_table(game: "Game | ParametricGame", written: Callable[[Exact], str], *, is_grid: bool) -> Table:
    """As a grid for two players, or else with a row for each joint action."""
    caption = f"Payoffs to {', '.join(game.players)}"
    if is_grid:
        rows = [[name, *map(written, game.payoffs[:, i].T)] for i, name in enumerate(game.actions[0])]
        return Table([" \\ ".join(game.players), *game.actions[1]], rows, caption, name="game")
    listed = (
        [*(names[a] for names, a in zip(game.actions, cell, strict=True)), written(game.payoffs[:, *cell])]
        for cell in np.ndindex(game.shape)
    )
    return limited([*game.players, "payoffs"], listed, game.payoffs[0].size, "game", caption)
