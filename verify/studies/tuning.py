"""The `tune` command."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np
import sympy
from scipy.optimize import minimize

from nashcheck.core.arrays import Floats
from nashcheck.core.errors import InputError
from nashcheck.core.numbers import decimal_text, exact_at
from nashcheck.core.results import Displayable
from nashcheck.core.watch import Progress
from nashcheck.games.loading import GameLike, load_matrix_game
from nashcheck.games.normal_form import Game
from nashcheck.learners.finding import LearnerLike, find_learner
from nashcheck.verify.stability.discrete import update_near
from nashcheck.verify.stability.flows import Population
from nashcheck.verify.stability.local import RestPoint, supports_of
from nashcheck.verify.stability.rest_points import rest_kind
from nashcheck.verify.stability.result import Stability
from nashcheck.verify.stability.system import System
from nashcheck.verify.studies.stability import stability
from nashcheck.verify.studies.verification import verify
from nashcheck.verify.studies.verification_result import Verification

_MOST_SYMBOLIC_ACTIONS = 8
_LONGEST_CONFIRMATION = 3 * 10**6


@dataclass(frozen=True)
class Tuning(Displayable):
    """`parameters` are proved to make `point` stable, and ready for `settings`; they are None if none were found."""

    game: Game
    learner: str
    settings: Mapping[str, object]
    one_population: bool
    parameters: dict[str, str] | None
    reason: str
    point: RestPoint
    proof: Stability = field(repr=False)
    simulation: Verification | None = field(default=None, repr=False)

    @property
    def confirmed(self) -> bool:
        """Whether every simulated run ended at the tuned point, or at some other equilibrium."""
        target = np.array(sympy.flatten(self.point.profile or []), dtype=float)
        return self.simulation is not None and all(
            run.verdict == "converges" or abs(np.concatenate(run.profile) - target).max() < 1e-5
            for run in self.simulation.runs
        )


def tune(
    game: GameLike,
    learner: LearnerLike,
    *,
    settings: Mapping[str, object] | None = None,
    one_population: bool = False,
    progress: Progress | None = None,
) -> Tuning:
    """Chooses alpha and beta for the fastest local convergence to the most mixed rest point, and a step.

    The spectral abscissa is minimised in floats; the rounded result is then proved stable and simulated. `settings` fix
    parameters. The temperature only sets the clock, so unless given it is the power of ten nearest half the payoff
    range.
    """
    game, found, given = load_matrix_game(game, "tune"), find_learner(learner), dict(settings or {})
    free: list[str] = [name for name in ("alpha", "beta") if name in found.parameter_names and name not in given]
    if not free:
        raise InputError(
            f"{found.name} has no alpha or beta left to tune. Try heavy-anchor, or leave one of them unset."
        )
    scale = Fraction(10) ** round(math.log10(max(game.ranges) / 2))
    fixed: dict[str, Any] = {
        n: v for n, v in (("temperature", scale), ("gamma", 1)) if n in found.parameter_names
    } | given

    def analysed(values: Mapping[str, object], limit: float = 60) -> Stability:
        return stability(game, found, settings={**fixed, **values}, one_population=one_population, time_limit=limit)

    def failure(reason: str, proof: Stability) -> Tuning:
        return Tuning(game, found.name, given, one_population, None, reason, proof.points[0], proof)

    centre = {"alpha": Fraction(1) if "temperature" in fixed else scale, "beta": scale}
    probe = analysed({name: centre[name] for name in free})
    target = probe.points[0]
    if target.profile is None or probe.system is None:
        return failure(f"Nothing could be tuned: {target.reason}.", probe)
    general = Population(probe.system.flow, len(target.profile[0]), probe.system.flow.values(fixed, list(fixed)))
    if not target.is_nash and rest_kind(general) == "other":
        return failure("The rest points move with alpha and beta, and the first is not an equilibrium.", probe)
    abscissa = _abscissa(probe.system, fixed, free, target)
    logs = _minimised(abscissa, [math.log(centre[name]) for name in free])
    for digits in (3, 4, 6, 9) if abscissa(logs) < 0 else ():
        values = {name: decimal_text(Fraction(math.exp(log)), digits) for name, log in zip(free, logs, strict=True)}
        if digits < 9 and abscissa(np.log([float(value) for value in values.values()])) > 0.99 * abscissa(logs):
            continue
        proof = analysed(values)
        point = next((point for point in proof.points if point.profile == target.profile), None)
        if point and proof.system and (update := update_near(proof.system, point)):
            chosen = {name: decimal_text(exact_at(name, v), 12) for name, v in fixed.items() if name != "step"} | values
            usual = 0.02 * (1 if "temperature" in fixed else 1 / float(scale))
            step = float(f"{min(usual, update.largest_step / 10):.1g}")
            chosen["step"] = str(given.get("step", step))
            steps = round(min(max(10**5, 40 * update.steps_per_digit(step)), _LONGEST_CONFIRMATION), -3)
            runs = verify(
                game, found, settings=chosen, steps=int(steps), one_population=one_population, progress=progress
            )
            reason = f"The spectral abscissa is {point.abscissa:.4g}, and the point is proved stable."
            return Tuning(game, found.name, given, one_population, chosen, reason, point, proof, runs)
    if sum(game.shape) <= _MOST_SYMBOLIC_ACTIONS and (whole := analysed({}, 20)).points[0].verdict == "unstable":
        return failure("No parameters work: the most mixed equilibrium is proved unstable for all of them.", whole)
    return failure("The search found no parameters that make the most mixed rest point stable.", probe)


def _abscissa(
    system: System, fixed: Mapping[str, object], free: Sequence[str], target: RestPoint
) -> Callable[[Floats], float]:
    values = system.flow.values(fixed, list(fixed))
    general = System(system.tables, system.flow, [values] * len(system.populations))
    strategies = [np.array(row) for row in target.profile[: len(system.populations)]]
    linear = general.linearise(strategies, supports_of(strategies))
    matrix = sympy.diag(sympy.Matrix(linear.matrix), *linear.invasion_rates, *linear.memory_rates)
    jacobian = sympy.lambdify([values[name] for name in free], matrix)
    return lambda logs: float(
        np.linalg.eigvals(np.array(jacobian(*np.exp(logs)), dtype=float)).real.max(initial=-1e300)
    )


def _minimised(abscissa: Callable[[Floats], float], centre: list[float]) -> Floats:
    """A grid and then Nelder-Mead, since the minimum is usually at a kink."""
    bounds = [(middle - 12, middle + 5) for middle in centre]
    grid = sorted(map(np.array, product(*(np.linspace(low, high, 52) for low, high in bounds))), key=abscissa)
    options = {"xatol": 1e-7, "fatol": 1e-12}
    results = (minimize(abscissa, start, method="Nelder-Mead", bounds=bounds, options=options) for start in grid[:4])
    return np.asarray(min(results, key=lambda result: result.fun).x)
