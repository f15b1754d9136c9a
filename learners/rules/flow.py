"""A rule as a system of equations, in any kind of number. The simulator and the proofs both start from it."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from nashcheck.core.errors import InputError, unknown
from nashcheck.core.numbers import exact_at
from nashcheck.learners.rules import revision
from nashcheck.learners.rules import scores as rules
from nashcheck.learners.rules.choices import Choice
from nashcheck.learners.rules.purity import Function, ImpureError, Sealed, attributes_read
from nashcheck.learners.rules.recording import Recorder
from nashcheck.learners.rules.schedules import is_scheduled
from nashcheck.learners.rules.scores import Parameters, Rates, Rule, Signal

Values: TypeAlias = Mapping[str, Any]
HOW_TO_WRITE = (
    "A function of x and u returns a rate for each action; a rule of s and p goes in a Dynamic, and returns two rates."
)


class PolicyRule(NamedTuple):
    """A rule for all of a player's actions at once: dx/dt = `function(x, u, **parameters)`.

    It is `unitless` if its speed does not grow with the payoffs. If `tempered`, it takes their softmax at a positive
    `temperature`. If it is `symbolic`, it only substitutes into a user's sympy expressions. If it `takes_reach`, it
    is also given the `Signal`'s `reach`, by that name.
    """

    function: Callable[..., Any]
    unset: Values
    unitless: bool = False
    tempered: bool = False
    symbolic: bool = False
    takes_reach: bool = False


@dataclass(frozen=True, eq=False)
class Flow:
    """(dz/dt, dr/dt) = rule, and x = choice(z). A step of size h adds h times these rates.

    `unset` has every parameter, with what a proof takes it for when it is not set: a number, a user's own symbol, or
    None for any positive number.
    """

    name: str
    rule: Rule | PolicyRule
    choice: Choice
    unset: Values
    # The parameters that are in the units of the payoffs, if the rule declares that the others have none.
    in_payoff_units: tuple[str, ...] | None

    @property
    def tempered(self) -> bool:
        """Whether `temperature` is that of a softmax, in the choice map or in the rule."""
        return self.choice.tempered or (isinstance(self.rule, PolicyRule) and self.rule.tempered)

    def must_be_positive(self, name: str) -> bool:
        return name == "step" or (name == "temperature" and self.tempered)

    @property
    def own_names(self) -> list[str]:
        """The parameters besides the step and the softmax's temperature."""
        return [name for name in self.unset if name != "step" and not (name == "temperature" and self.choice.tempered)]

    @property
    def function(self) -> Function:
        return self.rule.function if isinstance(self.rule, PolicyRule) else self.rule

    @property
    def is_built_in(self) -> bool:
        return _is_built_in(self.function)

    @property
    def is_revision(self) -> bool:
        """Whether it is one of the loops in `revision`."""
        return self.is_built_in and isinstance(self.rule, PolicyRule)

    @property
    def is_users_code(self) -> bool:
        """Such code must be shown to be pure before anything is made from it."""
        return not (isinstance(self.rule, PolicyRule) and self.rule.symbolic) and not self.is_built_in

    def traceable(self, recorder: Recorder) -> Function:
        """The `function`, in a pure form that takes the recorder's unknowns."""
        if isinstance(self.rule, PolicyRule) and self.rule.symbolic:
            return recorder.through_sympy(self.function)
        return Sealed(self.function, recorder.adapted)

    def rates(self, signal: Signal, values: Values, function: Function | None = None) -> Rates:
        """For one player. The signal's fields are arrays over its actions, or numbers that they share.

        Unless a `function` takes its place, a user's code runs `Sealed`, and raises ImpureError if it is not pure.
        """
        function = function or (Sealed(self.function) if self.is_users_code else self.function)
        own = {name: values[name] for name in self.unset}
        if self.is_revision:
            function(signal.x, signal.u, rates := 0 * signal.u, 1, **own)
            return rates, 0 * signal.r
        if isinstance(self.rule, PolicyRule):
            own |= {"reach": signal.reach} if self.rule.takes_reach else {}
            rates = function(signal.x.copy(), signal.u.copy(), **own)  # It may work in place.
            return np.broadcast_to(np.ravel(rates), len(signal.x)), 0 * signal.r
        z_rates, r_rates = zip(*(function(Signal(*s), Parameters(**own)) for s in np.broadcast(*signal)), strict=True)
        return np.array(z_rates), np.array(r_rates)

    def leaves_simplex(self) -> InputError:
        return InputError(f"the rates of {self.name} do not sum to 0, so policies would leave the simplex.")

    def values(self, settings: Mapping[str, object], ignored: Sequence[str] = ()) -> dict[str, Any]:
        """Each parameter as a sympy number or symbol. `ignored` names settings that only a simulation needs."""
        import sympy

        for name in settings.keys() - {*self.unset, *ignored}:
            raise unknown(f"parameter of {self.name}", name, dict.fromkeys([*self.unset, *ignored]))
        values = {}
        for name, unset in self.unset.items():
            value = settings.get(name, sympy.Symbol(name, positive=True) if unset is None else unset)
            if is_scheduled(value):
                raise InputError(f"{name} follows a schedule, and the analysis is of fixed parameters. Give a number.")
            values[name] = value if isinstance(value, sympy.Expr) else sympy.Rational(exact_at(name, value))
            if self.must_be_positive(name) and not values[name].is_positive:
                raise InputError(f"{name} is {value}. Give a positive number.")
        return values


def plain_number(value: float) -> float:
    """A parameter as a user's code is given it. A whole number is an int, so that it can count or index."""
    return int(value) if value.is_integer() and abs(value) < 2**31 else value


def parameters_read(rule: Rule) -> list[str]:
    """Those that a rule reads at one arbitrary point. A rule that is not pure is spared the call if its code names all.

    A parameter that this misses has no value anywhere, so reading it is an error later, as any other fault is.
    """
    read: dict[str, float] = defaultdict(lambda: 1 / (len(read) + np.pi))
    recorder: Any = type("Recorder", (), {"__getattr__": lambda _, name: read[name]})()
    signal = Signal(*1 / np.sqrt(np.arange(2, 9)))
    with suppress(Exception), np.errstate(all="ignore"):
        try:
            (rule if _is_built_in(rule) else Sealed(rule))(signal, recorder)
        except ImpureError:
            if (names := attributes_read(rule, 1)) is not None:
                return names
            rule(signal, recorder)
    return list(read)


def _is_built_in(function: Function) -> bool:
    return any(getattr(function, "__globals__", None) is vars(module) for module in (rules, revision))
