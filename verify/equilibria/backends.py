"""The back end of a game."""

from nashcheck.games.base import AnyGame
from nashcheck.games.forms import part_of
from nashcheck.games.loading import GameLike, load, load_matrix_game
from nashcheck.verify.equilibria.backend import Backend


def backend_of(game: GameLike) -> Backend[AnyGame]:
    game = load(game).in_numbers()
    backend: Backend[AnyGame] = part_of(game, "backend")(game)
    return backend


def counts_backend(game: AnyGame) -> Backend[AnyGame]:
    """For a symmetric game, even one that is given as a table."""
    from nashcheck.games.normal.counts import SymmetricGame

    counted = game if isinstance(game, SymmetricGame) else SymmetricGame.from_game(load_matrix_game(game, "counting"))
    return backend_of(counted)
