"""`simulate`: a learner's runs from several starts and at several values of its parameters, without any judgement."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from inspect import Parameter
from itertools import product

import numpy as np

from nashcheck.core.arrays import Floats, Indices, is_list
from nashcheck.core.budget import Budget, Progress
from nashcheck.core.errors import InputError, UndecidedError
from nashcheck.core.numbers import decimal_text, exact_at, nearest_float, whole_number
from nashcheck.core.results import Result
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.policies.starts import read_start
from nashcheck.games.layout import Layout
from nashcheck.games.loading import GameLike, load, with_settings
from nashcheck.learners.classes.agents import AgentLearner
from nashcheck.learners.dynamic import Dynamic
from nashcheck.learners.finding import LearnerLike, find_learner
from nashcheck.learners.interface import Feedback, Learner, Options
from nashcheck.learners.rules.choices import softmax
from nashcheck.learners.trajectories import MOST_STEPS, SimulatedRun, run_update

MOST_RUNS = 200
# Of all the probabilities that are kept, which is 2 GB.
MOST_NUMBERS = 250_000_000
_STEPS, _TIME = 100_000, 100
# For one run of a flow: about a minute.
_FLOW_WORK = 60_000_000


@dataclass(frozen=True)
class Trajectory(Result):
    """What `simulate` returns. It `holds` unless a run overflowed, or could not be integrated to its end.

    Attributes
    ----------
    runs : tuple of SimulatedRun
        For each combination of the parameters' values, one from each start.
    steps, policies, final, average, diverged_at
        Those of the first run, which is often the only one. `steps` are its `times`.
    game, layout
        The game as it was given, and the decision points of the game that was played.
    varied : tuple of str
        The parameters that have several values.
    options : mapping
        The keywords that repeat the runs, with their defaults.
    notes : tuple of str
        How the game was read, and why a rule was run as it is written, if it was.

    Examples
    --------
    >>> run = simulate("rps", "p-rl", steps=100, points=4)
    >>> run.steps.tolist(), run.policies[0].shape, run.holds
    ([0, 25, 50, 75, 100], (5, 3), True)
    """

    game: AnyGame = field(repr=False)
    layout: Layout = field(repr=False)
    learner: str
    runs: tuple[SimulatedRun, ...]
    flow: bool
    one_population: bool
    varied: tuple[str, ...]
    options: Mapping[str, object] = field(repr=False)
    notes: tuple[str, ...] = ()

    @property
    def steps(self) -> Indices | Floats:
        return self.runs[0].times

    @property
    def policies(self) -> tuple[Floats, ...]:
        return self.runs[0].policies

    @property
    def final(self) -> list[Floats]:
        return self.runs[0].final

    @property
    def average(self) -> list[Floats]:
        return self.runs[0].average

    @property
    def diverged_at(self) -> int | None:
        return self.runs[0].diverged_at

    @property
    def holds(self) -> bool:
        return not any(run.failure for run in self.runs)

    @property
    def reason(self) -> str:
        failed = [run for run in self.runs if run.failure]
        run = (failed or self.runs)[0]
        did = f"followed the flow to time {run.times[-1]:,.10g}" if self.flow else f"took {run.times[-1]:,} steps"
        did += f", and then {run.failure}." if failed else "."
        if len(self.runs) == 1:
            return f"The run {did}"
        if failed:
            return f"{len(failed)} of {len(self.runs)} runs ended early. Run {self.runs.index(run) + 1} {did}"
        return f"Each of {len(self.runs)} runs {did}"


def simulate(
    game: GameLike,
    learner: LearnerLike,
    *,
    settings: Mapping[str, object] | None = None,
    start: object = None,
    starts: Sequence[object] | None = None,
    steps: int | None = None,
    flow: bool = False,
    time: object = None,
    seed: int = 0,
    feedback: Feedback | None = None,
    one_population: bool = False,
    points: int = 1000,
    discount: object = None,
    horizon: object = None,
    layout: str | None = None,
    progress: Progress | None = None,
) -> Trajectory:
    """Runs a learner, or integrates its differential equation, from each start and for each value of the parameters.

    Parameters
    ----------
    game : game, path or name
    learner : name, Dynamic, function of x and u, sympy expressions, class or `file.py:Name`
    settings : mapping, optional
        The learner's parameters, in the game's own units, and the game's. One that takes a number may be given a list
        of them, or text such as "1,2,3". Every combination is run, up to 200 runs in all.
    start : profile, optional
        The first policies, as `check` takes them, in place of the seed's random ones. It may also be one row of
        numbers, with or without each population's last action: with two actions each, a share for each population.
        The update of a rule with the softmax choice needs every probability to be positive.
    starts : list, optional
        Several of those.
    steps : int, optional
        The length of a run of the update, by default 100,000.
    flow : bool
        Integrate the differential equation, to an error of about 1e-13 in each step.
    time : number, optional
        How long the flow runs, by default 100. The replicator's is dx/dt = x (u - x·u), in the game's own payoffs.
    seed : int
        Decides the random start and every sample.
    feedback : str, optional
        `expected` or `bandit`. The default is the learner's own.
    one_population : bool
        Everyone shares one policy, in a symmetric game.
    points : int
        About how many evenly spaced policies to keep of each run.
    discount, horizon, layout
        As for `load`.
    progress : function, optional
        Is given a line of status about once a second.

    Returns
    -------
    Trajectory

    Examples
    --------
    >>> simulate("rps", "heavy-anchor").final[0].round(6).tolist()
    [0.333333, 0.333333, 0.333333]
    >>> both = simulate("stag-hunt", "replicator", flow=True, time=50, starts=[[0.9, 0.9], [0.1, 0.1]])
    >>> [run.final[0].round(6).tolist() for run in both.runs]
    [[1.0, 0.0], [0.0, 1.0]]
    """
    found, loaded = find_learner(learner), load(game, layout=layout, one_population=one_population)
    seed, points = whole_number("seed", seed, 0, 2**53), whole_number("points", points, 1, MOST_STEPS)
    if start is not None and starts is not None:
        raise InputError("give start or starts, not both.")
    given = [start] if starts is None or not len(starts) else list(starts)
    values = {name: _values(found, name, value) for name, value in (settings or {}).items()}
    if (total := len(given) * math.prod(map(len, values.values()))) > MOST_RUNS:
        raise InputError(f"these starts and values make {total:,} runs, and the limit is {MOST_RUNS}. Give fewer.")
    budget, runs, notes = Budget(progress=progress), list[SimulatedRun](), list[str]()
    budget.status = lambda: f"run {len(runs) + 1} of {total}"
    if flow:
        if steps is not None or feedback not in (None, "expected"):
            raise InputError("a flow takes no steps and no samples. Give --time, and leave out --steps and --feedback.")
        length = nearest_float(exact_at("time", time := _TIME if time is None else time))
        if not 0 < length < math.inf:
            raise InputError(f"time is {time}. Give a positive number.")
        prepare = partial(_flow, length, points, budget)
    else:
        if time is not None:
            raise InputError("--time is the length of a flow. Add --flow, or give --steps.")
        steps = whole_number("steps", _STEPS if steps is None else steps, 1, MOST_STEPS)
        prepare = partial(_update, steps, -(-steps // points))

    # Every value and start is checked before the first run.
    pending, remarks = [], []
    for chosen in (dict(zip(values, each, strict=True)) for each in product(*values.values())):
        numeric, own = with_settings(loaded, chosen, found.parameter_names)
        numeric = load(numeric, discount=discount, horizon=horizon).in_numbers()
        if total * (min(points, steps or points) + 1) * numeric.layout.starts[-1] > MOST_NUMBERS:
            raise InputError(f"the runs would keep over {MOST_NUMBERS:,} probabilities. Give fewer --points.")
        remarks.append(numeric.notes)
        for index, each in enumerate(given):
            first = None if each is None else read_start(numeric, each, one_population)
            options = Options(own, feedback, one_population, start=first)
            pending.append((prepare(found, numeric, options, seed, notes), chosen, index))
    for run, chosen, index in pending:
        budget.tick()
        runs.append(replace(run(), settings=chosen, start=index))
    varied = tuple(name for name, each in values.items() if len(each) > 1)
    repeat = {"settings": values, "starts": [each for each in given if each is not None], "steps": steps, "time": time}
    repeat |= {"seed": seed, "feedback": feedback, "points": points, "discount": discount, "horizon": horizon}
    shared = [note for note in remarks[0] if all(note in own for own in remarks)]
    said = tuple(dict.fromkeys([*shared, *notes]))
    return Trajectory(loaded, numeric.layout, found.name, tuple(runs), flow, one_population, varied, repeat, said)


def _values(learner: Learner, name: str, value: object) -> list[object]:
    """A list is several values, unless the parameter may itself be a list."""
    if isinstance(learner, Dynamic) and name in learner.side_information:
        return [value]
    if isinstance(learner, AgentLearner) and (argument := learner.arguments.get(name)):
        is_open = argument.default in (None, argument.empty) if np.ndim(argument.default) == 0 else False
        if not (isinstance(argument.default, int | float) or (is_open and isinstance(value, str))):
            return [value]
    values = [part.strip() for part in value.split(",")] if isinstance(value, str) else value
    if not (is_list(values) or isinstance(values, range)):
        return [value]
    if not len(values):
        raise InputError(f"{name} has no values. Give at least one.")
    return list(values)


def _update(
    steps: int, stride: int, learner: Learner, game: AnyGame, options: Options, seed: int, notes: list[str]
) -> Callable[[], SimulatedRun]:
    experiment = learner.prepare(game, replace(options, stride=stride))

    def run() -> SimulatedRun:
        found = run_update(experiment, seed, steps, stride)
        notes.extend(experiment.notes)
        return found

    return run


def _flow(
    time: float,
    points: int,
    budget: Budget,
    learner: Learner,
    game: AnyGame,
    options: Options,
    seed: int,
    notes: list[str],
) -> Callable[[], SimulatedRun]:
    # These load sympy and scipy, which the update does without.
    from nashcheck.learners.rules.tracing import UntraceableError
    from nashcheck.verify.dynamics.flows.populations import find_flow
    from nashcheck.verify.dynamics.flows.system import LocalSystem
    from nashcheck.verify.dynamics.flows.trajectories import solve_flow

    if options.one_population and not game.is_symmetric:
        raise InputError("one population needs a symmetric game. Leave out --one-population.")
    try:
        flow, parameters = find_flow(learner), _flow_parameters(learner, game, options)
        system = LocalSystem(game, flow, list(map(flow.values, parameters)))
    except (UndecidedError, UntraceableError) as error:
        why = str(getattr(error, "cause", error)).replace(" to linearise", "")
        raise InputError(f"there is no equation to integrate: {why}. Leave out --flow to take its steps.") from None
    layout, field = game.layout, system.float_field
    if options.start is None:
        everyone = list(map(softmax, options.start_logits(np.random.default_rng(seed), layout.sizes)))
    else:
        everyone = layout.split(options.start)
    start = system.action_values.populations(everyone)
    if any(field.reads_scores(k) and not x.all() for k, x in enumerate(start)):
        raise InputError(f"start: {learner.name} plays a softmax, which is never 0. Give 1e-9, say, in place of 0.")
    anchored = learner.anchored if isinstance(learner, Dynamic) else True
    if not isinstance(learner, Dynamic):
        notes.append("The flow of a class is its moves divided by its step, or by 1 if it has no such parameter.")
        notes += ["Its memory starts at the policy."] * any(own.has_memory for own in system.populations)
    shown = {
        name: ", ".join(dict.fromkeys(decimal_text(exact_at(name, own[name])) for own in parameters))
        for name in parameters[0]
    }

    def run() -> SimulatedRun:
        found = solve_flow(system, start, np.linspace(0, time, points + 1), budget.part(_FLOW_WORK), anchored=anchored)
        policies = tuple(rows.T for rows in layout.split(found.policies))
        return SimulatedRun(found.times, policies, layout.split(found.average), shown, found.failure)

    return run


def _flow_parameters(learner: Learner, game: AnyGame, options: Options) -> Sequence[Mapping[str, object]]:
    """Each population's, with the defaults that the update has."""
    flow, settings = learner.analysed_flow(), options.settings
    players = 1 if options.one_population else len(game.players)
    if isinstance(learner, AgentLearner):
        values = {name: each.default for name, each in learner.arguments.items() if name in flow.unset} | {**settings}
        for name in (name for name, value in values.items() if value is Parameter.empty):
            raise InputError(f"{name} of {learner.name} has no default. Set it, as in --set {name}=1.")
        return [values] * players
    if "step" in flow.unset:
        raise UndecidedError(f"{learner.name} reads its step, so its rates have no limit as steps shrink")
    for name in (name for name in settings if name in learner.parameter_names and name not in flow.unset):
        raise InputError(f"{name} belongs to the steps of {learner.name}, and a flow takes none. Leave it out.")
    if not (flow.unset or settings):
        return [{}] * players
    return learner.prepare(game, replace(options, start=None, feedback=None)).values
