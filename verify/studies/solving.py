"""The `solve` command."""

from nashcheck.core.destinations import check_destination, keeping
from nashcheck.core.files import PathLike
from nashcheck.core.numbers import whole_number
from nashcheck.core.watch import Progress, Watch
from nashcheck.games.loading import GameLike
from nashcheck.verify.backends.table import backend_of
from nashcheck.verify.certificates.certificate import CERTIFICATE, write_certificate
from nashcheck.verify.solvers.solution import Solution


def solve(
    game: GameLike,
    *,
    one: bool = False,
    starts: int = 1,
    time_limit: float | None = None,
    certificate: PathLike | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> Solution:
    """The game's equilibria, each accepted by an independent checker.

    Parameters
    ----------
    game
        A game, a file or a name from `list`.
    one
        Find a single equilibrium, which is far quicker in a large game.
    starts
        A stochastic game gets one stationary equilibrium from each of this many priors, and never a complete list.
    time_limit
        After this many seconds, as on Ctrl-C, what was found is returned with `complete` false.
    certificate
        A file to write, which `recheck` validates.
        If writing it fails after the work, the result is returned with a `NotSavedWarning`.
    force
        Lets `certificate` replace a file that is not a certificate from nashcheck.
    progress
        Is given a line of status about once a second.

    Returns
    -------
    Solution
        It holds if an equilibrium was found and the search was not cut short.

    Examples
    --------
    >>> solution = solve("battle-of-the-sexes")
    >>> solution.complete, [str(equilibrium.profile[0][0]) for equilibrium in solution.equilibria]
    (True, ['1', '3/5', '0'])
    """
    backend, starts = backend_of(game), whole_number("starts", starts, 1, 10_000)
    if certificate is not None:
        check_destination(certificate, CERTIFICATE, [backend.game.source], force=force)
    solution = backend.solve(one=one, starts=starts, time_limit=time_limit, progress=progress)
    if certificate is not None and solution.equilibria:
        with keeping(solution):
            write_certificate(backend.game, [found.claim for found in solution.equilibria], certificate)
    return solution


def solve_within(game: GameLike, watch: Watch) -> Solution:
    """The equilibria that a study finds with its share of time or work. Ctrl-C is left for the study to handle."""
    solution = backend_of(game).solve_within(watch)
    if solution.stopped == "interrupt":
        raise KeyboardInterrupt
    return solution
