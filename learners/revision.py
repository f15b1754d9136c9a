"""The standard dynamics of evolutionary game theory, each as dx/dt for all of a player's actions.

x is the policy and u its actions' payoffs, as arrays of numbers or of sympy expressions. The first line of a rule's
docstring is its learner's summary.
"""

from typing import Any

import numpy as np


def logit(x: Any, u: Any, temperature: Any) -> Any:
    """The logit dynamic: the policy moves toward the softmax of its payoffs."""
    weights = _each("exp", u / temperature) if u.dtype == object else np.exp((u - u.max()) / temperature)
    return weights / weights.sum() - x


def bnn(x: Any, u: Any) -> Any:
    """Brown-von Neumann-Nash: players switch to an action by how much it beats the average."""
    excess = _positive_part(u - x @ u)
    return excess - x * excess.sum()


def smith(x: Any, u: Any) -> Any:
    """Smith's dynamic: players switch to an action by how much it beats their own."""
    gains = _positive_part(np.subtract.outer(u, u))  # Entry [a, b] is for a switch from b to a.
    return gains @ x - x * gains.sum(axis=0)


def best_response(x: Any, u: Any) -> Any:
    """The best-response dynamic: the policy moves toward the best actions, which share alike if they tie."""
    if u.dtype != object:
        best = u == u.max()
    else:
        import sympy

        best = 1 + _each("sign", u - sympy.Max(*u))
    return best / best.sum() - x


def replicator_mutator(x: Any, u: Any, mutation: Any) -> Any:
    """The replicator, with mutation at a constant rate to an action drawn uniformly."""
    return x * (u - x @ u) + mutation * (1 - len(x) * x) / len(x)


def _positive_part(values: Any) -> Any:
    return _each("Max", values, 0) if values.dtype == object else np.maximum(values, 0)


def _each(function: str, expressions: Any, *more: int) -> Any:
    """One of sympy's functions, entry by entry. A list of the learners does not need sympy, so it loads here."""
    import sympy

    return np.frompyfunc(lambda entry: getattr(sympy, function)(entry, *more), 1, 1)(expressions)
