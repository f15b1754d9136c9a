"""The analysis of a flow on each form of game."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from nashcheck.games.normal_form import Game
from nashcheck.games.parametric import ParametricGame
from nashcheck.learners.flow import Flow, Values
from nashcheck.verify.stability.flow_analysis import analyse, analyse_equilibria
from nashcheck.verify.stability.result import Stability
from nashcheck.verify.stability.stochastic_system import StochasticSystem
from nashcheck.verify.stability.system import LocalSystem, System, sympy_tables


class Form(NamedTuple):
    """`system` takes a game, a flow and the parameters of each player who learns. `stages` is as `analyse`."""

    system: Callable[[Any, Flow, Sequence[Values]], LocalSystem]
    stages: Callable[..., Iterator[Stability]]


def _on_tables(game: Game, flow: Flow, values: Sequence[Values]) -> System:
    return System(sympy_tables(game.payoffs), flow, values)


def _on_formulas(game: ParametricGame, flow: Flow, values: Sequence[Values]) -> System:
    return System(game.payoffs, flow, values, game.domain)


FORMS = {
    "matrix": Form(_on_tables, analyse),
    "parametric": Form(_on_formulas, analyse),
    "stochastic": Form(StochasticSystem, analyse_equilibria),
}
