"""Logit equilibria: as the target of a regularised learner, and as a name for where a run ends."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.games.trees.game import TreeGame
from nashcheck.learners.interface import Experiment
from nashcheck.learners.simulation.evaluator import Evaluator
from nashcheck.verify.equilibria.gap_function import GapFunction
from nashcheck.verify.runs.record import Record

# A gap of so many times the payoff scale comes from play that hardly ends, and would let any temperature fit.
_FAR = 5
# Logarithms with a smaller sum of squares are those of uniform play, which fits no temperature.
_UNIFORM = 1e-12
# A logit equilibrium explains a run if it misses the mean policy by less than this share of the gap from Nash. Noise
# is given the smaller one, as it has no movement to be held to.
_MISFIT, _NOISY_MISFIT = 0.2, 0.1
# Without noise it also misses by less than so many times the tail's movement, or by what the last digits leave.
_MOVEMENTS, _LEAST_MISFIT = 10, 1e-7


class LogitKind(NamedTuple):
    """The `values` of many profiles, to which a logit response is made. Where a game has several kinds, each has a
    `name` for the headline and a sentence.
    """

    values: Callable[[Floats], Floats]
    name: str = ""
    note: str = ""


def logit_kinds(experiment: Experiment, gap_function: GapFunction) -> list[LogitKind]:
    """Those by the values that the learner may be using."""
    if not isinstance(game := experiment.game, TreeGame):
        return [LogitKind(gap_function.action_values)]

    def q_values(policies: Floats) -> Floats:
        evaluator = _q_evaluator(game)
        workspace = evaluator.workspace()
        return np.column_stack([evaluator(x, workspace) for x in policies.T])

    kinds = {
        "counterfactual": LogitKind(
            gap_function.action_values,
            "to counterfactual values",
            "The logit response is to counterfactual values, so it is flatter at a set that is seldom reached.",
        ),
        "q": LogitKind(
            q_values,
            "to Q-values (the agent quantal response equilibrium)",
            "The logit response is to Q-values, as in an agent quantal response equilibrium.",
        ),
    }
    return [kinds[kind] for kind in experiment.value_kinds]


@lru_cache(maxsize=1)
def _q_evaluator(game: TreeGame) -> Evaluator[TreeGame]:
    from nashcheck.learners.simulation.conditional_values import ConditionalEvaluator

    return ConditionalEvaluator(game, relative=True)


class LogitGaps(GapFunction):
    """A player's gap is the most by which a probability differs from the logit response, so its scale is 1."""

    def __init__(self, gap_function: GapFunction, kind: LogitKind, temperatures: Sequence[float]) -> None:
        super().__init__(gap_function.layout, gap_function.players)
        self.kind, self.temperatures = kind, tuple(temperatures)

    def action_values(self, policies: Floats) -> Floats:
        return self.kind.values(policies)

    def gaps(self, policies: Floats) -> Floats:
        layout, gaps = self.layout, np.zeros((len(self.temperatures), policies.shape[1]))
        for point, x, u in zip(
            layout.points, layout.split(policies), layout.split(self.action_values(policies)), strict=True
        ):
            weights = np.exp((u - u.max(axis=0)) / self.temperatures[point.player])
            gaps[point.player] = np.maximum(gaps[point.player], abs(weights / weights.sum(axis=0) - x).max(axis=0))
        return gaps

    def scales(self, centre: Floats, sample: Floats) -> Floats:
        return np.ones(len(self.temperatures))


def fitted_temperature(gap_function: GapFunction, kind: LogitKind, profile: Floats) -> float | None:
    """The one temperature T at which T log x best matches the action values, by least squares; None if none does."""
    if profile.min() <= 0:
        return None
    logs, values = (
        np.concatenate([row - row.mean() for row in gap_function.layout.split(slots)])
        for slots in (np.log(profile), kind.values(profile[:, None])[:, 0])
    )
    return float(logs @ values / (logs @ logs)) if logs @ values > 0 and logs @ logs > _UNIFORM else None


def logit_gauge(experiment: Experiment, gap_function: GapFunction, pilot: Callable[[], Record]) -> LogitGaps:
    """By the learner's own values and temperatures. What is not known of those is fitted to the `pilot` run."""
    kinds, known = logit_kinds(experiment, gap_function), list(map(float, experiment.temperatures or ()))
    if known and len(kinds) == 1:
        return LogitGaps(gap_function, kinds[0], known)
    centre, scales = (record := pilot()).window(7 / 8).centre, record.scales
    fitted = ([fitted_temperature(gap_function, kind, centre) or float(scales.min())] * len(scales) for kind in kinds)
    gauges = [LogitGaps(gap_function, kind, known or next(fitted)) for kind in kinds]
    return min(gauges, key=lambda gauge: gauge.gaps(centre[:, None]).max())


def logit_at_rest(record: Record, experiment: Experiment, noisy: bool, *, settled: bool) -> LogitGaps | None:
    """Its kind and temperatures, if the tail sits at a logit equilibrium that is clearly not Nash.

    One is fitted only to a `settled` run, as a run on its way to Nash passes points that fit some temperature.
    """
    tail = record.window(1 / 2)
    gap, known = record.share_of(tail.centre), list(map(float, experiment.temperatures or ()))
    if gap > _FAR or not tail.width < gap:
        return None
    allowed = _NOISY_MISFIT * gap if noisy else min(_MISFIT * gap, max(_MOVEMENTS * tail.width, _LEAST_MISFIT))
    for kind in logit_kinds(experiment, record.gap_function):
        fitted = settled and fitted_temperature(record.gap_function, kind, tail.centre)
        for temperatures in filter(None, (known, [fitted] * len(record.scales) if fitted else None)):
            if (gauge := LogitGaps(record.gap_function, kind, temperatures)).gaps(tail.centre[:, None]).max() < allowed:
                return gauge
    return None
