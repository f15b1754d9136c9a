"""The decision points of a game that is too large to list them."""

from collections.abc import Iterator, Mapping
from typing import cast

from nashcheck.games.layout import DecisionPoint, Layout
from nashcheck.games.stochastic.array_states import ArrayStates
from nashcheck.games.stochastic.lazy import LazyTuple


def lazy_layout(states: ArrayStates) -> Layout:
    layout = Layout(cast("tuple[DecisionPoint, ...]", _LazyPoints(states)))
    vars(layout).update(sizes=tuple(states.table.shapes.ravel().tolist()), states=_PointsByState(states))
    return layout


def points_of(states: ArrayStates, s: int) -> tuple[DecisionPoint, ...]:
    return tuple(DecisionPoint(k, own, states.names[s]) for k, own in enumerate(states.actions(s)))


class _LazyPoints(LazyTuple[DecisionPoint]):
    def __init__(self, states: ArrayStates) -> None:
        self._states = states

    def __len__(self) -> int:
        return self._states.table.shapes.size

    def _item(self, index: int) -> DecisionPoint:
        s, k = divmod(index, self._states.table.shapes.shape[1])
        return DecisionPoint(k, self._states.actions(s)[k], self._states.names[s])


class _PointsByState(Mapping[str, tuple[DecisionPoint, ...]]):
    def __init__(self, states: ArrayStates) -> None:
        self._states = states

    def __len__(self) -> int:
        return len(self._states)

    def __iter__(self) -> Iterator[str]:
        return iter(self._states.names)

    def __contains__(self, name: object) -> bool:
        return self._states.names.find(name) is not None

    def __getitem__(self, name: str) -> tuple[DecisionPoint, ...]:
        if (s := self._states.names.find(name)) is None:
            raise KeyError(name)
        return points_of(self._states, s)
