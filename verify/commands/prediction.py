"""What is proved about a learner, set beside what `verify` observed."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from nashcheck.core.budget import Budget
from nashcheck.core.words import significant
from nashcheck.games.forms import FORMS
from nashcheck.games.layout import Layout
from nashcheck.learners.interface import Experiment
from nashcheck.verify.certificates.dynamics.mean_field import SAMPLED_INPUTS, is_affine
from nashcheck.verify.dynamics.driver import Prover, prove
from nashcheck.verify.dynamics.flow_analysis import RestPointAnalysis, with_region
from nashcheck.verify.dynamics.flows.discrete import Multipliers
from nashcheck.verify.dynamics.flows.system import System, system_of
from nashcheck.verify.dynamics.rest_points.local import RestPoint
from nashcheck.verify.dynamics.result import Stability
from nashcheck.verify.equilibria.solution import Solution
from nashcheck.verify.runs.runs import Run
from nashcheck.verify.runs.verdicts import Criteria

# A few seconds' worth of work, as a prediction only comments on the runs.
_BUDGET = 8_000_000
# From a random start to a gap of a millionth, within the first half of the run.
_DIGITS_NEEDED = 2 * 6
# A run that settles is matched with the rest points this near, in each probability. Sampling keeps it further off.
_NEAR, _NEAR_IF_NOISY = 1e-3, 0.05
# A run approaches a rest point if its last quarter stays this near, or within this share of its second's distance.
_APPROACHED, _CLOSING_IN = 0.05, 2 / 3
# The flow is followed from the starts of so many runs, for this multiple of the time of its slowest decay.
_MOST_INTEGRATED, _TIME_CONSTANTS = 2, 10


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
    if flow is None or not flow.choice.smooth or not FORMS[experiment.game.form].is_analysed:
        return None
    if experiment.alternates or experiment.departure:
        return None
    # The flow is the mean dynamics only of a rule that is affine in its samples.
    sampled = experiment.written_rule(sampled=True) if criteria.noisy else None
    if sampled and not all(is_affine(rule, SAMPLED_INPUTS) for rule in sampled.programs):
        return None
    game, schedule = experiment.game, experiment.schedule
    blank = Stability(game, learner.name, options.settings, options.one_population, step=schedule, solution=solution)
    budget, last_step = Budget(work_limit=_BUDGET), _last_step(experiment, steps)

    def with_system(result: Stability, _budget: Budget) -> Iterator[Stability]:
        values = [flow.values({"step": last_step, **own}, [*own, "step"]) for own in experiment.values]
        yield replace(result, system=system_of(game, flow, values))

    proved = prove(blank, [Prover(with_system), *RestPointAnalysis(quick=True).provers], budget)
    return Prediction(with_region(proved), *_compared(proved, experiment, runs, steps, criteria.noisy))


def _settles(run: Run) -> bool:
    """It is near an equilibrium, or stays at some other point."""
    return run.verdict in ("converges", "near", "converges-elsewhere") or (
        run.verdict == "does-not-converge" and run.logit_temperatures is not None
    )


def _compared(
    proved: Stability, experiment: Experiment, runs: Sequence[Run], steps: int, noisy: bool
) -> tuple[bool, str]:
    """Whether proof and runs disagree, and the remark."""
    points, layout = [point for point in proved.points if point.profile is not None], experiment.game.layout
    ends, unsettled = [layout.flat(run.profile) for run in runs if _settles(run)], [r for r in runs if not _settles(r)]
    near = _NEAR_IF_NOISY if noisy else _NEAR
    reached = [{point.verdict for point in points if point.distance(end) < near} for end in ends]
    found, conclusion = {point.verdict for point in points}, proved.theorem.conclusion if proved.theorem else ""
    # Beside an unstable point there may be another, which is the one that the run has found.
    if {"unstable"} in reached:
        cause = "It may have started on a symmetry that it never leaves."
        return True, f"A run settles where the flow is proved unstable. {cause}"
    if not unsettled:
        if conclusion == "conserved" and _must_keep_moving(proved, runs):
            cause = "so the runs owe their rest to their steps"
            return True, f"The flow is proved not to converge unless it starts at rest, {cause}."
        return False, "The runs settle where the flow is proved stable." * all("stable" in each for each in reached)
    if noisy and any(run.evidence.steady for run in unsettled):
        return "stable" in found, "With sampled payoffs, a run can stick where it no longer tries the better action."
    if "stable" not in found:
        agreed = bool(found) and found <= {"unstable", "neutral"}
        return False, "No rest point that was found attracts the flow, which agrees with the runs." * agreed
    everywhere = conclusion.startswith("converges")
    stable = [point for point in points if point.verdict == "stable"]
    overshoots = [point.update and point.update.overshoot(_last_step(experiment, steps)) for point in stable]
    # Steps that overshoot drive a run away, so what counts then is where small ones would have taken it.
    if all(overshoots) and not everywhere:
        sought = [_flows_to(run, stable, proved, layout) for run in unsettled[:_MOST_INTEGRATED]]
    else:
        sought = [next((p for p in stable if everywhere or _approaches(run, p, layout)), None) for run in unsettled]
    if all(sought) and (blame := _blame([p.update for p in sought if p and p.update], experiment, steps)):
        return blame
    if everywhere:
        cause = "sampling noise" if noisy else "the size of the step, or a slow approach from afar"
        return True, f"The flow is proved to converge from every start, yet the runs do not. The cause is {cause}."
    remark = "The flow has a stable rest point, but that is a local result: runs that start far from it may miss it."
    return False, remark + f" Nor would these steps settle there: {overshoots[0]}." * all(overshoots)


def _must_keep_moving(proved: Stability, runs: Sequence[Run]) -> bool:
    """Whether a conserved quantity forbids what a run did: to move, and then settle. A projection can end its hold."""
    if proved.system is None or proved.system.flow.choice.projected:
        return False
    moved = any(np.ptp(run.curves.policies, axis=1).max() > _NEAR for run in runs)
    return moved and not (proved.classification and proved.classification.is_flat)


def _approaches(run: Run, point: RestPoint, layout: Layout) -> bool:
    """Whether the run ends near the point, or is clearly closing in on it. One that is on a cycle does neither."""
    if not run.curves.policies.size:
        return point.distance(layout.flat(run.profile)) < _APPROACHED
    distances, shares = (
        np.array(list(map(point.distance, run.curves.policies.T))),
        run.curves.steps / run.curves.steps[-1],
    )
    earlier, last = distances[(shares > 1 / 4) & (shares <= 1 / 2)].max(initial=0), distances[shares > 3 / 4].max()
    return bool(last < max(_APPROACHED, _CLOSING_IN * earlier))


def _flows_to(run: Run, points: Sequence[RestPoint], proved: Stability, layout: Layout) -> RestPoint | None:
    """The one of these stable points that the flow reaches from where the run started."""
    from nashcheck.verify.dynamics.flows.trajectories import integrate  # It loads scipy's solvers.

    end = layout.flat(run.profile)
    if isinstance(system := proved.system, System):
        start = layout.split(run.curves.policies[:, 0])[: len(system.populations)]
        duration = _TIME_CONSTANTS / min(abs(point.abscissa or math.inf) for point in points)
        end = integrate(system, {}, list(start), duration)[:, -1]
    return next((point for point in points if point.distance(end) < _APPROACHED), None)


def _last_step(experiment: Experiment, steps: int) -> float:
    return float(experiment.schedule.sizes(steps - 1, steps)[0])


def _blame(updates: Sequence[Multipliers], experiment: Experiment, steps: int) -> tuple[bool, str] | None:
    """What keeps runs from settling at the rest points that they approach, if anything, and whether that is at odds.

    Runs that are only as slow as the flow predicts agree with it.
    """
    if not updates:
        return None
    step = _last_step(experiment, steps)
    update = max(updates, key=lambda each: each.log_rate(step))
    if overshoot := update.overshoot(step):
        return True, f"The flow is proved stable, yet the runs do not settle. The step is to blame: {overshoot}."
    digits = -update.log_rate(step) / step * (experiment.elapsed(steps) or 0) / np.log(10)
    if digits >= _DIGITS_NEEDED:
        return None
    if experiment.schedule.power:
        factor = significant(10**digits, 3)
        cause = f"The schedule is to blame: its steps are predicted to shrink the error only {factor}-fold."
    else:
        needed = update.steps_per_digit(step)
        pace = f"each tenfold gain takes {needed:,.0f} steps, so allow {_DIGITS_NEEDED * needed:.1e}"
        cause = f"The run length is to blame: {pace}."
    return False, f"The runs have not settled yet. {cause}"
