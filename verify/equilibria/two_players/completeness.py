"""The search for a proof that a list has every extreme equilibrium. `certificates.plain.complete` defines its steps.

It splits on whether an action is played until every action is unplayed or a best response, and then on what is positive
at a vertex, until both strategies are known. Exact pivots on each player's polytope {x >= 0 : Mx + w = 1} follow the
cases, and their reduced costs are the weights of each `sum`. In a game with structure, dominance comes first, as in
`support_search`.

A player's variables are numbered as in a `Tableau`: their own probabilities, and then the opponent's regrets, which are
the slacks w. Sets of variables are masks of bits.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from operator import mul

from nashcheck.core.budget import Budget
from nashcheck.core.numbers import exact_text, whole_multiples
from nashcheck.games.layout import Profile
from nashcheck.games.normal.game import Game
from nashcheck.verify.equilibria.tableau import Tableau
from nashcheck.verify.equilibria.two_players.bimatrix import Bimatrix, Matrix, Weights
from nashcheck.verify.equilibria.two_players.comparisons import comparisons, mask_of, members
from nashcheck.verify.equilibria.two_players.components import sides_of

# A game has structure if dominance removes this share of its actions.
_STRUCTURED = 1 / 4
# Dominance keeps a comparison of every two actions of a player.
_MOST_COMPARED_ACTIONS = 500
# The logarithm of the firmness of a variable that nothing can move, and minus that of one that is 0 already.
_FIRMEST = 20.0


@dataclass
class _OpenCase:
    """For each player: masks, a tableau, and the masks to which that was last fitted."""

    zero: list[int]
    positive: list[int]
    tableaus: list[Tableau]
    fitted: list[tuple[int, int]]
    unknown: list[int]


def prove_complete(game: Game, listed: Sequence[Profile], budget: Budget) -> list[str]:
    """The steps. Each character costs a unit of work, so a budget bounds their length too."""
    search = _ProofSearch(Bimatrix.of(game), listed, budget)
    if not game.is_constant_sum:
        search.close(search.root([0, 1], [0, 0]), probing=max(game.shape) <= _MOST_COMPARED_ACTIONS)
        return search.steps
    for k in (0, 1):
        zero = [0, 0]
        for support in search.vertices[1 - k]:
            zero[k] |= search.opposite(1 - k, support)
        case = search.root([k], zero)
        if len(search.vertices[k]) == 1:
            # By strict complementarity the zeros determine it. This is the work of the checker's elimination.
            (strategy,) = search.vertices[k].values()
            budget.tick(sum(map(bool, strategy)) ** 3 // 10)
            search.state_point(case, k, strategy)
        search.close(case, probing=False)
    return search.steps


class _ProofSearch:
    def __init__(self, game: Bimatrix, listed: Sequence[Profile], budget: Budget) -> None:
        self.budget, self.steps = budget, list[str]()
        # Row a of `matrices[k]` is what the opponent's action a pays against each of k's.
        self.matrices = _in_lowest_terms(game.theirs), _in_lowest_terms(game.mine)
        self.sizes = len(game.mine), len(game.theirs)
        self.own = [(1 << size) - 1 for size in self.sizes]
        self.tops = [max(map(max, matrix)) for matrix in self.matrices]
        # For each row of each matrix: the columns in which a rival pays less, those where it pays more, and the pair.
        self.rivals: list[list[list[tuple[int, int, tuple[int, int]]]]] = []
        # Each listed strategy, by the variables that are positive at it.
        self.vertices = [
            {self._support(k, weights): weights for weights in map(whole_multiples, side)}
            for k, side in enumerate(sides_of(listed))
        ]

    def root(self, unknown: list[int], zero: list[int]) -> _OpenCase:
        self.budget.tick(math.prod(self.sizes) // 2)
        # With entries within a factor of 2, the firmness of different variables is comparable.
        shifted = ([[u + top for u in row] for row in rows] for rows, top in zip(self.matrices, self.tops, strict=True))
        return _OpenCase(zero, [0, 0], [Tableau(rows, self.budget) for rows in shifted], [(-1, -1)] * 2, unknown)

    def opposite(self, k: int, variables: int) -> int:
        """The opponent's variables for the same actions."""
        return variables >> self.sizes[k] | (variables & self.own[k]) << self.sizes[1 - k]

    def close(self, root: _OpenCase, *, probing: bool) -> None:
        """Writes the steps for this case and all within it."""
        if probing:
            self.budget.tick(sum(size**2 for size in self.sizes))
            self.rivals = [
                [[(*masks, (row, rival)) for rival, masks in enumerate(rivals)] for row, rivals in enumerate(better)]
                for better in (comparisons(matrix, self.budget) for matrix in self.matrices)
            ]
            self._probe(root)
            probing = sum(mask.bit_count() for mask in root.zero) >= _STRUCTURED * sum(self.sizes)
        cases = [root]
        while cases:
            case, scores, before = cases[-1], {}, None
            self.budget.work += 1
            while self._is_open(case) and before != case.zero:
                scores = self._probe(case) if probing else {}
                before = case.zero.copy()
                for k in case.unknown.copy():
                    if self._is_open(case) and case.fitted[k] != (case.zero[k], case.positive[k]):
                        self._fit(case, k)
            if self._is_open(case):
                k, variable = max(scores, key=scores.__getitem__) if any(scores.values()) else self._choose(case)
                cases.append(self._split(case, k, variable))
            else:
                self._write("end")
                cases.pop()

    def _is_open(self, case: _OpenCase) -> bool:
        return bool(case.unknown) and not any(self._contradicts(k, case.zero[k], case.positive[k]) for k in (0, 1))

    def _contradicts(self, k: int, zero: int, positive: int) -> bool:
        return bool(zero & positive) or not self.own[k] & ~zero

    def _split(self, case: _OpenCase, k: int, variable: int) -> _OpenCase:
        self._write(f"split {k} {self._label(k, variable)}")
        tableaus = [tableau.without(zero) for tableau, zero in zip(case.tableaus, case.zero, strict=True)]
        first = _OpenCase(case.zero.copy(), case.positive.copy(), tableaus, case.fitted.copy(), case.unknown.copy())
        first.positive[k] |= 1 << variable
        first.zero[1 - k] |= self.opposite(k, 1 << variable)
        case.zero[k] |= 1 << variable
        return first

    def _undecided(self, case: _OpenCase, k: int) -> int:
        """Player k's actions that are not known to be unplayed, nor to be best responses."""
        return self.own[k] & ~case.zero[k] & ~self.opposite(1 - k, case.zero[1 - k])

    def _choose(self, case: _OpenCase) -> tuple[int, int]:
        """The action for which both cases are hardest to satisfy, or else what is positive at the present vertex."""
        if len(case.unknown) == 2:
            firmness = [self._firmness(case, k) for k in (0, 1)]
            scores = {
                (k, a): firmness[k].get(a, -_FIRMEST) + firmness[1 - k].get(self.sizes[1 - k] + a, -_FIRMEST)
                for k in (0, 1)
                for a in members(self._undecided(case, k))
            }
            if scores:
                return max(scores, key=scores.__getitem__)
        k = case.unknown[0]
        return k, next(v for v, z in enumerate(case.tableaus[k].point()) if z and not case.positive[k] >> v & 1)

    def _firmness(self, case: _OpenCase, k: int) -> dict[int, float]:
        """The logarithm of each positive variable's value over the pull that the free variables have on it."""
        tableau, top = case.tableaus[k], self.tops[k]
        scales = [(j, top if tableau.nonbasic[j] >= self.sizes[k] else 1) for j in self._free(case, k)]
        self.budget.tick(20 + len(tableau.rows) * (len(scales) + 5) // 8)
        found = {}
        for variable, row in zip(tableau.basic, tableau.rows, strict=True):
            if row[-1]:
                pull = sum([row[j] * scale for j, scale in scales if row[j] > 0])
                found[variable] = math.log(row[-1] * top) - math.log(pull) if pull else _FIRMEST
        return found

    def _free(self, case: _OpenCase, k: int) -> list[int]:
        return [j for j, variable in enumerate(case.tableaus[k].nonbasic) if not case.zero[k] >> variable & 1]

    def _fit(self, case: _OpenCase, k: int) -> None:
        """Moves to a vertex with the known zeros, and writes what follows about player k's strategy."""
        self.budget.tick(10 + len(self.vertices[k]) // 10)
        for support, strategy in self.vertices[k].items():
            if not support & ~case.positive[k]:
                return self.state_point(case, k, strategy)
        if case.fitted[k][0] < 0:
            case.tableaus[k] = case.tableaus[k].without(case.zero[k])
        tableau = case.tableaus[k]
        if case.fitted[k][0] != case.zero[k]:
            self._minimise(case, k, dict.fromkeys(members(case.zero[k]), 1))
        # At a vertex without ties, every free variable can be made positive.
        if any(not row[-1] for row in tableau.rows):
            unseen = case.positive[k]
            while self._is_open(case) and (unseen := unseen & ~self._positive_at(tableau)):
                self._minimise(case, k, dict.fromkeys(members(unseen), -1))
        case.fitted[k] = case.zero[k], case.positive[k]
        strategy = tableau.point()[: self.sizes[k]]
        is_known = not self._free(case, k) or not self._positive_at(tableau) & ~case.positive[k]
        if is_known and any(strategy) and self._is_open(case):
            self.state_point(case, k, strategy)
        return None

    def _positive_at(self, tableau: Tableau) -> int:
        return mask_of(variable for variable, row in zip(tableau.basic, tableau.rows, strict=True) if row[-1])

    def _minimise(self, case: _OpenCase, k: int, prices: dict[int, int]) -> None:
        """If the least priced sum is positive, the case is empty. If it is 0, all that would raise it is 0."""
        tableau, size = case.tableaus[k], self.sizes[k]
        self.budget.tick(30 + len(tableau.nonbasic) * 4)
        costs = dict(zip(tableau.nonbasic, tableau.minimise(prices, self._free(case, k)), strict=True))
        point = tableau.point()
        least = sum(price * point[variable] for variable, price in prices.items())
        # On the whole polytope, the sum of these times their variables is -least.
        terms = {v: costs.get(v, 0) - tableau.det * prices.get(v, 0) for v in (*costs, *prices)}
        forced = self.own[k] if least > 0 else mask_of(v for v, term in terms.items() if term > 0)
        if least >= 0 and forced & ~case.zero[k]:
            weights = {v: term for v, term in terms.items() if v >= size and term}
            # The weights sum to -least. Making up for that adds a positive term for each probability.
            first = min(weights)
            weights[first] += least
            self._write_weights("sum", k, weights.items())
            case.zero[k] |= forced

    def state_point(self, case: _OpenCase, k: int, strategy: Weights) -> None:
        self._write_weights("point", k, enumerate(strategy))
        support = self._support(k, strategy)
        case.zero[k] |= (1 << sum(self.sizes)) - 1 & ~support
        case.zero[1 - k] |= self.opposite(k, support)
        case.positive[k] |= support
        case.unknown.remove(k)

    def _support(self, k: int, strategy: Weights) -> int:
        self.budget.tick(10 + math.prod(self.sizes) // 10)
        worth = [sum(map(mul, row, strategy)) for row in self.matrices[k]]
        best = max(worth)
        return mask_of(v for v, z in enumerate([*strategy, *(best - u for u in worth)]) if z)

    def _probe(self, case: _OpenCase) -> dict[tuple[int, int], int]:
        """Rules out each action that dominance shows to be unplayed. Returns how many each other one would rule out."""
        scores: dict[tuple[int, int], int] = {}
        before, backwards = None, False
        while before != case.zero and self._is_open(case):
            before, scores, backwards = case.zero.copy(), {}, not backwards
            for k in (0, 1):
                case.zero[k], dominated = self._dominance(k, case.zero[k], case.positive[k])
                self._write_dominance(k, dominated)
            # The players take turns, as what one loses often costs the other its next action.
            probes = [(a, k) for k in (0, 1) for a in members(self._undecided(case, k))]
            for a, k in sorted(probes, reverse=backwards):
                if not self._is_open(case):
                    break
                other, assumed = 1 - k, case.zero[1 - k] | self.opposite(k, 1 << a)
                zero, dominated = self._dominance(other, assumed, case.positive[other])
                if self._contradicts(other, zero, case.positive[other]):
                    self._write(f"split {k} {self._label(k, a)}")
                    self._write_dominance(other, dominated)
                    self._write("end")
                    case.zero[k] |= 1 << a
                else:
                    scores[k, a] = (zero & ~assumed).bit_count()
        return scores

    def _dominance(self, k: int, zero: int, positive: int) -> tuple[int, list[tuple[int, int]]]:
        """As `comparisons.narrowed`: player k's zeros, and each best response and its rival that add to them."""
        allowed, played, before, used = self.own[k] & ~zero, self.own[k] & positive, -1, []
        rivals = [rival for row in members(zero >> self.sizes[k]) for rival in self.rivals[k][row]]
        while allowed != before and allowed and not played & ~allowed:
            before = allowed
            self.budget.tick(5 + len(rivals) // 10)
            for less, more, pair in rivals:
                if not allowed & less and allowed & more and not played & ~allowed:
                    allowed &= ~more
                    used.append(pair)
            rivals.reverse()
        return zero | self.own[k] & ~allowed, used

    def _write_dominance(self, k: int, dominated: list[tuple[int, int]]) -> None:
        for row, rival in dominated:
            # The checker reads two rows for each.
            self.budget.tick(self.sizes[k] // 2)
            self._write_weights("sum", k, [(self.sizes[k] + rival, 1), (self.sizes[k] + row, -1)])

    def _write_weights(self, rule: str, k: int, weights: Iterable[tuple[int, int]]) -> None:
        labelled = sorted((self._label(k, variable), weight) for variable, weight in weights if weight)
        common = math.gcd(*(weight for _, weight in labelled))
        self._write(" ".join([rule, str(k), *(f"{a}:{exact_text(Fraction(w // common))}" for a, w in labelled)]))

    def _write(self, step: str) -> None:
        self.budget.tick(10 + len(step))
        self.steps.append(step)

    def _label(self, k: int, variable: int) -> int:
        return (variable + k * self.sizes[0]) % sum(self.sizes)


def _in_lowest_terms(matrix: Matrix) -> Matrix:
    """Payoffs that start from 1, without a common scale, which would make every pivot dearer."""
    scale = math.gcd(*(u - 1 for row in matrix for u in row)) or 1
    return [[(u - 1) // scale + 1 for u in row] for row in matrix]
