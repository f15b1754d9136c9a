"""The verdict on one run, from what was seen. No finite run shows a limit, so only rest to rounding is taken for one.

Gaps are shares of the players' scales. `trends` says whether a run is getting closer, and `rest` what its standing
still means.
"""

from nashcheck.core.arrays import Floats
from nashcheck.learners.interface import Experiment
from nashcheck.verify.convergence.record import Record
from nashcheck.verify.convergence.rest import has_stopped, may_be_pausing
from nashcheck.verify.convergence.trends import average_improves, improves, is_growing, is_slowing, is_steady
from nashcheck.verify.convergence.verdicts import ROUNDING, Criteria, Outcome, Verdict

# A tail needs some tens of steps to say anything.
SHORTEST_RUN = 100
# In less time than this, as the sum of the step sizes, a slow mode cannot be told from rest.
_TIME_TO_SETTLE = 5
# Crossings of a probability that make a cycle: three full turns, or two where play pauses ever longer at each corner.
_CYCLE, _CYCLE_OF_PAUSES = 6, 4
# A probability that moves by more than this has changed sides.
_JUMP = 1 / 2
_HIDDEN = Outcome("inconclusive", "has a gap that floats lose beside far larger payoffs (check measures it exactly)")


def unjudgeable(record: Record) -> Outcome | None:
    if record.diverged_at is not None:
        return Outcome("does-not-converge", f"overflowed at step {record.diverged_at:,}")
    if record.counts.sum() < SHORTEST_RUN or record.counts[record.within(1 / 2)].sum() < SHORTEST_RUN / 10:
        return Outcome("inconclusive", f"is too short to conclude from (that takes {SHORTEST_RUN} recorded steps)")
    return None


def judge(record: Record, criteria: Criteria, experiment: Experiment, average: Floats) -> Outcome:
    """`average` is the gap of the time average at the end of each block."""
    if record.window(1 / 2).peak <= criteria.tolerance:
        return _within_tolerance(record, criteria, experiment)
    late, early = experiment.elapsed(record.steps), experiment.elapsed(record.steps // 16)
    had_time = late is None or early is None or late - early > _TIME_TO_SETTLE
    steady = is_steady(record)
    in_average = average[record.within(1 / 2)].max() <= criteria.average_tolerance and not steady
    if in_average and record.exact_share(record.averages[:, -1]) > criteria.average_tolerance:
        return _HIDDEN
    averaged: Verdict = "converges-in-average" if criteria.chosen else "near-in-average"
    # Where the average is what the learner offers, its verdict need not wait for the fate of the last iterate.
    if in_average and experiment.learner.averaging is not None:
        reason = f"has a time average that stays within the tolerance of a {criteria.target_name}"
        return Outcome(averaged, f"{reason}, and a last iterate that does not")
    if steady and may_be_pausing(record, criteria.noisy):
        if record.swings(0) < _CYCLE_OF_PAUSES or not had_time:
            return Outcome("inconclusive", "stands nearly still, but a better action may be catching up")
    elif steady and had_time and has_stopped(record, experiment.resolution):
        return Outcome("converges-elsewhere", f"comes to rest at a profile that is not a {criteria.target_name}")
    elif improves(record, criteria.noisy):
        return Outcome("inconclusive", "may still be improving")
    elif steady and had_time and is_slowing(record):
        return Outcome("does-not-converge", f"levels off away from a {criteria.target_name}")
    elif record.swings(1 / 2) < _CYCLE or not had_time:
        return Outcome("inconclusive", "has neither settled nor shown a lasting cycle")

    if in_average:
        reason = f"keeps moving, but its time average stays within the tolerance of a {criteria.target_name}"
        return Outcome(averaged, reason)
    if average_improves(record, average) and not steady:
        return Outcome("inconclusive", "keeps moving, and its time average is still improving")
    return Outcome("does-not-converge", f"keeps moving and gets no closer to a {criteria.target_name}")


def _within_tolerance(record: Record, criteria: Criteria, experiment: Experiment) -> Outcome:
    tail = record.window(1 / 2)
    if tail.width > _JUMP and record.share(record.meter.gaps(tail.centre[:, None]))[0] > criteria.average_tolerance:
        return Outcome("does-not-converge", "keeps jumping from one equilibrium to another")
    if (exact := record.exact_share(record.final)) > criteria.tolerance:
        return _HIDDEN
    if max(tail.peak, exact) <= ROUNDING and not experiment.resolution and not is_growing(record):
        return Outcome("converges", f"reaches a {criteria.target_name}, to the rounding of its arithmetic")
    if criteria.chosen:
        return Outcome("converges", f"stays within your tolerance of a {criteria.target_name}")
    return Outcome("near", f"stays near a {criteria.target_name}" + ", though moving away" * is_growing(record))


def judge_joint_play(record: Record, criteria: Criteria, gaps: Floats) -> Outcome:
    """`gaps` are those of all play so far, at the end of each block."""
    peak, subject = gaps[record.within(1 / 2)].max(), "has joint play that"
    if peak <= criteria.tolerance:
        verdict: Verdict = "converges" if criteria.chosen or peak <= ROUNDING else "near"
        return Outcome(verdict, f"{subject} stays within the tolerance of a {criteria.target_name}")
    if average_improves(record, gaps) or improves(record, criteria.noisy):
        return Outcome("inconclusive", f"{subject} may still be approaching a {criteria.target_name}")
    return Outcome("does-not-converge", f"{subject} gets no closer to a {criteria.target_name}")
