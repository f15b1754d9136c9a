"""The solutions of a `Field`'s differential equation, with controlled error.

They are computed in coordinates that keep each policy on its simplex.

    choice                             coordinates    their rates
    softmax                            the scores     dz
    proportional, keeping the faces    log x          dz / x
    proportional, otherwise            x              dz
    projection                         x              dz, projected on the directions that stay on the simplex

In scores and logarithms, a probability of 1e-500 is as accurate as any other, so an orbit leaves a saddle on time.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from scipy.integrate import DOP853, LSODA, OdeSolver, Radau

from nashcheck.core.arrays import Floats, Indices
from nashcheck.core.budget import Budget, BudgetSpentError
from nashcheck.core.process_state import ignoring_warnings
from nashcheck.core.programs.arithmetic import RATIONAL, SMOOTH, Arithmetic, Vector
from nashcheck.core.programs.floats import FLOATS
from nashcheck.core.programs.program import Program
from nashcheck.games.layout import Layout
from nashcheck.learners.rules.choices import project
from nashcheck.learners.rules.recording import Recorder
from nashcheck.verify.certificates.dynamics.field import Field

# The error allowed in a step. With it, a conserved quantity keeps eight digits over hundreds of turns.
_TOLERANCE = 1e-13
# Where rates jump, a step across the jump is as short as its error, and must still be long enough to move the clock.
_ACROSS_JUMPS = 1e-11
# Rounding in the payoffs may loosen it, but only this far.
_MOST_ROUNDING = 1e-7
# Operations that may jump. An orbit slides along a jump if a window of steps covers less than this share of its time.
_JUMPS, _WINDOW, _SLIDING_SHARE = ("sign", "floor", "if"), 500, 1e-6
# A rate of growth is measured at no smaller share than this, whose square is still a float.
_LEAST_SHARE = 1e-150
# A move, or a probability below 0, of under this many times the tolerance may be only the error of the integration.
_NOISE = 1e4
# Past so many payoffs NumPy is quicker than a line for each, and past so many unknowns a Jacobian is too dear.
_MOST_UNROLLED, _MOST_FOR_JACOBIAN = 2000, 1000
# The solver's own steps are kept until they come to so many numbers.
_MOST_DETAIL = 200_000
_IN_PYTHON = {"": "{}", "^": "math.pow({}, {})", "if": "{1} if {0} > 0 else {2}", "sign": "({0} > 0) - ({0} < 0)"}
_IN_PYTHON |= {"abs": "abs({})", "max": "max({}, {})", "min": "min({}, {})"}
_IN_PYTHON |= {sign: f"{{}} {sign} {{}}" for sign in RATIONAL} | {f: f"math.{f}({{}})" for f in (*SMOOTH, "floor")}


class FlowSolution(NamedTuple):
    """Everyone's `policies`, with a column for each of the `times`, and their time `average`.

    Besides the times that were `asked` for, there are the ends of the solver's first steps, which show what is quick.
    If the integration ended early, `failure` is a clause that says why, and the last column is where it got to.
    """

    times: Floats
    asked: Indices
    policies: Floats
    average: Floats
    failure: str | None


class _StoppedError(Exception):
    """The integration cannot go on. The message is a clause."""


class Motion:
    """A field in numbers as y' = `rates`(t, y), for any start. Unless it `flows`, they are the rates of its update.

    y has everyone's coordinates, then their memories, and then the integral of their play.
    """

    def __init__(self, field: Field, layout: Layout, *, flows: bool = True) -> None:
        self.field, self.layout, programs, values = field, layout, field.programs, field.values
        self.in_logs = flows and field.choice == "proportional" and all(map(_keeps_faces, set(programs)))
        self.projects = flows and field.choice == "projection"
        self.jumps = any(line.operation in _JUMPS for program in programs for line in program.lines.values())
        self.counts, self.size = np.array(values.counts), sum(values.counts)
        self.firsts, self.memories = self.counts.cumsum() - self.counts, np.cumsum([len(own.dr) for own in programs])
        self.temperatures = np.repeat(list(map(float, field.temperatures)), self.counts)
        # A common level of the scores changes no policy, and would cost digits as it grew.
        self.centres = field.choice == "softmax" and not any(map(field.reads_scores, range(len(programs))))
        payoffs, is_table = sum(table.size for table in values.tables), values.degree < math.inf
        self.unrolled: Callable[[list[float], list[float], list[float]], list[float]] | None = None
        self.cost = sum(30 + len(own.lines) // 2 for own in programs) + (payoffs // 200 if is_table else payoffs)
        if payoffs <= _MOST_UNROLLED or not is_table:
            # A stochastic game's values need a linear solve, which no program has.
            with suppress(ValueError, OverflowError):
                recorder = Recorder()
                rows = (recorder.row(*each) for each in (("x", self.size), ("z", self.size), ("r", self.memories[-1])))
                program = recorder.program(self._played(recorder, *rows), [])
                self.unrolled, self.cost = _as_function(program), 30 + len(program.lines) // 20

    def _played(self, arithmetic: Arithmetic, x: Vector, z: Vector, r: Vector) -> Vector:
        """Everyone's dz, and then everyone's dr."""
        xs, zs = (np.split(row, self.firsts[1:]) for row in (x, z))
        play = self.field.play(arithmetic, xs, np.split(r, self.memories[:-1]), z=xs if self.field.direct else zs)
        return np.concatenate([*play.dz, *play.dr])

    def _sums(self, row: Floats) -> Floats:
        """In each entry, the sum over its population."""
        return np.add.reduceat(row, self.firsts).repeat(self.counts, axis=0)

    def first(self, start: Sequence[Floats], memory: Sequence[Floats]) -> tuple[Floats, Floats]:
        """y, and the face: -∞ for each action that is never played, which is kept apart as y must be finite."""
        x, face = np.concatenate(start), np.zeros(self.size)
        if self.in_logs or not self.field.direct:
            x, face = self.temperatures * np.log(np.where(x > 0, x, 1)), np.where(x > 0, 0, -np.inf)
        memories = (r[: len(program.dr)] for r, program in zip(memory, self.field.programs, strict=True))
        return np.concatenate([x, *memories, np.zeros(self.size)]), face

    def policies(self, y: Floats, face: Floats) -> Floats:
        """Those of the populations, end to end. y may have a column for each of many states."""
        own = y[: self.size]
        if self.in_logs or not self.field.direct:
            logits = (own.T / self.temperatures + face).T
            weights = np.exp(logits - np.maximum.reduceat(logits, self.firsts).repeat(self.counts, axis=0))
        else:
            weights = np.maximum(own, 0)
        return np.asarray(weights / self._sums(weights))

    def everyone(self, policies: Floats) -> Floats:
        return np.concatenate(self.field.values.everyone(np.split(policies, self.firsts[1:])))

    def _raw_rates(self, x: Floats, y: Floats) -> Floats:
        """As `_played`. They are inf or nan where they do not exist."""
        z, r = y[: self.size], y[self.size : -self.size]
        if self.unrolled:
            # Python raises where NumPy goes on with infinity, which may yet give finite rates.
            with suppress(ArithmeticError, ValueError):
                return np.array(self.unrolled(x.tolist(), z.tolist(), r.tolist()), float)
        try:
            return self._played(FLOATS, x, z, r)
        except (OverflowError, ValueError):
            return np.full(len(y) - self.size, np.nan)

    def rates(self, y: Floats, face: Floats) -> Floats:
        x = self.policies(y, face)
        seen = np.maximum(x, _LEAST_SHARE) if self.in_logs else x
        rates = self._raw_rates(seen, y)
        dz = rates[: self.size]
        if self.in_logs:
            dz /= seen
        elif self.centres:
            dz -= self._sums(x * dz)
        elif self.projects:
            for low, high in zip(self.firsts, self.firsts + self.counts, strict=True):
                dz[low:high] = _along_simplex(dz[low:high], y[low:high])
        if self.layout.before:
            x = np.concatenate(self.field.values.populations(self.layout.split(self.layout.plans(self.everyone(x)))))
        return np.concatenate([rates, x])

    def stepped(self, y: Floats, face: Floats, step: float) -> Floats:
        """y after one step of the update."""
        y = y + step * self.rates(y, face)
        if self.field.choice == "projection":
            y[: self.size] = np.concatenate(list(map(project, np.split(y[: self.size], self.firsts[1:]))))
        return y

    def solve(
        self,
        start: Sequence[Floats],
        memory: Sequence[Floats],
        times: Floats,
        budget: Budget,
        tolerance: float = _TOLERANCE,
    ) -> FlowSolution:
        """The flow from a policy and a memory for each population. `times` rise from 0."""
        (y, face), time, failure = self.first(start, memory), 0.0, None
        states, done, steps = [y[:, None]], 1, dict[float, Floats]()
        # A solver warns of what it then reports as a failure.
        with np.errstate(all="ignore"), ignoring_warnings("lsoda"):
            try:
                for solver in self._steps(y, face, times[-1], tolerance, budget):
                    time, y = solver.t, solver.y.copy()
                    if len(steps) * len(y) < _MOST_DETAIL:
                        steps[time] = y
                    if time >= times[done]:
                        passed = times[done : np.searchsorted(times, time, side="right")]
                        states.append(solver.dense_output()(passed))
                        done += len(passed)
            except _StoppedError as error:
                failure = str(error)
            except BudgetSpentError:
                failure = "the integration reached its limit of work"
            times = times[:done]
            if time > times[-1]:
                times, states = np.append(times, time), [*states, y[:, None]]
            every, order = np.unique([*times, *steps], return_index=True)
            policies = self.policies(np.column_stack([*states, *steps.values()])[:, order], face)
        if self.in_logs or not self.field.direct:
            policies[face == 0] = policies[face == 0].clip(np.finfo(float).tiny)  # They are never truly 0.
        policies[:, 0] = np.concatenate(start)
        average = self.layout.behaviour(self.everyone(y[-self.size :].clip(0) if time else policies[:, 0]))
        return FlowSolution(every, every.searchsorted(times), self.everyone(policies), average, failure)

    def _rounding(self) -> float:
        """The relative error of the differences among the values, which is large if these share a large offset."""
        random = np.random.default_rng(0)
        with suppress(ValueError):
            values = self.field.values(FLOATS, [random.dirichlet(np.ones(count)) for count in self.counts])
            spread = max(map(np.ptp, values))
            return min(float(np.spacing(abs(np.concatenate(values)).max()) / spread), _MOST_ROUNDING) if spread else 0
        return 0

    def _steps(self, y: Floats, face: Floats, duration: float, tolerance: float, budget: Budget) -> Iterator[OdeSolver]:
        """The solver after each step.

        LSODA notices stiffness, but then needs a Jacobian, which a jump lacks. Its formulas are unstable in long steps
        around a rest point that turns quickly, so Radau takes over from it once the orbit stands still.
        """
        if not np.isfinite(self._raw_rates(self.policies(y, face), y)).all():
            raise _StoppedError("the rates were not finite")
        is_smooth, units = not (self.jumps or self.projects), np.ones(len(y))
        tolerance = max(tolerance, self._rounding(), 0 if is_smooth else _ACROSS_JUMPS)
        units[: self.size] = self.temperatures

        def rates(_time: float, y: Floats) -> Floats:
            budget.tick(self.cost)
            return self.rates(y, face)

        def started(method: type[OdeSolver], time: float, y: Floats) -> OdeSolver:
            return method(rates, time, y, duration, rtol=tolerance, atol=tolerance * units)

        solver = started(LSODA if is_smooth and len(y) <= _MOST_FOR_JACOBIAN else DOP853, 0, y)
        may_leave, window = self.field.choice == "proportional" and not self.in_logs, [(0.0, y)]
        while solver.status == "running":
            solver.step()
            if not np.isfinite(solver.y).all():
                raise _StoppedError("the rates overflowed, or had no value")
            if solver.status == "failed" or not solver.t > solver.t_old:
                raise _StoppedError("no step was short enough to be accurate")
            if may_leave and solver.y[: self.size].min() < -_NOISE * tolerance:
                raise _StoppedError("the rule made a probability negative")
            yield solver
            window.append((solver.t, solver.y[: -self.size].copy()))
            if len(window) > _WINDOW and solver.status == "running":
                if self.jumps and solver.t - window[0][0] < _SLIDING_SHARE * duration:
                    raise _StoppedError("the rates jumped back and forth, where the equation has no ordinary solution")
                moved = np.ptp([state for _, state in window[1:]], axis=0) / units[: -self.size]
                if isinstance(solver, LSODA) and moved.max() < _NOISE * tolerance:
                    solver = started(Radau, solver.t, solver.y)
                window = window[-1:]


def _keeps_faces(program: Program) -> bool:
    """Whether each action's rate is a multiple of its probability. A recorder writes no line for a product with 0."""
    for action in range(program.count):
        recorder = Recorder()
        x, u, r = (recorder.row(letter, max(program.count, len(program.dr))) for letter in "xur")
        x[action] = recorder.constant(Fraction(0))
        with suppress(ZeroDivisionError):
            if recorder.operand(program.rates(recorder, z=x, r=r, x=x, u=u)[0][action]) == 0:
                continue
        return False
    return True


def _as_function(program: Program) -> Callable[[list[float], list[float], list[float]], list[float]]:
    """The program as Python, on the rows x, z and r. Its text has only operations, numbers and generated names."""

    def written(word: str | Fraction) -> str:
        if not isinstance(word, str):
            return repr(FLOATS.constant(word))
        return word if word in program.lines else f"{word[0]}[{word[1:]}]"

    lines = [
        f"{name} = {_IN_PYTHON[sign].format(*map(written, words))}" for name, (sign, words) in program.lines.items()
    ]
    names = {"math": math}
    exec("\n    ".join(["def rates(x, z, r):", *lines, f"return [{', '.join(program.dz)}]"]), names)  # noqa: S102
    return names["rates"]  # type: ignore[return-value]


def _along_simplex(rates: Floats, x: Floats) -> Floats:
    """The nearest rates that sum to 0 and lower no unplayed action (Nagurney and Zhang's projection dynamic, 1997)."""
    played = x > 0
    totals = np.cumsum([rates[played].sum(), *np.sort(rates[~played])[::-1]])
    level = (totals / (played.sum() + np.arange(len(totals)))).max()
    return np.asarray(np.where(played, rates - level, np.maximum(rates - level, 0)))
