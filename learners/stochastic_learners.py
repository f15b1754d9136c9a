"""The parameters and the starting state of each learner in the compiled kernels."""

from typing import Any

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.errors import InputError
from nashcheck.learners.model_free import Advance, ModelFreeExperiment


class RlArne(ModelFreeExperiment):
    raw_rewards = True
    own_td = False

    def configure(self) -> None:
        if self.arrays.game.discount is not None:
            raise InputError(f"{self.learner.name} is for average rewards, and this game has a discount. Remove it.")
        names = ("value_step", "rho_step", "step")
        rows = [[0.0] * 3 if self.parameters[name].lower() == "paper" else self.schedule_row(name) for name in names]
        direct = self.word("rho", "printed", "direct") == "direct"
        self._constants: Any = (np.array(rows), self.number("sharpness"), direct, self.own_td)

    def begin(self, logits: Floats, policy: Floats, values: Floats) -> Advance:
        from nashcheck.learners.stochastic_kernels import rl_arne

        players = self.arrays.players
        own: Any = (np.zeros((1, len(policy))), np.zeros(self.arrays.states), np.zeros(players, int), np.zeros(players))
        return lambda done, state, draws: rl_arne(
            self.world, done, state, draws, policy, values, *own, *self._constants
        )


class RlArneOwnTd(RlArne):
    own_td = True


class NashR(ModelFreeExperiment):
    def configure(self) -> None:
        if self.arrays.players != 2:
            raise InputError("nash-r needs two players. For other numbers, try anchored-actor-critic.")
        self._schedules = np.array([self.schedule_row(name) for name in ("step", "rho_step", "exploration")])

    def begin(self, logits: Floats, policy: Floats, values: Floats) -> Advance:
        from nashcheck.learners.nash_r_kernel import nash_r

        arrays, width = self.arrays, int(self.arrays.sizes.max()) + 1
        # The stage games start with the random start's preferences, faintly, which decides their first equilibria.
        table = 1e-3 * logits[arrays.joint_slots]
        own: Any = (
            policy.copy(),
            np.zeros(arrays.states),
            np.zeros(2, int),
            self._schedules,
            table,
            np.zeros(len(table)),
        )
        scratch: Any = (np.zeros((3, width, width)), np.zeros((2, 2 * width), int))
        return lambda done, state, draws: nash_r(self.world, done, state, draws, policy, values, *own, *scratch)


class AnchoredActorCritic(ModelFreeExperiment):
    def configure(self) -> None:
        names = ("value_step", "rho_step", "step", "exploration", "advantage_step")
        schedules = np.array(list(map(self.schedule_row, names)))
        self._constants: Any = (schedules, self.number("alpha"), self.number("beta"), self.number("reach"))

    def begin(self, logits: Floats, policy: Floats, values: Floats) -> Advance:
        from nashcheck.learners.stochastic_kernels import anchored_actor_critic as advance

        memory = np.vstack([logits, policy, np.zeros((4, len(policy)))])
        own: Any = (memory, np.zeros(self.arrays.states), np.zeros(self.arrays.players, int), *self._constants)
        return lambda done, state, draws: advance(self.world, done, state, draws, policy, values, *own)
