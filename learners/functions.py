"""Rules that are written as dx/dt: a function of x and u, or sympy expressions."""

import inspect
from contextlib import suppress
from functools import partial, wraps
from typing import Any

import numpy as np

from nashcheck.core.errors import InputError, quoted
from nashcheck.core.numbers import exact
from nashcheck.core.programs.arithmetic import Vector
from nashcheck.learners.dynamic import Dynamic
from nashcheck.learners.rules.choices import PROPORTIONAL
from nashcheck.learners.rules.flow import PolicyRule, Values


def policy_dynamic(source: Any, name: str | None) -> Dynamic:
    defaults: Values = {}
    if callable(source) and not hasattr(source, "free_symbols"):
        extra = list(filter(_is_parameter, list(inspect.signature(source).parameters.values())[2:]))
        defaults = {p.name: p.default for p in extra if p.default is not p.empty}
        # Rules are looked up in tables, and an instance of a dataclass has no hash.
        function = source if inspect.isfunction(source) else wraps(source, updated=())(partial(source))
        rule = PolicyRule(function, {p.name: defaults.get(p.name) for p in extra})
    else:
        rule = _of_expressions(source)
    if "reach" in rule.unset and "reach" not in defaults:
        rule = rule._replace(unset={key: v for key, v in rule.unset.items() if key != "reach"}, takes_reach=True)
    name = name or getattr(rule.function, "__name__", "dynamic").strip("<>")
    return Dynamic(name, rule, defaults=defaults, choice=PROPORTIONAL, feedbacks=("expected",))


def _is_parameter(argument: inspect.Parameter) -> bool:
    """An argument whose default is no number, such as an array or a generator, keeps that default."""
    with suppress(InputError):
        exact(0 if argument.default is argument.empty else argument.default)
        return argument.kind not in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD)
    return False


def _of_expressions(source: Any) -> PolicyRule:
    """From one expression in x, u and mean for all actions, or one each in x0, x1, ..., u0, u1, ... and mean."""
    import sympy

    each = np.iterable(source) or isinstance(source, sympy.MatrixBase)
    listed = list(source) if each else [source]
    if not listed or not all(isinstance(expression, sympy.Expr) for expression in listed):
        raise InputError(
            f"{quoted(source)} is not a learner. Give a name, a Dynamic, a function of x and u, sympy expressions, or "
            "a class, and not an instance."
        )
    symbols = sorted(sympy.Tuple(*listed).free_symbols, key=str)
    own = {f"{letter}{i if each else ''}" for letter in "xu" for i in range(len(listed))} | {"mean"}

    def dynamic(x: Vector, u: Vector, /, **values: sympy.Expr) -> list[sympy.Expr]:
        if each and len(listed) != len(x):
            raise InputError(f"the dynamic has {len(listed)} expressions for {len(x)} actions. Give one for each.")
        shared = {f"{letter}{i}": v[i] for letter, v in (("x", x), ("u", u)) for i in range(len(x))}
        known = [{"x": x[i], "u": u[i], "mean": x @ u, **shared, **values} for i in range(len(x))]
        return [listed[i * each].xreplace({s: known[i][s.name] for s in symbols}) for i in range(len(x))]

    return PolicyRule(dynamic, {s.name: s if s.is_real else None for s in symbols if s.name not in own}, symbolic=True)
