"""The back end of games in normal form."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from nashcheck.core.arrays import Floats, to_floats
from nashcheck.core.watch import Progress, Watch
from nashcheck.games.normal_form import Game
from nashcheck.verify.backends.backend import Backend
from nashcheck.verify.backends.check import Check
from nashcheck.verify.backends.meter import Meter
from nashcheck.verify.certificates.equilibrium import standings_in
from nashcheck.verify.solvers.solution import Findings, Solution
from nashcheck.verify.solvers.two_players import search as two_players
from nashcheck.verify.solvers.two_players.components import connected_components

# Past these sizes a list of all equilibria takes longer than a survey has, so it asks for one.
_MOST_SURVEYED_ACTIONS = 16
_MOST_SURVEYED_UNKNOWNS = 6


class MatrixBackend(Backend[Game]):
    def search(self, findings: Findings, watch: Watch, *, one: bool, starts: int) -> None:
        if len(self.game.players) == 2:
            (two_players.find_one if one else two_players.find_all)(self.game, findings, watch)
        else:
            from nashcheck.verify.solvers.many_players import search

            (search.find_one if one else search.find_all)(self.game, findings, watch)

    def arranged(self, solution: Solution) -> Solution:
        game, found = self.game, solution.equilibria
        if len(found) > 1:
            found = tuple(sorted(found, key=lambda each: (-game.layout.flat(each.profile)).tolist()))
        components, value = solution.components, None
        if len(game.players) == 2:
            components = connected_components(replace(solution, equilibria=found).profiles)
            value = found[0].payoffs[0] if found and game.is_constant_sum else None
        elif len(game.players) == 1:
            components = (tuple(range(len(found))),)
        return replace(solution, equilibria=found, components=components, value=value)

    def survey(self, progress: Progress | None) -> Solution:
        shape = self.game.shape
        if len(shape) == 2:
            too_large = min(shape) > _MOST_SURVEYED_ACTIONS and not self.game.is_constant_sum
        else:
            too_large = len(shape) > 2 and sum(shape) - len(shape) > _MOST_SURVEYED_UNKNOWNS
        return self.solve(one=too_large, time_limit=self.survey_seconds, progress=progress)

    def check(self, profile: object) -> Check:
        game, exact = self.game, self.game.profile(profile)
        payoffs, gaps, best = zip(*standings_in(game, exact), strict=True)
        return Check(game, exact, payoffs, gaps, tuple(names[a] for names, a in zip(game.actions, best, strict=True)))

    @cached_property
    def meter(self) -> "MatrixMeter":
        return MatrixMeter(self.game)


def joint_chances(strategies: Sequence[Floats]) -> Floats:
    """The chance of each joint action, column by column."""
    joint, *rest = strategies
    for x in rest:
        joint = (joint[:, None] * x).reshape(-1, x.shape[1])
    return joint


class MatrixMeter(Meter):
    """`tables[k]` has a row for each of player k's actions, as shares of the range."""

    def __init__(self, game: Game) -> None:
        super().__init__(game.layout, game.ranges)
        self.tables = [
            np.moveaxis(to_floats(table, size), k, 0).reshape(game.shape[k], -1)
            for k, (table, size) in enumerate(zip(game.advantages, game.ranges, strict=True))
        ]

    def _shares(self, strategies: list[Floats], k: int) -> Floats:
        joint = joint_chances(strategies[:k] + strategies[k + 1 :] or [np.ones((1, strategies[k].shape[1]))])
        # einsum, unlike a BLAS product, starts no threads of its own.
        return np.einsum("ij,jt->it", self.tables[k], joint) if self.tables[k].size < 400 else self.tables[k] @ joint

    def action_values(self, policies: Floats) -> Floats:
        strategies = self.layout.split(policies)
        return np.vstack([self._shares(strategies, k) * size for k, size in enumerate(self.ranges)])

    def gaps(self, policies: Floats) -> Floats:
        strategies = self.layout.split(policies)
        pairs = ((x, self._shares(strategies, k)) for k, x in enumerate(strategies))
        return np.array([np.einsum("it,it->t", x, u.max(axis=0) - u) for x, u in pairs])
