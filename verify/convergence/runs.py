"""One judged run."""

from dataclasses import dataclass, field

import numpy as np

from nashcheck.core.arrays import Floats, Indices
from nashcheck.games.layout import FloatProfile
from nashcheck.learners.interface import Experiment
from nashcheck.verify.backends.check import Temptation, temptations
from nashcheck.verify.backends.meter import Beliefs
from nashcheck.verify.convergence.distance import EquilibriumSet
from nashcheck.verify.convergence.joint_play import joint_gaps, judge_joint_play
from nashcheck.verify.convergence.judge import Context, Criteria, Verdict, judge, shrinkage, unjudgeable
from nashcheck.verify.convergence.logit_fit import logit_temperatures
from nashcheck.verify.convergence.record import Record

# In less time than this, as the sum of the step sizes, a slow mode cannot be told from rest.
_TIME_TO_SETTLE = 5


@dataclass(frozen=True, eq=False)
class Curves:
    """For plots. NashConv is in the game's units; `policies`, kept where it can be drawn, is by `steps`."""

    steps: Indices
    nash_conv: Floats
    average_nash_conv: Floats
    policies: Floats
    path: Floats
    beliefs: Beliefs | None
    joint_gap: Floats | None = None


@dataclass(frozen=True)
class Run:
    """`profile` is the last iterate, or the last finite one if the run overflowed at step `diverged_at`.

    `nash_conv` is in the game's units. `tail_peak` is the largest NashConv at any step of the second half, as a share
    of the payoff ranges. `distance` is to the equilibrium set, and None unless all of that set is known. `joint_gap`
    is that of the empirical joint play, in the game's units, when the target is a correlated equilibrium.
    """

    seed: int
    verdict: Verdict
    reason: str
    profile: FloatProfile
    nash_conv: float
    tail_peak: float
    distance: float | None
    average_profile: FloatProfile
    average_nash_conv: float
    average_peak: float
    logit_temperatures: tuple[float, ...] | None
    diverged_at: int | None
    joint_gap: float | None
    temptations: tuple[Temptation, ...] = field(repr=False)
    shrinkage: float = field(repr=False)
    curves: Curves = field(repr=False, compare=False)


def judged_run(
    seed: int, record: Record, criteria: Criteria, target: EquilibriumSet | None, experiment: Experiment
) -> Run:
    meter, averages = record.meter, record.averages
    average_gaps = meter.gaps(averages)
    last, average = (target.distance(meter.layout.split(x)) if target else 0.0 for x in (record.final, averages[:, -1]))
    logit = logit_temperatures(record, experiment.temperatures, criteria.noisy)
    late, early = experiment.elapsed(record.steps), experiment.elapsed(record.steps // 16)
    had_time = late is None or early is None or late - early > _TIME_TO_SETTLE
    context = Context(average_gaps.sum(axis=0), last, average, had_time, bool(logit and experiment.temperatures))
    joint = None
    if criteria.target != "nash":
        joint = joint_gaps(record, coarse=criteria.target == "coarse")
        outcome = unjudgeable(record) or judge_joint_play(record, criteria, joint.sum(axis=0))
    else:
        outcome = unjudgeable(record) or judge(record, criteria, context)
    curves = _curves(record, meter.ranges @ average_gaps, None if joint is None else meter.ranges @ joint)
    return Run(
        seed=seed,
        verdict=outcome.verdict,
        reason=outcome.reason,
        profile=meter.layout.listed(record.final),
        nash_conv=float(curves.nash_conv[-1]),
        tail_peak=float(record.window(1 / 2).peak),
        distance=last if target else None,
        average_profile=meter.layout.listed(averages[:, -1]),
        average_nash_conv=float(curves.average_nash_conv[-1]),
        average_peak=float(average_gaps.sum(axis=0)[record.within(1 / 2)].max()),
        logit_temperatures=logit if outcome.verdict == "converges-elsewhere" else None,
        joint_gap=None if joint is None else float(meter.ranges @ joint[:, -1]),
        diverged_at=record.diverged_at,
        temptations=_temptations(record),
        shrinkage=float(shrinkage(record)),
        curves=curves,
    )


def _temptations(record: Record) -> tuple[Temptation, ...]:
    layout, values = record.meter.layout, record.meter.action_values(record.final[:, None])[:, 0]
    return temptations(layout, *([row.tolist() for row in layout.split(slots)] for slots in (record.final, values)))


def _curves(record: Record, average_nash_conv: Floats, joint_gap: Floats | None) -> Curves:
    meter, policies = record.meter, record.last[:-1]
    return Curves(
        steps=record.ends,
        nash_conv=meter.ranges @ meter.gaps(policies),
        average_nash_conv=average_nash_conv,
        policies=np.zeros((0, 0)) if meter.layout.places else policies,
        path=record.path,
        beliefs=meter.beliefs(policies, np.concatenate(record.estimates)) if record.estimates else None,
        joint_gap=joint_gap,
    )
