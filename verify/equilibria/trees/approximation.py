"""Profiles of a tree with a small NashConv. CFR+ is quick but need not converge, so the logit path follows it."""

import math
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.budget import Budget
from nashcheck.core.process_state import one_blas_thread
from nashcheck.games.trees.floats import FloatBehaviour, nine_decimals
from nashcheck.games.trees.game import TreeGame
from nashcheck.learners.catalogue import LEARNERS
from nashcheck.learners.interface import Options
from nashcheck.verify.certificates.arrays.tree_bound import certify_in_floats
from nashcheck.verify.certificates.behaviour import certify_approximately
from nashcheck.verify.certificates.equilibrium import Equilibrium
from nashcheck.verify.equilibria.solution import Findings
from nashcheck.verify.equilibria.trees.gaps import TreeGaps
from nashcheck.verify.equilibria.trees.logit_path import MOST_STEPS, AgentPath
from nashcheck.verify.equilibria.trees.plans import pass_cost

_MOST_ITERATIONS = 10**7
# Past so many nodes, a proof in fractions takes over a second, so one in floats is tried first.
_QUICK_IN_FRACTIONS = 100_000
# Of the usual payoffs. CFR+ takes some hundreds of iterations to get there in poker and Liar's Dice.
_USUAL_SHARE = Fraction(1, 1000)
# CFR+ has stalled once it has run this many times as long as it took to last halve its NashConv, and this long.
_PATIENCE, _LEAST_ITERATIONS = 16, 1000


@np.errstate(over="ignore")
def usual_epsilon(game: TreeGame) -> Fraction:
    """A power of ten, from how far a payoff usually is from its player's median. Ruinous ones have no say in that."""
    form, spreads = game.sequence_form, []
    for paid in form.ends.paid:
        payoffs = paid.floats()[form.codes[form.ends.nodes]]
        distances = abs(payoffs - np.quantile(payoffs, 1 / 2, method="lower"))
        spreads += [np.median(distances[distances > 0])] if distances.any() else []
    return Fraction(10) ** math.floor(math.log10(max(spreads, default=1))) * _USUAL_SHARE


class TreeApproximator:
    """Gives the findings each record, and ends with the first that is proved to have a NashConv within `epsilon`."""

    def __init__(self, game: TreeGame, gaps: TreeGaps, epsilon: Fraction, findings: Findings, budget: Budget) -> None:
        self.game, self.gaps, self.epsilon, self.findings, self.budget = game, gaps, epsilon, findings, budget
        self._least, self._goal = math.inf, epsilon
        self._step_cost = 1 + len(game.sequence_form.ends.nodes) * len(game.players) ** 2 // 300

    def run(self) -> None:
        with one_blas_thread, np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
            for _ in chain(self._regret_matching(), () if self.game.is_large else self._path()):
                if self.findings.equilibria:
                    return

    def _consider(self, policy: Floats) -> float:
        self.budget.tick(200 + 5 * self._step_cost)
        if (nash_conv := float(self.gaps.gaps(policy[:, None]).sum())) < self._least:
            self._least = nash_conv
            self.findings.come_closer([policy])
            if nash_conv < self._goal and not self.findings.equilibria:
                if found := self._certified(nine_decimals(self.game.layout, policy)):
                    self.findings.keep(found, 0)
                self._goal = Fraction(nash_conv) / 2  # In case rounding cost too much.
        return nash_conv

    def _certified(self, policy: Floats) -> Equilibrium | None:
        is_dear = self.game.is_large or len(self.game.codes) > _QUICK_IN_FRACTIONS
        found = certify_in_floats(self.game, policy, self.epsilon) if is_dear else None
        if found or self.game.is_large:
            return found
        profile = dict(FloatBehaviour.of(self.game.layout, policy))
        return certify_approximately(self.game, profile, self.epsilon, self.budget)

    def _regret_matching(self) -> Iterator[None]:
        """CFR+ (Tammelin, 2014). Where interests are not opposed, its last policy is often better than its average."""
        game, done, record, record_step = self.game, 0, math.inf, 0
        experiment = LEARNERS["cfr-plus"].prepare(
            game, Options(start=game.layout.behaviour(np.zeros(game.layout.starts[-1])))
        )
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
