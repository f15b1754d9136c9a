"""What the package `plain` is given from here: a loaded game in its types, and NumPy for a large inverse."""

from typing import cast

import numpy as np

from nashcheck.games.base import AnyGame
from nashcheck.games.forms import part_of
from nashcheck.games.normal.counts import SymmetricGame
from nashcheck.games.normal.game import Game
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.games.trees.game import TreeGame
from nashcheck.verify.certificates.plain.enclosure import Sparse, inverse_norms
from nashcheck.verify.certificates.plain.reading import Counts, Matrix, PlainGame, PlainState, Stochastic, Table, Tree

# Up to this size, elimination in Python takes a few milliseconds.
_FEW_UNKNOWNS = 30


def plain_game(game: AnyGame) -> PlainGame:
    """It shares the game's numbers."""
    return cast(PlainGame, part_of(game, "plain")(game))


def plain_matrix(game: Game) -> Matrix:
    return Matrix(game.players, game.shape, [table.ravel() for table in game.payoffs])


def plain_counts(game: SymmetricGame) -> Counts:
    return Counts(game.players, cast(Table, game.payoffs))


def plain_tree(game: TreeGame) -> Tree:
    game.sequence_form.refuse_large()
    return Tree(game.players, game.nodes)


def plain_stochastic(game: StochasticGame) -> Stochastic:
    return Stochastic(game.players, plain_states(game), game.discount, game.start)


def plain_states(game: StochasticGame) -> list[PlainState]:
    return [PlainState(state.name, state.shape, state.expected_rewards, state.outcomes) for state in game.states]


def fast_inverse_norms(matrix: Sparse, most_unknowns: int = 9000) -> tuple[list[float], list[float]]:
    """As `inverse_norms`. The default size takes a minute and 2 GB."""
    if len(matrix) <= _FEW_UNKNOWNS:
        return inverse_norms(matrix)
    if len(matrix) > most_unknowns:
        raise ArithmeticError("the matrix is too large")
    dense = np.zeros((len(matrix), len(matrix)))
    for row, entries in zip(dense, matrix, strict=True):
        row[list(entries)] = list(entries.values())
    try:
        inverse = np.linalg.inv(dense)
    except np.linalg.LinAlgError:
        raise ArithmeticError("the matrix is singular") from None
    with np.errstate(all="ignore"):
        product = inverse @ dense
        product[np.diag_indices(len(dense))] -= 1
        return abs(inverse).sum(axis=1).tolist(), abs(product).sum(axis=1).tolist()
