"""Recognising a logit equilibrium at the end of a run."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from nashcheck.learners.choices import softmax
from nashcheck.verify.convergence.record import Record


def logit_temperatures(record: Record, known: Sequence[Fraction] | None, noisy: bool) -> tuple[float, ...] | None:
    """The temperature at each decision point, if the tail sits at a logit equilibrium that is clearly not Nash.

    Without `known` temperatures, one common temperature is fitted.
    """
    meter = record.meter
    if record.diverged_at is not None:
        return None
    tail = record.window(1 / 2)
    strategies = meter.layout.split(tail.centre)
    values = meter.layout.split(meter.action_values(tail.centre[:, None])[:, 0])
    if known:
        temperatures = [float(known[point.player]) for point in meter.layout.points]
    else:
        if tail.centre.min() <= 0:
            return None
        logs = np.concatenate([np.log(x) - np.log(x).mean() for x in strategies])
        payoffs = np.concatenate([u - u.mean() for u in values])
        if logs @ payoffs <= 0 or logs @ logs < 1e-12:
            return None
        temperatures = [float(logs @ payoffs / (logs @ logs))] * len(values)
    residual = max(abs(softmax(u, t) - x).max() for x, u, t in zip(strategies, values, temperatures, strict=True))
    gap = meter.relative_nash_conv(tail.centre)
    allowed = 0.1 * gap if noisy else min(0.2 * gap, max(10 * tail.width, 1e-7))
    return tuple(temperatures) if residual < allowed and tail.width < gap else None
