"""Time limits and progress for long work."""

import ctypes
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from nashcheck.core.errors import InputError

Progress: TypeAlias = Callable[[str], None]


class TimeUpError(BaseException):
    """The time limit has passed. Like KeyboardInterrupt, it must get past a library's `except Exception`."""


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

    @contextmanager
    def enforced(self) -> Iterator[None]:
        """Raises TimeUpError within any Python code, for libraries such as sympy that never call `tick`."""
        thread, lock, running = ctypes.c_ulong(threading.get_ident()), threading.Lock(), [True]

        def interrupt() -> None:
            # Repeated, as a library may swallow the exception.
            while not done.wait(min(max(self.remaining, 0.05), 3600)):
                with lock:
                    if running and self.remaining < 0:
                        ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(TimeUpError))

        done = threading.Event()
        threading.Thread(target=interrupt, daemon=True).start()
        try:
            yield
        finally:
            running.clear()
            with lock:
                done.set()
                if self.remaining < 0:  # Withdrawing what was never sent hangs a traced Python 3.11.
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, None)

    def tick(self) -> None:
        now = time.monotonic()
        if now > self._deadline:
            raise TimeUpError
        if self._progress and now > self._next_report:
            self._progress(self.status())
            self._next_report = now + 1
