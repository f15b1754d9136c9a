"""What is proved about a learner, set beside what `verify` observed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nashcheck.core.watch import Watch
from nashcheck.games.layout import Layout
from nashcheck.learners.interface import Experiment
from nashcheck.verify.convergence.runs import Run
from nashcheck.verify.convergence.verdicts import Criteria
from nashcheck.verify.solvers.solution import Solution
from nashcheck.verify.stability.flow_analysis import with_region
from nashcheck.verify.stability.forms import FORMS
from nashcheck.verify.stability.result import Stability, last_stage

# A few seconds' worth of work, as a prediction only comments on the runs.
_BUDGET = 8_000_000
# From a random start to a gap of a millionth, within the first half of the run.
_DIGITS_NEEDED = 2 * 6
# A run that settles is matched with the rest points this near, in each probability. Sampling keeps it further off.
_NEAR, _NEAR_IF_NOISY = 1e-3, 0.05


@dataclass(frozen=True)
class Prediction:
    """`remark` says how the runs bear on what is proved, if there is anything to say."""

    stability: Stability
    disagrees: bool
    remark: str


def predict(
    experiment: Experiment,
    solution: Solution,
    *,
    runs: Sequence[Run],
    steps: int,
    criteria: Criteria,
) -> Prediction | None:
    """Analyses the flow at the parameters of the runs, and compares. None where no analysis covers them."""
    learner, options, flow = experiment.learner, experiment.options, experiment.learner.flow
    if flow is None or not flow.choice.smooth or experiment.alternates or experiment.game.form not in FORMS:
        return None
    game, schedule = experiment.game, experiment.schedule
    blank = Stability(game, learner.name, options.settings, options.one_population, step=schedule, solution=solution)
    watch, last_step = Watch(budget=_BUDGET), float(schedule.sizes(steps - 1, steps)[0])

    def stages() -> Iterator[Stability]:
        values = [flow.values({"step": last_step, **own}, [*own, "step"]) for own in experiment.values]
        form = FORMS[game.form]
        yield from form.stages(blank, form.system(game, flow, values), watch, quick=True)

    proved = last_stage(blank, stages())
    blame = _blame(proved, experiment, steps, last_step)
    return Prediction(with_region(proved), *_compared(proved, game.layout, runs, criteria.noisy, blame))


def _settles(run: Run) -> bool:
    """It is near an equilibrium, or stays at some other point."""
    return run.verdict in ("converges", "near", "converges-elsewhere") or (
        run.verdict == "does-not-converge" and run.logit_temperatures is not None
    )


def _compared(proved: Stability, layout: Layout, runs: Sequence[Run], noisy: bool, blame: str) -> tuple[bool, str]:
    """Whether proof and runs disagree, and the remark."""
    points = [point for point in proved.points if point.profile is not None]
    ends = [layout.flat(run.profile) for run in runs if _settles(run)]
    near = _NEAR_IF_NOISY if noisy else _NEAR
    reached = {point.verdict for point in points if any(point.distance(end) < near for end in ends)}
    found, conclusion = {point.verdict for point in points}, proved.theorem.conclusion if proved.theorem else ""
    if "unstable" in reached:
        cause = "It may have started on a symmetry that it never leaves."
        return True, f"A run settles where the flow is proved unstable. {cause}"
    if len(ends) == len(runs):
        if conclusion == "conserved":
            cause = "the runs owe their rest to the start or to the steps"
            return True, f"The flow is proved never to converge, so {cause}."
        return False, "The runs settle where the flow is proved stable." * ("stable" in reached)
    if noisy and any(run.evidence.steady and not _settles(run) for run in runs):
        return "stable" in found, "With sampled payoffs, a run can stick where it no longer tries the better action."
    if "stable" not in found:
        agreed = bool(found) and found <= {"unstable", "neutral"}
        return False, "No rest point that was found attracts the flow, which agrees with the runs." * agreed
    if blame:
        return True, f"The flow is proved stable, yet the runs do not settle. {blame}"
    if conclusion.startswith("converges"):
        cause = "sampling noise" if noisy else "the size of the step, or a slow approach from afar"
        return True, f"The flow is proved to converge from every start, yet the runs do not. The cause is {cause}."
    cause = "runs that start far from it may miss it"
    return False, f"The flow has a stable rest point, but that is a local result: {cause}."


def _blame(proved: Stability, experiment: Experiment, steps: int, step: float) -> str:
    """What would keep runs from settling at the fastest stable rest point, if anything. `step` is their last."""
    updates = [point.update for point in proved.points if point.update]
    if not updates:
        return ""
    update = min(updates, key=lambda each: each.log_rate(step))
    if overshoot := update.overshoot(step):
        return f"The step is to blame: {overshoot}."
    digits = -update.log_rate(step) / step * (experiment.elapsed(steps) or 0) / np.log(10)
    if digits >= _DIGITS_NEEDED:
        return ""
    if experiment.schedule.power:
        return f"The schedule is to blame: its steps are predicted to shrink the error only {10**digits:.3g}-fold."
    needed = update.steps_per_digit(step)
    return (
        f"The run length is to blame: each tenfold gain takes {needed:,.0f} steps, so allow "
        f"{_DIGITS_NEEDED * needed:.1e}."
    )
