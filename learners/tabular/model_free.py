"""The model-free learners for stochastic games: their parameters, and the state from which each one's kernel starts.

They play a matrix game as a game with one state.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import TypeAlias

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.errors import InputError, unknown
from nashcheck.core.numbers import exact_at
from nashcheck.games.base import AnyGame
from nashcheck.games.loading import load_stochastic_game
from nashcheck.games.stochastic.arrays import arrays_of
from nashcheck.learners.interface import (
    PROCEDURE,
    Claim,
    DivergenceError,
    Experiment,
    Learner,
    Options,
    Stretch,
    checkpoints,
)
from nashcheck.learners.rules.choices import MOST_SPREAD
from nashcheck.learners.rules.schedules import FormulaSchedule, Schedule, is_scheduled, step_schedule
from nashcheck.learners.simulation.episodes import AUTOMATIC, episodes_of, first_state, hardly_visited

# A compiled loop, and its own arguments after the policy and the values.
Kernel: TypeAlias = tuple[Callable[..., int], tuple[object, ...]]
_DRAWS = 2**14
# The shortest also stands in where there is no discount. Past the longest, no run would see the step fall.
_SHORTEST_HORIZON, _LONGEST_HORIZON = 10, 10**12
# A formula's value is kept for every count of visits, which for these takes 200 megabytes.
_MOST_TABULATED = 25_000_000
_UNUSED = Schedule(Fraction(0))


class ModelFree(Learner):
    feedbacks = ("bandit",)

    def __init__(
        self,
        name: str,
        summary: str,
        kind: type["ModelFreeExperiment"],
        defaults: dict[str, str],
        claim: Claim | None = None,
    ) -> None:
        self.name, self.summary, self.experiment, self.claim = name, summary, kind, claim
        self.defaults = defaults | {"restart": defaults.get("restart", AUTOMATIC), "spread": "1"}
        self.parameter_names = (*self.defaults, *PROCEDURE)

    def prepare(self, game: AnyGame, options: Options) -> "ModelFreeExperiment":
        return self.experiment(self, game, options)


class ModelFreeExperiment(Experiment):
    """Unless `raw_rewards` is set, each player sees rewards mapped onto [0, 1], so that defaults fit any scale.

    Where play can end, a terminal state is worth 0, so rewards are only divided by their range, and ρ stays 0. Under a
    discount ρ is optional: it takes up the part that all values have in common. Without it, rewards are measured
    from their mean, so that a value which is yet to be learned looks neither good nor bad.
    """

    raw_rewards, rho_under_discount, restart = False, True, 0
    default_steps = (2_500_000,)
    # Whether k and n count visits in its schedules, apart from that of ρ.
    counts_visits = True
    # Those that the kernel takes, in its order.
    schedules: list[Schedule | FormulaSchedule]

    def __init__(self, learner: ModelFree, game: AnyGame, options: Options) -> None:
        from nashcheck.learners.tabular.environment import Environment

        super().__init__(learner, game, options)
        self.parameters = learner.defaults | {name: str(value) for name, value in options.settings.items()}
        self.read_procedure()
        if game.layout.before:
            raise InputError(
                f"{learner.name} samples moves from state to state, and a {game.form} has no states. Use a rule, such "
                "as cfr-plus."
            )
        self.arrays = arrays = arrays_of(load_stochastic_game(game))
        raw = [Fraction(0)] * arrays.players, [Fraction(1)] * arrays.players
        lows, units = raw if self.raw_rewards else (arrays.lows, arrays.units)
        criterion = arrays.game.criterion
        episodic = arrays.is_terminal.any() and not criterion.averages
        self._learns_rho = criterion.averages or (self.rho_under_discount and not episodic)
        if not self._learns_rho:
            lows = raw[0] if episodic else list(arrays.exact_rewards.mean(axis=0))
        try:
            rewards = arrays.outcome_rewards(lows, units)
            self._lows, self._units = np.array(lows, dtype=float), np.array(units, dtype=float)
        except OverflowError:
            raise InputError("a reward is beyond the range of floats. Rescale the game.") from None
        # A terminal state counts in an average like any other, so there its value has to be learned.
        episodes = episodes_of(arrays, self.parameters["restart"], lingers=criterion.averages)
        self.restart, self.resets = episodes.restart, bool(episodes.ended.any())
        self.parameters["restart"] = str(self.restart)
        self.world = Environment(
            starts=arrays.starts,
            joint_starts=arrays.joint_starts,
            outcome_starts=arrays.outcome_starts,
            next_states=arrays.next_states,
            chances=arrays.chances,
            rewards=rewards,
            gamma=arrays.gamma,
            episodes=episodes,
            visits=np.zeros(arrays.states, np.int64),
        )
        self.spread = self.number("spread", most=MOST_SPREAD)
        self.configure()
        self.scheduled = {each.name: each for each in self.schedules if isinstance(each, FormulaSchedule)}
        for name, formula in self.scheduled.items():
            if {"t"} < formula.counters:
                raise InputError(f"{name}: {learner.name} counts steps by t, and visits by k or n. Use one of the two.")
            if self.counts_visits and name != "rho_step" and "t" not in formula.counters:
                self.notes += (f"In {name}, k and n count visits. For the step of the run, write t.",)

    def number(self, name: str, most: float = 1e100) -> float:
        value = exact_at(name, self.parameters[name])
        if not 0 <= value <= most:
            raise InputError(f"{name} is {self.parameters[name]}. Give a number from 0 to {most:g}.")
        return float(value)

    def word(self, name: str, *choices: str) -> str:
        if self.parameters[name].lower() not in choices:
            raise unknown(f"value of {name}", self.parameters[name], choices)
        return self.parameters[name].lower()

    def constant(self, name: str) -> Schedule | FormulaSchedule:
        """A number that may be 0, unless it follows a schedule."""
        return self.step(name) if is_scheduled(self.parameters[name]) else Schedule(Fraction(self.number(name)))

    def step(self, name: str) -> Schedule | FormulaSchedule:
        if self.parameters[name].lower() == AUTOMATIC:
            # With H = 1 / (1 - γ), the first values are forgotten like 1/k, and noise falls as fast as in a mean.
            # The first step is below 1, so that the random start, and not their order, breaks ties between actions.
            horizon = min(max(round(self.arrays.game.criterion.horizon), _SHORTEST_HORIZON), _LONGEST_HORIZON)
            self.parameters[name] = f"{horizon}/(k+{horizon + 1})"
        found = step_schedule(name, self.parameters[name])
        if name == "rho_step" and not self._learns_rho:
            self.parameters[name] = "unused"
            return _UNUSED
        return found

    def _table(self, steps: int) -> Floats:
        """A row for each of `schedules`, as `environment.step_size` reads it, with room for the formulas' values."""
        from nashcheck.learners.tabular.environment import BY_COUNT, BY_STEP

        rows = [
            (s.scale, s.offset, s.power)
            if isinstance(s, Schedule)
            else (1, 1, BY_STEP if "t" in s.counters else BY_COUNT)
            for s in self.schedules
        ]
        room = steps if any(power == BY_COUNT for *_, power in rows) else _DRAWS * bool(self.scheduled)
        if room > _MOST_TABULATED:
            raise InputError(f"a formula in k or n is followed for {_MOST_TABULATED:,} steps. Take fewer, or write t.")
        table = np.zeros((len(rows), 3 + room))
        table[:, :3] = rows
        return table

    def _tabulate(self, table: Floats, start: int, stop: int) -> None:
        for row, each in zip(table[:, 3:], self.schedules, strict=True):
            if isinstance(each, FormulaSchedule):
                row[np.arange(start, stop) % len(row)] = each.sizes(start, stop)

    @abstractmethod
    def configure(self) -> None:
        """Reads and checks the parameters."""

    @abstractmethod
    def begin(self, logits: Floats, policy: Floats, schedules: Floats) -> Kernel:
        """For a new run."""

    def play(self, seed: int, steps: int) -> Iterator[Stretch]:
        return self.with_averages(self._play(seed, steps))

    def _play(self, seed: int, steps: int) -> Iterator[Stretch]:
        """Policies are shown at checkpoints only, as each one costs the judge a Markov decision process."""
        arrays, random = self.arrays, np.random.default_rng(seed)
        logits = np.concatenate(self.options.start_logits(random, self.game.layout.sizes, self.spread))
        policy, values = arrays.softmax(logits), np.zeros((arrays.players, 1 + arrays.states))
        world = self.world._replace(visits=self.world.visits.copy())
        advance, own = self.begin(logits, policy, table := self._table(steps))
        state, done = first_state(world.episodes, random), 0
        seen: list[tuple[int, Floats, Floats]] = []
        for stop in checkpoints(steps).tolist():
            while done < stop:
                draws = self.options.draws(random, min(_DRAWS, stop - done), arrays.players, 2)
                self._tabulate(table, done, done + len(draws))
                state, done = advance(world, done, state, draws, policy, values, *own), done + len(draws)
            if not (abs(values).max() < 1e150 and np.isfinite(policy).all()):
                yield from _stretches(seen, {})
                raise DivergenceError(done)
            estimates = values * self._units[:, None]
            estimates[:, 0] += self._lows
            seen.append((done, policy.copy(), estimates))
            if done == steps or done - seen[0][0] > 10**6 or len(seen) * len(policy) > 10**5:
                yield from _stretches(
                    seen, hardly_visited(arrays, world.episodes, world.visits) if done == steps else {}
                )
                seen = []


def _stretches(seen: list[tuple[int, Floats, Floats]], neglected: dict[str, int]) -> Iterator[Stretch]:
    if seen:
        steps, policies, estimates = map(np.array, zip(*seen, strict=True))
        yield Stretch(steps, policies.T, estimates=estimates, hardly_visited=neglected)


def _faint(logits: Floats) -> Floats:
    """A table of values starts with the random start's preferences, faintly, which decides its first choices."""
    return np.asarray(1e-3 * np.maximum(logits, -MOST_SPREAD))


class RlArne(ModelFreeExperiment):
    raw_rewards, counts_visits = True, False
    own_td = False

    def configure(self) -> None:
        if not (criterion := self.arrays.game.criterion).averages:
            raise InputError(
                f"{self.learner.name} is for average rewards, and this game is judged by {criterion}. "
                f"Try anchored-actor-critic{'' if criterion.totals else ', or give the discount as average'}."
            )
        names = ("value_step", "rho_step", "step")
        self.schedules = [_UNUSED if self.parameters[name].lower() == "paper" else self.step(name) for name in names]
        self.schedules.append(self.constant("sharpness"))
        self._is_direct = self.word("rho", "printed", "direct") == "direct"

    def begin(self, logits: Floats, policy: Floats, schedules: Floats) -> Kernel:
        from nashcheck.learners.tabular.kernels import rl_arne

        players = self.arrays.players
        own = (np.zeros((1, len(policy))), np.zeros(self.arrays.states), np.zeros(players, int), np.zeros(players))
        return rl_arne, (*own, schedules, self._is_direct, self.own_td)


class RlArneOwnTd(RlArne):
    own_td = True


class NashR(ModelFreeExperiment):
    minimax = False

    def configure(self) -> None:
        if self.arrays.players != 2:
            raise InputError(f"{self.learner.name} needs two players. For other numbers, try anchored-actor-critic.")
        self.schedules = [self.step(name) for name in ("step", "rho_step", "exploration")]

    def begin(self, logits: Floats, policy: Floats, schedules: Floats) -> Kernel:
        from nashcheck.learners.tabular.kernels import joint_action_learner

        width, table = int(self.arrays.sizes.max()) + 1, _faint(logits)[self.arrays.joint_slots]
        own = (policy.copy(), np.zeros(2, int), schedules, table, np.zeros(len(table)), self.minimax)
        pivoting = (np.zeros((3, width, width)), np.zeros((2, 2 * width), int))
        return joint_action_learner, (*own, *pivoting, np.zeros((width**2, 2)), np.zeros(2 * width))


class MinimaxQ(NashR):
    minimax, rho_under_discount = True, False


class IndependentQ(ModelFreeExperiment):
    rho_under_discount = False

    def configure(self) -> None:
        self.schedules = [self.step(name) for name in ("step", "rho_step", "exploration")]

    def begin(self, logits: Floats, policy: Floats, schedules: Floats) -> Kernel:
        from nashcheck.learners.tabular.kernels import independent_q

        played = np.zeros(self.arrays.players, int)
        return independent_q, (policy.copy(), played, schedules, _faint(logits), np.zeros(len(policy)))


class AnchoredActorCritic(ModelFreeExperiment):
    def configure(self) -> None:
        names = ("value_step", "rho_step", "step", "exploration", "advantage_step")
        self.schedules = [*map(self.step, names), *map(self.constant, ("alpha", "beta", "reach"))]

    def begin(self, logits: Floats, policy: Floats, schedules: Floats) -> Kernel:
        from nashcheck.learners.tabular.kernels import anchored_actor_critic

        memory = np.vstack([logits, policy, np.zeros((4, len(policy)))])
        visits, played = np.zeros(self.arrays.states), np.zeros(self.arrays.players, int)
        return anchored_actor_critic, (memory, visits, played, schedules)
