"""A flow in floats: its velocities, and its solutions with controlled error."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from typing import Any

import numpy as np
import sympy
from scipy.integrate import solve_ivp

from nashcheck.core.arrays import Floats
from nashcheck.learners.choices import project
from nashcheck.learners.payoffs import expected_payoffs
from nashcheck.verify.stability.system import System

_MOST_EVALUATIONS = 15_000


class _TooStiffError(Exception):
    pass


def _tables(system: System, values: Mapping[sympy.Symbol, float]) -> Floats:
    return np.array([float(entry.subs(values)) for entry in system.tables.flat]).reshape(system.tables.shape)


def velocities(system: System, values: Mapping[sympy.Symbol, float], policies: list[Floats]) -> list[Floats]:
    """dx/dt inside the simplex, with any memory at rest. Each policy has its actions on its last axis."""
    tables = _tables(system, values)
    everyone, found = system.everyone(policies), []
    for k, (own, x) in enumerate(zip(system.populations, policies, strict=True)):
        others = (part for j, y in enumerate(everyone) if j != k for part in (y, [..., j]))
        operands: list[Any] = [tables[k], range(len(tables)), *others, [..., k]]
        u = np.einsum(*operands)
        memory = dict(zip(own.r, own.resting_memory, strict=True))
        rates = sympy.lambdify([*own.x, *own.u], list(own.policy_rate().subs(memory).subs(values)), "numpy")
        with np.errstate(all="ignore"):
            columns = rates(*np.moveaxis(x, -1, 0), *np.moveaxis(u, -1, 0))
        found.append(np.stack([np.broadcast_to(column, x.shape[:-1]) for column in columns], axis=-1).astype(float))
    return found


def integrate(system: System, values: Mapping[sympy.Symbol, float], start: list[Floats], duration: float) -> Floats:
    """Everyone's policies, as columns, along the flow from `start`. `values` are those of any free symbols.

    The relative error of each step is held to 1e-8. The solution ends early if it blows up or becomes too stiff.
    """
    tables = _tables(system, values)
    owns, evaluations = system.populations, count()
    rates = [sympy.lambdify([o.z, o.r, o.x, o.u], [*o.f.subs(values), *o.g.subs(values)]) for o in owns]
    temperatures = [float(own.temperature.subs(values)) for own in owns]
    cuts, reached = np.cumsum([2 * own.count for own in owns])[:-1], list[Floats]()

    def policies(state: Floats) -> list[Floats]:
        parts = zip(np.split(state, cuts), temperatures, strict=True)
        return [system.flow.choice.policy(part[: len(part) // 2], temperature) for part, temperature in parts]

    def field(_time: float, state: Floats) -> Floats:
        if next(evaluations) > _MOST_EVALUATIONS:
            raise _TooStiffError
        xs, result = system.everyone(policies(state)), []
        for k, part in enumerate(np.split(state, cuts)):
            u = expected_payoffs(np.moveaxis(tables[k], k, 0).ravel(), xs[:k] + xs[k + 1 :])
            f, g = np.split(np.array(rates[k](*np.split(part, 2), xs[k], u), dtype=float), 2)
            result += [(project(xs[k] + 1e-4 * f) - xs[k]) / 1e-4 if system.flow.choice.projected else f, g]
        return np.concatenate(result)

    scores = (t * np.log(x) if own.softmax else x for own, t, x in zip(owns, temperatures, start, strict=True))
    state = np.concatenate([np.r_[z, x] for z, x in zip(scores, start, strict=True)])
    times = np.linspace(0, duration / 20, 40)  # In 20 pieces, so that a stiff stretch loses only its own.
    with np.errstate(all="ignore"), suppress(_TooStiffError):
        for _ in range(20):
            piece = solve_ivp(field, (0, times[-1]), state, "DOP853", times, rtol=1e-8, atol=1e-10)
            reached += [np.concatenate(system.everyone(policies(column))) for column in np.transpose(piece.y)]
            if not piece.success:
                break
            state = piece.y[:, -1]
    return np.array(reached or [np.concatenate(system.everyone(start))]).T
