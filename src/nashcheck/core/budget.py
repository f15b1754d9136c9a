"""Limits on time and on work, and progress, for long computations.

Work is counted from the sizes of what is computed, never from a clock, so an answer that a budget cuts short is the
same on every machine. A unit is about a microsecond's worth on a laptop.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from nashcheck.core.errors import InputError

Progress: TypeAlias = Callable[[str], None]


# Like KeyboardInterrupt, these two must get past a library's `except Exception`.
class TimeUpError(BaseException):
    """The time limit has passed."""


class BudgetSpentError(BaseException):
    """The budget of work is used up."""


class Budget:
    """Long loops call `tick`, which enforces the limits and, now and then, reports `status`.

    `work` counts a method's own steps, for the status; a part hands its count to the whole. `spent` counts the units of
    work. A time limit holds between ticks too if the work goes through `worker.run`.
    """

    def __init__(
        self, time_limit: float | None = None, progress: Progress | None = None, *, work_limit: float = math.inf
    ) -> None:
        if time_limit is not None and not time_limit > 0:
            raise InputError(f"the time limit is {time_limit}. Give a positive number of seconds.")
        now = time.monotonic()
        self.deadline = now + (math.inf if time_limit is None else time_limit)
        self.progress, self.work_limit = progress, work_limit
        self.status: Callable[[], str] = lambda: "working"
        self.work = self.spent = 0
        self._next_report = now + 1
        self._whole: Budget | None = None

    @property
    def remaining(self) -> float:
        return self.deadline - time.monotonic()

    def part(self, work_limit: float) -> "Budget":
        """For a piece of the work with a budget of its own. What it spends counts here too."""
        part = Budget(work_limit=work_limit)
        part._whole, part.deadline = self, self.deadline
        return part

    @contextmanager
    def limited(self, work_limit: float) -> Iterator["Budget"]:
        """A `part` whose block just ends once it is spent, unless this budget is spent too."""
        try:
            yield self.part(work_limit)
        except BudgetSpentError:
            self.tick()

    def beside(self, work_limit: float) -> "Budget":
        """For other work with a budget of its own, under the same time limit."""
        other = Budget(work_limit=work_limit)
        other.deadline = self.deadline
        return other

    def share(self, fraction: float) -> "Budget":
        """A `part` with this fraction of the work and of the time that are left."""
        part = self.part(fraction * (self.work_limit - self.spent))
        part.deadline = time.monotonic() + fraction * self.remaining
        return part

    def tick(self, cost: int = 0) -> None:
        """`cost` is the work of the step that comes next, so a step that the budget does not cover is not begun."""
        self.spent += cost
        if self.spent > self.work_limit:
            raise BudgetSpentError
        if self._whole:
            self._whole.work, self.work = self._whole.work + self.work, 0
            self._whole.tick(cost)
        now = time.monotonic()
        if now > self.deadline:
            raise TimeUpError
        if self.progress and now > self._next_report:
            self.progress(self.status())
            self._next_report = now + 1
