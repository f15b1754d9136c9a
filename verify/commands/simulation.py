"""`simulate`: a learner's runs from several starts and at several values of its parameters, without any judgement."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any, Unpack

from nashcheck.core.arrays import Floats, Indices, is_list
from nashcheck.core.budget import Budget, Progress
from nashcheck.core.errors import InputError
from nashcheck.core.numbers import NUMBER, exact_at, nearest_float, whole_number
from nashcheck.core.results import Result
from nashcheck.core.words import count
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.policies.starts import read_start, start_notes
from nashcheck.games.layout import Layout
from nashcheck.games.loading import Changes, GameLike, load, load_for_learner
from nashcheck.learners.classes.agents import AgentLearner
from nashcheck.learners.dynamic import Dynamic
from nashcheck.learners.finding import LearnerLike, find_learner
from nashcheck.learners.interface import Feedback, Learner, Options
from nashcheck.learners.rules.schedules import is_scheduled, listed_values
from nashcheck.learners.trajectories import MOST_STEPS, SimulatedRun, run_update

MOST_RUNS = 200
# Of all the probabilities that are kept, which is 2 GB.
MOST_NUMBERS = 250_000_000
_STEPS, _TIME, _POINTS = 100_000, 100, 1000
# By default, a run of a large game takes about a minute, and its JSON some tens of megabytes.
_STEPS_IF_LARGE, _NUMBERS_IF_LARGE = 1000, 1_000_000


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
        failed = [index for index, run in enumerate(self.runs) if run.failure]
        run = self.runs[min(failed, default=0)]
        did = (
            f"followed the flow to time {run.times[-1]:,.10g}" if self.flow else f"took {count(run.times[-1], 'step')}"
        )
        did += f", and then {run.failure}." if failed else "."
        if len(self.runs) == 1:
            return f"The run {did}"
        if failed:
            return f"{len(failed)} of {len(self.runs)} runs ended early. Run {failed[0] + 1} {did}"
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
    points: int | None = None,
    progress: Progress | None = None,
    **changes: Unpack[Changes],
) -> Trajectory:
    """Runs a learner, or integrates its differential equation, from each start and for each value of the parameters.

    Parameters
    ----------
    game : game, path or name
    learner : name, Dynamic, function of x and u, sympy expressions, class or `file.py:Name`
    settings : mapping, optional
        The learner's parameters, in the game's own units, and the game's. Several values are text such as "1,2,3", or a
        list, except that a class is given a list as it is. Every combination is run, up to 200 runs in all.
    start : profile, optional
        The first policies, as `check` takes them, in place of the seed's random ones. It may also be one row of
        numbers, with or without each population's last action: with two actions each, a share for each population.
        The update of a rule with the softmax choice needs every probability to be positive.
    starts : list, optional
        Several of those. `start` takes a list too, if each of them is a whole profile.
    steps : int, optional
        The length of a run of the update, by default 100,000; or in a tree of over 1,000,000 nodes, 1,000.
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
    points : int, optional
        About how many evenly spaced policies to keep of each run: by default 1,000, and fewer in so large a tree.
    progress : function, optional
        Is given a line of status about once a second.
    **changes
        `discount`, `horizon`, `memory`, `assume` and `layout`, as for `load`.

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
    found, loaded = find_learner(learner), load(game, one_population=one_population, **changes)
    one_population = one_population or loaded.is_one_population
    if points is None:
        points = min(_POINTS, -(-_NUMBERS_IF_LARGE // loaded.layout.starts[-1])) if loaded.is_large else _POINTS
    seed, points = whole_number("seed", seed, 0, 2**53), whole_number("points", points, 1, MOST_STEPS)
    if start is not None and starts is not None:
        raise InputError("give start or starts, not both.")
    given = [start] if starts is None or not len(starts) else list(starts)
    if is_list(start) and len(start) and all(map(_is_whole_profile, start)):
        given = list(start)
    values = {name: _values(found, name, value) for name, value in (settings or {}).items()}
    if (total := len(given) * math.prod(map(len, values.values()))) > MOST_RUNS:
        raise InputError(f"these starts and values make {total:,} runs, and the limit is {MOST_RUNS}. Give fewer.")
    budget, runs, notes = Budget(progress=progress), list[SimulatedRun](), list[str]()
    budget.status = lambda: (
        f"run {len(runs) + 1} of {total}" + (f": {budget.work:,} of {steps:,} steps" if steps else "")
    )
    if flow:
        if steps is not None or feedback not in (None, "expected"):
            raise InputError("a flow takes no steps and no samples. Give --time, and leave out --steps and --feedback.")
        length = nearest_float(exact_at("time", time := _TIME if time is None else time))
        if not 0 < length < math.inf:
            raise InputError(f"time is {time}. Give a positive number.")
        from nashcheck.verify.dynamics.flows.initial_values import InitialValueProblem  # It loads scipy.

        prepare: Callable[[AnyGame, Options], Any] = partial(InitialValueProblem, found, seed)
        run = partial(InitialValueProblem.solve, time=length, points=points, budget=budget)
    else:
        if time is not None:
            raise InputError("--time is the length of a flow. Add --flow, or give --steps.")
        usual = _STEPS_IF_LARGE if loaded.is_large else _STEPS
        steps = whole_number("steps", usual if steps is None else steps, 1, MOST_STEPS)
        prepare, run = found.prepare, partial(run_update, seed=seed, steps=steps, budget=budget)

    # Every value and start is checked before the first run.
    pending, remarks = [], []
    for chosen in (dict(zip(values, each, strict=True)) for each in product(*values.values())):
        numeric, own = load_for_learner(loaded, chosen, found.parameter_names)
        numeric.refuse_large()
        if total * (min(points, steps or points) + 1) * numeric.layout.starts[-1] > MOST_NUMBERS:
            raise InputError(f"the runs would keep over {MOST_NUMBERS:,} probabilities. Give fewer --points.")
        remarks.append(numeric.notes)
        options = Options(own, feedback, one_population, stride=steps and -(-steps // points))
        for index, each in enumerate(given):
            options = replace(options, start=None if each is None else read_start(numeric, each, one_population))
            notes += start_notes(numeric, each)
            pending.append((prepare(numeric, options), chosen, index))
    for prepared, chosen, index in pending:
        budget.tick()
        runs.append(replace(run(prepared), settings=chosen, start=index))
        notes += prepared.notes
    varied = tuple(name for name, each in values.items() if len(each) > 1)
    repeat = {"settings": values, "starts": [each for each in given if each is not None], "steps": steps, "time": time}
    repeat |= {"seed": seed, "feedback": feedback, "points": points}
    shared = [note for note in remarks[0] if all(note in own for own in remarks)]
    said = tuple(dict.fromkeys([*shared, *notes]))
    return Trajectory(loaded, numeric.layout, found.name, tuple(runs), flow, one_population, varied, repeat, said)


def _is_whole_profile(start: object) -> bool:
    """Rather than a part of one."""
    return isinstance(start, Mapping) or (is_list(start) and any(map(is_list, start)))


def _values(learner: Learner, name: str, value: object) -> list[object]:
    """A list is several values, unless the parameter may itself be a list."""
    if isinstance(learner, Dynamic) and name in learner.side_information:
        return [value]
    if isinstance(learner, AgentLearner) and (argument := learner.arguments.get(name)):
        are_numbers = isinstance(value, str) and all(
            NUMBER.fullmatch(v) or is_scheduled(v) for v in listed_values(value)
        )
        if not are_numbers or isinstance(argument.default, str):
            return [value]
    values = listed_values(value) if isinstance(value, str) else value
    if not (is_list(values) or isinstance(values, range)):
        return [value]
    if not len(values):
        raise InputError(f"{name} has no values. Give at least one.")
    return list(values)
