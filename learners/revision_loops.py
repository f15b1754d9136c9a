"""The rules of `revision` as loops, so that one compilation serves every number of actions.

Each steps the scores of the columns from `low` up to `high`, in the state that `updates` describes.
"""

import math
from collections.abc import Callable

from nashcheck.core.arrays import Floats
from nashcheck.learners import revision
from nashcheck.learners.kernel import MEAN, TEMPERATURE, U, X, Z
from nashcheck.learners.primitives import span

_PARAMETER = TEMPERATURE + 1


def _logit(s: Floats, low: int, high: int, h: float) -> None:
    top, total, temperature = s[U, low:high].max(), 0.0, s[_PARAMETER, low]
    for a in span(low, high):
        total += math.exp((s[U, a] - top) / temperature)
    for a in span(low, high):
        s[Z, a] += h * (math.exp((s[U, a] - top) / temperature) / total - s[X, a])


def _bnn(s: Floats, low: int, high: int, h: float) -> None:
    total = 0.0
    for a in span(low, high):
        total += max(s[U, a] - s[MEAN, a], 0.0)
    for a in span(low, high):
        s[Z, a] += h * (max(s[U, a] - s[MEAN, a], 0.0) - s[X, a] * total)


def _smith(s: Floats, low: int, high: int, h: float) -> None:
    for a in span(low, high):
        rate = 0.0
        for b in span(low, high):
            lead = s[U, a] - s[U, b]
            rate += lead * (s[X, b] if lead > 0 else s[X, a])
        s[Z, a] += h * rate


def _best_response(s: Floats, low: int, high: int, h: float) -> None:
    top, ties = s[U, low:high].max(), 0.0
    for a in span(low, high):
        ties += s[U, a] == top
    for a in span(low, high):
        s[Z, a] += h * ((s[U, a] == top) / ties - s[X, a])


def _replicator_mutator(s: Floats, low: int, high: int, h: float) -> None:
    for a in span(low, high):
        s[Z, a] += h * (s[X, a] * (s[U, a] - s[MEAN, a]) + s[_PARAMETER, a] * (1 / (high - low) - s[X, a]))


LOOPS: dict[object, Callable[[Floats, int, int, float], None]] = {
    revision.logit: _logit,
    revision.bnn: _bnn,
    revision.smith: _smith,
    revision.best_response: _best_response,
    revision.replicator_mutator: _replicator_mutator,
}
