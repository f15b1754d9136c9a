"""Games that can be named in place of a file."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name

import numpy as np

from nashcheck.core.errors import unknown
from nashcheck.games.base import AnyGame
from nashcheck.games.normal.game import Game
from nashcheck.games.stochastic.game import StochasticGame

_HANDS = ["rock", "paper", "scissors"]
_SIDES = ["heads", "tails"]


def _symmetric(title: str, matrix: object, actions: list[str] | None = None) -> Callable[[], Game]:
    return partial(Game.symmetric, matrix, title=title, actions=actions)


def _zero_sum(title: str, matrix: object, actions: list[str]) -> Callable[[], Game]:
    return partial(Game.zero_sum, matrix, title=title, actions=[actions, actions])


def _team(title: str, matrix: object) -> Callable[[], Game]:
    return partial(Game, [matrix, matrix], title=title)


def _built(builder: str, *arguments: object) -> Callable[[], AnyGame]:
    """The builder's module loads only when its game is asked for."""
    return lambda: resolve_name(f"nashcheck.games.catalogue.{builder}")(*arguments)


def _jordan() -> Game:
    first, second, third = np.indices((2, 2, 2))
    wins = np.array([first == second, second == third, third != first])
    return Game(2 * wins - 1, actions=[_SIDES] * 3, title="Jordan's three-player matching pennies")


_dilemma = _symmetric("Prisoner's dilemma", [[3, 0], [5, 1]], ["cooperate", "defect"])

GAMES: dict[str, Callable[[], AnyGame]] = {
    # The five games of the heavy-anchor thesis.
    "rps": _symmetric("Rock-paper-scissors", [[0, -1, 1], [1, 0, -1], [-1, 1, 0]], _HANDS),
    "anti-coordination": _symmetric("Anti-coordination", [[-1, 0, 0], [0, -2, 0], [0, 0, -3]]),
    "matching-pennies": _zero_sum("Matching pennies", [[1, -1], [-1, 1]], _SIDES),
    "shapley": _symmetric("Shapley's game", [[0, 1, 0], [0, 0, 1], [1, 0, 0]]),
    "modified-rps": _symmetric("Modified rock-paper-scissors", [[0, -1, 3], [2, 0, -1], [-1, 3, 0]], _HANDS),
    # Classics.
    "prisoners-dilemma": _dilemma,
    "stag-hunt": _symmetric("Stag hunt", [[4, 0], [3, 3]], ["stag", "hare"]),
    "chicken": _symmetric("Chicken", [[6, 2], [7, 0]], ["swerve", "straight"]),
    "hawk-dove": _symmetric("Hawk-dove", [[-1, 2], [0, 1]], ["hawk", "dove"]),
    "coordination": _symmetric("Pure coordination", [[1, 0], [0, 1]], ["left", "right"]),
    "battle-of-the-sexes": partial(
        Game, [[[3, 0], [0, 2]], [[2, 0], [0, 3]]], title="Battle of the sexes", actions=[["opera", "football"]] * 2
    ),
    "biased-pennies": _zero_sum("Biased pennies", [[3, -1], [-2, 1]], _SIDES),
    "jordan": _jordan,
    # The team games of Claus and Boutilier (1998).
    "climbing": _team("The climbing game", [[11, -30, 0], [-30, 7, 6], [0, 0, 5]]),
    "penalty": _team("The penalty game", [[10, 0, -100], [0, 2, 0], [-100, 0, 10]]),
    # Stochastic games.
    "soccer": _built("markov_benchmarks:soccer"),
    "hu-wellman-1": _built("markov_benchmarks:hu_wellman", 1),
    "hu-wellman-2": _built("markov_benchmarks:hu_wellman", 2),
    "iterated-prisoners-dilemma": lambda: _built("markov_benchmarks:iterated", _dilemma())(),
    "calvano": _built("markov_benchmarks:calvano"),
    "prisoners": lambda: StochasticGame.repeated(_dilemma()),
    "random-unichain": _built("stochastic:random_unichain"),
    "grid": _built("stochastic:grid"),
    "big-match": _built("stochastic:big_match"),
    "dift-synthetic": _built("stochastic:synthetic_dift"),
    # Trees.
    "kuhn-poker": _built("trees:kuhn"),
    "leduc-poker": _built("trees:leduc"),
    "beer-quiche": _built("trees:beer_quiche"),
    "centipede": _built("trees:centipede"),
}


def named(name: str) -> AnyGame:
    """The catalogue's game of that name, in any letter case."""
    if name.lower() not in GAMES:
        raise unknown("game", name, GAMES)
    return GAMES[name.lower()]()
