"""One judged run."""

from dataclasses import dataclass, field, replace

import numpy as np

from nashcheck.core.arrays import Floats, Indices
from nashcheck.games.layout import FloatProfile
from nashcheck.learners.interface import Experiment
from nashcheck.verify.certificates.claim import BaseClaim
from nashcheck.verify.certificates.learning.sampled_limit import SampledLimitClaim
from nashcheck.verify.equilibria.check import Temptation
from nashcheck.verify.equilibria.gap_function import Beliefs, Gap, GapFunction
from nashcheck.verify.runs.distance import EquilibriumSet
from nashcheck.verify.runs.improvement import is_steady, steps_to_rounding
from nashcheck.verify.runs.joint_play import joint_gaps
from nashcheck.verify.runs.judge import judge, judge_joint_play, unjudgeable
from nashcheck.verify.runs.logit import LogitGaps, logit_at_rest
from nashcheck.verify.runs.record import Record
from nashcheck.verify.runs.tails import Direction, Tail
from nashcheck.verify.runs.verdicts import IN_AVERAGE, ROUNDING, Basis, Criteria, Judgement, Verdict

# A share of NashConv. In a tree, a gap that takes changes at several sets can leave next to no gain at any one.
_NEGLIGIBLE = 1e-6


@dataclass(frozen=True, eq=False)
class Curves:
    """For plots. NashConv is in the game's units; `policies`, kept where it can be drawn, is by `steps`.

    That of the time average is from the start if the verdict's gap is, and else from the worst state.
    """

    steps: Indices
    nash_conv: Floats
    start_nash_conv: Floats
    average_nash_conv: Floats
    policies: Floats
    path: Floats
    beliefs: Beliefs | None
    joint_gap: Floats | None = None

    def of(self, gap: Gap) -> Floats:
        return self.start_nash_conv if gap == "start" else self.nash_conv


@dataclass(frozen=True)
class Evidence:
    """What the verdict on all runs, and a proof about this one, need of it."""

    outcome: Judgement
    steady: bool
    steps_to_rounding: float
    state: Floats | None
    # The `name` and the `note` of the kind of logit equilibrium that it was held to, or sits at.
    logit_words: tuple[str, str] = ("", "")
    claim: BaseClaim | None = None


@dataclass(frozen=True)
class Run:
    """`profile` is the last iterate, or the last finite one if the run overflowed at step `diverged_at`.

    `nash_conv` is that of `profile`, in the game's units and from the worst state, and `start_nash_conv` from the
    start. `tail` is the gap from the target, of the last iterate or of the joint play, and `average_tail` that of the
    time average; `scales` are the payoff scales in that half. Those and `average_nash_conv` use the verdict's gap.
    `distance` is to the equilibrium set, and None unless all of that set is known. `joint_gap` is the last one of the
    empirical joint play, when the target is a correlated equilibrium; in a stochastic game it is an upper bound.
    `temptations` say where a deviation pays most.
    `hardly_visited` has the visits to each state that sampled play neglected. A proved verdict is true with at least
    the `chance`, which is 1 unless the run samples.
    """

    seed: int
    verdict: Verdict
    basis: Basis
    reason: str
    profile: FloatProfile
    nash_conv: float
    start_nash_conv: float
    tail: Tail
    scales: tuple[float, ...]
    distance: float | None
    average_profile: FloatProfile
    average_nash_conv: float
    average_tail: Tail
    logit_temperatures: tuple[float, ...] | None
    diverged_at: int | None
    joint_gap: float | None
    hardly_visited: dict[str, int] = field(repr=False, hash=False)
    temptations: tuple[Temptation, ...] = field(repr=False)
    evidence: Evidence = field(repr=False, compare=False)
    curves: Curves = field(repr=False, compare=False)
    chance: float | None = None

    def judged(self, verdict: Verdict) -> Tail:
        """The gap that such a verdict is about."""
        return self.average_tail if verdict in IN_AVERAGE else self.tail

    def last_gap(self, gap: Gap) -> float:
        return self.start_nash_conv if gap == "start" else self.nash_conv

    @property
    def bound(self) -> float:
        return self.judged(self.verdict).bound

    @property
    def trend(self) -> Direction:
        return self.tail.trend.direction

    @property
    def tail_peak(self) -> float:
        return self.tail.share

    @property
    def average_peak(self) -> float:
        return self.average_tail.share

    def proved(self, verdict: Verdict, reason: str, claim: BaseClaim) -> "Run":
        evidence = replace(self.evidence, claim=claim)
        chance = float(claim.chance) if isinstance(claim, SampledLimitClaim) else 1.0
        return replace(self, verdict=verdict, basis="proved", reason=reason, evidence=evidence, chance=chance)


def _telling(found: tuple[Temptation, ...], nash_conv: float, scales: Floats) -> tuple[Temptation, ...]:
    """Without the gains that are rounding error, or that explain nothing of the gap."""
    least = _NEGLIGIBLE * nash_conv if nash_conv < np.inf else 0
    return tuple(each for each in found if each.gain > max(least, ROUNDING * scales[each.point.player]))


def judged_run(
    seed: int,
    record: Record,
    criteria: Criteria,
    experiment: Experiment,
    gap_function: GapFunction,
    target: EquilibriumSet | None,
) -> Run:
    """`gap_function` measures NashConv; the record's own measures the gap from the target."""
    layout, averages = gap_function.layout, record.averages
    average = record.gap_function.gaps(averages)
    average_tail = Tail.of_all_play(record, average)
    joint = joint_gaps(record, criteria) if criteria.judges_joint_play else None
    if joint is None:
        tail = Tail.of_iterates(record)
        outcome = unjudgeable(record) or judge(record, criteria, experiment, tail, average_tail, record.share(average))
    else:
        tail = Tail.of_all_play(record, joint)
        outcome = unjudgeable(record) or judge_joint_play(record, criteria, experiment, tail, record.share(joint))
    own = not isinstance(record.gap_function, LogitGaps)
    from_worst, from_start = (
        record.last_sums if own else (g.sum(axis=0) for g in gap_function.both_gaps(record.policies))
    )
    curves = Curves(
        steps=record.ends,
        nash_conv=from_worst,
        start_nash_conv=from_start,
        average_nash_conv=(average if own else gap_function.gaps(averages)).sum(axis=0),
        policies=np.zeros((0, 0)) if layout.states else record.policies,
        path=record.path,
        beliefs=gap_function.beliefs(record.policies, np.concatenate(record.estimates)) if record.estimates else None,
        joint_gap=None if joint is None else joint.sum(axis=0),
    )
    settled = outcome.verdict in ("converges-elsewhere", "does-not-converge")
    resting = (
        logit_at_rest(record, experiment, criteria.noisy, settled=settled) if own and not record.diverged_at else None
    )
    logit = record.gap_function if isinstance(record.gap_function, LogitGaps) else resting
    return Run(
        seed=seed,
        verdict=outcome.verdict,
        basis="observed",
        reason=outcome.reason,
        profile=layout.listed(record.final),
        nash_conv=float(curves.nash_conv[-1]),
        start_nash_conv=float(from_start[-1]),
        tail=tail,
        scales=tuple(record.scales.tolist()),
        distance=target.distance(layout.split(record.final)) if target else None,
        average_profile=layout.listed(averages[:, -1]),
        average_nash_conv=float(curves.average_nash_conv[-1]),
        average_tail=average_tail,
        logit_temperatures=resting.temperatures if resting else None,
        diverged_at=record.diverged_at,
        joint_gap=None if joint is None else float(joint[:, -1].sum()),
        hardly_visited=dict(record.ending.hardly_visited),
        temptations=_telling(gap_function.temptations(record.final), float(from_worst[-1]), record.scales),
        evidence=Evidence(
            outcome,
            is_steady(record),
            steps_to_rounding(record),
            None if unjudgeable(record) else record.ending.state,
            (logit.kind.name, logit.kind.note) if logit else ("", ""),
        ),
        curves=curves,
    )
