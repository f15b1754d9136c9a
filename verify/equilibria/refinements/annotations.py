"""What plain `solve` says beside its list: marks of refinements, and families in words. They are found when read."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

from nashcheck.core.budget import Budget, BudgetSpentError
from nashcheck.verify.equilibria.ruling import refinements_of
from nashcheck.verify.equilibria.solution import EquilibriumFamily, Solution

# What is spent on marks, and as much again on families: a twentieth of a second's worth.
_BUDGET = 50_000
# With three or more players the search itself takes far longer.
_MANY_PLAYERS_BUDGET = 1_000_000


def annotated(solution: Solution) -> Solution:
    if not refinements_of(solution.game):
        return solution
    annotations = _Annotations(solution)
    families: Callable[[], tuple[EquilibriumFamily, ...]] = annotations.families
    if len(solution.game.players) > 2:  # There the families change the list, so they cannot wait.
        annotations.solution = solution = annotations.with_families()
        families = solution.find_families
    marked = (replace(found, marks=partial(annotations.marks, i)) for i, found in enumerate(solution.equilibria))
    return solution.having(equilibria=tuple(marked), find_families=families)


def has_one_equilibrium(solution: Solution) -> bool:
    """Of a matrix game. That one is then proper, as every matrix game has a proper equilibrium (Myerson, 1978)."""
    is_all = solution.complete and "--symmetric" not in solution.arguments
    return is_all and len(solution.equilibria) == 1 and solution.game.form == "matrix"


class _Annotations:
    def __init__(self, solution: Solution) -> None:
        is_slow = len(solution.game.players) > 2 and len(solution.equilibria) > 1
        self.solution, self._work = solution, _MANY_PLAYERS_BUDGET if is_slow else _BUDGET

    def with_families(self) -> Solution:
        solution = self.solution
        several = len(solution.components) < len(solution.equilibria) or len(solution.game.players) > 2
        if several and not solution.products and not solution.pure_complete and "--symmetric" not in solution.arguments:
            from nashcheck.verify.equilibria.refinements.families import with_families

            with suppress(BudgetSpentError, KeyboardInterrupt):
                return with_families(solution, Budget(work_limit=self._work))
        return solution

    def families(self) -> tuple[EquilibriumFamily, ...]:
        return self.with_families().families

    def marks(self, index: int) -> Mapping[str, bool | None]:
        return self._marks.get(index, {})

    @cached_property
    def _marks(self) -> dict[int, dict[str, bool | None]]:
        """All at once and in order, so that those which the budget covers do not depend on which are read."""
        game = self.solution.game
        if has_one_equilibrium(self.solution):
            return {0: dict.fromkeys(refinements_of(game), True)}
        from nashcheck.verify.equilibria.refinements.rulings import rulings_on_found

        budget, marks = Budget(work_limit=self._work), dict[int, dict[str, bool | None]]()
        with suppress(BudgetSpentError):
            for index, found in enumerate(self.solution.equilibria):
                rulings = rulings_on_found(game, found, budget)
                marks[index] = {name: ruling.holds for name, ruling in rulings.items()}
                budget.tick()
        return marks
