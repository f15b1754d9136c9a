"""That a matrix game meets the hypotheses of a theorem about a class of games, which therefore holds in it.

The rule sees player k's payoffs divided by `units[k]`, and the inner product gives that player `weights[k]`. On the
tangent space let G be that inner product, and M(v, w) the product of v with the derivative of U along w. A class needs

    monotone     mu G - (M + M')/2 semidefinite        zero-sum     M + M' = 0
    potential    M = M'                                 Lipschitz    [[L G, M'], [M, L G]] semidefinite

at every profile. M is linear in each player's strategy, and each condition is convex, so the pure profiles decide.
`one_population` plays a symmetric game against itself, so all players move along w, and v is the first player's.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import product
from typing import Any

from nashcheck.verify.certificates.plain.dissipation import THEOREM_FORM, check_theorem
from nashcheck.verify.certificates.plain.laurent import is_semidefinite
from nashcheck.verify.certificates.plain.rational import standings
from nashcheck.verify.certificates.plain.reading import Matrix, PlainGame, Vector, read, require

_MEMBER_FORM = {"weights": [Fraction], "units": [Fraction], "one_population": bool, "equilibrium?": [[Fraction]]}
# The dimension of the tangent space, and its square times the number of profiles at which M is needed.
MOST_DIMENSIONS, MOST_SLOPES = 60, 100_000


def tangent_axes(shape: Sequence[int], one_population: bool) -> list[tuple[int, int]]:
    """Each is a player and an action, toward which play moves from their first."""
    return [(k, a) for k, size in enumerate(shape[: 1 if one_population else None]) for a in range(1, size)]


def can_test_class(shape: Sequence[int], one_population: bool) -> bool:
    size = len(tangent_axes(shape, one_population))
    return 0 < size <= MOST_DIMENSIONS and (len(shape) <= 2 or math.prod(shape) * size**2 <= MOST_SLOPES)


def slopes(tables: Sequence[Sequence[Any]], shape: Sequence[int], one_population: bool) -> Iterator[list[list[Any]]]:
    """M at each pure profile, with weights and units of 1. With two players it is the same at all."""
    axes, strides = tangent_axes(shape, one_population), [math.prod(shape[k + 1 :]) for k in range(len(shape))]

    def mixed(play: Sequence[int], k: int, a: int, j: int, b: int) -> Any:
        corner = sum(action * strides[i] for i, action in enumerate(play) if i not in (k, j))
        table, own, other = tables[k], a * strides[k], b * strides[j]
        return table[corner + own + other] - table[corner + own] - table[corner + other] + table[corner]

    def slope(play: Sequence[int], k: int, a: int, j: int, b: int) -> Any:
        movers = range(len(shape)) if one_population else [j]
        return sum((mixed(play, k, a, i, b) for i in movers if i != k), Fraction(0))

    for play in product(*map(range, shape)) if len(shape) > 2 else [(0,) * len(shape)]:
        yield [[slope(play, *row, *column) for column in axes] for row in axes]


def gram_matrix(axes: Sequence[tuple[int, int]], weights: Vector) -> list[list[Fraction]]:
    return [[weights[k] * (k == j) * (1 + (a == b)) for j, b in axes] for k, a in axes]


def _is_symmetric(game: Matrix) -> bool:
    paid: dict[object, Fraction] = {}
    for k, table in enumerate(game.tables):
        for play, payoff in zip(product(*map(range, game.shape)), table):
            if paid.setdefault((play[k], *sorted(play)), payoff) != payoff:
                return False
    return len(set(game.shape)) == 1


def check_member(game: PlainGame | None, entry: Mapping[str, Any]) -> str:
    """What is proved, in words. Raises ValueError, saying why, unless the theorem is, and the game is in its class."""
    stated = read(entry, {**THEOREM_FORM, **_MEMBER_FORM})
    if not isinstance(game, Matrix):
        raise ValueError("the claim needs a matrix game")
    check_class(game, stated)
    if stated["interior"] or "equilibrium" in stated:
        profile = stated.get("equilibrium", ())
        gaps = [each.gap for each in standings(game.tables, game.shape, profile)]
        require(
            not any(gaps) and min(map(min, profile)) > 0, "the profile is not an equilibrium that plays every action"
        )
        require(not stated["one_population"] or len(set(profile)) == 1, "the equilibrium is not one population's")
    theorem = {key: entry[key] for key in entry if key not in _MEMBER_FORM and key != "equilibrium"}
    return member_in_words(check_theorem(theorem), stated)


def check_class(game: Matrix, stated: Mapping[str, Any]) -> None:
    weights, units, alone = stated["weights"], stated["units"], stated["one_population"]
    require(not alone or _is_symmetric(game), "one population needs a symmetric game")
    fits = len(weights) == len(units) == (1 if alone else len(game.shape)) and min(*weights, *units) > 0
    require(fits, "each population needs a positive weight and unit")
    require(can_test_class(game.shape, alone), "the game is too large to check, or has no choice")
    axes = tangent_axes(game.shape, alone)
    for rows in {tuple(map(tuple, each)) for each in slopes(game.tables, game.shape, alone)}:
        form = [[entry * weights[k] / units[k] for entry in row] for (k, _), row in zip(axes, rows)]
        _require_class(stated, form, gram_matrix(axes, weights))


def member_in_words(theorem: str, stated: Mapping[str, Any]) -> str:
    units, weights = (" and ".join(map(str, stated[key])) for key in ("units", "weights"))
    terms = ["for one population"] * stated["one_population"]
    terms += [f"with its payoffs divided by {units}"] * (set(stated["units"]) != {1})
    terms += [f"with the players weighted by {weights}"] * (len(set(stated["weights"])) > 1)
    return f"{theorem}; and this game is one of them{''.join(f', {term}' for term in terms)}"


def _require_class(stated: Mapping[str, Any], form: list[list[Fraction]], gram: list[list[Fraction]]) -> None:
    turned = [list(column) for column in zip(*form)]
    middle = [[(a + b) / 2 for a, b in zip(*rows)] for rows in zip(form, turned)]
    if stated["games"] == "monotone":
        excess = [[stated["mu"] * g - m for g, m in zip(*rows)] for rows in zip(gram, middle)]
        require(is_semidefinite(excess), f"the game is not monotone with the constant {stated['mu']}")
    else:
        holds = form == turned if stated["games"] == "potential" else not any(map(any, middle))
        require(holds, f"the game is not a {stated['games']} game")
    if "lipschitz" in stated:
        bound = [[stated["lipschitz"] * g for g in row] for row in gram]
        whole = [*(a + b for a, b in zip(bound, turned)), *(a + b for a, b in zip(form, bound))]
        require(is_semidefinite(whole), f"the game's Lipschitz constant is above {stated['lipschitz']}")
