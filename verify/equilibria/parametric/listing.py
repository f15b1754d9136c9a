"""The list of a game's equilibria in formulas. Each is checked as it is added."""

from collections.abc import Sequence

import sympy

from nashcheck.core.budget import Budget
from nashcheck.core.programs.arithmetic import Row, Vector
from nashcheck.games.base import AnyGame
from nashcheck.games.parametric.family import GameFamily
from nashcheck.games.trees.game import TreeGame
from nashcheck.verify.algebra.polynomials import Region
from nashcheck.verify.algebra.ratios import Ratio
from nashcheck.verify.certificates.equilibrium import Equilibrium
from nashcheck.verify.certificates.formula import FormulaClaim, strategic_form
from nashcheck.verify.equilibria.parametric.space import ParameterSpace
from nashcheck.verify.equilibria.solution import Findings
from nashcheck.verify.equilibria.trees.plans import behaviour_of, mixed_plan


class FormulaList:
    """Searches work in `form`, which for a tree is its reduced normal form. `values` are that form's."""

    def __init__(self, game: GameFamily[AnyGame], findings: Findings, budget: Budget) -> None:
        self.game, self.findings, self.space = game, findings, ParameterSpace(game, budget)
        self.form, self.values = strategic_form(game)
        self._regions: dict[str, Region] = {}

    @property
    def doubtful(self) -> int:
        """How many conditions were not shown ever to hold."""
        return sum(not self.space.is_inhabited(region) for region in self._regions.values())

    def add(
        self, strategies: Sequence[Vector], payoffs: Sequence[Ratio], region: Region, ess: Region | None = None
    ) -> None:
        """`strategies` are those of `form`. Mixtures that give one behaviour in a tree share an entry."""
        space, ring = self.space, self.space.ring
        written: dict[int, sympy.Expr] = {f: ring.expression(ring.irreducibles[f]) for f in set().union(*region)}
        cases = tuple({written[factor]: signs for factor, signs in cell.items()} for cell in region)
        claim = FormulaClaim(self._formulas(strategies), tuple(map(space.formula, payoffs)), cases)
        claim.check(self.game)
        tree = self.game.formulas
        profile = self._formulas(self._behaviour(tree, strategies)) if isinstance(tree, TreeGame) else claim.profile
        key = str((profile, claim.payoffs))
        region = self._regions.get(key, []) + region
        condition = stable = space.in_words(region)
        if ess is not None and (not ess or space.difference(region, ess)):
            stable = space.in_words(ess)
        found = Equilibrium(
            self.game.layout.nest(profile),
            claim.payoffs,
            condition=condition,
            on_border=space.is_thin(region),
            ess=None if ess is None else stable,
            claim=claim,
        )
        self._regions[key] = region
        self.findings.keep(found, key=key)

    def _formulas(self, strategies: Sequence[Row]) -> tuple[tuple[sympy.Expr, ...], ...]:
        return tuple(tuple(map(self.space.formula, strategy)) for strategy in strategies)

    def _behaviour(self, tree: TreeGame, mixtures: Sequence[Vector]) -> list[Row]:
        """The first action stands at a set that its player's own moves rule out."""
        ratios = self.space.ratios
        plan = [ratios.zero + weight for weight in mixed_plan(tree, tree.reduced_form.strategies(), mixtures)]
        reached = behaviour_of(tree, plan)
        return [reached.get(name) or ratios.pure(0, len(actions)) for _, name, actions in tree.information_sets]
