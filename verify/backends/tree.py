"""The back end of games in extensive form."""

from fractions import Fraction
from functools import cached_property

from nashcheck.core.watch import Progress, Watch
from nashcheck.games.sequence_form import NO_MOVE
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
        # A counterfactual value times the player's own chance of playing toward the set is a part of their payoff.
        plan, values = list[Fraction](), []
        for (player, name, _), before in zip(sets, game.sequence_form.before, strict=True):
            reach = Fraction(1) if before == NO_MOVE else plan[before]
            plan += [reach * chance for chance in exact[name]]
            values.append([reach * value for value in found[player].values[name]])
        tempting = temptations(game.layout, list(exact.values()), values)
        payoffs, gaps = tuple(each.payoff for each in found), tuple(each.gap for each in found)
        return Check(game, exact, payoffs, gaps, start_gaps=gaps, deviations=tuple(deviations), temptations=tempting)

    @cached_property
    def meter(self) -> Meter:
        from nashcheck.verify.backends.tree_meter import TreeMeter  # It loads numba.

        return TreeMeter(self.game)
