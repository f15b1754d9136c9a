"""The numbers that a user's object gives or holds, whichever array library it uses."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.errors import quoted
from nashcheck.games.base import Model
from nashcheck.learners.signatures import ProtocolError

# By how much probabilities may miss, which allows for single precision.
_OFF_ONE, _BELOW_ZERO = 1e-5, 1e-9


def _plain(value: Any) -> Any:
    """NumPy cannot read a tensor that requires a gradient or is on another device, nor a list of them."""
    if isinstance(value, np.ndarray):
        return value
    if isinstance(value, list | tuple):
        return [each if isinstance(each, float) else _plain(each) for each in value]
    for method in ("detach", "cpu"):
        value = getattr(value, method)() if hasattr(value, method) else value
    return value.tolist() if hasattr(value, "tolist") else np.asarray(value)


def probabilities(given: object, count: int, what: str) -> Floats:
    x = np.asarray(_plain(given), dtype=float)
    if x.shape != (count,) or not (abs((total := x.sum()) - 1) < _OFF_ONE and x.min() > -_BELOW_ZERO):
        raise ProtocolError(f"{what} {quoted(given)} is not {count} probabilities that sum to 1")
    return np.asarray(np.maximum(x, 0) / total)


def all_probabilities(answers: Iterable[object], counts: Sequence[int], what: Callable[[int], str]) -> Floats:
    """`probabilities` of many answers, end to end. Checking them together takes a fraction of the time."""
    # Each is copied as it comes, since an object may hand out one buffer again and again.
    rows = [np.array(_plain(given), dtype=float) for given in answers]
    if [row.shape for row in rows] == [(count,) for count in counts]:
        flat = np.concatenate(rows)
        totals = np.add.reduceat(flat, np.cumsum(counts) - counts)
        if abs(totals - 1).max() < _OFF_ONE and flat.min() > -_BELOW_ZERO:
            return np.asarray(np.maximum(flat, 0) / totals.repeat(counts))
    return np.concatenate([probabilities(row.tolist(), counts[i], what(i)) for i, row in enumerate(rows)])


def held(value: object, depth: int = 6) -> Floats:
    """The numbers and arrays that an object holds, end to end. Its clocks count, as a schedule may wait on one."""
    if isinstance(value, Model | ModuleType | type):
        return np.zeros(0)
    if isinstance(value, int | float) or (hasattr(value, "shape") and hasattr(value, "tolist")):
        array = np.asarray(_plain(value))
        return array.astype(float).ravel() if array.dtype.kind in "iuf" else np.zeros(0)
    members = value if isinstance(value, dict | list | tuple | deque) else getattr(value, "__dict__", ())
    members = members.values() if isinstance(members, Mapping) else members
    return np.concatenate([np.zeros(0), *(held(member, depth - 1) for member in (members if depth else ()))])
