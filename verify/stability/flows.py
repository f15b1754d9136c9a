"""The continuous-time form of a dynamic, as sympy expressions."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import sympy

from nashcheck.core.errors import InputError, unknown
from nashcheck.core.numbers import exact_at
from nashcheck.learners.choices import PROPORTIONAL, Choice
from nashcheck.learners.dynamic import Dynamic
from nashcheck.learners.finding import find_learner
from nashcheck.learners.interface import Learner
from nashcheck.learners.rules import Parameters, Signal

Values: TypeAlias = Mapping[str, Any]
# From the vectors z, r, x and u of one population and the parameters' values, to the rates of z and of r.
Rates: TypeAlias = Callable[[Any, Any, Any, Any, Values], tuple[Any, Any]]


class UndecidedError(Exception):
    """The analysis cannot go on. The message says why."""


@dataclass(frozen=True, eq=False)
class Flow:
    """With the choice `softmax`, x = softmax(z / temperature). Otherwise z is the policy x itself."""

    name: str
    rates: Rates
    parameter_names: tuple[str, ...]
    choice: Choice = PROPORTIONAL
    # What a parameter is when it is not set, if not a positive symbol: a function's default, or the user's own symbol.
    unset: Values = field(default_factory=dict)

    @classmethod
    def of_function(cls, function: Callable[..., Any]) -> "Flow":
        """From `function(x, u, *parameters)`, the rate of change of a policy x whose actions earn u."""
        extra = list(inspect.signature(function).parameters.values())[2:]
        names = tuple(parameter.name for parameter in extra)
        defaults = {p.name: sympy.Rational(exact_at(p.name, p.default)) for p in extra if p.default is not p.empty}
        name = getattr(function, "__name__", "dynamic").strip("<>")
        return cls(
            name, lambda z, r, x, u, values: (function(x, u, **{n: values[n] for n in names}), 0), names, unset=defaults
        )

    @classmethod
    def of_expressions(cls, expressions: Any) -> "Flow":
        """From one expression in x, u and mean for all actions, or one each in x0, x1, ..., u0, u1, ... and mean."""
        each = not isinstance(expressions, sympy.Expr) or expressions.is_Matrix
        listed = list(expressions) if each else [expressions]
        if not all(isinstance(expression, sympy.Expr) for expression in listed):
            raise InputError("a dynamic is a learner's name, a function of x and u, or sympy expressions.")
        symbols = set().union(*(expression.free_symbols for expression in listed))
        own = {f"{letter}{i if each else ''}" for letter in "xu" for i in range(len(listed))} | {"mean"}

        def rates(z: Any, r: Any, x: Any, u: Any, values: Values) -> tuple[Any, Any]:
            if each and len(listed) != len(x):
                raise InputError(f"the dynamic has {len(listed)} expressions for {len(x)} actions. Give one for each.")
            shared = {**values, "mean": x @ u, **{f"x{i}": x[i] for i in range(len(x))}}
            shared |= {f"u{i}": u[i] for i in range(len(x))}
            known = [shared if each else shared | {"x": x[i], "u": u[i]} for i in range(len(x))]
            return [listed[i * each].xreplace({s: known[i][s.name] for s in symbols}) for i in range(len(x))], 0

        declared = {symbol.name: symbol for symbol in symbols if symbol.name not in own and symbol.is_real}
        return cls("dynamic", rates, tuple(sorted({symbol.name for symbol in symbols} - own)), unset=declared)

    @classmethod
    def of_learner(cls, learner: Learner) -> "Flow":
        """From the very rule that the simulator compiles."""
        if not isinstance(learner, Dynamic) or not learner.choice.smooth:
            raise UndecidedError(f"{learner.name} has no smooth flow to linearise")

        def rates(z: Any, r: Any, x: Any, u: Any, values: Values) -> tuple[Any, Any]:
            return learner.rule(Signal(z, r, x, u, 1, x @ u, 0), Parameters(**values))

        names = [name for name in Parameters._fields if name in learner.defaults]
        probe = sympy.Tuple(*learner.rule(Signal(*sympy.symbols("s:7")), Parameters(step=sympy.Symbol("step"))))
        return cls(learner.name, rates, (*names, *["step"] * probe.has(sympy.Symbol("step"))), learner.choice)

    def values(self, settings: Mapping[str, object], ignored: Sequence[str] = ()) -> dict[str, Any]:
        """Each parameter as a rational, or as a positive symbol if it is not set."""
        values = {name: self.unset.get(name, sympy.Symbol(name, positive=True)) for name in self.parameter_names}
        for name, setting in settings.items():
            if name in values:
                values[name] = setting if isinstance(setting, sympy.Expr) else sympy.Rational(exact_at(name, setting))
                if name in ("temperature", "gamma", "step") and not values[name].is_positive:
                    raise InputError(f"{name} is {setting}. Give a positive number.")
            elif name not in ignored:
                raise unknown(f"parameter of {self.name}", name, [*values, *ignored])
        return values


def find_flow(dynamic: Any) -> Flow:
    if isinstance(dynamic, Flow):
        return dynamic
    if isinstance(dynamic, str | Learner):
        return Flow.of_learner(find_learner(dynamic))
    if isinstance(dynamic, sympy.Basic | sympy.MatrixBase | list | tuple) or not callable(dynamic):
        return Flow.of_expressions(dynamic if np.iterable(dynamic) or isinstance(dynamic, sympy.Expr) else [dynamic])
    return Flow.of_function(dynamic)


class Population:
    """A flow written out for one population with `count` actions: dz/dt = f and dr/dt = g."""

    def __init__(self, flow: Flow, count: int, values: Values) -> None:
        self.flow, self.count, self.values = flow, count, values
        self.softmax = flow.choice.tempered
        self.temperature = values.get("temperature", sympy.S.One)
        self.z, self.r, self.u = (np.array([sympy.Dummy(f"{v}{i}", real=True) for i in range(count)]) for v in "zru")
        self.x = np.array([sympy.Dummy(f"x{i}", nonnegative=True) for i in range(count)])
        try:
            rates = flow.rates(self.z if self.softmax else self.x, self.r, self.x, self.u, values)
            self.f, self.g = (self._vector(rate) for rate in rates)
        except InputError:
            raise
        except (TypeError, AttributeError, ValueError, IndexError) as error:
            raise InputError(
                f"{flow.name} cannot be run on symbols ({error}). Return one rate for each action, using arithmetic "
                "and sympy's functions, such as sympy.exp and sympy.Max, in place of NumPy's and of `if`."
            ) from error
        own = {*self.z, *self.r, *self.x, *self.u}.union(*(value.free_symbols for value in values.values()))
        if stray := (self.f.free_symbols | self.g.free_symbols) - own:
            raise InputError(f"{flow.name} uses the outside symbol {min(map(str, stray))}. Make it a parameter.")
        self.has_memory = self.f.has(*self.r)

    def _vector(self, rate: Any) -> Any:
        entries = np.ravel(np.array(rate, dtype=object))
        vector = sympy.Matrix(np.broadcast_to(entries, self.count).tolist())
        return vector.xreplace(
            {number: sympy.Rational(exact_at("a constant", float(number))) for number in vector.atoms(sympy.Float)}
        )

    def on_simplex(self, expression: Any) -> Any:
        return sympy.cancel(expression.subs(self.x[-1], 1 - sum(self.x[:-1])))

    def _scalar(self, rates: Any, variables: Any, what: str) -> Any:
        matrix = rates.jacobian(list(variables))
        if matrix != matrix[0, 0] * sympy.eye(self.count) or matrix.has(*self.z, *self.r, *self.x, *self.u):
            raise UndecidedError(f"the analysis needs {what} to enter linearly, and alike for every action")
        return matrix[0, 0]

    @cached_property
    def forgetting(self) -> Any:
        """The derivative of f by z."""
        return self._scalar(self.f, self.z, "the scores") if self.softmax else sympy.S.Zero

    @cached_property
    def recall(self) -> Any:
        """The derivative of f by r."""
        return self._scalar(self.f, self.r, "the memory")

    @cached_property
    def decay(self) -> Any:
        """The derivative of g by r."""
        if self.g.has(*self.z) or not (decay := self._scalar(self.g, self.r, "the memory")).is_negative:
            raise UndecidedError("the memory does not fade, so the rest points depend on where it starts")
        return decay

    @cached_property
    def resting_memory(self) -> Any:
        at_zero = self.g.subs(dict.fromkeys(self.r, 0))
        return (-at_zero / self.decay).expand() if self.has_memory else at_zero * 0

    @cached_property
    def resting_f(self) -> Any:
        """f once the memory has come to rest."""
        return self.f.subs(dict(zip(self.r, self.resting_memory, strict=True))) if self.has_memory else self.f

    @cached_property
    def derivatives(self) -> tuple[Any, ...]:
        """Of f by x and u, and of g by x and u."""
        return tuple(rate.jacobian(list(by)) for rate in (self.f, self.g) for by in (self.x, self.u))

    @cached_property
    def keeps_faces(self) -> bool:
        """Whether an action that is not played stays so."""
        if not self.flow.choice.intrinsic:
            return self.softmax
        return all(rate.subs(x, 0).expand() == 0 for rate, x in zip(self.f, self.x, strict=True))

    def check_stays_on_simplex(self) -> None:
        if self.flow.choice.intrinsic and sympy.simplify(self.on_simplex(sum(self.f))) != 0:
            raise InputError(f"the rates of {self.flow.name} do not sum to 0, so policies would leave the simplex.")

    def policy_rate(self) -> Any:
        """dx/dt inside the simplex."""
        x = sympy.Matrix(self.x)
        if self.softmax:
            f = self.f.subs({z: self.temperature * sympy.log(p) for z, p in zip(self.z, self.x, strict=True)})
            return x.multiply_elementwise(f - sympy.ones(self.count, 1) * x.dot(f)) / self.temperature
        level = sum(self.f) / self.count if self.flow.choice.projected else 0
        return self.f - sympy.ones(self.count, 1) * level
