"""Every extreme equilibrium of two players for all values of the parameters, and what can be had of other games.

An extreme equilibrium is a pair of vertices, one for each player, at which each plays only best replies to the other.
Supports of different sizes need a tie, so they occur on borders, or throughout a game that is always degenerate.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, product

from nashcheck.core import limits
from nashcheck.core.budget import Budget
from nashcheck.core.errors import InputError
from nashcheck.core.programs.symbols import SYMBOLS
from nashcheck.core.words import count, filled
from nashcheck.games.base import AnyGame
from nashcheck.games.parametric.family import GameFamily
from nashcheck.games.trees.game import TreeGame
from nashcheck.verify.algebra.polynomials import Region
from nashcheck.verify.algebra.ratios import Ratio
from nashcheck.verify.equilibria.backend import stop_of
from nashcheck.verify.equilibria.parametric.invasion import stable_region
from nashcheck.verify.equilibria.parametric.listing import FormulaList
from nashcheck.verify.equilibria.parametric.supports import MOST_SUPPORTS, find_mixed, find_pure
from nashcheck.verify.equilibria.parametric.vertices import Actions, Polyhedron, Vertex
from nashcheck.verify.equilibria.solution import Findings, Solution

# With m and n reduced strategies, a polyhedron has m + n choose m bases. This admits 6x6 and 4x9.
_MOST_BASES = 1_000
_SCOPES = {
    "tree": "Strategies that differ only at information sets that their own moves rule out count as one. Some may not "
    "be subgame perfect; check says where a profile is.",
    "counts": "Profiles that differ only in the order of the players count as one.",
    "stochastic": "Only stationary policies that are equilibria from every state count.",
}


def solve_in_formulas(
    game: GameFamily[AnyGame], budget: Budget, *, symmetric: bool = False, pure: bool = False
) -> Solution:
    """Entries that hold only on a border come last. Components depend on the parameters, so none are given."""
    if not game.parameters:
        game.in_numbers()
    form = game.formulas.form
    is_bimatrix = len(game.players) == 2 and form != "stochastic" and not pure
    if isinstance(game.formulas, TreeGame):
        _refuse_large(game.formulas, is_bimatrix)
    findings = Findings()
    budget.status = lambda: f"{budget.work:,} supports, {len(findings.equilibria):,} formulas so far"

    def search() -> None:
        listing = FormulaList(game, findings, budget)
        if is_bimatrix:
            findings.method = "enumerating vertices with polynomials as payoffs"
            _find_extreme(listing, symmetric=symmetric)
        else:
            findings.method = "trying each support with polynomials as payoffs"
            find_pure(listing, symmetric=symmetric)
        is_complete = is_bimatrix
        if not (is_bimatrix or pure):
            if form == "matrix" and math.prod(2**size - 1 for size in game.layout.sizes) <= MOST_SUPPORTS:
                is_complete = find_mixed(listing, symmetric=symmetric)
            else:
                findings.notes.append("Left out: all mixed ones. They need values for the parameters, from --set.")
        if doubtful := listing.doubtful:
            findings.notes.append(
                f"For {count(doubtful, 'formula')}, it was not settled whether the condition ever holds."
            )
        findings.complete = is_complete

    stopped = stop_of(search)
    return Solution(
        game,
        equilibria=tuple(sorted(findings.equilibria.values(), key=lambda found: bool(found.on_border))),
        complete=findings.complete,
        method=findings.method,
        notes=(filled("Conditions assume {}.", game.assumptions), *findings.notes),
        stopped=stopped,
        arguments=("--pure",) * pure,
        pure_complete=pure and not stopped,
        scope=""
        if form == "counts" and (is_bimatrix or symmetric or len(game.players) == 2)
        else _SCOPES.get(form, ""),
    )


def _refuse_large(tree: TreeGame, is_bimatrix: bool) -> None:
    counts = tree.reduced_form.counts()
    if not tree.reduced_form.fits(limits.FORMULAS // len(counts)):
        raise InputError(
            f"with parameters, a tree's reduced normal form is limited to {limits.FORMULAS:,} payoffs. Give the "
            "parameters values with --set, or give one profile to check."
        )
    if is_bimatrix and math.comb(sum(counts), counts[0]) > _MOST_BASES:
        raise InputError(
            f"the reduced normal form is {counts[0]}x{counts[1]}, and with parameters the limit is about 6x6 or 4x9. "
            "Use --pure, give the parameters values with --set, or give one profile to check."
        )


def _find_extreme(listing: FormulaList, *, symmetric: bool) -> None:
    """For any parameters, the entries whose condition holds are the extreme equilibria there, each once."""
    space, tables = listing.space, listing.values.tables_in(SYMBOLS)
    rows = Polyhedron(space, tables[1].T)
    sides = (rows, rows if symmetric else Polyhedron(space, tables[0]))
    for supports in _supports(tables[0].shape, symmetric):
        space.budget.work += 1
        for pair, region in _pairs(sides, supports, symmetric):
            strategies = [space.ratios.vector(Ratio(space, w, vertex.total) for w in vertex.weights) for vertex in pair]
            payoffs = [Ratio(space, pair[k].value, pair[k].total * sides[k].scale) for k in (1, 0)]
            stable = stable_region(rows, pair[0], supports[0], region) if symmetric else None
            listing.add(strategies, payoffs, region, stable)


def _supports(shape: Sequence[int], symmetric: bool) -> Iterator[tuple[Actions, Actions]]:
    """Equal sizes first, so that a search that is cut short has the equilibria that hold off the borders."""
    sizes = product(range(1, min(shape) + 1), repeat=2)
    for first, second in sorted(sizes, key=lambda pair: abs(pair[0] - pair[1])):
        for rows in combinations(range(shape[0]), first):
            if not symmetric:
                yield from ((rows, columns) for columns in combinations(range(shape[1]), second))
            elif first == second:
                yield rows, rows


def _pairs(
    sides: Sequence[Polyhedron], supports: tuple[Actions, Actions], symmetric: bool
) -> list[tuple[tuple[Vertex, Vertex], Region]]:
    firsts = sides[0].answered_by(*supports)
    if symmetric or not firsts:
        pairs = [((x, x), region) for x, region in firsts]
    else:
        seconds = sides[1].answered_by(*reversed(supports))
        pairs = [((x, y), sides[0].space.intersection(a, b)) for x, a in firsts for y, b in seconds]

    def is_same(a: Vertex, b: Vertex) -> bool:
        """As formulas, for the strategy and for what the best reply to it earns."""
        both = zip((*a.weights, a.value), (*b.weights, b.value), strict=True)
        return all(p * b.total == q * a.total for p, q in both)

    merged: list[tuple[tuple[Vertex, Vertex], Region]] = []
    for pair, region in pairs:
        if same := next((known for other, known in merged if all(map(is_same, pair, other))), None):
            same += region
        elif region:
            merged.append((pair, list(region)))
    return merged
