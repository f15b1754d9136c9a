"""The back end of games in normal form."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, cast

import numpy as np

from nashcheck.core.arrays import Floats, to_floats
from nashcheck.core.budget import Budget, Progress
from nashcheck.core.words import count, number
from nashcheck.games.layout import Profile
from nashcheck.games.normal.game import Game
from nashcheck.verify.certificates.equilibrium import Real, certify_rational, standings_in
from nashcheck.verify.certificates.float_bound import EPSILON, UNDERFLOW, policy_roundings
from nashcheck.verify.equilibria.backend import Backend
from nashcheck.verify.equilibria.check import Check
from nashcheck.verify.equilibria.dominance import pure_equilibria
from nashcheck.verify.equilibria.first_answer import offer_cells, rounded
from nashcheck.verify.equilibria.gap_function import GapBounds, GapFunction, in_floats, payoff_scale, typical_size
from nashcheck.verify.equilibria.solution import Approximation, Findings, Solution
from nashcheck.verify.equilibria.two_players import search as two_players
from nashcheck.verify.equilibria.two_players.components import connected_components, large_products

if TYPE_CHECKING:
    from nashcheck.verify.certificates.completeness import CompleteClaim

# Past these sizes a list of all equilibria takes more work than a survey has, so it asks for one.
_MOST_SURVEYED_ACTIONS = 16
_MOST_SURVEYED_UNKNOWNS = 6
_BATCH_NUMBERS = 2**20
_MOST_NAMED_ACTIONS = 4
_FEW_EQUILIBRIA = 20


class MatrixBackend(Backend[Game]):
    is_condensed = is_exhaustive = False

    def search(self, findings: Findings, budget: Budget, *, one: bool, starts: int) -> None:
        if len(self.game.players) == 2:
            find_all = partial(two_players.find_all, condensed=self.is_condensed, or_sets=not self.is_exhaustive)
            (two_players.find_one if one else find_all)(self.game, findings, budget)
        else:
            from nashcheck.verify.equilibria.many_players import search

            (search.find_one if one else search.find_all)(self.game, findings, budget)

    def arranged(self, solution: Solution) -> Solution:
        game, found = self.game, solution.equilibria
        # Each player's first actions lead. Many comparisons, or irrational ones, are quicker in floats.
        if len(game.players) == 2 and len(found) <= _FEW_EQUILIBRIA:
            found = tuple(sorted(found, key=lambda each: cast(Profile, each.profile), reverse=True))
        elif len(found) > 1:
            found = tuple(sorted(found, key=lambda each: (-game.layout.flat(each.profile)).tolist()))
        components, value = solution.components, None
        if len(game.players) == 2:
            components = connected_components([cast(Profile, each.profile) for each in found])
            value = found[0].payoffs[0] if found and game.is_constant_sum else None
        elif len(game.players) == 1:
            components = (tuple(range(len(found))),)
        return solution.having(equilibria=found, components=components, value=value)

    def condensed(self) -> "MatrixBackend":
        return _CondensedBackend(self.game) if len(self.game.players) == 2 else self

    def exhaustive(self) -> "MatrixBackend":
        other = type(self)(self.game)
        other.is_exhaustive = True
        return other

    def pure(self) -> "MatrixBackend":
        return _PureBackend(self.game)

    def completeness_prover(self) -> "Callable[[Solution, Budget], CompleteClaim]":
        from nashcheck.verify.certificates.completeness import CompleteClaim
        from nashcheck.verify.equilibria.two_players.completeness import prove_complete

        def prove(solution: Solution, budget: Budget) -> CompleteClaim:
            return CompleteClaim(tuple(prove_complete(self.game, solution.profiles, budget)), bool(solution.products))

        return prove

    def first_answer(self, findings: Findings) -> list[str]:
        game, first = self.game, findings.first
        phrases = [] if findings.pure_count is None else [f"{findings.pure_count:,} pure"]
        if first:
            if len(game.players) == 2 and game.is_constant_sum:
                phrases.append(f"the value is {number(first.payoffs[0])}")
            played = map(_in_brief, game.actions, game.layout.strategies(first.profile))
            phrases.append(f"one is ({' | '.join(played)})")
        return phrases

    def with_closest(self, solution: Solution, closest: Sequence[Floats]) -> Solution:
        # A search that saw no profile at all leaves the first actions, whose gaps are quick to find at any size.
        profile = rounded(closest or [np.eye(1, size)[0] for size in self.game.shape])
        gaps = tuple(standing.gap for standing in standings_in(self.game, profile))
        if not any(gaps) and (found := certify_rational(self.game, profile)):
            return replace(solution, equilibria=(found,), components=((0,),))
        return replace(solution, closest=Approximation(profile, gaps))

    def survey(self, progress: Progress | None) -> Solution:
        shape = self.game.shape
        if len(shape) == 2:
            too_large = min(shape) > _MOST_SURVEYED_ACTIONS and not self.game.is_constant_sum
        else:
            too_large = len(shape) > 2 and sum(shape) - len(shape) > _MOST_SURVEYED_UNKNOWNS
        return self.solve_within(Budget(progress=progress, work_limit=self.survey_budget), one=too_large)

    def check(self, profile: object, progress: Progress | None = None) -> Check:
        game, exact = self.game, self.game.profile(profile)
        payoffs, gaps, best = zip(*standings_in(game, exact), strict=True)
        deviations = tuple(names[a] for names, a in zip(game.actions, best, strict=True))
        return Check(game, exact, payoffs, gaps, start_gaps=gaps, deviations=deviations)

    def enclosures(self, policies: Floats) -> Iterator[GapBounds]:
        if not self._is_modest:
            return super().enclosures(policies)
        batch = max(1, _BATCH_NUMBERS // math.prod(self.game.shape))
        return (
            self.gap_function.bounds(policies[:, first : first + batch]) for first in range(0, policies.shape[1], batch)
        )

    @cached_property
    def _is_modest(self) -> bool:
        return all(1e-200 < size < 1e200 for size in self.game.ranges)

    @cached_property
    def gap_function(self) -> "MatrixGaps":
        return MatrixGaps(self.game)


class _CondensedBackend(MatrixBackend):
    """For two players. It gives large components as products."""

    is_condensed = True

    def arranged(self, solution: Solution) -> Solution:
        solution, interchangeable = super().arranged(solution), self.game.is_constant_sum
        if interchangeable and solution.equilibria:
            # The set is convex, even where a stopped search has not found the links.
            solution = replace(solution, components=(tuple(range(len(solution.equilibria))),))
        products = large_products(solution.profiles, solution.components, interchangeable=interchangeable)
        return solution.having(products=products)


class _PureBackend(MatrixBackend):
    def search(self, findings: Findings, budget: Budget, *, one: bool, starts: int) -> None:
        findings.method = "best responses"
        offer_cells(self.game, pure_equilibria(self.game), findings, budget)

    def with_closest(self, solution: Solution, closest: Sequence[Floats]) -> Solution:
        return solution

    def arranged(self, solution: Solution) -> Solution:
        return replace(super().arranged(solution), pure_complete=not solution.stopped)


def _in_brief(actions: Sequence[str], strategy: Sequence[Real]) -> str:
    played = [(name, p) for name, p in zip(actions, strategy, strict=True) if p != 0]
    if len(played) > _MOST_NAMED_ACTIONS:
        return f"a mixture of {count(len(played), 'action')}"
    return played[0][0] if len(played) == 1 else ", ".join(f"{name}: {number(p)}" for name, p in played)


def joint_chances(strategies: Sequence[Floats]) -> Floats:
    """The chance of each joint action, column by column."""
    joint, *rest = strategies
    for x in rest:
        joint = (joint[:, None] * x).reshape(-1, x.shape[1])
    return joint


class MatrixGaps(GapFunction):
    """`tables[k]` holds player k's payoffs less those of k's median action, and `rows[k]` the same with a row for each.

    The subtraction is exact, so neither an offset nor a few extreme actions drown the others in floats.
    """

    def __init__(self, game: Game) -> None:
        super().__init__(game.layout)
        in_floats(game.ranges)
        self._game, self.tables = game, []
        for k, table in enumerate(game.advantages):
            median = np.argsort(to_floats(table), axis=k).take([game.shape[k] // 2], axis=k)
            self.tables.append(to_floats(table - np.take_along_axis(table, median, axis=k)))
        self.rows = [np.moveaxis(table, k, 0).reshape(game.shape[k], -1) for k, table in enumerate(self.tables)]

    @cached_property
    def largest_payoffs(self) -> Floats:
        return np.array([min(abs(table).max(), np.finfo(float).max) for table in self._game.payoffs], dtype=float)

    def _against(self, strategies: list[Floats], k: int) -> Floats:
        return joint_chances(strategies[:k] + strategies[k + 1 :] or [np.ones((1, strategies[k].shape[1]))])

    @cached_property
    def _rounding(self) -> tuple[list[Floats], Floats, float]:
        """For each player, the error in each term of a value, and that of underflow. Then the usual payoff."""
        shape = self._game.shape
        share = 2 * EPSILON * (math.prod(shape) + policy_roundings(shape, len(shape)) + 8)
        least = UNDERFLOW * np.array([[1 + abs(own).max()] for own in self.rows])
        return [share * abs(own) for own in self.rows], least, sum(map(typical_size, self.rows))

    def bounds(self, policies: Floats) -> GapBounds:
        """A gap is a sum of products, whose rounding is bounded as in `certificates.float_bound`."""
        (terms, least, scale), strategies = self._rounding, self.layout.split(policies)
        errors = least + [(own @ self._against(strategies, k)).max(axis=0) for k, own in enumerate(terms)]
        gaps = self.gaps(policies)
        return GapBounds(np.array([gaps - errors] * 2), np.array([gaps + errors] * 2), scale)

    def _values(self, strategies: list[Floats], k: int) -> Floats:
        joint = self._against(strategies, k)
        # einsum, unlike a BLAS product, starts no threads of its own.
        return np.einsum("ij,jt->it", self.rows[k], joint) if self.rows[k].size < 400 else self.rows[k] @ joint

    def action_values(self, policies: Floats) -> Floats:
        strategies = self.layout.split(policies)
        return np.vstack([self._values(strategies, k) for k in range(len(strategies))])

    def gaps(self, policies: Floats) -> Floats:
        strategies = self.layout.split(policies)
        pairs = ((x, self._values(strategies, k)) for k, x in enumerate(strategies))
        return np.array([np.einsum("it,it->t", x, u.max(axis=0) - u) for x, u in pairs])

    def scales(self, centre: Floats, sample: Floats) -> Floats:
        """Where no choice in play matters, the least difference that a player's choice makes anywhere."""
        strategies = self.layout.split(centre)
        least = (abs(table[table != 0]).min() if table.any() else 1.0 for table in self.tables)
        return np.array([payoff_scale(self.tables[k], strategies, k) or each for k, each in enumerate(least)])
