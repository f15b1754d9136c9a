"""The `solve` command."""

from typing import Literal

from nashcheck.games.formats.files import PathLike, check_destination
from nashcheck.games.loading import GameLike, load
from nashcheck.verify.certificates.certificate import write_certificate
from nashcheck.verify.equilibria import two_player
from nashcheck.verify.equilibria.components import connected_components
from nashcheck.verify.equilibria.dominance import pure_equilibria
from nashcheck.verify.equilibria.solution import Findings, Solution
from nashcheck.verify.watch import Progress, TimeUpError, Watch


def solve(
    game: GameLike,
    *,
    one: bool = False,
    time_limit: float | None = None,
    certificate: PathLike | None = None,
    progress: Progress | None = None,
) -> Solution:
    """The game's equilibria, each accepted by an independent checker; with `one`, a single equilibrium.

    After `time_limit` seconds or on Ctrl-C, what was found is returned with `complete` false.

    >>> solution = solve("battle-of-the-sexes")
    >>> solution.complete, [str(equilibrium.profile[0][0]) for equilibrium in solution.equilibria]
    (True, ['1', '3/5', '0'])
    """
    game = load(game)
    if certificate is not None:
        check_destination(certificate, game.source)
    stopped: Literal["time limit", "interrupt"] | None = None
    watch, findings = Watch(time_limit, progress), Findings(game)
    watch.status = lambda: f"{findings.method}: {watch.work:,} steps, {len(findings.equilibria):,} equilibria so far"
    try:
        if len(game.players) != 2:
            findings.method = "best responses"
            for actions in pure_equilibria(game)[: 1 if one else None]:
                watch.tick()
                findings.offer_pure(actions)
            findings.notes.append("Only pure equilibria were searched for.")
        elif one:
            two_player.find_one(findings, watch)
        else:
            two_player.find_all(findings, watch)
    except TimeUpError:
        stopped = "time limit"
    except KeyboardInterrupt:
        stopped = "interrupt"

    profiles = sorted(findings.equilibria, reverse=True)
    equilibria = tuple(findings.equilibria[profile] for profile in profiles)
    two_players = len(game.players) == 2
    components = connected_components(profiles) if two_players else tuple((i,) for i in range(len(profiles)))
    value = equilibria[0].payoffs[0] if equilibria and two_players and game.is_constant_sum else None
    if certificate is not None and equilibria:
        write_certificate(game, equilibria, certificate)
    notes = tuple(findings.notes)
    return Solution(game, equilibria, findings.complete, components, findings.method, value, notes, stopped)
