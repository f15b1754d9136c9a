"""The reason for a verdict, in words, led by the one line that says what the runs did."""

import math
from collections.abc import Mapping, Sequence
from statistics import median, mode

from nashcheck.core.words import count, rounded_up, significant
from nashcheck.learners.interface import Experiment
from nashcheck.verify.runs.judge import SHORTEST_RUN
from nashcheck.verify.runs.runs import Run
from nashcheck.verify.runs.summary import (
    deciding,
    hardly_visited,
    least_chance,
    longer_run_helps,
    usual_direction,
    worst_run,
)
from nashcheck.verify.runs.verdicts import GAP_NAMES, HOLDING, IN_AVERAGE, ROUNDING, Criteria, Verdict

# A steeper power of t is an exponential, whose fitted power says only how long the run was.
_STEEPEST = 3
# A time average is worth a mention if it has at most this share of the last iterate's gap.
_BETTER_AVERAGE = 1 / 2
_STATES_NAMED = 3


def _figure(gap: float) -> str:
    """Two digits, which is as many as a person would say."""
    if gap == math.inf:
        return "infinity"
    return f"{gap:,.0f}" if gap == 0 or 9.95 <= gap < 1e6 else significant(gap, 2) if gap > 9.95 else f"{gap:#.2g}"


def _range(gaps: Sequence[float]) -> str:
    return " to ".join(dict.fromkeys(map(_figure, (min(gaps), max(gaps)))))


def _course(runs: Sequence[Run]) -> str:
    tails = [run.tail for run in runs]
    direction, now = usual_direction(runs), _range([tail.now for tail in tails])
    if all(tail.share <= ROUNDING for tail in tails) and direction == "level":
        return "0, to rounding"
    if direction == "level":
        return "infinite" if now == "infinity" else f"level at {now}"
    rate = median(tail.trend.rate or 0 for tail in tails if tail.trend.direction == direction)
    return f"{direction} {'fast' if abs(rate) > _STEEPEST else f'like t^{-rate:.2g}'}, now {now}"


def _chance(runs: Sequence[Run]) -> str:
    chance = least_chance(runs)
    return f", with a chance of at least {chance:g}{' in each run' * (len(runs) > 1)}" if chance and chance < 1 else ""


def _aside(verdict: Verdict, runs: Sequence[Run]) -> str:
    """The one thing that a reader most needs beside the last iterate's gap."""
    if verdict == "converges-elsewhere" and runs[0].basis == "proved":
        return f", and is proved not to reach 0{_chance(runs)}"
    direction, doubts = usual_direction(runs), sum(run.evidence.outcome.in_doubt for run in runs)
    outcomes = [run.evidence.outcome for run in runs if run.trend == direction]
    asides = [outcome.aside for outcome in outcomes if outcome.verdict == verdict]
    aside = f", {usual}" if (usual := mode(asides or [""])) else ""
    if aside or verdict in HOLDING:
        return aside + f"; {count(doubts, 'run')} could hide a bias" * (verdict == "near" and doubts > 0)
    is_better = all(run.average_tail.now < _BETTER_AVERAGE * run.tail.now for run in runs)
    if verdict in IN_AVERAGE or (is_better and runs[0].joint_gap is None):
        return f"; the time average is at {_range([run.average_tail.now for run in runs])}"
    floors = [run.tail.now * share for run in runs if (share := run.tail.trend.floor_share)]
    return f", but seems to level off near {_figure(median(floors))}" if 2 * len(floors) > len(runs) else ""


def _headline(verdict: Verdict, runs: Sequence[Run], steps: int, criteria: Criteria) -> str:
    """A clause about `runs`, which are those with the verdict."""
    gap = criteria.gap_name + " from the start" * (criteria.gap == "start")
    gap += f" {name}" if criteria.target == "logit" and (name := runs[0].evidence.logit_words[0]) else ""
    if verdict == "converges" and all(run.basis == "proved" for run in runs):
        return f"{gap} is proved to tend to 0{_chance(runs)}"
    if steps < SHORTEST_RUN:
        return f"{gap} is {_range([run.tail.now for run in runs])} after too few steps"
    return f"{gap} is {_course(runs)}{_aside(verdict, runs)}"


def explanation(verdict: Verdict, runs: Sequence[Run], experiment: Experiment, steps: int, criteria: Criteria) -> str:
    """The headline; then what happened, with the bound; and what to look at or change."""
    alike = deciding(runs, verdict)
    if overflows := [run.diverged_at for run in alike if run.diverged_at]:
        first = f"it overflows, first at step {min(overflows):,}"
        return f"In {len(overflows)} of {count(len(runs), 'run')} the learner diverges: {first}."
    worst, some = alike[0], f"{len(alike)} of {len(runs)}"
    scope = "" if len(alike) == len(runs) else "at worst, " if verdict in HOLDING else f"in {some} runs, "
    line = scope + _headline(verdict, alike, steps, criteria)
    line += ", at a fitted temperature" * (criteria.target == "logit" and not experiment.temperatures)
    many = some if len(alike) < len(runs) else "both" if len(runs) == 2 else f"all {len(runs)}"
    subject = "The run" if len(runs) == 1 else f"In {many} runs the learner"
    # A proof names one run's limit and chance, which the others need not share.
    if worst.basis == "proved" and any(run.reason != worst.reason for run in alike):
        subject = f"With seed {worst.seed}, for example, the learner"
    bound = max(run.judged(verdict).bound for run in (runs if verdict in IN_AVERAGE else alike))
    peak = (
        f"never exceeds {rounded_up(bound)}" if bound < math.inf else "reaches infinity, as play hardly ends, if ever"
    )
    measure = criteria.gap_name + " of the time average" * (verdict in IN_AVERAGE)
    seen = f"over the second half of {span(experiment, steps)}, {measure} {peak}"
    sentences = [
        f"{line[0].upper()}{line[1:]}.",
        f"{subject} {worst.reason}. That is proved, and {seen}."
        if worst.basis == "proved"
        else f"{subject} {worst.reason}: {seen}.",
    ]
    if verdict == "near" and not criteria.accepts_bias:
        sentences.append(f"A floor of up to {rounded_up(max(run.tail.floor for run in alike))} cannot be excluded.")
    if criteria.target == "nash" and experiment.game.has_many_starts:
        sentences.append(_which_gap(runs, criteria))
    if verdict != "converges" and worst.logit_temperatures:
        temperatures = ", ".join(dict.fromkeys(significant(t) for t in worst.logit_temperatures))
        sentences.append(f"It sits at a logit equilibrium (temperature {temperatures}).")
    if criteria.target == "logit" or verdict != "converges":
        sentences.append(worst.evidence.logit_words[1])
    tempting = () if verdict in (*HOLDING, *IN_AVERAGE) else worst.temptations  # They are the last iterate's.
    if tempting and (point := tempting[0].point).place:
        player, (_, action, gain) = experiment.game.players[point.player], tempting[0]
        scope = "Of all states, reached or not, a" if criteria.gap == "start" else "A"
        amount = significant(gain, 3) if gain < math.inf else "without bound"
        sentences.append(
            f"{scope} deviation pays most at {point.place}, where {player} gains {amount} by playing {action}."
        )
    if neglected := hardly_visited(runs):
        sentences.append(_neglect(neglected, experiment))
    return " ".join(filter(None, [*sentences, _advice(verdict, worst, experiment, steps, criteria)]))


def span(experiment: Experiment, steps: int) -> str:
    return f"steps {experiment.first_step:,} to {steps:,}" if experiment.first_step > 1 else f"{steps:,} steps"


def _which_gap(runs: Sequence[Run], criteria: Criteria) -> str:
    run = worst_run(runs)
    return (
        f"The {'worst ' * (len(runs) > 1)}run ends with a NashConv of {significant(run.nash_conv, 3)} from the worst "
        f"state and {significant(run.start_nash_conv, 3)} from the start; the verdict uses the gap "
        f"{GAP_NAMES[criteria.gap]} (see --gap)."
    )


def _neglect(visits: Mapping[str, int], experiment: Experiment) -> str:
    named = ", ".join(f"{name} ({count(visits[name], 'visit')})" for name in list(visits)[:_STATES_NAMED])
    more = f" and {len(visits) - _STATES_NAMED:,} more" * (len(visits) > _STATES_NAMED)
    fix = "More steps or a smaller restart" if experiment.restart else "A setting such as restart=10"
    return f"Play hardly visited {count(len(visits), 'state')}: {named}{more}. {fix} would bring more visits."


def _advice(verdict: Verdict, run: Run, experiment: Experiment, steps: int, criteria: Criteria) -> str:
    if verdict in (*HOLDING, *IN_AVERAGE) or not run.evidence.outcome.more_steps_help or run.trend == "growing":
        return ""
    if run.tail.is_small(criteria) and run.tail.trend.heading == "floor" and not criteria.accepts_bias:
        return f"To accept a gap of this size, give {'--tolerance' if criteria.target == 'logit' else '--epsilon'}."
    if verdict != "inconclusive":
        return ""
    if run.average_tail.is_good_average(criteria) and not run.tail.is_small(criteria) and run.joint_gap is None:
        return "Its time average is already within the tolerance, and only the last iterate is in question."
    return _longer_run(experiment, steps)


def _longer_run(experiment: Experiment, steps: int) -> str:
    if experiment.is_replay:
        return (
            "Log a longer run"
            + ". If it learned from samples, give --feedback bandit" * (experiment.feedback != "bandit")
            + "."
        )
    if longer_run_helps(experiment, steps):
        return f"Run it for longer, such as {10 * steps:,} steps."
    return (
        f"The step sizes add up to only {significant(experiment.elapsed(steps) or 0, 3)}, and more steps would add "
        "little: use a schedule that falls more slowly, such as step=0.02, or step=(k+1000)^-0.7 with sampled payoffs."
    )
