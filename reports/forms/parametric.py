"""Games whose payoffs are formulas."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import starmap

import sympy

from nashcheck.core.words import count, filled, joined, number, phrase
from nashcheck.games.base import AnyGame
from nashcheck.games.layout import DecisionPoint
from nashcheck.games.parametric.family import GameFamily
from nashcheck.games.parametric.game import ParametricGame
from nashcheck.reports.document import Block, Section, plot
from nashcheck.reports.forms.form import FormView, form_view
from nashcheck.reports.forms.matrix import payoff_table
from nashcheck.reports.phrases import limited
from nashcheck.verify.algebra.printing import condition_text, formula_text
from nashcheck.verify.certificates.equilibrium import Equilibrium
from nashcheck.verify.equilibria.check import Check
from nashcheck.verify.equilibria.solution import Solution

_MOST_DRAWN = 24
_BORDERS = "Only on borders, where payoffs tie:"
_REGIONS = (
    "Where each one exists, by its number and the actions that it plays. A solid border or a full dot is included; a "
    "dashed or hollow one is not."
)


class FamilyView(FormView[GameFamily[AnyGame]]):
    """The view of the game's own form shows its formulas."""

    def description(self) -> str:
        return filled("{}, for {}", form_view(self.game.formulas).description(), self.game.assumptions)

    def rules(self) -> Block:
        return form_view(self.game.formulas).rules()

    def picture(self) -> list[Block]:
        return form_view(self.game.formulas).picture()

    def equilibria(self, solution: Solution) -> list[Block]:
        game, listed = self.game, list(enumerate(solution.equilibria, start=1))
        has_ess = any(e.ess is not None for e in solution.equilibria)
        is_symmetric, is_counted = "--symmetric" in solution.arguments, game.formulas.form == "counts"
        shown = 1 if is_symmetric else len(game.players)

        def choices(found: Equilibrium, player: int) -> list[tuple[DecisionPoint, Sequence[object]]]:
            own = zip(game.layout.points, game.layout.strategies(found.profile), strict=True)
            return [(at, x) for at, x in own if at.player == player and (at.place is None or len(x) > 1)]

        def row(index: int, found: Equilibrium) -> list[str]:
            played = [joined("; ", starmap(_strategy, choices(found, k))) for k in range(shown)]
            payoffs = list(map(formula_text, found.payoffs[:shown]))
            if is_counted and not is_symmetric:
                alike = Counter(zip(played, payoffs, strict=True))
                played = [joined("; ", (phrase(own, f"{many} on ", own) for (own, _), many in alike.items()))]
                payoffs = [payoff for _, payoff in alike]
            cells = [number(index), *played, joined(", ", payoffs), condition_text(found.condition)]
            if has_ess:
                cells.append(phrase(found.ess, "yes") if found.ess == found.condition else condition_text(found.ess))
            return cells

        def supports(found: Equilibrium) -> list[list[str]]:
            sides = (choices(found, k) for k in range(0 if is_counted and not is_symmetric else shown))
            return [[name for at, x in own for name, p in zip(at.actions, x, strict=True) if p != 0] for own in sides]

        header = ["strategy", "payoff"] if is_symmetric else [*(["players"] if is_counted else game.players), "payoffs"]
        header = ["#", *header, "when", *["ESS"] * has_ess]
        blocks: list[Block] = []
        for on_border in (False, True):
            if own := [(index, found) for index, found in listed if found.on_border == on_border]:
                blocks += [_BORDERS] * on_border + [
                    limited(header, starmap(row, own), len(own), "borders" if on_border else "equilibria")
                ]
        if listed and len(game.parameters) <= 2:
            named = [(f"{i}.", supports(e), e.condition) for i, e in listed]
            named += [
                (f"{i} is an ESS", [], e.ess) for i, e in listed if has_ess and e.ess not in (e.condition, sympy.false)
            ]
            more = f" These are the first {_MOST_DRAWN}." * (len(named) > _MOST_DRAWN)
            blocks.append(plot("regions.regions", _REGIONS + more, game, named[:_MOST_DRAWN]))
        return blocks

    def gaps(self, check: Check) -> list[Section]:
        self.game.in_numbers()


class ParametricView(FamilyView):
    game: ParametricGame

    def description(self) -> str:
        game = self.game
        words = [count(len(game.players), "player"), "×".join(map(str, game.shape)) + " actions"]
        words += ["symmetric"] * game.is_symmetric + [filled("for {}", game.assumptions)] * bool(game.parameters)
        return joined(", ", words)

    def rules(self) -> Block:
        return payoff_table(self.game, _texts, is_grid=len(self.game.shape) == 2)


def _texts(formulas: Iterable[object]) -> str:
    return joined(", ", map(formula_text, formulas))


def _strategy(at: DecisionPoint, probabilities: Sequence[object]) -> str:
    played = [(name, p) for name, p in zip(at.actions, probabilities, strict=True) if p != 0]
    chances = dict(zip(at.actions, probabilities, strict=True))
    if all(name.isdigit() for name in at.actions):
        text = phrase(chances, "(", _texts(probabilities), ")")
    else:
        shown = [name if len(played) == 1 else phrase(p, name, ": ", formula_text(p)) for name, p in played]
        text = joined(", ", shown, chances)
    return text if at.place is None else phrase(chances, f"{at.place} → ", text)
