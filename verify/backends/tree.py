"""The back end of games in extensive form."""

from functools import cached_property

from nashcheck.core.watch import Progress, Watch
from nashcheck.games.tree import TreeGame
from nashcheck.verify.backends.backend import Backend
from nashcheck.verify.backends.check import Check, temptations
from nashcheck.verify.backends.meter import Meter
from nashcheck.verify.certificates.tree import responses
from nashcheck.verify.solvers.solution import Findings


class TreeBackend(Backend[TreeGame]):
    def search(self, findings: Findings, watch: Watch, *, one: bool, starts: int) -> None:
        raise NotImplementedError

    def check(self, profile: object, progress: Progress | None = None) -> Check:
        game, exact = self.game, self.game.profile(profile)
        found, sets = responses(game.nodes, len(game.players), exact), game.information_sets
        deviations: list[dict[str, str]] = [{} for _ in game.players]
        for player, name, actions in sets:
            deviations[player][name] = actions[found[player].best[name]]
        tempting = temptations(game.layout, list(exact.values()), [found[k].values[name] for k, name, _ in sets])
        payoffs, gaps = tuple(each.payoff for each in found), tuple(each.gap for each in found)
        return Check(game, exact, payoffs, gaps, start_gaps=gaps, deviations=tuple(deviations), temptations=tempting)

    @cached_property
    def meter(self) -> Meter:
        raise NotImplementedError
