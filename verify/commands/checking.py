"""The `check` command."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Unpack

from nashcheck.core.budget import Progress
from nashcheck.core.errors import unknown
from nashcheck.games.formats.policies.reading import load_policy
from nashcheck.games.loading import Changes, GameLike, load
from nashcheck.verify.equilibria.backends import backend_of, counts_backend
from nashcheck.verify.equilibria.check import Check
from nashcheck.verify.equilibria.gap_function import GAPS, Gap


def check(
    game: GameLike,
    profile: object,
    *,
    gap: Gap = "worst",
    settings: Mapping[str, object] | None = None,
    progress: Progress | None = None,
    **changes: Unpack[Changes],
) -> Check:
    """Each player's exact payoff, gap and best deviation at a profile.

    Parameters
    ----------
    game
        A game, a file or a name from `list`.
    profile
        A list of probabilities for each player; in a stochastic game, those by state name; in a tree, a list for each
        information set by its name. Or one policy in any way that `exploitability` takes: a file, JSON text, arrays,
        functions, an OpenSpiel policy or the word "uniform". In a `SymmetricGame`, one list is what everyone plays.
        In a repeated game, "grim-trigger", "tit-for-tat" or "win-stay-lose-shift", for all or in a list for each.
    gap
        In a stochastic game, "worst" asks for an equilibrium from every state, which is a Markov perfect one, and
        "start" for one from the game's start. Other games have only their start, so there it changes nothing.
    settings
        Values for the game's parameters.
    progress
        Is given a line of status about once a second.
    **changes
        `discount`, `horizon`, `memory`, `assume` and `layout`, as for `load`.

    Returns
    -------
    Check
        It holds if the profile is an equilibrium. If its exact values would be too long, as those of floats are in
        thousands of states, it is refused: `exploitability` has no such limit.

    Examples
    --------
    >>> result = check("rps", [[1, 0, 0], ["1/3", "1/3", "1/3"]])
    >>> result.nash_conv, result.deviations[1]
    (Fraction(1, 1), 'paper')
    """
    if gap not in GAPS:
        raise unknown("gap", gap, GAPS)
    game = load(game, settings=settings, **changes)
    backend = counts_backend(game) if game.form == "counts" else backend_of(game)
    found = load_policy(backend.game, profile)
    return replace(backend.check(found.profile(0), progress), gap=gap, notes=found.notes)
