"""The `verify` command."""

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any

from nashcheck.core.errors import InputError
from nashcheck.core.numbers import whole_number
from nashcheck.core.watch import Progress, Watch
from nashcheck.games.base import AnyGame
from nashcheck.games.loading import GameLike, load
from nashcheck.games.normal_form import Game
from nashcheck.games.unichain import chain_structure
from nashcheck.learners.finding import LearnerLike, find_learner
from nashcheck.learners.interface import Experiment, Feedback, Options, Stretch
from nashcheck.learners.replay import Log, Replay
from nashcheck.learners.simulation import MOST_STEPS
from nashcheck.verify.backends.meter import MatrixMeter, Meter
from nashcheck.verify.backends.stochastic_meter import StochasticMeter
from nashcheck.verify.convergence.distance import EquilibriumSet
from nashcheck.verify.convergence.judge import Criteria
from nashcheck.verify.convergence.record import Record
from nashcheck.verify.convergence.runs import Run, judged_run
from nashcheck.verify.convergence.summary import explanation, longer_run_helps, overall, pooled
from nashcheck.verify.solvers.solution import Solution
from nashcheck.verify.studies.solving import solve
from nashcheck.verify.studies.verification_result import Verification

_MOST_JOINT_ACTIONS = 2500
MOST_SEEDS = 10_000
_SOLVE_SECONDS = 5
_MOST_EQUILIBRIA = 2000


def verify(
    game: GameLike,
    learner: LearnerLike | None = None,
    *,
    trajectory: Any = None,
    settings: Mapping[str, object] | None = None,
    steps: int | None = None,
    seeds: int | Sequence[int] = 20,
    feedback: Feedback | None = None,
    one_population: bool = False,
    tolerance: float | None = None,
    target: str = "nash",
    progress: Progress | None = None,
) -> Verification:
    """Runs a learner from random starts and says whether it reaches a Nash equilibrium.

    `settings` are the learner's parameters in the game's own units. `seeds` is a count or the seeds themselves. Without
    `steps`, the runs are made longer, up to a limit, while the verdict is inconclusive. A `tolerance`, as a share of
    the payoff range, accepts any tail that stays under it.

    In place of a learner, `trajectory` is a run logged elsewhere: a file, or a list of profiles. With the `target`
    `correlated` or `coarse`, it is the empirical joint play that is judged, which suits a no-regret learner.

    >>> verify("rps", "heavy-anchor", seeds=3).verdict
    'converges'
    """
    game = load(game)
    if (learner is None) == (trajectory is None):
        raise InputError("give either a learner or a trajectory.")
    found = Log(trajectory) if learner is None else find_learner(learner)
    experiment = found.prepare(game, Options(dict(settings or {}), feedback, one_population))
    resolution = 0.0
    if isinstance(experiment, Replay):
        steps, seeds, resolution = None, 1, experiment.run.resolution
    lengths = experiment.default_steps if steps is None else (whole_number("steps", steps, 1, MOST_STEPS),)
    criteria = Criteria.of(experiment.feedback == "bandit", tolerance, target, resolution)
    return run_experiment(experiment, lengths, seed_list(seeds), criteria, progress)


def seed_list(seeds: int | Sequence[int]) -> list[int]:
    if not isinstance(seeds, Sequence):
        return list(range(whole_number("seeds", seeds, 1, MOST_SEEDS)))
    whole_number("the number of seeds", len(seeds), 1, MOST_SEEDS)
    return list(dict.fromkeys(whole_number("a seed", seed, 0, 2**53) for seed in seeds))


def run_experiment(
    experiment: Experiment, lengths: Sequence[int], seeds: list[int], criteria: Criteria, progress: Progress | None
) -> Verification:
    game = experiment.game
    if criteria.target != "nash" and not (isinstance(game, Game) and game.payoffs[0].size <= _MOST_JOINT_ACTIONS):
        raise InputError(f"joint play is judged in matrix games with up to {_MOST_JOINT_ACTIONS:,} cells.")
    meter = MatrixMeter(game) if isinstance(game, Game) else StochasticMeter(game)
    solution = ground_truth(experiment.game, progress)
    target = EquilibriumSet(solution) if solution.complete and len(solution.equilibria) <= _MOST_EQUILIBRIA else None
    for steps in lengths:
        runs = pooled(_runs(experiment, meter, steps, seeds, criteria, target, progress), criteria)
        verdict = overall(runs, criteria)
        if verdict != "inconclusive" or not longer_run_helps(experiment, steps):
            break
    return Verification(
        verdict,
        explanation(verdict, runs, experiment, steps, criteria),
        runs,
        steps,
        criteria,
        tuple(meter.ranges),
        solution,
        experiment,
    )


def ground_truth(game: AnyGame, progress: Progress | None) -> Solution:
    """As many equilibria as a few seconds give. The verdict rests on gaps, so it does not need any."""
    if isinstance(game, Game):
        if len(game.shape) == 2:
            too_large = min(game.shape) > 16 and not game.is_constant_sum
        else:
            too_large = len(game.shape) > 2 and sum(game.shape) - len(game.shape) > 6
        solution = solve(game, one=too_large, time_limit=_SOLVE_SECONDS, progress=progress)
    elif game.discount is None and (structure := chain_structure(game)).verdict == "multichain":
        solution = Solution(game, (), False, (), "", notes=(str(structure),))
    else:
        solution = solve(game, time_limit=4 * _SOLVE_SECONDS, progress=progress)
    if solution.stopped == "interrupt":
        raise KeyboardInterrupt
    return solution


def _runs(
    experiment: Experiment,
    meter: Meter,
    steps: int,
    seeds: list[int],
    criteria: Criteria,
    target: EquilibriumSet | None,
    progress: Progress | None,
) -> list[Run]:
    watch, stopped = Watch(progress=progress), threading.Event()
    reached = dict.fromkeys(seeds, 0)
    watch.status = lambda: f"{len(seeds)} runs of {steps:,} steps: {sum(reached.values()) / len(seeds) / steps:.0%}"

    def stretches(seed: int) -> Iterator[Stretch]:
        for stretch in experiment.play(seed, steps):
            if stopped.is_set():
                raise CancelledError
            reached[seed] = int(stretch.steps[-1])
            watch.tick()
            yield stretch

    def run(seed: int) -> Run:
        return judged_run(
            seed,
            Record(meter, steps, stretches(seed), joint_play=criteria.target != "nash"),
            criteria,
            target,
            experiment,
        )

    # The first run goes alone, as it may have to compile.
    first = run(seeds[0])
    if not experiment.thread_safe:
        return [first, *map(run, seeds[1:])]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        try:
            return [first, *pool.map(run, seeds[1:])]
        finally:
            stopped.set()
