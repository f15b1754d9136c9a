"""Rectangular arrays of exact numbers, from nested lists or NumPy arrays."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import NDArray

from nashcheck.core import limits
from nashcheck.core.errors import InputError
from nashcheck.core.numbers import exact, whole_multiples

Exact: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]


def is_list(value: object) -> TypeGuard[Sequence[Any]]:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def untensored(value: Any) -> Any:
    """A tensor of PyTorch, JAX or TensorFlow as an array."""
    if hasattr(value, "detach"):
        value = value.detach()
        value = value.cpu() if hasattr(value, "cpu") else value
        value = value.double() if hasattr(value, "double") else value
        return np.asarray(value.numpy() if hasattr(value, "numpy") else value)
    return np.asarray(value) if hasattr(value, "__array__") else value


def refuse_oversize(count: int) -> None:
    if count > limits.PAYOFFS:
        raise InputError(f"the game is past the limit of {limits.PAYOFFS:,} payoffs. Use a smaller game.")


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


def ranges(firsts: Indices, lengths: Indices) -> Any:
    """So many numbers from each first one, end to end, in 32 bits."""
    offsets = (firsts + lengths - lengths.cumsum()).astype(np.int32).repeat(lengths)
    return offsets + np.arange(len(offsets), dtype=np.int32)


def exact_array(place: str, nested: Any, read: Callable[[object], Fraction] = exact) -> Exact:
    """A read-only array of Fractions. An error names the entry, as in `payoffs[1][0][2]`."""
    shape: list[int] = []
    first = nested
    while is_list(first):
        if len(first) == 0:
            raise InputError(f"{place}{'[0]' * len(shape)} is empty. Every player needs at least one action.")
        if len(shape) > limits.PLAYERS:
            raise InputError(f"{place} is nested past the limit of {limits.PLAYERS} players.")
        shape.append(len(first))
        first = _plain(first)[0]
    refuse_oversize(math.prod(shape))

    def entry(index: int, depth: int) -> str:
        return place + "".join(f"[{i}]" for i in np.unravel_index(index, shape[:depth])) if depth else place

    level = [nested]
    for depth, length in enumerate(shape):
        for index, item in enumerate(level):
            if not is_list(item) or len(item) != length:
                found = f"has {len(item)} entries" if is_list(item) else "is not a list"
                raise InputError(
                    f"{entry(index, depth)} {found}, but {entry(0, depth)} has {length}. Give both the same length."
                )
        level = [child for item in level for child in _plain(item)]

    numbers: list[Fraction] = []
    seen: dict[tuple[type, object], Fraction] = {}
    try:
        for value in level:
            if not isinstance(value, int | float | str):
                numbers.append(read(value))
                continue
            key = (type(value), value)
            if key not in seen:
                seen[key] = exact(value)
            numbers.append(seen[key])
    except InputError as error:
        raise InputError(f"{entry(len(numbers), len(shape))}: {error}") from None
    return frozen(np.fromiter(numbers, dtype=object, count=len(numbers)).reshape(shape))


def _plain(item: Any) -> Any:
    if not isinstance(item, np.ndarray):
        return item
    array = np.asarray(item)
    # Short floats keep their type, so that float32(0.1) still means 1/10.
    return array.tolist() if array.ndim == 1 and array.dtype not in (np.float16, np.float32) else array


def to_floats(array: Exact, unit: Fraction = Fraction(1)) -> Floats:
    """`array / unit`, rounded once, so that numbers of any size can be brought into the range of floats."""
    top, bottom = unit.denominator, unit.numerator
    values = ((number.numerator * top) / (number.denominator * bottom) for number in array.flat)
    return np.fromiter(values, dtype=float, count=array.size).reshape(array.shape)


def to_integers(array: Exact) -> Exact:
    """Its `whole_multiples`, as Python integers."""
    return np.fromiter(whole_multiples(array.flat), dtype=object, count=array.size).reshape(array.shape)
