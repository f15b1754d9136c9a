"""The logit path of a stochastic game, or of a matrix game as one state: policy ∝ prior × exp(-λ Ω)."""

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.verify.equilibria.path import LogitPath, PathJacobian, precision_at
from nashcheck.verify.equilibria.stochastic.equations import Guess, SlackEquations
from nashcheck.verify.equilibria.stochastic.newton import BlockSolver, NewtonSystem, leaders_of


class StationaryPath(LogitPath):
    """Its further unknowns are the values."""

    def __init__(self, equations: SlackEquations, log_prior: Floats) -> None:
        self.equations, self.log_prior, self.cost = equations, equations.arrays.log_softmax(log_prior), equations.cost

    def decode(self, point: Floats) -> Guess:
        return Guess(self.policy(point), point[self.equations.slots : -1], precision_at(point))

    def response(self, point: Floats) -> Floats:
        equations, policy = self.equations, self.policy(point)
        omega = equations.omega(policy, equations.values_of(policy))
        return equations.arrays.softmax(self.log_prior - precision_at(point) * omega)

    def _start(self) -> Floats:
        return np.concatenate([self.log_prior, self.equations.values_of(np.exp(self.log_prior)), [0]])

    def _linearised(self, point: Floats) -> PathJacobian:
        equations, arrays, slots = self.equations, self.equations.arrays, self.equations.slots
        policy, values, precision = self.decode(point)
        slack, leaders, ones = equations.slack(policy, values), leaders_of(equations, policy), np.ones(slots)
        drift = policy * slack.omega
        system = NewtonSystem(leaders, stretch=policy, own=ones, response=precision * ones, mix=policy, drift=drift)
        solver = BlockSolver(equations, slack, system)

        def against_leaders(by_slot: Floats, sums: Floats | float) -> Floats:
            differences = by_slot - by_slot[leaders][arrays.slot_block]
            differences[leaders] = sums
            return np.asarray(differences)

        def residual_at(point: Floats, omega: Floats | None = None) -> Floats:
            policy, values, precision = self.decode(point)
            omega = equations.omega(policy, values) if omega is None else omega
            logits = point[:slots] - self.log_prior + precision * omega
            by_slot = against_leaders(logits, arrays.block_sums(policy) - 1)
            return np.concatenate([by_slot, arrays.block_sums(policy * omega)])

        def solve(right: Floats) -> Floats:
            return solver.solve(right[:slots], right[slots:])

        by_time = np.concatenate([against_leaders((1 + precision) * slack.omega, 0), np.zeros(len(values))])
        return PathJacobian(residual_at(point, slack.omega), residual_at, by_time, solve, solver.sign)
