"""The back end of each form of game."""

from pkgutil import resolve_name
from typing import cast

from nashcheck.games.base import AnyGame
from nashcheck.games.loading import GameLike, load, load_matrix_game
from nashcheck.verify.backends.backend import Backend

# By name, so that a command loads only the solvers that it needs.
BACKENDS = {
    "matrix": "nashcheck.verify.backends.matrix:MatrixBackend",
    "stochastic": "nashcheck.verify.backends.stochastic:StochasticBackend",
    "tree": "nashcheck.verify.backends.tree:TreeBackend",
}


def backend_of(game: GameLike) -> Backend[AnyGame]:
    game = load(game).in_numbers()
    backend: Backend[AnyGame] = resolve_name(BACKENDS[game.form])(game)
    return backend


def counts_backend(game: AnyGame) -> Backend[AnyGame]:
    """For a symmetric game. It is not in the table, as it serves only `solve(symmetric=True)` and `check`."""
    from nashcheck.games.counts import SymmetricGame
    from nashcheck.verify.backends.counts import CountsBackend

    counted = game if isinstance(game, SymmetricGame) else SymmetricGame.from_game(load_matrix_game(game, "counting"))
    return cast(Backend[AnyGame], CountsBackend(counted))
