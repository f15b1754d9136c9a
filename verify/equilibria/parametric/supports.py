"""Equilibria in formulas for any number of players, one support at a time: the pure ones, and then the mixed."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, product

import numpy as np

from nashcheck.core.errors import InputError
from nashcheck.core.programs.arithmetic import Vector
from nashcheck.games.normal.counts import SymmetricGame, splits
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.verify.algebra.assumptions import Assumptions
from nashcheck.verify.algebra.polynomials import NONZERO, POSITIVE
from nashcheck.verify.equilibria.parametric.deviations import advantages
from nashcheck.verify.equilibria.parametric.indifference import Indifference
from nashcheck.verify.equilibria.parametric.listing import FormulaList
from nashcheck.verify.equilibria.parametric.space import Inequality

# Every pure profile is tried. Two players with two actions have 1,024 when they remember one round.
_MOST_PROFILES = 2_000
# Five players with two actions have 243 supports, and three with three have 343.
MOST_SUPPORTS = 400
# The work for one support: about three seconds.
_FACE_BUDGET = 3_000_000
# The work of writing out one term of a polynomial in sympy, checking it, and printing it.
_TERM_COST = 1_000
_MOST_NAMED = 6
_CAUSES = {
    "continuum": "they would form a continuum",
    "no formula": "no short ratio of polynomials was found for them",
    "work": "they are past the limit on work",
}


def find_pure(listing: FormulaList, *, symmetric: bool) -> None:
    """By counts, there is one for each way to count the players."""
    form, values, ratios = listing.form, listing.values, listing.space.ratios
    if isinstance(form, StochasticGame) and form.criterion.gamma == 1:
        raise InputError("formulas for a stochastic game need a discount below 1. Give one, or use --set.")
    counts, size = values.counts, values.counts[0]
    choices: Iterable[Sequence[int]] = product(*map(range, counts))
    total = math.prod(counts)
    if symmetric:
        choices, total = ([action] * len(counts) for action in range(size)), size
    elif isinstance(form, SymmetricGame):
        choices = (np.repeat(range(size), tally).tolist() for tally in splits(len(counts), size))
        total = math.comb(len(counts) + size - 1, size - 1)
    if total > _MOST_PROFILES:
        raise InputError(
            f"with parameters, solve tries every pure profile, and the game is past the limit of {_MOST_PROFILES:,}. "
            "Give the parameters values with --set, or give one profile to check."
        )
    for actions in choices:
        _offer(listing, list(map(ratios.pure, actions, counts)))


def find_mixed(listing: FormulaList, *, symmetric: bool) -> bool:
    """In a matrix game. Returns whether it is proved that none is left out, and otherwise notes which may be."""
    game, space, ratios = listing.game, listing.space, listing.space.ratios
    equations = Indifference(listing.values, Assumptions(game.domain, space.budget, space.ring.symbols))
    left_out: dict[str, list[str]] = {}
    has_borders = False
    for supports in product(*map(_supports, listing.values.counts)):
        if max(map(len, supports)) == 1 or (symmetric and len(set(supports)) > 1) or _is_dominated(listing, supports):
            continue
        causes = {"work"}
        with space.attempt(_FACE_BUDGET):
            equations.given.budget = space.budget
            face = equations.solve(supports)
            for mixture in face.found:
                policies = [ratios.vector(map(ratios.constant, strategy)) for strategy in mixture.strategies]
                if not symmetric or len(set(mixture.strategies)) == 1:
                    _offer(listing, policies)
            causes, has_borders = set(face.left_out), has_borders or bool(face.borders)
        names = (" + ".join(at.actions[a] for a in own) for at, own in zip(game.layout.points, supports, strict=True))
        if causes:
            left_out.setdefault(_CAUSES[min(causes)], []).append(f"({', '.join(names)})")
    for why, faces in left_out.items():
        more = f" and {len(faces) - _MOST_NAMED} more" * (len(faces) > _MOST_NAMED)
        listing.findings.notes.append(f"Left out, as {why}: any that play {', '.join(faces[:_MOST_NAMED])}{more}.")
    if has_borders:
        listing.findings.notes.append("Left out: mixed ones that exist only on borders, where payoffs tie.")
    return not (left_out or has_borders)


def _supports(count: int) -> Iterator[tuple[int, ...]]:
    return (support for size in range(1, count + 1) for support in combinations(range(count), size))


def _is_dominated(listing: FormulaList, supports: Sequence[Sequence[int]]) -> bool:
    """Whether, for all parameters, a played action earns less than another against all that the others play."""
    space = listing.space
    for k, table in enumerate(listing.values.tables_in(space.ratios)):
        rows = np.moveaxis(table[np.ix_(*supports[:k], range(table.shape[k]), *supports[k + 1 :])], k, 0)
        for played, other in product(supports[k], rows):
            leads = (other - rows[played]).flat
            if not any(space.where(space.allowed, *Inequality([lead.top, lead.bottom])) for lead in leads):
                return True
    return False


def _offer(listing: FormulaList, policies: Sequence[Vector]) -> None:
    """Adds the profile where its played actions have positive probabilities and no action has an advantage."""
    space, values = listing.space, listing.values
    space.budget.work += 1
    space.budget.tick(10 * len(policies))
    chances = {repr(p): p for x in policies for p in x if p}.values()
    gains = {repr(gain): gain for row in advantages(policies, values(space.ratios, policies)) for gain in row}.values()
    inequalities = [
        *(Inequality([p.top, p.bottom], POSITIVE) for p in chances),
        *(Inequality([gain.bottom], NONZERO) for gain in gains),
        *(Inequality([gain.top, gain.bottom]) for gain in gains),
    ]
    if region := space.satisfying(space.allowed, inequalities):
        payoffs = list(values.earnings(space.ratios, policies))
        space.budget.tick(_TERM_COST * sum(ratio.terms for ratio in (*gains, *payoffs)))
        listing.add(values.everyone(policies), payoffs, region)
