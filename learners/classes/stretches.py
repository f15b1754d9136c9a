"""How a class's run is cut into stretches."""

from collections.abc import Callable, Iterator

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.learners.classes.team import Team
from nashcheck.learners.interface import (
    Stretch,
    checkpoints,
)

_BATCH_NUMBERS = 10**5
# A run has at least so many stretches.
LOOKS = 16


def state_after(team: Team, before: int, last: int, steps: int) -> Floats | None:
    """For the stretch that follows step `before`. It is dear to read, and only needed halfway and at the end."""
    return team.state() if before < steps / 2 <= last or last == steps else None


def at_checkpoints(steps: int, advance: Callable[[int], Floats], team: Team, every: bool = False) -> Iterator[Stretch]:
    """Unless `every` step is, only checkpoints are recorded, since each gap takes a decision process for each player.

    `advance` plays up to a step, and returns the profile there.
    """
    columns: dict[int, Floats] = {}
    looks, before = 0, -1
    for stop in range(steps + 1) if every else checkpoints(steps).tolist():
        columns[stop] = advance(stop)
        if stop * LOOKS // steps > looks or len(columns) * len(columns[stop]) > _BATCH_NUMBERS:
            state = state_after(team, before, stop, steps)
            yield Stretch(np.array(list(columns)), np.column_stack(list(columns.values())), state=state)
            columns, looks, before = {}, stop * LOOKS // steps, stop
