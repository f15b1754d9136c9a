"""Learners that are a rule and a way to turn scores into a policy, at every decision point of a game."""

import copy
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast, get_args

import numpy as np

from nashcheck.core.arrays import Floats, Indices
from nashcheck.core.errors import InputError, unknown
from nashcheck.core.numbers import decimal_text, exact_at
from nashcheck.games.base import AnyGame
from nashcheck.games.normal.game import Game
from nashcheck.games.trees.game import TreeGame
from nashcheck.learners.interface import (
    PROCEDURE,
    Claim,
    DivergenceError,
    Experiment,
    Feedback,
    Learner,
    Options,
    Stretch,
    ValueKind,
    WrittenRule,
    checkpoints,
)
from nashcheck.learners.rules.choices import CHOICES, MOST_SPREAD, SOFTMAX, Choice, softmax
from nashcheck.learners.rules.flow import Flow, PolicyRule, parameters_read, plain_number
from nashcheck.learners.rules.purity import ImpureError
from nashcheck.learners.rules.schedules import FormulaSchedule, Schedule, is_scheduled, schedule, step_schedule
from nashcheck.learners.rules.scores import Rule, Signal
from nashcheck.learners.simulation.evaluator import Evaluator, evaluator_of

if TYPE_CHECKING:
    from nashcheck.learners.simulation.kernel import Timetable

_USUAL_STEP, _SAMPLED_STEP = "0.02", "(k+1000)^-0.7"
_SETTINGS = (*PROCEDURE, "values")
_STRETCH_NUMBERS = 2**16
# A stretch can be interrupted only at its end. A default run takes under a second, of which a step's rule has a little.
_STRETCH_NANOSECONDS, _RUN_NANOSECONDS, _STEP_NANOSECONDS = 2e8, 7e8, 50
_PROBED_POINTS = 20
# The default runs of a rule that is run in Python, as long as those of a class.
_INTERPRETED_STEPS = (4000, 40_000)
# A schedule that must be positive stays above this, so that dividing by it does not overflow.
_LEAST_POSITIVE = 1e-300


@dataclass(frozen=True, eq=False)
class Dynamic(Learner):
    """A learner that is given by a rule, so that it is both compiled and proved.

    In a stochastic game it runs in every state at once, and its payoffs are the exact Q-values of the current policies.
    In a tree it runs at every information set, on counterfactual values, or with the setting `values=q` on Q-values.

    Parameters
    ----------
    name : str
        What results call it.
    rule : function of (s, p)
        Returns the rates of one action's score z and memory r, using arithmetic and sympy's functions. `s` is a
        `rules.Signal`. Each `p.name` that it reads is a parameter; `p.step` is the step size. A rule that is not shown
        to be pure, or that branches on its signal, is run as it is written, and nothing is proved about it.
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
        `expected`, `bandit` or both. The first is the default. Only a matrix game gives a rule `bandit` feedback.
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
    blank : bool
        The scores start at 0, as regrets do, so the start is only the first policy.
    alternating : bool, optional
        Whether players update in turn, each against the others' latest policies. A setting overrides it.
    averaging : int, optional
        Declares that the time average is what the learner offers, and that step t weighs in it as t to this power. A
        setting overrides it.
    follows_temperature : bool
        When a schedule changes the temperature, the scores and the memory change in proportion, so the policy stays.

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
    blank: bool = False
    alternating: bool | None = None
    averaging: int | None = None
    follows_temperature: bool = False
    flow: Flow = field(init=False, repr=False)
    # For a rule from a file: the flow with whatever its code keeps between calls as it was at first.
    reloaded: Callable[[], Flow] | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        choice = self.choice if isinstance(self.choice, Choice) else CHOICES.get(self.choice)
        if choice is None:
            raise unknown("choice", self.choice, CHOICES)
        given = {"temperature": 1, **self.defaults} if choice.tempered else self.defaults
        defaults = {name: exact_at(name, value) for name, value in given.items() if name != "step"}
        read = self.rule.unset if isinstance(self.rule, PolicyRule) else dict.fromkeys(parameters_read(self.rule))
        # A proof for all positive values would not cover a default that is not positive.
        unset = {**defaults, **read} | {name: read.get(name) if v > 0 else v for name, v in defaults.items()}
        flow = Flow(self.name, self.rule, choice, unset, self.in_payoff_units)
        summary = self.summary or (getattr(self.rule, "function", self.rule).__doc__ or "").partition("\n")[0]
        sampling = ["baseline"] if "bandit" in self.feedbacks else []
        names = tuple(dict.fromkeys([*unset, *self.side_information, "step", "spread", *sampling, *_SETTINGS]))
        vars(self).update(summary=summary, choice=choice, defaults=defaults, step=given.get("step", self.step))
        vars(self).update(flow=flow, parameter_names=names)

    @property
    def step_has_units(self) -> bool:
        return self.flow.choice.direct and not (isinstance(self.rule, PolicyRule) and self.rule.unitless)

    @property
    def scaled(self) -> tuple[str, ...]:
        """The parameters whose defaults are multiples of a population's scale."""
        return ("temperature",) * self.flow.choice.tempered + (self.in_payoff_units or ()) * self.covariant

    def scales(self, ranges: Sequence[Fraction]) -> list[Fraction]:
        """Half of each population's range of payoffs. Where one step must suit them all, half of the largest."""
        return [Fraction(max(ranges) if self.step_has_units else size, 2) for size in ranges]

    def values(self, settings: Mapping[str, object], scale: Fraction) -> dict[str, Fraction]:
        """One population's parameters, in the game's units."""
        values = {name: v * (scale if name in self.scaled else 1) for name, v in self.defaults.items()}
        for name in (name for name in self.flow.unset if name != "step"):
            if name not in settings and name not in values:
                raise InputError(f"{name} of {self.name} has no default. Set it, as in --set {name}=1.")
            value = values[name] = exact_at(name, settings[name]) if name in settings else values[name]
            if (value < 0 and not self.signed) or (value <= 0 and self.flow.must_be_positive(name)):
                raise InputError(f"{name} is {settings.get(name, value)}. Give a positive number.")
        return values

    def schedules(self, settings: Mapping[str, object]) -> dict[str, FormulaSchedule]:
        """Those of the rule's parameters, apart from the step."""
        least = -math.inf if self.signed else 0
        return {
            name: FormulaSchedule(name, str(value), _LEAST_POSITIVE if self.flow.must_be_positive(name) else least)
            for name, value in settings.items()
            if name in self.flow.unset and name != "step" and is_scheduled(value)
        }

    def prepare(self, game: AnyGame, options: Options) -> "DynamicExperiment":
        return DynamicExperiment(self, game, options)


class DynamicExperiment(Experiment):
    """`values[k]` holds player k's parameters at the first step, in the game's units; the arrays hold them in `units`.

    Where the scores are the policy, nothing but the step can absorb the scale of the payoffs, so the units are 1,
    unless the rule's speed has no units.
    `points` are the decision points that learn: with one population, only the first.
    `flow` is what is run. `learner.flow` is what may be analysed, and is None if the rule could not be traced.
    """

    learner: Dynamic

    def __init__(self, learner: Dynamic, game: AnyGame, options: Options) -> None:
        from nashcheck.learners.simulation.matrix_values import Sampler, sampled_ranges

        super().__init__(learner, game, options)
        self.flow = learner.flow
        self.choice, self.populations = learner.flow.choice, 1 if self.options.one_population else len(game.players)
        self.points = [point for point in game.layout.points if point.player < self.populations]
        self.starts: Indices = np.array(game.layout.starts[: len(self.points) + 1])
        sampled = self._sampled_game() if self.feedback == "bandit" else None
        # The simulator's own settings. A rule that uses one of their names has it to itself.
        own = {
            name: v
            for name, v in {**learner.side_information, **options.settings}.items()
            if name not in self.flow.unset
        }
        if (kind := str(own.get("values", "counterfactual")).lower()) not in get_args(ValueKind):
            raise unknown("kind of values", kind, get_args(ValueKind))
        self.value_kinds, self._on_q_values = (cast(ValueKind, kind),), kind == "q" and isinstance(game, TreeGame)
        ranges = sampled_ranges(sampled) if sampled else self._evaluator_type.ranges(game)
        scales = learner.scales(ranges[: self.populations])
        self._step_has_units, self._scaled = learner.step_has_units, learner.scaled
        self.units = scales if learner.covariant and not self._step_has_units else [Fraction(1)] * self.populations
        self.scheduled = learner.schedules(options.settings)
        firsts = {name: each.first for name, each in self.scheduled.items()}
        self.values = [learner.values({**options.settings, **firsts}, scale) for scale in scales]
        self.spread = exact_at("spread", own.get("spread", 1))
        if not 0 <= self.spread <= MOST_SPREAD:
            raise InputError(f"spread is {own['spread']}. Give a positive number of at most {MOST_SPREAD}.")
        procedure = self.read_procedure(self.flow.unset)
        if self.choice.tempered and options.start is not None and not options.start.all():
            raise InputError(f"start: {learner.name} plays a softmax, which is never 0. Give 1e-9, say, in place of 0.")

        try:
            self.evaluator = self._evaluator()
            self.sampler = Sampler(sampled, self.units, own, relative=learner.covariant) if sampled else None
            self.rule_parameters = [self._rule_parameters(k) for k in range(self.populations)]
        except OverflowError:
            raise InputError("a payoff or parameter is beyond the range of floats. Rescale it.") from None
        self._is_interpreted = False
        self._trace()
        self.transcribed = self.learner.flow is not None
        self._sizes = self._schedule(scales[0])
        if isinstance(self._sizes, Schedule):
            self.schedule = self._sizes
        formulas = [*self.scheduled, *["step"] * isinstance(self._sizes, FormulaSchedule)]
        if self.transcribed and (formulas or self._on_q_values or self._reads_reach):
            in_tree = "it learns from Q-values in a tree" if self._on_q_values else "it reads the reach"
            self.depart(f"its {formulas[0]} follows a formula in the number of the step" if formulas else in_tree)

        self.parameters = {name: _shown([values[name] for values in self.values]) for name in self.values[0]}
        self.parameters.setdefault("spread", _shown([self.spread]))
        if self.sampler:
            self.parameters.setdefault("baseline", _shown(self.sampler.baselines))
        self.parameters |= {name: str(own[name]) for name in (*learner.side_information, "values") if name in own}
        self.parameters |= procedure | {name: str(each) for name, each in self.scheduled.items()}
        self.parameters["step"] = str(self._sizes)
        if learner.flow.tempered and "temperature" not in self.scheduled:
            temperatures = [values["temperature"] for values in self.values]
            self.temperatures = tuple(temperatures[k % self.populations] for k in range(len(game.players)))
        most = int(_RUN_NANOSECONDS / (_STEP_NANOSECONDS + self.evaluator.cost))
        lengths = (10**6, 10**7) if sampled else (10**5, 10**6, 10**7)
        # Dear gaps take longer than 10,000 steps, unless those are dear too.
        least = 1000 if self.evaluator.gaps_are_cheap or game.is_large else 10_000
        self.default_steps = tuple(n for n in lengths if n <= most) or (max(least, most // 1000 * 1000),)
        if self._is_interpreted:
            self.default_steps, self.thread_safe = _INTERPRETED_STEPS[bool(sampled) :], False

    @property
    def _evaluator_type(self) -> type[Evaluator[Any]]:
        if not self._on_q_values:
            return evaluator_of(self.game)
        from nashcheck.learners.simulation.conditional_values import ConditionalEvaluator

        return ConditionalEvaluator

    def _evaluator(self) -> Evaluator[Any]:
        game, flow, relative, self._reads_reach = self.game, self.flow, self.learner.covariant, False
        if isinstance(game, TreeGame) and not flow.is_built_in:
            from nashcheck.learners.rules.tracing import reads_reach
            from nashcheck.learners.simulation.conditional_values import ConditionalEvaluator

            # Later values of a schedule may take a branch that the first do not.
            values = map(self.exact_parameters, range(self.populations))
            if self.scheduled or any(reads_reach(flow, own) for own in values):
                self._reads_reach, self.value_kinds = True, get_args(ValueKind)
                return ConditionalEvaluator(game, self.units, relative=relative, conditional=self._on_q_values)
        return self._evaluator_type(game, self.units, relative=relative)

    def _trace(self) -> None:
        """Refuses rates that leave the simplex, and withdraws the flow of a rule whose equations cannot be had."""
        flow = self.flow
        if flow.is_built_in and (flow.is_revision or self.learner.covariant or not self.choice.intrinsic):
            return
        from nashcheck.learners.rules.equations import Equations
        from nashcheck.learners.rules.tracing import UntraceableError

        # Unless its rates must sum to 0, a rule treats each action alone, and two show all that it does.
        sizes = ((point.player, len(point.actions) if self.choice.intrinsic else 2) for point in self.points)
        cases = [(count, tuple(self.exact_parameters(k).items())) for k, count in dict.fromkeys(sizes) if count > 1]
        try:
            for count, values in dict.fromkeys(cases):
                Equations(flow, count, flow.values(dict(values)))
        except UntraceableError as error:
            is_impure = isinstance(error.__cause__, ImpureError)
            # Only the interpreter checks that the rates of each step sum to 0.
            self._is_interpreted = is_impure or self.choice.intrinsic or self._update is None
            note = f"The rule ran as it is written, and nothing is proved about it: {error.cause}."
            if is_impure:
                runs = "each run loads its file again" if self.learner.reloaded else "it carries over from run to run"
                note += f" All players share whatever it keeps between calls, and {runs}."
            self.notes = (note,)
            self.learner = copy.copy(self.learner)
            vars(self.learner).update(flow=None)

    def _sampled_game(self) -> Game:
        if isinstance(self.game, Game):
            return self.game
        expected = "Use expected feedback" if "expected" in self.learner.feedbacks else "Use a rule that takes them"
        raise InputError(
            f"with bandit feedback {self.learner.name} needs the sampled payoff of a matrix game. A {self.game.form} "
            f"game gives a rule exact action values only. {expected}, or where play moves between states, a learner "
            "that samples, such as anchored-actor-critic."
        )

    def _schedule(self, scale: Fraction) -> Schedule | FormulaSchedule:
        learner = self.learner
        usual = _SAMPLED_STEP if self.sampler else self.evaluator.softmax_step if self.choice.tempered else _USUAL_STEP
        least = _LEAST_POSITIVE if "step" in self.flow.unset else 0
        if "step" in self.options.settings:
            return step_schedule("step", self.options.settings["step"], least)
        if isinstance(found := step_schedule("step", learner.step or usual, least), FormulaSchedule):
            return found
        if self.choice.intrinsic and not learner.covariant:
            if not learner.step:
                try:
                    clock = self._outflow()
                except Exception:
                    # A rule that is not pure is called only to take a step, which also reports any fault. This suits
                    # both a rate that grows with the payoffs and one that does not.
                    clock = max(scale, Fraction(1))
                found = replace(found, scale=Fraction(decimal_text(found.scale / clock, 1)))
        elif self._step_has_units and (learner.covariant or not learner.step):
            found = replace(found, scale=found.scale / scale)
        return schedule("step", str(found))

    def _outflow(self) -> Fraction:
        """The fastest rate at which an action loses its share, at a few profiles and their mirror images.

        It is the flow's own clock, whether or not that goes with the size of the payoffs.
        """
        random, losses, layout = np.random.default_rng(0), [], self.game.layout
        evaluator = self._evaluator_type(self.game)
        choices = [index for index, point in enumerate(self.points) if len(point.actions) > 1]
        profiles = [[softmax(random.uniform(-2, 2, count)) for count in layout.sizes] for _ in range(8)]
        for xs in (*profiles, *([x[::-1] for x in xs] for xs in profiles)):
            us = layout.split(evaluator(np.concatenate(xs)[: evaluator.slots]))
            # Rates are slow in Python, and are largest where the values are furthest apart.
            for index in sorted(choices, key=lambda index: -np.ptp(us[index]))[:_PROBED_POINTS]:
                x, u, own = xs[index], us[index], self.rule_parameters[self.points[index].player]
                values = {name: plain_number(value) for name, value in own.items()}
                signal = Signal(x, x * self.learner.anchored, x, u, 1, x @ u, 0)
                with np.errstate(all="ignore"):
                    losses += list(-self.flow.rates(signal, {**values, "step": 1})[0].astype(complex).real / x)
        return Fraction(max((loss for loss in losses if 0 < loss < math.inf), default=1))

    def exact_parameters(self, k: int) -> dict[str, Fraction]:
        """Population k's, in its own units."""
        return {name: v / self.units[k] if name in self._scaled else v for name, v in self.values[k].items()}

    def _rule_parameters(self, k: int) -> dict[str, float]:
        floats = {name: float(v) for name, v in self.exact_parameters(k).items()}
        if self.flow.tempered and not floats["temperature"]:
            raise OverflowError
        return floats

    def initial_state(self, random: np.random.Generator) -> Floats:
        """The rows z, r and x. At a random start, scores over the temperature are uniform within `spread` of 0."""
        sizes, sampler = np.diff(self.starts), self.sampler if self.learner.side_information else None
        logits = self.options.flat_logits(random, sizes.tolist(), float(self.spread))
        x, owners = np.empty(len(logits)), np.repeat([point.player for point in self.points], sizes)
        for size in np.unique(sizes).tolist():
            slots = self.starts[:-1][sizes == size, None] + np.arange(size)
            x[slots] = softmax(logits[slots].T).T
        z = (
            logits * np.array([own["temperature"] for own in self.rule_parameters])[owners]
            if self.choice.tempered
            else x
        )
        z = 0 * z if self.learner.blank and not self.choice.direct else z
        all_known = np.array([sampler is not None and sampler.knows_all(k) for k in range(self.populations)])
        return np.array([z, x if self.learner.anchored else z * all_known[owners], x])

    @cached_property
    def _fixed(self) -> list[dict[str, float]]:
        """What stays the same through a run, for each population."""
        from nashcheck.learners.rules.tracing import REACH

        reach = {} if self._reads_reach else {REACH: 1.0}
        return [{n: v for n, v in own.items() if n not in self.scheduled} | reach for own in self.rule_parameters]

    def _timetable(self, names: Sequence[str], owners: Indices, start: int, stop: int) -> "Timetable":
        """`names` are those of the state's rows from the temperature on, and `owners` has each slot's population."""
        from nashcheck.learners.simulation.kernel import TEMPERATURE, Timetable

        rows = {row: name for row, name in enumerate(names, TEMPERATURE) if name in self.scheduled}
        values = np.array([self.scheduled[name].sizes(start, stop) for name in rows.values()])
        factors = np.array([1 / np.array(self.units, float)[owners] ** (n in self._scaled) for n in rows.values()])
        return Timetable(np.array(list(rows)), values, factors, self.learner.follows_temperature)

    def __getstate__(self) -> dict[str, object]:
        """A result holds its experiment, and compiled code cannot be copied."""
        return {name: value for name, value in vars(self).items() if name != "_update"}

    @cached_property
    def _update(self) -> Callable[..., float] | None:
        from nashcheck.learners.simulation.updates import compiled_update

        return compiled_update(self.flow, self.points, self._fixed)

    def _stretches(self, steps: int) -> Iterator[tuple[int, Indices]]:
        """The steps done before each stretch, and the steps in it whose policies are shown, which end with its last.

        Where gaps are dear, those are the `checkpoints`, any that the options ask for, and a stretch's last two: a
        regular sample alone could make a short cycle look like rest.
        """
        every, stride = self.evaluator.gaps_are_cheap or self.options.stride == 1, self.options.stride or steps
        numbers = _STRETCH_NUMBERS // self.game.layout.starts[-1] if every else _STRETCH_NUMBERS
        # At least 16 stretches, so that the scores are seen often enough.
        length = max(1, min(numbers, int(_STRETCH_NANOSECONDS / self.evaluator.cost), steps // 16))
        marks = checkpoints(steps)
        for done in range(0, steps, length):
            shown = np.arange(done + 1, min(done + length, steps) + 1)
            yield (
                done,
                shown if every else shown[np.isin(shown, marks) | (shown % stride == 0) | (shown >= shown[-1] - 1)],
            )

    def play(self, seed: int, steps: int) -> Iterator[Stretch]:
        from nashcheck.learners.interpreted import InterpretedUpdate
        from nashcheck.learners.simulation import kernel

        random = np.random.default_rng(seed)
        start, players = self.initial_state(random), len(self.game.players)
        everyone = np.tile(np.arange(start.shape[1]), players // self.populations)
        layout, first = self.game.layout, start[2, everyone, None]
        tallies = self.offers_average or not self.evaluator.gaps_are_cheap
        yield Stretch(np.zeros(1, dtype=np.int64), first, averages=first if tallies else None)

        names = ["temperature", *self.flow.unset]
        rows = np.array([[values.get(name, 1.0) for values in self.rule_parameters] for name in names])
        owners = np.repeat([point.player for point in self.points], np.diff(self.starts))
        parameters = rows[:, owners]
        counts = np.diff(self.starts).repeat(np.diff(self.starts))
        state = np.ascontiguousarray(np.vstack([start, np.ones((5, start.shape[1])), parameters, counts]))
        state[kernel.KNOWN] = 0
        workspace, samples = (None, self.sampler.workspace()) if self.sampler else (self.evaluator.workspace(), None)
        if workspace and self._reads_reach:
            workspace = workspace._replace(reach=state[kernel.REACH])
        for each in (self._sizes, *self.scheduled.values()):  # A formula that goes wrong mostly does so by the end.
            each.sizes(steps - 1, steps)
        slots, rounds = len(owners), self.populations if self.alternates else 1
        turns = kernel.Turns(self.populations, owners, np.empty(slots), np.empty(slots)) if self.alternates else None
        before = np.minimum(layout.slots_before[:slots], slots)  # One population has fewer slots than the layout.
        plans, total, tally = np.ones(slots + 1), np.zeros(slots), None
        update: Any = None if self._is_interpreted else self._update
        if interpreted := update is None:
            flow = self.learner.reloaded() if self.learner.reloaded else self.flow
            update = InterpretedUpdate(flow, self.points, self._fixed, state, self.alternates)
        for done, shown in self._stretches(steps):
            sizes, policies = self._sizes.sizes(done, shown[-1]), np.empty((state.shape[1], len(shown)))
            draws = self.options.draws(random, rounds * len(sizes) if self.sampler else 0, players)
            timetable = self._timetable(names, owners, done, shown[-1]) if self.scheduled else None
            if tallies:
                weights = np.arange(done + 1.0, shown[-1] + 1) ** self.weight_power
                tally = kernel.Tally(before, plans, total, weights, np.empty(policies.shape))
            with update.running() if interpreted else nullcontext():
                taken = kernel.advance(
                    update, self.choice.code, workspace, samples, turns, tally, timetable, self.starts, state, done,
                    sizes, draws, shown - done - 1, policies,
                )  # fmt: skip
            if taken < 0:
                raise self.evaluator.failure()
            if reached := np.searchsorted(shown, done + taken, side="right"):
                with np.errstate(over="ignore"):
                    scores = None if self.choice.direct else (state[kernel.Z] / state[kernel.TEMPERATURE])[everyone]
                columns = policies[:, :reached] if self.populations == players else policies[everyone, :reached]
                averages = layout.behaviour(tally.totals[everyone, :reached]) if tally else None
                # Python code may hold more than its scores and memory.
                held = None if interpreted else state[[kernel.Z, kernel.R]]
                yield Stretch(shown[:reached], columns, scores=scores, state=held, averages=averages)
            if taken < len(sizes):
                raise DivergenceError(done + taken + 1)

    @property
    def _populations(self) -> list[int]:
        """Their indices among the points. In a game with states, a point with one action is none."""
        return [i for i, point in enumerate(self.points) if len(point.actions) > 1 or not self.game.layout.states]

    def written_rule(self, *, sampled: bool = False) -> WrittenRule | None:
        from nashcheck.learners.rules.tracing import transcribe

        if self.learner.flow is None or self.departure:
            return None
        kinds = [(self.points[i].player, len(self.points[i].actions)) for i in self._populations]
        try:
            found = {(k, n): transcribe(self.flow, n, self.exact_parameters(k), sampled=sampled) for k, n in set(kinds)}
        except InputError:
            return None
        if any("n" in each.program.reads for each in found.values()):  # No claim about a run covers such a rule.
            return None
        temperatures = [self.exact_parameters(k)["temperature"] for k, _ in kinds] if self.choice.tempered else []
        programs, units = [found[kind].program.essential for kind in kinds], [self.units[k] for k, _ in kinds]
        sampling = self.sampler.sampling if sampled and self.sampler else None
        return WrittenRule(programs, self.choice, temperatures, self.learner.covariant, units, self.schedule, sampling)

    def scores_and_memory(self, state: Floats) -> tuple[list[Floats], list[Floats]]:
        scores, memory = (np.split(row, self.starts[1:-1]) for row in state)
        return [scores[i] for i in self._populations], [memory[i] for i in self._populations]

    def elapsed(self, steps: int) -> float:
        return self._sizes.total(steps)


def _shown(values: list[Fraction]) -> str:
    return ", ".join(decimal_text(value) for value in (values if len(set(values)) > 1 else values[:1]))
