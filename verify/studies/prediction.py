"""What is proved about a learner, set beside what `verify` observed."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import sympy

from nashcheck.core.watch import TimeUpError, Watch
from nashcheck.learners.dynamic import DynamicExperiment
from nashcheck.verify.stability.discrete import Update, update_near
from nashcheck.verify.stability.flow_analysis import analyse
from nashcheck.verify.stability.flows import Flow, UndecidedError
from nashcheck.verify.stability.local import RestPoint
from nashcheck.verify.stability.result import Stability, give_up
from nashcheck.verify.stability.system import sympy_tables

if TYPE_CHECKING:
    from nashcheck.verify.studies.verification_result import Verification

_SECONDS = 8
# From a random start to the floor below which a run has converged, within the first half of the run.
_DIGITS_NEEDED = 2 * 6


@dataclass(frozen=True)
class Prediction:
    stability: Stability
    disagrees: bool
    remark: str


def predict(observed: "Verification", experiment: DynamicExperiment) -> Prediction | None:
    options, watch = experiment.options, Watch(_SECONDS)
    proved = Stability(experiment.game, experiment.learner.name, options.settings, options.one_population)
    proved.solution, proved.step = observed.solution, experiment.schedule
    if not experiment.learner.choice.smooth:
        return None
    try:
        with watch.enforced():
            flow = Flow.of_learner(experiment.learner)
            last_step = experiment.schedule.sizes(observed.steps - 1, observed.steps)[0]
            values = [flow.values({"step": last_step, **own}, [*own, "step"]) for own in experiment.values]
            analyse(proved, sympy_tables(experiment.game.payoffs), flow, values, watch)
    except (UndecidedError, TimeUpError) as error:
        give_up(proved, str(error) or f"it takes more than {_SECONDS} s; run stability itself")
    return Prediction(proved, *_compared(observed, experiment, proved))


def _reached(observed: "Verification", point: RestPoint) -> bool:
    target = np.array(sympy.flatten(point.profile), dtype=float)
    near = 0.05 if observed.criteria.noisy else 1e-3
    settled = (run for run in observed.runs if run.verdict in ("converges", "converges-elsewhere"))
    return any(abs(np.concatenate(run.profile) - target).max() < near for run in settled)


def _compared(observed: "Verification", experiment: DynamicExperiment, proved: Stability) -> tuple[bool, str]:
    points = [point for point in proved.points if point.profile is not None]
    reached = [point for point in points if _reached(observed, point)]
    if any(point.verdict == "unstable" for point in reached):
        return (
            True,
            "A run settles where the flow is proved unstable. It may have started on a symmetry that it never leaves.",
        )
    stable = [point for point in points if point.verdict == "stable"]
    if all(run.verdict in ("converges", "converges-elsewhere") for run in observed.runs):
        if proved.theorem and proved.theorem.conclusion == "conserved":
            return (
                True,
                "The flow is proved never to converge, so the runs owe their rest to the start or to the steps.",
            )
        agreed = any(point.verdict == "stable" for point in reached)
        if (
            observed.criteria.noisy
            and observed.verdict == "converges-elsewhere"
            and not observed.worst.logit_temperatures
        ):
            return bool(stable), "With sampled payoffs, a run can stick where it no longer tries the better action."
        return False, "The runs settle where the flow is proved stable." * agreed
    if not stable or proved.system is None:
        settled = bool(points) and all(point.verdict in ("unstable", "neutral") for point in points)
        return False, "No rest point that was found attracts the flow, which agrees with the runs." * settled
    updates = [update for point in stable if (update := update_near(proved.system, point))]
    if blame := _blame(observed, experiment, updates):
        return True, f"The flow is proved stable, yet the runs do not settle. {blame}"
    if proved.theorem and proved.theorem.conclusion.startswith("converges"):
        cause = "sampling noise" if observed.criteria.noisy else "the size of the step, or a slow approach from afar"
        return True, f"The flow is proved to converge from every start, yet the runs do not. The cause is {cause}."
    return (
        False,
        "The flow has a stable rest point, but that is a local result: runs that start far from it may miss it.",
    )


def _blame(observed: "Verification", experiment: DynamicExperiment, updates: list[Update]) -> str:
    if not updates:
        return ""
    step = float(experiment.schedule.sizes(observed.steps - 1, observed.steps)[0])
    update = min(updates, key=lambda each: each.log_rate(step))
    if step >= update.largest_step:
        return f"The step is to blame: {step:.3g} is above the largest stable step, {update.largest_step:.3g}."
    digits = -update.log_rate(step) / step * experiment.elapsed(observed.steps) / np.log(10)
    if digits >= _DIGITS_NEEDED:
        return ""
    if experiment.schedule.power:
        return f"The schedule is to blame: its steps are predicted to shrink the error only {10**digits:.3g}-fold."
    needed = update.steps_per_digit(step)
    return (
        f"The run length is to blame: each tenfold gain takes {needed:,.0f} steps, so allow "
        f"{_DIGITS_NEEDED * needed:.1e}."
    )
