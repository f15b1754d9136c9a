"""The refined part of a box of profiles, as a union of smaller boxes.

A ruling at a box's centre is extended to all of its inside, or else the box is cut in two. A refinement's equilibria
are a closed set, so a yes covers the whole box, and after a no only its faces are left.

In a matrix game of two players, and a box of equilibria, a ruling depends only on the supports and on how each player
orders their actions by payoff. In a tree, what a proof needs of the profile is the sign of some sums of gains. Those
are affine in each set's strategy, so their signs at the box's corners hold inside it.
"""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache
from itertools import combinations, product
from operator import mul, sub
from typing import TypeAlias, cast

from nashcheck.core.budget import Budget
from nashcheck.games.layout import Behaviour, Profile
from nashcheck.games.normal.game import Game
from nashcheck.games.trees.game import TreeGame
from nashcheck.verify.certificates.plain.complete import whole
from nashcheck.verify.certificates.plain.sequential import Situations, limit_weights, situations, summed_gains
from nashcheck.verify.certificates.refinement import RefinementClaim, SequentialClaim, TremblingClaim
from nashcheck.verify.equilibria.refinements.beliefs import situations_cost
from nashcheck.verify.equilibria.refinements.polytopes import Box, Polytope, centre, dot, halves, is_point
from nashcheck.verify.equilibria.refinements.pruning import without_dominated_moves
from nashcheck.verify.equilibria.refinements.rulings import rulings_on
from nashcheck.verify.equilibria.refinements.trembles import dominating, whole_rows
from nashcheck.verify.equilibria.ruling import Refinement

# A decision point, and the values of an affine function at the corners of its polytope.
_Cut: TypeAlias = tuple[int, Sequence[Fraction]]
# A border that is curved, or that ties two sets together, is not found by any number of cuts.
_MOST_TREE_CUTS = 8
# Of cuts and faces in a row. It keeps the recursion within Python's limit.
_MOST_DEPTH = 100


class Subdivision:
    """`accepted` has refined boxes, even if the work runs out. It has all of them, unless a box is `unsettled`."""

    def __init__(self, game: Game | TreeGame, refinement: Refinement, budget: Budget) -> None:
        self.game, self.refinement, self.budget = game, refinement, budget
        self.accepted, self.unsettled, self._known = list[Box](), 0, dict[Box, bool]()
        self._dominating = cache(dominating)

    def search(self, box: Box, cuts: int = 0, depth: int = 0) -> bool:
        """Returns whether all of the box is accepted."""
        if box not in self._known:
            narrow = self._narrowed(box)
            if narrow != box:
                if all(narrow):
                    self.search(narrow, cuts, depth)
                self._known[box] = False
            elif self._known.setdefault(box, self._holds_throughout(box, cuts, depth)):
                self.accepted.append(box)
        return self._known[box]

    def corners(self, box: Box) -> Iterator[Profile]:
        """Those that dominance leaves."""
        waiting = [box]
        while waiting:
            if is_point(box := self._narrowed(waiting.pop())):
                self.budget.tick(100 * self.game.layout.starts[-1])  # For the ruling on it.
                yield tuple(x for (x,) in box)
            elif all(box):
                at = max(i for i, own in enumerate(box) if own[1:])
                waiting += [(*box[:at], (x,), *box[at + 1 :]) for x in box[at]]

    def _holds_throughout(self, box: Box, cuts: int, depth: int) -> bool:
        game, middle = self.game, tuple(map(centre, box))
        profile = cast(Profile | Behaviour, game.layout.nest(middle))
        rulings = rulings_on(game, profile, self.budget, self.refinement)
        self.budget.tick()
        ruling = rulings[self.refinement]
        uniform, cut = ruling.holds is not None, None
        if uniform and isinstance(game, TreeGame) and not is_point(box):
            uniform, cut = self._in_tree(game, box, cast(Behaviour, profile), cast(SequentialClaim, ruling.claim))
            cut = cut if cuts < _MOST_TREE_CUTS else None
        elif isinstance(game, Game) and len(box) > 2 and ruling.holds and not is_point(box):
            uniform = not cast(TremblingClaim, ruling.claim).trembles  # Those need not suit any other profile.
        elif isinstance(game, Game) and self.refinement == "proper" and len(box) == 2 and rulings["perfect"].holds:
            cut = next(((k, lead) for k, lead in _leads(game, box, self.budget) if min(lead) < 0 < max(lead)), None)
            uniform = cut is None
        if uniform and ruling.holds:
            return True
        if depth < _MOST_DEPTH and cut:
            at, heights = cut
            before, unsettled, whole = len(self.accepted), self.unsettled, True
            for half in halves(box[at], heights, self.budget):
                whole &= self.search((*box[:at], half, *box[at + 1 :]), cuts + 1, depth + 1)
                if self.unsettled > unsettled:  # The borders of what was accepted on the way mean nothing.
                    del self.accepted[before:]
                    return False
            return whole
        if not uniform or depth >= _MOST_DEPTH:
            self.unsettled += 1
            return False
        for at, face in self._faces(box, ruling.claim):
            self.budget.tick(10 * sum(map(len, box)))
            self.search((*box[:at], face, *box[at + 1 :]), cuts, depth + 1)
        return False

    def _faces(self, box: Box, refutation: RefinementClaim | None) -> Iterator[tuple[int, Polytope]]:
        """Parts of the border, which cover all of the box that the refutation at its centre does not."""
        if isinstance(self.game, TreeGame):
            yield from ((at, face) for at, own in enumerate(box) for face in combinations(own, len(own) - 1) if face)
            return
        claim = cast(TremblingClaim, refutation)
        functions: list[_Cut] = [(k, own) for k, corners in enumerate(box) for own in zip(*corners, strict=True)]
        if claim.player is not None and claim.dominating:
            # The same shift of weight improves any strategy that plays all the actions from which it takes.
            columns = zip(claim.profile[claim.player], claim.dominating, *box[claim.player], strict=True)
            functions = [(claim.player, chances) for before, after, *chances in columns if after < before]
        else:
            functions += _leads(self.game, box, self.budget)
        zeros = {(k, frozenset(i for i, value in enumerate(own) if not value)) for k, own in functions if any(own)}
        for k, face in sorted(zeros, key=lambda each: (each[0], sorted(each[1]))):
            if face and not any(j == k and face < other for j, other in zeros):
                yield k, tuple(box[k][i] for i in sorted(face))

    def _narrowed(self, box: Box) -> Box:
        """Without the corners that dominance rules out, and with them all the mixtures that they are part of."""
        if isinstance(self.game, TreeGame):
            return without_dominated_moves(self.game, box, self.budget)
        if is_point(box):
            return box
        return tuple(
            tuple(x for x in own if not self._dominating(self.game, k, x, self.budget).solvable)
            for k, own in enumerate(box)
        )

    def _in_tree(self, game: TreeGame, box: Box, middle: Behaviour, claim: SequentialClaim) -> tuple[bool, _Cut | None]:
        """Whether the proof for the centre holds inside all of the box, and if not, where one of its sums is 0."""
        self.budget.tick(situations_cost(game) * math.prod(map(len, box)))
        central = situations(game.nodes, len(game.players), middle)
        limits = limit_weights(central, claim.trembles or {}) if claim.holds else {}
        positive = [monomial for monomial, gain in summed_gains(central, claim.deviations or {}).items() if gain > 0]

        def sums(found: Situations) -> Iterator[Fraction]:
            """Those that must be at least 0."""
            gains = summed_gains(found, claim.deviations or {})
            yield from (gains.get(monomial, Fraction(0)) for monomial in positive)
            for name, own in limits.items():
                weights = [each.weight * limit for each, limit in zip(found.sets[name], own, strict=True)]
                yield from (-dot(weights, row) for row in zip(*(each.gains for each in found.sets[name]), strict=True))

        values = {}
        for corner in product(*(range(len(own)) for own in box)):
            profile = {name: own[i] for name, own, i in zip(middle, box, corner, strict=True)}
            values[corner] = list(sums(situations(game.nodes, len(game.players), profile, middle)))
        failures = [(corner, i) for corner, own in values.items() for i, value in enumerate(own) if value < 0]
        for corner, i in failures:
            for at, own in enumerate(box):
                heights = [values[*corner[:at], j, *corner[at + 1 :]][i] for j in range(len(own))]
                if max(heights) > 0:
                    return False, (at, heights)
        return not failures, None


def _leads(game: Game, box: Box, budget: Budget) -> Iterator[_Cut]:
    """Over one player's polytope: how much more an action of the other pays than another, for each such pair."""
    for k in (k for k in (0, 1) if box[1 - k][1:]):
        budget.tick(3 * len(box[1 - k]) * game.shape[k] * sum(game.shape))
        corners = list(map(whole, box[1 - k]))
        payoffs = [[sum(map(mul, row, y)) for y in corners] for row in whole_rows(game, k)]
        totals = list(map(sum, corners))
        yield from ((1 - k, list(map(Fraction, map(sub, *pair), totals))) for pair in combinations(payoffs, 2))
