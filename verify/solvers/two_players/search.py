"""The choice of method for a two-player game."""

from collections.abc import Iterable, Iterator

from nashcheck.core.watch import Watch
from nashcheck.games.normal_form import Game
from nashcheck.verify.solvers.dominance import pure_equilibria, undominated
from nashcheck.verify.solvers.solution import Findings
from nashcheck.verify.solvers.two_players.bimatrix import Bimatrix, Pair, spread, strategy
from nashcheck.verify.solvers.two_players.enumeration import extreme_equilibria, optimal_pairs
from nashcheck.verify.solvers.two_players.lemke_howson import exact_path, float_candidates
from nashcheck.verify.solvers.two_players.zero_sum import zero_sum_candidates

# From this many actions a side, enumeration may be cut short, so a quick search for one equilibrium comes first.
_LONG_SEARCH = 10
# Below this many cells, exact pivots finish before compiled code has loaded.
_WORTH_COMPILING = 900


def find_one(game: Game, findings: Findings, watch: Watch) -> None:
    if pure := pure_equilibria(game):
        findings.method = "best responses"
        findings.offer_pure(game, pure[0])
    elif game.is_constant_sum:
        findings.method = "linear programming"
        _first_accepted(game, findings, zero_sum_candidates(game, watch))
    else:
        findings.method = "Lemke-Howson"
        _first_accepted(game, findings, _paths(Bimatrix.of(game), watch))


def find_all(game: Game, findings: Findings, watch: Watch) -> None:
    bimatrix = Bimatrix.of(game)
    if game.is_constant_sum:
        findings.method = "linear programming, then the vertices of the optimal sets"
        pairs = optimal_pairs(bimatrix, _first_accepted(game, findings, zero_sum_candidates(game, watch)), watch)
    else:
        if min(game.shape) >= _LONG_SEARCH:
            find_one(game, findings, watch)
        findings.method = "vertex enumeration"
        rows, columns = undominated(game, watch)
        pairs = (
            (spread(x, rows, game.shape[0]), spread(y, columns, game.shape[1]))
            for x, y in extreme_equilibria(bimatrix.restricted(rows, columns), watch)
        )
    extreme = []
    for x, y in pairs:
        watch.tick(100 + 5 * sum(game.shape) + len(x) * len(y) // 4)
        extreme.append((strategy(x), strategy(y)))
        if not findings.offer(game, extreme[-1]):
            raise RuntimeError("the checker rejected an enumerated equilibrium; please report this game")
    # A first find need not be extreme.
    findings.equilibria = {profile: findings.equilibria[profile] for profile in extreme}
    findings.complete = True


def _paths(game: Bimatrix, watch: Watch) -> Iterator[Pair]:
    if len(game.mine) * len(game.theirs) > _WORTH_COMPILING:
        yield from float_candidates(game, watch)
    yield exact_path(game, watch)


def _first_accepted(game: Game, findings: Findings, candidates: Iterable[Pair]) -> Pair:
    for x, y in candidates:
        if findings.offer(game, (strategy(x), strategy(y))):
            return x, y
    raise RuntimeError("the checker rejected the result of an exact method; please report this game")
