"""From the runs' verdicts to one verdict, with its reason."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from nashcheck.learners.interface import Experiment
from nashcheck.verify.convergence.judge import AVERAGE_TOLERANCE, Criteria, Verdict
from nashcheck.verify.convergence.runs import Run

WORST_FIRST: tuple[Verdict, ...] = (
    "does-not-converge", "converges-elsewhere", "converges-in-average", "inconclusive", "converges",
)  # fmt: skip


def pooled(runs: Sequence[Run], criteria: Criteria) -> tuple[Run, ...]:
    """One noisy run cannot show whether a small gap is still shrinking, but the runs together can."""
    doubtful = [run for run in runs if run.verdict == "converges" and run.tail_peak > criteria.floor]
    if criteria.noisy and criteria.target == "nash" and doubtful and median(run.shrinkage for run in doubtful) > 0.75:
        reason = "stays within the tolerance, but its gap is not shrinking"
        return tuple(replace(run, verdict="inconclusive", reason=reason) if run in doubtful else run for run in runs)
    return tuple(runs)


def overall(runs: Sequence[Run], criteria: Criteria) -> Verdict:
    verdict = min((run.verdict for run in runs), key=WORST_FIRST.index)
    allowed = max(AVERAGE_TOLERANCE, criteria.tolerance)
    if verdict == "converges-in-average" and any(
        r.verdict == "inconclusive" and r.average_peak > allowed for r in runs
    ):
        return "inconclusive"
    return verdict


def explanation(verdict: Verdict, runs: Sequence[Run], experiment: Experiment, steps: int, criteria: Criteria) -> str:
    """One or two sentences; a small gap gets a third, as it may be only rounding."""
    text = _finding(verdict, runs, experiment, steps)
    peak = max(run.tail_peak for run in runs)
    if verdict in ("inconclusive", "converges-elsewhere") and criteria.floor < peak <= criteria.tolerance:
        text += (
            f" If so small a gap will do, or comes from single precision, give a tolerance of {criteria.tolerance:g}."
        )
    return text


def _finding(verdict: Verdict, runs: Sequence[Run], experiment: Experiment, steps: int) -> str:
    alike = [run for run in runs if run.verdict == verdict]
    worst = max(alike, key=lambda run: run.tail_peak)
    if len(runs) == 1:
        subject = "The run"
    elif len(alike) == len(runs):
        subject = f"In all {len(runs)} runs the learner"
    else:
        subject = f"In {len(alike)} of {len(runs)} runs the learner"
    if worst.joint_gap is not None and not any(run.diverged_at for run in alike):
        advice = f" {_advice(experiment, steps)}" if verdict == "inconclusive" else ""
        return (
            f"{subject} {worst.reason}: its gap ends at {max(run.joint_gap or 0 for run in alike):.3g} at most.{advice}"
        )
    if verdict == "converges":
        return (
            f"{subject} reaches an equilibrium: over the second half of {steps:,} steps, NashConv never exceeds "
            f"{worst.tail_peak:.2g} of the payoff range."
        )
    if overflows := [run.diverged_at for run in alike if run.diverged_at]:
        return (
            f"In {len(overflows)} of {len(runs)} runs the learner diverges: it overflows, first at step "
            f"{min(overflows):,}."
        )
    if verdict == "converges-elsewhere":
        where = worst.reason
        if worst.logit_temperatures:
            temperatures = ", ".join(dict.fromkeys(f"{t:.4g}" for t in worst.logit_temperatures))
            where = f"settles at a logit equilibrium (temperature {temperatures}), not at a Nash equilibrium"
        distance = "" if worst.distance is None else f", at a distance of {worst.distance:.3g} from the nearest one"
        return f"{subject} {where}: the bias is a NashConv of {worst.nash_conv:.3g}{distance}."
    peak = f"in the second half NashConv reaches {worst.tail_peak:.2g} of the payoff range"
    if verdict == "converges-in-average":
        average = max(run.average_peak for run in runs)
        return f"{subject} {worst.reason}: {peak}, and that of the time average at most {average:.2g}."
    advice = f" {_advice(experiment, steps)}" if verdict == "inconclusive" else ""
    return f"{subject} {worst.reason}: {peak}.{advice}"


def longer_run_helps(experiment: Experiment, steps: int) -> bool:
    now, later = experiment.elapsed(steps), experiment.elapsed(10 * steps)
    return now is None or later is None or later > 1.5 * now


def _advice(experiment: Experiment, steps: int) -> str:
    if experiment.is_replay:
        return (
            "Log a longer run, with more digits. If it learned from sampled payoffs, say so: feedback is then bandit."
        )
    if longer_run_helps(experiment, steps):
        return f"Run it for longer, such as {10 * steps:,} steps."
    return (
        f"The step sizes add up to only {experiment.elapsed(steps):.3g}, and more steps would add little: "
        "use a schedule that falls more slowly, such as step=0.02, or step=(k+1000)^-0.7 with sampled payoffs."
    )
