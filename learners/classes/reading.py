"""The numbers that a user's object gives or holds, whichever array library it uses."""

import dis
import inspect
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from numbers import Real
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.errors import quoted
from nashcheck.games.base import Model
from nashcheck.learners.classes.signatures import ProtocolError
from nashcheck.learners.rules.purity import nested_code

# By how much probabilities may miss, which allows for single precision.
OFF_ONE, BELOW_ZERO = 1e-5, 1e-9
# Objects within objects are searched for numbers to this depth.
_DEEPEST = 5


def plain(value: Any) -> Any:
    """NumPy cannot read a tensor that requires a gradient or is on another device, nor a list of them."""
    if isinstance(value, np.ndarray):
        return value
    if isinstance(value, (list, tuple)):
        return [each if isinstance(each, float) else plain(each) for each in value]
    if hasattr(value, "tolist"):
        return value.tolist()
    for method in ("detach", "cpu"):
        value = getattr(value, method)() if hasattr(value, method) else value
    return np.asarray(value)


def probabilities(given: object, count: int, what: str) -> Floats:
    x = np.asarray(plain(given), dtype=float)
    if x.shape != (count,) or not (abs((total := x.sum()) - 1) < OFF_ONE and x.min() > -BELOW_ZERO):
        raise ProtocolError(f"{what} {quoted(given)} is not {count} probabilities that sum to 1")
    return np.asarray(np.maximum(x, 0) / total)


def _numbers_in(value: object, depth: int = _DEEPEST) -> Iterator[object]:
    if isinstance(value, Model | ModuleType | type):
        return
    if isinstance(value, int | float) or (hasattr(value, "shape") and hasattr(value, "tolist")):
        yield value
    elif depth:
        members = value if isinstance(value, dict | list | tuple | deque) else getattr(value, "__dict__", ())
        for member in members.values() if isinstance(members, Mapping) else members:
            yield from _numbers_in(member, depth - 1)


def _code_of(agent: type) -> Iterator[CodeType]:
    members = (member for base in agent.__mro__ for member in vars(base).values())
    getters = (member.fget if isinstance(member, property) else member for member in members)
    methods = map(inspect.unwrap, filter(callable, getters))
    return (code for each in methods if inspect.isfunction(each) for code in nested_code(each.__code__))


def names_used(agent: type, *, but: str = "") -> set[str]:
    """The attributes and globals that the methods of a class name, `but` for one method."""
    return {name for code in _code_of(agent) if code.co_name != but for name in code.co_names}


@lru_cache(maxsize=16)
def _tallies(agent: type) -> frozenset[str]:
    """The attributes that a class's methods read only to assign them again, as in `self.steps += 1`."""
    reads, writes = Counter[tuple[str, object]](), Counter[tuple[str, object]]()
    for code in _code_of(agent):
        for step in dis.get_instructions(code):
            if step.opname in ("LOAD_ATTR", "LOAD_METHOD", "STORE_ATTR") and step.positions:
                (writes if step.opname == "STORE_ATTR" else reads)[step.argval, (code, step.positions.lineno)] += 1
    return frozenset({name for name, _ in writes} - {name for name, _ in reads - writes})


def _attributes(agent: object) -> list[object]:
    """Without the counters that nothing reads. A clock that is read counts, as a schedule may wait on it."""
    kind: type = type(agent)
    own, unread = getattr(agent, "__dict__", {}), _tallies(kind)
    return [value for name, value in own.items() if not (name in unread and isinstance(value, Real))]


def held(agents: Sequence[object]) -> Floats:
    """The numbers and arrays that the agents hold, end to end."""
    arrays = (np.asarray(plain(each)) for agent in agents for each in _numbers_in(_attributes(agent)))
    return np.concatenate(
        [np.zeros(0), *(array.astype(float).ravel() for array in arrays if array.dtype.kind in "iuf")]
    )


def holds_single_precision(agent: object) -> bool:
    return any(str(getattr(each, "dtype", "")).endswith("float32") for each in _numbers_in(agent))
