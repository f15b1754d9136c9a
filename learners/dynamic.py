"""Learners for matrix games that are a rule and a way to turn scores into a policy."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from nashcheck.core.arrays import Exact, Floats, Indices, exact_array, to_floats
from nashcheck.core.errors import InputError, unknown
from nashcheck.core.numbers import decimal_text, exact_at
from nashcheck.games.base import AnyGame
from nashcheck.games.loading import load_matrix_game
from nashcheck.games.normal_form import Game
from nashcheck.learners.choices import CHOICES, MOST_SPREAD, SOFTMAX, Choice, softmax
from nashcheck.learners.flow import Flow, PolicyRule, probe
from nashcheck.learners.interface import Claim, DivergenceError, Experiment, Feedback, Learner, Options, Stretch
from nashcheck.learners.payoffs import expected_payoffs
from nashcheck.learners.rules import Rule, Signal
from nashcheck.learners.schedules import Schedule, schedule

_DEFAULT_STEP = {"expected": "0.02", "bandit": "(k+1000)^-0.7"}
_STRETCH_NUMBERS = 2**16


@dataclass(frozen=True, eq=False)
class Dynamic(Learner):
    """A learner for matrix games that is given by a rule, so that it is both compiled and proved.

    Parameters
    ----------
    name : str
        What results call it.
    rule : function of (s, p)
        Returns the rates of one action's score z and memory r, using arithmetic and sympy's functions. `s` is a
        `rules.Signal`. Each `p.name` that it reads is a parameter; `p.step` is the step size.
    summary : str
        A line that describes it. The default is the first line of the rule's docstring.
    defaults : mapping
        What a simulation takes for parameters that are not set. Any other parameter must be set.
    choice : str
        How scores become a policy: `softmax`, which brings the parameter `temperature`, `projection`, `argmax`,
        `positive part`, or `proportional`, where z is the policy and the rates must sum to 0.
    anchored : bool
        The memory starts at the policy, and not at 0.
    covariant : bool
        Declares that policies stay the same if payoffs are shifted, or rescaled along with `in_payoff_units`. Runs then
        use payoffs of size 1, and are accurate at any scale. Otherwise the rule sees the game's own payoffs.
    feedbacks : tuple of str
        `expected`, `bandit` or both. The first is the default.
    step : str, optional
        A default step size or schedule, in place of the usual one.
    side_information : mapping
        The defaults of `known` and `reveals`, for a rule that uses them.
    claim : Claim, optional
        What `falsify` holds it to.
    in_payoff_units : tuple of str, optional
        The parameters that have the units of the payoffs, which tells `tune` where to search. In a covariant rule their
        defaults are multiples of half the player's payoff range, as the softmax's temperature is in any rule.
    signed : bool
        Whether a simulation takes negative parameters.

    Examples
    --------
    >>> from nashcheck import simulate
    >>> leaky = Dynamic("leaky", lambda s, p: (s.u - p.leak * s.z, 0), defaults={"leak": 1})
    >>> simulate("shapley", leaky, steps=2000).final[0].round(6).tolist()
    [0.333333, 0.333333, 0.333333]
    """

    name: str
    rule: Rule | PolicyRule
    summary: str = ""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    choice: Choice | str = SOFTMAX
    anchored: bool = False
    covariant: bool = False
    feedbacks: tuple[Feedback, ...] = ("expected", "bandit")
    step: str | None = None
    side_information: Mapping[str, int] = field(default_factory=dict)
    claim: Claim | None = None
    in_payoff_units: tuple[str, ...] | None = None
    signed: bool = True
    flow: Flow = field(init=False, repr=False)

    def __post_init__(self) -> None:
        choice = self.choice if isinstance(self.choice, Choice) else CHOICES.get(self.choice)
        if choice is None:
            raise unknown("choice", self.choice, CHOICES)
        given = {"temperature": 1, **self.defaults} if choice.tempered else self.defaults
        defaults = {name: exact_at(name, value) for name, value in given.items() if name != "step"}
        read = self.rule.unset if isinstance(self.rule, PolicyRule) else dict.fromkeys(probe(self.rule)[0])
        # A proof for all positive values would not cover a default that is not positive.
        unset = {**defaults, **read} | {name: read.get(name) if v > 0 else v for name, v in defaults.items()}
        flow = Flow(self.name, self.rule, choice, unset, self.in_payoff_units)
        summary = self.summary or (getattr(self.rule, "function", self.rule).__doc__ or "").partition("\n")[0]
        sampling = ["baseline"] if "bandit" in self.feedbacks else []
        names = tuple(dict.fromkeys([*unset, *self.side_information, "step", "spread", *sampling]))
        vars(self).update(summary=summary, choice=choice, defaults=defaults, step=given.get("step", self.step))
        vars(self).update(flow=flow, parameter_names=names)

    def prepare(self, game: AnyGame, options: Options) -> "DynamicExperiment":
        purpose = f"{self.name}, unlike anchored-actor-critic, plays only matrix games. It"
        return DynamicExperiment(self, load_matrix_game(game, purpose), options)


class DynamicExperiment(Experiment):
    """`values[k]` holds player k's parameters in the game's units; the arrays hold them in that player's `units`.

    Where the scores are the policy, nothing but the step can absorb the scale of the payoffs, so the units are 1.
    """

    learner: Dynamic
    game: Game

    def __init__(self, learner: Dynamic, game: Game, options: Options) -> None:
        super().__init__(learner, game, options)
        self.choice, self.populations = learner.flow.choice, 1 if options.one_population else len(game.players)
        players = range(self.populations)
        scales = [self._scale(k) for k in players]
        scales = [max(scales)] * self.populations if self.choice.direct else scales
        self.units = scales if learner.covariant and not self.choice.direct else [Fraction(1)] * self.populations
        self._scaled = ("temperature",) * self.choice.tempered + (learner.in_payoff_units or ()) * learner.covariant
        self.values = [self._values(scale) for scale in scales]
        # The simulator's own settings. A rule that uses one of their names has it to itself.
        given = {**learner.side_information, **options.settings}
        self._own = {name: value for name, value in given.items() if name not in self.values[0]}
        self.spread = exact_at("spread", self._own.get("spread", 1))
        if not 0 <= self.spread <= MOST_SPREAD:
            raise InputError(f"spread is {self._own['spread']}. Give a positive number of at most {MOST_SPREAD}.")
        if self.choice.tempered and options.start is not None and not options.start.all():
            raise InputError(f"start: {learner.name} plays a softmax, which is never 0. Give 1e-9, say, in place of 0.")

        ends = np.cumsum(game.shape[: self.populations])
        self.highs: Indices = np.resize(ends, len(game.players))
        self.lows: Indices = self.highs - game.shape
        try:
            self.tables = np.stack([self._flat(k, self._observed(k)) for k in players])
            self.rule_parameters = [self._rule_parameters(k) for k in players]
        except OverflowError:
            raise InputError("a payoff or parameter is beyond the range of floats. Rescale it.") from None
        self.known_tables = np.stack([self._known(k) for k in players])
        self.reveals = np.zeros((self.populations, max(game.shape) ** 2 if self.feedback == "bandit" else 0))
        for k in players if self.feedback == "bandit" else ():
            self.reveals[k, : game.shape[k] ** 2] = revealed(self._own.get("reveals", 0), game.shape[k]).ravel()
        self.schedule = self._schedule(scales[0])

        self.parameters = {name: _shown([values[name] for values in self.values]) for name in self.values[0]}
        self.parameters.setdefault("spread", _shown([self.spread]))
        if self.feedback == "bandit":
            self.parameters.setdefault("baseline", _shown(list(map(self._baseline, players))))
        self.parameters |= {name: str(self._own[name]) for name in learner.side_information}
        self.parameters["step"] = str(self.schedule)
        if self.choice.tempered:
            self.temperatures = tuple(self.values[k % self.populations]["temperature"] for k in range(len(game.shape)))
        cost = 50 + game.payoffs.size / 4
        lengths = (10**5, 10**6, 10**7) if self.feedback == "expected" else (10**6, 10**7)
        self.default_steps = tuple(n for n in lengths if n * cost < 7e8) or (max(1000, int(7e8 / cost) // 1000 * 1000),)

    def _scale(self, k: int) -> Fraction:
        table = self.game.payoffs[k]
        # Sampled payoffs vary with the opponents' choices too.
        spread = table.max() - table.min() if self.feedback == "bandit" else 0
        return Fraction(spread or self.game.ranges[k], 2)

    def _values(self, scale: Fraction) -> dict[str, Fraction]:
        learner, settings = self.learner, self.options.settings
        values = {name: v * (scale if name in self._scaled else 1) for name, v in learner.defaults.items()}
        for name in (name for name in learner.flow.unset if name != "step"):
            if name not in settings and name not in values:
                raise InputError(f"{name} of {learner.name} has no default. Set it, as in --set {name}=1.")
            value = values[name] = exact_at(name, settings[name]) if name in settings else values[name]
            if (value < 0 and not learner.signed) or (value <= 0 and name not in learner.flow.own_names):
                raise InputError(f"{name} is {settings.get(name, value)}. Give a positive number.")
        return values

    def _schedule(self, scale: Fraction) -> Schedule:
        learner, flow = self.learner, self.learner.flow
        found = schedule("step", learner.step or _DEFAULT_STEP[self.feedback])
        if self.choice.intrinsic and not learner.covariant:
            from nashcheck.learners.tracing import Trace

            for count, values in zip(self.game.shape, self.values, strict=False):
                Trace(flow, count, flow.values(values))  # Refuses rates that leave the simplex.
            if not learner.step and "step" not in self.options.settings:
                found = replace(found, scale=Fraction(decimal_text(found.scale / self._outflow(), 1)))
        elif self.choice.direct and (learner.covariant or not learner.step):
            found = replace(found, scale=found.scale / scale)
        return schedule("step", self.options.settings.get("step", str(found)))

    def _outflow(self) -> Fraction:
        """The fastest rate at which an action loses its share, at a few profiles and their mirror images.

        It is the flow's own clock, whether or not that goes with the size of the payoffs.
        """
        random, losses = np.random.default_rng(0), []
        profiles = [[softmax(random.uniform(-2, 2, count)) for count in self.game.shape] for _ in range(8)]
        for xs in (*profiles, *([x[::-1] for x in xs] for xs in profiles)):
            for k, values in enumerate(self.rule_parameters):
                x, u = xs[k], expected_payoffs(self.tables[k], xs[:k] + xs[k + 1 :])
                signal = Signal(x, x * self.learner.anchored, x, u, 1, x @ u, 0)
                with np.errstate(all="ignore"):
                    losses += list(-self.learner.flow.rates(signal, {**values, "step": 1})[0].astype(complex).real / x)
        return Fraction(max((loss for loss in losses if 0 < loss < math.inf), default=1))

    def _baseline(self, k: int) -> Fraction:
        table = self.game.payoffs[k]
        nearest = min(max(Fraction(0), table.min()), table.max()) * self.learner.covariant
        return exact_at("baseline", self._own["baseline"]) if "baseline" in self._own else Fraction(nearest)

    def _observed(self, k: int) -> Exact:
        if self.feedback == "bandit":
            return np.asarray(self.game.payoffs[k] - self._baseline(k))
        return np.asarray((self.game.advantages if self.learner.covariant else self.game.payoffs)[k])

    def _flat(self, k: int, table: Exact) -> Floats:
        return np.moveaxis(to_floats(table, self.units[k]), k, 0).ravel()

    def _known(self, k: int) -> Floats:
        """The part of the payoffs that needs no observation: a share of them, or an array of their shape."""
        known = exact_array("known", self._own.get("known", 0))
        if known.shape == self.game.payoffs.shape:
            return self._flat(k, known[k])
        if known.ndim or not 0 <= known.item() <= 1:
            raise InputError("known must be a share from 0 to 1, or an array with the shape of the payoffs.")
        return np.asarray(float(known.item()) * self.tables[k])

    def exact_parameters(self, k: int) -> dict[str, Fraction]:
        """Population k's, in its own units."""
        return {name: v / self.units[k] if name in self._scaled else v for name, v in self.values[k].items()}

    def _rule_parameters(self, k: int) -> dict[str, float]:
        floats = {name: float(v) for name, v in self.exact_parameters(k).items()}
        if self.choice.tempered and not floats["temperature"]:
            raise OverflowError
        return floats

    def initial_state(self, random: np.random.Generator) -> Floats:
        """The rows z, r and x. At a random start, scores over the temperature are uniform within `spread` of 0."""
        columns, sizes = [], self.game.shape[: self.populations]
        for k, logits in enumerate(self.options.start_logits(random, sizes, float(self.spread))):
            x = softmax(logits)
            z = logits * self.rule_parameters[k]["temperature"] if self.choice.tempered else x
            all_known = bool(self.learner.side_information) and np.array_equal(self.known_tables[k], self.tables[k])
            columns.append(np.array([z, x if self.learner.anchored else z * all_known, x]))
        return np.hstack(columns)

    @cached_property
    def _update(self) -> Callable[..., float]:
        from nashcheck.learners.updates import compiled_update

        return compiled_update(self.learner.flow, self.game.shape[: self.populations], self.rule_parameters)

    def play(self, seed: int, steps: int) -> Iterator[Stretch]:
        from nashcheck.learners import kernel

        random = np.random.default_rng(seed)
        start = self.initial_state(random)
        everyone = np.concatenate([np.arange(low, high) for low, high in zip(self.lows, self.highs, strict=True)])
        yield Stretch(np.zeros(1, dtype=np.int64), start[2, everyone, None])

        names = ["temperature", *self.learner.flow.unset]
        rows = [[values.get(name, 1.0) for values in self.rule_parameters] for name in names]
        parameters = np.repeat(rows, self.game.shape[: self.populations], axis=1)
        state = np.ascontiguousarray(np.vstack([start, np.ones((4, start.shape[1])), parameters]))
        state[kernel.KNOWN] = 0
        players = len(self.game.players)
        # At least 16 stretches, so that the scores are seen often enough.
        widest = max(len(everyone), self.tables.shape[1] // min(self.game.shape))
        length = max(1, min(_STRETCH_NUMBERS // widest, steps // 16))
        joint, played = np.empty(widest), np.empty(players, dtype=np.int64)
        for done in range(0, steps, length):
            count = min(length, steps - done)
            draws = self.options.draws(random, count if self.feedback == "bandit" else 0, players)
            policies = np.empty((state.shape[1], count))
            taken = kernel.advance(
                self._update, self.choice.code, self.tables, self.known_tables, self.reveals, self.lows, self.highs,
                state, self.schedule.sizes(done, done + count), draws, policies, joint, played,
            )  # fmt: skip
            if taken:
                with np.errstate(over="ignore"):
                    scores = (state[kernel.Z] / state[kernel.TEMPERATURE])[everyone]
                shown = policies[:, :taken] if self.populations == players else policies[everyone, :taken]
                reached = np.arange(done + 1, done + taken + 1)
                held = state[[kernel.Z, kernel.R]]
                yield Stretch(reached, shown, scores=None if self.choice.direct else scores, state=held)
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
