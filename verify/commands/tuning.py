"""The `tune` command."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import product
from typing import Unpack

import numpy as np
import sympy
from scipy.optimize import minimize

from nashcheck.core.arrays import Floats
from nashcheck.core.budget import Budget, Progress
from nashcheck.core.errors import InputError, UndecidedError
from nashcheck.core.numbers import decimal_text, exact_at
from nashcheck.core.results import Result
from nashcheck.core.words import significant
from nashcheck.games.base import AnyGame
from nashcheck.games.loading import Changes, GameLike, load_for_learner
from nashcheck.learners.classes.class_flow import ClassFlow
from nashcheck.learners.finding import LearnerLike, find_learner
from nashcheck.learners.interface import Learner, Options
from nashcheck.learners.rules.flow import Flow
from nashcheck.learners.rules.schedules import schedule
from nashcheck.learners.simulation.evaluator import evaluator_of
from nashcheck.verify.commands.running import Bench, Verification
from nashcheck.verify.commands.stability import flow_provers
from nashcheck.verify.dynamics.driver import ANALYSIS_BUDGET, prove
from nashcheck.verify.dynamics.flow_analysis import with_region
from nashcheck.verify.dynamics.flows.discrete import Multipliers, memory_rates, overflowing
from nashcheck.verify.dynamics.flows.populations import Population, find_flow
from nashcheck.verify.dynamics.flows.system import LocalSystem, Strategies
from nashcheck.verify.dynamics.global_proofs import basin_around
from nashcheck.verify.dynamics.rest_points.local import RestPoint, supports_of
from nashcheck.verify.dynamics.result import Stability
from nashcheck.verify.dynamics.theorems.global_result import Basin
from nashcheck.verify.dynamics.theorems.nash_question import rest_kind
from nashcheck.verify.equilibria.solution import Solution
from nashcheck.verify.runs.plan import Plan

_MOST_ACTIONS = 8  # Of all players together, for a proof that no parameters work.
_REFUTATION_BUDGET = ANALYSIS_BUDGET // 3  # That proof only words a failure better.
# A confirming run is long enough to gain this many digits, within these limits and this multiple of the usual length.
_CONFIRMED_DIGITS, _SHORTEST_CONFIRMATION, _LONGEST_CONFIRMATION, _MOST_USUAL_LENGTHS = 40, 10**5, 3 * 10**6, 3
# A run has ended at the tuned point if no probability differs by more. Its length allows for many more digits.
_ARRIVED = 1e-5
_USUAL_STEP = 0.02
_GRID_SIDE = 52  # For up to two parameters. More share as many points as two have.
_REFINED_POINTS = 4  # The best of the grid, since the abscissa may have several valleys.
_PRECISION = {"xatol": 1e-7, "fatol": 1e-12}  # Of the logarithms, and of the abscissa.
# How far the search goes from a parameter's natural size, in powers of e. Slow memories need very small rates.
_BELOW, _ABOVE = 12, 5
# Values get the fewest of these digits that keep this share of the best rate of convergence.
_DIGITS, _KEPT_RATE = (3, 4, 6, 9), 0.99
_HELD_DIGITS = 12
_STEP_MARGIN = 10  # The step stays this many times below the largest stable one, so that the update follows the flow.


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
    **changes: Unpack[Changes],
) -> Tuning:
    """Chooses a rule's parameters for the fastest local convergence to the most mixed rest point, and a step.

    The spectral abscissa is minimised in floats; the rounded result is then proved stable and simulated.

    Parameters
    ----------
    game
        A game, its name or its path. A stochastic game must be small enough for `stability`.
    learner
        Any rule or class that `stability` takes. Its parameters are searched over positive values.
    settings
        Parameters to keep fixed. The temperature only sets the clock, so unless given it is the power of ten nearest
        half the payoff range. A factor of all the scores' rates is held at 1, if there are other parameters.
    one_population
        Whether one population plays a symmetric game against itself.
    progress
        Called now and then with a line about the simulation.
    **changes
        `discount`, `horizon`, `memory`, `assume` and `layout`, as for `load`.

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
    game, given = load_for_learner(game, settings, found.parameter_names, one_population=one_population, **changes)
    game.refuse_large()
    scale = Fraction(10) ** round(math.log10(max(evaluator_of(game).ranges(game)) / 2))
    nothing = f"{found.name} has no parameter of a flow left to tune"
    try:
        flow = find_flow(found)
    except UndecidedError as error:
        raise InputError(f"{nothing}: {error}. Try heavy-anchor.") from None
    fixed = _held(flow, max(game.layout.sizes), scale) | given
    if not (free := [name for name in flow.unset if name in found.parameter_names and name not in fixed]):
        raise InputError(f"{nothing}. Try heavy-anchor, or leave one unset.")
    search = _ParameterSearch(game, found, flow, given, one_population, fixed=fixed, free=free, scale=scale)
    return search.run(progress)


@dataclass(frozen=True)
class _ParameterSearch:
    """The parameters that are `free` are searched. `fixed` has the `given` ones, and the others that are held."""

    game: AnyGame
    learner: Learner
    flow: Flow
    given: Mapping[str, object]
    one_population: bool
    fixed: dict[str, object]
    free: Sequence[str]
    scale: Fraction

    @property
    def symbols(self) -> dict[str, sympy.Symbol]:
        return {name: sympy.Symbol(name, positive=True) for name in self.free}

    @property
    def sizes(self) -> dict[str, tuple[Fraction, ...]]:
        """A parameter whose units are not declared may go with the payoffs or not, so the search covers both sizes."""
        units, one = self.flow.in_payoff_units, Fraction(1)
        if units is None:
            return dict.fromkeys(self.free, (one, self.scale))
        return {name: (self.scale if name in units else one,) for name in self.free}

    def run(self, progress: Progress | None) -> Tuning:
        probe = self._analysed({name: size[-1] for name, size in self.sizes.items()}, None)
        target = probe.points[0]
        if target.profile is None or probe.system is None:
            return self._outcome(f"Nothing could be tuned: {target.reason}.", probe)
        general = probe.system.with_values(self.flow.values(self.fixed | self.symbols, list(self.fixed)))
        if not target.is_nash and rest_kind(general.populations[0]) == "other":
            names = " and ".join(self.flow.own_names)
            return self._outcome(f"The rest points move with {names}, and the first is not an equilibrium.", probe)
        try:
            abscissa = _abscissa(general, self.free, general.strategies(target.profile))
        except UndecidedError as error:
            return self._outcome(f"Nothing could be tuned: {error}.", probe)
        bounds = [(math.log(min(size)) - _BELOW, math.log(max(size)) + _ABOVE) for size in self.sizes.values()]
        for rounded in _roundings(abscissa, _minimised(abscissa, bounds)):
            values = dict(zip(self.free, rounded, strict=True))
            proof = self._analysed(values, probe.solution)
            point = next((point for point in proof.points if point.profile == target.profile), None)
            if point and point.update and point.verdict == "stable":
                chosen, plan = self._confirmation(values, point.update)
                tuned = replace(self._success(proof, point), parameters=chosen)
                try:
                    return replace(tuned, simulation=Bench(self.game, progress, probe.solution).observe(plan))
                except KeyboardInterrupt:
                    return replace(tuned, reason=f"Interrupted, so not confirmed by simulation. {tuned.reason}")
        return self._failure(probe)

    def _analysed(
        self, values: Mapping[str, object], solution: Solution | None, work_limit: int = ANALYSIS_BUDGET
    ) -> Stability:
        settings = {**self.fixed, **values}
        blank = Stability(self.game, self.learner.name, settings, self.one_population, solution=solution)
        return prove(blank, flow_provers(self.learner, quick=True), Budget(work_limit=work_limit))

    def _confirmation(self, values: dict[str, str], update: Multipliers) -> tuple[dict[str, str], Plan]:
        """All the settings, with a step, and the runs that are to confirm them."""
        held = {name: exact_at(name, value) for name, value in self.fixed.items() if name != "step"}
        chosen = {name: decimal_text(value, _HELD_DIGITS) for name, value in held.items()} | values
        step = 1.0
        if not isinstance(self.flow, ClassFlow):
            step = float(f"{min(self._usual_step(chosen), (update.largest_step or math.inf) / _STEP_MARGIN):.1g}")
        if "step" in self.learner.parameter_names:
            chosen.setdefault("step", str(self.fixed.get("step", step)))
        given = schedule("step", chosen.get("step", step))
        step = step if given.power else float(given.scale)
        experiment = self.learner.prepare(self.game, Options(chosen, None, self.one_population))
        needed = max(_SHORTEST_CONFIRMATION, _CONFIRMED_DIGITS * update.steps_per_digit(step))
        longest = min(_LONGEST_CONFIRMATION, _MOST_USUAL_LENGTHS * experiment.default_steps[-1])
        return chosen, Plan.of(experiment, int(round(min(needed, longest), -3)))

    def _usual_step(self, settings: dict[str, str]) -> float:
        if self.flow.in_payoff_units is None:
            return float(self.learner.prepare(self.game, Options(settings, None, self.one_population)).schedule.scale)
        if self.flow.choice.tempered:
            return float(evaluator_of(self.game).softmax_step)
        return _USUAL_STEP / float(self.scale)

    def _outcome(self, reason: str, proof: Stability) -> Tuning:
        name, point = self.learner.name, proof.points[0]
        return Tuning(self.game, name, self.given, self.one_population, reason=reason, point=point, proof=proof)

    def _success(self, proof: Stability, point: RestPoint) -> Tuning:
        under = f" under steps of {proof.step}" * (proof.subject == "update")
        reason = f"The spectral abscissa is {significant(point.abscissa or 0)}, and the point is proved stable{under}."
        if basin := basin_around(proof, point):
            reason += f" It has a basin: {basin.extent}."
        outcome = self._outcome(f"{reason} {proof.warning}".strip(), with_region(proof))
        return replace(outcome, point=point, tuned=tuple(self.free), basin=basin)

    def _failure(self, probe: Stability) -> Tuning:
        """With a proof that no parameters work, if one is within reach."""
        target = probe.points[0]
        if sum(self.game.layout.sizes) <= _MOST_ACTIONS and target.is_nash:
            whole = self._analysed(self.symbols, probe.solution, _REFUTATION_BUDGET)
            if (whole.points[0].profile, whole.points[0].verdict) == (target.profile, "unstable"):
                reason = "No parameters work: the most mixed equilibrium is proved unstable for all of them."
                return self._outcome(reason, whole)
        return self._outcome("The search found no parameters that make the most mixed rest point stable.", probe)


def _held(flow: Flow, count: int, scale: Fraction) -> dict[str, object]:
    """The parameters that are not searched: those that only set the clock, and those that are not positive."""
    symbols = {name: sympy.Symbol(name, positive=True) for name in flow.unset}
    held: dict[str, object] = {name: v for name, v in flow.values({}).items() if v.is_Rational and v <= 0}
    if isinstance(flow, ClassFlow):  # Its update is tuned, so the clock matters too.
        return held
    held = ({"temperature": scale} if flow.choice.tempered else {}) | held
    # A rule that branches on a parameter cannot be run on its symbol.
    with suppress(InputError):
        rate = Population(flow, count, symbols).f[0]
        clocks = [name for name in flow.own_names if (rate.diff(symbols[name]) * symbols[name] - rate).expand() == 0]
        held |= dict.fromkeys(clocks if len(clocks) < len(flow.own_names) else (), 1)
    return held | ({"step": _USUAL_STEP} if "step" in flow.unset else {})


def _abscissa(system: LocalSystem, free: Sequence[str], strategies: Strategies) -> Callable[[Floats], float]:
    """The spectral abscissa at a rest point, by the logarithms of the free parameters.

    With a constant step h, an eigenvalue λ that takes steps counts as log |1 + hλ| / h. If h is free, rates are per
    step.
    """
    rounded = [np.array([p.evalf() if p.has(sympy.CRootOf) else p for p in x]) for x in strategies]  # For NumPy.
    linear = system.linearise(rounded, supports_of(strategies))
    matrix = sympy.diag(sympy.Matrix(linear.matrix), *memory_rates(linear), *overflowing(system))
    parts = sympy.lambdify([system.populations[0].values[name] for name in free], [matrix, linear.invasion_rates])
    held_step = 0.0 if "step" in free else float(system.step or 0)

    def abscissa(logs: Floats) -> float:
        step, clock = (math.exp(logs[free.index("step")]),) * 2 if "step" in free else (held_step, 1.0)
        jacobian, invasions = parts(*np.exp(logs))
        values = np.linalg.eigvals(np.array(jacobian, dtype=float).reshape(matrix.shape))
        rates = np.log(abs(1 + step * values).clip(np.finfo(float).tiny)) / step if step else values.real
        return float(max([-1e300, *rates, *invasions])) * clock

    return abscissa


def _minimised(abscissa: Callable[[Floats], float], bounds: list[tuple[float, float]]) -> Floats:
    """A grid and then Nelder-Mead, since the minimum is usually at a kink."""
    side = max(2, round(_GRID_SIDE ** min(1, 2 / len(bounds))))
    grid = sorted(map(np.array, product(*(np.linspace(low, high, side) for low, high in bounds))), key=abscissa)
    starts = grid[:_REFINED_POINTS]
    results = (minimize(abscissa, start, method="Nelder-Mead", bounds=bounds, options=_PRECISION) for start in starts)
    return np.asarray(min(results, key=lambda result: result.fun).x)


def _roundings(abscissa: Callable[[Floats], float], logs: Floats) -> Iterator[list[str]]:
    """The values at a stable minimum, to more and more digits, less those that lose too much of its rate."""
    best = abscissa(logs)
    for digits in _DIGITS if best < 0 else ():
        values = [decimal_text(Fraction(math.exp(log)), digits) for log in logs]
        if digits == _DIGITS[-1] or abscissa(np.log(list(map(float, values)))) <= _KEPT_RATE * best:
            yield values
