"""Profiles of a tree with a small NashConv. CFR+ is quick but need not converge, so the logit path takes turns too."""

import math
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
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
from nashcheck.verify.equilibria.first_answer import Method, rounded, take_turns
from nashcheck.verify.equilibria.solution import Findings
from nashcheck.verify.equilibria.trees.gaps import TreeGaps
from nashcheck.verify.equilibria.trees.logit_path import MOST_STEPS, AgentPath
from nashcheck.verify.equilibria.trees.plans import pass_cost

_MOST_ITERATIONS = 10**7
# CFR+ has stalled once it has run this many times as long as it took to last halve its NashConv, and this long.
_PATIENCE, _LEAST_ITERATIONS = 16, 1000
# The path's share of the work. A step of it costs as much as hundreds of those of CFR+.
_PATH_SHARE = 0.25


def rounded_behaviour(game: TreeGame, policy: Floats) -> Behaviour:
    return cast(Behaviour, game.layout.nest(rounded(game.layout.split(game.layout.behaviour(policy)))))


class TreeApproximator:
    """Gives the findings each record, and ends with the first that is proved to have a NashConv within `epsilon`."""

    def __init__(self, game: TreeGame, gaps: TreeGaps, epsilon: Fraction, findings: Findings, budget: Budget) -> None:
        self.game, self.gaps, self.epsilon, self.findings, self.budget = game, gaps, epsilon, findings, budget
        self._least, self._goal = math.inf, epsilon
        self._step_cost = 1 + len(game.sequence_form.outcomes) * len(game.players) ** 2 // 300

    def run(self) -> None:
        methods = [Method("CFR+", self._regret_matching()), Method("the agent logit path", self._path(), _PATH_SHARE)]
        with one_blas_thread, np.errstate(all="ignore"):
            take_turns(methods, self.findings, self.budget)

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
        # Setting it up is slow in a large tree, so it first waits for a turn that covers a few steps.
        for _ in range(10):
            self.budget.tick(pass_cost(self.game))
            yield
        path = AgentPath(self.game)
        with suppress(np.linalg.LinAlgError):
            for point in path.points(self.budget, MOST_STEPS):
                self._consider(self.game.layout.behaviour(path.policy(point)))
                yield
