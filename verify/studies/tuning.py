"""The `tune` command."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import product

import numpy as np
import sympy
from scipy.optimize import minimize

from nashcheck.core.arrays import Floats
from nashcheck.core.errors import InputError
from nashcheck.core.numbers import decimal_text, exact_at
from nashcheck.core.results import Result
from nashcheck.core.watch import Progress, Watch
from nashcheck.games.base import AnyGame
from nashcheck.games.loading import GameLike, load_for_learner
from nashcheck.learners.action_values import evaluator_of
from nashcheck.learners.finding import LearnerLike, find_learner
from nashcheck.learners.flow import Flow
from nashcheck.learners.interface import Options
from nashcheck.verify.convergence.plan import Plan
from nashcheck.verify.solvers.solution import Solution
from nashcheck.verify.stability.flow_analysis import with_region
from nashcheck.verify.stability.flows import Population, UndecidedError
from nashcheck.verify.stability.global_result import Basin
from nashcheck.verify.stability.local import RestPoint, supports_of
from nashcheck.verify.stability.rest_points import rest_kind
from nashcheck.verify.stability.result import Stability, last_stage
from nashcheck.verify.stability.system import LocalSystem, Strategies
from nashcheck.verify.studies.global_proofs import basin_around
from nashcheck.verify.studies.running import Bench, Verification
from nashcheck.verify.studies.stability import ANALYSIS_BUDGET, flow_stages

_MOST_ACTIONS = 8  # Of all players together, for a proof that no parameters work.
_REFUTATION_BUDGET = ANALYSIS_BUDGET // 3  # That proof only words a failure better.
_LONGEST_CONFIRMATION = 3 * 10**6
# A run has ended at the tuned point if no probability differs by more. Its length allows for many more digits.
_ARRIVED = 1e-5
_USUAL_STEP = 0.02
_GRID_SIDE = 52  # For up to two parameters. More share as many points as two have.


@dataclass(frozen=True)
class Tuning(Result):
    """`parameters` are proved to make `point` stable, and ready for `settings`; they are None if none were found."""

    game: AnyGame
    learner: str
    settings: Mapping[str, object]
    one_population: bool
    reason: str
    point: RestPoint
    proof: Stability = field(repr=False)
    parameters: dict[str, str] | None = None
    simulation: Verification | None = field(default=None, repr=False)
    tuned: tuple[str, ...] = ()  # Those of the parameters that were searched for.
    basin: Basin | None = None  # Around `point`, for the flow.

    @property
    def confirmed(self) -> bool:
        """Whether every simulated run ended at the tuned point, or at some other equilibrium."""
        return self.simulation is not None and all(
            run.verdict == "converges" or self.point.distance(self.game.layout.flat(run.profile)) < _ARRIVED
            for run in self.simulation.runs
        )

    @property
    def holds(self) -> bool:
        return self.confirmed


def tune(
    game: GameLike,
    learner: LearnerLike,
    *,
    settings: Mapping[str, object] | None = None,
    one_population: bool = False,
    progress: Progress | None = None,
) -> Tuning:
    """Chooses a rule's parameters for the fastest local convergence to the most mixed rest point, and a step.

    The spectral abscissa is minimised in floats; the rounded result is then proved stable and simulated.

    Parameters
    ----------
    game
        A game, its name or its path. A stochastic game must be small enough for `stability`.
    learner
        Any rule that `stability` takes. Its parameters are searched over positive values.
    settings
        Parameters to keep fixed. The temperature only sets the clock, so unless given it is the power of ten nearest
        half the payoff range. A factor of all the scores' rates is held at 1, if there are other parameters.
    one_population
        Whether one population plays a symmetric game against itself.
    progress
        Called now and then with a line about the simulation.

    Returns
    -------
    Tuning
        Its `parameters` are ready for `settings`, or None if none were found. It `holds` if the simulation confirms
        them.

    Examples
    --------
    >>> tune("matching-pennies", "heavy-anchor", settings={"alpha": 1}).point.verdict
    'stable'
    """
    found = find_learner(learner)
    game, given = load_for_learner(game, settings, found.parameter_names, one_population=one_population)
    evaluator = evaluator_of(game)
    flow, scale = found.flow, Fraction(10) ** round(math.log10(max(evaluator.ranges(game)) / 2))
    fixed = _held(flow, max(game.layout.sizes), scale) | given if flow and flow.choice.smooth else None
    if flow is None or fixed is None or not (free := [name for name in flow.unset if name not in fixed]):
        raise InputError(f"{found.name} has no parameter of a flow left to tune. Try heavy-anchor, or leave one unset.")

    def analysed(values: Mapping[str, object], solution: Solution | None, budget: int = ANALYSIS_BUDGET) -> Stability:
        blank = Stability(game, found.name, {**fixed, **values}, one_population, solution=solution)
        return last_stage(blank, flow_stages(blank, found, Watch(budget=budget), quick=True))

    def outcome(reason: str, proof: Stability) -> Tuning:
        return Tuning(game, found.name, given, one_population, reason=reason, point=proof.points[0], proof=proof)

    # A parameter whose units are not declared may go with the payoffs or not, so the search covers both sizes.
    units = flow.in_payoff_units
    sizes = [(Fraction(1), scale) if units is None else (scale if name in units else Fraction(1),) for name in free]
    probe = analysed({name: size[-1] for name, size in zip(free, sizes, strict=True)}, None)
    target, solution = probe.points[0], probe.solution
    if target.profile is None or probe.system is None:
        return outcome(f"Nothing could be tuned: {target.reason}.", probe)
    symbols = {name: sympy.Symbol(name, positive=True) for name in free}
    general = probe.system.with_values(flow.values(fixed | symbols, list(fixed)))
    if not target.is_nash and rest_kind(general.populations[0]) == "other":
        return outcome(
            f"The rest points move with {' and '.join(flow.own_names)}, and the first is not an equilibrium.", probe
        )
    try:
        abscissa = _abscissa(general, free, general.strategies(target.profile))
    except UndecidedError as error:
        return outcome(f"Nothing could be tuned: {error}.", probe)
    logs = _minimised(abscissa, [(math.log(min(size)) - 12, math.log(max(size)) + 5) for size in sizes])
    for digits in (3, 4, 6, 9) if abscissa(logs) < 0 else ():
        values = {name: decimal_text(Fraction(math.exp(log)), digits) for name, log in zip(free, logs, strict=True)}
        if digits < 9 and abscissa(np.log([float(value) for value in values.values()])) > 0.99 * abscissa(logs):
            continue
        proof = analysed(values, solution)
        point = next((point for point in proof.points if point.profile == target.profile), None)
        if point and (update := point.update):
            chosen = {name: decimal_text(exact_at(name, v), 12) for name, v in fixed.items() if name != "step"} | values
            usual = float(evaluator.softmax_step) if flow.choice.tempered else _USUAL_STEP / float(scale)
            if units is None:
                usual = float(found.prepare(game, Options(chosen, None, one_population)).schedule.scale)
            step = float(f"{min(usual, (update.largest_step or math.inf) / 10):.1g}")
            chosen["step"] = str(fixed.get("step", step))
            step = float(exact_at("step", fixed["step"])) if update.reads_step else step
            experiment = found.prepare(game, Options(chosen, None, one_population))
            longest = min(_LONGEST_CONFIRMATION, 3 * experiment.default_steps[-1])
            plan = Plan.of(experiment, int(round(min(max(10**5, 40 * update.steps_per_digit(step)), longest), -3)))
            runs = Bench(game, progress, solution).observe(plan)
            reason = f"The spectral abscissa is {point.abscissa:.4g}, and the point is proved stable."
            if basin := basin_around(proof, point):
                reason += f" It has a basin: {basin.extent}."
            reason = f"{reason} {proof.warning}".strip()
            return replace(
                outcome(reason, with_region(proof)),
                point=point,
                parameters=chosen,
                simulation=runs,
                tuned=tuple(free),
                basin=basin,
            )
    whole = (
        analysed(symbols, solution, _REFUTATION_BUDGET)
        if sum(game.layout.sizes) <= _MOST_ACTIONS and target.is_nash
        else None
    )
    if whole is not None and (whole.points[0].profile, whole.points[0].verdict) == (target.profile, "unstable"):
        return outcome("No parameters work: the most mixed equilibrium is proved unstable for all of them.", whole)
    return outcome("The search found no parameters that make the most mixed rest point stable.", probe)


def _held(flow: Flow, count: int, scale: Fraction) -> dict[str, object]:
    """The parameters that are not searched: those that only set the clock, and those that are not positive."""
    symbols = {name: sympy.Symbol(name, positive=True) for name in flow.unset}
    held: dict[str, object] = {"temperature": scale} if flow.choice.tempered else {}
    held |= {name: value for name, value in flow.values({}).items() if value.is_Rational and value <= 0}
    # A rule that branches on a parameter cannot be run on its symbol.
    with suppress(InputError):
        rate = Population(flow, count, symbols).f[0]
        clocks = [name for name in flow.own_names if (rate.diff(symbols[name]) * symbols[name] - rate).expand() == 0]
        held |= dict.fromkeys(clocks if len(clocks) < len(flow.own_names) else (), 1)
    return held | ({"step": _USUAL_STEP} if "step" in flow.unset else {})


def _abscissa(system: LocalSystem, free: Sequence[str], strategies: Strategies) -> Callable[[Floats], float]:
    """The spectral abscissa at a rest point, by the logarithms of the free parameters."""
    linear = system.linearise(strategies, supports_of(strategies))
    matrix = sympy.diag(sympy.Matrix(linear.matrix), *linear.other_rates)
    jacobian = sympy.lambdify([system.populations[0].values[name] for name in free], matrix)
    return lambda logs: float(
        np.linalg.eigvals(np.array(jacobian(*np.exp(logs)), dtype=float)).real.max(initial=-1e300)
    )


def _minimised(abscissa: Callable[[Floats], float], bounds: list[tuple[float, float]]) -> Floats:
    """A grid and then Nelder-Mead, since the minimum is usually at a kink."""
    side = max(2, round(_GRID_SIDE ** min(1, 2 / len(bounds))))
    grid = sorted(map(np.array, product(*(np.linspace(low, high, side) for low, high in bounds))), key=abscissa)
    options = {"xatol": 1e-7, "fatol": 1e-12}
    results = (minimize(abscissa, start, method="Nelder-Mead", bounds=bounds, options=options) for start in grid[:4])
    return np.asarray(min(results, key=lambda result: result.fun).x)
