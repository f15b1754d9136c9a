"""Learners for matrix games that are a rule and a way to turn scores into a policy."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction

import numpy as np

from nashcheck.core.arrays import Exact, Floats, Indices, exact_array, to_floats
from nashcheck.core.errors import InputError
from nashcheck.core.numbers import decimal_text, exact_at
from nashcheck.games.base import AnyGame
from nashcheck.games.normal_form import Game
from nashcheck.learners.choices import SOFTMAX, Choice
from nashcheck.learners.interface import Claim, DivergenceError, Experiment, Feedback, Learner, Options, Stretch
from nashcheck.learners.rules import Parameters, Rule
from nashcheck.learners.schedules import Schedule, schedule

_DEFAULT_STEP = {"expected": "0.02", "bandit": "(k+1000)^-0.7"}
_IN_PAYOFF_UNITS = ("temperature", "beta", "baseline")
_STRETCH_NUMBERS = 2**16


@dataclass(frozen=True, eq=False)
class Dynamic(Learner):
    """A rule from `rules`, with its defaults.

    Defaults of `temperature` and `beta` are multiples of half the player's payoff range. `covariant` says that
    rescaling the payoffs with those two, or shifting expected payoffs, leaves the policies as they were. The run then
    uses payoffs of size 1, and so is accurate at any scale. With the choices `projection` and `proportional` the scores
    are the policy, so nothing but the step can absorb the scale: it is the default step that is then divided by it.
    """

    name: str
    rule: Rule
    summary: str = ""
    defaults: Mapping[str, Fraction] = field(default_factory=lambda: {"temperature": Fraction(1)})
    choice: Choice = SOFTMAX
    anchored: bool = False  # The memory r starts at the policy, and not at 0.
    covariant: bool = True
    feedbacks: tuple[Feedback, ...] = ("expected", "bandit")
    step: str | None = None  # In place of the usual default.
    side_information: Mapping[str, int] = field(default_factory=dict)  # The defaults of `known` and `reveals`.
    claim: Claim | None = None

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return (
            *self.defaults,
            *self.side_information,
            "step",
            "spread",
            *(["baseline"] if "bandit" in self.feedbacks else []),
        )

    def prepare(self, game: AnyGame, options: Options) -> "DynamicExperiment":
        if not isinstance(game, Game):
            raise InputError(
                f"{self.name} plays matrix games, and this is a stochastic game. Choose a game without states, such as "
                "prisoners-dilemma, or a learner such as anchored-actor-critic."
            )
        return DynamicExperiment(self, game, options)


class DynamicExperiment(Experiment):
    """`values[k]` holds player k's parameters in the game's units; the arrays hold them in that player's `units`."""

    learner: Dynamic
    game: Game

    def __init__(self, learner: Dynamic, game: Game, options: Options) -> None:
        self.learner, self.game, self.options = learner, game, options
        self.feedback = learner.checked_feedback(game, options)
        self.populations = 1 if options.one_population else len(game.players)
        players = range(self.populations)
        scales = [self._scale(k) for k in players]
        default = schedule("step", learner.step or _DEFAULT_STEP[self.feedback])
        self._direct = learner.choice.direct
        if self._direct:
            scales = [max(scales)] * self.populations
            default = replace(default, scale=default.scale / scales[0])
        self.schedule: Schedule = schedule("step", options.settings.get("step", str(default)))
        self.values = [self._values(k, scales[k]) for k in players]
        self.units = scales if learner.covariant and not self._direct else [Fraction(1)] * self.populations

        ends = np.cumsum(game.shape[: self.populations])
        self.highs: Indices = np.resize(ends, len(game.players))
        self.lows: Indices = self.highs - game.shape
        try:
            self.tables = np.stack([self._flat(k, self._observed(k)) for k in players])
            self.rule_parameters = [self._rule_parameters(k) for k in players]
        except OverflowError:
            raise InputError("a payoff or parameter is beyond the range of floats. Rescale it.") from None
        self._side = {name: options.settings.get(name, value) for name, value in learner.side_information.items()}
        self.known_tables = np.stack([self._known(k) for k in players])
        self.reveals = np.zeros((self.populations, max(game.shape) ** 2 if self.feedback == "bandit" else 0))
        for k in players if self.feedback == "bandit" else ():
            self.reveals[k, : game.shape[k] ** 2] = revealed(self._side.get("reveals", 0), game.shape[k]).ravel()

        self.parameters = {name: _shown([values[name] for values in self.values]) for name in self.values[0]}
        self.parameters |= {name: str(value) for name, value in self._side.items()}
        self.parameters["step"] = str(self.schedule)
        if learner.choice.tempered:
            self.temperatures = tuple(self.values[k % self.populations]["temperature"] for k in range(len(game.shape)))
        cost = 50 + game.payoffs.size / 4
        lengths = (10**5, 10**6, 10**7) if self.feedback == "expected" else (10**6, 10**7)
        self.default_steps = tuple(n for n in lengths if n * cost < 7e8) or (max(1000, int(7e8 / cost) // 1000 * 1000),)

    def _scale(self, k: int) -> Fraction:
        table = self.game.payoffs[k]
        # Sampled payoffs vary with the opponents' choices too.
        spread = table.max() - table.min() if self.feedback == "bandit" else 0
        return Fraction(spread or self.game.ranges[k], 2)

    def _values(self, k: int, scale: Fraction) -> dict[str, Fraction]:
        scaled: tuple[str, ...] = _IN_PAYOFF_UNITS if self.learner.covariant else ("temperature",)
        scaled += ("alpha",) * self._direct
        values = {name: value * (scale if name in scaled else 1) for name, value in self.learner.defaults.items()}
        values["spread"] = Fraction(1)
        if self.feedback == "bandit":
            table = self.game.payoffs[k]
            values["baseline"] = min(max(Fraction(0), table.min()), table.max())
        for name, setting in self.options.settings.items():
            if name not in ("step", *self.learner.side_information):
                values[name] = exact_at(name, setting)
                if name != "baseline" and (values[name] < 0 or (name == "temperature" and not values[name])):
                    raise InputError(f"{name} is {setting}. Give a positive number.")
        if values["spread"] > 700:
            raise InputError("spread is so large that a start would have probabilities of 0. Use at most 700.")
        return values

    def _observed(self, k: int) -> Exact:
        if self.feedback == "bandit":
            return np.asarray(self.game.payoffs[k] - self.values[k]["baseline"])
        return np.asarray((self.game.advantages if self.learner.covariant else self.game.payoffs)[k])

    def _flat(self, k: int, table: Exact) -> Floats:
        return np.moveaxis(to_floats(table, self.units[k]), k, 0).ravel()

    def _known(self, k: int) -> Floats:
        """The part of the payoffs that needs no observation: a share of them, or an array of their shape."""
        known = exact_array("known", self._side.get("known", 0))
        if known.shape == self.game.payoffs.shape:
            return self._flat(k, known[k])
        if known.ndim or not 0 <= known.item() <= 1:
            raise InputError("known must be a share from 0 to 1, or an array with the shape of the payoffs.")
        return np.asarray(float(known.item()) * self.tables[k])

    def _rule_parameters(self, k: int) -> Parameters:
        values = {name: value for name, value in self.values[k].items() if name in Parameters._fields}
        floats = {name: float(v / self.units[k] if name in _IN_PAYOFF_UNITS else v) for name, v in values.items()}
        if floats.get("temperature") == 0:
            raise OverflowError
        return Parameters(**floats)

    def start(self, random: np.random.Generator) -> Floats:
        """The rows z, r and x. Scores over the temperature are uniform within `spread` of 0."""
        state = np.zeros((3, self.highs[self.populations - 1]))
        for k, parameters in enumerate(self.rule_parameters):
            z, r, x = state[:, self.lows[k] : self.highs[k]]
            logits = float(self.values[k]["spread"]) * self.options.start_logits(random, len(z))
            x[:] = np.exp(logits - logits.max())
            x /= x.sum()
            z[:] = logits * parameters.temperature if self.learner.choice.tempered else x
            r[:] = (
                x
                if self.learner.anchored
                else z * np.array_equal(self.known_tables[k], self.tables[k]) * bool(self._side)
            )
        return state

    def play(self, seed: int, steps: int) -> Iterator[Stretch]:
        from nashcheck.learners import kernel

        random = np.random.default_rng(seed)
        start = self.start(random)
        everyone = np.concatenate([np.arange(low, high) for low, high in zip(self.lows, self.highs, strict=True)])
        yield Stretch(np.zeros(1, dtype=np.int64), start[2, everyone, None])

        update, choice = kernel.compile_update(self.learner.rule), self.learner.choice.code
        parameters = np.array(self.rule_parameters, dtype=float).repeat(self.game.shape[: self.populations], axis=0)
        state = np.ascontiguousarray(np.vstack([start, np.ones((4, len(parameters))), parameters.T[:-1]]))
        state[kernel.KNOWN] = 0
        players = len(self.game.players)
        # At least 16 stretches, so that the log odds are seen often enough.
        widest = max(len(everyone), self.tables.shape[1] // min(self.game.shape))
        length = max(1, min(_STRETCH_NUMBERS // widest, steps // 16))
        joint, played = np.empty(widest), np.empty(players, dtype=np.int64)
        for done in range(0, steps, length):
            count = min(length, steps - done)
            draws = self.options.draws(random, count if self.feedback == "bandit" else 0, players)
            policies = np.empty((state.shape[1], count))
            taken = kernel.advance(
                update, choice, self.tables, self.known_tables, self.reveals, self.lows, self.highs, state,
                self.schedule.sizes(done, done + count), draws, policies, joint, played,
            )  # fmt: skip
            if taken:
                with np.errstate(over="ignore"):
                    log_odds = (state[kernel.Z] / state[kernel.TEMPERATURE])[everyone]
                shown = policies[:, :taken] if self.populations == players else policies[everyone, :taken]
                reached = np.arange(done + 1, done + taken + 1)
                yield Stretch(reached, shown, log_odds if choice == kernel.SOFTMAX else None)
            if taken < count:
                raise DivergenceError(done + taken + 1)

    def elapsed(self, steps: int) -> float:
        head = min(steps, 10_000)
        scale, offset, power = (float(v) for v in (self.schedule.scale, self.schedule.offset, self.schedule.power))
        low, high = head + offset - 0.5, steps + offset - 0.5
        rest = math.log(high / low) if power == 1 else (high ** (1 - power) - low ** (1 - power)) / (1 - power)
        return float(self.schedule.sizes(0, head).sum() + scale * rest)


def revealed(reveals: object, count: int) -> Floats:
    """Entry (i, j) is 1 if playing j shows the payoff of i: given as that matrix, or as how many next actions show."""
    given = exact_array("reveals", reveals)
    if given.ndim == 0 and given.item() >= 0 and given.item().denominator == 1:
        return np.asarray(np.subtract.outer(np.arange(count), np.arange(count)) % count <= given.item(), dtype=float)
    if given.shape != (count, count) or set(given.flat) - {0, 1} or not given.diagonal().all():
        raise InputError(
            f"reveals must be a whole number, or a {count}x{count} matrix of 0 and 1 with 1 on the diagonal."
        )
    return given.astype(float)


def _shown(values: list[Fraction]) -> str:
    return ", ".join(decimal_text(value) for value in (values if len(set(values)) > 1 else values[:1]))
