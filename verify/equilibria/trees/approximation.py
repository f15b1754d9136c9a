"""Profiles of a tree with a small NashConv. CFR+ is quick but need not converge, so the logit path follows it."""

import math
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain
from typing import cast

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.budget import Budget
from nashcheck.core.process_state import one_blas_thread
from nashcheck.games.layout import Behaviour
from nashcheck.games.trees.game import TreeGame
from nashcheck.learners.catalogue import LEARNERS
from nashcheck.learners.interface import Options
from nashcheck.verify.certificates.behaviour import certify_approximately
from nashcheck.verify.equilibria.first_answer import rounded
from nashcheck.verify.equilibria.solution import Findings
from nashcheck.verify.equilibria.trees.gaps import TreeGaps
from nashcheck.verify.equilibria.trees.logit_path import MOST_STEPS, AgentPath
from nashcheck.verify.equilibria.trees.plans import pass_cost

_MOST_ITERATIONS = 10**7
# CFR+ has stalled once it has run this many times as long as it took to last halve its NashConv, and this long.
_PATIENCE, _LEAST_ITERATIONS = 16, 1000


def rounded_behaviour(game: TreeGame, policy: Floats) -> Behaviour:
    return cast(Behaviour, game.layout.nest(rounded(game.layout.split(game.layout.behaviour(policy)))))


class TreeApproximator:
    """Gives the findings each record, and ends with the first that is proved to have a NashConv within `epsilon`."""

    def __init__(self, game: TreeGame, gaps: TreeGaps, epsilon: Fraction, findings: Findings, budget: Budget) -> None:
        self.game, self.gaps, self.epsilon, self.findings, self.budget = game, gaps, epsilon, findings, budget
        self._least, self._goal = math.inf, epsilon
        self._step_cost = 1 + len(game.sequence_form.ends.nodes) * len(game.players) ** 2 // 300

    def run(self) -> None:
        with one_blas_thread, np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
            for _ in chain(self._regret_matching(), self._path()):
                if self.findings.equilibria:
                    return

    def _consider(self, policy: Floats) -> float:
        self.budget.tick(200 + 5 * self._step_cost)
        if (nash_conv := float(self.gaps.gaps(policy[:, None]).sum())) < self._least:
            self._least = nash_conv
            self.findings.come_closer([policy])
            if nash_conv < self._goal and not self.findings.equilibria:
                profile = rounded_behaviour(self.game, policy)
                if found := certify_approximately(self.game, profile, self.epsilon, self.budget):
                    self.findings.keep(found, 0)
                self._goal = Fraction(nash_conv) / 2  # In case rounding cost too much.
        return nash_conv

    def _regret_matching(self) -> Iterator[None]:
        """CFR+ (Tammelin, 2014). Where interests are not opposed, its last policy is often better than its average."""
        game, done, record, record_step = self.game, 0, math.inf, 0
        experiment = LEARNERS["cfr-plus"].prepare(game, Options(start=game.layout.flat(game.uniform())))
        for stretch in experiment.play(0, _MOST_ITERATIONS):
            step = int(stretch.steps[-1])
            self.budget.work += step - done
            self.budget.tick((step - done) * self._step_cost)
            latest = [columns[:, -1] for columns in (stretch.averages, stretch.policies) if columns is not None]
            if (nash_conv := min(map(self._consider, latest))) < record / 2:
                record, record_step = nash_conv, step
            yield
            if (done := step) > _PATIENCE * max(record_step, _LEAST_ITERATIONS):
                return

    def _path(self) -> Iterator[None]:
        self.findings.method = "the agent logit path"
        self.budget.tick(pass_cost(self.game))
        path = AgentPath(self.game)
        for point in path.points(self.budget, MOST_STEPS):
            self._consider(self.game.layout.behaviour(path.policy(point)))
            yield
