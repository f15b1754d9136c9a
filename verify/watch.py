"""Time limits and progress for long work."""

import math
import time
from collections.abc import Callable
from typing import TypeAlias

from nashcheck.games.errors import InputError

Progress: TypeAlias = Callable[[str], None]


class TimeUpError(Exception):
    """The time limit has passed."""


class Watch:
    """Long loops call `tick`, which enforces the time limit and, now and then, reports `status`."""

    def __init__(self, time_limit: float | None = None, progress: Progress | None = None) -> None:
        if time_limit is not None and not time_limit > 0:
            raise InputError(f"the time limit is {time_limit}. Give a positive number of seconds.")
        now = time.monotonic()
        self._deadline = now + (math.inf if time_limit is None else time_limit)
        self._progress = progress
        self._next_report = now + 1
        self.status: Callable[[], str] = lambda: "working"
        self.work = 0

    @property
    def remaining(self) -> float:
        return self._deadline - time.monotonic()

    def tick(self) -> None:
        now = time.monotonic()
        if now > self._deadline:
            raise TimeUpError
        if self._progress and now > self._next_report:
            self._progress(self.status())
            self._next_report = now + 1
