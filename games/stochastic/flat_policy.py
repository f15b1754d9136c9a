"""A policy that is kept as one array of floats."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import pairwise

import numpy as np

from nashcheck.core.arrays import Floats, Indices, frozen
from nashcheck.core.numbers import distribution
from nashcheck.games.layout import Profile
from nashcheck.games.stochastic.game import StochasticGame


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
        shapes, arrays = self.game.table.shapes, []
        owners = np.tile(np.arange(shapes.shape[1]), len(shapes)).repeat(shapes.ravel())
        for k, sizes in enumerate(shapes.T):
            arrays.append(np.zeros((len(sizes), sizes.max())))
            arrays[k][np.arange(sizes.max()) < sizes[:, None]] = self.slots[owners == k]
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
