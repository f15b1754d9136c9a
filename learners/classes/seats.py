"""A user's object at a decision point."""

from bisect import bisect
from collections.abc import Mapping, Sequence
from itertools import accumulate
from operator import methodcaller
from typing import Any, TypeAlias

import numpy as np
from numpy import ndarray

from nashcheck.core.arrays import Floats
from nashcheck.learners.classes.reading import BELOW_ZERO, OFF_ONE, plain, probabilities
from nashcheck.learners.classes.signatures import Call
from nashcheck.learners.rules.choices import SHORT, draw_action

# The index of a seat, and what it may be told when it learns.
Lesson: TypeAlias = tuple[int, Mapping[str, Any]]
# A sampled run keeps the calls of so many outcomes ready.
REMEMBERED = 2**15
# A sum this near 1 is as near as dividing by it would leave it.
_JUST_UNDER_ONE, _JUST_OVER_ONE = 1 - 5e-16, 1 + 5e-16
_FEW_SEATS, _FEW_SLOTS = 4, 40
_FLOAT = np.dtype(float)


class Seat:
    """An agent at one decision point. `state` is the point's, if the agent's methods take one.

    `learn` calls the agent's `method`. In a tree, an agent with states `has_last_state` that is no seat's.
    """

    def __init__(
        self, agent: Any, learn: Call, method: str, player: int, actions: int, state: int | None,
        has_last_state: bool = False,
    ) -> None:  # fmt: skip
        self.agent, self.learn, self.method, self.player, self.state = agent, learn, method, player, state
        self.has_last_state = has_last_state
        self.actions, self.where = actions, () if state is None else (state,)
        self.explores = callable(getattr(type(agent), "behaviour", None))
        self._short_shape = (actions,) if actions <= SHORT else None

    def checked(self, given: object, method: str) -> Floats:
        what = f"player {self.player + 1}'s {method}{'' if self.state is None else f'({self.state}) ='}"
        return probabilities(given, self.actions, what)

    def act(self, draw: float) -> int:
        """The action that a uniform `draw` picks from what is played."""
        given = (self.agent.behaviour if self.explores else self.agent.policy)(*self.where)
        x = given if type(given) is ndarray and given.dtype is _FLOAT else np.asarray(plain(given), float)
        if x.shape == self._short_shape:
            sums = [*accumulate(row := x.tolist())]
            if abs((total := sums[-1]) - 1) < OFF_ONE and min(row) >= 0 and draw < 1:
                return bisect(sums, draw * total)
        return draw_action(self.checked(given, "behaviour" if self.explores else "policy"), draw)


class Answers:
    """What the seats give for a `method`, end to end in `x`, of which each has one of the `parts`.

    `ask` overwrites `x`, and returns it. It checks all the answers together, which takes five calls of NumPy.
    """

    def __init__(self, seats: Sequence[Seat], method: str = "policy") -> None:
        self._counts = np.array([seat.actions for seat in seats])
        self.x, self._starts = np.empty(self._counts.sum()), self._counts.cumsum() - self._counts
        self.parts, self._method = np.split(self.x, self._starts[1:]), method
        self._rows = [
            (seat, methodcaller(method, *seat.where), part, part.shape)
            for seat, part in zip(seats, self.parts, strict=True)
        ]

    def ask(self) -> Floats:
        for seat, answer, part, shape in self._rows:
            given = answer(seat.agent)
            row = given if type(given) is ndarray else np.asarray(plain(given), float)
            # It is copied at once, since an object may hand out one buffer again and again.
            part[...] = row if row.shape == shape else seat.checked(np.asarray(row, float).tolist(), self._method)
        x, totals = self.x, np.add.reduceat(self.x, self._starts)
        # Both `argmin` and `argmax` find a nan, and take a fraction of the time of `min` and `max`.
        least, low, high = x.item(x.argmin()), totals.item(totals.argmin()), totals.item(totals.argmax())
        if least >= 0 and low > _JUST_UNDER_ONE and high < _JUST_OVER_ONE:
            return x
        if not (least > -BELOW_ZERO and 1 - low < OFF_ONE and high - 1 < OFF_ONE):
            for seat, _, part, _ in self._rows:
                seat.checked(part.tolist(), self._method)
        return np.divide(x if least >= 0 else np.maximum(x, 0), totals.repeat(self._counts), out=x)


class FewAnswers(Answers):
    """A few short policies without states are checked sooner one by one, as lists."""

    def ask(self) -> Floats:
        for seat, _, part, shape in self._rows:
            given = seat.agent.policy()
            x = given if type(given) is ndarray else np.asarray(plain(given), float)
            part[...] = x if x.shape == shape else seat.checked(given, "policy")
            total = sum(row := part.tolist())
            if not (min(row) >= 0 and _JUST_UNDER_ONE < total < _JUST_OVER_ONE):
                is_valid = min(row) >= 0 and abs(total - 1) < OFF_ONE
                part[...] = part / total if is_valid else seat.checked(given, "policy")
        return self.x


def policies_of(seats: Sequence[Seat]) -> Answers:
    are_few = len(seats) <= _FEW_SEATS and sum(seat.actions for seat in seats) <= _FEW_SLOTS and not seats[0].where
    return (FewAnswers if are_few else Answers)(seats)
