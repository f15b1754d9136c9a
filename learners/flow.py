"""A rule as a system of equations, in any kind of number. The simulator and the proofs both start from it."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from nashcheck.core.errors import InputError, unknown
from nashcheck.core.numbers import exact_at
from nashcheck.learners.choices import Choice
from nashcheck.learners.rules import Parameters, Rates, Rule, Signal

Values: TypeAlias = Mapping[str, Any]


class PolicyRule(NamedTuple):
    """A rule for all of a player's actions at once: dx/dt = `function(x, u, **parameters)`.

    It is `unitless` if its speed does not grow with the payoffs. If `tempered`, it takes their softmax at a positive
    `temperature`.
    """

    function: Callable[..., Any]
    unset: Values
    unitless: bool = False
    tempered: bool = False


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

    def rates(self, signal: Signal, values: Values) -> Rates:
        """For one player. The signal's fields are arrays over its actions, or numbers that they share."""
        own = {name: values[name] for name in self.unset}
        if isinstance(self.rule, PolicyRule):
            return np.broadcast_to(np.ravel(self.rule.function(signal.x, signal.u, **own)), len(signal.x)), 0 * signal.r
        z_rates, r_rates = zip(*(self.rule(Signal(*s), Parameters(**own)) for s in np.broadcast(*signal)), strict=True)
        return np.array(z_rates), np.array(r_rates)

    def values(self, settings: Mapping[str, object], ignored: Sequence[str] = ()) -> dict[str, Any]:
        """Each parameter as a sympy number or symbol. `ignored` names settings that only a simulation needs."""
        import sympy

        for name in settings.keys() - {*self.unset, *ignored}:
            raise unknown(f"parameter of {self.name}", name, dict.fromkeys([*self.unset, *ignored]))
        values = {}
        for name, unset in self.unset.items():
            value = settings.get(name, sympy.Symbol(name, positive=True) if unset is None else unset)
            values[name] = value if isinstance(value, sympy.Expr) else sympy.Rational(exact_at(name, value))
            if self.must_be_positive(name) and not values[name].is_positive:
                raise InputError(f"{name} is {value}. Give a positive number.")
        return values


def probe(rule: Rule) -> tuple[tuple[str, ...], str]:
    """The parameters that a rule reads and the rates that it gives, at one arbitrary point.

    A parameter that this misses has no value anywhere, so reading it is an error later, as any other fault is.
    """
    read: dict[str, float] = defaultdict(lambda: 1 / (len(read) + np.pi))
    recorder: Any = type("Recorder", (), {"__getattr__": lambda _, name: read[name]})()
    rates = None
    with suppress(Exception), np.errstate(all="ignore"):
        rates = rule(Signal(*1 / np.sqrt(np.arange(2, 9))), recorder)
    return tuple(read), repr(rates)
