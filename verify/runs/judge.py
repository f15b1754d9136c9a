"""The verdict on one run, from what was seen. No finite run shows a limit, so only rest to rounding is taken for one.

`tails` says where a small gap is heading and `residual` what else explains it. For a larger one, `improvement` says
whether the run may be getting closer, and `rest` what its standing still means.
"""

from nashcheck.core.arrays import Floats
from nashcheck.learners.interface import Experiment
from nashcheck.verify.runs.improvement import average_improves, improves, is_growing, is_slowing, is_steady
from nashcheck.verify.runs.joint_play import deviation_pays, joint_gaps
from nashcheck.verify.runs.record import Record
from nashcheck.verify.runs.residual import (
    has_bias,
    has_level_part,
    has_stalled,
    is_jitter,
    is_noise,
    is_within_digits,
    peaks_return,
    stay_level,
)
from nashcheck.verify.runs.rest import has_stopped, is_lost_in_rounding, may_be_pausing, never_moved
from nashcheck.verify.runs.tails import Tail
from nashcheck.verify.runs.verdicts import ROUNDING, Criteria, Judgement, Verdict

# A tail needs some tens of steps to say anything.
SHORTEST_RUN = 100
# In less time than this, as the sum of the step sizes, a slow mode cannot be told from rest.
_TIME_TO_SETTLE = 5
# Crossings of a probability that make a cycle: three full turns, or two where play pauses ever longer at each corner.
_CYCLE, _CYCLE_OF_PAUSES = 6, 4
# A probability that moves by more than this has changed sides.
_JUMP = 1 / 2
# A mistake that a run is to draw so many times goes undrawn through its second half in under 1% of runs.
_FEWEST_DRAWS = 10
# Floats have lost a gap if the exact one is so many times as large.
_LOST = 2
# If no probability moves more than this, a sample of a run's steps stands for the joint play of all.
_STILL = 0.01
_HIDDEN = Judgement(
    "inconclusive",
    "has a gap that floats lose beside far larger payoffs (check measures it exactly)",
    "but floats lose a larger gap",
)


def unjudgeable(record: Record) -> Judgement | None:
    if record.diverged_at is not None:
        return Judgement("does-not-converge", f"overflowed at step {record.diverged_at:,}")
    if record.counts.sum() < SHORTEST_RUN or record.counts[record.within(1 / 2)].sum() < SHORTEST_RUN / 10:
        return Judgement("inconclusive", f"is too short to conclude from (that takes {SHORTEST_RUN} recorded steps)")
    return None


def judge(
    record: Record, criteria: Criteria, experiment: Experiment, tail: Tail, average: Tail, average_shares: Floats
) -> Judgement:
    """`average` is the gap of the time average, and `average_shares` has it at the end of each block."""
    if tail.is_small(criteria):
        if outcome := _small_gap(record, criteria, experiment, tail):
            return outcome
    elif not criteria.accepts_bias and is_within_digits(record, experiment):
        return Judgement("inconclusive", "is logged with too few digits to tell its gap from 0", more_steps_help=False)
    had_time, steady = _had_time(record, experiment), is_steady(record)
    in_average = average.is_good_average(criteria) and not steady
    if in_average and _is_larger_exactly(record, record.averages[:, -1], criteria, criteria.average_tolerance):
        return _HIDDEN
    averaged: Verdict = "converges-in-average" if criteria.chosen else "near-in-average"
    # Where the average is what the learner offers, its verdict need not wait for the fate of the last iterate.
    if in_average and experiment.offers_average:
        reason = f"has a time average that stays within the tolerance of a {criteria.target_name}"
        return Judgement(averaged, f"{reason}, and a last iterate that does not")
    if changing := [name for name, each in experiment.scheduled.items() if each.changes_after(record.steps)]:
        return Judgement("inconclusive", f"is not at a {criteria.target_name} yet, and its {changing[0]} still changes")
    if steady and not experiment.is_replay and is_lost_in_rounding(record):
        reason = "has so small a gain beside the payoffs that its updates may be lost in rounding"
        return Judgement("inconclusive", reason, more_steps_help=False)
    if steady and criteria.noisy and tail.share * record.steps < _FEWEST_DRAWS and not never_moved(record):
        reason = "errs too seldom for the samples of such a run to correct it"
        return Judgement("inconclusive", reason, "too little for its samples to show")
    if steady and may_be_pausing(record, criteria.noisy):
        if record.swings(0) < _CYCLE_OF_PAUSES or not had_time:
            return Judgement("inconclusive", "stands nearly still, but a better action may be catching up")
    elif steady and had_time and has_stopped(record, experiment.resolution):
        return Judgement("converges-elsewhere", f"comes to rest at a profile that is not a {criteria.target_name}")
    elif improves(record, criteria.noisy):
        return _unsettled(tail, criteria)
    elif steady and had_time and is_slowing(record):
        return _levelled(criteria)
    elif record.swings(1 / 2) < _CYCLE or not had_time:
        return Judgement("inconclusive", "has neither settled nor shown a lasting cycle")

    if in_average:
        reason = f"keeps moving, but its time average stays within the tolerance of a {criteria.target_name}"
        return Judgement(averaged, reason)
    if average_improves(record, average_shares) and not steady:
        return Judgement("inconclusive", "keeps moving, and its time average may yet get closer")
    return Judgement("does-not-converge", f"keeps moving and gets no closer to a {criteria.target_name}")


def _had_time(record: Record, experiment: Experiment) -> bool:
    late, early = experiment.elapsed(record.steps), experiment.elapsed(record.steps // 16)
    return late is None or early is None or late - early > _TIME_TO_SETTLE


def _levelled(criteria: Criteria) -> Judgement:
    return Judgement("does-not-converge", f"levels off away from a {criteria.target_name}")


def _unsettled(tail: Tail, criteria: Criteria) -> Judgement:
    reasons = {
        "falling": "may still be improving",
        "level": "has not clearly settled",
        "growing": f"is moving away from a {criteria.target_name}, but has not settled",
    }
    return Judgement("inconclusive", reasons[tail.trend.direction])


def _is_larger_exactly(record: Record, policy: Floats, criteria: Criteria, tolerance: float) -> bool:
    if criteria.epsilon is None:
        return record.exact_share(policy) > tolerance
    return bool(
        (gap_function := record.gap_function.exact) and gap_function.gaps(policy[:, None]).sum() > criteria.epsilon
    )


def _accepted(criteria: Criteria, subject: str = "") -> Judgement:
    if criteria.chosen:
        reason = f"{subject}stays within your tolerance of a {criteria.target_name}"
        return Judgement("converges", reason, "within your tolerance")
    reason = f"{subject}stays within epsilon of a {criteria.target_name}"
    return Judgement("near", reason, f"within epsilon = {criteria.epsilon:g}")


def _small_gap(record: Record, criteria: Criteria, experiment: Experiment, tail: Tail) -> Judgement | None:
    """None for a gap that nothing but its size speaks for, which is then judged as a large one is."""
    window, target = record.window(1 / 2), criteria.target_name
    if window.width > _JUMP and record.share_of(window.centre) > criteria.average_tolerance:
        reason, aside = "keeps jumping from one equilibrium to another", "but play jumps between equilibria"
        return Judgement("does-not-converge", reason, aside, more_steps_help=False)
    believable = criteria.tolerance if criteria.chosen else min(criteria.tolerance, max(_LOST * tail.share, ROUNDING))
    if _is_larger_exactly(record, record.final, criteria, believable):
        return _HIDDEN
    if criteria.target == "logit" and not experiment.temperatures and never_moved(record):
        return Judgement(
            "inconclusive",
            "never moves, so a temperature that fits it shows nothing",
            "but the policy never moves",
            more_steps_help=False,
        )
    at_rounding = tail.share <= ROUNDING and record.exact_share(record.final) <= ROUNDING
    if at_rounding and not experiment.resolution and not is_growing(record):
        return Judgement("converges", f"reaches a {target}, to the rounding of its arithmetic")
    if criteria.accepts_bias:
        return _accepted(criteria)
    if is_within_digits(record, experiment):
        return Judgement("near", f"stays as near a {target} as the log's digits can show", "within the log's digits")
    if has_stalled(record, experiment):
        return Judgement(
            "near", f"comes as near a {target} as its arithmetic can", "" if at_rounding else "down to rounding"
        )
    is_by_chance = criteria.noisy and is_noise(record, experiment)
    outcome = _by_trend(record, criteria, experiment, tail, is_by_chance)
    if outcome is None or not (outcome.verdict == "near" or outcome.in_doubt):
        return outcome
    if has_level_part(record, experiment):
        reason = f"comes close to a {target}, but keeps losing as much by some action"
        return Judgement("inconclusive", reason, "but a part of it stays level", in_doubt=is_by_chance)
    if peaks_return(record, experiment, criteria.noisy or tail.trend.direction == "level"):
        reason = f"comes close to a {target}, but moves away again"
        return Judgement("inconclusive", reason, "but it comes back up", in_doubt=is_by_chance)
    return outcome


def _by_trend(
    record: Record, criteria: Criteria, experiment: Experiment, tail: Tail, is_by_chance: bool
) -> Judgement | None:
    """For a small gap that is neither rounding nor accepted."""
    direction, heading, target = tail.trend.direction, tail.trend.heading, criteria.target_name
    if heading == "zero":
        return Judgement("near", f"stays near a {target}, and is getting closer")
    if direction != "growing" and is_jitter(record, experiment):
        return Judgement("near", f"jitters around a {target}", "as noise around an equilibrium")
    if direction == "falling":
        reason = f"comes close to a {target}, but may be levelling off short of it"
        return Judgement("inconclusive", reason, in_doubt=is_by_chance or heading == "unclear")
    if direction == "growing" or is_steady(record):
        return None
    if has_bias(record) and _had_time(record, experiment) and record.swings(1 / 2) >= _CYCLE:
        return _levelled(criteria)
    if is_by_chance:
        return Judgement("inconclusive", f"stays close to a {target}, but its noise could hide a bias", in_doubt=True)
    return None


def _keeps_adding_regret(record: Record, criteria: Criteria, start: float, least: float) -> bool:
    """Whether play from `start` on has a level gap of its own. In all play so far, the opening can hide that."""
    own = joint_gaps(record, criteria, record.parts(start))
    return bool(stay_level(own / record.scales[:, None], least).any())


def judge_joint_play(
    record: Record, criteria: Criteria, experiment: Experiment, tail: Tail, shares: Floats
) -> Judgement:
    """`tail` is the gap of all play so far, and `shares` has it at the end of each block."""
    subject, target, is_small = "has joint play that ", criteria.target_name, tail.is_small(criteria)
    at_rounding = is_small and tail.share <= ROUNDING
    # A learner without regret may pause for an eighth of its run, so such a pause only keeps a limit from being named.
    if (is_small and tail.heads_for_zero and not criteria.accepts_bias) and (
        _keeps_adding_regret(record, criteria, 1 / 2, ROUNDING)
        or (at_rounding and _keeps_adding_regret(record, criteria, 7 / 8, criteria.tolerance))
    ):
        reason = f"{subject}is close to a {target} so far, but no longer moves toward one"
        return Judgement("inconclusive", reason, "but the latest play keeps a gap of its own")
    if at_rounding:
        return Judgement("converges", f"{subject}reaches a {target}, to the rounding of its arithmetic")
    if is_small and criteria.accepts_bias:
        return _accepted(criteria, subject)
    if is_small and tail.heads_for_zero:
        return Judgement("near", f"{subject}stays near a {target}, and is getting closer")
    if average_improves(record, shares) or improves(record, criteria.noisy):
        reason = f"{subject}may yet approach a {target}"
        return Judgement("inconclusive", reason, in_doubt=is_small and tail.trend.direction != "growing")
    is_sample = not experiment.is_replay and record.counts.sum() < record.steps
    if is_sample and record.window(1 / 2).width > _STILL:
        reason = f"{subject}may be near a {target}, as it keeps moving between the steps that are recorded"
        return Judgement("inconclusive", reason, "over a sample of the steps", more_steps_help=False)
    if criteria.is_bounded and not deviation_pays(record, criteria):
        reason = f"{subject}may be near a {target}, as only a deviator who knew the step's policy is seen to gain"
        return Judgement("inconclusive", reason, "and the gap itself may be smaller", more_steps_help=False)
    return Judgement("does-not-converge", f"{subject}gets no closer to a {target}")
