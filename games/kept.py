"""What is built for a game is built once, and goes when the game does."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

G = TypeVar("G")
T = TypeVar("T")


class _Store(dict[object, Any]):
    """It lies in its game, so what it holds may refer to that. A copy of the game starts with none of it."""

    owner: object = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Store, ()


def once_per_game(build: Callable[[G], T]) -> Callable[[G], T]:
    """For a function of a game alone. Its callers share the result, so they must not change it."""

    @wraps(build)
    def kept(game: G) -> T:
        store = vars(game).get("_kept")
        if store is None or store.owner is not game:
            store = vars(game)["_kept"] = _Store()
            store.owner = game
        if build not in store:
            store[build] = build(game)
        return cast(T, store[build])

    return kept
