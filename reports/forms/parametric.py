"""Games whose payoffs are formulas."""

from collections.abc import Iterable, Sequence
from itertools import starmap

import sympy
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from nashcheck.core.words import Cell, count, filled, joined, number, phrase
from nashcheck.games.base import AnyGame
from nashcheck.games.parametric.family import GameFamily
from nashcheck.games.parametric.game import ParametricGame
from nashcheck.reports.document import Block, Section, plot
from nashcheck.reports.forms.form import FormView, form_view
from nashcheck.reports.forms.matrix import payoff_table
from nashcheck.reports.phrases import limited
from nashcheck.verify.certificates.equilibrium import Equilibrium
from nashcheck.verify.equilibria.check import Check
from nashcheck.verify.equilibria.solution import Solution

_MOST_DRAWN = 24
_BORDERS = "Only on borders, where payoffs tie:"
_REGIONS = (
    "Where each one exists, by its number and the actions that it plays. A solid border or a full dot is included; a "
    "dashed or hollow one is not."
)


class ParametricView(FormView[ParametricGame]):
    def description(self) -> str:
        game = self.game
        words = [count(len(game.players), "player"), "×".join(map(str, game.shape)) + " actions"]
        words += ["symmetric"] * game.is_symmetric + [filled("for {}", game.assumptions)] * bool(game.parameters)
        return joined(", ", words)

    def rules(self) -> Block:
        return payoff_table(self.game, _texts, is_grid=len(self.game.shape) == 2)

    def equilibria(self, solution: Solution) -> list[Block]:
        game, listed = self.game, list(enumerate(solution.equilibria, start=1))
        is_symmetric = any(e.ess is not None for e in solution.equilibria)
        shown = 1 if is_symmetric else 2

        def played(found: Equilibrium) -> list[str]:
            return list(map(_strategy, game.actions, game.layout.strategies(found.profile)))[:shown]

        def supports(found: Equilibrium) -> list[list[str]]:
            sides = zip(game.actions, game.layout.strategies(found.profile), strict=True)
            return [[name for name, p in zip(names, own, strict=True) if p != 0] for names, own in sides][:shown]

        def row(index: int, found: Equilibrium) -> list[str]:
            stable = (
                [phrase(found.ess, "yes") if found.ess == found.condition else _in_words(found.ess)]
                if is_symmetric
                else []
            )
            return [
                number(index),
                *played(found),
                _texts(found.payoffs[:shown]),
                _in_words(found.condition),
                *stable,
            ]

        header = ["#", "strategy", "payoff", "when", "ESS"] if is_symmetric else ["#", *game.players, "payoffs", "when"]
        blocks: list[Block] = []
        for on_border in (False, True):
            if own := [(index, found) for index, found in listed if found.on_border == on_border]:
                blocks += [_BORDERS] * on_border + [
                    limited(header, starmap(row, own), len(own), "borders" if on_border else "equilibria")
                ]
        if listed and len(game.parameters) <= 2:
            named = [(f"{i}.", supports(e), e.condition) for i, e in listed]
            named += [
                (f"{i} is an ESS", [], e.ess)
                for i, e in listed
                if is_symmetric and e.ess not in (e.condition, sympy.false)
            ]
            more = f" These are the first {_MOST_DRAWN}." * (len(named) > _MOST_DRAWN)
            blocks.append(plot("regions.regions", _REGIONS + more, game, named[:_MOST_DRAWN]))
        return blocks

    def gaps(self, check: Check) -> list[Section]:
        self.game.in_numbers()


class FamilyView(FormView[GameFamily[AnyGame]]):
    """The view of the game's own form shows its formulas."""

    def description(self) -> str:
        return filled("{}, for {}", form_view(self.game.formulas).description(), self.game.assumptions)

    def rules(self) -> Block:
        return form_view(self.game.formulas).rules()

    def picture(self) -> list[Block]:
        return form_view(self.game.formulas).picture()

    def equilibria(self, solution: Solution) -> list[Block]:
        self.game.in_numbers()

    def gaps(self, check: Check) -> list[Section]:
        self.game.in_numbers()


class _FactoredPrinter(StrPrinter):  # type: ignore[misc]
    """Writes (V - C)/2 where sympy has -C/2 + V/2."""

    def _print_Add(self, total: sympy.Add) -> str:
        terms = sorted(total.as_ordered_terms(), key=lambda term: term.could_extract_minus_sign())
        return " + ".join(self.parenthesize(term, PRECEDENCE["Add"], strict=True) for term in terms).replace(
            "+ -", "- "
        )


def _text(formula: object) -> str:
    scale, whole = formula.primitive() if isinstance(formula, sympy.Add) else (sympy.S.One, formula)
    if scale.q == 1:
        return Cell(_FactoredPrinter().doprint(formula), formula)
    return Cell(f"({_FactoredPrinter().doprint(whole * scale.p)})/{scale.q}", formula)


def _texts(formulas: Iterable[object]) -> str:
    return joined(", ", map(_text, formulas))


def _strategy(actions: Sequence[str], probabilities: Sequence[object]) -> str:
    played = [(name, p) for name, p in zip(actions, probabilities, strict=True) if p != 0]
    chances = dict(zip(actions, probabilities, strict=True))
    if all(name.isdigit() for name in actions):
        return phrase(chances, "(", _texts(probabilities), ")")
    shown = [name if len(played) == 1 else phrase(p, name, ": ", _text(p)) for name, p in played]
    return joined(", ", shown, chances)


def _in_words(condition: sympy.Basic) -> str:
    if isinstance(condition, sympy.Or):
        return joined("; or ", sorted(map(_in_words, condition.args)), condition)
    if isinstance(condition, sympy.And):
        parts = sorted(map(_in_words, condition.args), key=lambda text: (" = " not in text, len(text), text))
        return joined(" and ", parts, condition)
    if isinstance(condition, sympy.Rel):
        return Cell(f"{condition.lhs} {condition.rel_op.replace('==', '=')} {condition.rhs}", condition)
    return phrase(condition, "always" if condition else "never")
