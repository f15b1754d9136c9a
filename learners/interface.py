"""What every learner offers to those who run and judge it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal, TypeAlias, get_args

import numpy as np

from nashcheck.core.arrays import Floats, Indices
from nashcheck.core.errors import InputError, unknown
from nashcheck.games.base import AnyGame
from nashcheck.games.normal_form import Game

OUTCOMES = ("nash", "average", "logit", "coarse", "correlated")
Feedback: TypeAlias = Literal["expected", "bandit"]


@dataclass(frozen=True)
class Stretch:
    """Part of a run. Column j of `policies` holds everyone's probabilities, end to end, after step `steps[j]`.

    `log_odds` is the last column's logarithm, up to a constant for each player, from learners whose probabilities can
    underflow to 0 and still come back. `estimates[j, k]` holds what player k believes, in the game's units: its average
    reward, and then the value of each state.
    """

    steps: Indices
    policies: Floats
    log_odds: Floats | None = None
    estimates: Floats | None = None


def checkpoints(steps: int) -> Indices:
    """A few hundred steps from 0 to the last, evenly spaced on a linear and on a log scale."""
    return np.unique(np.r_[np.geomspace(1, steps, 100), np.linspace(0, steps, 129)].round().astype(np.int64))


class DivergenceError(ArithmeticError):
    """The learner's numbers overflowed at `step`."""

    def __init__(self, step: int) -> None:
        super().__init__(f"the learner overflowed at step {step:,}")
        self.step = step


@dataclass(frozen=True)
class Options:
    """How a learner is to be run. `settings` are in the game's own units."""

    settings: Mapping[str, object] = field(default_factory=dict)
    feedback: Feedback | None = None
    one_population: bool = False
    # The game's actions have been reversed: reverse the random start and the draws too, so that the run is the same.
    mirrored: bool = False

    def start_logits(self, random: np.random.Generator, count: int) -> Floats:
        return random.uniform(-1, 1, count)[:: -1 if self.mirrored else 1]

    def draws(self, random: np.random.Generator, steps: int, players: int, more: int = 0) -> Floats:
        """A row for each step: a uniform number for each player's action, and `more` for the environment."""
        numbers = random.random((steps, players + more))
        if self.mirrored:
            numbers[:, :players] = 1 - numbers[:, :players]
        return numbers


class Experiment(ABC):
    """A learner set up for one game. `parameters` shows every value in use, defaults included."""

    game: AnyGame
    learner: "Learner"
    options: Options
    feedback: Feedback
    parameters: dict[str, str]
    # The run lengths to try in turn when the user names none.
    default_steps: tuple[int, ...]
    # Each player's softmax temperature, if the learner has one.
    temperatures: tuple[Fraction, ...] | None = None
    # Whether runs may share the process with each other in threads.
    thread_safe = True

    @abstractmethod
    def play(self, seed: int, steps: int) -> Iterator[Stretch]:
        """One run from step 0, in stretches of bounded size. Raises DivergenceError on overflow."""

    def elapsed(self, steps: int) -> float | None:
        """The sum of the step sizes, if known: the time for which the matching ODE would have run."""
        return None


@dataclass(frozen=True)
class Claim:
    """On every game of the class `games`, the learner's runs reach `outcome`, which is one of OUTCOMES."""

    games: str
    outcome: str = "nash"


class Learner(ABC):
    name: str
    summary: str
    claim: Claim | None
    feedbacks: tuple[Feedback, ...]

    @property
    @abstractmethod
    def parameter_names(self) -> tuple[str, ...]: ...

    @abstractmethod
    def prepare(self, game: AnyGame, options: Options) -> Experiment: ...

    def checked_feedback(self, game: AnyGame, options: Options) -> Feedback:
        """Refuses options that do not fit this learner or this game, and returns the feedback to use."""
        for name in options.settings:
            if name not in self.parameter_names:
                raise unknown(f"parameter of {self.name}", name, self.parameter_names)
        if options.feedback not in (None, *get_args(Feedback)):
            raise unknown("feedback", options.feedback, get_args(Feedback))
        if options.feedback not in (None, *self.feedbacks):
            raise InputError(
                f"{self.name} takes {self.feedbacks[0]} feedback only. A class of your own needs update for expected "
                "feedback, and observe for bandit feedback."
            )
        if options.one_population and not (isinstance(game, Game) and game.is_symmetric):
            raise InputError(
                "one population needs a symmetric game, in which the second player's matrix is the transpose of the "
                "first's. Leave out --one-population."
            )
        return options.feedback or self.feedbacks[0]
