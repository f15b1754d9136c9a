"""What `update` is given under expected feedback: by the class, and by its programs."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise, repeat
from typing import Any

import numpy as np

from nashcheck.core.arrays import Floats, Indices
from nashcheck.games.base import AnyGame
from nashcheck.learners.classes.agents import AgentExperiment
from nashcheck.learners.classes.seats import Lesson, Seat
from nashcheck.learners.classes.signatures import Getter
from nashcheck.learners.rules.recording import NeedsValueError

# What a tree works out node by node, in the order of its rows in the `world` of `machine.sweeps`.
BY_NODE = ("q_values", "reach", "own_reach")


def expected_lessons(seats: Sequence[Seat], opponents: Sequence[Sequence[Any]]) -> Iterator[list[Lesson]]:
    """The one event of a step with expected feedback. Only the sizes of the payoffs and the opponents count."""
    if "opponents" in seats[0].learn.wants and any(isinstance(theirs, dict) for own in opponents for theirs in own):
        raise NeedsValueError("takes the opponents in a tree, which no program is given")
    fixed = {"reach": 1.0, "own_reach": 1.0, "step": 0}
    values = [{name: np.zeros(seat.actions) for name in ("payoffs", "q_values")} for seat in seats]
    yield [(i, {"state": s.state, "opponents": list(opponents[i]), **values[i], **fixed}) for i, s in enumerate(seats)]


def getters(experiment: AgentExperiment, seat: Seat, payoffs: Getter) -> dict[str, Getter]:
    """Outside a tree, the payoffs are Q-values, and no decision is reached by a move."""
    fixed = {"state": seat.state, "reach": 1.0, "own_reach": 1.0}
    found: dict[str, Getter] = {name: repeat(value).__next__ for name, value in fixed.items()}
    return found | {"payoffs": payoffs, "q_values": payoffs, "step": partial(getattr, experiment, "step")}


def world_of(slots: int) -> Floats:
    """For `machine.sweeps`: rows for the values, the play and `BY_NODE`, and then the step."""
    return np.ones((2 + len(BY_NODE)) * slots + 1)


def slots_of(game: AnyGame) -> list[Indices]:
    return [np.arange(low, high) for low, high in pairwise(game.layout.starts)]


def sources_of(
    seats: Sequence[Seat], slots: Sequence[Indices], opponents: Sequence[Sequence[Any]], *, by_node: bool = False
) -> Indices:
    """As `machine.sweeps` takes them, from the slots of each seat and of its opponents."""
    wants, count = seats[0].learn.wants, sum(map(len, slots))
    parts = [np.zeros(0, np.int64)]
    for own, others in zip(slots, opponents, strict=False):
        parts += [own] * ("payoffs" in wants) + [count + theirs for theirs in others if "opponents" in wants]
        rest = 2 * count * by_node + own, 3 * count + own[:1], 4 * count + own[:1], np.array([5 * count])
        parts += [part for name, part in zip((*BY_NODE, "step"), rest, strict=True) if name in wants]
    return np.concatenate(parts)
