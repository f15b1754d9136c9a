"""Games in normal form whose payoffs are formulas in named parameters."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, cast

import numpy as np
import sympy

from nashcheck.core import limits
from nashcheck.core.arrays import Exact, frozen, is_list
from nashcheck.core.errors import InputError
from nashcheck.games.normal.game import Game, equal_under_symmetry
from nashcheck.games.parametric.expressions import ParsedFormula
from nashcheck.games.parametric.family import GameFamily
from nashcheck.games.parametric.parameters import Parameter, declared_parameters, read_formula


class ParametricGame(GameFamily[Game]):
    """An immutable family of games. `payoffs[k][a1]...[aN]` is what player k gets, as a sympy expression.

    Parameters
    ----------
    payoffs
        One array or sympy matrix for each player, of numbers, sympy expressions, or text such as "(V - C)/2".
    parameters
        For each name in the text: "positive", "real" or [low, high], both included. sympy's symbols need no entry.
    nonzero
        Expressions that are assumed not to vanish. Every denominator is added to them.
    assume
        Inequalities that the parameters are assumed to meet, such as "C > V" or ["0 < a < b"].
    players, actions, title, comment, notes
        As for `Game`.

    Examples
    --------
    >>> game = ParametricGame([[["a", 0], [0, 1]], [[1, 0], [0, "1/a"]]], {"a": "real"})
    >>> game.domain, game.at({"a": 2})
    (Ne(a, 0), <Game '', 2x2>)
    """

    form = "parametric"

    def __init__(
        self,
        payoffs: object,
        parameters: Mapping[str, object] | None = None,
        *,
        nonzero: Iterable[object] = (),
        assume: object = (),
        players: Iterable[object] | None = None,
        actions: Sequence[Iterable[object]] | None = None,
        title: str = "",
        comment: str = "",
        notes: Iterable[str] = (),
    ) -> None:
        known, cells = declared_parameters(parameters), _cells(payoffs)
        declared = dict(known)
        formulas = [
            _formula("payoffs" + "".join(f"[{i}]" for i in index), cell, known) for index, cell in np.ndenumerate(cells)
        ]
        # A game of numbers checks the names. Each of its payoffs is the index of the formula that replaces it.
        indices = np.arange(cells.size).reshape(cells.shape)
        named = Game(indices, players=players, actions=actions, title=title, comment=comment, notes=notes)
        divisors = [*nonzero, *(divisor for formula in formulas for divisor in formula.divisors)]
        table = named.with_entries(lambda index: formulas[int(index)].value)
        super().__init__(table, declared, nonzero=divisors, assume=assume)

    @cached_property
    def payoffs(self) -> Exact:
        return frozen(np.frompyfunc(sympy.S.One.__mul__, 1, 1)(self.formulas.payoffs))

    @property
    def actions(self) -> tuple[tuple[str, ...], ...]:
        return self.formulas.actions

    @property
    def comment(self) -> str:
        return self.formulas.comment

    @property
    def shape(self) -> tuple[int, ...]:
        """How many actions each player has."""
        return self.formulas.shape

    @cached_property
    def is_symmetric(self) -> bool:
        """For all values of the parameters."""
        pairs = equal_under_symmetry(self.payoffs)
        return len(set(self.shape)) == 1 and all(sympy.cancel(gap) == 0 for a, b in pairs for gap in (a - b).flat)

    def at(self, values: Mapping[str, object]) -> "Game | ParametricGame":
        """The game with these values for some parameters. Once all have one, it is a `Game`."""
        return cast("Game | ParametricGame", super().at(values))

    def __repr__(self) -> str:
        return f"<ParametricGame {self.title!r}, {'x'.join(map(str, self.shape))}, in {', '.join(self.parameters)}>"


def from_matrices(given: Any) -> Game | ParametricGame:
    """One sympy matrix is a symmetric game, and a pair has each player's payoffs."""
    matrices = [given, given.T] if isinstance(given, sympy.MatrixBase) else list(map(sympy.Matrix, given))
    if len(matrices) != 2 or matrices[0].shape != matrices[1].shape:
        raise InputError("give one square sympy matrix for a symmetric game, or two matrices of one shape.")
    return ParametricGame(matrices).at({})


def _cells(payoffs: object) -> Exact:
    tables = [t.tolist() if isinstance(t, sympy.MatrixBase) else t for t in payoffs] if is_list(payoffs) else []
    try:
        cells = np.array(tables, dtype=object)
    except ValueError:
        cells = np.zeros(0)
    if cells.ndim < 2 or cells.ndim != len(cells) + 1 or not cells.size:
        raise InputError("payoffs: give an array for each player, all of one shape, with an axis for each player.")
    if cells.size > limits.FORMULAS:
        raise InputError(f"a game with parameters is limited to {limits.FORMULAS:,} payoffs. Use a smaller game.")
    return cells


def _formula(place: str, cell: object, known: dict[str, Parameter]) -> ParsedFormula:
    try:
        return read_formula(cell, known)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
