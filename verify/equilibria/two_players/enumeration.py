"""Every extreme equilibrium of a two-player game.

Extreme equilibria are the completely labelled pairs of vertices of the two best-response polytopes. Each method here
finds them all:

by_vertices       An exact walk over one polytope's vertices, which finds the complementary face of the other for each
                  (Avis, Rosenberg, Savani and von Stengel, 2010).
by_integer_walk   The same, compiled, for as long as 64 bits hold the numbers.
by_labels         `label_search`, for larger games with few ties.
SupportSearch     Branching on supports, for games in which dominance rules out much.

Nothing tells in advance whether structure will settle a game, so the last takes turns with the others until one ends.
To allow that, a method yields None between its steps.
"""

import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass

import numpy as np

from nashcheck.core.budget import Budget
from nashcheck.core.process_state import single_task
from nashcheck.verify.equilibria.tableau import Tableau
from nashcheck.verify.equilibria.two_players.bimatrix import Bimatrix, Pair, float_matrix
from nashcheck.verify.equilibria.two_players.comparisons import Comparisons, comparisons, face_steps, mask_of
from nashcheck.verify.equilibria.two_players.support_search import SupportSearch

# With fewer possible bases than this, exact pivots finish before compiled code has loaded.
_WORTH_COMPILING = 4_000_000
# From this many, about 7x7, loading pays off in a program that goes on to solve more games.
_WORTH_COMPILING_FOR_MANY = 3000
# Up to this many, about 8x8, the walk is too short for a look at the game's structure to pay.
_SHORT_WALK = 20_000
_MOST_COMPILED_ACTIONS = 120
# The search over supports keeps a comparison of every two actions of a player.
_MOST_COMPARED_ACTIONS = 1000
# Leaves that bring nothing new, beyond which ties or rounding have defeated the compiled search.
_MOST_WASTED_LEAVES = 3000
# With no more distinct payoffs than this, ties are sure to defeat it.
_FEW_PAYOFFS = 4
# The work of one call of the compiled search, which returns after its share of nodes, or sooner at a leaf.
_COST_OF_NODES, _COST_TO_A_LEAF = 10_000, 300
# The pivots and the pairs after which the compiled walk returns, and the most vertices that it remembers.
_PIVOTS_PER_CALL, _PAIRS_PER_CALL, _MOST_REMEMBERED = 10_000, 256, 2**16
# A game has structure if dominance and probing remove this share of its actions. The search over supports then starts
# ahead by this much work. Otherwise it starts behind by as much, and its work counts several times.
_STRUCTURED, _HEAD_START, _WEIGHT_WITHOUT_STRUCTURE = 1 / 4, 300_000, 4


@dataclass
class _Runner:
    """The method that is charged least goes next. It is charged `weight` for each unit of its work."""

    steps: Iterator[Pair | None]
    charged: int = 0
    weight: int = 1


def extreme_equilibria(game: Bimatrix, budget: Budget) -> Iterator[Pair]:
    """Each comes once."""
    m, n = len(game.mine), len(game.theirs)
    if m > n:
        yield from ((x, y) for y, x in extreme_equilibria(game.swapped(), budget))
        return
    runners, seen = [_Runner(_by_polytopes(game, budget))], set()
    if 2 < m <= n <= _MOST_COMPARED_ACTIONS and math.comb(m + n, m) > _SHORT_WALK:
        supports = SupportSearch(game, budget)
        if supports.root.size <= (1 - _STRUCTURED) * (m + n):
            runners.append(_Runner(supports.steps(), charged=-_HEAD_START))
        else:
            runners.append(_Runner(supports.steps(), charged=_HEAD_START, weight=_WEIGHT_WITHOUT_STRUCTURE))
    while True:
        runner, before = min(runners, key=lambda runner: runner.charged), budget.spent
        try:
            pair = next(runner.steps)
        except StopIteration:
            return
        runner.charged += runner.weight * (budget.spent - before)
        if pair and (key := _key(*pair)) not in seen:
            seen.add(key)
            yield pair


def _key(x: list[int], y: list[int]) -> tuple[int, ...]:
    first, second = math.gcd(*x), math.gcd(*y)
    return (*[w // first for w in x], *[w // second for w in y])


def _by_polytopes(game: Bimatrix, budget: Budget) -> Iterator[Pair | None]:
    """The quickest method that suits the game, and after each that gives up, the next."""
    m, n = len(game.mine), len(game.theirs)
    bases, payoffs = math.comb(m + n, m), [set().union(*matrix) for matrix in (game.mine, game.theirs)]
    large = m > 5 and bases > _WORTH_COMPILING
    # Under a limit, loading would use up the time, or make the work depend on who calls.
    one_of_many = not single_task.get() and budget.work_limit == budget.deadline == math.inf
    worth_loading = large or (one_of_many and bases > _WORTH_COMPILING_FOR_MANY)
    # Entries are determinants, mostly of up to m / 2 rows. This only spares an attempt that would overflow.
    may_fit = m + n <= 62 and max(map(max, payoffs)).bit_length() * max(m, 4) // 2 <= 32
    tied = may_fit and max(map(len, payoffs)) <= _FEW_PAYOFFS
    if large and not tied and n <= _MOST_COMPILED_ACTIONS and (yield from by_labels(game, budget)):
        return
    if not (worth_loading and may_fit and (yield from by_integer_walk(game, budget))):
        yield from by_vertices(game, budget)


def by_vertices(game: Bimatrix, budget: Budget) -> Iterator[Pair | None]:
    m, better = len(game.mine), comparisons(game.mine, budget)
    for point in Tableau(game.theirs, budget).bases(range(m)):
        yield None
        if point is not None:
            budget.tick(m * m)
            budget.work += 1
            rows = [i for i in range(m) if point[i]]
            answers = mask_of(j for j, slack in enumerate(point[m:]) if not slack)
            if rows:
                yield from ((point[:m], y) if y else None for y in face_steps(game, better, rows, answers, budget))


def by_integer_walk(game: Bimatrix, budget: Budget) -> Generator[Pair | None, None, bool]:
    """Returns whether it got to the end, which it does unless a number outgrows its integers."""
    from nashcheck.verify.equilibria.two_players import integer_walk as kernel

    m, n = len(game.mine), len(game.theirs)
    if m + n > kernel.MOST_VARIABLES or m * max(map(max, game.mine + game.theirs)) >= kernel.LIMIT:
        return False
    mine, better = np.array(game.mine, np.int64), np.array(comparisons(game.mine, budget), np.int64)
    tables = np.zeros((2, max(m, n) + 1, max(m, n) + 1), np.int64)
    # The walk starts at the origin, where the sum of the coordinates is least.
    tables[0, :n, :m], tables[0, :n, m], tables[0, n, :m] = game.theirs, 1, -1
    names, shapes = np.array([range(m + n)] * 2, np.int64), np.array([[n, m, 1, (1 << m) - 1]] * 2, np.int64)
    state, columns = np.zeros(4, np.int64), np.zeros(n, np.int64)
    recent = np.zeros((min(math.comb(m + n, m), _MOST_REMEMBERED) | 1, 2), np.int64)
    pairs = np.zeros((_PAIRS_PER_CALL, m + n), np.int64)
    while state[kernel.PHASE] < kernel.FINISHED:
        kernel.walk(mine, better, tables, names, shapes, state, columns, recent, pairs, _PIVOTS_PER_CALL)
        yield from ((pair[:m], pair[m:]) for pair in pairs[: state[kernel.WRITTEN]].tolist())
        budget.tick(10 + int(state[kernel.PIVOTS]) * m * n // 200)
        budget.work += 1
        yield None
    return bool(state[kernel.PHASE] == kernel.FINISHED)


def by_labels(game: Bimatrix, budget: Budget) -> Generator[Pair | None, None, bool]:
    """Returns whether it got to the end."""
    from nashcheck.verify.equilibria.two_players.label_search import search

    m, n = len(game.mine), len(game.theirs)
    labels, size = m + n, max(m, n)
    matrices, tables = np.zeros((2, size, size)), np.zeros((2, labels + 1, size, size // 8 * 8 + 8))
    matrices[0, :n, :m], matrices[1, :m, :n] = float_matrix(game.theirs) + 1, float_matrix(game.mine) + 1
    tables[:, 0, :, :size], tables[:, 0, :, -1] = matrices, 1
    names, scores = np.tile(np.arange(labels), (2, labels + 1, 1)), np.ones((2, labels + 1, labels))
    zero, path, row = np.zeros((2, labels), np.int64), np.zeros((labels + 1, 4), np.int64), np.zeros(tables.shape[-1])
    better = comparisons(game.mine, budget), comparisons(game.theirs, budget)
    depth, wasted, nodes, seen = 0, 0, 10**7 // size**2, set()
    while (depth := search(matrices, m, n, tables, names, scores, zero, path, depth, nodes, row)) >= 0:
        budget.tick(_COST_OF_NODES if depth < labels else _COST_TO_A_LEAF)
        budget.work += 1
        yield None
        if depth < labels:
            continue
        rows, columns = np.flatnonzero(zero[0, :m] == 0).tolist(), np.flatnonzero(zero[1, :n] == 0).tolist()
        wasted += 1
        for pair in _on_supports(game, better, rows, columns, budget) if rows and columns else ():
            if pair is None:
                yield None
            elif (key := _key(*pair)) not in seen:
                seen.add(key)
                wasted -= 20
                yield pair
        if wasted > _MOST_WASTED_LEAVES:
            return False
    return True


def _on_supports(
    game: Bimatrix, better: tuple[Comparisons, Comparisons], rows: list[int], columns: list[int], budget: Budget
) -> Iterator[Pair | None]:
    """The extreme equilibria in which `rows` and `columns` are best responses, and nothing else is played."""
    xs = []
    for x in face_steps(game.swapped(), better[1], columns, mask_of(rows), budget):
        xs += [x] if x else []
        yield None
    for y in face_steps(game, better[0], rows, mask_of(columns), budget) if xs else ():
        yield from [(x, y) for x in xs] if y else [None]
