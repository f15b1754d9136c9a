"""The `check` command."""

from nashcheck.games.formats.profile import load_profile
from nashcheck.games.loading import GameLike
from nashcheck.verify.backends.check import Check
from nashcheck.verify.backends.table import backend_of


def check(game: GameLike, profile: object) -> Check:
    """Each player's exact payoff, gap and best deviation at a profile.

    Parameters
    ----------
    game
        A game, a file or a name from `list`.
    profile
        A list of probabilities for each player; in a stochastic game, those by state name. Also as JSON text or a file,
        or the word "uniform".

    Returns
    -------
    Check
        It holds if the profile is an equilibrium.

    Examples
    --------
    >>> result = check("rps", [[1, 0, 0], ["1/3", "1/3", "1/3"]])
    >>> result.nash_conv, result.deviations[1]
    (Fraction(1, 1), 'paper')
    """
    backend = backend_of(game)
    return backend.check(load_profile(backend.game, profile))
