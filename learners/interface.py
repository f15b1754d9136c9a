"""What every learner offers to those who run and judge it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from nashcheck.core.arrays import Floats, Indices
from nashcheck.core.errors import InputError, UndecidedError, unknown
from nashcheck.core.numbers import whole_setting
from nashcheck.core.programs.program import Program
from nashcheck.games.base import AnyGame
from nashcheck.learners.rules.choices import Choice
from nashcheck.learners.rules.flow import Flow
from nashcheck.learners.rules.schedules import FormulaSchedule, Schedule

OUTCOMES = ("nash", "average", "logit", "coarse", "correlated")
Feedback: TypeAlias = Literal["expected", "bandit"]
# What an action is worth in a tree. In other games the two are the same.
ValueKind: TypeAlias = Literal["counterfactual", "q"]
# The settings that every learner has, and the most that each can be. Weights stay far inside the range of floats.
PROCEDURE = {"alternating": 1, "averaging": 10}


@dataclass(frozen=True)
class Stretch:
    """Part of a run. Column j of `policies` holds everyone's probabilities, end to end, after step `steps[j]`.

    `estimates[j, k]` holds what player k believes, in the game's units: its average reward, and then the value of each
    state. The rest is the learner's state after the last column, as far as it can be read. `scores` has one for each
    slot, which shows an action catching up while the policy stands still. `state` is all that the learner holds: a
    rule's rows z and r in the experiment's units, or a digest of a class's attributes. The last stretch of a run that
    samples states has the visits to those that were `hardly_visited`, by name.

    `averages` is as `policies`, for the time average of all steps so far. A learner gives it if it has weights of its
    own, or can see steps that it does not show. Otherwise each policy stands for the steps since the one before.
    """

    steps: Indices
    policies: Floats
    estimates: Floats | None = None
    scores: Floats | None = None
    state: Floats | None = None
    hardly_visited: Mapping[str, int] = field(default_factory=dict)
    averages: Floats | None = None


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
    # A flat profile, in place of the random start.
    start: Floats | None = None
    # A rule that does not show every step shows one in so many, besides the `checkpoints`.
    stride: int | None = None
    # Whether a proof may be asked for. If not, a class is transcribed only for a run that is worth compiling.
    for_proofs: bool = True

    def start_logits(self, random: np.random.Generator, sizes: Sequence[int], spread: float = 1) -> list[Floats]:
        """The logarithms of the first policy at each decision point, up to a constant. A given start may have -inf."""
        flat, bounds = self.flat_logits(random, sizes, spread), pairwise(accumulate(sizes, initial=0))
        return [flat[low:high] for low, high in bounds]

    def flat_logits(self, random: np.random.Generator, sizes: Sequence[int], spread: float = 1) -> Floats:
        """The same, in one array."""
        if self.start is not None:
            with np.errstate(divide="ignore"):
                return np.log(self.start[: sum(sizes)])
        drawn, ends = spread * random.uniform(-1, 1, sum(sizes)), np.cumsum(sizes)
        return drawn[np.repeat(2 * ends - sizes - 1, sizes) - np.arange(len(drawn))] if self.mirrored else drawn

    def draws(self, random: np.random.Generator, steps: int, players: int, more: int = 0) -> Floats:
        """A row for each step: a uniform number for each player's action, and `more` for the environment."""
        numbers = random.random((steps, players + more))
        if self.mirrored:
            numbers[:, :players] = 1 - numbers[:, :players]
        return numbers


class Sampling(NamedTuple):
    """What each population sees of one play, in the game's units.

    Payoffs are measured from its baseline. `known` is the part of them that needs no observation, for each cell of the
    game in turn. Playing j shows the payoff of i where entry (i, j) of `reveals`, row by row, is 1.
    """

    baselines: tuple[Fraction, ...]
    known: tuple[tuple[Fraction, ...], ...]
    reveals: tuple[tuple[int, ...], ...]


class WrittenRule(NamedTuple):
    """A learner's update as the claims hold it. Each sequence has an entry for each population of the game's field.

    A population sees the payoffs over its unit; with `advantages`, only up to a constant at each decision point. There
    are `temperatures` just under a softmax. Without a `sampling`, a sample shows just the payoff that was received.
    """

    programs: Sequence[Program]
    choice: Choice
    temperatures: Sequence[Fraction]
    advantages: bool
    units: Sequence[Fraction]
    schedule: Schedule
    sampling: Sampling | None = None


class Experiment(ABC):
    """A learner set up for one game. `parameters` shows every value in use, defaults included."""

    parameters: dict[str, str]
    # The run lengths to try in turn when the user names none.
    default_steps: tuple[int, ...]
    # Each player's softmax temperature, if the learner has one.
    temperatures: tuple[Fraction, ...] | None = None
    # Whether runs may share the process with each other in threads.
    thread_safe = True
    # Where the learner has a flow: its step sizes, and each population's parameters in the game's units.
    schedule: Schedule
    values: list[dict[str, Fraction]]
    # Whether this is one recorded run, whatever the seed and length, and how far its rounding can move a strategy.
    is_replay, resolution = False, 0.0
    # A recorded run may start at any step, and has sentences on how it was read.
    first_step = 0
    notes: tuple[str, ...] = ()
    # Whether the learner's code became a program. For a class, the first run decides.
    transcribed = False
    # Whether the learner drew random numbers of its own in the latest run.
    drew_randomly = False
    # The steps between jumps to a random state: 0 for never, and None for a learner that samples no states.
    restart: int | None = None
    # Whether a new episode begins when play reaches a terminal state.
    resets = False
    # Whether the players update in turn.
    alternates = False
    # Whether the time average is what the learner offers. Step t weighs in it as t to this power.
    offers_average, weight_power = False, 0
    # The parameters that follow a formula in the number of the step.
    scheduled: Mapping[str, FormulaSchedule] = {}
    # The values from which it may be learning, in a tree.
    value_kinds: tuple[ValueKind, ...] = ("counterfactual", "q")
    # A clause, if the runs do what the learner's program or flow does not say. No prover may then speak of them.
    departure = ""

    def __init__(self, learner: "Learner", game: AnyGame, options: Options) -> None:
        """Refuses options that do not fit this learner or this game."""
        game.refuse_large()
        options = replace(options, one_population=options.one_population or game.is_one_population)
        for name in options.settings:
            if name not in learner.parameter_names:
                raise unknown(f"parameter of {learner.name}", name, learner.parameter_names)
        if options.feedback not in (None, *get_args(Feedback)):
            raise unknown("feedback", options.feedback, get_args(Feedback))
        if options.feedback not in (None, *learner.feedbacks):
            raise InputError(
                f"{learner.name} takes {learner.feedbacks[0]} feedback only. A class of your own needs update for "
                "expected feedback, and observe for bandit feedback."
            )
        if options.one_population and self.restart is not None:
            raise InputError(f"{learner.name} has no form for one population. Leave out --one-population.")
        if options.one_population and not game.is_symmetric:
            if game.layout.states:
                raise InputError(f"one population cannot play a {game.form} game. Leave out --one-population.")
            raise InputError(
                "one population needs a symmetric game, in which the second player's matrix is the transpose of the "
                "first's. Leave out --one-population."
            )
        self.learner, self.game, self.options = learner, game, options
        self.feedback = options.feedback or learner.feedbacks[0]

    def read_procedure(self, taken: Iterable[str] = ()) -> dict[str, str]:
        """Reads the settings of `PROCEDURE`, and returns those in use. The learner has any `taken` names to itself."""
        declared = {"alternating": self.learner.alternating, "averaging": self.learner.averaging}
        chosen = {name: self.options.settings[name] for name in self.options.settings.keys() - taken}
        given = {name: value for name in PROCEDURE if (value := chosen.get(name, declared[name])) is not None}
        self.alternates = bool(procedure_setting("alternating", given.get("alternating", 0)))
        self.weight_power = procedure_setting("averaging", given.get("averaging", 0))
        self.offers_average = "averaging" in given
        if self.alternates and self.restart is not None:
            raise InputError(
                f"{self.learner.name} learns from one path through the states, which the players share, so they cannot "
                "take turns. Leave out alternating."
            )
        if self.alternates and not self.offers_average:
            self.notes = ("The players update in turn, so no limit of their last iterate is proved.",)
        return {name: str(int(value) if isinstance(value, bool) else value) for name, value in given.items()}

    def depart(self, cause: str) -> None:
        self.departure, self.notes = cause, (f"Nothing is proved about these runs: {cause}.",)

    def with_averages(self, stretches: Iterable[Stretch]) -> Iterator[Stretch]:
        """Gives the average that the learner offers to stretches that have none.

        Each step counts the plan that it starts from, or else the latest that is shown.
        """
        layout, total, latest, plan = self.game.layout, np.zeros((1, 1)), 0, None
        for stretch in stretches:
            if self.offers_average and stretch.averages is None:
                plans, counts = layout.plans(stretch.policies), np.diff(stretch.steps, prepend=latest)
                weights = counts * (stretch.steps - (counts - 1) / 2) ** self.weight_power
                totals = total + np.cumsum(np.c_[plans[:, 0] if plan is None else plan, plans[:, :-1]] * weights, 1)
                total, latest, plan = totals[:, -1:], stretch.steps[-1], plans[:, -1]
                yield replace(stretch, averages=layout.behaviour(np.where(stretch.steps > 0, totals, plans)))
            else:
                yield stretch

    @abstractmethod
    def play(self, seed: int, steps: int) -> Iterator[Stretch]:
        """One run from step 0, in stretches of bounded size. Raises DivergenceError on overflow."""

    def written_rule(self, *, sampled: bool = False) -> WrittenRule | None:
        """None unless the learner has a program. If `sampled`, that reads the inputs that sampling adds."""
        return None

    def scores_and_memory(self, state: Floats) -> tuple[list[Floats], list[Floats]]:
        """Those of each population of the `written_rule`, from a `Stretch.state`."""
        raise NotImplementedError

    def elapsed(self, steps: int) -> float | None:
        """The sum of the step sizes, if known: the time for which the matching ODE would have run."""
        return None


def procedure_setting(name: str, value: object) -> int:
    """False and true, also as text, are 0 and 1."""
    return whole_setting(name, {"false": 0, "true": 1}.get(str(value).lower(), value), PROCEDURE[name])


@dataclass(frozen=True)
class Claim:
    """What a learner is held to: on every game of a class, its runs reach an outcome. `falsify` tests it.

    Parameters
    ----------
    games : str
        A class of games, such as `potential` or `zero-sum`.
    outcome : str
        `nash`, `average`, `logit`, `coarse` or `correlated`.

    Examples
    --------
    >>> Claim("zero-sum", "average")
    Claim(games='zero-sum', outcome='average')
    """

    games: str
    outcome: str = "nash"


class Learner(ABC):
    name: str
    summary: str
    claim: Claim | None = None
    feedbacks: tuple[Feedback, ...]
    parameter_names: tuple[str, ...]
    # The equations of a rule. Other learners have none.
    flow: Flow | None = None
    # As for a `Dynamic`.
    alternating: bool | None = None
    averaging: int | None = None

    def analysed_flow(self) -> Flow:
        """Raises UndecidedError, with the cause, if there is none."""
        if self.flow is None:
            raise UndecidedError(f"{self.name} has no smooth flow to linearise")
        return self.flow

    @abstractmethod
    def prepare(self, game: AnyGame, options: Options) -> Experiment: ...
