"""The back end of games in extensive form."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, cast

from nashcheck.core import limits
from nashcheck.core.arrays import Floats
from nashcheck.core.budget import Budget, Progress
from nashcheck.core.errors import InputError
from nashcheck.core.numbers import bound_above
from nashcheck.core.words import count
from nashcheck.games.layout import Behaviour
from nashcheck.games.trees.floats import FloatBehaviour, nine_decimals
from nashcheck.games.trees.game import TreeGame
from nashcheck.verify.certificates.behaviour import certify_behaviour
from nashcheck.verify.certificates.equilibrium import Equilibrium
from nashcheck.verify.certificates.plain.tree import imperfect_stages, responses, stages
from nashcheck.verify.equilibria.backend import Backend
from nashcheck.verify.equilibria.check import Check, temptations
from nashcheck.verify.equilibria.gap_function import GapBounds
from nashcheck.verify.equilibria.solution import Approximation, Findings, Solution
from nashcheck.verify.equilibria.trees.plans import plan_of, plans_by_player
from nashcheck.verify.equilibria.two_players.components import connected_components

if TYPE_CHECKING:
    from nashcheck.verify.certificates.completeness import CompleteClaim
    from nashcheck.verify.equilibria.trees.gaps import TreeGaps

_MOST_PURE_CELLS = 100_000
_BATCH_NUMBERS = 2**18
# The work on an exact equilibrium where an approximate one will do, and on coming close where no exact one was found.
_EXACT_BUDGET, _SHORT_BUDGET = 2_000_000, 15_000_000
_EPSILON_HINT = "Add --epsilon E to accept an approximate equilibrium, with a proved NashConv of at most E."
_BEYOND_FLOATS = "the payoffs are beyond the range of floats, which a large tree needs. Rescale them."
_PICKED = "That epsilon was picked because the tree has over {:,} nodes; --epsilon sets another."


class TreeBackend(Backend[TreeGame]):
    def search(self, findings: Findings, budget: Budget, *, one: bool, starts: int) -> None:
        if self.game.is_large and starts > 1:
            raise self.game.refusal("--starts", "a stochastic game")
        if self.game.is_large:
            return self._search_in_floats(findings, budget, None)
        from nashcheck.verify.equilibria.trees import search

        (search.find_one if one else search.find_all)(self.game, findings, budget)
        if not findings.equilibria:
            with budget.limited(_SHORT_BUDGET) as part:
                self._approach(Fraction(0), findings, part)

    def search_within(self, findings: Findings, budget: Budget, epsilon: Fraction) -> None:
        if self.game.is_large:
            return self._search_in_floats(findings, budget, epsilon)
        from nashcheck.verify.equilibria.trees.search import find_one

        with budget.limited(_EXACT_BUDGET) as part:
            find_one(self.game, findings, part)
        if not findings.equilibria:
            self._approach(epsilon, findings, budget)
        if not findings.equilibria:
            find_one(self.game, findings, budget)

    def _search_in_floats(self, findings: Findings, budget: Budget, epsilon: Fraction | None) -> None:
        from nashcheck.verify.equilibria.trees.approximation import TreeApproximator, usual_epsilon

        findings.method = "CFR+"
        budget.tick(len(self.game.codes))
        try:
            if epsilon is None:
                findings.epsilon = epsilon = usual_epsilon(self.game)
            TreeApproximator(self.game, self.gap_function, epsilon, findings, budget).run()
        except OverflowError:
            raise InputError(_BEYOND_FLOATS) from None

    def survey(self, progress: Progress | None) -> Solution:
        if self.game.is_large:
            return Solution(self.game, method="no search", scope="None was sought, as the tree is large.")
        return super().survey(progress)

    def _solution(self, findings: Findings, equilibria: Collection[Equilibrium]) -> Solution:
        scope = _PICKED.format(limits.EXACT_NODES) * bool(findings.epsilon)
        return replace(super()._solution(findings, equilibria), scope=scope)

    def _approach(self, epsilon: Fraction, findings: Findings, budget: Budget) -> None:
        from nashcheck.verify.equilibria.trees.approximation import TreeApproximator

        findings.method = "CFR+"
        budget.tick(len(self.game.codes))
        with suppress(InputError, OverflowError):  # The payoffs are beyond floats.
            TreeApproximator(self.game, self.gap_function, epsilon, findings, budget).run()

    def first_answer(self, findings: Findings) -> list[str]:
        return [f"NashConv {self.gap_function.gaps(x[:, None]).sum():.3g}" for x in findings.closest]

    def with_closest(self, solution: Solution, closest: Sequence[Floats]) -> Solution:
        hinted = replace(solution, notes=solution.notes + (_EPSILON_HINT,) * (solution.epsilon is None))
        if not closest:
            return hinted
        policy = nine_decimals(self.game.layout, closest[0])
        if self.game.is_large:
            from nashcheck.verify.certificates.arrays.tree_bound import prove_gaps

            bounds = tuple(map(bound_above, prove_gaps(self.game, policy)))
            best = Approximation(FloatBehaviour.of(self.game.layout, policy), bounds, is_bounded=True)
            return replace(solution, closest=best)
        profile = dict(FloatBehaviour.of(self.game.layout, policy))
        gaps = tuple(each.gap for each in responses(self.game.nodes, len(self.game.players), profile))
        if not any(gaps) and (found := certify_behaviour(self.game, profile)):
            return replace(solution, equilibria=(found,), components=((0,),))
        return replace(hinted, closest=Approximation(profile, gaps))

    def arranged(self, solution: Solution) -> Solution:
        """Those that are subgame perfect come first."""
        game, found, players = self.game, solution.equilibria, len(self.game.players)
        if not found or found[0].kind == "approximate":
            return solution
        components = solution.components
        opposed = players == 2 and game.is_constant_sum
        if len(found) > 1:
            found = tuple(sorted(found, key=lambda e: (not e.subgame_perfect, (-game.layout.flat(e.profile)).tolist())))
            if opposed or players == 1:
                components = (tuple(range(len(found))),)
            elif players == 2:
                components = _components(game, found, link_first=solution.complete)
        scope = []
        if solution.complete or solution.pure_complete:
            scope.append("Strategies that differ only at information sets that their own moves rule out count as one.")
        if solution.complete and len(components) < len(found):
            mixtures = "where two share one player's plan, every mixture of the other's realisation plans"
            scope.append(
                f"It has the extreme points of {count(len(components), 'component')}; "
                f"{mixtures if players == 2 else 'every mixture of their realisation plans'} is an equilibrium too."
            )
        if not any(each.subgame_perfect for each in found):
            scope.append("None of the profiles listed is proved to be subgame perfect.")
        value = found[0].payoffs[0] if opposed else None
        return replace(solution, equilibria=found, components=components, value=value, scope=" ".join(scope))

    def pure(self) -> "TreeBackend":
        self.game.sequence_form.refuse_large("--pure")
        if not self.game.reduced_form.fits(_MOST_PURE_CELLS):
            raise InputError(
                f"--pure needs a tree whose reduced normal form has at most {_MOST_PURE_CELLS:,} cells. Leave it out."
            )
        return _PureTreeBackend(self.game)

    def completeness_prover(self) -> "Callable[[Solution, Budget], CompleteClaim]":
        from nashcheck.verify.equilibria.trees.search import complete_claim

        return lambda solution, budget: complete_claim(self.game, len(solution.equilibria), budget)

    def check(self, profile: object, progress: Progress | None = None) -> Check:
        self.game.sequence_form.refuse_large()
        game, exact = self.game, self.game.profile(profile)
        found, sets = responses(game.nodes, len(game.players), exact), game.information_sets
        deviations: list[dict[str, str]] = [{} for _ in game.players]
        for player, name, actions in sets:
            deviations[player][name] = actions[found[player].best[name]]
        # A counterfactual value times the player's own chance of playing toward the set is a part of their payoff.
        plan, values = plan_of(game, exact), []
        for (player, name, _), before in zip(sets, game.sequence_form.before, strict=True):
            values.append([plan[before] * value for value in found[player].values[name]])
        tempting = temptations(game.layout, list(exact.values()), values)
        payoffs, gaps = tuple(each.payoff for each in found), tuple(each.gap for each in found)
        perfect = not any(gaps) and (
            len(stages(game.nodes)) <= 1 or next(imperfect_stages(game.nodes, len(game.players), exact), None) is None
        )
        return Check(game, exact, payoffs, gaps, gaps, tuple(deviations), tempting, subgame_perfect=perfect)

    def enclosures(self, policies: Floats) -> Iterator[GapBounds]:
        try:
            gap_function = self.gap_function
        except (InputError, OverflowError):  # The payoffs are beyond floats, or nobody moves.
            if self.game.is_large and self.game.information_sets:
                raise InputError(_BEYOND_FLOATS) from None
            return super().enclosures(policies)
        batch = max(1, _BATCH_NUMBERS // len(policies))
        return (gap_function.bounds(policies[:, first : first + batch]) for first in range(0, policies.shape[1], batch))

    @cached_property
    def gap_function(self) -> "TreeGaps":
        from nashcheck.verify.equilibria.trees.gaps import TreeGaps  # It loads numba.

        return TreeGaps(self.game)


class _PureTreeBackend(TreeBackend):
    def search(self, findings: Findings, budget: Budget, *, one: bool, starts: int) -> None:
        from nashcheck.verify.equilibria.trees.search import find_pure

        find_pure(self.game, findings, budget)

    def with_closest(self, solution: Solution, closest: Sequence[Floats]) -> Solution:
        return solution

    def arranged(self, solution: Solution) -> Solution:
        return super().arranged(replace(solution, pure_complete=not solution.stopped))


def _components(game: TreeGame, found: Sequence[Equilibrium], *, link_first: bool) -> tuple[tuple[int, ...], ...]:
    """The first may be listed only for being subgame perfect, and lie inside a component.

    It then makes an equilibrium with either strategy of some extreme one, which links the two.
    """
    profiles = [cast(Behaviour, each.profile) for each in found]
    own, *others = components = connected_components([plans_by_player(game, profile) for profile in profiles])
    if link_first and own == (0,) and not found[1].subgame_perfect:
        mine, theirs = ({e.name: profiles[0][e.name] for e in game.information_sets if e.player == k} for k in (0, 1))
        for members in others:
            crossed = ([certify_behaviour(game, profiles[i] | half) for half in (mine, theirs)] for i in members)
            if any(all(each and not each.gap for each in pair) for pair in crossed):
                return ((0, *members), *(other for other in others if other != members))
    return components
