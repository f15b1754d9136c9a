"""The choice of method for a game that does not have two players."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.budget import Budget, BudgetSpentError
from nashcheck.core.process_state import one_blas_thread
from nashcheck.games.normal.game import Game
from nashcheck.verify.algebra.solutions import TooManyRootsError
from nashcheck.verify.certificates.algebraic import AlgebraicProfile
from nashcheck.verify.certificates.chain_values import rational
from nashcheck.verify.certificates.equilibrium import Equilibrium, certify_algebraic
from nashcheck.verify.equilibria.dominance import pure_equilibria, undominated
from nashcheck.verify.equilibria.elimination import Elimination
from nashcheck.verify.equilibria.first_answer import Approximator, Method, offer_cells, take_turns
from nashcheck.verify.equilibria.many_players.elimination import eliminated
from nashcheck.verify.equilibria.many_players.small_supports import search_small_supports
from nashcheck.verify.equilibria.many_players.subdivision import ISOLATION, isolated_zeros
from nashcheck.verify.equilibria.many_players.supports import Support, mixed_supports
from nashcheck.verify.equilibria.solution import Continuum, Findings
from nashcheck.verify.equilibria.stochastic.equations import Guess, SlackEquations
from nashcheck.verify.equilibria.stochastic.search import RESTARTS, equilibrium_near, path_of_attempt

# Irrational equilibria with up to this many unknowns, which only need a square root, are given exactly.
_MOST_EXACT_UNKNOWNS = 3
_MOST_ELIMINATED_UNKNOWNS = 8
# The work of elimination on one support: a second's worth. Past it, the support is left open or only enclosed.
_ELIMINATION_BUDGET = 1_000_000
_LONG_SEARCH = 8
_SIMPLE_DENOMINATORS = (2, 3, 4, 5, 6, 8, 10)


def find_one(game: Game, findings: Findings, budget: Budget) -> None:
    if pure := pure_equilibria(game):
        findings.method = "best responses"
        findings.offer_pure(game, pure[0])
        return
    floats = Approximator(game, findings, budget)
    methods = [Method("the logit path", _logit_paths(floats))]
    if _is_large(game):
        # The path of a large game is slow even to set up, so the quick search has several seconds before it.
        small = Method("small supports", search_small_supports(game, floats.tables, findings, budget), share=16)
        methods = [Method("regret matching", floats.regret_matching()), small, methods[0]._replace(share=16)]
    with one_blas_thread:
        take_turns(methods, findings, budget)


def _is_large(game: Game) -> bool:
    return sum(game.shape) - len(game.shape) > _LONG_SEARCH


def _logit_paths(floats: Approximator) -> Iterator[None]:
    """From the uniform prior, and then from random ones. It yields wherever it can pause."""
    game, budget = floats.game, floats.budget
    equations, random = SlackEquations(game), np.random.default_rng(0)
    for attempt in range(1 + RESTARTS):
        path = path_of_attempt(equations, attempt, random, budget)
        while True:
            with np.errstate(all="ignore"):
                try:
                    guess = next(path)
                except (StopIteration, np.linalg.LinAlgError):
                    break
                floats.consider([x / x.sum() for x in np.split(guess.policy, np.cumsum(game.shape)[:-1])])
                if found := equilibrium_near(equations, [guess], budget):
                    floats.findings.keep(found)
            yield


def find_all(game: Game, findings: Findings, budget: Budget) -> None:
    findings.method, pure = "best responses", pure_equilibria(game)
    findings.pure_count = len(pure)
    offer_cells(game, pure, findings, budget)
    first: dict[object, Equilibrium] = {}
    if not pure and _is_large(game):
        find_one(game, findings, budget)
        # Apart, until the search ends or is cut short: the search finds it again, perhaps with other last digits.
        first, findings.equilibria = findings.equilibria, {}
    findings.method = "support enumeration, with interval exclusion and elimination"
    try:
        search, unsettled = _SupportEnumeration(game, findings, budget), 0
        with one_blas_thread:
            for support in mixed_supports(game, undominated(game, budget)) if len(game.shape) > 1 else ():
                budget.tick(20 * len(game.shape) ** 2)
                budget.work += 1
                unsettled += not search.settle(support)
        findings.complete, findings.spanning = not unsettled, unsettled == search.flat
        if not findings.spanning and (open_ := unsettled - len(findings.continua)):
            findings.notes.append(
                f"{open_} supports could not be settled within the limits on work; "
                "they may hold more equilibria, or a continuum."
            )
        if not findings.equilibria:
            find_one(game, findings, budget)
    finally:
        findings.equilibria = findings.equilibria or first


class _SupportEnumeration:
    def __init__(self, game: Game, findings: Findings, budget: Budget) -> None:
        self.game, self.findings, self.budget = game, findings, budget
        # How many supports have a product of polytopes, all of whose corners are kept.
        self.flat = 0

    @cached_property
    def equations(self) -> SlackEquations:
        return SlackEquations(self.game)

    def settle(self, support: Support) -> bool:
        """Keeps the equilibria with exactly this support, and returns whether they are proved to be all."""
        if support.has_dominated_action():
            return True
        points, isolated = isolated_zeros(support, self.budget)
        found = [self._certified(support, point) for point in points] if isolated else []
        settled = isolated and all(found)
        wants_roots = support.dimension <= _MOST_EXACT_UNKNOWNS and any(e and e.kind != "exact" for e in found)
        if not settled or wants_roots:
            part, before = self.budget.part(_ELIMINATION_BUDGET), len(self.findings.equilibria)
            try:
                if not settled and support.lacks_a_belief(part):
                    return True
                if support.dimension <= _MOST_ELIMINATED_UNKNOWNS:
                    return self._eliminate(support, points, part)
            except (BudgetSpentError, TooManyRootsError):
                self.budget.tick()  # The budget that is spent may be that of the whole search.
                if len(self.findings.equilibria) > before:
                    return False
        for equilibrium in filter(None, found):
            self.findings.keep(equilibrium)
        return settled

    def _certified(self, support: Support, point: Floats) -> Equilibrium | None:
        """The equilibrium at a simple zero, unless it sits on the border of the support's region."""
        policy = np.concatenate(support.profile(point.tolist(), 0.0))
        with np.errstate(all="ignore"):
            guess = Guess(policy, self.equations.values_of(policy), precision=1)
            found = equilibrium_near(self.equations, [guess], self.budget)
        if not found or found.kind == "bounded":
            return None
        same = abs(self.game.layout.flat(found.profile) - policy).max() < ISOLATION / 2
        return found if same and support.is_that_of(found.profile) else None

    def _accepted(self, support: Support, candidates: Iterable[AlgebraicProfile]) -> list[Equilibrium]:
        checked = (certify_algebraic(self.game, candidate) for candidate in candidates)
        return [found for found in checked if found and support.is_that_of(found.profile)]

    def _eliminate(self, support: Support, points: list[Floats], budget: Budget) -> bool:
        system = eliminated(support, budget)
        if finite := system.is_finite(system.basis):
            candidates = system.solutions(system.basis)
        else:
            middle = np.concatenate([np.full(len(own) - 1, 1 / len(own)) for own in support.actions])
            if sample := self._sample(support, system, (middle, *points)):
                self.findings.continua.append(Continuum(support.actions, system.equations()))
                if sample.profile not in self.findings.equilibria:  # As the corner of another support's set.
                    self.findings.keep(replace(sample, sample=True))
            candidates = system.ends(system.basis)
        for found in self._accepted(support, candidates):
            self.findings.keep(found)
        self.flat += not finite and self._keep_corners(support, system)
        return finite

    def _sample(self, support: Support, system: Elimination, points: Iterable[Floats]) -> Equilibrium | None:
        """A point of a continuum, in small fractions if one of those near it lies there too."""
        for point in points:
            if found := self._accepted(support, system.slice_through(point)):
                simple = (self._accepted(support, system.slice_through(point, n)) for n in _SIMPLE_DENOMINATORS)
                return next(filter(None, simple), found)[0]
        return None

    def _keep_corners(self, support: Support, system: Elimination) -> bool:
        """The linear conditions make a product of polytopes. If its corners are equilibria, it is the support's set."""
        unknowns = [(k, a) for k, own in enumerate(support.actions) for a in own[1:]]
        if (linear := system.linear_inequalities([k for k, _ in unknowns])) is None:
            return False
        if not system.basis and len(linear) == len(system.inequalities):
            return True  # Each corner is an end, here or on a smaller support.
        system.inequalities, corners = [*system.probabilities, *linear], list[Equilibrium]()
        for end in system.ends(system.basis):
            point = [rational(sum(end.profile[k][a], Fraction(0))) for k, a in unknowns]
            if all(p(*point) >= 0 for p in system.inequalities):
                if (corner := certify_algebraic(self.game, end)) is None:
                    return False
                corners.append(corner)
        for corner in corners:
            self.findings.keep(corner)
        return True
