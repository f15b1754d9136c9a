"""For pictures of a system: its velocities, and the orbits of its flow or of its update."""

from collections.abc import Mapping

import numpy as np
import sympy

from nashcheck.core.arrays import Floats
from nashcheck.core.budget import Budget
from nashcheck.core.programs.floats import FLOATS
from nashcheck.verify.dynamics.flows.integration import Motion
from nashcheck.verify.dynamics.flows.system import LocalSystem

# An orbit has so many samples and this error in a step. It ends after so much work, or so many steps of an update.
_SAMPLES, _TOLERANCE, _MOST_WORK, _MOST_STEPS = 800, 1e-9, 2_000_000, 15_000
# However long an update's steps, its orbit shows at least so many.
_FEWEST_STEPS = 60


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
    motion = Motion(numeric.float_field, system.game.layout, flows=not numeric.step)
    if not numeric.step:
        times = np.linspace(0, duration, _SAMPLES + 1)
        found = motion.solve(start, start, times, Budget(work_limit=_MOST_WORK), _TOLERANCE)
        return found.policies[:, found.asked]
    (y, face), step = motion.first(start, start), float(numeric.step)
    states = [y]
    with np.errstate(all="ignore"):
        for _ in range(min(max(_FEWEST_STEPS, round(duration / interval)), _SAMPLES)):
            for _ in range(round(interval / step)):
                y = motion.stepped(y, face, step)
            if not np.isfinite(y).all():
                break
            states.append(y)
        return motion.everyone(motion.policies(np.transpose(states), face))
