"""The back end of each form of game."""

from pkgutil import resolve_name

from nashcheck.games.base import AnyGame
from nashcheck.games.loading import GameLike, load
from nashcheck.verify.backends.backend import Backend

# By name, so that a command loads only the solvers that it needs.
BACKENDS = {
    "matrix": "nashcheck.verify.backends.matrix:MatrixBackend",
    "stochastic": "nashcheck.verify.backends.stochastic:StochasticBackend",
}


def backend_of(game: GameLike) -> Backend[AnyGame]:
    game = load(game).in_numbers()
    backend: Backend[AnyGame] = resolve_name(BACKENDS[game.form])(game)
    return backend
