"""A flow in floats: its velocities, and its solutions with controlled error; or the orbits of its update.

Each population is integrated in coordinates that keep its policy on the simplex.

    choice                             coordinates    their rates
    softmax                            the scores     dz
    proportional, keeping the faces    log x          dz / x
    proportional, otherwise            x              dz
    projection                         x              dz, projected on the directions that stay on the simplex

In scores and logarithms, a probability of 1e-500 is as accurate as any other, so an orbit leaves a saddle on time.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import sympy
from scipy.integrate import DOP853, LSODA

from nashcheck.core.arrays import Floats
from nashcheck.core.budget import Budget, BudgetSpentError
from nashcheck.core.process_state import ignoring_warnings
from nashcheck.core.programs.floats import FLOATS
from nashcheck.learners.rules.choices import softmax
from nashcheck.verify.dynamics.flows.system import LocalSystem

# The error allowed in a step. With the first, a conserved quantity keeps eight digits over hundreds of turns.
_ACCURATE, _FOR_PICTURES = 1e-13, 1e-9
# Where rates jump, a step across the jump is as short as its error, and must still be long enough to move the clock.
_ACROSS_JUMPS = 1e-11
# Operations that may jump. An orbit slides along a jump if so many steps cover less than this share of its time.
_JUMPS, _SLIDING_STEPS, _SLIDING_SHARE = ("sign", "floor", "if"), 500, 1e-6
# A rate of growth is measured at no smaller share than this, whose square is still a float.
_LEAST_SHARE = 1e-150
# A probability further below 0 than this many times the tolerance is no error of the integration.
_OUTSIDE = 1e4
# A picture's orbit has so many samples, and ends early after so much work or so many steps of an update.
_SAMPLES, _PICTURE_WORK, _MOST_STEPS = 800, 3_000_000, 15_000
# However long an update's steps, its orbit shows at least so many.
_FEWEST_STEPS = 60


class FlowSolution(NamedTuple):
    """Everyone's `policies`, with a column for each of the `times`, and their time `average`.

    If the integration ended early, `failure` is a clause that says why, and the last column is where it got to.
    """

    times: Floats
    policies: Floats
    average: Floats
    failure: str | None


class _StoppedError(Exception):
    """The integration cannot go on. The message is a clause."""


class _Motion:
    """A system in numbers as y' = `rates`(t, y). y has the coordinates, the memories, and the integral of the play."""

    def __init__(self, system: LocalSystem, start: Sequence[Floats], *, anchored: bool) -> None:
        self.field, self.layout, self.choice = system.float_field, system.game.layout, system.flow.choice
        self.is_flow, programs = not system.step, self.field.programs
        self.in_logs = [self.is_flow and own.per_head for own in system.populations]
        self.temperatures = list(map(float, self.field.temperatures))
        self.jumps = any(line.operation in _JUMPS for program in programs for line in program.lines.values())
        # The logarithm of an action that is never played is -∞. It is kept apart from y, which must be finite.
        self.faces = [np.where(x > 0, 0, -np.inf) for x in start]
        coordinates = [
            t * np.log(np.where(x > 0, x, 1)) if self.choice.tempered or in_logs else x
            for x, t, in_logs in zip(start, self.temperatures, self.in_logs, strict=True)
        ]
        memories = [(x * anchored)[: len(program.dr)] for x, program in zip(start, programs, strict=True)]
        rows = [*coordinates, *memories, *(0 * x for x in start)]
        parts = [slice(*ends) for ends in pairwise(np.cumsum([0, *map(len, rows)]).tolist())]
        self.own, self.memories, self.totals = (parts[i : i + len(start)] for i in range(0, len(rows), len(start)))
        self.start = np.concatenate(rows)
        # What an error of 1 in a logarithm is in each entry of y.
        self.units = np.ones(len(self.start))
        self.units[: self.own[-1].stop] = np.repeat(self.temperatures, self.field.values.counts)
        tables = sum(table.size for table in self.field.values.tables)
        self.cost = sum(20 + len(program.lines) // 2 for program in programs) + tables // 500

    def policies(self, y: Floats) -> list[Floats]:
        return [
            softmax(y[own] + face, t) if self.choice.tempered or in_logs else self.choice.policy(y[own], t)
            for own, face, t, in_logs in zip(self.own, self.faces, self.temperatures, self.in_logs, strict=True)
        ]

    def profile(self, y: Floats) -> Floats:
        return np.concatenate(self.field.values.everyone(self.policies(y)))

    def rates(self, _time: float, y: Floats) -> Floats:
        field, policies, rates = self.field, self.policies(y), np.empty(len(y))
        xs = [np.maximum(x, _LEAST_SHARE) if in_logs else x for x, in_logs in zip(policies, self.in_logs, strict=True)]
        scores = None if self.choice.direct else [y[own] + face for own, face in zip(self.own, self.faces, strict=True)]
        play = field.play(
            FLOATS, xs, [y[memory] for memory in self.memories], z=scores, u=field.values(FLOATS, policies)
        )
        for k, (x, dz) in enumerate(zip(xs, play.dz, strict=True)):
            if self.in_logs[k]:
                dz = dz / x
            elif self.choice.projected and self.is_flow:
                dz = _along_simplex(dz, y[self.own[k]] > 0)
            elif self.choice.tempered and not field.reads_scores(k):
                dz = dz - x @ dz  # This changes no policy. It keeps the scores from growing, which would cost digits.
            rates[self.own[k]], rates[self.memories[k]] = dz, play.dr[k]
        if self.layout.before:
            plans = self.layout.plans(np.concatenate(field.values.everyone(policies)))
            policies = field.values.populations(self.layout.split(plans))
        rates[self.totals[0].start :] = np.concatenate(policies)
        return rates

    def steps(self, duration: float, tolerance: float, budget: Budget) -> Iterator[LSODA | DOP853]:
        """The solver after each step. LSODA notices stiffness, but then needs a Jacobian, which a jump lacks."""

        def rates(time: float, y: Floats) -> Floats:
            nonlocal evaluations
            evaluations += 1
            try:
                return self.rates(time, y)
            except ValueError:  # A stochastic game's values may not exist.
                return np.full(len(y), np.nan)

        evaluations, is_smooth = 0, not (self.jumps or self.choice.projected)
        if not np.isfinite(rates(0, self.start)).all():
            raise _StoppedError("the rates are not finite at the start")
        tolerance = tolerance if is_smooth else max(tolerance, _ACROSS_JUMPS)
        method = LSODA if is_smooth else DOP853
        solver, taken, earlier = (
            method(rates, 0, self.start, duration, rtol=tolerance, atol=tolerance * self.units),
            0,
            0,
        )
        while solver.status == "running":
            budget.tick(evaluations * self.cost)
            evaluations, taken = 0, taken + 1
            solver.step()
            if not np.isfinite(solver.y).all():
                raise _StoppedError("the rates overflowed, or have no value")
            if solver.status == "failed" or not solver.t > solver.t_old:
                raise _StoppedError("no step was short enough to be accurate")
            if self.choice.intrinsic and not all(self.in_logs) and self._least(solver.y) < -_OUTSIDE * tolerance:
                raise _StoppedError("the rule makes a probability negative")
            if self.jumps and taken % _SLIDING_STEPS == 0:
                if solver.t - earlier < _SLIDING_SHARE * duration:
                    raise _StoppedError(
                        "the rule's rates jump back and forth, so the equation has no ordinary solution"
                    )
                earlier = solver.t
            yield solver

    def _least(self, y: Floats) -> float:
        return float(min(y[own].min() for own, in_logs in zip(self.own, self.in_logs, strict=True) if not in_logs))


def _along_simplex(rates: Floats, played: Floats) -> Floats:
    """The nearest rates that sum to 0 and lower no unplayed action (Nagurney and Zhang's projection dynamic, 1997)."""
    totals = np.cumsum([rates[played].sum(), *np.sort(rates[~played])[::-1]])
    level = (totals / (played.sum() + np.arange(len(totals)))).max()
    return np.where(played, rates - level, np.maximum(rates - level, 0))


def solve_flow(
    system: LocalSystem,
    start: Sequence[Floats],
    times: Floats,
    budget: Budget,
    *,
    anchored: bool = True,
    tolerance: float = _ACCURATE,
) -> FlowSolution:
    """The flow of a system in numbers, from a policy for each population. `times` rise from 0.

    Any memory starts at the policy if it is `anchored`, and otherwise at 0.
    """
    motion = _Motion(system, start, anchored=anchored)
    time, y, failure = 0.0, motion.start, None
    columns = [np.concatenate(motion.field.values.everyone(start))]
    # A solver warns of what it then reports as a failure.
    with np.errstate(all="ignore"), ignoring_warnings("lsoda"):
        try:
            for solver in motion.steps(times[-1], tolerance, budget):
                time, y = solver.t, solver.y.copy()
                if time >= times[len(columns)]:
                    passed = times[len(columns) : np.searchsorted(times, time, side="right")]
                    columns += map(motion.profile, solver.dense_output()(passed).T)
        except _StoppedError as error:
            failure = str(error)
        except BudgetSpentError:
            failure = "the integration reached its limit of work"
    times = times[: len(columns)]
    if time > times[-1]:
        times, columns = np.append(times, time), [*columns, motion.profile(y)]
    totals = np.concatenate(motion.field.values.everyone([y[own].clip(0) for own in motion.totals]))
    return FlowSolution(times, np.array(columns).T, motion.layout.behaviour(totals) if time else columns[0], failure)


def _in_numbers(system: LocalSystem, values: Mapping[sympy.Symbol, float]) -> LocalSystem:
    return system.at({symbol: sympy.Rational(value) for symbol, value in values.items()})


def velocities(system: LocalSystem, values: Mapping[sympy.Symbol, float], policies: list[Floats]) -> list[Floats]:
    """dx/dt inside the simplex, for a rule without memory. Each policy has its actions on its last axis."""
    field, shapes = _in_numbers(system, values).float_field, [x.shape for x in policies]
    with np.errstate(all="ignore"):
        play = field.play(FLOATS, [x.reshape(-1, x.shape[-1]).T for x in policies], [()] * len(policies))
        return [dx.T.reshape(shape) for dx, shape in zip(field.flow(FLOATS, play), shapes, strict=True)]


def sampling_interval(system: LocalSystem, values: Mapping[sympy.Symbol, float], duration: float) -> float:
    """The time between the columns that `integrate` returns. For an update it is a whole number of steps."""
    interval = duration / _SAMPLES
    if not system.step:
        return interval
    step = float(system.step.subs(values))
    return step * min(max(1, round(interval / step)), _MOST_STEPS // _SAMPLES)


def integrate(
    system: LocalSystem, values: Mapping[sympy.Symbol, float], start: list[Floats], duration: float
) -> Floats:
    """Everyone's policies, as columns, along an orbit for a picture. `values` are those of any free symbols.

    It ends early if it fails or takes long. A system with a constant step takes those steps instead of flowing. Any
    memory starts at the policy.
    """
    numeric, interval = _in_numbers(system, values), sampling_interval(system, values, duration)
    if not numeric.step:
        times, budget = np.linspace(0, duration, _SAMPLES + 1), Budget(work_limit=_PICTURE_WORK)
        return solve_flow(numeric, start, times, budget, tolerance=_FOR_PICTURES).policies
    motion, step = _Motion(numeric, start, anchored=True), float(numeric.step)
    y, columns = motion.start, [motion.profile(motion.start)]
    with np.errstate(all="ignore"):
        for _ in range(min(max(_FEWEST_STEPS, round(duration / interval)), _SAMPLES)):
            for _ in range(round(interval / step)):
                y = y + step * motion.rates(0, y)
                if motion.choice.projected:
                    y[: motion.own[-1].stop] = np.concatenate(motion.policies(y))
            if not np.isfinite(y).all():
                break
            columns.append(motion.profile(y))
    return np.array(columns).T
