"""The classes that a matrix game is in, and the theorem that then holds in it. Floats only propose."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from nashcheck.core.arrays import Exact, Indices
from nashcheck.core.budget import Budget
from nashcheck.core.errors import UndecidedError
from nashcheck.games.normal.game import Game
from nashcheck.learners.rules.linear import LinearRule
from nashcheck.verify.certificates.claim import Numbers, Rows
from nashcheck.verify.certificates.class_theorem import ClassClaim, MemberClaim
from nashcheck.verify.certificates.plain.membership import (
    can_test_class,
    check_class,
    gram_matrix,
    slopes,
    tangent_axes,
)
from nashcheck.verify.certificates.plain.reading import Matrix
from nashcheck.verify.certificates.plain_games import plain_matrix
from nashcheck.verify.dynamics.dissipation.game_class import ClassKind, GameClass
from nashcheck.verify.dynamics.dissipation.theorem import ClassTheorem, convergence_claims, first_theorem, general_rest

# Constants are rounded up to this many digits. Beside the Lipschitz constant, less than the noise may be 0.
_DIGITS, _NOISE = 4, 1e-11
_BY_STRENGTH: list[ClassKind] = ["strongly-monotone", "zero-sum", "monotone", "hypomonotone", "potential"]


class Membership(NamedTuple):
    """The game is one of these `games` if its payoffs are divided by `units`, and the players have these `weights`."""

    games: GameClass
    weights: Numbers
    units: Numbers
    one_population: bool


def memberships(
    game: Game,
    *,
    one_population: bool = False,
    units: Sequence[Fraction] = (),
    wanted: Callable[[GameClass], object] = lambda _: True,
) -> Iterator[Membership]:
    """Those that are `wanted`, each proved, with the least constants of four digits. Stronger classes come first."""
    if not can_test_class(game.shape, one_population):
        return
    plain, axes = plain_matrix(game), tangent_axes(game.shape, one_population)
    owners, populations = [k for k, _ in axes], 1 if one_population else len(game.shape)
    units = tuple(map(Fraction, units[:populations])) or (Fraction(1),) * populations
    forms = np.array(list(slopes(plain.tables, plain.shape, one_population))) / np.array(units)[owners, None]
    suggested = [
        Membership(games, weights, units, one_population)
        for weights in dict.fromkeys([_in_lowest_terms(units), _balancing(forms, owners, populations)])
        for games in _classes(forms * np.array(weights)[owners, None], gram_matrix(axes, weights))
    ]
    for kind in _BY_STRENGTH:
        own = (member for member in suggested if member.games.kind == kind and wanted(member.games))
        yield from islice((member for member in own if _is_proved(plain, member)), 1)


def _is_proved(game: Matrix, member: Membership) -> bool:
    games = member.games
    kind = games.kind if games.kind in ("zero-sum", "potential") else "monotone"
    try:
        check_class(game, {**member._asdict(), "games": kind, "mu": games.mu, "lipschitz": games.lipschitz})
    except ValueError:
        return False
    return True


def theorem_in(
    game: Game,
    rule: LinearRule,
    step: Fraction | None,
    budget: Budget,
    *,
    one_population: bool = False,
    units: Sequence[Fraction] = (),
    interior_equilibrium: Rows | None = None,
    claims: Callable[..., list[ClassClaim]] = convergence_claims,
) -> ClassTheorem | None:
    """That the rule converges from every start in this game, or in a potential game that it approaches a set.

    Its claim is a `MemberClaim`. The rule sees the payoffs divided by the players' `units`. The equilibrium, if one is
    known, has a strategy for every player. Nothing is solved for a class that the game is not in. `claims` may take
    the place of `convergence_claims`.
    """

    def possible(resting: ClassClaim, *, games: GameClass) -> list[ClassClaim]:
        return [each for each in claims(resting, games=games, step=step) if interior_equilibrium or not each.interior]

    try:
        resting = general_rest(rule)
    except UndecidedError:
        return None
    wanted = partial(possible, resting)
    for member in memberships(game, one_population=one_population, units=units, wanted=lambda each: wanted(games=each)):
        with suppress(UndecidedError):
            theorem = first_theorem(rule, partial(possible, games=member.games), budget, quick=True)
            own = {**vars(theorem.claim), "weights": member.weights, "units": member.units}
            given = interior_equilibrium if theorem.needs_interior else None
            return replace(theorem, claims=(MemberClaim(**own, one_population=one_population, equilibrium=given),))
    return None


def _in_lowest_terms(weights: Sequence[Fraction]) -> Numbers:
    common = Fraction(math.gcd(*(w.numerator for w in weights)), math.lcm(*(w.denominator for w in weights)))
    return tuple(weight / common for weight in weights)


def _balancing(forms: Exact, owners: Sequence[int], populations: int) -> Numbers:
    """The only weights under which the game could be zero-sum or have a potential, if players can be chained."""
    weights = {owners[0]: Fraction(1)}
    pairs = {(owners[i], owners[j]): abs(forms[p, i, j] / forms[p, j, i]) for p, i, j in _both_ways(forms)}
    for _, (k, j) in product(range(populations), pairs):
        if k in weights:
            weights.setdefault(j, weights[k] * pairs[k, j])
    return _in_lowest_terms([weights.get(k, Fraction(1)) for k in range(populations)])


def _both_ways(forms: Exact) -> Indices:
    return np.argwhere((forms != 0) & (forms.transpose(0, 2, 1) != 0))


def _classes(forms: Exact, gram: list[list[Fraction]]) -> Iterator[GameClass]:
    """Those that floats suggest. A constant that may have been rounded down is followed by the next above it."""
    size, largest, turned = abs(forms).max() or Fraction(1), max(map(max, gram)), forms.transpose(0, 2, 1)
    root = np.linalg.inv(np.linalg.cholesky((np.array(gram) / largest).astype(float)))
    operators = root @ (forms / size).astype(float) @ root.T
    norm = np.linalg.norm(operators, 2, axis=(1, 2)).max() or 1.0
    top = np.linalg.eigvalsh(operators + operators.transpose(0, 2, 1)).max() / 2
    scale, noise = size / largest, norm * _NOISE
    for lipschitz in dict.fromkeys(_rounded_up(norm + error, scale) for error in (-noise, noise)):
        if (forms == turned).all():
            yield GameClass("potential", lipschitz)
        if (forms == -turned).all():
            yield GameClass("zero-sum", lipschitz)
        elif abs(top) <= 10 * noise:
            yield from (GameClass("monotone", lipschitz), GameClass("hypomonotone", lipschitz, lipschitz / 10**9))
        else:
            for mu in dict.fromkeys(_rounded_up(top + error, scale) for error in (-noise, noise)):
                yield GameClass("hypomonotone" if mu > 0 else "strongly-monotone", lipschitz, abs(mu))


def _rounded_up(value: float, scale: Fraction) -> Fraction:
    exact = Fraction(value) * scale
    grid = Fraction(10) ** (math.floor(math.log10(abs(exact.numerator)) - math.log10(exact.denominator)) + 1 - _DIGITS)
    return math.ceil(exact / grid) * grid
