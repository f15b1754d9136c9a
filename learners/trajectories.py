"""One run of a learner, without any judgement of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from nashcheck.core.arrays import Floats, Indices
from nashcheck.core.budget import Budget
from nashcheck.learners.interface import DivergenceError, Experiment

MOST_STEPS = 10**12


@dataclass(frozen=True)
class SimulatedRun:
    """One of the `runs` of `simulate`: from one start, with one value of each parameter.

    Attributes
    ----------
    times : array
        When the policies were kept, from 0: steps of the update, or times of the flow.
    policies : tuple of arrays
        `policies[k][j]` is the policy at decision point k at `times[j]`. In a matrix game k is a player. In a
        stochastic game it runs through the players of the first state, then those of the second, and so on. In a
        tree it runs through `information_sets`.
    average : list of arrays
        The time average at each decision point, as `final` has the last policy. In a tree, each step counts by the
        player's own chance of reaching the set.
    parameters : mapping
        The learner's, with their defaults.
    failure : str or None
        Why the run ended early, if it did. The last finite policy then ends it.
    diverged_at : int or None
        The step at which the update overflowed.
    settings : mapping
        The value of each parameter that was set.
    start : int
        Which of the starts it had, from 0.
    detail : tuple or None
        For the figures of a flow: `times` and `policies` with more points where it moves quickly.

    Examples
    --------
    >>> from nashcheck import simulate
    >>> runs = simulate("rps", "q-learning", settings={"temperature": [1, 2]}, steps=10).runs
    >>> [run.settings for run in runs]
    [{'temperature': 1}, {'temperature': 2}]
    """

    times: Indices | Floats
    policies: tuple[Floats, ...]
    average: list[Floats]
    parameters: Mapping[str, str]
    failure: str | None = None
    diverged_at: int | None = None
    settings: Mapping[str, object] = field(default_factory=dict)
    start: int = 0
    detail: tuple[Floats, tuple[Floats, ...]] | None = field(default=None, repr=False)

    @property
    def final(self) -> list[Floats]:
        return [policy[-1] for policy in self.policies]


def run_update(experiment: Experiment, seed: int, steps: int, budget: Budget | None = None) -> SimulatedRun:
    """Keeps the policies after about one step in the options' `stride`, and the last."""
    layout, stride, latest = experiment.game.layout, experiment.options.stride or steps, -1
    kept: dict[int, Floats] = {}
    diverged_at, total = None, np.zeros(layout.starts[-1])
    try:
        for stretch in experiment.play(seed, steps):
            if stretch.steps[-1] // stride > latest // stride:
                for column in np.flatnonzero(np.diff(stretch.steps // stride, prepend=latest // stride)):
                    kept[int(stretch.steps[column])] = stretch.policies[:, column].copy()
            if stretch.averages is None:
                plans, every = layout.plans(stretch.policies), stretch.steps[-1] - latest == len(stretch.steps)
                total += plans.sum(axis=1) if every else plans @ np.diff(stretch.steps, prepend=latest)
            latest = int(stretch.steps[-1])
            if budget:
                budget.work = latest
                budget.tick()
    except DivergenceError as error:
        diverged_at = error.step
    kept[latest] = stretch.policies[:, -1]
    policies = [own.T for own in layout.split(np.array(list(kept.values())).T)]
    average = layout.behaviour(total) if stretch.averages is None else stretch.averages[:, -1]
    failure = None if diverged_at is None else "the learner overflowed"
    times = np.array(list(kept))
    return SimulatedRun(times, tuple(policies), layout.split(average), experiment.parameters, failure, diverged_at)
