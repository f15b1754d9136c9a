"""From the runs' verdicts to one verdict, with its reason."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import median

from nashcheck.core.words import count, rounded_up
from nashcheck.learners.interface import Experiment
from nashcheck.verify.convergence.runs import Run
from nashcheck.verify.convergence.verdicts import GAP_NAMES, IN_AVERAGE, ROUNDING, WORST_FIRST, Criteria, Verdict

# A fitted power of t this small is not told from 0.
_FLAT = 0.005
_STATES_NAMED = 3


def pooled(runs: Sequence[Run], criteria: Criteria) -> tuple[Run, ...]:
    """Noise can hide one run's progress. So a wandering run fails only if it is not outnumbered by open ones."""
    wandering = [r for r in runs if r.verdict == "does-not-converge" and not (r.evidence.steady or r.diverged_at)]
    if criteria.noisy and len(wandering) < sum(run.verdict == "inconclusive" for run in runs):
        reason = "shows no progress through its noise, where more runs may"
        return tuple(replace(run, verdict="inconclusive", reason=reason) if run in wandering else run for run in runs)
    return tuple(runs)


def overall(runs: Sequence[Run], criteria: Criteria) -> Verdict:
    """The worst verdict. One about averages speaks for every run, so it stands just when all their averages allow."""
    verdicts = sorted({run.verdict for run in runs}, key=WORST_FIRST.index)
    averaging = [verdict for verdict in verdicts if verdict in IN_AVERAGE]
    if not averaging or verdicts[0] not in ("inconclusive", *IN_AVERAGE):
        return verdicts[0]
    allowed = all(run.verdict != "inconclusive" or run.average_peak <= criteria.average_tolerance for run in runs)
    return averaging[0] if allowed else "inconclusive"


def worst_run(runs: Sequence[Run]) -> Run:
    return min(runs, key=lambda run: (WORST_FIRST.index(run.verdict), not run.diverged_at, -run.tail_peak))


def explanation(verdict: Verdict, runs: Sequence[Run], experiment: Experiment, steps: int, criteria: Criteria) -> str:
    """What happened and on what grounds, the bound, the trend, and what to change."""
    alike = [run for run in runs if run.verdict == verdict]
    if overflows := [run.diverged_at for run in alike if run.diverged_at]:
        first = f"it overflows, first at step {min(overflows):,}"
        return f"In {len(overflows)} of {count(len(runs), 'run')} the learner diverges: {first}."
    worst = max(alike, key=lambda run: (run.basis == "observed", run.judged(verdict).share))
    every = "both" if len(runs) == 2 else f"all {len(runs)}"
    many = every if len(alike) == len(runs) else f"{len(alike)} of {len(runs)}"
    subject = "The run" if len(runs) == 1 else f"In {many} runs the learner"
    bound = max(run.judged(verdict).bound for run in (runs if verdict in IN_AVERAGE else alike))
    peak = (
        f"never exceeds {rounded_up(bound)}" if bound < math.inf else "reaches infinity, as play hardly ends, if ever"
    )
    seen = f"over the second half of {span(experiment, steps)}, {_measure(verdict, criteria)} {peak}"
    two_gaps = criteria.target == "nash" and experiment.game.has_many_starts
    sentences = [
        f"{subject} {worst.reason}. That is proved, and {seen}."
        if worst.basis == "proved"
        else f"{subject} {worst.reason}: {seen}."
    ]
    if two_gaps:
        sentences.append(_which_gap(runs, criteria))
    if verdict != "converges" and worst.logit_temperatures:
        temperatures = ", ".join(dict.fromkeys(f"{t:.4g}" for t in worst.logit_temperatures))
        sentences.append(f"It sits at a logit equilibrium (temperature {temperatures}).")
    if (note := experiment.game.layout.logit_note) and (
        criteria.target == "logit" or (verdict != "converges" and worst.logit_temperatures)
    ):
        sentences.append(note)
    if verdict == "converges-elsewhere" and not two_gaps:
        distance = "" if worst.distance is None else f", at a distance of {worst.distance:.3g} from equilibrium"
        sentences.append(f"It ends with a NashConv of {worst.nash_conv:.3g}{distance}.")
    elif verdict != "converges-elsewhere" and worst.basis == "observed" and bound < math.inf:
        sentences += [_trend(verdict, alike)] * (worst.judged(verdict).share > ROUNDING)
    tempting = () if verdict in ("converges", *IN_AVERAGE) else worst.temptations  # They are the last iterate's.
    if tempting and (point := tempting[0].point).place:
        player, (_, action, gain) = experiment.game.players[point.player], tempting[0]
        scope = "Of all states, reached or not, a" if criteria.gap == "start" else "A"
        amount = f"{gain:.3g}" if gain < math.inf else "without bound"
        sentences.append(
            f"{scope} deviation pays most at {point.place}, where {player} gains {amount} by playing {action}."
        )
    if neglected := hardly_visited(runs):
        sentences.append(_neglect(neglected, experiment))
    return " ".join([*sentences, *[_advice(experiment, steps)] * (verdict == "inconclusive")])


def span(experiment: Experiment, steps: int) -> str:
    return f"steps {experiment.first_step:,} to {steps:,}" if experiment.first_step > 1 else f"{steps:,} steps"


def _which_gap(runs: Sequence[Run], criteria: Criteria) -> str:
    run, other = worst_run(runs), "worst" if criteria.gap == "start" else "start"
    return (
        f"The verdict uses the gap {GAP_NAMES[criteria.gap]}; --gap {other} picks the other. "
        f"The {'worst ' * (len(runs) > 1)}run ends with a NashConv of {run.nash_conv:.3g} from the worst state, and "
        f"{run.start_nash_conv:.3g} from the start."
    )


def hardly_visited(runs: Sequence[Run]) -> dict[str, int]:
    """The states that some run hardly visited, each with its fewest visits, from the least visited."""
    fewest: dict[str, int] = {}
    for name, visits in sorted((pair for run in runs for pair in run.hardly_visited.items()), key=lambda pair: pair[1]):
        fewest.setdefault(name, visits)
    return fewest


def _neglect(visits: Mapping[str, int], experiment: Experiment) -> str:
    named = ", ".join(f"{name} ({count(visits[name], 'visit')})" for name in list(visits)[:_STATES_NAMED])
    more = f" and {len(visits) - _STATES_NAMED:,} more" * (len(visits) > _STATES_NAMED)
    fix = "More steps or a smaller restart" if experiment.restart else "A setting such as restart=10"
    return f"Play hardly visited {count(len(visits), 'state')}: {named}{more}. {fix} would bring more visits."


def _measure(verdict: Verdict, criteria: Criteria) -> str:
    gap = {"nash": "NashConv", "logit": "the distance from the logit response"}.get(criteria.target, "its gap")
    return f"{gap} of the time average" if verdict in IN_AVERAGE else gap


def _trend(verdict: Verdict, runs: Sequence[Run]) -> str:
    tails = [run.judged(verdict) for run in runs]
    rate = median([tail.rate for tail in tails if tail.rate is not None] or [0])
    pace = "is all but level" if abs(rate) < _FLAT else f"{'falls' if rate > 0 else 'grows'} like t^{-rate:.2g}"
    floor = rounded_up(max(tail.floor for tail in tails))
    return f"By its fitted rate it {pace}, and a floor of up to {floor} cannot be excluded."


def longer_run_helps(experiment: Experiment, steps: int) -> bool:
    now, later = experiment.elapsed(steps), experiment.elapsed(10 * steps)
    return now is None or later is None or later > 1.5 * now


def _advice(experiment: Experiment, steps: int) -> str:
    if experiment.is_replay:
        return (
            "Log a longer run"
            + ". If it learned from samples, give --feedback bandit" * (experiment.feedback != "bandit")
            + "."
        )
    if longer_run_helps(experiment, steps):
        return f"Run it for longer, such as {10 * steps:,} steps."
    return (
        f"The step sizes add up to only {experiment.elapsed(steps):.3g}, and more steps would add little: "
        "use a schedule that falls more slowly, such as step=0.02, or step=(k+1000)^-0.7 with sampled payoffs."
    )
