"""The parameters and the starting state of each learner in the compiled kernels."""

from collections.abc import Callable

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.errors import InputError
from nashcheck.learners.choices import MOST_SPREAD
from nashcheck.learners.model_free import ModelFreeExperiment


class RlArne(ModelFreeExperiment):
    raw_rewards = True
    own_td = False

    def configure(self) -> None:
        if not self.arrays.game.criterion.averages:
            raise InputError(f"{self.learner.name} is for average rewards, and this game has a discount. Remove it.")
        names = ("value_step", "rho_step", "step")
        rows = [[0.0] * 3 if self.parameters[name].lower() == "paper" else self.schedule_row(name) for name in names]
        direct = self.word("rho", "printed", "direct") == "direct"
        self._constants = (np.array(rows), self.number("sharpness"), direct, self.own_td)

    def begin(self, logits: Floats, policy: Floats) -> tuple[Callable[..., int], tuple[object, ...]]:
        from nashcheck.learners.stochastic_kernels import rl_arne

        players = self.arrays.players
        own = (np.zeros((1, len(policy))), np.zeros(self.arrays.states), np.zeros(players, int), np.zeros(players))
        return rl_arne, (*own, *self._constants)


class RlArneOwnTd(RlArne):
    own_td = True


class NashR(ModelFreeExperiment):
    def configure(self) -> None:
        if self.arrays.players != 2:
            raise InputError("nash-r needs two players. For other numbers, try anchored-actor-critic.")
        self._schedules = np.array([self.schedule_row(name) for name in ("step", "rho_step", "exploration")])

    def begin(self, logits: Floats, policy: Floats) -> tuple[Callable[..., int], tuple[object, ...]]:
        from nashcheck.learners.nash_r_kernel import nash_r

        arrays, width = self.arrays, int(self.arrays.sizes.max()) + 1
        # The stage games start with the random start's preferences, faintly, which decides their first equilibria.
        table = 1e-3 * np.maximum(logits, -MOST_SPREAD)[arrays.joint_slots]
        visits, cell_visits = np.zeros(arrays.states), np.zeros(len(table))
        own = (policy.copy(), visits, np.zeros(2, int), self._schedules, table, cell_visits)
        scratch = (np.zeros((3, width, width)), np.zeros((2, 2 * width), int))
        return nash_r, (*own, *scratch)


class AnchoredActorCritic(ModelFreeExperiment):
    def configure(self) -> None:
        names = ("value_step", "rho_step", "step", "exploration", "advantage_step")
        schedules = np.array(list(map(self.schedule_row, names)))
        self._constants = (schedules, self.number("alpha"), self.number("beta"), self.number("reach"))

    def begin(self, logits: Floats, policy: Floats) -> tuple[Callable[..., int], tuple[object, ...]]:
        from nashcheck.learners.stochastic_kernels import anchored_actor_critic

        memory = np.vstack([logits, policy, np.zeros((4, len(policy)))])
        visits, played = np.zeros(self.arrays.states), np.zeros(self.arrays.players, int)
        return anchored_actor_critic, (memory, visits, played, *self._constants)
