"""A game's decision points, and its profiles as one flat vector and back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import accumulate, groupby, pairwise
from typing import Any, ClassVar, NamedTuple, TypeAlias, TypeVar, cast

import numpy as np

from nashcheck.core.arrays import Floats, Indices

T = TypeVar("T")

Strategy: TypeAlias = tuple[Fraction, ...]
# A strategy for each player.
Profile: TypeAlias = tuple[Strategy, ...]
# A stationary policy for everyone: the profile that is played in each state, by the state's name.
Policy: TypeAlias = dict[str, Profile]
# A behaviour strategy for everyone: the strategy at each information set, by the set's name.
Behaviour: TypeAlias = dict[str, Strategy]
# A profile of any form of game, in any kind of number.
Nested: TypeAlias = tuple[tuple[T, ...], ...] | dict[str, tuple[tuple[T, ...], ...]] | dict[str, tuple[T, ...]]
AnyProfile: TypeAlias = Profile | Policy | Behaviour
FloatProfile: TypeAlias = list[list[float]] | dict[str, list[list[float]]] | dict[str, list[float]]
# Either of the two, for code that only reads one.
Probabilities: TypeAlias = Sequence[Sequence[Fraction | float]] | Mapping[str, Sequence[Any]]


def pure(action: int, actions: int) -> Strategy:
    return (Fraction(0),) * action + (Fraction(1),) + (Fraction(0),) * (actions - action - 1)


class DecisionPoint(NamedTuple):
    """A simplex: one player's choice among `actions`. `place` names its state or information set, if it has one."""

    player: int
    actions: tuple[str, ...]
    place: str | None = None


@dataclass(frozen=True)
class Layout:
    """A flat profile holds the probabilities of each of `points` in turn, and each entry of it is a *slot*.

    As users see it, a profile is the points' strategies in order, grouped by the name of their state if they have one.
    """

    points: tuple[DecisionPoint, ...]
    # For each point, the earlier slot of its player's own move that leads to it, or -1. Empty if there are none.
    before: tuple[int, ...] = ()
    # What one of `states` is called.
    noun: ClassVar[str] = "state"
    # Whether a state has a decision point of every player. If not, it has a single one, so its name tells the player.
    is_shared: ClassVar[bool] = True

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        return tuple(len(point.actions) for point in self.points)

    @cached_property
    def starts(self) -> tuple[int, ...]:
        """The first slot of each point, and then the number of slots."""
        return tuple(accumulate(self.sizes, initial=0))

    @cached_property
    def states(self) -> dict[str, tuple[DecisionPoint, ...]]:
        groups = groupby(self.points, lambda point: point.place)
        return {state: tuple(points) for state, points in groups if state is not None}

    def points_by_state(self) -> list[Indices]:
        """Their indices. Without states, all are in one group."""
        return np.split(np.arange(len(self.points)), np.cumsum(list(map(len, self.states.values())))[:-1])

    def points_by_player(self, players: int) -> list[Indices]:
        return [np.flatnonzero([point.player == k for point in self.points]) for k in range(players)]

    def strategies(self, profile: Sequence[Sequence[Any]] | Mapping[str, Sequence[Any]]) -> list[Sequence[Any]]:
        """One for each decision point."""
        if isinstance(profile, Mapping):
            return [strategy for state in self.states for strategy in profile[state]]
        return list(profile)

    def nest(self, strategies: Sequence[Sequence[T]]) -> Nested[T]:
        """The inverse of `strategies`."""
        rows = iter(map(tuple, strategies))
        return {state: tuple(next(rows) for _ in points) for state, points in self.states.items()} or tuple(rows)

    def profile(self, slots: Sequence[T]) -> Nested[T]:
        return self.nest([slots[low:high] for low, high in pairwise(self.starts)])

    def flat(self, profile: Probabilities) -> Floats:
        return np.array([float(p) for strategy in self.strategies(profile) for p in strategy])

    def opponents(self, strategies: Sequence[T]) -> list[list[Any]]:
        """For each decision point, those of the `strategies` that it faces: the others at its state."""
        groups = groupby(range(len(self.points)), lambda i: self.points[i].place)
        return [[strategies[j] for j in here if j != i] for here in (list(g) for _, g in groups) for i in here]

    def split(self, slots: Floats) -> list[Floats]:
        """The rows of each decision point, as views."""
        return [slots[low:high] for low, high in pairwise(self.starts)]

    @cached_property
    def slots_before(self) -> Indices:
        """`before` for each slot, with the number of slots in place of -1."""
        return np.asarray(np.repeat(self.before or [-1] * len(self.sizes), self.sizes) % (self.starts[-1] + 1))

    @cached_property
    def _levels(self) -> list[tuple[Indices, Indices]]:
        """The slots that follow one own move, then two, and so on; each with the slots before them."""
        before, depths = self.slots_before, [0] * self.starts[-1] + [-1]
        for slot, earlier in enumerate(before.tolist()):
            depths[slot] = depths[earlier] + 1
        depths.pop()
        levels = np.split(np.argsort(depths, kind="stable"), np.cumsum(np.bincount(depths)))[1:-1]
        return [(slots, before[slots]) for slots in levels]

    def plans(self, policies: Floats) -> Floats:
        """Each probability times those of its player's own moves before it, column by column.

        Payoffs are linear in a player's plan, so a time average is the `behaviour` of the sum of the plans.
        """
        plans = policies.copy() if self.before else policies
        for slots, before in self._levels if self.before else ():
            plans[slots] *= plans[before]
        return plans

    def behaviour(self, plans: Floats) -> Floats:
        """The policies with these plans, or with any multiple of them. They are uniform where a plan never leads."""
        totals = np.add.reduceat(plans, self.starts[:-1]).repeat(self.sizes, axis=0)
        uniform = (np.ones(plans.shape).T / np.repeat(self.sizes, self.sizes)).T
        return np.asarray(np.divide(plans, totals, out=uniform, where=totals > 0))

    def listed(self, slots: Floats) -> FloatProfile:
        """A flat profile as plain lists, as JSON holds it and `check` takes it."""
        return cast(FloatProfile, _as_lists(self.profile(slots.tolist())))


class TreeLayout(Layout):
    """Its states are information sets. Each has a single decision point, whose strategy a profile gives unwrapped."""

    noun, is_shared = "information set", False

    def opponents(self, strategies: Sequence[T]) -> list[list[Any]]:
        """Nobody else moves at an information set, so each opponent is given whole, by the names of their sets."""
        own: dict[int, dict[str | None, T]] = {}
        for point, strategy in zip(self.points, strategies, strict=True):
            own.setdefault(point.player, {})[point.place] = strategy
        return [[theirs for k, theirs in own.items() if k != point.player] for point in self.points]

    def strategies(self, profile: Sequence[Sequence[Any]] | Mapping[str, Sequence[Any]]) -> list[Sequence[Any]]:
        return [profile[state] for state in self.states] if isinstance(profile, Mapping) else list(profile)

    def nest(self, strategies: Sequence[Sequence[T]]) -> dict[str, tuple[T, ...]]:
        return dict(zip(self.states, map(tuple, strategies), strict=True))


def _as_lists(nested: object) -> object:
    if isinstance(nested, dict):
        return {state: _as_lists(part) for state, part in nested.items()}
    return list(map(_as_lists, nested)) if isinstance(nested, tuple) else nested
