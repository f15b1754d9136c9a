"""The `solve` command."""

from typing import Literal

from nashcheck.core.errors import InputError
from nashcheck.core.files import PathLike, check_destination
from nashcheck.core.numbers import whole_number
from nashcheck.core.watch import Progress, TimeUpError, Watch
from nashcheck.games.loading import GameLike, load
from nashcheck.games.normal_form import Game
from nashcheck.games.stochastic import StochasticGame
from nashcheck.games.unichain import chain_structure
from nashcheck.verify.certificates.certificate import write_certificate
from nashcheck.verify.certificates.equilibrium import Equilibrium
from nashcheck.verify.solvers.solution import Findings, Solution
from nashcheck.verify.solvers.two_players import search as two_player
from nashcheck.verify.solvers.two_players.components import connected_components


def solve(
    game: GameLike,
    *,
    one: bool = False,
    starts: int = 1,
    time_limit: float | None = None,
    certificate: PathLike | None = None,
    progress: Progress | None = None,
) -> Solution:
    """The game's equilibria, each accepted by an independent checker; with `one`, a single equilibrium.

    A stochastic game gets one stationary equilibrium from each of `starts` priors, and the list is never complete.
    After `time_limit` seconds or on Ctrl-C, what was found is returned with `complete` false.

    >>> solution = solve("battle-of-the-sexes")
    >>> solution.complete, [str(equilibrium.profile[0][0]) for equilibrium in solution.equilibria]
    (True, ['1', '3/5', '0'])
    """
    game, starts = load(game), whole_number("starts", starts, 1, 10_000)
    if certificate is not None:
        check_destination(certificate, game.source)
    stopped: Literal["time limit", "interrupt"] | None = None
    watch, findings = Watch(time_limit, progress), Findings()
    watch.status = lambda: f"{findings.method}: {watch.work:,} steps, {len(findings.equilibria):,} equilibria so far"
    try:
        if isinstance(game, StochasticGame):
            _search_stochastic(game, findings, 1 if one else starts, watch)
        else:
            _search_matrix(game, findings, one, watch)
    except TimeUpError:
        stopped = "time limit"
    except KeyboardInterrupt:
        stopped = "interrupt"

    equilibria = tuple(findings.equilibria.values())
    if isinstance(game, Game) and len(equilibria) > 1:
        equilibria = tuple(sorted(equilibria, key=_order))
    components: tuple[tuple[int, ...], ...] = tuple((index,) for index in range(len(equilibria)))
    value = None
    if isinstance(game, Game) and len(game.players) == 2:
        components = connected_components([equilibrium.profile for equilibrium in equilibria])
        value = equilibria[0].payoffs[0] if equilibria and game.is_constant_sum else None
    elif isinstance(game, Game) and len(game.players) == 1:
        components = (tuple(range(len(equilibria))),)
    if certificate is not None and equilibria:
        write_certificate(game, equilibria, certificate)
    notes, arguments = tuple(findings.notes), ("--one",) * one + ("--starts", str(starts)) * (starts > 1)
    return Solution(
        game,
        equilibria,
        findings.complete,
        components,
        findings.method,
        value,
        notes,
        stopped,
        arguments,
        tuple(findings.continua),
    )


def _search_matrix(game: Game, findings: Findings, one: bool, watch: Watch) -> None:
    if len(game.players) == 2:
        (two_player.find_one if one else two_player.find_all)(game, findings, watch)
    else:
        from nashcheck.verify.solvers.many_players import search

        (search.find_one if one else search.find_all)(game, findings, watch)


def _order(equilibrium: Equilibrium) -> list[float]:
    return [-float(p) for row in equilibrium.profile for p in row]


def _search_stochastic(game: StochasticGame, findings: Findings, starts: int, watch: Watch) -> None:
    from nashcheck.verify.solvers.stochastic.search import equilibria

    if game.discount is None:
        structure = chain_structure(game)
        if structure.verdict == "multichain":
            raise InputError(
                f"{structure} For average rewards the solver needs that, as such a game may have no stationary "
                "equilibrium. Give it a discount, "
                'with --discount 19/20 or "discount": "19/20" in its file.'
            )
        findings.notes.append(str(structure))
    findings.method = "the logit path and the Sobel/Filar program"
    for index, equilibrium in enumerate(equilibria(game, starts, watch)):
        findings.equilibria[index] = equilibrium
