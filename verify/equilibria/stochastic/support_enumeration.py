"""All stationary equilibria of a small game: the zeros of the Sobel/Filar program, one support at a time.

Under a discount, or where play surely ends, a policy is an equilibrium just if, for some values v,

    Ω(s, k, a) = v_k(s) - Σ_b π(b | s) [r_k(s, a, b) + γ Σ_t P(t | s, a, b) v_k(t)]

is 0 for every action in use and at least 0 for the rest. So it is under average reward if every state recurs under
every policy: then the last state's value is 0, and its unknown stands for the gain ρ, which is added to every Ω. With
two players, one's conditions are about the other's probabilities alone, so there are two small systems.

Most supports are excluded by signs. Every pure policy of k within the support has the values v_k, and Cramer's rule
gives those with a positive denominator. So each Ω has the sign of a polynomial in the others' probabilities, which is
made homogeneous in each strategy. If its terms in the support have one sign, so has Ω throughout the support. (These
are the Bernstein coefficients over the simplices. The polynomials are not affine, as subdivision would need.)
"""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import chain, combinations, product
from typing import NamedTuple, TypeAlias

import numpy as np
from flint import fmpq_mpoly, fmpq_mpoly_ctx

from nashcheck.core.budget import Budget, BudgetSpentError
from nashcheck.core.errors import UndecidedError
from nashcheck.core.words import count
from nashcheck.games.layout import Strategy, pure
from nashcheck.games.stochastic.episodes import endless_moves
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.verify.algebra.groebner import Basis
from nashcheck.verify.algebra.solutions import TooManyRootsError, real_solutions
from nashcheck.verify.certificates.algebraic import AlgebraicProfile, NumberField
from nashcheck.verify.certificates.chain_values import rational
from nashcheck.verify.certificates.equilibrium import Equilibrium
from nashcheck.verify.equilibria.elimination import Elimination, algebraic_profile
from nashcheck.verify.equilibria.solution import Continuum, Findings
from nashcheck.verify.equilibria.stochastic.candidates import by_own_values, decimals, rounded_strategy

# The actions in use, by state and player. Terminal states are left out.
Supports: TypeAlias = dict[tuple[int, int], tuple[int, ...]]

# Three states of 2x2 have 729 supports, and two of 3x3 have this many.
_MOST_SUPPORTS, _MOST_STATES = 2401, 6
_BUDGET, _SUPPORT_BUDGET = 2_000_000, 300_000
# The probabilities near which a continuum is sampled.
_SLICES = (0.5, 0.03, 0.97, 0.25, 0.75)
# Policies this close are taken for one, which decides only what is shown twice in a list that is not complete.
_SAME = 1e-9


def is_small(game: StochasticGame) -> bool:
    live = game.table.shapes[~game.table.is_terminal]
    if not 0 < len(live) <= _MOST_STATES:
        return False
    # Play must surely come to each of these sets.
    states = np.arange(len(game.states))
    targets = (states == s for s in states) if game.criterion.averages else [game.table.is_terminal]
    if game.criterion.gamma == 1 and any(endless_moves(game.table, target).any() for target in targets):
        return False
    return math.prod(2**size - 1 for size in live.ravel().tolist()) <= _MOST_SUPPORTS


def find_all(game: StochasticGame, findings: Findings, budget: Budget) -> None:
    """Adds to what was found already, for a game that `is_small`."""
    search, part, complete = _StationarySupports(game), budget.part(_BUDGET), False
    try:
        unsettled = sum(not search.settle(supports, part) for supports in search.possible(part))
        complete = not unsettled
        if open_ := unsettled - len(search.continua):
            findings.notes.append(f"{count(open_, 'support')} could not be settled, and may hold more equilibria.")
    except BudgetSpentError:
        findings.notes.append("The search of all supports stopped at its limit on work.")
    earlier = [game.layout.flat(each.profile) for each in findings.equilibria.values()]

    def distance(found: Equilibrium) -> float:
        return min((abs(game.layout.flat(found.profile) - other).max() for other in earlier), default=1)

    findings.continua += search.continua
    if complete:
        findings.equilibria, findings.method = {}, "support enumeration, with exclusion by signs and elimination"
    # The equilibrium that `--one` finds stays first.
    for index, found in enumerate(sorted(search.found, key=lambda each: distance(each) > _SAME)):
        if complete or distance(found) > _SAME:
            findings.keep(found, ("support", index))
    findings.complete = complete  # Last, as a time limit may cut the list short.


class _Zeros(NamedTuple):
    """Of one system on one support. If it is not `finite`, the `points` are a continuum's sample, or only its ends."""

    system: Elimination
    points: list[AlgebraicProfile]
    finite: bool
    sampled: bool = False


class _SlackSystem:
    """Ω of the `deciders`, in their values and the probabilities of the `mixers`."""

    def __init__(self, game: StochasticGame, live: list[int], deciders: Sequence[int], mixers: Sequence[int]) -> None:
        self.game, self.live, self.deciders = game, live, deciders
        self.points = list(product(live, mixers))
        self.slots = [(s, k, a) for s, k in self.points for a in range(game.states[s].shape[k])]
        names = [f"p{k}_{s}_{a}" for s, k, a in self.slots] + [f"v{k}_{s}" for k in deciders for s in live]
        self.ring = fmpq_mpoly_ctx.get(names, "degrevlex")
        self.p = dict(zip(self.slots, self.ring.gens(), strict=False))
        values, self.rows, self.omega = iter(self.ring.gens()[len(self.slots) :]), {}, {}
        for k in deciders:
            v = [*(next(values) for _ in live), self.ring.constant(-1)]
            for s, a in ((t, b) for t in live for b in range(game.states[t].shape[k])):
                self.rows[s, k, a] = self._row(s, k, a)
                self.omega[s, k, a] = self._dot(self.rows[s, k, a], v)
        self._signs: dict[tuple[int, tuple[int, ...]], dict[tuple[int, int], tuple[set[int], set[int]]]] = {}

    def _dot(self, row: Basis, column: Basis) -> fmpq_mpoly:
        return sum((x * y for x, y in zip(row, column, strict=True)), self.ring.constant(0))

    def _row(self, s: int, k: int, a: int) -> list[fmpq_mpoly]:
        """The action's coefficient of each unknown value, and then its reward."""
        state, row = self.game.states[s], [self.ring.constant(0)] * (len(self.live) + 1)
        gain = self.ring.constant(0)
        for cell, outcomes in zip(np.ndindex(state.shape), state.outcomes, strict=True):
            if cell[k] == a:
                weight = math.prod((self.p[s, j, b] for j, b in enumerate(cell) if j != k), start=self.ring.constant(1))
                row[self.live.index(s)] = row[self.live.index(s)] + weight
                for to, chance, paid in outcomes:
                    row[-1] = row[-1] + weight * rational(chance * paid[k])
                    if to in self.live:
                        i = self.live.index(to)
                        row[i] = row[i] - weight * rational(chance * self.game.criterion.gamma)
                gain = gain + weight
        return [*row[:-2], gain, row[-1]] if self.game.criterion.averages else row

    def _terms(self, k: int, own: tuple[int, ...], budget: Budget) -> dict[tuple[int, int], tuple[set[int], set[int]]]:
        """By state and action, under k's pure policy: the positive and the negative terms of Ω, as sets of slots."""
        if (k, own) not in self._signs:
            # Elimination without fractions (Bareiss, 1968). Pivots are sums of principal minors of I - γP: positive.
            rows, pivot = [self.rows[s, k, a] for s, a in zip(self.live, own, strict=True)], self.ring.constant(1)
            for i in range(len(rows)):
                top = rows[i]
                budget.tick(len(rows) ** 2 * (5 + len(top[i]) ** 2 // 10))
                rows = [
                    row if row is top else [(top[i] * x - row[i] * y) / pivot for x, y in zip(row, top, strict=True)]
                    for row in rows
                ]
                pivot = top[i]
            values, table = [*(row[-1] for row in rows), -pivot], self._signs.setdefault((k, own), {})
            for s, _, a in (slot for slot in self.rows if slot[1] == k):
                table[s, a] = (set(), set())
                for powers, coefficient in self._dot(self.rows[s, k, a], values).terms():
                    table[s, a][coefficient < 0].add(sum(1 << i for i, power in enumerate(powers) if power))
        return self._signs[k, own]

    def excludes(self, supports: Supports, budget: Budget) -> bool:
        unused = sum(1 << i for i, (s, k, a) in enumerate(self.slots) if a not in supports[s, k])
        for k in self.deciders:
            for own in product(*(supports[s, k] for s in self.live)):
                budget.tick(10 * len(self.live))
                for (s, a), terms in self._terms(k, own, budget).items():
                    positive, negative = (any(not term & unused for term in side) for side in terms)
                    if positive != negative and (negative or a in supports[s, k]):
                        return True
        return False

    def zeros(self, supports: Supports, budget: Budget) -> _Zeros:
        """Those with exactly these supports. Each has a strategy for each of the `points`."""
        played = [p for (s, k, a), p in self.p.items() if a in supports[s, k]]
        equations = [p for (s, k, a), p in self.p.items() if a not in supports[s, k]]
        equations += [sum((self.p[*at, a] for a in supports[at]), self.ring.constant(-1)) for at in self.points]
        equations += [omega for (s, k, a), omega in self.omega.items() if a in supports[s, k]]
        inequalities = [omega for (s, k, a), omega in self.omega.items() if a not in supports[s, k]]

        def solutions(basis: Basis) -> Iterator[AlgebraicProfile]:
            for root in real_solutions(basis, self.ring.gens(), budget):
                budget.tick(100 * len(equations) * root.minimal.degree())
                if all(root.sign(p) > 0 for p in played) and all(root.sign(omega) >= 0 for omega in inequalities):
                    chances = iter(root.unknowns)
                    rows = [[next(chances) for _ in self.game.states[s].actions[k]] for s, k in self.points]
                    yield algebraic_profile(root, rows)

        mixed = [self.p[*at, a] for at in self.points if len(supports[at]) > 1 for a in supports[at]]
        system = Elimination(self.ring, equations, inequalities, mixed, solutions, budget)
        if system.is_finite(system.basis):
            return _Zeros(system, list(solutions(system.basis)), finite=True)
        slices = (system.slice_through(np.full(self.ring.nvars(), near)) for near in _SLICES)
        if sample := next(chain.from_iterable(slices), None):
            return _Zeros(system, [sample], finite=False, sampled=True)
        return _Zeros(system, list(dict.fromkeys(system.ends(system.basis))), finite=False)


class _StationarySupports:
    def __init__(self, game: StochasticGame) -> None:
        self.game, self.live = game, [s for s in range(len(game.states)) if s not in game.terminals]
        everyone = range(len(game.players))
        sides = [([0], [1]), ([1], [0])] if len(everyone) == 2 else [(list(everyone), list(everyone))]
        self.systems = [_SlackSystem(game, self.live, *side) for side in sides]
        self.sizes = {(s, k): game.states[s].shape[k] for s in self.live for k in everyone}
        self.found, self.continua = list[Equilibrium](), list[Continuum]()

    def possible(self, budget: Budget) -> Iterator[Supports]:
        """Those that signs do not exclude, the smallest first."""
        subsets = (
            [own for n in range(size) for own in combinations(range(size), n + 1)] for size in self.sizes.values()
        )
        for choice in sorted(product(*subsets), key=lambda choice: sum(map(len, choice))):
            budget.work += 1
            supports = dict(zip(self.sizes, choice, strict=True))
            if not any(system.excludes(supports, budget) for system in self.systems):
                yield supports

    def settle(self, supports: Supports, budget: Budget) -> bool:
        """Keeps the equilibria with exactly these supports, and returns whether they are proved to be all."""
        part, sides = budget.part(_SUPPORT_BUDGET), {}
        try:
            # The system with the fewest unknowns is the likeliest to have no solution.
            for system in sorted(self.systems, key=lambda each: sum(len(supports[at]) - 1 for at in each.points)):
                sides[system] = zeros = system.zeros(supports, part)
                if zeros.finite and not zeros.points:
                    return True
        except (BudgetSpentError, TooManyRootsError, UndecidedError):
            budget.tick()  # The budget that is spent may be that of the whole search.
            return False
        points, found = [at for system in sides for at in system.points], []
        for halves in product(*(zeros.points for zeros in sides.values())):
            budget.tick(5000)
            strategies = dict(zip(points, chain.from_iterable(map(self._strategies, halves)), strict=True))
            policy = {
                state.name: tuple(strategies.get((s, k), pure(0, size)) for k, size in enumerate(state.shape))
                for s, state in enumerate(self.game.states)
            }
            found.append(by_own_values(self.game, policy))
        self.found += filter(None, found)
        if any(found) and any(zeros.sampled for zeros in sides.values()):
            equations = sum((zeros.system.equations() for zeros in sides.values()), ())
            places = product(range(len(self.game.states)), range(len(self.game.players)))
            self.continua.append(Continuum(tuple(supports.get(at, (0,)) for at in places), equations))
        return all(found) and all(zeros.finite for zeros in sides.values())

    def _strategies(self, point: AlgebraicProfile) -> Iterator[Strategy]:
        """Exact where they are rational, and else with the digits that the checker needs."""
        field, scale = NumberField(point.polynomial, point.root), 10 ** (10 + decimals(self.game, 1))
        for row in point.profile:
            if all(len(entry) == 1 for entry in row):
                yield tuple(chance for (chance,) in row)
            else:
                rounded = (field.rounded(field.element(entry), Fraction(1, scale)) for entry in row)
                yield rounded_strategy([int(chance * scale) for chance in rounded], scale)
