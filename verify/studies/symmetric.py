"""The symmetric equilibria of a symmetric game."""

from dataclasses import replace
from typing import cast

from nashcheck.core.errors import InputError
from nashcheck.games.layout import Profile
from nashcheck.games.loading import GameLike, load_matrix_game
from nashcheck.verify.solvers.solution import Solution, is_symmetric
from nashcheck.verify.solvers.two_players.components import connected_components
from nashcheck.verify.studies.solving import solve


def symmetric_equilibria(game: GameLike, *, time_limit: float | None = None) -> Solution:
    """Those equilibria of `solve` in which everyone plays the same strategy; for two players, the extreme ones.

    Parameters
    ----------
    game
        A symmetric game, a file or a name from `list`.
    time_limit
        As for `solve`.

    Returns
    -------
    Solution

    Examples
    --------
    >>> [str(e.profile[0][0]) for e in symmetric_equilibria("hawk-dove").equilibria]
    ['1/2']
    """
    game = load_matrix_game(game, "symmetric equilibria")
    if not game.is_symmetric:
        raise InputError("the game is not symmetric. Build one with Game.symmetric.")
    solution = solve(game, time_limit=time_limit)
    kept = tuple(filter(is_symmetric, solution.equilibria))
    components: tuple[tuple[int, ...], ...] = tuple((index,) for index in range(len(kept)))
    if len(game.shape) == 2:
        # The segment between two is symmetric and in equilibrium exactly when each is a best response to the other.
        pairs, own = {e.profile for e in solution.equilibria}, [cast(Profile, e.profile)[0] for e in kept]
        links = [(x, x) for x in own] + [(x, y) for x in own for y in own if (x, y) in pairs]
        components = tuple(tuple(i for i in members if i < len(own)) for members in connected_components(links))
    notes = (*solution.notes, "Only symmetric equilibria are listed.")
    return replace(solution, equilibria=kept, components=components, notes=notes)
