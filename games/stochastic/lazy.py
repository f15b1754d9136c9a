"""Sequences that stand for the tuples of a large game, and make each item when it is asked for."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from operator import eq
from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from nashcheck.core import limits
from nashcheck.core.arrays import frozen
from nashcheck.core.errors import unknown
from nashcheck.core.numbers import distribution
from nashcheck.games.stochastic.meanings import checked_chances

T = TypeVar("T")


class LazyTuple(Sequence[T]):
    """It equals the tuple of its items."""

    @abstractmethod
    def _item(self, index: int, /) -> T: ...

    @overload
    def __getitem__(self, index: int) -> T: ...

    @overload
    def __getitem__(self, index: slice) -> tuple[T, ...]: ...

    def __getitem__(self, index: int | slice) -> T | tuple[T, ...]:
        chosen = range(len(self))[index]
        return self._item(chosen) if isinstance(chosen, int) else tuple(map(self._item, chosen))

    def __iter__(self) -> Iterator[T]:
        return map(self._item, range(len(self)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, tuple | LazyTuple) or len(other) != len(self):
            return False
        return other is self or all(
            map(eq, map(self._item, range(len(self))), map(other.__getitem__, range(len(self))))
        )

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        return repr(self[:]) if len(self) <= 6 else f"({self[0]!r}, ... {len(self):,} in all)"


class StateNames(LazyTuple[str]):
    """The `given` ones, or else s0, s1 and so on."""

    def __init__(self, count: int, given: tuple[str, ...] | None = None) -> None:
        self._count, self.given = count, given

    def __len__(self) -> int:
        return self._count

    def _item(self, index: int) -> str:
        return self.given[index] if self.given else f"s{index}"

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: s for s, name in enumerate(self.given or ())}

    def find(self, name: object) -> int | None:
        if self.given or not isinstance(name, str):
            return self._positions.get(name) if isinstance(name, str) else None
        return int(name[1:]) if re.fullmatch("s(0|[1-9][0-9]{0,9})", name) and int(name[1:]) < len(self) else None

    def position(self, what: str, name: object) -> int:
        if (found := self.find(str(name))) is None:
            raise unknown(what, name, self[: limits.STATES])
        return found


class ArrayStart(LazyTuple[tuple[int, Fraction]]):
    """The states in which play can begin, with their exact chances, from a float for each state."""

    def __init__(self, given: NDArray[Any]) -> None:
        self.given, self._states = frozen(given), np.flatnonzero(given)
        row, ends = given[self._states], np.array([0, len(self._states)])
        self.chances = np.zeros(len(given))
        self.chances[self._states] = checked_chances(row, ends, lambda _: self._exact)
        frozen(self.chances)

    def __len__(self) -> int:
        return len(self._states)

    @cached_property
    def _exact(self) -> tuple[Fraction, ...]:
        return distribution("start", list(self.given[self._states]))

    def _item(self, index: int) -> tuple[int, Fraction]:
        return int(self._states[index]), self._exact[index]

    def __eq__(self, other: object) -> bool:
        return (isinstance(other, ArrayStart) and are_identical(self.given, other.given)) or super().__eq__(other)

    __hash__ = LazyTuple.__hash__


def are_identical(one: NDArray[Any], other: NDArray[Any]) -> bool:
    """Floats of two widths mean different numbers, even where they are equal."""
    return one.dtype == other.dtype and np.array_equal(one, other)
