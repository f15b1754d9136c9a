"""What the model-free learners for stochastic games share. They play a matrix game as a game with one state."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.errors import InputError, unknown
from nashcheck.core.numbers import exact_at, whole_number
from nashcheck.games.base import AnyGame
from nashcheck.games.loading import load_stochastic_game
from nashcheck.games.stochastic_arrays import StochasticArrays
from nashcheck.learners.interface import (
    Claim,
    DivergenceError,
    Experiment,
    Feedback,
    Learner,
    Options,
    Stretch,
    checkpoints,
)
from nashcheck.learners.schedules import schedule

_DRAWS = 2**14
# Takes the steps done, the state and the draws, and returns the new state.
Advance: TypeAlias = Callable[[int, int, Floats], int]


@dataclass(frozen=True, eq=False)
class ModelFree(Learner):
    name: str
    summary: str
    experiment: Callable[["ModelFree", AnyGame, Options], "ModelFreeExperiment"]
    defaults: Mapping[str, str]
    claim: Claim | None = None
    feedbacks: tuple[Feedback, ...] = ("bandit",)

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return tuple(self.defaults)

    def prepare(self, game: AnyGame, options: Options) -> "ModelFreeExperiment":
        return self.experiment(self, game, options)


class ModelFreeExperiment(Experiment):
    """Unless `raw_rewards` is set, each player sees rewards mapped onto [0, 1], so that defaults fit any scale."""

    raw_rewards = False
    default_steps = (2_500_000,)

    def __init__(self, learner: ModelFree, game: AnyGame, options: Options) -> None:
        from nashcheck.learners.environment import Environment

        self.learner, self.game, self.options = learner, game, options
        self.feedback = learner.checked_feedback(game, options)
        if options.one_population:
            raise InputError(f"{learner.name} has no form for one population. Leave out --one-population.")
        self.parameters = {**learner.defaults, **{name: str(value) for name, value in options.settings.items()}}
        self.arrays = arrays = StochasticArrays(load_stochastic_game(game))
        raw = [Fraction(0)] * arrays.players, [Fraction(1)] * arrays.players
        lows, units = raw if self.raw_rewards else (arrays.lows, arrays.units)
        try:
            rewards = arrays.outcome_rewards(lows, units)
            self._lows, self._units = np.array(lows, dtype=float), np.array(units, dtype=float)
        except OverflowError:
            raise InputError("a reward is beyond the range of floats. Rescale the game.") from None
        restart = whole_number("restart", self.number("restart"), 0, 10**12)
        self.world = Environment(
            arrays.starts, arrays.joint_starts, arrays.outcome_starts, arrays.next_states, arrays.chances, rewards,
            arrays.gamma, restart,
        )  # fmt: skip
        self.spread = self.number("spread", most=700)
        self.configure()

    def number(self, name: str, most: float = 1e100) -> float:
        value = exact_at(name, self.parameters[name])
        if not 0 <= value <= most:
            raise InputError(f"{name} is {self.parameters[name]}. Give a number from 0 to {most:g}.")
        return float(value)

    def word(self, name: str, *choices: str) -> str:
        if self.parameters[name].lower() not in choices:
            raise unknown(f"value of {name}", self.parameters[name], choices)
        return self.parameters[name].lower()

    def schedule_row(self, name: str) -> list[float]:
        found = schedule(name, self.parameters[name])
        return [float(found.scale), float(found.offset), float(found.power)]

    @abstractmethod
    def configure(self) -> None:
        """Reads and checks the parameters."""

    @abstractmethod
    def begin(self, logits: Floats, policy: Floats, values: Floats) -> Advance:
        """The learner's step function for a new run. It updates `policy` and `values` in place."""

    def play(self, seed: int, steps: int) -> Iterator[Stretch]:
        """Policies are shown at checkpoints only, as each one costs the judge a Markov decision process."""
        arrays, random = self.arrays, np.random.default_rng(seed)
        logits = self.spread * np.concatenate([self.options.start_logits(random, count) for count in arrays.sizes])
        policy, values = arrays.softmax(logits), np.zeros((arrays.players, 1 + arrays.states))
        advance, state, done = self.begin(logits, policy, values), 0, 0
        seen: list[tuple[int, Floats, Floats]] = []
        for stop in checkpoints(steps).tolist():
            while done < stop:
                draws = self.options.draws(random, min(_DRAWS, stop - done), arrays.players, 2)
                state, done = advance(done, state, draws), done + len(draws)
            if not (abs(values).max() < 1e150 and np.isfinite(policy).all()):
                yield from _stretches(seen)
                raise DivergenceError(done)
            estimates = values * self._units[:, None]
            estimates[:, 0] += self._lows
            seen.append((done, policy.copy(), estimates))
            if done == steps or done - seen[0][0] > 10**6 or len(seen) * len(policy) > 10**5:
                yield from _stretches(seen)
                seen = []


def _stretches(seen: list[tuple[int, Floats, Floats]]) -> Iterator[Stretch]:
    if seen:
        steps, policies, estimates = map(np.array, zip(*seen, strict=True))
        yield Stretch(steps, policies.T, estimates=estimates)
