"""The choice of method for a two-player game."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import product
from math import prod
from typing import cast

from nashcheck.core.budget import Budget, BudgetSpentError
from nashcheck.games.layout import Profile
from nashcheck.games.normal.game import Game
from nashcheck.verify.equilibria.dominance import pure_equilibria, undominated
from nashcheck.verify.equilibria.first_answer import Approximator, Method, offer_cells, take_turns
from nashcheck.verify.equilibria.solution import Findings, OptimalSet
from nashcheck.verify.equilibria.two_players.bimatrix import Bimatrix, Pair, spread, strategy
from nashcheck.verify.equilibria.two_players.components import MOST_LISTED_PAIRS, sides_of
from nashcheck.verify.equilibria.two_players.enumeration import extreme_equilibria
from nashcheck.verify.equilibria.two_players.lemke_howson import exact_candidates, float_candidates
from nashcheck.verify.equilibria.two_players.minors import by_minors, is_small
from nashcheck.verify.equilibria.two_players.tracing import traced_candidates
from nashcheck.verify.equilibria.two_players.zero_sum import (
    dimensions,
    spanning_pairs,
    strictly_complementary,
    whole_table,
    zero_sum_candidates,
)

# The work on the vertices of a constant-sum game's optimal sets: some seconds' worth, if the end stays within reach.
LISTING_BUDGET = 6_000_000
# The work, after that, on which actions can be played, and on the sets' dimensions.
_INTERIOR_BUDGET = 1_000_000
# From this many cells, enumeration may be cut short, so a quick search for one equilibrium comes first.
_LONG_SEARCH = 100
# Below this many cells, exact pivots finish before compiled code has loaded.
_WORTH_COMPILING = 900
# From this many cells, a linear program takes long enough to be stopped, so an approximation comes first.
_LONG_PROGRAM = 50_000
# Exact pivots are the last resort of a large game: they matter only where floats cannot tell payoffs apart.
_EXACT_SHARE = 1 / 8
_REJECTED = "the checker rejected the result of an exact method; please report this game"


def find_one(game: Game, findings: Findings, budget: Budget) -> None:
    if pure := pure_equilibria(game):
        findings.method = "best responses"
        findings.offer_pure(game, pure[0])
    elif game.is_constant_sum:
        _optimal_pair(game, findings, budget)
    else:
        _follow_paths(game, Bimatrix.of(game), findings, budget)


def find_all(game: Game, findings: Findings, budget: Budget, *, condensed: bool = False, or_sets: bool = False) -> None:
    """If `condensed`, a constant-sum game with very many extreme equilibria gets only its `spanning_pairs`.

    With `or_sets`, one that is past `LISTING_BUDGET` gets its `optimal_sets` in place of a complete list.
    """
    bimatrix = Bimatrix.of(game)
    if is_small(*game.shape) and not game.is_constant_sum and (small := by_minors(bimatrix, budget)):
        findings.method = "vertex enumeration"
        _kept(game, map(_profile, small), findings, budget)
        findings.complete = True
        return
    findings.method, pure = "best responses", pure_equilibria(game)
    findings.pure_count = len(pure)
    if condensed and game.is_constant_sum and len(pure) > MOST_LISTED_PAIRS:
        pure = [cell for cell in pure if cell[0] == pure[0][0] or cell[1] == pure[0][1]]
    offer_cells(game, pure, findings, budget)
    if game.is_constant_sum:
        if pure:
            known = spread([1], pure[0][:1], game.shape[0]), spread([1], pure[0][1:], game.shape[1])
        else:
            known = _optimal_pair(game, findings, budget)
        findings.method = "linear programming, then the vertices of the optimal sets"
        # The costs of a large game's first vertices come on top.
        allowed = min(LISTING_BUDGET + 4 * prod(game.shape), budget.work_limit - budget.spent)
        try:
            extreme = _optimal_vertices(
                game, bimatrix, known, findings, budget.part(allowed) if or_sets else budget, condensed
            )
        except BudgetSpentError:
            if not or_sets:
                raise
            return _describe(game, bimatrix, known, findings, budget, condensed)
    else:
        if not pure and prod(game.shape) >= _LONG_SEARCH:
            _follow_paths(game, bimatrix, findings, budget)
        findings.method = "vertex enumeration"
        rows, columns = undominated(game, budget)
        pairs = (
            (spread(x, rows, game.shape[0]), spread(y, columns, game.shape[1]))
            for x, y in extreme_equilibria(bimatrix.restricted(rows, columns), budget)
        )
        extreme = _kept(game, map(_profile, pairs), findings, budget)
    # A first find need not be extreme.
    findings.equilibria = {profile: findings.equilibria[profile] for profile in extreme}
    findings.complete = True


def _optimal_vertices(
    game: Game, bimatrix: Bimatrix, known: Pair, findings: Findings, budget: Budget, condensed: bool
) -> list[Profile]:
    extreme = _kept(game, map(_profile, spanning_pairs(bimatrix, known, budget)), findings, budget)
    xs, ys = sides_of(extreme)
    if len(extreme) < len(xs) * len(ys) and not (condensed and len(xs) * len(ys) > MOST_LISTED_PAIRS):
        return _kept(game, product(xs, ys), findings, budget)
    return extreme


def _describe(game: Game, bimatrix: Bimatrix, pair: Pair, findings: Findings, budget: Budget, condensed: bool) -> None:
    """One equilibrium that the checker accepts proves the value, and with that the inequalities."""
    findings.method, table, sizes = "linear programming", whole_table(game), None
    with budget.limited(_INTERIOR_BUDGET) as part:
        part.tick(4 * table.size)
        pair = strictly_complementary(table, pair, part)
        sizes = dimensions(table, pair, part)
    (profile,) = _kept(
        game, [_profile((pair[0], pair[0]) if bimatrix.mine == bimatrix.theirs else pair)], findings, budget
    )
    found, findings.complete = findings.equilibria[profile], sizes == [0, 0]
    if condensed or findings.complete:
        findings.equilibria = {profile: found}
    if not findings.complete:
        played = (tuple(a for a, weight in enumerate(own) if weight) for own in pair)
        findings.optimal_sets = tuple(
            OptimalSet(game, k, cast(Fraction, found.payoffs[k]), *((own, sizes[k]) if sizes else (None, None)))
            for k, own in enumerate(played)
        )


def _profile(pair: Pair) -> Profile:
    return strategy(pair[0]), strategy(pair[1])


def _kept(game: Game, equilibria: Iterable[Profile], findings: Findings, budget: Budget) -> list[Profile]:
    kept = []
    for profile in equilibria:
        budget.tick(100 + 5 * sum(game.shape) + prod(game.shape) // 4)
        kept.append(profile)
        if not findings.offer(game, profile):
            raise RuntimeError(_REJECTED)
    return kept


def _optimal_pair(game: Game, findings: Findings, budget: Budget) -> Pair:
    findings.method = "linear programming"
    if prod(game.shape) >= _LONG_PROGRAM:
        list(Approximator(game, findings, budget).regret_matching())
    for pair in zero_sum_candidates(game, budget):
        if findings.offer(game, _profile(pair)):
            return pair
    raise RuntimeError(_REJECTED)


def _follow_paths(game: Game, bimatrix: Bimatrix, findings: Findings, budget: Budget) -> None:
    def offering(candidates: Iterable[Pair | None]) -> Iterator[bool]:
        return (pair is not None and findings.offer(game, _profile(pair)) for pair in candidates)

    floats, exact = Approximator(game, findings, budget), offering(exact_candidates(bimatrix, budget))
    methods = [
        Method("Lemke-Howson", offering(float_candidates(bimatrix, budget)), share=1 / 2),
        Method("regret matching", floats.regret_matching()),
        Method("tracing from a prior", offering(traced_candidates(bimatrix, floats)), share=4),
    ]
    if prod(game.shape) > _WORTH_COMPILING:
        methods.append(Method("Lemke-Howson", exact, share=_EXACT_SHARE))
    else:
        methods.insert(0, Method("Lemke-Howson", exact, share=2))
    take_turns(methods, findings, budget)
    if not findings.equilibria:
        raise RuntimeError(_REJECTED)
