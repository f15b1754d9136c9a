"""A policy that is kept as one array of floats, and where each player's actions lie in it."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from nashcheck.core.arrays import Floats, Indices, frozen, ranges
from nashcheck.core.numbers import distribution
from nashcheck.games.kept import once_per_game
from nashcheck.games.layout import Profile
from nashcheck.games.stochastic.game import StochasticGame


class Role:
    """Player k's actions, numbered through all states. `shapes` has everyone's numbers of them, by state.

    `starts` has the first of each state, `slots` the place of each in a flat policy, and `played` the one in each joint
    action.
    """

    def __init__(self, shapes: Indices, k: int) -> None:
        self.sizes = sizes = shapes[:, k]
        self.starts = sizes.cumsum() - sizes
        self.slots = ranges(shapes.cumsum()[k :: shapes.shape[1]] - sizes, sizes)
        slower, faster = shapes[:, :k].prod(axis=1), shapes[:, k + 1 :].prod(axis=1)
        self.played = ranges(self.starts.repeat(slower), sizes.repeat(slower)).repeat(faster.repeat(slower * sizes))

    @cached_property
    def gather(self) -> Any:
        """The sparse matrix that sums over the joint actions in which each action is played."""
        from scipy.sparse import csc_array

        columns = np.arange(len(self.played) + 1, dtype=np.int32)
        return csc_array((np.ones(len(self.played)), self.played, columns))


@once_per_game
def roles_of(game: StochasticGame) -> list[Role]:
    return [Role(game.table.shapes, k) for k in range(len(game.players))]


def others_chances(roles: list[Role], policies: Any, k: int) -> Any:
    """By joint action: the product of the entries of `policies` for the others' parts in it."""
    parts = [policies[role.slots].take(role.played, axis=0) for role in roles[:k] + roles[k + 1 :]]
    if not parts:
        return np.ones((len(roles[k].played), *policies.shape[1:]), dtype=policies.dtype)
    for part in parts[1:]:
        parts[0] *= part
    return parts[0]


class FlatPolicy(Mapping[str, Profile]):
    """As a `Policy`, whose fractions are made when they are read. `slots` has each player's floats, state by state."""

    def __init__(self, game: StochasticGame, slots: Floats) -> None:
        self.game, self.slots = game, frozen(slots)

    @cached_property
    def _starts(self) -> Indices:
        return np.append(0, self.game.table.shapes.cumsum())

    def floats(self, s: int) -> list[list[float]]:
        """Each player's strategy in the state with this index."""
        players = len(self.game.players)
        return [self.slots[a:b].tolist() for a, b in pairwise(self._starts[s * players : (s + 1) * players + 1])]

    def by_player(self) -> tuple[Floats, ...]:
        """For each, an array by state and action. It has zeros where a state has fewer actions than the most."""
        arrays = []
        for role in roles_of(self.game):
            arrays.append(np.zeros((len(role.sizes), widest := role.sizes.max())))
            arrays[-1][np.arange(widest) < role.sizes[:, None]] = self.slots[role.slots]
        return tuple(arrays)

    def __getitem__(self, name: str) -> Profile:
        if (s := self.game.state_names.find(name)) is None:
            raise KeyError(name)
        return tuple(distribution(name, row) for row in self.floats(s))

    def __iter__(self) -> Iterator[str]:
        return iter(self.game.state_names)

    def __len__(self) -> int:
        return len(self.game.states)

    def __repr__(self) -> str:
        return f"<a policy in floats, {len(self):,} states>"
