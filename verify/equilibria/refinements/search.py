"""The equilibria that have a refinement: one first, and then the refined part of each set of Nash equilibria."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, product
from typing import cast

from nashcheck.core.budget import Budget, BudgetSpentError
from nashcheck.games.layout import Behaviour, Profile
from nashcheck.games.normal.game import Game
from nashcheck.games.trees.game import TreeGame
from nashcheck.games.trees.nodes import InformationSet
from nashcheck.verify.certificates.behaviour import certify_behaviour
from nashcheck.verify.certificates.claim import BaseClaim
from nashcheck.verify.certificates.equilibrium import Equilibrium, certify_rational
from nashcheck.verify.equilibria.backends import backend_of
from nashcheck.verify.equilibria.refinements.annotations import has_one_equilibrium
from nashcheck.verify.equilibria.refinements.families import (
    by_decision_point,
    description,
    having,
    is_rational,
    joined_up,
    nash_boxes,
    tied_players,
)
from nashcheck.verify.equilibria.refinements.perturbed import made_sequential, proper_equilibrium
from nashcheck.verify.equilibria.refinements.polytopes import Box, centre, is_point, largest, simplex, within
from nashcheck.verify.equilibria.refinements.pruning import pruned, restored
from nashcheck.verify.equilibria.refinements.rulings import CHECK_BUDGET, leaves_nothing_out, rulings_on_found
from nashcheck.verify.equilibria.refinements.subdivision import Subdivision
from nashcheck.verify.equilibria.ruling import Refinement, Ruling, refinements_of
from nashcheck.verify.equilibria.solution import EquilibriumFamily, Solution
from nashcheck.verify.equilibria.trees.plans import plans_by_player
from nashcheck.verify.equilibria.trees.search import MOST_ENUMERATED_CELLS
from nashcheck.verify.equilibria.trees.subgames import UnsolvedError, by_subgames

# Some seconds' work for subdividing the sets of equilibria, and as much again for listing what that accepts.
_BUDGET = 5_000_000
# Of a time limit, so that some is left to refine what the search for Nash equilibria found.
_NASH_SHARE = 0.7


class RefinedSearch:
    """A profile's key is its strategy at each decision point."""

    def __init__(self, game: Game | TreeGame, refinement: Refinement, budget: Budget) -> None:
        self.game, self.refinement, self.budget = game, refinement, budget
        self.found, self.claims = dict[Profile, Equilibrium](), dict[Profile, BaseClaim]()
        self._cut_off = set[str]()

    def solutions(self, *, one: bool) -> Iterator[Solution]:
        """Each is better than the one before."""
        self.budget.status = lambda: f"seeking a {self.refinement} equilibrium: {self.budget.work:,} steps"
        method = self._find_one()
        yield self._solution(Solution(self.game, method=method))
        if one and self.found:
            return
        game = searched = self.game
        if isinstance(game, TreeGame):
            # With more players an equilibrium may be irrational, and its proof is only for the tree that was solved.
            searched = pruned(game, self.budget) if len(game.players) == 2 else game
            is_large = not searched.reduced_form.fits(MOST_ENUMERATED_CELLS)
            # With perfect information, dominance narrows the whole space of profiles sooner than it is enumerated.
            if is_large or sum(isinstance(node, InformationSet) for node in game.nodes) == len(game.information_sets):
                yield (direct := self._described(Solution(game, method=method), []))
                if is_large or direct.complete:
                    return
        part = self.budget.share(_NASH_SHARE)
        if one:
            part.work_limit = _BUDGET
        self.budget.status = lambda: part.status()
        nash = backend_of(searched).condensed().solve_within(part)
        self.budget.status = lambda: f"refining: {len(self.found):,} {self.refinement} equilibria so far"
        if has_one_equilibrium(nash):
            self.found.clear()  # The first find may be a rounding of it.
            if not self._offer(only := nash.equilibria[0]):
                self._keep(only, dict.fromkeys(refinements_of(game), Ruling(True)))
            yield replace(self._solution(nash), complete=True)
            return
        candidates: Iterable[Equilibrium | None] = nash.equilibria
        if isinstance(game, TreeGame) and isinstance(searched, TreeGame) and searched is not game:
            self._cut_off = set(game.layout.states) - set(searched.layout.states)
            pairs = zip(nash.equilibria, nash.profiles, strict=True)
            whole = tuple(replace(each, profile=restored(game, searched, x)) for each, x in pairs)
            nash = replace(nash, game=game, equilibria=whole)
            candidates = map(self._certified, nash.profiles)
        decided = [self._offer(each) for each in candidates if not (one and self.found)]
        if nash.stopped == "work limit":
            nash = replace(nash, stopped=None)
        yield self._solution(nash)
        if not (nash.stopped or (one and self.found)):
            yield self._described(nash, decided)

    def pure_solutions(self) -> Iterator[Solution]:
        """In a tree, a listed equilibrium stands for every choice at the sets that its own moves rule out."""
        game, budget = self.game, self.budget
        nash = backend_of(game).pure().solve_within(budget)
        yield self._solution(nash)
        budget.status = lambda: f"refining: {len(self.found):,} pure {self.refinement} equilibria so far"
        cells, complete = Subdivision(game, self.refinement, budget.part(_BUDGET)), False
        with suppress(BudgetSpentError):
            boxes = (self._freed(by_decision_point(nash, [i], budget)) for i in range(len(nash.equilibria)))
            corners = chain.from_iterable(map(cells.corners, boxes))
            complete = None not in [self._offer(self._certified(corner)) for corner in corners]
        yield replace(self._solution(nash), pure_complete=complete and nash.pure_complete)

    def _find_one(self) -> str:
        game, budget = self.game, self.budget
        if isinstance(game, TreeGame):
            with suppress(UnsolvedError):
                profile, method = by_subgames(game, {}, budget, made_sequential)
                self._offer(certify_behaviour(game, profile), math.inf)
                return method
            return "solving each subgame"
        first = backend_of(game).solve_within(budget, one=True)
        if first.stopped == "interrupt":
            raise KeyboardInterrupt
        budget.tick()
        for found in first.equilibria:
            self._offer(found)
        if self.found or len(game.players) != 2:
            return first.method
        found, ruling = proper_equilibrium(game, budget)
        self._keep(found, dict.fromkeys(refinements_of(game), ruling))
        return "Lemke's algorithm with small trembles"

    def _offer(self, found: Equilibrium | None, work: float = CHECK_BUDGET) -> bool | None:
        """Keeps it if it has the refinement. Returns whether it has, if that is decided."""
        if found is None:
            return False
        if self._key(found) in self.found:
            return True
        rulings = rulings_on_found(self.game, found, self.budget.part(work), self.refinement)
        self.budget.tick()
        return self._keep(found, rulings)

    def _keep(self, found: Equilibrium, rulings: Mapping[Refinement, Ruling]) -> bool | None:
        key, ruling = self._key(found), rulings[self.refinement]
        if ruling.claim:
            self.claims[key] = ruling.claim
        if ruling.holds:
            marks: dict[str, bool | None] = {name: each.holds for name, each in rulings.items()}
            self.found[key] = replace(found, marks=marks.copy, beliefs=ruling.beliefs)
        return ruling.holds

    def _key(self, found: Equilibrium) -> Profile:
        return tuple(map(tuple, self.game.layout.strategies(found.profile)))

    def _described(self, nash: Solution, decided: Sequence[bool | None]) -> Solution:
        game, complete, whole = self.game, False, list[tuple[Box, tuple[str, ...]]]()
        cells = Subdivision(game, self.refinement, self.budget.part(_BUDGET))
        with suppress(BudgetSpentError):
            spanned = (nash.complete or nash.spanning) and not nash.products
            for box in self._starts(nash, whole, cells.budget):
                cells.search(box)
            if isinstance(game, TreeGame):  # An irrational one has no box, in which to try other play off its path.
                spanned &= all(
                    is_rational(game, each) or was for each, was in zip(nash.equilibria, decided, strict=True)
                )
            if isinstance(game, TreeGame) and not spanned:
                cells.search(tuple(map(simplex, game.layout.sizes)))
            complete = not cells.unsettled and (isinstance(game, TreeGame) or (spanned and None not in decided))
        budget, boxes = self.budget.part(_BUDGET), list[Box]()
        try:
            for box in largest(cells.accepted, budget):
                budget.tick(math.prod(map(len, box)) * 100 * game.layout.starts[-1])
                if all(self._offer(self._certified(corner)) for corner in product(*box)):
                    boxes.append(box)
                else:
                    complete = False
            return self._with_boxes(replace(nash, complete=complete), boxes, whole, budget)
        except BudgetSpentError:
            return self._solution(nash)

    def _starts(self, nash: Solution, whole: list[tuple[Box, tuple[str, ...]]], budget: Budget) -> Iterator[Box]:
        """Boxes that cover the listed equilibria and their mixtures, but for the plans that are put in `whole`.

        Those are no box of behaviour, but reach every information set, so that they are sequential throughout.
        """
        game = self.game
        for plans, members in sorted(nash_boxes(nash, budget), key=lambda each: len(each[1])):
            if not isinstance(game, TreeGame):
                yield plans
                continue
            # On a face of the plans that rules out more sets, there is more freedom.
            parts, faces = {i: by_decision_point(nash, [i], budget) for i in members}, {frozenset(members)}
            for at in range(len(game.information_sets)):
                budget.tick(len(faces) * len(members))
                faces |= {frozenset(i for i in face if not parts[i][at]) for face in faces}
            for face in sorted(
                faces - {frozenset()} | {frozenset([i]) for i in members}, key=lambda own: (len(own), sorted(own))
            ):
                box = by_decision_point(nash, face, budget)
                tied = len(face) == len(members) and all(box) and tied_players(game, box, plans, budget)
                if tied and leaves_nothing_out(game, tuple(map(centre, box))):
                    whole.append((plans, description(game, box, tied)))
                else:
                    yield self._freed(box)

    def _freed(self, box: Box) -> Box:
        """With any strategy at the sets where it is empty, and at those that the pruned tree lacks."""
        points = zip(self.game.layout.points, box, strict=True)
        return tuple(own if own and at.place not in self._cut_off else simplex(len(at.actions)) for at, own in points)

    def _certified(self, key: Profile) -> Equilibrium | None:
        if key in self.found:
            return self.found[key]
        if isinstance(self.game, TreeGame):
            return certify_behaviour(self.game, cast(Behaviour, self.game.layout.nest(key)))
        return certify_rational(self.game, key)

    def _with_boxes(
        self, nash: Solution, boxes: Sequence[Box], whole: Sequence[tuple[Box, tuple[str, ...]]], budget: Budget
    ) -> Solution:
        """What was found inside a box makes way for its corners."""
        game, corners = self.game, set(chain.from_iterable(product(*box) for box in boxes))
        wide = [box for box in boxes if not is_point(box)]
        for key in [key for key in self.found if key not in corners and is_rational(game, self.found[key])]:
            if any(within(tuple(zip(key)), box, budget) for box in wide):
                del self.found[key], self.claims[key]
        solution = replace(self._solution(nash), complete=nash.complete, notes=() if nash.complete else nash.notes)
        index = {key: i for i, key in enumerate(solution.profiles)}
        groups = [(box, sorted(map(index.__getitem__, product(*box)))) for box in wide]
        families = [EquilibriumFamily(tuple(members), description(game, box)) for box, members in groups]
        for plans, words in whole:
            listed = (
                plans_by_player(cast(TreeGame, game), cast(Behaviour, each.profile)) for each in solution.equilibria
            )
            members = [i for i, own in enumerate(listed) if all(map(tuple.__contains__, plans, own))]
            if members:
                groups.append((tuple(zip(solution.profiles[members[0]])), members))
                families.append(EquilibriumFamily(tuple(members), words))
        return replace(having(solution, families), components=joined_up(groups, len(index), budget))

    def _solution(self, nash: Solution) -> Solution:
        game = self.game
        found = tuple(sorted(self.found.values(), key=lambda each: (-game.layout.flat(each.profile)).tolist()))
        return Solution(
            game,
            found,
            components=tuple(zip(range(len(found)))),
            method=nash.method,
            value=found[0].payoffs[0] if found and len(game.players) == 2 and game.is_constant_sum else None,
            notes=nash.notes,
            stopped=nash.stopped,
            refinement=self.refinement,
            refinement_claims=tuple(self.claims.values()),
        )
