"""The Moran process of a symmetric game."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from itertools import chain
from typing import Literal, TypeAlias, Unpack, get_args

import numpy as np
from flint import arb, fmpq

from nashcheck.core import limits
from nashcheck.core.arrays import Exact
from nashcheck.core.budget import Budget, Progress
from nashcheck.core.errors import InputError, unknown
from nashcheck.core.numbers import exact_at, whole_number
from nashcheck.core.programs.arithmetic import Scalar
from nashcheck.core.results import Result
from nashcheck.core.words import number
from nashcheck.games.base import AnyGame
from nashcheck.games.loading import Changes, GameLike, load, load_matrix_game
from nashcheck.games.normal.counts import SymmetricGame
from nashcheck.verify.certificates.chain_values import fraction, rational
from nashcheck.verify.dynamics.rare_mutation import (
    fixation_chance,
    invasion_payoffs,
    long_run_shares,
    with_correct_digits,
)

Fitness: TypeAlias = Literal["exponential", "linear"]
Pairs: TypeAlias = Mapping[tuple[int, int], list[tuple[fmpq, fmpq]]]
DIGITS = 15
# Of the population times the players, and of the population times the actions squared: some seconds' worth.
_MOST_TERMS = 1_000_000
_MOST_ACTIONS = 200
# Exact shares take the actions cubed in operations, on fractions with about as many bits as all ratios of fitness.
_MOST_EXACT_WORK = 10**9
# A `Decimal` holds e to this power.
_LARGEST_EXPONENT = 10**17


@dataclass(frozen=True)
class Moran(Result):
    """`fixation[r][m]` is the chance that one mutant with action m takes over residents with action r.

    It is 1/`population` where they are the same, as for any neutral mutant. `shares` has the share of the time for
    which everyone takes each action, when mutations are rare. With linear fitness they are exact. Otherwise they are
    decimals, which never underflow, and are proved to within one unit of their fifteenth digit.
    """

    game: AnyGame
    actions: tuple[str, ...]
    population: int
    intensity: Fraction
    fitness: Fitness
    fixation: tuple[tuple[Fraction | Decimal, ...], ...]
    shares: tuple[Fraction | Decimal, ...]
    holds = True
    basis = "derived"

    @property
    def reason(self) -> str:
        most = max(self.shares)
        leaders = [name for name, share in zip(self.actions, self.shares, strict=True) if share == most]
        if len(leaders) == len(self.actions):
            return "With rare mutations, every action has the same share of the time."
        verb = "has the largest share" if len(leaders) == 1 else "have the largest shares"
        return f"With rare mutations, {' and '.join(leaders)} {verb} of the time, {number(float(most))}."


def moran(
    game: GameLike,
    *,
    population: int = 100,
    intensity: object = "1/10",
    fitness: Fitness = "exponential",
    settings: Mapping[str, object] | None = None,
    progress: Progress | None = None,
    **changes: Unpack[Changes],
) -> Moran:
    """Fixation probabilities in a finite population, and each action's long-run share under rare mutation.

    A member's payoff is its mean over all the groups that it can form with others, so nobody meets itself.

    Parameters
    ----------
    game
        A symmetric game, by counts or as a table; a file; or a name from `list`. A single matrix A is the game (A, Aᵀ).
    population
        Its size, which is at least the number of players.
    intensity
        Of selection: w below. At 0, payoffs have no effect.
    fitness
        "exponential" for exp(w × payoff), or "linear" for 1 - w + w × payoff, which must be positive.
    settings
        Values for the game's parameters.
    progress
        Is given a line of status about once a second.
    **changes
        `layout` and the like, as for `load`.

    Returns
    -------
    Moran

    Examples
    --------
    >>> result = moran("stag-hunt", population=4, intensity="1/2", fitness="linear")
    >>> result.fixation[1][0], result.shares[0]
    (Fraction(77, 1489), Fraction(77, 653))
    """
    played = load(game, one_population=True, settings=settings, **changes).in_numbers()
    if not played.is_symmetric or len(played.players) < 2:
        raise InputError("the Moran process needs a symmetric game. For two different sides, rank gives alpha-rank.")
    counted = (
        played if isinstance(played, SymmetricGame) else SymmetricGame.from_game(load_matrix_game(played, "moran"))
    )
    if fitness not in get_args(Fitness):
        raise unknown("fitness", fitness, get_args(Fitness))
    if (size := len(counted.actions)) > _MOST_ACTIONS:
        raise InputError(f"the Moran process is limited to {_MOST_ACTIONS} actions. Use a smaller game.")
    players = len(counted.players)
    population = whole_number("population", population, players, _MOST_TERMS // max(players, size**2))
    if (w := exact_at("intensity", intensity)) < 0:
        raise InputError(f"the intensity is {intensity}. Give 0 or more.")
    budget = Budget(progress=progress)
    budget.status = lambda: "computing the chances of fixation"
    solved = (_linear if fitness == "linear" else _exponential)(
        invasion_payoffs(counted, population), size, population, rational(w), budget
    )
    *fixation, shares = map(tuple, solved)
    return Moran(played, counted.actions, population, w, fitness, tuple(fixation), shares)


def _chain(ratios: Mapping[tuple[int, int], list[Scalar]], size: int, population: int, budget: Budget) -> Exact:
    """The rows of `Moran.fixation`, and then the shares."""
    fixation = np.full((size, size), fmpq(1, population))
    for pair, own in ratios.items():
        budget.tick(population)
        fixation[pair] = fixation_chance(own)
    return np.vstack([fixation, long_run_shares([size], lambda state, _, mutant: fixation[*state, mutant], budget)])


def _linear(payoffs: Pairs, size: int, population: int, w: fmpq, budget: Budget) -> Exact:
    least = min(chain.from_iterable(chain(*payoffs.values())), default=1)
    if 1 - w + w * least <= 0:
        raise InputError(
            f"a member may earn {number(fraction(least))}, and then its linear fitness is not positive. Give an "
            f"intensity below {number(fraction(1 / (1 - least)))}, or use exponential fitness."
        )
    ratios = {pair: [(1 - w + w * own) / (1 - w + w * new) for own, new in rows] for pair, rows in payoffs.items()}
    bits = sum(ratio.height_bits() for ratio in chain(*ratios.values()))
    if bits > 3 * limits.ANSWER_DIGITS or bits * size**3 > _MOST_EXACT_WORK:
        raise InputError("the exact fractions would be too long. Use a smaller population, or exponential fitness.")
    return np.asarray(np.frompyfunc(fraction, 1, 1)(_chain(ratios, size, population, budget)))


def _exponential(payoffs: Pairs, size: int, population: int, w: fmpq, budget: Budget) -> Exact:
    exponents = {pair: [w * (own - new) for own, new in rows] for pair, rows in payoffs.items()}
    largest = size * population * max(map(abs, chain(*exponents.values())), default=fmpq(0))
    if largest > _LARGEST_EXPONENT:
        raise InputError("a chance would have an exponent of over 16 digits. Give a lower intensity.")

    def in_balls() -> Exact:
        ratios = {pair: [arb(each).exp() for each in own] for pair, own in exponents.items()}
        return _chain(ratios, size, population, budget)

    as_decimal = np.frompyfunc(lambda ball: Decimal(ball.str(DIGITS, radius=False)), 1, 1)
    return np.asarray(as_decimal(with_correct_digits(in_balls, largest)))
